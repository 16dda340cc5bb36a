/* Journal recovery. Records are written, the files are damaged, and the journal is opened and read again. It must give
 * every record that was not touched, in order, and nothing that was never written.
 *
 * Each step is three bytes: a letter and two numbers. */
#include <fcntl.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "pipe/journal/segments.h"

enum { MOST_RECORDS = 32, MOST_OPENINGS = 4, SEGMENT_BYTES = 200 };

typedef struct written {
    shunt_stretch where;
    uint64_t segment;
    uint8_t fill;
    bool touched;
} written;

typedef struct story {
    shunt_journal *journal;
    written records[MOST_RECORDS]; /* a record's time is its index */
    size_t count;
} story;

static int no_sync(int fd)
{
    (void)fd;
    return 0;
}

/* An even `fill` gives the payload the look of a run of records. */
static void write_payload(shunt_buf *out, size_t len, uint8_t fill)
{
    for (size_t i = 0; i < len; i++) {
        shunt_buf_putc(out, fill % 2 == 0 ? SHUNT_RECORD_MAGIC[i % 5] : (char)(fill + i));
    }
}

static void append(story *s, uint8_t len, uint8_t fill)
{
    written *record = &s->records[s->count];
    write_payload(shunt_journal_begin(s->journal), len, fill);
    FUZZ_CHECK(shunt_journal_stage(s->journal, (int64_t)s->count++, &record->where, NULL) == SHUNT_OK);
    FUZZ_CHECK(shunt_journal_write(s->journal, NULL) == SHUNT_OK && shunt_journal_sync(s->journal, NULL) == SHUNT_OK);
    record->segment = s->journal->tail.held.start;
    record->fill = fill;
}

/* Harms the file that holds a record, at an offset from a little before that record. */
static void damage(story *s, char letter, const written *victim, uint8_t offset)
{
    shunt_segment_path path = shunt_journal_path(s->journal, victim->segment);
    off_t from = shunt_segment_offset(victim->segment, victim->where.start) - SHUNT_SEGMENT_HEAD + offset;
    off_t to = letter == 'x' ? from + 1 : letter == 'z' ? from + 40 : INT32_MAX;
    int fd = open(path.text, O_RDWR | O_CLOEXEC);
    if (fd < 0) {
        return;
    }
    if (letter == 'x' || letter == 'z') { /* a wrong byte, or a run of zeros; past the end, either lengthens the file */
        FUZZ_CHECK(pwrite(fd, (char[40]){letter == 'x' ? 'x' : 0}, (size_t)(to - from), from) == to - from);
    } else if (letter == 'c') {
        FUZZ_CHECK(ftruncate(fd, from) == 0);
    } else {
        FUZZ_CHECK(unlink(path.text) == 0);
        from = 0;
    }
    close(fd);
    for (written *r = s->records; r < s->records + s->count; r++) {
        r->touched |= r->segment == victim->segment && shunt_segment_offset(r->segment, r->where.start) < to &&
                      shunt_segment_offset(r->segment, r->where.end) > from;
    }
}

static void check_record(const story *s, const shunt_journal_record *found)
{
    const written *record = &s->records[found->written_ms];
    shunt_buf payload = {0};
    write_payload(&payload, record->where.end - record->where.start - SHUNT_RECORD_HEAD, record->fill);
    FUZZ_CHECK(found->where.start == record->where.start && shunt_str_equal(found->payload, shunt_buf_str(&payload)));
    shunt_buf_fini(&payload);
}

static void check_journal(const story *s)
{
    shunt_journal_extent extent = shunt_journal_get_extent(s->journal);
    shunt_journal_reader reader = {.journal = s->journal, .position = extent.start};
    bool seen[MOST_RECORDS] = {0};
    while (reader.position < extent.written) {
        uint64_t before = reader.position;
        shunt_journal_record found;
        shunt_error err;
        shunt_status status = shunt_journal_read(&reader, extent.written, &found, &err);
        FUZZ_CHECK((status == SHUNT_OK || status == SHUNT_ERR_CORRUPT) && reader.position > before);
        if (status == SHUNT_OK) {
            FUZZ_CHECK((uint64_t)found.written_ms < s->count);
            check_record(s, &found);
            seen[found.written_ms] = true;
        }
    }
    shunt_journal_reader_fini(&reader);
    for (size_t i = 0; i < s->count; i++) {
        FUZZ_CHECK(seen[i] || s->records[i].touched);
    }
}

static void reopen(story *s, uint64_t known_end)
{
    shunt_journal_options options = {fuzz_directory(), SEGMENT_BYTES, known_end, NULL, no_sync, false};
    shunt_error dropped, err;
    shunt_journal_free(s->journal);
    FUZZ_CHECK(shunt_journal_open(&options, &s->journal, &dropped, &err) == SHUNT_OK);
    FUZZ_CHECK(shunt_journal_get_extent(s->journal).written >= known_end);
    check_journal(s);
}

bool fuzz_one(shunt_str input)
{
    story s = {0};
    fuzz_clear_directory();
    reopen(&s, 0);
    bool harmed = false; /* files are harmed only while no gateway runs, so then nothing is written before an opening */
    int openings = 0;
    for (shunt_reader in = shunt_reader_over(input); in.left >= 3 && openings < MOST_OPENINGS;) {
        const uint8_t *step = (const uint8_t *)shunt_reader_take(&in, 3).ptr;
        const written *chosen = s.count > 0 ? &s.records[step[1] % s.count] : NULL;
        if (step[0] == 'w' && !harmed && s.count < MOST_RECORDS) {
            append(&s, step[1], step[2]);
        } else if (step[0] == 'o') { /* the known end is that of a record that still has its place */
            bool placed = chosen != NULL;
            for (const written *later = chosen; placed && later + 1 < s.records + s.count; later++) {
                placed = later[1].where.start >= chosen->where.end;
            }
            reopen(&s, placed && step[2] % 2 == 1 ? chosen->where.end : 0);
            harmed = false;
            openings++;
        } else if (chosen != NULL && step[0] != 0 && strchr("xzcd", step[0]) != NULL) {
            damage(&s, (char)step[0], chosen, step[2]);
            harmed = true;
        }
    }
    reopen(&s, 0);
    shunt_journal_free(s.journal);
    return s.count > 0;
}
