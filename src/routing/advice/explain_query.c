/* A query is routed for real, and then pruned again one pruner at a time, in Pinot's order, to see what each removes.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "routing/advice/boundary.h"
#include "routing/advice/explain_segment.h"
#include "routing/advice/losses.h"
#include "routing/advice/predicates.h"
#include "routing/core/query/prune.h"
#include "routing/core/query/route.h"
#include "routing/core/table_name.h"

typedef struct trace {
    shunt_advice *advice;
    const shunt_snapshot *snapshot;
    const shunt_state *state;
    shunt_route_options options;
    shunt_route *route;
    shunt_prepared prepared; /* the present read, which `route` is of */
    size_t routed;           /* how many of its tables have been explained */
    const shunt_query_explanation **tail;
    shunt_selection selection;
    const char *segment_name;
    bool segment_found;

    /* The present table. */
    shunt_query_explanation *out;
    const shunt_pruner_explanation **pruner_tail;
    size_t view;
    uint32_t segment; /* the one asked about, or 0 */
} trace;

/* Pruners */

static bool is_unjudged(const shunt_table *table, const shunt_plan *plan, const shunt_segment *row)
{
    if (plan->keys == NULL) {
        return plan->timed && !shunt_segment_has_times(row);
    }
    for (uint32_t left = plan->key_columns; left != 0; left &= left - 1) {
        const shunt_partition_column *column = &table->config->partition_columns[__builtin_ctz(left)];
        const shunt_column_partitions *held =
            shunt_partition_set_find(shunt_prunable_partitions(row, column), column->name);
        if (held == NULL || !shunt_partition_function_trusted(held->function, column->function)) {
            return true;
        }
    }
    return false;
}

static shunt_pruner_explanation *add_pruner(trace *t, const char *kind, uint32_t kept, bool keeps_segment)
{
    shunt_pruner_explanation *pruner = shunt_advice_alloc(t->advice, 1, sizeof *pruner);
    if (pruner != NULL) {
        *pruner = (shunt_pruner_explanation){.kind = kind, .removed = t->out->selected - kept};
        *t->pruner_tail = pruner;
        t->pruner_tail = &pruner->next;
    }
    t->out->selected = kept;
    if (t->segment != 0 && !keeps_segment && t->out->segment_text == NULL) {
        t->out->segment_text = shunt_advice_text(t->advice, "The %s pruner removes it.", kind);
    }
    return pruner;
}

/* Adds a pruner that leaves what `plan` selects, less the empty segments. */
static shunt_status run_pruner(trace *t, const char *kind, const shunt_plan *plan, shunt_pruner_explanation **out,
                               shunt_error *err)
{
    const shunt_table *table = t->out->table;
    const shunt_view *view = &table->views[t->view];
    shunt_status status = shunt_prune(table, t->view, plan, &t->selection, err);
    if (status != SHUNT_OK || !shunt_selection_spell_out(&t->selection, view)) {
        return status != SHUNT_OK ? status : shunt_fail_memory(err);
    }
    shunt_id_list kept = {0};
    size_t kept_capacity = 0;
    bool keeps_segment = false;
    shunt_id_list unjudged = {0};
    size_t capacity = 0;
    for (size_t i = 0; i < t->selection.ids.count; i++) {
        uint32_t id = t->selection.ids.items[i];
        if ((shunt_column_u32(view->cells, id) & SHUNT_CELL_PRUNED) == 0) {
            shunt_advice_append(t->advice, &kept, &kept_capacity, (shunt_id_list){&id, 1});
            keeps_segment |= id == t->segment;
            if (is_unjudged(table, plan, shunt_segment_get(table->segments, id))) {
                shunt_advice_append(t->advice, &unjudged, &capacity, (shunt_id_list){&id, 1});
            }
        }
    }
    *out = add_pruner(t, kind, (uint32_t)kept.count, keeps_segment);
    if (*out == NULL) {
        return shunt_fail_memory(err);
    }
    (*out)->unjudged = unjudged;
    (*out)->kept = (*out)->removed > 0 ? kept : (shunt_id_list){0};
    return SHUNT_OK;
}

