#include "pipe/sinks/reject_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/scan.h"
#include "pipe/core/statement.h"
#include "pipe/model/path.h"

/* Returns SHUNT_ERR_CORRUPT for a line that makes no sense, and SHUNT_ERR_EXISTS to stop. */
typedef shunt_status visitor(void *context, json_t *reject, shunt_str line, shunt_error *err);

static shunt_status visit_line(shunt_str line, visitor *visit, void *context, shunt_error *err)
{
    json_error_t fault;
    json_t *reject = json_loadb(line.ptr, line.len, JSON_ALLOW_NUL, &fault);
    shunt_status status;
    if (reject == NULL) {
        /* Without its newline, it is being written, or was when the gateway died, and has not been counted as kept. */
        status = line.ptr[line.len - 1] == '\n' ? shunt_fail(err, SHUNT_ERR_CORRUPT, "%s", fault.text) : SHUNT_OK;
    } else if (json_integer_value(json_object_get(reject, "version")) != SHUNT_REJECTS_VERSION) {
        status = shunt_fail(err, SHUNT_ERR_CORRUPT, "expected a reject of version %d", SHUNT_REJECTS_VERSION);
    } else {
        status = visit(context, reject, line, err);
    }
    json_decref(reject);
    return status;
}

static shunt_status visit_file(const char *path, visitor *visit, void *context, shunt_error *err)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return errno == ENOENT ? SHUNT_OK : shunt_fail_errno(err, "%s", path);
    }
    char *text = NULL;
    size_t capacity = 0;
    uint64_t number = 0;
    shunt_status status = SHUNT_OK;
    for (ssize_t len; status == SHUNT_OK && (len = getline(&text, &capacity, file)) > 0;) {
        shunt_str line = {text, (size_t)len};
        number++;
        status = shunt_str_trim(line).len > 0 ? visit_line(line, visit, context, err) : SHUNT_OK;
    }
    if (status == SHUNT_ERR_CORRUPT) {
        shunt_error_wrap(err, "%s: line %" PRIu64, path, number);
    } else if (status == SHUNT_OK && !feof(file)) {
        status = shunt_fail_errno(err, "%s", path);
    }
    free(text);
    fclose(file);
    return status;
}

static shunt_str text_of(const json_t *value)
{
    return (shunt_str){json_string_value(value), json_string_length(value)};
}

typedef struct listing {
    shunt_result *result;
    size_t left;
} listing;

/* As the line has them: printing them anew would lengthen the numbers. */
static shunt_str values_in(shunt_str line)
{
    static const char before[] = ",\"values\":", after[] = "},\"types\":";
    const char *start = strstr(line.ptr, before), *end = start != NULL ? strstr(start, after) : NULL;
    return end != NULL ? (shunt_str){start + strlen(before), (size_t)(end + 1 - start) - strlen(before)} : line;
}

