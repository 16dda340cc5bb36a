#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/limits.h"

enum { READ_STEP = 64 * 1024, MARK_BYTES = 3 };

static void drop_front(shunt_buf *buf, size_t count)
{
    if (count > 0) {
        memmove(buf->data, buf->data + count, buf->len - count);
        buf->len -= count;
    }
}

shunt_encoding shunt_text_take_mark(shunt_buf *raw)
{
    shunt_str rest = {raw->data, raw->len};
    shunt_encoding encoding = SHUNT_ENCODING_UTF8;
    if (shunt_str_strip_prefix(&rest, "\xff\xfe") || (rest.len >= 2 && rest.ptr[0] != 0 && rest.ptr[1] == 0)) {
        encoding = SHUNT_ENCODING_UTF16LE;
    } else if (shunt_str_strip_prefix(&rest, "\xfe\xff") || (rest.len >= 2 && rest.ptr[0] == 0 && rest.ptr[1] != 0)) {
        encoding = SHUNT_ENCODING_UTF16BE;
    } else {
        shunt_str_strip_prefix(&rest, "\xef\xbb\xbf");
    }
    drop_front(raw, raw->len - rest.len);
    return encoding;
}

static uint32_t unit_at(const shunt_buf *raw, size_t at, shunt_encoding encoding)
{
    const unsigned char *bytes = (const unsigned char *)raw->data + at;
    return encoding == SHUNT_ENCODING_UTF16LE ? (uint32_t)(bytes[1] << 8 | bytes[0])
                                              : (uint32_t)(bytes[0] << 8 | bytes[1]);
}

void shunt_text_decode(shunt_encoding encoding, shunt_buf *raw, bool ended, shunt_buf *out)
{
    size_t at = 0;
    if (encoding == SHUNT_ENCODING_UTF8) {
        shunt_buf_append(out, raw->data, raw->len);
        at = raw->len;
    }
    while (at < raw->len && (ended || at + 4 <= raw->len)) {
        uint32_t c = at + 2 <= raw->len ? unit_at(raw, at, encoding) : 0xfffd;
        at = SHUNT_MIN(at + 2, raw->len);
        if ((c & 0xfc00) == 0xd800 && at + 2 <= raw->len && (unit_at(raw, at, encoding) & 0xfc00) == 0xdc00) {
            c = 0x10000 + ((c & 0x3ff) << 10 | (unit_at(raw, at, encoding) & 0x3ff));
            at += 2;
        } else if ((c & 0xf800) == 0xd800) {
            c = 0xfffd;
        }
        char bytes[4];
        shunt_buf_append(out, bytes, shunt_utf8_encode(c, bytes));
    }
    drop_front(raw, at);
}

shunt_status shunt_text_read(const char *path, size_t max_bytes, shunt_buf *out, shunt_error *err)
{
    shunt_status status = shunt_file_read(path, max_bytes, out, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_encoding encoding = shunt_text_take_mark(out);
    if (encoding != SHUNT_ENCODING_UTF8) {
        shunt_buf raw = *out;
        *out = (shunt_buf){0};
        shunt_text_decode(encoding, &raw, true, out);
        shunt_buf_fini(&raw);
    }
    shunt_buf_str(out);
    return out->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

shunt_status shunt_secret_read(const char *path, shunt_buf *out, shunt_error *err)
{
    shunt_status status = shunt_text_read(path, SHUNT_MAX_SECRET_BYTES, out, err);
    if (status != SHUNT_OK) {
        return status;
    }
    while (out->len > 0 && (out->data[out->len - 1] == '\n' || out->data[out->len - 1] == '\r')) {
        out->len--;
    }
    if (out->len == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s: the file is empty", path);
    }
    if (strcspn(shunt_buf_str(out).ptr, "\r\n") != out->len) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s: expected one line of text", path);
    }
    return SHUNT_OK;
}

shunt_status shunt_lines_open(shunt_lines *lines, const char *path, size_t max_line_bytes, shunt_error *err)
{
    *lines = (shunt_lines){.path = path, .max_line_bytes = max_line_bytes, .fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (lines->fd < 0) {
        return shunt_fail_errno(err, "%s", path);
    }
    struct stat about;
    lines->size = fstat(lines->fd, &about) == 0 && S_ISREG(about.st_mode) ? (uint64_t)about.st_size : 0;
    return SHUNT_OK;
}

static shunt_status read_more(shunt_lines *lines, shunt_error *err)
{
    drop_front(&lines->text, lines->at);
    lines->at = 0;
    char *to = shunt_buf_reserve(&lines->raw, READ_STEP);
    if (to == NULL) {
        return shunt_fail_memory(err);
    }
    ssize_t got = read(lines->fd, to, READ_STEP);
    if (got < 0) {
        return errno == EINTR ? SHUNT_OK : shunt_fail_errno(err, "%s", lines->path);
    }
    lines->ended = got == 0;
    lines->raw.len += (size_t)got;
    lines->bytes_read += (size_t)got;
    if (lines->encoding == SHUNT_ENCODING_UNKNOWN && (lines->ended || lines->raw.len >= MARK_BYTES)) {
        lines->encoding = shunt_text_take_mark(&lines->raw);
    }
    if (lines->encoding != SHUNT_ENCODING_UNKNOWN) {
        shunt_text_decode(lines->encoding, &lines->raw, lines->ended, &lines->text);
    }
    return lines->text.failed ? shunt_fail_memory(err) : SHUNT_OK;
}

shunt_status shunt_lines_next(shunt_lines *lines, shunt_str *line, shunt_error *err)
{
    *line = (shunt_str){0};
    size_t searched = 0;
    while (!lines->ended || lines->at < lines->text.len) {
        size_t left = lines->text.len - lines->at;
        const char *start = left > 0 ? lines->text.data + lines->at : "";
        const char *end = memchr(start + searched, '\n', left - searched);
        size_t len = end != NULL ? (size_t)(end - start) : left;
        if (len > lines->max_line_bytes) {
            return shunt_fail(err, SHUNT_ERR_TOO_BIG, "%s:%" PRIu64 ": the line is longer than the limit of %zu bytes",
                              lines->path, lines->number + 1, lines->max_line_bytes);
        }
        if (end == NULL && !lines->ended) {
            searched = left;
            shunt_status status = read_more(lines, err);
            if (status != SHUNT_OK) {
                return status;
            }
            continue;
        }
        lines->at += len + (end != NULL);
        lines->number++;
        searched = 0;
        shunt_str found = {start, len};
        shunt_str_strip_prefix(&found, "\xef\xbb\xbf"); /* left by joining files with cat */
        found = shunt_str_trim(found);
        if (found.len > 0) {
            *line = found;
            break;
        }
    }
    return SHUNT_OK;
}

void shunt_lines_close(shunt_lines *lines)
{
    close(lines->fd);
    shunt_buf_fini(&lines->raw);
    shunt_buf_fini(&lines->text);
}
