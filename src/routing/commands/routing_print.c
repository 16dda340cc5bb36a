#include "routing/commands/routing_print.h"

#include <stdlib.h>

#include "common/base/array.h"
#include "routing/advice/readiness.h"
#include "routing/core/query/tables.h"
#include "routing/report/answer.h"

enum { SHOWN_ROWS = 40, SHOWN_NAMES = 6, SHOWN_IN_ROW = 3 };

static shunt_style style_of(shunt_health health)
{
    if (health >= SHUNT_HEALTH_PAUSED) {
        return health == SHUNT_HEALTH_HEALTHY ? SHUNT_GOOD : SHUNT_DIM;
    }
    return health < SHUNT_HEALTH_AT_RISK ? SHUNT_BAD : SHUNT_WARN;
}

static int compare_names(const void *a, const void *b)
{
    return shunt_str_compare_java(shunt_str_of(*(const char *const *)a), shunt_str_of(*(const char *const *)b));
}

void shunt_sort_texts(const char **texts, size_t count)
{
    qsort(texts, count, sizeof *texts, compare_names);
}

void shunt_summarise_ids(shunt_buf *out, const shunt_snapshot *snapshot, const shunt_table *table, shunt_id_list ids,
                         size_t shown)
{
    const char **names = calloc(ids.count + 1, sizeof *names);
    if (names == NULL) {
        out->failed = true;
        return;
    }
    for (size_t i = 0; i < ids.count; i++) {
        names[i] = table != NULL ? shunt_table_segment_name(table, ids.ids[i])
                                 : shunt_snapshot_server_name(snapshot, ids.ids[i]);
    }
    shunt_sort_texts(names, ids.count);
    shunt_term_summarise(out, names, ids.count, SHUNT_MIN(shown, ids.count));
    free(names);
}

static const char *text_of(shunt_buf *names)
{
    return names->failed ? "(out of memory)" : shunt_buf_str(names).ptr;
}

static void print_list(FILE *out, shunt_style style, const char *title, const shunt_snapshot *snapshot,
                       const shunt_table *table, shunt_id_list ids, bool all)
{
    shunt_buf names = {0};
    if (ids.count > 0) {
        shunt_summarise_ids(&names, snapshot, table, ids, all ? ids.count : SHOWN_NAMES);
        shunt_term_print(out, style, "  %s: %s\n", title, text_of(&names));
    }
    shunt_buf_fini(&names);
}

static shunt_ids serving_servers(const shunt_snapshot *snapshot, const shunt_table *table)
{
    shunt_ids servers = {0};
    for (uint32_t id = 1; id < shunt_snapshot_server_limit(snapshot); id++) {
        if (shunt_table_segments_on(table, id) > 0) {
            shunt_ids_push(&servers, id);
        }
    }
    return servers;
}

void shunt_grid_count(shunt_grid *grid, int64_t count, shunt_style style_if_any)
{
    shunt_grid_cell(grid, count > 0 ? style_if_any : SHUNT_PLAIN, "%s",
                    count >= 0 ? shunt_term_count((uint64_t)count).text : "-");
}

static void add_row(shunt_grid *grid, const shunt_snapshot *snapshot, const shunt_table_health *health)
{
    const shunt_table *table = health->table;
    if (grid->count == 0) {
        grid->align = "llrrrrrrrl";
        shunt_grid_headings(
            grid, "TABLE\tHEALTH\tSEGMENTS\tNEW\tREPLICAS\tAT THAT\tNO SPARE\tUNAVAILABLE\tSERVERS\tBOUNDARY");
    }
    shunt_table_state state = shunt_state_of(table);
    bool has_gauges = state.routed && !state.disabled;
    shunt_grid_cell(grid, SHUNT_PLAIN, "%s", shunt_table_name(table));
    shunt_grid_cell(grid, style_of(health->rank), "%s", shunt_health_name(health->rank));
    shunt_grid_count(grid, state.routed ? (int64_t)state.segments : -1, SHUNT_PLAIN);
    shunt_grid_count(grid, state.routed ? (int64_t)state.new_segments : -1, SHUNT_PLAIN);
    if (has_gauges) {
        shunt_grid_cell(grid, state.percent_of_replicas < 100 ? SHUNT_WARN : SHUNT_PLAIN, "%u%%",
                        state.percent_of_replicas);
    } else {
        shunt_grid_cell(grid, SHUNT_PLAIN, "-");
    }
    shunt_grid_count(grid, has_gauges ? (int64_t)state.segments_at_min_percent : -1, SHUNT_PLAIN);
    shunt_grid_count(grid, has_gauges ? (int64_t)health->without_redundancy : -1, SHUNT_WARN);
    shunt_grid_count(grid, has_gauges ? (int64_t)health->unavailable : -1, SHUNT_BAD);
    shunt_ids servers = serving_servers(snapshot, table);
    shunt_grid_count(grid, state.routed ? (int64_t)servers.count : -1, SHUNT_PLAIN);
    shunt_ids_fini(&servers);
    if (state.time_value != NULL) {
        shunt_grid_cell(grid, SHUNT_PLAIN, "%s <= %s", state.time_column, state.time_value);
    } else {
        shunt_grid_cell(grid, SHUNT_PLAIN, "%s", "");
    }
}

