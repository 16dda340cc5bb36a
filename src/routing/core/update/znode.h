/* The znodes that routing reads, told apart by their paths. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_ZNODE_H
#define SHUNT_ROUTING_CORE_UPDATE_ZNODE_H

#include "routing/core/config/table_config.h"

typedef enum shunt_znode_kind {
    /* Of one physical table. While one of the first three is unreadable, its assignment stands still. */
    SHUNT_ZNODE_IDEAL_STATE,
    SHUNT_ZNODE_EXTERNAL_VIEW,
    SHUNT_ZNODE_LINEAGE,
    SHUNT_ZNODE_TABLE_CONFIG,
    SHUNT_ZNODE_INSTANCE_PARTITIONS,
    SHUNT_ZNODE_SEGMENT,
    /* Of a raw table name. */
    SHUNT_ZNODE_SCHEMA,
    SHUNT_ZNODE_LOGICAL_TABLE,
    /* Of the cluster. */
    SHUNT_ZNODE_INSTANCE,
    SHUNT_ZNODE_CLUSTER_CONFIG,
    /* Of liveness. The last two are the folders themselves. */
    SHUNT_ZNODE_SESSION,
    SHUNT_ZNODE_LEADER,
    SHUNT_ZNODE_PAUSE,
    SHUNT_ZNODE_BROKER_VIEW,
    SHUNT_ZNODE_REBALANCES,
    SHUNT_ZNODE_SESSIONS,
    SHUNT_ZNODE_CONTROLLER,
    SHUNT_ZNODE_IGNORED
} shunt_znode_kind;

typedef struct shunt_znode {
    const char *path;
    shunt_znode_kind kind;
    shunt_str name; /* of the instance, or the raw name of the table */
    shunt_side side;
    shunt_str segment;
} shunt_znode;

shunt_znode shunt_znode_identify(const char *path);

#endif
