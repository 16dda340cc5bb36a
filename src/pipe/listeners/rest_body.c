#include "pipe/listeners/rest_body.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/scan.h"
#include "common/json/scanner.h"
#include "pipe/model/path.h"

enum { DEVICE, TIMES, NAMES, TYPES, VALUES, ALIGNED, MEMBERS };

static const char *const member_names[][MEMBERS] = {
    [SHUNT_REST_TABLET_V1] = {"deviceId", "timestamps", "measurements", "dataTypes", "values", "isAligned"},
    [SHUNT_REST_TABLET] = {"device", "timestamps", "measurements", "data_types", "values", "is_aligned"},
    [SHUNT_REST_RECORDS] = {"devices", "timestamps", "measurements_list", "data_types_list", "values_list",
                            "is_aligned"},
};

/* A scanner for each member, since members come in any order and are needed side by side. */
typedef struct reading {
    const char *const *names;
    shunt_scanner members[MEMBERS];
    shunt_precision precision;
    shunt_insert *insert;
    shunt_buf packed, types, values, times, number;
    shunt_buf last_packed; /* the list before, as it was sent */
    shunt_measurements last_names;
    uint64_t failed_cells;
    shunt_error first_failure;
    shunt_code code;
    shunt_error *err;
} reading;

typedef struct cell {
    shunt_str text; /* absent for null */
    bool is_string;
} cell;

/* Finds the text of each wanted member, having checked that all of the body is JSON. */
static shunt_code find_members(shunt_str body, const char *const *names, size_t count, shunt_str *texts,
                               shunt_error *err)
{
    if (body.len == 0 || body.ptr[0] == '\x1f') {
        return shunt_refuse(err, SHUNT_CODE_BAD_PARAMETER, "the body must be JSON, and not compressed");
    }
    shunt_scanner s;
    shunt_scanner_init(&s, body.ptr, body.len, body.len, err);
    shunt_str key;
    for (bool more = shunt_scanner_document(&s); more && shunt_scanner_key(&s, &key);
         more = shunt_scanner_next(&s, '{')) {
        size_t i = 0;
        while (i < count && !shunt_str_is(key, names[i])) {
            i++;
        }
        bool is_null = shunt_scanner_peek(&s) == 'n';
        const char *start = s.at;
        if (shunt_scanner_skip(&s) && i < count && !is_null) {
            texts[i] = (shunt_str){start, (size_t)(s.at - start)};
        }
    }
    if (shunt_scanner_finish(&s) != SHUNT_OK) {
        shunt_error_wrap(err, "the body is not a JSON object");
        return SHUNT_CODE_BAD_PARAMETER;
    }
    for (size_t i = 0; i < count; i++) {
        if (texts[i].ptr == NULL) {
            return shunt_refuse(err, SHUNT_CODE_INTERNAL, "%s should not be null", names[i]);
        }
    }
    return SHUNT_CODE_OK;
}

/* Keeps the first refusal. Both return whether all is still well. */
static bool check(reading *r, shunt_code code)
{
    r->code = r->code == SHUNT_CODE_OK ? code : r->code;
    return r->code == SHUNT_CODE_OK;
}

static bool expect(reading *r, bool holds, int member, const char *what)
{
    if (!holds && r->code == SHUNT_CODE_OK) {
        r->code = shunt_refuse(r->err, SHUNT_CODE_INTERNAL, "%s: expected %s", r->names[member], what);
    }
    return r->code == SHUNT_CODE_OK;
}

/* Whether the list that a member's scanner is in, or at if `first`, has another item. */
static bool has_item(reading *r, int member, bool first)
{
    shunt_scanner *s = &r->members[member];
    if (!expect(r, !first || shunt_scanner_peek(s) == '[', member, "a list")) {
        return false;
    }
    return first ? shunt_scanner_first(s, '[') : shunt_scanner_next(s, '[');
}

static bool read_cell(reading *r, int member, cell *out)
{
    shunt_scanner *s = &r->members[member];
    out->is_string = shunt_scanner_peek(s) == '"';
    return expect(r, shunt_scanner_text(s, &out->text), member, "a string, a number, true, false or null");
}

