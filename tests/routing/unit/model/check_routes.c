/* Routes against the model. Where the pick follows the order in which segments are visited, any order will do. */
#include <stdio.h>

#include "routing/unit/model/world.h"
#include "support/unit.h"

typedef struct query {
    const char *from;
    unsigned tables;     /* one bit for each that must be routed */
    int64_t boundary_ms; /* 0 if it is not split */
    filter_tree filter;
    unsigned view;
    int fixed_replica; /* -1: not given */
    unsigned groups;
    uint64_t request_id;
    shunt_buf sql;
} query;

/* One segment in one query. */
typedef struct outcome {
    bool kept;             /* by the pruners */
    world_servers allowed; /* the servers that may get it */
    enum { LEFT_OUT, REQUIRED, OPTIONAL, UNAVAILABLE } got;
    unsigned server;
} outcome;

static unsigned view_of(const query *q, const world_table *table)
{
    return table->design.config.first_n[q->view] > 0 ? q->view : 0;
}

static bool is_fixed(const world *w, const query *q, const world_table *table)
{
    int of_table = table->design.config.fixed_replica;
    return q->fixed_replica >= 0 ? q->fixed_replica : of_table >= 0 ? of_table : w->fixed_replica;
}

static unsigned nth_server(world_servers servers, uint64_t n)
{
    for (n %= (unsigned)__builtin_popcount(servers); n > 0; n--) {
        servers &= servers - 1;
    }
    return (unsigned)__builtin_ctz(servers);
}

static world_servers allowed_by_index(const world *w, const query *q, const world_table *table,
                                      world_servers candidates)
{
    bool fixed = is_fixed(w, q, table);
    uint64_t first = fixed ? (uint64_t)table->raw[0] /* its Java hash */ : q->request_id % 1000000000;
    unsigned width = table->design.config.selector != SELECTOR_BALANCED ? q->groups : fixed ? 1 : WORLD_SERVERS;
    world_servers allowed = 0;
    for (unsigned offset = 0; candidates != 0 && offset < width; offset++) {
        allowed |= 1U << nth_server(candidates, first + offset);
    }
    return allowed;
}

static world_servers servers_of_group(const world_shards *shards, int shard, int group)
{
    return (world_servers)(1U << shards->servers[shard][group][0] | 1U << shards->servers[shard][group][1]);
}

/* False if no replica group of the instance partition has all that is asked of it. */
static bool allow_by_shard(const world *w, const query *q, const world_table *table, int shard, outcome *outcomes)
{
    const world_shards *shards = &table->design.shards;
    world_servers members = 0;
    for (int group = 0; group < shards->group_count; group++) {
        members |= servers_of_group(shards, shard, group);
    }
    int preferred = is_fixed(w, q, table) ? 0 : (int)(q->request_id % 1000000000 % (unsigned)shards->group_count);
    for (int tried = 0; tried < shards->group_count; tried++) {
        int group = (preferred + tried) % shards->group_count;
        bool covers = true;
        for (unsigned i = 0; i < table->segment_count; i++) {
            world_servers candidates = outcomes[i].kept ? table->segments[i].in[view_of(q, table)].candidates : 0;
            covers &= (candidates & members) == 0 || (candidates & servers_of_group(shards, shard, group)) != 0;
        }
        for (unsigned i = 0; covers && i < table->segment_count; i++) {
            world_servers candidates = table->segments[i].in[view_of(q, table)].candidates;
            const int *servers = shards->servers[shard][group];
            outcomes[i].allowed |= candidates & 1U << servers[world_has(candidates, (unsigned)servers[1])];
        }
        if (covers) {
            return true;
        }
    }
    return false;
}

static void filter_for(const query *q, const world_table *table, filter_tree *out)
{
    *out = q->filter; /* its nodes go on pointing into the query's */
    if (q->boundary_ms > 0) {
        filter_add_boundary(out, table->offline, q->boundary_ms);
    }
}

/* False if the query must fail. */
static bool predict(const world *w, const query *q, const world_table *table, outcome *outcomes)
{
    filter_tree filter;
    filter_for(q, table, &filter);
    bool by_shard = table->design.config.selector == SELECTOR_MULTI_STAGE;
    for (unsigned i = 0; i < table->segment_count; i++) {
        const world_selection *in = &table->segments[i].in[view_of(q, table)];
        outcomes[i].kept = in->age != SEGMENT_OUTSIDE && filter_keeps(&filter, table, &table->segments[i]);
        outcomes[i].allowed = by_shard ? 0 : allowed_by_index(w, q, table, in->candidates);
    }
    return !by_shard || (allow_by_shard(w, q, table, 0, outcomes) && allow_by_shard(w, q, table, 1, outcomes));
}

