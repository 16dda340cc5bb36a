#include "routing/source/zk_session.h"

#include <assert.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <zookeeper/zookeeper.h>

#include "common/base/clock.h"

#define CONNECTION_LOST "the connection was lost"

enum {
    PROBE_AFTER_MS = 300,
    CONNECT_MS = 10000,
    NEXT_HOST_MS = 3000,
    /* A packet and a wake-up for each znode would cost several times what the router spends on it. So with this many
     * requests in flight, they go out together, and we nap while their replies gather. */
    BURST = 64,
    NAP_MS = 2
};

typedef struct answer {
    int code;
    struct Stat stat;
    shunt_buf data;
} answer;

struct shunt_zk_session {
    shunt_cluster *cluster;
    shunt_zookeeper_stats *stats;
    zhandle_t *handle;
    int fd; /* the client's socket, or -1 */
    bool connected;
    const char *end; /* why the session is over, or NULL */

    uint64_t sent, answered, received;
    unsigned held_back; /* requests that wait in the corked socket */
    answer answers[SHUNT_ZK_WINDOW];
    shunt_buf data; /* of the last reply */
    shunt_buf events;
};

static void on_event(zhandle_t *handle, int type, int state, const char *path, void *context)
{
    shunt_zk_session *session = context;
    (void)handle;
    if (type != ZOO_SESSION_EVENT) {
        shunt_buf_append(&session->events, path, strlen(path) + 1);
    } else if (state == ZOO_CONNECTED_STATE) {
        session->connected = true;
    } else if (state == ZOO_AUTH_FAILED_STATE) {
        session->end = "ZooKeeper refused the digest login";
    } else if (session->connected && session->end == NULL) {
        session->end = state == ZOO_EXPIRED_SESSION_STATE ? "the session expired" : CONNECTION_LOST;
    }
}

/* Completions come in the order of the requests. */
static void deliver(const void *context, int code, const struct Stat *stat, shunt_buf data)
{
    shunt_zk_session *session = (shunt_zk_session *)context;
    session->answers[session->answered++ % SHUNT_ZK_WINDOW] =
        (answer){code, code == ZOK && stat != NULL ? *stat : (struct Stat){0}, data};
}

static void on_data(int code, const char *value, int len, const struct Stat *stat, const void *context)
{
    shunt_buf data = {0};
    if (code == ZOK && len > 0) {
        shunt_buf_append(&data, value, (size_t)len);
    }
    deliver(context, code, stat, data);
}

static void on_stat(int code, const struct Stat *stat, const void *context)
{
    deliver(context, code, stat, (shunt_buf){0});
}

static void on_children(int code, const struct String_vector *names, const struct Stat *stat, const void *context)
{
    shunt_buf data = {0};
    for (int i = 0; code == ZOK && names != NULL && i < names->count; i++) {
        shunt_buf_append(&data, names->data[i], strlen(names->data[i]) + 1);
    }
    deliver(context, code, stat, data);
}

static void on_synced(int code, const char *path, const void *context)
{
    (void)path;
    deliver(context, code, NULL, (shunt_buf){0});
}

static shunt_status fail_code(int code, shunt_error *err)
{
    switch (code) {
    case ZSESSIONCLOSEDREQUIRESASLAUTH:
        return shunt_fail(err, SHUNT_ERR_DENIED, "the server demands SASL, which this ZooKeeper client lacks");
    case ZAUTHFAILED:
        return shunt_fail(err, SHUNT_ERR_DENIED, "ZooKeeper refused the digest login");
    case ZCONNECTIONLOSS:
    case ZINVALIDSTATE:
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, CONNECTION_LOST);
    default:
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the ZooKeeper client says: %s", zerror(code));
    }
}

static shunt_status fail_ended(const shunt_zk_session *session, shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s", session->end);
}

static shunt_status fail_no_session(int verdict, shunt_error *err)
{
    if (verdict != 0) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE,
                          "cannot connect: %s. Give ZooKeeper's plain client port: this client has no TLS or SASL",
                          strerror(verdict));
    }
    return shunt_fail(
        err, SHUNT_ERR_UNAVAILABLE,
        "the port is open, but gave no session in %d s. It may not be ZooKeeper, lack a quorum, or demand "
        "TLS or SASL, which this client lacks",
        CONNECT_MS / 1000);
}

/* Takes the result of a call that drives the client, and returns whether it got anywhere. */
static bool note_progress(shunt_zk_session *session, int code)
{
    if (code != ZOK && code != ZNOTHING) { /* the client has closed the socket */
        session->fd = -1;
        session->end = session->connected && session->end == NULL ? CONNECTION_LOST : session->end;
    }
    return code == ZOK;
}

