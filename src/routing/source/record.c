/* Writing a history. Each update starts with its time and reaches the file when it is committed. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/json/scanner.h"
#include "routing/source/history.h"
#include "routing/source/layout.h"
#include "routing/source/redact.h"
#include "routing/source/save.h"

enum { MAX_INLINE_BYTES = 64 * 1024 };

typedef struct recorder {
    shunt_cluster *cluster;
    const char *name;
    FILE *file;
    shunt_redactor redactor;
    shunt_buf line;
    int64_t at_ms; /* of the last update; -1 before the first */
    bool in_update;
    uint64_t blobs;
    shunt_saved written;
    struct {
        off_t size;
        uint64_t blobs;
        shunt_saved *saved;
    } whole; /* as of the last commit */
} recorder;

/* A new file that only its owner can read. NULL with errno set. */
static FILE *create_private(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    FILE *file = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (file == NULL && fd >= 0) {
        close(fd);
    }
    return file;
}

static void start_line(recorder *r, const char *verb, const char *path)
{
    shunt_buf_clear(&r->line);
    shunt_buf_putc(&r->line, '{');
    if (!r->in_update) { /* a time of its own, or a replay would merge it with the update before */
        int64_t now = shunt_cluster_now_ms(r->cluster);
        r->at_ms = SHUNT_MAX(now, r->at_ms + 1);
        r->in_update = true;
        shunt_buf_printf(&r->line, "\"at\":%" PRId64 ",", r->at_ms);
    }
    shunt_buf_printf(&r->line, "\"%s\":", verb);
    shunt_buf_json_string(&r->line, shunt_str_of(path));
}

static shunt_status end_line(recorder *r, shunt_error *err)
{
    shunt_buf_puts(&r->line, "}\n");
    if (r->line.failed) {
        return shunt_fail_memory(err);
    }
    r->written.bytes += r->line.len;
    r->written.znodes++;
    return fwrite(r->line.data, 1, r->line.len, r->file) == r->line.len ? SHUNT_OK
                                                                        : shunt_fail_errno(err, "%s", r->name);
}

static bool fits_in_line(shunt_str bytes)
{
    if (bytes.len == 0 || bytes.len > MAX_INLINE_BYTES || bytes.ptr[0] != '{') {
        return false;
    }
    shunt_scanner scanner;
    shunt_scanner_init(&scanner, bytes.ptr, bytes.len, bytes.len, NULL);
    shunt_scanner_skip(&scanner);
    return shunt_scanner_finish(&scanner) == SHUNT_OK;
}

static void append_without_blanks(shunt_buf *out, shunt_str json)
{
    bool in_string = false;
    bool escaped = false;
    for (size_t i = 0; i < json.len; i++) {
        char c = json.ptr[i];
        if (in_string || (unsigned char)c > ' ') {
            shunt_buf_putc(out, c);
        }
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
    }
}

static void name_blob(const recorder *r, uint64_t number, char out[PATH_MAX])
{
    snprintf(out, PATH_MAX, "%s.blobs/%" PRIu64, r->name, number);
}

static shunt_status write_blob(recorder *r, shunt_str bytes, shunt_error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.blobs", r->name);
    if (r->blobs == 0 && mkdir(path, 0700) != 0) {
        return shunt_fail_errno(err, "%s", path);
    }
    name_blob(r, ++r->blobs, path);
    FILE *blob = create_private(path);
    bool done = blob != NULL && fwrite(bytes.ptr, 1, bytes.len, blob) == bytes.len;
    if ((blob != NULL && fclose(blob) != 0) || !done) {
        return shunt_fail_errno(err, "%s", path);
    }
    r->written.bytes += bytes.len;
    const char *slash = strrchr(r->name, '/');
    shunt_buf_puts(&r->line, ",\"file\":");
    shunt_buf_json_string(&r->line, shunt_str_of(path + (slash != NULL ? slash + 1 - r->name : 0)));
    return end_line(r, err);
}

static shunt_status record_put(void *context, const char *path, shunt_str bytes, shunt_error *err)
{
    recorder *r = context;
    if (!shunt_path_is_routed(path) && !shunt_path_is_liveness_folder(path)) {
        return SHUNT_OK;
    }
    bytes = shunt_redact(&r->redactor, path, bytes);
    if (bytes.ptr == NULL) {
        return shunt_fail_memory(err);
    }
    start_line(r, "put", path);
    if (!fits_in_line(bytes)) {
        return write_blob(r, bytes, err);
    }
    shunt_buf_puts(&r->line, ",\"record\":");
    append_without_blanks(&r->line, bytes);
    return end_line(r, err);
}

