/* One pipe, with its real journal, checkpoints and rejects, through seeded runs of faults. The clock, the target and
 * the size of the disk are the test's.
 *
 * SHUNT_SIMULATION=FIRST,COUNT runs other seeds, with the log shown if there is only one. */
#include "support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/base/log.h"
#include "model_target.h"
#include "pipe/delivery/alteration.h"
#include "pipe/delivery/checkpoint.h"
#include "pipe/delivery/delivery.h"
#include "pipe/delivery/fanout.h"
#include "pipe/delivery/retention.h"

enum { RUNS = 2000, EVENTS = 60, EXCLUDED_DEVICE = MODEL_DEVICES - 1, MAX_STEPS = 100000 };

/* The disk */

static char directory[PATH_MAX];
static int64_t capacity, counted; /* 0 while it is not full */

static int add_size(const char *path, const struct stat *file, int kind)
{
    (void)path;
    counted += kind == FTW_F ? file->st_size : 0;
    return 0;
}

static int64_t used_bytes(void)
{
    counted = 0;
    ftw(directory, add_size, 4);
    return counted;
}

static bool fits(int fd, off_t end)
{
    struct stat file;
    return capacity == 0 || fstat(fd, &file) != 0 || end <= file.st_size ||
           used_bytes() + end - file.st_size <= capacity;
}

/* These stand in for the C library's. NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t pwrite(int fd, const void *bytes, size_t len, off_t offset)
{
    struct iovec part = {(void *)bytes, len};
    return fits(fd, offset + (off_t)len) ? pwritev(fd, &part, 1, offset) : (errno = ENOSPC, -1);
}

int posix_fallocate(int fd, off_t offset, off_t len)
{
    return !fits(fd, offset + len)                                                      ? ENOSPC
           : lseek(fd, 0, SEEK_END) >= offset + len || ftruncate(fd, offset + len) == 0 ? 0
                                                                                        : errno;
}

int fdatasync(int fd)
{
    return fd < 0;
}

int fsync(int fd)
{
    return fd < 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* And these for the log. */
static bool shows_log;

void shunt_log(shunt_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (shows_log) {
        printf("%8" PRId64 " %d ", model.now_ms, (int)level);
        vprintf(format, arguments);
        puts("");
    }
    va_end(arguments);
}

bool shunt_log_is_due(shunt_log_throttle *throttle, int64_t quiet_ms)
{
    (void)throttle;
    return quiet_ms > 0;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk)
{
    (void)file;
    (void)kind;
    return walk->level > 0 ? remove(path) : 0;
}

/* The gateway */

typedef struct world {
    uint64_t seed;
    shunt_random random;
    shunt_pipe_set *set;
    shunt_retention *retention;
    shunt_fanout fanout;
    shunt_delivery delivery;
    int64_t batch_bytes, round_ms;
    model_points written, rejected;
    model_points owed; /* of the excluded device: the last writes that the pipe had passed when it was excluded */
    uint64_t ends[MODEL_DEVICES][MODEL_COLUMNS][MODEL_TIMES];
    int64_t next_time[MODEL_DEVICES], next_value;
    uint64_t points, entries, restarts, window_start;
    unsigned most_entries; /* in a record */
    bool excludes, realtime_first;
} world;

static world w;
static shunt_error err;

#define expect(condition) expect_at(condition, #condition)

static void expect_at(bool holds, const char *text)
{
    if (!holds) {
        fail_msg("seed %" PRIu64 ": %s; %s", w.seed, text, err.message);
    }
}

static unsigned below(unsigned bound)
{
    return shunt_random_below(&w.random, bound);
}

static int64_t now_ms(void)
{
    return model.now_ms;
}

static shunt_pipe *the_pipe(void)
{
    return w.set->pipes[0];
}

static shunt_progress progress(void)
{
    return shunt_consumer_read(&the_pipe()->consumer).progress;
}

static void launch(void)
{
    shunt_sink_free(the_pipe()->sink);
    the_pipe()->sink = model_sink_new(w.batch_bytes);
    the_pipe()->sink->compressed_rows = w.seed % 4 == 0 ? 2 : 0;
    the_pipe()->sink->realtime_first = w.realtime_first;
    shunt_delivery_init(&w.delivery, the_pipe(), now_ms);
}

