#include "pipe/wire/replies.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/array.h"
#include "common/base/number.h"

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

void shunt_result_add_null(shunt_result *result)
{
    if (SHUNT_RESERVE(result->cells, result->capacity, result->cell_count + 1)) {
        result->cells[result->cell_count++] = (shunt_str){0};
    } else {
        result->failed = true;
    }
}

void shunt_result_add(shunt_result *result, shunt_str text)
{
    shunt_buf clean = {0};
    size_t plain = 0;
    while (plain < text.len && (uint8_t)text.ptr[plain] < 0x80) {
        plain++;
    }
    for (size_t at = 0; plain < text.len && at < text.len;) {
        char bytes[4];
        shunt_buf_append(&clean, bytes, shunt_utf8_encode(shunt_utf8_next(text, &at), bytes));
    }
    text = shunt_arena_copy(&result->arena, plain < text.len ? shunt_buf_str(&clean) : text);
    shunt_result_add_null(result);
    result->failed |= clean.failed || text.ptr == NULL;
    if (!result->failed) {
        result->cells[result->cell_count - 1] = text;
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
    free(result->cells);
    shunt_arena_fini(&result->arena);
    *result = (shunt_result){0};
}

/* The values that are not null. */
static void append_column(shunt_buf *out, const shunt_result *result, size_t column)
{
    shunt_type type = result->columns[column].type;
    for (size_t at = column; at < result->cell_count; at += result->column_count) {
        int64_t number = 0;
        if (result->cells[at].ptr == NULL) {
            continue;
        }
        if (type == SHUNT_TYPE_TEXT) {
            shunt_buf_sized(out, result->cells[at]);
        } else if (type == SHUNT_TYPE_INT32) {
            shunt_buf_be32(out, shunt_str_to_i64(result->cells[at], &number) ? (uint32_t)number : 0);
        } else {
            shunt_buf_be64(out, shunt_str_to_i64(result->cells[at], &number) ? (uint64_t)number : 0);
        }
    }
}

static void append_times(shunt_buf *out, const shunt_result *result, size_t rows)
{
    if (result->has_time) {
        append_column(out, result, 0);
    }
    for (size_t i = 0; i < rows && !result->has_time; i++) {
        shunt_buf_be64(out, 0);
    }
}

/* A bit for each row, the most significant first, which is set for the nulls or else for the others. */
static void append_bitmap(shunt_buf *out, const shunt_result *result, size_t column, size_t rows, bool nulls)
{
    for (size_t first = 0; first < rows; first += 8) {
        unsigned bits = 0;
        for (size_t row = first; row < SHUNT_MIN(first + 8, rows); row++) {
            bits |= (result->cells[row * result->column_count + column].ptr == NULL) == nulls ? 0x80U >> row % 8 : 0;
        }
        shunt_buf_u8(out, (uint8_t)bits);
    }
}

static bool has_nulls(const shunt_result *result, size_t column)
{
    size_t at = column;
    while (at < result->cell_count && result->cells[at].ptr != NULL) {
        at += result->column_count;
    }
    return at < result->cell_count;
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
    shunt_buf_be32(&block, (uint32_t)(result->column_count - result->has_time));
    for (size_t i = result->has_time; i < result->column_count; i++) {
        shunt_buf_u8(&block, (uint8_t)result->columns[i].type);
    }
    shunt_buf_be32(&block, (uint32_t)rows);
    shunt_buf_u8(&block, BLOCK_INT64);
    for (size_t i = result->has_time; i < result->column_count; i++) {
        shunt_type type = result->columns[i].type;
        shunt_buf_u8(&block, type == SHUNT_TYPE_TEXT    ? BLOCK_BYTES
                             : type == SHUNT_TYPE_INT32 ? BLOCK_INT32
                                                        : BLOCK_INT64);
    }
    shunt_buf_u8(&block, 0); /* no time is null */
    append_times(&block, result, rows);
    for (size_t i = result->has_time; i < result->column_count; i++) {
        bool nulls = has_nulls(result, i);
        shunt_buf_u8(&block, nulls);
        append_bitmap(&block, result, i, nulls ? rows : 0, true);
        append_column(&block, result, i);
    }
    put_built(writer, ELEMENT, &block);
}

static void put_data_set(shunt_thrift_writer *writer, const shunt_result *result, size_t rows)
{
    shunt_buf bytes = {0};
    shunt_thrift_put_struct(writer, 7);
    append_times(&bytes, result, rows);
    put_built(writer, 1, &bytes);
    shunt_thrift_put_list(writer, 2, SHUNT_THRIFT_STRING, result->column_count - result->has_time);
    for (size_t i = result->has_time; i < result->column_count; i++) {
        append_column(&bytes, result, i);
        put_built(writer, ELEMENT, &bytes);
    }
    shunt_thrift_put_list(writer, 3, SHUNT_THRIFT_STRING, result->column_count - result->has_time);
    for (size_t i = result->has_time; i < result->column_count; i++) {
        append_bitmap(&bytes, result, i, rows, false);
        shunt_buf_append(&bytes, "", rows % 8 == 0);
        put_built(writer, ELEMENT, &bytes);
    }
    shunt_thrift_end_struct(writer);
}

void shunt_result_write(shunt_thrift_writer *writer, const shunt_result *result, bool as_block)
{
    const shunt_result_column *columns = result->columns + result->has_time;
    size_t count = result->column_count - result->has_time, rows = result->cell_count / result->column_count;
    shunt_thrift_put_i64(writer, 2, 1);
    shunt_thrift_put_list(writer, 3, SHUNT_THRIFT_STRING, count);
    for (size_t i = 0; i < count; i++) {
        shunt_thrift_put_string(writer, ELEMENT, shunt_str_of(columns[i].name));
    }
    shunt_thrift_put_bool(writer, 5, !result->has_time);
    shunt_thrift_put_list(writer, 6, SHUNT_THRIFT_STRING, count);
    for (size_t i = 0; i < count; i++) {
        shunt_thrift_put_string(writer, ELEMENT, shunt_str_of(shunt_type_name(columns[i].type)));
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

/* Returns the columns, after a time column that the result does not yet count. */
static shunt_result_column *read_column_names(shunt_thrift *thrift, shunt_result *result)
{
    size_t count = shunt_thrift_list(thrift, SHUNT_THRIFT_STRING);
    shunt_result_column *columns = shunt_arena_alloc(&result->arena, count + 1, sizeof *columns);
    if (columns == NULL) {
        result->failed = true;
        return NULL;
    }
    *columns++ = (shunt_result_column){"Time", SHUNT_TYPE_INT64};
    for (size_t i = 0; i < count; i++) {
        columns[i] =
            (shunt_result_column){shunt_arena_copy(&result->arena, shunt_thrift_string(thrift)).ptr, SHUNT_TYPE_TEXT};
        result->failed |= columns[i].name == NULL;
    }
    result->columns = columns;
    result->column_count = count;
    return columns;
}

static void read_column(shunt_reader *in, shunt_result *result, size_t column, shunt_type type, size_t rows)
{
    shunt_str nulls = shunt_reader_take(in, shunt_reader_u8(in) != 0 ? (rows + 7) / 8 : 0);
    for (size_t row = 0; row < rows; row++) {
        shunt_str *cell = &result->cells[row * result->column_count + column];
        shunt_number_text room;
        *cell = (shunt_str){0};
        if (nulls.len == 0 || ((uint8_t)nulls.ptr[row / 8] & 0x80U >> row % 8) == 0) {
            shunt_value value = shunt_value_read(in, type);
            *cell =
                shunt_arena_copy(&result->arena, type == SHUNT_TYPE_TEXT || in->failed
                                                     ? value.bytes
                                                     : shunt_number_print_integer(shunt_value_integer(value), &room));
            result->failed |= cell->ptr == NULL;
        }
    }
}

/* False if the block is not of the kind that put_block() writes. */
static bool read_block(shunt_str block, shunt_result *result, shunt_result_column *columns)
{
    static const shunt_type types[] = {[BLOCK_INT32] = SHUNT_TYPE_INT32, SHUNT_TYPE_INT64, SHUNT_TYPE_TEXT};
    shunt_reader in = shunt_reader_over(block);
    size_t count = shunt_reader_sized(&in).len, rows = shunt_reader_be32(&in);
    shunt_str encodings = shunt_reader_take(&in, count + 1);
    if (in.failed || count == 0 || count + result->has_time != result->column_count ||
        encodings.ptr[0] != BLOCK_INT64 || rows > in.left / (8 + count / 8)) {
        return false;
    }
    if (!SHUNT_RESERVE(result->cells, result->capacity, rows * result->column_count)) {
        result->failed = true;
        return false;
    }
    if (result->has_time) {
        read_column(&in, result, 0, SHUNT_TYPE_INT64, rows);
    } else {
        shunt_reader_take(&in, 1 + rows * 8);
    }
    for (size_t column = 0; column < count; column++) {
        uint8_t encoding = (uint8_t)encodings.ptr[column + 1];
        if (encoding < BLOCK_INT32 || encoding > BLOCK_BYTES) {
            return false;
        }
        columns[column].type = types[encoding];
        read_column(&in, result, column + result->has_time, types[encoding], rows);
    }
    result->cell_count = rows * result->column_count;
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
        } else if (shunt_thrift_is(&field, 5, SHUNT_THRIFT_BOOL) && !field.truth && result->columns == columns &&
                   columns != NULL && result->cell_count == 0) {
            result->has_time = true;
            result->columns--;
            result->column_count++;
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
