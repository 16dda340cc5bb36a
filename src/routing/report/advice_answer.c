#include "routing/report/advice_answer.h"

#include "common/json/writer.h"
#include "routing/report/findings.h"
#include "routing/report/health.h"

void shunt_answer_segment_list(shunt_answer *answer, const char *key, const shunt_table *table, shunt_id_list segments,
                               size_t limit)
{
    shunt_json_raw(&answer->text, key, "{");
    shunt_json_number(&answer->text, "count", (int64_t)segments.count);
    shunt_json_key(&answer->text, "names");
    shunt_answer_segments(answer, table, (shunt_id_list){segments.ids, SHUNT_MIN(segments.count, limit)});
    shunt_buf_putc(&answer->text, '}');
}

static void add_server(shunt_answer *answer, const char *key, uint32_t server)
{
    shunt_json_text(&answer->text, key, shunt_snapshot_server_name(answer->snapshot, server));
}

void shunt_answer_server_names(shunt_answer *answer, const char *key, shunt_id_list servers)
{
    shunt_json_raw(&answer->text, key, "[");
    for (size_t i = 0; i < servers.count; i++) {
        add_server(answer, NULL, servers.ids[i]);
    }
    shunt_buf_putc(&answer->text, ']');
}

static void add_words(shunt_buf *out, const char *kind, const char *text)
{
    shunt_json_text(out, "kind", kind);
    shunt_json_text(out, "text", text);
}

/* Opens an object that is about a table. */
static void open_table(shunt_buf *out, const char *key, const shunt_table *table)
{
    shunt_json_raw(out, key, "{");
    shunt_json_text(out, "table", shunt_table_name(table));
}

/* Explanations */

