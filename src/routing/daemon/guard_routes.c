#include "routing/daemon/guard_routes.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/net/events.h"

enum { KEY_DIGITS = 2 * SHA256_DIGEST_LENGTH };

typedef struct shunt_guard_door {
    shunt_guard *guard;
    struct event *settled;
    char key[KEY_DIGITS + 1]; /* empty without a token */
} shunt_guard_door;

static void free_job(shunt_guard_job *job)
{
    shunt_request_fini(&job->request);
    free(job);
}

static void reply(shunt_guard_job *job)
{
    const shunt_request *asked = &job->request;
    if (asked->kind == SHUNT_ASK_ADMISSION || asked->outcome < SHUNT_REFUSED) {
        shunt_buf body = {0};
        shunt_request_write_answer(asked, &body);
        shunt_http_reply_buf(job->context, 200, SHUNT_HTTP_JSON, &body);
    } else {
        shunt_http_reply_error(job->context, asked->outcome == SHUNT_REFUSED ? 429 : 400, "%s", asked->reason);
    }
    free_job(job);
}

static void on_settled(evutil_socket_t fd, short what, void *guard)
{
    (void)fd;
    (void)what;
    for (shunt_guard_job *job; (job = shunt_guard_take(guard)) != NULL;) {
        reply(job);
    }
}

static void ask(shunt_http_request *request, const shunt_observer *observer, shunt_request_kind kind)
{
    if (observer->guard == NULL) {
        shunt_http_reply_error(request, 404, "This daemon was started without --guard");
        return;
    }
    /* On loopback there may be no token, and any page in the operator's browser can send a POST there. */
    if (shunt_http_header(request, "Origin") != NULL) {
        shunt_http_reply_error(request, 403, "A web page may not change reservations");
        return;
    }
    shunt_guard_job *job = calloc(1, sizeof *job);
    if (job == NULL) {
        shunt_http_reply_error(request, 500, "out of memory");
        return;
    }
    shunt_error err;
    shunt_str body = shunt_http_body(request);
    shunt_status status = kind == SHUNT_ASK_ADMISSION ? shunt_request_parse_admission(&job->request, body, &err)
                                                      : shunt_request_parse_call(&job->request, kind, body, &err);
    if (status != SHUNT_OK) {
        shunt_http_reply_error(request, status == SHUNT_ERR_NO_MEMORY ? 500 : 400, "%s", err.message);
        free_job(job);
        return;
    }
    job->context = request;
    shunt_guard_ask(observer->guard->guard, job);
}

static void post_admission(shunt_http_request *request, void *observer)
{
    ask(request, observer, SHUNT_ASK_ADMISSION);
}

static void post_keyed_admission(shunt_http_request *request, void *context)
{
    const shunt_observer *observer = context;
    const char *given = shunt_http_path_part(request, 0);
    const char *key = observer->guard != NULL ? observer->guard->key : "";
    if (key[0] != '\0' && (strlen(given) != KEY_DIGITS || CRYPTO_memcmp(given, key, KEY_DIGITS) != 0)) {
        shunt_http_reply_error(request, 401, "The key in the path does not go with this daemon's token");
        return;
    }
    ask(request, observer, SHUNT_ASK_ADMISSION);
}

static void post_reservations(shunt_http_request *request, void *observer)
{
    ask(request, observer, SHUNT_ASK_RESERVE);
}

static void post_release(shunt_http_request *request, void *observer)
{
    ask(request, observer, SHUNT_ASK_RELEASE);
}

static void get_reservations(shunt_http_request *request, void *context)
{
    const shunt_observer *observer = context;
    shunt_buf body = {0};
    if (observer->guard != NULL) {
        shunt_board_write_json(shunt_guard_board(observer->guard->guard), &body);
    } else {
        shunt_buf_puts(&body, "{\"state\":null,\"fault\":null,\"reservations\":[],\"refusals\":[]}");
    }
    shunt_http_reply_buf(request, 200, SHUNT_HTTP_JSON, &body);
}

const shunt_http_route shunt_guard_routes[] = {
    {"POST", "/admission", post_admission, false},
    {"POST", "/admission/{key}", post_keyed_admission, true},
    {"GET", "/api/v1/reservations", get_reservations, false},
    {"POST", "/api/v1/reservations", post_reservations, false},
    {"POST", "/api/v1/reservations/release", post_release, false},
    {0},
};

static bool derive_key(const char *token, char out[KEY_DIGITS + 1])
{
    shunt_buf text = {0};
    unsigned char digest[SHA256_DIGEST_LENGTH];
    shunt_buf_printf(&text, "admission:%s", token);
    bool derived = !text.failed && SHA256((const unsigned char *)text.data, text.len, digest) != NULL;
    for (size_t i = 0; derived && i < sizeof digest; i++) {
        snprintf(out + 2 * i, 3, "%02x", digest[i]);
    }
    shunt_buf_fini(&text);
    return derived;
}

shunt_status shunt_guard_routes_open(shunt_observer *observer, const shunt_guard_options *options, const char *token,
                                     shunt_error *err)
{
    shunt_guard_door *door = observer->guard = calloc(1, sizeof *door);
    if (door == NULL || (token != NULL && !derive_key(token, door->key))) {
        return shunt_fail_memory(err);
    }
    if (shunt_guard_new(observer->cluster, observer->offsets, options, &door->guard, err) != SHUNT_OK) {
        return err->status;
    }
    door->settled =
        event_new(observer->base, shunt_guard_fd(door->guard), EV_READ | EV_PERSIST, on_settled, door->guard);
    return door->settled != NULL && event_add(door->settled, NULL) == 0 ? SHUNT_OK : shunt_fail_memory(err);
}

void shunt_guard_routes_close(shunt_observer *observer)
{
    shunt_guard_door *door = observer->guard;
    if (door == NULL) {
        return;
    }
    if (door->settled != NULL) {
        shunt_guard_stop(door->guard);
        on_settled(-1, 0, door->guard);
        event_free(door->settled);
        /* The API server takes a cut connection for a failure, so the last answers get one turn to go out. */
        observer->guard = NULL;
        event_base_loop(observer->base, EVLOOP_NONBLOCK | EVLOOP_ONCE);
    }
    shunt_guard_free(door->guard);
    free(door);
    observer->guard = NULL;
}

void shunt_guard_routes_write_metrics(const shunt_observer *observer, shunt_buf *out)
{
    if (observer->guard != NULL) {
        shunt_board_write_metrics(shunt_guard_board(observer->guard->guard), out);
    }
}
