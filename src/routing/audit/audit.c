#include "routing/audit/audit.h"

#include <stdlib.h>

#include "common/base/hash.h"
#include "routing/advice/losses.h"
#include "routing/advice/predicates.h"
#include "routing/audit/shape.h"
#include "routing/audit/sql_file.h"
#include "routing/audit/suggestions.h"
#include "routing/audit/unread.h"

struct shunt_audit {
    shunt_audit_options options;
    shunt_query_log *log;
    const char *file;
    shunt_judge judge;
    shunt_advice *advice; /* holds the findings */
    shunt_cut_finder cuts;
    shunt_map shapes;  /* by the digest of their text */
    shunt_map tallies; /* by the table's name */
    shunt_shape *rest; /* the queries whose shapes found no room, or NULL */
    shunt_audit_findings findings;
    size_t note_capacity;

    /* For one query. */
    shunt_arena arena;
    shunt_buf text;
};

shunt_status shunt_audit_order_parse(const char *name, shunt_audit_order *out, shunt_error *err)
{
    static const char *const names[] = {"segments", "rows", "bytes", "servers", "count"};
    for (*out = 0; *out < SHUNT_COUNT(names); ++*out) {
        if (name == NULL || strcmp(name, names[*out]) == 0) {
            return SHUNT_OK;
        }
    }
    return shunt_fail(err, SHUNT_ERR_INVALID, "expected segments, rows, bytes, servers or count, found '%.50s'", name);
}

/* Adds the sentence that has been said. */
static void add_note(shunt_audit *audit)
{
    shunt_audit_findings *f = &audit->findings;
    const char *text = shunt_advice_said(audit->advice);
    const char **notes =
        shunt_arena_extend(&audit->advice->answers, f->notes, f->note_count, &audit->note_capacity, sizeof text);
    audit->advice->failed |= notes == NULL;
    if (notes != NULL) {
        f->notes = notes;
        notes[f->note_count++] = text;
    }
}

static void count_unread(shunt_audit *audit, const shunt_logged_query *query, shunt_unread_kind kind, const char *cause)
{
    static const char *const causes[SHUNT_UNREAD_KINDS] = {
        [SHUNT_UNREAD_CUT] = "the log has only the start of the query",
        [SHUNT_UNREAD_REDACTED] = "the query's values are not in the log"};
    shunt_audit_findings *f = &audit->findings;
    f->unread++;
    f->unread_by_kind[kind]++;
    if (f->entries != NULL && f->entry_count < SHUNT_MAX_UNREAD_ENTRIES) {
        shunt_unread_entry *entry = &f->entries[f->entry_count++];
        *entry = (shunt_unread_entry){.kind = kind, .file = query->file, .line = query->line};
        entry->cause = causes[kind] != NULL ? causes[kind] : shunt_advice_text(audit->advice, "%s", cause);
        entry->sql = shunt_keep_sql(audit->advice, query->sql);
    }
}

/* Shapes */

static void set_example(shunt_audit *audit, shunt_shape *shape, const shunt_logged_query *query)
{
    shape->sql = shunt_keep_sql(audit->advice, query->sql);
    shape->file = query->file;
    shape->line = query->line;
}

static bool list_tables(shunt_audit *audit, shunt_shape *shape, const shunt_trial *trial)
{
    shape->tables = shunt_advice_alloc(audit->advice, trial->part_count, sizeof(const shunt_table *));
    for (size_t i = 0; shape->tables != NULL && i < trial->part_count; i++) {
        size_t at = 0;
        while (at < shape->table_count && shape->tables[at] != trial->parts[i].table) {
            at++;
        }
        shape->tables[at] = trial->parts[i].table;
        shape->table_count += at == shape->table_count;
    }
    return shape->tables != NULL;
}

/* NULL if memory ran out. */
static shunt_shape *new_shape(shunt_audit *audit, shunt_digest digest, const shunt_logged_query *query, shunt_str text)
{
    struct keyed {
        shunt_shape shape;
        shunt_digest digest;
    } *made = shunt_advice_alloc(audit->advice, 1, sizeof *made);
    if (made == NULL) {
        return NULL;
    }
    made->digest = digest;
    made->shape.text = shunt_keep_sql(audit->advice, text);
    set_example(audit, &made->shape, query);
    bool listed = shunt_map_put(&audit->shapes, (shunt_str){(const char *)&made->digest, sizeof digest}, made);
    return listed ? &made->shape : NULL;
}

