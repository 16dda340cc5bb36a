#include "pipe/catalogue/last_values.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/hash.h"
#include "pipe/catalogue/schema.h"
#include "pipe/catalogue/tables.h"

enum { REMEMBERED_NAMES = 256 };

typedef struct usual_column {
    uint16_t offset; /* of its type, in the row's values */
    uint8_t type, width;
} usual_column;

typedef struct update {
    shunt_store *store;
    uint32_t device;
    uint32_t next;   /* the series that the next name most likely stands for */
    bool is_unusual; /* a value's series was not where it was expected, was new, or had another type */
    shunt_buf inferred, converted;
    /* The last row whose names stood for a device's first series in their order, if its values all had a width. */
    shunt_measurements names;
    uint64_t layout;                   /* a digest of its names and columns */
    size_t value_bytes, roomy_columns; /* the latter have 8 bytes after their type */
    usual_column columns[REMEMBERED_NAMES];
} update;

static bool is_integer(shunt_type type)
{
    return type == SHUNT_TYPE_INT32 || type == SHUNT_TYPE_INT64 || type == SHUNT_TYPE_TIMESTAMP;
}

static bool is_real(shunt_type type)
{
    return type == SHUNT_TYPE_FLOAT || type == SHUNT_TYPE_DOUBLE;
}

/* A number is taken if the type holds it exactly, or if it `may_round` to a real. */
static bool convert_number(shunt_value value, shunt_type to, bool may_round, shunt_buf *out)
{
    int64_t integer = is_integer(value.type) ? shunt_value_integer(value) : 0;
    double real = is_integer(value.type)           ? (double)integer
                  : value.type == SHUNT_TYPE_FLOAT ? shunt_value_float(value)
                                                   : shunt_value_double(value);
    if (to == SHUNT_TYPE_DOUBLE) {
        shunt_buf_double(out, real);
        return true;
    }
    if (to == SHUNT_TYPE_FLOAT) {
        bool in_range = !isfinite(real) || fabs(real) <= 0x1.fffffep127;
        shunt_buf_float(out, in_range ? (float)real : 0);
        return in_range && (may_round || !isfinite(real) || (float)real == real);
    }
    if (is_real(value.type) && !(fabs(real) < 0x1p63 && real == trunc(real))) {
        return false;
    }
    integer = is_real(value.type) ? (int64_t)real : integer;
    to == SHUNT_TYPE_INT32 ? shunt_buf_be32(out, (uint32_t)integer) : shunt_buf_be64(out, (uint64_t)integer);
    return to != SHUNT_TYPE_INT32 || integer == (int32_t)integer;
}

/* Reads untyped text as IoTDB does for a series that has a type. */
static bool parse(update *u, shunt_str text, shunt_value inferred, shunt_type to)
{
    shunt_buf *out = &u->converted;
    int64_t integer;
    if (to == SHUNT_TYPE_TEXT || to == SHUNT_TYPE_STRING) {
        text = inferred.type == SHUNT_TYPE_TEXT ? inferred.bytes : text;
        shunt_buf_append(out, text.ptr, text.len);
        return true;
    }
    if (to == SHUNT_TYPE_DATE) {
        bool is_date = inferred.type == SHUNT_TYPE_TEXT && shunt_date_parse(inferred.bytes, &integer);
        shunt_buf_be32(out, is_date ? (uint32_t)integer : 0);
        return is_date;
    }
    if (to == SHUNT_TYPE_BOOLEAN && (shunt_str_is(text, "0") || shunt_str_is(text, "1"))) {
        shunt_buf_u8(out, text.ptr[0] == '1');
        return true;
    }
    if (is_integer(to) && shunt_str_to_i64(shunt_str_trim(text), &integer)) {
        char bytes[8];
        shunt_store_be64(bytes, (uint64_t)integer);
        return convert_number((shunt_value){SHUNT_TYPE_INT64, {bytes, 8}}, to, false, out);
    }
    if (inferred.type == to) {
        shunt_buf_append(out, inferred.bytes.ptr, inferred.bytes.len);
        return true;
    }
    return inferred.type == SHUNT_TYPE_DOUBLE && (is_real(to) || is_integer(to)) &&
           convert_number(inferred, to, true, out);
}

