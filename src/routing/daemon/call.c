#include <inttypes.h>
#include <stdlib.h>

#include "common/json/writer.h"
#include "routing/advice/advice.h"
#include "routing/daemon/routes.h"

bool shunt_observer_is_ready(const shunt_observer *observer, const shunt_freshness *view)
{
    return observer->loaded && !(view->stale && view->age_ms > observer->max_age_ms);
}

shunt_call *shunt_call_begin(shunt_http_request *request, void *observer)
{
    shunt_call *call = calloc(1, sizeof *call);
    if (call == NULL) {
        shunt_http_reply_error(request, 500, "out of memory");
        return NULL;
    }
    call->request = request;
    call->observer = observer;
    call->view = shunt_cluster_freshness(call->observer->cluster);
    if (!call->observer->loaded ||
        shunt_snapshot_acquire(shunt_cluster_router(call->observer->cluster), &call->snapshot, NULL) != SHUNT_OK) {
        shunt_http_add_header(request, "Retry-After", "1");
        shunt_call_refuse(call, 503, "The cluster is still being read");
        return NULL;
    }
    call->answer.snapshot = call->snapshot;
    shunt_str body = shunt_http_body(request);
    if (body.len > 0) {
        shunt_buf_append(&call->body, body.ptr, body.len);
    }
    const char *database = shunt_http_header(request, "database");
    if (database != NULL) {
        shunt_buf_append(&call->database, database, strlen(database) + 1);
    }
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64, shunt_snapshot_version(call->snapshot));
    shunt_http_add_header(request, "Shunt-Snapshot", text);
    snprintf(text, sizeof text, "%.3f", (double)call->view.age_ms / 1000);
    shunt_http_add_header(request, "Shunt-View-Age", text);
    shunt_http_add_header(request, "Shunt-View-Stale", call->view.stale ? "true" : "false");
    return call;
}

shunt_status shunt_call_route(shunt_call *call, size_t index, shunt_route **out, shunt_error *err)
{
    shunt_status status = call->routes[index] == NULL ? shunt_route_new(&call->routes[index], err) : SHUNT_OK;
    *out = call->routes[index];
    return status;
}

void shunt_call_add_view(shunt_call *call)
{
    shunt_buf *out = &call->answer.text;
    shunt_buf_printf(out, "{\"snapshot\":%" PRIu64 ",\"ageSeconds\":%.3f,\"stale\":%s",
                     shunt_snapshot_version(call->snapshot), (double)call->view.age_ms / 1000,
                     call->view.stale ? "true" : "false");
    shunt_json_bool(out, "live", shunt_cluster_is_live(call->observer->cluster));
    shunt_json_text(out, "cause", call->view.stale ? call->view.cause : NULL);
    shunt_buf_putc(out, '}');
}

static void free_call(void *state)
{
    shunt_call *call = state;
    call->observer->held_bytes -= call->held_bytes;
    shunt_buf_fini(&call->body);
    shunt_buf_fini(&call->database);
    shunt_answer_fini(&call->answer);
    shunt_advice_free(call->advice);
    shunt_route_free(call->routes[0]);
    shunt_route_free(call->routes[1]);
    shunt_snapshot_release(call->snapshot);
    free(call);
}

static bool write_piece(void *state, shunt_buf *out)
{
    return shunt_answer_write(&((shunt_call *)state)->answer, out);
}

/* A small answer always goes out, so clients that are slow to read cannot keep anyone from a verdict. */
void shunt_call_reply(shunt_call *call)
{
    shunt_observer *observer = call->observer;
    size_t bytes = shunt_answer_bytes(&call->answer) + call->body.capacity +
                   (call->advice != NULL ? shunt_advice_shrink(call->advice) : 0);
    bytes = bytes > SHUNT_SMALL_ANSWER_BYTES ? bytes : 0;
    if (bytes > 0 && observer->held_bytes > 0 && observer->held_bytes + bytes > SHUNT_MAX_HELD_ANSWER_BYTES) {
        shunt_http_add_header(call->request, "Retry-After", "1");
        shunt_call_refuse(call, 503, "Other clients have yet to read their large answers; ask again");
        return;
    }
    observer->held_bytes += call->held_bytes = bytes;
    shunt_http_reply_stream(call->request, SHUNT_HTTP_JSON, (shunt_http_stream){write_piece, free_call, call});
}

