/* The restart plan, as a colouring.
 *
 * Each placement gives a quota: of these servers, a wave may take so many. Servers are placed one at a time in the
 * first wave still open to them, always next the one to which most waves are closed (Brelaz's rule). Once one segment's
 * servers are placed, that forces their neighbours, so replica groups fall out without being looked for. */
#include <stdlib.h>

#include "routing/advice/group_waves.h"
#include "routing/advice/scope.h"

typedef struct holding_table {
    const shunt_table *table;
    struct holding_table *next;
} holding_table;

/* Why a server cannot stop even alone. */
typedef struct hold {
    const shunt_table *table; /* NULL if it can */
    uint32_t placement;       /* 0: the multi-stage selector would be left without a group */
    bool lasting;
    bool for_catch_up; /* enough others serve, but have not caught up */
    uint64_t segments; /* in all tables */
} hold;

/* All that holds a server, and so what must be given up to let it in. */
typedef struct holds {
    holding_table *tables; /* the last found comes first */
    bool replicated;       /* not only segments that are meant to have one replica */
    uint32_t fewest_left;  /* spares, of any of those segments */
} holds;

/* A chosen server. Members are numbered in the order in which ties are broken. */
typedef struct member {
    uint32_t server;
    uint32_t wave;
    uint32_t closed_waves;
    uint32_t quota_count;
    uint32_t *quotas; /* where each starts in the planner's `quotas` */
    hold hold;        /* the one that is told */
    holds all;
} member;

typedef struct planner {
    shunt_scope scope;
    member *members;
    uint32_t count;
    uint32_t *member_of; /* by chosen server */
    shunt_ids *quotas;   /* one after another: the allowance, the number of members, and those members */
    uint64_t *closed;    /* a bit for each member and wave */
    size_t words;        /* for one member */
    uint32_t wave_count;
    shunt_group_waves *staged; /* the multi-stage tables that have their replica groups now */
    size_t staged_count;
    uint16_t *servers; /* room for one placement's */
    bool *stopped;     /* by server; only the dead between uses */
} planner;

/* Quotas */

static void add_quota(planner *p, uint32_t server_count, uint32_t allowance)
{
    shunt_ids *all = p->quotas;
    if (!SHUNT_RESERVE(all->items, all->capacity, all->count + 2 + server_count)) {
        p->scope.advice->failed = true;
        return;
    }
    uint32_t *quota = all->items + all->count;
    uint32_t size = 0;
    for (uint32_t i = 0; i < server_count; i++) {
        quota[2 + size] = p->member_of[p->servers[i]];
        size += p->scope.chosen[p->servers[i]];
    }
    if (size > allowance) {
        quota[0] = allowance;
        quota[1] = size;
        all->count += 2 + size;
        for (uint32_t i = 0; i < size; i++) {
            p->members[quota[2 + i]].quota_count++;
        }
    }
}

static void note_hold(const planner *p, member *m, const shunt_table *table, bool replicated, uint32_t left)
{
    m->all.replicated |= replicated;
    m->all.fewest_left = m->all.tables == NULL ? left : SHUNT_MIN(m->all.fewest_left, left);
    const holding_table *known = m->all.tables;
    while (known != NULL && known->table != table) {
        known = known->next;
    }
    holding_table *added = known == NULL ? shunt_advice_scratch(p->scope.advice, 1, sizeof *added) : NULL;
    if (added != NULL) {
        *added = (holding_table){table, m->all.tables};
        m->all.tables = added;
    }
}

/* Of the `serving` servers of a placement, the first `spares` have caught up. Holds those that it cannot do without. */
static void hold_servers(planner *p, const shunt_table *table, uint32_t id, uint32_t serving, uint32_t spares)
{
    const shunt_placement *placement = shunt_placement_get(&table->views[0], id);
    bool lasting = placement->expected <= p->scope.minimum;
    for (uint32_t i = 0; i < serving; i++) {
        uint32_t left = spares - (i < spares);
        if (p->scope.chosen[p->servers[i]] && left < p->scope.minimum) {
            member *m = &p->members[p->member_of[p->servers[i]]];
            if (m->hold.table == NULL || (lasting && !m->hold.lasting)) {
                m->hold = (hold){table, id, lasting, .for_catch_up = serving > p->scope.minimum};
            }
            m->hold.segments += lasting == m->hold.lasting ? placement->segments : 0;
            note_hold(p, m, table, placement->expected > 1, left);
        }
    }
}

