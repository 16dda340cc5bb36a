/* A store that is given scans, against one that is given every record. */
#include "support/unit.h"

#include "common/base/random.h"
#include "pipe/catalogue/last_values.h"
#include "pipe/catalogue/scan.h"

enum { SEEDS = 60, RECORDS = 150, ROWS = 20, DEVICES = 12 };

/* What a collector sends again and again. */
typedef struct layout {
    unsigned devices[ROWS];
    shunt_type types[ROWS][2];
} layout;

static void change_a_row(layout *rows, shunt_random *random)
{
    static const shunt_type types[] = {SHUNT_TYPE_INT64, SHUNT_TYPE_DOUBLE, SHUNT_TYPE_TEXT};
    unsigned row = shunt_random_below(random, ROWS);
    if (shunt_random_below(random, 2) == 0) {
        rows->devices[row] = shunt_random_below(random, DEVICES + 2);
    } else {
        rows->types[row][shunt_random_below(random, 2)] = types[shunt_random_below(random, SHUNT_COUNT(types))];
    }
}

/* Every type takes 8 bytes, so that records of different layouts have one length. */
static void put_value(shunt_buf *out, shunt_type type, shunt_random *random)
{
    uint32_t number = shunt_random_below(random, 100);
    shunt_buf_u8(out, (uint8_t)type);
    if (type == SHUNT_TYPE_DOUBLE) {
        shunt_buf_double(out, number / 2.0); /* a series of integers can hold half of them */
    } else {
        shunt_buf_be64(out, type == SHUNT_TYPE_TEXT ? (uint64_t)4 << 32 | (0x61616100U + number) : number);
    }
}

static void write_record(shunt_buf *payload, const layout *rows, int64_t time, shunt_random *random)
{
    shunt_insert insert = {0};
    shunt_buf bytes = {0};
    for (size_t i = 0; i < ROWS; i++) {
        shunt_entry row = {.names = {SHUNT_STR("\0\0\0\1a\0\0\0\1b"), 2}, .rows = 1, .points = 2};
        row.time = time + shunt_random_below(random, 3);
        shunt_buf_printf(&bytes, "root.plant.d%02u", rows->devices[i]);
        row.device = shunt_arena_copy(&insert.arena, shunt_buf_str(&bytes));
        shunt_buf_clear(&bytes);
        put_value(&bytes, rows->types[i][0], random);
        put_value(&bytes, rows->types[i][1], random);
        row.values = shunt_arena_copy(&insert.arena, shunt_buf_str(&bytes));
        shunt_buf_clear(&bytes);
        assert_true(shunt_insert_add(&insert, &row));
    }
    shunt_buf_clear(payload);
    shunt_record_write_insert(payload, &insert);
    shunt_buf_fini(&bytes);
    shunt_insert_fini(&insert);
}

static void assert_same(const shunt_store *store, const shunt_store *expected)
{
    assert_int_equal(store->series_count, expected->series_count);
    for (size_t id = 1; id <= store->series_count; id++) {
        shunt_value value = shunt_store_value(&store->series[id]), other = shunt_store_value(&expected->series[id]);
        assert_int_equal(store->series[id].time, expected->series[id].time);
        assert_true(value.type == other.type && shunt_str_equal(value.bytes, other.bytes));
    }
}

/* Returns how many records were only kept. */
static unsigned play(uint64_t seed)
{
    shunt_random random = {seed};
    layout usual;
    for (unsigned i = 0; i < ROWS; i++) {
        usual.devices[i] = i * DEVICES / ROWS;
        usual.types[i][0] = SHUNT_TYPE_INT64;
        usual.types[i][1] = usual.devices[i] % 2 == 0 ? SHUNT_TYPE_DOUBLE : SHUNT_TYPE_TEXT;
    }
    layout rows = usual;
    shunt_store store = {.limit = 1 << 20}, plain = {.limit = 1 << 20};
    shunt_scan scan = {0};
    shunt_buf payload = {0};
    shunt_record record = {0};
    unsigned kept = 0;
    for (int64_t i = 0, time = 0; i < RECORDS; i++, time += (int64_t)shunt_random_below(&random, 24) - 2) {
        uint32_t choice = shunt_random_below(&random, 40);
        if (choice < 2) {
            change_a_row(&rows, &random);
        } else if (choice == 2) {
            rows = usual;
        } else if (choice < 10) {
            scan.others = 0; /* so that it tries the next */
        }
        write_record(&payload, &rows, time, &random);
        assert_int_equal(shunt_record_read(&record, shunt_buf_str(&payload), NULL), SHUNT_OK);
        shunt_store_insert(&plain, &record.insert);
        shunt_scan_insert(&scan, &store, shunt_buf_str(&payload), &record.insert);
        kept += scan.is_due;
        if (shunt_random_below(&random, 3) == 0) {
            shunt_scan_settle(&scan, &store);
            assert_same(&store, &plain);
        }
    }
    shunt_scan_end(&scan, &store);
    assert_same(&store, &plain);
    shunt_record_fini(&record);
    shunt_buf_fini(&payload);
    shunt_store_clear(&store);
    shunt_store_clear(&plain);
    return kept;
}

static void keeping_only_the_last_scan_changes_no_last_value(void **state)
{
    (void)state;
    unsigned kept = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        kept += play(seed);
    }
    assert_true(kept > SEEDS * RECORDS / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeping_only_the_last_scan_changes_no_last_value)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
