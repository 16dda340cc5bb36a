/* Where Pinot keeps what routing reads, relative to the cluster's root. */
#ifndef SHUNT_ROUTING_SOURCE_LAYOUT_H
#define SHUNT_ROUTING_SOURCE_LAYOUT_H

#include "common/base/str.h"

#define SHUNT_IDEAL_STATES "IDEALSTATES"
#define SHUNT_EXTERNAL_VIEWS "EXTERNALVIEW"
#define SHUNT_INSTANCE_CONFIGS "CONFIGS/PARTICIPANT"
#define SHUNT_CLUSTER_CONFIGS "CONFIGS/CLUSTER"
#define SHUNT_TABLE_CONFIGS "PROPERTYSTORE/CONFIGS/TABLE"
#define SHUNT_LOGICAL_TABLES "PROPERTYSTORE/LOGICAL/TABLE"
#define SHUNT_LINEAGES "PROPERTYSTORE/SEGMENT_LINEAGE"
#define SHUNT_SEGMENTS "PROPERTYSTORE/SEGMENTS" /* has a folder for each table */

/* Says which tables each broker should serve. */
#define SHUNT_BROKER_RESOURCE SHUNT_IDEAL_STATES "/brokerResource"

/* Gives a dump's clock. It is shunt's own file, beside the znodes. */
#define SHUNT_DUMP_FILE "shunt-dump.json"

typedef struct shunt_folder {
    const char *path;
    bool required; /* Helix makes it with the cluster */
    bool of_tables;
} shunt_folder;

/* Every folder but those of segments. Lineage comes after the ideal states, and must be read after them: otherwise a
 * replacement's new segments could be seen without the entry that hides them. */
enum { SHUNT_FOLDER_COUNT = 9 };
extern const shunt_folder shunt_folders[SHUNT_FOLDER_COUNT];

/* What follows "<folder>/" in the path; absent if it lies elsewhere. */
shunt_str shunt_path_below(const char *path, const char *folder);

/* The table that a znode belongs to, without type suffix; absent for the znodes of the whole cluster. */
shunt_str shunt_path_table(const char *path);

/* Whether the znode lies directly in one of the folders above, or in a table's segments. Such a path is also safe to
 * use below a directory, up to the segment's name. */
bool shunt_path_is_routed(const char *path);

/* Without _OFFLINE or _REALTIME. */
shunt_str shunt_raw_table_name(shunt_str name);

#endif
