/* No row that matches a filter lies outside its plan. Each random filter is written as SQL and, beside that, evaluated
 * on 64 rows, one to a bit, by plain code that shares nothing with the planner. */
#include "support/unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "common/base/random.h"
#include "routing/unit/filter/planner.h"

enum { ROWS = 64, KEYS = 12, PARTITIONS = 8 };

#define DAY_US INT64_C(86400000000)

typedef struct time_column {
    const char *format, *unit;
    int64_t us; /* in one unit */
} time_column;

typedef struct world {
    shunt_random random;
    const time_column *column;
    int64_t ts[ROWS], k[ROWS], x[ROWS];
    shunt_buf sql;
} world;

static uint32_t below(world *w, uint32_t bound)
{
    return shunt_random_below(&w->random, bound);
}

/* Near the ends of weeks, months and a leap year, and near the ends of milliseconds. */
static int64_t random_us(world *w)
{
    static const int64_t days[] = {19722, 19723, 19727, 19730, 19754, 19783, 19785, 19814, 20088, 20089};
    static const int64_t offsets[] = {0, 0, 0, 1, -1, 500, -500, 999, 1000, -1000, 1000000, 3600000000};
    return days[below(w, SHUNT_COUNT(days))] * DAY_US + offsets[below(w, SHUNT_COUNT(offsets))];
}

static const char *const periods[] = {"hour", "day", "week", "month", "quarter", "year"};

static int64_t truncated_ms(size_t period, int64_t us)
{
    time_t seconds = us / 1000000;
    struct tm at;
    gmtime_r(&seconds, &at);
    at.tm_sec = at.tm_min = 0;
    at.tm_hour = period == 0 ? at.tm_hour : 0;
    at.tm_mday = period < 2 ? at.tm_mday : period == 2 ? at.tm_mday - (at.tm_wday + 6) % 7 : 1;
    at.tm_mon = period < 4 ? at.tm_mon : period == 4 ? at.tm_mon / 3 * 3 : 0;
    return timegm(&at) * 1000;
}

typedef enum operand_kind { TIME, KEY, OTHER, CONVERTED, BUCKETED, TRUNCATED, OPERAND_KINDS } operand_kind;

typedef struct operand {
    operand_kind kind;
    size_t period;
    const time_column *output;
} operand;

static const time_column columns[] = {
    {"1:MICROSECONDS:EPOCH", "MICROSECONDS", 1},
    {"1:MILLISECONDS:EPOCH", "MILLISECONDS", 1000},
    {"1:SECONDS:EPOCH", "SECONDS", 1000000},
    {"1:DAYS:EPOCH", "DAYS", DAY_US},
};

static int64_t value_of(const world *w, operand op, int64_t ts, int64_t k, int64_t x)
{
    int64_t us = ts * w->column->us;
    switch (op.kind) {
    case CONVERTED:
        return us / op.output->us;
    case BUCKETED:
        return us / 420000000 * 420000000 / op.output->us;
    case TRUNCATED:
        return truncated_ms(op.period, us) * 1000 / op.output->us;
    default:
        return op.kind == TIME ? ts : op.kind == KEY ? k : x;
    }
}

static void write_operand(world *w, operand op)
{
    if (op.kind == CONVERTED) {
        shunt_buf_printf(&w->sql, "timeConvert(ts, '%s', '%s')", w->column->unit, op.output->unit);
    } else if (op.kind == BUCKETED) {
        shunt_buf_printf(&w->sql, "dateTimeConvert(ts, '%s', '%s', '7:MINUTES')", w->column->format, op.output->format);
    } else if (op.kind == TRUNCATED && op.output == w->column && below(w, 2) == 0) {
        shunt_buf_printf(&w->sql, "dateTrunc('%s', ts, '%s')", periods[op.period], w->column->unit);
    } else if (op.kind == TRUNCATED) {
        shunt_buf_printf(&w->sql, "dateTrunc('%s', ts, '%s', 'UTC', '%s')", periods[op.period], w->column->unit,
                         op.output->unit);
    } else {
        shunt_buf_puts(&w->sql, op.kind == TIME ? "ts" : op.kind == KEY ? "k" : "x");
    }
}