static shunt_status record_remove(void *context, const char *path, shunt_error *err)
{
    if (!shunt_path_is_routed(path) && !shunt_path_is_liveness_folder(path)) {
        return SHUNT_OK;
    }
    start_line(context, "delete", path);
    return end_line(context, err);
}

static shunt_status record_commit(void *context, shunt_error *err)
{
    recorder *r = context;
    if (fflush(r->file) != 0) {
        return shunt_fail_errno(err, "%s", r->name);
    }
    r->written.updates += r->in_update;
    r->in_update = false;
    r->whole.size = ftello(r->file);
    r->whole.blobs = r->blobs;
    *r->whole.saved = r->written;
    return SHUNT_OK;
}

static shunt_status follow(recorder *r, const shunt_recording *recording, shunt_error *err)
{
    int64_t start = shunt_clock_steady_ms();
    bool was_stale = false;
    shunt_status status = SHUNT_OK;
    for (int64_t left = recording->duration_ms; status == SHUNT_OK && left > 0 && !shunt_cluster_is_stopped(r->cluster);
         left = recording->duration_ms - (shunt_clock_steady_ms() - start)) {
        if (r->whole.saved->bytes > recording->max_bytes) {
            shunt_cluster_log(r->cluster, SHUNT_LOG_WARNING, "%s has reached its size limit; the recording ends",
                              r->name);
            break;
        }
        status = shunt_cluster_follow(r->cluster, left, err);
        bool is_stale = shunt_cluster_freshness(r->cluster).stale;
        if (is_stale && !was_stale) {
            fprintf(r->file, "{\"note\":\"cut off at %" PRId64 "; what changed meanwhile comes as one update\"}\n",
                    shunt_cluster_now_ms(r->cluster));
        }
        was_stale = is_stale;
    }
    return status;
}

/* Takes back an update that was cut short, and everything if there was no other. */
static shunt_status finish(recorder *r, shunt_status status, shunt_error *err)
{
    int64_t now = shunt_cluster_now_ms(r->cluster);
    if (status == SHUNT_OK && !r->in_update) { /* so that a replay fires the timers that have fired here */
        fprintf(r->file, "{\"at\":%" PRId64 "}\n", SHUNT_MAX(now, r->at_ms));
        status = record_commit(r, err);
    }
    if ((fclose(r->file) != 0 || truncate(r->name, r->whole.size) != 0) && status == SHUNT_OK) {
        status = shunt_fail_errno(err, "%s", r->name);
    }
    char path[PATH_MAX];
    for (uint64_t number = r->blobs; number > r->whole.blobs; number--) {
        name_blob(r, number, path);
        unlink(path);
    }
    snprintf(path, sizeof path, "%s.blobs", r->name);
    if (r->blobs > 0 && r->whole.blobs == 0) {
        rmdir(path);
    }
    if (r->whole.size == 0) {
        unlink(r->name);
    } else if (((r->whole.blobs > 0 && !shunt_path_sync(path)) || !shunt_path_sync(r->name)) && status == SHUNT_OK) {
        status = shunt_fail_errno(err, "%s", r->name);
    }
    shunt_redactor_fini(&r->redactor);
    shunt_buf_fini(&r->line);
    return status;
}

shunt_status shunt_cluster_record(shunt_cluster *cluster, const shunt_recording *recording, shunt_saved *saved,
                                  shunt_error *err)
{
    *saved = (shunt_saved){0};
    recorder r = {.cluster = cluster, .name = recording->file, .at_ms = -1, .whole.saved = saved};
    r.file = create_private(r.name);
    if (r.file == NULL) {
        return errno == EEXIST ? shunt_fail(err, SHUNT_ERR_EXISTS, "%s: already exists; name a new file", r.name)
                               : shunt_fail_errno(err, "%s", r.name);
    }
    fputs("{\"" SHUNT_HISTORY_VERSION_KEY "\":1}\n", r.file);
    shunt_cluster_set_tap(cluster, (shunt_tap){record_put, record_remove, record_commit, &r});
    shunt_status status = shunt_cluster_load(cluster, err);
    if (status == SHUNT_OK && shunt_cluster_is_live(cluster)) {
        recording->on_loaded(recording);
        status = follow(&r, recording, err);
    }
    shunt_cluster_set_tap(cluster, (shunt_tap){0});
    return finish(&r, status, err);
}
