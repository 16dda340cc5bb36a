#include "routing/source/zk_mirror.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "common/base/arena.h"
#include "common/base/array.h"
#include "common/base/clock.h"
#include "routing/source/layout.h"
#include "routing/source/zk_tree.h"

#define PROGRESS "reading from ZooKeeper"

enum {
    DENIED_RETRY_MS = 5000, /* changing an ACL fires no watch */
    PROGRESS_EVERY = 1024
};

struct shunt_mirror {
    shunt_cluster *cluster;
    const shunt_cluster_options *options;
    const char *root;
    shunt_zk_session *session;
    shunt_zk_tree tree;
    shunt_zk_plan plan;
    bool folders_due; /* a folder itself was made or deleted */
    bool changed;     /* something was put or deleted since the last commit */

    int64_t newest_zxid;  /* the latest write that was read, */
    shunt_buf witness;    /* and the znode that showed it, below the root */
    int64_t current_zxid; /* the router has every write up to this one */
    int64_t retry_ms;     /* 0 unless a znode was denied */
    shunt_buf path;
};

shunt_mirror *shunt_mirror_new(shunt_cluster *cluster, const char *root)
{
    shunt_mirror *mirror = malloc(sizeof *mirror);
    if (mirror != NULL) {
        *mirror = (shunt_mirror){.cluster = cluster, .options = shunt_cluster_get_options(cluster), .root = root};
    }
    return mirror;
}

void shunt_mirror_free(shunt_mirror *mirror)
{
    if (mirror == NULL) {
        return;
    }
    shunt_zk_tree_fini(&mirror->tree);
    shunt_zk_plan_fini(&mirror->plan);
    shunt_buf_fini(&mirror->witness);
    shunt_buf_fini(&mirror->path);
    free(mirror);
}

/* "<folder>/<name>", valid until the next call. */
static shunt_str spell(shunt_mirror *mirror, shunt_str folder, shunt_str name)
{
    mirror->path.len = 0;
    shunt_buf_put(&mirror->path, folder.ptr, folder.len);
    shunt_buf_put(&mirror->path, "/", 1);
    shunt_buf_put(&mirror->path, name.ptr, name.len);
    mirror->tree.out_of_memory |= mirror->path.failed;
    return shunt_buf_str(&mirror->path);
}

static shunt_status fail_denied(const shunt_mirror *mirror, const char *path, shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_DENIED, "%.100s/%.150s may not be read", mirror->root, path);
}

static shunt_status check_memory(const shunt_mirror *mirror, shunt_error *err)
{
    return mirror->tree.out_of_memory ? shunt_fail_memory(err) : SHUNT_OK;
}

/* A server that is behind */

static void note_zxid(shunt_mirror *mirror, int64_t zxid, const char *path)
{
    if (zxid > mirror->newest_zxid) {
        mirror->newest_zxid = zxid;
        shunt_buf_clear(&mirror->witness);
        shunt_buf_puts(&mirror->witness, path);
        mirror->tree.out_of_memory |= mirror->witness.failed;
    }
}

/* A server that has the newest write shows it, or a later one, on its znode. If that was deleted since, the nearest
 * ancestor that is left shows the deletion. The server's own zxid would not tell: each new session raises it. */
static shunt_status check_not_behind(shunt_mirror *mirror, shunt_error *err)
{
    if (mirror->newest_zxid == 0) {
        return SHUNT_OK;
    }
    shunt_str path = spell(mirror, shunt_str_of(mirror->root), shunt_buf_str(&mirror->witness));
    shunt_zk_reply reply = {.result.outcome = SHUNT_ZK_ABSENT};
    for (size_t len = path.len; len > 0 && reply.result.outcome == SHUNT_ZK_ABSENT; len--) {
        bool ends_a_path = len == 1 || len == path.len || path.ptr[len] == '/';
        if (ends_a_path &&
            shunt_zk_ask(mirror->session, SHUNT_ZK_STAT, (shunt_str){path.ptr, len}, &reply, err) != SHUNT_OK) {
            return err->status;
        }
    }
    if (reply.result.outcome != SHUNT_ZK_DENIED &&
        SHUNT_MAX(reply.result.modified, reply.result.children_modified) < mirror->newest_zxid) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE,
                          "the server is behind what was already read (zxid 0x%" PRIx64
                          "); if it was restored from a backup, restart shunt",
                          mirror->newest_zxid);
    }
    return SHUNT_OK;
}