/* Past the limit, shapes that lose rows still find room for a while: they are what is looked for. */
static shunt_shape *find_shape(shunt_audit *audit, const shunt_logged_query *query, const shunt_trial *trial,
                               bool multi_stage)
{
    shunt_buf *text = &audit->text;
    shunt_buf_clear(text);
    shunt_shape_write(query->sql, true, text);
    shunt_buf_putc(text, (char)multi_stage);
    shunt_buf_puts(text, trial->part_count > 0 ? trial->parts[0].table->name : ""); /* tells databases apart */
    if (text->failed) {
        return NULL;
    }
    shunt_digest digest = shunt_digest_of(text->data, text->len);
    shunt_shape *shape = shunt_map_get(&audit->shapes, (shunt_str){(const char *)&digest, sizeof digest});
    if (shape != NULL) {
        return shape;
    }
    if (audit->shapes.count >= SHUNT_MAX_SHAPES + (size_t)(trial->losing != NULL ? SHUNT_SPARE_SHAPES : 0)) {
        audit->rest = audit->rest != NULL ? audit->rest
                                          : new_shape(audit, (shunt_digest){0}, query, SHUNT_STR("(all other shapes)"));
        return audit->rest;
    }
    shunt_buf_clear(text);
    shunt_shape_write(query->sql, false, text);
    shape = new_shape(audit, digest, query, shunt_buf_str(text));
    if (shape == NULL || text->failed || !list_tables(audit, shape, trial)) {
        return NULL;
    }
    shape->multi_stage = multi_stage;
    return shape;
}

static const char *keep_filter(shunt_advice *advice, const shunt_stock_query *query)
{
    shunt_advice_say_sql(advice, shunt_stock_query_filter(query));
    return shunt_advice_said(advice);
}

static void count_rewrite(shunt_audit *audit, struct shunt_rewrite *rewrite, const shunt_trial *trial)
{
    if (rewrite->helped++ == 0) {
        const shunt_query_tables *tables = &trial->helped[0]->given->tables;
        rewrite->table = trial->gaining;
        rewrite->name = tables->count == 1 ? trial->gaining->name : tables->raw_name.ptr;
        rewrite->before = keep_filter(audit->advice, trial->helped[0]);
        rewrite->after = keep_filter(audit->advice, trial->helped[1]);
        rewrite->needs_pruner = trial->needs_pruner;
    }
    /* These may wrap for one query. They are only ever taken from the shape's cost, which gives the right sum. */
    rewrite->saved.segments += trial->cost.load.segments - trial->mended.load.segments;
    rewrite->saved.rows += trial->cost.load.rows - trial->mended.load.rows;
    rewrite->saved.bytes += trial->cost.load.bytes - trial->mended.load.bytes;
    rewrite->servers_saved += trial->cost.servers - trial->mended.servers;
}

static void count_in_shape(shunt_audit *audit, shunt_shape *shape, const shunt_logged_query *query,
                           const shunt_trial *trial)
{
    shape->count++;
    shunt_cost_add(&shape->cost, trial->cost);
    if (trial->helped[0] != NULL && shape != audit->rest) {
        count_rewrite(audit, &shape->rewrite, trial);
    }
    if (trial->losing == NULL) {
        return;
    }
    shunt_load_add(&shape->left_out, trial->loss.left_out);
    shunt_load_add(&shape->cut, trial->loss.cut);
    if (shape->losing++ == 0) {
        set_example(audit, shape, query);
        shape->loss = shunt_explain_loss(audit->advice, trial->losing, &trial->loss);
    }
}

/* Tables */

static bool count_in_table(shunt_audit *audit, const shunt_trial_part *part, bool multi_stage)
{
    shunt_str name = shunt_str_of(part->table->name);
    shunt_table_tally *tally = shunt_map_get(&audit->tallies, name);
    if (tally == NULL && ((tally = shunt_advice_alloc(audit->advice, 1, sizeof *tally)) == NULL ||
                          !shunt_map_put(&audit->tallies, name, tally))) {
        return false;
    }
    bool is_new = tally->last_query != audit->findings.queries;
    tally->table = part->table;
    tally->last_query = audit->findings.queries;
    tally->queries += is_new;
    tally->multi_stage += is_new && multi_stage;
    for (size_t change = 0; change < SHUNT_CHANGES; change++) {
        const shunt_outcome *outcome = &part->outcomes[change];
        shunt_cost_add(&tally->changes[change].cost, outcome->cost);
        tally->changes[change].losing += outcome->loses && !part->outcomes[0].loses;
        tally->changes[change].failing += outcome->fails;
    }
    return true;
}

/* Queries */

