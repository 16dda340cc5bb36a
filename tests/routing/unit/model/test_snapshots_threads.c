/* Readers on other threads always see a whole snapshot: each reads from a version just what the writer read from it
 * when nothing else was going on, and the writer checked that against the model. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "routing/unit/model/world.h"
#include "support/unit.h"

enum { READERS = 3, COMMITS = 60, VERSIONS = COMMITS + 2 };

typedef struct reader {
    pthread_t thread;
    shunt_router *router;
    atomic_bool stop;
    atomic_uint reads;
    uint64_t digests[VERSIONS]; /* 0 for a version that it never saw */
    const char *fault;
} reader;

static const char *read_once(reader *r, shunt_route *route, uint64_t *newest)
{
    const shunt_snapshot *snapshot;
    if (shunt_snapshot_acquire(r->router, &snapshot, NULL) != SHUNT_OK) {
        return "there is no snapshot";
    }
    uint64_t version = shunt_snapshot_version(snapshot), digest = world_digest(snapshot, route);
    shunt_snapshot_release(snapshot);
    if (version < *newest || version >= VERSIONS) {
        return "the version went back, or is too high";
    }
    if (r->digests[version] != 0 && r->digests[version] != digest) {
        return "one version gave two answers";
    }
    *newest = version;
    r->digests[version] = digest;
    return NULL;
}

/* The counters are relaxed, so that they do not order what the router itself has to. */
static void *keep_reading(void *argument)
{
    reader *r = argument;
    shunt_route *route = NULL;
    uint64_t newest = 0;
    r->fault = shunt_route_new(&route, NULL) == SHUNT_OK ? NULL : "out of memory";
    while (!atomic_load_explicit(&r->stop, memory_order_relaxed)) {
        r->fault = r->fault != NULL ? r->fault : read_once(r, route, &newest);
        atomic_fetch_add_explicit(&r->reads, 1, memory_order_relaxed);
        sched_yield();
    }
    shunt_route_free(route);
    return NULL;
}

static void note_digest(world *w, uint64_t digests[VERSIONS])
{
    const shunt_snapshot *snapshot;
    shunt_error err;
    assert_ok(shunt_snapshot_acquire(w->router, &snapshot, &err), err);
    assert_in_range(shunt_snapshot_version(snapshot), 1, VERSIONS - 1);
    digests[shunt_snapshot_version(snapshot)] = world_digest(snapshot, w->route);
    shunt_snapshot_release(snapshot);
}

/* Two reads, so that the second began after this call. */
static void wait_for_a_fresh_read(reader *r)
{
    unsigned before = atomic_load_explicit(&r->reads, memory_order_relaxed);
    while (atomic_load_explicit(&r->reads, memory_order_relaxed) < before + 2) {
        sched_yield();
    }
}

static void check_reader(reader *r, const uint64_t digests[VERSIONS])
{
    atomic_store(&r->stop, true);
    assert_int_equal(pthread_join(r->thread, NULL), 0);
    if (r->fault != NULL) {
        fail_msg("%s", r->fault);
    }
    unsigned seen = 0;
    for (size_t version = 0; version < VERSIONS; version++) {
        if (r->digests[version] != 0) {
            assert_int_equal(r->digests[version], digests[version]);
            seen++;
        }
    }
    assert_true(seen >= 5);
}

static void readers_see_whole_snapshots(void **state)
{
    (void)state;
    static reader readers[READERS]; /* they outlive a failed assertion */
    for (uint64_t seed = 3; seed <= 4; seed++) {
        uint64_t digests[VERSIONS] = {0};
        world *w = world_new(seed, 400);
        world_commit(w);
        for (reader *r = readers; r < readers + READERS; r++) {
            *r = (reader){.router = w->router};
            assert_int_equal(pthread_create(&r->thread, NULL, keep_reading, r), 0);
        }
        note_digest(w, digests);
        for (unsigned i = 0; i < COMMITS; i++) {
            world_step(w);
            world_check(w);
            note_digest(w, digests);
            if (i % 4 == 0) {
                wait_for_a_fresh_read(&readers[i % READERS]);
            }
        }
        for (reader *r = readers; r < readers + READERS; r++) {
            check_reader(r, digests);
        }
        world_free(w);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(readers_see_whole_snapshots)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
