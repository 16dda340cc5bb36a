#include "pipe/listeners/connection.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/net/events.h"

enum { SHARED_BYTES = SHUNT_MODEST_BUFFER_BYTES, SMALL_BYTES = SHUNT_FREE_BUFFER_BYTES, LOG_MS = 1000 };

/* While others wait for the memory, a frame must not pause for longer than its grace, nor come more slowly than this.
 */
enum { GRACE_MS = 5000, BYTES_PER_MS = 16 };

static size_t waiting_bytes(const shunt_pool *pool)
{
    return (size_t)shunt_intake_get_stats(pool->service->intake).waiting_bytes;
}

static bool budget_has(const shunt_pool *pool, size_t bytes)
{
    return pool->memory.charged + waiting_bytes(pool) + bytes <= pool->memory.budget;
}

static bool resize(shunt_connection *c, size_t capacity)
{
    return shunt_frame_resize(&c->pool->memory, &c->in, capacity);
}

static size_t charge_of(const shunt_connection *c)
{
    return shunt_frame_charge(&c->pool->memory, c->in.capacity);
}

static void pause_reading(shunt_connection *c)
{
    event_del(c->readable);
    c->paused = true;
}

void shunt_connection_resume(shunt_connection *c)
{
    if (c->paused) {
        event_add(c->readable, NULL);
        c->paused = false;
    }
    event_active(c->readable, EV_READ, 0);
}

void shunt_connection_end(shunt_connection *c, const char *why)
{
    if (why != NULL && *why != '\0' && shunt_log_is_due(&c->pool->log, LOG_MS)) {
        shunt_endpoint peer = shunt_stream_peer(&c->peer.stream);
        shunt_log(SHUNT_LOG_WARNING, "client %s: closed: %s%s", shunt_endpoint_format(&peer).text,
                  why == c->peer.stream.fault ? "TLS failed: " : "", why);
    }
    c->peer.stream.ended = true;
}

void shunt_connection_destroy(shunt_connection *c)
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
static size_t needed_capacity(const shunt_connection *c)
{
    size_t size = c->protocol->frame_bytes(&c->peer, (shunt_str){c->in.bytes, c->in.len});
    return SHUNT_MAX(size, (size_t)SMALL_BYTES);
}

static bool may_admit(const shunt_connection *c)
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

void shunt_connections_admit(shunt_pool *pool)
{
    for (shunt_connection_list *queue = pool->queues; queue < pool->queues + SHUNT_FRAME_CLASSES; queue++) {
        for (shunt_connection *c; (c = TAILQ_FIRST(queue)) != NULL && may_admit(c);) {
            TAILQ_REMOVE(queue, c, queue_link);
            c->queued = false;
            pool->queued_bytes -= charge_of(c);
            if (!resize(c, needed_capacity(c))) {
                shunt_connection_end(c, "out of memory");
            }
            shunt_connection_resume(c);
        }
    }
}

/* False if it has to wait, or has ended. */
static bool make_room(shunt_connection *c)
{
    size_t need = needed_capacity(c);
    if (need <= c->in.capacity) {
        return true;
    }
    shunt_connection_list *queue = &c->pool->queues[c->awaited_class = shunt_frame_class_of(&c->pool->memory, need)];
    if (need > SMALL_BYTES && (!TAILQ_EMPTY(queue) || !may_admit(c))) {
        TAILQ_INSERT_TAIL(queue, c, queue_link);
        c->queued = true;
        c->pool->queued_bytes += charge_of(c);
        pause_reading(c);
        return false;
    }
    if (!resize(c, need)) {
        shunt_connection_end(c, "out of memory");
    }
    return !c->peer.stream.ended;
}

