/* A query at each stage: what it is read against, the query itself, and its plan for one table. All of it lives in the
 * caller's arena, and may point into the SQL text. */
#ifndef SHUNT_ROUTING_CORE_FILTER_STAGES_H
#define SHUNT_ROUTING_CORE_FILTER_STAGES_H

#include "routing/core/config/partition_set.h"
#include "routing/core/config/schema.h"
#include "routing/core/config/table_config.h"
#include "routing/sql/select.h"

/* Whose idea of a filter the rewrites and the pruners follow. Only the first is fit for routing. */
typedef enum shunt_reading {
    SHUNT_READ_SAFELY,   /* as a broker, except where that would lose rows */
    SHUNT_READ_AS_STOCK, /* as a broker, with its faults */
    SHUNT_READ_EXACTLY   /* to tell which segments can match, for a filter from shunt_mend() */
} shunt_reading;

/* The ways in which a stock broker loses rows of a query. */
typedef enum shunt_quirk {
    SHUNT_QUIRK_UNSORTED_IN,
    SHUNT_QUIRK_NOT,
    SHUNT_QUIRK_FINE_TIME,
    SHUNT_QUIRK_DATE_TRUNC,
    SHUNT_QUIRK_KEY_SPELLING, /* from here on, those of the partition pruner */
    SHUNT_QUIRK_KEY_FUNCTION,
    SHUNT_QUIRK_STREAMS,
    SHUNT_QUIRK_COUNT
} shunt_quirk;

/* What a reading as stock needs, and what it came across. A quirk that was met need not have cost a row. */
typedef struct shunt_quirk_notes {
    bool inverts_date_trunc;
    uint32_t met;         /* a bit for each shunt_quirk */
    shunt_expr *shut_out; /* the rows that match, but not once each dateTrunc() has become a range; or NULL */
} shunt_quirk_notes;

typedef struct shunt_query_context {
    shunt_arena *arena;
    int64_t now_ms;
    const shunt_zone *zone;         /* of times written without one */
    bool any_case;                  /* column names match in any case */
    const shunt_zone_source *zones; /* of those that the query names; may be NULL */
    shunt_reading reading;
    shunt_quirk_notes *notes; /* only for a reading as stock */
} shunt_query_context;

typedef struct shunt_query {
    shunt_str table; /* as written, without quotes: "t", "db.t_OFFLINE"; absent only if it reads no table */
    shunt_choice fixed_replica;
    uint32_t replica_groups; /* at least 1 */
    shunt_str sampler;       /* trimmed; may be absent */
    bool reads_no_table;     /* it selects only literals, so nothing is routed */
    shunt_select *select;
    shunt_expr *resolved;       /* the filter with its names resolved, before the rewrites that follow */
    shunt_expr *filter;         /* as rewritten so far; NULL if there is none */
    const shunt_schema *schema; /* the one that it was resolved against */
} shunt_query;

/* The = and IN predicates on partition columns, under AND and OR. */
typedef struct shunt_key_filter shunt_key_filter;

typedef struct shunt_plan {
    bool as_stock;           /* it has a stock broker's faults */
    bool never;              /* the filter is constant false: the table is not routed */
    bool timed;              /* the time pruner keeps only the segments that overlap one of `spans` */
    const shunt_span *spans; /* in ms: ascending, disjoint, from 0 up; may be empty */
    size_t span_count;
    shunt_key_filter *keys;   /* NULL if the partition pruner keeps everything */
    uint32_t key_columns;     /* bit i: `keys` reads the config's partition column i */
    const shunt_expr *filter; /* what the pruners read; NULL if there is none, or it is constant true */
} shunt_plan;

#endif
