/* The two selectors differ where statistics are missing or equal. A replica group ranks the servers once for the whole
 * query, so that it contacts few: one without statistics comes first, and ties fall by lot. The balanced selector
 * judges each segment alone: ties go to the first candidate, and if one lacks statistics, lots are drawn among all of
 * the best pool. */
#include "routing/core/query/adaptive.h"

#include "common/base/random.h"

typedef struct rank {
    size_t pool;  /* its place among the preferred pools; all others share the last */
    double score; /* -1 without statistics */
    uint64_t lot;
} rank;

bool shunt_adaptive_applies(const shunt_pick_request *pick, const shunt_route_request *request)
{
    shunt_selector selector = pick->table->config->selector;
    return request->scores != NULL &&
           (selector == SHUNT_BALANCED || (selector == SHUNT_REPLICA_GROUP && !pick->fixed_replica));
}

static size_t place_of_pool(const shunt_server *server, const shunt_route_request *request)
{
    int32_t pool = server->labels != NULL ? server->labels->pool : -1;
    size_t place = 0;
    while (place < request->preferred_pool_count && request->preferred_pools[place] != pool) {
        place++;
    }
    return place;
}

/* By server id; NULL if memory ran out. Without `lots`, every server draws the same. */
static const rank *rank_servers(const shunt_state *state, const shunt_route_request *request, shunt_random *lots,
                                shunt_arena *arena)
{
    rank *ranks = shunt_arena_alloc(arena, state->server_limit, sizeof *ranks);
    for (uint32_t id = 1; ranks != NULL && id < state->server_limit; id++) {
        ranks[id] = (rank){
            .pool = place_of_pool(shunt_server_get(state->servers, id), request),
            .score = id < request->score_count && request->scores[id] >= 0 ? request->scores[id] : -1,
            .lot = lots != NULL ? shunt_random_next(lots) : 0,
        };
    }
    return ranks;
}

static bool is_better(const rank *a, const rank *b)
{
    if (a->pool != b->pool) {
        return a->pool < b->pool;
    }
    return a->score != b->score ? a->score < b->score : a->lot < b->lot;
}

static shunt_candidate best_of(const rank *ranks, const shunt_candidates *candidates)
{
    const shunt_candidate *items = shunt_candidates_items(candidates);
    shunt_candidate best = items[0];
    for (size_t i = 1; i < candidates->count; i++) {
        best = is_better(&ranks[items[i] / 2], &ranks[best / 2]) ? items[i] : best;
    }
    return best;
}

/* Any candidate of the same pool as `one`, each as likely as the next. */
static shunt_candidate draw(const rank *ranks, const shunt_candidates *candidates, shunt_candidate one,
                            shunt_random *lots)
{
    const shunt_candidate *items = shunt_candidates_items(candidates);
    size_t seen = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        if (ranks[items[i] / 2].pool == ranks[one / 2].pool && shunt_random_below(lots, ++seen) == 0) {
            one = items[i];
        }
    }
    return one;
}

static uint32_t choose_bucket(const rank *ranks, const shunt_placement *placement, shunt_random *lots)
{
    if (placement->candidates.count == 0) {
        return shunt_bucket_without_candidates(placement);
    }
    shunt_candidate best = best_of(ranks, &placement->candidates);
    return lots != NULL && ranks[best / 2].score < 0 ? draw(ranks, &placement->candidates, best, lots) : best;
}

bool shunt_adaptive_pick(const shunt_state *state, const shunt_pick_request *pick, const shunt_route_request *request,
                         shunt_selection *selection, shunt_arena *arena, shunt_buckets *out)
{
    bool balanced = pick->table->config->selector == SHUNT_BALANCED;
    shunt_random lots = {request->request_id};
    const rank *ranks = rank_servers(state, request, balanced ? NULL : &lots, arena);
    bool ok = ranks != NULL && shunt_selection_spell_out(selection, pick->view);
    for (size_t i = 0; ok && i < selection->ids.count; i++) {
        uint32_t segment = selection->ids.items[i];
        uint32_t cell = shunt_column_u32(pick->view->cells, segment);
        if (cell != 0 && (cell & SHUNT_CELL_PRUNED) == 0) {
            uint32_t bucket = choose_bucket(ranks, shunt_placement_get(pick->view, cell), balanced ? &lots : NULL);
            ok = shunt_buckets_add(out, bucket, segment);
        }
    }
    return ok;
}
