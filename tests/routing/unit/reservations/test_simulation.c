/* Seeded runs of two guards over one store, with pods, scripts, crashes and faults in any order.
 *
 * The guards take the steps of a round one at a time, and the world moves between any two. The world knows the truth:
 * which processes serve, which have their rows, and which have been told that they may stop. */
#include "support/unit.h"

#include <stdio.h>

#include "common/base/random.h"
#include "routing/reservations/decision.h"
#include "routing/reservations/review.h"

enum { SERVERS = 6, INSTANCES = SERVERS + 2, SEGMENTS = 6, GUARDS = 2, SEEDS = 100, STEPS = 1500 };
enum { SETTLE_MS = 4000, SESSION_MS = 9000, HOLD_MS = 1500, REQUEST_MS = 10000, LAPSE_MS = 2 * REQUEST_MS };

typedef enum phase {
    UP,
    KILLED, /* its session lingers */
    DOWN,
    REJOINED, /* it has a new session, and the external views still show the old one's replicas */
    LOADING,
} phase;

typedef struct instance {
    char name[64], pod[24];
    phase phase;
    int64_t next_ms;     /* when the phase ends */
    int64_t has_rows_ms; /* when it has caught up */
    int64_t session_ms;
    int pod_number, life;
    bool is_terminating;
    bool is_taken;     /* it was judged safe to stop, and is not back from that */
    int64_t evict_ms;  /* when the API server acts on a yes; 0 if there is none */
    int64_t script_ms; /* when a script does */
} instance;

typedef enum step { READ, PODS, VIEW, STORE } step;

typedef struct guard {
    step step;
    shunt_ledger known, ledger;
    int version;
    const shunt_snapshot *snapshot; /* the last that it saw */
    instance *subject;              /* of the request; NULL if there is none */
    shunt_request request;
    char uid[16];
    int64_t asked_ms;
    int life, pod_number;
    phase judged_in; /* that the subject was in */
} guard;

typedef struct world {
    uint64_t seed;
    shunt_random random;
    shunt_guard_policy policy;
    bool has_faults, servers_crash;
    int64_t now_ms;
    instance instances[INSTANCES];
    unsigned replicas[SEGMENTS + 1]; /* a bit for each instance; the last are the brokers */
    shunt_router *router;
    bool is_published;
    shunt_buf stored;
    int version;
    guard guards[GUARDS];
    shunt_error err;
} world;

static struct {
    int allowed, idle, refused, conflicts, lapsed;
} seen;

static bool one_in(world *w, uint32_t count)
{
    return shunt_random_below(&w->random, count) == 0;
}

static int64_t within(world *w, uint32_t ms)
{
    return w->now_ms + 1 + shunt_random_below(&w->random, ms);
}

/* Pinot */

static void put(world *w, const char *folder, const char *name, const char *json)
{
    char path[128];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    assert_ok(json != NULL ? shunt_router_put(w->router, path, json, strlen(json), &w->err)
                           : shunt_router_delete(w->router, path, &w->err),
              w->err);
}

static void write_replicas(const world *w, unsigned replicas, const char *state, bool is_ideal, shunt_buf *out)
{
    const char *comma = "";
    for (int i = 0; i < INSTANCES; i++) {
        phase now = w->instances[i].phase;
        if ((replicas >> i & 1) != 0 && (is_ideal || (now != DOWN && now != LOADING))) {
            shunt_buf_printf(out, "%s\"%s\":\"%s\"", comma, w->instances[i].name, state);
            comma = ",";
        }
    }
}

