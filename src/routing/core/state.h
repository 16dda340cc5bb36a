/* What a snapshot holds. update/ writes these structs, and query/ reads them; once published they never change.
 *
 * Everything that repeats is interned. A segment names two replica maps, its entries in the ideal state and the
 * external view. All segments with the same two share one placement, and only placements have candidates. */
#ifndef SHUNT_ROUTING_CORE_STATE_H
#define SHUNT_ROUTING_CORE_STATE_H

#include <stdatomic.h>

#include "routing/core/config/logical_table.h"
#include "routing/core/config/partition_set.h"
#include "routing/core/config/schema.h"
#include "routing/core/config/table_config.h"
#include "routing/core/details.h"
#include "routing/core/store/memo.h"
#include "routing/core/store/names.h"
#include "routing/core/store/tree.h"
#include "routing/helix/assignment.h"
#include "shunt/snapshot.h"

/* Servers */

/* What an instance's config says of it. */
typedef enum shunt_standing {
    SHUNT_NO_CONFIG,
    SHUNT_ENABLED,
    SHUNT_NOT_A_SERVER,
    SHUNT_HELIX_DISABLED,
    SHUNT_SHUTTING_DOWN,
    SHUNT_QUERIES_DISABLED,
    SHUNT_BAD_CONFIG
} shunt_standing;

/* What an instance's config tells operators. Routing itself reads none of it. */
typedef struct shunt_server_labels {
    int64_t disabled_ms; /* when it was disabled in Helix: 0 if it is not, and -1 if that time is not known */
    char release[32];    /* its pinotVersion, cut to fit; may be empty */
    int32_t pool;        /* -1 unless its config gives exactly one */
    uint32_t tags_size;  /* in bytes */
    char tags[];         /* each followed by a NUL */
} shunt_server_labels;

typedef struct shunt_server {
    uint32_t standing;                 /* a shunt_standing */
    uint32_t excluded;                 /* by a failure detector */
    const shunt_server_labels *labels; /* NULL without a readable config */

    /* Its session in ZooKeeper. Verdicts read these; routes do not. */
    uint64_t session;         /* tells one session from the next; 0 if it has none */
    int64_t session_start_ms; /* on ZooKeeper's clock; 0 if that is not known */
    int64_t session_seen_ms;  /* the time of the commit that brought or ended it; 0 if that was the first */
} shunt_server;

static inline const shunt_server *shunt_server_get(shunt_column servers, uint32_t id)
{
    return shunt_column_get(servers, id, sizeof(shunt_server));
}

static inline bool shunt_server_is_routable(const shunt_server *server)
{
    return server->standing == SHUNT_ENABLED && !server->excluded;
}

/* The start of an instance's name says what it is. Any other is a server. */
static inline bool shunt_instance_is_server(shunt_str name)
{
    return !shunt_str_strip_prefix(&name, "Controller_") && !shunt_str_strip_prefix(&name, "Broker_") &&
           !shunt_str_strip_prefix(&name, "Minion_");
}

/* Liveness: what verdicts weigh beside the external views */

/* The external view of brokerResource. */
typedef struct shunt_broker_view {
    size_t count;
    struct shunt_table_brokers {
        shunt_str table;
        shunt_id_list online; /* instances, which have ids as servers do */
    } tables[];               /* in Java's order of their names */
} shunt_broker_view;

/* What a source has not told of is not held against the cluster. */
typedef struct shunt_liveness {
    bool knows_sessions, knows_controller;
    bool controller_paused;
    bool brokers_unreadable;
    const char *leader;                 /* "host_port"; NULL if no controller leads */
    const shunt_broker_view *brokers;   /* may be NULL */
    const shunt_rebalances *rebalances; /* likewise; a detail */
    bool rebalances_unreadable;
    uint32_t dead_routable; /* servers that routes may use, and that have no session */
} shunt_liveness;

/* Replica maps */

enum { SHUNT_FEW_REPLICAS = 3 };

/* One segment's entry in an assignment, in ascending order of server id. Id 0 is the entry that is not there. */
typedef union shunt_replica_map {
    struct {
        uint32_t count;
        shunt_replica few[SHUNT_FEW_REPLICAS];
    };
    struct {
        uint32_t same_count;
        const shunt_replica *many;
    };
} shunt_replica_map;

typedef struct shunt_replicas {
    const shunt_replica *items;
    size_t count;
} shunt_replicas;

static inline shunt_replicas shunt_replicas_get(shunt_column maps, uint32_t id)
{
    const shunt_replica_map *map = shunt_column_get(maps, id, sizeof *map);
    return (shunt_replicas){map->count <= SHUNT_FEW_REPLICAS ? map->few : map->many, map->count};
}

/* Segments */