static void print_stale(FILE *out, const shunt_table *table)
{
    shunt_table_state state = shunt_state_of(table);
    if (state.stale_path != NULL) {
        shunt_term_print(out, SHUNT_BAD, "%s is stale: %s: %s\n", shunt_table_name(table), state.stale_path,
                         state.stale_cause);
    }
}

static void print_controller(FILE *out, const shunt_snapshot *snapshot)
{
    const char *why = shunt_why_views_stand_still(&snapshot->state);
    if (why != NULL) {
        shunt_term_print(out, SHUNT_WARN, "Warning: %s.\n", why);
    }
}

/* Segments that the external view has as unavailable are plain from the row. */
static void print_problems(FILE *out, const shunt_healths *healths, bool all)
{
    for (size_t i = 0, shown = 0; i < healths->count && (all || shown < SHOWN_ROWS); i++) {
        const shunt_table_health *health = healths->items[i];
        for (const shunt_problem *problem = health->problems; problem != NULL; problem = problem->next) {
            if (strcmp(problem->kind, "unavailable") != 0 || problem->servers.count > 0) {
                shunt_term_print(out, SHUNT_BAD, "%s%s: %s\n", shunt_table_name(health->table),
                                 strcmp(problem->kind, "stale") == 0 ? " is stale" : "", problem->text);
                shown++;
            }
        }
    }
}

void shunt_print_cluster(FILE *out, const shunt_snapshot *snapshot, const shunt_healths *healths, bool all)
{
    size_t count = healths->count;
    size_t rows = 0;
    shunt_grid grid = {.align = ""};
    for (shunt_health wanted = 0; wanted < SHUNT_HEALTH_COUNT; wanted++) {
        for (size_t i = 0; i < count && (all || rows < SHOWN_ROWS); i++) {
            if (healths->items[i]->rank == wanted) {
                add_row(&grid, snapshot, healths->items[i]);
                rows++;
            }
        }
    }
    shunt_grid_print(&grid, out);
    if (rows < count) {
        shunt_term_print(out, SHUNT_DIM, "and %s more, none of them worse; --all lists them\n",
                         shunt_term_count(count - rows).text);
    }
    fprintf(out, "%s%s table%s", count > 0 ? "\n" : "", shunt_term_count(count).text, shunt_term_plural(count));
    const char *separator = ": ";
    for (shunt_health each = 0; each < SHUNT_HEALTH_COUNT; each++) {
        if (healths->by_rank[each] > 0) {
            fputs(separator, out);
            shunt_term_print(out, style_of(each), "%s %s", shunt_term_count(healths->by_rank[each]).text,
                             shunt_health_name(each));
            separator = ", ";
        }
    }
    putc('\n', out);
    print_problems(out, healths, all);
    print_controller(out, snapshot);
}

static void print_details(FILE *out, const shunt_snapshot *snapshot, const shunt_table_health *health, bool all)
{
    const shunt_table *table = health->table;
    shunt_table_state state = shunt_state_of(table);
    shunt_term_print(out, SHUNT_BOLD, "\n%s\n", shunt_table_name(table));
    shunt_error err;
    if (shunt_table_check_routable(table, false, &err) != SHUNT_OK) {
        shunt_term_print(out, SHUNT_WARN, "  %s\n", err.message);
    }
    for (const shunt_problem *problem = health->problems; state.routed && problem != NULL; problem = problem->next) {
        if (strcmp(problem->kind, "unavailable") == 0) {
            print_list(out, SHUNT_BAD, "unavailable", snapshot, table, problem->segments, all);
            print_list(out, SHUNT_BAD, "without a session", snapshot, NULL, problem->servers, all);
        } else if (strcmp(problem->kind, "stale") != 0 || state.stale_path == NULL) {
            shunt_term_print(out, SHUNT_BAD, "  %s\n", problem->text);
        }
    }
    fputs(health->paused ? "  consumption is paused\n" : "", out);
    print_list(out, SHUNT_WARN, "restarted, and perhaps still catching up", snapshot, NULL, health->settling, all);
    shunt_ids servers = serving_servers(snapshot, table);
    print_list(out, SHUNT_PLAIN, "served by", snapshot, NULL, (shunt_id_list){servers.items, servers.count}, all);
    shunt_ids_fini(&servers);
    if (state.partition_column != NULL) {
        shunt_term_print(out, SHUNT_PLAIN, "  partitioned by %s(%s) into %u\n", state.partition_function,
                         state.partition_column, state.partition_count);
    }
    if (state.routed) {
        print_stale(out, table);
    }
}