void shunt_call_refuse(shunt_call *call, int http_status, const char *format, ...)
{
    shunt_buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    shunt_buf_vprintf(&message, format, arguments);
    va_end(arguments);
    shunt_http_reply_error(call->request, http_status, "%s", shunt_buf_str(&message).ptr);
    shunt_buf_fini(&message);
    free_call(call);
}

static int http_status_of(shunt_status status)
{
    switch (status) {
    case SHUNT_ERR_NOT_FOUND:
        return 404;
    case SHUNT_ERR_UNAVAILABLE: /* the table, not the daemon */
        return 409;
    case SHUNT_ERR_TOO_BIG:
        return 413;
    case SHUNT_ERR_NOT_READY:
        return 503;
    case SHUNT_ERR_NO_MEMORY:
    case SHUNT_ERR_IO:
        return 500;
    default:
        return 400;
    }
}

static shunt_status gather_evidence(shunt_call *call, shunt_error *err)
{
    if (shunt_advice_new(&call->advice, err) != SHUNT_OK) {
        return err->status;
    }
    call->answer.evidence = shunt_offsets_evidence(call->observer->offsets, call->advice);
    return call->answer.evidence != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

shunt_status shunt_call_work(shunt_call *call, shunt_call_ask ask, shunt_error *err)
{
    if (call->body.failed || call->database.failed) {
        return shunt_fail_memory(err);
    }
    return gather_evidence(call, err) == SHUNT_OK ? ask(call, err) : err->status;
}

void shunt_call_end(shunt_call *call, const shunt_error *outcome)
{
    if (outcome->status == SHUNT_OK) {
        shunt_call_reply(call);
    } else {
        shunt_call_refuse(call, http_status_of(outcome->status), "%s", outcome->message);
    }
}

void shunt_call_answer(shunt_http_request *request, void *observer, shunt_call_ask ask)
{
    shunt_call *call = shunt_call_begin(request, observer);
    if (call != NULL) {
        shunt_error outcome = {0};
        outcome.status = shunt_call_work(call, ask, &outcome);
        shunt_call_end(call, &outcome);
    }
}

const char *shunt_call_database(const shunt_call *call)
{
    const char *database = shunt_http_query(call->request, "database");
    return database != NULL ? database : call->database.data;
}

shunt_str shunt_call_sql(const shunt_call *call)
{
    const char *sql = shunt_http_query(call->request, "sql");
    return sql != NULL ? shunt_str_of(sql) : (shunt_str){call->body.data, call->body.len};
}

shunt_status shunt_call_number(const shunt_call *call, const char *name, int64_t max, int64_t *out, shunt_error *err)
{
    const char *text = shunt_http_query(call->request, name);
    if (text != NULL && (!shunt_str_to_i64(shunt_str_of(text), out) || *out < 0)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s: expected a whole number, 0 or more, found '%.50s'", name, text);
    }
    if (text != NULL && *out > max) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s: expected at most %" PRId64 ", found %.50s", name, max, text);
    }
    return SHUNT_OK;
}

shunt_status shunt_call_route_options(const shunt_call *call, shunt_route_options *out, shunt_error *err)
{
    int64_t id = 0;
    shunt_status status = shunt_call_number(call, "requestId", INT64_MAX, &id, err);
    *out = (shunt_route_options){.size = sizeof *out,
                                 .request_id = (uint64_t)id,
                                 .now_ms = shunt_cluster_now_ms(call->observer->cluster),
                                 .database = shunt_call_database(call)};
    return status;
}
