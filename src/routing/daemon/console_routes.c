/* The console's files, and the summaries that it draws. These routes are the page's own, and may change with it. Each
 * answer has a bounded size, whatever the size of the cluster. */
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/json/writer.h"
#include "common/net/assets.h"
#include "routing/advice/readiness.h"
#include "routing/advice/timeline.h"
#include "routing/daemon/health_log.h"
#include "routing/daemon/routes.h"
#include "routing/report/advice_answer.h"
#include "routing/report/health.h"

enum { SERVERS_OF_PARTITION = 8 };

extern const shunt_asset shunt_console_assets[];

static void get_file(shunt_http_request *request, void *observer)
{
    const char *name = shunt_http_path_part(request, 0);
    (void)observer;
    shunt_http_reply_asset(request, shunt_console_assets, name != NULL ? name : "index.html");
}

static bool matches(const char *name, const char *search)
{
    return search == NULL || strcasestr(name, search) != NULL;
}

/* Tables, worst first */

typedef struct ranked {
    const shunt_table_health *health;
    uint32_t percent, by_name;
} ranked;

typedef struct ranking {
    ranked *items; /* those that match the parameter "table" */
    size_t count;
    shunt_healths all;
    uint64_t segments, unavailable; /* of all */
} ranking;

static int compare_ranks(const void *first, const void *second)
{
    const ranked *a = first;
    const ranked *b = second;
    int order = SHUNT_ORDER(a->health->rank, b->health->rank);
    order = order != 0 ? order : SHUNT_ORDER(b->health->unavailable, a->health->unavailable);
    order = order != 0 ? order : SHUNT_ORDER(b->health->without_redundancy, a->health->without_redundancy);
    order = order != 0 ? order : SHUNT_ORDER(a->percent, b->percent);
    return order != 0 ? order : SHUNT_ORDER(a->by_name, b->by_name);
}

static shunt_status rank_tables(shunt_call *call, ranking *out, shunt_error *err)
{
    size_t count = shunt_snapshot_table_count(call->snapshot);
    const char *search = shunt_http_query(call->request, "table");
    *out = (ranking){.items = shunt_advice_alloc(call->advice, count, sizeof *out->items)};
    if (out->items == NULL) {
        return shunt_fail_memory(err);
    }
    if (shunt_judge_tables(call->advice, call->snapshot, NULL, 0, call->answer.evidence, &out->all, err) != SHUNT_OK) {
        return err->status;
    }
    for (uint32_t i = 0; i < count; i++) {
        const shunt_table_health *health = out->all.items[i];
        shunt_table_state state = shunt_state_of(health->table);
        out->segments += state.segments;
        out->unavailable += health->unavailable;
        if (matches(shunt_table_name(health->table), search)) {
            out->items[out->count++] = (ranked){health, state.percent_of_replicas, i};
        }
    }
    qsort(out->items, out->count, sizeof *out->items, compare_ranks);
    return SHUNT_OK;
}

static void add_summary(shunt_buf *out, const char *key, const shunt_table_health *health)
{
    const shunt_table *table = health->table;
    shunt_table_state state = shunt_state_of(table);
    shunt_json_raw(out, key, "{");
    shunt_json_text(out, "name", shunt_table_name(table));
    shunt_json_text(out, "health", shunt_health_name(health->rank));
    shunt_json_bool(out, "whole", health->whole);
    shunt_json_bool(out, "hasGauges", state.routed && !state.disabled);
    shunt_json_number(out, "segments", state.segments);
    shunt_json_number(out, "newSegments", state.new_segments);
    shunt_json_number(out, "percent", state.percent_of_replicas);
    shunt_json_number(out, "withoutRedundancy", health->without_redundancy);
    shunt_json_number(out, "unavailable", health->unavailable);
    shunt_buf_putc(out, '}');
}

static void add_ranking(shunt_buf *out, const ranking *ranks, size_t shown)
{
    shunt_json_number(out, "matchedTables", (int64_t)ranks->count);
    shunt_json_raw(out, "tables", "[");
    for (size_t i = 0; i < SHUNT_MIN(ranks->count, shown); i++) {
        add_summary(out, NULL, ranks->items[i].health);
    }
    shunt_buf_putc(out, ']');
}

