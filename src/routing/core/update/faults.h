/* The znodes of one table that could not be read, and why. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_FAULTS_H
#define SHUNT_ROUTING_CORE_UPDATE_FAULTS_H

#include "common/base/map.h"
#include "routing/core/update/znode.h"

typedef struct shunt_fault {
    const char *path, *cause;
    shunt_str segment; /* the end of the path, for segment metadata */
} shunt_fault;

/* Zero-initialised, there are none. */
typedef struct shunt_faults {
    shunt_fault *of_kind[SHUNT_ZNODE_LOGICAL_TABLE];
    shunt_map of_segment;
    bool changed; /* the owner clears it */
} shunt_faults;

/* Records a fault, or with a NULL cause forgets it. False if memory ran out. */
bool shunt_faults_set(shunt_faults *faults, const shunt_znode *znode, const char *cause);

/* The one that matters most, or NULL. */
const shunt_fault *shunt_faults_first(const shunt_faults *faults);

void shunt_faults_fini(shunt_faults *faults);

#endif
