/* What a live source needs of a router, beyond shunt/router.h. Threads: the writer's. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_FEED_H
#define SHUNT_ROUTING_CORE_UPDATE_FEED_H

#include "shunt/router.h"

/* What the snapshots will be asked, which decides whose metadata the reader is asked for. Each use reads that of the
 * segments which may be new. A snapshot gives wrong answers to the questions of a use that comes before its own. */
typedef enum shunt_metadata_use {
    SHUNT_FOR_ROUTES, /* anything: also all that the pruners and the partition metadata need */
    SHUNT_FOR_STATUS, /* health, and the time boundary */
    SHUNT_FOR_DRAIN   /* health alone */
} shunt_metadata_use;

/* Call it before the first commit. */
void shunt_router_set_metadata_use(shunt_router *router, shunt_metadata_use use);

/* Makes snapshots hold what core/details.h describes, so the reader is asked for every segment's metadata. Call it
 * before the first put. */
void shunt_router_keep_details(shunt_router *router);

/* Says how many bytes ZooKeeper stores of the ideal state that was just put, for a source that does not get it as it is
 * stored. Give 0 if it is not gzipped there. Any other path is ignored. */
SHUNT_MUST_CHECK shunt_status shunt_router_note_stored_size(shunt_router *router, const char *path, uint64_t bytes,
                                                            shunt_error *err);

/* Says when the session of an instance ended, if that was before the router could see it. */
void shunt_router_note_session_end(shunt_router *router, const char *instance, int64_t epoch_ms);

/* Names to the reader, table by table, the segments whose metadata the router holds. It is for a source that may have
 * missed writes: the reader puts what was rewritten, and deletes what is gone. Without `with_details`, it leaves out
 * those that only the details need. */
SHUNT_MUST_CHECK shunt_status shunt_router_recheck_metadata(shunt_router *router, bool with_details,
                                                            shunt_metadata_reader reader, void *context,
                                                            shunt_error *err);

#endif
