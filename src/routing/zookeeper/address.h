/* A zk:// or zks:// address: the servers of an ensemble, and a path on them. */
#ifndef SHUNT_ROUTING_ZOOKEEPER_ADDRESS_H
#define SHUNT_ROUTING_ZOOKEEPER_ADDRESS_H

#include "common/net/endpoint.h"
#include "routing/limits.h"

typedef struct shunt_zk_address {
    const char *text; /* borrowed */
    bool secure;
    shunt_endpoint hosts[SHUNT_ZK_MAX_HOSTS];
    size_t host_count;
    char root[1024]; /* the chroot and the cluster's name: "/pinot/PinotCluster" */
} shunt_zk_address;

/* Whether the text starts with either scheme. */
bool shunt_is_zk_address(const char *text);

/* Takes such a text. Errors: SHUNT_ERR_INVALID. With hosts but no cluster it succeeds, and `root` is empty. */
SHUNT_MUST_CHECK shunt_status shunt_zk_address_parse(const char *text, shunt_zk_address *out, shunt_error *err);

#endif