static void say_spans(shunt_advice *advice, const shunt_plan *plan)
{
    if (plan->span_count == 0) {
        shunt_advice_say(advice, "no time can match");
        return;
    }
    shunt_span all = {plan->spans[0].first, plan->spans[plan->span_count - 1].last};
    shunt_advice_say(advice, "it keeps ");
    if (plan->span_count > 1) {
        shunt_advice_say_count(advice, plan->span_count, "range");
    } else {
        shunt_advice_say(advice, all.first == 0 && all.last == INT64_MAX ? "all times" : "the times");
    }
    if (all.first > 0) {
        shunt_advice_say(advice, " from ");
        shunt_advice_say_time(advice, all.first);
    }
    if (all.last < INT64_MAX) {
        shunt_advice_say(advice, " up to ");
        shunt_advice_say_time(advice, all.last);
    }
    shunt_advice_say(advice, "%s", all.first > 0 || all.last < INT64_MAX ? " UTC" : "");
}

static const char *end_with_unjudged(shunt_advice *advice, const shunt_pruner_explanation *pruner, const char *lack)
{
    if (pruner->unjudged.count > 0) {
        shunt_advice_say(advice, ", and ");
        shunt_advice_say_count(advice, pruner->unjudged.count, "segment");
        shunt_advice_say(advice, " with %s", lack);
    }
    return shunt_advice_said(advice);
}

/* Runs one of the two pruners that read the filter, if it has anything to do. */
static shunt_status explain_pruner(trace *t, bool by_time, shunt_plan plan, shunt_error *err)
{
    const char *kind = by_time ? "time" : "partition";
    plan.keys = by_time ? NULL : plan.keys;
    shunt_pruner_explanation *pruner;
    if (by_time ? !plan.timed : plan.keys == NULL) {
        const char *absent = (by_time ? shunt_why_no_time_pruner : shunt_why_no_partition_pruner)(t->out->table);
        if ((pruner = add_pruner(t, kind, t->out->selected, true)) != NULL) {
            pruner->text = absent != NULL ? absent : "the filter gives it nothing to use";
        }
        return SHUNT_OK;
    }
    shunt_status status = run_pruner(t, kind, &plan, &pruner, err);
    if (status == SHUNT_OK && by_time) {
        say_spans(t->advice, &plan);
        pruner->text = end_with_unjudged(t->advice, pruner, "no time range in metadata, as while consuming");
    } else if (status == SHUNT_OK) {
        shunt_advice_say(t->advice, "it keeps the partitions of the filter's values");
        pruner->text = end_with_unjudged(t->advice, pruner, "no usable partition metadata");
    }
    return status;
}

static void explain_sampler(trace *t, const shunt_view *sample)
{
    shunt_pruner_explanation *pruner =
        add_pruner(t, "sampler", sample->segments, shunt_column_u32(sample->cells, t->segment) != 0);
    if (pruner == NULL) {
        return;
    }
    pruner->text = "it keeps the first segments by name";
    size_t capacity = 0;
    for (uint32_t i = 0; pruner->removed > 0 && i < sample->segments; i++) {
        shunt_advice_append(t->advice, &pruner->kept, &capacity,
                            (shunt_id_list){&(uint32_t){shunt_tree_at(sample->by_cell, i)}, 1});
    }
}

static shunt_status explain_pruners(trace *t, const shunt_plan *plan, shunt_error *err)
{
    const shunt_table *table = t->out->table;
    shunt_pruner_explanation *pruner;
    t->pruner_tail = &t->out->pruners;
    t->view = shunt_table_find_view(table, t->prepared.query.sampler);
    t->out->segments = t->out->selected = table->views[0].segments;
    if (t->view > 0) {
        explain_sampler(t, &table->views[t->view]);
    }
    shunt_status status = SHUNT_OK;
    if (table->config->prune_empty && (status = run_pruner(t, "empty", &(shunt_plan){0}, &pruner, err)) == SHUNT_OK) {
        pruner->text = "it keeps the segments that may have rows";
    }
    if (status != SHUNT_OK || (status = explain_pruner(t, true, *plan, err)) != SHUNT_OK) {
        return status;
    }
    return explain_pruner(t, false, *plan, err);
}

