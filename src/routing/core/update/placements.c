#include "routing/core/update/placements.h"

#include <stdlib.h>

#include "common/base/hash.h"
#include "routing/core/rules.h"

static const shunt_placement *get(const shunt_placements *all, uint32_t id)
{
    return shunt_placement_get(&all->view, id);
}

static shunt_placement *edit(shunt_draft *draft, shunt_placements *all, uint32_t id)
{
    return shunt_column_edit(&draft->store, &all->view.placements, id, sizeof(shunt_placement));
}

/* Adds `segments`, which may be negative, to every count that a segment with this placement is part of. */
static bool account(shunt_draft *draft, shunt_placements *all, const shunt_placement *placement, int64_t segments)
{
    shunt_view *view = &all->view;
    uint32_t change = (uint32_t)segments;
    uint32_t serving = placement->candidates.count;
    view->segments += change;
    all->with_candidates[SHUNT_MIN(serving, SHUNT_FEW_CANDIDATES + 1)] += change;
    if (placement->is_new) {
        view->new_segments += change;
    } else {
        shunt_placement_health health = shunt_health_of_placement(placement);
        view->unavailable += health.unavailable ? change : 0;
        view->without_redundancy += health.without_redundancy ? change : 0;
        all->at_percent[health.percent] += health.replicated ? change : 0;
    }
    const shunt_candidate *candidates = shunt_candidates_items(&placement->candidates);
    for (uint32_t i = 0; i < serving; i++) {
        uint32_t *count = shunt_column_edit(&draft->store, &view->serving, candidates[i] / 2, sizeof *count);
        if (count == NULL) {
            return false;
        }
        *count += change;
    }
    return true;
}

/* Rings */

static shunt_replicas ideal_of(const shunt_draft *draft, const shunt_placements *all, uint32_t id)
{
    return shunt_replicas_get(draft->replica_maps.maps, get(all, id)->ideal);
}

static uint64_t hash_servers(shunt_replicas replicas)
{
    uint64_t mixed = 0;
    for (size_t i = 0; i < replicas.count; i++) {
        mixed = mixed * 0x100000001b3U + replicas.items[i].server;
    }
    return shunt_hash(&mixed, sizeof mixed);
}

static bool same_servers(shunt_replicas a, shunt_replicas b)
{
    size_t same = 0;
    while (same < a.count && same < b.count && a.items[same].server == b.items[same].server) {
        same++;
    }
    return same == a.count && same == b.count;
}

/* The member that stands for the ring of these servers, or 0. */
static uint32_t find_ring(const shunt_draft *draft, const shunt_placements *all, shunt_replicas servers)
{
    shunt_probe probe = shunt_index_probe(&all->rings, hash_servers(servers));
    uint32_t id = shunt_probe_next(&probe);
    while (id != 0 && !same_servers(ideal_of(draft, all, id), servers)) {
        id = shunt_probe_next(&probe);
    }
    return id;
}

static bool chain(shunt_draft *draft, shunt_placements *all, uint32_t first, uint32_t second)
{
    shunt_ring_link *link = shunt_column_edit(&draft->store, &all->view.rings, first, sizeof *link);
    if (link == NULL) {
        return false;
    }
    link->next = second;
    link = shunt_column_edit(&draft->store, &all->view.rings, second, sizeof *link);
    if (link != NULL) {
        link->previous = first;
    }
    return link != NULL;
}

static bool join_ring(shunt_draft *draft, shunt_placements *all, uint32_t id)
{
    shunt_replicas servers = ideal_of(draft, all, id);
    uint32_t head = find_ring(draft, all, servers);
    if (head == 0) {
        return chain(draft, all, id, id) && shunt_index_add(&all->rings, hash_servers(servers), id);
    }
    return chain(draft, all, id, shunt_ring_link_get(&all->view, head).next) && chain(draft, all, head, id);
}

static bool leave_ring(shunt_draft *draft, shunt_placements *all, uint32_t id)
{
    shunt_replicas servers = ideal_of(draft, all, id);
    uint32_t next = shunt_ring_link_get(&all->view, id).next;
    if (find_ring(draft, all, servers) == id) {
        uint64_t hash = hash_servers(servers);
        shunt_index_remove(&all->rings, hash, id);
        if (next != id && !shunt_index_add(&all->rings, hash, next)) {
            return false;
        }
    }
    return chain(draft, all, shunt_ring_link_get(&all->view, id).previous, next);
}

/* Making and freeing */

bool shunt_placement_same(const shunt_placement *a, const shunt_placement *b)
{
    return a->ideal == b->ideal && a->external == b->external && a->is_new == b->is_new && a->is_pruned == b->is_pruned;
}

