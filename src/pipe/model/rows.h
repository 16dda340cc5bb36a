/* Looking inside an entry: its rows one at a time, and parts of it as entries of their own.
 *
 * Nothing here changes the entry, which must outlive what is read from it. Threads: any; there is no shared state. */
#ifndef SHUNT_PIPE_MODEL_ROWS_H
#define SHUNT_PIPE_MODEL_ROWS_H

#include "pipe/model/insert.h"
#include "pipe/model/table.h"

typedef struct shunt_cell {
    shunt_str name;
    shunt_value value;
    shunt_reader column; /* private */
    shunt_str nulls;     /* private */
} shunt_cell;

/* Zero-initialised, it is ready to be opened, and may be opened again. Bytes that are missing read as nulls. */
typedef struct shunt_rows {
    int64_t time;
    shunt_cell *cells; /* one for each of the entry's names */
    size_t count, capacity;
    const shunt_entry *entry;
    uint32_t next;
} shunt_rows;

/* False if memory ran out. */
bool shunt_rows_open(shunt_rows *rows, const shunt_entry *entry);

/* Sets `time` and `cells` to the next row. False after the last. */
bool shunt_rows_next(shunt_rows *rows);
void shunt_rows_fini(shunt_rows *rows);

/* A part of an entry. */
typedef struct shunt_part {
    const bool *columns;      /* a flag for each of the entry's names; NULL for all */
    shunt_measurements names; /* those names, from shunt_names_select() */
    shunt_span times;
    uint32_t first_row, end_row;
} shunt_part;

static inline shunt_part shunt_part_whole(const shunt_entry *entry)
{
    return (shunt_part){NULL, entry->names, SHUNT_ALL_TIME, 0, entry->rows};
}

static inline bool shunt_span_holds(shunt_span span, int64_t time)
{
    return time >= span.first && time <= span.last;
}

/* A table has a row even if all its fields are null. So some rows of this entry, with all columns, count as at least
 * one point, and are not dropped as empty. */
static inline bool shunt_entry_keeps_null_rows(const shunt_entry *entry)
{
    return entry->form == SHUNT_FORM_TABLET && shunt_is_table_path(entry->device);
}

/* Both make their result in the arena, and return false if memory ran out. The result may have no points. */
bool shunt_names_select(shunt_measurements names, const bool *columns, shunt_arena *arena, shunt_measurements *out);
bool shunt_entry_select(const shunt_entry *entry, const shunt_part *part, shunt_arena *arena, shunt_entry *out);

/* Likewise. The second part has the later half of the rows, or the columns from `first` up to `end`. */
bool shunt_entry_split_rows(const shunt_entry *entry, shunt_arena *arena, shunt_entry parts[2]);
bool shunt_entry_split_columns(const shunt_entry *entry, size_t first, size_t end, shunt_arena *arena,
                               shunt_entry parts[2]);

#endif
