#include "pipe/model/point.h"

#include <assert.h>
#include <math.h>

void shunt_held_point_set(shunt_held_point *point, const shunt_rows *rows, size_t column)
{
    const shunt_cell *cell = &rows->cells[column];
    shunt_str device = rows->entry->device;
    shunt_buf *bytes = &point->bytes;
    shunt_buf_clear(bytes);
    shunt_buf_put(bytes, device.ptr, device.len);
    shunt_buf_sized(bytes, cell->name);
    size_t values_at = bytes->len;
    shunt_value_write(bytes, cell->value);
    point->row = (shunt_entry){0};
    if (!bytes->failed) {
        point->row =
            (shunt_entry){.device = {bytes->data, device.len},
                          .names = {{bytes->data + device.len, values_at - device.len}, 1},
                          .values = {bytes->data + values_at, bytes->len - values_at},
                          .time = rows->time,
                          .rows = 1,
                          .points = 1,
                          .form = cell->value.type == SHUNT_TYPE_UNTYPED ? SHUNT_FORM_LOOSE_ROW : SHUNT_FORM_ROW,
                          .aligned = rows->entry->aligned};
    }
}

shunt_cell shunt_held_point_cell(const shunt_held_point *point)
{
    shunt_reader names = shunt_reader_over(point->row.names.packed), values = shunt_reader_over(point->row.values);
    shunt_type type = shunt_reader_u8(&values);
    return (shunt_cell){.name = shunt_reader_sized(&names), .value = shunt_value_read(&values, type)};
}

static bool is_number(shunt_type type)
{
    return type >= SHUNT_TYPE_INT32 && type <= SHUNT_TYPE_DOUBLE;
}

bool shunt_number_convert(shunt_value value, shunt_type to, shunt_buf *out)
{
    if (!is_number(value.type) || !is_number(to)) {
        return false;
    }
    bool from_integer = value.type <= SHUNT_TYPE_INT64;
    int64_t integer = from_integer ? shunt_value_integer(value) : 0;
    double real = from_integer                     ? (double)integer
                  : value.type == SHUNT_TYPE_FLOAT ? shunt_value_float(value)
                                                   : shunt_value_double(value);
    bool is_whole = real >= -0x1p63 && real < 0x1p63 && real == trunc(real);
    bool real_is_exact = !from_integer || (is_whole && (int64_t)real == integer);
    integer = !from_integer && is_whole ? (int64_t)real : integer;
    if (to == SHUNT_TYPE_DOUBLE && real_is_exact) {
        shunt_buf_double(out, real);
    } else if (to == SHUNT_TYPE_FLOAT && real_is_exact &&
               (!isfinite(real) || (fabs(real) <= 0x1.fffffep127 && (float)real == real))) {
        shunt_buf_float(out, (float)real);
    } else if (to == SHUNT_TYPE_INT64 && (from_integer || is_whole)) {
        shunt_buf_be64(out, (uint64_t)integer);
    } else if (to == SHUNT_TYPE_INT32 && (from_integer || is_whole) && integer == (int32_t)integer) {
        shunt_buf_be32(out, (uint32_t)integer);
    } else {
        return false;
    }
    return true;
}

typedef struct column_builder {
    shunt_buf times, nulls;
    shunt_buf values; /* starts with the type's byte, as a row does */
    uint32_t points;
} column_builder;

/* Call it once the row's value, or a null's filler, is in `values`. */
static void end_row(column_builder *column, int64_t time, bool is_null)
{
    shunt_bitmap_set(&column->nulls, column->times.len / 8, is_null);
    shunt_buf_be64(&column->times, (uint64_t)time);
    column->points += !is_null;
}

static bool make_column(const shunt_entry *like, column_builder *column, shunt_arena *arena, shunt_entry *out)
{
    *out = *like;
    out->rows = (uint32_t)(column->times.len / 8);
    out->points = SHUNT_MAX(column->points, out->rows > 0);
    if (column->points < out->rows) {
        shunt_buf_u8(&column->nulls, 0); /* a bitmap of whole bytes has one more */
        shunt_buf_u8(&column->values, 1);
        shunt_buf_put(&column->values, column->nulls.data, column->nulls.failed ? 0 : out->rows / 8 + 1);
    }
    out->times = shunt_arena_copy(arena, shunt_buf_str(&column->times)).ptr;
    out->values = shunt_arena_copy(arena, shunt_buf_str(&column->values));
    bool made = !column->times.failed && !column->values.failed && !column->nulls.failed && out->times != NULL &&
                out->values.ptr != NULL;
    if (made && like->form == SHUNT_FORM_TABLET) {
        out->types = out->values.ptr++;
        out->values.len--;
    }
    shunt_buf_fini(&column->times);
    shunt_buf_fini(&column->nulls);
    shunt_buf_fini(&column->values);
    return made;
}

bool shunt_column_convert(const shunt_entry *column, shunt_type to, shunt_arena *arena, shunt_entry *converted,
                          shunt_entry *rest)
{
    assert(column->names.count == 1);
    shunt_type from = (uint8_t)(column->form == SHUNT_FORM_TABLET ? column->types[0] : column->values.ptr[0]);
    *rest = *column;
    *converted = (shunt_entry){0};
    if (!is_number(from) || !is_number(to)) {
        return true;
    }
    const shunt_value filler = {SHUNT_TYPE_INT32, SHUNT_STR("\0\0\0\0")};
    shunt_rows rows = {0};
    column_builder fits = {0}, others = {0};
    shunt_buf_u8(&fits.values, (uint8_t)to);
    shunt_buf_u8(&others.values, (uint8_t)from);
    bool opened = shunt_rows_open(&rows, column), keeps_nulls = shunt_entry_keeps_null_rows(column);
    while (opened && shunt_rows_next(&rows)) {
        shunt_value value = rows.cells[0].value;
        bool is_null = value.type == SHUNT_TYPE_NULL;
        if (shunt_number_convert(is_null && keeps_nulls ? filler : value, to, &fits.values)) {
            end_row(&fits, rows.time, is_null);
        } else if (!is_null) {
            shunt_buf_put(&others.values, value.bytes.ptr, value.bytes.len);
            end_row(&others, rows.time, false);
        }
    }
    shunt_rows_fini(&rows);
    bool made = make_column(column, &fits, arena, converted);
    return make_column(column, &others, arena, rest) && made && opened;
}