/* The route */

static bool holds(shunt_id_list list, uint32_t id)
{
    size_t at = 0;
    while (id != 0 && at < list.count && list.ids[at] != id) {
        at++;
    }
    return id != 0 && at < list.count;
}

static const char *describe_pick(const trace *t, uint32_t server, bool optional)
{
    static const char *const selectors[] = {
        [SHUNT_BALANCED] = "balanced", [SHUNT_REPLICA_GROUP] = "replica-group", [SHUNT_MULTI_STAGE] = "multi-stage"};
    const shunt_table *table = t->out->table;
    const shunt_view *view = &table->views[t->view];
    shunt_advice_say(t->advice, "It goes to %s%s: for request id %" PRIu64 ", the %s selector's pick of ",
                     shunt_server_name(t->state, server), optional ? ", as optional" : "", t->options.request_id,
                     selectors[table->config->selector]);
    shunt_advice_say_count(
        t->advice, shunt_placement_get(view, shunt_column_u32(view->cells, t->segment))->candidates.count, "candidate");
    return shunt_advice_text(t->advice, ".");
}

static int compare_shares(const void *a, const void *b, void *state)
{
    return shunt_str_compare_java(shunt_str_of(shunt_server_name(state, ((const shunt_server_share *)a)->server)),
                                  shunt_str_of(shunt_server_name(state, ((const shunt_server_share *)b)->server)));
}

static void explain_route(trace *t, const shunt_route_table *routed)
{
    shunt_query_explanation *out = t->out;
    shunt_server_share *shares = shunt_advice_alloc(t->advice, routed->server_count, sizeof *shares);
    if (shares == NULL) {
        return;
    }
    for (size_t i = 0; i < routed->server_count; i++) {
        const shunt_route_server *server = shunt_route_server_at(routed, i);
        shares[i] = (shunt_server_share){.server = server->server,
                                         .segments = (uint32_t)server->segments.count,
                                         .optional_segments = (uint32_t)server->optional_segments.count};
        size_t capacity = 0;
        shunt_advice_append(t->advice, &shares[i].sent, &capacity, server->segments);
        shunt_advice_append(t->advice, &shares[i].sent, &capacity, server->optional_segments);
        bool optional = holds(server->optional_segments, t->segment);
        if (optional || holds(server->segments, t->segment)) {
            out->segment_text = describe_pick(t, server->server, optional);
        }
    }
    qsort_r(shares, routed->server_count, sizeof *shares, compare_shares, (void *)t->state);
    for (size_t i = routed->server_count; i-- > 0;) {
        shares[i].next = out->servers;
        out->servers = &shares[i];
    }
    shunt_advice_append(t->advice, &out->unavailable, &(size_t){0}, routed->unavailable_segments);
    if (t->segment != 0 && out->segment_text == NULL) {
        out->segment_text = holds(routed->unavailable_segments, t->segment)
                                ? "No pruner removes it, but it is unavailable."
                                : "No pruner removes it, but it is new and not loaded where this query goes.";
    }
}

/* Tables */

static bool begin_table(trace *t, const shunt_table *table)
{
    t->out = shunt_advice_alloc(t->advice, 1, sizeof *t->out);
    if (t->out == NULL) {
        return false;
    }
    t->out->table = table;
    *t->tail = t->out;
    t->tail = &t->out->next;
    t->segment = t->segment_name != NULL ? shunt_find_segment(table, t->segment_name) : 0;
    t->segment_found |= t->segment != 0;
    return true;
}

static void skip_table(trace *t, const char *why)
{
    t->out->skipped = why;
    t->out->segment_text = t->segment != 0 ? "Its table is not routed." : NULL;
}

