#include "support/unit.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/file.h"
#include "pipe/journal/journal.h"

enum { RECORDS = 8, HEAD = 24, NEVER = -1 };

static char directory[64];
static int writes_left, syncs_left;

/* A write that fails leaves half of its bytes behind. */
static ssize_t failing_write(int fd, const void *bytes, size_t len, off_t offset)
{
    bool fails = writes_left-- == 0;
    ssize_t wrote = pwrite(fd, bytes, fails ? len / 2 : len, offset);
    errno = ENOSPC;
    return fails ? -1 : wrote;
}

static int failing_sync(int fd)
{
    (void)fd;
    errno = EIO;
    return syncs_left-- == 0 ? -1 : 0;
}

static int empty_directory(void **state)
{
    (void)state;
    DIR *listing = opendir(directory);
    assert_non_null(listing);
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        unlinkat(dirfd(listing), entry->d_name, 0);
    }
    writes_left = syncs_left = NEVER;
    return closedir(listing);
}

static shunt_journal *open_journal(uint64_t segment_bytes, uint64_t known_end, shunt_error *dropped)
{
    shunt_journal *journal = NULL;
    shunt_error err = {0};
    shunt_journal_options options = {directory, segment_bytes, known_end, failing_write, failing_sync, false};
    assert_ok(shunt_journal_open(&options, &journal, dropped, &err), err);
    return journal;
}

/* Record n holds the byte n, n + 1 times. */
static shunt_status append(shunt_journal *journal, unsigned number, shunt_stretch *where)
{
    char payload[32];
    shunt_buf_append(shunt_journal_begin(journal), memset(payload, (int)number, number + 1), number + 1);
    assert_int_equal(shunt_journal_stage(journal, number, where, NULL), SHUNT_OK);
    shunt_status status = shunt_journal_write(journal, NULL);
    if (status != SHUNT_OK) {
        assert_memory_equal(shunt_journal_staged(journal, *where).ptr, payload, number + 1);
        shunt_journal_discard(journal, where->start);
    }
    return status;
}

/* Returns a bit for each record that can be read. `damage` is the last report. */
static uint32_t read_all(shunt_journal *journal, shunt_error *damage)
{
    shunt_journal_extent extent = shunt_journal_get_extent(journal);
    shunt_journal_reader reader = {.journal = journal, .position = extent.start};
    uint32_t found = 0;
    *damage = (shunt_error){0};
    while (reader.position < extent.written) {
        shunt_journal_record record;
        shunt_status status = shunt_journal_read(&reader, extent.written, &record, damage);
        if (status == SHUNT_OK) {
            assert_int_equal(record.payload.len, record.written_ms + 1);
            assert_int_equal(record.payload.ptr[record.written_ms], record.written_ms);
            assert_true(found < 1U << record.written_ms);
            found |= 1U << record.written_ms;
        } else {
            assert_int_equal(status, SHUNT_ERR_CORRUPT);
        }
    }
    shunt_journal_reader_fini(&reader);
    return found;
}

typedef struct sample {
    char path[96];
    shunt_buf bytes;
    shunt_stretch where[RECORDS];
} sample;

static sample make_sample(uint64_t segment_bytes)
{
    sample made = {0};
    shunt_journal *journal = open_journal(segment_bytes, 0, NULL);
    for (unsigned i = 0; i < RECORDS; i++) {
        assert_int_equal(append(journal, i, &made.where[i]), SHUNT_OK);
    }
    shunt_journal_free(journal);
    snprintf(made.path, sizeof made.path, "%s/0000000000000000.log", directory);
    assert_int_equal(shunt_file_read(made.path, 4096, &made.bytes, NULL), SHUNT_OK);
    return made;
}

static void put_back(const sample *made, size_t len)
{
    empty_directory(NULL);
    int fd = open(made->path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(fd, made->bytes.data, len), len);
    close(fd);
}

static void a_cut_at_any_byte_keeps_the_whole_records_and_can_be_written_after(void **state)
{
    (void)state;
    sample made = make_sample(4096);
    for (size_t len = 0; len <= made.bytes.len; len++) {
        unsigned whole = 0;
        while (whole < RECORDS && HEAD + made.where[whole].end <= len) {
            whole++;
        }
        /* Once as a torn write, and once as the loss of what had been synced. */
        for (int was_synced = 0; was_synced < 2; was_synced++) {
            put_back(&made, len);
            shunt_error dropped = {0}, damage;
            shunt_journal *journal = open_journal(4096, was_synced ? made.where[RECORDS - 1].end : 0, &dropped);
            bool torn = len > HEAD + (whole > 0 ? made.where[whole - 1].end : 0);
            assert_int_equal(dropped.status != SHUNT_OK, torn && !was_synced);
            assert_int_equal(append(journal, RECORDS, &(shunt_stretch){0}), SHUNT_OK);
            assert_int_equal(read_all(journal, &damage), ((1U << whole) - 1) | 1U << RECORDS);
            assert_int_equal(damage.status != SHUNT_OK, was_synced && len > HEAD && whole < RECORDS);
            shunt_journal_free(journal);
        }
    }
    shunt_buf_fini(&made.bytes);
}

