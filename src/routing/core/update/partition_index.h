/* Filing segments by one partition column, so that a query visits only the partitions that it names. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_PARTITION_INDEX_H
#define SHUNT_ROUTING_CORE_UPDATE_PARTITION_INDEX_H

#include "routing/core/state.h"

/* Both file a segment by its row in `rows`, which must be the same for the two calls. */
bool shunt_partition_index_add(shunt_store *store, shunt_partition_index *index, const shunt_partition_column *column,
                               const shunt_column *rows, uint32_t id);
bool shunt_partition_index_remove(shunt_store *store, shunt_partition_index *index,
                                  const shunt_partition_column *column, const shunt_column *rows, uint32_t id);

void shunt_partition_index_fini(shunt_store *store, shunt_partition_index *index);

#endif
