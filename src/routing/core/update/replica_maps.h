/* The distinct replica maps of all tables, interned and counted. Each holds a reference to its servers. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_REPLICA_MAPS_H
#define SHUNT_ROUTING_CORE_UPDATE_REPLICA_MAPS_H

#include "routing/core/update/servers.h"

/* Zero-initialised, there are none. */
typedef struct shunt_replica_maps {
    shunt_column maps; /* shunt_replica_map */
    shunt_index index;
    shunt_id_pool ids;
    shunt_ids references; /* by id */
    shunt_ids unused;     /* they had none at some time since the last sweep */
} shunt_replica_maps;

/* Takes replicas in any order, of which the last for each server counts, and rearranges them. It takes no reference:
 * the id lasts until the next sweep. `guess` is a map in use that it may well be, or 0. Returns 0 if memory ran out. */
uint32_t shunt_replica_maps_intern(shunt_store *store, shunt_replica_maps *maps, shunt_servers *servers,
                                   shunt_replica *replicas, size_t count, uint32_t guess);

/* Both allow id 0. False if memory ran out. */
void shunt_replica_maps_retain(shunt_replica_maps *maps, uint32_t id);
bool shunt_replica_maps_release(shunt_replica_maps *maps, uint32_t id);

/* Ends a commit: frees the maps without a reference. */
bool shunt_replica_maps_sweep(shunt_store *store, shunt_replica_maps *maps, shunt_servers *servers);

void shunt_replica_maps_fini(shunt_store *store, shunt_replica_maps *maps);

#endif
