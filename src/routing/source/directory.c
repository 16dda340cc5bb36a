#include "routing/source/directory.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/map.h"
#include "common/base/text.h"
#include "common/json/scanner.h"
#include "routing/helix/znrecord.h"
#include "routing/source/layout.h"
#include "shunt/router.h"

typedef struct walk {
    shunt_cluster *cluster;
    const char *root;
    shunt_buf bytes, znode;
    uint64_t count;
    shunt_error *err;
} walk;

typedef struct entry {
    const char *folder; /* relative to the root */
    const char *name;
    const char *file; /* the whole path */
    bool is_folder;
} entry;

typedef shunt_status (*visitor)(walk *w, const entry *found);

static shunt_str znode_name(const char *file_name)
{
    shunt_str name = shunt_str_of(file_name);
    shunt_str_strip_suffix(&name, ".gz");
    shunt_str_strip_suffix(&name, ".json");
    return name;
}

/* Leaves out what editors, archivers and file managers drop beside the real files. */
static int may_be_znode(const struct dirent *file)
{
    static const char *const endings[] = {"~",   ".bak", ".orig",     ".swp",        ".tmp",
                                          ".md", ".txt", "Thumbs.db", "desktop.ini", ":Zone.Identifier"};
    for (size_t i = 0; i < SHUNT_COUNT(endings); i++) {
        shunt_str name = shunt_str_of(file->d_name);
        if (shunt_str_strip_suffix(&name, endings[i])) {
            return 0;
        }
    }
    return file->d_name[0] != '.';
}

static shunt_status visit_one(walk *w, const char *folder, const char *name, shunt_map *seen, visitor visit)
{
    char file[PATH_MAX];
    struct stat about;
    if (snprintf(file, sizeof file, "%s/%s/%s", w->root, folder, name) >= (int)sizeof file) {
        return shunt_fail(w->err, SHUNT_ERR_TOO_BIG, "%s/%s: the path is too long", w->root, folder);
    }
    bool is_known = stat(file, &about) == 0;
    entry found = {folder, name, file, is_known && S_ISDIR(about.st_mode)};
    if (is_known && !found.is_folder && !S_ISREG(about.st_mode)) {
        return SHUNT_OK;
    }
    const char *twin = shunt_map_get(seen, znode_name(name));
    if (twin != NULL && !found.is_folder) {
        return shunt_fail(w->err, SHUNT_ERR_INVALID, "%s/%s: %s and %s stand for the same znode; remove one", w->root,
                          folder, twin, name);
    }
    if (!found.is_folder && !shunt_map_put(seen, znode_name(name), (void *)name)) {
        return shunt_fail_memory(w->err);
    }
    return visit(w, &found);
}

/* A folder that is not there is empty. */
static shunt_status visit_all(walk *w, const char *folder, visitor visit)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", w->root, folder);
    struct dirent **files = NULL;
    int count = scandir(path, &files, may_be_znode, alphasort);
    if (count < 0) {
        return errno == ENOENT || errno == ENOTDIR ? SHUNT_OK : shunt_fail_errno(w->err, "%s", path);
    }
    shunt_map seen = {0};
    shunt_status status = SHUNT_OK;
    for (int i = 0; i < count && status == SHUNT_OK; i++) {
        status = visit_one(w, folder, files[i]->d_name, &seen, visit);
    }
    shunt_map_fini(&seen);
    for (int i = 0; i < count; i++) {
        free(files[i]);
    }
    free(files);
    return status;
}

static const char *name_znode(walk *w, const char *folder, shunt_str name)
{
    shunt_buf_clear(&w->znode);
    shunt_buf_printf(&w->znode, "%s/%.*s", folder, (int)name.len, name.ptr);
    shunt_cluster_progress(w->cluster, "reading znodes", w->count++, 0);
    return w->znode.failed ? NULL : w->znode.data;
}

static shunt_status put_file(walk *w, const entry *found)
{
    const char *path = name_znode(w, found->folder, znode_name(found->name));
    if (path == NULL) {
        return shunt_fail_memory(w->err);
    }
    if (found->is_folder || !shunt_cluster_wants(w->cluster, path)) {
        return SHUNT_OK;
    }
    shunt_error fault;
    shunt_status status = shunt_text_read(found->file, SHUNT_MAX_ZNODE_BYTES, &w->bytes, &fault);
    if (status == SHUNT_OK) {
        return shunt_cluster_put(w->cluster, path, shunt_buf_str(&w->bytes), w->err);
    }
    if (status == SHUNT_ERR_NO_MEMORY || !shunt_path_may_be_unreadable(path)) {
        return shunt_fail(w->err, status, "%s", fault.message);
    }
    return shunt_cluster_put_unreadable(w->cluster, path, fault.message, w->err);
}

/* Stops at the id, which mostly comes first; the router checks the rest. NULL if there is none. */
static const char *name_by_id(walk *w, const char *folder, shunt_str line)
{
    const char *path = NULL;
    shunt_scanner scanner;
    shunt_scanner_init(&scanner, line.ptr, line.len, SHUNT_MAX_ZNRECORD_BYTES, NULL);
    for (bool more = shunt_scanner_document(&scanner); more; more = shunt_scanner_next(&scanner, '{')) {
        shunt_str text;
        if (shunt_scanner_key(&scanner, &text) && shunt_str_is(text, "id")) {
            path = shunt_scanner_text(&scanner, &text) && text.len > 0 ? name_znode(w, folder, text) : NULL;
            break;
        }
        shunt_scanner_skip(&scanner);
    }
    shunt_scanner_fini(&scanner);
    return path;
}

