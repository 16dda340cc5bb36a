#include "pipe/catalogue/last_values.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/calendar.h"
#include "pipe/catalogue/schema.h"
#include "pipe/catalogue/tables.h"

enum { REMEMBERED_NAMES = 256 };

typedef struct update {
    shunt_store *store;
    uint32_t device;
    uint32_t next; /* the series that the next name most likely stands for */
    shunt_buf inferred, converted;
    /* The last list of names that stood for a device's first series in their order, and where the pool has each. */
    shunt_measurements names;
    uint32_t places[REMEMBERED_NAMES];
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

static bool parse_date(shunt_str text, shunt_buf *out)
{
    int64_t ms;
    if (text.len != sizeof "2024-02-29" - 1 || text.ptr[4] != '-' ||
        !shunt_time_parse(text, &(shunt_time_context){0}, &ms)) {
        return false;
    }
    shunt_civil day = shunt_civil_from_ms(ms);
    shunt_buf_be32(out, (uint32_t)(day.year * 10000 + day.month * 100 + day.day));
    return true;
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
        return inferred.type == SHUNT_TYPE_TEXT && parse_date(inferred.bytes, out);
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

/* Most rows are numbers, with the names of the row before. False if this is not one; it may then be partly taken. */
static bool take_usual_row(const update *u, const shunt_entry *row)
{
    shunt_known_series *all = u->store->series;
    shunt_reader values = shunt_reader_over(row->values);
    uint32_t id = u->store->nodes[u->device].first, column = 0;
    for (; column < row->names.count && id != 0; id = all[id].next, column++) {
        shunt_known_series *series = &all[id];
        size_t width = shunt_type_width(series->type);
        if (series->name != u->places[column] || series->state != SHUNT_SERIES_KNOWN || width == 0 ||
            width >= values.left || (uint8_t)values.at[0] != series->type || row->time < series->time) {
            return false;
        }
        series->time = row->time;
        if (values.left >
            sizeof series->value.bytes) { /* a fixed size needs no call, and what follows the value does no harm */
            memcpy(series->value.bytes, values.at + 1, sizeof series->value.bytes);
        } else {
            memcpy(series->value.bytes, values.at + 1, width);
        }
        shunt_reader_take(&values, 1 + width);
    }
    return column == row->names.count;
}

/* Returns whether every value was taken. */
static bool take_row(update *u, const shunt_entry *row)
{
    if (shunt_names_same(row->names, u->names) && take_usual_row(u, row)) {
        return true;
    }
    shunt_reader names = shunt_reader_over(row->names.packed), values = shunt_reader_over(row->values);
    bool all = true, in_order = row->names.count <= REMEMBERED_NAMES;
    u->next = u->store->nodes[u->device].first;
    for (uint32_t column = 0; column < row->names.count; column++) {
        shunt_str name = shunt_reader_sized(&names);
        in_order = in_order && u->next != 0 &&
                   shunt_str_equal(shunt_store_text(u->store, u->store->series[u->next].name), name);
        if (in_order) {
            u->places[column] = u->store->series[u->next].name;
        }
        all &= take(u, name, row->time, shunt_value_read(&values, shunt_reader_u8(&values)));
    }
    u->names = in_order ? row->names : (shunt_measurements){0};
    return all;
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

void shunt_store_insert(shunt_store *store, const shunt_insert *insert)
{
    update u; /* `places` is left unset, as most inserts are small */
    memset(&u, 0, offsetof(update, places));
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
        } else if (u.device != 0) {
            take_run(&u, first, entry);
        }
        if (u.device != 0 && is_of_table) {
            shunt_store_take_attributes(store, u.device, entry);
        }
    }
    shunt_buf_fini(&u.inferred);
    shunt_buf_fini(&u.converted);
}