static bool read_string(reading *r, int member, shunt_str *out)
{
    cell found = {0};
    bool read = read_cell(r, member, &found) && expect(r, found.is_string, member, "a string");
    *out = found.text;
    return read;
}

static shunt_str keep(reading *r, shunt_buf *bytes)
{
    shunt_str kept = shunt_arena_copy(&r->insert->arena, shunt_buf_str(bytes));
    if ((bytes->failed || kept.ptr == NULL) && r->code == SHUNT_CODE_OK) {
        r->code = shunt_refuse_memory(r->err);
    }
    bytes->len = 0;
    return kept;
}

static bool read_device(reading *r, shunt_str *device)
{
    if (!read_string(r, DEVICE, device)) {
        return false;
    }
    shunt_buf_append(&r->values, device->ptr, device->len);
    *device = keep(r, &r->values);
    return r->code == SHUNT_CODE_OK && check(r, shunt_path_device(device, &r->insert->arena, r->err));
}

static bool to_real(reading *r, shunt_str text, shunt_type type, double *out)
{
    r->number.len = 0;
    shunt_buf_put(&r->number, text.ptr, text.len);
    const char *digits = shunt_buf_str(&r->number).ptr;
    bool is_word = shunt_str_is(text, "NaN") || shunt_str_is(text, "Infinity") || shunt_str_is(text, "-Infinity");
    char *end;
    *out = type == SHUNT_TYPE_FLOAT ? strtof(digits, &end) : strtod(digits, &end);
    return is_word || (text.len > 0 && end == digits + text.len && isfinite(*out) && strpbrk(digits, "xX") == NULL);
}

static bool to_integer(reading *r, cell value, bool truncates, int64_t *out)
{
    double real;
    if (value.is_string || shunt_str_to_i64(value.text, out)) {
        return !value.is_string;
    }
    if (!truncates || !to_real(r, value.text, SHUNT_TYPE_DOUBLE, &real) || fabs(real) >= 0x1p63) {
        return false;
    }
    *out = (int64_t)real;
    return true;
}

/* As IoTDB's JSON library does, it takes a number in quotes, and cuts a fraction off. */
static bool read_time(reading *r, int64_t *time)
{
    cell found = {0};
    if (!read_cell(r, TIMES, &found)) {
        return false;
    }
    shunt_str text = shunt_str_trim(found.text), whole = text, fraction = text;
    if (!found.is_string && shunt_str_split(&fraction, '.', &whole) &&
        shunt_scan_count_digits(fraction) != fraction.len) {
        whole = text;
    }
    return expect(r, shunt_str_to_i64(whole, time) || (text.len > 0 && to_integer(r, found, true, time)), TIMES,
                  "numbers");
}

/* Reads a list of names, and its types into `types`. Rows with equal lists share one. */
static bool read_columns(reading *r, shunt_measurements *names)
{
    shunt_str text;
    *names = (shunt_measurements){0};
    r->packed.len = r->types.len = 0;
    for (; has_item(r, NAMES, names->count == 0) && read_string(r, NAMES, &text); names->count++) {
        shunt_buf_sized(&r->packed, text);
    }
    for (bool first = true; has_item(r, TYPES, first) && read_string(r, TYPES, &text); first = false) {
        shunt_type type = SHUNT_TYPE_NULL;
        if (!shunt_type_parse(text, &type)) {
            return check(r,
                         shunt_refuse(r->err, SHUNT_CODE_INTERNAL, "there is no data type %.*s", SHUNT_STR_ARG(text)));
        }
        shunt_buf_u8(&r->types, (uint8_t)type);
    }
    if (!expect(r, r->types.len == names->count, TYPES, "one type for each measurement")) {
        return false;
    }
    if (!r->packed.failed && shunt_str_equal(shunt_buf_str(&r->packed), shunt_buf_str(&r->last_packed))) {
        *names = r->last_names;
        return true;
    }
    shunt_buf_clear(&r->last_packed);
    shunt_buf_append(&r->last_packed, r->packed.data, r->packed.len);
    r->packed.failed |= r->last_packed.failed;
    names->packed = keep(r, &r->packed);
    bool legal = r->code == SHUNT_CODE_OK && check(r, shunt_names_check(names, &r->insert->arena, r->err));
    r->last_names = *names;
    return legal;
}

