#include "pipe/wire/line_payload.h"

#include "pipe/model/table_rows.h"

enum { MOST_PARTS = 4 };

/* One row. Its names, categories and values gather in the `names`, `text` and `values` of `rows`. */
typedef struct line {
    shunt_payload_rows *rows;
    uint32_t counts[SHUNT_CATEGORIES];
    shunt_error *err;
} line;

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static bool is_comma(char c)
{
    return c == ',';
}

/* Takes the text before the next separator off *rest, and the separators after it. A value in quotes may hold any. */
static shunt_str take(shunt_str *rest, bool (*separates)(char c))
{
    size_t at = 0;
    for (; at < rest->len && !separates(rest->ptr[at]); at++) {
        if (rest->ptr[at] == '"' && at > 0 && rest->ptr[at - 1] == '=') {
            const char *closing = memchr(rest->ptr + at + 1, '"', rest->len - at - 1);
            at = closing != NULL ? (size_t)(closing - rest->ptr) : at;
        }
    }
    shunt_str part = {rest->ptr, at};
    while (at < rest->len && separates(rest->ptr[at])) {
        at++;
    }
    *rest = (shunt_str){rest->ptr + at, rest->len - at};
    return part;
}

/* Takes off a field's value what marks its type. */
static shunt_type take_type(shunt_str *value)
{
    if (value->len >= 2 && value->ptr[0] == '"' && value->ptr[value->len - 1] == '"') {
        *value = (shunt_str){value->ptr + 1, value->len - 2};
        return SHUNT_TYPE_TEXT;
    }
    bool truth = shunt_str_is_nocase(*value, "t") || shunt_str_is_nocase(*value, "true");
    if (truth || shunt_str_is_nocase(*value, "f") || shunt_str_is_nocase(*value, "false")) {
        *value = truth ? SHUNT_STR("true") : SHUNT_STR("false");
        return SHUNT_TYPE_BOOLEAN;
    }
    if (shunt_str_strip_suffix(value, "f")) {
        return SHUNT_TYPE_FLOAT;
    }
    if (shunt_str_strip_suffix(value, "i32")) {
        return SHUNT_TYPE_INT32;
    }
    return shunt_str_strip_suffix(value, "i") || shunt_str_strip_suffix(value, "u") ? SHUNT_TYPE_INT64
                                                                                    : SHUNT_TYPE_DOUBLE;
}

static shunt_code read_pairs(line *l, shunt_str pairs, shunt_category category)
{
    while (pairs.len > 0) {
        shunt_str pair = take(&pairs, is_comma), value = pair, name;
        if (!shunt_str_split(&value, '=', &name) || name.len == 0 || value.len == 0) {
            return shunt_refuse(l->err, SHUNT_CODE_SYNTAX, "expected NAME=VALUE, and found '%.*s'",
                                SHUNT_STR_ARG(pair));
        }
        if (shunt_str_is(value, "null")) {
            continue;
        }
        shunt_type type = category == SHUNT_CATEGORY_FIELD ? take_type(&value) : SHUNT_TYPE_STRING;
        if (!shunt_payload_put_value(l->rows, type, value)) {
            return shunt_refuse(l->err, SHUNT_CODE_METADATA,
                                "%.*s is not a value of type %s; text goes in double quotes", SHUNT_STR_ARG(pair),
                                shunt_type_name(type));
        }
        shunt_buf_sized(l->rows->names, name);
        shunt_buf_u8(l->rows->text, (uint8_t)category);
        l->counts[category]++;
    }
    return SHUNT_CODE_OK;
}

static shunt_code add_row(const line *l, shunt_table_rows row)
{
    shunt_payload_rows *rows = l->rows;
    if (l->counts[SHUNT_CATEGORY_TAG] == 0 || l->counts[SHUNT_CATEGORY_FIELD] == 0) {
        return shunt_refuse(l->err, SHUNT_CODE_SEMANTIC, "a row needs a tag and a field that are not null");
    }
    row.cells.names = (shunt_measurements){shunt_buf_str(rows->names), (uint32_t)rows->text->len};
    row.cells.values = shunt_payload_keep(rows, rows->values);
    row.categories = rows->text->data;
    if (row.cells.values.ptr == NULL || rows->names->failed || rows->text->failed) {
        return shunt_refuse_memory(l->err);
    }
    return shunt_table_rows_split(&row, rows->clock.precision, rows->insert, l->err);
}

static shunt_code read_line(shunt_payload_rows *rows, shunt_str database, shunt_str text, shunt_error *err)
{
    shunt_str parts[MOST_PARTS];
    size_t count = 0;
    while (text.len > 0 && count < MOST_PARTS) {
        parts[count++] = take(&text, is_blank);
    }
    shunt_table_rows row = {.database = database};
    if (text.len > 0 || count < MOST_PARTS - 1 || !shunt_str_to_i64(parts[count - 1], &row.cells.time)) {
        return shunt_refuse(err, SHUNT_CODE_SYNTAX,
                            "expected JSON, or TABLE,TAG=VALUE [ATTRIBUTE=VALUE] FIELD=VALUE TIME");
    }
    row.table = take(&parts[0], is_comma);
    line l = {.rows = rows, .err = err};
    rows->names->len = rows->text->len = rows->values->len = 0;
    shunt_code code = read_pairs(&l, parts[0], SHUNT_CATEGORY_TAG);
    if (code != SHUNT_CODE_OK ||
        (count == MOST_PARTS && (code = read_pairs(&l, parts[1], SHUNT_CATEGORY_ATTRIBUTE)) != SHUNT_CODE_OK) ||
        (code = read_pairs(&l, parts[count - 2], SHUNT_CATEGORY_FIELD)) != SHUNT_CODE_OK) {
        return code;
    }
    return add_row(&l, row);
}

shunt_code shunt_line_payload_read(shunt_payload_rows *rows, shunt_str topic, shunt_str payload, shunt_error *err)
{
    if (payload.len > SHUNT_MAX_LINE_PAYLOAD_BYTES) {
        return shunt_refuse(err, SHUNT_CODE_FAILED, "a payload that is not JSON may have up to %d bytes",
                            SHUNT_MAX_LINE_PAYLOAD_BYTES);
    }
    shunt_str database = {0};
    shunt_str_split(&topic, '/', &database);
    size_t number = 1;
    for (shunt_str text; shunt_str_split(&payload, '\n', &text); number++) {
        text = shunt_str_trim(text);
        shunt_code code = text.len > 0 && text.ptr[0] != '#' ? read_line(rows, database, text, err) : SHUNT_CODE_OK;
        if (code != SHUNT_CODE_OK) {
            bool is_of_topic = code == SHUNT_CODE_ILLEGAL_PATH || (database.len == 0 && code == SHUNT_CODE_SEMANTIC);
            is_of_topic ? shunt_error_wrap(err, "the topic must start with a database")
                        : shunt_error_wrap(err, "line %zu", number);
            return code;
        }
    }
    return SHUNT_CODE_OK;
}
