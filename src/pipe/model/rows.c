#include "pipe/model/rows.h"

#include <assert.h>
#include <stdlib.h>

static bool is_null(shunt_str bitmap, uint32_t row)
{
    return bitmap.len > 0 && ((uint8_t)bitmap.ptr[row / 8] >> row % 8 & 1) != 0;
}

bool shunt_rows_open(shunt_rows *rows, const shunt_entry *entry)
{
    if (!SHUNT_RESERVE(rows->cells, rows->capacity, entry->names.count)) {
        return false;
    }
    rows->count = entry->names.count;
    rows->entry = entry;
    rows->next = 0;
    shunt_reader names = shunt_reader_over(entry->names.packed);
    for (size_t i = 0; i < rows->count; i++) {
        rows->cells[i].name = shunt_reader_sized(&names);
    }
    if (entry->form == SHUNT_FORM_TABLET) {
        shunt_reader in = shunt_reader_over(entry->values);
        for (size_t i = 0; i < rows->count; i++) {
            rows->cells[i].column = in;
            shunt_column_skip(&in, (uint8_t)entry->types[i], entry->rows);
        }
        for (size_t i = 0; i < rows->count; i++) {
            rows->cells[i].nulls = shunt_bitmap_read(&in, entry->rows);
        }
    }
    return true;
}

bool shunt_rows_next(shunt_rows *rows)
{
    const shunt_entry *entry = rows->entry;
    if (rows->next == entry->rows) {
        return false;
    }
    uint32_t row = rows->next++;
    rows->time = shunt_entry_time(entry, row);
    shunt_reader in = shunt_reader_over(entry->values);
    for (size_t i = 0; i < rows->count; i++) {
        shunt_cell *cell = &rows->cells[i];
        if (entry->form != SHUNT_FORM_TABLET) {
            cell->value = shunt_value_read(&in, shunt_reader_u8(&in));
            continue;
        }
        cell->value = shunt_value_read(&cell->column, (uint8_t)entry->types[i]);
        if (is_null(cell->nulls, row)) {
            cell->value.type = SHUNT_TYPE_NULL;
        }
    }
    return true;
}

void shunt_rows_fini(shunt_rows *rows)
{
    free(rows->cells);
    *rows = (shunt_rows){0};
}

/* Each selection below runs twice: without memory, to learn the size, and then to fill exactly that. */
typedef struct output {
    char *bytes;
    size_t len;
} output;

static void emit(output *out, shunt_str bytes)
{
    if (out->bytes != NULL) {
        memcpy(out->bytes + out->len, bytes.ptr, bytes.len);
    }
    out->len += bytes.len;
}

static bool allocate(output *out, shunt_arena *arena)
{
    *out = (output){shunt_arena_alloc(arena, out->len, 1), 0};
    return out->bytes != NULL;
}

static uint32_t select_names(shunt_measurements names, const bool *columns, output *out)
{
    uint32_t count = 0;
    shunt_reader in = shunt_reader_over(names.packed);
    for (uint32_t column = 0; column < names.count; column++) {
        const char *start = in.at;
        shunt_reader_sized(&in);
        if (columns[column]) {
            emit(out, shunt_reader_since(&in, start));
            count++;
        }
    }
    return count;
}

bool shunt_names_select(shunt_measurements names, const bool *columns, shunt_arena *arena, shunt_measurements *out)
{
    output packed = {0};
    select_names(names, columns, &packed);
    if (!allocate(&packed, arena)) {
        return false;
    }
    out->count = select_names(names, columns, &packed);
    out->packed = (shunt_str){packed.bytes, packed.len};
    return true;
}

static bool takes_column(const shunt_part *part, uint32_t column)
{
    return part->columns == NULL || part->columns[column];
}

static bool takes_row(const shunt_part *part, const shunt_entry *entry, uint32_t row)
{
    return row >= part->first_row && row < part->end_row && shunt_span_holds(part->times, shunt_entry_time(entry, row));
}

/* These two return the number of points. */
static uint32_t select_row(const shunt_entry *row, const shunt_part *part, output *out)
{
    uint32_t points = 0;
    shunt_reader in = shunt_reader_over(row->values);
    for (uint32_t column = 0; column < row->names.count; column++) {
        const char *start = in.at;
        shunt_value value = shunt_value_read(&in, shunt_reader_u8(&in));
        if (takes_column(part, column)) {
            emit(out, shunt_reader_since(&in, start));
            points += value.type != SHUNT_TYPE_NULL;
        }
    }
    return points;
}

static uint32_t select_bitmap(const shunt_entry *tablet, const shunt_part *part, shunt_str bitmap, output *out)
{
    uint32_t taken = 0, nulls = 0;
    char bits = 0;
    for (uint32_t row = part->first_row; row < part->end_row; row++) {
        if (takes_row(part, tablet, row)) {
            nulls += is_null(bitmap, row);
            bits = (char)(bits | is_null(bitmap, row) << taken % 8);
            if (++taken % 8 == 0) {
                emit(out, (shunt_str){&bits, 1});
                bits = 0;
            }
        }
    }
    emit(out, (shunt_str){&bits, 1});
    return taken - nulls;
}

