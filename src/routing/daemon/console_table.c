#include "routing/daemon/console_table.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/json/writer.h"
#include "routing/advice/advice.h"
#include "routing/advice/timeline.h"
#include "routing/daemon/console_page.h"
#include "routing/daemon/health_log.h"
#include "routing/report/advice_answer.h"

static void add_problems(shunt_call *call, const shunt_table_health *health)
{
    shunt_buf *out = &call->answer.text;
    shunt_json_raw(out, "problems", "[");
    for (const shunt_problem *problem = health->problems; problem != NULL; problem = problem->next) {
        shunt_json_raw(out, NULL, "{");
        shunt_json_text(out, "kind", problem->kind);
        shunt_json_text(out, "text", problem->text);
        shunt_answer_server_names(&call->answer, "servers", problem->servers);
        shunt_answer_segment_list(&call->answer, "segments", health->table, problem->segments,
                                  SHUNT_PREVIEWED_SEGMENTS);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, ']');
}

static void add_history(shunt_call *call, const shunt_table *table)
{
    shunt_buf *out = &call->answer.text;
    size_t count;
    const shunt_health_point *points =
        shunt_health_log_read(call->observer->health_log, call->snapshot, shunt_table_name(table), &count);
    shunt_json_number(out, "nowMs", shunt_clock_epoch_ms());
    shunt_json_raw(out, "history", "[");
    for (size_t i = 0; i < count; i++) {
        shunt_json_raw(out, NULL, "{");
        shunt_json_number(out, "sinceMs", points[i].since_ms);
        shunt_json_bool(out, "hasGauges", points[i].has_gauges);
        shunt_json_number(out, "percent", points[i].percent);
        shunt_json_number(out, "withoutRedundancy", points[i].without_redundancy);
        shunt_json_number(out, "unavailable", points[i].unavailable);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, ']');
}

static void add_timeline(shunt_call *call, const shunt_table *table)
{
    shunt_buf *out = &call->answer.text;
    shunt_timeline timeline;
    shunt_timeline_of(&call->snapshot->state, table, &timeline);
    shunt_json_raw(out, "timeline", "{");
    shunt_json_number(out, "firstMs", timeline.first_ms);
    shunt_json_number(out, "stepMs", timeline.step_ms);
    if (timeline.lane_count > 0 && timeline.lanes[0].table->boundary.value != NULL) {
        shunt_json_number(out, "boundaryMs", timeline.lanes[0].table->boundary.value_ms);
    }
    shunt_json_raw(out, "lanes", "[");
    for (const shunt_lane *lane = timeline.lanes; lane < timeline.lanes + timeline.lane_count; lane++) {
        shunt_json_raw(out, NULL, "{");
        shunt_json_text(out, "table", shunt_table_name(lane->table));
        shunt_json_number(out, "consuming", lane->consuming);
        shunt_json_number(out, "unread", lane->unread);
        shunt_json_number(out, "untimed", lane->untimed);
        shunt_json_raw(out, "steps", "[");
        for (size_t step = 0; step < timeline.steps; step++) {
            const uint32_t *counts = lane->counts[step];
            shunt_json_key(out, NULL);
            shunt_buf_printf(out, "[%" PRIu32 ",%" PRIu32 ",%" PRIu32 "]", counts[SHUNT_WHOLE], counts[SHUNT_PARTLY],
                             counts[SHUNT_UNSERVED]);
        }
        shunt_buf_puts(out, "]}");
    }
    shunt_buf_puts(out, "]}");
}

/* Partitions */

typedef struct holding {
    uint32_t partition, segments;
    shunt_id_list servers; /* those that hold them all, in order of their ids */
} holding;

static int compare_servers(const holding *a, const holding *b)
{
    int order = SHUNT_ORDER(a->servers.count, b->servers.count);
    for (size_t i = 0; order == 0 && i < a->servers.count; i++) {
        order = SHUNT_ORDER(a->servers.ids[i], b->servers.ids[i]);
    }
    return order;
}

static int compare_holdings(const void *first, const void *second)
{
    const holding *a = first;
    const holding *b = second;
    int order = compare_servers(a, b);
    return order != 0 ? order : SHUNT_ORDER(a->partition, b->partition);
}

