/* Single points with which to find out whether a target that refuses a batch takes anything at all.
 *
 * A probe is the first undelivered point of its kind, and is sent again in its turn, so it changes nothing in the end.
 * At first each device is a kind. Once all have been tried, each series is, and again for each week and size of value.
 *
 * Threads: the worker's. There is no I/O. */
#ifndef SHUNT_PIPE_DELIVERY_PROBES_H
#define SHUNT_PIPE_DELIVERY_PROBES_H

#include "common/base/index.h"
#include "pipe/model/point.h"

enum { SHUNT_PROBES_AT_ONCE = 64 };

/* Zero it, and set `week`, in the unit of timestamps. */
typedef struct shunt_probes {
    int64_t week;
    bool by_series;
    shunt_index tried;
    shunt_held_point *points; /* room for SHUNT_PROBES_AT_ONCE, once there is one */
    size_t count, taken;
    bool passed_over; /* since the last sweep began, a kind that is not yet tried was seen */
    shunt_rows rows;
} shunt_probes;

/* Takes a point of the entry, if it has one of a new kind and there is room. */
void shunt_probes_consider(shunt_probes *probes, const shunt_entry *entry);

static inline bool shunt_probes_are_full(const shunt_probes *probes)
{
    return probes->count == SHUNT_PROBES_AT_ONCE;
}

/* The next that is to be sent, or NULL. It is valid until the next round. */
const shunt_held_point *shunt_probes_take(shunt_probes *probes);
void shunt_probes_begin_round(shunt_probes *probes);

/* All undelivered rows were considered, and they are about to be again. */
void shunt_probes_end_sweep(shunt_probes *probes);

/* It may be used again. */
void shunt_probes_fini(shunt_probes *probes);

#endif
