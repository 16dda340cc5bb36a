#include "routing/zookeeper/session.h"

#include <assert.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "routing/limits.h"

enum {
    LENGTH_BYTES = 4,
    MAX_HANDSHAKE_BYTES = 256,
    READ_BYTES = 64 << 10,
    MOST_TRUSTED_BYTES = 8 << 20, /* of a frame's length, before its bytes have come */
    KEPT_BYTES = 4 * READ_BYTES,  /* an idle session gives a larger buffer back */
    READS_PER_WAIT = 64           /* so that an endless stream of events cannot keep us from acting on them */
};

struct shunt_zk_session {
    shunt_zk_transport transport;
    shunt_zk_session_options options; /* with the time-out that was granted */
    void (*on_event)(void *context, shunt_str path);
    void *listener;
    shunt_buf out, in;
    size_t taken; /* of `in` */
    size_t max_frame_bytes;
    uint32_t requested, answered;
    int64_t sent_ms;
    bool is_sound; /* no call has failed */
};

/* Numbers below 1 have meanings of their own. */
static int32_t xid_of(uint32_t request)
{
    return (int32_t)(request % INT32_MAX) + 1;
}

static shunt_status flush(shunt_zk_session *session, shunt_error *err)
{
    if (session->out.failed) {
        return shunt_fail_memory(err);
    }
    shunt_str bytes = {session->out.data, session->out.len};
    if (bytes.len == 0) {
        return SHUNT_OK;
    }
    session->out.len = 0;
    session->sent_ms = shunt_clock_steady_ms();
    return session->transport.send(session->transport.context, bytes, err);
}

/* How many bytes the next frame takes, with its length; at least enough to learn that. */
static size_t frame_bytes(const shunt_zk_session *session)
{
    bool has_length = session->in.len - session->taken >= LENGTH_BYTES;
    return LENGTH_BYTES + (has_length ? (size_t)shunt_load_be32(session->in.data + session->taken) : 0);
}

static bool take_frame(shunt_zk_session *session, shunt_str *frame)
{
    size_t size = frame_bytes(session);
    if (session->in.len - session->taken < size) {
        return false;
    }
    *frame = (shunt_str){session->in.data + session->taken + LENGTH_BYTES, size - LENGTH_BYTES};
    session->taken += size;
    return true;
}

/* Reads towards the end of a frame that is not whole yet. */
static shunt_status fill(shunt_zk_session *session, int wait_ms, size_t *got, shunt_error *err)
{
    shunt_buf *in = &session->in;
    size_t size = frame_bytes(session);
    if (size - LENGTH_BYTES > session->max_frame_bytes) {
        return session->max_frame_bytes == MAX_HANDSHAKE_BYTES
                   ? shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "what answers there is not ZooKeeper, or demands TLS")
                   : shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "a reply of %zu bytes exceeds the limit of %zu",
                                size - LENGTH_BYTES, session->max_frame_bytes);
    }
    if (session->taken > 0) {
        in->len -= session->taken;
        memmove(in->data, in->data + session->taken, in->len);
        session->taken = 0;
    }
    size_t room = SHUNT_MAX(SHUNT_MIN(size - in->len, in->len + MOST_TRUSTED_BYTES), READ_BYTES);
    char *to = shunt_buf_reserve(in, room);
    if (to == NULL) {
        return shunt_fail_memory(err);
    }
    if (session->transport.receive(session->transport.context, to, room, wait_ms, got, err) != SHUNT_OK) {
        return err->status;
    }
    in->len += *got;
    session->options.traffic->bytes += *got;
    return SHUNT_OK;
}

/* The wait is for each piece, so a large reply over a slow link is not cut. */
static shunt_status await_frame(shunt_zk_session *session, int wait_ms, shunt_str *frame, shunt_error *err)
{
    for (size_t got = 0; !take_frame(session, frame);) {
        if (fill(session, wait_ms, &got, err) != SHUNT_OK) {
            return err->status;
        }
        if (got == 0) {
            return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "no answer within %d s", (wait_ms + 999) / 1000);
        }
    }
    return SHUNT_OK;
}

/* Reads a frame's header, and passes it on if it is an event. */
static shunt_status open_frame(shunt_zk_session *session, shunt_reader *in, shunt_zk_header *header, shunt_error *err)
{
    shunt_str path = {0};
    if (shunt_zk_decode_header(in, header, err) != SHUNT_OK ||
        (header->xid == SHUNT_ZK_EVENT_XID && shunt_zk_decode_event(in, &path, err) != SHUNT_OK)) {
        return err->status;
    }
    if (path.len > 0 && session->on_event != NULL) {
        session->on_event(session->listener, path);
    }
    return SHUNT_OK;
}

static shunt_status fail_out_of_turn(int32_t xid, shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the server answered request %d out of turn", (int)xid);
}

