#include "routing/source/controller_segments.h"

#include <stdlib.h>

#include "common/base/arena.h"
#include "common/base/array.h"
#include "common/base/map.h"
#include "routing/source/layout.h"

/* A request of its own costs a controller about as much as this many children in a folder's answer. */
enum { CHILDREN_PER_REQUEST = 50, ALWAYS_ONE_BY_ONE = 4 };

/* One call's work on one table. */
typedef struct visit {
    shunt_controller_segments *segments;
    shunt_buf folder, path;
    bool wants_all;
    shunt_map awaited; /* the names that a folder's answer has yet to show */
    size_t taken;

    shunt_arena arena;
    const char **rewritten;
    size_t rewritten_count, rewritten_capacity;
} visit;

static const char *spell(visit *v, shunt_str name)
{
    v->path.len = 0;
    shunt_buf_printf(&v->path, "%s/%.*s", v->folder.data, (int)name.len, name.ptr);
    return shunt_buf_str(&v->path).ptr;
}

static shunt_status finish(visit *v, shunt_status status, shunt_error *err)
{
    bool failed = v->path.failed;
    shunt_buf_fini(&v->folder);
    shunt_buf_fini(&v->path);
    shunt_map_fini(&v->awaited);
    shunt_arena_fini(&v->arena);
    free(v->rewritten);
    return failed ? shunt_fail_memory(err) : status;
}

static bool can_be_znode(const char *name)
{
    for (const char *c = name; *c != '\0'; c++) {
        if (*c == '/' || (unsigned char)*c < ' ') {
            return false;
        }
    }
    return name[0] != '\0' && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

/* Decides whether to ask for the whole folder, and if so makes the names awaited. */
static shunt_status begin(visit *v, const char *table, const char *const *names, size_t count, bool *as_folder,
                          shunt_error *err)
{
    shunt_buf_printf(&v->folder, SHUNT_SEGMENTS "/%s", table);
    if (v->folder.failed) {
        return shunt_fail_memory(err);
    }
    v->wants_all = names == NULL;
    shunt_znode_stat folder = {0};
    if (count > ALWAYS_ONE_BY_ONE &&
        shunt_controller_api_stat(v->segments->api, v->folder.data, &folder, err) != SHUNT_OK) {
        return err->status;
    }
    *as_folder =
        names == NULL || (count > ALWAYS_ONE_BY_ONE && (int64_t)count * CHILDREN_PER_REQUEST >= folder.children);
    for (size_t i = 0; *as_folder && names != NULL && i < count; i++) {
        if (!shunt_map_put(&v->awaited, shunt_str_of(names[i]), v)) {
            return shunt_fail_memory(err);
        }
    }
    return SHUNT_OK;
}

/* Reading */

static shunt_status take_record(void *context, shunt_str id, shunt_str record, shunt_error *err)
{
    visit *v = context;
    shunt_cluster_progress(v->segments->cluster, "reading from the controller", v->taken++, 0);
    if (shunt_map_remove(&v->awaited, id) == NULL && !v->wants_all) {
        return SHUNT_OK;
    }
    v->segments->changed = true;
    return shunt_cluster_put(v->segments->cluster, spell(v, id), record, err);
}

static shunt_status read_one(visit *v, const char *name, shunt_error *err)
{
    const char *path = spell(v, shunt_str_of(name));
    shunt_read_outcome outcome = SHUNT_ZNODE_ABSENT;
    if (can_be_znode(name) &&
        shunt_controller_api_put(v->segments->api, path, &(shunt_znode_stat){0}, &outcome, err) != SHUNT_OK) {
        return err->status;
    }
    v->segments->changed |= outcome != SHUNT_ZNODE_ABSENT;
    return outcome == SHUNT_ZNODE_UNREADABLE
               ? shunt_cluster_put_unreadable(v->segments->cluster, path, SHUNT_CONTROLLER_CANNOT_READ, err)
               : SHUNT_OK;
}

shunt_status shunt_controller_segments_read(shunt_controller_segments *segments, const char *table,
                                            const char *const *names, size_t count, shunt_error *err)
{
    visit v = {.segments = segments};
    bool as_folder = false;
    shunt_status status = begin(&v, table, names, count, &as_folder, err);
    if (status == SHUNT_OK && as_folder) {
        shunt_child_visitor visitor = {.take_record = take_record, .context = &v};
        status = shunt_controller_api_list(segments->api, v.folder.data, &visitor, &(bool){0}, err);
    }
    for (size_t i = 0; status == SHUNT_OK && !as_folder && i < count; i++) {
        shunt_cluster_progress(segments->cluster, "reading from the controller", i, count);
        status = read_one(&v, names[i], err);
    }
    return finish(&v, status, err);
}

/* Polling */

static shunt_status note_stat(visit *v, shunt_str name, const shunt_znode_stat *stat, shunt_error *err)
{
    shunt_controller_segments *segments = v->segments;
    segments->newest_zxid = SHUNT_MAX(segments->newest_zxid, stat->modified);
    if (stat->modified == 0) {
        segments->changed = true;
        return shunt_cluster_delete(segments->cluster, spell(v, name), err);
    }
    bool ok = stat->modified <= segments->current_zxid ||
              (SHUNT_RESERVE(v->rewritten, v->rewritten_capacity, v->rewritten_count + 1) &&
               (v->rewritten[v->rewritten_count++] = shunt_arena_copy(&v->arena, name).ptr) != NULL);
    return ok ? SHUNT_OK : shunt_fail_memory(err);
}

static shunt_status take_stat(void *context, shunt_str name, const shunt_znode_stat *stat, shunt_error *err)
{
    visit *v = context;
    return shunt_map_remove(&v->awaited, name) != NULL || v->wants_all ? note_stat(v, name, stat, err) : SHUNT_OK;
}

static shunt_status poll_folder(visit *v, shunt_error *err)
{
    shunt_child_visitor visitor = {.take_stat = take_stat, .context = v};
    shunt_status status = shunt_controller_api_list(v->segments->api, v->folder.data, &visitor, &(bool){0}, err);
    for (size_t i = 0; status == SHUNT_OK && i < v->awaited.count; i++) {
        status = note_stat(v, v->awaited.entries[i].key, &(shunt_znode_stat){0}, err);
    }
    return status;
}

static shunt_status poll_each(visit *v, const char *const *names, size_t count, shunt_error *err)
{
    for (size_t i = 0; i < count; i++) {
        shunt_znode_stat stat;
        if (shunt_controller_api_stat(v->segments->api, spell(v, shunt_str_of(names[i])), &stat, err) != SHUNT_OK ||
            note_stat(v, shunt_str_of(names[i]), &stat, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_controller_segments_poll(shunt_controller_segments *segments, const char *table,
                                            const char *const *names, size_t count, shunt_error *err)
{
    visit v = {.segments = segments};
    bool as_folder = false;
    bool ok = begin(&v, table, names, count, &as_folder, err) == SHUNT_OK &&
              (as_folder ? poll_folder(&v, err) : poll_each(&v, names, count, err)) == SHUNT_OK &&
              (v.rewritten_count == 0 ||
               shunt_controller_segments_read(segments, table, v.rewritten, v.rewritten_count, err) == SHUNT_OK);
    return finish(&v, ok ? SHUNT_OK : err->status, err);
}
