#include "routing/source/zk_mirror.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "routing/helix/znrecord.h"
#include "routing/source/layout.h"
#include "routing/source/zk_tree.h"

enum {
    SWEEP_TICK_MS = 250,
    SWEEP_BATCH = SHUNT_ZK_WINDOW, /* a change waits behind at most this many checks */
    DENIED_RETRY_MS = 5000,
    MAX_ROUNDS = 8,
    SEGMENTS_AT_ONCE = 8192
};

struct shunt_mirror {
    shunt_cluster *cluster;
    const shunt_cluster_options *options;
    const char *root;
    shunt_zk_session *session;
    shunt_zk_tree tree;

    int64_t newest_zxid; /* the latest change that was read, */
    shunt_buf witness;   /* and the znode that showed it */

    int64_t attached_ms, swept_ms, retry_ms; /* the last is 0 unless a znode was denied */
    double sweep_credit;
    struct {
        size_t before, after;
    } progress; /* the parts of a long read that are not among the jobs */
    bool changed, read_lineage, in_commit;
    shunt_buf left_tables; /* whose ideal states went or were made anew; each followed by a NUL */
    shunt_buf path, events;
    shunt_arena arena;
};

shunt_mirror *shunt_mirror_new(shunt_cluster *cluster, const char *root)
{
    shunt_mirror *mirror = calloc(1, sizeof *mirror);
    if (mirror != NULL) {
        *mirror = (shunt_mirror){.cluster = cluster, .options = shunt_cluster_get_options(cluster), .root = root};
        shunt_zk_tree_init(&mirror->tree);
    }
    return mirror;
}

void shunt_mirror_free(shunt_mirror *mirror)
{
    if (mirror == NULL) {
        return;
    }
    shunt_zk_tree_fini(&mirror->tree);
    shunt_buf_fini(&mirror->witness);
    shunt_buf_fini(&mirror->left_tables);
    shunt_buf_fini(&mirror->path);
    shunt_buf_fini(&mirror->events);
    shunt_arena_fini(&mirror->arena);
    free(mirror);
}

/* Leaves the whole path in mirror->path, and returns the part below the root. `name` may be NULL. */
static const char *spell(shunt_mirror *mirror, const char *folder, const char *name)
{
    shunt_buf_clear(&mirror->path);
    const char *parts[] = {mirror->root, "/", folder, name != NULL ? "/" : "", name != NULL ? name : ""};
    for (size_t i = 0; i < SHUNT_COUNT(parts); i++) {
        shunt_buf_puts(&mirror->path, parts[i]);
    }
    const char *whole = shunt_buf_str(&mirror->path).ptr;
    mirror->tree.out_of_memory |= mirror->path.failed;
    return mirror->path.failed ? "" : whole + strlen(mirror->root) + 1;
}

static void note_zxid(shunt_mirror *mirror, int64_t zxid)
{
    if (zxid > mirror->newest_zxid) {
        mirror->newest_zxid = zxid;
        shunt_buf_clear(&mirror->witness);
        shunt_buf_append(&mirror->witness, mirror->path.data, mirror->path.len);
        mirror->tree.out_of_memory |= mirror->witness.failed;
    }
}

/* A server that has the newest change shows it, or a later one, on its znode. If that was deleted since, the nearest
 * ancestor that is left shows the deletion. */
static shunt_status check_not_behind(shunt_mirror *mirror, shunt_error *err)
{
    shunt_zk_reply reply = {.outcome = SHUNT_ZK_ABSENT};
    shunt_status status = SHUNT_OK;
    for (size_t len = mirror->witness.len; len > 0 && status == SHUNT_OK && reply.outcome == SHUNT_ZK_ABSENT; len--) {
        if (len == 1 || len == mirror->witness.len || mirror->witness.data[len] == '/') {
            shunt_buf_clear(&mirror->path);
            shunt_buf_append(&mirror->path, mirror->witness.data, len);
            status = shunt_zk_ask(mirror->session, SHUNT_ZK_STAT, shunt_buf_str(&mirror->path).ptr, &reply, err);
        }
    }
    if (status == SHUNT_OK && mirror->witness.len > 0 && reply.outcome != SHUNT_ZK_DENIED &&
        SHUNT_MAX(reply.modified, reply.children_modified) < mirror->newest_zxid) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE,
                          "the server is behind what was already read (zxid 0x%" PRIx64
                          "); if it was restored from a backup, restart shunt",
                          mirror->newest_zxid);
    }
    return status;
}

