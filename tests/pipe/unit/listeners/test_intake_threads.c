/* The write path, between a real journal and readers that the test plays. */
#include "support/unit.h"

#include <errno.h>
#include <event2/event.h>
#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "pipe/core/statement.h"
#include "pipe/listeners/intake.h"

typedef struct rig {
    char directory[32];
    struct event_base *base;
    shunt_journal *journal;
    shunt_intake *intake;
    bool is_full;
    uint64_t staged_points, published_points;
    int answers;
} rig;

typedef struct writer {
    shunt_ticket ticket;
    rig *rig;
    int code, place; /* of its answer among all */
    bool was_synced;
} writer;

static atomic_bool syncs_fail;

static int sync_file(int fd)
{
    return syncs_fail ? (errno = EIO, -1) : fdatasync(fd);
}

static shunt_status stage(void *r, const shunt_insert *insert, shunt_stretch where, shunt_error *err)
{
    (void)where;
    (void)err;
    ((rig *)r)->staged_points += insert->points;
    return SHUNT_OK;
}

static void discard(void *r)
{
    ((rig *)r)->staged_points = 0;
}

static void publish(void *r, uint64_t end, int64_t written_ms)
{
    (void)written_ms;
    assert_int_equal(end, shunt_journal_get_extent(((rig *)r)->journal).written);
    ((rig *)r)->published_points += ((rig *)r)->staged_points;
    discard(r);
}

static bool has_room(void *r, uint64_t end, shunt_error *obstacle)
{
    (void)end;
    shunt_error_set(obstacle, SHUNT_ERR_UNAVAILABLE, "full");
    return !((rig *)r)->is_full;
}

static void ask_for_room(void *r, uint64_t position)
{
    (void)r;
    (void)position;
}

static void on_room(void *r)
{
    (void)r;
}

static int set_up(void **state)
{
    rig *r = *state = calloc(1, sizeof *r);
    shunt_error err = {0};
    assert_non_null(r);
    *r = (rig){"/tmp/shunt-intake-XXXXXX", .base = event_base_new()};
    shunt_journal_options files = {.directory = mkdtemp(r->directory), .segment_bytes = 1 << 20, .sync = sync_file};
    assert_ok(shunt_journal_open(&files, &r->journal, &err, &err), err);
    shunt_intake_options options = {r->journal,
                                    {stage, publish, discard, has_room, ask_for_room, r},
                                    .full_timeout_ms = 300,
                                    .max_record_bytes = 1000,
                                    .max_waiting_bytes = 100,
                                    .on_room = on_room};
    assert_ok(shunt_intake_new(r->base, &options, &r->intake, &err), err);
    return 0;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk)
{
    (void)file;
    (void)kind;
    (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    rig *r = *state;
    syncs_fail = false;
    shunt_intake_free(r->intake);
    shunt_journal_free(r->journal);
    event_base_free(r->base);
    nftw(r->directory, remove_entry, 2, FTW_DEPTH);
    free(r);
    return 0;
}

static void done(void *context, const shunt_reply_status *status)
{
    writer *w = context;
    w->code = status->code;
    w->place = ++w->rig->answers;
    w->was_synced = shunt_journal_get_extent(w->rig->journal).synced >= w->ticket.where.end;
}

static shunt_code submit(rig *r, writer *w)
{
    shunt_statement statement;
    shunt_error err = {0};
    static const shunt_rights rights = {.role = SHUNT_ROLE_WRITER};
    *w = (writer){.ticket = {.done = done, .context = w, .rights = &rights}, .rig = r};
    assert_int_equal(shunt_statement_parse(&statement, SHUNT_STR("INSERT INTO root.a.d(time, x, y) VALUES (1, 2, 3)"),
                                           &(shunt_time_context){0}, &err),
                     SHUNT_CODE_OK);
    shunt_code code = shunt_intake_insert(r->intake, &statement.record.insert, &w->ticket, &err);
    shunt_statement_fini(&statement);
    return code;
}

static void await_answer(rig *r, const writer *w)
{
    while (w->code == 0) {
        event_base_loop(r->base, EVLOOP_ONCE);
    }
}

static void writers_of_one_turn_share_a_sync_and_are_answered_after_it(void **state)
{
    rig *r = *state;
    writer writers[3];
    for (int i = 0; i < 3; i++) {
        assert_int_equal(submit(r, &writers[i]), SHUNT_CODE_OK);
    }
    assert_int_equal(r->answers + r->published_points, 0);
    await_answer(r, &writers[2]);
    for (int i = 0; i < 3; i++) {
        assert_true(writers[i].code == SHUNT_CODE_OK && writers[i].was_synced && writers[i].place == i + 1);
    }
    assert_int_equal(shunt_journal_get_extent(r->journal).syncs, 1);
    assert_int_equal(r->published_points, 6);
}

static void without_room_writers_wait_in_order_within_a_bound(void **state)
{
    rig *r = *state;
    writer first, second, third;
    r->is_full = true;
    assert_int_equal(submit(r, &first), SHUNT_CODE_OK);
    r->is_full = false;
    assert_int_equal(submit(r, &second), SHUNT_CODE_OK);
    assert_int_equal(submit(r, &third), SHUNT_CODE_WRITE_REJECTED);
    assert_string_equal(shunt_intake_get_stats(r->intake).obstacle, "full");
    await_answer(r, &second);
    assert_true(first.code == SHUNT_CODE_OK && second.code == SHUNT_CODE_OK &&
                first.ticket.where.end == second.ticket.where.start);
}

static void a_writer_whose_time_is_up_is_told_to_retry_and_nothing_is_stored(void **state)
{
    rig *r = *state;
    writer w;
    r->is_full = true;
    assert_int_equal(submit(r, &w), SHUNT_CODE_OK);
    await_answer(r, &w);
    assert_int_equal(w.code, SHUNT_CODE_WRITE_REJECTED);
    assert_int_equal(shunt_journal_get_extent(r->journal).written + r->published_points, 0);
}

static void a_failed_sync_is_never_acknowledged(void **state)
{
    writer w;
    syncs_fail = true;
    assert_int_equal(submit(*state, &w), SHUNT_CODE_OK);
    await_answer(*state, &w);
    assert_int_equal(w.code, SHUNT_CODE_WRITE_REJECTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(writers_of_one_turn_share_a_sync_and_are_answered_after_it, set_up, tear_down),
        cmocka_unit_test_setup_teardown(without_room_writers_wait_in_order_within_a_bound, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_writer_whose_time_is_up_is_told_to_retry_and_nothing_is_stored, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_failed_sync_is_never_acknowledged, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