/* Leaves the value as one of the type in `converted`. False if the type cannot hold it. */
static bool convert(update *u, shunt_value value, shunt_value inferred, shunt_type to)
{
    shunt_buf_clear(&u->converted);
    if (value.type == SHUNT_TYPE_UNTYPED) {
        return parse(u, value.bytes, inferred, to);
    }
    if (shunt_type_width(to) == 0 && shunt_type_width(value.type) == 0 && value.type != SHUNT_TYPE_BLOB) {
        shunt_buf_append(&u->converted, value.bytes.ptr, value.bytes.len);
        return true;
    }
    if (to == SHUNT_TYPE_TEXT || to == SHUNT_TYPE_STRING) {
        shunt_value_print(&u->converted, value);
        return true;
    }
    return (is_integer(to) || is_real(to)) && (is_integer(value.type) || is_real(value.type)) &&
           convert_number(value, to, value.type == SHUNT_TYPE_INT32, &u->converted);
}

static bool take_slowly(update *u, shunt_str name, int64_t time, shunt_value value)
{
    shunt_store *store = u->store;
    u->is_unusual = true;
    shunt_value inferred = value.type == SHUNT_TYPE_UNTYPED ? shunt_value_infer(value.bytes, &u->inferred) : value;
    uint32_t id = shunt_store_find_series(store, u->device, name);
    if (id == 0 && inferred.type != SHUNT_TYPE_NULL) {
        id = shunt_store_add_series(store, u->device, name, inferred.type);
    }
    u->next = id != 0 ? store->series[id].next : 0;
    if (id == 0 || inferred.type == SHUNT_TYPE_NULL) {
        return false;
    }
    shunt_known_series *series = &store->series[id];
    if (value.type != series->type && !convert(u, value, inferred, series->type)) {
        /* The session's zone, in which IoTDB would read a date and time, is not in the record. */
        if (series->type == SHUNT_TYPE_TIMESTAMP && inferred.type == SHUNT_TYPE_TEXT && time >= series->time) {
            series->time = time;
            shunt_store_forget(store, series, SHUNT_SERIES_UNKNOWN);
        }
        return false;
    }
    store->has_gap |= u->converted.failed || u->inferred.failed;
    if (time >= series->time && !store->has_gap) {
        shunt_store_set_value(store, series, time,
                              value.type == series->type ? value.bytes : shunt_buf_str(&u->converted));
    }
    return true;
}

/* Returns whether the series could take the value. Most rows have their device's names in the order of the first. */
static inline bool take(update *u, shunt_str name, int64_t time, shunt_value value)
{
    shunt_known_series *series = u->next != 0 ? &u->store->series[u->next] : NULL;
    if (series == NULL || series->type != value.type || series->state != SHUNT_SERIES_KNOWN ||
        !shunt_str_equal(shunt_store_text(u->store, series->name), name)) {
        return take_slowly(u, name, time, value);
    }
    u->next = series->next;
    if (time >= series->time && value.bytes.len == 8 && shunt_type_width(value.type) == 8) {
        series->time = time;
        memcpy(series->value.bytes, value.bytes.ptr, 8);
    } else if (time >= series->time) {
        shunt_store_set_value(u->store, series, time, value.bytes);
    }
    return true;
}

/* Whether the device's first series are those of the usual row, and would all take it. */
static bool has_usual_series(const update *u, int64_t time)
{
    const shunt_store *store = u->store;
    uint32_t id = store->nodes[u->device].first;
    shunt_reader names = shunt_reader_over(u->names.packed);
    for (uint32_t column = 0; column < u->names.count; column++, id++) {
        const shunt_known_series *series = &store->series[id];
        if (id == 0 || id > store->series_count || series->device != u->device || series->state != SHUNT_SERIES_KNOWN ||
            series->type != u->columns[column].type || time < series->time ||
            !shunt_str_equal(shunt_store_text(store, series->name), shunt_reader_sized(&names))) {
            return false;
        }
    }
    return true;
}