static shunt_status find_holding(shunt_call *call, const shunt_table *table, uint32_t id, holding *out,
                                 shunt_error *err)
{
    shunt_partition *partition;
    if (shunt_partition_new(call->snapshot, table, id, &partition, err) != SHUNT_OK) {
        return err->status;
    }
    *out = (holding){.partition = id, .segments = (uint32_t)partition->segments.count};
    shunt_advice_append(call->advice, &out->servers, &(size_t){0}, partition->servers);
    shunt_partition_free(partition);
    return call->advice->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

/* The end of the run that has the same servers as `first`. */
static const holding *end_of_group(const holding *first, const holding *end)
{
    const holding *at = first;
    while (at < end && compare_servers(first, at) == 0) {
        at++;
    }
    return at;
}

static void add_group(shunt_call *call, const holding *first, const holding *end)
{
    shunt_buf *out = &call->answer.text;
    int64_t segments = 0;
    shunt_json_raw(out, NULL, "{\"partitions\":[");
    for (const holding *each = first; each < end; each++) {
        shunt_json_number(out, NULL, each->partition);
        segments += each->segments;
    }
    shunt_buf_putc(out, ']');
    shunt_json_number(out, "segments", segments);
    shunt_answer_server_names(&call->answer, "servers", first->servers);
    shunt_buf_putc(out, '}');
}

/* Partitions that lie on the same servers form a group. Those on the fewest come first. */
static shunt_status add_groups(shunt_call *call, holding *all, size_t count, shunt_error *err)
{
    qsort(all, count, sizeof *all, compare_holdings);
    const holding *end = all + count;
    size_t groups = 0;
    for (const holding *at = all; at < end; at = end_of_group(at, end)) {
        groups++;
    }
    shunt_list_page page;
    if (shunt_console_page(call, "groupPage", groups, SHUNT_SHOWN_PARTITION_GROUPS, &page, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_json_raw(&call->answer.text, "groups", "[");
    const holding *at = all;
    for (size_t i = 0; i < page.to; i++) {
        const holding *first = at;
        at = end_of_group(first, end);
        if (i >= page.from) {
            add_group(call, first, at);
        }
    }
    shunt_buf_putc(&call->answer.text, ']');
    return SHUNT_OK;
}

static shunt_status add_partitions(shunt_call *call, const shunt_table *table, shunt_error *err)
{
    shunt_buf *out = &call->answer.text;
    shunt_table_state state = shunt_state_of(table);
    if (state.partition_column == NULL) {
        return SHUNT_OK;
    }
    holding *all = shunt_advice_alloc(call->advice, state.partition_count, sizeof *all);
    if (all == NULL) {
        return shunt_fail_memory(err);
    }
    size_t count = 0;
    for (uint32_t id = 0; id < state.partition_count; id++) {
        if (find_holding(call, table, id, &all[count], err) != SHUNT_OK) {
            return err->status;
        }
        count += all[count].segments > 0;
    }
    holding invalid;
    if (find_holding(call, table, SHUNT_PARTITION_INVALID, &invalid, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_json_raw(out, "partitioning", "{");
    shunt_json_text(out, "column", state.partition_column);
    shunt_json_text(out, "function", state.partition_function);
    shunt_json_number(out, "count", state.partition_count);
    shunt_json_number(out, "empty", (int64_t)(state.partition_count - count));
    shunt_json_number(out, "invalidSegments", invalid.segments);
    shunt_status status = add_groups(call, all, count, err);
    shunt_buf_putc(out, '}');
    return status;
}

shunt_status shunt_console_describe_table(shunt_call *call, shunt_error *err)
{
    const char *name = shunt_http_query(call->request, "table");
    const shunt_table *table;
    const shunt_table_health *health;
    if (shunt_snapshot_find_table(call->snapshot, name != NULL ? name : "", &table, err) != SHUNT_OK ||
        shunt_check_health(call->advice, call->snapshot, table, call->answer.evidence, &health, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_buf_putc(&call->answer.text, '{');
    shunt_console_add_summary(&call->answer.text, "summary", health);
    add_problems(call, health);
    add_history(call, table);
    add_timeline(call, table);
    shunt_status status = add_partitions(call, table, err);
    shunt_buf_putc(&call->answer.text, '}');
    return status;
}
