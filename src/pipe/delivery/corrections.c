#include "pipe/delivery/corrections.h"

enum { MAP_BYTES_FOR_A_POINT = 56 };

void shunt_corrections_fini(shunt_corrections *corrections)
{
    shunt_map_fini(&corrections->points);
    shunt_arena_fini(&corrections->keys);
    shunt_arena_fini(&corrections->parts);
    shunt_buf_fini(&corrections->key);
    shunt_rows_fini(&corrections->rows);
    *corrections = (shunt_corrections){0};
}

/* The last record that has corrected a cell of the row at hand, or NULL. It leaves the cell's key in `key`. */
static uint64_t *find(shunt_corrections *c, const void *device, size_t column)
{
    shunt_str name = c->rows.cells[column].name;
    shunt_buf_clear(&c->key);
    shunt_buf_be64(&c->key, (uintptr_t)device);
    shunt_buf_be64(&c->key, (uint64_t)c->rows.time);
    shunt_buf_append(&c->key, name.ptr, name.len);
    return c->key.failed ? NULL : shunt_map_get(&c->points, shunt_buf_str(&c->key));
}

static bool add_cell(shunt_corrections *c, const void *device, size_t column, uint64_t record)
{
    uint64_t *last = find(c, device, column);
    if (last == NULL) {
        if (c->key.failed || c->bytes >= SHUNT_MAX_CORRECTION_BYTES) {
            return false;
        }
        shunt_str key = shunt_arena_copy(&c->keys, shunt_buf_str(&c->key));
        last = shunt_arena_alloc(&c->keys, 1, sizeof *last);
        if (key.ptr == NULL || last == NULL || !shunt_map_put(&c->points, key, last)) {
            return false;
        }
        c->bytes += key.len + MAP_BYTES_FOR_A_POINT;
    }
    *last = c->last_record = record;
    return true;
}

bool shunt_corrections_add(shunt_corrections *corrections, const void *device, const shunt_entry *entry, int64_t until,
                           uint64_t record)
{
    shunt_rows *rows = &corrections->rows;
    bool fits = shunt_rows_open(rows, entry);
    while (fits && shunt_rows_next(rows)) {
        for (size_t column = 0; column < rows->count && rows->time <= until && fits; column++) {
            fits = rows->cells[column].value.type == SHUNT_TYPE_NULL || add_cell(corrections, device, column, record);
        }
    }
    return fits;
}

/* Sets a flag for each cell of the row at hand that stays. Returns how many do. */
static size_t choose_cells(shunt_corrections *c, const void *device, uint64_t record, bool *stays)
{
    size_t count = 0;
    for (size_t column = 0; column < c->rows.count; column++) {
        const uint64_t *last = find(c, device, column);
        stays[column] = last == NULL || *last <= record;
        count += stays[column];
    }
    return count;
}

typedef struct sifting {
    const shunt_entry *entry;
    shunt_arena *arena;
    bool (*take)(void *context, const shunt_entry *part);
    void *context;
} sifting;

/* NULL stands for all columns. */
static bool hand_on(const sifting *s, uint32_t first_row, uint32_t end_row, const bool *columns)
{
    shunt_part part = {columns, s->entry->names, SHUNT_ALL_TIME, first_row, end_row};
    shunt_entry made;
    if (first_row == end_row) {
        return true;
    }
    return (columns == NULL || shunt_names_select(s->entry->names, columns, s->arena, &part.names)) &&
           shunt_entry_select(s->entry, &part, s->arena, &made) && (made.points == 0 || s->take(s->context, &made));
}

bool shunt_corrections_sift(shunt_corrections *corrections, const void *device, const shunt_entry *entry,
                            uint64_t record, bool (*take)(void *context, const shunt_entry *part), void *context)
{
    shunt_corrections *c = corrections;
    sifting s = {entry, &c->parts, take, context};
    shunt_arena_reset(&c->parts);
    bool *stays = shunt_arena_alloc(&c->parts, entry->names.count, sizeof *stays);
    bool fits = stays != NULL && shunt_rows_open(&c->rows, entry);
    uint32_t first_whole = 0;
    for (uint32_t row = 0; fits && shunt_rows_next(&c->rows); row++) {
        size_t staying = choose_cells(c, device, record, stays);
        if (staying < entry->names.count) {
            fits = hand_on(&s, first_whole, row, NULL) && (staying == 0 || hand_on(&s, row, row + 1, stays));
            first_whole = row + 1;
        }
    }
    return fits && (first_whole == 0 ? take(context, entry) : hand_on(&s, first_whole, entry->rows, NULL));
}