/* Most rows are laid out as the row before, and as their device's last. False if not; it may then be partly taken. */
static inline __attribute__((always_inline)) bool take_usual_row(const update *u, const shunt_entry *row)
{
    shunt_node *node = &u->store->nodes[u->device];
    shunt_known_series *series = &u->store->series[node->first];
    int64_t time = row->time;
    if (!shunt_names_same(row->names, u->names) || row->values.len != u->value_bytes ||
        (node->layout == u->layout ? time < series->time : !has_usual_series(u, time))) {
        return false;
    }
    node->layout = u->layout;
    const char *values = row->values.ptr;
    const usual_column *column = u->columns, *end = column + u->names.count;
    /* A fixed size needs no call, and what follows a value does no harm. */
    for (const usual_column *roomy = column + u->roomy_columns; column < roomy; column++, series++) {
        const char *value = values + column->offset;
        if ((uint8_t)value[0] != column->type) {
            return false;
        }
        series->time = time;
        memcpy(series->value.bytes, value + 1, sizeof series->value.bytes);
    }
    for (; column < end && (uint8_t)values[column->offset] == column->type; column++, series++) {
        series->time = time;
        memcpy(series->value.bytes, values + column->offset + 1, column->width);
    }
    return column == end;
}

/* Returns whether every value was taken. */
static bool take_unusual_row(update *u, const shunt_entry *row)
{
    u->store->nodes[u->device].layout = u->roomy_columns = 0;
    shunt_reader names = shunt_reader_over(row->names.packed), values = shunt_reader_over(row->values);
    bool all = true, in_order = row->names.count <= REMEMBERED_NAMES;
    u->next = u->store->nodes[u->device].first;
    for (uint32_t column = 0; column < row->names.count; column++) {
        shunt_str name = shunt_reader_sized(&names);
        size_t offset = row->values.len - values.left;
        shunt_value value = shunt_value_read(&values, shunt_reader_u8(&values));
        in_order = in_order && u->next != 0 && shunt_type_width(value.type) > 0 &&
                   shunt_str_equal(shunt_store_text(u->store, u->store->series[u->next].name), name);
        if (in_order) {
            u->columns[column] = (usual_column){(uint16_t)offset, (uint8_t)value.type, (uint8_t)value.bytes.len};
            u->roomy_columns += offset + 1 + sizeof(int64_t) <= row->values.len;
        }
        all &= take(u, name, row->time, value);
    }
    u->value_bytes = row->values.len;
    u->names = in_order ? row->names : (shunt_measurements){0};
    if (in_order) {
        u->layout =
            (shunt_hash_str(row->names.packed) + 3 * shunt_hash(u->columns, u->names.count * sizeof *u->columns)) | 1;
    }
    return all;
}

static inline bool take_row(update *u, const shunt_entry *row)
{
    return take_usual_row(u, row) || take_unusual_row(u, row);
}

/* The row with the latest time among those that are not null, or `rows` if all are. */
static uint32_t find_latest(const shunt_entry *tablet, shunt_str nulls)
{
    uint32_t latest = tablet->rows;
    int64_t time = INT64_MIN;
    for (uint32_t row = 0; row < tablet->rows; row++) {
        if (shunt_entry_time(tablet, row) >= time &&
            (nulls.len == 0 || ((uint8_t)nulls.ptr[row / 8] >> row % 8 & 1) == 0)) {
            time = shunt_entry_time(tablet, latest = row);
        }
    }
    return latest;
}

