#include "common/base/buf.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/array.h"

char *shunt_buf_reserve(shunt_buf *buf, size_t more)
{
    if (buf->failed || more >= SIZE_MAX - buf->len || !SHUNT_RESERVE(buf->data, buf->capacity, buf->len + more + 1)) {
        buf->failed = true;
        return NULL;
    }
    return buf->data + buf->len;
}

void shunt_buf_append(shunt_buf *buf, const void *bytes, size_t len)
{
    char *to = len > 0 ? shunt_buf_reserve(buf, len) : NULL;
    if (to != NULL) {
        memcpy(to, bytes, len);
        buf->len += len;
    }
}

void shunt_buf_putc(shunt_buf *buf, char byte)
{
    shunt_buf_append(buf, &byte, 1);
}

void shunt_buf_puts(shunt_buf *buf, const char *text)
{
    shunt_buf_append(buf, text, strlen(text));
}

void shunt_buf_vprintf(shunt_buf *buf, const char *format, va_list arguments)
{
    char *to = shunt_buf_reserve(buf, 64);
    if (to == NULL) {
        return;
    }
    va_list again;
    va_copy(again, arguments);
    size_t room = buf->capacity - buf->len;
    int len = vsnprintf(to, room, format, arguments);
    if (len >= 0 && (size_t)len >= room) {
        to = shunt_buf_reserve(buf, (size_t)len);
        len = to != NULL ? vsnprintf(to, (size_t)len + 1, format, again) : -1;
    }
    va_end(again);
    if (len < 0) {
        buf->failed = true;
    } else {
        buf->len += (size_t)len;
    }
}

void shunt_buf_printf(shunt_buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    shunt_buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

static void append_escape(shunt_buf *buf, uint32_t character)
{
    static const char named[] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};
    if (character < sizeof named && named[character] != '\0') {
        shunt_buf_append(buf, (char[]){'\\', named[character]}, 2);
    } else {
        shunt_buf_printf(buf, "\\u%04x", (unsigned)character);
    }
}

void shunt_buf_json_string(shunt_buf *buf, shunt_str text)
{
    shunt_buf_putc(buf, '"');
    size_t written = 0;
    for (size_t at = 0; at < text.len;) {
        size_t start = at;
        uint32_t character = (unsigned char)text.ptr[at] < 0x80 ? (uint32_t)text.ptr[at++] : shunt_utf8_next(text, &at);
        bool broken = character >= 0x80 && at == start + 1;
        if (character < ' ' || character == '"' || character == '\\' || broken) {
            shunt_buf_append(buf, text.ptr + written, start - written);
            append_escape(buf, character);
            written = at;
        }
    }
    if (written < text.len) {
        shunt_buf_append(buf, text.ptr + written, text.len - written);
    }
    shunt_buf_putc(buf, '"');
}

shunt_str shunt_buf_str(shunt_buf *buf)
{
    if (buf->data == NULL) {
        return SHUNT_STR("");
    }
    buf->data[buf->len] = '\0';
    return (shunt_str){buf->data, buf->len};
}

void shunt_buf_clear(shunt_buf *buf)
{
    buf->len = 0;
    buf->failed = false;
}

void shunt_buf_fini(shunt_buf *buf)
{
    free(buf->data);
    *buf = (shunt_buf){0};
}