static shunt_status fail_denied(const shunt_mirror *mirror, shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_DENIED, "%.200s may not be read", mirror->path.data);
}

static void queue_new_children(shunt_mirror *mirror, shunt_zk_folder *folder, shunt_str names)
{
    for (size_t at = 0; at < names.len; at += strlen(names.ptr + at) + 1) {
        shunt_str name = shunt_str_of(names.ptr + at);
        if (shunt_map_get(&folder->znodes, name) != NULL ||
            !shunt_cluster_wants(mirror->cluster, spell(mirror, folder->path, name.ptr))) {
            continue;
        }
        shunt_mirrored_znode *znode = shunt_zk_tree_znode(&mirror->tree, folder, name);
        if (znode != NULL) {
            shunt_zk_tree_queue(&mirror->tree, znode, SHUNT_ZK_GET);
        }
    }
}

/* A listing only adds: a child that went is found out by its own watch. */
static shunt_status take_folder(shunt_mirror *mirror, shunt_zk_job job, const shunt_zk_reply *reply, shunt_error *err)
{
    shunt_zk_folder *folder = job.folder;
    folder->queued = false;
    spell(mirror, folder->path, NULL);
    if (reply->outcome == SHUNT_ZK_DENIED) {
        return fail_denied(mirror, err);
    }
    if (reply->outcome == SHUNT_ZK_ABSENT) {
        if (folder->kind != NULL && folder->kind->required) {
            return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "%.200s does not exist", mirror->path.data);
        }
        if (folder->kind != NULL && job.op == SHUNT_ZK_LIST && mirror->options->follow) {
            shunt_zk_tree_queue_folder(&mirror->tree, folder, SHUNT_ZK_STAT); /* to watch for its creation */
        }
    } else if (job.op == SHUNT_ZK_STAT) {
        shunt_zk_tree_queue_folder(&mirror->tree, folder, SHUNT_ZK_LIST);
    } else {
        note_zxid(mirror, reply->children_modified);
        queue_new_children(mirror, folder, reply->data);
        return shunt_cluster_put_folder(mirror->cluster, folder->path, err);
    }
    return SHUNT_OK;
}

static bool is_unfinished(shunt_mirror *mirror, shunt_str bytes)
{
    bool is_gzip = bytes.len > 0 && bytes.ptr[0] == '\x1f';
    if (!is_gzip && (bytes.len == 0 || memmem(bytes.ptr, bytes.len, ".status", strlen(".status")) == NULL)) {
        return false;
    }
    shunt_znrecord record;
    shunt_arena_reset(&mirror->arena);
    if (shunt_znrecord_parse(bytes.ptr, bytes.len, &mirror->arena, &record, NULL) != SHUNT_OK) {
        return false;
    }
    shunt_str status = shunt_fields_get(record.simple, "segment.realtime.status");
    return shunt_str_is(status, "IN_PROGRESS") || shunt_str_is(status, "COMMITTING");
}

/* Ends a segment's read: it is now watched, on its way to be, or in the sweep. */
static void rest_segment(shunt_mirror *mirror, shunt_mirrored_znode *znode)
{
    if (znode->watch != SHUNT_ZK_UNWATCHED) {
        shunt_zk_tree_set_watch(&mirror->tree, znode,
                                znode->unfinished ? SHUNT_ZK_WATCHED : SHUNT_ZK_WATCHED_ON_BUDGET);
    } else if (znode->unfinished) {
        shunt_zk_tree_queue(&mirror->tree, znode, SHUNT_ZK_STAT);
    } else {
        shunt_zk_tree_add_to_sweep(&mirror->tree, znode, shunt_clock_steady_ms());
    }
}

static void note_table_left(shunt_mirror *mirror, const char *path)
{
    shunt_str table = shunt_path_below(path, SHUNT_IDEAL_STATES);
    if (table.ptr != NULL) {
        shunt_buf_append(&mirror->left_tables, table.ptr, table.len + 1);
    }
}

