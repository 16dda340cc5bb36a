/* Writing JSON straight into a buffer. Each call adds the comma that it needs. `key` is NULL within an array.
 *
 * Threads: the buffer's owner. */
#ifndef SHUNT_COMMON_JSON_WRITER_H
#define SHUNT_COMMON_JSON_WRITER_H

#include <inttypes.h>

#include "common/base/buf.h"

/* Starts a member or an item. The key is not escaped. */
static inline void shunt_json_key(shunt_buf *out, const char *key)
{
    if (out->len > 0 && out->data[out->len - 1] != '{' && out->data[out->len - 1] != '[') {
        shunt_buf_putc(out, ',');
    }
    if (key != NULL) {
        shunt_buf_printf(out, "\"%s\":", key);
    }
}

/* Starts a member whose key may be any bytes. */
static inline void shunt_json_member(shunt_buf *out, shunt_str key)
{
    shunt_json_key(out, NULL);
    shunt_buf_json_string(out, key);
    shunt_buf_putc(out, ':');
}

/* Adds a string after its key, or null for absent text. */
static inline void shunt_json_value(shunt_buf *out, shunt_str text)
{
    if (text.ptr != NULL) {
        shunt_buf_json_string(out, text);
    } else {
        shunt_buf_puts(out, "null");
    }
}

static inline void shunt_json_str(shunt_buf *out, const char *key, shunt_str text)
{
    shunt_json_key(out, key);
    shunt_buf_json_string(out, text);
}

/* Adds JSON text as it is, such as "null", or the bracket that opens a value. */
static inline void shunt_json_raw(shunt_buf *out, const char *key, const char *json)
{
    shunt_json_key(out, key);
    shunt_buf_puts(out, json);
}

/* `text` may be NULL. */
static inline void shunt_json_text(shunt_buf *out, const char *key, const char *text)
{
    shunt_json_raw(out, key, text != NULL ? "" : "null");
    if (text != NULL) {
        shunt_buf_json_string(out, shunt_str_of(text));
    }
}

static inline void shunt_json_number(shunt_buf *out, const char *key, int64_t number)
{
    shunt_json_key(out, key);
    shunt_buf_printf(out, "%" PRId64, number);
}

static inline void shunt_json_bool(shunt_buf *out, const char *key, bool value)
{
    shunt_json_raw(out, key, value ? "true" : "false");
}

#endif
