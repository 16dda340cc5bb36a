/* A controller has no watches and no snapshots, so it is polled, in rounds.
 *
 * A pass lists the stats of each folder, and reads the znodes that changed. A round makes passes until one finds that
 * nothing has moved, and then commits. A large cluster always has some table on the move, so from the third pass on it
 * is enough that sessions, instances and lineage hold still. Lineage is listed after the assignments, so one that held
 * still fits them.
 *
 * Failure: a round that fails commits nothing, and makes the view stale. What it put stays staged for the next. */
#include "routing/source/controller_source.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/map.h"
#include "routing/source/cluster.h"
#include "routing/source/controller_segments.h"
#include "routing/source/layout.h"

enum { LEAST_PAUSE_MS = 2000, LEAST_DETAILS_PAUSE_MS = 60000, DETAILS_PAUSE_TIMES = 100, STRICT_PASSES = 2 };

/* Zxids. A znode is read after it is listed, so the router may have a later version than `put` says. */
typedef struct znode {
    int64_t listed, put;
    shunt_znode_stat stat;
    bool is_unreadable;
    char path[];
} znode;

typedef struct poller {
    const char *address;
    shunt_cluster *cluster;
    shunt_controller_api *api;
    shunt_controller_segments segments;
    shunt_map folders[SHUNT_FOLDER_COUNT]; /* of znodes, by name */
    bool is_announced[SHUNT_FOLDER_COUNT];
    size_t folder;  /* the one being listed */
    bool is_loaded; /* a round has been committed */
    bool changed;   /* since the last commit */
    bool in_round;
    shunt_buf path;

    int64_t details_zxid; /* as `current_zxid`, for the metadata that only the details need */
    int64_t due_ms, details_due_ms;
    int64_t hurried_due_ms; /* `due_ms`, if somebody waits for a confirmation */
    bool is_cut_off;
} poller;

/* A pass */

static shunt_status take_stat(void *context, shunt_str name, const shunt_znode_stat *stat, shunt_error *err)
{
    poller *p = context;
    p->segments.newest_zxid = SHUNT_MAX(p->segments.newest_zxid, stat->modified);
    znode *node = shunt_map_get(&p->folders[p->folder], name);
    if (node == NULL) {
        p->path.len = 0;
        shunt_buf_printf(&p->path, "%s/%s", shunt_folders[p->folder].path, name.ptr);
        shunt_str path = shunt_buf_str(&p->path);
        if (p->path.failed) {
            return shunt_fail_memory(err);
        }
        if (strlen(name.ptr) != name.len || !shunt_path_is_routed(path.ptr) ||
            !shunt_cluster_wants(p->cluster, path.ptr)) {
            return SHUNT_OK;
        }
        node = calloc(1, sizeof *node + path.len + 1);
        if (node == NULL ||
            !shunt_map_put(&p->folders[p->folder],
                           (shunt_str){(char *)mempcpy(node->path, path.ptr, path.len) - name.len, name.len}, node)) {
            free(node);
            return shunt_fail_memory(err);
        }
    }
    if (stat->modified < node->put) {
        return shunt_fail(
            err, SHUNT_ERR_UNAVAILABLE,
            "%.200s is older than what was already read; if ZooKeeper was restored from a backup, restart shunt",
            node->path);
    }
    node->listed = stat->modified;
    node->stat = *stat;
    return SHUNT_OK;
}

