/* Advice is held to what then happens: over random histories, servers are really stopped and causes really mended.
 * After each such change, world_check() shows that the router agrees with the model from which the outcome is read. */
#include "support/unit.h"

#include "routing/unit/model/world.h"
#include "shunt/advice.h"

enum { HISTORIES = 24, ROUNDS = 12, MOST_SEGMENTS = 60 };

typedef struct trial {
    world *w;
    const shunt_snapshot *snapshot;
    shunt_advice *advice;
    const char *names[WORLD_SERVERS];
    shunt_drain_options options;
    shunt_error err;
} trial;

/* How often each outcome came up, so that no test passes by never meeting it. */
static struct {
    unsigned safe, unsafe, new_lost, too_few, faults, held, shared_waves, blocking_causes, left_out, pruned;
} seen;

#define EXPECT(t, condition) ((condition) ? (void)0 : world_fail((t)->w, "line %d: %s", __LINE__, #condition))

static unsigned count_of(world_servers servers)
{
    return (unsigned)__builtin_popcount(servers);
}

static bool counts(const world_table *table)
{
    return table->routed && !table->disabled;
}

static const shunt_table *find(trial *t, const world_table *table)
{
    const shunt_table *found;
    assert_ok(shunt_snapshot_find_table(t->snapshot, table->name, &found, &t->err), t->err);
    return found;
}

static world_servers servers_of(trial *t, shunt_id_list list)
{
    world_servers servers = 0;
    for (size_t i = 0; i < list.count; i++) {
        servers |= 1U << world_server_number(t->w, t->snapshot, list.ids[i]);
    }
    EXPECT(t, count_of(servers) == list.count);
    return servers;
}

static world_servers known_servers(trial *t)
{
    world_servers known = 0;
    for (uint32_t id = 1; id < shunt_snapshot_server_limit(t->snapshot); id++) {
        for (unsigned s = 0; s < WORLD_SERVERS && shunt_snapshot_server_name(t->snapshot, id) != NULL; s++) {
            known |= (strcmp(shunt_snapshot_server_name(t->snapshot, id), world_server_names[s]) == 0) << s;
        }
    }
    return known;
}

static void choose(trial *t, world_servers servers)
{
    t->options.servers = t->names;
    t->options.server_count = 0;
    for (unsigned s = 0; s < WORLD_SERVERS; s++) {
        if (world_has(servers, s)) {
            t->names[t->options.server_count++] = world_server_names[s];
        }
    }
}

static const shunt_drain_result *check_drain(trial *t, world_servers servers)
{
    const shunt_drain_result *result;
    choose(t, servers);
    assert_ok(shunt_check_drain(t->advice, t->snapshot, &t->options, &result, &t->err), t->err);
    return result;
}

/* A history seldom leaves a new segment served by only some of its servers. */
static void load_new_segments_in_part(world *w)
{
    for (world_table *table = w->tables; table < w->tables + WORLD_TABLES; table++) {
        for (world_segment *segment = table->segments; segment < table->segments + table->segment_count; segment++) {
            for (unsigned s = 0; segment->in[0].age == SEGMENT_NEW && s < WORLD_SERVERS; s++) {
                segment->view[s] = world_chance(w, 30) ? segment->ideal[s] : segment->view[s];
                table->unwritten[ZNODE_VIEW] = true;
            }
        }
    }
}

/* No answer about a server with such a config is yes, whatever would happen. */
static void replace_bad_configs(world *w)
{
    for (unsigned s = 0; s < WORLD_SERVERS; s++) {
        if (w->instances[s] == INSTANCE_BAD_PORT) {
            w->instances[s] = INSTANCE_DISABLED;
            w->unwritten_instances |= 1U << s;
        }
    }
}

static void play(void (*round)(trial *t))
{
    memset(&seen, 0, sizeof seen);
    for (uint64_t seed = 0; seed < HISTORIES; seed++) {
        world *w = world_new(seed, MOST_SEGMENTS);
        world_commit(w);
        world_check(w);
        for (unsigned i = 0; i < ROUNDS; i++) {
            for (unsigned steps = 1 + world_below(w, 3); steps > 0; steps--) {
                world_step(w);
                world_check(w);
            }
            load_new_segments_in_part(w);
            replace_bad_configs(w);
            world_commit(w);
            world_check(w);
            trial t = {.w = w, .options = {.size = sizeof t.options}};
            t.options.min_replicas = world_chance(w, 40) ? 1 + world_below(w, 3) : 0;
            t.options.ignore_single_replica = world_chance(w, 40);
            t.options.ignore_new = world_chance(w, 30);
            assert_ok(shunt_snapshot_acquire(w->router, &t.snapshot, &t.err), t.err);
            assert_ok(shunt_advice_new(&t.advice, &t.err), t.err);
            round(&t);
            shunt_advice_free(t.advice);
            shunt_snapshot_release(t.snapshot);
        }
        world_free(w);
    }
}

