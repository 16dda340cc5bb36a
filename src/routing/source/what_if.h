/* Lays what-ifs over a loaded cluster, as puts that only shunt's own copy of it sees.
 *
 * An assignment stands for a rebalance that has finished. It never hides a fault that moving does not mend: a replica
 * that stays on its server keeps its present state, and a server without a session loads nothing.
 *
 * Threads: the cluster's. It must not be followed, or the source would write over them. */
#ifndef SHUNT_ROUTING_SOURCE_WHAT_IF_H
#define SHUNT_ROUTING_SOURCE_WHAT_IF_H

#include "routing/source/cluster.h"
#include "routing/source/what_if_file.h"

/* Publishes a snapshot with them, and marks each as applied. One about a table that is not read is passed over with a
 * warning. Errors name the file, and leave the cluster fit only to be freed. */
SHUNT_MUST_CHECK shunt_status shunt_what_if_apply(shunt_what_if *what_if, shunt_cluster *cluster, shunt_error *err);

#endif
