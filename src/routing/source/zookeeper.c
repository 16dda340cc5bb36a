/* ZooKeeper as a source: sessions, the heartbeat, and what happens while there is no connection.
 *
 * A reply comes after the events of every change before it. So once a heartbeat is answered and the events are read,
 * the view is known to be current as of the moment when that heartbeat was sent.
 *
 * Failure: nothing is committed between losing a session and having checked everything in the next. */
#include "routing/source/zookeeper.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/random.h"
#include "routing/source/cluster.h"
#include "routing/source/layout.h"
#include "routing/source/zk_mirror.h"
#include "routing/source/zk_search.h"

enum { HEARTBEAT_MS = 2000, FIRST_RETRY_MS = 100, LAST_RETRY_MS = 5000, SETTLED_MS = 30000 };

typedef struct zookeeper {
    shunt_zk_dialer dialer;
    char *login;
    shunt_cluster *cluster;
    shunt_mirror *mirror;
    shunt_zk_session *session;
    shunt_zookeeper_stats stats;
    shunt_random random;

    int64_t connected_ms, heartbeat_ms; /* when it was; when the next is due */
    int64_t retry_ms, pause_ms;
    shunt_error cause; /* of being cut off; SHUNT_OK while we are not */
} zookeeper;

static void publish_stats(zookeeper *zk)
{
    zk->stats.connected = zk->session != NULL;
    zk->stats.watches = zk->stats.connected && shunt_cluster_is_live(zk->cluster) ? SHUNT_FOLDER_COUNT + 1 : 0;
    shunt_cluster_set_zookeeper_stats(zk->cluster, &zk->stats);
}

static void close_session(zookeeper *zk)
{
    shunt_zk_close(zk->session);
    zk->session = NULL;
    publish_stats(zk);
}

static shunt_status catch_up(zookeeper *zk, shunt_error *err)
{
    int64_t now = shunt_clock_steady_ms();
    bool beats = now >= zk->heartbeat_ms || shunt_cluster_is_hurried(zk->cluster);
    zk->heartbeat_ms = beats ? now + HEARTBEAT_MS : zk->heartbeat_ms;
    return shunt_mirror_catch_up(zk->mirror, beats, err);
}

