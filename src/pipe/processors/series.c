#include "pipe/processors/series.h"

#include <assert.h>
#include <stdlib.h>

/* What the allocator and a half-full map add for each series. */
enum { OVERHEAD_BYTES = 64 };

static size_t own_bytes(const shunt_series_table *table, shunt_str path)
{
    return sizeof(shunt_series) + table->record_bytes + path.len;
}

static void unlink_series(shunt_series_table *table, shunt_series *series)
{
    *(series->older != NULL ? &series->older->newer : &table->oldest) = series->newer;
    *(series->newer != NULL ? &series->newer->older : &table->newest) = series->older;
}

static shunt_series *add(shunt_series_table *table, shunt_str path)
{
    assert(table->record_bytes % 8 == 0);
    shunt_series *series = calloc(1, own_bytes(table, path));
    if (series == NULL) {
        return NULL;
    }
    series->path = (shunt_str){memcpy(series->record + table->record_bytes, path.ptr, path.len), path.len};
    if (!shunt_map_put(&table->by_path, series->path, series)) {
        free(series);
        return NULL;
    }
    table->bytes += own_bytes(table, path) + OVERHEAD_BYTES;
    return series;
}

shunt_series *shunt_series_use(shunt_series_table *table, shunt_str path)
{
    shunt_series *series = shunt_map_get(&table->by_path, path);
    if (series != NULL) {
        unlink_series(table, series);
    } else if ((series = add(table, path)) == NULL) {
        return NULL;
    }
    series->older = table->newest;
    series->newer = NULL;
    *(table->newest != NULL ? &table->newest->newer : &table->oldest) = series;
    table->newest = series;
    return series;
}

void shunt_series_remove(shunt_series_table *table, shunt_series *series)
{
    unlink_series(table, series);
    shunt_map_remove(&table->by_path, series->path);
    table->bytes -= own_bytes(table, series->path) + OVERHEAD_BYTES;
    free(series);
}

void shunt_series_clear(shunt_series_table *table)
{
    for (size_t i = 0; i < table->by_path.count; i++) {
        free(table->by_path.entries[i].value);
    }
    shunt_map_fini(&table->by_path);
    *table = (shunt_series_table){.record_bytes = table->record_bytes};
}

void shunt_series_save(const shunt_series_table *table, shunt_buf *out)
{
    shunt_buf_be64(out, table->by_path.count);
    for (const shunt_series *series = table->oldest; series != NULL; series = series->newer) {
        shunt_buf_sized(out, series->path);
        for (size_t at = 0; at < table->record_bytes; at += 8) {
            uint64_t member;
            memcpy(&member, series->record + at, 8);
            shunt_buf_be64(out, member);
        }
    }
}

shunt_status shunt_series_load(shunt_series_table *table, size_t saved_bytes, shunt_reader *in, shunt_error *err)
{
    for (uint64_t left = shunt_reader_be64(in); left > 0 && !in->failed; left--) {
        shunt_series *series = shunt_series_use(table, shunt_reader_sized(in));
        if (series == NULL) {
            return shunt_fail_memory(err);
        }
        for (size_t at = 0; at < saved_bytes; at += 8) {
            memcpy(series->record + at, &(uint64_t){shunt_reader_be64(in)}, 8);
        }
    }
    if (in->failed || in->left > 0) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "the processor's saved state is %s",
                          in->failed ? "cut short" : "followed by other bytes");
    }
    return SHUNT_OK;
}
