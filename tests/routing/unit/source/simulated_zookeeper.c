#include "routing/unit/source/simulated_zookeeper.h"

#include <stdio.h>

#include "support/unit.h"

enum { NO_NODE = -101, UNIMPLEMENTED = -6 };

typedef struct znode {
    char *data;
    int64_t modified, children_modified;
    char path[];
} znode;

static void put_u32(shunt_buf *out, uint32_t value)
{
    shunt_buf_append(out, &(uint32_t){htobe32(value)}, sizeof value);
}

static void put_u64(shunt_buf *out, int64_t value)
{
    shunt_buf_append(out, &(uint64_t){htobe64((uint64_t)value)}, sizeof value);
}

static void put_text(shunt_buf *out, shunt_str text)
{
    put_u32(out, (uint32_t)text.len);
    shunt_buf_append(out, text.ptr, text.len);
}

static void send_frame(simulated_zookeeper *server, int32_t xid, int32_t code, shunt_buf *body)
{
    put_u32(&server->replies, (uint32_t)body->len + 16);
    put_u32(&server->replies, (uint32_t)xid);
    put_u64(&server->replies, server->zxid);
    put_u32(&server->replies, (uint32_t)code);
    shunt_buf_append(&server->replies, body->data, body->len);
    shunt_buf_fini(body);
}

/* Writes */

static void notify(simulated_zookeeper *server, const char *path)
{
    for (size_t at = 0; at < server->watches.len; at += strlen(server->watches.data + at) + 1) {
        shunt_str rest = shunt_str_of(path);
        if (shunt_str_strip_prefix(&rest, server->watches.data + at) && (rest.len == 0 || rest.ptr[0] == '/')) {
            shunt_buf body = {0};
            put_u64(&body, 3);
            put_text(&body, shunt_str_of(path));
            send_frame(server, SHUNT_ZK_EVENT_XID, 0, &body);
        }
    }
}

static shunt_str parent_of(shunt_str path)
{
    return (shunt_str){path.ptr, (size_t)((const char *)memrchr(path.ptr, '/', path.len) - path.ptr)};
}

static void touch_parent(simulated_zookeeper *server, shunt_str path)
{
    znode *parent = shunt_map_get(&server->znodes, parent_of(path));
    if (parent != NULL) {
        parent->children_modified = server->zxid;
    }
}

static void write_znode(simulated_zookeeper *server, shunt_str path, const char *data)
{
    znode *node = shunt_map_get(&server->znodes, path);
    server->zxid++;
    if (node == NULL) {
        node = calloc(1, sizeof *node + path.len + 1);
        assert_non_null(node);
        assert_true(
            shunt_map_put(&server->znodes, (shunt_str){memcpy(node->path, path.ptr, path.len), path.len}, node));
        touch_parent(server, path);
    }
    free(node->data);
    node->data = strdup(data);
    node->modified = server->zxid;
    notify(server, node->path);
}

void simulated_put(simulated_zookeeper *server, const char *path, const char *data)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;) {
        shunt_str parent = {path, (size_t)(slash - path)};
        if (shunt_map_get(&server->znodes, parent) == NULL) {
            write_znode(server, parent, "");
        }
    }
    write_znode(server, shunt_str_of(path), data);
}

void simulated_delete(simulated_zookeeper *server, const char *path)
{
    znode *node = shunt_map_remove(&server->znodes, (shunt_str){path, strlen(path)});
    if (node != NULL) {
        server->zxid++;
        touch_parent(server, (shunt_str){path, strlen(path)});
        notify(server, path);
        free(node->data);
        free(node);
    }
}

/* Requests */

static void put_stat(shunt_buf *out, const znode *node)
{
    const int64_t longs[] = {0, node->modified, 0, 0, 0, 0};
    for (size_t i = 0; i < SHUNT_COUNT(longs); i++) {
        put_u64(out, longs[i]);
    }
    put_u32(out, 0);
    put_u32(out, (uint32_t)strlen(node->data));
    put_u32(out, 0);
    put_u64(out, node->children_modified);
}

static void put_children(const simulated_zookeeper *server, shunt_str folder, shunt_buf *out)
{
    uint32_t count = 0;
    put_u32(out, 0);
    for (size_t i = 0; i < server->znodes.count; i++) {
        shunt_str path = server->znodes.entries[i].key;
        if (shunt_str_equal(parent_of(path), folder)) {
            put_text(out, shunt_str_of(path.ptr + folder.len + 1));
            count++;
        }
    }
    shunt_store_be32(out->data, count);
}

static void put_batch_header(shunt_buf *out, int32_t op, bool is_end)
{
    put_u32(out, (uint32_t)op);
    shunt_buf_putc(out, (char)is_end);
    put_u32(out, 0);
}

