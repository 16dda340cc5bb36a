/* Reading many znodes, fast and within a bound on what the server must hold for us at once.
 *
 * Data comes in batches, a few of which are in flight while the caller works on the last. A batch is cut by the bytes
 * that it is expected to bring. Stats cannot be batched, so they are pipelined. */
#ifndef SHUNT_ROUTING_ZOOKEEPER_FETCH_H
#define SHUNT_ROUTING_ZOOKEEPER_FETCH_H

#include "routing/zookeeper/session.h"

/* What is known of a read beforehand. */
typedef struct shunt_zk_hint {
    uint32_t size;    /* of the znode's data; 0 if it is not known */
    bool with_former; /* it must show the same moment as the read before it, and so go in the same batch */
} shunt_zk_hint;

typedef struct shunt_zk_fetch {
    shunt_str folder; /* each path is "<folder>/<name>" */
    const char *const *names;
    const shunt_zk_hint *hints; /* may be NULL */
    size_t count;
    /* Called for each name, in order. An error ends the fetch, and leaves the session fit only for closing. */
    shunt_status (*take)(void *context, size_t index, const shunt_zk_result *result, shunt_error *err);
    void *context;
} shunt_zk_fetch;

SHUNT_MUST_CHECK shunt_status shunt_zk_fetch_data(shunt_zk_session *session, const shunt_zk_fetch *fetch,
                                                  shunt_error *err);

/* One request for each name: a STAT, a LIST or a WATCH. */
SHUNT_MUST_CHECK shunt_status shunt_zk_fetch_each(shunt_zk_session *session, shunt_zk_op op,
                                                  const shunt_zk_fetch *fetch, shunt_error *err);

#endif
