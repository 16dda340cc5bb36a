#include "routing/zookeeper/codec.h"

enum {
    CODE_UNIMPLEMENTED = -6,
    CODE_NO_NODE = -101,
    CODE_NO_AUTH = -102,
    CODE_SESSION_EXPIRED = -112,
    CODE_AUTH_FAILED = -115,
    CODE_LOGIN_REQUIRED = -124,
    CODE_THROTTLED = -127
};

enum { PASSWORD_BYTES = 16, PERSISTENT_RECURSIVE = 1, NO_OP = -1, STAT_BYTES = 68 };

/* Requests */

static void put_u32(shunt_buf *out, uint32_t value)
{
    char bytes[sizeof value];
    shunt_store_be32(bytes, value);
    shunt_buf_put(out, bytes, sizeof bytes);
}

static void put_string(shunt_buf *out, shunt_str text)
{
    put_u32(out, (uint32_t)text.len);
    shunt_buf_put(out, text.ptr, text.len);
}

static void put_flag(shunt_buf *out, bool flag)
{
    shunt_buf_put(out, &(char){flag}, 1);
}

static void begin_frame(shunt_buf *out, int32_t xid, shunt_zk_op op)
{
    put_u32(out, 0);
    put_u32(out, (uint32_t)xid);
    put_u32(out, (uint32_t)op);
}

static void end_frame(shunt_buf *out, size_t start)
{
    if (!out->failed) {
        shunt_store_be32(out->data + start, (uint32_t)(out->len - start - sizeof(uint32_t)));
    }
}

void shunt_zk_encode_connect(shunt_buf *out, int32_t timeout_ms)
{
    static const char zeros[PASSWORD_BYTES];
    size_t start = out->len;
    shunt_buf_put(out, zeros, 4 + 4 + 8); /* the length, the protocol's version, and the last zxid seen */
    put_u32(out, (uint32_t)timeout_ms);
    shunt_buf_put(out, zeros, 8); /* no session to resume */
    put_string(out, (shunt_str){zeros, sizeof zeros});
    put_flag(out, false); /* a read-only server is cut off from its quorum, and may be behind */
    end_frame(out, start);
}

void shunt_zk_encode_request(shunt_buf *out, int32_t xid, shunt_zk_op op, shunt_str argument)
{
    size_t start = out->len;
    begin_frame(out, xid, op);
    if (op == SHUNT_ZK_LOGIN) {
        put_u32(out, 0);
        put_string(out, SHUNT_STR("digest"));
    }
    if (op != SHUNT_ZK_PING && op != SHUNT_ZK_CLOSE) {
        put_string(out, argument);
    }
    if (op == SHUNT_ZK_WATCH) {
        put_u32(out, PERSISTENT_RECURSIVE);
    } else if (op == SHUNT_ZK_STAT || op == SHUNT_ZK_GET || op == SHUNT_ZK_LIST) {
        put_flag(out, false); /* no watch of its own */
    }
    end_frame(out, start);
}

static void put_batch_header(shunt_buf *out, int32_t op)
{
    put_u32(out, (uint32_t)op);
    put_flag(out, op == NO_OP);
    put_u32(out, UINT32_MAX);
}

void shunt_zk_encode_batch(shunt_buf *out, int32_t xid, shunt_str folder, const char *const *names, size_t count)
{
    size_t start = out->len;
    begin_frame(out, xid, SHUNT_ZK_BATCH);
    for (size_t i = 0; i < count; i++) {
        size_t len = strlen(names[i]);
        put_batch_header(out, SHUNT_ZK_GET);
        put_u32(out, (uint32_t)(folder.len + 1 + len));
        shunt_buf_put(out, folder.ptr, folder.len);
        shunt_buf_put(out, "/", 1);
        shunt_buf_put(out, names[i], len);
        put_flag(out, false);
    }
    put_batch_header(out, NO_OP);
    end_frame(out, start);
}

/* Replies */

static shunt_status check_whole(const shunt_reader *in, const char *what, shunt_error *err)
{
    return in->failed ? shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the server sent a malformed %s", what) : SHUNT_OK;
}

static shunt_str take_string(shunt_reader *in)
{
    uint32_t len = shunt_reader_be32(in);
    return shunt_reader_take(in, len == UINT32_MAX ? 0 : len);
}

