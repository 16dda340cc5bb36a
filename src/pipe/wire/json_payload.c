#include "pipe/wire/json_payload.h"

#include <inttypes.h>
#include <math.h>

#include "pipe/model/path.h"
#include "pipe/wire/loose_json.h"

enum { DEVICE, TIME, NAMES, VALUES, TIMES, TYPES, MEMBERS };

static const shunt_str member_names[MEMBERS] = {{"device", 6}, {"timestamp", 9},   {"measurements", 12},
                                                {"values", 6}, {"timestamps", 10}, {"datatypes", 9}};

/* One object. Its members come in any order and are needed side by side, so each has a reader. */
typedef struct message {
    shunt_payload_rows *rows;
    const char *origin;                /* of the payload */
    shunt_loose_json members[MEMBERS]; /* zero for one that is missing or null */
    shunt_entry row;
    shunt_str types; /* a byte for each name; absent if the values are left for the target to type */
    shunt_error *err;
} message;

static shunt_code check_syntax(const shunt_loose_json *json, const char *origin, shunt_error *err)
{
    return json->expected == NULL ? SHUNT_CODE_OK
                                  : shunt_refuse(err, SHUNT_CODE_SYNTAX, "at byte %td: expected %s",
                                                 json->at - origin + 1, json->expected);
}

static shunt_code check_member(const message *m, int member)
{
    shunt_code code = check_syntax(&m->members[member], m->origin, m->err);
    if (code != SHUNT_CODE_OK) {
        shunt_error_wrap(m->err, "%s", member_names[member].ptr);
    }
    return code;
}

static void find_members(message *m, shunt_loose_json *json)
{
    for (bool first = true; shunt_loose_more(json, '{', first); first = false) {
        shunt_str key = shunt_loose_key(json, m->rows->text);
        shunt_loose_json value = shunt_loose_skip(json);
        int member = 0;
        while (member < MEMBERS && !shunt_str_equal(key, member_names[member])) {
            member++;
        }
        if (member < MEMBERS) {
            bool is_null = value.end - value.at == 4 && memcmp(value.at, "null", 4) == 0;
            m->members[member] = is_null ? (shunt_loose_json){0} : value;
        }
    }
}

static shunt_code read_device(message *m)
{
    shunt_payload_rows *rows = m->rows;
    shunt_str device = shunt_loose_text(&m->members[DEVICE], rows->text);
    shunt_code code = check_member(m, DEVICE);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    if (device.len > 0 && shunt_str_equal(device, rows->last_device)) {
        m->row.device = rows->last_device;
        return SHUNT_CODE_OK;
    }
    m->row.device = shunt_arena_copy(&rows->insert->arena, device);
    if (m->row.device.ptr == NULL) {
        return shunt_refuse_memory(m->err);
    }
    code = shunt_path_device(&m->row.device, &rows->insert->arena, m->err);
    rows->last_device = code == SHUNT_CODE_OK ? m->row.device : rows->last_device;
    return code;
}

static shunt_code read_names(message *m)
{
    shunt_payload_rows *rows = m->rows;
    shunt_loose_json *list = &m->members[NAMES];
    shunt_str text = {list->at, (size_t)(list->end - list->at)};
    shunt_measurements *names = &m->row.names;
    if (shunt_str_equal(text, rows->last_names_text)) {
        *names = rows->last_names;
        return SHUNT_CODE_OK;
    }
    for (; shunt_loose_more(list, '[', names->count == 0); names->count++) {
        shunt_buf_sized(rows->names, shunt_loose_text(list, rows->text));
    }
    if ((names->packed = shunt_payload_keep(rows, rows->names)).ptr == NULL) {
        return shunt_refuse_memory(m->err);
    }
    shunt_code code = check_member(m, NAMES);
    if (code != SHUNT_CODE_OK || (code = shunt_names_check(names, &rows->insert->arena, m->err)) != SHUNT_CODE_OK) {
        return code;
    }
    rows->last_names_text = text;
    rows->last_names = *names;
    return SHUNT_CODE_OK;
}

static shunt_code read_types(message *m)
{
    shunt_loose_json *list = &m->members[TYPES];
    if (list->at == NULL) {
        return SHUNT_CODE_OK;
    }
    for (bool first = true; shunt_loose_more(list, '[', first); first = false) {
        shunt_loose_json before = *list;
        shunt_type type = SHUNT_TYPE_NULL;
        if (!shunt_type_parse(shunt_loose_text(list, m->rows->text), &type)) {
            *list = before;
            shunt_loose_fail(list, "a data type, such as INT32");
        }
        shunt_buf_u8(m->rows->names, (uint8_t)type);
    }
    if ((m->types = shunt_payload_keep(m->rows, m->rows->names)).ptr == NULL) {
        return shunt_refuse_memory(m->err);
    }
    if (m->types.len != m->row.names.count) {
        shunt_loose_fail(list, "one type for each measurement");
    }
    return check_member(m, TYPES);
}

