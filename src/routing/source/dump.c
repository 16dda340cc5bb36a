/* Writing a cluster directory.
 *
 * A source may put a znode many times, or delete it. So the bytes first go to a nameless spool file, and only where
 * the newest version of each lies is kept in memory. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/map.h"
#include "routing/source/layout.h"
#include "routing/source/redact.h"
#include "routing/source/save.h"

typedef struct spooled {
    off_t at;
    size_t len;
} spooled;

typedef struct dumper {
    const char *directory;
    char partial[PATH_MAX]; /* its name until it is whole */
    FILE *spool, *file;
    char file_name[PATH_MAX];
    shunt_map znodes;                  /* from path to spooled */
    bool has_sessions, has_controller; /* those folders, empty or not */
    shunt_arena arena;
    shunt_redactor redactor;
    shunt_buf bytes;
    shunt_saved *saved;
} dumper;

static void note_folders(dumper *d, const char *path)
{
    d->has_sessions |=
        strcmp(path, SHUNT_LIVE_INSTANCES) == 0 || shunt_path_below(path, SHUNT_LIVE_INSTANCES).ptr != NULL;
    d->has_controller |= strcmp(path, SHUNT_CONTROLLER) == 0 || shunt_path_below(path, SHUNT_CONTROLLER).ptr != NULL;
}

static shunt_status spool_put(void *context, const char *path, shunt_str bytes, shunt_error *err)
{
    dumper *d = context;
    note_folders(d, path);
    if (!shunt_path_is_routed(path)) {
        return SHUNT_OK;
    }
    bytes = shunt_redact(&d->redactor, path, bytes);
    spooled *place = shunt_map_get(&d->znodes, shunt_str_of(path));
    if (place == NULL && (place = shunt_arena_alloc(&d->arena, 1, sizeof *place)) != NULL) {
        shunt_str key = shunt_arena_copy(&d->arena, shunt_str_of(path));
        place = key.ptr != NULL && shunt_map_put(&d->znodes, key, place) ? place : NULL;
    }
    if (place == NULL || bytes.ptr == NULL) {
        return shunt_fail_memory(err);
    }
    *place = (spooled){ftello(d->spool), bytes.len};
    return fwrite(bytes.ptr, 1, bytes.len, d->spool) == bytes.len ? SHUNT_OK
                                                                  : shunt_fail_errno(err, "%s", d->directory);
}

static shunt_status spool_remove(void *context, const char *path, shunt_error *err)
{
    (void)err;
    shunt_map_remove(&((dumper *)context)->znodes, shunt_str_of(path));
    return SHUNT_OK;
}

static bool close_file(dumper *d)
{
    bool closed = d->file == NULL || fclose(d->file) == 0;
    d->file = NULL;
    return closed;
}

/* Appends to <stem><ending>, making its folders if need be. Returns false with errno set. */
static bool append(dumper *d, shunt_str stem, const char *ending, shunt_str bytes)
{
    char name[PATH_MAX];
    if (snprintf(name, sizeof name, "%s/%.*s%s", d->partial, (int)stem.len, stem.ptr, ending) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    if (d->file == NULL || strcmp(name, d->file_name) != 0) {
        memcpy(d->file_name, name, sizeof name);
        for (char *slash = name + strlen(d->partial); (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
            *slash = '\0';
            mkdir(name, 0777); /* a failure shows when the file is opened */
        }
        if (!close_file(d) || (d->file = fopen(name, "ae")) == NULL) {
            return false;
        }
    }
    d->saved->bytes += bytes.len;
    return fwrite(bytes.ptr, 1, bytes.len, d->file) == bytes.len;
}

static shunt_status write_znode(dumper *d, shunt_map_entry znode, shunt_error *err)
{
    const spooled *place = znode.value;
    shunt_buf_clear(&d->bytes);
    char *bytes = shunt_buf_reserve(&d->bytes, place->len + 1);
    if (bytes == NULL) {
        return shunt_fail_memory(err);
    }
    bool done = pread(fileno(d->spool), bytes, place->len, place->at) == (ssize_t)place->len;
    if (done && shunt_path_below(znode.key.ptr, SHUNT_SEGMENTS).ptr != NULL) {
        bytes[place->len] = '\n';
        shunt_str table = {znode.key.ptr, (size_t)(strrchr(znode.key.ptr, '/') - znode.key.ptr)};
        done = append(d, table, ".jsonl", (shunt_str){bytes, place->len + 1});
    } else if (done) {
        done = append(d, znode.key, place->len > 0 && bytes[0] == '\x1f' ? ".json.gz" : ".json",
                      (shunt_str){bytes, place->len});
    }
    d->saved->znodes++;
    return done ? SHUNT_OK : shunt_fail_errno(err, "%s/%.200s", d->directory, znode.key.ptr);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const shunt_map_entry *)a)->key.ptr, ((const shunt_map_entry *)b)->key.ptr);
}

