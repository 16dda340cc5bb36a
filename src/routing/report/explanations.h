/* `explain` as the command and the daemon take it: a table, a segment and a query, each of which may be left out. */
#ifndef SHUNT_ROUTING_REPORT_EXPLANATIONS_H
#define SHUNT_ROUTING_REPORT_EXPLANATIONS_H

#include "common/base/str.h"
#include "routing/advice/doctor/finding.h"
#include "routing/report/names.h"
#include "shunt/advice.h"

typedef struct shunt_explain_request {
    const char *table, *segment;
    shunt_str sql;
    shunt_route_options options;    /* its database is also that of `table` */
    const shunt_evidence *evidence; /* may be NULL */
    shunt_site site;                /* for the cures */
} shunt_explain_request;

typedef struct shunt_explanations {
    const shunt_table_explanation *tables[2]; /* only if nothing but a table was asked about */
    const shunt_table_health *healths[2];
    size_t table_count;
    const shunt_segment_explanation *segment; /* or NULL */
    shunt_findings findings;                  /* the doctor's, for the table or segment, unless there is a query */
    bool has_query;
    const shunt_query_explanation *query;
} shunt_explanations;

/* Errors: those of shunt/advice.h and shunt_find_tables(); SHUNT_ERR_INVALID if the query does not read the table. */
SHUNT_MUST_CHECK shunt_status shunt_explain(shunt_advice *advice, const shunt_snapshot *snapshot,
                                            const shunt_explain_request *request, shunt_explanations *out,
                                            shunt_error *err);

#endif
