/* The JSON API, as docs/routing/openapi.json describes it. Members may be added to version 1, but none is ever removed.
 */
#include "routing/daemon/routes.h"
#include "routing/report/names.h"

static shunt_status find_table(const shunt_call *call, const shunt_table **out, shunt_error *err)
{
    return shunt_find_table(call->snapshot, shunt_http_path_part(call->request, 0), shunt_call_database(call), out,
                            err);
}

static void get_view(shunt_http_request *request, void *observer)
{
    shunt_call *call = shunt_call_begin(request, observer);
    if (call != NULL) {
        shunt_call_add_view(call);
        shunt_call_reply(call);
    }
}

static void get_tables(shunt_http_request *request, void *observer)
{
    shunt_call *call = shunt_call_begin(request, observer);
    if (call == NULL) {
        return;
    }
    shunt_buf_puts(&call->answer.text, "{\"view\":");
    shunt_call_add_view(call);
    shunt_buf_puts(&call->answer.text, ",\"tables\":");
    shunt_answer_all_statuses(&call->answer);
    shunt_buf_putc(&call->answer.text, '}');
    shunt_call_reply(call);
}

static void get_table(shunt_http_request *request, void *observer)
{
    shunt_call *call = shunt_call_begin(request, observer);
    if (call == NULL) {
        return;
    }
    shunt_error err = {0};
    const shunt_table *table = NULL;
    shunt_status status = find_table(call, &table, &err);
    if (status == SHUNT_OK && (status = shunt_check_routed(table, &err)) == SHUNT_OK) {
        shunt_answer_status(&call->answer, table);
    }
    shunt_call_finish(call, status, &err);
}

static void get_partitions(shunt_http_request *request, void *observer)
{
    shunt_call *call = shunt_call_begin(request, observer);
    if (call == NULL) {
        return;
    }
    shunt_error err = {0};
    const shunt_table *table = NULL;
    shunt_status status = find_table(call, &table, &err);
    shunt_call_finish(call, status == SHUNT_OK ? shunt_answer_partitions(&call->answer, table, &err) : status, &err);
}

static shunt_status add_route(shunt_call *call, shunt_str sql, shunt_error *err)
{
    if (sql.len == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "Give the query in the parameter 'sql', or as the body of a POST");
    }
    shunt_route_options options;
    shunt_route *route = NULL;
    shunt_status status = shunt_call_route_options(call, &options, err);
    status = status == SHUNT_OK ? shunt_call_route(call, 0, &route, err) : status;
    if (status == SHUNT_OK &&
        (status = shunt_route_sql(route, call->snapshot, sql.ptr, sql.len, &options, err)) == SHUNT_OK) {
        shunt_answer_route(&call->answer, route);
    }
    return status;
}

static void answer_route(shunt_http_request *request, void *observer)
{
    shunt_call *call = shunt_call_begin(request, observer);
    if (call == NULL) {
        return;
    }
    shunt_error err = {0};
    const char *sql = shunt_http_query(request, "sql");
    shunt_call_finish(call, add_route(call, sql != NULL ? shunt_str_of(sql) : shunt_http_body(request), &err), &err);
}

const shunt_http_route shunt_api_routes[] = {
    {"GET", "/api/v1/view", get_view, false},
    {"GET", "/api/v1/tables", get_tables, false},
    {"GET", "/api/v1/tables/{table}", get_table, false},
    {"GET", "/api/v1/tables/{table}/partitions", get_partitions, false},
    {"GET", "/api/v1/route", answer_route, false},
    {"POST", "/api/v1/route", answer_route, false},
    {0},
};