/* Really stopping servers */

typedef struct outcome {
    world_servers serving[WORLD_TABLES][MOST_SEGMENTS];
    bool routes[WORLD_TABLES]; /* a query on all of it is answered */
} outcome;

static void observe(world *w, outcome *out)
{
    const shunt_snapshot *snapshot;
    assert_int_equal(shunt_snapshot_acquire(w->router, &snapshot, NULL), SHUNT_OK);
    *out = (outcome){0};
    for (unsigned n = 0; n < WORLD_TABLES; n++) {
        const shunt_table *table;
        out->routes[n] = shunt_snapshot_find_table(snapshot, w->tables[n].name, &table, NULL) == SHUNT_OK &&
                         shunt_route_whole_table(w->route, snapshot, table, NULL, NULL) == SHUNT_OK;
        for (unsigned i = 0; counts(&w->tables[n]) && i < w->tables[n].segment_count; i++) {
            const world_segment *segment = &w->tables[n].segments[i];
            out->serving[n][i] = segment->in[0].candidates & segment->expected & segment->loaded;
        }
    }
    shunt_snapshot_release(snapshot);
}

static void swap_views(world *w, world_servers servers, uint8_t kept[WORLD_TABLES][MOST_SEGMENTS][WORLD_SERVERS])
{
    for (unsigned n = 0; n < WORLD_TABLES; n++) {
        w->tables[n].unwritten[ZNODE_VIEW] = true;
        for (unsigned i = 0; i < w->tables[n].segment_count; i++) {
            for (unsigned s = 0; s < WORLD_SERVERS; s++) {
                uint8_t *replica = &w->tables[n].segments[i].view[s];
                uint8_t was = *replica;
                *replica = world_has(servers, s) ? kept[n][i][s] : was;
                kept[n][i][s] = was;
            }
        }
    }
}

static void set_instances(world *w, world_servers servers, world_instance kind)
{
    for (unsigned s = 0; s < WORLD_SERVERS; s++) {
        w->instances[s] = world_has(servers, s) ? kind : w->instances[s];
    }
    w->unwritten_instances |= servers;
}

/* The servers leave the external views, announcing it first if `graceful`. Then they come back. */
static void stop_for_a_while(world *w, world_servers servers, bool graceful, outcome *meanwhile)
{
    uint8_t kept[WORLD_TABLES][MOST_SEGMENTS][WORLD_SERVERS] = {0};
    world_servers announcing = graceful ? servers & model_routable(w) : 0;
    set_instances(w, announcing, INSTANCE_SHUTTING_DOWN);
    swap_views(w, servers, kept);
    world_commit(w);
    world_check(w);
    observe(w, meanwhile);
    set_instances(w, announcing, INSTANCE_ENABLED);
    swap_views(w, servers, kept);
    world_commit(w);
    world_check(w);
}

enum { UNAVAILABLE = 1, TOO_FEW = 2, NO_SPARE = 4 };

/* Those that the multi-stage selector can pick. */
static world_servers pickable(const world_table *table)
{
    world_servers servers = 0;
    const world_shards *shards = &table->design.shards;
    for (int slot = 0; slot < WORLD_SHARDS * shards->group_count * WORLD_SLOTS; slot++) {
        servers |= 1U << shards->servers[slot % WORLD_SHARDS][slot / 4][slot / 2 % WORLD_SLOTS];
    }
    return table->design.config.selector == SELECTOR_MULTI_STAGE ? servers : (world_servers)~0U;
}

static unsigned real_loss(const trial *t, const world_table *table, const world_segment *segment, world_servers before,
                          world_servers after)
{
    world_servers usable = (before & pickable(table)) != 0 ? pickable(table) : (world_servers)~0U;
    unsigned left = count_of(after & usable);
    if (left == count_of(before & usable) || (t->options.ignore_new && segment->in[0].age == SEGMENT_NEW) ||
        (t->options.ignore_single_replica && count_of(segment->expected) == 1)) {
        return 0;
    }
    return left == 0 ? UNAVAILABLE : (left < t->options.min_replicas ? TOO_FEW : 0) | (left == 1 ? NO_SPARE : 0);
}

