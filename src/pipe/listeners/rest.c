#include "pipe/listeners/rest.h"

#include <stdlib.h>

#include "common/json/writer.h"
#include "pipe/core/statement.h"
#include "pipe/listeners/login.h"
#include "pipe/listeners/rest_body.h"

/* A request that waits for its record to be safe. */
typedef struct pending {
    shunt_ticket ticket;
    shunt_http_request *request;
    shunt_code code; /* what to say then */
    shunt_error cause;
} pending;

static void answer(shunt_http_request *request, int http_status, int code, shunt_str message)
{
    shunt_buf body = {0};
    shunt_buf_printf(&body, "{\"code\":%d", code);
    shunt_json_str(&body, "message", code == SHUNT_CODE_OK && message.len == 0 ? SHUNT_STR("SUCCESS_STATUS") : message);
    shunt_buf_putc(&body, '}');
    shunt_http_reply_buf(request, http_status, SHUNT_HTTP_JSON, &body);
}

static void refuse(shunt_http_request *request, shunt_code code, const shunt_error *err)
{
    bool no_login = code == SHUNT_CODE_NO_LOGIN || code == SHUNT_CODE_WRONG_PASSWORD;
    answer(request, no_login ? 401 : code == SHUNT_CODE_BAD_PARAMETER ? 400 : 200, code, shunt_str_of(err->message));
}

static void on_stored(void *context, const shunt_reply_status *status)
{
    pending *p = context;
    if (status->code == SHUNT_CODE_OK && p->code != SHUNT_CODE_OK) {
        refuse(p->request, p->code, &p->cause);
    } else {
        answer(p->request, 200, status->code, status->code == SHUNT_CODE_OK ? SHUNT_STR("") : status->message);
    }
    free(p);
}

static shunt_code check_headers(shunt_service *service, const shunt_http_request *request, shunt_arena *arena,
                                const shunt_zone **zone, shunt_error *err)
{
    /* Another site's form could borrow the login that a browser keeps for the status page, but cannot send JSON. */
    const char *type = shunt_http_header(request, "Content-Type");
    if (shunt_http_header(request, "Origin") != NULL &&
        (type == NULL || strncasecmp(type, SHUNT_HTTP_JSON, strlen(SHUNT_HTTP_JSON)) != 0)) {
        return shunt_refuse(err, SHUNT_CODE_BAD_PARAMETER, "a browser must send Content-Type: " SHUNT_HTTP_JSON);
    }
    const char *name = shunt_http_header(request, "Time-Zone");
    *zone = service->zone;
    if (name != NULL && *name != '\0' && shunt_zone_load(shunt_str_of(name), arena, zone, err) != SHUNT_OK) {
        shunt_error_wrap(err, "Time-Zone");
        return SHUNT_CODE_BAD_PARAMETER;
    }
    return SHUNT_CODE_OK;
}

/* Returns NULL if the request is answered, or waits for its login. */
static pending *admit(shunt_service *service, shunt_http_request *request, shunt_arena *arena, const shunt_zone **zone)
{
    shunt_error err = {0};
    const shunt_rights *rights;
    shunt_code code = shunt_http_log_in(service, request, &rights, &err);
    if (code == SHUNT_CODE_OK && rights == NULL) {
        return NULL;
    }
    code = code == SHUNT_CODE_OK ? check_headers(service, request, arena, zone, &err) : code;
    pending *p = code == SHUNT_CODE_OK ? malloc(sizeof *p) : NULL;
    if (p == NULL) {
        refuse(request, code == SHUNT_CODE_OK ? shunt_refuse_memory(&err) : code, &err);
        return NULL;
    }
    *p = (pending){
        .ticket = {.done = on_stored, .context = p, .rights = rights}, .request = request, .code = SHUNT_CODE_OK};
    return p;
}

static void insert(shunt_service *service, shunt_http_request *request, shunt_rest_call call)
{
    shunt_insert rows = {0};
    const shunt_zone *zone;
    pending *p = admit(service, request, &rows.arena, &zone);
    if (p != NULL) {
        bool queued = false;
        p->code = shunt_rest_read_insert(call, shunt_http_body(request), service->precision, &rows, &p->cause);
        if ((p->code == SHUNT_CODE_OK || p->code == SHUNT_CODE_METADATA) && rows.count > 0) {
            shunt_code code = shunt_intake_insert(service->intake, &rows, &p->ticket, &p->cause);
            queued = code == SHUNT_CODE_OK;
            p->code = queued ? p->code : code;
        }
        if (!queued) {
            on_stored(p, &(shunt_reply_status){.code = SHUNT_CODE_OK});
        }
    }
    shunt_insert_fini(&rows);
}