static void select_column(const shunt_entry *tablet, const shunt_part *part, shunt_type type, shunt_reader in,
                          output *out)
{
    shunt_column_skip(&in, type, part->first_row);
    for (uint32_t row = part->first_row; row < part->end_row; row++) {
        const char *start = in.at;
        shunt_value_read(&in, type);
        if (takes_row(part, tablet, row)) {
            emit(out, shunt_reader_since(&in, start));
        }
    }
}

static uint32_t select_columns(const shunt_entry *tablet, const shunt_part *part, uint32_t rows, output *out)
{
    shunt_reader in = shunt_reader_over(tablet->values);
    for (uint32_t column = 0; column < tablet->names.count; column++) {
        shunt_type type = (uint8_t)tablet->types[column];
        shunt_reader start = in;
        shunt_column_skip(&in, type, tablet->rows);
        if (takes_column(part, column) && rows == tablet->rows) {
            emit(out, shunt_reader_since(&in, start.at));
        } else if (takes_column(part, column)) {
            select_column(tablet, part, type, start, out);
        }
    }
    if (in.left == 0) {
        return rows * part->names.count;
    }
    uint32_t points = 0;
    for (uint32_t column = 0; column < tablet->names.count; column++) {
        shunt_str bitmap = shunt_bitmap_read(&in, tablet->rows);
        if (takes_column(part, column)) {
            emit(out, (shunt_str){bitmap.len > 0 ? "\1" : "", 1});
            points += bitmap.len > 0 ? select_bitmap(tablet, part, bitmap, out) : rows;
        }
    }
    return points;
}

/* Lays out the times, the types and the values, one after the other. */
static void select_tablet(const shunt_entry *tablet, const shunt_part *part, output *bytes, shunt_entry *out)
{
    for (uint32_t row = part->first_row; row < part->end_row; row++) {
        if (takes_row(part, tablet, row)) {
            emit(bytes, (shunt_str){tablet->times + (size_t)row * 8, 8});
        }
    }
    out->rows = (uint32_t)(bytes->len / 8);
    for (uint32_t column = 0; column < tablet->names.count; column++) {
        if (takes_column(part, column)) {
            emit(bytes, (shunt_str){tablet->types + column, 1});
        }
    }
    out->points = select_columns(tablet, part, out->rows, bytes);
}

bool shunt_entry_select(const shunt_entry *entry, const shunt_part *part, shunt_arena *arena, shunt_entry *out)
{
    assert(part->first_row <= part->end_row && part->end_row <= entry->rows);
    shunt_entry made = *entry;
    made.names = part->names;
    output bytes = {0};
    if (entry->form == SHUNT_FORM_TABLET) {
        select_tablet(entry, part, &bytes, &made);
        if (!allocate(&bytes, arena)) {
            return false;
        }
        select_tablet(entry, part, &bytes, &made);
        made.times = bytes.bytes;
        made.types = made.times + (size_t)made.rows * 8;
        made.values.ptr = made.types + made.names.count;
        made.values.len = bytes.len - (size_t)(made.values.ptr - bytes.bytes);
        if (made.points == 0 && made.rows > 0 && part->columns == NULL && shunt_entry_keeps_null_rows(entry)) {
            made.points = SHUNT_MIN(entry->points, 1);
        }
    } else if (!takes_row(part, entry, 0)) {
        made.points = 0;
    } else if (part->columns != NULL) {
        select_row(entry, part, &bytes);
        if (!allocate(&bytes, arena)) {
            return false;
        }
        made.points = select_row(entry, part, &bytes);
        made.values = (shunt_str){bytes.bytes, bytes.len};
    }
    assert(made.points <= entry->points);
    *out = made;
    return true;
}

bool shunt_entry_split_rows(const shunt_entry *entry, shunt_arena *arena, shunt_entry parts[2])
{
    shunt_part earlier = shunt_part_whole(entry), later = earlier;
    earlier.end_row = later.first_row = entry->rows / 2;
    return shunt_entry_select(entry, &earlier, arena, &parts[0]) && shunt_entry_select(entry, &later, arena, &parts[1]);
}

bool shunt_entry_split_columns(const shunt_entry *entry, size_t first, size_t end, shunt_arena *arena,
                               shunt_entry parts[2])
{
    for (int side = 0; side < 2; side++) {
        bool *columns = shunt_arena_alloc(arena, entry->names.count, sizeof *columns);
        for (size_t i = 0; columns != NULL && i < entry->names.count; i++) {
            columns[i] = (i >= first && i < end) == (side == 1);
        }
        shunt_part part = shunt_part_whole(entry);
        part.columns = columns;
        if (columns == NULL || !shunt_names_select(entry->names, columns, arena, &part.names) ||
            !shunt_entry_select(entry, &part, arena, &parts[side])) {
            return false;
        }
    }
    if (parts[0].points + parts[1].points == 0 && shunt_entry_keeps_null_rows(entry)) {
        parts[parts[0].names.count == 0].points = entry->points;
    }
    return true;
}
