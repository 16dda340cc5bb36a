#include "routing/zookeeper/fetch.h"

#include "routing/limits.h"

enum {
    BATCHES_IN_FLIGHT = 4,
    BATCH_BYTES = SHUNT_ZK_WINDOW_BYTES / BATCHES_IN_FLIGHT,
    MAX_BATCH_READS = 1000,
    MAX_REQUEST_BYTES = 128 << 10, /* a server drops a client whose request passes jute.maxbuffer, 1 MB by default */
    FRAMING_BYTES = 81,            /* of each result, and more than that of each read */
    FIRST_GUESS_BYTES = 8 << 10
};

typedef struct batch {
    size_t count, bytes;
} batch;

typedef struct window {
    const shunt_zk_fetch *fetch;
    batch batches[BATCHES_IN_FLIGHT]; /* a ring */
    size_t opened, closed;            /* how many batches were sent, and taken */
    size_t sent, taken;               /* the same in reads */
    size_t bytes;                     /* expected of those in flight */
    size_t guess;                     /* for a read without a hint: the mean of the last batch */
} window;

static batch plan_batch(const window *w)
{
    const shunt_zk_fetch *fetch = w->fetch;
    batch planned = {0};
    size_t request_bytes = 0;
    for (size_t at = w->sent; at < fetch->count; at++, planned.count++) {
        shunt_zk_hint hint = fetch->hints != NULL ? fetch->hints[at] : (shunt_zk_hint){0};
        size_t bytes = hint.size > 0 ? (size_t)hint.size + FRAMING_BYTES : w->guess;
        request_bytes += FRAMING_BYTES + fetch->folder.len + strlen(fetch->names[at]);
        bool is_full = planned.count >= MAX_BATCH_READS || planned.bytes + bytes > BATCH_BYTES ||
                       request_bytes > MAX_REQUEST_BYTES;
        if (is_full && planned.count > 0 && !hint.with_former) {
            break;
        }
        planned.bytes += bytes;
    }
    return planned;
}

/* A batch that is larger than the whole window goes alone. */
static void send_batches(shunt_zk_session *session, window *w)
{
    while (w->sent < w->fetch->count && w->opened - w->closed < BATCHES_IN_FLIGHT) {
        batch next = plan_batch(w);
        if (w->bytes > 0 && w->bytes + next.bytes > SHUNT_ZK_WINDOW_BYTES) {
            return;
        }
        shunt_zk_request_batch(session, w->fetch->folder, w->fetch->names + w->sent, next.count);
        w->batches[w->opened++ % BATCHES_IN_FLIGHT] = next;
        w->sent += next.count;
        w->bytes += next.bytes;
    }
}

static shunt_status take_batch(shunt_zk_session *session, window *w, shunt_error *err)
{
    shunt_zk_reply reply;
    if (shunt_zk_await(session, SHUNT_ZK_BATCH, &reply, err) != SHUNT_OK) {
        return err->status;
    }
    batch taken = w->batches[w->closed++ % BATCHES_IN_FLIGHT];
    w->bytes -= taken.bytes;
    if (w->fetch->hints == NULL) {
        w->guess = SHUNT_MAX(reply.batch.left / SHUNT_MAX(taken.count, 1), FRAMING_BYTES);
    }
    for (size_t i = 0; i < taken.count; i++) {
        shunt_zk_result result;
        if (shunt_zk_decode_batched(&reply.batch, &result, err) != SHUNT_OK ||
            w->fetch->take(w->fetch->context, w->taken++, &result, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_zk_fetch_data(shunt_zk_session *session, const shunt_zk_fetch *fetch, shunt_error *err)
{
    window w = {.fetch = fetch, .guess = FIRST_GUESS_BYTES};
    while (w.taken < fetch->count) {
        send_batches(session, &w);
        if (take_batch(session, &w, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

static shunt_status request_one(shunt_zk_session *session, shunt_zk_op op, shunt_str folder, const char *name,
                                shunt_buf *path, shunt_error *err)
{
    shunt_buf_clear(path);
    shunt_buf_printf(path, "%.*s/%s", (int)folder.len, folder.ptr, name);
    shunt_zk_request(session, op, shunt_buf_str(path));
    return path->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

shunt_status shunt_zk_fetch_each(shunt_zk_session *session, shunt_zk_op op, const shunt_zk_fetch *fetch,
                                 shunt_error *err)
{
    shunt_buf path = {0};
    bool ok = true;
    for (size_t sent = 0, taken = 0; ok && taken < fetch->count; taken++) {
        if (sent - taken <= SHUNT_ZK_WINDOW_REQUESTS / 2) { /* refilled by halves, so that requests share packets */
            for (; ok && sent < fetch->count && sent - taken < SHUNT_ZK_WINDOW_REQUESTS; sent++) {
                ok = request_one(session, op, fetch->folder, fetch->names[sent], &path, err) == SHUNT_OK;
            }
        }
        shunt_zk_reply reply;
        ok = ok && shunt_zk_await(session, op, &reply, err) == SHUNT_OK &&
             fetch->take(fetch->context, taken, &reply.result, err) == SHUNT_OK;
    }
    shunt_buf_fini(&path);
    return ok ? SHUNT_OK : err->status;
}
