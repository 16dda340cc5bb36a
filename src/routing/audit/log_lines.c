#include "routing/audit/log_lines.h"

#include <inttypes.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

#include "common/base/inflate.h"
#include "common/base/scan.h"
#include "routing/limits.h"

enum { MAGIC_BYTES = 4, STEP = 64 << 10, KEPT_OF_A_LINE = SHUNT_SQL_MAX_BYTES + (1 << 20) };

static shunt_status give(shunt_log_lines *lines, shunt_str line, shunt_error *err)
{
    shunt_str_strip_suffix(&line, "\r");
    shunt_str_strip_prefix(&line, "\xef\xbb\xbf"); /* left by joining files with cat */
    return lines->take(lines->context, line, err);
}

static shunt_status split(shunt_log_lines *lines, shunt_str text, shunt_error *err)
{
    shunt_buf *begun = &lines->line;
    while (text.len > 0) {
        if (begun->len == 0 && shunt_scan_char(&text, '\0')) { /* the hole in a log that was truncated while open */
            continue;
        }
        const char *end = memchr(text.ptr, '\n', text.len);
        shunt_str line = {text.ptr, end != NULL ? (size_t)(end - text.ptr) : text.len};
        shunt_scan_skip(&text, line.len + (end != NULL));
        if (end == NULL || begun->len > 0) {
            shunt_buf_append(begun, line.ptr, SHUNT_MIN(line.len, KEPT_OF_A_LINE - begun->len));
            line = shunt_buf_str(begun);
        }
        if (begun->failed) {
            return shunt_fail_memory(err);
        }
        if (end != NULL) {
            shunt_status status = give(lines, line, err);
            if (status != SHUNT_OK) {
                return status;
            }
            shunt_buf_clear(begun);
        }
    }
    return SHUNT_OK;
}

static shunt_status decode(shunt_log_lines *lines, shunt_str plain, bool ended, shunt_error *err)
{
    lines->bytes += plain.len;
    if (lines->max_bytes != 0 && lines->bytes > lines->max_bytes) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "the text is larger than the limit of %" PRIu64 " bytes",
                          lines->max_bytes);
    }
    if (lines->encoding == SHUNT_ENCODING_UTF8) {
        return split(lines, plain, err);
    }
    shunt_buf_append(&lines->raw, plain.ptr, plain.len);
    if (lines->encoding == SHUNT_ENCODING_UNKNOWN && (ended || lines->raw.len >= MAGIC_BYTES)) {
        lines->encoding = shunt_text_take_mark(&lines->raw);
    }
    shunt_buf_clear(&lines->text);
    if (lines->encoding != SHUNT_ENCODING_UNKNOWN) {
        shunt_text_decode(lines->encoding, &lines->raw, ended, &lines->text);
    }
    shunt_str text = shunt_buf_str(&lines->text);
    return lines->raw.failed || lines->text.failed ? shunt_fail_memory(err) : split(lines, text, err);
}

/* Members may follow one another, as when files were joined with cat. */
static shunt_status inflate_some(shunt_log_lines *lines, shunt_str bytes, shunt_error *err)
{
    struct inflate_state *state = lines->gzip;
    uint8_t *window = (uint8_t *)(state + 1);
    for (bool full = false; full || bytes.len > 0;) {
        if (!lines->in_member && shunt_scan_char(&bytes, '\0')) {
            continue;
        }
        if (!lines->in_member) {
            isal_inflate_init(state);
            state->crc_flag = ISAL_GZIP;
        }
        state->next_in = (uint8_t *)bytes.ptr; /* only read */
        state->avail_in = (uint32_t)bytes.len;
        state->next_out = window;
        state->avail_out = STEP;
        if (isal_inflate(state) != ISAL_DECOMP_OK) {
            return shunt_fail(err, SHUNT_ERR_CORRUPT, "the gzip data is damaged, after %" PRIu64 " bytes of text",
                              lines->bytes);
        }
        shunt_scan_skip(&bytes, bytes.len - state->avail_in);
        lines->in_member = state->block_state != ISAL_BLOCK_FINISH;
        full = lines->in_member && state->avail_out == 0;
        shunt_status status = decode(lines, (shunt_str){(const char *)window, STEP - state->avail_out}, false, err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    return SHUNT_OK;
}

static shunt_status pass_on(shunt_log_lines *lines, shunt_str bytes, shunt_error *err)
{
    while (bytes.len > 0) {
        shunt_str step = {bytes.ptr, SHUNT_MIN(bytes.len, STEP)};
        shunt_status status = lines->gzip != NULL ? inflate_some(lines, step, err) : decode(lines, step, false, err);
        if (status != SHUNT_OK) {
            return status;
        }
        shunt_scan_skip(&bytes, step.len);
    }
    return SHUNT_OK;
}

static shunt_status start(shunt_log_lines *lines, shunt_error *err)
{
    static const struct {
        const char *magic, *format, *tool;
    } others[] = {{"\x28\xb5\x2f\xfd", "zstd", "zstdcat"},
                  {"\xfd\x37\x7a\x58", "xz", "xzcat"},
                  {"BZh", "bzip2", "bzcat"},
                  {"PK\x03\x04", "zip", "unzip -p"}};
    shunt_str first = shunt_buf_str(&lines->start);
    lines->started = true;
    for (size_t i = 0; i < SHUNT_COUNT(others); i++) {
        if (shunt_str_strip_prefix(&first, others[i].magic)) {
            return shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "it is a %s file; unpack it with '%s', or use gzip",
                              others[i].format, others[i].tool);
        }
    }
    if (lines->start.failed ||
        (shunt_is_gzip(first.ptr, first.len) && (lines->gzip = calloc(1, sizeof *lines->gzip + STEP)) == NULL)) {
        return shunt_fail_memory(err);
    }
    return pass_on(lines, first, err);
}

shunt_status shunt_log_lines_feed(shunt_log_lines *lines, shunt_str bytes, shunt_error *err)
{
    if (lines->started) {
        return pass_on(lines, bytes, err);
    }
    shunt_buf_append(&lines->start, bytes.ptr, bytes.len);
    return lines->start.len >= MAGIC_BYTES || lines->start.failed ? start(lines, err) : SHUNT_OK;
}

shunt_status shunt_log_lines_end(shunt_log_lines *lines, bool *cut, shunt_error *err)
{
    shunt_status status = lines->started ? SHUNT_OK : start(lines, err);
    if (status != SHUNT_OK || (status = decode(lines, SHUNT_STR(""), true, err)) != SHUNT_OK) {
        return status;
    }
    *cut = lines->in_member;
    return lines->line.len > 0 ? give(lines, shunt_buf_str(&lines->line), err) : SHUNT_OK;
}

void shunt_log_lines_fini(shunt_log_lines *lines)
{
    free(lines->gzip);
    shunt_buf_fini(&lines->start);
    shunt_buf_fini(&lines->raw);
    shunt_buf_fini(&lines->text);
    shunt_buf_fini(&lines->line);
}
