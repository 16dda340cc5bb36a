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
#include "routing/source/zk_mirror.h"

enum { HEARTBEAT_MS = 2000, FIRST_RETRY_MS = 100, LAST_RETRY_MS = 5000, SETTLED_MS = 30000 };

typedef struct zookeeper {
    shunt_zk_address address;
    char *login;
    shunt_cluster *cluster;
    shunt_mirror *mirror;
    shunt_zk_session *session;
    shunt_zookeeper_stats stats;
    shunt_random random;
    int64_t connected_ms, heartbeat_ms, sweep_ms; /* when it was; when these two are due */
    int64_t retry_ms, pause_ms;
    shunt_error cause; /* of being cut off; SHUNT_OK while we are not */
} zookeeper;

static void publish_stats(zookeeper *zk)
{
    zk->stats.connected = zk->session != NULL;
    shunt_mirror_get_stats(zk->mirror, &zk->stats);
    shunt_cluster_set_zookeeper_stats(zk->cluster, &zk->stats);
}

static void close_session(zookeeper *zk)
{
    shunt_zk_close(zk->session);
    zk->session = NULL;
    publish_stats(zk);
}

static shunt_status heartbeat(zookeeper *zk, shunt_error *err)
{
    shunt_zk_reply reply;
    zk->heartbeat_ms = shunt_clock_steady_ms() + HEARTBEAT_MS;
    return shunt_zk_ask(zk->session, SHUNT_ZK_SYNC, "/", &reply, err);
}

/* Reads what is due, and commits if anything changed. */
static shunt_status catch_up(zookeeper *zk, shunt_error *err)
{
    int64_t now = shunt_clock_steady_ms();
    bool confirms = now >= zk->heartbeat_ms;
    if ((confirms && heartbeat(zk, err) != SHUNT_OK) || shunt_mirror_take_events(zk->mirror, err) != SHUNT_OK) {
        return err->status;
    }
    /* A change goes first, unless changes are all that ever comes. */
    if (now >= zk->sweep_ms + (shunt_mirror_has_reads(zk->mirror) ? FIRST_RETRY_MS : 0)) {
        zk->sweep_ms = shunt_mirror_sweep(zk->mirror, now);
    }
    if (shunt_mirror_has_reads(zk->mirror)) {
        shunt_cluster_begin(zk->cluster);
        if (shunt_mirror_read(zk->mirror, err) != SHUNT_OK) {
            return err->status;
        }
    }
    shunt_status status = shunt_mirror_take_changed(zk->mirror) ? shunt_cluster_commit(zk->cluster, err) : SHUNT_OK;
    if (status == SHUNT_OK && confirms) {
        shunt_cluster_confirm(zk->cluster, now);
    }
    return status;
}