static void take_tablet(update *u, const shunt_entry *tablet)
{
    shunt_reader names = shunt_reader_over(tablet->names.packed), columns = shunt_reader_over(tablet->values),
                 bitmaps = columns;
    for (uint32_t i = 0; i < tablet->names.count; i++) {
        shunt_column_skip(&bitmaps, (uint8_t)tablet->types[i], tablet->rows);
    }
    uint32_t latest = find_latest(tablet, (shunt_str){0});
    u->store->nodes[u->device].layout = 0;
    u->next = u->store->nodes[u->device].first;
    for (uint32_t i = 0; i < tablet->names.count; i++) {
        shunt_type type = (uint8_t)tablet->types[i];
        shunt_str name = shunt_reader_sized(&names), nulls = shunt_bitmap_read(&bitmaps, tablet->rows);
        bool is_null = nulls.len > 0 && ((uint8_t)nulls.ptr[latest / 8] >> latest % 8 & 1) != 0;
        uint32_t row = is_null ? find_latest(tablet, nulls) : latest;
        shunt_column_skip(&columns, type, row);
        if (row < tablet->rows) {
            take(u, name, shunt_entry_time(tablet, row), shunt_value_read(&columns, type));
            shunt_column_skip(&columns, type, tablet->rows - row - 1);
        }
    }
}

/* Of rows with one device and one list of names, in the order of time, the first gives the types and the last the
 * values. The others matter only if it does not give them all. */
static void take_run(update *u, const shunt_entry *first, const shunt_entry *last)
{
    bool all = take_row(u, first);
    if (last > first && (!all || !take_row(u, last))) {
        for (const shunt_entry *row = first + 1; row <= last; row++) {
            take_row(u, row);
        }
    }
}

static bool goes_on(const shunt_entry *row)
{
    return row[1].form != SHUNT_FORM_TABLET && row[1].device.ptr == row->device.ptr &&
           shunt_names_same(row[1].names, row->names) && row[1].labels.ptr == row->labels.ptr &&
           row[1].time >= row->time;
}

static bool has_same_columns(const shunt_entry *entry, const shunt_entry *other)
{
    return shunt_names_same(entry->names, other->names) && entry->labels.ptr == other->labels.ptr &&
           other->form != SHUNT_FORM_LOOSE_ROW && shunt_path_within(entry->device, shunt_table_of(other->device));
}

bool shunt_store_insert(shunt_store *store, const shunt_insert *insert)
{
    update u; /* `columns` is left unset, as most inserts are small */
    memset(&u, 0, offsetof(update, columns));
    u.store = store;
    for (const shunt_entry *entry = insert->entries, *end = entry + insert->count; entry < end; entry++) {
        const shunt_entry *first = entry;
        while (entry->form != SHUNT_FORM_TABLET && entry + 1 < end && goes_on(entry)) {
            entry++;
        }
        bool is_of_table = shunt_is_table_path(entry->device);
        if (is_of_table && (first == insert->entries || !has_same_columns(first, first - 1))) {
            shunt_store_learn_table(store, first);
        }
        /* A client that goes round its devices does so in the order in which they were first seen. */
        const shunt_node *next = u.device < store->node_count ? &store->nodes[u.device + 1] : NULL;
        bool is_next = next != NULL && next->kind == SHUNT_NODE_DEVICE && !next->deleted &&
                       shunt_str_equal(shunt_store_text(store, next->path), entry->device);
        u.device = is_next ? u.device + 1 : shunt_store_open_device(store, entry->device, entry->aligned);
        if (u.device != 0 && entry->form == SHUNT_FORM_TABLET) {
            take_tablet(&u, entry);
        } else if (u.device != 0 && (first < entry || !take_usual_row(&u, entry))) {
            take_run(&u, first, entry);
        }
        u.is_unusual |= u.device == 0;
        if (u.device != 0 && is_of_table) {
            shunt_store_take_attributes(store, u.device, entry);
        }
    }
    shunt_buf_fini(&u.inferred);
    shunt_buf_fini(&u.converted);
    return !u.is_unusual;
}