/* Writes a value in one of its spellings, and returns twice the value, so that it may end in .5. */
static int64_t write_value(world *w, operand op, bool fraction_allowed)
{
    int64_t value = value_of(w, op, random_us(w) / w->column->us, below(w, KEYS), below(w, 3));
    value += below(w, 4) == 0 ? (int64_t)below(w, 3) - 1 : 0;
    uint32_t spelling = below(w, 8);
    bool half = spelling == 0 && fraction_allowed && op.kind <= OTHER && value >= 0;
    const char *before = spelling == 1 && value >= 0 ? "'00" : spelling == 2 ? "'" : spelling == 3 ? "1 + -1 + " : "";
    shunt_buf_printf(&w->sql, "%s%" PRId64 "%s", before, value, half ? ".5" : before[0] == '\'' ? "'" : "");
    return 2 * value + half;
}

static uint64_t write_predicate(world *w)
{
    static const char *const signs[] = {" = ", " <> ", " > ", " >= ", " < ", " <= ", " BETWEEN ", " IN ("};
    operand op = {below(w, 2) == 0 ? below(w, 2) : below(w, OPERAND_KINDS), below(w, SHUNT_COUNT(periods)),
                  &columns[below(w, SHUNT_COUNT(columns))]};
    uint32_t sign = op.kind == KEY && below(w, 4) > 0 ? 7 * below(w, 2) : below(w, SHUNT_COUNT(signs));
    write_operand(w, op);
    shunt_buf_puts(&w->sql, signs[sign]);
    int64_t a = write_value(w, op, sign >= 1 && sign <= 6), b = a;
    if (sign >= 6) {
        shunt_buf_puts(&w->sql, sign == 6 ? " AND " : ", ");
        b = write_value(w, op, sign == 6);
        shunt_buf_puts(&w->sql, sign == 7 ? ")" : "");
    }
    uint64_t matches = 0;
    for (size_t row = 0; row < ROWS; row++) {
        int64_t v = 2 * value_of(w, op, w->ts[row], w->k[row], w->x[row]);
        const bool results[] = {v == a, v != a, (v > a), v >= a, (v < a), v <= a, v >= a && v <= b, v == a || v == b};
        matches |= (uint64_t)results[sign] << row;
    }
    return matches;
}

static uint64_t write_filter(world *w, uint32_t depth)
{
    uint32_t choice = depth > 0 ? below(w, 4) : 0;
    if (choice == 0) {
        return write_predicate(w);
    }
    shunt_buf_puts(&w->sql, choice == 1 ? "NOT (" : "(");
    uint64_t matches = write_filter(w, depth - 1);
    for (uint32_t more = choice == 1 ? 0 : 1 + below(w, 2); more > 0; more--) {
        shunt_buf_puts(&w->sql, choice == 2 ? " AND " : " OR ");
        uint64_t next = write_filter(w, depth - 1);
        matches = choice == 2 ? matches & next : matches | next;
    }
    shunt_buf_putc(&w->sql, ')');
    return choice == 1 ? ~matches : matches;
}

/* The partitions that the plan keeps, as bits. Both ways of asking must agree. */
static uint32_t kept_partitions(planner *table, const shunt_partition_set *const *sets)
{
    shunt_key_filter *keys = table->plan.keys;
    if (keys == NULL) {
        return UINT32_MAX;
    }
    shunt_partition_ids found;
    uint32_t listed = 0, judged = 0;
    assert_ok(shunt_key_filter_partitions(keys, 0, table->function, &found, &table->err), table->err);
    for (size_t i = 0; i < found.count; i++) {
        listed |= 1U << found.ids[i];
    }
    for (int id = 0; id < PARTITIONS; id++) {
        bool matches;
        assert_ok(shunt_key_filter_matches(keys, sets[id], &matches, &table->err), table->err);
        judged |= (uint32_t)matches << id;
    }
    assert_int_equal(listed, judged);
    return listed;
}

