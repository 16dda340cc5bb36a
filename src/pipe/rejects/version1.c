#include "pipe/rejects/version1.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/scan.h"
#include "pipe/core/attributes.h"
#include "pipe/model/path.h"

enum { LINES_PER_WRITE = 16384 };

/* The older first. */
static const char *const endings[] = {".jsonl.1", ".jsonl"};

static shunt_str text_of(const json_t *value)
{
    return (shunt_str){json_string_value(value), json_string_length(value)};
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

static shunt_status stage_reject(shunt_rejects *rejects, json_t *reject, shunt_precision precision, shunt_error *err)
{
    shunt_reason reason = {.code = (int)json_integer_value(json_object_get(reject, "code")),
                           .message = text_of(json_object_get(reject, "reason"))};
    shunt_str statement = text_of(json_object_get(reject, "statement")),
              device = text_of(json_object_get(reject, "device"));
    if (json_integer_value(json_object_get(reject, "version")) != 1 || reason.message.ptr == NULL || device.len == 0) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "expected a reject of version 1");
    }
    if (statement.ptr != NULL) {
        shunt_rejects_stage(rejects, &(shunt_entry){.device = device}, statement, reason);
        return SHUNT_OK;
    }
    shunt_buf names = {0}, values = {0};
    shunt_insert insert = {0};
    shunt_status status = read_row(reject, precision, &names, &values, &insert, err);
    if (status == SHUNT_OK && insert.count > 0) {
        shunt_rejects_stage_write(rejects, insert.entries);
        shunt_rejects_stage(rejects, insert.entries, (shunt_str){0}, reason);
    }
    shunt_insert_fini(&insert);
    shunt_buf_fini(&names);
    shunt_buf_fini(&values);
    return status;
}

static shunt_status stage_line(shunt_rejects *rejects, shunt_str line, shunt_precision precision, shunt_error *err)
{
    json_error_t fault;
    json_t *reject = json_loadb(line.ptr, line.len, JSON_ALLOW_NUL, &fault);
    /* Without its newline it was being written when the gateway died, and its row is still in the backlog. */
    bool counts = line.ptr[line.len - 1] == '\n' && shunt_str_trim(line).len > 0;
    shunt_status status = reject != NULL ? stage_reject(rejects, reject, precision, err)
                          : counts       ? shunt_fail(err, SHUNT_ERR_CORRUPT, "%s", fault.text)
                                         : SHUNT_OK;
    json_decref(reject);
    return status;
}

static shunt_status keep_unread(const char *path, uint64_t line, shunt_error *err)
{
    char second[PATH_MAX + 512];
    snprintf(second, sizeof second, "%s.unread", path);
    shunt_log(SHUNT_LOG_WARNING, "%s: line %" PRIu64 " was not taken over: %s", second, line, err->message);
    return link(path, second) == 0 || errno == EEXIST ? SHUNT_OK : shunt_fail_errno(err, "%s", second);
}

static shunt_status import_file(shunt_rejects *rejects, const char *path, shunt_precision precision, shunt_error *err)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return errno == ENOENT ? SHUNT_OK : shunt_fail_errno(err, "%s", path);
    }
    char *text = NULL;
    size_t capacity = 0;
    shunt_status status = SHUNT_OK;
    ssize_t len;
    for (uint64_t line = 1; status == SHUNT_OK && (len = getline(&text, &capacity, file)) > 0; line++) {
        status = stage_line(rejects, (shunt_str){text, (size_t)len}, precision, err);
        status = status == SHUNT_ERR_CORRUPT ? keep_unread(path, line, err) : status;
        if (status == SHUNT_OK && line % LINES_PER_WRITE == 0) {
            status = shunt_rejects_write(rejects, 0, err);
        }
    }
    if (status == SHUNT_OK) {
        status = feof(file) ? shunt_rejects_write(rejects, 0, err) : shunt_fail_errno(err, "%s", path);
    }
    free(text);
    fclose(file);
    return status;
}

shunt_status shunt_rejects_import(shunt_rejects *rejects, const char *directory, const char *name,
                                  shunt_precision precision, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; i < SHUNT_COUNT(endings) && status == SHUNT_OK; i++) {
        char path[PATH_MAX + 256];
        snprintf(path, sizeof path, "%s/%s%s", directory, name, endings[i]);
        status = import_file(rejects, path, precision, err);
    }
    return status;
}

void shunt_rejects_delete_imported(const char *directory, const char *name)
{
    for (size_t i = 0; i < SHUNT_COUNT(endings); i++) {
        char path[PATH_MAX + 256];
        snprintf(path, sizeof path, "%s/%s%s", directory, name, endings[i]);
        unlink(path);
    }
}
