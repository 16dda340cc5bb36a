/* The JSON API, as docs/routing/openapi.json describes it. Members may be added to version 1, but none is ever removed.
 */
#include "common/json/writer.h"
#include "routing/daemon/call_queue.h"
#include "routing/report/health.h"
#include "routing/report/names.h"

static shunt_status find_table(const shunt_call *call, const shunt_table **out, shunt_error *err)
{
    return shunt_find_table(call->snapshot, shunt_http_path_part(call->request, 0), shunt_call_database(call), out,
                            err);
}

static shunt_status ask_view(shunt_call *call, shunt_error *err)
{
    (void)err;
    shunt_call_add_view(call);
    return SHUNT_OK;
}

static shunt_status ask_tables(shunt_call *call, shunt_error *err)
{
    (void)err;
    shunt_buf_puts(&call->answer.text, "{\"view\":");
    shunt_call_add_view(call);
    shunt_write_controller(&call->answer.text, call->snapshot);
    shunt_json_key(&call->answer.text, "tables");
    shunt_answer_all_statuses(&call->answer);
    shunt_buf_putc(&call->answer.text, '}');
    return SHUNT_OK;
}

static shunt_status ask_table(shunt_call *call, shunt_error *err)
{
    const shunt_table *table = NULL;
    if (find_table(call, &table, err) != SHUNT_OK || shunt_check_routed(table, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_answer_status(&call->answer, table);
    return SHUNT_OK;
}

static shunt_status ask_partitions(shunt_call *call, shunt_error *err)
{
    const shunt_table *table = NULL;
    return find_table(call, &table, err) != SHUNT_OK ? err->status : shunt_answer_partitions(&call->answer, table, err);
}

static shunt_status ask_route(shunt_call *call, shunt_error *err)
{
    shunt_str sql = shunt_call_sql(call);
    if (sql.len == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "Give the query in the parameter 'sql', or as the body of a POST");
    }
    shunt_route_options options;
    shunt_route *route = NULL;
    if (shunt_call_route_options(call, &options, err) != SHUNT_OK ||
        shunt_call_route(call, 0, &route, err) != SHUNT_OK ||
        shunt_route_sql(route, call->snapshot, sql.ptr, sql.len, &options, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_answer_route(&call->answer, route);
    return SHUNT_OK;
}

SHUNT_CALL_HANDLER(get_view, ask_view)
SHUNT_CALL_HANDLER(get_tables, ask_tables)
SHUNT_CALL_HANDLER(get_table, ask_table)
SHUNT_LONG_CALL_HANDLER(get_partitions, ask_partitions)
SHUNT_CALL_HANDLER(answer_route, ask_route)

const shunt_http_route shunt_api_routes[] = {
    {"GET", "/api/v1/view", get_view, false},
    {"GET", "/api/v1/tables", get_tables, false},
    {"GET", "/api/v1/tables/{table}", get_table, false},
    {"GET", "/api/v1/tables/{table}/partitions", get_partitions, false},
    {"GET", "/api/v1/route", answer_route, false},
    {"POST", "/api/v1/route", answer_route, false},
    {0},
};