static shunt_status take_data(shunt_mirror *mirror, shunt_mirrored_znode *znode, const char *path,
                              const shunt_zk_reply *reply, shunt_error *err)
{
    bool is_segment = znode->folder->kind == NULL;
    bool is_news = reply->modified != znode->modified || mirror->in_commit;
    if (znode->modified > 0 && reply->created > znode->modified) {
        note_table_left(mirror, path);
    }
    note_zxid(mirror, reply->modified);
    znode->modified = reply->modified;
    if (is_segment && mirror->options->follow) {
        znode->unfinished = is_unfinished(mirror, reply->data);
        rest_segment(mirror, znode);
    }
    mirror->changed |= is_news;
    return is_news ? shunt_cluster_put_created(mirror->cluster, path, reply->data, reply->created_ms, err) : SHUNT_OK;
}

static shunt_status take_absence(shunt_mirror *mirror, shunt_zk_job job, const char *path, shunt_error *err)
{
    shunt_mirrored_znode *znode = job.znode;
    bool was_put = znode->modified != SHUNT_ZK_NOT_READ;
    /* Metadata that the router wants but that is not there yet is awaited like that of an unfinished segment. */
    if (znode->folder->kind == NULL && mirror->options->follow && (!was_put || mirror->in_commit)) {
        znode->modified = SHUNT_ZK_NOT_READ;
        znode->unfinished = true;
        if (job.op == SHUNT_ZK_GET) { /* which sets no watch on what is absent */
            shunt_zk_tree_set_watch(&mirror->tree, znode, SHUNT_ZK_UNWATCHED);
        }
        rest_segment(mirror, znode);
        return SHUNT_OK;
    }
    shunt_zk_tree_drop_znode(&mirror->tree, znode);
    if (!was_put || mirror->in_commit) {
        return SHUNT_OK;
    }
    note_table_left(mirror, path);
    mirror->changed = true;
    return shunt_cluster_delete(mirror->cluster, path, err);
}

static shunt_status take_denial(shunt_mirror *mirror, shunt_mirrored_znode *znode, const char *path, shunt_error *err)
{
    /* Without an instance's config, its segments would pass for unavailable. */
    if (znode->folder->kind != NULL && !znode->folder->kind->of_tables) {
        return fail_denied(mirror, err);
    }
    bool is_news = znode->modified != SHUNT_ZK_WAS_DENIED;
    znode->modified = SHUNT_ZK_WAS_DENIED;
    znode->unfinished = false;
    shunt_zk_tree_set_watch(&mirror->tree, znode, SHUNT_ZK_UNWATCHED);
    if (znode->folder->kind == NULL) {
        rest_segment(mirror, znode);
    } else if (mirror->retry_ms == 0) {
        mirror->retry_ms = shunt_clock_steady_ms() + DENIED_RETRY_MS;
    }
    mirror->changed |= is_news;
    return is_news ? shunt_cluster_put_unreadable(mirror->cluster, path, "ZooKeeper's ACL does not let us read it", err)
                   : SHUNT_OK;
}

static shunt_status take_znode(shunt_mirror *mirror, shunt_zk_job job, const shunt_zk_reply *reply, shunt_error *err)
{
    shunt_mirrored_znode *znode = job.znode;
    const char *path = spell(mirror, job.folder->path, znode->name);
    znode->queued = false;
    if (reply->outcome == SHUNT_ZK_ABSENT) {
        return take_absence(mirror, job, path, err);
    }
    if (reply->outcome == SHUNT_ZK_DENIED) {
        return take_denial(mirror, znode, path, err);
    }
    if (job.op == SHUNT_ZK_GET) {
        return take_data(mirror, znode, path, reply, err);
    }
    if (reply->modified != znode->modified) {
        shunt_zk_tree_queue(&mirror->tree, znode, SHUNT_ZK_GET);
    } else if (job.folder->kind == NULL) {
        rest_segment(mirror, znode);
    }
    return SHUNT_OK;
}

