#include "pipe/core/row_filter.h"

#include <stdlib.h>

#include "pipe/model/table.h"

void shunt_row_filter_fini(shunt_row_filter *filter)
{
    free(filter->columns);
    shunt_buf_fini(&filter->table);
    shunt_rows_fini(&filter->rows);
    *filter = (shunt_row_filter){.pattern = filter->pattern};
}

/* A pipe takes a table whole or not at all. */
static bool look_at_table(shunt_row_filter *filter, shunt_str device)
{
    if (filter->table.len == 0 || !shunt_path_within(device, (shunt_str){filter->table.data, filter->table.len})) {
        shunt_str table = shunt_table_of(device);
        shunt_buf_clear(&filter->table);
        shunt_buf_append(&filter->table, table.ptr, table.len);
        filter->table_reach = shunt_pattern_bind(filter->pattern, table, &(shunt_binding){0});
    }
    filter->device = (shunt_str){0};
    filter->reach = filter->table_reach;
    return !filter->table.failed;
}

static bool look_at(shunt_row_filter *filter, const shunt_entry *entry)
{
    if (shunt_is_table_path(entry->device)) {
        return look_at_table(filter, entry->device);
    }
    if (!shunt_str_equal(entry->device, filter->device)) {
        shunt_binding binding;
        filter->device = entry->device;
        filter->reach = shunt_pattern_bind(filter->pattern, entry->device, &binding);
        if (filter->reach == SHUNT_REACH_SOME && memcmp(&binding, &filter->binding, sizeof binding) != 0) {
            filter->binding = binding;
            filter->names = (shunt_measurements){0};
        }
    }
    if (filter->reach != SHUNT_REACH_SOME || shunt_names_same(entry->names, filter->names)) {
        return true;
    }
    if (!SHUNT_RESERVE(filter->columns, filter->capacity, entry->names.count)) {
        return false;
    }
    filter->names = entry->names;
    filter->cut_names = (shunt_measurements){0};
    filter->taken = 0;
    shunt_reader in = shunt_reader_over(entry->names.packed);
    for (uint32_t i = 0; i < entry->names.count; i++) {
        filter->columns[i] = shunt_binding_takes(filter->pattern, &filter->binding, shunt_reader_sized(&in));
        filter->taken += filter->columns[i];
    }
    return true;
}

static uint32_t rows_within(const shunt_entry *entry, shunt_span times)
{
    if (shunt_is_all_time(times)) {
        return entry->rows;
    }
    uint32_t count = 0;
    for (uint32_t row = 0; row < entry->rows; row++) {
        count += shunt_span_holds(times, shunt_entry_time(entry, row));
    }
    return count;
}

bool shunt_row_filter_count(shunt_row_filter *filter, const shunt_entry *entry, shunt_span times, uint32_t *points)
{
    *points = 0;
    if (!look_at(filter, entry)) {
        return false;
    }
    bool all = filter->reach == SHUNT_REACH_ALL;
    uint32_t columns = all ? entry->names.count : filter->reach == SHUNT_REACH_SOME ? filter->taken : 0;
    uint32_t rows = columns > 0 ? rows_within(entry, times) : 0, cells = entry->rows * entry->names.count;
    if (rows == 0 || entry->points == cells || rows * columns == cells) {
        *points = SHUNT_MIN(rows * columns, entry->points);
        return true;
    }
    if (!shunt_rows_open(&filter->rows, entry)) {
        return false;
    }
    while (shunt_rows_next(&filter->rows)) {
        for (size_t i = 0; i < filter->rows.count && shunt_span_holds(times, filter->rows.time); i++) {
            *points += (all || filter->columns[i]) && filter->rows.cells[i].value.type != SHUNT_TYPE_NULL;
        }
    }
    *points = SHUNT_MAX(*points, shunt_entry_keeps_null_rows(entry));
    return true;
}

static bool cut_entry(shunt_row_filter *filter, shunt_span times, shunt_arena *arena, shunt_entry *entry)
{
    shunt_part part = shunt_part_whole(entry);
    part.times = times;
    if (filter->reach == SHUNT_REACH_SOME) {
        if (filter->cut_names.count == 0 &&
            !shunt_names_select(entry->names, filter->columns, arena, &filter->cut_names)) {
            return false;
        }
        part.columns = filter->columns;
        part.names = filter->cut_names;
    }
    return shunt_entry_select(entry, &part, arena, entry);
}

bool shunt_row_filter_apply(shunt_row_filter *filter, shunt_span times, shunt_insert *insert)
{
    size_t kept = 0;
    bool takes_tree = shunt_is_all_time(times) && shunt_pattern_takes_whole_tree(filter->pattern);
    insert->points = 0;
    shunt_row_filter_reset(filter);
    for (size_t i = 0; i < insert->count; i++) {
        shunt_entry *entry = &insert->entries[i];
        uint32_t points = entry->points;
        if ((!takes_tree || shunt_is_table_path(entry->device)) &&
            !shunt_row_filter_count(filter, entry, times, &points)) {
            return false;
        }
        bool is_whole = points == entry->points && rows_within(entry, times) == entry->rows;
        if (points > 0 && !is_whole && !cut_entry(filter, times, &insert->arena, entry)) {
            return false;
        }
        insert->points += points;
        if (points > 0 && kept++ != i) {
            insert->entries[kept - 1] = *entry;
        }
    }
    insert->count = kept;
    return true;
}

void shunt_creation_cut(shunt_creation *creation, const shunt_pattern *pattern)
{
    size_t kept = 0;
    for (size_t i = 0; i < creation->count; i++) {
        shunt_schema_item item = creation->items[i];
        if (creation->kind == SHUNT_SCHEMA_DATABASE
                ? shunt_pattern_reaches_below(pattern, item.path)
                : shunt_pattern_matches(pattern, item.path.ptr, item.path.len, item.name.ptr, item.name.len)) {
            creation->items[kept++] = item;
        }
    }
    creation->count = kept;
}