/* Znodes of the tree */

static bool is_followed(shunt_mirror *mirror, const char *path)
{
    return shunt_path_is_routed(path) && shunt_cluster_wants(mirror->cluster, path);
}

static void take_event(void *context, shunt_str path)
{
    shunt_mirror *mirror = context;
    if (!shunt_str_strip_prefix(&path, mirror->root) || !shunt_str_strip_prefix(&path, "/")) {
        return;
    }
    for (size_t i = 0; i < SHUNT_FOLDER_COUNT; i++) {
        mirror->folders_due |= shunt_str_is(path, shunt_folders[i].path);
    }
    char text[PATH_MAX + 2 * SHUNT_MAX_NAME];
    if (path.len < sizeof text && memchr(path.ptr, '\0', path.len) == NULL) {
        *(char *)mempcpy(text, path.ptr, path.len) = '\0';
        shunt_zk_tree_mark_due(&mirror->tree,
                               is_followed(mirror, text) ? shunt_zk_tree_add(&mirror->tree, path) : NULL);
    }
}

static shunt_status put_data(shunt_mirror *mirror, const char *path, const shunt_zk_result *result, shunt_error *err)
{
    note_zxid(mirror, result->modified, path);
    mirror->changed = true;
    return shunt_cluster_put_created(mirror->cluster, path, result->data, result->created_ms, err);
}

static shunt_status take_denial(shunt_mirror *mirror, shunt_zk_znode *znode, shunt_error *err)
{
    if (znode == NULL) {
        return shunt_fail_memory(err);
    }
    if (!shunt_path_may_be_unreadable(znode->path)) {
        return fail_denied(mirror, znode->path, err);
    }
    mirror->retry_ms = mirror->retry_ms != 0 ? mirror->retry_ms : shunt_clock_steady_ms() + DENIED_RETRY_MS;
    if (znode->modified == SHUNT_ZK_WAS_DENIED) {
        return SHUNT_OK;
    }
    znode->modified = SHUNT_ZK_WAS_DENIED;
    mirror->changed = true;
    return shunt_cluster_put_unreadable(mirror->cluster, znode->path, "ZooKeeper's ACL does not let us read it", err);
}

static shunt_status take_znode(void *context, size_t index, const shunt_zk_result *result, shunt_error *err)
{
    shunt_mirror *mirror = context;
    shunt_zk_znode *znode = shunt_zk_plan_znode(&mirror->plan, index);
    shunt_cluster_progress(mirror->cluster, PROGRESS, index, mirror->plan.count);
    if (result->outcome == SHUNT_ZK_DENIED) {
        return take_denial(mirror, znode, err);
    }
    bool is_segment = shunt_path_below(znode->path, SHUNT_SEGMENTS).ptr != NULL;
    bool exists = result->outcome == SHUNT_ZK_FOUND;
    shunt_status status = SHUNT_OK;
    if (exists && result->modified != znode->modified) {
        status = put_data(mirror, znode->path, result, err);
    } else if (!exists && (is_segment || znode->modified != SHUNT_ZK_NOT_READ)) {
        mirror->changed = true;
        status = shunt_cluster_delete(mirror->cluster, znode->path, err);
    }
    znode->modified = result->modified;
    znode->size = result->size;
    if (is_segment || !exists) {
        shunt_zk_tree_forget(&mirror->tree, znode);
    }
    return status;
}

static shunt_zk_fetch fetch_of_plan(shunt_mirror *mirror)
{
    const shunt_zk_plan *plan = &mirror->plan;
    return (shunt_zk_fetch){shunt_str_of(mirror->root), plan->paths, plan->hints, plan->count, NULL, mirror};
}

static shunt_status read_due(shunt_mirror *mirror, bool only_lineages, shunt_error *err)
{
    shunt_zk_tree_plan_due(&mirror->tree, only_lineages, &mirror->plan);
    shunt_zk_fetch fetch = fetch_of_plan(mirror);
    fetch.take = take_znode;
    shunt_status status = shunt_zk_fetch_data(mirror->session, &fetch, err);
    shunt_zk_plan_fini(&mirror->plan);
    return status != SHUNT_OK ? status : check_memory(mirror, err);
}