static uint64_t hash_key(const shunt_placement *placement)
{
    uint32_t key[] = {placement->ideal, placement->external, placement->is_new, placement->is_pruned};
    return shunt_hash(key, sizeof key);
}

static uint32_t find(const shunt_placements *all, uint64_t hash, const shunt_placement *like)
{
    shunt_probe probe = shunt_index_probe(&all->index, hash);
    uint32_t id = shunt_probe_next(&probe);
    while (id != 0 && !shunt_placement_same(get(all, id), like)) {
        id = shunt_probe_next(&probe);
    }
    return id;
}

bool shunt_placements_rekey(shunt_draft *draft, shunt_placements *all, uint32_t id, uint32_t external)
{
    shunt_placement like = *get(all, id);
    uint64_t old_hash = hash_key(&like);
    like.external = external;
    uint64_t hash = hash_key(&like);
    if (find(all, hash, &like) != 0) {
        return true;
    }
    shunt_placement *placement = edit(draft, all, id);
    if (placement == NULL) {
        return false;
    }
    placement->external = external;
    shunt_index_remove(&all->index, old_hash, id);
    return shunt_index_add(&all->index, hash, id) && shunt_ids_push(&all->unsettled, id);
}

static uint32_t intern(shunt_draft *draft, shunt_placements *all, const shunt_placement *like)
{
    uint64_t hash = hash_key(like);
    uint32_t id = find(all, hash, like);
    if (id != 0) {
        return id;
    }
    id = shunt_id_pool_take(&all->ids);
    shunt_placement *made = edit(draft, all, id);
    if (made == NULL) {
        return 0;
    }
    *made = *like;
    made->expected = (uint16_t)shunt_replicas_up(ideal_of(draft, all, id));
    all->view.highest_placement = all->ids.highest;
    bool ok = shunt_index_add(&all->index, hash, id) && shunt_ids_push(&all->unsettled, id) &&
              (!all->strict || join_ring(draft, all, id));
    return ok ? id : 0;
}

static void retire_candidates(shunt_store *store, const shunt_candidates *candidates)
{
    if (candidates->count > SHUNT_FEW_CANDIDATES) {
        shunt_store_retire(store, candidates->many);
    }
}

static bool discard(shunt_draft *draft, shunt_placements *all, uint32_t id)
{
    static const shunt_placement unused;
    shunt_placement old = *get(all, id);
    shunt_index_remove(&all->index, hash_key(&old), id);
    if ((all->strict && !leave_ring(draft, all, id)) ||
        !shunt_column_set(&draft->store, &all->view.placements, id, &unused, sizeof unused)) {
        return false;
    }
    retire_candidates(&draft->store, &old.candidates);
    return shunt_id_pool_give(&all->ids, id);
}

uint32_t shunt_placements_join(shunt_draft *draft, shunt_placements *all, const shunt_placement *like)
{
    uint32_t id = intern(draft, all, like);
    shunt_placement *placement = id != 0 ? edit(draft, all, id) : NULL;
    if (placement == NULL) {
        return 0;
    }
    placement->segments++;
    return account(draft, all, placement, 1) ? id : 0;
}

bool shunt_placements_leave(shunt_draft *draft, shunt_placements *all, uint32_t id)
{
    shunt_placement *placement = edit(draft, all, id);
    return placement != NULL && account(draft, all, placement, -1) &&
           (--placement->segments > 0 || shunt_ids_push(&all->unsettled, id));
}

/* Candidates */

bool shunt_placements_review_servers(shunt_draft *draft, shunt_placements *all)
{
    for (uint32_t id = 1; id <= all->ids.highest; id++) {
        shunt_replicas replicas = ideal_of(draft, all, id);
        size_t at = 0;
        while (at < replicas.count && !draft->servers.drafts[replicas.items[at].server].flipped) {
            at++;
        }
        if (at < replicas.count && !shunt_ids_push(&all->unsettled, id)) {
            return false;
        }
    }
    return true;
}

static int compare_names(const void *a, const void *b, void *context)
{
    const shunt_names *names = context;
    return shunt_str_compare_java(shunt_names_get(*names, *(const shunt_candidate *)a / 2),
                                  shunt_names_get(*names, *(const shunt_candidate *)b / 2));
}

/* Room for one placement's servers. */
typedef struct workspace {
    bool *blocked;
    shunt_candidate *candidates;
} workspace;