static shunt_status list_one(void *context, json_t *reject, shunt_str line, shunt_error *err)
{
    enum { SHOWN_BYTES = 1024 };
    listing *list = context;
    if (list->left-- == 0) {
        return SHUNT_ERR_EXISTS;
    }
    shunt_str statement = text_of(json_object_get(reject, "statement"));
    shunt_str what = statement.ptr != NULL ? statement : values_in(line);
    shunt_result_add(list->result, text_of(json_object_get(reject, "device")));
    if (statement.ptr != NULL) {
        shunt_result_add(list->result, SHUNT_STR(""));
    } else {
        shunt_result_addf(list->result, "%" PRId64, (int64_t)json_integer_value(json_object_get(reject, "time")));
    }
    shunt_result_add(list->result, (shunt_str){what.ptr, SHUNT_MIN(what.len, SHOWN_BYTES)});
    shunt_result_addf(list->result, "%d", (int)json_integer_value(json_object_get(reject, "code")));
    shunt_result_add(list->result, text_of(json_object_get(reject, "reason")));
    return list->result->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

shunt_status shunt_rejects_list(const shunt_rejects *rejects, size_t limit, shunt_result *result, shunt_error *err)
{
    static const shunt_result_column columns[] = {{"Device", SHUNT_TYPE_TEXT},
                                                  {"RowTime", SHUNT_TYPE_TEXT},
                                                  {"Values", SHUNT_TYPE_TEXT},
                                                  {"Code", SHUNT_TYPE_INT32},
                                                  {"Reason", SHUNT_TYPE_TEXT}};
    result->columns = columns;
    result->column_count = SHUNT_COUNT(columns);
    listing list = {result, limit};
    shunt_status status = visit_file(rejects->older_path, list_one, &list, err);
    status = status == SHUNT_OK ? visit_file(rejects->file.path, list_one, &list, err) : status;
    return status == SHUNT_ERR_EXISTS ? SHUNT_OK : status;
}

static bool put_base64(shunt_buf *out, shunt_str text)
{
    char *to = shunt_buf_reserve(out, 4 + text.len);
    int len =
        to != NULL ? EVP_DecodeBlock((unsigned char *)to + 4, (const unsigned char *)text.ptr, (int)text.len) : -1;
    while (len > 0 && shunt_str_strip_suffix(&text, "=")) {
        len--;
    }
    if (len >= 0) {
        shunt_store_be32(to, (uint32_t)len);
        out->len += 4 + (size_t)len;
    }
    return len >= 0;
}

static bool put_real(shunt_buf *out, shunt_type type, const json_t *value)
{
    shunt_str text = text_of(value);
    double number = json_number_value(value);
    if (shunt_is_one_of(text, "NaN|Infinity|-Infinity")) {
        number = strtod(text.ptr, NULL);
    } else if (!json_is_number(value)) {
        return false;
    }
    uint32_t bits;
    memcpy(&bits, &(float){(float)number}, sizeof bits);
    if (type == SHUNT_TYPE_FLOAT) {
        shunt_buf_be32(out, bits);
    } else {
        shunt_buf_double(out, number);
    }
    return true;
}

static bool put_date(shunt_buf *out, shunt_str text)
{
    int year = 0, month = 0, day = 0;
    bool read = shunt_scan_digits(&text, 4, 4, &year) && shunt_scan_char(&text, '-') &&
                shunt_scan_digits(&text, 2, 2, &month) && shunt_scan_char(&text, '-') &&
                shunt_scan_digits(&text, 2, 2, &day);
    shunt_buf_be32(out, (uint32_t)(year * 10000 + month * 100 + day));
    return read && text.len == 0;
}

/* Appends a value as a row holds it. False if it is not one of that type. */
static bool put_value(shunt_buf *out, shunt_str type_name, const json_t *value)
{
    shunt_type type = SHUNT_TYPE_UNTYPED;
    bool raw = shunt_str_strip_suffix(&type_name, "/base64");
    if (!shunt_type_parse(type_name, &type) && !shunt_str_is(type_name, "UNTYPED")) {
        return false;
    }
    shunt_buf_u8(out, (uint8_t)type);
    json_int_t whole = json_integer_value(value);
    if (type == SHUNT_TYPE_BOOLEAN) {
        shunt_buf_u8(out, json_is_true(value));
        return json_is_boolean(value);
    }
    if (type == SHUNT_TYPE_FLOAT || type == SHUNT_TYPE_DOUBLE) {
        return put_real(out, type, value);
    }
    if (type == SHUNT_TYPE_DATE && json_is_string(value)) {
        return put_date(out, text_of(value));
    }
    if (shunt_type_width(type) == 4) {
        shunt_buf_be32(out, (uint32_t)whole);
        return json_is_integer(value) && whole == (int32_t)whole;
    }
    if (shunt_type_width(type) == 8) {
        shunt_buf_be64(out, (uint64_t)whole);
        return json_is_integer(value);
    }
    if (raw || type == SHUNT_TYPE_BLOB) {
        return json_is_string(value) && put_base64(out, text_of(value));
    }
    shunt_buf_sized(out, text_of(value));
    return json_is_string(value);
}

static shunt_status read_row(json_t *reject, shunt_precision precision, shunt_buf *names, shunt_buf *values,
                             shunt_insert *insert, shunt_error *err)
{
    const json_t *types = json_object_get(reject, "types"), *time = json_object_get(reject, "time");
    shunt_entry row = {.device = text_of(json_object_get(reject, "device")),
                       .time = json_integer_value(time),
                       .aligned = json_is_true(json_object_get(reject, "aligned"))};
    json_t *cells = json_object_get(reject, "values"), *value;
    const char *name;
    json_object_foreach(cells, name, value)
    {
        shunt_buf_sized(names, shunt_str_of(name));
        if (!put_value(values, text_of(json_array_get(types, row.names.count++)), value) && !values->failed) {
            return shunt_fail(err, SHUNT_ERR_CORRUPT, "the value of %.200s is not of its type", name);
        }
    }
    if (names->failed || values->failed) {
        return shunt_fail_memory(err);
    }
    if (row.names.count == 0 || !json_is_integer(time)) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "expected a time and values");
    }
    row.names.packed = shunt_buf_str(names);
    row.values = shunt_buf_str(values);
    if (shunt_path_device(&row.device, &insert->arena, err) != SHUNT_CODE_OK ||
        shunt_names_check(&row.names, &insert->arena, err) != SHUNT_CODE_OK ||
        shunt_entry_check(&row, precision, err) != SHUNT_CODE_OK) {
        return SHUNT_ERR_CORRUPT;
    }
    return shunt_insert_add(insert, &row) ? SHUNT_OK : shunt_fail_memory(err);
}

static shunt_status resend_statement(shunt_sink *sink, shunt_str text, shunt_error *err)
{
    shunt_statement statement;
    shunt_time_context clock = {.precision = sink->context.precision};
    shunt_status status = shunt_statement_parse(&statement, text, &clock, err) == SHUNT_CODE_OK
                              ? shunt_sink_create(sink, &statement.record.creation, err)
                              : SHUNT_ERR_CORRUPT;
    shunt_statement_fini(&statement);
    return status;
}

static shunt_status resend_one(void *context, json_t *reject, shunt_str line, shunt_error *err)
{
    shunt_sink *sink = context;
    shunt_str statement = text_of(json_object_get(reject, "statement"));
    (void)line;
    if (statement.ptr != NULL) {
        return resend_statement(sink, statement, err);
    }
    shunt_buf names = {0}, values = {0};
    shunt_insert insert = {0};
    shunt_status status = read_row(reject, sink->context.precision, &names, &values, &insert, err);
    status = status == SHUNT_OK ? shunt_sink_write(sink, &insert, err) : status;
    shunt_insert_fini(&insert);
    shunt_buf_fini(&names);
    shunt_buf_fini(&values);
    return status;
}

shunt_status shunt_rejects_resend(shunt_sink *sink, shunt_error *err)
{
    shunt_rejects *rejects = sink->context.rejects;
    shunt_status status = SHUNT_OK;
    rejects->is_resending = true;
    for (int files = (rejects->older_bytes > 0) + (rejects->bytes > 0); files > 0 && status == SHUNT_OK; files--) {
        status = shunt_rejects_set_aside(rejects, err);
        status = status == SHUNT_OK ? visit_file(rejects->older_path, resend_one, sink, err) : status;
        status = status == SHUNT_OK ? shunt_sink_flush(sink, err) : status;
        status = status == SHUNT_OK ? shunt_rejects_delete_older(rejects, err) : status;
    }
    rejects->is_resending = false;
    return status;
}
