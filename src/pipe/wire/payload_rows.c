#include "pipe/wire/payload_rows.h"

#include <math.h>
#include <stdlib.h>

shunt_payload_rows shunt_payload_rows_begin(shunt_decoder *decoder, const shunt_zone *zone)
{
    decoder->request++;
    shunt_insert_reset(&decoder->insert);
    shunt_buf_clear(&decoder->scratch);
    shunt_buf_clear(&decoder->plain_times);
    shunt_buf_clear(&decoder->plain_values);
    return (shunt_payload_rows){&decoder->insert, &decoder->scratch, &decoder->plain_times, &decoder->plain_values,
                                .clock = {decoder->precision, zone, 0}};
}

shunt_str shunt_payload_keep(shunt_payload_rows *rows, shunt_buf *bytes)
{
    shunt_str kept = bytes->failed ? (shunt_str){0} : shunt_arena_copy(&rows->insert->arena, shunt_buf_str(bytes));
    bytes->len = 0;
    return kept;
}

static bool put_real(shunt_buf *out, shunt_type type, shunt_str text)
{
    char digits[SHUNT_CSV_MAX_NUMBER_BYTES + 1], *end;
    if (text.len == 0 || text.len >= sizeof digits) {
        return false;
    }
    *(char *)mempcpy(digits, text.ptr, text.len) = '\0';
    double number = type == SHUNT_TYPE_FLOAT ? strtof(digits, &end) : strtod(digits, &end);
    type == SHUNT_TYPE_FLOAT ? shunt_buf_float(out, (float)number) : shunt_buf_double(out, number);
    return shunt_str_is(text, "NaN") || (end == digits + text.len && isfinite(number) && strpbrk(digits, "xX") == NULL);
}

static bool put_date(shunt_buf *out, shunt_str text)
{
    int64_t day;
    bool is_date = shunt_date_parse(text, &day);
    shunt_buf_be32(out, (uint32_t)day);
    return is_date;
}

static bool put_blob(shunt_buf *out, shunt_str text)
{
    shunt_buf bytes = {0};
    bool is_hex =
        shunt_str_strip_prefix(&text, "X'") && shunt_str_strip_suffix(&text, "'") && shunt_hex_read(text, &bytes);
    shunt_buf_sized(out, shunt_buf_str(&bytes));
    out->failed |= bytes.failed;
    shunt_buf_fini(&bytes);
    return is_hex || out->failed;
}

bool shunt_payload_put_value(shunt_payload_rows *rows, shunt_type type, shunt_str text)
{
    shunt_buf *out = rows->values;
    int64_t integer = 0;
    bool fits;
    shunt_buf_u8(out, (uint8_t)type);
    switch (type) {
    case SHUNT_TYPE_NULL:
        return true;
    case SHUNT_TYPE_BOOLEAN:
        fits = shunt_str_is_nocase(text, "true") || shunt_str_is(text, "1");
        shunt_buf_u8(out, fits);
        return fits || shunt_str_is_nocase(text, "false") || shunt_str_is(text, "0");
    case SHUNT_TYPE_INT32:
        fits = shunt_str_to_i64(shunt_str_trim(text), &integer) && integer == (int32_t)integer;
        shunt_buf_be32(out, (uint32_t)integer);
        return fits;
    case SHUNT_TYPE_INT64:
    case SHUNT_TYPE_TIMESTAMP:
        fits = shunt_str_to_i64(shunt_str_trim(text), &integer) ||
               (type == SHUNT_TYPE_TIMESTAMP && !shunt_str_is_nocase(text, "now") &&
                shunt_time_parse(text, &rows->clock, &integer));
        shunt_buf_be64(out, (uint64_t)integer);
        return fits;
    case SHUNT_TYPE_FLOAT:
    case SHUNT_TYPE_DOUBLE:
        return put_real(out, type, shunt_str_trim(text));
    case SHUNT_TYPE_DATE:
        return put_date(out, text);
    case SHUNT_TYPE_BLOB:
        return put_blob(out, text);
    default:
        shunt_buf_sized(out, text);
        return true;
    }
}

shunt_code shunt_payload_add_row(shunt_payload_rows *rows, shunt_entry row, shunt_error *err)
{
    row.values = shunt_payload_keep(rows, rows->values);
    if (row.values.ptr == NULL || rows->text->failed) {
        return shunt_refuse_memory(err);
    }
    if (rows->insert->count == SHUNT_MAX_ENTRIES) {
        return shunt_refuse(err, SHUNT_CODE_FAILED, "a payload may have up to %d rows", SHUNT_MAX_ENTRIES);
    }
    shunt_code code = shunt_entry_check(&row, rows->clock.precision, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    return shunt_insert_add(rows->insert, &row) ? SHUNT_CODE_OK : shunt_refuse_memory(err);
}
