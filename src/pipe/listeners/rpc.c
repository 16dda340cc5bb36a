#include "pipe/listeners/rpc.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/server_tls.h"
#include "pipe/listeners/calls.h"

enum { SHARED_BYTES = 256 << 10, SMALL_BYTES = SHUNT_SMALL_FRAME_BYTES + 4, CALL_START_BYTES = 128 };
enum { ACCEPTS_PER_TURN = 64, LOG_MS = 1000 };

/* While others wait for the budget, a frame has its grace, and a millisecond more for each KiB that it has sent. */
enum { LOGIN_MS = 30000, SILENCE_MS = 60000, GRACE_MS = 5000, BYTES_PER_MS = 1024 };

typedef struct connection {
    shunt_rpc *rpc;
    TAILQ_ENTRY(connection) link, queue_link;
    shunt_stream stream;
    shunt_client client;
    struct event *readable, *writable;
    char *in; /* what has been read and not yet served */
    size_t in_len, in_capacity;
    size_t skip; /* what is still to come of a frame that was refused */
    size_t out_sent;
    bool busy;     /* the intake has its ticket */
    bool paused;   /* its socket is not watched */
    bool queued;   /* it waits for the budget */
    bool admitted; /* its buffer has room for its whole frame */
    int64_t opened_ms, charged_ms;
    int silent_ticks;
} connection;

typedef TAILQ_HEAD(connection_list, connection) connection_list;

struct shunt_rpc {
    shunt_gateway *gateway;
    shunt_endpoint endpoint;
    int fd;
    SSL_CTX *tls;
    struct event *acceptable;
    connection_list connections, queue;
    size_t count, charged, admitted;
    int64_t quiet_until_ms;
    char *spare; /* the memory of the last mapped frame, until the next tick; the next one then takes no page faults */
    char shared[SHARED_BYTES];
};

static size_t charge_for(size_t capacity)
{
    return capacity > SMALL_BYTES ? capacity : 0;
}

static size_t waiting_bytes(const shunt_rpc *rpc)
{
    return (size_t)shunt_intake_get_stats(rpc->gateway->intake).waiting_bytes;
}

static bool budget_has(const shunt_rpc *rpc, size_t bytes)
{
    return rpc->charged + waiting_bytes(rpc) + bytes <= (size_t)rpc->gateway->options->frame_budget;
}

static void release_frame(connection *c)
{
    if (c->in_capacity >= SHUNT_MAPPED_BYTES && c->rpc->spare == NULL) {
        c->rpc->spare = c->in;
    } else {
        free(c->in);
    }
}

/* Like realloc() of the connection's buffer. */
static char *grow_frame(connection *c, size_t capacity)
{
    if (capacity < SHUNT_MAPPED_BYTES || c->rpc->spare == NULL) {
        return realloc(c->in, capacity);
    }
    char *in = realloc(c->rpc->spare, capacity);
    if (in != NULL) {
        c->rpc->spare = NULL;
        memcpy(in, c->in, c->in_len);
        free(c->in);
    }
    return in;
}

static bool resize(connection *c, size_t capacity, bool admitted)
{
    char *in = NULL;
    if (capacity == 0) {
        release_frame(c);
    } else if ((in = grow_frame(c, capacity)) == NULL) {
        return false;
    }
    c->rpc->charged += charge_for(capacity) - charge_for(c->in_capacity);
    c->rpc->admitted += (size_t)admitted - c->admitted;
    c->in = in;
    c->in_capacity = capacity;
    c->admitted = admitted;
    c->charged_ms = charge_for(capacity) > 0 ? shunt_clock_steady_ms() : 0;
    return true;
}

static void pause_reading(connection *c)
{
    event_del(c->readable);
    c->paused = true;
}

/* Has the connection looked at in this turn of the loop. */
static void resume_reading(connection *c)
{
    if (c->paused) {
        event_add(c->readable, NULL);
        c->paused = false;
    }
    event_active(c->readable, EV_READ, 0);
}

static void end(connection *c, const char *why)
{
    int64_t now = why != NULL ? shunt_clock_steady_ms() : 0;
    if (why != NULL && now >= c->rpc->quiet_until_ms) {
        c->rpc->quiet_until_ms = now + LOG_MS;
        shunt_endpoint peer = shunt_stream_peer(&c->stream);
        shunt_log(SHUNT_LOG_WARNING, "client %s: closed: %s%s", shunt_endpoint_format(&peer).text,
                  why == c->stream.fault ? "TLS failed: " : "", why);
    }
    c->stream.ended = true;
}