/* Appends a value's wire form, or a filler if it is null or does not fit the type. IoTDB's two calls differ: a record
 * casts a number to its type, and a tablet takes 0 and 1 for a boolean and a string for a float. */
static bool put_value(reading *r, shunt_buf *out, shunt_type type, cell value, bool in_tablet)
{
    int64_t integer = 0;
    double real = 0;
    bool fits = value.text.ptr == NULL;
    value.text = fits ? SHUNT_STR("") : value.text;
    if (shunt_type_width(type) == 0) {
        shunt_buf_sized(out, value.text);
        return true;
    }
    if (type == SHUNT_TYPE_BOOLEAN) {
        bool truth = shunt_str_is(value.text, "true") || (in_tablet && shunt_str_is(value.text, "1"));
        shunt_buf_u8(out, truth);
        return fits || (!value.is_string &&
                        (truth || shunt_str_is(value.text, "false") || (in_tablet && shunt_str_is(value.text, "0"))));
    }
    if (type == SHUNT_TYPE_FLOAT || type == SHUNT_TYPE_DOUBLE) {
        fits = fits || ((in_tablet || !value.is_string) && to_real(r, value.text, type, &real));
        type == SHUNT_TYPE_FLOAT ? shunt_buf_float(out, (float)real) : shunt_buf_double(out, real);
        return fits;
    }
    fits = fits || to_integer(r, value, !in_tablet, &integer);
    if (shunt_type_width(type) == 8) {
        shunt_buf_be64(out, (uint64_t)integer);
        return fits;
    }
    shunt_buf_be32(out, (uint32_t)integer);
    return fits && integer >= INT32_MIN && integer <= INT32_MAX;
}

static void describe_misfit(shunt_error *err, const shunt_entry *entry, shunt_str name, int64_t time, shunt_type type,
                            cell value)
{
    shunt_error_set(err, SHUNT_ERR_INVALID, "%.*s.%.*s at %" PRId64 ": %s%.*s%s is not a value of type %s",
                    SHUNT_STR_ARG(entry->device), SHUNT_STR_ARG(name), time, value.is_string ? "\"" : "",
                    SHUNT_STR_ARG(value.text), value.is_string ? "\"" : "", shunt_type_name(type));
}

static void add_entry(reading *r, shunt_entry *entry)
{
    entry->values = keep(r, &r->values);
    if (expect(r, r->insert->count < SHUNT_MAX_ENTRIES, VALUES, "at most 1,048,576 rows") &&
        check(r, shunt_entry_check(entry, r->precision, r->err)) && !shunt_insert_add(r->insert, entry)) {
        r->code = shunt_refuse_memory(r->err);
    }
}

static void read_row(reading *r, shunt_entry row)
{
    if (!read_device(r, &row.device) || !read_time(r, &row.time) || !read_columns(r, &row.names)) {
        return;
    }
    shunt_reader names = shunt_reader_over(row.names.packed);
    size_t column = 0;
    for (cell value = {0};
         has_item(r, VALUES, column == 0) && column++ < row.names.count && read_cell(r, VALUES, &value);) {
        shunt_str name = shunt_reader_sized(&names);
        shunt_type type = (uint8_t)r->types.data[column - 1];
        size_t start = r->values.len;
        shunt_buf_u8(&r->values, (uint8_t)type);
        bool fits = put_value(r, &r->values, type, value, false);
        if (!fits && r->failed_cells++ == 0) {
            describe_misfit(&r->first_failure, &row, name, row.time, type, value);
        }
        if (!fits || value.text.ptr == NULL) {
            r->values.len = start;
            shunt_buf_u8(&r->values, SHUNT_TYPE_NULL);
        }
    }
    if (expect(r, column == row.names.count, VALUES, "one value for each measurement")) {
        add_entry(r, &row);
    }
}

