/* A made-up Pinot cluster in plain arrays, the router that follows it, and what that router should conclude.
 *
 *   changes.c   changes the cluster at random
 *   znodes.c    spells what changed as znodes, and hands them to the router
 *   model.c     works out all routing again from scratch, remembering only what the rules say depends on history
 *   filter.c    makes up filters, and judges segments and single rows by them
 *   check.c, check_routes.c   compare a snapshot with the model, through the public API
 *
 * Servers and segments are numbered in the order of their names. */
#ifndef TESTS_UNIT_MODEL_WORLD_H
#define TESTS_UNIT_MODEL_WORLD_H

#include "common/base/buf.h"
#include "common/base/calendar.h"
#include "common/base/random.h"
#include "shunt/route.h"

enum {
    WORLD_SERVERS = 13,
    WORLD_TABLES = 4, /* a_OFFLINE, a_REALTIME, b_OFFLINE, b_REALTIME */
    WORLD_VIEWS = 3,  /* the whole table, and two samplers */
    WORLD_COLUMNS = 2,
    WORLD_FUNCTIONS = 9,
    WORLD_KEYS = 12, /* filters name the keys from 0 to below this */
    WORLD_LINEAGE = 3,
    WORLD_FIRST_DAY = 19600,
    WORLD_DAYS = 12,
    /* Instance partitions. The last server is in none. */
    WORLD_SHARDS = 2,
    WORLD_GROUPS = 3,
    WORLD_SLOTS = 2
};

typedef uint16_t world_servers; /* one bit for each */

typedef enum world_replica {
    REPLICA_NONE,
    REPLICA_ONLINE,
    REPLICA_CONSUMING,
    REPLICA_OFFLINE,
    REPLICA_ERROR,
    REPLICA_DROPPED
} world_replica;

typedef enum world_instance {
    INSTANCE_ENABLED,
    INSTANCE_MISSING,
    INSTANCE_DISABLED,
    INSTANCE_SHUTTING_DOWN,
    INSTANCE_NO_QUERIES,
    INSTANCE_BAD_PORT,
    INSTANCE_KINDS
} world_instance;

typedef enum world_selector {
    SELECTOR_BALANCED,
    SELECTOR_REPLICA_GROUP,
    SELECTOR_STRICT,
    SELECTOR_MULTI_STAGE
} world_selector;

typedef struct world_function {
    const char *name, *canonical; /* the last is NULL if there is no such function */
    int count;
    const char *seed;
} world_function;

typedef struct world_time_format {
    const char *text;
    int64_t unit_ms;
    bool as_date; /* yyyy-MM-dd */
} world_time_format;

extern const world_function world_functions[WORLD_FUNCTIONS];
extern const world_time_format world_time_formats[4];
extern const char *const world_server_names[WORLD_SERVERS];
extern const char *const world_column_names[WORLD_COLUMNS];

typedef struct world_metadata {
    bool exists;
    int64_t start_ms, end_ms; /* both -1: not written */
    int64_t unit_ms;          /* 1, an hour or a day; 0: no unit is written, and the times are in days */
    int docs;                 /* -1: not written */
    int64_t created_ms, pushed_ms;
    struct {
        int function;        /* -1: the column is left out */
        uint64_t partitions; /* one bit for each */
    } columns[WORLD_COLUMNS];
} world_metadata;

/* A segment as one view's selector sees it. */
typedef struct world_selection {
    enum { SEGMENT_OUTSIDE, SEGMENT_NEW, SEGMENT_OLD } age;
    int64_t since_ms;
    world_servers candidates;
} world_selection;

typedef struct world_segment {
    char name[64];
    uint8_t ideal[WORLD_SERVERS], view[WORLD_SERVERS]; /* world_replica */
    world_metadata metadata;

    bool unwritten; /* its metadata has changed */
    bool handed;    /* the router has had its metadata at some time */
    bool missed;    /* the router asked for its metadata before there was any, and has not asked since */

    /* Worked out by the model. */
    bool online, shown;
    world_servers expected, loaded; /* up in the ideal state; in the external view */
    world_selection in[WORLD_VIEWS];
} world_segment;

/* These three are compared with memcmp, so they have no padding. */
typedef struct world_config {
    int exists, selector, upsert;
    int fixed_replica; /* -1: not written */
    int prune_empty, prune_time, prune_partition, hourly;
    int column_count, functions[WORLD_COLUMNS];
    int first_n[WORLD_VIEWS]; /* 0: there is no such sampler */
    int timeout_ms;
} world_config;

typedef struct world_lineage {
    enum { LINEAGE_NONE, LINEAGE_IN_PROGRESS, LINEAGE_COMPLETED, LINEAGE_REVERTED } state;
    unsigned from, from_count, to, to_count; /* two runs of segments */
} world_lineage;

typedef struct world_shards {
    int group_count;
    int servers[WORLD_SHARDS][WORLD_GROUPS][WORLD_SLOTS];
} world_shards;

/* All that builds a table afresh when it changes. */
typedef struct world_design {
    world_config config;
    world_lineage lineage[WORLD_LINEAGE];
    world_shards shards;
    int time_format, extra_columns;
} world_design;