static void damage_at_any_byte_costs_one_record_and_is_reported(void **state)
{
    (void)state;
    sample made = make_sample(4096);
    for (size_t at = 0; at < made.bytes.len; at++) {
        made.bytes.data[at] ^= 0x10;
        put_back(&made, made.bytes.len);
        made.bytes.data[at] ^= 0x10;
        shunt_journal *journal = open_journal(4096, made.where[RECORDS - 1].end, NULL);
        uint32_t wanted = (1U << RECORDS) - 1;
        char place[160] = "";
        for (unsigned i = 0; i < RECORDS; i++) {
            if (at >= HEAD + made.where[i].start && at < HEAD + made.where[i].end) {
                wanted ^= 1U << i;
                snprintf(place, sizeof place, "%s: %u bytes at offset %d are damaged", made.path, HEAD + i + 1,
                         (int)(HEAD + made.where[i].start));
            }
        }
        shunt_error damage;
        assert_int_equal(read_all(journal, &damage), wanted);
        assert_string_equal(damage.message, place);
        shunt_journal_free(journal);
    }
    shunt_buf_fini(&made.bytes);
}

static void fail_the_nth(int *calls_left)
{
    bool reached = true;
    for (int nth = 0; reached; nth++) {
        empty_directory(NULL);
        shunt_journal *journal = open_journal(60, 0, NULL);
        uint32_t written = 0;
        *calls_left = nth;
        for (unsigned i = 0; i < RECORDS; i++) {
            shunt_stretch where;
            written |= append(journal, i, &where) == SHUNT_OK ? 1U << i : 0;
            if (shunt_journal_sync(journal, NULL) != SHUNT_OK) {
                assert_true(shunt_journal_get_extent(journal).synced < where.end);
                assert_int_equal(append(journal, RECORDS, &(shunt_stretch){0}), SHUNT_ERR_IO);
                /* The kernel may have dropped the pages, so the next sync must write them again. */
                int before = writes_left;
                assert_int_equal(shunt_journal_sync(journal, NULL), SHUNT_OK);
                assert_true(writes_left < before);
                assert_int_equal(shunt_journal_get_extent(journal).failed_syncs, 1);
            }
        }
        reached = *calls_left < 0;
        assert_int_equal(__builtin_popcount(written), RECORDS - (reached && calls_left == &writes_left));
        *calls_left = NEVER;
        for (int life = 0; life < 2; life++) {
            shunt_error damage, dropped = {0};
            assert_int_equal(read_all(journal, &damage), written);
            assert_int_equal(damage.status, SHUNT_OK);
            shunt_journal_free(journal);
            journal = life == 0 ? open_journal(60, 0, &dropped) : NULL;
            assert_int_equal(dropped.status, SHUNT_OK);
        }
    }
}

static void a_failed_write_leaves_nothing_of_its_record(void **state)
{
    (void)state;
    fail_the_nth(&writes_left);
}

static void after_a_failed_sync_nothing_is_written_until_one_succeeds(void **state)
{
    (void)state;
    fail_the_nth(&syncs_left);
}

static void trimming_takes_the_oldest_segments_that_are_passed_and_not_retained(void **state)
{
    (void)state;
    sample made = make_sample(40); /* two records in each */
    shunt_journal *journal = open_journal(40, 0, NULL);
    uint64_t end = made.where[RECORDS - 1].end;
    shunt_error damage;
    assert_int_equal(shunt_journal_boundary(journal, made.where[2].end), made.where[3].end);
    assert_int_equal(shunt_journal_trim(journal, end, end, NULL), SHUNT_OK);
    assert_int_equal(read_all(journal, &damage), 0xff);
    assert_int_equal(shunt_journal_trim(journal, made.where[2].end, 0, NULL), SHUNT_OK);
    assert_int_equal(read_all(journal, &damage), 0xfc);
    assert_int_equal(shunt_journal_trim(journal, end, 0, NULL), SHUNT_OK);
    assert_int_equal(read_all(journal, &damage), 0xc0);
    assert_int_equal(shunt_journal_seal(journal, NULL), SHUNT_OK);
    assert_int_equal(shunt_journal_trim(journal, end, 0, NULL), SHUNT_OK);
    assert_int_equal(shunt_journal_get_extent(journal).start, end);
    shunt_journal_free(journal);

    journal = open_journal(40, end, NULL);
    shunt_stretch where;
    assert_int_equal(append(journal, 1, &where), SHUNT_OK);
    assert_int_equal(where.start, end);
    assert_int_equal(read_all(journal, &damage), 2);
    shunt_journal_free(journal);
    shunt_buf_fini(&made.bytes);
}

static void a_deleted_segment_is_reported_and_passed(void **state)
{
    (void)state;
    sample made = make_sample(40);
    snprintf(made.path, sizeof made.path, "%s/%016x.log", directory, (unsigned)made.where[2].start);
    assert_int_equal(unlink(made.path), 0);
    shunt_journal *journal = open_journal(40, 0, NULL);
    shunt_error damage;
    assert_int_equal(read_all(journal, &damage), 0xf3);
    assert_non_null(strstr(damage.message, "are missing"));
    shunt_journal_free(journal);
    shunt_buf_fini(&made.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_cut_at_any_byte_keeps_the_whole_records_and_can_be_written_after, empty_directory),
        cmocka_unit_test_teardown(damage_at_any_byte_costs_one_record_and_is_reported, empty_directory),
        cmocka_unit_test_teardown(a_failed_write_leaves_nothing_of_its_record, empty_directory),
        cmocka_unit_test_teardown(after_a_failed_sync_nothing_is_written_until_one_succeeds, empty_directory),
        cmocka_unit_test_teardown(trimming_takes_the_oldest_segments_that_are_passed_and_not_retained, empty_directory),
        cmocka_unit_test_teardown(a_deleted_segment_is_reported_and_passed, empty_directory),
    };
    snprintf(directory, sizeof directory, "%s/shunt-journal-XXXXXX", P_tmpdir);
    writes_left = syncs_left = NEVER;
    int failed = mkdtemp(directory) != NULL ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    rmdir(directory);
    return failed;
}