static void read_records(reading *r, shunt_entry row)
{
    for (bool first = true; r->code == SHUNT_CODE_OK; first = false) {
        bool more = has_item(r, DEVICE, first);
        for (int member = TIMES; member <= VALUES; member++) {
            expect(r, has_item(r, member, first) == more, member, "one item for each of the devices");
        }
        if (!more) {
            break;
        }
        read_row(r, row);
    }
    if (expect(r, r->insert->count > 0 || r->failed_cells > 0, VALUES, "a value that is not null") &&
        r->failed_cells > 0) {
        r->code = shunt_refuse(r->err, SHUNT_CODE_METADATA,
                               "Fail to insert measurements: %s. Cells left out: %" PRIu64 "; the rest is stored",
                               r->first_failure.message, r->failed_cells);
    }
}

/* A row of a tablet, and its cell in the column at hand. */
typedef struct tablet_row {
    int64_t time;
    uint32_t start, len;
    bool is_null;
} tablet_row;

static int by_time(const void *a, const void *b, void *context)
{
    const tablet_row *rows = context, *x = &rows[*(const uint32_t *)a], *y = &rows[*(const uint32_t *)b];
    return x->time != y->time ? SHUNT_ORDER(x->time, y->time) : SHUNT_ORDER(x, y);
}

static void read_column(reading *r, const shunt_entry *tablet, shunt_str name, shunt_type type, tablet_row *rows)
{
    size_t count = 0;
    r->packed.len = 0;
    for (cell value = {0}; has_item(r, VALUES, count == 0) && count++ < tablet->rows && read_cell(r, VALUES, &value);) {
        tablet_row *row = &rows[count - 1];
        row->start = (uint32_t)r->packed.len;
        row->is_null = value.text.ptr == NULL;
        if (!put_value(r, &r->packed, type, value, true)) {
            describe_misfit(r->err, tablet, name, row->time, type, value);
            r->code = SHUNT_CODE_INTERNAL;
        }
        row->len = (uint32_t)r->packed.len - row->start;
    }
    if (expect(r, count == tablet->rows, VALUES, "one value for each timestamp in each list") && r->packed.failed) {
        r->code = shunt_refuse_memory(r->err);
    }
}

static void read_sorted_columns(reading *r, shunt_entry *tablet, tablet_row *rows, const uint32_t *order)
{
    shunt_buf bitmaps = {0};
    shunt_reader names = shunt_reader_over(tablet->names.packed);
    size_t column = 0;
    while (has_item(r, VALUES, column == 0) && column++ < tablet->names.count) {
        read_column(r, tablet, shunt_reader_sized(&names), (uint8_t)tablet->types[column - 1], rows);
        shunt_buf_u8(&bitmaps, 1);
        unsigned bits = 0;
        for (uint32_t i = 0; i < tablet->rows && r->code == SHUNT_CODE_OK; i++) {
            shunt_buf_put(&r->values, r->packed.data + rows[order[i]].start, rows[order[i]].len);
            bits |= (unsigned)rows[order[i]].is_null << i % 8;
            if (i % 8 == 7) {
                shunt_buf_u8(&bitmaps, (uint8_t)bits);
                bits = 0;
            }
        }
        shunt_buf_u8(&bitmaps, (uint8_t)bits);
    }
    expect(r, column == tablet->names.count, VALUES, "one list for each measurement");
    shunt_buf_put(&r->values, bitmaps.data, bitmaps.len);
    r->values.failed |= bitmaps.failed;
    shunt_buf_fini(&bitmaps);
}

