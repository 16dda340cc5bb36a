#include "pipe/listeners/pool.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/events.h"
#include "pipe/listeners/acceptor.h"
#include "pipe/listeners/frame_memory.h"
#include "pipe/listeners/login.h"

enum { SHARED_BYTES = SHUNT_MODEST_BUFFER_BYTES, SMALL_BYTES = SHUNT_FREE_BUFFER_BYTES, LOG_MS = 1000 };

/* While others wait for the memory, a frame must not pause for longer than its grace, nor come more slowly than this.
 */
enum { GRACE_MS = 5000, BYTES_PER_MS = 16 };

enum { MAX_LISTENERS = 2 };

typedef struct listener {
    shunt_pool *pool;
    const shunt_protocol *protocol;
    SSL_CTX *tls;
    shunt_acceptor acceptor;
} listener;

typedef struct connection {
    shunt_pool *pool;
    const shunt_protocol *protocol;
    TAILQ_ENTRY(connection) link, queue_link;
    struct event *readable, *writable;
    shunt_frame_buffer in; /* what has been read and not yet served */
    size_t out_sent;
    bool paused; /* its socket is not watched */
    bool queued; /* it waits for the budget */
    shunt_frame_class awaited_class;
    int64_t opened_ms;
    int silent_ticks, busy_ticks;
    shunt_peer peer; /* last, since the protocol's state follows it */
} connection;

typedef TAILQ_HEAD(connection_list, connection) connection_list;

struct shunt_pool {
    struct event_base *base;
    shunt_service *service;
    listener listeners[MAX_LISTENERS];
    size_t listener_count;
    shunt_frame_memory memory;
    connection_list connections, queues[SHUNT_FRAME_CLASSES];
    size_t count;
    size_t queued_bytes; /* of those charged, what the connections in the queues hold */
    struct event *logins;
    shunt_log_throttle log;
    char shared[SHARED_BYTES];
};

static size_t waiting_bytes(const shunt_pool *pool)
{
    return (size_t)shunt_intake_get_stats(pool->service->intake).waiting_bytes;
}

static bool budget_has(const shunt_pool *pool, size_t bytes)
{
    return pool->memory.charged + waiting_bytes(pool) + bytes <= pool->memory.budget;
}

static bool resize(connection *c, size_t capacity)
{
    return shunt_frame_resize(&c->pool->memory, &c->in, capacity);
}

static size_t charge_of(const connection *c)
{
    return shunt_frame_charge(&c->pool->memory, c->in.capacity);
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
    if (why != NULL && *why != '\0' && shunt_log_is_due(&c->pool->log, LOG_MS)) {
        shunt_endpoint peer = shunt_stream_peer(&c->peer.stream);
        shunt_log(SHUNT_LOG_WARNING, "client %s: closed: %s%s", shunt_endpoint_format(&peer).text,
                  why == c->peer.stream.fault ? "TLS failed: " : "", why);
    }
    c->peer.stream.ended = true;
}

static void destroy(connection *c)
{
    shunt_pool *pool = c->pool;
    if (c->queued) {
        TAILQ_REMOVE(&pool->queues[c->awaited_class], c, queue_link);
        pool->queued_bytes -= charge_of(c);
    }
    shunt_events_free((struct event *[]){c->readable, c->writable}, 2);
    resize(c, 0);
    shunt_stream_close(&c->peer.stream);
    c->protocol->fini(&c->peer);
    shunt_buf_fini(&c->peer.out);
    TAILQ_REMOVE(&pool->connections, c, link);
    pool->count--;
    free(c);
}

/* How large its buffer must be for the frame that it holds the start of. */
static size_t needed_capacity(const connection *c)
{
    size_t size = c->protocol->frame_bytes(&c->peer, (shunt_str){c->in.bytes, c->in.len});
    return SHUNT_MAX(size, (size_t)SMALL_BYTES);
}

static bool may_admit(const connection *c)
{
    const shunt_pool *pool = c->pool;
    size_t need = needed_capacity(c);
    shunt_frame_class kind = shunt_frame_class_of(&pool->memory, need);
    if (kind == SHUNT_FRAME_HUGE) {
        return pool->memory.huge_frames == 0 && waiting_bytes(pool) == 0;
    }
    /* If only the starts of frames that wait hold the budget, none of it would ever come free. */
    return budget_has(pool, need - charge_of(c) + (kind == SHUNT_FRAME_ORDINARY ? pool->memory.budget / 4 : 0)) ||
           (pool->memory.charged == pool->queued_bytes && waiting_bytes(pool) == 0);
}