static void mark(trial *t, const world_table *table, shunt_id_list segments, unsigned loss, unsigned *marks)
{
    for (size_t i = 0; i < segments.count; i++) {
        const char *name = shunt_table_segment_name(find(t, table), segments.ids[i]);
        unsigned *marked = &marks[world_segment_named(t->w, table, name) - table->segments];
        EXPECT(t, (*marked & loss) == 0);
        *marked |= loss;
    }
}

/* Stops the servers, compares what happens with the forecast, and returns whether it was safe. */
static bool try_out(trial *t, world_servers servers)
{
    const shunt_drain_result *result = check_drain(t, servers);
    bool graceful = world_chance(t->w, 60);
    outcome before, after;
    observe(t->w, &before);
    stop_for_a_while(t->w, servers, graceful, &after);
    bool safe = true;
    for (unsigned n = 0; n < WORLD_TABLES; n++) {
        const world_table *table = &t->w->tables[n];
        unsigned forecast[MOST_SEGMENTS] = {0};
        bool fault = false;
        for (const shunt_table_loss *loss = result->tables; loss != NULL; loss = loss->next) {
            if (strcmp(shunt_table_name(loss->table), table->name) == 0) {
                mark(t, table, loss->unavailable, UNAVAILABLE, forecast);
                mark(t, table, loss->below_minimum, TOO_FEW, forecast);
                mark(t, table, loss->without_redundancy, NO_SPARE, forecast);
                fault = loss->fault != NULL;
            }
        }
        for (unsigned i = 0; i < table->segment_count; i++) {
            EXPECT(t,
                   forecast[i] == real_loss(t, table, &table->segments[i], before.serving[n][i], after.serving[n][i]));
            safe &= (forecast[i] & (UNAVAILABLE | TOO_FEW)) == 0;
            seen.new_lost += forecast[i] == UNAVAILABLE && table->segments[i].in[0].age == SEGMENT_NEW;
            seen.too_few += (forecast[i] & TOO_FEW) != 0;
        }
        /* A server that was killed stays a candidate for new segments, and so may make a group look whole. */
        EXPECT(t, !graceful || fault == (before.routes[n] && !after.routes[n]));
        safe &= !fault;
        seen.faults += fault;
    }
    EXPECT(t, result->safe == safe && servers_of(t, result->servers) == servers);
    *(safe ? &seen.safe : &seen.unsafe) += 1;
    return safe;
}

static void drain_some(trial *t)
{
    world_servers servers = 0;
    for (unsigned i = 1 + world_below(t->w, 4); i > 0; i--) {
        servers |= 1U << world_below(t->w, WORLD_SERVERS);
    }
    if ((servers &= known_servers(t)) != 0) {
        try_out(t, servers);
    }
}

static void drain_agrees_with_stopping_the_servers(void **state)
{
    (void)state;
    play(drain_some);
    assert_true(seen.safe > 20 && seen.unsafe > 20 && seen.new_lost > 5 && seen.too_few > 20 && seen.faults > 0);
}

/* The plan */

static void expect_at_most_half(trial *t, world_servers wave)
{
    for (const world_table *table = t->w->tables; table < t->w->tables + WORLD_TABLES; table++) {
        for (unsigned i = 0; counts(table) && i < table->segment_count; i++) {
            const world_segment *segment = &table->segments[i];
            bool counted = segment->online && !(t->options.ignore_new && segment->in[0].age == SEGMENT_NEW);
            EXPECT(t, !counted || count_of(segment->expected & wave) <= SHUNT_MAX(count_of(segment->expected) / 2, 1));
        }
    }
}

static void follow_plan(trial *t)
{
    const shunt_restart_plan *plan;
    world_servers left = known_servers(t);
    if (world_chance(t->w, 30)) {
        choose(t, left &= world_below(t->w, 1 << WORLD_SERVERS));
        left = left != 0 ? left : known_servers(t);
    }
    assert_ok(shunt_plan_restart(t->advice, t->snapshot, &t->options, &plan, &t->err), t->err);
    for (const shunt_held_server *held = plan->held; held != NULL; held = held->next) {
        world_servers server = servers_of(t, (shunt_id_list){&held->server, 1});
        EXPECT(t, (left & server) != 0 && !check_drain(t, server)->safe);
        left &= ~server;
        seen.held++;
    }
    for (const shunt_wave *wave = plan->waves; wave != NULL; wave = wave->next) {
        world_servers servers = servers_of(t, wave->servers);
        EXPECT(t, servers != 0 && (left & servers) == servers && check_drain(t, servers)->safe);
        left &= ~servers;
        if (t->options.min_replicas == 0) {
            expect_at_most_half(t, servers);
        }
        seen.shared_waves += wave->servers.count > 1;
    }
    EXPECT(t, left == 0);
    EXPECT(t, plan->waves == NULL || try_out(t, servers_of(t, plan->waves->servers)));
}