static void insert_tablet_v1(shunt_http_request *request, void *service)
{
    insert(service, request, SHUNT_REST_TABLET_V1);
}

static void insert_tablet(shunt_http_request *request, void *service)
{
    insert(service, request, SHUNT_REST_TABLET);
}

static void insert_records(shunt_http_request *request, void *service)
{
    insert(service, request, SHUNT_REST_RECORDS);
}

static void insert_into_table(shunt_http_request *request, void *service)
{
    insert(service, request, SHUNT_REST_TABLE);
}

/* A request of the table model may name the database that its statement is to use. */
static shunt_code read_statement(pending *p, shunt_buf *sql, shunt_dialect *dialect)
{
    shunt_buf database = {0};
    shunt_code code =
        shunt_rest_read_statement(shunt_http_body(p->request), sql, dialect->is_table ? &database : NULL, &p->cause);
    if (code == SHUNT_CODE_OK) {
        code = shunt_dialect_use(dialect, shunt_buf_str(&database), &p->cause);
    }
    shunt_buf_fini(&database);
    return code;
}

static void run_statement(shunt_service *service, pending *p, const shunt_zone *zone, bool is_table)
{
    shunt_buf sql = {0};
    shunt_dialect dialect = {.is_table = is_table};
    shunt_outcome outcome = {0};
    p->code = read_statement(p, &sql, &dialect);
    if (p->code == SHUNT_CODE_OK) {
        p->code = service->execute(service, shunt_buf_str(&sql), zone, &dialect, &p->ticket, &outcome, &p->cause);
    }
    if (p->code == SHUNT_CODE_OK && outcome.result.column_count > 0) {
        p->code = shunt_refuse(&p->cause, SHUNT_CODE_UNSUPPORTED, "nonQuery gives no rows; send it to query");
    }
    if (!outcome.queued) {
        if (p->code == SHUNT_CODE_OK) {
            answer(p->request, 200, SHUNT_CODE_OK, shunt_buf_str(&outcome.message));
        } else {
            refuse(p->request, p->code, &p->cause);
        }
        free(p);
    }
    shunt_outcome_fini(&outcome);
    shunt_buf_fini(&sql);
}

static void non_query(shunt_service *service, shunt_http_request *request, bool is_table)
{
    shunt_arena arena = {0};
    const shunt_zone *zone = NULL;
    pending *p = admit(service, request, &arena, &zone);
    if (p != NULL) {
        run_statement(service, p, zone, is_table);
    }
    shunt_arena_fini(&arena);
}

static void non_query_of_tree(shunt_http_request *request, void *service)
{
    non_query(service, request, false);
}

static void non_query_of_table(shunt_http_request *request, void *service)
{
    non_query(service, request, true);
}

static void put_cell(shunt_buf *out, const shunt_result *result, size_t at)
{
    shunt_str cell = result->cells[at];
    if (cell.ptr != NULL && result->columns[at % result->column_count].type == SHUNT_TYPE_TEXT) {
        shunt_json_str(out, NULL, cell);
    } else {
        shunt_json_raw(out, NULL, cell.ptr != NULL ? cell.ptr : "null");
    }
}

static void put_column(shunt_buf *out, const char *key, const shunt_result *result, size_t column)
{
    shunt_json_raw(out, key, "[");
    for (size_t at = column; at < result->cell_count; at += result->column_count) {
        put_cell(out, result, at);
    }
    shunt_buf_putc(out, ']');
}