void shunt_print_tables(FILE *out, const shunt_snapshot *snapshot, const shunt_healths *healths, bool all)
{
    shunt_grid grid = {.align = ""};
    for (size_t i = 0; i < healths->count; i++) {
        add_row(&grid, snapshot, healths->items[i]);
    }
    shunt_grid_print(&grid, out);
    for (size_t i = 0; i < healths->count; i++) {
        print_details(out, snapshot, healths->items[i], all);
    }
    print_controller(out, snapshot);
}

static void add_server(shunt_grid *grid, const shunt_snapshot *snapshot, const shunt_table *table,
                       const shunt_route_server *server, bool all)
{
    shunt_buf names = {0};
    shunt_summarise_ids(&names, snapshot, table, server->segments, all ? SIZE_MAX : SHOWN_IN_ROW);
    if (server->optional_segments.count > 0) {
        shunt_buf_puts(&names, "; optional: ");
        shunt_summarise_ids(&names, snapshot, table, server->optional_segments, all ? SIZE_MAX : SHOWN_IN_ROW);
    }
    shunt_grid_cell(grid, SHUNT_PLAIN, "%s", shunt_snapshot_server_name(snapshot, server->server));
    shunt_grid_cell(grid, SHUNT_PLAIN, "%s", shunt_term_count(server->segments.count).text);
    shunt_grid_cell(grid, SHUNT_DIM, "%s", text_of(&names));
    shunt_buf_fini(&names);
}

static void print_side(FILE *out, const shunt_snapshot *snapshot, const shunt_route_table *side, bool all)
{
    size_t segments = 0;
    for (size_t i = 0; i < side->server_count; i++) {
        segments += shunt_route_server_at(side, i)->segments.count;
    }
    shunt_term_print(out, SHUNT_BOLD, "%s", shunt_table_name(side->table));
    fprintf(out, ": %s segment%s on %s server%s, %s pruned", shunt_term_count(segments).text,
            shunt_term_plural(segments), shunt_term_count(side->server_count).text,
            shunt_term_plural(side->server_count), shunt_term_count(side->pruned_count).text);
    if (side->unavailable_segments.count > 0) {
        fputs(", ", out);
        shunt_term_print(out, SHUNT_BAD, "%s unavailable", shunt_term_count(side->unavailable_segments.count).text);
    }
    putc('\n', out);

    const shunt_route_server **servers = shunt_sort_route_servers(snapshot, side);
    size_t rows = servers == NULL ? 0 : SHUNT_MIN(side->server_count, all ? SIZE_MAX : SHOWN_ROWS / 2);
    shunt_grid grid = {.align = "lrl", .indent = 2};
    for (size_t i = 0; i < rows; i++) {
        add_server(&grid, snapshot, side->table, servers[i], all);
    }
    free(servers);
    shunt_grid_print(&grid, out);
    if (rows < side->server_count) {
        shunt_term_print(out, SHUNT_DIM, "  and %s more; --all lists them\n",
                         shunt_term_count(side->server_count - rows).text);
    }
    print_list(out, SHUNT_BAD, "unavailable", snapshot, side->table, side->unavailable_segments, all);
    print_stale(out, side->table);
}

void shunt_print_route(FILE *out, const shunt_snapshot *snapshot, const shunt_route *route, bool all)
{
    if (shunt_route_table_count(route) == 0) {
        fputs("No table is routed: the query can be answered without reading a row.\n", out);
    }
    for (size_t i = 0; i < shunt_route_table_count(route); i++) {
        fputs(i > 0 ? "\n" : "", out);
        print_side(out, snapshot, shunt_route_table_at(route, i), all);
    }
    for (size_t i = 0; shunt_route_disabled_at(route, i) != NULL; i++) {
        shunt_term_print(out, SHUNT_BAD, "\n%s is disabled, so the answer misses its rows.\n",
                         shunt_table_name(shunt_route_disabled_at(route, i)));
    }
}
