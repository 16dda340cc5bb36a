#include <time.h>

#include "common/base/calendar.h"
#include "common/base/file.h"
#include "common/base/random.h"
#include "common/base/zone.h"
#include "support/unit.h"

static const shunt_zone *load(const char *name, shunt_arena *arena)
{
    const shunt_zone *zone;
    shunt_error err;
    assert_ok(shunt_zone_load(shunt_str_of(name), arena, &zone, &err), err);
    return zone;
}

static int64_t at(int32_t year, int month, int day, int hour, int minute)
{
    int64_t ms;
    assert_true(shunt_civil_to_ms(&(shunt_civil){year, month, day, hour, minute, 0, 0}, &ms));
    return ms;
}

static void civil_dates_agree_with_libc(void **state)
{
    (void)state;
    shunt_random random = {1};
    for (int i = 0; i < 100000; i++) {
        int64_t ms = i == 0 ? INT64_MIN : i == 1 ? INT64_MAX : (int64_t)shunt_random_next(&random) >> (i % 32), back;
        time_t seconds = shunt_floor_div(ms, 1000);
        struct tm want;
        assert_non_null(gmtime_r(&seconds, &want));
        shunt_civil got = shunt_civil_from_ms(ms);
        assert_true(got.year == want.tm_year + 1900 && got.month == want.tm_mon + 1 && got.day == want.tm_mday);
        assert_true(got.hour == want.tm_hour && got.minute == want.tm_min && got.second == want.tm_sec);
        assert_int_equal(shunt_weekday(shunt_floor_div(ms, SHUNT_DAY_MS)) % 7, want.tm_wday);
        assert_true(shunt_civil_to_ms(&got, &back) && back == ms);
    }
}

static void impossible_dates_are_refused(void **state)
{
    (void)state;
    static const shunt_civil cases[] = {
        {1900, 2, 29, 0, 0, 0, 0},     {2023, 13, 1, 0, 0, 0, 0},     {2023, 4, 31, 0, 0, 0, 0},
        {2023, 1, 0, 0, 0, 0, 0},      {2023, 1, 1, 24, 0, 0, 0},     {2023, 1, 1, 0, 0, 60, 0},
        {INT32_MAX, 1, 1, 0, 0, 0, 0}, {INT32_MIN, 1, 1, 0, 0, 0, 0},
    };
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        assert_false(shunt_civil_to_ms(&cases[i], &(int64_t){0}));
    }
}

/* The years reach well past each file's table of changes, into its rule. */
static void offsets_agree_with_libc(void **state)
{
    (void)state;
    static const char *const names[] = {"America/New_York", "Europe/Dublin",  "Australia/Lord_Howe", "Asia/Kathmandu",
                                        "America/Santiago", "Asia/Jerusalem", "Africa/Casablanca",   "America/Nuuk",
                                        "Pacific/Apia",     "Etc/GMT+5"};
    shunt_random random = {2};
    shunt_arena arena = {0};
    for (size_t i = 0; i < SHUNT_COUNT(names); i++) {
        const shunt_zone *zone = load(names[i], &arena);
        setenv("TZ", names[i], 1);
        tzset();
        for (int k = 0; k < 20000; k++) {
            time_t seconds = ((time_t)shunt_random_below(&random, 250 * 365 * 24) - 100 * 365 * 24) * 3600 - k % 2;
            struct tm want;
            assert_non_null(localtime_r(&seconds, &want));
            if (shunt_zone_offset_ms(zone, seconds * 1000) != want.tm_gmtoff * 1000) {
                fail_msg("%s at %lld", names[i], (long long)seconds);
            }
            shunt_zone_instants back = shunt_zone_from_local(zone, shunt_zone_to_local(zone, seconds * 1000));
            assert_true(!back.skipped && (back.earlier == seconds * 1000 || back.later == seconds * 1000));
        }
        assert_true(shunt_zone_from_local(zone, INT64_MAX).later > 0 && shunt_zone_to_local(zone, INT64_MIN) < 0);
    }
    shunt_arena_fini(&arena);
}

static void local_times_may_be_skipped_or_repeated(void **state)
{
    (void)state;
    shunt_arena arena = {0};
    const shunt_zone *zone = load("America/New_York", &arena);
    shunt_zone_instants spring = shunt_zone_from_local(zone, at(2023, 3, 12, 2, 30));
    assert_true(spring.skipped && spring.earlier == at(2023, 3, 12, 7, 30) && spring.later == spring.earlier);
    shunt_zone_instants autumn = shunt_zone_from_local(zone, at(2023, 11, 5, 1, 30));
    assert_true(!autumn.skipped && autumn.earlier == at(2023, 11, 5, 5, 30) && autumn.later == at(2023, 11, 5, 6, 30));
    shunt_arena_fini(&arena);
}

