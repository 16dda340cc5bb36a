#include "pipe/wire/statement_calls.h"

#include <inttypes.h>
#include <string.h>

#include "pipe/model/path.h"
#include "pipe/wire/schema_requests.h"

enum { FIELDS = 5 };

/* In a form, a letter and the number of a field follow each %:
 *   p a path, P a list of patterns, R the same without their "root.", n a name, N a list of names,
 *   D a list of nodes, i a number, T a template as the clients serialise it. */
static const struct {
    const char *form;
    bool is_bare; /* its arguments are not in a struct */
} calls[] = {
    [SHUNT_CALL_DELETE_DATA] = {"DELETE FROM %P2 WHERE time >= %i3 AND time <= %i4", false},
    [SHUNT_CALL_DELETE_SERIES] = {"DELETE TIMESERIES %P2", true},
    [SHUNT_CALL_DELETE_DATABASES] = {"DELETE DATABASE %P2", true},
    [SHUNT_CALL_CREATE_TEMPLATE] = {"CREATE DEVICE TEMPLATE %n2%T3", false},
    [SHUNT_CALL_DROP_TEMPLATE] = {"DROP DEVICE TEMPLATE %n2", false},
    [SHUNT_CALL_SET_TEMPLATE] = {"SET DEVICE TEMPLATE %n2 TO %p3", false},
    [SHUNT_CALL_UNSET_TEMPLATE] = {"UNSET DEVICE TEMPLATE %n3 FROM %p2", false},
    [SHUNT_CALL_ACTIVATE_TEMPLATE] = {"CREATE TIMESERIES USING DEVICE TEMPLATE ON %P2", false},
    [SHUNT_CALL_LAST] = {"SELECT LAST %R2 FROM root WHERE time >= %i4", false},
    [SHUNT_CALL_LAST_OF_DEVICE] = {"SELECT LAST %N4 FROM %p3", false},
    [SHUNT_CALL_LAST_BELOW] = {"SELECT LAST ** FROM %D2", false},
};

static shunt_code put_text(shunt_buf *sql, char letter, shunt_str text, shunt_error *err)
{
    shunt_arena arena = {0};
    shunt_code code = SHUNT_CODE_OK;
    if (letter == 'p') {
        code = shunt_path_device(&text, &arena, err);
    } else if (letter == 'P' || letter == 'R') {
        code = shunt_path_pattern(&text, &arena, err);
    } else if (letter != 'D' || !shunt_str_is(text, "root")) {
        code = shunt_path_measurement(&text, err);
    }
    if (code == SHUNT_CODE_OK) {
        shunt_str_strip_prefix(&text, letter == 'R' ? "root." : "");
        shunt_path_to_sql(sql, text);
    }
    shunt_arena_fini(&arena);
    return code;
}

/* Its name and whether it is aligned; then for each measurement a prefix, that flag again, its name and three codes. */
static shunt_code put_template(shunt_buf *sql, shunt_str bytes, shunt_error *err)
{
    shunt_reader in = shunt_reader_over(bytes);
    shunt_reader_sized(&in);
    shunt_buf_puts(sql, shunt_reader_u8(&in) == 1 ? " ALIGNED" : "");
    for (bool first = true; in.left > 0; first = false) {
        shunt_str prefix = shunt_reader_sized(&in);
        shunt_reader_u8(&in);
        shunt_str name = shunt_reader_sized(&in), codes = shunt_reader_take(&in, 3);
        if (in.failed || prefix.len > 0) {
            return shunt_refuse(err, SHUNT_CODE_FAILED,
                                "the template is malformed, or has nodes below its measurements");
        }
        shunt_buf_puts(sql, first ? " (" : ", ");
        shunt_code code = put_text(sql, 'n', name, err);
        shunt_buf_putc(sql, ' ');
        if (code != SHUNT_CODE_OK || (code = shunt_series_kind_to_sql(sql, codes.ptr[0], (uint8_t)codes.ptr[1],
                                                                      (uint8_t)codes.ptr[2], err)) != SHUNT_CODE_OK) {
            return code;
        }
        shunt_buf_puts(sql, in.left == 0 ? ")" : "");
    }
    return SHUNT_CODE_OK;
}

static shunt_code put_field(shunt_buf *sql, char letter, shunt_thrift *value, bool *is_empty, shunt_error *err)
{
    if (letter == 'i') {
        shunt_buf_printf(sql, "%" PRId64, shunt_thrift_i64(value));
        return SHUNT_CODE_OK;
    }
    if (strchr("pnT", letter) != NULL) {
        shunt_str text = shunt_thrift_string(value);
        return letter == 'T' ? put_template(sql, text, err) : put_text(sql, letter, text, err);
    }
    uint32_t count = shunt_thrift_list(value, SHUNT_THRIFT_STRING);
    *is_empty = count == 0;
    for (uint32_t i = 0; i < count; i++) {
        shunt_buf_puts(sql, i == 0 ? "" : letter == 'D' ? "." : ", ");
        shunt_code code = put_text(sql, letter, shunt_thrift_string(value), err);
        if (code != SHUNT_CODE_OK) {
            return code;
        }
    }
    return shunt_thrift_check(value, err);
}

shunt_code shunt_call_to_statement(shunt_buf *sql, shunt_statement_call call, shunt_thrift *thrift, shunt_error *err)
{
    shunt_thrift values[FIELDS] = {0};
    shunt_thrift_type types[FIELDS] = {0};
    bool found = calls[call].is_bare || shunt_thrift_find(thrift, 1, SHUNT_THRIFT_STRUCT), is_empty = false;
    for (shunt_thrift_field field = {0}; found && shunt_thrift_next(thrift, &field);
         shunt_thrift_skip(thrift, &field)) {
        if (field.id >= 0 && field.id < FIELDS) {
            values[field.id] = *thrift;
            types[field.id] = field.type;
        }
    }
    shunt_code code = shunt_thrift_check(thrift, err);
    for (const char *at = calls[call].form; *at != '\0' && code == SHUNT_CODE_OK; at++) {
        if (*at != '%') {
            shunt_buf_putc(sql, *at);
            continue;
        }
        char letter = *++at;
        int id = *++at - '0';
        if (types[id] != (letter == 'i'                   ? SHUNT_THRIFT_I64
                          : strchr("pnT", letter) != NULL ? SHUNT_THRIFT_STRING
                                                          : SHUNT_THRIFT_LIST)) {
            return shunt_refuse(err, SHUNT_CODE_FAILED, "the request lacks its field %d", id);
        }
        code = put_field(sql, letter, &values[id], &is_empty, err);
    }
    sql->len = is_empty ? 0 : sql->len;
    return sql->failed ? shunt_refuse_memory(err) : code;
}
