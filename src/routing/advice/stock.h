/* A query as a stock broker runs it, and the rows that it loses.
 *
 * The broker's plan comes from reading the filter with its faults. What can match comes from reading the mended filter
 * exactly. A segment in the second and not in the first is lost. Threads: a judge and its queries have one owner. */
#ifndef SHUNT_ROUTING_ADVICE_STOCK_H
#define SHUNT_ROUTING_ADVICE_STOCK_H

#include "routing/advice/reach.h"
#include "routing/core/filter/mend.h"
#include "routing/core/query/prepared.h"

/* What many queries on one snapshot share. Start with {.snapshot = s}. */
typedef struct shunt_judge {
    const shunt_snapshot *snapshot;
    shunt_arena arena;
    shunt_map reaches; /* by the address of a view */
    shunt_bound_cache *cache;
} shunt_judge;

void shunt_judge_fini(shunt_judge *judge);

/* It lives in the arena of its prepared query, and must not be moved. */
typedef struct shunt_stock_query {
    shunt_judge *judge;
    const shunt_prepared *given;
    shunt_prepared run; /* as the broker has it. For a read of a multi-stage query, that is taken to be `given` */
    shunt_quirk_notes notes;
    uint32_t met_in_rewrites;
    shunt_mend_target target;
    shunt_expr *mended; /* NULL until it is first needed */
} shunt_stock_query;

/* Errors, here and below: SHUNT_ERR_INVALID if the broker would refuse the query. */
SHUNT_MUST_CHECK shunt_status shunt_stock_query_init(shunt_stock_query *query, shunt_judge *judge,
                                                     const shunt_prepared *given, shunt_error *err);

/* Another query like it, with the filter mended. Without a filter or a schema, it is the same. */
SHUNT_MUST_CHECK shunt_status shunt_stock_query_mend(shunt_stock_query *query, shunt_stock_query **out,
                                                     shunt_error *err);

/* Its filter, before the broker's rewrites; may be NULL. */
static inline const shunt_expr *shunt_stock_query_filter(const shunt_stock_query *query)
{
    return query->given->query.resolved;
}

typedef struct shunt_loss {
    uint32_t quirks;     /* a bit for each shunt_quirk that may be the cause; 0 if nothing is lost */
    shunt_load left_out; /* segments that can match, and are not queried */
    shunt_load cut;      /* segments that are queried, with a filter that shuts out rows which can match */
} shunt_loss;

/* One table's part in a query. The caller sets the members up to `lost`. */
typedef struct shunt_stock_part {
    const shunt_table *table;
    const shunt_table_config *config; /* its own, or one with other pruners */
    bool weighs;                      /* whether `load` is wanted */
    uint64_t *servers;                /* may be NULL; the servers that it reaches are added */
    shunt_ids *lost;                  /* may be NULL; the segments that are left out are appended, then the cut */
    shunt_load load;
    shunt_loss loss;
} shunt_stock_part;

SHUNT_MUST_CHECK shunt_status shunt_stock_query_run(shunt_stock_query *query, shunt_stock_part *part, shunt_error *err);

SHUNT_MUST_CHECK shunt_status shunt_judge_reach(shunt_judge *judge, const shunt_table *table, size_t view,
                                                shunt_reach **out, shunt_error *err);

/* The table's config, with the time and partition pruners turned on where they could work. */
shunt_table_config shunt_config_with_pruners(const shunt_table *table);

#endif