/* Segment 0 is being consumed, and the others are offline. */
static void put_assignments(world *w, const char *folder, bool is_ideal)
{
    shunt_buf json = {0};
    for (int segment = 0; segment < SEGMENTS; segment++) {
        shunt_buf_printf(&json, "%s\"t__%d__0__x\":{", segment <= 1 ? "{\"mapFields\":{" : ",", segment);
        write_replicas(w, w->replicas[segment], segment == 0 ? "CONSUMING" : "ONLINE", is_ideal, &json);
        shunt_buf_puts(&json, "}");
        if (segment == 0 || segment == SEGMENTS - 1) {
            shunt_buf_puts(&json, "}}");
            put(w, folder, segment == 0 ? "r_REALTIME" : "t_OFFLINE", shunt_buf_str(&json).ptr);
            shunt_buf_clear(&json);
        }
    }
    if (!is_ideal) {
        shunt_buf_puts(&json, "{\"mapFields\":{\"t_OFFLINE\":{");
        write_replicas(w, w->replicas[SEGMENTS], "ONLINE", false, &json);
        shunt_buf_puts(&json, "}}}");
        put(w, folder, "brokerResource", shunt_buf_str(&json).ptr);
    }
    shunt_buf_fini(&json);
}

static void publish(world *w)
{
    for (instance *each = w->instances; each < w->instances + INSTANCES; each++) {
        char json[128];
        snprintf(json, sizeof json, "{\"simpleFields\":{\"shunt.session.start.ms\":\"%lld\"}}",
                 (long long)each->session_ms);
        put(w, "LIVEINSTANCES", each->name, each->phase != DOWN ? json : NULL);
    }
    put_assignments(w, "EXTERNALVIEW", false);
    assert_ok(shunt_router_commit(w->router, w->now_ms, &w->err), w->err);
    w->is_published = true;
}

static bool serves(const world *w, const instance *it, int segment)
{
    return it->phase == UP && (segment != 0 || w->now_ms >= it->has_rows_ms);
}

static void enter(world *w, instance *it, phase next, uint32_t longest_ms)
{
    it->phase = next;
    it->next_ms = within(w, longest_ms);
    w->is_published = false;
}

/* A reservation is good for one restart, so a script leaves alone a server that has stopped by other means. */
static void stop(world *w, instance *it, bool lingers)
{
    it->life++;
    it->script_ms = 0;
    if (it->phase != KILLED && it->phase != DOWN) {
        enter(w, it, lingers ? KILLED : DOWN, SESSION_MS);
    }
}

static void move_process(world *w, instance *it)
{
    if (it->phase == UP || w->now_ms < it->next_ms) {
        return;
    }
    if (it->phase == KILLED || it->phase == DOWN) {
        bool is_quick = it->phase == KILLED && one_in(w, 2);
        it->session_ms = w->now_ms;
        enter(w, it, is_quick ? REJOINED : it->phase == KILLED ? DOWN : LOADING, is_quick ? HOLD_MS / 2 : 3000);
    } else if (it->phase == REJOINED) {
        enter(w, it, LOADING, 3000);
    } else {
        enter(w, it, UP, 1);
        it->has_rows_ms = it->session_ms + shunt_random_below(&w->random, SETTLE_MS);
    }
}

static void move_instance(world *w, instance *it)
{
    if (it->evict_ms != 0 && w->now_ms >= it->evict_ms) {
        it->is_terminating = true;
        it->evict_ms = 0;
    }
    if (it->is_terminating && one_in(w, 20)) {
        stop(w, it, one_in(w, 2));
        it->is_terminating = false;
        it->evict_ms = 0;
        it->pod_number++;
    } else if (it->script_ms != 0 && w->now_ms >= it->script_ms) {
        stop(w, it, one_in(w, 2));
    } else if (w->servers_crash && w->has_faults && one_in(w, 1000)) {
        stop(w, it, false);
    }
    move_process(w, it);
    bool is_promised = it->evict_ms != 0 || it->script_ms != 0 || it->is_terminating;
    it->is_taken &= is_promised || it->phase != UP;
}

/* The property */

