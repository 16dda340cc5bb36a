/* Sizes and durations as people write them. Errors: SHUNT_ERR_INVALID, and the caller adds where. */
#ifndef SHUNT_COMMON_SETTINGS_QUANTITY_H
#define SHUNT_COMMON_SETTINGS_QUANTITY_H

#include "common/base/error.h"
#include "common/base/str.h"

/* A number of bytes, perhaps with a fraction and a unit: KiB to TiB, K to T which are the same, or KB to TB which count
 * in thousands. Case is ignored, and a blank may stand before the unit. */
SHUNT_MUST_CHECK shunt_status shunt_size_parse(shunt_str text, int64_t min, int64_t *out, shunt_error *err);

/* A whole number and one of ms, s, m, h and d; a bare number means seconds. */
SHUNT_MUST_CHECK shunt_status shunt_duration_parse(shunt_str text, int64_t min_ms, int64_t *out_ms, shunt_error *err);

#endif