static shunt_status read_everything(zookeeper *zk, shunt_error *err)
{
    shunt_cluster_begin(zk->cluster);
    if (zk->address.root[0] == '\0') {
        return SHUNT_ERR_NOT_FOUND;
    }
    if (heartbeat(zk, err) != SHUNT_OK || shunt_mirror_attach(zk->mirror, zk->session, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_mirror_take_changed(zk->mirror);
    return shunt_cluster_commit(zk->cluster, err);
}

static shunt_status connect_and_read(zookeeper *zk, shunt_error *err)
{
    shunt_status status = shunt_zk_open(zk->cluster, &zk->address, zk->login, &zk->stats, &zk->session, err);
    if (status != SHUNT_OK) {
        return status;
    }
    zk->stats.sessions++;
    zk->connected_ms = shunt_clock_steady_ms();
    status = read_everything(zk, err);
    if (status == SHUNT_OK && shunt_cluster_get_options(zk->cluster)->follow) {
        zk->heartbeat_ms = 0;
        status = catch_up(zk, err);
    }
    return status;
}

/* Whether the fault is ZooKeeper's, or the network's, and so may pass. */
static bool may_pass(shunt_status status)
{
    return status == SHUNT_ERR_UNAVAILABLE || status == SHUNT_ERR_DENIED || status == SHUNT_ERR_NOT_FOUND;
}

/* Completes the message, and closes the session. */
static shunt_status explain(zookeeper *zk, shunt_status status, shunt_error *err)
{
    if (status == SHUNT_ERR_NOT_FOUND) {
        close_session(zk); /* it may have reads in flight */
        status = shunt_zk_open(zk->cluster, &zk->address, zk->login, &zk->stats, &zk->session, err);
        if (status == SHUNT_OK) {
            status = shunt_zk_fail_no_cluster(zk->session, zk->address.root, err);
        }
    } else if (status == SHUNT_ERR_DENIED && zk->login == NULL) {
        shunt_error_set(err, status, "%s without a login; give USER:PASSWORD in --zk-login-file or SHUNT_ZK_LOGIN",
                        err->message);
    } else if (status == SHUNT_ERR_DENIED) {
        shunt_error_set(err, status, "%s by '%.*s': the login is wrong, or the ACL leaves that user out", err->message,
                        (int)strcspn(zk->login, ":"), zk->login);
    }
    shunt_error_wrap(err, "zk://%.150s", zk->address.text);
    close_session(zk);
    return status;
}

/* Pauses grow, with jitter, so that a struggling ensemble is not read in full again and again. */
static void cut_off(zookeeper *zk, shunt_status status, shunt_error *fault)
{
    shunt_cluster_cut_off(zk->cluster, fault->message); /* at once: closing can take seconds */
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
    shunt_status status = zk->session != NULL ? shunt_mirror_take_events(zk->mirror, err) : SHUNT_OK;
    if (status == SHUNT_OK && (zk->session == NULL || !shunt_mirror_has_reads(zk->mirror))) {
        int64_t due_ms = zk->session != NULL ? SHUNT_MIN(zk->heartbeat_ms, zk->sweep_ms) : zk->retry_ms;
        due_ms -= shunt_clock_steady_ms();
        wait_ms = SHUNT_MIN(wait_ms, due_ms);
        status = zk->session != NULL ? shunt_zk_wait(zk->session, wait_ms, err)
                                     : shunt_cluster_wait(zk->cluster, wait_ms, err);
    }
    if (status != SHUNT_OK || zk->session != NULL) {
        if (status != SHUNT_OK) {
            return status;
        }
        return catch_up(zk, err);
    }
    if (shunt_clock_steady_ms() >= zk->retry_ms && (status = connect_and_read(zk, err)) == SHUNT_OK) {
        shunt_cluster_log(zk->cluster, SHUNT_LOG_INFO, "zk://%s: connected again; the view is current",
                          zk->address.text);
        zk->cause = (shunt_error){0};
    }
    return status;
}

static shunt_status follow(void *state, shunt_cluster *cluster, int64_t wait_ms, shunt_error *err)
{
    zookeeper *zk = state;
    if (!shunt_cluster_get_options(cluster)->follow) {
        return shunt_cluster_wait(cluster, wait_ms, err);
    }
    shunt_error fault = {0};
    shunt_status status = take_turn(zk, wait_ms, &fault);
    if (may_pass(status) && !shunt_cluster_is_stopped(cluster)) {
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
    zk->mirror = shunt_mirror_new(cluster, zk->address.root);
    if (zk->mirror == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_error fault = {0};
    shunt_status status = connect_and_read(zk, &fault);
    if (status == SHUNT_OK && shunt_cluster_get_options(cluster)->all_metadata) {
        status = shunt_mirror_read_all_segments(zk->mirror, &fault);
        if (status == SHUNT_OK) {
            status = shunt_cluster_commit(cluster, &fault);
        }
    }
    if (may_pass(status)) {
        status = explain(zk, status, &fault);
    }
    publish_stats(zk);
    return status == SHUNT_OK ? SHUNT_OK : shunt_fail(err, status, "%s", fault.message);
}

/* A commit that a timer started comes here without passing through follow(), so a failure is dealt with here too. */
static shunt_status read_metadata(void *state, const char *table, const char *const *segments, size_t count,
                                  shunt_error *err)
{
    zookeeper *zk = state;
    shunt_error fault = {0};
    shunt_status status = zk->session != NULL ? shunt_mirror_read_segments(zk->mirror, table, segments, count, &fault)
                                              : shunt_fail(&fault, SHUNT_ERR_UNAVAILABLE, "the connection was lost");
    if (may_pass(status)) {
        shunt_cluster_cut_off(zk->cluster, fault.message);
        close_session(zk);
    }
    return status == SHUNT_OK ? SHUNT_OK : shunt_fail(err, status, "%s", fault.message);
}

static void free_source(void *state)
{
    zookeeper *zk = state;
    shunt_zk_close(zk->session);
    shunt_mirror_free(zk->mirror);
    free(zk->login);
    free(zk);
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
    zk->stats.in_use = true;
    zk->random.state = (uint64_t)shunt_clock_ns(CLOCK_REALTIME);
    shunt_status status = shunt_zk_address_parse(address, &zk->address, err);
    if (status == SHUNT_OK && options->login != NULL && (zk->login = strdup(options->login)) == NULL) {
        status = shunt_fail_memory(err);
    }
    if (status != SHUNT_OK) {
        free_source(zk);
        return status;
    }
    *out = (shunt_source){load, follow, read_metadata, free_source, zk};
    return SHUNT_OK;
}
