/* The format of a Pinot time column: text to epoch ms and back. */
#ifndef SHUNT_ROUTING_CORE_CONFIG_TIME_FORMAT_H
#define SHUNT_ROUTING_CORE_CONFIG_TIME_FORMAT_H

#include "common/base/buf.h"
#include "common/base/zone.h"

typedef enum shunt_time_unit {
    SHUNT_NANOSECONDS,
    SHUNT_MICROSECONDS,
    SHUNT_MILLISECONDS,
    SHUNT_SECONDS,
    SHUNT_MINUTES,
    SHUNT_HOURS,
    SHUNT_DAYS
} shunt_time_unit;

/* Reads the name of a Java TimeUnit. */
bool shunt_time_unit_parse(shunt_str name, shunt_time_unit *out);

/* Like TimeUnit.toMillis(): truncates, and saturates on overflow. */
int64_t shunt_time_unit_to_ms(shunt_time_unit unit, int64_t value);

typedef enum shunt_time_kind { SHUNT_TIME_EPOCH, SHUNT_TIME_TIMESTAMP, SHUNT_TIME_PATTERN } shunt_time_kind;

typedef struct shunt_time_format {
    shunt_time_kind kind;
    shunt_time_unit unit; /* with `size`, 1 ms unless the kind is EPOCH */
    int32_t size;
    const struct shunt_date_pattern *pattern; /* NULL: ISO-8601 */
    const shunt_zone *zone;                   /* of the pattern */
} shunt_time_format;

/* Reads either spelling, "1:DAYS:EPOCH" or "EPOCH|DAYS". What the format points to lives in the arena. */
SHUNT_MUST_CHECK shunt_status shunt_time_format_parse(shunt_str text, const shunt_zone_source *zones,
                                                      shunt_arena *arena, shunt_time_format *out, shunt_error *err);

/* `local` is the zone of TIMESTAMP text without an offset. Errors: SHUNT_ERR_INVALID. Allocates nothing. */
SHUNT_MUST_CHECK shunt_status shunt_time_to_ms(const shunt_time_format *format, const shunt_zone *local, shunt_str text,
                                               int64_t *ms, shunt_error *err);

/* Appends the text for an instant. */
void shunt_time_to_text(const shunt_time_format *format, const shunt_zone *local, int64_t ms, shunt_buf *out);

#endif
