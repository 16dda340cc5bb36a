/* Time zones, from the system's TZif files. A loaded zone never changes, and NULL stands for UTC. */
#ifndef SHUNT_COMMON_BASE_ZONE_H
#define SHUNT_COMMON_BASE_ZONE_H

#include "common/base/arena.h"
#include "common/base/error.h"

typedef struct shunt_zone shunt_zone;

/* Takes a tz database name or a fixed offset such as "GMT+05:30", "UTC-8" or "+0530"; only the former reads a file,
 * below $TZDIR or /usr/share/zoneinfo. The zone lives in the arena.
 * Errors: SHUNT_ERR_NOT_FOUND; SHUNT_ERR_UNAVAILABLE if the system has no tz database; SHUNT_ERR_CORRUPT. */
SHUNT_MUST_CHECK shunt_status shunt_zone_load(shunt_str name, shunt_arena *arena, const shunt_zone **out,
                                              shunt_error *err);

/* The machine's zone: that of $TZ, or else of /etc/localtime, or UTC if there is neither. $TZ is a name, a file or a
 * POSIX rule, whose sign is the opposite of shunt_zone_load()'s: "UTC-8" is east of Greenwich. *name is for people, and
 * lives as long as the arena. Errors: SHUNT_ERR_INVALID. */
SHUNT_MUST_CHECK shunt_status shunt_zone_load_local(shunt_arena *arena, const shunt_zone **out, const char **name,
                                                    shunt_error *err);

/* Where named zones come from. `read` gives the bytes of a TZif file, in memory from malloc(). */
typedef struct shunt_zone_source {
    shunt_status (*read)(void *context, const char *name, void **bytes, size_t *len, shunt_error *err);
    void *context;
} shunt_zone_source;

/* As shunt_zone_load(), but opens no file itself. Without a source, a named zone is SHUNT_ERR_UNAVAILABLE. */
SHUNT_MUST_CHECK shunt_status shunt_zone_load_from(const shunt_zone_source *source, shunt_str name, shunt_arena *arena,
                                                   const shunt_zone **out, shunt_error *err);

/* The source that shunt_zone_load() uses. */
extern const shunt_zone_source shunt_system_zones;

/* Reads the contents of a TZif file. Errors: SHUNT_ERR_CORRUPT. */
SHUNT_MUST_CHECK shunt_status shunt_zone_parse(shunt_str bytes, shunt_arena *arena, const shunt_zone **out,
                                               shunt_error *err);

/* What to add to an instant to get the local time. */
int32_t shunt_zone_offset_ms(const shunt_zone *zone, int64_t epoch_ms);

/* The local time at an instant, as ms since 1970-01-01 00:00 on that clock. Saturates. */
int64_t shunt_zone_to_local(const shunt_zone *zone, int64_t epoch_ms);

/* When the clock shows a local time. The two differ only where it was set back. */
typedef struct shunt_zone_instants {
    int64_t earlier, later;
    bool skipped; /* the clock jumped over it; the instants then assume that it had not */
} shunt_zone_instants;

shunt_zone_instants shunt_zone_from_local(const shunt_zone *zone, int64_t local_ms);

#endif
