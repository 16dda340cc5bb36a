/* The values in the first two tables are what Pinot 1.5.1 gives in a JVM whose zone is New York. */
#include "common/base/random.h"
#include "routing/core/config/time_format.h"
#include "support/unit.h"

#define REFUSED INT64_MIN

typedef struct time_case {
    const char *format, *text;
    int64_t ms;
} time_case;

typedef struct fixture {
    shunt_arena arena;
    shunt_buf text;
    const shunt_zone *local;
} fixture;

static const time_case written_at_1700000000120[] = {
    {"1:DAYS:EPOCH", "19675", 1699920000000},
    {"EPOCH|MINUTES|5", "5666666", 1699999800000},
    {"EPOCH", "1700000000120", 1700000000120},
    {"1:NANOSECONDS:EPOCH", "1700000000120000000", 1700000000120},
    {"TIMESTAMP", "2023-11-14 17:13:20.12", 1700000000120},
    {"SIMPLE_DATE_FORMAT", "2023-11-14T22:13:20Z", 1700000000000},
    {"1:HOURS:SIMPLE_DATE_FORMAT:yyyyMMdd", "20231114", 1699920000000},
    {"1:DAYS:SIMPLE_DATE_FORMAT:yyyy-MM-dd HH:mm tz(America/Los_Angeles)", "2023-11-14 14:13", 1699999980000},
    {"1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMddHH tz(CST)", "2023111416", 1699999200000},
    {"SIMPLE_DATE_FORMAT|yyyyMMddHH|GMT+0700", "2023111505", 1699999200000},
    {"SIMPLE_DATE_FORMAT|yyyyMMddHH|UTC+7", "2023111422", 1699999200000},
    {"SIMPLE_DATE_FORMAT|yyyyMMddHH|Nowhere/Land", "2023111422", 1699999200000},
    {"SIMPLE_DATE_FORMAT|yyyyMMddHHmmssSSS", "20231114221320120", 1700000000120},
    {"SIMPLE_DATE_FORMAT|yyMMdd", "231114", 1699920000000},
    {"SIMPLE_DATE_FORMAT|yyyy-MM-dd'T'HH:mm:ss.SSSSSSZZ|IST", "2023-11-15T03:43:20.120000+05:30", 1700000000120},
    {"SIMPLE_DATE_FORMAT|M/d/yyyy h:mm:ss a", "11/14/2023 10:13:20 PM", 1700000000000},
    {"SIMPLE_DATE_FORMAT|EEE, dd MMM yyyy kk:mm Z|PST", "Tue, 14 Nov 2023 14:13 -0800", 1699999980000},
    {"SIMPLE_DATE_FORMAT|EEEE MMMM d YYYY z", "Tuesday November 14 2023 UTC", 1699920000000},
    {"SIMPLE_DATE_FORMAT|xxxx-'W'ww-e", "2023-W46-2", 1699920000000},
    {"SIMPLE_DATE_FORMAT|yyyy-DDD", "2023-318", 1699920000000},
    {"SIMPLE_DATE_FORMAT|yyyy''MM 'o''clock'", "2023'11 o'clock", 1698796800000},
    {"SIMPLE_DATE_FORMAT|HH:mm:ss.S", "22:13:20.1", 80000100},
    {"SIMPLE_DATE_FORMAT|MM-dd", "11-14", 974160000000},
};

