#include "pipe/wire/replies.h"

#include <stdio.h>

enum { ELEMENT = SHUNT_THRIFT_ELEMENT, MAX_STATUS_DEPTH = 4 };
enum { BLOCK_INT32 = 1, BLOCK_INT64 = 2, BLOCK_BYTES = 3 };

void shunt_reply_status_write(shunt_thrift_writer *writer, int id, const shunt_reply_status *status)
{
    shunt_thrift_put_struct(writer, id);
    shunt_thrift_put_i32(writer, 1, status->code);
    if (status->message.len > 0) {
        /* Clients fail on a message that is not UTF-8, and ours quote their input, perhaps cut in mid-character. */
        char clean[1024];
        size_t len = 0;
        for (size_t at = 0; at < status->message.len && len + 4 <= sizeof clean;) {
            len += shunt_utf8_encode(shunt_utf8_next(status->message, &at), clean + len);
        }
        shunt_thrift_put_string(writer, 2, (shunt_str){clean, len});
    }
    if (status->retry) {
        shunt_thrift_put_bool(writer, 5, true);
    }
    shunt_thrift_end_struct(writer);
}

static shunt_reply_status read_status(shunt_thrift *thrift, int depth)
{
    shunt_reply_status status = {0}, below = {0};
    for (shunt_thrift_field field = {0}; shunt_thrift_next(thrift, &field);) {
        if (shunt_thrift_is(&field, 1, SHUNT_THRIFT_I32)) {
            status.code = shunt_thrift_i32(thrift);
        } else if (shunt_thrift_is(&field, 2, SHUNT_THRIFT_STRING)) {
            status.message = shunt_thrift_string(thrift);
        } else if (shunt_thrift_is(&field, 3, SHUNT_THRIFT_LIST) && depth < MAX_STATUS_DEPTH) {
            for (uint32_t left = shunt_thrift_list(thrift, SHUNT_THRIFT_STRUCT); left > 0; left--) {
                shunt_reply_status one = read_status(thrift, depth + 1);
                if (one.code != SHUNT_CODE_OK && (below.code == 0 || shunt_judge(&one) < shunt_judge(&below))) {
                    below = one;
                }
            }
        } else {
            status.retry |= shunt_thrift_is(&field, 5, SHUNT_THRIFT_BOOL) && field.truth;
            shunt_thrift_skip(thrift, &field);
        }
    }
    if (status.code == SHUNT_CODE_REDIRECT) {
        status.code = SHUNT_CODE_OK;
    }
    below.retry |= status.retry;
    return below.code != 0 ? below : status;
}

shunt_reply_status shunt_reply_status_read(shunt_thrift *thrift)
{
    return read_status(thrift, 0);
}

void shunt_result_add(shunt_result *result, shunt_str text)
{
    shunt_buf clean = {0};
    for (size_t at = 0; at < text.len;) {
        char bytes[4];
        shunt_buf_append(&clean, bytes, shunt_utf8_encode(shunt_utf8_next(text, &at), bytes));
    }
    shunt_str *cells =
        shunt_arena_extend(&result->arena, result->cells, result->cell_count, &result->capacity, sizeof *cells);
    text = shunt_arena_copy(&result->arena, shunt_buf_str(&clean));
    result->failed |= clean.failed || cells == NULL || text.ptr == NULL;
    if (cells != NULL) {
        result->cells = cells;
        cells[result->cell_count++] = text;
    }
    shunt_buf_fini(&clean);
}

void shunt_result_addf(shunt_result *result, const char *format, ...)
{
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    shunt_result_add(result, shunt_str_of(text));
}

void shunt_result_fini(shunt_result *result)
{
    shunt_arena_fini(&result->arena);
    *result = (shunt_result){0};
}

