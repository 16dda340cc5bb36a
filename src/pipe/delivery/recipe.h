/* What turns a pipe's records into rows for its sink: its SOURCE and PROCESSOR clauses.
 *
 * ALTER PIPE makes a new recipe for the records that are not yet delivered. The former one is kept for those in the
 * resend window, so that they can be sent again as they were.
 *
 * Threads: it changes only while the pipe has no worker, and retention is paused. */
#ifndef SHUNT_PIPE_DELIVERY_RECIPE_H
#define SHUNT_PIPE_DELIVERY_RECIPE_H

#include "pipe/core/source.h"
#include "pipe/processors/processor.h"
#include "pipe/processors/rewrite.h"

enum { SHUNT_RECIPE_CLAUSES = SHUNT_PROCESSOR + 1 };

typedef struct shunt_recipe {
    struct shunt_recipe *former; /* or NULL */
    uint64_t from;               /* it is for the records from here on; the oldest is for all before, too */
    shunt_attributes clauses[SHUNT_RECIPE_CLAUSES];
    shunt_time_context clocks[SHUNT_RECIPE_CLAUSES];
    shunt_pipe_source source;
    shunt_rewrite rewrite;
    bool has_own_series, has_state;
    shunt_arena arena;
} shunt_recipe;

/* Copies the clauses and checks them. Adds to `notes` what it will not honour. */
SHUNT_MUST_CHECK shunt_status shunt_recipe_new(const shunt_attributes *clauses, const shunt_time_context *clocks,
                                               shunt_buf *notes, shunt_recipe **out, shunt_error *err);

/* Frees the former ones too. NULL is allowed. */
void shunt_recipe_free(shunt_recipe *recipe);

/* The one for a position. *until is where the next takes over. */
const shunt_recipe *shunt_recipe_at(const shunt_recipe *latest, uint64_t position, uint64_t *until);

/* Lets go of those that are for no record from `floor` on, and of the oldest if there are too many. */
void shunt_recipe_prune(shunt_recipe *latest, uint64_t floor);

#endif