static void create_pipe(void)
{
    shunt_pipe_definition definition = {.name = SHUNT_STR("up")};
    shunt_attribute address = {SHUNT_STR("node-urls"), SHUNT_STR("127.0.0.1:1")};
    definition.clauses[SHUNT_SINK] = (shunt_attributes){&address, 1, 1};
    shunt_pipe *pipe = NULL;
    expect(shunt_pipe_new(&w.set->dir, &definition, &(shunt_buf){0}, &pipe, &err) == SHUNT_OK);
    expect(shunt_rejects_open(&w.set->dir.reject_room, "up", NULL, &pipe->rejects, &err) == SHUNT_OK);
    shunt_pipe_set_add(w.set, 0, pipe, 0);
}

static void start_gateway(void)
{
    shunt_storage_options options = {.data = directory, .disk_limit = SHUNT_MIN_DISK_LIMIT};
    expect(shunt_checkpoint_restore(&options, NULL, &w.set, &err) == SHUNT_OK);
    if (w.set->count == 0) {
        create_pipe();
    }
    w.fanout = (shunt_fanout){.set = w.set};
    w.retention = shunt_retention_new(w.set);
    expect(shunt_fanout_catch_up(&w.fanout, &err) == SHUNT_OK && shunt_retention_save(w.retention, &err) == SHUNT_OK);
    shunt_retention_round(w.retention);
    launch();
}

/* Whatever came after the last checkpoint is forgotten. */
static void kill_gateway(void)
{
    shunt_delivery_fini(&w.delivery);
    shunt_fanout_forget(&w.fanout);
    shunt_retention_free(w.retention);
    shunt_pipe_set_free(w.set);
}

static bool is_done(void)
{
    shunt_consumer_state state = shunt_consumer_read(&the_pipe()->consumer);
    return shunt_progress_is_idle(&state.progress) && !shunt_progress_is_counting(&state.progress) &&
           state.resend_request == 0 && !state.progress.doubts_rejects && !state.failing && w.delivery.is_connected &&
           !model.is_cut && w.delivery.sender.batch_count == 0;
}

/* What has left the window, as it does when writers need the room, counts as safe at the target. */
static void follow_window(void)
{
    model.synced_writes = progress().marks[0].position > w.window_start ? model.writes : model.synced_writes;
    w.window_start = progress().marks[0].position;
}

static void step(void)
{
    follow_window();
    shunt_pause pause = shunt_delivery_step(&w.delivery);
    expect(pause.until_ms == 0 || pause.until_ms > model.now_ms); /* it does not spin */
    if (progress().wanted_end < pause.wake_at) {
        model.now_ms = SHUNT_MAX(model.now_ms, SHUNT_MIN(pause.until_ms, model.now_ms + 1000));
    }
    if (model.now_ms >= w.round_ms) {
        w.round_ms = model.now_ms + 1000;
        expect(shunt_retention_save(w.retention, &err) == SHUNT_OK);
        shunt_retention_round(w.retention);
    }
}

/* Events */

/* A row or a tablet, mostly of new times, and now and then over old ones. */
static void make_entry(shunt_insert *insert)
{
    static const char *const devices[] = {"root.a.d0", "root.a.d1", "root.a.d2", "root.a.d3"};
    unsigned device = below(MODEL_DEVICES), first = below(4) == 0 ? below(MODEL_COLUMNS) : 0,
             rows = below(2) == 0 ? 1 + below(8) : 1;
    int64_t *next = &w.next_time[device], start = below(4) == 0 || *next + rows > MODEL_TIMES
                                                      ? below((unsigned)SHUNT_MIN(*next + 1, MODEL_TIMES - 8))
                                                      : *next;
    *next = SHUNT_MAX(*next, start + rows);
    shunt_buf names = {0}, values = {0}, times = {0};
    shunt_entry entry = {shunt_str_of(devices[device]), .time = start, .types = "\2\2\2", .rows = rows,
                         .form = rows > 1 ? SHUNT_FORM_TABLET : SHUNT_FORM_ROW};
    for (unsigned column = first; column < MODEL_COLUMNS; column++, entry.names.count++) {
        shunt_buf_sized(&names, (shunt_str){(char[]){'s', (char)('0' + column)}, 2});
        shunt_buf_append(&values, "\2", rows == 1);
        for (unsigned row = 0; row < rows; row++) {
            shunt_buf_be64(&values, (uint64_t)++w.next_value);
            shunt_buf_be64(&times, (uint64_t)start + row);
        }
    }
    entry.names.packed = shunt_arena_copy(&insert->arena, shunt_buf_str(&names));
    entry.values = shunt_arena_copy(&insert->arena, shunt_buf_str(&values));
    entry.times = shunt_arena_copy(&insert->arena, shunt_buf_str(&times)).ptr;
    expect(shunt_entry_check(&entry, SHUNT_PRECISION_MS, &err) == SHUNT_CODE_OK && shunt_insert_add(insert, &entry));
    shunt_buf_fini(&names);
    shunt_buf_fini(&values);
    shunt_buf_fini(&times);
}