static void every_wave_is_safe_and_every_server_is_placed(void **state)
{
    (void)state;
    play(follow_plan);
    assert_true(seen.held > 100 && seen.shared_waves > 100);
}

/* Causes */

/* Returns whether that changed the ideal state. */
static bool mend(trial *t, world_table *table, const shunt_cause *cause)
{
    world *w = t->w;
    bool reassigned = false;
    for (size_t i = 0; i < cause->servers.count; i++) {
        unsigned server = world_server_number(w, t->snapshot, cause->servers.ids[i]);
        if (strcmp(cause->kind, "server-not-routable") == 0) {
            set_instances(w, (world_servers)(1U << server), INSTANCE_ENABLED);
            w->excluded &= ~(1U << server);
            assert_ok(shunt_router_exclude(w->router, world_server_names[server], false, &t->err), t->err);
        }
        for (size_t j = 0; j < cause->segments.count; j++) {
            world_segment *segment =
                world_segment_named(w, table, shunt_table_segment_name(find(t, table), cause->segments.ids[j]));
            reassigned |= !world_has(segment->expected, server);
            segment->ideal[server] = segment->view[server] = REPLICA_ONLINE;
        }
    }
    table->unwritten[ZNODE_IDEAL] = table->unwritten[ZNODE_VIEW] = true;
    return reassigned;
}

static shunt_table_state state_after_commit(trial *t, const world_table *table)
{
    world_commit(t->w);
    world_check(t->w);
    trial now = {.w = t->w};
    shunt_table_state state = {.size = sizeof state};
    assert_ok(shunt_snapshot_acquire(t->w->router, &now.snapshot, &t->err), t->err);
    shunt_table_get_state(find(&now, table), &state);
    shunt_snapshot_release(now.snapshot);
    return state;
}

static unsigned count_weakened(const world_table *table)
{
    unsigned count = 0;
    for (const world_segment *segment = table->segments; segment < table->segments + table->segment_count; segment++) {
        count += segment->in[0].age == SEGMENT_OLD && segment->in[0].candidates != segment->expected;
    }
    return count;
}

/* Mends the causes of one gauge, then all but one of the rest, and then that one. */
static void mend_causes(trial *t)
{
    world_table *table = &t->w->tables[t->w->seed % WORLD_TABLES];
    const shunt_table_explanation *why;
    if (!counts(table) || !table->has_view) {
        return;
    }
    assert_ok(shunt_explain_table(t->advice, t->snapshot, find(t, table), &why, &t->err), t->err);
    EXPECT(t, (why->causes != NULL) == (count_weakened(table) > 0));
    bool by_redundancy = world_chance(t->w, 50);
    bool reassigned = false;
    const shunt_cause *last = NULL;
    for (const shunt_cause *cause = why->causes; cause != NULL; cause = cause->next) {
        EXPECT(t, cause->next == NULL || cause->affected >= cause->next->affected);
        seen.blocking_causes += strcmp(cause->kind, "segment-stuck") == 0 && cause->affected > cause->segments.count;
        if ((by_redundancy ? cause->without_redundancy : cause->unavailable) > 0) {
            reassigned |= mend(t, table, cause);
        } else if (last == NULL || world_chance(t->w, 30)) {
            last = cause;
        }
    }
    shunt_table_state state = state_after_commit(t, table);
    /* A segment that is given one more replica may find that blocked by a cause that is still there. */
    EXPECT(t, by_redundancy ? reassigned || state.segments_without_redundancy == 0 : state.unavailable_segments == 0);
    if (last != NULL) {
        for (const shunt_cause *cause = why->causes; cause != NULL; cause = cause->next) {
            reassigned |= cause != last && mend(t, table, cause);
        }
        state_after_commit(t, table);
        EXPECT(t, reassigned ? count_weakened(table) >= last->affected : count_weakened(table) == last->affected);
        seen.left_out++;
        mend(t, table, last);
        state = state_after_commit(t, table);
    }
    EXPECT(t, state.percent_of_replicas == 100 && state.segments_without_redundancy + state.unavailable_segments == 0);
}

