/* Time zones, from the system's TZif files. A loaded zone never changes, and NULL stands for UTC. */
#ifndef SHUNT_BASE_ZONE_H
#define SHUNT_BASE_ZONE_H

#include "base/arena.h"
#include "base/error.h"

typedef struct shunt_zone shunt_zone;

/* Takes a tz database name or a fixed offset such as "GMT+05:30"; only the former reads a file. The zone lives in the
 * arena. Errors: SHUNT_ERR_NOT_FOUND. */
shunt_status shunt_zone_load(shunt_str name, shunt_arena *arena, const shunt_zone **out, shunt_error *err);

/* What to add to an instant to get the local time. */
int32_t shunt_zone_offset_ms(const shunt_zone *zone, int64_t epoch_ms);

#endif
