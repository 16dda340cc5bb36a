/* All that a table works out from its segments' rows: the online set, its views, indexes, coverages and timers.
 *
 * Each change of a row goes through one function, which touches only the structures whose keys it changed. A build
 * empties them, and sends every row through that same function. */
#ifndef SHUNT_ROUTING_CORE_UPDATE_DERIVED_H
#define SHUNT_ROUTING_CORE_UPDATE_DERIVED_H

#include "routing/core/update/coverage.h"
#include "routing/core/update/segments.h"
#include "routing/core/update/view.h"

/* Zero-initialised, it is that of a table without routing. */
typedef struct shunt_derived {
    const shunt_table_config *config; /* NULL without routing */
    shunt_view_draft *views;          /* the whole online set, then one for each sampler */
    size_t view_count;
    shunt_partition_index *indexes;
    size_t index_count;
    bool has_coverages;
    shunt_coverages coverages;
    shunt_tree by_time, by_name;
    bool has_ends;
    int64_t max_end_ms;  /* among the segments that count for the time boundary; 0 if there are none */
    uint32_t at_max_end; /* how many of them end then */
    shunt_tree recent;   /* by creation time */
    bool has_open;
    shunt_tree open; /* as in shunt_table */
} shunt_derived;

/* How much a commit has to do. Each step includes those above it. */
typedef enum shunt_effort {
    SHUNT_FOLLOW,  /* apply the staged rows, and fire the timers */
    SHUNT_REJUDGE, /* judge by their creation times which segments are new, as a broker does after any config change */
    SHUNT_BUILD    /* start from empty structures */
} shunt_effort;

typedef struct shunt_derivation {
    const shunt_table_config *config; /* NULL to end routing */
    shunt_side side;
    shunt_effort effort;
    bool frozen;          /* leave the staged rows staged */
    bool servers_flipped; /* some server became routable, or stopped being so */
} shunt_derivation;

/* Whether the structures made for one config serve another, so that changing it needs no build. */
bool shunt_derived_suits(const shunt_derived *derived, const shunt_table_config *config);

/* Sets *changed if a reader could tell. */
bool shunt_derived_apply(shunt_draft *draft, shunt_derived *derived, shunt_segments *segments,
                         const shunt_derivation *how, bool *changed);

int64_t shunt_derived_next_timer(const shunt_draft *draft, const shunt_derived *derived, shunt_column rows);

void shunt_derived_fini(shunt_store *store, shunt_derived *derived);

#endif