static shunt_status put_line(walk *w, const char *folder, const shunt_lines *lines, shunt_str line)
{
    const char *path = name_by_id(w, folder, line);
    if (path != NULL) {
        return shunt_cluster_put(w->cluster, path, line, w->err);
    }
    char stand_in[PATH_MAX];
    char cause[PATH_MAX];
    snprintf(stand_in, sizeof stand_in, "%s/(line %" PRIu64 ")", folder, lines->number);
    snprintf(cause, sizeof cause, "%s:%" PRIu64 ": expected a ZNRecord with an id", lines->path, lines->number);
    return shunt_cluster_put_unreadable(w->cluster, stand_in, cause, w->err);
}

static shunt_status put_segments(walk *w, const entry *found)
{
    shunt_str table = shunt_str_of(found->name);
    if (!found->is_folder && !shunt_str_strip_suffix(&table, ".jsonl")) {
        return SHUNT_OK;
    }
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%.*s", found->folder, (int)table.len, table.ptr);
    if (!shunt_cluster_wants(w->cluster, folder)) {
        return SHUNT_OK;
    }
    if (found->is_folder) {
        return visit_all(w, folder, put_file);
    }
    shunt_lines lines;
    shunt_status status = shunt_lines_open(&lines, found->file, SHUNT_MAX_ZNRECORD_BYTES, w->err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_str line;
    while (status == SHUNT_OK && (status = shunt_lines_next(&lines, &line, w->err)) == SHUNT_OK && line.ptr != NULL) {
        status = put_line(w, folder, &lines, line);
    }
    shunt_lines_close(&lines);
    return status;
}

static bool holds(const char *root, const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s", root, name);
    return access(path, F_OK) == 0 || errno == EACCES;
}

/* A dump is seen as of the moment when it was taken, so that its new segments are still new. */
static shunt_status take_dump_clock(walk *w)
{
    char path[PATH_MAX];
    if (!holds(w->root, SHUNT_DUMP_FILE, path)) {
        return SHUNT_OK;
    }
    shunt_status status = shunt_text_read(path, SHUNT_MAX_ZNRECORD_BYTES, &w->bytes, w->err);
    if (status != SHUNT_OK) {
        return status;
    }
    json_t *about = json_loadb(w->bytes.data, w->bytes.len, 0, NULL);
    json_int_t version = 0;
    json_int_t at = 0;
    bool valid = json_unpack(about, "{s:I,s:I}", "version", &version, "at", &at) == 0 && version == 1 && at >= 0;
    json_decref(about);
    if (!valid) {
        return shunt_fail(w->err, SHUNT_ERR_UNSUPPORTED, "%s: expected {\"version\":1,\"at\":EPOCH_MS}", path);
    }
    if (!shunt_cluster_get_options(w->cluster)->has_at) {
        shunt_cluster_set_clock(w->cluster, at);
    }
    return SHUNT_OK;
}

static shunt_status suggest_cluster(walk *w, const entry *found)
{
    char path[PATH_MAX];
    if (found->is_folder && holds(found->file, SHUNT_IDEAL_STATES, path)) {
        return shunt_fail(w->err, SHUNT_ERR_INVALID, "%s: not a cluster directory; did you mean %s/%s?", w->root,
                          w->root, found->name);
    }
    return SHUNT_OK;
}

/* A copy that left out a folder must not pass for an outage. */
static void warn_of_missing_folders(const walk *w)
{
    static const struct {
        const char *folder, *effect;
    } needed[] = {{SHUNT_EXTERNAL_VIEWS, "no segment is served"},
                  {SHUNT_INSTANCE_CONFIGS, "no server takes queries"},
                  {SHUNT_TABLE_CONFIGS, "no table is routed"}};
    for (size_t i = 0; i < SHUNT_COUNT(needed); i++) {
        char path[PATH_MAX];
        if (!holds(w->root, needed[i].folder, path)) {
            shunt_cluster_log(w->cluster, SHUNT_LOG_WARNING, "%s is missing, so %s", path, needed[i].effect);
        }
    }
}

static shunt_status check_is_cluster(walk *w)
{
    char path[PATH_MAX];
    if (holds(w->root, SHUNT_DUMP_FILE, path)) {
        return SHUNT_OK;
    }
    if (holds(w->root, SHUNT_IDEAL_STATES, path)) {
        warn_of_missing_folders(w);
        return SHUNT_OK;
    }
    shunt_status status = visit_all(w, ".", suggest_cluster);
    if (status != SHUNT_OK) {
        return status;
    }
    return shunt_fail(w->err, SHUNT_ERR_INVALID, "%s: not a cluster directory: it has no " SHUNT_IDEAL_STATES, w->root);
}

static shunt_status put_folder(walk *w, const char *folder)
{
    char path[PATH_MAX];
    if (holds(w->root, folder, path) && shunt_cluster_put_folder(w->cluster, folder, w->err) != SHUNT_OK) {
        return w->err->status;
    }
    return visit_all(w, folder, put_file);
}

static shunt_status load(void *state, shunt_cluster *cluster, shunt_error *err)
{
    walk w = {.cluster = cluster, .root = state, .err = err};
    bool read = check_is_cluster(&w) == SHUNT_OK && take_dump_clock(&w) == SHUNT_OK;
    for (size_t i = 0; i < SHUNT_FOLDER_COUNT && read; i++) {
        read = put_folder(&w, shunt_folders[i].path) == SHUNT_OK;
    }
    read = read && visit_all(&w, SHUNT_SEGMENTS, put_segments) == SHUNT_OK;
    shunt_buf_fini(&w.bytes);
    shunt_buf_fini(&w.znode);
    return read ? shunt_cluster_commit(cluster, err) : err->status;
}

shunt_source shunt_directory_source(const char *path)
{
    return (shunt_source){.load = load, .state = (void *)path};
}
