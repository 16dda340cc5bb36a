/* After any history, the router's incremental state equals that of the model.
 *
 * SHUNT_SEED=N starts from that seed, and SHUNT_HISTORIES=N plays that many histories in each test. */
#include "routing/unit/model/world.h"
#include "support/unit.h"

static uint64_t from_environment(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text != NULL ? strtoull(text, NULL, 10) : otherwise;
}

static void expect_equal_znodes_to_change_nothing(world *w)
{
    static const shunt_counter counters[] = {SHUNT_COUNTER_SNAPSHOTS_PUBLISHED, SHUNT_COUNTER_METADATA_READS,
                                             SHUNT_COUNTER_TABLES_BUILT};
    uint64_t before[SHUNT_COUNT(counters)];
    for (size_t i = 0; i < SHUNT_COUNT(counters); i++) {
        before[i] = shunt_router_counter(w->router, counters[i]);
    }
    world_table *table = &w->tables[world_below(w, WORLD_TABLES)];
    memset(table->unwritten, true, sizeof table->unwritten);
    /* A router with a reader may take any news of metadata as its cue to ask again for what is missing. */
    for (unsigned i = 0; !w->has_reader && i < table->segment_count; i++) {
        table->segments[i].unwritten = world_chance(w, 20);
    }
    w->unwritten_instances = (world_servers)world_below(w, 1 << WORLD_SERVERS);
    w->logical.unwritten = true;
    world_commit(w);
    for (size_t i = 0; i < SHUNT_COUNT(counters); i++) {
        if (shunt_router_counter(w->router, counters[i]) != before[i]) {
            world_fail(w, "writing %s again as it was moved counter %d", table->name, counters[i]);
        }
    }
}

static void expect_a_cut_znode_to_leave_the_last_view(world *w)
{
    shunt_error err;
    world_write_cut_znode(w, &w->tables[world_below(w, WORLD_TABLES)]);
    assert_ok(shunt_router_commit(w->router, w->now_ms, &err), err);
    model_update(w);
    world_check(w);
    world_commit(w);
}

static void expect_late_metadata_to_be_found(world *w)
{
    w->now_ms += SHUNT_HOUR_MS;
    world_commit(w);
    world_check(w);
    for (const world_table *table = w->tables; table < w->tables + WORLD_TABLES; table++) {
        for (unsigned i = 0; table->design.config.prune_time && i < table->segment_count; i++) {
            const world_segment *segment = &table->segments[i];
            if (segment->online && segment->metadata.exists && segment->missed) {
                world_fail(w, "%s: the metadata of %s was never asked for again", table->name, segment->name);
            }
        }
    }
}

static void expect_an_empty_cluster_to_hold_no_partition_sets(world *w)
{
    for (world_table *table = w->tables; table < w->tables + WORLD_TABLES; table++) {
        table->design.config.exists = table->has_ideal = table->has_view = false;
        memset(table->unwritten, true, sizeof table->unwritten);
        for (unsigned i = 0; i < table->segment_count; i++) {
            table->segments[i].metadata.exists = false;
            table->segments[i].unwritten = true;
        }
    }
    world_commit(w);
    world_check(w);
    world_commit(w); /* frees the snapshot before */
    if (shunt_router_counter(w->router, SHUNT_COUNTER_PARTITION_SETS) != 0 ||
        shunt_router_counter(w->router, SHUNT_COUNTER_PARTITION_FUNCTIONS) != 0) {
        world_fail(w, "partition sets or functions outlive their segments");
    }
}

/* Plays some commits while an earlier snapshot is held, which must not change. */
static void play_beside_a_snapshot(world *w, unsigned commits)
{
    const shunt_snapshot *held;
    shunt_error err;
    assert_ok(shunt_snapshot_acquire(w->router, &held, &err), err);
    uint64_t digest = world_digest(held, w->route);
    for (unsigned i = 0; i < commits; i++) {
        world_step(w);
        world_check(w);
    }
    if (world_digest(held, w->route) != digest) {
        world_fail(w, "a snapshot changed while it was held");
    }
    shunt_snapshot_release(held);
}

static void play(uint64_t seed, unsigned most_segments, unsigned commits)
{
    world *w = world_new(seed, most_segments);
    world_commit(w);
    world_check(w);
    while (w->step < commits) {
        unsigned roll = world_below(w, 100);
        if (roll < 3) {
            play_beside_a_snapshot(w, 1 + world_below(w, 8));
            continue;
        }
        (roll < 6   ? expect_equal_znodes_to_change_nothing
         : roll < 9 ? expect_a_cut_znode_to_leave_the_last_view
                    : world_step)(w);
        world_check(w);
    }
    expect_late_metadata_to_be_found(w);
    expect_an_empty_cluster_to_hold_no_partition_sets(w);
    world_free(w);
}

/* Eight seeds in a row give each table its turn as the largest, with and without a metadata reader. */
static void play_many(uint64_t first_seed, uint64_t count, unsigned most_segments, unsigned commits)
{
    first_seed = from_environment("SHUNT_SEED", first_seed);
    for (uint64_t i = 0; i < from_environment("SHUNT_HISTORIES", count); i++) {
        play(first_seed + i, most_segments, commits);
    }
}

static void small_tables(void **state)
{
    (void)state;
    play_many(0, 96, 24, 80);
}

static void tables_of_hundreds_of_segments(void **state)
{
    (void)state;
    play_many(1000, 16, 500, 60);
}

static void tables_of_thousands_of_segments(void **state)
{
    (void)state;
    play_many(2002, 4, 7000, 40);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_tables),
        cmocka_unit_test(tables_of_hundreds_of_segments),
        cmocka_unit_test(tables_of_thousands_of_segments),
    };
    if (argc > 1) {
        cmocka_set_test_filter(argv[1]);
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
