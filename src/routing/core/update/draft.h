/* What the tables of the next snapshot share.
 *
 * Throughout update/, a function that returns bool returns false only if memory ran out. The draft is then fit only to
 * be freed, but no published snapshot is affected. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_DRAFT_H
#define SHUNT_ROUTING_CORE_UPDATE_DRAFT_H

#include "routing/core/update/feed.h"
#include "routing/core/update/replica_maps.h"

enum { SHUNT_COUNTERS = SHUNT_COUNTER_TABLES_BUILT + 1 };

typedef struct shunt_draft {
    shunt_store store;
    shunt_servers servers;
    shunt_replica_maps replica_maps;
    shunt_partition_pool partition_sets;
    shunt_broker_settings settings;
    shunt_dialect dialect;
    bool dialect_changed; /* since every table config was last parsed */
    int64_t now_ms;
    shunt_metadata_use metadata_use;
    bool keeps_details;
    bool pulls_metadata; /* there is a metadata reader */
    bool changed;        /* since the last snapshot */
    shunt_arena scratch; /* reset for each znode and each commit */
    uint64_t counters[SHUNT_COUNTERS];
} shunt_draft;

#endif
