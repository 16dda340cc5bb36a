/* One ZooKeeper session over one connection, with pipelined reads. It has no call that writes.
 *
 * The session ends with its connection. The C client would reconnect by itself, but it sends all its watches in one
 * packet, and a server drops a client whose packet passes jute.maxbuffer: with many watches, for ever.
 *
 * Threads: the cluster's, which drives the single-threaded client. Between calls nothing pings the server, so a pause
 * of two thirds of the session's time-out ends the session. Failure: SHUNT_ERR_UNAVAILABLE once the connection is lost;
 * after any error, only closing is left. */
#ifndef SHUNT_ROUTING_SOURCE_ZK_SESSION_H
#define SHUNT_ROUTING_SOURCE_ZK_SESSION_H

#include "routing/source/cluster.h"
#include "routing/source/zk_address.h"

/* The most requests in flight. A server stops reading from all its clients at 1,000, by default. */
enum { SHUNT_ZK_WINDOW = 256 };

typedef struct shunt_zk_session shunt_zk_session;

typedef enum shunt_zk_op {
    SHUNT_ZK_GET,
    SHUNT_ZK_STAT, /* its watch is set even if the znode does not exist */
    SHUNT_ZK_LIST,
    SHUNT_ZK_SYNC /* answered once this server has every write that the leader had */
} shunt_zk_op;

typedef enum shunt_zk_outcome { SHUNT_ZK_FOUND, SHUNT_ZK_ABSENT, SHUNT_ZK_DENIED } shunt_zk_outcome;

typedef struct shunt_zk_reply {
    shunt_zk_outcome outcome;
    int64_t created, modified, children_modified; /* zxids */
    int64_t created_ms;
    shunt_str data; /* of a listing, the names, each followed by a NUL; valid until the next receive */
} shunt_zk_reply;

/* `login` may be NULL. Requests and bytes are added to `stats`. Errors say why there is no connection. */
SHUNT_MUST_CHECK shunt_status shunt_zk_open(shunt_cluster *cluster, const shunt_zk_address *address, const char *login,
                                            shunt_zookeeper_stats *stats, shunt_zk_session **out, shunt_error *err);

/* NULL is allowed. */
void shunt_zk_close(shunt_zk_session *session);

/* At most SHUNT_ZK_WINDOW requests may await their replies, which come in order. */
SHUNT_MUST_CHECK shunt_status shunt_zk_send(shunt_zk_session *session, shunt_zk_op op, const char *path, bool watch,
                                            shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_zk_receive(shunt_zk_session *session, shunt_zk_reply *reply, shunt_error *err);

/* Both in one, without a watch, when nothing else is in flight. */
SHUNT_MUST_CHECK shunt_status shunt_zk_ask(shunt_zk_session *session, shunt_zk_op op, const char *path,
                                           shunt_zk_reply *reply, shunt_error *err);

/* Waits at most `wait_ms` for an event, and keeps the session alive. Errors: only that the cluster was stopped. */
SHUNT_MUST_CHECK shunt_status shunt_zk_wait(shunt_zk_session *session, int64_t wait_ms, shunt_error *err);

/* Replaces `paths` with those whose watches have fired, each followed by a NUL. An event is here before any reply that
 * shows a later change. */
SHUNT_MUST_CHECK shunt_status shunt_zk_take_events(shunt_zk_session *session, shunt_buf *paths, shunt_error *err);

/* Fails with the reason why `root` holds no cluster, and names the clusters that the server does hold. */
SHUNT_MUST_CHECK shunt_status shunt_zk_fail_no_cluster(shunt_zk_session *session, const char *root, shunt_error *err);

#endif
