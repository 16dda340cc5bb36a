/* A ZooKeeper server in memory, behind the client's transport. It answers one request at a time, and a test may write
 * before each, or cut the connection at any byte. So every race is chosen by a seed, and can be replayed. */
#ifndef TESTS_ROUTING_UNIT_SOURCE_SIMULATED_ZOOKEEPER_H
#define TESTS_ROUTING_UNIT_SOURCE_SIMULATED_ZOOKEEPER_H

#include "common/base/map.h"
#include "common/base/random.h"
#include "routing/zookeeper/session.h"

/* Zero-initialised, it is empty. */
typedef struct simulated_zookeeper {
    shunt_map znodes;
    int64_t zxid;
    shunt_random random;                   /* for the sizes of the pieces that the client receives */
    void (*before_request)(void *context); /* may be NULL */
    void *context;
    size_t cut_after; /* if not 0, the connection is lost once the client has received this many more bytes */
    bool is_old;      /* it knows neither batches nor persistent watches */

    size_t reads;                      /* of data, in or out of batches */
    size_t most_owed, largest_request; /* in bytes: of data asked for and not yet received; of one request */

    /* The connection. */
    bool has_session;
    shunt_buf requests, replies, watches;
    size_t requests_taken, replies_taken;
} simulated_zookeeper;

/* Makes the parents too. */
void simulated_put(simulated_zookeeper *server, const char *path, const char *data);
void simulated_delete(simulated_zookeeper *server, const char *path);

/* Opens a session in place of the last. */
shunt_zk_session *simulated_connect(simulated_zookeeper *server, shunt_error *err);

void simulated_fini(simulated_zookeeper *server);

#endif