static void mending_the_causes_restores_the_gauges(void **state)
{
    (void)state;
    play(mend_causes);
    assert_true(seen.blocking_causes > 10 && seen.left_out > 50);
}

/* Segments, queries and returns */

static void explain_segments(trial *t, const world_table *table)
{
    for (const world_segment *segment = table->segments; segment < table->segments + table->segment_count; segment++) {
        const shunt_segment_explanation *why;
        if (shunt_explain_segment(t->advice, t->snapshot, find(t, table), segment->name, &why, NULL) != SHUNT_OK) {
            EXPECT(t, !segment->online);
            continue;
        }
        world_servers serving = 0, optional = 0;
        for (const shunt_replica_explanation *replica = why->replicas; replica != NULL; replica = replica->next) {
            world_servers server = servers_of(t, (shunt_id_list){&replica->server, 1});
            serving |= strcmp(replica->kind, "serves") == 0 ? server : 0;
            optional |= strcmp(replica->kind, "optional") == 0 ? server : 0;
        }
        world_servers candidates = segment->in[0].candidates;
        EXPECT(t, (serving | optional) == candidates && serving == (candidates & segment->expected & segment->loaded));
        EXPECT(t, (strcmp(why->kind, "unavailable") == 0) == (segment->in[0].age == SEGMENT_OLD && candidates == 0));
    }
}

static void explain_query(trial *t, const world_table *table)
{
    filter_tree filter;
    shunt_buf text = {0};
    filter_make(t->w, &filter);
    shunt_buf_printf(&text, "SELECT * FROM %s%s", table->name, filter.root != NULL ? " WHERE " : "");
    if (filter.root != NULL) {
        filter_spell(t->w, filter.root, &text);
    }
    const shunt_query_explanation *why;
    shunt_status status = shunt_explain_query(t->advice, t->snapshot, text.data, text.len, NULL, NULL, &why, NULL);
    EXPECT(t, status == shunt_route_sql(t->w->route, t->snapshot, text.data, text.len, NULL, NULL));
    const shunt_route_table *routed = shunt_route_table_at(t->w->route, 0);
    EXPECT(t, status != SHUNT_OK || (why->skipped != NULL) == (routed == NULL));
    if (routed != NULL) {
        uint32_t removed = 0;
        for (const shunt_pruner_explanation *pruner = why->pruners; pruner != NULL; pruner = pruner->next) {
            EXPECT(t, pruner->removed <= why->segments);
            removed += pruner->removed;
        }
        EXPECT(t, removed == routed->pruned_count && why->selected + removed == why->segments);
        seen.pruned += removed > 0;
    }
    shunt_buf_fini(&text);
}

static void check_loads(trial *t)
{
    const shunt_return_result *result;
    assert_ok(shunt_check_return(t->advice, t->snapshot, NULL, &result, &t->err), t->err);
    outcome now;
    observe(t->w, &now);
    for (const shunt_server_load *load = result->servers; load != NULL; load = load->next) {
        unsigned server = world_server_number(t->w, t->snapshot, load->server);
        uint64_t assigned = 0, serving = 0;
        for (unsigned n = 0; n < WORLD_TABLES; n++) {
            for (unsigned i = 0; counts(&t->w->tables[n]) && i < t->w->tables[n].segment_count; i++) {
                const world_segment *segment = &t->w->tables[n].segments[i];
                assigned += segment->online && world_has(segment->expected, server);
                serving += world_has(now.serving[n][i], server);
            }
        }
        EXPECT(t, load->assigned == assigned && load->missing == assigned - serving);
        EXPECT(t, (load->not_routable == NULL) == world_has(model_routable(t->w), server));
    }
}

static void explain_everything(trial *t)
{
    for (const world_table *table = t->w->tables; table < t->w->tables + WORLD_TABLES; table++) {
        if (table->routed) {
            explain_segments(t, table);
            explain_query(t, table);
        }
    }
    check_loads(t);
}

static void replicas_pruners_and_loads_are_those_of_routing(void **state)
{
    (void)state;
    play(explain_everything);
    assert_true(seen.pruned > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drain_agrees_with_stopping_the_servers),
        cmocka_unit_test(every_wave_is_safe_and_every_server_is_placed),
        cmocka_unit_test(mending_the_causes_restores_the_gauges),
        cmocka_unit_test(replicas_pruners_and_loads_are_those_of_routing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
