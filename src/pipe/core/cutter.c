#include "pipe/core/cutter.h"

#include <stdlib.h>

void shunt_cutter_fini(shunt_cutter *cutter)
{
    free(cutter->columns);
    shunt_rows_fini(&cutter->rows);
    *cutter = (shunt_cutter){.pattern = cutter->pattern};
}

static bool look_at(shunt_cutter *cutter, const shunt_entry *entry)
{
    if (!shunt_str_equal(entry->device, cutter->device)) {
        shunt_binding binding;
        cutter->device = entry->device;
        cutter->reach = shunt_pattern_bind(cutter->pattern, entry->device, &binding);
        if (cutter->reach == SHUNT_REACH_SOME && memcmp(&binding, &cutter->binding, sizeof binding) != 0) {
            cutter->binding = binding;
            cutter->names = (shunt_measurements){0};
        }
    }
    if (cutter->reach != SHUNT_REACH_SOME || shunt_names_same(entry->names, cutter->names)) {
        return true;
    }
    if (!SHUNT_RESERVE(cutter->columns, cutter->capacity, entry->names.count)) {
        return false;
    }
    cutter->names = entry->names;
    cutter->cut_names = (shunt_measurements){0};
    cutter->taken = 0;
    shunt_reader in = shunt_reader_over(entry->names.packed);
    for (uint32_t i = 0; i < entry->names.count; i++) {
        cutter->columns[i] = shunt_binding_takes(cutter->pattern, &cutter->binding, shunt_reader_sized(&in));
        cutter->taken += cutter->columns[i];
    }
    return true;
}

static uint32_t rows_within(const shunt_entry *entry, shunt_span times)
{
    if (times.first == INT64_MIN && times.last == INT64_MAX) {
        return entry->rows;
    }
    uint32_t count = 0;
    for (uint32_t row = 0; row < entry->rows; row++) {
        count += shunt_span_holds(times, shunt_entry_time(entry, row));
    }
    return count;
}

bool shunt_cutter_count(shunt_cutter *cutter, const shunt_entry *entry, shunt_span times, uint32_t *points)
{
    *points = 0;
    if (!look_at(cutter, entry)) {
        return false;
    }
    bool all = cutter->reach == SHUNT_REACH_ALL;
    uint32_t columns = all ? entry->names.count : cutter->reach == SHUNT_REACH_SOME ? cutter->taken : 0;
    uint32_t rows = columns > 0 ? rows_within(entry, times) : 0, cells = entry->rows * entry->names.count;
    if (rows == 0 || entry->points == cells || rows * columns == cells) {
        *points = SHUNT_MIN(rows * columns, entry->points);
        return true;
    }
    if (!shunt_rows_open(&cutter->rows, entry)) {
        return false;
    }
    while (shunt_rows_next(&cutter->rows)) {
        for (size_t i = 0; i < cutter->rows.count && shunt_span_holds(times, cutter->rows.time); i++) {
            *points += (all || cutter->columns[i]) && cutter->rows.cells[i].value.type != SHUNT_TYPE_NULL;
        }
    }
    return true;
}

static bool cut_entry(shunt_cutter *cutter, shunt_span times, shunt_arena *arena, shunt_entry *entry)
{
    shunt_part part = shunt_part_whole(entry);
    part.times = times;
    if (cutter->reach == SHUNT_REACH_SOME) {
        if (cutter->cut_names.count == 0 &&
            !shunt_names_select(entry->names, cutter->columns, arena, &cutter->cut_names)) {
            return false;
        }
        part.columns = cutter->columns;
        part.names = cutter->cut_names;
    }
    return shunt_entry_select(entry, &part, arena, entry);
}

bool shunt_cutter_cut(shunt_cutter *cutter, shunt_span times, shunt_insert *insert)
{
    size_t kept = 0;
    insert->points = 0;
    shunt_cutter_forget(cutter);
    for (size_t i = 0; i < insert->count; i++) {
        shunt_entry *entry = &insert->entries[i];
        uint32_t points;
        if (!shunt_cutter_count(cutter, entry, times, &points) ||
            (points > 0 && points < entry->points && !cut_entry(cutter, times, &insert->arena, entry))) {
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