/* Moves the servers that have caught up to the front of p->servers, and returns how many they are. */
static uint32_t put_spares_first(planner *p, const shunt_table *table, const shunt_placement *placement,
                                 uint32_t serving)
{
    uint32_t spares = 0;
    for (uint32_t i = 0; i < serving; i++) {
        uint16_t server = p->servers[i];
        if (shunt_has_caught_up(&p->scope.judge, table, placement, server)) {
            p->servers[i] = p->servers[spares];
            p->servers[spares++] = server;
        }
    }
    return spares;
}

static uint32_t list_wanted(const planner *p, const shunt_placement *placement)
{
    shunt_replicas wanted = shunt_replicas_get(p->scope.state->replica_maps, placement->ideal);
    uint32_t count = 0;
    for (size_t i = 0; i < wanted.count; i++) {
        p->servers[count] = wanted.items[i].server;
        count += shunt_state_is_up(wanted.items[i].state);
    }
    return count;
}

static void study_placement(planner *p, const shunt_table *table, uint32_t id)
{
    const shunt_placement *placement = shunt_placement_get(&table->views[0], id);
    if (!shunt_scope_counts(&p->scope, placement)) {
        return;
    }
    uint32_t serving = shunt_list_serving(&p->scope, table, placement, p->servers);
    uint32_t ready = put_spares_first(p, table, placement, serving);
    uint32_t spare = ready > p->scope.minimum ? ready - p->scope.minimum : 0;
    uint32_t half = p->scope.options.min_replicas == 0 ? SHUNT_MAX(placement->expected / 2, 1) : UINT32_MAX;
    if (spare == 0) {
        hold_servers(p, table, id, serving, ready);
    } else {
        add_quota(p, ready, SHUNT_MIN(spare, half));
    }
    /* A server that is down will be back, and must not then share a wave with its peers. */
    if (ready < placement->expected && half != UINT32_MAX) {
        add_quota(p, list_wanted(p, placement), half);
    }
}

static bool index_quotas(planner *p)
{
    for (member *m = p->members; m < p->members + p->count; m++) {
        m->quotas = shunt_advice_scratch(p->scope.advice, m->quota_count, sizeof *m->quotas);
        m->quota_count = 0;
    }
    const uint32_t *all = p->quotas->items;
    for (size_t at = 0; at < p->quotas->count && !p->scope.advice->failed; at += 2 + all[at + 1]) {
        for (uint32_t i = 0; i < all[at + 1]; i++) {
            member *m = &p->members[all[at + 2 + i]];
            m->quotas[m->quota_count++] = (uint32_t)at;
        }
    }
    return !p->scope.advice->failed;
}

/* The multi-stage selector needs whole groups, which no quota can say. */

static bool breaks(const planner *p, const shunt_table *table, const member *joining, uint32_t wave)
{
    for (const member *m = p->members; wave != SHUNT_NO_WAVE && m < p->members + p->count; m++) {
        p->stopped[m->server] |= m->wave == wave;
    }
    p->stopped[joining->server] = true;
    bool broken = shunt_loses_replica_groups(p->scope.advice, table, p->stopped, NULL);
    memcpy(p->stopped, p->scope.dead, p->scope.state->server_limit);
    return broken;
}

/* The first such table that would fail if this member stopped with a wave, or alone; or NULL. */
static const shunt_table *find_broken(const planner *p, const member *joining, uint32_t wave)
{
    for (const shunt_group_waves *groups = p->staged; groups < p->staged + p->staged_count; groups++) {
        if (shunt_table_segments_on(groups->table, joining->server) > 0 &&
            !shunt_group_waves_spare(groups, joining->server, wave) && breaks(p, groups->table, joining, wave)) {
            return groups->table;
        }
    }
    return NULL;
}

/* The wave of another server of the same group in the instance partitions, or SHUNT_NO_WAVE. */
static uint32_t wave_of_group(const planner *p, const member *joining)
{
    uint32_t wave = SHUNT_NO_WAVE;
    for (size_t i = 0; i < p->staged_count && wave == SHUNT_NO_WAVE; i++) {
        wave = shunt_group_waves_first(&p->staged[i], joining->server);
    }
    return wave;
}

/* Colouring */

static uint64_t *closed_word(const planner *p, const member *m, uint32_t wave)
{
    return &p->closed[(size_t)(m - p->members) * p->words + wave / 64];
}

static bool fits(const planner *p, const member *m, uint32_t wave)
{
    return (*closed_word(p, m, wave) >> wave % 64 & 1) == 0 && find_broken(p, m, wave) == NULL;
}

static void close_wave(planner *p, const uint32_t *quota, uint32_t wave)
{
    for (uint32_t i = 0; i < quota[1]; i++) {
        member *m = &p->members[quota[2 + i]];
        uint64_t *word = closed_word(p, m, wave);
        m->closed_waves += (*word >> wave % 64 & 1) == 0;
        *word |= UINT64_C(1) << wave % 64;
    }
}