static void note_points(model_points points, const shunt_entry *entry, uint64_t end)
{
    shunt_rows rows = {0};
    for (shunt_rows_open(&rows, entry); shunt_rows_next(&rows);) {
        for (const shunt_cell *cell = rows.cells; cell < rows.cells + rows.count; cell++) {
            int64_t *point = model_point(points, entry->device, cell->name, rows.time);
            expect(end != 0 || *point == 0); /* one reject at most for a point */
            *point = shunt_value_integer(cell->value);
            (&w.ends[0][0][0])[point - &points[0][0][0]] = end;
        }
    }
    shunt_rows_fini(&rows);
}

/* As the intake does. False if the writer was refused. */
static bool write_record(void)
{
    shunt_journal *journal = w.set->dir.journal;
    shunt_insert insert = {0};
    for (unsigned left = 1 + below(w.most_entries); left > 0; left--) {
        make_entry(&insert);
    }
    shunt_stretch where;
    shunt_record_write_insert(shunt_journal_begin(journal), &insert);
    expect(shunt_journal_stage(journal, 1, &where, &err) == SHUNT_OK);
    bool written = shunt_retention_has_room(w.retention, where.end) && shunt_journal_write(journal, &err) == SHUNT_OK;
    if (written) {
        expect(shunt_fanout_stage(&w.fanout, &insert, where, &err) == SHUNT_OK);
        shunt_fanout_publish(&w.fanout, where.end, 1);
        for (size_t i = 0; i < insert.count; i++) {
            note_points(w.written, &insert.entries[i], where.end);
        }
        w.points += insert.points;
        w.entries += insert.count;
    } else {
        shunt_journal_discard(journal, where.start);
        expect(shunt_journal_seal(journal, &err) == SHUNT_OK);
    }
    shunt_retention_ask_for_room(w.retention, 0);
    shunt_insert_fini(&insert);
    return written;
}

static void alter(bool excludes)
{
    char text[128];
    snprintf(text, sizeof text, "ALTER PIPE up MODIFY SOURCE ('path.exclusion'='root.a.d%u.**')",
             excludes ? EXCLUDED_DEVICE : 10 + below(100));
    shunt_statement statement;
    shunt_pipe *pipe = NULL;
    expect(shunt_statement_parse(&statement, shunt_str_of(text), &(shunt_time_context){0}, &err) == SHUNT_CODE_OK);
    expect(shunt_alteration_prepare(the_pipe(), &statement, true, &(shunt_buf){0}, &pipe, &err) == SHUNT_OK);
    shunt_statement_fini(&statement);
    shunt_delivery_fini(&w.delivery);
    shunt_fanout_forget(&w.fanout);
    shunt_alteration_apply(w.set, 0, pipe);
    expect(shunt_retention_save(w.retention, &err) == SHUNT_OK);
    for (size_t column = 0; column < MODEL_COLUMNS && excludes && !w.excludes; column++) {
        for (size_t time = 0; time < MODEL_TIMES; time++) {
            w.owed[EXCLUDED_DEVICE][column][time] = w.ends[EXCLUDED_DEVICE][column][time] <= progress().cursor
                                                        ? w.written[EXCLUDED_DEVICE][column][time]
                                                        : 0;
        }
    }
    w.excludes |= excludes;
    launch();
}

/* It loses writes only where the manual says that shunt makes them good: a restart that shows, while the window is not
 * being sent again; or one that does not, if nothing has yet been repeated. */
static void restart_target(void)
{
    follow_window();
    shunt_progress now = progress();
    bool shows = below(2) == 0,
         is_settled = w.delivery.is_connected && !model.is_cut && now.position == now.cursor && capacity == 0;
    bool has_repeated = now.once_to > now.marks[0].position;
    for (size_t i = 0; i < w.delivery.sender.batch_count; i++) {
        for (const shunt_piece *piece = w.delivery.sender.batches[i]->first; piece != NULL; piece = piece->next) {
            has_repeated |= piece->repeats > 0;
        }
    }
    model_restart(is_settled && (shows || !has_repeated));
    model.next_session = shows ? UINT32_MAX - 10000 * ++w.restarts : model.next_session;
}