/* Reads one reply or event, if it is there. */
static bool read_packet(shunt_zk_session *session)
{
    return session->end == NULL && note_progress(session, zookeeper_process(session->handle, ZOOKEEPER_READ));
}

static void set_cork(const shunt_zk_session *session, int on)
{
    setsockopt(session->fd, IPPROTO_TCP, TCP_CORK, &on, sizeof on);
}

static void release_requests(shunt_zk_session *session)
{
    if (session->held_back > 0) {
        set_cork(session, 0);
        session->held_back = 0;
    }
}

/* Once the session is over the client is left alone, or it would connect again. */
shunt_status shunt_zk_wait(shunt_zk_session *session, int64_t wait_ms, shunt_error *err)
{
    struct pollfd socket = {0};
    struct timeval due = {0};
    int interest = 0;
    if (session->end != NULL ||
        !note_progress(session, zookeeper_interest(session->handle, &socket.fd, &interest, &due))) {
        return shunt_cluster_wait(session->cluster, 0, err);
    }
    session->fd = socket.fd;
    socket.events = (short)((interest & ZOOKEEPER_READ ? POLLIN : 0) | (interest & ZOOKEEPER_WRITE ? POLLOUT : 0));
    wait_ms = SHUNT_MIN(wait_ms, due.tv_sec * 1000 + due.tv_usec / 1000 + 1);
    shunt_status status = shunt_cluster_wait_for(session->cluster, &socket, wait_ms, err);
    if (socket.revents != 0) {
        int ready = (socket.revents & ~POLLOUT ? ZOOKEEPER_READ : 0) | (socket.revents & ~POLLIN ? ZOOKEEPER_WRITE : 0);
        note_progress(session, zookeeper_process(session->handle, ready));
    }
    return status;
}

static shunt_status await_session(shunt_zk_session *session, shunt_str hosts, shunt_error *err)
{
    int64_t start = shunt_clock_steady_ms();
    /* The client would give one silent host two thirds of the session's time-out. */
    int64_t next_host_ms = memchr(hosts.ptr, ',', hosts.len) != NULL ? NEXT_HOST_MS : INT64_MAX;
    int verdict = -1;
    shunt_status status = SHUNT_OK;
    while (status == SHUNT_OK && !session->connected) {
        int64_t waited = shunt_clock_steady_ms() - start;
        if (session->end != NULL) {
            return fail_ended(session, err);
        }
        if (verdict >= 0 && (waited >= CONNECT_MS || (verdict != 0 && verdict != ETIMEDOUT))) {
            return fail_no_session(verdict, err);
        }
        if (verdict < 0 && waited >= PROBE_AFTER_MS) {
            verdict = shunt_zk_address_probe(hosts);
        } else if (waited >= next_host_ms) {
            shutdown(session->fd, SHUT_RDWR);
            next_host_ms = waited + NEXT_HOST_MS;
        } else {
            status = shunt_zk_wait(session, PROBE_AFTER_MS, err);
        }
    }
    return status;
}

static shunt_status start(shunt_zk_session *session, shunt_str hosts, const char *login, shunt_error *err)
{
    zoo_set_debug_level((ZooLogLevel)0); /* or it logs every attempt on stderr */
    int timeout_ms = (int)shunt_cluster_get_options(session->cluster)->session_timeout_ms;
    session->handle = zookeeper_init(hosts.ptr, on_event, timeout_ms, NULL, session, 0);
    if (session->handle == NULL) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "cannot start the ZooKeeper client: %s", strerror(errno));
    }
    zoo_set_servers_resolution_delay(session->handle, -1);
    shunt_status status = await_session(session, hosts, err);
    if (status == SHUNT_OK && login != NULL) {
        int code = zoo_add_auth(session->handle, "digest", login, (int)strlen(login), NULL, NULL);
        status = code == ZOK ? SHUNT_OK : fail_code(code, err);
    }
    return status;
}

shunt_status shunt_zk_open(shunt_cluster *cluster, const shunt_zk_address *address, const char *login,
                           shunt_zookeeper_stats *stats, shunt_zk_session **out, shunt_error *err)
{
    shunt_zk_session *session = *out = calloc(1, sizeof *session);
    if (session == NULL) {
        return shunt_fail_memory(err);
    }
    session->cluster = cluster;
    session->stats = stats;
    session->fd = -1;
    shunt_buf hosts = {0};
    shunt_status status = shunt_zk_address_resolve(address, &hosts, err);
    if (status == SHUNT_OK) {
        status = start(session, shunt_buf_str(&hosts), login, err);
    }
    shunt_buf_fini(&hosts);
    if (status != SHUNT_OK) {
        shunt_zk_close(session);
        *out = NULL;
    }
    return status;
}