enum {
    /* From znodes. */
    SHUNT_SEGMENT_HAS_METADATA = 1 << 0,
    SHUNT_SEGMENT_EMPTY = 1 << 1,      /* it has no rows */
    SHUNT_SEGMENT_SETS_END = 1 << 2,   /* its end time can move the time boundary */
    SHUNT_SEGMENT_HIDDEN = 1 << 3,     /* by lineage */
    SHUNT_SEGMENT_UNFINISHED = 1 << 7, /* it is still being consumed or committed */
    /* Worked out by the table. */
    SHUNT_SEGMENT_ONLINE = 1 << 4, /* in the online set of a routed table */
    SHUNT_SEGMENT_LOADED = 1 << 5, /* the external view has shown it ONLINE since it joined that set */
    SHUNT_SEGMENT_RECENT = 1 << 6, /* online, and created within the grace period */
    SHUNT_SEGMENT_DERIVED = SHUNT_SEGMENT_ONLINE | SHUNT_SEGMENT_LOADED | SHUNT_SEGMENT_RECENT
};

/* All zeros is a segment of which nothing is known. */
typedef struct shunt_segment {
    int64_t start_ms, end_ms; /* a start below 0: the segment may hold any time */
    int64_t created_ms : 56;
    uint64_t flags : 8;
    const shunt_partition_set *partitions;
    uint32_t ideal, external; /* replica maps */
} shunt_segment;

#define SHUNT_LATEST_CREATION_MS ((INT64_C(1) << 55) - 1)

static inline const shunt_segment *shunt_segment_get(shunt_column segments, uint32_t id)
{
    return shunt_column_get(segments, id, sizeof(shunt_segment));
}

/* The times that a segment may hold. */
static inline shunt_span shunt_segment_span(const shunt_segment *segment)
{
    bool known = (segment->flags & SHUNT_SEGMENT_HAS_METADATA) != 0 && segment->start_ms >= 0;
    return known ? (shunt_span){segment->start_ms, segment->end_ms} : (shunt_span){0, INT64_MAX};
}

/* Orders the ids of a column of segments by the start of their spans. */
shunt_order shunt_order_by_time(const shunt_column *segments);

/* Views: what an instance selector knows */

/* A server, times two, plus one if it is only expected to hold the segment soon. */
typedef uint16_t shunt_candidate;

enum { SHUNT_FEW_CANDIDATES = 7 };

/* In the order of the servers' names. */
typedef union shunt_candidates {
    struct {
        uint16_t count;
        shunt_candidate few[SHUNT_FEW_CANDIDATES];
    };
    struct {
        uint16_t same_count;
        const shunt_candidate *many;
    };
} shunt_candidates;

static inline const shunt_candidate *shunt_candidates_items(const shunt_candidates *candidates)
{
    return candidates->count <= SHUNT_FEW_CANDIDATES ? candidates->few : candidates->many;
}

typedef struct shunt_placement {
    shunt_candidates candidates;
    uint32_t ideal, external; /* replica maps; `ideal` is 0 for an id that is not in use */
    uint32_t segments;        /* how many share it */
    uint16_t expected;        /* replicas that are up in the ideal state */
    bool is_new;
    bool is_pruned; /* by the empty pruner */
} shunt_placement;

/* Under strict routing, the placements whose ideal states name the same servers form a ring. */
typedef struct shunt_ring_link {
    uint32_t next, previous;
} shunt_ring_link;

/* A segment's cell is its placement, with this bit if that is pruned; 0 if it is not in the view. */
#define SHUNT_CELL_PRUNED (1U << 31)

/* The online set, or a sampler's part of it. */
typedef struct shunt_view {
    shunt_column cells;      /* uint32_t, by segment */
    shunt_column new_since;  /* int64_t, by segment: when a new segment's grace began */
    shunt_column placements; /* shunt_placement */
    shunt_column rings;      /* shunt_ring_link, by placement */
    shunt_column serving;    /* uint32_t, by server: segments of which it is a candidate */
    shunt_tree by_cell;      /* so each placement's segments lie together, in the order of the placements */
    uint32_t highest_placement;
    uint32_t period; /* request ids this far apart pick the same candidates; 0 if that is not known */
    uint32_t segments, new_segments;
    uint32_t lowest_percent, at_lowest_percent, without_redundancy, unavailable;
} shunt_view;

static inline const shunt_placement *shunt_placement_get(const shunt_view *view, uint32_t id)
{
    return shunt_column_get(view->placements, id, sizeof(shunt_placement));
}

static inline shunt_ring_link shunt_ring_link_get(const shunt_view *view, uint32_t placement)
{
    return *(const shunt_ring_link *)shunt_column_get(view->rings, placement, sizeof(shunt_ring_link));
}

/* Partitions */

/* The segments that hold exactly one partition under one function. */
typedef struct shunt_partition_scheme {
    const shunt_partition_function *function;
    shunt_column trees; /* shunt_tree, by partition; each in time order */
    uint32_t segments;
} shunt_partition_scheme;