static shunt_status list_folder(poller *p, size_t index, shunt_error *err)
{
    const shunt_folder *folder = &shunt_folders[index];
    const shunt_map *znodes = &p->folders[index];
    for (size_t i = 0; i < znodes->count; i++) {
        ((znode *)znodes->entries[i].value)->listed = 0;
    }
    p->folder = index;
    bool exists = false;
    shunt_child_visitor visitor = {.take_stat = take_stat, .context = p};
    if (shunt_controller_api_list(p->api, folder->path, &visitor, &exists, err) != SHUNT_OK) {
        return err->status;
    }
    bool has_any = false;
    for (size_t i = 0; i < znodes->count; i++) {
        has_any |= ((znode *)znodes->entries[i].value)->listed != 0;
    }
    /* The controller that answers has a config of its own. */
    if ((folder->required && !exists) || (!has_any && strcmp(folder->path, SHUNT_INSTANCE_CONFIGS) == 0)) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%.200s shows no %s", p->address, folder->path);
    }
    if (!exists || p->is_announced[index]) {
        return SHUNT_OK;
    }
    p->is_announced[index] = p->changed = true;
    return shunt_cluster_put_folder(p->cluster, folder->path, err);
}

/* Sets `listed` to 0 if the znode is gone. */
static shunt_status read_znode(poller *p, znode *node, bool *moved, shunt_error *err)
{
    shunt_read_outcome outcome = SHUNT_ZNODE_ABSENT;
    if (node->listed != 0 && shunt_controller_api_put(p->api, node->path, &node->stat, &outcome, err) != SHUNT_OK) {
        return err->status;
    }
    bool was_unreadable = node->is_unreadable;
    node->is_unreadable = outcome == SHUNT_ZNODE_UNREADABLE;
    node->put = node->listed = outcome == SHUNT_ZNODE_ABSENT ? 0 : node->listed;
    if (node->is_unreadable && was_unreadable) {
        return SHUNT_OK;
    }
    *moved = p->changed = true;
    if (outcome == SHUNT_ZNODE_PUT) {
        return SHUNT_OK;
    }
    return node->is_unreadable ? shunt_cluster_put_unreadable(p->cluster, node->path, SHUNT_CONTROLLER_CANNOT_READ, err)
                               : shunt_cluster_delete(p->cluster, node->path, err);
}

static shunt_status read_folder(poller *p, size_t index, bool *moved, shunt_error *err)
{
    shunt_map *znodes = &p->folders[index];
    if (list_folder(p, index, err) != SHUNT_OK) {
        return err->status;
    }
    for (size_t left = znodes->count; left > 0; left--) {
        znode *node = znodes->entries[left - 1].value;
        if (node->listed != node->put || node->is_unreadable) {
            shunt_cluster_progress(p->cluster, "reading from the controller", znodes->count - left, znodes->count);
            if (read_znode(p, node, moved, err) != SHUNT_OK) {
                return err->status;
            }
        }
        if (node->listed == 0) {
            free(shunt_map_remove(znodes, znodes->entries[left - 1].key));
        }
    }
    return SHUNT_OK;
}

static shunt_status read_until_still(poller *p, shunt_error *err)
{
    for (int pass = 0; pass < SHUNT_MAX_CONTROLLER_PASSES; pass++) {
        bool is_still = true;
        for (size_t i = 0; i < SHUNT_FOLDER_COUNT; i++) {
            bool moved = false;
            bool is_jobs = strcmp(shunt_folders[i].path, SHUNT_JOBS) == 0;
            if (is_jobs && (pass > 0 || !shunt_cluster_wants(p->cluster, SHUNT_REBALANCES))) {
                continue;
            }
            if (read_folder(p, i, &moved, err) != SHUNT_OK) {
                return err->status;
            }
            bool may_move = pass >= STRICT_PASSES && shunt_folders[i].of_tables &&
                            strcmp(shunt_folders[i].path, SHUNT_LINEAGES) != 0;
            is_still &= !moved || may_move || is_jobs;
        }
        if (is_still) {
            return SHUNT_OK;
        }
    }
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE,
                      "%.200s: sessions, instances or lineage kept changing while they were read", p->address);
}

/* A round */

static shunt_status poll_held(void *segments, shunt_router *router, const char *table, const char *const *names,
                              size_t count, shunt_error *err)
{
    (void)router;
    return shunt_controller_segments_poll(segments, table, names, count, err);
}

