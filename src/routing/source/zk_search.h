/* Saying why a path holds no cluster, and looking for the ones that the user may have meant. */
#ifndef SHUNT_ROUTING_SOURCE_ZK_SEARCH_H
#define SHUNT_ROUTING_SOURCE_ZK_SEARCH_H

#include "routing/zookeeper/address.h"
#include "routing/zookeeper/session.h"

/* For an address without a path: sets its root to the one cluster that the server holds. Errors: SHUNT_ERR_INVALID,
 * naming the clusters, if it holds several or none. */
SHUNT_MUST_CHECK shunt_status shunt_zk_choose_cluster(shunt_zk_session *session, shunt_zk_address *address,
                                                      shunt_error *err);

/* Fails with the reason why `root` holds no cluster, and names the clusters that the server does hold. */
SHUNT_MUST_CHECK shunt_status shunt_zk_fail_no_cluster(shunt_zk_session *session, const char *root, shunt_error *err);

#endif