/* An empty folder says something, and git and some archivers drop one. So it gets a file that is no znode. */
static bool keep_folder(dumper *d, shunt_str folder)
{
    return append(d, folder, "/README.txt",
                  SHUNT_STR("This folder was read. A znode that is not here did not exist.\n"));
}

static shunt_status write_files(dumper *d, const shunt_cluster *cluster, int64_t at_ms, shunt_error *err)
{
    char about[64];
    snprintf(about, sizeof about, "{\"version\":1,\"at\":%" PRId64 "}\n", at_ms);
    if (fflush(d->spool) != 0 || !append(d, SHUNT_STR(SHUNT_DUMP_FILE), "", shunt_str_of(about)) ||
        (d->has_sessions && !keep_folder(d, SHUNT_STR(SHUNT_LIVE_INSTANCES))) ||
        (d->has_controller && !keep_folder(d, SHUNT_STR(SHUNT_CONTROLLER)))) {
        return shunt_fail_errno(err, "%s", d->directory);
    }
    if (d->znodes.count > 0) { /* from here on the map is only a list */
        qsort(d->znodes.entries, d->znodes.count, sizeof *d->znodes.entries, compare_paths);
    }
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; i < d->znodes.count && status == SHUNT_OK; i++) {
        shunt_cluster_progress(cluster, "writing the dump", i, d->znodes.count);
        status = write_znode(d, d->znodes.entries[i], err);
    }
    if (status == SHUNT_OK && (!close_file(d) || !shunt_path_sync(d->partial) ||
                               rename(d->partial, d->directory) != 0 || !shunt_parent_sync(d->directory))) {
        return shunt_fail_errno(err, "%s", d->directory);
    }
    return status;
}

static shunt_status start(dumper *d, shunt_error *err)
{
    shunt_str stem = shunt_str_of(d->directory);
    while (stem.len > 1 && stem.ptr[stem.len - 1] == '/') {
        stem.len--;
    }
    /* Of an existing directory, rmdir() takes only an empty one. */
    if (access(d->directory, F_OK) == 0 && rmdir(d->directory) != 0) {
        return shunt_fail(err, SHUNT_ERR_EXISTS, "%s: already exists; name a new directory", d->directory);
    }
    char name[PATH_MAX + sizeof "/spool"];
    snprintf(name, sizeof name, "%.*s.partial-XXXXXX", (int)stem.len, stem.ptr);
    if (mkdtemp(name) == NULL) {
        return shunt_fail_errno(err, "%s", d->directory);
    }
    snprintf(d->partial, sizeof d->partial, "%s", name);
    snprintf(name, sizeof name, "%s/spool", d->partial);
    d->spool = fopen(name, "w+e");
    return d->spool != NULL && unlink(name) == 0 ? SHUNT_OK : shunt_fail_errno(err, "%s", name);
}

shunt_status shunt_cluster_dump(shunt_cluster *cluster, const char *directory, shunt_saved *saved, shunt_error *err)
{
    *saved = (shunt_saved){0};
    dumper d = {.directory = directory, .saved = saved};
    shunt_cluster_set_tap(cluster, (shunt_tap){.put = spool_put, .remove = spool_remove, .context = &d});
    bool done = start(&d, err) == SHUNT_OK && shunt_cluster_load(cluster, err) == SHUNT_OK &&
                write_files(&d, cluster, shunt_cluster_now_ms(cluster), err) == SHUNT_OK;
    shunt_cluster_set_tap(cluster, (shunt_tap){0});
    close_file(&d);
    if (d.spool != NULL) {
        fclose(d.spool);
    }
    if (!done && d.partial[0] != '\0') {
        shunt_directory_delete(d.partial);
    }
    shunt_map_fini(&d.znodes);
    shunt_arena_fini(&d.arena);
    shunt_redactor_fini(&d.redactor);
    shunt_buf_fini(&d.bytes);
    return done ? SHUNT_OK : err->status;
}