static uint64_t kept_rows(const world *w, planner *table, const shunt_partition_set *const *sets)
{
    const shunt_plan *plan = &table->plan;
    uint32_t partitions = kept_partitions(table, sets);
    uint64_t kept = 0;
    for (size_t row = 0; row < ROWS && !plan->never; row++) {
        int64_t ms = w->ts[row] * w->column->us / 1000;
        bool in_time = !plan->timed;
        for (size_t i = 0; i < plan->span_count; i++) {
            assert_true(plan->spans[i].first > (i > 0 ? plan->spans[i - 1].last : -1));
            in_time |= plan->spans[i].first <= ms && ms <= plan->spans[i].last;
        }
        char key[] = {(char)('0' + w->k[row] / 10), (char)('0' + w->k[row] % 10), '\0'};
        kept |= (uint64_t)(in_time && (partitions >> planner_partition(table, key + (key[0] == '0')) & 1)) << row;
    }
    return kept;
}

/* Returns whether the plan pruned a row. */
static bool try_filter(world *w, planner *table, const shunt_partition_set *const *sets)
{
    uint32_t side = below(w, 4); /* 2 and 3: the table is not split */
    int64_t boundary = random_us(w) / w->column->us;
    char boundary_text[24];
    snprintf(boundary_text, sizeof boundary_text, "%" PRId64, boundary);
    table->target.side = side % 2;
    table->target.boundary_column = shunt_str_of(side < 2 ? "ts" : NULL);
    table->target.boundary_value = shunt_arena_copy(&table->tables, shunt_str_of(boundary_text));
    uint64_t on_side = 0;
    for (size_t row = 0; row < ROWS; row++) {
        w->ts[row] = random_us(w) / w->column->us;
        w->k[row] = below(w, KEYS);
        w->x[row] = below(w, 3);
        on_side |= (uint64_t)(side >= 2 || (w->ts[row] > boundary) == side) << row;
    }
    shunt_buf_clear(&w->sql);
    shunt_buf_puts(&w->sql, "SELECT * FROM t WHERE ");
    uint64_t matches = write_filter(w, below(w, 4)) & on_side;
    assert_ok(planner_run(table, shunt_buf_str(&w->sql).ptr), table->err);
    uint64_t kept = kept_rows(w, table, sets);
    if ((matches & ~kept) != 0) {
        int row = __builtin_ctzll(matches & ~kept);
        fail_msg("%s loses ts = %" PRId64 " (%s), k = %" PRId64, w->sql.data, w->ts[row], w->column->unit, w->k[row]);
    }
    return (on_side & ~kept) != 0;
}

static void no_matching_row_is_pruned(void **state)
{
    enum { ROUNDS = 2500 };
    shunt_partition_pool pool = {0};
    const shunt_partition_set *sets[PARTITIONS];
    (void)state;
    for (int id = 0; id < PARTITIONS; id++) {
        char json[128];
        snprintf(
            json, sizeof json,
            "{\"columnPartitionMap\":{\"k\":{\"functionName\":\"Murmur\",\"numPartitions\":8,\"partitions\":[%d]}}}",
            id);
        sets[id] = shunt_partition_set_acquire(&pool, shunt_str_of(json));
    }
    for (size_t i = 0; i < SHUNT_COUNT(columns); i++) {
        world w = {.random = {i}, .column = &columns[i]};
        planner table;
        planner_init(&table, "LONG", columns[i].format, "LONG");
        int pruning = 0;
        for (int round = 0; round < ROUNDS; round++) {
            pruning += try_filter(&w, &table, sets);
        }
        assert_true(pruning > ROUNDS / 3); /* keeping everything would be sound too */
        planner_fini(&table);
        shunt_buf_fini(&w.sql);
    }
    shunt_partition_pool_fini(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_matching_row_is_pruned)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