/* The online set, filed by one partition column. */
typedef struct shunt_partition_index {
    shunt_partition_scheme *schemes;
    size_t scheme_count;
    shunt_tree loose;     /* every other segment, in time order */
    uint32_t loose_valid; /* of those, how many have a valid partition but found no room for their scheme */
} shunt_partition_index;

static inline shunt_tree shunt_scheme_tree(const shunt_partition_scheme *scheme, uint32_t partition)
{
    return *(const shunt_tree *)shunt_column_get(scheme->trees, partition, sizeof(shunt_tree));
}

/* For one partition: on how many of its old segments each server is up. */
typedef struct shunt_partition_coverage {
    uint32_t segments;
    uint32_t count;
    struct shunt_coverage_entry {
        uint32_t server, segments;
    } entries[]; /* in ascending order of server id */
} shunt_partition_coverage;

/* The instance partitions of the multi-stage selector. */
typedef struct shunt_instance_partitions {
    uint32_t partitions, groups;
    size_t count;
    struct shunt_instance_slot {
        uint32_t server, partition, group;
        uint32_t position; /* in the whole record */
    } slots[];             /* in ascending order of server id, then of position */
} shunt_instance_partitions;

/* Tables */

typedef struct shunt_boundary {
    const char *value; /* NULL if there is none */
    int64_t value_ms, max_end_ms;
    int64_t interval_ms; /* of pushes */
    bool is_fixed;       /* by the ideal state, whatever the segments are */
    const char *fault;   /* why a table that needs a boundary can have none, or NULL */
} shunt_boundary;

struct shunt_table {
    shunt_finalizer finalizer;
    shunt_memo routes; /* the one part that readers write to: see query/shared_routes.h */
    const char *name;
    shunt_side side;
    int32_t raw_name_hash;
    uint64_t version;
    const char *stale_path, *stale_cause;
    bool configured;                  /* it has a config, readable or not */
    const shunt_table_config *config; /* NULL without routing, and then the rest is empty */
    const shunt_schema *schema;
    bool disabled;
    bool paused; /* its consumption */

    shunt_names names;
    shunt_column segments;
    const shunt_view *views;                        /* the whole online set, then one for each sampler */
    const shunt_partition_index *partition_indexes; /* one for each partition column */
    const shunt_instance_partitions *instance_partitions;
    shunt_tree by_time; /* the online set, if the time pruner is on */
    shunt_tree by_name; /* the online set, if there are samplers */
    shunt_tree open;    /* by id: the segments of a realtime table that shunt_segment_is_open() */
    shunt_boundary boundary;

    bool has_partition_metadata;
    shunt_column coverages; /* shunt_partition_coverage *, by partition */
    uint64_t partition_version, replicated_version;

    /* See details.h. */
    shunt_column sizes;                     /* shunt_segment_size, by segment */
    const shunt_replacements *replacements; /* may be NULL */
    uint64_t ideal_state_bytes;             /* as ZooKeeper stores it, if that is gzipped; otherwise 0 */
};

/* Everything that has one name, less its type suffix. */
typedef struct shunt_family {
    const shunt_table *sides[SHUNT_SIDES]; /* NULL for one that is not listed */
    const shunt_schema *schema;
    const shunt_logical_table *logical;
} shunt_family;

typedef struct shunt_broker_settings {
    int64_t grace_ms;
    bool fixed_replica, partition_metadata, any_case;
    const shunt_zone *zone;
    const shunt_zone_source *zones; /* the router's */
} shunt_broker_settings;

typedef struct shunt_state {
    uint64_t version;
    int64_t now_ms; /* of the commit that made it */
    shunt_liveness liveness;
    shunt_broker_settings settings;
    shunt_names server_names;
    shunt_column servers; /* shunt_server */
    uint32_t server_limit;
    shunt_column replica_maps;
    shunt_names family_names;
    shunt_column families;   /* shunt_family */
    shunt_tree family_order; /* by name, without regard to case */
    shunt_tree table_order;  /* the listed tables by name, as family * SHUNT_SIDES + side */
} shunt_state;

static inline const shunt_family *shunt_family_get(const shunt_state *state, uint32_t id)
{
    return shunt_column_get(state->families, id, sizeof(shunt_family));
}

/* The order of `family_order`. Id 0 stands for `probe`. */
typedef struct shunt_family_keys {
    shunt_names names;
    shunt_str probe;
} shunt_family_keys;

shunt_order shunt_order_families(const shunt_family_keys *keys);

/* The family with a listed or logical table of this raw name, or 0. An exact match wins over one in another case. */
uint32_t shunt_state_find_family(const shunt_state *state, shunt_str name, bool any_case);

struct shunt_snapshot {
    shunt_state state;
    atomic_size_t readers;
    /* The writer's. */
    struct shunt_snapshot *older;
    shunt_block *retired; /* blocks that no newer snapshot can see */
};

#endif