static void place(planner *p, member *m)
{
    uint32_t wave = wave_of_group(p, m);
    if (wave == SHUNT_NO_WAVE || !fits(p, m, wave)) {
        for (wave = 0; wave < p->wave_count && !fits(p, m, wave);) {
            wave++;
        }
    }
    m->wave = wave;
    for (size_t i = 0; i < p->staged_count; i++) {
        shunt_group_waves_add(&p->staged[i], m->server, wave);
    }
    p->wave_count = SHUNT_MAX(p->wave_count, wave + 1);
    for (uint32_t i = 0; i < m->quota_count; i++) {
        const uint32_t *quota = p->quotas->items + m->quotas[i];
        uint32_t taken = 0;
        for (uint32_t j = 0; j < quota[1]; j++) {
            taken += p->members[quota[2 + j]].wave == wave;
        }
        if (taken == quota[0]) {
            close_wave(p, quota, wave);
        }
    }
}

static member *most_constrained(const planner *p)
{
    member *best = NULL;
    for (member *m = p->members; m < p->members + p->count; m++) {
        if (m->wave == SHUNT_NO_WAVE && m->hold.table == NULL &&
            (best == NULL || m->closed_waves > best->closed_waves)) {
            best = m;
        }
    }
    return best;
}

/* Pools are failure zones, so where the quotas leave a choice a wave should be one pool. Within one, by name. */
static int compare_members(const void *first, const void *second, void *context)
{
    const shunt_state *state = context;
    uint32_t a = ((const member *)first)->server;
    uint32_t b = ((const member *)second)->server;
    const shunt_server_labels *x = shunt_server_get(state->servers, a)->labels;
    const shunt_server_labels *y = shunt_server_get(state->servers, b)->labels;
    int order = SHUNT_ORDER(x != NULL ? x->pool : -1, y != NULL ? y->pool : -1);
    return order != 0 ? order
                      : shunt_str_compare_java(shunt_names_get(state->server_names, a),
                                               shunt_names_get(state->server_names, b));
}

static bool equip(planner *p)
{
    shunt_advice *advice = p->scope.advice;
    uint32_t limit = p->scope.state->server_limit;
    p->count = (uint32_t)p->scope.servers.count;
    p->words = p->count / 64 + 1;
    p->quotas = &advice->ids;
    p->quotas->count = 0;
    p->members = shunt_advice_scratch(advice, p->count, sizeof *p->members);
    p->member_of = shunt_advice_scratch(advice, limit, sizeof *p->member_of);
    p->closed = shunt_advice_scratch(advice, p->count * p->words, sizeof *p->closed);
    p->staged = shunt_advice_scratch(advice, p->scope.table_count, sizeof *p->staged);
    p->servers = shunt_advice_scratch(advice, limit, sizeof *p->servers);
    p->stopped = shunt_mark_dead(advice, p->scope.state);
    if (advice->failed) {
        return false;
    }
    for (uint32_t i = 0; i < p->count; i++) {
        p->members[i] = (member){.server = p->scope.servers.ids[i], .wave = SHUNT_NO_WAVE};
    }
    qsort_r(p->members, p->count, sizeof *p->members, compare_members, (void *)p->scope.state);
    for (uint32_t i = 0; i < p->count; i++) {
        p->member_of[p->members[i].server] = i;
    }
    return true;
}

static bool colour(planner *p)
{
    for (size_t i = 0; i < p->scope.table_count; i++) {
        const shunt_table *table = p->scope.tables[i];
        for (uint32_t id = 1; id <= table->views[0].highest_placement; id++) {
            study_placement(p, table, id);
        }
        if (table->config->selector == SHUNT_MULTI_STAGE &&
            !shunt_loses_replica_groups(p->scope.advice, table, p->scope.dead, NULL)) {
            p->staged_count +=
                shunt_group_waves_init(&p->staged[p->staged_count], p->scope.advice, table, p->scope.dead);
        }
    }
    if (!index_quotas(p)) {
        return false;
    }
    for (member *m = p->members; m < p->members + p->count; m++) {
        const shunt_table *broken = find_broken(p, m, SHUNT_NO_WAVE);
        if (broken != NULL) {
            m->hold.table = m->hold.table != NULL ? m->hold.table : broken;
            note_hold(p, m, broken, true, 0);
        }
    }
    for (member *m; (m = most_constrained(p)) != NULL;) {
        place(p, m);
    }
    return true;
}

/* The answer */