static shunt_status connect_and_read(zookeeper *zk, shunt_error *err)
{
    if (shunt_zk_dial(&zk->dialer, &zk->session, err) != SHUNT_OK) {
        return err->status;
    }
    zk->stats.sessions++;
    zk->connected_ms = shunt_clock_steady_ms();
    zk->heartbeat_ms = 0;
    shunt_zk_address *address = &zk->dialer.address;
    if ((address->root[0] == '\0' && shunt_zk_choose_cluster(zk->session, address, err) != SHUNT_OK) ||
        shunt_mirror_attach(zk->mirror, zk->session, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_cluster_is_live(zk->cluster) ? catch_up(zk, err) : SHUNT_OK;
}

/* Whether the fault may pass. One of the TLS files' does: they can be caught in the middle of a renewal. */
static bool may_pass(const zookeeper *zk, shunt_status status)
{
    return status == SHUNT_ERR_UNAVAILABLE || status == SHUNT_ERR_DENIED || status == SHUNT_ERR_NOT_FOUND ||
           status == SHUNT_ERR_UNSUPPORTED ||
           (zk->session == NULL && (status == SHUNT_ERR_IO || status == SHUNT_ERR_INVALID));
}

/* Completes the message, and closes the session. */
static shunt_status explain(zookeeper *zk, shunt_status status, shunt_error *err)
{
    if (status == SHUNT_ERR_NOT_FOUND) {
        close_session(zk); /* it may have reads in flight */
        status = shunt_zk_dial(&zk->dialer, &zk->session, err) == SHUNT_OK
                     ? shunt_zk_fail_no_cluster(zk->session, zk->dialer.address.root, err)
                     : err->status;
    } else if (status == SHUNT_ERR_DENIED && zk->login == NULL) {
        shunt_error_set(err, status, "%s without a login; give USER:PASSWORD in --zk-login-file or SHUNT_ZK_LOGIN",
                        err->message);
    } else if (status == SHUNT_ERR_DENIED) {
        shunt_error_set(err, status, "%s by '%.*s': the login is wrong, or the ACL leaves that user out", err->message,
                        (int)strcspn(zk->login, ":"), zk->login);
    }
    shunt_error_wrap(err, "%.150s", zk->dialer.address.text);
    close_session(zk);
    return status;
}

/* Pauses grow, with jitter, so that a struggling ensemble is not read in full again and again. */
static void cut_off(zookeeper *zk, shunt_status status, shunt_error *fault)
{
    shunt_cluster_cut_off(zk->cluster, fault->message); /* at once: explaining can take seconds */
    int64_t now = shunt_clock_steady_ms();
    if (zk->cause.status == SHUNT_OK && now - zk->connected_ms > SETTLED_MS) {
        zk->pause_ms = 0;
    }
    zk->pause_ms = SHUNT_MIN(SHUNT_MAX(2 * zk->pause_ms, FIRST_RETRY_MS), LAST_RETRY_MS);
    explain(zk, status, fault);
    zk->retry_ms =
        shunt_clock_steady_ms() + zk->pause_ms / 2 + shunt_random_below(&zk->random, (uint32_t)zk->pause_ms / 2);
    shunt_cluster_cut_off(zk->cluster, fault->message);
    if (strcmp(fault->message, zk->cause.message) != 0 && !shunt_cluster_is_stopped(zk->cluster)) {
        shunt_cluster_log(zk->cluster, SHUNT_LOG_WARNING, "%s; keeping the last good view", fault->message);
    }
    zk->cause = *fault;
}

static shunt_status take_turn(zookeeper *zk, int64_t wait_ms, shunt_error *err)
{
    int64_t due_ms = (zk->session != NULL ? zk->heartbeat_ms : zk->retry_ms) - shunt_clock_steady_ms();
    wait_ms = SHUNT_MIN(wait_ms, due_ms);
    if (zk->session != NULL) {
        bool heard = shunt_zk_wait(zk->session, shunt_mirror_is_behind(zk->mirror) ? 0 : wait_ms, err) == SHUNT_OK;
        return heard ? catch_up(zk, err) : err->status;
    }
    if (shunt_cluster_wait(zk->cluster, wait_ms, err) != SHUNT_OK) {
        return err->status;
    }
    if (shunt_clock_steady_ms() < zk->retry_ms) {
        return SHUNT_OK;
    }
    if (connect_and_read(zk, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_cluster_log(zk->cluster, SHUNT_LOG_INFO, "%s: connected again; the view is current", zk->dialer.address.text);
    zk->cause = (shunt_error){0};
    return SHUNT_OK;
}

static shunt_status follow(void *state, shunt_cluster *cluster, int64_t wait_ms, shunt_error *err)
{
    zookeeper *zk = state;
    if (!shunt_cluster_get_options(cluster)->follow) {
        return shunt_cluster_wait(cluster, wait_ms, err);
    }
    shunt_error fault = {0};
    shunt_status status = take_turn(zk, wait_ms, &fault);
    if (may_pass(zk, status) && !shunt_cluster_is_stopped(cluster)) {
        cut_off(zk, status, &fault);
        return SHUNT_OK;
    }
    publish_stats(zk);
    return status == SHUNT_OK ? SHUNT_OK : shunt_fail(err, status, "%s", fault.message);
}

static shunt_status load(void *state, shunt_cluster *cluster, shunt_error *err)
{
    zookeeper *zk = state;
    zk->cluster = cluster;
    zk->dialer.cancel_fd = shunt_cluster_stop_fd(cluster);
    zk->mirror = shunt_mirror_new(cluster, zk->dialer.address.root);
    if (zk->mirror == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_status status = connect_and_read(zk, err);
    if (may_pass(zk, status)) {
        status = explain(zk, status, err);
    }
    publish_stats(zk);
    return status;
}

/* A commit that a timer started comes here without passing through follow(), so a failure is dealt with here too. */
static shunt_status read_metadata(void *state, const char *table, const char *const *segments, size_t count,
                                  shunt_error *err)
{
    zookeeper *zk = state;
    shunt_error fault = {0};
    shunt_status status = zk->session != NULL ? shunt_mirror_read_segments(zk->mirror, table, segments, count, &fault)
                                              : shunt_fail(&fault, SHUNT_ERR_UNAVAILABLE, "the connection was lost");
    if (may_pass(zk, status)) {
        shunt_cluster_cut_off(zk->cluster, fault.message);
        close_session(zk);
    }
    return status == SHUNT_OK ? SHUNT_OK : shunt_fail(err, status, "%s", fault.message);
}

static shunt_status peek(void *state, const char *path, shunt_buf *out, shunt_error *err)
{
    zookeeper *zk = state;
    shunt_buf whole = {0};
    shunt_buf_printf(&whole, "%s/%s", zk->dialer.address.root, path);
    shunt_zk_reply reply = {0};
    shunt_status status = whole.failed ? shunt_fail_memory(err)
                                       : shunt_zk_ask(zk->session, SHUNT_ZK_GET, shunt_buf_str(&whole), &reply, err);
    shunt_buf_fini(&whole);
    if (status != SHUNT_OK) {
        shunt_cluster_cut_off(zk->cluster, err->message);
        close_session(zk);
    } else if (reply.result.outcome == SHUNT_ZK_FOUND && reply.result.data.len > 0) {
        shunt_buf_append(out, reply.result.data.ptr, reply.result.data.len);
    }
    return status;
}

static void free_source(void *state)
{
    zookeeper *zk = state;
    shunt_zk_close(zk->session);
    shunt_mirror_free(zk->mirror);
    free(zk->login);
    free(zk);
}

static shunt_status configure(zookeeper *zk, const char *address, const shunt_cluster_options *options,
                              shunt_error *err)
{
    zk->stats.in_use = true;
    zk->random.state = (uint64_t)shunt_clock_ns(CLOCK_REALTIME);
    if (options->login != NULL && (zk->login = strdup(options->login)) == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_zk_dialer *dialer = &zk->dialer;
    dialer->tls = options->zk_tls;
    dialer->session = (shunt_zk_session_options){(int32_t)options->session_timeout_ms, zk->login, &zk->stats.traffic};
    dialer->turn = shunt_random_below(&zk->random, UINT16_MAX);
    if (shunt_zk_address_parse(address, &dialer->address, err) != SHUNT_OK) {
        return err->status;
    }
    if (!dialer->address.secure && (dialer->tls.ca != NULL || dialer->tls.certificate != NULL)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%.200s: zk:// uses no certificates; for TLS, write zks://", address);
    }
    if (dialer->tls.key != NULL && dialer->tls.certificate == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--zk-key-file goes with --zk-cert-file");
    }
    return SHUNT_OK;
}

shunt_status shunt_zookeeper_source(const char *address, const shunt_cluster_options *options, shunt_source *out,
                                    shunt_error *err)
{
    if (options->has_at) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "--at is for a directory or a history; ZooKeeper has only the present");
    }
    if (options->login != NULL && strchr(options->login, ':') == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the ZooKeeper login must be USER:PASSWORD, but has no colon");
    }
    zookeeper *zk = calloc(1, sizeof *zk);
    if (zk == NULL) {
        return shunt_fail_memory(err);
    }
    if (configure(zk, address, options, err) != SHUNT_OK) {
        free_source(zk);
        return err->status;
    }
    *out = (shunt_source){load, follow, read_metadata, free_source, zk, peek};
    return SHUNT_OK;
}