void shunt_pool_resume(shunt_pool *pool)
{
    for (connection_list *queue = pool->queues; queue < pool->queues + SHUNT_FRAME_CLASSES; queue++) {
        for (connection *c; (c = TAILQ_FIRST(queue)) != NULL && may_admit(c);) {
            TAILQ_REMOVE(queue, c, queue_link);
            c->queued = false;
            pool->queued_bytes -= charge_of(c);
            if (!resize(c, needed_capacity(c))) {
                end(c, "out of memory");
            }
            resume_reading(c);
        }
    }
}

/* False if it has to wait, or has ended. */
static bool make_room(connection *c)
{
    size_t need = needed_capacity(c);
    if (need <= c->in.capacity) {
        return true;
    }
    connection_list *queue = &c->pool->queues[c->awaited_class = shunt_frame_class_of(&c->pool->memory, need)];
    if (need > SMALL_BYTES && (!TAILQ_EMPTY(queue) || !may_admit(c))) {
        TAILQ_INSERT_TAIL(queue, c, queue_link);
        c->queued = true;
        c->pool->queued_bytes += charge_of(c);
        pause_reading(c);
        return false;
    }
    if (!resize(c, need)) {
        end(c, "out of memory");
    }
    return !c->peer.stream.ended;
}

static void send_replies(connection *c)
{
    shunt_buf *out = &c->peer.out;
    if (out->failed) {
        end(c, "out of memory");
    }
    for (size_t sent = 1; sent > 0 && c->out_sent < out->len && !c->peer.stream.ended; c->out_sent += sent) {
        sent = shunt_stream_write(&c->peer.stream, out->data + c->out_sent, out->len - c->out_sent);
    }
    if (c->peer.fault != NULL) {
        end(c, c->peer.fault);
        c->peer.fault = NULL;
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

static bool is_free(const connection *c)
{
    return !c->peer.busy && c->peer.out.len == 0 && !c->peer.stream.ended;
}

static size_t serve(connection *c, shunt_str bytes)
{
    size_t done = 0;
    for (size_t used = 1; used > 0 && done < bytes.len && is_free(c); done += used) {
        used = SHUNT_MIN(c->peer.skip, bytes.len - done);
        c->peer.skip -= used;
        used = used > 0 ? used : c->protocol->serve(&c->peer, (shunt_str){bytes.ptr + done, bytes.len - done});
        send_replies(c);
    }
    return done;
}

static void serve_kept(connection *c)
{
    size_t used = serve(c, (shunt_str){c->in.bytes, c->in.len});
    if (used > 0) {
        c->in.len -= used;
        memmove(c->in.bytes, c->in.bytes + used, c->in.len);
        resize(c, c->in.len);
    }
}

/* The start of a small frame that it holds goes first, so that a stream of such frames is read in large pieces. */
static void read_shared(connection *c)
{
    shunt_pool *pool = c->pool;
    bool ample = c->peer.skip >= SHARED_BYTES ||
                 (shunt_peer_has_login(&c->peer) && TAILQ_EMPTY(&pool->queues[SHUNT_FRAME_MODEST]) &&
                  budget_has(pool, SHARED_BYTES));
    size_t len = c->in.len;
    if (len > 0) {
        memcpy(pool->shared, c->in.bytes, len);
    }
    len += shunt_stream_read(&c->peer.stream, pool->shared + len, (ample ? SHARED_BYTES : SMALL_BYTES) - len);
    size_t used = serve(c, (shunt_str){pool->shared, len});
    size_t left = c->peer.stream.ended ? 0 : len - used;
    c->in.len = 0;
    if (left != c->in.capacity && !resize(c, left)) {
        end(c, "out of memory");
    } else if (left > 0) {
        c->in.len = left;
        memcpy(c->in.bytes, pool->shared + used, left);
    }
}

static void read_some(connection *c)
{
    serve_kept(c);
    if (!is_free(c)) {
        return;
    }
    if (c->in.len == 0 || (c->in.len < SMALL_BYTES && needed_capacity(c) == SMALL_BYTES)) {
        read_shared(c);
    } else if (make_room(c)) {
        c->in.len += shunt_stream_read(&c->peer.stream, c->in.bytes + c->in.len, c->in.capacity - c->in.len);
        serve_kept(c);
    }
}

/* The last thing that any callback does with a connection. */
static void settle(connection *c)
{
    shunt_pool *pool = c->pool;
    if (c->peer.stream.ended && !c->peer.busy) {
        end(c, c->peer.stream.fault);
        destroy(c);
    } else if (c->peer.stream.wants_write) {
        event_add(c->writable, NULL);
    }
    shunt_pool_resume(pool);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    connection *c = context;
    (void)fd;
    (void)what;
    if (is_free(c) && !c->queued) {
        c->silent_ticks = 0;
        read_some(c);
        if (is_free(c) && !c->queued && shunt_stream_has_more(&c->peer.stream)) {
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
    if (is_free(c) &&
        (c->paused || c->in.len > 0 || c->peer.stream.wants_write || shunt_stream_has_more(&c->peer.stream))) {
        c->peer.stream.wants_write = false;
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
    c->peer.busy = false;
    c->busy_ticks = c->silent_ticks = 0;
    c->protocol->finish(&c->peer, status);
    send_and_go_on(c);
    settle(c);
}

/* A hash is done. Those whose logins waited serve their frames again. */
static void on_hashed(evutil_socket_t fd, short what, void *context)
{
    shunt_pool *pool = context;
    (void)what;
    eventfd_read(fd, &(eventfd_t){0});
    for (connection *c = TAILQ_FIRST(&pool->connections); c != NULL; c = TAILQ_NEXT(c, link)) {
        if (c->peer.awaits_hash) {
            c->peer.awaits_hash = c->peer.busy = false;
            c->opened_ms = shunt_clock_steady_ms();
            resume_reading(c);
        }
    }
    shunt_http_logins_resume(pool->service);
}

static void renew_rights(connection *c)
{
    shunt_ticket *ticket = &c->peer.ticket;
    ticket->rights = shunt_users_rights(c->peer.service->users, shunt_str_of(ticket->rights->user));
    if (ticket->rights == NULL) {
        end(c, "its user has been removed");
        event_active(c->readable, EV_READ, 0);
    }
}

bool shunt_pool_follow_users(shunt_pool *pool)
{
    for (connection *c = TAILQ_FIRST(&pool->connections); c != NULL; c = TAILQ_NEXT(c, link)) {
        if (shunt_peer_has_login(&c->peer)) {
            renew_rights(c);
        }
    }
    shunt_events_free(&pool->logins, 1);
    pool->logins =
        event_new(pool->base, shunt_users_news_fd(pool->service->users), EV_READ | EV_PERSIST, on_hashed, pool);
    if (pool->logins == NULL || event_add(pool->logins, NULL) != 0) {
        return false;
    }
    event_active(pool->logins, EV_READ, 0); /* for those that wait for a hash of the former users */
    return true;
}

/* At the limit, the oldest connection without a login makes room. */
static bool find_place(shunt_pool *pool)
{
    bool full = pool->count >= (size_t)pool->service->max_connections;
    for (connection *c = TAILQ_FIRST(&pool->connections); full && c != NULL; c = TAILQ_NEXT(c, link)) {
        if (!shunt_peer_has_login(&c->peer) && !c->peer.busy) {
            destroy(c);
            return true;
        }
    }
    return !full;
}

static void adopt(void *context, int fd)
{
    const listener *from = context;
    shunt_pool *pool = from->pool;
    bool has_place = find_place(pool);
    connection *c = calloc(1, offsetof(connection, peer) + from->protocol->size);
    if (c == NULL) {
        close(fd);
        return;
    }
    c->pool = pool;
    c->opened_ms = shunt_clock_steady_ms();
    c->protocol = from->protocol;
    c->peer = (shunt_peer){.service = pool->service, .ticket = {.done = on_done, .context = c}};
    TAILQ_INSERT_TAIL(&pool->connections, c, link);
    pool->count++;
    c->readable = event_new(pool->base, fd, EV_READ | EV_PERSIST, on_readable, c);
    c->writable = event_new(pool->base, fd, EV_WRITE, on_writable, c);
    if (!shunt_stream_open(&c->peer.stream, fd, from->tls) || !has_place || c->readable == NULL ||
        c->writable == NULL || event_add(c->readable, NULL) != 0) {
        end(c,
            has_place ? "out of memory" : "there are as many connections as --max-connections and `ulimit -n` allow");
        destroy(c);
    }
}

static const char *overstay(connection *c, int64_t now)
{
    if (c->peer.busy || c->queued) {
        return NULL;
    }
    if (!shunt_peer_has_login(&c->peer)) {
        return now - c->opened_ms > SHUNT_LOGIN_MS ? "it did not log in" : NULL;
    }
    c->opened_ms = now;
    bool is_in_call = c->in.len + c->peer.skip + c->peer.out.len > 0;
    c->silent_ticks += is_in_call || c->peer.max_silence_s > 0;
    if (is_in_call && c->silent_ticks > SHUNT_SILENCE_MS / 1000) {
        return "it fell silent in the middle of a call";
    }
    if (c->peer.max_silence_s > 0 && c->silent_ticks > c->peer.max_silence_s) {
        return "it was silent for longer than its keep-alive allows";
    }
    const connection_list *queues = c->pool->queues;
    bool is_huge = shunt_frame_class_of(&c->pool->memory, c->in.capacity) == SHUNT_FRAME_HUGE;
    bool contended = waiting_bytes(c->pool) == 0 && (is_huge ? !TAILQ_EMPTY(&queues[SHUNT_FRAME_HUGE])
                                                             : !TAILQ_EMPTY(&queues[SHUNT_FRAME_MODEST]) ||
                                                                   !TAILQ_EMPTY(&queues[SHUNT_FRAME_ORDINARY]));
    bool slow = c->in.charged_ms != 0 && (c->silent_ticks > GRACE_MS / 1000 ||
                                          now - c->in.charged_ms > GRACE_MS + (int64_t)(c->in.len / BYTES_PER_MS));
    return contended && slow ? "it is too slow with its frame, and others wait for the memory" : NULL;
}

/* A patient ticket may wait for hours. Meanwhile its client is heard, as far as a modest buffer goes. Once it has hung
 * up, the ticket waits no longer than any other. */
static void hear_waiter(connection *c)
{
    shunt_pool *pool = c->pool;
    size_t room = budget_has(pool, pool->memory.budget / 2) ? SHARED_BYTES : SMALL_BYTES;
    size_t len = room > c->in.len ? shunt_stream_read(&c->peer.stream, pool->shared, room - c->in.len) : 0;
    c->peer.ticket.is_patient &= !c->peer.stream.ended;
    shunt_stream_put_off_end(&c->peer.stream);
    if (c->in.len + len > c->in.capacity && !resize(c, c->in.len + len)) {
        end(c, "out of memory");
    } else if (c->in.len + len > 0) {
        memcpy(c->in.bytes + c->in.len, pool->shared, len);
        c->in.len = c->protocol->serve_urgent(&c->peer, c->in.bytes, c->in.len + len);
        send_replies(c);
    }
}

void shunt_pool_tick(shunt_pool *pool)
{
    int64_t now = shunt_clock_steady_ms();
    for (connection *c = TAILQ_FIRST(&pool->connections), *next; c != NULL; c = next) {
        next = TAILQ_NEXT(c, link);
        const char *why = overstay(c, now);
        if (why != NULL) {
            end(c, why);
            destroy(c);
        } else if (c->peer.stream.ended) {
            c->peer.ticket.is_patient = false;
        } else if (c->peer.busy && c->peer.ticket.is_patient && ++c->busy_ticks > 1) {
            hear_waiter(c);
        }
    }
    shunt_frame_memory_rest(&pool->memory);
    for (size_t i = 0; i < pool->listener_count; i++) {
        shunt_acceptor_resume(&pool->listeners[i].acceptor);
    }
    shunt_pool_resume(pool);
}

shunt_pool *shunt_pool_new(struct event_base *base, shunt_service *service, size_t frame_budget)
{
    shunt_pool *pool = calloc(1, sizeof *pool);
    if (pool != NULL) {
        pool->base = base;
        pool->service = service;
        pool->memory.budget = frame_budget;
        TAILQ_INIT(&pool->connections);
        for (size_t i = 0; i < SHUNT_FRAME_CLASSES; i++) {
            TAILQ_INIT(&pool->queues[i]);
        }
    }
    if (pool != NULL && !shunt_pool_follow_users(pool)) {
        shunt_pool_free(pool);
        return NULL;
    }
    return pool;
}

shunt_status shunt_pool_listen(shunt_pool *pool, const shunt_protocol *protocol, shunt_endpoint *endpoint,
                               bool loopback_only, SSL_CTX *tls, shunt_error *err)
{
    assert(pool->listener_count < MAX_LISTENERS);
    listener *made = &pool->listeners[pool->listener_count++];
    *made = (listener){pool, protocol, tls, {.adopt = adopt, .context = made}};
    return shunt_acceptor_open(&made->acceptor, pool->base, endpoint, loopback_only, err);
}

void shunt_pool_free(shunt_pool *pool)
{
    if (pool == NULL) {
        return;
    }
    for (connection *c = TAILQ_FIRST(&pool->connections), *next; c != NULL; c = next) {
        next = TAILQ_NEXT(c, link);
        destroy(c);
    }
    for (size_t i = 0; i < pool->listener_count; i++) {
        shunt_acceptor_close(&pool->listeners[i].acceptor);
    }
    shunt_events_free(&pool->logins, 1);
    shunt_frame_memory_rest(&pool->memory);
    free(pool);
}

void shunt_pool_set_tls(shunt_pool *pool, SSL_CTX *tls)
{
    for (size_t i = 0; i < pool->listener_count; i++) {
        pool->listeners[i].tls = tls;
    }
}

size_t shunt_pool_connections(const shunt_pool *pool)
{
    return pool->count;
}
