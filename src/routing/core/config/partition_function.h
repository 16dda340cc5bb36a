/* Pinot's partition functions. */
#ifndef SHUNT_ROUTING_CORE_CONFIG_PARTITION_FUNCTION_H
#define SHUNT_ROUTING_CORE_CONFIG_PARTITION_FUNCTION_H

#include "routing/helix/znrecord.h"

/* A function with its partition count and settings. It never changes once made. */
typedef struct shunt_partition_function shunt_partition_function;

/* Makes a function in the arena. `settings` is its functionConfig.
 * Errors: SHUNT_ERR_UNSUPPORTED for an unknown name; SHUNT_ERR_INVALID for a bad count or setting. */
SHUNT_MUST_CHECK shunt_status shunt_partition_function_make(shunt_str name, int32_t count, shunt_fields settings,
                                                            shunt_arena *arena, const shunt_partition_function **out,
                                                            shunt_error *err);

/* A function holds no pointers: an aligned copy of these bytes is the function, and equal functions have equal bytes.
 */
shunt_str shunt_partition_function_bytes(const shunt_partition_function *function);

/* The canonical name, such as "Murmur". */
const char *shunt_partition_function_name(const shunt_partition_function *function);
int32_t shunt_partition_function_count(const shunt_partition_function *function);

/* The partition of a value's text; under the NO_OP normalizer it may be any number. Allocates nothing.
 * Errors: SHUNT_ERR_INVALID if the function rejects the text. */
SHUNT_MUST_CHECK shunt_status shunt_partition_function_apply(const shunt_partition_function *function, shunt_str text,
                                                             int32_t *partition, shunt_error *err);

/* The same, as a release computes it that knows neither useRawBytes nor partitionIdNormalizer. */
SHUNT_MUST_CHECK shunt_status shunt_partition_function_apply_plainly(const shunt_partition_function *function,
                                                                     shunt_str text, int32_t *partition,
                                                                     shunt_error *err);

/* Takes those two out of the settings for a function of this name, in place. */
shunt_fields shunt_partition_settings_plain(shunt_str name, shunt_fields settings);

/* Whether they have the same canonical name and partition count, whatever their settings. */
bool shunt_partition_function_alike(const shunt_partition_function *a, const shunt_partition_function *b);

/* Whether a segment may be pruned with the function in its own metadata. Not if that lacks a setting that the table
 * gives the same function: Pinot drops such settings when it builds a segment. `of_table` may be NULL. */
bool shunt_partition_function_trusted(const shunt_partition_function *of_segment,
                                      const shunt_partition_function *of_table);

#endif
