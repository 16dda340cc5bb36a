/* A snapshot's tables against the model: gauges, serving sets, time boundaries, partitions and timers. */
#include <stdio.h>

#include "common/base/hash.h"
#include "routing/unit/model/world.h"
#include "support/unit.h"

void world_fail(const world *w, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fail_msg("SHUNT_SEED=%llu, commit %u: %s", (unsigned long long)w->seed, w->step, message);
    abort();
}

static void expect(const world *w, const world_table *table, const char *what, int64_t got, int64_t wanted)
{
    if (got != wanted) {
        world_fail(w, "%s: %s is %lld, not %lld", table->name, what, (long long)got, (long long)wanted);
    }
}

static void expect_text(const world *w, const world_table *table, const char *what, const char *got, const char *wanted)
{
    if (got == NULL ? wanted != NULL : wanted == NULL || strcmp(got, wanted) != 0) {
        world_fail(w, "%s: %s is %s, not %s", table->name, what, got ? got : "absent", wanted ? wanted : "absent");
    }
}

unsigned world_server_number(const world *w, const shunt_snapshot *snapshot, uint32_t server)
{
    const char *name = shunt_snapshot_server_name(snapshot, server);
    for (unsigned number = 0; name != NULL && number < WORLD_SERVERS; number++) {
        if (strcmp(name, world_server_names[number]) == 0) {
            return number;
        }
    }
    world_fail(w, "server %u is named %s", server, name != NULL ? name : "(null)");
}

static uint64_t mix(uint64_t digest, uint64_t value)
{
    return shunt_random_next(&(shunt_random){digest * 31 + value});
}

static void check_gauges(const world *w, const world_table *table, const shunt_table_state *state)
{
    int online = 0, fresh = 0, percent = 100, at_percent = 0, without_redundancy = 0, unavailable = 0;
    for (const world_segment *segment = table->segments; segment < table->segments + table->segment_count; segment++) {
        online += segment->online;
        fresh += segment->in[0].age == SEGMENT_NEW;
        if (segment->in[0].age != SEGMENT_OLD) {
            continue;
        }
        int expected = __builtin_popcount(segment->expected), serving = __builtin_popcount(segment->in[0].candidates);
        unavailable += serving == 0;
        if (expected >= 2) {
            int own = 100 * serving / expected;
            at_percent = own < percent ? 1 : at_percent + (own == percent);
            percent = SHUNT_MIN(percent, own);
            without_redundancy += serving <= 1;
        }
    }
    int shown = !table->disabled;
    expect(w, table, "disabled", state->disabled, table->disabled);
    expect(w, table, "segments", state->segments, online);
    expect(w, table, "new_segments", state->new_segments, fresh);
    expect(w, table, "percent_of_replicas", state->percent_of_replicas, shown * percent);
    expect(w, table, "segments_at_min_percent", state->segments_at_min_percent, shown * at_percent);
    expect(w, table, "segments_without_redundancy", state->segments_without_redundancy, shown * without_redundancy);
    expect(w, table, "unavailable_segments", state->unavailable_segments, shown * unavailable);
}

static void check_serving(const world *w, const world_table *table, const shunt_snapshot *snapshot,
                          const shunt_table *real)
{
    int64_t counts[WORLD_SERVERS] = {0};
    world_servers routable = 0;
    for (uint32_t server = 1; server < shunt_snapshot_server_limit(snapshot); server++) {
        if (shunt_snapshot_server_name(snapshot, server) != NULL) {
            unsigned number = world_server_number(w, snapshot, server);
            counts[number] = shunt_table_segments_on(real, server);
            routable |= shunt_snapshot_server_routable(snapshot, server) << number;
        }
    }
    expect(w, table, "the set of routable servers", routable, model_routable(w));
    for (unsigned number = 0; number < WORLD_SERVERS; number++) {
        int64_t wanted = 0;
        for (unsigned i = 0; i < table->segment_count; i++) {
            wanted += world_has(table->segments[i].in[0].candidates, number);
        }
        expect(w, table, world_server_names[number], counts[number], wanted);
    }
}

static void check_boundary(const world *w, const world_table *table, const shunt_table_state *state)
{
    char text[32];
    model_time_text(w, table->boundary_ms, text);
    expect_text(w, table, "time_value", state->time_value, table->boundary_ms > 0 ? text : NULL);
    if (table->boundary_ms > 0) {
        expect_text(w, table, "time_column", state->time_column, "ts");
        expect(w, table, "time_value_ms", state->time_value_ms, table->boundary_ms);
        expect(w, table, "max_end_ms", state->max_end_ms, table->max_end_ms);
    }
}

/* ---- Partitions ---- */

static uint32_t partition_of_segment(const world_table *table, const world_segment *segment)
{
    const world_metadata *metadata = model_metadata(segment);
    if (metadata == NULL || metadata->columns[0].function < 0) {
        return SHUNT_PARTITION_INVALID;
    }
    const world_function *own = &world_functions[metadata->columns[0].function];
    const world_function *tables = &world_functions[table->design.config.functions[0]];
    uint64_t ids = metadata->columns[0].partitions;
    bool valid = own->canonical != NULL && strcmp(own->canonical, tables->canonical) == 0 &&
                 own->count == tables->count && __builtin_popcountll(ids) == 1 && __builtin_ctzll(ids) < own->count;
    return valid ? (uint32_t)__builtin_ctzll(ids) : SHUNT_PARTITION_INVALID;
}