static void send_replies(shunt_connection *c)
{
    shunt_buf *out = &c->peer.out;
    if (out->failed) {
        shunt_connection_end(c, "out of memory");
    }
    for (size_t sent = 1; sent > 0 && c->out_sent < out->len && !c->peer.stream.ended; c->out_sent += sent) {
        sent = shunt_stream_write(&c->peer.stream, out->data + c->out_sent, out->len - c->out_sent);
    }
    if (c->peer.fault != NULL) {
        shunt_connection_end(c, c->peer.fault);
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

static bool is_free(const shunt_connection *c)
{
    return !c->peer.busy && c->peer.out.len == 0 && !c->peer.stream.ended;
}

static size_t serve(shunt_connection *c, shunt_str bytes)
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

static void serve_kept(shunt_connection *c)
{
    size_t used = serve(c, (shunt_str){c->in.bytes, c->in.len});
    if (used > 0) {
        c->in.len -= used;
        memmove(c->in.bytes, c->in.bytes + used, c->in.len);
        resize(c, c->in.len);
    }
}

/* The start of a small frame that it holds goes first, so that a stream of such frames is read in large pieces. */
static void read_shared(shunt_connection *c)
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
        shunt_connection_end(c, "out of memory");
    } else if (left > 0) {
        c->in.len = left;
        memcpy(c->in.bytes, pool->shared + used, left);
    }
}

static void read_some(shunt_connection *c)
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
static void settle(shunt_connection *c)
{
    shunt_pool *pool = c->pool;
    if (c->peer.stream.ended && !c->peer.busy) {
        shunt_connection_end(c, c->peer.stream.fault);
        shunt_connection_destroy(c);
    } else if (c->peer.stream.wants_write) {
        event_add(c->writable, NULL);
    }
    shunt_connections_admit(pool);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    shunt_connection *c = context;
    (void)fd;
    (void)what;
    if (is_free(c) && !c->queued) {
        c->silent_ticks = 0;
        read_some(c);
        if (is_free(c) && !c->queued && shunt_stream_has_more(&c->peer.stream)) {
            shunt_connection_resume(c);
        }
    } else {
        pause_reading(c); /* only now, since most clients wait for their reply, and this costs a system call */
    }
    settle(c);
}

static void send_and_go_on(shunt_connection *c)
{
    send_replies(c);
    if (is_free(c) &&
        (c->paused || c->in.len > 0 || c->peer.stream.wants_write || shunt_stream_has_more(&c->peer.stream))) {
        c->peer.stream.wants_write = false;
        shunt_connection_resume(c);
    }
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    shunt_connection *c = context;
    (void)fd;
    (void)what;
    c->silent_ticks = 0;
    send_and_go_on(c);
    settle(c);
}

static void on_done(void *context, const shunt_reply_status *status)
{
    shunt_connection *c = context;
    c->peer.busy = false;
    c->busy_ticks = c->silent_ticks = 0;
    c->protocol->finish(&c->peer, status);
    send_and_go_on(c);
    settle(c);
}

void shunt_connection_open(const shunt_listener *from, int fd, bool has_place)
{
    shunt_pool *pool = from->pool;
    shunt_connection *c = calloc(1, offsetof(shunt_connection, peer) + from->protocol->size);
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
        shunt_connection_end(c, has_place ? "out of memory"
                                          : "there are as many connections as --max-connections and `ulimit -n` allow");
        shunt_connection_destroy(c);
    }
}

const char *shunt_connection_overstay(shunt_connection *c, int64_t now)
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
    const shunt_connection_list *queues = c->pool->queues;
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
void shunt_connection_hear_waiter(shunt_connection *c)
{
    shunt_pool *pool = c->pool;
    size_t room = budget_has(pool, pool->memory.budget / 2) ? SHARED_BYTES : SMALL_BYTES;
    size_t len = room > c->in.len ? shunt_stream_read(&c->peer.stream, pool->shared, room - c->in.len) : 0;
    c->peer.ticket.is_patient &= !c->peer.stream.ended;
    shunt_stream_put_off_end(&c->peer.stream);
    if (c->in.len + len > c->in.capacity && !resize(c, c->in.len + len)) {
        shunt_connection_end(c, "out of memory");
    } else if (c->in.len + len > 0) {
        memcpy(c->in.bytes + c->in.len, pool->shared, len);
        c->in.len = c->protocol->serve_urgent(&c->peer, c->in.bytes, c->in.len + len);
        send_replies(c);
    }
}