static void append_column(shunt_buf *out, const shunt_result *result, size_t column)
{
    for (size_t at = column; at < result->cell_count; at += result->column_count) {
        int64_t number = 0;
        if (result->columns[column].type == SHUNT_TYPE_TEXT) {
            shunt_buf_sized(out, result->cells[at]);
        } else {
            shunt_buf_be32(out, shunt_str_to_i64(result->cells[at], &number) ? (uint32_t)number : 0);
        }
    }
}

static void append_repeated(shunt_buf *out, uint8_t byte, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        shunt_buf_u8(out, byte);
    }
}

/* Writes the bytes that were built, as one string, and empties them. */
static void put_built(shunt_thrift_writer *writer, int id, shunt_buf *bytes)
{
    shunt_thrift_put_string(writer, id, shunt_buf_str(bytes));
    writer->out->failed |= bytes->failed;
    shunt_buf_fini(bytes);
}

static void put_block(shunt_thrift_writer *writer, const shunt_result *result, size_t rows)
{
    shunt_buf block = {0};
    shunt_buf_be32(&block, (uint32_t)result->column_count);
    for (size_t i = 0; i < result->column_count; i++) {
        shunt_buf_u8(&block, (uint8_t)result->columns[i].type);
    }
    shunt_buf_be32(&block, (uint32_t)rows);
    shunt_buf_u8(&block, BLOCK_INT64);
    for (size_t i = 0; i < result->column_count; i++) {
        shunt_buf_u8(&block, result->columns[i].type == SHUNT_TYPE_TEXT ? BLOCK_BYTES : BLOCK_INT32);
    }
    append_repeated(&block, 0, 1 + rows * 8); /* no nulls, and times of zero */
    for (size_t i = 0; i < result->column_count; i++) {
        shunt_buf_u8(&block, 0);
        append_column(&block, result, i);
    }
    put_built(writer, ELEMENT, &block);
}

static void put_data_set(shunt_thrift_writer *writer, const shunt_result *result, size_t rows)
{
    shunt_buf bytes = {0};
    shunt_thrift_put_struct(writer, 7);
    append_repeated(&bytes, 0, rows * 8);
    put_built(writer, 1, &bytes);
    shunt_thrift_put_list(writer, 2, SHUNT_THRIFT_STRING, result->column_count);
    for (size_t i = 0; i < result->column_count; i++) {
        append_column(&bytes, result, i);
        put_built(writer, ELEMENT, &bytes);
    }
    shunt_thrift_put_list(writer, 3, SHUNT_THRIFT_STRING, result->column_count);
    for (size_t i = 0; i < result->column_count; i++) {
        append_repeated(&bytes, 0xff, rows / 8 + 1);
        put_built(writer, ELEMENT, &bytes);
    }
    shunt_thrift_end_struct(writer);
}

void shunt_result_write(shunt_thrift_writer *writer, const shunt_result *result, bool as_block)
{
    size_t count = result->column_count, rows = result->cell_count / count;
    shunt_thrift_put_i64(writer, 2, 1);
    shunt_thrift_put_list(writer, 3, SHUNT_THRIFT_STRING, count);
    for (size_t i = 0; i < count; i++) {
        shunt_thrift_put_string(writer, ELEMENT, shunt_str_of(result->columns[i].name));
    }
    shunt_thrift_put_bool(writer, 5, true); /* no time column */
    shunt_thrift_put_list(writer, 6, SHUNT_THRIFT_STRING, count);
    for (size_t i = 0; i < count; i++) {
        shunt_thrift_put_string(writer, ELEMENT, shunt_str_of(shunt_type_name(result->columns[i].type)));
    }
    if (!as_block) {
        put_data_set(writer, result, rows);
    } else {
        shunt_thrift_put_list(writer, 13, SHUNT_THRIFT_STRING, rows > 0);
        if (rows > 0) {
            put_block(writer, result, rows);
        }
    }
    shunt_thrift_put_bool(writer, 14, false); /* no more data */
    shunt_thrift_put_list(writer, 17, SHUNT_THRIFT_I32, count);
    for (size_t i = 0; i < count; i++) {
        shunt_thrift_put_i32(writer, ELEMENT, (int32_t)i);
    }
}

