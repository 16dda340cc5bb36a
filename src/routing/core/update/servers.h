/* The cluster's servers: every instance that has a config or a session, or that an assignment names.
 *
 * A server keeps its id while something refers to it. Changes are staged, and take effect in shunt_servers_apply(). */
#ifndef SHUNT_ROUTING_CORE_UPDATE_SERVERS_H
#define SHUNT_ROUTING_CORE_UPDATE_SERVERS_H

#include "routing/core/state.h"

/* Zero-initialised, there are none. */
typedef struct shunt_servers {
    shunt_name_table names;
    shunt_column states; /* shunt_server */
    struct shunt_server_draft {
        shunt_server staged;
        shunt_releases release; /* that its config names */
        uint32_t references;
        bool touched;
        bool flipped; /* the last apply changed whether it is routable */
    } * drafts;
    size_t capacity;
    bool releases_changed; /* since shunt_servers_releases() */
    uint32_t sessionless;  /* routable servers with no session */
    shunt_ids touched;     /* staged, or perhaps unused; has room for every server */
} shunt_servers;

SHUNT_MUST_CHECK shunt_status shunt_servers_intern(shunt_store *store, shunt_servers *servers, shunt_str name,
                                                   uint16_t *id, shunt_error *err);

void shunt_servers_retain(shunt_servers *servers, uint32_t id);
void shunt_servers_release(shunt_servers *servers, uint32_t id);

/* Takes over `labels`, a block of the store or NULL. */
void shunt_servers_stage_config(shunt_store *store, shunt_servers *servers, uint32_t id, shunt_standing standing,
                                const shunt_server_labels *labels);
void shunt_servers_stage_exclusion(shunt_servers *servers, uint32_t id, bool excluded);

void shunt_servers_stage_release(shunt_servers *servers, uint32_t id, shunt_releases release);

/* Those of all instances, as staged. */
shunt_releases shunt_servers_releases(shunt_servers *servers);

/* `session` is 0 for one that has ended. */
void shunt_servers_stage_session(shunt_servers *servers, uint32_t id, uint64_t session, int64_t start_ms);

/* Does nothing to a server that has a session. */
void shunt_servers_stage_session_end(shunt_servers *servers, uint32_t id, int64_t end_ms);

/* Sets *changed if any server changed, and *flipped if any became routable or stopped being so. */
bool shunt_servers_apply(shunt_store *store, shunt_servers *servers, int64_t now_ms, bool *changed, bool *flipped);

/* Ends a commit: forgets the servers that nothing refers to. */
bool shunt_servers_sweep(shunt_store *store, shunt_servers *servers);

void shunt_servers_fini(shunt_store *store, shunt_servers *servers);

#endif