static shunt_status send_job(shunt_mirror *mirror, shunt_zk_job job, shunt_error *err)
{
    shunt_zk_tree *tree = &mirror->tree;
    shunt_mirrored_znode *znode = job.znode;
    bool watch = mirror->options->follow && job.folder->kind != NULL;
    if (mirror->options->follow && znode != NULL) {
        if (watch || znode->unfinished) {
            shunt_zk_tree_set_watch(tree, znode, SHUNT_ZK_WATCHED);
        } else if (tree->watches_on_budget < (uint64_t)mirror->options->watch_budget) {
            shunt_zk_tree_set_watch(tree, znode, SHUNT_ZK_WATCHED_ON_BUDGET);
        }
        watch = znode->watch != SHUNT_ZK_UNWATCHED;
    }
    mirror->read_lineage |= strcmp(job.folder->path, SHUNT_LINEAGES) == 0;
    spell(mirror, job.folder->path, znode != NULL ? znode->name : NULL);
    return tree->out_of_memory ? shunt_fail_memory(err)
                               : shunt_zk_send(mirror->session, job.op, mirror->path.data, watch, err);
}

/* Keeps the window full until every job, and every job that a reply adds, is done. */
static shunt_status run_jobs(shunt_mirror *mirror, shunt_error *err)
{
    shunt_zk_tree *tree = &mirror->tree;
    shunt_status status = SHUNT_OK;
    for (size_t sent = 0, done = 0; status == SHUNT_OK && done < tree->job_count; done++) {
        while (status == SHUNT_OK && sent < tree->job_count && sent - done < SHUNT_ZK_WINDOW) {
            status = send_job(mirror, tree->jobs[sent++], err);
        }
        shunt_zk_reply reply;
        if (status == SHUNT_OK && (status = shunt_zk_receive(mirror->session, &reply, err)) == SHUNT_OK) {
            shunt_zk_job job = tree->jobs[done];
            status = job.znode != NULL ? take_znode(mirror, job, &reply, err) : take_folder(mirror, job, &reply, err);
            shunt_cluster_progress(mirror->cluster, "reading from ZooKeeper", mirror->progress.before + done,
                                   mirror->progress.before + tree->job_count + mirror->progress.after);
        }
    }
    tree->job_count = 0;
    return status == SHUNT_OK && (tree->out_of_memory || mirror->left_tables.failed) ? shunt_fail_memory(err) : status;
}

static shunt_zk_folder *find_folder(shunt_mirror *mirror, const char *path, const char *name)
{
    return shunt_map_get(&mirror->tree.folders, shunt_str_of(spell(mirror, path, name)));
}

/* The segments of a table that went are forgotten. Those of one that was made anew are all checked at once: they may
 * have the old names, and no watch. */
static shunt_status settle_table(shunt_mirror *mirror, const char *table, shunt_error *err)
{
    const shunt_zk_folder *ideal_states = find_folder(mirror, SHUNT_IDEAL_STATES, NULL);
    shunt_zk_folder *segments = find_folder(mirror, SHUNT_SEGMENTS, table);
    if (ideal_states == NULL || segments == NULL) {
        return SHUNT_OK;
    }
    bool exists = shunt_map_get(&ideal_states->znodes, shunt_str_of(table)) != NULL;
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; i < segments->znodes.count && status == SHUNT_OK; i++) {
        shunt_mirrored_znode *znode = segments->znodes.entries[i].value;
        if (exists) {
            shunt_zk_tree_queue(&mirror->tree, znode, SHUNT_ZK_STAT);
        } else {
            status = shunt_cluster_delete(mirror->cluster, spell(mirror, segments->path, znode->name), err);
        }
    }
    if (!exists) {
        shunt_zk_tree_drop_folder(&mirror->tree, segments);
    }
    if (status != SHUNT_OK) {
        return status;
    }
    return run_jobs(mirror, err);
}

static shunt_status read_round(shunt_mirror *mirror, shunt_error *err)
{
    mirror->read_lineage = false;
    shunt_status status = run_jobs(mirror, err);
    shunt_buf *tables = &mirror->left_tables;
    for (size_t at = 0; at < tables->len && status == SHUNT_OK; at += strlen(tables->data + at) + 1) {
        status = settle_table(mirror, tables->data + at, err);
    }
    if (status == SHUNT_OK) {
        shunt_buf_clear(tables);
    }
    return status;
}

