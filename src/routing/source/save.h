/* Saving a cluster, without credentials (redact.h). Each function loads the cluster, which must not be loaded yet, and
 * refuses to overwrite anything. Of what the source holds, only the kinds of znode that routing reads are saved. */
#ifndef SHUNT_ROUTING_SOURCE_SAVE_H
#define SHUNT_ROUTING_SOURCE_SAVE_H

#include "routing/source/cluster.h"

typedef struct shunt_saved {
    uint64_t znodes, bytes, updates;
} shunt_saved;

/* Writes a cluster directory. It appears under its name only when it is whole. */
SHUNT_MUST_CHECK shunt_status shunt_cluster_dump(shunt_cluster *cluster, const char *directory, shunt_saved *saved,
                                                 shunt_error *err);

typedef struct shunt_recording {
    const char *file; /* large znodes go beside it, in <file>.blobs/ */
    int64_t duration_ms;
    uint64_t max_bytes; /* it ends with the update that passes this */
    void (*on_loaded)(const struct shunt_recording *recording);
} shunt_recording;

/* Writes a history until a limit or shunt_cluster_stop(). However it ends, the file ends with a whole update. */
SHUNT_MUST_CHECK shunt_status shunt_cluster_record(shunt_cluster *cluster, const shunt_recording *recording,
                                                   shunt_saved *saved, shunt_error *err);

#endif
