#include "pipe/model/value.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/number.h"

static const char *const type_names[] = {"BOOLEAN", "INT32", "INT64",     "FLOAT", "DOUBLE", "TEXT",
                                         NULL,      NULL,    "TIMESTAMP", "DATE",  "BLOB",   "STRING"};

const char *shunt_type_name(int64_t code)
{
    return code >= 0 && code < (int64_t)SHUNT_COUNT(type_names) ? type_names[code] : NULL;
}

bool shunt_type_parse(shunt_str name, shunt_type *type)
{
    for (size_t code = 0; code < SHUNT_COUNT(type_names); code++) {
        if (type_names[code] != NULL && shunt_str_is_nocase(name, type_names[code])) {
            *type = (shunt_type)code;
            return true;
        }
    }
    return false;
}

void shunt_column_skip(shunt_reader *in, shunt_type type, uint32_t rows)
{
    size_t width = shunt_type_width(type);
    if (width > 0) {
        shunt_reader_take(in, width * rows);
        return;
    }
    for (uint32_t row = 0; row < rows && !in->failed; row++) {
        shunt_reader_sized(in);
    }
}

void shunt_value_write(shunt_buf *out, shunt_value value)
{
    shunt_buf_u8(out, (uint8_t)value.type);
    if (shunt_type_width(value.type) > 0) {
        shunt_buf_put(out, value.bytes.ptr, value.bytes.len);
    } else if (value.type != SHUNT_TYPE_NULL) {
        shunt_buf_sized(out, value.bytes);
    }
}

void shunt_value_print(shunt_buf *out, shunt_value value)
{
    shunt_number_text room;
    shunt_str text = value.bytes;
    if (value.type == SHUNT_TYPE_BLOB) {
        shunt_buf_puts(out, "0x");
        for (size_t i = 0; i < value.bytes.len; i++) {
            shunt_buf_printf(out, "%02x", (uint8_t)value.bytes.ptr[i]);
        }
        return;
    }
    if (value.type == SHUNT_TYPE_BOOLEAN) {
        text = value.bytes.ptr[0] == 1 ? SHUNT_STR("true") : SHUNT_STR("false");
    } else if (value.type == SHUNT_TYPE_FLOAT || value.type == SHUNT_TYPE_DOUBLE) {
        bool single = value.type == SHUNT_TYPE_FLOAT;
        text = shunt_number_print_real(single ? shunt_value_float(value) : shunt_value_double(value), single,
                                       SHUNT_NOTATION_JAVA, &room);
    } else if (shunt_type_width(value.type) > 0) {
        text = shunt_number_print_integer(shunt_value_integer(value), &room);
    }
    shunt_buf_append(out, text.ptr, text.len);
}

static bool infer_double(shunt_str text, shunt_buf *scratch)
{
    double number = NAN;
    if (!shunt_str_is(text, "NaN")) {
        text = shunt_str_trim(text);
        shunt_buf_append(scratch, text.ptr, text.len);
        const char *digits = shunt_buf_str(scratch).ptr;
        if (text.len == 0 || strspn(digits, "0123456789+-.eE") != text.len) {
            return false;
        }
        char *end;
        number = strtod(digits, &end);
        if (end != digits + text.len || isinf(number)) {
            return false;
        }
        scratch->len = 0;
    }
    shunt_buf_double(scratch, number);
    return !scratch->failed;
}

static int hex_digit(char c)
{
    c = shunt_ascii_lower(c);
    if (c >= 'a' && c <= 'f') {
        return c - 'a' + 10;
    }
    return c >= '0' && c <= '9' ? c - '0' : -1;
}

bool shunt_hex_read(shunt_str text, shunt_buf *scratch)
{
    if (text.len % 2 != 0) {
        return false;
    }
    scratch->len = 0;
    for (size_t at = 0; at < text.len; at += 2) {
        int high = hex_digit(text.ptr[at]), low = hex_digit(text.ptr[at + 1]);
        if (high < 0 || low < 0) {
            return false;
        }
        shunt_buf_u8(scratch, (uint8_t)(high << 4 | low));
    }
    return !scratch->failed;
}

shunt_value shunt_value_infer(shunt_str text, shunt_buf *scratch)
{
    bool truth = shunt_str_is_nocase(text, "true");
    if (truth || shunt_str_is_nocase(text, "false")) {
        return (shunt_value){SHUNT_TYPE_BOOLEAN, {truth ? "\1" : "", 1}};
    }
    if (shunt_str_is(text, "null") || shunt_str_is(text, "NULL")) {
        return (shunt_value){SHUNT_TYPE_NULL, {"", 0}};
    }
    scratch->len = 0;
    if (infer_double(text, scratch)) {
        return (shunt_value){SHUNT_TYPE_DOUBLE, shunt_buf_str(scratch)};
    }
    shunt_str hex = text;
    if (shunt_str_strip_prefix(&hex, "X'") && shunt_str_strip_suffix(&hex, "'") && shunt_hex_read(hex, scratch)) {
        return (shunt_value){SHUNT_TYPE_BLOB, shunt_buf_str(scratch)};
    }
    if (text.len >= 2 && (text.ptr[0] == '\'' || text.ptr[0] == '"') && text.ptr[text.len - 1] == text.ptr[0]) {
        text = (shunt_str){text.ptr + 1, text.len - 2};
    }
    return (shunt_value){SHUNT_TYPE_TEXT, text};
}

void shunt_bitmap_set(shunt_buf *bitmap, size_t row, bool is_null)
{
    shunt_buf_append(bitmap, "", bitmap->len == row / 8);
    if (!bitmap->failed) {
        unsigned bit = 1U << row % 8, byte = (uint8_t)bitmap->data[row / 8];
        bitmap->data[row / 8] = (char)(is_null ? byte | bit : byte & ~bit);
    }
}