static void take_event(shunt_mirror *mirror, const char *whole_path)
{
    shunt_str path = shunt_path_below(whole_path, mirror->root);
    const char *slash = path.ptr != NULL ? strrchr(path.ptr, '/') : NULL;
    shunt_zk_folder *folder = shunt_map_get(&mirror->tree.folders, path);
    if (folder != NULL) {
        shunt_zk_tree_queue_folder(&mirror->tree, folder, SHUNT_ZK_LIST);
    } else if (slash != NULL) {
        folder = shunt_map_get(&mirror->tree.folders, (shunt_str){path.ptr, (size_t)(slash - path.ptr)});
        shunt_mirrored_znode *znode = folder != NULL ? shunt_map_get(&folder->znodes, shunt_str_of(slash + 1)) : NULL;
        if (znode != NULL) {
            znode->unfinished = false; /* or a segment that has just finished would keep a watch beyond the budget */
            shunt_zk_tree_set_watch(&mirror->tree, znode, SHUNT_ZK_UNWATCHED);
            shunt_zk_tree_queue(&mirror->tree, znode, SHUNT_ZK_GET);
        }
    }
    mirror->read_lineage |= folder != NULL && strcmp(folder->path, SHUNT_LINEAGES) == 0;
}

shunt_status shunt_mirror_take_events(shunt_mirror *mirror, shunt_error *err)
{
    shunt_buf *events = &mirror->events;
    shunt_status status = shunt_zk_take_events(mirror->session, events, err);
    for (size_t at = 0; at < events->len && status == SHUNT_OK; at += strlen(events->data + at) + 1) {
        take_event(mirror, events->data + at);
    }
    return status;
}

bool shunt_mirror_has_reads(const shunt_mirror *mirror)
{
    return mirror->tree.job_count > 0;
}

/* Reads are not one transaction. A lineage that is older than its ideal state would show a replacement's segments
 * twice, and a newer one could hide both the old and the new. So while lineage moves, we read on until nothing does. */
shunt_status shunt_mirror_read(shunt_mirror *mirror, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    int rounds = 0;
    do {
        status = read_round(mirror, err);
        if (status == SHUNT_OK) {
            status = shunt_mirror_take_events(mirror, err);
        }
    } while (status == SHUNT_OK && mirror->read_lineage && shunt_mirror_has_reads(mirror) && ++rounds < MAX_ROUNDS);
    return status;
}

bool shunt_mirror_take_changed(shunt_mirror *mirror)
{
    bool changed = mirror->changed;
    mirror->changed = false;
    return changed;
}