static uint32_t any_segment_of(const shunt_view *view, uint32_t placement)
{
    uint32_t cell = placement | (shunt_placement_get(view, placement)->is_pruned ? SHUNT_CELL_PRUNED : 0);
    uint32_t low = 0;
    for (uint32_t high = view->segments; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (shunt_column_u32(view->cells, shunt_tree_at(view->by_cell, middle)) < cell) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return shunt_tree_at(view->by_cell, low);
}

static const char *describe_hold(const planner *p, const hold *h)
{
    shunt_advice *advice = p->scope.advice;
    if (h->placement == 0) {
        return shunt_advice_text(advice, "it is in the last whole replica group of %s", h->table->name);
    }
    const shunt_view *view = &h->table->views[0];
    const shunt_placement *placement = shunt_placement_get(view, h->placement);
    shunt_advice_say_count(advice, h->segments, "segment");
    if (h->lasting) {
        shunt_advice_say(advice, " can never do without it");
    } else if (h->for_catch_up) {
        shunt_advice_say(advice, " would depend on replicas that have not caught up");
    } else if (p->scope.minimum > 1) {
        shunt_advice_say(advice, " would be left with fewer than %u replicas", p->scope.minimum);
    } else {
        shunt_advice_say(advice, " would be unavailable");
    }
    shunt_advice_say(advice, ": %s of %s %s ", shunt_table_segment_name(h->table, any_segment_of(view, h->placement)),
                     h->table->name, h->lasting ? "is assigned only" : "is served by");
    if (!h->lasting) {
        shunt_advice_say(advice, "%u of its ", shunt_list_serving(&p->scope, h->table, placement, p->servers));
    }
    shunt_advice_say_count(advice, placement->expected, "replica");
    return shunt_advice_said(advice);
}

/* The narrowest flags that lift every hold. */
static const char *describe_remedy(const planner *p, const holds *all)
{
    shunt_advice *advice = p->scope.advice;
    if (!all->replicated) {
        return "--ignore-single-replica";
    }
    if (all->fewest_left > 0) {
        return shunt_advice_text(advice, "--min-replicas %u", all->fewest_left);
    }
    for (const holding_table *each = all->tables; each != NULL; each = each->next) {
        shunt_advice_say(advice, "%s--exclude-table %s", each != all->tables ? " " : "", each->table->name);
    }
    return shunt_advice_said(advice);
}

static const shunt_restart_plan *describe(const planner *p)
{
    shunt_advice *advice = p->scope.advice;
    shunt_restart_plan *plan = shunt_advice_alloc(advice, 1, sizeof *plan);
    shunt_wave *waves = shunt_advice_alloc(advice, p->wave_count, sizeof *waves);
    size_t *capacities = shunt_advice_scratch(advice, p->wave_count, sizeof *capacities);
    if (plan == NULL || waves == NULL || capacities == NULL) {
        return NULL;
    }
    plan->stale_cause = p->scope.stale_cause;
    plan->catch_up = shunt_catch_up_summary(&p->scope.judge);
    for (uint32_t i = p->wave_count; i-- > 0;) {
        waves[i].next = plan->waves;
        plan->waves = &waves[i];
    }
    const shunt_held_server **tail = &plan->held;
    for (uint32_t i = 0; i < p->count; i++) {
        const member *m = &p->members[p->member_of[p->scope.servers.ids[i]]];
        shunt_held_server *held = m->wave == SHUNT_NO_WAVE ? shunt_advice_alloc(advice, 1, sizeof *held) : NULL;
        if (m->wave != SHUNT_NO_WAVE) {
            shunt_advice_append(advice, &waves[m->wave].servers, &capacities[m->wave], (shunt_id_list){&m->server, 1});
        } else if (held != NULL) {
            *held = (shunt_held_server){.server = m->server,
                                        .kind = m->hold.lasting        ? "too-few-replicas"
                                                : m->hold.for_catch_up ? "others-behind"
                                                                       : "others-down",
                                        .text = describe_hold(p, &m->hold)};
            held->flags = describe_remedy(p, &m->all);
            *tail = held;
            tail = &held->next;
        }
    }
    return plan;
}

shunt_status shunt_plan_restart(shunt_advice *advice, const shunt_snapshot *snapshot,
                                const shunt_drain_options *options, const shunt_restart_plan **out, shunt_error *err)
{
    planner p = {0};
    shunt_status status = shunt_scope_init(&p.scope, advice, snapshot, options, err);
    const shunt_restart_plan *plan = status == SHUNT_OK && equip(&p) && colour(&p) ? describe(&p) : NULL;
    status = shunt_advice_finish(advice, status, err);
    *out = status == SHUNT_OK ? plan : NULL;
    return status;
}
