#include "demo/sample/guard_bench.h"

#include "common/base/clock.h"
#include "demo/sample/median.h"
#include "routing/reservations/decision.h"
#include "routing/reservations/review.h"

enum { ROUNDS = 7 };

typedef struct bench {
    const shunt_snapshot *snapshot;
    shunt_buf before, after; /* the stored ledger */
    shunt_buf asked, answer;
    shunt_outcome outcome;
    shunt_error *err;
} bench;

static shunt_status decide(bench *b)
{
    shunt_guard_policy policy = {.hold_ms = SHUNT_DEFAULT_HOLD_MS};
    shunt_scene scene = {&policy, b->snapshot, .epoch_ms = 1, .steady_ms = 1};
    shunt_request request = {0};
    shunt_ledger ledger = {0};
    bool is_done = shunt_advice_new(&scene.advice, b->err) == SHUNT_OK &&
                   shunt_request_parse_admission(&request, shunt_buf_str(&b->asked), b->err) == SHUNT_OK &&
                   shunt_ledger_parse(&ledger, shunt_buf_str(&b->before), b->err) == SHUNT_OK &&
                   shunt_review_ledger(&scene, &ledger, b->err) == SHUNT_OK;
    if (is_done) {
        shunt_decide(&scene, &ledger, &request);
        shunt_buf_clear(&b->answer);
        shunt_request_write_answer(&request, &b->answer);
        b->outcome = request.outcome;
        is_done = shunt_ledger_write(&ledger, &b->after, b->err) == SHUNT_OK;
    }
    shunt_ledger_fini(&ledger);
    shunt_request_fini(&request);
    shunt_advice_free(scene.advice);
    return is_done ? SHUNT_OK : b->err->status;
}

/* The ledger then stands as the decision left it. */
static shunt_status measure(bench *b, uint32_t server, size_t rounds, shunt_outcome expected, double *median_ns)
{
    shunt_buf_clear(&b->asked);
    shunt_buf_printf(&b->asked,
                     "{\"request\":{\"uid\":\"1\",\"operation\":\"DELETE\",\"name\":\"pod-%u\",\"oldObject\":"
                     "{\"metadata\":{\"annotations\":{\"" SHUNT_INSTANCE_ANNOTATION "\":\"%s\"}}}}}",
                     server, shunt_snapshot_server_name(b->snapshot, server));
    double times[ROUNDS];
    for (size_t round = 0; round < rounds; round++) {
        int64_t start = shunt_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        if (decide(b) != SHUNT_OK) {
            return b->err->status;
        }
        times[round] = (double)(shunt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start);
        if (b->outcome != expected) {
            return shunt_fail(b->err, SHUNT_ERR_INVALID, "benchmark: wrong answer: %s", shunt_buf_str(&b->answer).ptr);
        }
    }
    *median_ns = shunt_median(times, rounds);
    shunt_buf stored = b->after;
    b->after = b->before;
    b->before = stored;
    return SHUNT_OK;
}

shunt_status shunt_guard_bench(const shunt_snapshot *snapshot, const shunt_restart_plan *plan, double *grant_ns,
                               double *refusal_ns, shunt_error *err)
{
    bench b = {snapshot, .err = err};
    shunt_id_list wave = plan->waves->servers;
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; status == SHUNT_OK && i < wave.count; i++) {
        status = measure(&b, wave.ids[i], i + 1 < wave.count ? 1 : ROUNDS, SHUNT_ALLOWED, grant_ns);
    }
    if (status == SHUNT_OK) {
        status = measure(&b, plan->waves->next->servers.ids[0], ROUNDS, SHUNT_REFUSED, refusal_ns);
    }
    shunt_buf_fini(&b.before);
    shunt_buf_fini(&b.after);
    shunt_buf_fini(&b.asked);
    shunt_buf_fini(&b.answer);
    return status;
}
