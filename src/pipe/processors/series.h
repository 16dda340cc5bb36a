/* A processor's state: a record for each series, in the order of last use.
 *
 * A record is a struct whose members all take 8 bytes, so it can be saved without knowing what they mean.
 * Threads: the processor's. */
#ifndef SHUNT_PIPE_PROCESSORS_SERIES_H
#define SHUNT_PIPE_PROCESSORS_SERIES_H

#include "common/base/error.h"
#include "common/base/map.h"
#include "common/base/reader.h"

typedef struct shunt_series {
    struct shunt_series *older, *newer;
    shunt_str path;
    _Alignas(8) char record[]; /* zeroed when the series is new */
} shunt_series;

/* Zero it and set `record_bytes`. */
typedef struct shunt_series_table {
    size_t record_bytes;
    size_t bytes; /* the memory held, the allocator's share included */
    shunt_series *oldest, *newest;
    shunt_map by_path;
} shunt_series_table;

/* Finds or adds a series, and makes it the newest. NULL if memory ran out. */
shunt_series *shunt_series_use(shunt_series_table *table, shunt_str path);
void shunt_series_remove(shunt_series_table *table, shunt_series *series);

/* Leaves the table empty, and ready for use. */
void shunt_series_clear(shunt_series_table *table);

void shunt_series_save(const shunt_series_table *table, shunt_buf *out);

/* Adds the series that the rest of `in` holds, of whose records it has the first `saved_bytes`. Errors:
 * SHUNT_ERR_CORRUPT. */
SHUNT_MUST_CHECK shunt_status shunt_series_load(shunt_series_table *table, size_t saved_bytes, shunt_reader *in,
                                                shunt_error *err);

#endif
