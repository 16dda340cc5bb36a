/* Joda-Time's date patterns, in the English locale, and its ISO-8601 parser. A compiled pattern never changes. */
#ifndef SHUNT_ROUTING_CORE_CONFIG_DATE_PATTERN_H
#define SHUNT_ROUTING_CORE_CONFIG_DATE_PATTERN_H

#include "common/base/buf.h"
#include "common/base/zone.h"
#include "routing/limits.h"

typedef struct shunt_date_pattern shunt_date_pattern;

/* `zone` is the one that the pattern will be used with. The pattern lives in the arena.
 * Errors: SHUNT_ERR_INVALID where Joda refuses it too; SHUNT_ERR_UNSUPPORTED, naming the letters; SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_date_pattern_compile(shunt_str text, const shunt_zone *zone, shunt_arena *arena,
                                                         const shunt_date_pattern **out, shunt_error *err);

/* In both, a NULL pattern is ISO-8601. Errors: SHUNT_ERR_INVALID. */
SHUNT_MUST_CHECK shunt_status shunt_date_pattern_read(const shunt_date_pattern *pattern, const shunt_zone *zone,
                                                      shunt_str text, int64_t *ms, shunt_error *err);
void shunt_date_pattern_write(const shunt_date_pattern *pattern, const shunt_zone *zone, int64_t ms, shunt_buf *out);

#endif