/* A connection that has ended lives on until its ticket is answered. */
static void destroy(connection *c)
{
    shunt_rpc *rpc = c->rpc;
    if (c->queued) {
        TAILQ_REMOVE(&rpc->queue, c, queue_link);
    }
    if (c->readable != NULL) {
        event_free(c->readable);
    }
    if (c->writable != NULL) {
        event_free(c->writable);
    }
    resize(c, 0, false);
    shunt_stream_close(&c->stream);
    shunt_client_fini(&c->client);
    TAILQ_REMOVE(&rpc->connections, c, link);
    rpc->count--;
    free(c);
}

static size_t frame_limit(const connection *c)
{
    return c->client.logged_in ? SHUNT_MAX_FRAME_BYTES : SHUNT_SMALL_FRAME_BYTES;
}

/* How large its buffer must be for the frame that it holds the start of. */
static size_t needed_capacity(const connection *c)
{
    size_t size = c->in_len >= 4 ? shunt_load_be32(c->in) : 0;
    return size <= frame_limit(c) ? SHUNT_MAX(size + 4, (size_t)SMALL_BYTES) : SMALL_BYTES;
}

/* A frame that is larger than the whole budget is let in alone. */
static bool may_admit(const connection *c)
{
    const shunt_rpc *rpc = c->rpc;
    return budget_has(rpc, needed_capacity(c) - charge_for(c->in_capacity)) ||
           (rpc->admitted == 0 && waiting_bytes(rpc) == 0);
}

void shunt_rpc_resume(shunt_rpc *rpc)
{
    for (connection *c; (c = TAILQ_FIRST(&rpc->queue)) != NULL && may_admit(c);) {
        TAILQ_REMOVE(&rpc->queue, c, queue_link);
        c->queued = false;
        if (!resize(c, needed_capacity(c), true)) {
            end(c, "out of memory");
        }
        resume_reading(c);
    }
}

/* False if it has to wait, or has ended. */
static bool make_room(connection *c)
{
    size_t need = needed_capacity(c);
    if (need <= c->in_capacity) {
        return true;
    }
    if (need > SMALL_BYTES && (!TAILQ_EMPTY(&c->rpc->queue) || !may_admit(c))) {
        TAILQ_INSERT_TAIL(&c->rpc->queue, c, queue_link);
        c->queued = true;
        pause_reading(c);
        return false;
    }
    if (!resize(c, need, need > SMALL_BYTES)) {
        end(c, "out of memory");
    }
    return !c->stream.ended;
}

static void send_replies(connection *c)
{
    shunt_buf *out = &c->client.out;
    if (out->failed) {
        end(c, "out of memory");
    }
    for (size_t sent = 1; sent > 0 && c->out_sent < out->len && !c->stream.ended; c->out_sent += sent) {
        sent = shunt_stream_write(&c->stream, out->data + c->out_sent, out->len - c->out_sent);
    }
    if (c->out_sent < out->len) {
        event_add(c->writable, NULL);
        return;
    }
    out->len = c->out_sent = 0;
    if (out->capacity > SMALL_BYTES) {
        shunt_buf_fini(out);
    }
}

/* Calls are served one at a time, each once the reply to the last has left. */
static bool is_free(const connection *c)
{
    return !c->busy && c->client.out.len == 0 && !c->stream.ended;
}

/* Serves the frame that the bytes start. Returns how many it used: none if it needs more. */
static size_t serve_frame(connection *c, shunt_str bytes)
{
    if (bytes.len <= 4) {
        return 0;
    }
    size_t size = shunt_load_be32(bytes.ptr);
    shunt_str body = {bytes.ptr + 4, SHUNT_MIN(bytes.len - 4, size)};
    shunt_call_result result = SHUNT_CALL_NOT_THRIFT;
    if (size <= INT32_MAX && shunt_thrift_may_start(bytes.ptr[4])) {
        bool too_large = size > frame_limit(c);
        if (body.len < (too_large ? CALL_START_BYTES : size)) {
            return 0;
        }
        body.len = too_large ? CALL_START_BYTES : body.len;
        result = shunt_client_call(&c->client, body, size);
    }
    if (result == SHUNT_CALL_NOT_THRIFT) {
        end(c,
            bytes.ptr[0] == '\x16' ? "it speaks TLS, and this listener does not" : "it does not speak framed Thrift");
    }
    c->skip = size - body.len;
    c->busy = result == SHUNT_CALL_QUEUED;
    send_replies(c);
    return 4 + body.len;
}

