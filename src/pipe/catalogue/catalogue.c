#include "pipe/catalogue/catalogue.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/threads.h"
#include "pipe/catalogue/answers.h"
#include "pipe/catalogue/scan.h"
#include "pipe/catalogue/schema.h"
#include "pipe/catalogue/snapshot.h"
#include "pipe/catalogue/table_answers.h"
#include "pipe/core/record.h"
#include "pipe/journal/state_file.h"

enum { PAUSE_MS = 500, PATIENCE_MS = 1000, LOG_MS = 60000, NICENESS = 10 };
enum { STEP_BYTES = 256 << 10, SAVE_BYTES = 128 << 20 };

struct shunt_catalogue {
    const char *directory;
    char path[PATH_MAX + 16], new_path[PATH_MAX + 16];
    shunt_journal *journal;
    pthread_t thread;
    shunt_doorbell bell;
    shunt_log_throttle log;

    _Atomic uint64_t released; /* the journal is not needed before this */
    _Atomic uint64_t wanted;   /* and its other readers do not need it before this */
    _Atomic uint64_t next;     /* the reader's position, for those who do not have the lock */
    _Atomic unsigned askers;   /* those who wait for the lock, to whom the thread gives way */
    _Atomic bool closing;

    pthread_mutex_t lock;
    shunt_store store;
    shunt_scan scan;
    shunt_journal_reader reader;
    shunt_record record;
    uint64_t last_end; /* of the round before */
    bool said_full;
};

/* ---- Following the journal. These need the lock. ---- */

static void apply(shunt_catalogue *c, shunt_str payload, const shunt_record *record)
{
    if (record->kind == SHUNT_RECORD_INSERT) {
        shunt_scan_insert(&c->scan, &c->store, payload, &record->insert);
        return;
    }
    shunt_scan_end(&c->scan, &c->store);
    if (record->kind == SHUNT_RECORD_CREATION) {
        shunt_store_create(&c->store, &record->creation);
    } else {
        shunt_store_change(&c->store, &record->change);
    }
}

static shunt_status take_record(shunt_catalogue *c, uint64_t end, shunt_error *err)
{
    shunt_journal_record found;
    if (shunt_journal_read(&c->reader, end, &found, err) != SHUNT_OK) {
        c->store.has_gap |= err->status == SHUNT_ERR_CORRUPT;
        return err->status == SHUNT_ERR_CORRUPT ? SHUNT_OK : err->status;
    }
    if (shunt_record_read(&c->record, found.payload, err) != SHUNT_OK) {
        c->store.has_gap = true;
    } else {
        apply(c, found.payload, &c->record);
    }
    return SHUNT_OK;
}

static shunt_status take_step(shunt_catalogue *c, uint64_t end, shunt_error *err)
{
    for (uint64_t stop = SHUNT_MIN(c->reader.position + STEP_BYTES, end); c->reader.position < stop;) {
        if (take_record(c, end, err) != SHUNT_OK) {
            return err->status;
        }
    }
    c->next = c->reader.position;
    if (c->store.overflowed && !c->said_full) {
        c->said_full = true;
        shunt_log(SHUNT_LOG_WARNING, "the catalogue is full, so queries with wildcards are refused; writes are not "
                                     "affected (see --catalogue-limit)");
    }
    return SHUNT_OK;
}

/* Errors: SHUNT_ERR_NOT_READY if that would take too long. */
static shunt_status catch_up(shunt_catalogue *c, shunt_error *err)
{
    uint64_t end = shunt_journal_get_extent(c->journal).written;
    for (int64_t until = shunt_clock_steady_ms() + PATIENCE_MS; c->reader.position < end;) {
        if (shunt_clock_steady_ms() > until) {
            return shunt_fail(err, SHUNT_ERR_NOT_READY,
                              "its catalogue is still reading the journal; ask again in a moment");
        }
        if (take_step(c, end, err) != SHUNT_OK) {
            return err->status;
        }
    }
    shunt_scan_settle(&c->scan, &c->store);
    return SHUNT_OK;
}

/* ---- The file ---- */