static shunt_status describe_tables(shunt_call *call, shunt_error *err)
{
    shunt_buf *out = &call->answer.text;
    ranking ranks;
    shunt_status status = rank_tables(call, &ranks, err);
    shunt_buf_puts(out, "{\"byHealth\":{");
    for (shunt_health health = 0; health < SHUNT_HEALTH_COUNT; health++) {
        shunt_json_number(out, shunt_health_name(health), (int64_t)ranks.all.by_rank[health]);
    }
    shunt_buf_putc(out, '}');
    shunt_json_number(out, "failing", (int64_t)ranks.all.failing);
    shunt_json_text(out, "controllerFault", shunt_why_views_stand_still(&call->snapshot->state));
    shunt_json_number(out, "segments", (int64_t)ranks.segments);
    shunt_json_number(out, "unavailable", (int64_t)ranks.unavailable);
    add_ranking(out, &ranks, SHUNT_SHOWN_TABLES);
    shunt_buf_putc(out, '}');
    return status;
}

/* The heat map */

typedef struct map {
    const shunt_return_result *all;
    const shunt_server_load *columns[SHUNT_MAP_TABLES]; /* each at the same server as the row being written */
    size_t column_count;
} map;

/* As in the gauges, a new segment that is still loading is no fault. `table` is NULL for all. */
static shunt_status find_loads(shunt_call *call, const char *table, const shunt_return_result **out, shunt_error *err)
{
    shunt_drain_options options = {.size = sizeof options,
                                   .tables = &table,
                                   .table_count = table != NULL,
                                   .ignore_new = true,
                                   .evidence = call->answer.evidence};
    return shunt_check_return(call->advice, call->snapshot, &options, out, err);
}

static bool is_troubled(const shunt_server_load *load)
{
    return load->missing > 0 || load->not_routable != NULL || load->not_ready != NULL;
}

static bool server_matches(const shunt_call *call, const shunt_server_load *load)
{
    const char *search = shunt_http_query(call->request, "server");
    const shunt_server_labels *labels = shunt_server_get(call->snapshot->state.servers, load->server)->labels;
    bool found = matches(shunt_snapshot_server_name(call->snapshot, load->server), search);
    for (size_t at = 0; labels != NULL && at < labels->tags_size; at += strlen(labels->tags + at) + 1) {
        found |= matches(labels->tags + at, search);
    }
    return found;
}

static void add_map_row(shunt_call *call, const map *m, const shunt_server_load *load)
{
    shunt_buf *out = &call->answer.text;
    const shunt_server_labels *labels = shunt_server_get(call->snapshot->state.servers, load->server)->labels;
    shunt_json_raw(out, NULL, "{");
    shunt_json_text(out, "name", shunt_snapshot_server_name(call->snapshot, load->server));
    shunt_json_number(out, "pool", labels != NULL ? labels->pool : -1);
    shunt_json_text(out, "notRoutable", load->not_routable);
    shunt_json_text(out, "notReady", load->not_ready);
    shunt_json_number(out, "assigned", (int64_t)load->assigned);
    shunt_json_number(out, "missing", (int64_t)load->missing);
    shunt_json_raw(out, "cells", "[");
    for (size_t i = 0; i < m->column_count; i++) {
        shunt_json_key(out, NULL);
        shunt_buf_printf(out, "[%" PRIu64 ",%" PRIu64 "]", m->columns[i]->assigned, m->columns[i]->missing);
    }
    shunt_buf_puts(out, "]}");
}

/* Rows are in the order of names, so that they stay put. If there are too many, healthy ones are left out first. */
static void add_map_rows(shunt_call *call, map *m)
{
    size_t counts[2] = {0}; /* healthy, troubled */
    for (const shunt_server_load *load = m->all->servers; load != NULL; load = load->next) {
        counts[is_troubled(load)] += server_matches(call, load);
    }
    size_t room[2] = {SHUNT_MAP_SERVERS - SHUNT_MIN(counts[1], SHUNT_MAP_SERVERS), SHUNT_MAP_SERVERS};
    shunt_json_number(&call->answer.text, "matchedServers", (int64_t)(counts[0] + counts[1]));
    shunt_json_raw(&call->answer.text, "servers", "[");
    for (const shunt_server_load *load = m->all->servers; load != NULL; load = load->next) {
        if (room[is_troubled(load)] > 0 && server_matches(call, load)) {
            room[is_troubled(load)]--;
            add_map_row(call, m, load);
        }
        for (size_t i = 0; i < m->column_count; i++) {
            m->columns[i] = m->columns[i]->next;
        }
    }
    shunt_buf_putc(&call->answer.text, ']');
}

