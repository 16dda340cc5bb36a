/* From SQL to a query as routing sees it: a table, some options and a filter. Threads: any; there is no shared state.
 */
#ifndef SHUNT_ROUTING_CORE_FILTER_QUERY_H
#define SHUNT_ROUTING_CORE_FILTER_QUERY_H

#include "routing/core/filter/stages.h"

/* Parses the SQL, checks the options, and applies the rewrites that need no schema. */
SHUNT_MUST_CHECK shunt_status shunt_query_parse(const shunt_query_context *context, shunt_str sql, shunt_query *out,
                                                shunt_error *err);

/* Whether a query, even one that failed to parse, sets useMultistageEngine. */
bool shunt_query_asks_for_multi_stage(const shunt_query *query);

/* A query with no filter on a table of a multi-stage statement, of which `select` has the options. */
SHUNT_MUST_CHECK shunt_status shunt_query_of_table(shunt_select *select, shunt_str table, shunt_query *out,
                                                   shunt_error *err);

/* Resolves column names and applies the rewrites that need their types. `raw_name` is the table's stored name, without
 * type suffix. With no schema, names stay as written. Errors: SHUNT_ERR_INVALID for an unknown column. */
SHUNT_MUST_CHECK shunt_status shunt_query_resolve(const shunt_query_context *context, shunt_query *query,
                                                  shunt_str raw_name, const shunt_schema *schema, shunt_error *err);

#endif
