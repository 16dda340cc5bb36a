#include "pipe/listeners/rest_body.h"

#include <inttypes.h>
#include <stdlib.h>

#include "pipe/listeners/rest_reader.h"
#include "pipe/listeners/rest_table.h"
#include "pipe/model/path.h"

enum { DEVICE, TIMES, NAMES, TYPES, VALUES, ALIGNED, MEMBERS };

static const char *const member_names[][MEMBERS] = {
    [SHUNT_REST_TABLET_V1] = {"deviceId", "timestamps", "measurements", "dataTypes", "values", "isAligned"},
    [SHUNT_REST_TABLET] = {"device", "timestamps", "measurements", "data_types", "values", "is_aligned"},
    [SHUNT_REST_RECORDS] = {"devices", "timestamps", "measurements_list", "data_types_list", "values_list",
                            "is_aligned"},
};

typedef struct reading {
    shunt_rest_reader json;
    shunt_precision precision;
    shunt_insert *insert;
    shunt_buf packed, types, values, times;
    shunt_buf last_packed; /* the list before, as it was sent */
    shunt_measurements last_names;
    uint64_t failed_cells;
    shunt_error first_failure;
} reading;

static shunt_str keep(reading *r, shunt_buf *bytes)
{
    shunt_str kept = shunt_arena_copy(&r->insert->arena, shunt_buf_str(bytes));
    if ((bytes->failed || kept.ptr == NULL) && r->json.code == SHUNT_CODE_OK) {
        r->json.code = shunt_refuse_memory(r->json.err);
    }
    bytes->len = 0;
    return kept;
}

static bool read_device(reading *r, shunt_str *device)
{
    if (!shunt_rest_read_string(&r->json, DEVICE, device)) {
        return false;
    }
    shunt_buf_append(&r->values, device->ptr, device->len);
    *device = keep(r, &r->values);
    return r->json.code == SHUNT_CODE_OK &&
           shunt_rest_check(&r->json, shunt_path_device(device, &r->insert->arena, r->json.err));
}

