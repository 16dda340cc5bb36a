#include "pipe/delivery/probes.h"

#include <stdlib.h>

#include "common/base/hash.h"

enum { MAX_TRIED = 1 << 18, LARGE_VALUE_BYTES = 16 << 10 };

static uint64_t kind_of(const shunt_probes *probes, size_t column)
{
    const shunt_cell *cell = &probes->rows.cells[column];
    uint64_t parts[4] = {shunt_hash_str(probes->rows.entry->device)};
    if (probes->by_series) {
        parts[1] = shunt_hash_str(cell->name);
        parts[2] = (uint64_t)(probes->rows.time / probes->week);
        parts[3] = 2 * cell->value.type + (cell->value.bytes.len > LARGE_VALUE_BYTES);
    }
    return shunt_hash(parts, sizeof parts);
}

static void consider_cell(shunt_probes *probes, size_t column, bool *has_room)
{
    uint64_t kind = kind_of(probes, column);
    shunt_probe lookup = shunt_index_probe(&probes->tried, kind);
    if (probes->rows.cells[column].value.type == SHUNT_TYPE_NULL || shunt_probe_next(&lookup) != 0) {
        return;
    }
    if (*has_room && shunt_index_add(&probes->tried, kind, 1)) {
        shunt_held_point_set(&probes->points[probes->count], &probes->rows, column);
        probes->count += probes->points[probes->count].row.points;
        *has_room = false;
    } else {
        probes->passed_over = true;
    }
}

void shunt_probes_consider(shunt_probes *probes, const shunt_entry *entry)
{
    if (probes->points == NULL && (probes->points = calloc(SHUNT_PROBES_AT_ONCE, sizeof *probes->points)) == NULL) {
        return;
    }
    bool has_room = !shunt_probes_are_full(probes);
    bool more = shunt_rows_open(&probes->rows, entry);
    while (more && shunt_rows_next(&probes->rows)) {
        for (size_t column = 0; column < probes->rows.count; column++) {
            consider_cell(probes, column, &has_room);
        }
        more = has_room && probes->by_series;
    }
}

const shunt_held_point *shunt_probes_take(shunt_probes *probes)
{
    return probes->taken < probes->count ? &probes->points[probes->taken++] : NULL;
}

void shunt_probes_begin_round(shunt_probes *probes)
{
    probes->count = probes->taken = 0;
}

void shunt_probes_end_sweep(shunt_probes *probes)
{
    /* Once every kind has failed, the search starts over: the target may have mended meanwhile. */
    if (!probes->passed_over || probes->tried.count >= MAX_TRIED) {
        probes->by_series = !probes->by_series;
        shunt_index_clear(&probes->tried);
    }
    probes->passed_over = false;
}

void shunt_probes_fini(shunt_probes *probes)
{
    for (size_t i = 0; probes->points != NULL && i < SHUNT_PROBES_AT_ONCE; i++) {
        shunt_buf_fini(&probes->points[i].bytes);
    }
    free(probes->points);
    shunt_index_fini(&probes->tried);
    shunt_rows_fini(&probes->rows);
    *probes = (shunt_probes){.week = probes->week};
}