static shunt_result_column *read_column_names(shunt_thrift *thrift, shunt_result *result)
{
    size_t count = shunt_thrift_list(thrift, SHUNT_THRIFT_STRING);
    shunt_result_column *columns = shunt_arena_alloc(&result->arena, count, sizeof *columns);
    result->failed |= columns == NULL;
    for (size_t i = 0; i < count && columns != NULL; i++) {
        columns[i] =
            (shunt_result_column){shunt_arena_copy(&result->arena, shunt_thrift_string(thrift)).ptr, SHUNT_TYPE_TEXT};
        result->failed |= columns[i].name == NULL;
    }
    result->columns = columns;
    result->column_count = columns != NULL ? count : 0;
    return columns;
}

/* False if the block is not of the kind that put_block() writes. */
static bool read_block(shunt_str block, shunt_result *result, shunt_result_column *columns)
{
    shunt_reader in = shunt_reader_over(block);
    size_t count = shunt_reader_sized(&in).len, rows = shunt_reader_be32(&in);
    shunt_str encodings = shunt_reader_take(&in, count + 1);
    if (in.failed || count == 0 || count != result->column_count || encodings.ptr[0] != BLOCK_INT64 ||
        shunt_reader_u8(&in) != 0 || shunt_reader_take(&in, rows * 8).len == 0 || rows > in.left / count) {
        return false;
    }
    result->cells = shunt_arena_alloc(&result->arena, rows * count, sizeof *result->cells);
    result->failed |= result->cells == NULL;
    result->cell_count = result->capacity = result->failed ? 0 : rows * count;
    for (size_t column = 0; column < count; column++) {
        bool text = encodings.ptr[column + 1] == BLOCK_BYTES;
        if (shunt_reader_u8(&in) != 0 || (!text && encodings.ptr[column + 1] != BLOCK_INT32)) {
            return false;
        }
        columns[column].type = text ? SHUNT_TYPE_TEXT : SHUNT_TYPE_INT32;
        for (size_t at = column; at < result->cell_count; at += count) {
            char digits[16];
            if (!text) {
                snprintf(digits, sizeof digits, "%d", (int)shunt_reader_be32(&in));
            }
            result->cells[at] = shunt_arena_copy(&result->arena, text ? shunt_reader_sized(&in) : shunt_str_of(digits));
            result->failed |= result->cells[at].ptr == NULL;
        }
    }
    return !in.failed;
}

shunt_status shunt_result_read(shunt_thrift *thrift, shunt_reply_status *status, shunt_result *result, shunt_error *err)
{
    shunt_result_column *columns = NULL;
    bool readable = true;
    *status = (shunt_reply_status){0};
    for (shunt_thrift_field field = {0}; !result->failed && shunt_thrift_next(thrift, &field);) {
        if (shunt_thrift_is(&field, 1, SHUNT_THRIFT_STRUCT)) {
            *status = shunt_reply_status_read(thrift);
        } else if (shunt_thrift_is(&field, 3, SHUNT_THRIFT_LIST) && columns == NULL) {
            columns = read_column_names(thrift, result);
        } else if (shunt_thrift_is(&field, 13, SHUNT_THRIFT_LIST) && columns != NULL) {
            for (uint32_t left = shunt_thrift_list(thrift, SHUNT_THRIFT_STRING); left > 0; left--) {
                shunt_str block = shunt_thrift_string(thrift);
                readable = readable && result->cell_count == 0 && read_block(block, result, columns);
            }
        } else {
            shunt_thrift_skip(thrift, &field);
        }
    }
    if (result->failed) {
        return shunt_fail_memory(err);
    }
    if (thrift->in.failed || status->code == 0) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "the reply to the statement is malformed");
    }
    return readable ? SHUNT_OK : shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "the result set is not one of a gateway's");
}