/* Returns the bytes of data that it asks for. Without `out`, it only counts those. */
static size_t read_batch(simulated_zookeeper *server, shunt_reader in, shunt_buf *out)
{
    size_t bytes = 0;
    while (shunt_reader_be32(&in) == SHUNT_ZK_GET) {
        shunt_reader_take(&in, 5);
        const znode *node = shunt_map_get(&server->znodes, shunt_reader_sized(&in));
        shunt_reader_u8(&in);
        bytes += node != NULL ? strlen(node->data) : 0;
        if (out == NULL) {
            continue;
        }
        server->reads++;
        put_batch_header(out, node != NULL ? SHUNT_ZK_GET : -1, false);
        if (node != NULL) {
            put_text(out, shunt_str_of(node->data));
            put_stat(out, node);
        } else {
            put_u32(out, (uint32_t)NO_NODE);
        }
    }
    assert_true(in.left == 5 && !in.failed);
    if (out != NULL) {
        put_batch_header(out, -1, true);
    }
    return bytes;
}

static int32_t answer(simulated_zookeeper *server, int32_t op, shunt_reader in, shunt_buf *out)
{
    if (server->is_old && (op == SHUNT_ZK_BATCH || op == SHUNT_ZK_WATCH)) {
        return UNIMPLEMENTED;
    }
    if (op == SHUNT_ZK_BATCH) {
        read_batch(server, in, out);
        return 0;
    }
    shunt_str path = shunt_reader_sized(&in);
    const znode *node = shunt_map_get(&server->znodes, path);
    if (op == SHUNT_ZK_WATCH) {
        shunt_buf_append(&server->watches, path.ptr, path.len);
        shunt_buf_putc(&server->watches, '\0');
    } else if (op == SHUNT_ZK_STAT || op == SHUNT_ZK_LIST) {
        if (node == NULL) {
            return NO_NODE;
        }
        if (op == SHUNT_ZK_LIST) {
            put_children(server, path, out);
        }
        put_stat(out, node);
    }
    return 0;
}

static shunt_reader unanswered(const simulated_zookeeper *server)
{
    return shunt_reader_over(
        (shunt_str){server->requests.data + server->requests_taken, server->requests.len - server->requests_taken});
}

static void answer_next(simulated_zookeeper *server)
{
    shunt_reader all = unanswered(server);
    shunt_reader in = shunt_reader_over(shunt_reader_sized(&all));
    server->requests_taken += 4 + in.left;
    server->largest_request = SHUNT_MAX(server->largest_request, in.left);
    if (!server->has_session) {
        static const char accepted[40] = {[3] = 36, [9] = 1, [23] = 16};
        shunt_buf_append(&server->replies, accepted, sizeof accepted);
        server->has_session = true;
        return;
    }
    if (server->before_request != NULL) {
        server->before_request(server->context);
    }
    int32_t xid = (int32_t)shunt_reader_be32(&in);
    int32_t op = (int32_t)shunt_reader_be32(&in);
    shunt_buf body = {0};
    int32_t code = answer(server, op, in, &body);
    send_frame(server, xid, code, &body);
}

/* The transport */

static shunt_status take_bytes(void *context, shunt_str bytes, shunt_error *err)
{
    (void)err;
    simulated_zookeeper *server = context;
    shunt_buf_append(&server->requests, bytes.ptr, bytes.len);
    size_t owed = 0;
    for (shunt_reader all = unanswered(server); server->has_session && all.left > 0;) {
        shunt_reader in = shunt_reader_over(shunt_reader_sized(&all));
        shunt_reader_be32(&in);
        owed += shunt_reader_be32(&in) == SHUNT_ZK_BATCH ? read_batch(server, in, NULL) : 0;
    }
    server->most_owed = SHUNT_MAX(server->most_owed, owed);
    return SHUNT_OK;
}

static shunt_status give_bytes(void *context, void *to, size_t room, int wait_ms, size_t *got, shunt_error *err)
{
    (void)wait_ms;
    simulated_zookeeper *server = context;
    if (server->replies_taken == server->replies.len && server->requests_taken < server->requests.len) {
        server->replies_taken = server->replies.len = 0;
        answer_next(server);
    }
    size_t piece = (size_t)1 << shunt_random_below(&server->random, 17);
    *got = SHUNT_MIN(SHUNT_MIN(room, piece), server->replies.len - server->replies_taken);
    if (server->cut_after != 0 && *got >= server->cut_after) {
        server->cut_after = 0;
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the connection was closed");
    }
    server->cut_after -= server->cut_after != 0 ? *got : 0;
    if (*got > 0) {
        memcpy(to, server->replies.data + server->replies_taken, *got);
    }
    server->replies_taken += *got;
    return SHUNT_OK;
}

static void hang_up(void *context)
{
    simulated_zookeeper *server = context;
    shunt_buf_fini(&server->requests);
    shunt_buf_fini(&server->replies);
    shunt_buf_fini(&server->watches);
    server->requests_taken = server->replies_taken = 0;
    server->has_session = false;
}

shunt_zk_session *simulated_connect(simulated_zookeeper *server, shunt_error *err)
{
    static shunt_zk_traffic traffic;
    shunt_zk_session *session;
    shunt_zk_session_options options = {.timeout_ms = 30000, .traffic = &traffic};
    shunt_zk_transport transport = {take_bytes, give_bytes, hang_up, server};
    return shunt_zk_open(transport, &options, 1000, &session, err) == SHUNT_OK ? session : NULL;
}

void simulated_fini(simulated_zookeeper *server)
{
    for (size_t i = 0; i < server->znodes.count; i++) {
        znode *node = server->znodes.entries[i].value;
        free(node->data);
        free(node);
    }
    shunt_map_fini(&server->znodes);
}