static const time_case only_read[] = {
    {"EPOCH|SECONDS", "1.7e9", 1700000000000},
    {"EPOCH|SECONDS", "-5.9", -5000},
    {"EPOCH|SECONDS", "+.5", 0},
    {"EPOCH|SECONDS", "9223372036854775807", 9223372036854775807},
    {"EPOCH|SECONDS", "", REFUSED},
    {"EPOCH|SECONDS", "1e", REFUSED},
    {"EPOCH|SECONDS", "0x10", REFUSED},
    {"EPOCH|SECONDS", " 5", REFUSED},
    {"TIMESTAMP", "1700000000000", 1700000000000},
    {"TIMESTAMP", "2023-1-5 1:2:3.4", 1672898523400},
    {"TIMESTAMP", "2023-11-14", 1699938000000},
    {"TIMESTAMP", "2023-11-14T10:30+05:30", 1699938000000},
    {"TIMESTAMP", "2023-11-14 10:30Z", 1699957800000},
    {"TIMESTAMP", "2023-02-31", 1677560400000},
    {"TIMESTAMP", "2023-02-31 10:00:00", 1677855600000},
    {"TIMESTAMP", "2023-03-12 02:30:00", 1678606200000},
    {"TIMESTAMP", "2023-11-05 01:30:00", 1699165800000},
    {"TIMESTAMP", "2023-11-05 01:30", 1699162200000},
    {"TIMESTAMP", "2023-11-14T24:00", 1700024400000},
    {"TIMESTAMP", "2023-11-14T24:01", REFUSED},
    {"TIMESTAMP", "2023-1-5", REFUSED},
    {"TIMESTAMP", "yesterday", REFUSED},
    {"SIMPLE_DATE_FORMAT", "2023", 1672531200000},
    {"SIMPLE_DATE_FORMAT", "2023-045", 1676332800000},
    {"SIMPLE_DATE_FORMAT", "2023-W10-3T10.5", 1678271400000},
    {"SIMPLE_DATE_FORMAT", "2023-11-14T10:30:15.123456789-0800", 1699986615123},
    {"SIMPLE_DATE_FORMAT", "2023-11-14 10:30", REFUSED},
    {"SIMPLE_DATE_FORMAT|yyyy-MM-dd", "2023-1-5", 1672876800000},
    {"SIMPLE_DATE_FORMAT|yyyy-MM-dd", "2024-02-29", 1709164800000},
    {"SIMPLE_DATE_FORMAT|yyyy-MM-dd", "2023-02-29", REFUSED},
    {"SIMPLE_DATE_FORMAT|yyyy-MM-dd", "2023-11-14x", REFUSED},
    {"SIMPLE_DATE_FORMAT|yyyy-MM-dd", "999999999-01-01", REFUSED},
    {"SIMPLE_DATE_FORMAT|yyyy-MM-dd HH:mm|EST", "2023-03-12 02:30", REFUSED},
    {"SIMPLE_DATE_FORMAT|yyyy-MM-dd HH:mm|EST", "2023-11-05 01:30", 1699162200000},
    {"SIMPLE_DATE_FORMAT|dd MMM yyyy hh a", "01 JANUARY 2024 12 am", 1704067200000},
    {"SIMPLE_DATE_FORMAT|xxxxww", "202353", REFUSED},
};

static shunt_time_format format_of(fixture *f, const char *text)
{
    shunt_time_format format;
    shunt_error err;
    assert_ok(shunt_time_format_parse(shunt_str_of(text), &shunt_system_zones, &f->arena, &format, &err), err);
    return format;
}

static void expect_reading(fixture *f, const time_case *c)
{
    shunt_time_format format = format_of(f, c->format);
    shunt_error err = {0};
    int64_t ms;
    if (shunt_time_to_ms(&format, f->local, shunt_str_of(c->text), &ms, &err) != SHUNT_OK) {
        assert_non_null(strstr(err.message, c->text));
        ms = REFUSED;
    }
    if (ms != c->ms) {
        fail_msg("%s: \"%s\" gave %lld %s", c->format, c->text, (long long)ms, err.message);
    }
}

static void times_are_written_and_read_as_in_pinot(void **state)
{
    fixture *f = *state;
    for (size_t i = 0; i < SHUNT_COUNT(written_at_1700000000120); i++) {
        const time_case *c = &written_at_1700000000120[i];
        shunt_time_format format = format_of(f, c->format);
        shunt_buf_clear(&f->text);
        shunt_time_to_text(&format, f->local, 1700000000120, &f->text);
        assert_string_equal(shunt_buf_str(&f->text).ptr, c->text);
        expect_reading(f, c);
    }
    for (size_t i = 0; i < SHUNT_COUNT(only_read); i++) {
        expect_reading(f, &only_read[i]);
    }
}