static void set_refusal(void)
{
    static const int codes[] = {0, 0, SHUNT_CODE_TYPE_MISMATCH, SHUNT_CODE_FAILED, SHUNT_CODE_NO_PERMISSION};
    int code = codes[below(SHUNT_COUNT(codes))];
    unsigned device = 1 + below(MODEL_DEVICES - 1), column = below(MODEL_COLUMNS), reach = below(3);
    for (unsigned d = 1; d < MODEL_DEVICES; d++) {
        for (unsigned c = 0; c < MODEL_COLUMNS; c++) {
            bool hits = (d == device || reach == 1) && (c == column || reach == 2);
            model.refusals[d][c] = hits ? code : model.refusals[d][c];
        }
    }
}

static void cause_event(void)
{
    static const int sicknesses[] = {0, 0, SHUNT_CODE_FAILED, SHUNT_CODE_WRITE_REJECTED};
    unsigned event = below(20);
    shunt_progress at = progress();
    shunt_log(SHUNT_LOG_INFO,
              "event %u, with the window from %" PRIu64 ", at %" PRIu64 " of %" PRIu64 ", repeated to %" PRIu64
              " and %" PRIu64,
              event, at.marks[0].position, at.position, at.cursor, at.once_to, at.twice_to);
    switch (event) {
    case 0:
        model.is_cut = true;
        break;
    case 1:
        model.is_down = below(3) == 0;
        break;
    case 2:
        model.sickness = sicknesses[below(SHUNT_COUNT(sicknesses))];
        break;
    case 3:
    case 4:
        set_refusal();
        break;
    case 5:
        restart_target();
        break;
    case 6:
        kill_gateway();
        start_gateway();
        break;
    case 7:
        capacity = below(3) == 0 ? used_bytes() : 0;
        break;
    case 8:
        alter(w.excludes || below(8) == 0);
        break;
    case 9:
        expect(shunt_consumer_ask_resend(&the_pipe()->consumer, shunt_str_of(below(2) == 0 ? "" : "root.a.*.s1"),
                                         &err) == SHUNT_OK);
        break;
    default:
        for (unsigned left = 1 + below(3); left > 0; left--) {
            write_record();
        }
    }
}

/* What must hold */

static void run_until_done(void)
{
    for (int steps = 0; !is_done(); steps++) {
        expect(steps < MAX_STEPS);
        step();
    }
}

static bool note_reject(void *context, const shunt_item *reject)
{
    (void)context;
    if (reject->reason.code != SHUNT_CODE_OK) {
        note_points(w.rejected, &reject->entry, 0);
    }
    return true;
}

static void check_points(bool allows_rejects)
{
    shunt_stretch unread = shunt_rejects_get_stats(the_pipe()->rejects).held;
    memset(w.rejected, 0, sizeof w.rejected);
    expect(shunt_rejects_read(the_pipe()->rejects, &unread, SIZE_MAX, note_reject, NULL, &err) == SHUNT_OK);
    for (size_t device = 0; device < MODEL_DEVICES; device++) {
        for (size_t at = 0; at < (size_t)MODEL_COLUMNS * MODEL_TIMES; at++) {
            size_t column = at / MODEL_TIMES, time = at % MODEL_TIMES;
            int64_t reject = w.rejected[device][column][time],
                    has = reject != 0 ? reject : model.points[device][column][time];
            bool is_right = w.excludes && device == EXCLUDED_DEVICE ? has >= w.owed[device][column][time]
                                                                    : has == w.written[device][column][time];
            if (!is_right || (reject != 0 && !allows_rejects)) {
                fail_msg("seed %" PRIu64 ": d%zu.s%zu at %zu was last written as %" PRId64 "; the target has %" PRId64
                         " and the rejects %" PRId64,
                         w.seed, device, column, time, w.written[device][column][time],
                         model.points[device][column][time], reject);
            }
        }
    }
}