static size_t serve(connection *c, shunt_str bytes)
{
    size_t done = 0;
    for (size_t used = 1; used > 0 && done < bytes.len && is_free(c); done += used) {
        used = SHUNT_MIN(c->skip, bytes.len - done);
        c->skip -= used;
        used = used > 0 ? used : serve_frame(c, (shunt_str){bytes.ptr + done, bytes.len - done});
    }
    return done;
}

static void serve_kept(connection *c)
{
    size_t used = serve(c, (shunt_str){c->in, c->in_len});
    if (used > 0) {
        c->in_len -= used;
        memmove(c->in, c->in + used, c->in_len);
        resize(c, c->in_len, false);
    }
}

static void read_shared(connection *c)
{
    shunt_rpc *rpc = c->rpc;
    bool ample =
        c->skip >= SHARED_BYTES || (c->client.logged_in && TAILQ_EMPTY(&rpc->queue) && budget_has(rpc, SHARED_BYTES));
    size_t len = shunt_stream_read(&c->stream, rpc->shared, ample ? SHARED_BYTES : SMALL_BYTES);
    size_t used = serve(c, (shunt_str){rpc->shared, len});
    size_t left = len - used;
    if (left == 0 || c->stream.ended) {
        return;
    }
    if (resize(c, left, false)) {
        c->in_len = left;
        memcpy(c->in, rpc->shared + used, c->in_len);
    } else {
        end(c, "out of memory");
    }
}

static void read_some(connection *c)
{
    if (c->in_len == 0) {
        read_shared(c);
        return;
    }
    serve_kept(c);
    if (c->in_len > 0 && is_free(c) && make_room(c)) {
        c->in_len += shunt_stream_read(&c->stream, c->in + c->in_len, c->in_capacity - c->in_len);
        serve_kept(c);
    }
}

/* The last thing that any callback does with a connection. */
static void settle(connection *c)
{
    shunt_rpc *rpc = c->rpc;
    if (c->stream.ended && !c->busy) {
        end(c, c->stream.fault);
        destroy(c);
    } else if (c->stream.wants_write) {
        event_add(c->writable, NULL);
    }
    shunt_rpc_resume(rpc);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    connection *c = context;
    (void)fd;
    (void)what;
    if (is_free(c) && !c->queued) {
        c->silent_ticks = 0;
        read_some(c);
        if (is_free(c) && !c->queued && shunt_stream_has_more(&c->stream)) {
            resume_reading(c);
        }
    } else {
        pause_reading(c); /* only now, since most clients wait for their reply, and this costs a system call */
    }
    settle(c);
}

static void send_and_go_on(connection *c)
{
    send_replies(c);
    if (is_free(c) && (c->paused || c->in_len > 0 || c->stream.wants_write || shunt_stream_has_more(&c->stream))) {
        c->stream.wants_write = false;
        resume_reading(c);
    }
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    connection *c = context;
    (void)fd;
    (void)what;
    c->silent_ticks = 0;
    send_and_go_on(c);
    settle(c);
}

static void on_done(void *context, const shunt_reply_status *status)
{
    connection *c = context;
    c->busy = false;
    shunt_client_finish(&c->client, status);
    send_and_go_on(c);
    settle(c);
}

/* At the limit, the oldest connection without a login makes room. */
static bool find_place(shunt_rpc *rpc)
{
    bool full = rpc->count >= (size_t)rpc->gateway->options->max_connections;
    for (connection *c = TAILQ_FIRST(&rpc->connections); full && c != NULL; c = TAILQ_NEXT(c, link)) {
        if (!c->client.logged_in && !c->busy) {
            destroy(c);
            return true;
        }
    }
    return !full;
}

static void adopt(shunt_rpc *rpc, int fd)
{
    bool has_place = find_place(rpc);
    connection *c = calloc(1, sizeof *c);
    if (c == NULL) {
        close(fd);
        return;
    }
    c->rpc = rpc;
    c->opened_ms = shunt_clock_steady_ms();
    c->client =
        (shunt_client){.gateway = rpc->gateway, .stream = &c->stream, .ticket = {.done = on_done, .context = c}};
    TAILQ_INSERT_TAIL(&rpc->connections, c, link);
    rpc->count++;
    c->readable = event_new(rpc->gateway->base, fd, EV_READ | EV_PERSIST, on_readable, c);
    c->writable = event_new(rpc->gateway->base, fd, EV_WRITE, on_writable, c);
    if (!shunt_stream_open(&c->stream, fd, rpc->tls) || !has_place || c->readable == NULL || c->writable == NULL ||
        event_add(c->readable, NULL) != 0) {
        end(c, has_place ? "out of memory" : "there are as many connections as --max-connections allows");
        destroy(c);
    }
}