static void check(const world *w)
{
    for (int segment = 0; segment <= SEGMENTS; segment++) {
        bool has_untaken = false, has_safe = false;
        for (int i = 0; i < INSTANCES; i++) {
            const instance *it = &w->instances[i];
            if ((w->replicas[segment] >> i & 1) != 0) {
                has_untaken |= !it->is_taken;
                has_safe |= serves(w, it, segment) && it->evict_ms == 0 && it->script_ms == 0 && !it->is_terminating;
            }
        }
        if (w->servers_crash ? !has_untaken : !has_safe) {
            fail_msg("seed %llu: segment %d has lost its last replica; %s", (unsigned long long)w->seed, segment,
                     w->stored.data);
        }
    }
}

/* Guards */

static shunt_pod pod_of(const instance *it, char uid[16])
{
    shunt_pod pod = shunt_pod_named("pinot", it->pod);
    snprintf(uid, 16, "%d", it->pod_number);
    pod.is_known = true;
    pod.uid = uid;
    pod.is_terminating = it->is_terminating;
    pod.is_ready = it->phase == UP;
    return pod;
}

static void drop_request(guard *g)
{
    shunt_request_fini(&g->request);
    g->subject = NULL;
    g->request = (shunt_request){0};
}

static void ask(world *w, guard *g, instance *it, bool is_script)
{
    g->subject = it;
    g->asked_ms = w->now_ms;
    g->life = it->life;
    if (is_script) {
        char body[128];
        snprintf(body, sizeof body, "{\"servers\":[\"%s\"],\"holder\":\"script %d\"}", it->pod, (int)(g - w->guards));
        assert_ok(shunt_request_parse_call(&g->request, SHUNT_ASK_RESERVE, shunt_str_of(body), &w->err), w->err);
    } else {
        g->request = (shunt_request){.holder = it->pod, .removes_pod = true};
    }
    g->request.dry_run = w->has_faults && one_in(w, 10);
}

/* The API server gives up on a request in time, and something else may refuse what the guard allowed. */
static void deliver(world *w, guard *g)
{
    instance *it = g->subject;
    shunt_outcome outcome = g->request.outcome;
    seen.allowed += outcome == SHUNT_ALLOWED;
    seen.idle += outcome == SHUNT_IDLE;
    seen.refused += outcome == SHUNT_REFUSED;
    if (outcome > SHUNT_IDLE || g->request.dry_run) {
        return;
    }
    int64_t left_ms = g->asked_ms + REQUEST_MS - w->now_ms;
    if (g->request.kind == SHUNT_ASK_RESERVE && g->life == it->life && g->judged_in != KILLED && g->judged_in != DOWN) {
        it->script_ms = within(w, 2 * LAPSE_MS);
    } else if (g->request.kind == SHUNT_ASK_ADMISSION && g->pod_number == it->pod_number && left_ms > 0 &&
               !(w->has_faults && one_in(w, 5))) {
        it->evict_ms = within(w, (uint32_t)left_ms);
    } else {
        return;
    }
    it->is_taken |= outcome == SHUNT_ALLOWED && g->judged_in == UP;
}

static void look_at_pods(world *w, guard *g)
{
    for (size_t i = g->ledger.count; i-- > 0;) {
        const instance *it = w->instances;
        while (strcmp(it->name, g->ledger.items[i].instance) != 0) {
            it++;
        }
        if (shunt_review_awaits_pod(&w->policy, &g->ledger.items[i]) && !(w->has_faults && one_in(w, 4))) {
            char uid[16];
            shunt_pod pod = pod_of(it, uid);
            size_t before = g->ledger.count;
            shunt_review_pod(&w->policy, &g->ledger, i, &pod, w->now_ms);
            seen.lapsed += g->ledger.count < before;
        }
    }
}