static void add_boundary(shunt_answer *answer, const shunt_boundary_explanation *boundary, size_t limit)
{
    shunt_buf *out = &answer->text;
    if (boundary == NULL) {
        shunt_json_raw(out, "boundary", "null");
        return;
    }
    open_table(out, "boundary", boundary->table);
    shunt_json_text(out, "text", boundary->text);
    shunt_json_text(out, "segment", shunt_table_segment_name(boundary->table, boundary->segment));
    shunt_answer_segment_list(answer, "waiting", boundary->table, boundary->waiting, limit);
    shunt_json_raw(out, "gaps", "[");
    for (const shunt_gap *gap = boundary->gaps; gap != NULL; gap = gap->next) {
        shunt_json_raw(out, NULL, "{");
        shunt_json_number(out, "firstMs", gap->first_ms);
        shunt_json_number(out, "lastMs", gap->last_ms);
        shunt_json_text(out, "text", gap->text);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_puts(out, "]}");
}

static void add_table(shunt_answer *answer, const shunt_table_explanation *table, const shunt_table_health *health,
                      size_t limit)
{
    shunt_buf *out = &answer->text;
    open_table(out, NULL, table->table);
    shunt_write_staleness(out, table->table);
    shunt_write_health(out, health);
    shunt_json_text(out, "fault", table->fault);
    shunt_json_raw(out, "causes", "[");
    for (const shunt_cause *cause = table->causes; cause != NULL; cause = cause->next) {
        shunt_json_raw(out, NULL, "{");
        add_words(out, cause->kind, cause->text);
        shunt_answer_server_names(answer, "servers", cause->servers);
        shunt_answer_segment_list(answer, "segments", table->table, cause->segments, limit);
        shunt_json_number(out, "affected", cause->affected);
        shunt_json_number(out, "unavailable", cause->unavailable);
        shunt_answer_segment_list(answer, "unavailableSegments", table->table, cause->unavailable_segments, limit);
        shunt_json_number(out, "withoutRedundancy", cause->without_redundancy);
        shunt_json_number(out, "atMinPercent", cause->at_min_percent);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, ']');
    add_boundary(answer, table->boundary, limit);
    shunt_buf_putc(out, '}');
}

static void add_segment(shunt_answer *answer, const shunt_segment_explanation *segment)
{
    shunt_buf *out = &answer->text;
    open_table(out, "segment", segment->table);
    shunt_write_staleness(out, segment->table);
    shunt_json_text(out, "segment", shunt_table_segment_name(segment->table, segment->segment));
    add_words(out, segment->kind, segment->text);
    shunt_json_raw(out, "replicas", "[");
    for (const shunt_replica_explanation *replica = segment->replicas; replica != NULL; replica = replica->next) {
        shunt_json_raw(out, NULL, "{");
        add_server(answer, "server", replica->server);
        shunt_json_text(out, "idealState", replica->ideal_state);
        shunt_json_text(out, "externalView", replica->external_view);
        add_words(out, replica->kind, replica->text);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_puts(out, "]}");
}

static void add_pruning(shunt_answer *answer, const shunt_query_explanation *part, size_t limit)
{
    shunt_buf *out = &answer->text;
    shunt_json_raw(out, "pruners", "[");
    for (const shunt_pruner_explanation *pruner = part->pruners; pruner != NULL; pruner = pruner->next) {
        shunt_json_raw(out, NULL, "{");
        add_words(out, pruner->kind, pruner->text);
        shunt_json_number(out, "removed", pruner->removed);
        shunt_answer_segment_list(answer, "unjudged", part->table, pruner->unjudged, limit);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, ']');
    shunt_json_raw(out, "predicates", "[");
    for (const shunt_predicate_explanation *term = part->predicates; term != NULL; term = term->next) {
        shunt_json_raw(out, NULL, "{");
        shunt_json_text(out, "sql", term->sql);
        add_words(out, term->kind, term->text);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, ']');
}

static void add_loss(shunt_answer *answer, const shunt_query_explanation *part, size_t limit)
{
    shunt_buf *out = &answer->text;
    const shunt_loss_explanation *loss = part->loss;
    shunt_json_bool(out, "losesRows", loss != NULL);
    shunt_json_raw(out, "loss", loss != NULL ? "{" : "null");
    if (loss != NULL) {
        add_words(out, loss->kind, loss->text);
        shunt_json_text(out, "instead", loss->instead);
        shunt_answer_segment_list(answer, "leftOut", part->table, loss->left_out, limit);
        shunt_json_number(out, "leftOutRows", (int64_t)loss->left_out_rows);
        shunt_answer_segment_list(answer, "cut", part->table, loss->cut, limit);
        shunt_json_number(out, "cutRows", (int64_t)loss->cut_rows);
        shunt_buf_putc(out, '}');
    }
}

static void add_query_part(shunt_answer *answer, const shunt_query_explanation *part, size_t limit)
{
    shunt_buf *out = &answer->text;
    open_table(out, NULL, part->table);
    shunt_write_staleness(out, part->table);
    shunt_json_text(out, "skipped", part->skipped);
    shunt_json_text(out, "filter", part->filter);
    shunt_json_number(out, "segments", part->segments);
    shunt_json_number(out, "selected", part->selected);
    add_pruning(answer, part, limit);
    add_loss(answer, part, limit);
    shunt_json_raw(out, "servers", "[");
    for (const shunt_server_share *share = part->servers; share != NULL; share = share->next) {
        shunt_json_raw(out, NULL, "{");
        add_server(answer, "server", share->server);
        shunt_json_number(out, "segments", share->segments);
        shunt_json_number(out, "optionalSegments", share->optional_segments);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, ']');
    shunt_answer_segment_list(answer, "unavailable", part->table, part->unavailable, limit);
    shunt_json_text(out, "segmentText", part->segment_text);
    shunt_buf_putc(out, '}');
}

void shunt_answer_explanations(shunt_answer *answer, const shunt_explanations *explanations, size_t limit)
{
    shunt_buf *out = &answer->text;
    if (explanations->table_count > 0) {
        shunt_json_raw(out, "tables", "[");
        for (size_t i = 0; i < explanations->table_count; i++) {
            add_table(answer, explanations->tables[i], explanations->healths[i], limit);
        }
        shunt_buf_putc(out, ']');
    }
    if (explanations->segment != NULL) {
        add_segment(answer, explanations->segment);
    }
    if (!explanations->has_query) {
        shunt_write_findings(out, answer->snapshot, &explanations->findings);
    } else {
        shunt_json_raw(out, "query", "[");
        for (const shunt_query_explanation *part = explanations->query; part != NULL; part = part->next) {
            add_query_part(answer, part, limit);
        }
        shunt_buf_putc(out, ']');
    }
}

/* Stopping servers */

void shunt_answer_catch_up(shunt_answer *answer, const shunt_catch_up *catch_up, const char *offsets_fault)
{
    shunt_json_raw(&answer->text, "catchUp", "{");
    shunt_answer_server_names(answer, "byOffsets", catch_up->by_offsets);
    shunt_answer_server_names(answer, "bySettlingTime", catch_up->by_settling_time);
    shunt_answer_server_names(answer, "settling", catch_up->settling);
    shunt_answer_server_names(answer, "behind", catch_up->behind);
    shunt_json_text(&answer->text, "offsetsFault", offsets_fault);
    shunt_buf_putc(&answer->text, '}');
}

void shunt_answer_drain(shunt_answer *answer, const shunt_drain_result *result, size_t limit)
{
    shunt_buf *out = &answer->text;
    shunt_json_bool(out, "safe", result->safe);
    shunt_json_text(out, "staleCause", result->stale_cause);
    shunt_answer_server_names(answer, "servers", result->servers);
    shunt_json_number(out, "unavailable", (int64_t)result->unavailable);
    shunt_json_number(out, "belowMinimum", (int64_t)result->below_minimum);
    shunt_json_number(out, "withoutRedundancy", (int64_t)result->without_redundancy);
    shunt_json_number(out, "notCaughtUp", (int64_t)result->not_caught_up);
    shunt_json_number(out, "alreadyUnavailable", (int64_t)result->already_unavailable);
    shunt_json_raw(out, "tables", "[");
    for (const shunt_table_loss *loss = result->tables; loss != NULL; loss = loss->next) {
        open_table(out, NULL, loss->table);
        shunt_json_text(out, "fault", loss->fault);
        shunt_answer_segment_list(answer, "unavailable", loss->table, loss->unavailable, limit);
        shunt_answer_segment_list(answer, "belowMinimum", loss->table, loss->below_minimum, limit);
        shunt_answer_segment_list(answer, "notCaughtUp", loss->table, loss->not_caught_up, limit);
        shunt_answer_segment_list(answer, "withoutRedundancy", loss->table, loss->without_redundancy, limit);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, ']');
}

void shunt_answer_return(shunt_answer *answer, const shunt_return_result *result)
{
    shunt_buf *out = &answer->text;
    shunt_json_bool(out, "back", result->back);
    shunt_json_text(out, "staleCause", result->stale_cause);
    shunt_json_raw(out, "servers", "[");
    for (const shunt_server_load *load = result->servers; load != NULL; load = load->next) {
        shunt_json_raw(out, NULL, "{");
        add_server(answer, "server", load->server);
        shunt_json_text(out, "notRoutable", load->not_routable);
        shunt_json_text(out, "notReady", load->not_ready);
        shunt_json_number(out, "assigned", (int64_t)load->assigned);
        shunt_json_number(out, "missing", (int64_t)load->missing);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, ']');
}

void shunt_answer_plan(shunt_answer *answer, const shunt_restart_plan *plan)
{
    shunt_buf *out = &answer->text;
    shunt_json_text(out, "staleCause", plan->stale_cause);
    shunt_json_raw(out, "waves", "[");
    for (const shunt_wave *wave = plan->waves; wave != NULL; wave = wave->next) {
        shunt_answer_server_names(answer, NULL, wave->servers);
    }
    shunt_buf_putc(out, ']');
    shunt_json_raw(out, "held", "[");
    for (const shunt_held_server *held = plan->held; held != NULL; held = held->next) {
        shunt_json_raw(out, NULL, "{");
        add_server(answer, "server", held->server);
        add_words(out, held->kind, held->text);
        shunt_json_text(out, "flags", held->flags);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, ']');
}