static shunt_status explain_table(trace *t, shunt_error *err)
{
    const shunt_table *table = t->out->table;
    shunt_plan plan;
    shunt_status status = shunt_prepared_plan(&t->prepared, table, &plan, err);
    if (status != SHUNT_OK) {
        return status;
    }
    if (plan.filter != NULL) {
        shunt_advice_say_sql(t->advice, plan.filter);
        t->out->filter = shunt_advice_said(t->advice);
    }
    if (plan.never) {
        skip_table(t, t->prepared.tables.boundary != NULL ? "no row on its side of the time boundary can match"
                                                          : "no row can match the filter");
        return SHUNT_OK;
    }
    if (t->segment != 0 && shunt_column_u32(table->views[0].cells, t->segment) == 0) {
        t->out->segment_text = "It is not in the online set, so no query reads it.";
    }
    t->out->predicates = shunt_explain_predicates(t->advice, &t->prepared, table, plan.filter);
    status = explain_pruners(t, &plan, err);
    if (status != SHUNT_OK) {
        return status;
    }
    explain_route(t, shunt_route_table_at(t->route, t->routed++));
    return shunt_find_loss(t->advice, t->snapshot, &t->prepared, table, &t->out->loss, err);
}

/* The half of a hybrid table that the query's name stands for, but that routing left out; or NULL. */
static const shunt_table *find_left_out(const trace *t)
{
    const shunt_query_tables *tables = &t->prepared.tables;
    shunt_str name = t->prepared.query.table;
    shunt_side side;
    if (tables->count != 1 || tables->logical != NULL || shunt_table_name_split(&name, true, &side)) {
        return NULL;
    }
    const shunt_table *other = shunt_other_half(t->state, tables->tables[0]);
    return other != NULL && other->configured ? other : NULL;
}

static shunt_status explain_read(trace *t, shunt_error *err)
{
    const shunt_query_tables *tables = &t->prepared.tables;
    shunt_status status =
        shunt_route_reads(t->route, t->snapshot, (shunt_reads){&t->prepared, 1}, t->options.request_id, err);
    t->routed = 0;
    for (size_t i = 0; status == SHUNT_OK && i < tables->count; i++) {
        status = begin_table(t, tables->tables[i]) ? explain_table(t, err) : shunt_fail_memory(err);
    }
    const shunt_table *left_out = find_left_out(t);
    if (status == SHUNT_OK && left_out != NULL && begin_table(t, left_out)) {
        shunt_error why;
        skip_table(t, shunt_table_check_routable(left_out, false, &why) != SHUNT_OK
                          ? shunt_advice_text(t->advice, "%s", why.message)
                          : "there is no time boundary, so only the realtime half is read");
    }
    return status;
}

static shunt_status explain_reads(trace *t, shunt_str sql, shunt_error *err)
{
    shunt_reads reads;
    shunt_status status =
        shunt_prepare_reads(t->state, sql, &t->options, SHUNT_ANY_ENGINE, &t->advice->scratch, &reads, err);
    for (size_t i = 0; status == SHUNT_OK && i < reads.count; i++) {
        t->prepared = reads.items[i];
        status = explain_read(t, err);
    }
    if (status == SHUNT_OK && t->segment_name != NULL && !t->segment_found) {
        return shunt_fail_unknown_segment(t->prepared.tables.tables, t->prepared.tables.count, t->segment_name, err);
    }
    return status;
}

shunt_status shunt_explain_query(shunt_advice *advice, const shunt_snapshot *snapshot, const char *sql, size_t len,
                                 const shunt_route_options *options, const char *segment,
                                 const shunt_query_explanation **out, shunt_error *err)
{
    const shunt_query_explanation *first = NULL;
    trace t = {.advice = advice,
               .snapshot = snapshot,
               .state = &snapshot->state,
               .options = shunt_route_options_complete(options),
               .tail = &first,
               .segment_name = segment};
    shunt_status status = shunt_route_new(&t.route, err);
    if (status == SHUNT_OK) {
        status = explain_reads(&t, (shunt_str){sql, len}, err);
    }
    shunt_route_free(t.route);
    shunt_ids_fini(&t.selection.ids);
    status = shunt_advice_finish(advice, status, err);
    *out = status == SHUNT_OK ? first : NULL;
    return status;
}
