/* Gathers a table's rows cell by cell, for the ways in that get them as text: INSERT, REST and CSV.
 *
 * A lack of memory is remembered, and reported by the last step. Threads: a builder belongs to one. */
#ifndef SHUNT_PIPE_MODEL_TABLE_BUILDER_H
#define SHUNT_PIPE_MODEL_TABLE_BUILDER_H

#include "pipe/model/table_rows.h"

/* Zero-initialised, it has no columns. They are all added before the first cell. */
typedef struct shunt_table_builder {
    struct shunt_built_column *columns;
    size_t count, capacity;
    uint32_t rows;
    shunt_buf names, types, categories, times;
} shunt_table_builder;

/* The name is as a client would write it. False if memory ran out. */
bool shunt_table_builder_add_column(shunt_table_builder *builder, shunt_str name, shunt_type type,
                                    shunt_category category);
/* Gives a column its value for the row at hand, in the wire form of its type. Absent stands for null. */
void shunt_table_builder_set(shunt_table_builder *builder, size_t index, shunt_str value);
/* Once each column has its value, the row is kept or dropped. */
void shunt_table_builder_end_row(shunt_table_builder *builder, int64_t time);
void shunt_table_builder_drop_row(shunt_table_builder *builder);
/* As shunt_table_rows_split(), with all memory in the insert's arena. The builder is left with its columns, and no
 * rows. */
SHUNT_MUST_CHECK shunt_code shunt_table_builder_finish(shunt_table_builder *builder, shunt_str database,
                                                       shunt_str table, shunt_precision precision, shunt_insert *insert,
                                                       shunt_error *err);
void shunt_table_builder_fini(shunt_table_builder *builder);

#endif
