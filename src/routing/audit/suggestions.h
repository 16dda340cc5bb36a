/* From what the trials of a log came to, to what is worth doing. */
#ifndef SHUNT_ROUTING_AUDIT_SUGGESTIONS_H
#define SHUNT_ROUTING_AUDIT_SUGGESTIONS_H

#include "routing/advice/advice.h"
#include "routing/audit/trial.h"

/* The outcomes of one table, summed over the queries that read it. */
typedef struct shunt_table_tally {
    const shunt_table *table;
    uint64_t queries, multi_stage;
    uint64_t last_query; /* the number of the last that was counted, which may read it twice */
    struct shunt_change_tally {
        shunt_cost cost;
        uint64_t losing, failing; /* reads that do not as the table is */
    } changes[SHUNT_CHANGES];
} shunt_table_tally;

/* These add to findings->suggestions, which has room for SHUNT_SUGGESTIONS_FOR_A_TABLE, and for one. */
enum { SHUNT_SUGGESTIONS_FOR_A_TABLE = SHUNT_CHANGES };
void shunt_suggest_for_table(shunt_advice *advice, const shunt_state *state, const shunt_table_tally *tally,
                             shunt_audit_findings *findings);
void shunt_suggest_for_shape(shunt_advice *advice, const shunt_shape *shape, shunt_audit_findings *findings);

void shunt_sort_suggestions(shunt_audit_findings *findings);

#endif