static shunt_status read_all_segments(poller *p, shunt_error *err)
{
    for (size_t i = 0; i < SHUNT_FOLDER_COUNT; i++) {
        const shunt_map *tables = &p->folders[i];
        for (size_t j = 0; strcmp(shunt_folders[i].path, SHUNT_TABLE_CONFIGS) == 0 && j < tables->count; j++) {
            if ((p->is_loaded ? shunt_controller_segments_poll : shunt_controller_segments_read)(
                    &p->segments, tables->entries[j].key.ptr, NULL, 0, err) != SHUNT_OK) {
                return err->status;
            }
        }
    }
    return SHUNT_OK;
}

static shunt_status commit_changes(poller *p, shunt_error *err)
{
    p->changed |= p->segments.changed;
    if (p->changed && shunt_cluster_commit(p->cluster, err) != SHUNT_OK) {
        return err->status;
    }
    p->changed = p->segments.changed = false;
    return SHUNT_OK;
}

/* Listing every table's segments can take long enough to make the view stale, so the longer it took the rarer it is. */
static int64_t next_details_ms(const poller *p, int64_t began_ms)
{
    int64_t now = shunt_clock_steady_ms();
    int64_t pause_ms = SHUNT_MAX(LEAST_DETAILS_PAUSE_MS, DETAILS_PAUSE_TIMES * (now - began_ms));
    return shunt_cluster_get_options(p->cluster)->details ? now + pause_ms : 0;
}

/* A listing of segments may miss a rewrite that comes while it is made, and yet show a later one. So it is only sure to
 * hold those up to the newest zxid that was known before it began. */
static shunt_status run_round(void *context, shunt_error *err)
{
    poller *p = context;
    shunt_cluster_begin(p->cluster);
    if (read_until_still(p, err) != SHUNT_OK) {
        return err->status;
    }
    int64_t known_zxid = p->segments.newest_zxid;
    int64_t began_ms = shunt_clock_steady_ms();
    bool with_details = began_ms >= p->details_due_ms;
    p->segments.current_zxid = with_details ? p->details_zxid : p->segments.current_zxid;
    if (shunt_cluster_recheck_metadata(p->cluster, with_details, poll_held, &p->segments, err) != SHUNT_OK ||
        (shunt_cluster_get_options(p->cluster)->all_metadata && read_all_segments(p, err) != SHUNT_OK) ||
        commit_changes(p, err) != SHUNT_OK) {
        return err->status;
    }
    p->segments.current_zxid = known_zxid;
    if (with_details) {
        p->details_zxid = known_zxid;
        p->details_due_ms = next_details_ms(p, began_ms);
    }
    p->is_loaded = true;
    return SHUNT_OK;
}

/* Reading metadata can take long, and a first answer must not rest on the servers as they were before that. */
static shunt_status run_last_look(void *context, shunt_error *err)
{
    return read_until_still(context, err) == SHUNT_OK ? commit_changes(context, err) : err->status;
}

/* The pause after it is as long as it took, so that we never take more than half of one of the controller's threads. */
static shunt_status run(poller *p, shunt_status (*work)(void *context, shunt_error *err), shunt_error *err)
{
    int64_t began_ms = shunt_clock_steady_ms();
    p->in_round = true;
    shunt_status status = shunt_controller_api_run(p->api, work, p, err);
    p->in_round = false;
    int64_t now = shunt_clock_steady_ms();
    p->due_ms = now + SHUNT_MAX(LEAST_PAUSE_MS, status == SHUNT_OK ? now - began_ms : 0);
    p->hurried_due_ms = status == SHUNT_OK ? now + (now - began_ms) : p->due_ms;
    if (status == SHUNT_OK && work == run_round && shunt_cluster_is_live(p->cluster)) {
        shunt_cluster_confirm(p->cluster, began_ms);
    }
    return status;
}

/* The source */

