/* A table named t, and a way to plan queries on it. It has the time column ts, the partition column k under Murmur with
 * 8 partitions, and the columns x INT, l LONG, f FLOAT and city STRING. */
#ifndef TESTS_UNIT_FILTER_PLANNER_H
#define TESTS_UNIT_FILTER_PLANNER_H

#include "routing/core/filter/plan.h"

/* 2023-11-14 22:13:20 UTC */
#define PLANNER_NOW_MS INT64_C(1700000000000)

typedef struct planner {
    shunt_arena tables, queries;
    shunt_query_context context;
    shunt_plan_target target;
    const shunt_partition_function *function;
    shunt_query query;
    shunt_plan plan;
    shunt_error err;
} planner;

void planner_init(planner *table, const char *time_type, const char *time_format, const char *key_type);
void planner_fini(planner *table);

/* Fills `query` and `plan`, or `err`. They are valid until the next call. */
shunt_status planner_run(planner *table, const char *sql);

int32_t planner_partition(const planner *table, const char *key);

#endif
