/* A table's partition metadata: for each partition, the counts from which its fully replicated servers follow. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_COVERAGE_H
#define SHUNT_ROUTING_CORE_UPDATE_COVERAGE_H

#include "routing/core/update/draft.h"

typedef struct shunt_coverages {
    shunt_column coverages; /* shunt_partition_coverage *, by partition */
    uint64_t partition_version, replicated_version;
} shunt_coverages;

/* Follows one segment from its old row to its new one. A version changes only if what it stands for may have. */
bool shunt_coverages_update(shunt_draft *draft, shunt_coverages *all, const shunt_partition_column *column,
                            const shunt_segment *before, const shunt_segment *after);

#endif