static bool count_query(shunt_audit *audit, const shunt_logged_query *query, const shunt_trial *trial, bool multi_stage)
{
    shunt_audit_findings *f = &audit->findings;
    f->queries++;
    f->losing += trial->losing != NULL;
    shunt_cost_add(&f->cost, trial->cost);
    if (query->time_ms == SHUNT_NO_TIME) {
        f->undated++;
    } else {
        f->first_ms = SHUNT_MIN(f->first_ms, query->time_ms);
        f->last_ms = SHUNT_MAX(f->last_ms, query->time_ms);
    }
    for (size_t i = 0; i < trial->part_count; i++) {
        if (!count_in_table(audit, &trial->parts[i], multi_stage)) {
            return false;
        }
    }
    shunt_shape *shape = find_shape(audit, query, trial, multi_stage);
    if (shape != NULL) {
        count_in_shape(audit, shape, query, trial);
    }
    return shape != NULL;
}

static shunt_status prepare(shunt_audit *audit, const shunt_logged_query *query, shunt_reads *out, shunt_error *err)
{
    shunt_route_options options = audit->options.route;
    options.now_ms = query->time_ms != SHUNT_NO_TIME ? query->time_ms : options.now_ms;
    if (query->database.ptr != NULL &&
        (options.database = shunt_arena_copy(&audit->arena, query->database).ptr) == NULL) {
        return shunt_fail_memory(err);
    }
    return shunt_prepare_reads(&audit->judge.snapshot->state, query->sql, &options,
                               query->multi_stage ? SHUNT_MULTI_STAGE_ENGINE : SHUNT_ANY_ENGINE, &audit->arena, out,
                               err);
}

static shunt_status take_query(void *context, const shunt_logged_query *query, shunt_error *err)
{
    shunt_audit *audit = context;
    if (shunt_is_known_cut(&audit->cuts, query)) {
        count_unread(audit, query, SHUNT_UNREAD_CUT, NULL);
        return SHUNT_OK;
    }
    shunt_arena_reset(&audit->arena);
    shunt_error fault;
    shunt_reads reads;
    shunt_trial trial;
    shunt_status status = prepare(audit, query, &reads, &fault);
    /* A line that is no record, such as a program's own output, has been taken for more of the SQL. */
    shunt_logged_query shorter = *query;
    if (status == SHUNT_ERR_INVALID && (shorter.sql = shunt_sql_first_query(query->sql)).len < query->sql.len &&
        prepare(audit, &shorter, &reads, NULL) == SHUNT_OK) {
        query = &shorter;
        status = SHUNT_OK;
    }
    if (status == SHUNT_OK) {
        status = shunt_trial_run(&audit->judge, reads, &audit->arena, &trial, &fault);
    }
    if (status == SHUNT_OK) {
        audit->advice->failed |= !count_query(audit, query, &trial, reads.count > 0 && reads.items[0].multi_stage);
    } else if (status != SHUNT_ERR_NO_MEMORY) {
        count_unread(audit, query, shunt_classify_unread(&audit->cuts, query, &audit->arena), fault.message);
    }
    return status == SHUNT_ERR_NO_MEMORY || audit->advice->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

shunt_status shunt_audit_new(const shunt_snapshot *snapshot, const shunt_audit_options *options, shunt_audit **out,
                             shunt_error *err)
{
    shunt_audit *audit = *out = calloc(1, sizeof *audit);
    if (audit == NULL || shunt_advice_new(&audit->advice, err) != SHUNT_OK) {
        return shunt_fail_memory(err);
    }
    audit->options = *options;
    audit->judge.snapshot = snapshot;
    audit->cuts.limit = (size_t)options->log_length;
    audit->findings = (shunt_audit_findings){.first_ms = INT64_MAX, .last_ms = INT64_MIN};
    if (options->lists_unread) {
        audit->findings.entries =
            shunt_advice_alloc(audit->advice, SHUNT_MAX_UNREAD_ENTRIES, sizeof(shunt_unread_entry));
    }
    audit->log = shunt_query_log_new(snapshot->state.settings.zone, options->max_bytes, take_query, audit);
    return audit->log == NULL || audit->advice->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

void shunt_audit_free(shunt_audit *audit)
{
    if (audit != NULL) {
        shunt_query_log_free(audit->log);
        shunt_judge_fini(&audit->judge);
        shunt_map_fini(&audit->shapes);
        shunt_map_fini(&audit->tallies);
        shunt_advice_free(audit->advice);
        shunt_arena_fini(&audit->arena);
        shunt_buf_fini(&audit->text);
        free(audit);
    }
}

void shunt_audit_begin_file(shunt_audit *audit, const char *name)
{
    audit->file = name;
    shunt_query_log_begin_file(audit->log, name);
}

static shunt_status in_file(const shunt_audit *audit, shunt_status status, shunt_error *err)
{
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "%s", audit->file);
    }
    return status;
}

shunt_status shunt_audit_feed(shunt_audit *audit, shunt_str bytes, shunt_error *err)
{
    return in_file(audit, shunt_query_log_feed(audit->log, bytes, err), err);
}

