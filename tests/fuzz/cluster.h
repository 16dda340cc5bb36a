/* A small Pinot cluster for the targets that go as far as a route. */
#ifndef TESTS_FUZZ_CLUSTER_H
#define TESTS_FUZZ_CLUSTER_H

#include "fuzz/fuzz.h"
#include "shunt/advice.h"

#define FUZZ_NOW_MS INT64_C(1728000000000)

/* Committed: the hybrid table t, the strict table db.u, and the logical table all. */
shunt_router *fuzz_router_new(void);

/* Puts znodes, from a text that spares the fuzzer two levels of JSON. Each line is one of:
 *
 *     @path             starts a znode           [key item,item     a list field
 *     key text          a simple field           {key k=v,k=v       a map field
 *
 * In a simple field ' stands for ". Returns whether the router could read them all. */
bool fuzz_put(shunt_router *router, shunt_str text);

/* Routes and explains a query, and checks that the two agree and that no segment is sent twice. */
shunt_status fuzz_query(const shunt_snapshot *snapshot, shunt_str sql, const shunt_route_options *options);

/* Asks what can be asked of every table and server. */
void fuzz_survey(const shunt_snapshot *snapshot);

#endif