shunt_status shunt_zk_decode_connect(shunt_str frame, int32_t *timeout_ms, shunt_error *err)
{
    shunt_reader in = shunt_reader_over(frame);
    uint32_t version = shunt_reader_be32(&in);
    *timeout_ms = (int32_t)shunt_reader_be32(&in);
    shunt_reader_be64(&in);
    take_string(&in);
    if (in.failed || version != 0) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "what answers there is not ZooKeeper");
    }
    return *timeout_ms > 0 ? SHUNT_OK : shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the server refused a session");
}

shunt_status shunt_zk_decode_header(shunt_reader *in, shunt_zk_header *out, shunt_error *err)
{
    out->xid = (int32_t)shunt_reader_be32(in);
    out->zxid = (int64_t)shunt_reader_be64(in);
    out->code = (int32_t)shunt_reader_be32(in);
    return check_whole(in, "reply", err);
}

shunt_status shunt_zk_decode_event(shunt_reader *in, shunt_str *path, shunt_error *err)
{
    shunt_reader_take(in, 4 + 4); /* what happened, and the session's state */
    *path = take_string(in);
    return check_whole(in, "event", err);
}

static shunt_status take_failure(int32_t code, shunt_zk_result *out, shunt_error *err)
{
    switch (code) {
    case CODE_NO_NODE:
        out->outcome = SHUNT_ZK_ABSENT;
        return SHUNT_OK;
    case CODE_NO_AUTH:
        out->outcome = SHUNT_ZK_DENIED;
        return SHUNT_OK;
    case CODE_UNIMPLEMENTED:
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED,
                          "this ZooKeeper is older than 3.6; shunt needs its batched reads and persistent watches");
    case CODE_AUTH_FAILED:
    case CODE_LOGIN_REQUIRED:
        return shunt_fail(err, SHUNT_ERR_DENIED, "the server may not be used");
    case CODE_SESSION_EXPIRED:
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the session expired");
    case CODE_THROTTLED:
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the server is overloaded, and turned a read away");
    default:
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the server failed with ZooKeeper's error %d", (int)code);
    }
}

static void take_stat(shunt_reader *in, shunt_zk_result *out)
{
    shunt_str stat = shunt_reader_take(in, STAT_BYTES);
    if (stat.len > 0) {
        out->modified = (int64_t)shunt_load_be64(stat.ptr + 8);
        out->created_ms = (int64_t)shunt_load_be64(stat.ptr + 16);
        out->size = shunt_load_be32(stat.ptr + 52);
        out->children_modified = (int64_t)shunt_load_be64(stat.ptr + 60);
    }
}

static shunt_str take_names(shunt_reader *in)
{
    uint32_t count = shunt_reader_be32(in);
    const char *start = in->at;
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        shunt_reader_sized(in);
    }
    return shunt_reader_since(in, start);
}

shunt_status shunt_zk_decode_result(shunt_reader *in, shunt_zk_op op, int32_t code, shunt_zk_result *out,
                                    shunt_error *err)
{
    *out = (shunt_zk_result){.outcome = SHUNT_ZK_FOUND};
    if (code != 0) {
        return take_failure(code, out, err);
    }
    if (op == SHUNT_ZK_GET || op == SHUNT_ZK_LIST) {
        out->data = op == SHUNT_ZK_GET ? take_string(in) : take_names(in);
    }
    if (op == SHUNT_ZK_GET || op == SHUNT_ZK_LIST || op == SHUNT_ZK_STAT) {
        take_stat(in, out);
    }
    return check_whole(in, "reply", err);
}

shunt_status shunt_zk_decode_batched(shunt_reader *in, shunt_zk_result *out, shunt_error *err)
{
    int32_t op = (int32_t)shunt_reader_be32(in);
    bool is_end = shunt_reader_u8(in) != 0;
    shunt_reader_be32(in);
    int32_t code = op == NO_OP ? (int32_t)shunt_reader_be32(in) : 0;
    if (is_end || (op != SHUNT_ZK_GET && code == 0)) {
        shunt_reader_fail(in);
        code = 0;
    }
    return shunt_zk_decode_result(in, SHUNT_ZK_GET, code, out, err);
}

bool shunt_zk_next_name(shunt_str *names, shunt_str *name)
{
    shunt_reader in = shunt_reader_over(*names);
    *name = shunt_reader_sized(&in);
    *names = (shunt_str){in.at, in.left};
    return !in.failed;
}
