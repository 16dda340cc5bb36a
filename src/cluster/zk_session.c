#include "cluster/zk_session.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <zookeeper/zookeeper.h>

#include "base/clock.h"

enum { PROBE_AFTER_MS = 300, CONNECT_MS = 10000, REPLY_POLL_MS = 1000, DRAIN_MS = 2000 };

typedef struct answer {
    int code;
    struct Stat stat;
    shunt_buf data;
} answer;

struct shunt_zk_session {
    shunt_cluster *cluster;
    shunt_zookeeper_stats *stats;
    zhandle_t *handle;
    uint64_t sent;
    shunt_buf data; /* of the last reply */

    pthread_mutex_t lock; /* for the rest */
    answer answers[SHUNT_ZK_WINDOW];
    uint64_t answered, received;
    uint64_t wake_at; /* the count of answers that the cluster's thread sleeps for */
    shunt_buf events;
    bool connected;
    const char *end; /* why the session is over, or NULL */
};

static void on_event(zhandle_t *handle, int type, int state, const char *path, void *context)
{
    shunt_zk_session *session = context;
    (void)handle;
    pthread_mutex_lock(&session->lock);
    if (type != ZOO_SESSION_EVENT) {
        shunt_buf_append(&session->events, path, strlen(path) + 1);
    } else if (state == ZOO_CONNECTED_STATE) {
        session->connected = true;
    } else if (state == ZOO_AUTH_FAILED_STATE) {
        session->end = "ZooKeeper refused the digest login";
    } else if (session->connected && session->end == NULL) {
        session->end = state == ZOO_EXPIRED_SESSION_STATE ? "the session expired" : "the connection was lost";
    }
    pthread_mutex_unlock(&session->lock);
    shunt_cluster_wake(session->cluster);
}

/* Completions run one at a time, in the order of the requests. */
static void deliver(const void *context, int code, const struct Stat *stat, shunt_buf data)
{
    shunt_zk_session *session = (shunt_zk_session *)context;
    pthread_mutex_lock(&session->lock);
    session->answers[session->answered++ % SHUNT_ZK_WINDOW] =
        (answer){code, code == ZOK && stat != NULL ? *stat : (struct Stat){0}, data};
    bool awaited = session->answered == session->wake_at;
    pthread_mutex_unlock(&session->lock);
    if (awaited) {
        shunt_cluster_wake(session->cluster);
    }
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
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the connection was lost");
    default:
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the ZooKeeper client says: %s", zerror(code));
    }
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

static shunt_status await_session(shunt_zk_session *session, shunt_str hosts, shunt_error *err)
{
    int64_t start = shunt_clock_steady_ms();
    int verdict = -1;
    for (shunt_status status = SHUNT_OK; status == SHUNT_OK;) {
        pthread_mutex_lock(&session->lock);
        bool connected = session->connected;
        pthread_mutex_unlock(&session->lock);
        int64_t waited = shunt_clock_steady_ms() - start;
        if (connected) {
            return SHUNT_OK;
        }
        if (verdict >= 0 && (waited >= CONNECT_MS || (verdict != 0 && verdict != ETIMEDOUT))) {
            return fail_no_session(verdict, err);
        }
        if (verdict < 0 && waited >= PROBE_AFTER_MS) {
            verdict = shunt_zk_address_probe(hosts);
        } else {
            status = shunt_cluster_wait(session->cluster, (verdict < 0 ? PROBE_AFTER_MS : CONNECT_MS) - waited, err);
        }
    }
    return SHUNT_ERR_UNAVAILABLE;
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
    pthread_mutex_init(&session->lock, NULL);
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

/* The client leaks each request that is unanswered when it is closed. A lost connection answers them all at once. */
static void drain(shunt_zk_session *session)
{
    for (int64_t deadline = shunt_clock_steady_ms() + DRAIN_MS; shunt_clock_steady_ms() < deadline; poll(NULL, 0, 1)) {
        pthread_mutex_lock(&session->lock);
        bool drained = session->answered == session->sent;
        pthread_mutex_unlock(&session->lock);
        if (drained) {
            break;
        }
    }
}

void shunt_zk_close(shunt_zk_session *session)
{
    if (session == NULL) {
        return;
    }
    if (session->handle != NULL) {
        drain(session);
        zookeeper_close(session->handle); /* joins the client's threads */
    }
    for (uint64_t i = session->received; i < session->answered; i++) {
        shunt_buf_fini(&session->answers[i % SHUNT_ZK_WINDOW].data);
    }
    shunt_buf_fini(&session->data);
    shunt_buf_fini(&session->events);
    pthread_mutex_destroy(&session->lock);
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
    int code = send_op(session, op, path, watch);
    if (code != ZOK) {
        return fail_code(code, err);
    }
    session->sent++;
    session->stats->requests++;
    return SHUNT_OK;
}

/* In a long read it sleeps for half of the window at a time. Waking for each reply would send the next requests one
 * by one, and cost a switch of threads for each, here and in the server. */
static shunt_status await_answer(shunt_zk_session *session, answer *out, shunt_error *err)
{
    for (;;) {
        pthread_mutex_lock(&session->lock);
        const char *end = session->end;
        bool ready = end == NULL && session->received < session->answered;
        if (ready) {
            *out = session->answers[session->received++ % SHUNT_ZK_WINDOW];
        } else {
            bool is_full = session->sent - session->received == SHUNT_ZK_WINDOW;
            session->wake_at = session->received + (is_full ? SHUNT_ZK_WINDOW / 2 : 1);
        }
        pthread_mutex_unlock(&session->lock);
        if (ready) {
            return SHUNT_OK;
        }
        if (end != NULL) {
            return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s", end);
        }
        /* No deadline of our own: the client gives up on a silent server within the session's time-out. */
        shunt_status status = shunt_cluster_wait(session->cluster, REPLY_POLL_MS, err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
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
    *reply =
        (shunt_zk_reply){SHUNT_ZK_FOUND, got.stat.czxid, got.stat.mzxid, got.stat.pzxid, {got.data.data, got.data.len}};
    if (got.code != ZOK) {
        reply->outcome = got.code == ZNONODE ? SHUNT_ZK_ABSENT : SHUNT_ZK_DENIED;
    }
    return SHUNT_OK;
}

shunt_status shunt_zk_ask(shunt_zk_session *session, shunt_zk_op op, const char *path, shunt_zk_reply *reply,
                          shunt_error *err)
{
    shunt_status status = shunt_zk_send(session, op, path, false, err);
    return status == SHUNT_OK ? shunt_zk_receive(session, reply, err) : status;
}

shunt_status shunt_zk_take_events(shunt_zk_session *session, shunt_buf *paths, shunt_error *err)
{
    shunt_buf_clear(paths);
    pthread_mutex_lock(&session->lock);
    const char *end = session->end;
    shunt_buf fired = session->events;
    session->events = *paths;
    pthread_mutex_unlock(&session->lock);
    *paths = fired;
    if (end != NULL) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s", end);
    }
    return fired.failed ? shunt_fail_memory(err) : SHUNT_OK;
}
