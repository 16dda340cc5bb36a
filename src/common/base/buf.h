/* A growable byte buffer. Zero-initialised, it is empty.
 *
 * A failed allocation sets `failed` and makes later appends do nothing, so a writer checks once, at the end. */
#ifndef SHUNT_COMMON_BASE_BUF_H
#define SHUNT_COMMON_BASE_BUF_H

#include <stdarg.h>

#include "common/base/macros.h"
#include "common/base/str.h"

typedef struct shunt_buf {
    char *data;
    size_t len, capacity;
    bool failed;
} shunt_buf;

/* Makes room for `more` bytes and a NUL, and returns where they go, or NULL. The caller then adds to `len`. */
char *shunt_buf_reserve(shunt_buf *buf, size_t more);

void shunt_buf_append(shunt_buf *buf, const void *bytes, size_t len);
void shunt_buf_putc(shunt_buf *buf, char byte);
void shunt_buf_puts(shunt_buf *buf, const char *text);
void shunt_buf_printf(shunt_buf *buf, const char *format, ...) SHUNT_PRINTF(2, 3);
void shunt_buf_vprintf(shunt_buf *buf, const char *format, va_list arguments) SHUNT_PRINTF(2, 0);

/* Appends the text as a JSON string, quotes included. Bytes that are not UTF-8 become U+FFFD. */
void shunt_buf_json_string(shunt_buf *buf, shunt_str text);

/* The contents, followed by a NUL; valid until the next change. */
shunt_str shunt_buf_str(shunt_buf *buf);

/* Empties the buffer and forgets a failure, but keeps its memory. */
void shunt_buf_clear(shunt_buf *buf);
void shunt_buf_fini(shunt_buf *buf);

#endif
