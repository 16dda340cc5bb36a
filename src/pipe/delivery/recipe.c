#include "pipe/delivery/recipe.h"

#include <stdlib.h>

static shunt_status build(shunt_recipe *recipe, const shunt_attributes *clauses, const shunt_time_context *clocks,
                          shunt_buf *notes, shunt_error *err)
{
    for (size_t clause = 0; clause < SHUNT_RECIPE_CLAUSES; clause++) {
        recipe->clocks[clause] = clocks[clause];
        if (shunt_attributes_add_all(&recipe->clauses[clause], &recipe->arena, &clauses[clause], err) != SHUNT_OK) {
            return err->status;
        }
    }
    shunt_processor *trial = NULL;
    bool valid = shunt_pipe_source_init(&recipe->source, &recipe->clauses[SHUNT_SOURCE], &clocks[SHUNT_SOURCE], notes,
                                        err) == SHUNT_OK &&
                 shunt_processor_new(&recipe->clauses[SHUNT_PROCESSOR], &clocks[SHUNT_PROCESSOR], notes, &trial, err) ==
                     SHUNT_OK;
    recipe->has_own_series = valid && shunt_processor_has_own_series(trial);
    recipe->has_state = valid && shunt_processor_state_bytes(trial) > 0;
    shunt_processor_free(trial);
    return valid ? shunt_rewrite_read(&recipe->rewrite, &recipe->clauses[SHUNT_PROCESSOR], &recipe->arena, err)
                 : err->status;
}

shunt_status shunt_recipe_new(const shunt_attributes *clauses, const shunt_time_context *clocks, shunt_buf *notes,
                              shunt_recipe **out, shunt_error *err)
{
    shunt_recipe *recipe = calloc(1, sizeof *recipe);
    if (recipe == NULL) {
        return shunt_fail_memory(err);
    }
    if (build(recipe, clauses, clocks, notes, err) != SHUNT_OK) {
        shunt_recipe_free(recipe);
        return err->status;
    }
    *out = recipe;
    return SHUNT_OK;
}

void shunt_recipe_free(shunt_recipe *recipe)
{
    for (shunt_recipe *former; recipe != NULL; recipe = former) {
        former = recipe->former;
        shunt_pipe_source_fini(&recipe->source);
        shunt_arena_fini(&recipe->arena);
        free(recipe);
    }
}

const shunt_recipe *shunt_recipe_at(const shunt_recipe *latest, uint64_t position, uint64_t *until)
{
    const shunt_recipe *recipe = latest;
    for (*until = UINT64_MAX; recipe->former != NULL && position < recipe->from; recipe = recipe->former) {
        *until = recipe->from;
    }
    return recipe;
}

void shunt_recipe_prune(shunt_recipe *latest, uint64_t floor)
{
    shunt_recipe *recipe = latest;
    for (int kept = 0; recipe->former != NULL && recipe->from > floor && kept < SHUNT_MAX_FORMER_RECIPES;) {
        shunt_recipe *former = recipe->former;
        if (former->former != NULL && former->from == recipe->from) { /* it was replaced before it had any record */
            recipe->former = former->former;
            former->former = NULL;
            shunt_recipe_free(former);
        } else {
            recipe = former;
            kept++;
        }
    }
    shunt_recipe_free(recipe->former);
    recipe->former = NULL;
}
