/* One query, routed as a stock broker would route it, and again under each change that might help. */
#ifndef SHUNT_ROUTING_AUDIT_TRIAL_H
#define SHUNT_ROUTING_AUDIT_TRIAL_H

#include "routing/audit/findings.h"
#include "routing/core/query/reads.h"

/* What could be changed in a table's config. The first three are sets of pruners, as bits. */
typedef enum shunt_change {
    SHUNT_ADD_TIME_PRUNER = 1,
    SHUNT_ADD_PARTITION_PRUNER = 2,
    SHUNT_ADD_BOTH_PRUNERS = 3,
    SHUNT_USE_REPLICA_GROUPS,
    SHUNT_CHANGES
} shunt_change;

/* The pruners that the table could use and lacks, as a change; 0 if there are none. */
unsigned shunt_missing_pruners(const shunt_table *table);

typedef struct shunt_outcome {
    shunt_cost cost;
    bool loses, fails;
} shunt_outcome;

/* One table's part in one read. */
typedef struct shunt_trial_part {
    const shunt_table *table;
    shunt_outcome outcomes[SHUNT_CHANGES]; /* 0 is the table as it is, and so is a change that does not apply */
} shunt_trial_part;

/* It lives in the query's arena. */
typedef struct shunt_trial {
    shunt_cost cost;
    shunt_trial_part *parts;
    size_t part_count;

    shunt_loss loss;
    shunt_stock_query *losing; /* the read that has the loss, or NULL */

    shunt_cost mended;            /* with the filters mended where that helps */
    shunt_stock_query *helped[2]; /* the first read where it does, before and after; or NULL */
    const shunt_table *gaining;
    bool needs_pruner;
} shunt_trial;

/* Errors: SHUNT_ERR_INVALID if a broker would refuse the query. */
SHUNT_MUST_CHECK shunt_status shunt_trial_run(shunt_judge *judge, shunt_reads reads, shunt_arena *arena,
                                              shunt_trial *out, shunt_error *err);

#endif
