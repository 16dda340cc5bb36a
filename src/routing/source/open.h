/* From the SOURCE that a user writes to a cluster with the right kind of source. */
#ifndef SHUNT_ROUTING_SOURCE_OPEN_H
#define SHUNT_ROUTING_SOURCE_OPEN_H

#include "routing/source/cluster.h"

/* `source` is a controller's or ZooKeeper's address, a cluster directory or a history, and is borrowed. Nothing is read
 * yet. */
SHUNT_MUST_CHECK shunt_status shunt_cluster_open(const char *source, const shunt_cluster_options *options,
                                                 shunt_cluster **out, shunt_error *err);

/* Whether a SOURCE is an address on the network, from which no more should be read than is needed. */
bool shunt_source_is_remote(const char *source);

#endif
