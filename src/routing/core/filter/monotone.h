/* Turns a comparison of a function that never falls, such as toEpochDays(ts) or year(ts), into one of the column in it.
 *
 * No function has a rule of its own. The first value of the column at which the function reaches a constant is searched
 * for, by evaluating the function as constant folding does. Threads: a cache has one owner. */
#ifndef SHUNT_ROUTING_CORE_FILTER_MONOTONE_H
#define SHUNT_ROUTING_CORE_FILTER_MONOTONE_H

#include "common/base/hash.h"
#include "routing/core/filter/rewriter.h"

enum { SHUNT_CACHED_BOUNDS = 4096 };

/* What earlier searches found. Zero-initialised, it is empty. */
typedef struct shunt_bound_cache {
    struct shunt_cached_bound {
        shunt_digest question;
        int64_t answer; /* 0 if there is none */
    } slots[SHUNT_CACHED_BOUNDS];
    shunt_buf text;
    shunt_arena scratch;
} shunt_bound_cache;

void shunt_bound_cache_fini(shunt_bound_cache *cache);

/* The column, if the expression is one or more such functions around a column; otherwise NULL. */
shunt_expr *shunt_monotone_column(const shunt_expr *expr);

/* For an =, an IN or a range on such an expression, whose column holds whole numbers: a condition on the bare column
 * that holds for the same rows. NULL if none was found. */
shunt_expr *shunt_invert_monotone(shunt_rewriter *rewriter, shunt_bound_cache *cache, const shunt_expr *predicate);

#endif
