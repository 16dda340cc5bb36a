/* The read-only half of ZooKeeper's wire protocol, without I/O. No request that writes can be made from here.
 *
 * A frame is a 32-bit length and a body. Integers are big-endian, and a string is a length and its bytes, where -1
 * stands for null. Decoders take a frame's body, and what they return points into it. */
#ifndef SHUNT_ROUTING_ZOOKEEPER_CODEC_H
#define SHUNT_ROUTING_ZOOKEEPER_CODEC_H

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/reader.h"

/* The values are ZooKeeper's. */
typedef enum shunt_zk_op {
    SHUNT_ZK_STAT = 3,
    SHUNT_ZK_GET = 4,
    SHUNT_ZK_SYNC = 9, /* answered once this server has every write that the leader had */
    SHUNT_ZK_PING = 11,
    SHUNT_ZK_LIST = 12,
    SHUNT_ZK_BATCH = 22, /* multiRead: many GETs, all of one moment */
    SHUNT_ZK_LOGIN = 100,
    SHUNT_ZK_WATCH = 106, /* addWatch: persistent, and of everything below the path */
    SHUNT_ZK_CLOSE = -11
} shunt_zk_op;

/* A reply carries the number of its request, or one of these. */
enum { SHUNT_ZK_EVENT_XID = -1, SHUNT_ZK_PING_XID = -2, SHUNT_ZK_LOGIN_XID = -4 };

/* Each of these appends a whole frame. `argument` is a path, a login, or absent for a ping or a close. */
void shunt_zk_encode_connect(shunt_buf *out, int32_t timeout_ms);
void shunt_zk_encode_request(shunt_buf *out, int32_t xid, shunt_zk_op op, shunt_str argument);
/* Reads "<folder>/<name>" for each name. */
void shunt_zk_encode_batch(shunt_buf *out, int32_t xid, shunt_str folder, const char *const *names, size_t count);

/* Gives the session time-out that the server granted. */
SHUNT_MUST_CHECK shunt_status shunt_zk_decode_connect(shunt_str frame, int32_t *timeout_ms, shunt_error *err);

typedef struct shunt_zk_header {
    int32_t xid;
    int64_t zxid; /* of the last write that the server has applied */
    int32_t code;
} shunt_zk_header;

typedef enum shunt_zk_outcome { SHUNT_ZK_FOUND, SHUNT_ZK_ABSENT, SHUNT_ZK_DENIED } shunt_zk_outcome;

/* What one read found. */
typedef struct shunt_zk_result {
    shunt_zk_outcome outcome;
    int64_t modified, children_modified; /* zxids */
    int64_t created_ms;
    uint32_t size;  /* of the znode's data */
    shunt_str data; /* of a listing, the names, for shunt_zk_next_name() */
} shunt_zk_result;

/* The decoders take their part off the front of `in`.
 * Errors: SHUNT_ERR_UNAVAILABLE for malformed bytes or a server's failure; SHUNT_ERR_DENIED if the server turns the
 * session away; SHUNT_ERR_UNSUPPORTED if it is older than 3.6. */
SHUNT_MUST_CHECK shunt_status shunt_zk_decode_header(shunt_reader *in, shunt_zk_header *out, shunt_error *err);
/* The path that was created, written or deleted; empty for news of the session. */
SHUNT_MUST_CHECK shunt_status shunt_zk_decode_event(shunt_reader *in, shunt_str *path, shunt_error *err);
/* The rest of a reply. Of a batch it reads nothing: each of its reads then has a shunt_zk_decode_batched(). */
SHUNT_MUST_CHECK shunt_status shunt_zk_decode_result(shunt_reader *in, shunt_zk_op op, int32_t code,
                                                     shunt_zk_result *out, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_zk_decode_batched(shunt_reader *in, shunt_zk_result *out, shunt_error *err);

/* Takes the next name off a listing. False at its end. */
bool shunt_zk_next_name(shunt_str *names, shunt_str *name);

#endif
