/* Reads records through a window over one segment, and finds its way past damage. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "pipe/journal/segments.h"

enum { READ_AHEAD = 128 * 1024 };

static void close_segment(shunt_journal_reader *reader)
{
    if (reader->is_open) {
        close(reader->fd);
    }
    reader->is_open = false;
    shunt_buf_clear(&reader->window);
}

void shunt_journal_reader_fini(shunt_journal_reader *reader)
{
    close_segment(reader);
    shunt_buf_fini(&reader->window);
}

/* The bytes of the window from a position on. */
static shunt_str in_window(const shunt_journal_reader *reader, uint64_t position)
{
    uint64_t offset = position - reader->window_start;
    if (position < reader->window_start || offset >= reader->window.len) {
        return (shunt_str){"", 0};
    }
    return (shunt_str){reader->window.data + offset, reader->window.len - (size_t)offset};
}

/* Makes the window hold `need` bytes from the position on, or as many as there are before `end`. */
static shunt_status fill(shunt_journal_reader *reader, uint64_t position, size_t need, uint64_t end, shunt_error *err)
{
    shunt_buf *window = &reader->window;
    shunt_str kept = in_window(reader, position);
    if (kept.len >= need) {
        return SHUNT_OK;
    }
    if (kept.len > 0) {
        memmove(window->data, kept.ptr, kept.len);
    }
    window->len = kept.len;
    window->failed = false;
    reader->window_start = position;
    /* A large record is likely to be followed by another, so it takes only the next head with it. */
    size_t want = (size_t)SHUNT_MIN(SHUNT_MAX(need + SHUNT_RECORD_HEAD, READ_AHEAD), end - position);
    if (want > window->len && shunt_buf_reserve(window, want - window->len) == NULL) {
        return shunt_fail_memory(err);
    }
    for (ssize_t got = 1; window->len < want && got != 0;) {
        got = pread(reader->fd, window->data + window->len, want - window->len,
                    shunt_segment_offset(reader->segment, position + window->len));
        if (got < 0 && errno != EINTR) {
            return shunt_fail_errno(err, "%s", shunt_journal_path(reader->journal, reader->segment).text);
        }
        window->len += got > 0 ? (size_t)got : 0;
    }
    return SHUNT_OK;
}

/* The size of the record that the bytes start, or 0 if they are not the head of one at this position. */
static size_t record_size(shunt_str bytes, uint64_t position)
{
    if (bytes.len < SHUNT_RECORD_HEAD || memcmp(bytes.ptr, SHUNT_RECORD_MAGIC, 4) != 0 ||
        shunt_load_be32(bytes.ptr + 20) != shunt_record_head_crc(bytes.ptr, position) ||
        shunt_load_be32(bytes.ptr + 4) > SHUNT_MAX_RECORD_BYTES) {
        return 0;
    }
    return SHUNT_RECORD_HEAD + (size_t)shunt_load_be32(bytes.ptr + 4);
}

/* Moves past the record if the window holds all of it, intact. */
static bool take_record(shunt_journal_reader *reader, shunt_journal_record *record)
{
    shunt_str bytes = in_window(reader, reader->position);
    size_t size = record_size(bytes, reader->position);
    if (size == 0 || size > bytes.len) {
        return false;
    }
    shunt_str payload = {bytes.ptr + SHUNT_RECORD_HEAD, size - SHUNT_RECORD_HEAD};
    if (shunt_load_be32(bytes.ptr + 16) != shunt_crc32c(payload.ptr, payload.len)) {
        return false;
    }
    *record = (shunt_journal_record){
        {reader->position, reader->position + size}, (int64_t)shunt_load_be64(bytes.ptr + 8), payload};
    reader->position += size;
    return true;
}

/* Moves from damage to the next head of a record, or to `end`. */
static shunt_status skip_damage(shunt_journal_reader *reader, uint64_t end, shunt_error *err)
{
    uint64_t at = reader->position + 1;
    for (; at < end; at++) {
        shunt_status status = fill(reader, at, SHUNT_RECORD_HEAD, end, err);
        if (status != SHUNT_OK) {
            return status;
        }
        shunt_str bytes = in_window(reader, at);
        if (bytes.len < SHUNT_RECORD_HEAD) {
            at = end;
        }
        if (at == end || record_size(bytes, at) > 0) {
            break;
        }
    }
    uint64_t from = reader->position;
    reader->position = at;
    return shunt_fail(err, SHUNT_ERR_CORRUPT, "%s: %" PRIu64 " bytes at offset %jd are damaged",
                      shunt_journal_path(reader->journal, reader->segment).text, at - from,
                      (intmax_t)shunt_segment_offset(reader->segment, from));
}

static shunt_status skip_gap(shunt_journal_reader *reader, uint64_t end, shunt_error *err)
{
    uint64_t from = reader->position;
    reader->position = end;
    return shunt_fail(err, SHUNT_ERR_CORRUPT,
                      "%s: %" PRIu64 " bytes from position %016" PRIx64 " on are missing: a file was cut or deleted",
                      reader->journal->options.directory, end - from, from);
}

shunt_status shunt_journal_read(shunt_journal_reader *reader, uint64_t limit, shunt_journal_record *record,
                                shunt_error *err)
{
    if (take_record(reader, record)) {
        return SHUNT_OK;
    }
    shunt_stretch held = shunt_journal_find(reader->journal, reader->position);
    if (held.start > reader->position) {
        return skip_gap(reader, SHUNT_MIN(held.start, limit), err);
    }
    uint64_t end = SHUNT_MIN(held.end, limit);
    if (!reader->is_open || reader->segment != held.start) {
        shunt_segment_path path = shunt_journal_path(reader->journal, held.start);
        close_segment(reader);
        reader->segment = held.start;
        reader->fd = open(path.text, O_RDONLY | O_CLOEXEC);
        reader->is_open = reader->fd >= 0;
        if (!reader->is_open) {
            return errno == ENOENT ? skip_gap(reader, end, err) : shunt_fail_errno(err, "%s", path.text);
        }
    }
    shunt_status status = fill(reader, reader->position, SHUNT_RECORD_HEAD, end, err);
    if (status == SHUNT_OK) {
        size_t size = record_size(in_window(reader, reader->position), reader->position);
        status = reader->max_bytes > 0 && size > reader->max_bytes
                     ? shunt_fail(err, SHUNT_ERR_TOO_BIG, "the record has %zu bytes", size)
                     : fill(reader, reader->position, size, end, err);
    }
    return status != SHUNT_OK || take_record(reader, record) ? status : skip_damage(reader, end, err);
}
