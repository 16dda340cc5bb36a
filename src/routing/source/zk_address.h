/* A zk:// address, and what to say when it leads nowhere. */
#ifndef SHUNT_ROUTING_SOURCE_ZK_ADDRESS_H
#define SHUNT_ROUTING_SOURCE_ZK_ADDRESS_H

#include "common/base/buf.h"
#include "common/net/endpoint.h"
#include "routing/limits.h"

typedef struct shunt_zk_address {
    const char *text; /* borrowed; without "zk://" */
    shunt_endpoint hosts[SHUNT_ZK_MAX_HOSTS];
    size_t host_count;
    char root[1024]; /* the chroot and the cluster's name: "/pinot/PinotCluster" */
} shunt_zk_address;

/* Errors: SHUNT_ERR_INVALID. With hosts but no cluster it succeeds, and `root` is empty. */
SHUNT_MUST_CHECK shunt_status shunt_zk_address_parse(const char *text, shunt_zk_address *out, shunt_error *err);

/* Lists the hosts' numeric addresses as the client takes them. One name that does not resolve must not keep us from
 * the other servers, so it fails, with SHUNT_ERR_UNAVAILABLE, only if none does. */
SHUNT_MUST_CHECK shunt_status shunt_zk_address_resolve(const shunt_zk_address *address, shunt_buf *out,
                                                       shunt_error *err);

/* Tries a plain connection to each of those, since the client does not say why it has none. Returns 0 if any is
 * accepted, ETIMEDOUT if any is still undecided after a second, and otherwise an errno. */
int shunt_zk_address_probe(shunt_str resolved);

#endif