static void decide(world *w, guard *g)
{
    shunt_evidence evidence = {sizeof evidence, w->now_ms, .settle_ms = SETTLE_MS};
    shunt_scene scene = {&w->policy, .evidence = &evidence, .epoch_ms = w->now_ms, .steady_ms = w->now_ms};
    if (w->has_faults && one_in(w, 8)) {
        scene.stale_cause = "it is cut off";
    } else {
        if (!w->is_published) {
            publish(w);
        }
        shunt_snapshot_release(g->snapshot);
        assert_ok(shunt_snapshot_acquire(w->router, &g->snapshot, &w->err), w->err);
    }
    scene.snapshot = g->snapshot;
    assert_ok(shunt_advice_new(&scene.advice, &w->err), w->err);
    assert_ok(shunt_review_ledger(&scene, &g->ledger, &w->err), w->err);
    if (g->subject != NULL) {
        size_t before = g->ledger.count;
        g->judged_in = g->subject->phase;
        if (g->request.kind == SHUNT_ASK_ADMISSION) {
            g->request.pod = pod_of(g->subject, g->uid);
            g->pod_number = g->subject->pod_number;
        }
        shunt_decide(&scene, &g->ledger, &g->request);
        assert_true(!g->request.dry_run || g->ledger.count == before);
        assert_true(scene.stale_cause == NULL || g->request.outcome != SHUNT_ALLOWED);
    }
    shunt_advice_free(scene.advice);
}

static void store(world *w, guard *g)
{
    if (g->ledger.changed && g->version != w->version) {
        seen.conflicts++;
        return;
    }
    if (g->ledger.changed) {
        assert_ok(shunt_ledger_write(&g->ledger, &w->stored, &w->err), w->err);
        shunt_buf_str(&w->stored);
        w->version++;
    }
    if (g->subject != NULL && !(w->has_faults && one_in(w, 10))) { /* or the answer is lost */
        deliver(w, g);
    }
    drop_request(g);
    shunt_ledger_fini(&g->known);
    g->known = g->ledger;
    g->ledger = (shunt_ledger){0};
}

static void move_guard(world *w, guard *g)
{
    if (g->step == READ) {
        shunt_ledger_fini(&g->ledger);
        assert_ok(shunt_ledger_parse(&g->ledger, shunt_buf_str(&w->stored), &w->err), w->err);
        shunt_ledger_inherit(&g->ledger, &g->known, w->now_ms);
        g->version = w->version;
    } else {
        (g->step == PODS ? look_at_pods : g->step == VIEW ? decide : store)(w, g);
    }
    g->step = g->step == STORE ? READ : g->step + 1;
}

static void crash(guard *g)
{
    drop_request(g);
    shunt_ledger_fini(&g->known);
    shunt_ledger_fini(&g->ledger);
    shunt_snapshot_release(g->snapshot);
    *g = (guard){0};
}

/* Runs */

static void tick(world *w)
{
    w->now_ms += shunt_random_below(&w->random, 300);
    for (int i = 0; i < INSTANCES; i++) {
        move_instance(w, &w->instances[i]);
    }
    guard *g = &w->guards[shunt_random_below(&w->random, GUARDS)];
    if (w->has_faults && one_in(w, 200)) {
        crash(g);
    } else if (w->has_faults && g->step == READ && g->subject == NULL && one_in(w, 2)) {
        ask(w, g, &w->instances[shunt_random_below(&w->random, INSTANCES)], one_in(w, 6));
    } else {
        move_guard(w, g);
    }
    check(w);
}

