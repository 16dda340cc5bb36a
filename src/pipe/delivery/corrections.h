/* Points that went ahead of a backlog which may hold an older value for them. That value is left out when its turn
 * comes.
 *
 * Threads: the worker's. There is no I/O. */
#ifndef SHUNT_PIPE_DELIVERY_CORRECTIONS_H
#define SHUNT_PIPE_DELIVERY_CORRECTIONS_H

#include "common/base/map.h"
#include "pipe/model/rows.h"

/* Zero-initialised, it is empty. A device is any pointer that stands for one, and a record is known by its end. */
typedef struct shunt_corrections {
    shunt_map points;
    size_t bytes;
    uint64_t last_record;
    shunt_arena keys, parts;
    shunt_buf key;
    shunt_rows rows;
} shunt_corrections;

/* Adds an entry's points up to a time. False if they do not all fit. */
bool shunt_corrections_add(shunt_corrections *corrections, const void *device, const shunt_entry *entry, int64_t until,
                           uint64_t record);

/* Hands on the entry without the points that a later record has corrected: whole, or in parts, which are valid only
 * during the call. False if memory ran out, here or there. */
bool shunt_corrections_sift(shunt_corrections *corrections, const void *device, const shunt_entry *entry,
                            uint64_t record, bool (*take)(void *context, const shunt_entry *part), void *context);

/* It may be used again. */
void shunt_corrections_fini(shunt_corrections *corrections);

#endif
