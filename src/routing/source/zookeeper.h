/* ZooKeeper as a source. */
#ifndef SHUNT_ROUTING_SOURCE_ZOOKEEPER_H
#define SHUNT_ROUTING_SOURCE_ZOOKEEPER_H

#include "routing/source/source.h"

/* Borrows the address, which starts with zk:// or zks://. */
SHUNT_MUST_CHECK shunt_status shunt_zookeeper_source(const char *address, const shunt_cluster_options *options,
                                                     shunt_source *out, shunt_error *err);

#endif