static size_t find_candidates(shunt_draft *draft, const shunt_placements *all, const shunt_placement *placement,
                              const workspace *room)
{
    size_t count = 0;
    shunt_replica_walk walk = shunt_replica_walk_over(draft->replica_maps.maps, placement->ideal, placement->external);
    for (size_t i = 0; shunt_replica_walk_next(&walk); i++) {
        bool routable = shunt_server_is_routable(shunt_server_get(draft->servers.states, walk.server));
        shunt_verdict verdict =
            shunt_replica_verdict(&walk, placement->is_new, all->strict, room->blocked[i], routable);
        if (verdict == SHUNT_VERDICT_SERVES || verdict == SHUNT_VERDICT_OPTIONAL) {
            room->candidates[count++] = (shunt_candidate)(walk.server * 2 + (verdict == SHUNT_VERDICT_OPTIONAL));
        }
    }
    qsort_r(room->candidates, count, sizeof *room->candidates, compare_names, &draft->servers.names.names);
    return count;
}

static bool refresh(shunt_draft *draft, shunt_placements *all, uint32_t id, const workspace *room)
{
    const shunt_candidates *known = &get(all, id)->candidates;
    size_t count = find_candidates(draft, all, get(all, id), room);
    size_t size = count * sizeof *room->candidates;
    if (count == known->count && memcmp(shunt_candidates_items(known), room->candidates, size) == 0) {
        return true;
    }
    shunt_placement *placement = edit(draft, all, id);
    if (placement == NULL || !account(draft, all, placement, -(int64_t)placement->segments)) {
        return false;
    }
    shunt_candidates fresh = {.count = (uint16_t)count};
    shunt_candidate *items = fresh.few;
    if (count > SHUNT_FEW_CANDIDATES) {
        fresh.many = items = shunt_store_alloc(&draft->store, size);
    }
    if (items == NULL) {
        return false;
    }
    memcpy(items, room->candidates, size);
    retire_candidates(&draft->store, &placement->candidates);
    placement->candidates = fresh;
    return account(draft, all, placement, placement->segments);
}

/* Settles a placement, and the rest of its ring. */
static bool settle_from(shunt_draft *draft, shunt_placements *all, uint32_t first, const workspace *room)
{
    uint32_t last = first;
    if (all->strict) {
        shunt_find_blocked(draft->replica_maps.maps, &all->view, first, room->blocked);
        last = shunt_ring_link_get(&all->view, first).previous;
    }
    for (uint32_t id = first, next;; id = next) {
        next = shunt_ring_link_get(&all->view, id).next;
        if (!(get(all, id)->segments > 0 ? refresh(draft, all, id, room) : discard(draft, all, id))) {
            return false;
        }
        if (id == last) {
            return true;
        }
    }
}

static uint32_t find_period(const shunt_placements *all)
{
    uint32_t period = 1;
    for (uint32_t count = 2; count <= SHUNT_FEW_CANDIDATES; count++) {
        for (uint32_t step = period; all->with_candidates[count] > 0 && period % count != 0;) {
            period += step;
        }
    }
    return all->with_candidates[SHUNT_FEW_CANDIDATES + 1] == 0 ? period : 0;
}

bool shunt_placements_settle(shunt_draft *draft, shunt_placements *all)
{
    shunt_ids *unsettled = &all->unsettled;
    size_t widest = 0;
    for (size_t i = 0; i < unsettled->count; i++) {
        shunt_replicas servers = ideal_of(draft, all, unsettled->items[i]);
        widest = SHUNT_MAX(widest, servers.count);
        unsettled->items[i] = all->strict ? find_ring(draft, all, servers) : unsettled->items[i];
    }
    shunt_ids_sort_unique(unsettled);
    workspace room = {shunt_arena_alloc(&draft->scratch, widest, sizeof *room.blocked),
                      shunt_arena_alloc(&draft->scratch, widest, sizeof *room.candidates)};
    if (room.blocked == NULL || room.candidates == NULL) {
        return false;
    }
    for (size_t i = 0; i < unsettled->count; i++) {
        if (!settle_from(draft, all, unsettled->items[i], &room)) {
            return false;
        }
    }
    shunt_ids_reset(unsettled);

    uint32_t percent = 0;
    while (percent < 100 && all->at_percent[percent] == 0) {
        percent++;
    }
    all->view.period = find_period(all);
    all->view.lowest_percent = percent;
    all->view.at_lowest_percent = all->at_percent[percent];
    return true;
}

void shunt_placements_fini(shunt_store *store, shunt_placements *all)
{
    for (uint32_t id = 1; id <= all->ids.highest; id++) {
        retire_candidates(store, &get(all, id)->candidates);
    }
    shunt_column_clear(store, &all->view.placements);
    shunt_column_clear(store, &all->view.rings);
    shunt_column_clear(store, &all->view.serving);
    shunt_ids_fini(&all->ids.spare);
    shunt_index_fini(&all->index);
    shunt_index_fini(&all->rings);
    shunt_ids_fini(&all->unsettled);
}
