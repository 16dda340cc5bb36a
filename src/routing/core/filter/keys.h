/* The partition pruner: which partitions the = and IN predicates of a plan can match. Threads: the query's. */
#ifndef SHUNT_ROUTING_CORE_FILTER_KEYS_H
#define SHUNT_ROUTING_CORE_FILTER_KEYS_H

#include "routing/core/filter/stages.h"

typedef struct shunt_partition_ids {
    bool all;
    const int32_t *ids; /* ascending, without repeats; they may lie outside the function's range */
    size_t count;
} shunt_partition_ids;

/* Among the segments that hold exactly one partition of `column` under `function`: the partitions that the filter can
 * match. Predicates on other columns count as true, so this is exact if `key_columns` has no other bit. */
SHUNT_MUST_CHECK shunt_status shunt_key_filter_partitions(shunt_key_filter *keys, size_t column,
                                                          const shunt_partition_function *function,
                                                          shunt_partition_ids *out, shunt_error *err);

/* Judges one segment. A column that the set lacks, or whose function is not trusted, matches; so does a NULL set. Each
 * value is hashed once for each distinct function, however many segments are judged. */
SHUNT_MUST_CHECK shunt_status shunt_key_filter_matches(shunt_key_filter *keys, const shunt_partition_set *set,
                                                       bool *out, shunt_error *err);

#endif