/* Reads a list of names, and its types into `types`. Rows with equal lists share one. */
static bool read_columns(reading *r, shunt_measurements *names)
{
    shunt_str text;
    *names = (shunt_measurements){0};
    r->packed.len = r->types.len = 0;
    for (; shunt_rest_has_item(&r->json, NAMES, names->count == 0) && shunt_rest_read_string(&r->json, NAMES, &text);
         names->count++) {
        shunt_buf_sized(&r->packed, text);
    }
    for (bool first = true;
         shunt_rest_has_item(&r->json, TYPES, first) && shunt_rest_read_string(&r->json, TYPES, &text); first = false) {
        shunt_type type = SHUNT_TYPE_NULL;
        if (!shunt_type_parse(text, &type)) {
            return shunt_rest_check(&r->json, shunt_refuse(r->json.err, SHUNT_CODE_INTERNAL,
                                                           "there is no data type %.*s", SHUNT_STR_ARG(text)));
        }
        shunt_buf_u8(&r->types, (uint8_t)type);
    }
    if (!shunt_rest_expect(&r->json, r->types.len == names->count, TYPES, "one type for each measurement")) {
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
    bool legal = r->json.code == SHUNT_CODE_OK &&
                 shunt_rest_check(&r->json, shunt_names_check(names, &r->insert->arena, r->json.err));
    r->last_names = *names;
    return legal;
}

static void describe_misfit(shunt_error *err, const shunt_entry *entry, shunt_str name, int64_t time, shunt_type type,
                            shunt_rest_cell value)
{
    shunt_error_set(err, SHUNT_ERR_INVALID, "%.*s.%.*s at %" PRId64 ": %s%.*s%s is not a value of type %s",
                    SHUNT_STR_ARG(entry->device), SHUNT_STR_ARG(name), time, value.is_string ? "\"" : "",
                    SHUNT_STR_ARG(value.text), value.is_string ? "\"" : "", shunt_type_name(type));
}

static void add_entry(reading *r, shunt_entry *entry)
{
    entry->values = keep(r, &r->values);
    if (shunt_rest_expect(&r->json, r->insert->count < SHUNT_MAX_ENTRIES, VALUES, "at most 1,048,576 rows") &&
        shunt_rest_check(&r->json, shunt_entry_check(entry, r->precision, r->json.err)) &&
        !shunt_insert_add(r->insert, entry)) {
        r->json.code = shunt_refuse_memory(r->json.err);
    }
}

static void read_row(reading *r, shunt_entry row)
{
    if (!read_device(r, &row.device) || !shunt_rest_read_time(&r->json, TIMES, &row.time) ||
        !read_columns(r, &row.names)) {
        return;
    }
    shunt_reader names = shunt_reader_over(row.names.packed);
    size_t column = 0;
    for (shunt_rest_cell value = {0}; shunt_rest_has_item(&r->json, VALUES, column == 0) &&
                                      column++ < row.names.count && shunt_rest_read_cell(&r->json, VALUES, &value);) {
        shunt_str name = shunt_reader_sized(&names);
        shunt_type type = (uint8_t)r->types.data[column - 1];
        size_t start = r->values.len;
        shunt_buf_u8(&r->values, (uint8_t)type);
        bool fits = shunt_rest_put_value(&r->json, &r->values, type, value, false);
        if (!fits && r->failed_cells++ == 0) {
            describe_misfit(&r->first_failure, &row, name, row.time, type, value);
        }
        if (!fits || value.text.ptr == NULL) {
            r->values.len = start;
            shunt_buf_u8(&r->values, SHUNT_TYPE_NULL);
        }
    }
    if (shunt_rest_expect(&r->json, column == row.names.count, VALUES, "one value for each measurement")) {
        add_entry(r, &row);
    }
}

static void read_records(reading *r, shunt_entry row)
{
    for (bool first = true; r->json.code == SHUNT_CODE_OK; first = false) {
        bool more = shunt_rest_has_item(&r->json, DEVICE, first);
        for (int member = TIMES; member <= VALUES; member++) {
            shunt_rest_expect(&r->json, shunt_rest_has_item(&r->json, member, first) == more, member,
                              "one item for each of the devices");
        }
        if (!more) {
            break;
        }
        read_row(r, row);
    }
    if (shunt_rest_expect(&r->json, r->insert->count > 0 || r->failed_cells > 0, VALUES, "a value that is not null") &&
        r->failed_cells > 0) {
        r->json.code = shunt_refuse(r->json.err, SHUNT_CODE_METADATA,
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
    for (shunt_rest_cell value = {0}; shunt_rest_has_item(&r->json, VALUES, count == 0) && count++ < tablet->rows &&
                                      shunt_rest_read_cell(&r->json, VALUES, &value);) {
        tablet_row *row = &rows[count - 1];
        row->start = (uint32_t)r->packed.len;
        row->is_null = value.text.ptr == NULL;
        if (!shunt_rest_put_value(&r->json, &r->packed, type, value, true)) {
            describe_misfit(r->json.err, tablet, name, row->time, type, value);
            r->json.code = SHUNT_CODE_INTERNAL;
        }
        row->len = (uint32_t)r->packed.len - row->start;
    }
    if (shunt_rest_expect(&r->json, count == tablet->rows, VALUES, "one value for each timestamp in each list") &&
        r->packed.failed) {
        r->json.code = shunt_refuse_memory(r->json.err);
    }
}

static void read_sorted_columns(reading *r, shunt_entry *tablet, tablet_row *rows, const uint32_t *order)
{
    shunt_buf bitmaps = {0};
    shunt_reader names = shunt_reader_over(tablet->names.packed);
    size_t column = 0;
    while (shunt_rest_has_item(&r->json, VALUES, column == 0) && column++ < tablet->names.count) {
        read_column(r, tablet, shunt_reader_sized(&names), (uint8_t)tablet->types[column - 1], rows);
        shunt_buf_u8(&bitmaps, 1);
        unsigned bits = 0;
        for (uint32_t i = 0; i < tablet->rows && r->json.code == SHUNT_CODE_OK; i++) {
            shunt_buf_put(&r->values, r->packed.data + rows[order[i]].start, rows[order[i]].len);
            bits |= (unsigned)rows[order[i]].is_null << i % 8;
            if (i % 8 == 7) {
                shunt_buf_u8(&bitmaps, (uint8_t)bits);
                bits = 0;
            }
        }
        shunt_buf_u8(&bitmaps, (uint8_t)bits);
    }
    shunt_rest_expect(&r->json, column == tablet->names.count, VALUES, "one list for each measurement");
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
    for (int64_t time;
         shunt_rest_has_item(&r->json, TIMES, tablet.rows == 0) && shunt_rest_read_time(&r->json, TIMES, &time) &&
         shunt_rest_expect(&r->json, tablet.rows < SHUNT_MAX_ENTRIES, TIMES, "at most 1,048,576");
         tablet.rows++) {
        shunt_buf_be64(&r->times, (uint64_t)time);
    }
    tablet_row *rows = calloc(tablet.rows + 1, sizeof *rows);
    uint32_t *order = calloc(tablet.rows + 1, sizeof *order);
    if (rows == NULL || order == NULL || r->times.failed) {
        r->json.code = shunt_refuse_memory(r->json.err);
    } else if (r->json.code == SHUNT_CODE_OK) {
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
    if (call == SHUNT_REST_TABLE) {
        return shunt_rest_read_table(body, precision, insert, err);
    }
    reading r = {.precision = precision, .insert = insert};
    shunt_entry entry = {0};
    shunt_rest_reader_init(&r.json, body, member_names[call], MEMBERS, MEMBERS, err);
    if (shunt_rest_expect(&r.json, read_flag(r.json.texts[ALIGNED], &entry.aligned), ALIGNED, "true or false")) {
        call == SHUNT_REST_RECORDS ? read_records(&r, entry) : read_tablet(&r, entry);
    }
    shunt_buf buffers[] = {r.packed, r.types, r.values, r.times, r.last_packed};
    for (size_t i = 0; i < SHUNT_COUNT(buffers); i++) {
        r.json.code = buffers[i].failed ? shunt_refuse_memory(err) : r.json.code;
        shunt_buf_fini(&buffers[i]);
    }
    return shunt_rest_reader_finish(&r.json);
}

shunt_code shunt_rest_read_statement(shunt_str body, shunt_buf *sql, shunt_buf *database, shunt_error *err)
{
    static const char *const names[] = {"sql", "database"};
    shunt_buf *texts[] = {sql, database};
    shunt_rest_reader json;
    shunt_rest_reader_init(&json, body, names, database != NULL ? 2 : 1, 1, err);
    for (int i = 0; i < 2 && texts[i] != NULL && json.code == SHUNT_CODE_OK && json.texts[i].ptr != NULL; i++) {
        shunt_str text = {0};
        if (shunt_rest_expect(&json, shunt_scanner_text(&json.members[i], &text), i, "a string")) {
            shunt_buf_append(texts[i], text.ptr, text.len);
            json.code = texts[i]->failed ? shunt_refuse_memory(err) : json.code;
        }
    }
    return shunt_rest_reader_finish(&json);
}