static void names_are_offsets_or_in_the_database(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        int minutes;
    } known[] = {{"UTC", 0},       {"Z", 0},      {"GMT+05:30", 330},     {"GMT-8", -480},
                 {"GMT+530", 330}, {"+0100", 60}, {"Asia/Calcutta", 330}, {"UTC-00:30", -30}};
    static const char *const unknown[] = {"",        "Mars/Olympus", "../zoneinfo/UTC", "/UTC",      "Europe/../UTC",
                                          "Europe",  "localtime",    "right/UTC",       "tzdata.zi", "GMT+24",
                                          "GMT+1:5", "GMT+"};
    shunt_arena arena = {0};
    for (size_t i = 0; i < SHUNT_COUNT(known); i++) {
        assert_int_equal(shunt_zone_offset_ms(load(known[i].name, &arena), 1700000000000), known[i].minutes * 60000);
    }
    const shunt_zone *zone;
    shunt_error err;
    for (size_t i = 0; i < SHUNT_COUNT(unknown); i++) {
        assert_int_equal(shunt_zone_load(shunt_str_of(unknown[i]), &arena, &zone, &err), SHUNT_ERR_NOT_FOUND);
        assert_non_null(strstr(err.message, unknown[i]));
    }
    setenv("TZDIR", SHUNT_TESTS_DIR, 1);
    shunt_status without_database = shunt_zone_load(SHUNT_STR("Europe/Paris"), &arena, &zone, &err);
    unsetenv("TZDIR");
    assert_int_equal(without_database, SHUNT_ERR_UNAVAILABLE);
    shunt_arena_fini(&arena);
}

/* A file with no table of changes. */
static shunt_status parse_rule(const char *rule, shunt_arena *arena, const shunt_zone **zone)
{
    char block[44 + 6] = "TZif3";
    block[39] = 1;
    shunt_buf file = {0};
    shunt_buf_append(&file, block, sizeof block);
    shunt_buf_append(&file, block, sizeof block);
    shunt_buf_printf(&file, "\n%s\n", rule);
    shunt_status status = shunt_zone_parse(shunt_buf_str(&file), arena, zone, NULL);
    shunt_buf_fini(&file);
    return status;
}

static void every_form_of_rule_is_read(void **state)
{
    (void)state;
    static const struct {
        const char *rule;
        int month, day, hours;
    } cases[] = {
        {"A0B,J60/0,J61/1", 2, 29, 0}, {"A0B,J60/0,J61/1", 3, 1, 1},       {"A0B,59/0,60/1", 2, 29, 1},
        {"A0B,59/0,60/1", 3, 1, 0},    {"EST5EDT,0/0,J365/25", 1, 1, -4},  {"EST5EDT,0/0,J365/25", 12, 31, -4},
        {"<+03>-3", 6, 1, 3},          {"A0B-2,M10.5.0,M3.5.0", 1, 10, 2},
    };
    static const char *const bad[] = {"5", "A", "<A5", "A5B", "A5B,M13.1.0,J1", "A5B,J1", "A25", "A5B,J1,J366"};
    shunt_arena arena = {0};
    const shunt_zone *zone = NULL;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        assert_int_equal(parse_rule(cases[i].rule, &arena, &zone), SHUNT_OK);
        assert_int_equal(shunt_zone_offset_ms(zone, at(2024, cases[i].month, cases[i].day, 5, 0)),
                         cases[i].hours * SHUNT_HOUR_MS);
    }
    for (size_t i = 0; i < SHUNT_COUNT(bad); i++) {
        assert_int_equal(parse_rule(bad[i], &arena, &zone), SHUNT_ERR_CORRUPT);
    }
    shunt_arena_fini(&arena);
}

static void a_damaged_file_is_refused_or_stays_in_range(void **state)
{
    (void)state;
    shunt_buf file = {0};
    shunt_arena arena = {0};
    shunt_error err;
    const shunt_zone *zone;
    assert_ok(shunt_file_read("/usr/share/zoneinfo/Europe/Paris", 1 << 20, &file, &err), err);
    for (size_t i = 0; i < file.len; i++) {
        assert_int_equal(shunt_zone_parse((shunt_str){file.data, i}, &arena, &zone, NULL), SHUNT_ERR_CORRUPT);
        file.data[i] = (char)~file.data[i];
        if (shunt_zone_parse(shunt_buf_str(&file), &arena, &zone, NULL) == SHUNT_OK) {
            assert_true(abs(shunt_zone_offset_ms(zone, (int64_t)i * 2000000000)) <= 26 * SHUNT_HOUR_MS);
        }
        file.data[i] = (char)~file.data[i];
        shunt_arena_reset(&arena);
    }
    shunt_arena_fini(&arena);
    shunt_buf_fini(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(civil_dates_agree_with_libc),
        cmocka_unit_test(impossible_dates_are_refused),
        cmocka_unit_test(offsets_agree_with_libc),
        cmocka_unit_test(local_times_may_be_skipped_or_repeated),
        cmocka_unit_test(names_are_offsets_or_in_the_database),
        cmocka_unit_test(every_form_of_rule_is_read),
        cmocka_unit_test(a_damaged_file_is_refused_or_stays_in_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