shunt_status shunt_mirror_attach(shunt_mirror *mirror, shunt_zk_session *session, shunt_error *err)
{
    mirror->session = session;
    mirror->attached_ms = mirror->swept_ms = shunt_clock_steady_ms();
    shunt_status status = check_not_behind(mirror, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_zk_tree_restart(&mirror->tree);
    return shunt_mirror_read(mirror, err);
}

static void retry_denied(shunt_mirror *mirror)
{
    mirror->retry_ms = 0;
    for (size_t i = 0; i < SHUNT_FOLDER_COUNT; i++) {
        const shunt_zk_folder *folder = find_folder(mirror, shunt_folders[i].path, NULL);
        for (size_t j = 0; folder != NULL && j < folder->znodes.count; j++) {
            shunt_mirrored_znode *znode = folder->znodes.entries[j].value;
            if (znode->modified == SHUNT_ZK_WAS_DENIED) {
                shunt_zk_tree_queue(&mirror->tree, znode, SHUNT_ZK_GET);
            }
        }
    }
}

/* The pace gets through the sweep in 80% of its period. A segment that has waited 90% of it, or was last checked in
 * another session, does not wait for its turn. */
int64_t shunt_mirror_sweep(shunt_mirror *mirror, int64_t now_ms)
{
    shunt_zk_tree *tree = &mirror->tree;
    int64_t period_ms = mirror->options->sweep_period_ms;
    if (mirror->retry_ms != 0 && now_ms >= mirror->retry_ms) {
        retry_denied(mirror);
    }
    mirror->sweep_credit += (double)tree->sweep_count * (double)(now_ms - mirror->swept_ms) / (0.8 * (double)period_ms);
    mirror->sweep_credit = SHUNT_MIN(mirror->sweep_credit, (double)tree->sweep_count);
    mirror->swept_ms = now_ms;
    int64_t overdue_ms = SHUNT_MAX(now_ms - period_ms / 10 * 9, mirror->attached_ms);
    for (int queued = 0; queued < SWEEP_BATCH; queued++) {
        shunt_mirrored_znode *oldest = TAILQ_FIRST(&tree->sweep);
        if (oldest == NULL || (mirror->sweep_credit < 1 && oldest->checked_ms >= overdue_ms)) {
            return now_ms + SHUNT_MIN(period_ms / 20, SWEEP_TICK_MS);
        }
        mirror->sweep_credit = SHUNT_MAX(mirror->sweep_credit - 1, 0);
        shunt_zk_tree_queue(tree, oldest, SHUNT_ZK_STAT);
    }
    return now_ms;
}

/* A name that ZooKeeper would refuse can have no metadata, and asking for it would end the session. */
static bool can_be_znode(const char *name)
{
    for (const char *c = name; *c != '\0'; c++) {
        if (*c == '/' || (unsigned char)*c < ' ') {
            return false;
        }
    }
    return name[0] != '\0' && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static shunt_status read_some_segments(shunt_mirror *mirror, const char *table, const char *const *segments,
                                       size_t count, shunt_error *err)
{
    shunt_zk_tree *tree = &mirror->tree;
    shunt_zk_folder *folder = shunt_zk_tree_folder(tree, shunt_str_of(spell(mirror, SHUNT_SEGMENTS, table)));
    for (size_t i = 0; i < count && folder != NULL; i++) {
        shunt_mirrored_znode *znode =
            can_be_znode(segments[i]) ? shunt_zk_tree_znode(tree, folder, shunt_str_of(segments[i])) : NULL;
        if (znode != NULL && (znode->modified > 0 || (znode->watch == SHUNT_ZK_UNWATCHED && znode->checked_ms == 0))) {
            shunt_zk_tree_queue(tree, znode, SHUNT_ZK_GET);
        }
    }
    shunt_status status = run_jobs(mirror, err);
    if (folder != NULL && !mirror->options->follow && !mirror->options->all_metadata) { /* nothing will ask again */
        shunt_zk_tree_drop_folder(tree, folder);
    }
    return status;
}

shunt_status shunt_mirror_read_segments(shunt_mirror *mirror, const char *table, const char *const *segments,
                                        size_t count, shunt_error *err)
{
    /* The router takes nothing else during a commit, so the reads that are queued must wait. */
    shunt_zk_tree *tree = &mirror->tree;
    size_t waiting_count = tree->job_count;
    size_t waiting_capacity = tree->job_capacity;
    shunt_zk_job *waiting = tree->jobs;
    tree->jobs = NULL;
    tree->job_count = tree->job_capacity = 0;

    shunt_status status = SHUNT_OK;
    mirror->in_commit = true;
    for (size_t at = 0; at < count && status == SHUNT_OK; at += SEGMENTS_AT_ONCE) {
        mirror->progress.before = at;
        mirror->progress.after = count - SHUNT_MIN(at + SEGMENTS_AT_ONCE, count);
        status = read_some_segments(mirror, table, segments + at, count - at - mirror->progress.after, err);
    }
    mirror->progress.before = mirror->progress.after = 0;
    mirror->in_commit = mirror->changed = false;

    free(tree->jobs);
    tree->jobs = waiting;
    tree->job_count = waiting_count;
    tree->job_capacity = waiting_capacity;
    return status;
}

shunt_status shunt_mirror_read_all_segments(shunt_mirror *mirror, shunt_error *err)
{
    const shunt_zk_folder *tables = find_folder(mirror, SHUNT_TABLE_CONFIGS, NULL);
    for (size_t i = 0; tables != NULL && i < tables->znodes.count; i++) {
        const char *path = spell(mirror, SHUNT_SEGMENTS, tables->znodes.entries[i].key.ptr);
        shunt_zk_folder *folder = shunt_zk_tree_folder(&mirror->tree, shunt_str_of(path));
        if (folder != NULL) {
            shunt_zk_tree_queue_folder(&mirror->tree, folder, SHUNT_ZK_LIST);
        }
    }
    return shunt_mirror_read(mirror, err);
}

void shunt_mirror_get_stats(const shunt_mirror *mirror, shunt_zookeeper_stats *stats)
{
    const shunt_mirrored_znode *oldest = TAILQ_FIRST(&mirror->tree.sweep);
    stats->watches = stats->connected ? mirror->tree.watches + SHUNT_FOLDER_COUNT : 0;
    stats->unwatched_segments = mirror->tree.sweep_count;
    stats->oldest_check_ms = oldest != NULL ? oldest->checked_ms : 0;
}
