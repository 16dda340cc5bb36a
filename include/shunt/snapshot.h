/* Reading the state of a cluster at one moment.
 *
 * A snapshot never changes, and any thread may read it. Tables, strings and ids taken from it are valid until it is
 * released. A struct that the caller passes in starts with its `size`, so that later versions can add members. */
#ifndef SHUNT_SNAPSHOT_H
#define SHUNT_SNAPSHOT_H

#include "shunt/router.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shunt_snapshot shunt_snapshot;

/** A physical table: its name ends in _OFFLINE or _REALTIME. */
typedef struct shunt_table shunt_table;

/** Segment ids of one table, or server ids. In no particular order. */
typedef struct shunt_id_list {
    const uint32_t *ids;
    size_t count;
} shunt_id_list;

/**
 * Pins the newest snapshot. Threads: any; does not wait for an update in progress.
 * Errors: SHUNT_ERR_NOT_READY before the first commit; *out is NULL.
 */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_snapshot_acquire(shunt_router *router, const shunt_snapshot **out,
                                                               shunt_error *err);

/** Unpins a snapshot; a later commit frees it. Threads: any. NULL is allowed. */
SHUNT_API void shunt_snapshot_release(const shunt_snapshot *snapshot);

/** 1 for a router's first snapshot, and one more for each later one. */
SHUNT_API uint64_t shunt_snapshot_version(const shunt_snapshot *snapshot);

/** The tables that have a config or an unreadable znode, sorted by name as Java sorts. Some may have no routing. */
SHUNT_API size_t shunt_snapshot_table_count(const shunt_snapshot *snapshot);
SHUNT_API const shunt_table *shunt_snapshot_table_at(const shunt_snapshot *snapshot, size_t index);

/** Finds one of those tables by its exact name. Errors: SHUNT_ERR_NOT_FOUND, which names the nearest one. */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_snapshot_find_table(const shunt_snapshot *snapshot, const char *name,
                                                                  const shunt_table **out, shunt_error *err);

/** Server ids lie from 1 to below this limit, with gaps. */
SHUNT_API uint32_t shunt_snapshot_server_limit(const shunt_snapshot *snapshot);

/** NULL for an id that is not in use. */
SHUNT_API const char *shunt_snapshot_server_name(const shunt_snapshot *snapshot, uint32_t server);

/** Whether the server is enabled and not excluded. */
SHUNT_API bool shunt_snapshot_server_routable(const shunt_snapshot *snapshot, uint32_t server);

SHUNT_API const char *shunt_table_name(const shunt_table *table);

/** NULL for an id that is not in use. */
SHUNT_API const char *shunt_table_segment_name(const shunt_table *table, uint32_t segment);

/**
 * For keeping a copy of a table's segment names, whose ids are reused: the lowest id above `after` whose name is not
 * the same in both tables, or 0. `earlier` is the table in an earlier snapshot, or NULL for one with no segments. Names
 * that two snapshots share are skipped in bulk.
 */
SHUNT_API uint32_t shunt_table_next_renamed(const shunt_table *table, const shunt_table *earlier, uint32_t after);

/** How many segments of the table's online set have this server as a candidate. Those with any are its serving set. */
SHUNT_API uint32_t shunt_table_segments_on(const shunt_table *table, uint32_t server);

typedef struct shunt_table_state {
    size_t size;      /**< Set to sizeof (shunt_table_state) before the call. */
    uint64_t version; /**< The version of the snapshot in which the table last changed. */
    bool routed;      /**< It has a readable config and ideal state. If not, only the stale_ members follow. */
    bool disabled;
    const char *stale_path;  /**< A znode of the table that could not be read, or NULL. */
    const char *stale_cause; /**< Why, or NULL. */

    uint32_t segments;     /**< In the online set. */
    uint32_t new_segments; /**< Of those, how many are still within their grace. */

    /* The replica-health gauges. They leave out new segments, and are 0 while the table is disabled. */
    uint32_t percent_of_replicas;
    uint32_t segments_at_min_percent;
    uint32_t segments_without_redundancy;
    uint32_t unavailable_segments;

    /* The time boundary, on the offline half of a hybrid table. Otherwise NULL and 0. */
    const char *time_column;
    const char *time_value; /**< In the column's format. */
    int64_t time_value_ms;
    int64_t max_end_ms; /**< The greatest end time among the segments that count; 0 if none does. */

    /* Partition metadata, on a table with exactly one partition column. Otherwise NULL and 0. */
    const char *partition_column;
    const char *partition_function;
    uint32_t partition_count;
    uint64_t partition_version;  /**< Changes when any partition's `segments`, or the invalid segments, do. */
    uint64_t replicated_version; /**< Changes then too, and when a segment's online servers or newness change. */

    int64_t query_timeout_ms; /**< From the table config; 0 if it has none. */

    /** Why the time boundary or the time pruner, which the table should have, cannot work. Otherwise NULL. */
    const char *time_fault;
} shunt_table_state;

SHUNT_API void shunt_table_get_state(const shunt_table *table, shunt_table_state *out);

/** Where one partition of a table lies. */
typedef struct shunt_partition {
    shunt_id_list segments;            /**< All its valid segments. */
    shunt_id_list replicated_segments; /**< Those less the new ones that are not yet on all of `servers`. */
    shunt_id_list servers;             /**< The servers that hold every one of `replicated_segments`. */
} shunt_partition;

/** Stands for the segments whose metadata gives no valid partition. Only `segments` is filled. */
#define SHUNT_PARTITION_INVALID UINT32_MAX

/**
 * Lists a partition. Free *out with shunt_partition_free().
 * Errors: SHUNT_ERR_NOT_FOUND if the table has no partition metadata, or no such partition.
 */
SHUNT_API SHUNT_MUST_CHECK shunt_status shunt_partition_new(const shunt_snapshot *snapshot, const shunt_table *table,
                                                            uint32_t partition, shunt_partition **out,
                                                            shunt_error *err);

/** NULL is allowed. */
SHUNT_API void shunt_partition_free(shunt_partition *partition);

#ifdef __cplusplus
}
#endif

#endif
