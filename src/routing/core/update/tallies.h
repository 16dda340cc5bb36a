/* A table's partition metadata: for each partition, the counts from which its fully replicated servers follow. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_TALLIES_H
#define SHUNT_ROUTING_CORE_UPDATE_TALLIES_H

#include "routing/core/update/draft.h"

typedef struct shunt_tallies {
    shunt_column tallies; /* shunt_partition_coverage *, by partition */
    uint64_t partition_version, replicated_version;
} shunt_tallies;

/* Follows one segment from its old row to its new one. A version changes only if what it stands for may have. */
bool shunt_tallies_update(shunt_draft *draft, shunt_tallies *all, const shunt_partition_column *column,
                          const shunt_segment *before, const shunt_segment *after);

#endif