static void note(world *w, const query *q, const world_table *table, const shunt_route_table *routed,
                 shunt_id_list list, outcome *outcomes, outcome as)
{
    for (size_t i = 0; i < list.count; i++) {
        const char *name = shunt_table_segment_name(routed->table, list.ids[i]);
        outcome *o = &outcomes[world_segment_named(w, table, name) - table->segments];
        if (o->got != LEFT_OUT || !o->kept) {
            world_fail(w, "%s: %s: %s is %s", q->sql.data, table->name, name,
                       o->kept ? "listed twice" : "not left out");
        }
        o->got = as.got;
        o->server = as.server;
    }
}

/* NULL if all is well with a segment that the pruners keep. */
static const char *fault_of(const world_segment *segment, const world_selection *in, outcome o, world_servers contacted)
{
    world_servers serving = segment->expected & segment->loaded;
    switch (o.got) {
    case UNAVAILABLE:
        return o.allowed == 0 && (in->age == SEGMENT_OLD || in->candidates != 0) ? NULL : "is reported unavailable";
    case LEFT_OUT:
        /* An optional segment is not worth a request of its own. */
        return in->age == SEGMENT_NEW && (o.allowed == 0 || (o.allowed & ~serving & ~contacted) != 0) ? NULL
                                                                                                      : "is left out";
    default:
        if (!world_has(o.allowed, o.server)) {
            return "went to the wrong server";
        }
        return world_has(serving, o.server) == (o.got == REQUIRED) ? NULL : "is wrongly optional or required";
    }
}

static world_servers note_route(world *w, const query *q, const world_table *table, const shunt_snapshot *snapshot,
                                const shunt_route_table *routed, outcome *outcomes)
{
    world_servers contacted = 0;
    note(w, q, table, routed, routed->unavailable_segments, outcomes, (outcome){.got = UNAVAILABLE});
    for (size_t i = 0; i < routed->server_count; i++) {
        const shunt_route_server *server = shunt_route_server_at(routed, i);
        unsigned number = world_server_number(w, snapshot, server->server);
        if (server->segments.count == 0 || world_has(contacted, number)) {
            world_fail(w, "%s: %s is listed twice, or with nothing required", q->sql.data, world_server_names[number]);
        }
        contacted |= 1U << number;
        note(w, q, table, routed, server->segments, outcomes, (outcome){.got = REQUIRED, .server = number});
        note(w, q, table, routed, server->optional_segments, outcomes, (outcome){.got = OPTIONAL, .server = number});
    }
    return contacted;
}

static void check_table_route(world *w, const query *q, const world_table *table, const shunt_snapshot *snapshot,
                              const shunt_route_table *routed, outcome *outcomes)
{
    filter_tree filter;
    filter_for(q, table, &filter);
    world_servers contacted = note_route(w, q, table, snapshot, routed, outcomes);
    unsigned pruned = 0, perhaps_pruned = 0;
    for (unsigned i = 0; i < table->segment_count; i++) {
        const world_segment *segment = &table->segments[i];
        const world_selection *in = &segment->in[view_of(q, table)];
        if (in->age == SEGMENT_OUTSIDE) {
            continue;
        }
        const char *fault = outcomes[i].kept ? fault_of(segment, in, outcomes[i], contacted) : NULL;
        if (!outcomes[i].kept) {
            pruned++;
            /* Trying rows is slow, so a large table has it done for a sample. */
            if (world_below(w, table->segment_count) < 50 && filter_could_match(w, &filter, table, segment)) {
                fault = "is pruned, but could hold a matching row";
            }
        } else if (filter.open && outcomes[i].got == LEFT_OUT && !filter_could_match(w, &filter, table, segment)) {
            perhaps_pruned++;
            fault = NULL;
        }
        if (fault != NULL) {
            world_fail(w, "%s: %s: %s %s", q->sql.data, table->name, segment->name, fault);
        }
    }
    if (routed->pruned_count < pruned || routed->pruned_count > pruned + perhaps_pruned) {
        world_fail(w, "%s: %s: %u are counted as pruned, not %u", q->sql.data, table->name, routed->pruned_count,
                   pruned);
    }
}

static void spell(const world *w, query *q)
{
    if (q->fixed_replica >= 0) {
        shunt_buf_printf(&q->sql, "SET useFixedReplica=%s; ", q->fixed_replica ? "true" : "false");
    }
    if (q->view > 0) {
        shunt_buf_printf(&q->sql, "SET sampler='s%u'; ", q->view);
    }
    shunt_buf_printf(&q->sql, "SELECT COUNT(*) FROM %s", q->from);
    if (q->filter.root != NULL) {
        shunt_buf_puts(&q->sql, " WHERE ");
        filter_spell(w, q->filter.root, &q->sql);
    }
    if (q->groups > 1) {
        shunt_buf_printf(&q->sql, " OPTION(numReplicaGroupsToQuery=%u)", q->groups);
    }
    shunt_buf_str(&q->sql);
}