static void make_world(world *w, uint64_t seed)
{
    *w = (world){seed, {seed}, .has_faults = true, .servers_crash = seed % 3 == 0, .now_ms = 1700000000000};
    w->policy =
        (shunt_guard_policy){.reads_pods = true, .lapse_ms = LAPSE_MS, .session_ms = SESSION_MS, .hold_ms = HOLD_MS};
    assert_ok(shunt_router_new(&w->router, &w->err), w->err);
    for (int i = 0; i < INSTANCES; i++) {
        instance *it = &w->instances[i];
        snprintf(it->pod, sizeof it->pod, "p-%d", i);
        snprintf(it->name, sizeof it->name, "%s_p-%d.p.pinot.svc_1", i < SERVERS ? "Server" : "Broker", i);
        it->session_ms = 1;
        put(w, "CONFIGS/PARTICIPANT", it->name, "{}");
    }
    for (int segment = 0; segment < SEGMENTS; segment++) {
        for (int wanted = one_in(w, 2) ? 2 : 3; __builtin_popcount(w->replicas[segment]) < wanted;) {
            w->replicas[segment] |= 1U << shunt_random_below(&w->random, SERVERS);
        }
    }
    w->replicas[SEGMENTS] = 3U << SERVERS;
#define CONFIG(type)                                                                                                   \
    "{\"simpleFields\":{\"tableType\":\"" type "\",\"tenants\":\"{}\",\"metadata\":\"{}\",\"segmentsConfig\":\"{}\","  \
    "\"tableIndexConfig\":\"{}\"}}"
    put(w, "PROPERTYSTORE/CONFIGS/TABLE", "t_OFFLINE", CONFIG("OFFLINE"));
    put(w, "PROPERTYSTORE/CONFIGS/TABLE", "r_REALTIME", CONFIG("REALTIME"));
    put_assignments(w, "IDEALSTATES", true);
    publish(w);
}

static bool is_quiet(const world *w)
{
    bool quiet = strstr(w->stored.len > 0 ? w->stored.data : "", "instance") == NULL;
    for (const instance *it = w->instances; it < w->instances + INSTANCES; it++) {
        quiet &= it->phase == UP && it->evict_ms == 0 && it->script_ms == 0 && !it->is_terminating &&
                 w->now_ms - it->session_ms > SETTLE_MS;
    }
    return quiet && w->guards[0].subject == NULL && w->guards[1].subject == NULL;
}

/* Nobody releases anything, so a script whose yes was lost must ask again. Here it just restarts its server. */
static void await_quiet(world *w)
{
    for (int steps = 0; !is_quiet(w); steps++) {
        if (steps == STEPS * 2) {
            fail_msg("seed %llu: the reservations never end: %s", (unsigned long long)w->seed, w->stored.data);
        }
        for (size_t i = 0; steps % 400 == 399 && i < w->guards[0].known.count; i++) {
            const shunt_reservation *r = &w->guards[0].known.items[i];
            for (instance *it = w->instances; r->pod_name[0] == '\0' && it < w->instances + INSTANCES; it++) {
                if (strcmp(it->name, r->instance) == 0 && strcmp(r->watch.awaits, "has not left yet") == 0) {
                    it->script_ms = w->now_ms;
                }
            }
        }
        tick(w);
    }
}

static void run(uint64_t seed)
{
    world w;
    make_world(&w, seed);
    for (int i = 0; i < STEPS; i++) {
        tick(&w);
    }
    w.has_faults = false;
    await_quiet(&w);
    for (instance *it = w.instances; it < w.instances + INSTANCES; it++) {
        int before = it->pod_number;
        while (w.guards[0].step != READ) {
            tick(&w);
        }
        ask(&w, &w.guards[0], it, false);
        await_quiet(&w);
        if (it->pod_number == before) {
            fail_msg("seed %llu: all are back, and %s may not stop", (unsigned long long)seed, it->name);
        }
    }
    for (int i = 0; i < GUARDS; i++) {
        crash(&w.guards[i]);
    }
    shunt_buf_fini(&w.stored);
    shunt_router_free(w.router);
}

static void no_order_takes_a_last_replica_and_the_next_may_always_go(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        run(seed);
    }
    print_message("%d allowed, %d idle, %d refused, %d conflicts, %d lapsed\n", seen.allowed, seen.idle, seen.refused,
                  seen.conflicts, seen.lapsed);
    assert_true(seen.allowed > 10 * SEEDS && seen.idle > SEEDS && seen.refused > SEEDS && seen.conflicts > SEEDS &&
                seen.lapsed > SEEDS / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_order_takes_a_last_replica_and_the_next_may_always_go)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
