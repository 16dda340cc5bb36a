#include "pipe/model/table_builder.h"

#include <assert.h>
#include <stdlib.h>

#include "common/base/array.h"

typedef struct shunt_built_column {
    shunt_type type;
    shunt_buf cells, nulls;
    size_t row_start; /* in `cells` */
} column;

bool shunt_table_builder_add_column(shunt_table_builder *builder, shunt_str name, shunt_type type,
                                    shunt_category category)
{
    assert(builder->rows == 0);
    if (!SHUNT_RESERVE(builder->columns, builder->capacity, builder->count + 1)) {
        return false;
    }
    builder->columns[builder->count++] = (column){.type = type};
    shunt_buf_sized(&builder->names, name);
    shunt_buf_u8(&builder->types, (uint8_t)type);
    shunt_buf_u8(&builder->categories, (uint8_t)category);
    return !builder->names.failed && !builder->types.failed && !builder->categories.failed;
}

void shunt_table_builder_set(shunt_table_builder *builder, size_t index, shunt_str value)
{
    static const char filler[8];
    column *one = &builder->columns[index];
    size_t width = shunt_type_width(one->type);
    shunt_buf_append(&one->cells, value.ptr != NULL ? value.ptr : filler,
                     value.ptr != NULL ? value.len
                     : width > 0       ? width
                                       : 4);
    shunt_bitmap_set(&one->nulls, builder->rows, value.ptr == NULL);
}

void shunt_table_builder_end_row(shunt_table_builder *builder, int64_t time)
{
    for (column *one = builder->columns; one < builder->columns + builder->count; one++) {
        one->row_start = one->cells.len;
    }
    shunt_buf_be64(&builder->times, (uint64_t)time);
    builder->rows++;
}

void shunt_table_builder_drop_row(shunt_table_builder *builder)
{
    for (column *one = builder->columns; one < builder->columns + builder->count; one++) {
        one->cells.len = one->row_start;
    }
}

/* The columns, and then their bitmaps. Absent if memory ran out. */
static shunt_str take_values(shunt_table_builder *builder, shunt_arena *arena)
{
    size_t bitmap_bytes = builder->rows / 8 + 1, cell_bytes = 0;
    bool failed = false;
    for (size_t i = 0; i < builder->count; i++) {
        cell_bytes += builder->columns[i].row_start;
        failed |= builder->columns[i].cells.failed || builder->columns[i].nulls.failed;
    }
    size_t len = cell_bytes + builder->count * (1 + bitmap_bytes);
    char *values = failed ? NULL : shunt_arena_alloc(arena, len + 1, 1), *cells = values;
    for (size_t i = 0; i < builder->count; i++) {
        column *one = &builder->columns[i];
        if (values != NULL && builder->rows > 0) {
            char *flag = values + cell_bytes + i * (1 + bitmap_bytes);
            cells = mempcpy(cells, one->cells.data, one->row_start);
            *flag = 1;
            memcpy(flag + 1, one->nulls.data, SHUNT_MIN(one->nulls.len, bitmap_bytes));
        }
        one->cells.len = one->nulls.len = one->row_start = 0;
    }
    return (shunt_str){values, len};
}

shunt_code shunt_table_builder_finish(shunt_table_builder *builder, shunt_str database, shunt_str table,
                                      shunt_precision precision, shunt_insert *insert, shunt_error *err)
{
    shunt_entry cells = {.names = {shunt_buf_str(&builder->names), (uint32_t)builder->count},
                         .values = take_values(builder, &insert->arena),
                         .times = shunt_arena_copy(&insert->arena, shunt_buf_str(&builder->times)).ptr,
                         .types = builder->types.data,
                         .rows = builder->rows,
                         .form = SHUNT_FORM_TABLET};
    builder->rows = 0;
    builder->times.len = 0;
    if (cells.values.ptr == NULL || cells.times == NULL || builder->times.failed) {
        return shunt_refuse_memory(err);
    }
    return shunt_table_rows_split(&(shunt_table_rows){database, table, cells, builder->categories.data}, precision,
                                  insert, err);
}

void shunt_table_builder_fini(shunt_table_builder *builder)
{
    for (size_t i = 0; i < builder->count; i++) {
        shunt_buf_fini(&builder->columns[i].cells);
        shunt_buf_fini(&builder->columns[i].nulls);
    }
    free(builder->columns);
    shunt_buf_fini(&builder->names);
    shunt_buf_fini(&builder->types);
    shunt_buf_fini(&builder->categories);
    shunt_buf_fini(&builder->times);
    *builder = (shunt_table_builder){0};
}