static shunt_status describe_map(shunt_call *call, shunt_error *err)
{
    ranking ranks;
    map m = {0};
    if (rank_tables(call, &ranks, err) != SHUNT_OK || find_loads(call, NULL, &m.all, err) != SHUNT_OK) {
        return err->status;
    }
    while (m.column_count < SHUNT_MIN(ranks.count, SHUNT_MAP_TABLES)) {
        const shunt_return_result *column;
        if (find_loads(call, shunt_table_name(ranks.items[m.column_count].health->table), &column, err) != SHUNT_OK) {
            return err->status;
        }
        m.columns[m.column_count++] = column->servers;
    }
    shunt_buf_putc(&call->answer.text, '{');
    add_ranking(&call->answer.text, &ranks, SHUNT_MAP_TABLES);
    add_map_rows(call, &m);
    shunt_buf_putc(&call->answer.text, '}');
    return SHUNT_OK;
}

/* One table */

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

static shunt_status add_partition(shunt_call *call, const shunt_table *table, const char *key, uint32_t id,
                                  shunt_error *err)
{
    shunt_buf *out = &call->answer.text;
    shunt_partition *partition;
    shunt_status status = shunt_partition_new(call->snapshot, table, id, &partition, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_id_list servers = partition->servers;
    shunt_json_raw(out, key, "{");
    shunt_json_number(out, "segments", (int64_t)partition->segments.count);
    shunt_json_number(out, "serverCount", (int64_t)servers.count);
    servers.count = SHUNT_MIN(servers.count, SERVERS_OF_PARTITION);
    shunt_answer_server_names(&call->answer, "servers", servers);
    shunt_buf_putc(out, '}');
    shunt_partition_free(partition);
    return SHUNT_OK;
}

static shunt_status add_partitions(shunt_call *call, const shunt_table *table, shunt_error *err)
{
    shunt_buf *out = &call->answer.text;
    shunt_table_state state = shunt_state_of(table);
    if (state.partition_column == NULL) {
        return SHUNT_OK;
    }
    shunt_json_raw(out, "partitioning", "{");
    shunt_json_text(out, "column", state.partition_column);
    shunt_json_text(out, "function", state.partition_function);
    shunt_json_number(out, "count", state.partition_count);
    shunt_status status = add_partition(call, table, "invalid", SHUNT_PARTITION_INVALID, err);
    shunt_json_raw(out, "partitions", "[");
    for (uint32_t id = 0; status == SHUNT_OK && id < SHUNT_MIN(state.partition_count, SHUNT_SHOWN_PARTITIONS); id++) {
        status = add_partition(call, table, NULL, id, err);
    }
    shunt_buf_puts(out, "]}");
    return status;
}

static shunt_status describe_table(shunt_call *call, shunt_error *err)
{
    const char *name = shunt_http_query(call->request, "table");
    const shunt_table *table;
    const shunt_table_health *health;
    if (shunt_snapshot_find_table(call->snapshot, name != NULL ? name : "", &table, err) != SHUNT_OK ||
        shunt_check_health(call->advice, call->snapshot, table, call->answer.evidence, &health, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_buf_putc(&call->answer.text, '{');
    add_summary(&call->answer.text, "summary", health);
    add_history(call, table);
    add_timeline(call, table);
    shunt_status status = add_partitions(call, table, err);
    shunt_buf_putc(&call->answer.text, '}');
    return status;
}

SHUNT_CALL_HANDLER(get_tables, describe_tables)
SHUNT_CALL_HANDLER(get_map, describe_map)
SHUNT_CALL_HANDLER(get_table, describe_table)

const shunt_http_route shunt_console_routes[] = {
    {"GET", "/", get_file, true},
    {"GET", "/console/{file}", get_file, true},
    {"GET", "/console/data/tables", get_tables, false},
    {"GET", "/console/data/map", get_map, false},
    {"GET", "/console/data/table", get_table, false},
    {0},
};