static void run(world *w, const shunt_snapshot *snapshot, query *q)
{
    outcome *outcomes[WORLD_TABLES] = {0};
    bool servable = q->tables != 0;
    for (unsigned number = 0; number < WORLD_TABLES; number++) {
        if (world_has(q->tables, number)) {
            outcomes[number] = calloc(w->tables[number].segment_count, sizeof(outcome));
            assert_non_null(outcomes[number]);
            servable &= predict(w, q, &w->tables[number], outcomes[number]);
        }
    }
    spell(w, q);
    shunt_error err = {0};
    shunt_route_options options = {.size = sizeof options, .request_id = q->request_id, .now_ms = w->now_ms};
    shunt_status status = shunt_route_sql(w->route, snapshot, q->sql.data, q->sql.len, &options, &err);
    if ((status == SHUNT_OK) != servable ||
        shunt_route_table_count(w->route) != (servable ? (size_t)__builtin_popcount(q->tables) : 0)) {
        world_fail(w, "%s: expected the set of tables %#x, got %zu tables and \"%s\"", q->sql.data,
                   servable ? q->tables : 0, shunt_route_table_count(w->route), err.message);
    }
    for (unsigned number = 0, index = 0; number < WORLD_TABLES; number++) {
        if (servable && outcomes[number] != NULL) {
            const shunt_route_table *routed = shunt_route_table_at(w->route, index++);
            assert_string_equal(shunt_table_name(routed->table), w->tables[number].name);
            check_table_route(w, q, &w->tables[number], snapshot, routed, outcomes[number]);
        }
        free(outcomes[number]);
    }
    shunt_buf_fini(&q->sql);
}

/* Queries a name that stands for `tables`. If it is hybrid, the least boundary among `boundary_tables` splits it. */
static void check_query(world *w, const shunt_snapshot *snapshot, const char *from, unsigned tables,
                        unsigned boundary_tables)
{
    query q = {.from = from, .fixed_replica = -1, .groups = 1};
    for (unsigned number = 0; number < WORLD_TABLES; number++) {
        int64_t ms = world_has(boundary_tables, number) ? w->tables[number].boundary_ms : 0;
        q.boundary_ms = ms > 0 && (q.boundary_ms == 0 || ms < q.boundary_ms) ? ms : q.boundary_ms;
    }
    bool any_enabled = false, any_by_shard = false;
    for (unsigned number = 0; number < WORLD_TABLES; number++) {
        const world_table *table = &w->tables[number];
        if (world_has(tables, number) && !table->routed && __builtin_popcount(tables) > 1) {
            return; /* what a query gets from a table that is partly missing is left open */
        }
        if (world_has(tables, number) && table->routed && !table->disabled) {
            any_enabled = true;
            any_by_shard |= table->design.config.selector == SELECTOR_MULTI_STAGE;
            q.tables |= (unsigned)(!table->offline || boundary_tables == 0 || q.boundary_ms > 0) << number;
        }
    }
    if (any_enabled && q.tables == 0) {
        return; /* likewise */
    }
    do { /* the multi-stage selector's picks depend on exactly which segments are pruned */
        filter_make(w, &q.filter);
    } while (any_by_shard && q.filter.open);
    q.view = world_chance(w, 30) ? world_below(w, WORLD_VIEWS) : 0;
    q.fixed_replica = world_chance(w, 30) ? world_chance(w, 70) : -1;
    q.groups = world_chance(w, 20) ? 1 + world_below(w, 4) : 1;
    q.request_id = shunt_random_next(&w->random) >> (world_chance(w, 50) ? 56 : 20);
    run(w, snapshot, &q);
}

void world_check_routes(world *w, const shunt_snapshot *snapshot)
{
    for (unsigned number = 0; number < WORLD_TABLES; number++) {
        check_query(w, snapshot, w->tables[number].name, 1U << number, 0);
    }
    for (unsigned number = 0; number < WORLD_TABLES; number += 2) {
        unsigned offline = (unsigned)w->tables[number].design.config.exists << number;
        unsigned realtime = (unsigned)w->tables[number + 1].design.config.exists << (number + 1);
        check_query(w, snapshot, w->tables[number].raw, offline | realtime, realtime != 0 ? offline : 0);
    }
    check_query(w, snapshot, "all_of", w->logical.tables, w->logical.hybrid ? w->logical.boundary_tables : 0);
}
