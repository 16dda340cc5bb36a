/* Rows of a table as IoTDB's requests hold them, with tags and attributes as columns; and the way from those to
 * entries, and back. Every way into the gateway ends in shunt_table_rows_split().
 *
 * Invariant: both ways keep each device's rows in their order. Threads: any; there is no shared state. */
#ifndef SHUNT_PIPE_MODEL_TABLE_ROWS_H
#define SHUNT_PIPE_MODEL_TABLE_ROWS_H

#include "pipe/model/insert.h"
#include "pipe/model/table.h"

typedef struct shunt_table_rows {
    shunt_str database, table; /* as they are written; an empty database is refused as "not specified" */
    /* A ROW or a TABLET with all columns but the time, under their names as they are written. Its device, labels,
     * points and alignment are not read. A row's values have types, or are null. */
    shunt_entry cells;
    const char *categories; /* a shunt_category for each of its names */
} shunt_table_rows;

/* Checks the rows, and adds an entry for each run of them that has the same tags and attributes, and rising times. The
 * entries point into the insert's arena and into the cells' times and values. After a refusal the insert is as it was.
 */
SHUNT_MUST_CHECK shunt_code shunt_table_rows_split(const shunt_table_rows *rows, shunt_precision precision,
                                                   shunt_insert *insert, shunt_error *err);

/* At most how many bytes the time, the tags and the attributes add to each of an entry's rows in such a tablet. */
static inline size_t shunt_table_row_bytes(const shunt_entry *entry)
{
    return 8 + entry->device.len + entry->labels.len;
}

/* Takes a tablet, which is valid only during the call, and the path of its table. Returns false to stop. */
typedef bool shunt_tablet_taker(void *context, shunt_str table_path, const shunt_table_rows *tablet);

/* Joins entries of the table model into few tablets, each of which has one list of columns and, for each device, rising
 * times if the entries have. False if memory ran out, or the taker stopped. */
bool shunt_table_rows_join(const shunt_entry *entries, size_t count, shunt_tablet_taker *take, void *context);

#endif