shunt_status shunt_audit_end_file(shunt_audit *audit, shunt_error *err)
{
    shunt_log_summary summary;
    shunt_status status = shunt_query_log_end_file(audit->log, &summary, err);
    if (status != SHUNT_OK) {
        return in_file(audit, status, err);
    }
    audit->findings.dropped += summary.dropped;
    if (summary.cut) {
        shunt_advice_say(audit->advice, "%s: the gzip data is cut short, so the end of the log is missing.",
                         audit->file);
        add_note(audit);
    } else if (summary.records == 0) {
        shunt_advice_say(
            audit->advice,
            "%s has no query: no line has \"requestId=...,query=\" or \"SQL query for request\", or starts "
            "with SELECT. A broker logs queries while org.apache.pinot.broker.querylog is at INFO.",
            audit->file);
        add_note(audit);
    }
    return SHUNT_OK;
}

/* Finishing */

static uint64_t rank_of(const shunt_shape *shape, shunt_audit_order order)
{
    const shunt_cost *cost = &shape->cost;
    return (uint64_t[]){cost->load.segments, cost->load.rows, cost->load.bytes, cost->servers, shape->count}[order];
}

static int compare_shapes(const void *left, const void *right, void *context)
{
    const shunt_shape *a = *(shunt_shape *const *)left, *b = *(shunt_shape *const *)right;
    shunt_audit_order by = *(const shunt_audit_order *)context;
    int order = SHUNT_ORDER(rank_of(b, by), rank_of(a, by));
    order = order != 0 ? order : SHUNT_ORDER(b->count, a->count);
    return order != 0 ? order : strcmp(a->sql, b->sql);
}

static void note_table(shunt_audit *audit, const shunt_table *table)
{
    shunt_advice *advice = audit->advice;
    shunt_reach *reach;
    if (table->stale_path != NULL) {
        shunt_advice_say(advice, "%s is stale: %s: %s.", table->name, table->stale_path, table->stale_cause);
        add_note(audit);
    }
    if (shunt_judge_reach(&audit->judge, table, 0, &reach, NULL) != SHUNT_OK) {
        advice->failed = true;
    } else if (shunt_reach_without_metadata(reach) > 0) {
        shunt_advice_say(advice, "%s has ", table->name);
        shunt_advice_say_count(advice, shunt_reach_without_metadata(reach), "segment");
        shunt_advice_say(advice,
                         " without metadata. No pruner can drop those, and their rows and bytes are not counted.");
        add_note(audit);
    }
}

static void add_last_notes(shunt_audit *audit)
{
    if (audit->findings.dropped > 0) {
        shunt_advice_say(audit->advice, "The broker dropped ");
        shunt_advice_say_count(audit->advice, audit->findings.dropped, "record");
        shunt_advice_say(audit->advice, " over pinot.broker.query.log.maxRatePerSecond.");
        add_note(audit);
    }
    if (audit->rest != NULL) {
        shunt_advice_say(audit->advice, "The log has more than ");
        shunt_advice_say_count(audit->advice, SHUNT_MAX_SHAPES, "shape");
        shunt_advice_say(audit->advice, ". The rest are counted as one.");
        add_note(audit);
    }
}

shunt_status shunt_audit_finish(shunt_audit *audit, const shunt_audit_findings **out, shunt_error *err)
{
    shunt_audit_findings *f = &audit->findings;
    shunt_advice *advice = audit->advice;
    shunt_status status = shunt_query_log_finish(audit->log, err);
    if (status != SHUNT_OK) {
        return status;
    }
    size_t most = SHUNT_SUGGESTIONS_FOR_A_TABLE * audit->tallies.count + audit->shapes.count;
    f->shapes = shunt_advice_alloc(advice, audit->shapes.count, sizeof(shunt_shape *));
    f->suggestions = shunt_advice_alloc(advice, most, sizeof *f->suggestions);
    if (f->shapes == NULL || f->suggestions == NULL) {
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < audit->tallies.count; i++) {
        const shunt_table_tally *tally = audit->tallies.entries[i].value;
        shunt_suggest_for_table(advice, &audit->judge.snapshot->state, tally, f);
        note_table(audit, tally->table);
    }
    for (; f->shape_count < audit->shapes.count; f->shape_count++) {
        f->shapes[f->shape_count] = audit->shapes.entries[f->shape_count].value;
        shunt_suggest_for_shape(advice, f->shapes[f->shape_count], f);
    }
    qsort_r(f->shapes, f->shape_count, sizeof(shunt_shape *), compare_shapes, &audit->options.order);
    shunt_sort_suggestions(f);
    add_last_notes(audit);
    *out = f;
    return shunt_advice_finish(advice, SHUNT_OK, err);
}