static void check_counts(void)
{
    shunt_counts counts = progress().counts;
    shunt_totals totals = shunt_pipe_set_totals(w.set);
    expect(totals.accepted == w.points && counts.offered == counts.delivered && counts.dropped + counts.damaged == 0);
    expect(counts.delivered + counts.excluded + totals.unwanted == w.points && counts.rejected <= counts.delivered);
}

/* The link may go on dropping, and series may stay refused. A probe needs some row that the target takes, so there is
 * one. */
static void calm_down(void)
{
    model.is_down = false;
    model.sickness = 0;
    capacity = 0;
    shunt_retention_round(w.retention);
    for (int64_t before = w.next_time[0], writes = 0; w.next_time[0] == before && writes < 50; writes++) {
        expect(write_record());
    }
    model.calls = 0;
    run_until_done();
    expect(model.calls <= 300 + (w.realtime_first ? 24 : 16) * w.entries); /* a row may go first, and then twice more */
}

static void begin_run(uint64_t seed, bool realtime_first)
{
    w = (world){.seed = seed, .random = {seed}, .most_entries = 4, .realtime_first = realtime_first};
    model = (model_target){.now_ms = 1, .may_read = below(2) == 0, .next_session = UINT32_MAX};
    model.round_trip_ms = below(2) == 0 ? 0 : 50;
    model.link_life = below(3) == 0 ? 700 + below(3000) : 0;
    w.batch_bytes = 100 << below(realtime_first ? 4 : 8);
    start_gateway();
}

static void end_run(void)
{
    kill_gateway();
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void run(uint64_t seed)
{
    begin_run(seed, seed % 3 == 0);
    for (int event = 0; event < EVENTS; event++) {
        cause_event();
        for (unsigned steps = below(4) == 0 ? below(60) : below(6); steps > 0; steps--) {
            step();
        }
    }
    calm_down();
    check_points(true);
    check_counts();

    memset(model.refusals, 0, sizeof model.refusals);
    expect(shunt_consumer_ask_resend(&the_pipe()->consumer, SHUNT_STR(""), &err) == SHUNT_OK);
    run_until_done();
    check_points(false);
    expect(shunt_rejects_get_stats(the_pipe()->rejects).counts.kept == 0);
    end_run();
}

static void once_faults_stop_the_target_or_the_rejects_hold_the_last_write_of_every_point(void **state)
{
    char *seeds = getenv("SHUNT_SIMULATION");
    uint64_t first = seeds != NULL ? strtoull(seeds, &seeds, 10) : 0,
             count = seeds != NULL ? strtoull(seeds + 1, NULL, 10) : RUNS;
    (void)state;
    shows_log = count == 1;
    for (uint64_t seed = first; seed < first + count; seed++) {
        run(seed);
    }
    /* In these, a device's last point is there from a call that was refused in part, and an earlier one is lost. */
    if (seeds == NULL) {
        run(3382);
        run(4308);
    }
}

static bool target_has_all_since(const model_points before)
{
    const int64_t *old = &before[0][0][0], *written = &w.written[0][0][0], *stored = &model.points[0][0][0];
    bool has_all = true;
    for (size_t at = 0; at < sizeof(model_points) / sizeof *old; at++) {
        has_all &= written[at] == old[at] || stored[at] == written[at];
    }
    return has_all;
}

/* Some of the new rows rewrite points of the backlog. */
static void new_rows_pass_a_backlog_which_never_overwrites_them(void **state)
{
    (void)state;
    static model_points before;
    for (uint64_t seed = 0; seed < 50; seed++) {
        begin_run(seed, true);
        model.link_life = 0;
        w.most_entries = 1; /* or a record could overwrite its own points */
        for (int i = 0; i < 250; i++) {
            expect(write_record());
        }
        for (int round = 0; round < 3; round++) {
            while (progress().cursor == 0) {
                step();
            }
            memcpy(before, w.written, sizeof before);
            uint64_t end = progress().wanted_end;
            expect(write_record());
            while (!target_has_all_since(before)) {
                step();
            }
            expect(progress().cursor < end);
        }
        run_until_done();
        check_points(false);
        check_counts();
        expect(model.setbacks == 0);
        end_run();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(once_faults_stop_the_target_or_the_rejects_hold_the_last_write_of_every_point),
        cmocka_unit_test(new_rows_pass_a_backlog_which_never_overwrites_them)};
    snprintf(directory, sizeof directory, "%s/shunt-simulation-XXXXXX",
             access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp");
    assert_non_null(mkdtemp(directory));
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    rmdir(directory);
    return failed;
}