static void answer_rows(shunt_http_request *request, const char *names_key, const shunt_result *result)
{
    shunt_buf body = {0};
    shunt_buf_puts(&body, "{\"expressions\":null");
    shunt_json_raw(&body, names_key, "[");
    for (size_t i = result->has_time; i < result->column_count; i++) {
        shunt_json_text(&body, NULL, result->columns[i].name);
    }
    shunt_buf_putc(&body, ']');
    if (result->has_time) {
        put_column(&body, "timestamps", result, 0);
    } else {
        shunt_json_raw(&body, "timestamps", "null");
    }
    shunt_json_raw(&body, "values", "[");
    for (size_t i = result->has_time; i < result->column_count; i++) {
        put_column(&body, NULL, result, i);
    }
    shunt_buf_puts(&body, "]}");
    shunt_http_reply_buf(request, 200, SHUNT_HTTP_JSON, &body);
}

static void answer_table(shunt_http_request *request, const shunt_result *result)
{
    shunt_buf body = {0};
    shunt_buf_puts(&body, "{\"column_names\":[");
    for (size_t i = 0; i < result->column_count; i++) {
        shunt_json_text(&body, NULL, result->columns[i].name);
    }
    shunt_buf_puts(&body, "],\"data_types\":[");
    for (size_t i = 0; i < result->column_count; i++) {
        shunt_json_text(&body, NULL, shunt_type_name(result->columns[i].type));
    }
    shunt_buf_puts(&body, "],\"values\":[");
    for (size_t row = 0; row < result->cell_count; row += result->column_count) {
        shunt_json_raw(&body, NULL, "[");
        for (size_t i = 0; i < result->column_count; i++) {
            put_cell(&body, result, row + i);
        }
        shunt_buf_putc(&body, ']');
    }
    shunt_buf_puts(&body, "]}");
    shunt_http_reply_buf(request, 200, SHUNT_HTTP_JSON, &body);
}

/* `names_key` is NULL for the table model. */
static void run_query(shunt_service *service, pending *p, const shunt_zone *zone, const char *names_key)
{
    bool is_table = names_key == NULL;
    shunt_buf sql = {0};
    shunt_dialect dialect = {.is_table = is_table};
    shunt_outcome outcome = {0};
    shunt_code code = read_statement(p, &sql, &dialect);
    if (code == SHUNT_CODE_OK) {
        code = shunt_statement_is_query(shunt_buf_str(&sql))
                   ? service->execute(service, shunt_buf_str(&sql), zone, &dialect, &p->ticket, &outcome, &p->cause)
                   : shunt_refuse(&p->cause, SHUNT_CODE_FAILED, "this is not a query; send it to nonQuery");
    }
    if (code == SHUNT_CODE_OK) {
        is_table ? answer_table(p->request, &outcome.result) : answer_rows(p->request, names_key, &outcome.result);
    } else {
        refuse(p->request, code, &p->cause);
    }
    shunt_outcome_fini(&outcome);
    shunt_buf_fini(&sql);
}

static void query(shunt_service *service, shunt_http_request *request, const char *names_key)
{
    shunt_arena arena = {0};
    const shunt_zone *zone = NULL;
    pending *p = admit(service, request, &arena, &zone);
    if (p != NULL) {
        run_query(service, p, zone, names_key);
    }
    free(p);
    shunt_arena_fini(&arena);
}

static void query_v1(shunt_http_request *request, void *service)
{
    query(service, request, "columnNames");
}

static void query_v2(shunt_http_request *request, void *service)
{
    query(service, request, "column_names");
}

static void query_of_table(shunt_http_request *request, void *service)
{
    query(service, request, NULL);
}

static void ping(shunt_http_request *request, void *service)
{
    (void)service;
    answer(request, 200, SHUNT_CODE_OK, SHUNT_STR(""));
}

const shunt_http_route shunt_rest_routes[] = {
    {"GET", "/ping", ping, true},
    {"POST", "/rest/v1/insertTablet", insert_tablet_v1, true},
    {"POST", "/rest/v2/insertTablet", insert_tablet, true},
    {"POST", "/rest/v2/insertRecords", insert_records, true},
    {"POST", "/rest/v1/nonQuery", non_query_of_tree, true},
    {"POST", "/rest/v2/nonQuery", non_query_of_tree, true},
    {"POST", "/rest/v1/query", query_v1, true},
    {"POST", "/rest/v2/query", query_v2, true},
    {"POST", "/rest/table/v1/insertTablet", insert_into_table, true},
    {"POST", "/rest/table/v1/nonQuery", non_query_of_table, true},
    {"POST", "/rest/table/v1/query", query_of_table, true},
    {0},
};