/* As IoTDB does, it takes a number in quotes, and cuts a fraction off. */
static shunt_code read_time(message *m, int member)
{
    shunt_loose_json *json = &m->members[member], before = *json;
    shunt_str text = shunt_loose_text(json, m->rows->text), fraction = text, whole;
    if (text.len > 0 && shunt_str_to_i64(text, &m->row.time)) {
        return check_member(m, member);
    }
    bool has_exponent =
        text.len > 0 && (memchr(text.ptr, 'e', text.len) != NULL || memchr(text.ptr, 'E', text.len) != NULL);
    shunt_value number = shunt_value_infer(text, m->rows->names);
    double real = number.type == SHUNT_TYPE_DOUBLE ? shunt_value_double(number) : NAN;
    m->rows->names->len = 0;
    if (!(fabs(real) < 0x1p63)) {
        *json = before;
        shunt_loose_fail(json, "a number");
    } else if (has_exponent || !shunt_str_split(&fraction, '.', &whole) || !shunt_str_to_i64(whole, &m->row.time)) {
        m->row.time = (int64_t)real;
    }
    return check_member(m, member);
}

static shunt_code put_value(message *m, uint32_t column, shunt_str text)
{
    shunt_type type = m->types.ptr != NULL ? (uint8_t)m->types.ptr[column] : SHUNT_TYPE_UNTYPED;
    if (text.ptr == NULL || shunt_str_is(text, "null") || shunt_str_is(text, "NULL")) {
        type = SHUNT_TYPE_NULL;
    }
    /* Text loses one pair of quotes, as untyped text does at the target. */
    if ((type == SHUNT_TYPE_TEXT || type == SHUNT_TYPE_STRING) && text.len >= 2 &&
        (text.ptr[0] == '"' || text.ptr[0] == '\'') && text.ptr[text.len - 1] == text.ptr[0]) {
        text = (shunt_str){text.ptr + 1, text.len - 2};
    }
    if (!shunt_payload_put_value(m->rows, type, text)) {
        return shunt_refuse(m->err, SHUNT_CODE_METADATA, "values: at byte %td: %.*s is not a value of type %s",
                            m->members[VALUES].at - m->origin, SHUNT_STR_ARG(text), shunt_type_name(type));
    }
    return SHUNT_CODE_OK;
}

/* Reads the next time of a member, and the next list of values. */
static shunt_code read_row(message *m, int time_member)
{
    shunt_loose_json *list = &m->members[VALUES];
    shunt_code code = read_time(m, time_member);
    uint32_t column = 0;
    m->rows->values->len = 0;
    while (code == SHUNT_CODE_OK && shunt_loose_more(list, '[', column == 0) && column++ < m->row.names.count) {
        shunt_str text = shunt_loose_text(list, m->rows->text);
        code = list->expected == NULL ? put_value(m, column - 1, text) : SHUNT_CODE_OK;
    }
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    if (column != m->row.names.count) {
        shunt_loose_fail(list, "one value for each measurement");
    }
    code = check_member(m, VALUES);
    return code != SHUNT_CODE_OK ? code : shunt_payload_add_row(m->rows, m->row, m->err);
}

static shunt_code read_rows(message *m)
{
    for (bool first = true;; first = false) {
        bool has_time = shunt_loose_more(&m->members[TIMES], '[', first);
        if (shunt_loose_more(&m->members[VALUES], '[', first) != has_time) {
            shunt_loose_fail(&m->members[VALUES], "one list for each timestamp");
        }
        shunt_code code = check_member(m, TIMES);
        if (code != SHUNT_CODE_OK || (code = check_member(m, VALUES)) != SHUNT_CODE_OK || !has_time ||
            (code = read_row(m, TIMES)) != SHUNT_CODE_OK) {
            return code;
        }
    }
}

static shunt_code read_message(shunt_payload_rows *rows, shunt_loose_json *json, const char *origin, shunt_error *err)
{
    message m = {.rows = rows, .origin = origin, .err = err};
    find_members(&m, json);
    shunt_code code = check_syntax(json, origin, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    for (int member = DEVICE; member <= VALUES; member++) {
        if (m.members[member].at == NULL && (member != TIME || m.members[TIMES].at == NULL)) {
            return shunt_refuse(err, SHUNT_CODE_SEMANTIC, "the object that ends at byte %td has no \"%s\"",
                                json->at - origin, member_names[member].ptr);
        }
    }
    if ((code = read_device(&m)) != SHUNT_CODE_OK || (code = read_names(&m)) != SHUNT_CODE_OK ||
        (code = read_types(&m)) != SHUNT_CODE_OK) {
        return code;
    }
    return m.members[TIME].at != NULL ? read_row(&m, TIME) : read_rows(&m);
}

shunt_code shunt_json_payload_read(shunt_payload_rows *rows, shunt_str payload, shunt_error *err)
{
    shunt_loose_json json = {payload.ptr, payload.ptr + payload.len, NULL};
    bool is_list = shunt_loose_peek(&json) == '[';
    for (bool first = true; is_list ? shunt_loose_more(&json, '[', first) : first; first = false) {
        shunt_code code = read_message(rows, &json, payload.ptr, err);
        if (code != SHUNT_CODE_OK) {
            return code;
        }
    }
    if (shunt_loose_peek(&json) >= 0) {
        shunt_loose_fail(&json, "the end of the payload");
    }
    return check_syntax(&json, payload.ptr, err);
}
