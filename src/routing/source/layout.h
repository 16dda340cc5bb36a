/* Where Pinot keeps what routing reads, relative to the cluster's root. */
#ifndef SHUNT_ROUTING_SOURCE_LAYOUT_H
#define SHUNT_ROUTING_SOURCE_LAYOUT_H

#include "common/base/str.h"

#define SHUNT_IDEAL_STATES "IDEALSTATES"
#define SHUNT_EXTERNAL_VIEWS "EXTERNALVIEW"
#define SHUNT_INSTANCE_CONFIGS "CONFIGS/PARTICIPANT"
#define SHUNT_CLUSTER_CONFIGS "CONFIGS/CLUSTER"
#define SHUNT_TABLE_CONFIGS "PROPERTYSTORE/CONFIGS/TABLE"
#define SHUNT_SCHEMAS "PROPERTYSTORE/SCHEMAS"
#define SHUNT_LOGICAL_TABLES "PROPERTYSTORE/LOGICAL/TABLE"
#define SHUNT_INSTANCE_PARTITIONS "PROPERTYSTORE/INSTANCE_PARTITIONS"
#define SHUNT_LINEAGES "PROPERTYSTORE/SEGMENT_LINEAGE"
#define SHUNT_SEGMENTS "PROPERTYSTORE/SEGMENTS" /* has a folder for each table */

#define SHUNT_LIVE_INSTANCES "LIVEINSTANCES" /* has a znode for each process with a session */
#define SHUNT_CONTROLLER "CONTROLLER"        /* of its children, only LEADER and PAUSE are read */

/* Of its children only this one is read, and only for the details. No answer fails for want of it. */
#define SHUNT_JOBS "PROPERTYSTORE/CONTROLLER_JOBS"
#define SHUNT_REBALANCES SHUNT_JOBS "/TABLE_REBALANCE"

/* Say which tables each broker should serve, and which it does. */
#define SHUNT_BROKER_RESOURCE SHUNT_IDEAL_STATES "/brokerResource"
#define SHUNT_BROKER_VIEW SHUNT_EXTERNAL_VIEWS "/brokerResource"

/* Gives a dump's clock. It is shunt's own file, beside the znodes. */
#define SHUNT_DUMP_FILE "shunt-dump.json"

typedef struct shunt_folder {
    const char *path;
    bool required; /* Helix makes it with the cluster */
    bool of_tables;
} shunt_folder;

/* Every folder but those of segments. Lineage comes after the ideal states, and must be read after them: otherwise a
 * replacement's new segments could be seen without the entry that hides them. */
enum { SHUNT_FOLDER_COUNT = 12 };
extern const shunt_folder shunt_folders[SHUNT_FOLDER_COUNT];

/* What follows "<folder>/" in the path; absent if it lies elsewhere. */
shunt_str shunt_path_below(const char *path, const char *folder);

/* The table that a znode belongs to, without type suffix; absent for the znodes of the whole cluster. */
shunt_str shunt_path_table(const char *path);

/* Whether the znode lies directly in one of the folders above, or in a table's segments. Such a path is also safe to
 * use below a directory, up to the segment's name. */
bool shunt_path_is_routed(const char *path);

/* Whether the path lies below CONTROLLER or CONTROLLER_JOBS, and is none of the znodes that are read there. */
bool shunt_path_is_passed_over(const char *path);

/* Whether the rest of the cluster can be judged while this znode cannot be read. Not without an instance's config, say:
 * its segments would pass for unavailable. */
bool shunt_path_may_be_unreadable(const char *path);

/* Whether the path is that of a folder which says something by being empty: that no process is alive, or that no
 * controller leads. A cluster without such a folder is judged without it. */
bool shunt_path_is_liveness_folder(const char *path);

/* Without _OFFLINE or _REALTIME. */
shunt_str shunt_raw_table_name(shunt_str name);

#endif