static shunt_status await_xid(shunt_zk_session *session, int32_t xid, shunt_zk_op op, shunt_zk_reply *out,
                              shunt_error *err)
{
    session->is_sound = false;
    if (flush(session, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_zk_header header = {.xid = SHUNT_ZK_EVENT_XID};
    while (header.xid == SHUNT_ZK_EVENT_XID) {
        shunt_str frame = {0};
        if (await_frame(session, session->options.timeout_ms / 3 * 2 + 1, &frame, err) != SHUNT_OK) {
            return err->status;
        }
        out->batch = shunt_reader_over(frame);
        if (open_frame(session, &out->batch, &header, err) != SHUNT_OK) {
            return err->status;
        }
    }
    if (header.xid != xid) {
        return fail_out_of_turn(header.xid, err);
    }
    out->zxid = header.zxid;
    shunt_status status = shunt_zk_decode_result(&out->batch, op, header.code, &out->result, err);
    session->is_sound = status == SHUNT_OK;
    return status;
}

/* For the requests that have a number of their own. */
static shunt_status ask_special(shunt_zk_session *session, int32_t xid, shunt_zk_op op, const char *argument,
                                shunt_error *err)
{
    shunt_zk_reply reply;
    shunt_zk_encode_request(&session->out, xid, op, shunt_str_of(argument));
    return await_xid(session, xid, op, &reply, err);
}

static shunt_status shake_hands(shunt_zk_session *session, int handshake_ms, shunt_error *err)
{
    shunt_str frame = {0};
    shunt_zk_encode_connect(&session->out, session->options.timeout_ms);
    if (flush(session, err) != SHUNT_OK || await_frame(session, handshake_ms, &frame, err) != SHUNT_OK ||
        shunt_zk_decode_connect(frame, &session->options.timeout_ms, err) != SHUNT_OK) {
        return err->status;
    }
    session->max_frame_bytes = SHUNT_ZK_MAX_REPLY_BYTES;
    session->is_sound = true;
    const char *login = session->options.login;
    return login != NULL ? ask_special(session, SHUNT_ZK_LOGIN_XID, SHUNT_ZK_LOGIN, login, err) : SHUNT_OK;
}

shunt_status shunt_zk_open(shunt_zk_transport transport, const shunt_zk_session_options *options, int handshake_ms,
                           shunt_zk_session **out, shunt_error *err)
{
    shunt_zk_session *session = *out = malloc(sizeof *session);
    if (session == NULL) {
        transport.close(transport.context);
        return shunt_fail_memory(err);
    }
    *session = (shunt_zk_session){.transport = transport, .options = *options, .max_frame_bytes = MAX_HANDSHAKE_BYTES};
    if (shake_hands(session, handshake_ms, err) != SHUNT_OK) {
        shunt_zk_close(session);
        *out = NULL;
        return err->status;
    }
    return SHUNT_OK;
}

void shunt_zk_close(shunt_zk_session *session)
{
    if (session == NULL) {
        return;
    }
    if (session->is_sound) { /* a courtesy: if it does not arrive, the session expires */
        shunt_error ignored;
        shunt_buf_clear(&session->out);
        shunt_zk_request(session, SHUNT_ZK_CLOSE, (shunt_str){0});
        flush(session, &ignored);
    }
    session->transport.close(session->transport.context);
    shunt_buf_fini(&session->out);
    shunt_buf_fini(&session->in);
    free(session);
}

void shunt_zk_listen(shunt_zk_session *session, void (*on_event)(void *context, shunt_str path), void *context)
{
    session->on_event = on_event;
    session->listener = context;
}

void shunt_zk_request(shunt_zk_session *session, shunt_zk_op op, shunt_str path)
{
    session->options.traffic->requests++;
    shunt_zk_encode_request(&session->out, xid_of(session->requested++), op, path);
}

void shunt_zk_request_batch(shunt_zk_session *session, shunt_str folder, const char *const *names, size_t count)
{
    session->options.traffic->requests++;
    shunt_zk_encode_batch(&session->out, xid_of(session->requested++), folder, names, count);
}

shunt_status shunt_zk_await(shunt_zk_session *session, shunt_zk_op op, shunt_zk_reply *out, shunt_error *err)
{
    assert(session->answered != session->requested);
    return await_xid(session, xid_of(session->answered++), op, out, err);
}

shunt_status shunt_zk_ask(shunt_zk_session *session, shunt_zk_op op, shunt_str path, shunt_zk_reply *out,
                          shunt_error *err)
{
    assert(session->answered == session->requested);
    shunt_zk_request(session, op, path);
    return shunt_zk_await(session, op, out, err);
}

/* Returns how many frames were whole, or -1. */
static int pass_on_events(shunt_zk_session *session, shunt_error *err)
{
    int count = 0;
    for (shunt_str frame; take_frame(session, &frame); count++) {
        shunt_reader in = shunt_reader_over(frame);
        shunt_zk_header header;
        if (open_frame(session, &in, &header, err) != SHUNT_OK ||
            (header.xid != SHUNT_ZK_EVENT_XID && fail_out_of_turn(header.xid, err) != SHUNT_OK)) {
            return -1;
        }
    }
    return count;
}

shunt_status shunt_zk_wait(shunt_zk_session *session, int64_t wait_ms, shunt_error *err)
{
    assert(session->answered == session->requested);
    int64_t to_ping = session->sent_ms + session->options.timeout_ms / 3 - shunt_clock_steady_ms();
    if (to_ping <= 0) {
        return ask_special(session, SHUNT_ZK_PING_XID, SHUNT_ZK_PING, NULL, err);
    }
    session->is_sound = false;
    wait_ms = SHUNT_MAX(SHUNT_MIN(wait_ms, to_ping), 0);
    size_t got = 1;
    for (int reads = 0; got > 0 && reads < READS_PER_WAIT; reads++) {
        int events = pass_on_events(session, err);
        wait_ms = events > 0 || reads > 0 ? 0 : wait_ms;
        if (events < 0 || fill(session, (int)wait_ms, &got, err) != SHUNT_OK) {
            return err->status;
        }
    }
    if (wait_ms > 0 && session->in.len == 0 && session->in.capacity + session->out.capacity > KEPT_BYTES) {
        shunt_buf_fini(&session->in);
        shunt_buf_fini(&session->out);
    }
    session->is_sound = true;
    return SHUNT_OK;
}