typedef enum world_znode {
    ZNODE_CONFIG,
    ZNODE_SCHEMA,
    ZNODE_LINEAGE,
    ZNODE_SHARDS,
    ZNODE_IDEAL,
    ZNODE_VIEW,
    ZNODE_KINDS
} world_znode;

typedef struct world_table {
    char name[16], raw[2];
    bool offline;
    world_design design;
    bool has_ideal, has_view, disabled;
    int64_t explicit_boundary_ms;
    world_segment *segments; /* most take part only some of the time */
    unsigned segment_count;

    bool unwritten[ZNODE_KINDS];
    unsigned spelling[ZNODE_KINDS];
    bool stale;

    /* Worked out by the model. */
    bool routed, just_built;
    world_design built_from;
    int64_t max_end_ms, boundary_ms; /* the last is 0 if there is no boundary */

    /* What the last check saw. */
    uint64_t partition_digest, partition_version, replicated_digest, replicated_version;
} world_table;

/* The logical table "all_of". */
typedef struct world_logical {
    unsigned tables, boundary_tables; /* one bit for each; it exists if it has a table */
    bool hybrid, unwritten;
} world_logical;

typedef struct world {
    uint64_t seed;
    unsigned step;
    shunt_random random;
    int64_t now_ms, grace_ms;
    bool fixed_replica, has_reader;
    bool reader_breaks;      /* its next call fails half-way */
    bool cuts;               /* the next znode is put only in part */
    unsigned untidy_percent; /* of segments that lie on servers chosen at random */

    world_instance instances[WORLD_SERVERS];
    world_servers excluded, unwritten_instances;
    world_table tables[WORLD_TABLES];
    world_logical logical;

    shunt_router *router;
    shunt_route *route;
    shunt_buf text;
} world;

static inline unsigned world_below(world *w, unsigned bound)
{
    return shunt_random_below(&w->random, bound);
}

static inline bool world_chance(world *w, unsigned percent)
{
    return world_below(w, 100) < percent;
}

static inline bool world_has(uint64_t bits, unsigned which)
{
    return (bits >> which & 1) != 0;
}

/* ---- changes.c ---- */

/* One table has room for `most_segments`. Nothing is committed yet. */
world *world_new(uint64_t seed, unsigned most_segments);
void world_free(world *w);

/* Moves the clock, makes a few changes, and commits them. */
void world_step(world *w);

/* Writes what has changed, commits it, and updates the model. */
void world_commit(world *w);

/* ---- znodes.c ---- */

void world_write_changes(world *w);
void world_write_assignments(world *w, world_table *table);

/* Puts only the beginning of one of the table's znodes, and expects a refusal. The next write mends it. */
void world_write_cut_znode(world *w, world_table *table);

shunt_status world_read_metadata(void *context, shunt_router *router, const char *table, const char *const *segments,
                                 size_t count, shunt_error *err);

world_segment *world_segment_named(world *w, const world_table *table, const char *name);

/* ---- model.c ---- */

void model_update(world *w);

/* NULL if the router cannot have any. */
const world_metadata *model_metadata(const world_segment *segment);
world_servers model_routable(const world *w);

/* The metadata's creation time while that is recent, else 0. */
int64_t model_recent_since(const world *w, const world_segment *segment);

const world_time_format *model_time_format(const world *w);

/* An instant as a value of the time column. */
void model_time_text(const world *w, int64_t ms, char text[32]);

/* ---- filter.c ---- */

typedef struct filter_node {
    enum { NODE_AND, NODE_OR, NODE_NOT, NODE_TIME, NODE_KEY, NODE_OTHER } kind;
    enum { IS_IN, IS_NOT_IN, IS_BETWEEN, IS_BELOW, IS_AT_MOST, IS_ABOVE, IS_AT_LEAST, COMPARISONS } comparison;
    int column;
    int64_t values[3]; /* keys, or times in ms */
    size_t value_count;
    const struct filter_node *left, *right;
} filter_node;

typedef struct filter_tree {
    filter_node nodes[20];
    size_t count;
    const filter_node *root; /* NULL: there is no filter */
    bool open;               /* it has a NOT under which a router may prune more finely than the model */
} filter_tree;

void filter_make(world *w, filter_tree *out);
void filter_spell(const world *w, const filter_node *node, shunt_buf *sql);

/* Adds the predicate for one side of a time boundary. */
void filter_add_boundary(filter_tree *filter, bool offline, int64_t boundary_ms);

/* Whether the table's pruners keep the segment. */
bool filter_keeps(const filter_tree *filter, const world_table *table, const world_segment *segment);

/* Whether the segment's metadata allows it to hold a row that matches. It tries rows, and knows nothing of pruners. */
bool filter_could_match(const world *w, const filter_tree *filter, const world_table *table,
                        const world_segment *segment);

/* ---- check.c, check_routes.c ---- */

/* Fails the test, naming the seed and step. */
__attribute__((noreturn)) void world_fail(const world *w, const char *format, ...) SHUNT_PRINTF(2, 3);

/* Checks the state of every table, and a few queries. */
void world_check(world *w);
void world_check_routes(world *w, const shunt_snapshot *snapshot);

unsigned world_server_number(const world *w, const shunt_snapshot *snapshot, uint32_t server);

/* Sums up all that can be read from a snapshot. Threads: any; it asserts nothing. */
uint64_t world_digest(const shunt_snapshot *snapshot, shunt_route *route);

#endif