static void read_tablet(reading *r, shunt_entry tablet)
{
    tablet.form = SHUNT_FORM_TABLET;
    if (!read_device(r, &tablet.device) || !read_columns(r, &tablet.names)) {
        return;
    }
    tablet.types = keep(r, &r->types).ptr;
    for (int64_t time; has_item(r, TIMES, tablet.rows == 0) && read_time(r, &time) &&
                       expect(r, tablet.rows < SHUNT_MAX_ENTRIES, TIMES, "at most 1,048,576");
         tablet.rows++) {
        shunt_buf_be64(&r->times, (uint64_t)time);
    }
    tablet_row *rows = calloc(tablet.rows + 1, sizeof *rows);
    uint32_t *order = calloc(tablet.rows + 1, sizeof *order);
    if (rows == NULL || order == NULL || r->times.failed) {
        r->code = shunt_refuse_memory(r->err);
    } else if (r->code == SHUNT_CODE_OK) {
        for (uint32_t i = 0; i < tablet.rows; i++) {
            rows[i].time = (int64_t)shunt_load_be64(r->times.data + (size_t)i * 8);
            order[i] = i;
        }
        qsort_r(order, tablet.rows, sizeof *order, by_time, rows);
        for (uint32_t i = 0; i < tablet.rows; i++) {
            shunt_store_be64(r->times.data + (size_t)i * 8, (uint64_t)rows[order[i]].time);
        }
        tablet.times = keep(r, &r->times).ptr;
        read_sorted_columns(r, &tablet, rows, order);
        add_entry(r, &tablet);
    }
    free(rows);
    free(order);
}

/* As IoTDB's JSON library does, it takes "true" in quotes, and an integer. */
static bool read_flag(shunt_str json, bool *flag)
{
    int64_t number;
    if (shunt_str_to_i64(json, &number)) {
        *flag = number != 0;
        return true;
    }
    shunt_str_strip_prefix(&json, "\"");
    shunt_str_strip_suffix(&json, "\"");
    *flag = shunt_str_is_nocase(shunt_str_trim(json), "true");
    return *flag || shunt_str_is_nocase(shunt_str_trim(json), "false");
}

shunt_code shunt_rest_read_insert(shunt_rest_call call, shunt_str body, shunt_precision precision, shunt_insert *insert,
                                  shunt_error *err)
{
    shunt_str texts[MEMBERS] = {0};
    reading r = {.names = member_names[call], .precision = precision, .insert = insert, .err = err};
    r.code = find_members(body, r.names, MEMBERS, texts, err);
    shunt_entry entry = {0};
    if (!expect(&r, read_flag(texts[ALIGNED], &entry.aligned), ALIGNED, "true or false")) {
        return r.code;
    }
    shunt_error unused;
    for (int i = 0; i < MEMBERS; i++) {
        shunt_scanner_init(&r.members[i], texts[i].ptr, texts[i].len, texts[i].len, &unused);
    }
    call == SHUNT_REST_RECORDS ? read_records(&r, entry) : read_tablet(&r, entry);
    for (int i = 0; i < MEMBERS; i++) {
        shunt_scanner_fini(&r.members[i]);
    }
    shunt_buf *buffers[] = {&r.packed, &r.types, &r.values, &r.times, &r.number, &r.last_packed};
    for (size_t i = 0; i < SHUNT_COUNT(buffers); i++) {
        r.code = buffers[i]->failed ? shunt_refuse_memory(err) : r.code;
        shunt_buf_fini(buffers[i]);
    }
    return r.code;
}

shunt_code shunt_rest_read_statement(shunt_str body, shunt_buf *sql, shunt_error *err)
{
    shunt_str member = {0}, text = {0};
    shunt_code code = find_members(body, (const char *const[]){"sql"}, 1, &member, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    shunt_scanner s;
    shunt_scanner_init(&s, member.ptr, member.len, member.len, err);
    if (shunt_scanner_text(&s, &text)) {
        shunt_buf_append(sql, text.ptr, text.len);
    }
    if (shunt_scanner_finish(&s) != SHUNT_OK) {
        return shunt_refuse(err, SHUNT_CODE_INTERNAL, "sql: expected a string");
    }
    return sql->failed ? shunt_refuse_memory(err) : SHUNT_CODE_OK;
}
