/* A replica as an ideal state or external view lists it, and how the names in one become ids. */
#ifndef SHUNT_ROUTING_HELIX_REPLICAS_H
#define SHUNT_ROUTING_HELIX_REPLICAS_H

#include <stdint.h>

#include "common/base/error.h"
#include "common/base/str.h"
#include "routing/limits.h"

typedef enum shunt_replica_state {
    SHUNT_STATE_MISSING, /* not listed, or null */
    SHUNT_STATE_OFFLINE,
    SHUNT_STATE_ERROR,
    SHUNT_STATE_OTHER,
    SHUNT_STATE_ONLINE,
    SHUNT_STATE_CONSUMING
} shunt_replica_state;

typedef struct shunt_replica {
    uint16_t server;
    uint16_t state; /* a shunt_replica_state */
} shunt_replica;

/* Turns what is parsed into the caller's non-zero ids. A segment's id must stay its own while an assignment has it. */
typedef struct shunt_interner {
    void *context;
    /* On entry *id is a guess, or 0. */
    shunt_status (*segment)(void *context, shunt_str name, uint32_t *id, shunt_error *err);
    shunt_status (*server)(void *context, shunt_str name, uint16_t *id, shunt_error *err);
    /* The replicas are in the order of the text, with any repeats, and may be rearranged. */
    shunt_status (*replicas)(void *context, shunt_replica *replicas, size_t count, uint32_t *id, shunt_error *err);
} shunt_interner;

#endif