/* Some of a table's segments, in order. */
typedef struct members {
    const world_segment **items;
    size_t count;
} members;

/* False if the partition has no entry. */
static bool replicated_servers(const world *w, members all, world_servers *servers)
{
    const world_segment *founder = NULL;
    bool any_old = false;
    *servers = UINT16_MAX;
    for (size_t i = 0; i < all.count; i++) {
        int64_t since = model_recent_since(w, all.items[i]);
        if (since == 0) {
            any_old = true;
            *servers &= all.items[i]->loaded;
        } else if (all.items[i]->loaded != 0 && (founder == NULL || since < model_recent_since(w, founder))) {
            founder = all.items[i];
        }
    }
    if (!any_old) {
        *servers = founder != NULL ? founder->loaded : 0;
    }
    return any_old || founder != NULL;
}

/* Returns a digest of the list. */
static uint64_t expect_members(world *w, const world_table *table, const shunt_table *real, const char *what,
                               shunt_id_list got, members wanted)
{
    uint64_t digest = 0;
    bool *listed = calloc(table->segment_count, sizeof *listed);
    assert_non_null(listed);
    for (size_t i = 0; i < got.count; i++) {
        listed[world_segment_named(w, table, shunt_table_segment_name(real, got.ids[i])) - table->segments] = true;
    }
    for (size_t i = 0; i < wanted.count; i++) {
        if (!listed[wanted.items[i] - table->segments]) {
            world_fail(w, "%s: %s is not among %s", table->name, wanted.items[i]->name, what);
        }
        digest = mix(digest, (uint64_t)(wanted.items[i] - table->segments) + 1);
    }
    free(listed);
    expect(w, table, what, (int64_t)got.count, (int64_t)wanted.count);
    return digest;
}

static void check_partition(world *w, world_table *table, const shunt_snapshot *snapshot, const shunt_table *real,
                            uint32_t id, members all)
{
    shunt_partition *partition;
    shunt_error err;
    assert_ok(shunt_partition_new(snapshot, real, id, &partition, &err), err);
    uint64_t digest = expect_members(w, table, real, "a partition's segments", partition->segments, all);
    table->partition_digest = mix(table->partition_digest, digest);

    world_servers wanted = 0, got = 0;
    members joined = {all.items, 0};
    bool has_entry = id != SHUNT_PARTITION_INVALID && replicated_servers(w, all, &wanted);
    for (size_t i = 0; has_entry && i < all.count; i++) {
        if ((all.items[i]->loaded & wanted) == wanted) {
            joined.items[joined.count++] = all.items[i];
        }
    }
    for (size_t i = 0; i < partition->servers.count; i++) {
        got |= 1U << world_server_number(w, snapshot, partition->servers.ids[i]);
    }
    expect(w, table, "the set of a partition's replicated servers", got, wanted);
    expect(w, table, "the count of them", (int64_t)partition->servers.count, __builtin_popcount(wanted));
    digest = expect_members(w, table, real, "the replicated segments", partition->replicated_segments, joined);
    table->replicated_digest = mix(mix(table->replicated_digest, digest), wanted);
    shunt_partition_free(partition);
}

static void check_partitions(world *w, world_table *table, const shunt_snapshot *snapshot, const shunt_table *real,
                             const shunt_table_state *state)
{
    const world_config *config = &table->design.config;
    expect_text(w, table, "partition_column", state->partition_column, config->column_count == 1 ? "k" : NULL);
    if (config->column_count != 1) {
        return;
    }
    expect(w, table, "partition_count", state->partition_count, world_functions[config->functions[0]].count);
    world_table before = *table;
    table->partition_digest = table->replicated_digest = 0;
    table->partition_version = state->partition_version;
    table->replicated_version = state->replicated_version;

    uint32_t *ids = calloc(table->segment_count, sizeof *ids);
    members all = {calloc(table->segment_count, sizeof *all.items), 0};
    assert_true(ids != NULL && all.items != NULL);
    for (unsigned i = 0; i < table->segment_count; i++) {
        ids[i] = partition_of_segment(table, &table->segments[i]);
    }
    for (uint32_t id = SHUNT_PARTITION_INVALID; id != state->partition_count; id++) { /* the next one is 0 */
        all.count = 0;
        for (unsigned i = 0; i < table->segment_count; i++) {
            if (table->segments[i].online && ids[i] == id) {
                all.items[all.count++] = &table->segments[i];
            }
        }
        check_partition(w, table, snapshot, real, id, all);
    }
    free(ids);
    free(all.items);

    bool moved = table->partition_digest != before.partition_digest;
    if (moved || !table->just_built) {
        expect(w, table, "a change of partition_version", table->partition_version != before.partition_version, moved);
    }
    if (moved || table->replicated_digest != before.replicated_digest) {
        expect(w, table, "a change of replicated_version", table->replicated_version != before.replicated_version,
               true);
    }
}