/* Only the copy to the kernel needs the lock. */
static shunt_status write_file(shunt_catalogue *c, uint64_t *position, shunt_error *err)
{
    int fd = open(c->new_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    FILE *file = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (file == NULL) {
        shunt_error_set_errno(err, "opening");
        close(fd);
        return err->status;
    }
    pthread_mutex_lock(&c->lock);
    *position = c->reader.position;
    shunt_scan_settle(&c->scan, &c->store);
    shunt_status status = shunt_store_save(&c->store, *position, file, err);
    pthread_mutex_unlock(&c->lock);
    if (status == SHUNT_OK && fdatasync(fd) != 0) {
        status = shunt_fail_errno(err, "syncing");
    }
    fclose(file);
    return status;
}

/* The journal's own syncer gets there within a second, and a sync from here would be in the way of the writers. */
static shunt_status await_sync(shunt_catalogue *c, uint64_t position, shunt_error *err)
{
    for (int64_t until = shunt_clock_steady_ms() + PATIENCE_MS / 10;
         shunt_journal_get_extent(c->journal).synced < position; usleep(1000)) {
        if (shunt_clock_steady_ms() > until) {
            return shunt_journal_sync(c->journal, err);
        }
    }
    return SHUNT_OK;
}

static shunt_status replace_file(shunt_catalogue *c, uint64_t *position, shunt_error *err)
{
    if (write_file(c, position, err) != SHUNT_OK || await_sync(c, *position, err) != SHUNT_OK) {
        return err->status;
    }
    if (rename(c->new_path, c->path) != 0) {
        return shunt_fail_errno(err, "renaming");
    }
    return shunt_directory_sync(c->directory, err);
}

static void save(shunt_catalogue *c, uint64_t position)
{
    shunt_error err = {0};
    if (replace_file(c, &position, &err) != SHUNT_OK) {
        unlink(c->new_path);
        if (shunt_log_is_due(&c->log, LOG_MS)) {
            shunt_log(SHUNT_LOG_WARNING, "%s: %s", c->new_path, err.message);
        }
    }
    c->released = position;
}

/* Without a file it starts with what the journal holds. So it does with a bad one, but may then lack what it once knew.
 */
static void load(shunt_catalogue *c)
{
    shunt_journal_extent extent = shunt_journal_get_extent(c->journal);
    shunt_error err = {0};
    FILE *file = fopen(c->path, "re");
    c->reader.position = extent.start;
    if (file == NULL && errno == ENOENT) {
        return;
    }
    uint64_t position = 0;
    shunt_status status =
        file != NULL ? shunt_store_load(&c->store, &position, file, &err) : shunt_fail_errno(&err, "opening");
    if (status == SHUNT_OK && (position < extent.start || position > extent.written)) {
        status = shunt_fail(&err, SHUNT_ERR_CORRUPT, "it does not fit the journal");
    }
    /* While the journal is whole, a catalogue that was full gets another try, as its limit may have been raised. */
    bool may_gain = c->store.overflowed && shunt_store_bytes(&c->store) < c->store.limit / 4 * 3;
    if (status != SHUNT_OK || (extent.start == 0 && may_gain)) {
        shunt_store_clear(&c->store);
        c->store.has_gap = extent.start > 0;
    } else {
        c->reader.position = position;
    }
    if (status != SHUNT_OK) {
        shunt_log(SHUNT_LOG_WARNING, "%s: %s; %s", c->path, err.message,
                  extent.start > 0 ? "queries are refused until it is deleted" : "it is made again");
    }
    if (file != NULL) {
        fclose(file);
    }
}

/* ---- The thread ---- */

/* Returns whether there is more to read. */
static bool do_round(shunt_catalogue *c, uint64_t end)
{
    shunt_error err = {0};
    while (c->askers > 0) {
        usleep(200);
    }
    pthread_mutex_lock(&c->lock);
    bool is_idle = c->reader.position >= end && end == c->last_end;
    c->last_end = end;
    bool failed = take_step(c, end, &err) != SHUNT_OK;
    if (failed && c->wanted > c->reader.position) { /* it must not keep the disk full */
        c->store.has_gap = true;
        c->reader.position = end;
    }
    uint64_t position = c->reader.position, wanted = c->wanted, released = c->released;
    bool is_done = failed || position >= end;
    bool is_due = position - released >= SHUNT_MAX(SAVE_BYTES, 32 * shunt_store_bytes(&c->store));
    if (is_idle) {
        shunt_scan_end(&c->scan, &c->store);
    }
    if (is_idle || (is_done && wanted > released)) { /* an open segment would keep its space after it is deleted */
        shunt_journal_reader_fini(&c->reader);
        shunt_record_fini(&c->record);
    }
    pthread_mutex_unlock(&c->lock);
    if (failed && shunt_log_is_due(&c->log, LOG_MS)) {
        shunt_log(SHUNT_LOG_WARNING, "the catalogue: %s", err.message);
    }
    if (is_due || (is_done && wanted > released && position > released)) {
        save(c, position);
    }
    return !is_done;
}

static void *run(void *context)
{
    shunt_catalogue *c = context;
    setpriority(PRIO_PROCESS, (id_t)gettid(), NICENESS);
    /* It reads only once it is a whole pause behind, since a pipe may yet offer it what is newer. */
    for (uint64_t end = 0; shunt_doorbell_wait(&c->bell, PAUSE_MS) != SHUNT_DOORBELL_CLOSED;) {
        uint64_t written = shunt_journal_get_extent(c->journal).written;
        end = c->next < SHUNT_MAX(end, c->wanted) ? written : end;
        while (!c->closing && do_round(c, end)) {
        }
        end = written;
    }
    return NULL;
}

shunt_status shunt_catalogue_open(const char *directory, shunt_journal *journal, size_t limit, shunt_catalogue **out,
                                  shunt_error *err)
{
    shunt_catalogue *c = calloc(1, sizeof *c);
    *out = NULL;
    if (c == NULL) {
        return shunt_fail_memory(err);
    }
    snprintf(c->path, sizeof c->path, "%s/catalogue", directory);
    snprintf(c->new_path, sizeof c->new_path, "%s/catalogue.new", directory);
    unlink(c->new_path);
    if (limit == 0) {
        unlink(c->path);
        free(c);
        return SHUNT_OK;
    }
    c->directory = directory;
    c->journal = c->reader.journal = journal;
    c->store.limit = limit;
    pthread_mutex_init(&c->lock, NULL);
    shunt_doorbell_init(&c->bell);
    load(c);
    c->released = c->next = c->reader.position;
    if (shunt_thread_start(&c->thread, "catalogue", run, c, err) != SHUNT_OK) {
        shunt_store_clear(&c->store);
        free(c);
        return err->status;
    }
    *out = c;
    return SHUNT_OK;
}

void shunt_catalogue_close(shunt_catalogue *catalogue)
{
    if (catalogue == NULL) {
        return;
    }
    catalogue->closing = true;
    shunt_doorbell_ring(&catalogue->bell, SHUNT_DOORBELL_CLOSED);
    pthread_join(catalogue->thread, NULL);
    shunt_error unused;
    bool is_current = catch_up(catalogue, &unused) == SHUNT_OK;
    if (!is_current || catalogue->reader.position > catalogue->released) {
        save(catalogue, catalogue->reader.position);
    }
    shunt_journal_reader_fini(&catalogue->reader);
    shunt_record_fini(&catalogue->record);
    shunt_scan_end(&catalogue->scan, &catalogue->store);
    shunt_store_clear(&catalogue->store);
    free(catalogue);
}

/* The thread gives way. */
static void lock_before_thread(shunt_catalogue *c)
{
    c->askers++;
    pthread_mutex_lock(&c->lock);
    c->askers--;
}

void shunt_catalogue_offer(shunt_catalogue *catalogue, const shunt_journal_record *found, const shunt_record *record)
{
    shunt_stretch where = found->where;
    if (catalogue == NULL || catalogue->next != where.start) {
        return;
    }
    lock_before_thread(catalogue);
    if (catalogue->reader.position == where.start) {
        apply(catalogue, found->payload, record);
        catalogue->next = catalogue->reader.position = where.end;
    }
    pthread_mutex_unlock(&catalogue->lock);
}

uint64_t shunt_catalogue_release(shunt_catalogue *catalogue, uint64_t wanted)
{
    uint64_t released = catalogue != NULL ? catalogue->released : wanted;
    if (released < wanted) {
        catalogue->wanted = wanted;
        shunt_doorbell_ring(&catalogue->bell, SHUNT_DOORBELL_RUNG);
    }
    return SHUNT_MIN(released, wanted);
}

shunt_code shunt_catalogue_answer(shunt_catalogue *catalogue, const shunt_catalogue_query *query,
                                  const shunt_time_context *clock, shunt_result *result, bool *is_complete,
                                  shunt_error *err)
{
    if (catalogue == NULL) {
        return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED,
                            "the gateway keeps no catalogue of its series, as --catalogue-limit is 0");
    }
    lock_before_thread(catalogue);
    shunt_code code = SHUNT_CODE_FAILED;
    if (catch_up(catalogue, err) == SHUNT_OK) {
        code = shunt_store_answer(&catalogue->store, query, clock, result, err);
    } else {
        shunt_error_wrap(err, "the gateway cannot answer");
    }
    if (is_complete != NULL) {
        *is_complete = !catalogue->store.overflowed;
    }
    pthread_mutex_unlock(&catalogue->lock);
    return code;
}

shunt_code shunt_catalogue_describe(shunt_catalogue *catalogue, shunt_str path, shunt_arena *arena,
                                    shunt_table_definition *out, shunt_error *err)
{
    if (catalogue == NULL) {
        return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED,
                            "the gateway keeps no catalogue of its tables, as --catalogue-limit is 0");
    }
    lock_before_thread(catalogue);
    shunt_code code = SHUNT_CODE_FAILED;
    if (catch_up(catalogue, err) != SHUNT_OK) {
        code = err->status == SHUNT_ERR_NOT_READY ? SHUNT_CODE_WRITE_REJECTED : code;
        shunt_error_wrap(err, "the gateway cannot look up the table");
    } else {
        code = shunt_store_describe(&catalogue->store, path, arena, out, err);
    }
    pthread_mutex_unlock(&catalogue->lock);
    return code;
}