static shunt_status take_stat(void *context, size_t index, const shunt_zk_result *result, shunt_error *err)
{
    (void)err;
    shunt_mirror *mirror = context;
    shunt_zk_znode *znode = shunt_zk_plan_znode(&mirror->plan, index);
    znode->size = result->size;
    if (result->outcome != SHUNT_ZK_FOUND || result->modified != znode->modified) {
        shunt_zk_tree_mark_due(&mirror->tree, znode);
    }
    return SHUNT_OK;
}

/* Makes due all that may have changed unseen. Of large znodes, the stats tell whether they did, and how large they are.
 */
static shunt_status survey(shunt_mirror *mirror, shunt_error *err)
{
    shunt_zk_tree_plan_survey(&mirror->tree, &mirror->plan);
    shunt_zk_fetch fetch = fetch_of_plan(mirror);
    fetch.take = take_stat;
    return shunt_zk_fetch_each(mirror->session, SHUNT_ZK_STAT, &fetch, err);
}

static void retry_denied(shunt_mirror *mirror)
{
    mirror->retry_ms = 0;
    for (size_t i = 0; i < mirror->tree.znodes.count; i++) {
        shunt_zk_znode *znode = mirror->tree.znodes.entries[i].value;
        shunt_zk_tree_mark_due(&mirror->tree, znode->modified == SHUNT_ZK_WAS_DENIED ? znode : NULL);
    }
}

/* Folders */

/* A listing only adds: a child that went is found out when it is read. */
static shunt_status take_listing(void *context, size_t index, const shunt_zk_result *result, shunt_error *err)
{
    shunt_mirror *mirror = context;
    const shunt_folder *folder = &shunt_folders[index];
    if (result->outcome == SHUNT_ZK_DENIED && strcmp(folder->path, SHUNT_JOBS) == 0) {
        bool is_wanted = is_followed(mirror, SHUNT_REBALANCES);
        shunt_zk_tree_mark_due(&mirror->tree,
                               is_wanted ? shunt_zk_tree_add(&mirror->tree, SHUNT_STR(SHUNT_REBALANCES)) : NULL);
        return SHUNT_OK;
    }
    if (result->outcome == SHUNT_ZK_DENIED) {
        return fail_denied(mirror, folder->path, err);
    }
    if (result->outcome == SHUNT_ZK_ABSENT) {
        return folder->required
                   ? shunt_fail(err, SHUNT_ERR_NOT_FOUND, "%.200s/%s does not exist", mirror->root, folder->path)
                   : SHUNT_OK;
    }
    note_zxid(mirror, result->children_modified, folder->path);
    for (shunt_str names = result->data, name; shunt_zk_next_name(&names, &name);) {
        shunt_str path = spell(mirror, shunt_str_of(folder->path), name);
        if (shunt_map_get(&mirror->tree.znodes, path) == NULL && is_followed(mirror, path.ptr)) {
            shunt_zk_tree_mark_due(&mirror->tree, shunt_zk_tree_add(&mirror->tree, path));
        }
    }
    mirror->changed = true;
    return shunt_cluster_put_folder(mirror->cluster, folder->path, err);
}

static shunt_status take_watch(void *context, size_t index, const shunt_zk_result *result, shunt_error *err)
{
    const char *path = index < SHUNT_FOLDER_COUNT ? shunt_folders[index].path : SHUNT_SEGMENTS;
    return result->outcome == SHUNT_ZK_FOUND || strcmp(path, SHUNT_JOBS) == 0 ? SHUNT_OK
                                                                              : fail_denied(context, path, err);
}

/* Lists each folder, or watches each and the segments. Not the cluster's root: Helix's messages below it are busy. */
static shunt_status ask_folders(shunt_mirror *mirror, shunt_zk_op op, shunt_error *err)
{
    const char *paths[SHUNT_FOLDER_COUNT + 1] = {[SHUNT_FOLDER_COUNT] = SHUNT_SEGMENTS};
    for (size_t i = 0; i < SHUNT_FOLDER_COUNT; i++) {
        paths[i] = shunt_folders[i].path;
    }
    bool watches = op == SHUNT_ZK_WATCH;
    mirror->folders_due = false;
    shunt_zk_fetch fetch = {shunt_str_of(mirror->root),          paths, NULL, SHUNT_FOLDER_COUNT + watches,
                            watches ? take_watch : take_listing, mirror};
    return shunt_zk_fetch_each(mirror->session, op, &fetch, err);
}

/* Segment metadata, of which the tree keeps no record */

