/* The /zk routes of a Pinot controller, which show the cluster's znodes. Paths are below the cluster's root.
 *
 * An answer counts only if it has the shape that a controller gives it. So a proxy's error page, whatever its status,
 * is never taken for an absent znode or an empty folder.
 *
 * Threads: the cluster's. Errors name the controller: SHUNT_ERR_UNAVAILABLE, or SHUNT_ERR_DENIED for a refused login.
 */
#ifndef SHUNT_ROUTING_SOURCE_CONTROLLER_API_H
#define SHUNT_ROUTING_SOURCE_CONTROLLER_API_H

#include "routing/source/source.h"

typedef struct shunt_controller_api shunt_controller_api;

bool shunt_is_controller_address(const char *text);

/* `address` is URLs with commas between; a later one may leave out the scheme. It connects to nothing yet. */
SHUNT_MUST_CHECK shunt_status shunt_controller_api_new(const char *address, shunt_cluster *cluster,
                                                       shunt_controller_api **out, shunt_error *err);
/* NULL is allowed. */
void shunt_controller_api_free(shunt_controller_api *api);

/* Runs `work`. If a controller fails it, runs it again with the next, until each has had its turn. Each must say that
 * it controls the same cluster. The calls below are for within `work`, or for after it has succeeded. */
SHUNT_MUST_CHECK shunt_status shunt_controller_api_run(shunt_controller_api *api,
                                                       shunt_status (*work)(void *context, shunt_error *err),
                                                       void *context, shunt_error *err);

typedef struct shunt_znode_stat {
    int64_t modified; /* a zxid; 0 if there is no such znode */
    int64_t created_ms, children, bytes;
} shunt_znode_stat;

SHUNT_MUST_CHECK shunt_status shunt_controller_api_stat(shunt_controller_api *api, const char *path,
                                                        shunt_znode_stat *out, shunt_error *err);

/* Told of each child as it arrives. It may not use the API. */
typedef struct shunt_child_visitor {
    shunt_status (*take_stat)(void *context, shunt_str name, const shunt_znode_stat *stat, shunt_error *err);
    shunt_status (*take_record)(void *context, shunt_str id, shunt_str record, shunt_error *err);
    void *context;
} shunt_child_visitor;

/* Gives the children's stats or their records, whichever the visitor takes. */
SHUNT_MUST_CHECK shunt_status shunt_controller_api_list(shunt_controller_api *api, const char *folder,
                                                        const shunt_child_visitor *visitor, bool *exists,
                                                        shunt_error *err);

typedef enum shunt_read_outcome { SHUNT_ZNODE_PUT, SHUNT_ZNODE_ABSENT, SHUNT_ZNODE_UNREADABLE } shunt_read_outcome;

/* Reads a znode, and puts it into the cluster if it is there. Of one that the controller cannot read, and that may
 * be unreadable, it puts nothing. `stat` is from its listing, or zeros. */
SHUNT_MUST_CHECK shunt_status shunt_controller_api_put(shunt_controller_api *api, const char *path,
                                                       const shunt_znode_stat *stat, shunt_read_outcome *out,
                                                       shunt_error *err);

/* Appends a small znode's record, or nothing if there is none to read. */
SHUNT_MUST_CHECK shunt_status shunt_controller_api_get(shunt_controller_api *api, const char *path, shunt_buf *out,
                                                       shunt_error *err);

#define SHUNT_CONTROLLER_CANNOT_READ "the controller cannot read it"

#endif
