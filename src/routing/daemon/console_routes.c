/* The console's files, and the summaries that it draws. These routes are the page's own, and may change with it. A
 * list that grows with the cluster comes a page at a time. */
#include <stdlib.h>

#include "common/json/writer.h"
#include "common/net/assets.h"
#include "routing/advice/readiness.h"
#include "routing/daemon/call_queue.h"
#include "routing/daemon/console_page.h"
#include "routing/daemon/console_segments.h"
#include "routing/daemon/console_table.h"
#include "routing/report/health.h"

extern const shunt_asset shunt_console_assets[];

static void get_file(shunt_http_request *request, void *observer)
{
    const char *name = shunt_http_path_part(request, 0);
    (void)observer;
    shunt_http_reply_asset(request, shunt_console_assets, name != NULL ? name : "index.html");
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
        if (shunt_console_matches(shunt_table_name(health->table), search)) {
            out->items[out->count++] = (ranked){health, state.percent_of_replicas, i};
        }
    }
    qsort(out->items, out->count, sizeof *out->items, compare_ranks);
    return SHUNT_OK;
}

static shunt_status add_ranking(shunt_call *call, const ranking *ranks, size_t size, shunt_list_page *page,
                                shunt_error *err)
{
    shunt_buf *out = &call->answer.text;
    if (shunt_console_page(call, "tablePage", ranks->count, size, page, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_json_raw(out, "tables", "[");
    for (size_t i = page->from; i < page->to; i++) {
        shunt_console_add_summary(out, NULL, ranks->items[i].health);
    }
    shunt_buf_putc(out, ']');
    return SHUNT_OK;
}

static shunt_status describe_tables(shunt_call *call, shunt_error *err)
{
    shunt_buf *out = &call->answer.text;
    ranking ranks;
    if (rank_tables(call, &ranks, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_buf_puts(out, "{\"byHealth\":{");
    for (shunt_health health = 0; health < SHUNT_HEALTH_COUNT; health++) {
        shunt_json_number(out, shunt_health_name(health), (int64_t)ranks.all.by_rank[health]);
    }
    shunt_buf_putc(out, '}');
    shunt_json_number(out, "failing", (int64_t)ranks.all.failing);
    shunt_json_text(out, "controllerFault", shunt_why_views_stand_still(&call->snapshot->state));
    shunt_json_number(out, "segments", (int64_t)ranks.segments);
    shunt_json_number(out, "unavailable", (int64_t)ranks.unavailable);
    shunt_status status = add_ranking(call, &ranks, SHUNT_SHOWN_TABLES, &(shunt_list_page){0}, err);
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
    bool found = shunt_console_matches(shunt_snapshot_server_name(call->snapshot, load->server), search);
    for (size_t at = 0; labels != NULL && at < labels->tags_size; at += strlen(labels->tags + at) + 1) {
        found |= shunt_console_matches(labels->tags + at, search);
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

/* Troubled servers fill the first pages. Within a page, rows are in the order of names, so that they stay put. */
static shunt_status add_map_rows(shunt_call *call, map *m, shunt_error *err)
{
    size_t counts[2] = {0}; /* healthy, troubled */
    for (const shunt_server_load *load = m->all->servers; load != NULL; load = load->next) {
        counts[is_troubled(load)] += server_matches(call, load);
    }
    shunt_list_page page;
    if (shunt_console_page(call, "serverPage", counts[0] + counts[1], SHUNT_MAP_SERVERS, &page, err) != SHUNT_OK) {
        return err->status;
    }
    size_t next_place[2] = {counts[1], 0};
    shunt_json_raw(&call->answer.text, "servers", "[");
    for (const shunt_server_load *load = m->all->servers; load != NULL; load = load->next) {
        size_t place = server_matches(call, load) ? next_place[is_troubled(load)]++ : SIZE_MAX;
        if (place >= page.from && place < page.to) {
            add_map_row(call, m, load);
        }
        for (size_t i = 0; i < m->column_count; i++) {
            m->columns[i] = m->columns[i]->next;
        }
    }
    shunt_buf_putc(&call->answer.text, ']');
    return SHUNT_OK;
}

static shunt_status describe_map(shunt_call *call, shunt_error *err)
{
    ranking ranks;
    shunt_list_page page;
    map m = {0};
    shunt_buf_putc(&call->answer.text, '{');
    if (rank_tables(call, &ranks, err) != SHUNT_OK || find_loads(call, NULL, &m.all, err) != SHUNT_OK ||
        add_ranking(call, &ranks, SHUNT_MAP_TABLES, &page, err) != SHUNT_OK) {
        return err->status;
    }
    for (size_t i = page.from; i < page.to; i++) {
        const shunt_return_result *column;
        if (find_loads(call, shunt_table_name(ranks.items[i].health->table), &column, err) != SHUNT_OK) {
            return err->status;
        }
        m.columns[m.column_count++] = column->servers;
    }
    shunt_status status = add_map_rows(call, &m, err);
    shunt_buf_putc(&call->answer.text, '}');
    return status;
}

SHUNT_CALL_HANDLER(get_tables, describe_tables)
SHUNT_CALL_HANDLER(get_map, describe_map)
SHUNT_CALL_HANDLER(get_table, shunt_console_describe_table)
SHUNT_LONG_CALL_HANDLER(answer_query, shunt_console_describe_query)
SHUNT_LONG_CALL_HANDLER(answer_segments, shunt_console_list_segments)

const shunt_http_route shunt_console_routes[] = {
    {"GET", "/", get_file, true},
    {"GET", "/console/{file}", get_file, true},
    {"GET", "/console/data/tables", get_tables, false},
    {"GET", "/console/data/map", get_map, false},
    {"GET", "/console/data/table", get_table, false},
    {"POST", "/console/data/query", answer_query, false},
    {"GET", "/console/data/segments", answer_segments, false},
    {"POST", "/console/data/segments", answer_segments, false},
    {0},
};