void shunt_zk_close(shunt_zk_session *session)
{
    if (session == NULL) {
        return;
    }
    /* The client leaks each request that is unanswered when it is closed. A lost connection answers them all. */
    if (session->answered < session->sent && shutdown(session->fd, SHUT_RDWR) == 0) {
        for (int code = ZOK; code == ZOK || code == ZNOTHING;) {
            code = zookeeper_process(session->handle, ZOOKEEPER_READ);
        }
    }
    if (session->handle != NULL) {
        zookeeper_close(session->handle);
    }
    for (uint64_t i = session->received; i < session->answered; i++) {
        shunt_buf_fini(&session->answers[i % SHUNT_ZK_WINDOW].data);
    }
    shunt_buf_fini(&session->data);
    shunt_buf_fini(&session->events);
    free(session);
}

/* Every watch is the session's one watcher: with a context for each, the client's time would grow as their square. */
static int send_op(shunt_zk_session *session, shunt_zk_op op, const char *path, bool watch)
{
    switch (op) {
    case SHUNT_ZK_GET:
        return zoo_aget(session->handle, path, watch, on_data, session);
    case SHUNT_ZK_STAT:
        return zoo_aexists(session->handle, path, watch, on_stat, session);
    case SHUNT_ZK_LIST:
        return zoo_aget_children2(session->handle, path, watch, on_children, session);
    default:
        return zoo_async(session->handle, path, on_synced, session);
    }
}

shunt_status shunt_zk_send(shunt_zk_session *session, shunt_zk_op op, const char *path, bool watch, shunt_error *err)
{
    assert(session->sent - session->received < SHUNT_ZK_WINDOW);
    if (session->end != NULL) {
        return fail_ended(session, err);
    }
    if (session->sent - session->received >= BURST && session->held_back++ == 0) {
        set_cork(session, 1);
    }
    int code = send_op(session, op, path, watch);
    if (code != ZOK) {
        return fail_code(code, err);
    }
    session->sent++;
    session->stats->requests++;
    if (session->held_back == BURST) {
        release_requests(session);
    }
    return SHUNT_OK;
}

/* No deadline of our own: the client gives up on a silent server within the session's time-out. */
static shunt_status await_answer(shunt_zk_session *session, answer *out, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    bool may_nap = session->sent - session->received >= BURST;
    while (status == SHUNT_OK && session->end == NULL && session->received == session->answered) {
        if (!read_packet(session)) {
            release_requests(session);
            status =
                may_nap ? shunt_cluster_wait(session->cluster, NAP_MS, err) : shunt_zk_wait(session, INT64_MAX, err);
            may_nap = false;
        }
    }
    if (status == SHUNT_OK && session->end != NULL) {
        return fail_ended(session, err);
    }
    if (status == SHUNT_OK) {
        *out = session->answers[session->received++ % SHUNT_ZK_WINDOW];
    }
    return status;
}

shunt_status shunt_zk_receive(shunt_zk_session *session, shunt_zk_reply *reply, shunt_error *err)
{
    shunt_buf_fini(&session->data);
    answer got;
    shunt_status status = await_answer(session, &got, err);
    if (status != SHUNT_OK) {
        return status;
    }
    session->data = got.data;
    session->stats->bytes += got.data.len;
    if (got.data.failed) {
        return shunt_fail_memory(err);
    }
    if (got.code != ZOK && got.code != ZNONODE && got.code != ZNOAUTH) {
        return fail_code(got.code, err);
    }
    *reply = (shunt_zk_reply){SHUNT_ZK_FOUND, got.stat.czxid, got.stat.mzxid,
                              got.stat.pzxid, got.stat.ctime, {got.data.data, got.data.len}};
    if (got.code != ZOK) {
        reply->outcome = got.code == ZNONODE ? SHUNT_ZK_ABSENT : SHUNT_ZK_DENIED;
    }
    return SHUNT_OK;
}

shunt_status shunt_zk_ask(shunt_zk_session *session, shunt_zk_op op, const char *path, shunt_zk_reply *reply,
                          shunt_error *err)
{
    shunt_status status = shunt_zk_send(session, op, path, false, err);
    if (status != SHUNT_OK) {
        return status;
    }
    return shunt_zk_receive(session, reply, err);
}

shunt_status shunt_zk_take_events(shunt_zk_session *session, shunt_buf *paths, shunt_error *err)
{
    while (read_packet(session)) {
    }
    shunt_buf fired = session->events;
    shunt_buf_clear(paths);
    session->events = *paths;
    *paths = fired;
    if (session->end != NULL) {
        return fail_ended(session, err);
    }
    return fired.failed ? shunt_fail_memory(err) : SHUNT_OK;
}
