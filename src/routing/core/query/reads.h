/* Any query as a list of reads, each of one table name under one filter. A single-stage query is one read.
 *
 * A multi-stage query has a read for each place where it scans a table. Its filter holds what is sure to be true of
 * every row that can affect the result, and nothing that is in doubt. All of it lives in the arena. */
#ifndef SHUNT_ROUTING_CORE_QUERY_READS_H
#define SHUNT_ROUTING_CORE_QUERY_READS_H

#include "routing/core/query/prepared.h"

typedef struct shunt_reads {
    shunt_prepared *items;
    size_t count;
} shunt_reads;

typedef enum shunt_engine {
    SHUNT_ANY_ENGINE, /* multi-stage if the query asks for that or needs it */
    SHUNT_SINGLE_STAGE,
    SHUNT_MULTI_STAGE_ENGINE
} shunt_engine;

/* Errors: those of shunt_route_sql(). */
SHUNT_MUST_CHECK shunt_status shunt_prepare_reads(const shunt_state *state, shunt_str sql,
                                                  const shunt_route_options *options, shunt_engine engine,
                                                  shunt_arena *arena, shunt_reads *out, shunt_error *err);

#endif