typedef struct segment_read {
    shunt_mirror *mirror;
    shunt_str folder; /* the table's, below the root */
    const char **names;
    size_t count;
    bool is_recheck; /* the router has what was written up to `current_zxid` */
} segment_read;

static shunt_status take_segment(void *context, size_t index, const shunt_zk_result *result, shunt_error *err)
{
    const segment_read *read = context;
    shunt_mirror *mirror = read->mirror;
    if (index % PROGRESS_EVERY == 0) {
        shunt_cluster_progress(mirror->cluster, PROGRESS, index, read->count);
    }
    if (result->outcome == SHUNT_ZK_FOUND && read->is_recheck && result->modified <= mirror->current_zxid) {
        return SHUNT_OK;
    }
    shunt_str path = spell(mirror, read->folder, shunt_str_of(read->names[index]));
    switch (result->outcome) {
    case SHUNT_ZK_FOUND:
        return put_data(mirror, path.ptr, result, err);
    case SHUNT_ZK_DENIED:
        return take_denial(mirror, shunt_zk_tree_add(&mirror->tree, path), err);
    default:
        return read->is_recheck ? shunt_cluster_delete(mirror->cluster, path.ptr, err) : SHUNT_OK;
    }
}

static shunt_status read_segments(shunt_mirror *mirror, const char *table, const char *const *segments, size_t count,
                                  bool is_recheck, shunt_error *err)
{
    shunt_buf folder = {0};
    shunt_buf_printf(&folder, "%s/" SHUNT_SEGMENTS "/%s", mirror->root, table);
    segment_read read = {mirror, .names = malloc((count + 1) * sizeof *read.names), .is_recheck = is_recheck};
    shunt_status status = SHUNT_OK;
    if (folder.failed || read.names == NULL) {
        status = shunt_fail_memory(err);
        goto done;
    }
    read.folder = shunt_path_below(shunt_buf_str(&folder).ptr, mirror->root);
    for (size_t i = 0; i < count; i++) { /* a name with a slash would be some other znode's */
        read.names[read.count] = segments[i];
        read.count += segments[i][0] != '\0' && strchr(segments[i], '/') == NULL;
    }
    shunt_zk_fetch fetch = {shunt_buf_str(&folder), read.names, NULL, read.count, take_segment, &read};
    status = shunt_zk_fetch_data(mirror->session, &fetch, err);
done:
    free(read.names);
    shunt_buf_fini(&folder);
    return status != SHUNT_OK ? status : check_memory(mirror, err);
}

shunt_status shunt_mirror_read_segments(shunt_mirror *mirror, const char *table, const char *const *segments,
                                        size_t count, shunt_error *err)
{
    bool changed = mirror->changed; /* these puts are part of the commit that asks for them */
    shunt_status status = read_segments(mirror, table, segments, count, false, err);
    mirror->changed = changed;
    return status;
}

static shunt_status recheck_segments(void *mirror, shunt_router *router, const char *table, const char *const *segments,
                                     size_t count, shunt_error *err)
{
    (void)router;
    return read_segments(mirror, table, segments, count, true, err);
}

static shunt_status read_listed_segments(shunt_mirror *mirror, const char *table, shunt_error *err)
{
    shunt_buf_clear(&mirror->path);
    shunt_buf_printf(&mirror->path, "%s/" SHUNT_SEGMENTS "/%s", mirror->root, table);
    shunt_zk_reply reply;
    if (mirror->path.failed) {
        return shunt_fail_memory(err);
    }
    if (shunt_zk_ask(mirror->session, SHUNT_ZK_LIST, shunt_buf_str(&mirror->path), &reply, err) != SHUNT_OK) {
        return err->status;
    }
    if (reply.result.outcome == SHUNT_ZK_DENIED) {
        return fail_denied(mirror, shunt_path_below(mirror->path.data, mirror->root).ptr, err);
    }
    shunt_arena arena = {0};
    const char **names = NULL;
    size_t count = 0;
    size_t capacity = 0;
    bool ok = true;
    for (shunt_str rest = reply.result.data, name; ok && shunt_zk_next_name(&rest, &name); count++) {
        ok = SHUNT_RESERVE(names, capacity, count + 1) && (names[count] = shunt_arena_copy(&arena, name).ptr) != NULL;
    }
    shunt_status status = ok ? read_segments(mirror, table, names, count, true, err) : shunt_fail_memory(err);
    free(names);
    shunt_arena_fini(&arena);
    return status;
}