static void numbers_saturate_and_short_years_start_in_1970(void **state)
{
    static const time_case cases[] = {
        {"EPOCH", "1e2000000000", INT64_MAX},
        {"EPOCH", "0e2000000000", 0},
        {"2147483647:DAYS:EPOCH", "99999999999999999999", INT64_MAX},
        {"SIMPLE_DATE_FORMAT|yyMMdd", "700101", 0},
        {"SIMPLE_DATE_FORMAT|yyMMdd", "690101", 3124224000000},
    };
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        expect_reading(*state, &cases[i]);
    }
    assert_int_equal(shunt_time_unit_to_ms(SHUNT_DAYS, INT64_MIN / 2), INT64_MIN);
    assert_int_equal(shunt_time_unit_to_ms(SHUNT_MICROSECONDS, -1999), -1);
}

static void unusable_formats_are_refused_by_name(void **state)
{
    static const struct {
        const char *format, *says;
        shunt_status status;
    } cases[] = {
        {"", "the kind must be", SHUNT_ERR_INVALID},
        {"epoch", "the kind must be", SHUNT_ERR_INVALID},
        {"1:DAYS", "the kind must be", SHUNT_ERR_INVALID},
        {"0:DAYS:EPOCH", "positive integer, not \"0\"", SHUNT_ERR_INVALID},
        {"1:WEEKS:EPOCH", "not \"WEEKS\"", SHUNT_ERR_INVALID},
        {"EPOCH||DAYS", "positive integer", SHUNT_ERR_INVALID},
        {"1:DAYS:SIMPLE_DATE_FORMAT:", "empty", SHUNT_ERR_INVALID},
        {"SIMPLE_DATE_FORMAT|yyyy-MM-ddTHH", "\"T\" means nothing", SHUNT_ERR_INVALID},
        {"SIMPLE_DATE_FORMAT|yyyy G", "support \"G\"", SHUNT_ERR_UNSUPPORTED},
        {"SIMPLE_DATE_FORMAT|yyyy ZZZ", "support \"ZZZ\"", SHUNT_ERR_UNSUPPORTED},
        {"SIMPLE_DATE_FORMAT|yyyy z|CET", "\"z\" outside UTC", SHUNT_ERR_UNSUPPORTED},
        {"SIMPLE_DATE_FORMAT|yyyy-ww", "\"w\" beside y", SHUNT_ERR_UNSUPPORTED},
        {"SIMPLE_DATE_FORMAT|yyyy-MM-DD", "day of year", SHUNT_ERR_UNSUPPORTED},
    };
    fixture *f = *state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_time_format format;
        shunt_error err = {0};
        if (shunt_time_format_parse(shunt_str_of(cases[i].format), &shunt_system_zones, &f->arena, &format, &err) !=
                cases[i].status ||
            strstr(err.message, cases[i].says) == NULL) {
            fail_msg("%s: \"%s\"", cases[i].format, err.message);
        }
    }
}

static void any_instant_is_written_and_any_text_is_judged(void **state)
{
    fixture *f = *state;
    shunt_random random = {1};
    for (size_t i = 0; i < SHUNT_COUNT(written_at_1700000000120); i++) {
        shunt_time_format format = format_of(f, written_at_1700000000120[i].format);
        for (int k = 0; k < 2000; k++) {
            int64_t ms = k == 0 ? INT64_MIN : k == 1 ? INT64_MAX : (int64_t)shunt_random_next(&random) >> (k % 30);
            shunt_buf_clear(&f->text);
            shunt_time_to_text(&format, f->local, ms, &f->text);
            assert_true(f->text.len > 0);
            if (k > 1) {
                f->text.data[shunt_random_below(&random, (uint32_t)f->text.len)] = "09-+:. Te"[k % 9];
            }
            shunt_status status = shunt_time_to_ms(&format, f->local, shunt_buf_str(&f->text), &ms, NULL);
            assert_true(status == SHUNT_OK || status == SHUNT_ERR_INVALID);
        }
    }
}

static int set_up(void **state)
{
    static fixture f;
    *state = &f;
    return (int)shunt_zone_load(SHUNT_STR("America/New_York"), &f.arena, &f.local, NULL);
}

static int tear_down(void **state)
{
    fixture *f = *state;
    shunt_arena_fini(&f->arena);
    shunt_buf_fini(&f->text);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_written_and_read_as_in_pinot),
        cmocka_unit_test(numbers_saturate_and_short_years_start_in_1970),
        cmocka_unit_test(unusable_formats_are_refused_by_name),
        cmocka_unit_test(any_instant_is_written_and_any_text_is_judged),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