/* ---- Everything ---- */

static void check_timer(const world *w, const world_table *table)
{
    int64_t timer = shunt_router_next_timer(w->router);
    for (const world_segment *segment = table->segments; segment < table->segments + table->segment_count; segment++) {
        for (const world_selection *in = segment->in; in < segment->in + WORLD_VIEWS; in++) {
            if (in->age == SEGMENT_NEW && timer > in->since_ms + w->grace_ms + 1) {
                world_fail(w, "%s: the next timer is later than the end of the grace of %s", table->name,
                           segment->name);
            }
        }
    }
    expect(w, table, "whether a timer is overdue", timer <= w->now_ms, false);
}

static void check_table(world *w, world_table *table, const shunt_snapshot *snapshot)
{
    const shunt_table *real;
    bool listed = shunt_snapshot_find_table(snapshot, table->name, &real, NULL) == SHUNT_OK;
    expect(w, table, "being listed", listed, table->design.config.exists || table->stale);
    if (!listed) {
        return;
    }
    shunt_table_state state = {.size = sizeof state};
    shunt_table_get_state(real, &state);
    expect(w, table, "routed", state.routed, table->routed);
    if (!table->stale) {
        expect_text(w, table, "stale_cause", state.stale_cause, NULL);
    }
    expect(w, table, "having a stale_path", state.stale_path != NULL, table->stale);
    if (table->routed) {
        expect(w, table, "query_timeout_ms", state.query_timeout_ms, table->design.config.timeout_ms);
        check_gauges(w, table, &state);
        check_serving(w, table, snapshot, real);
        check_boundary(w, table, &state);
        check_partitions(w, table, snapshot, real, &state);
        check_timer(w, table);
    }
}

void world_check(world *w)
{
    const shunt_snapshot *snapshot;
    shunt_error err;
    assert_ok(shunt_snapshot_acquire(w->router, &snapshot, &err), err);
    for (world_table *table = w->tables; table < w->tables + WORLD_TABLES; table++) {
        check_table(w, table, snapshot);
    }
    world_check_routes(w, snapshot);
    shunt_snapshot_release(snapshot);
}

/* ---- Digests ---- */

static uint64_t mix_text(uint64_t digest, const char *text)
{
    return mix(digest, text != NULL ? shunt_hash_str(shunt_str_of(text)) : 0);
}

/* Whatever the order of the list. */
static uint64_t mix_segments(uint64_t digest, const shunt_table *table, shunt_id_list list)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < list.count; i++) {
        sum += mix_text(0, shunt_table_segment_name(table, list.ids[i]));
    }
    return mix(digest, sum);
}

static uint64_t digest_route(const shunt_snapshot *snapshot, shunt_route *route, const char *table, const char *where)
{
    char sql[128];
    int len = snprintf(sql, sizeof sql, "SET useFixedReplica=true; SELECT * FROM %s %s", table, where);
    shunt_route_options options = {.size = sizeof options};
    uint64_t digest = shunt_route_sql(route, snapshot, sql, (size_t)len, &options, NULL);
    for (size_t i = 0; i < shunt_route_table_count(route); i++) {
        const shunt_route_table *routed = shunt_route_table_at(route, i);
        digest = mix_segments(mix(digest, routed->pruned_count), routed->table, routed->unavailable_segments);
        for (size_t k = 0; k < routed->server_count; k++) {
            const shunt_route_server *server = shunt_route_server_at(routed, k);
            uint64_t own = mix_text(0, shunt_snapshot_server_name(snapshot, server->server));
            digest += mix_segments(mix_segments(own, routed->table, server->segments), routed->table,
                                   server->optional_segments);
        }
    }
    return digest;
}

uint64_t world_digest(const shunt_snapshot *snapshot, shunt_route *route)
{
    uint64_t digest = mix(digest_route(snapshot, route, "a", ""), digest_route(snapshot, route, "all_of", ""));
    for (size_t i = 0; i < shunt_snapshot_table_count(snapshot); i++) {
        const shunt_table *table = shunt_snapshot_table_at(snapshot, i);
        shunt_table_state state = {.size = sizeof state};
        shunt_table_get_state(table, &state);
        const uint32_t numbers[] = {state.segments, state.new_segments, state.percent_of_replicas,
                                    state.segments_at_min_percent, state.unavailable_segments};
        digest =
            mix_text(mix_text(mix(digest, shunt_hash(numbers, sizeof numbers)), state.time_value), state.stale_path);
        digest = mix(digest, digest_route(snapshot, route, shunt_table_name(table), ""));
        digest = mix(digest, digest_route(snapshot, route, shunt_table_name(table), "WHERE k IN (1, 2)"));
        shunt_partition *partition;
        if (shunt_partition_new(snapshot, table, 0, &partition, NULL) == SHUNT_OK) {
            digest = mix_segments(mix(digest, partition->servers.count), table, partition->replicated_segments);
            shunt_partition_free(partition);
        }
    }
    return digest;
}