static void on_acceptable(evutil_socket_t fd, short what, void *context)
{
    shunt_rpc *rpc = context;
    (void)what;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int accepted = accept4(fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (accepted < 0) {
            if (errno == EMFILE || errno == ENFILE) { /* it would stay readable and spin; the next tick tries again */
                shunt_log(SHUNT_LOG_ERROR, "cannot accept a client: too many open files; raise `ulimit -n`");
                event_del(rpc->acceptable);
            }
            return;
        }
        adopt(rpc, accepted);
    }
}

static const char *overstay(connection *c, int64_t now, bool contended)
{
    if (c->busy || c->queued) {
        return NULL;
    }
    if (!c->client.logged_in) {
        return now - c->opened_ms > LOGIN_MS ? "it did not log in" : NULL;
    }
    c->opened_ms = now;
    if (c->in_len + c->skip + c->client.out.len > 0 && ++c->silent_ticks * 1000 > SILENCE_MS) {
        return "it fell silent in the middle of a call";
    }
    bool slow = c->charged_ms != 0 && now - c->charged_ms > GRACE_MS + (int64_t)(c->in_len / BYTES_PER_MS);
    return contended && slow ? "it is too slow with its frame, and others wait for the memory" : NULL;
}

void shunt_rpc_tick(shunt_rpc *rpc)
{
    int64_t now = shunt_clock_steady_ms();
    bool contended = !TAILQ_EMPTY(&rpc->queue) && waiting_bytes(rpc) == 0;
    for (connection *c = TAILQ_FIRST(&rpc->connections), *next; c != NULL; c = next) {
        next = TAILQ_NEXT(c, link);
        const char *why = overstay(c, now, contended);
        if (why != NULL) {
            end(c, why);
            destroy(c);
        }
    }
    free(rpc->spare);
    rpc->spare = NULL;
    event_add(rpc->acceptable, NULL);
    shunt_rpc_resume(rpc);
}

shunt_status shunt_rpc_new(shunt_gateway *gateway, bool loopback_only, shunt_rpc **out, shunt_error *err)
{
    const shunt_gateway_options *options = gateway->options;
    shunt_rpc *rpc = calloc(1, sizeof *rpc);
    if (rpc == NULL) {
        return shunt_fail_memory(err);
    }
    rpc->gateway = gateway;
    rpc->endpoint = options->listen;
    rpc->fd = -1;
    TAILQ_INIT(&rpc->connections);
    TAILQ_INIT(&rpc->queue);
    shunt_status status = options->certificate_file != NULL
                              ? shunt_tls_server_new(options->certificate_file, options->key_file, &rpc->tls, err)
                              : SHUNT_OK;
    status = status == SHUNT_OK ? shunt_endpoint_listen(&rpc->endpoint, loopback_only, &rpc->fd, err) : status;
    if (status == SHUNT_OK) {
        rpc->acceptable = event_new(gateway->base, rpc->fd, EV_READ | EV_PERSIST, on_acceptable, rpc);
        status = rpc->acceptable != NULL && event_add(rpc->acceptable, NULL) == 0 ? SHUNT_OK : shunt_fail_memory(err);
    }
    if (status != SHUNT_OK) {
        shunt_rpc_free(rpc);
        return status;
    }
    *out = rpc;
    return SHUNT_OK;
}

void shunt_rpc_free(shunt_rpc *rpc)
{
    if (rpc == NULL) {
        return;
    }
    for (connection *c = TAILQ_FIRST(&rpc->connections), *next; c != NULL; c = next) {
        next = TAILQ_NEXT(c, link);
        destroy(c);
    }
    if (rpc->acceptable != NULL) {
        event_free(rpc->acceptable);
    }
    if (rpc->fd >= 0) {
        close(rpc->fd);
    }
    SSL_CTX_free(rpc->tls);
    free(rpc->spare);
    free(rpc);
}

const shunt_endpoint *shunt_rpc_endpoint(const shunt_rpc *rpc)
{
    return &rpc->endpoint;
}

size_t shunt_rpc_connections(const shunt_rpc *rpc)
{
    return rpc->count;
}