/* Events may add to the tree meanwhile, but nothing leaves it. */
static shunt_status read_all_segments(shunt_mirror *mirror, shunt_error *err)
{
    for (size_t i = 0; i < mirror->tree.znodes.count; i++) {
        const char *table = shunt_path_below(mirror->tree.znodes.entries[i].key.ptr, SHUNT_TABLE_CONFIGS).ptr;
        if (table != NULL && read_listed_segments(mirror, table, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

/* Updates */

/* The reads that were due, and then what must not wait for the next update: a cluster that is being deleted is not an
 * empty one, and a lineage that changed meanwhile may not fit the assignments that were read. Without watches, only
 * another listing shows a lineage that has appeared. */
static shunt_status read_changes(shunt_mirror *mirror, shunt_error *err)
{
    if ((mirror->folders_due && ask_folders(mirror, SHUNT_ZK_LIST, err) != SHUNT_OK) ||
        read_due(mirror, false, err) != SHUNT_OK) {
        return err->status;
    }
    if ((mirror->folders_due || !mirror->options->follow) && ask_folders(mirror, SHUNT_ZK_LIST, err) != SHUNT_OK) {
        return err->status;
    }
    return read_due(mirror, true, err);
}

static shunt_status commit(shunt_mirror *mirror, shunt_error *err)
{
    mirror->changed = false;
    return shunt_cluster_commit(mirror->cluster, err);
}

/* The events of all writes up to *zxid come before the reply. */
static shunt_status sync_with_leader(shunt_mirror *mirror, int64_t *zxid, shunt_error *err)
{
    shunt_zk_reply reply = {0};
    shunt_status status = shunt_zk_ask(mirror->session, SHUNT_ZK_SYNC, SHUNT_STR("/"), &reply, err);
    *zxid = reply.zxid;
    return status;
}

/* It never passes the witness. A server that was restored from a backup gives out the zxids after that anew. */
static void note_current(shunt_mirror *mirror, int64_t zxid)
{
    mirror->current_zxid = SHUNT_MIN(zxid, mirror->newest_zxid);
}

shunt_status shunt_mirror_attach(shunt_mirror *mirror, shunt_zk_session *session, shunt_error *err)
{
    mirror->session = session;
    shunt_zk_listen(session, take_event, mirror);
    shunt_cluster_begin(mirror->cluster);
    int64_t zxid;
    if ((mirror->options->follow && ask_folders(mirror, SHUNT_ZK_WATCH, err) != SHUNT_OK) ||
        sync_with_leader(mirror, &zxid, err) != SHUNT_OK || check_not_behind(mirror, err) != SHUNT_OK ||
        ask_folders(mirror, SHUNT_ZK_LIST, err) != SHUNT_OK || survey(mirror, err) != SHUNT_OK ||
        shunt_cluster_recheck_metadata(mirror->cluster, true, recheck_segments, mirror, err) != SHUNT_OK ||
        read_changes(mirror, err) != SHUNT_OK ||
        (mirror->options->all_metadata && read_all_segments(mirror, err) != SHUNT_OK) ||
        commit(mirror, err) != SHUNT_OK) {
        return err->status;
    }
    note_current(mirror, zxid);
    return SHUNT_OK;
}

bool shunt_mirror_is_behind(const shunt_mirror *mirror)
{
    return mirror->tree.due_count > 0 || mirror->folders_due || mirror->tree.out_of_memory;
}

shunt_status shunt_mirror_catch_up(shunt_mirror *mirror, bool sync, shunt_error *err)
{
    int64_t began_ms = shunt_clock_steady_ms();
    int64_t zxid = 0;
    if (sync && sync_with_leader(mirror, &zxid, err) != SHUNT_OK) {
        return err->status;
    }
    if (mirror->retry_ms != 0 && began_ms >= mirror->retry_ms) {
        retry_denied(mirror);
    }
    if (shunt_mirror_is_behind(mirror)) {
        shunt_cluster_begin(mirror->cluster);
        if (read_changes(mirror, err) != SHUNT_OK || (mirror->changed && commit(mirror, err) != SHUNT_OK)) {
            return err->status;
        }
    }
    if (sync) {
        note_current(mirror, zxid);
        shunt_cluster_confirm(mirror->cluster, began_ms);
    }
    return SHUNT_OK;
}
