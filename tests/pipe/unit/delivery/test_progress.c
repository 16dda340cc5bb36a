#include "support/unit.h"

#include "common/base/random.h"
#include "pipe/delivery/progress.h"

/* Every record takes one position, and holds ten points for the pipe or none. */
enum { RECORDS = 400, POINTS = 10 };

typedef enum fate { NOT_WANTED, WAITING, DELIVERED, DROPPED } fate;

typedef struct story {
    shunt_random random;
    shunt_progress progress;
    fate fates[RECORDS];
    uint64_t end;
    bool in_flight;
    shunt_advance batch;
    uint64_t batch_cursor;
} story;

static uint64_t count(const story *s, fate wanted, uint64_t from, uint64_t to)
{
    uint64_t points = 0;
    for (; from < to; from++) {
        points += s->fates[from] == wanted ? POINTS : 0;
    }
    return points;
}

static uint64_t somewhere(story *s, uint64_t after, uint64_t last)
{
    return after + 1 + shunt_random_below(&s->random, (uint32_t)SHUNT_MIN(last - after, 6));
}

static void set_fates(story *s, uint64_t from, uint64_t to, fate now)
{
    for (; from < to; from++) {
        s->fates[from] = s->fates[from] != NOT_WANTED ? now : NOT_WANTED;
    }
}

static void step(story *s)
{
    shunt_progress *p = &s->progress;
    unsigned choice = shunt_random_below(&s->random, 12);
    if (choice < 4) {
        s->fates[s->end++] = choice < 3 ? WAITING : NOT_WANTED;
        if (choice < 3) {
            shunt_progress_offer(p, (shunt_stretch){s->end - 1, s->end}, POINTS, 1);
        }
    } else if (choice < 8 && s->in_flight) {
        shunt_progress_commit(p, &s->batch, (int64_t)s->end, (shunt_window){1, 20, UINT64_MAX});
        set_fates(s, s->batch_cursor, s->batch.end, DELIVERED);
        s->in_flight = false;
    } else if (choice < 8 && !shunt_progress_is_idle(p)) {
        uint64_t end = somewhere(s, p->position, p->wanted_end);
        s->batch = (shunt_advance){end, .counts.delivered = count(s, WAITING, p->cursor, end), .has_mark = true};
        s->batch_cursor = p->cursor;
        s->in_flight = true;
    } else if (choice == 8) {
        shunt_progress_go_back(p, 1 + shunt_random_below(&s->random, 3));
        s->in_flight = false;
    } else if (choice == 9 && shunt_progress_floor(p) < s->end) {
        uint64_t target = somewhere(s, shunt_progress_floor(p), s->end), cursor = p->cursor;
        shunt_progress_drop(p, target, count(s, WAITING, cursor, target));
        set_fates(s, cursor, target, DROPPED);
        s->in_flight = false;
        assert_true(shunt_progress_floor(p) >= target);
    } else {
        shunt_progress_float(p, s->end);
    }
}

static void each_point_is_counted_once_through_failures_and_drops(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 50; seed++) {
        story s = {.random = {seed}};
        const shunt_progress *p = &s.progress;
        shunt_progress_init(&s.progress, 0);
        while (s.end < RECORDS) {
            step(&s);
            assert_int_equal(p->counts.delivered, count(&s, DELIVERED, 0, s.end));
            assert_int_equal(p->counts.dropped, count(&s, DROPPED, 0, s.end));
            assert_int_equal(shunt_progress_backlog(p), count(&s, WAITING, 0, s.end));
            assert_int_equal(count(&s, WAITING, 0, p->cursor), 0);
            assert_true(shunt_progress_floor(p) <= p->position && p->position <= p->cursor && p->cursor <= s.end);
        }
        shunt_progress_fini(&s.progress);
    }
}

static void the_window_is_covered_with_at_most_a_quarter_more(void **state)
{
    static const shunt_window windows[] = {{400, 100000, 100000}, {100000, 400, 100000}, {0, 0, 0}};
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(windows); i++) {
        uint64_t size = (uint64_t)SHUNT_MIN(windows[i].bytes, windows[i].ms);
        shunt_progress progress;
        shunt_progress_init(&progress, 0);
        for (uint64_t at = 1; at < 2000; at++) {
            shunt_advance advance = {at, .sent = 1, .counts.delivered = 1, .has_mark = true};
            shunt_buf_puts(&advance.mark.state, "state");
            shunt_progress_offer(&progress, (shunt_stretch){at - 1, at}, 1, 1);
            shunt_progress_commit(&progress, &advance, (int64_t)at, windows[i]);
            assert_in_range(at - shunt_progress_floor(&progress), SHUNT_MIN(at, size), size + size / 4);
        }
        shunt_progress_fini(&progress);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_point_is_counted_once_through_failures_and_drops),
        cmocka_unit_test(the_window_is_covered_with_at_most_a_quarter_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
