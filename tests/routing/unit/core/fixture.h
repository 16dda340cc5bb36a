/* A small cluster for tests of the public API: the hybrid table "t" on the servers a, b and c.
 *
 * JSON is written with ' for ", and ` for an escaped ". */
#ifndef TESTS_UNIT_ROUTING_FIXTURE_H
#define TESTS_UNIT_ROUTING_FIXTURE_H

#include "support/unit.h"

#include "common/base/buf.h"
#include "shunt/route.h"

#define DAY_MS INT64_C(86400000)
#define START_MS (20000 * DAY_MS)

typedef struct fixture {
    shunt_router *router;
    const shunt_snapshot *snapshot; /* as of the last commit */
    int64_t now_ms;
    shunt_error err;
    uint64_t marks[SHUNT_COUNTER_PARTITION_SETS + 1];
    shunt_buf text;
} fixture;

/* For cmocka. Stages the servers, the schema, both configs and an empty realtime half, and commits nothing. */
int fixture_open(void **state);
int fixture_close(void **state);
#define FIXTURE_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_open, fixture_close)

shunt_status fixture_try_put(fixture *f, const char *path, const char *json);
void fixture_put(fixture *f, const char *path, const char *format, ...) SHUNT_PRINTF(3, 4);

/* Stages an assignment of t_OFFLINE from text such as "s0:a,b s1:a,b=ERROR". A replica is ONLINE unless it says. */
void fixture_ideal(fixture *f, const char *entries);
void fixture_external(fixture *f, const char *entries);
void fixture_both(fixture *f, const char *entries);

/* Stages the metadata of an old segment that holds one day, and one of the 4 Modulo partitions of the column k. */
void fixture_metadata(fixture *f, const char *segment, int day, int partition);

/* Commits, and takes the newest snapshot. */
void fixture_commit(fixture *f);

/* How far a counter has moved since this was last asked of it. */
uint64_t fixture_counted(fixture *f, shunt_counter counter);

shunt_table_state fixture_state(fixture *f, const char *table);

/* The offline segments that a query is sent to or finds unavailable, sorted, as in "s0@a s1@-"; or the error. */
const char *fixture_route(fixture *f, const char *sql);

#endif
