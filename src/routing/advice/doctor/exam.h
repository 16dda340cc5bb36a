/* One examination by the doctor, as its checks share it.
 *
 * A check says a finding's text with shunt_advice_say(), adds the finding, and then says its cure. As everywhere in
 * advice, a failed allocation is only noted, and the checks run on. Threads: that of the advice. */
#ifndef SHUNT_ROUTING_ADVICE_DOCTOR_EXAM_H
#define SHUNT_ROUTING_ADVICE_DOCTOR_EXAM_H

#include "routing/advice/doctor/finding.h"
#include "routing/advice/readiness.h"

typedef struct shunt_exam {
    shunt_advice *advice;
    const shunt_state *state;
    shunt_doctor_options options;       /* with the defaults filled in */
    shunt_evidence evidence;            /* likewise */
    const shunt_table_health **healths; /* of the tables that are examined, by name */
    size_t table_count;
    const char *controller_url; /* as a shell word spells it; made when first needed */
    shunt_findings *findings;
    shunt_finding spare; /* stands in for one that there was no memory for */
} shunt_exam;

/* Adds a finding of its kind's usual severity, whose text is what has been said. None returns NULL. */
shunt_finding *shunt_exam_add(shunt_exam *exam, shunt_finding_kind kind, const char *subject);
shunt_finding *shunt_exam_add_for_table(shunt_exam *exam, shunt_finding_kind kind, const shunt_table *table);
shunt_finding *shunt_exam_add_for_tables(shunt_exam *exam, shunt_finding_kind kind, shunt_table_list tables);
shunt_finding *shunt_exam_add_for_instance(shunt_exam *exam, shunt_finding_kind kind, uint32_t instance,
                                           shunt_table_list tables);

/* Appends a table, unless it is the last already. Start with an empty list. */
void shunt_exam_list_table(shunt_exam *exam, shunt_table_list *list, const shunt_table *table);

/* "a_OFFLINE, b_OFFLINE, c_OFFLINE and 9 more tables". */
void shunt_exam_say_tables(shunt_exam *exam, shunt_table_list tables);

/* "1.5 MB". */
void shunt_exam_say_bytes(shunt_exam *exam, uint64_t bytes);

/* The instances whose names start so, by name. It lasts as long as the examination. */
shunt_id_list shunt_exam_instances(shunt_exam *exam, const char *prefix);

/* The table's problem of this kind, or NULL. */
const shunt_problem *shunt_find_problem(const shunt_table_health *health, const char *kind);

/* The table's newest rebalance, or NULL. */
const struct shunt_rebalance *shunt_find_rebalance(const shunt_state *state, const shunt_table *table);

/* Whether queries are meant to read the table. */
static inline bool shunt_is_in_service(const shunt_table *table)
{
    return table->config != NULL && !table->disabled;
}

/* Whether only some tables were asked about. */
static inline bool shunt_exam_is_narrow(const shunt_exam *exam)
{
    return exam->options.table_count > 0;
}

#endif
