/* A Pinot broker's debug and health routes, with its bodies and errors, so that scripts written for it work. */
#include <inttypes.h>

#include "common/base/clock.h"
#include "common/json/writer.h"
#include "routing/daemon/routes.h"
#include "routing/report/names.h"
#include "routing/source/layout.h"
#include "routing/sql/select.h"

/* As in the broker, the routing-table routes share one request id, which callers cannot set. */
static shunt_route_options next_options(shunt_call *call)
{
    return (shunt_route_options){.size = sizeof(shunt_route_options),
                                 .request_id = call->observer->debug_request_id++,
                                 .now_ms = shunt_cluster_now_ms(call->observer->cluster),
                                 .as_debug_route = true};
}

static shunt_status add_whole_table(shunt_call *call, const shunt_table *table, size_t index,
                                    const shunt_route_options *options, bool with_optional, shunt_error *err)
{
    shunt_route *route = NULL;
    if (shunt_call_route(call, index, &route, err) != SHUNT_OK ||
        shunt_route_whole_table(route, call->snapshot, table, options, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_json_member(&call->answer.text, shunt_str_of(shunt_table_name(table)));
    shunt_answer_servers(&call->answer, shunt_route_table_at(route, 0), with_optional);
    return SHUNT_OK;
}

static void answer_table(shunt_http_request *request, void *observer, bool with_optional)
{
    shunt_call *call = shunt_call_begin(request, observer);
    if (call == NULL) {
        return;
    }
    shunt_error err = {0};
    char name[SHUNT_MAX_TABLE_NAME];
    shunt_tables tables = {0};
    shunt_route_options options = next_options(call);
    shunt_status status =
        shunt_qualify_table(shunt_http_path_part(request, 0), shunt_http_header(request, "database"), name, &err);
    if (status == SHUNT_OK && shunt_find_tables(call->snapshot, name, NULL, &tables, NULL) == SHUNT_ERR_NO_MEMORY) {
        status = shunt_fail_memory(&err); /* a broker answers for an unknown table with an empty object */
    }
    size_t routed = 0;
    shunt_buf_putc(&call->answer.text, '{');
    for (size_t i = 0; i < tables.count && status == SHUNT_OK; i++) {
        if (shunt_state_of(tables.items[i]).routed) {
            status = add_whole_table(call, tables.items[i], routed++, &options, with_optional, &err);
        }
    }
    if (status != SHUNT_OK) {
        shunt_call_refuse(call, 500, "%s", err.message);
    } else if (routed == 0) {
        shunt_call_refuse(call, 404, "Cannot find routing for table: %s", name);
    } else {
        shunt_buf_putc(&call->answer.text, '}');
        shunt_call_reply(call);
    }
}

/* These routes take only a physical table's stored name. *out is NULL if the query names another that has no routing.
 */
static shunt_status find_queried_table(shunt_call *call, const char *sql, const shunt_table **out, shunt_error *err)
{
    shunt_arena arena = {0};
    shunt_select select;
    *out = NULL;
    shunt_status status = shunt_select_parse(shunt_str_of(sql), &arena, &select, err);
    if (status == SHUNT_OK && select.table.ptr == NULL) {
        status = shunt_fail(err, SHUNT_ERR_NOT_FOUND, "Table name is not set in the query");
    } else if (status == SHUNT_OK) {
        const char *name = shunt_arena_copy(&arena, select.table).ptr;
        if (name == NULL) {
            status = shunt_fail_memory(err);
        } else if (shunt_snapshot_find_table(call->snapshot, name, out, NULL) != SHUNT_OK ||
                   !shunt_state_of(*out).routed) {
            *out = NULL;
        }
    }
    shunt_arena_fini(&arena);
    return status;
}

static void answer_query(shunt_http_request *request, void *observer, bool with_optional)
{
    shunt_call *call = shunt_call_begin(request, observer);
    if (call == NULL) {
        return;
    }
    const char *sql = shunt_http_query(request, "query");
    const shunt_table *table = NULL;
    shunt_error err = {0};
    shunt_status status = sql != NULL ? find_queried_table(call, sql, &table, &err)
                                      : shunt_fail(&err, SHUNT_ERR_INVALID, "The parameter 'query' is missing");
    if (status != SHUNT_OK) {
        shunt_call_refuse(call, status == SHUNT_ERR_NOT_FOUND ? 400 : 500, "%s", err.message);
        return;
    }
    shunt_route_options options = next_options(call);
    shunt_route *route = NULL;
    if (table == NULL) {
        shunt_call_refuse(call, 404, "Cannot find routing for query: %s", sql);
    } else if (shunt_call_route(call, 0, &route, &err) != SHUNT_OK ||
               shunt_route_sql(route, call->snapshot, sql, strlen(sql), &options, &err) != SHUNT_OK) {
        shunt_call_refuse(call, 500, "%s", err.message);
    } else {
        bool is_routed = shunt_route_table_count(route) > 0;
        shunt_answer_servers(&call->answer, is_routed ? shunt_route_table_at(route, 0) : &(shunt_route_table){0},
                             with_optional);
        shunt_call_reply(call);
    }
}

static void get_table(shunt_http_request *request, void *observer)
{
    answer_table(request, observer, false);
}

static void get_table_with_optional(shunt_http_request *request, void *observer)
{
    answer_table(request, observer, true);
}

static void get_query(shunt_http_request *request, void *observer)
{
    answer_query(request, observer, false);
}

static void get_query_with_optional(shunt_http_request *request, void *observer)
{
    answer_query(request, observer, true);
}

static void get_time_boundary(shunt_http_request *request, void *observer)
{
    shunt_call *call = shunt_call_begin(request, observer);
    if (call == NULL) {
        return;
    }
    shunt_error err = {0};
    char name[SHUNT_MAX_TABLE_NAME];
    if (shunt_qualify_table(shunt_http_path_part(request, 0), shunt_http_header(request, "database"), name, &err) !=
        SHUNT_OK) {
        shunt_call_refuse(call, 500, "%s", err.message);
        return;
    }
    char offline[SHUNT_MAX_TABLE_NAME + sizeof "_OFFLINE"];
    snprintf(offline, sizeof offline, "%.*s_OFFLINE", (int)shunt_raw_table_name(shunt_str_of(name)).len, name);
    const shunt_table *table = NULL;
    shunt_table_state state = {0};
    if (shunt_snapshot_find_table(call->snapshot, offline, &table, NULL) == SHUNT_OK) {
        state = shunt_state_of(table);
    }
    if (state.time_value == NULL) {
        shunt_call_refuse(call, 404, "Cannot find time boundary for table: %s", name);
        return;
    }
    shunt_write_time_boundary(&call->answer.text, &state);
    shunt_call_reply(call);
}

static void get_server_stats(shunt_http_request *request, void *observer)
{
    (void)observer;
    shunt_http_reply_error(request, 404, "Server routing stats is not enabled");
}

static void refuse_change(shunt_http_request *request, void *observer)
{
    (void)observer;
    shunt_http_reply_error(request, 403, "shunt only observes: send this to a broker");
}

static void get_health(shunt_http_request *request, void *context)
{
    const shunt_observer *observer = context;
    shunt_freshness view = shunt_cluster_freshness(observer->cluster);
    if (shunt_observer_is_ready(observer, &view)) {
        shunt_http_reply(request, 200, "text/plain", SHUNT_STR("OK"));
    } else {
        shunt_http_reply(
            request, 503, "text/plain",
            shunt_str_of(observer->loaded ? "Pinot broker status is BAD" : "Pinot broker status is STARTING"));
    }
}

static void get_uptime(shunt_http_request *request, void *context)
{
    const shunt_observer *observer = context;
    char text[32];
    snprintf(text, sizeof text, "%" PRId64, (shunt_clock_steady_ms() - observer->started_steady_ms) / 1000);
    shunt_http_reply(request, 200, "text/plain", shunt_str_of(text));
}

static void get_start_time(shunt_http_request *request, void *context)
{
    const shunt_observer *observer = context;
    time_t seconds = (time_t)(observer->started_epoch_ms / 1000);
    struct tm utc;
    char text[48];
    size_t len = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
    snprintf(text + len, sizeof text - len, ".%03dZ", (int)(observer->started_epoch_ms % 1000));
    shunt_http_reply(request, 200, "text/plain", shunt_str_of(text));
}

const shunt_http_route shunt_broker_routes[] = {
    {"GET", "/health", get_health, true},
    {"GET", "/uptime", get_uptime, true},
    {"GET", "/start-time", get_start_time, true},
    {"GET", "/debug/routingTable/sql", get_query, false},
    {"GET", "/debug/routingTable/{table}", get_table, false},
    {"GET", "/debug/routingTableWithOptionalSegments/sql", get_query_with_optional, false},
    {"GET", "/debug/routingTableWithOptionalSegments/{table}", get_table_with_optional, false},
    {"GET", "/debug/timeBoundary/{table}", get_time_boundary, false},
    {"GET", "/debug/serverRoutingStats", get_server_stats, false},
    {"PUT", "/routing/{table}", refuse_change, false},
    {"PUT", "/routing/refresh/{table}/{segment}", refuse_change, false},
    {"DELETE", "/routing/{table}", refuse_change, false},
    {0},
};