static shunt_status load(void *state, shunt_cluster *cluster, shunt_error *err)
{
    poller *p = state;
    p->cluster = cluster;
    if (shunt_controller_api_new(p->address, cluster, &p->api, err) != SHUNT_OK) {
        return err->status;
    }
    p->segments = (shunt_controller_segments){.api = p->api, .cluster = cluster};
    if (run(p, run_round, err) != SHUNT_OK) {
        return err->status;
    }
    return run(p, shunt_cluster_is_live(cluster) ? run_round : run_last_look, err);
}

static bool may_pass(const poller *p, shunt_status status)
{
    return (status == SHUNT_ERR_UNAVAILABLE || status == SHUNT_ERR_DENIED) && !shunt_cluster_is_stopped(p->cluster);
}

static void cut_off(poller *p, const shunt_error *fault)
{
    shunt_cluster_cut_off(p->cluster, fault->message);
    if (!p->is_cut_off) {
        shunt_cluster_log(p->cluster, SHUNT_LOG_WARNING, "%s; keeping the last good view", fault->message);
    }
    p->is_cut_off = p->changed = true;
}

static shunt_status follow(void *state, shunt_cluster *cluster, int64_t wait_ms, shunt_error *err)
{
    poller *p = state;
    p->due_ms = shunt_cluster_is_hurried(cluster) ? p->hurried_due_ms : p->due_ms;
    int64_t to_round = shunt_cluster_is_live(cluster) ? p->due_ms - shunt_clock_steady_ms() : INT64_MAX;
    shunt_status status = shunt_cluster_wait(cluster, SHUNT_MIN(wait_ms, to_round), err);
    if (status != SHUNT_OK || !shunt_cluster_is_live(cluster) || shunt_clock_steady_ms() < p->due_ms) {
        return status;
    }
    shunt_error fault = {0};
    status = run(p, run_round, &fault);
    if (may_pass(p, status)) {
        cut_off(p, &fault);
        return SHUNT_OK;
    }
    if (status == SHUNT_OK && p->is_cut_off) {
        shunt_cluster_log(cluster, SHUNT_LOG_INFO, "%s answers again; the view is current", p->address);
        p->is_cut_off = false;
    }
    return status == SHUNT_OK ? SHUNT_OK : shunt_fail(err, status, "%s", fault.message);
}

/* A commit that a timer started comes here without passing through follow(), so a failure is dealt with here too. */
static shunt_status read_metadata(void *state, const char *table, const char *const *names, size_t count,
                                  shunt_error *err)
{
    poller *p = state;
    bool changed = p->segments.changed; /* these puts are part of the commit that asks for them */
    shunt_status status = shunt_controller_segments_read(&p->segments, table, names, count, err);
    p->segments.changed = changed;
    if (!p->in_round && may_pass(p, status)) {
        cut_off(p, err);
    }
    return status;
}

static shunt_status peek(void *state, const char *path, shunt_buf *out, shunt_error *err)
{
    return shunt_controller_api_get(((poller *)state)->api, path, out, err);
}

static void free_source(void *state)
{
    poller *p = state;
    for (shunt_map *znodes = p->folders; znodes < p->folders + SHUNT_FOLDER_COUNT; znodes++) {
        for (size_t i = 0; i < znodes->count; i++) {
            free(znodes->entries[i].value);
        }
        shunt_map_fini(znodes);
    }
    shunt_controller_api_free(p->api);
    shunt_buf_fini(&p->path);
    free(p);
}

shunt_status shunt_controller_source(const char *address, const shunt_cluster_options *options, shunt_source *out,
                                     shunt_error *err)
{
    if (options->has_at) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "--at is for a directory or a history; a controller has only the present");
    }
    poller *p = calloc(1, sizeof *p);
    if (p == NULL) {
        return shunt_fail_memory(err);
    }
    p->address = address;
    *out = (shunt_source){load, follow, read_metadata, free_source, p, peek};
    return SHUNT_OK;
}
