#include "routing/core/query/shared_routes.h"

#include "routing/core/rules.h"

/* A smaller answer is made about as fast as it is found. */
enum { LEAST_SHARED_SEGMENTS = 128 };

typedef struct kept_route {
    shunt_memo_entry entry;
    shunt_shown_route route;
    shunt_route_server servers[]; /* and behind them, the ids of all lists */
} kept_route;

bool shunt_shared_route_key(const shunt_pick_request *request, const shunt_plan *plan, shunt_memo_key *out)
{
    if (request->view->segments < LEAST_SHARED_SEGMENTS ||
        (plan->timed && (plan->span_count != 1 || plan->spans[0].first > 0))) {
        return false;
    }
    uint32_t partition = plan->keys != NULL ? shunt_prune_sole_partition(request->table, plan) : 0;
    uint32_t turn;
    if (partition == SHUNT_NO_PARTITION || !shunt_pick_turn(request, &turn)) {
        return false;
    }
    uint64_t view = (uint64_t)(request->view - request->table->views);
    uint64_t flags =
        (uint64_t)request->fixed_replica | (uint64_t)plan->timed << 1 | (uint64_t)(plan->keys != NULL) << 2;
    *out = (shunt_memo_key){{plan->timed ? (uint64_t)plan->spans[0].last : 0,
                             (uint64_t)turn << 32 | request->replica_groups,
                             (uint64_t)partition << 32 | view << 8 | flags}};
    return true;
}

const shunt_shown_route *shunt_shared_route_find(const shunt_table *table, const shunt_memo_key *key)
{
    const kept_route *kept = (const kept_route *)shunt_memo_find(&table->routes, key);
    return kept != NULL ? &kept->route : NULL;
}

static void copy_list(shunt_id_list *list, uint32_t **to)
{
    if (list->count > 0) {
        list->ids = memcpy(*to, list->ids, list->count * sizeof **to);
        *to += list->count;
    } else {
        list->ids = NULL;
    }
}

void shunt_shared_route_offer(const shunt_shown_route *route, const shunt_memo_key *key)
{
    size_t server_count = route->table.server_count;
    size_t ids = route->table.unavailable_segments.count;
    for (size_t i = 0; i < server_count; i++) {
        ids += route->servers[i].segments.count + route->servers[i].optional_segments.count;
    }
    shunt_memo *memo = (shunt_memo *)&route->table.table->routes;
    size_t size = sizeof(kept_route) + server_count * sizeof(shunt_route_server) + ids * sizeof(uint32_t);
    kept_route *kept = ids >= LEAST_SHARED_SEGMENTS ? (kept_route *)shunt_memo_admit(memo, key, size) : NULL;
    if (kept == NULL) {
        return;
    }
    kept->route = (shunt_shown_route){route->table, kept->servers};
    kept->route.table.shared_id = kept->entry.number;
    uint32_t *to = (uint32_t *)(kept->servers + server_count);
    copy_list(&kept->route.table.unavailable_segments, &to);
    for (size_t i = 0; i < server_count; i++) {
        kept->servers[i] = route->servers[i];
        copy_list(&kept->servers[i].segments, &to);
        copy_list(&kept->servers[i].optional_segments, &to);
    }
    shunt_memo_keep(memo, &kept->entry, size);
}
