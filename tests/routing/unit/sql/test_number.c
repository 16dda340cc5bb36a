#include "support/unit.h"

#include <math.h>

#include "common/base/random.h"
#include "routing/sql/number.h"

static void reals_are_printed_as_java_prints_them(void **state)
{
    static const struct {
        double value;
        bool single;
        const char *text;
    } cases[] = {
        {5, false, "5.0"},
        {-0.0, false, "-0.0"},
        {0.001, false, "0.001"},
        {0.00099, false, "9.9E-4"},
        {9999999.5, false, "9999999.5"},
        {1e7, false, "1.0E7"},
        {1200, false, "1200.0"},
        {0.1 + 0.2, false, "0.30000000000000004"},
        {-1.7976931348623157e308, false, "-1.7976931348623157E308"},
        {0.1F, true, "0.1"},
        {0.1F, false, "0.10000000149011612"},
        {-INFINITY, false, "-Infinity"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_number_text room;
        shunt_str text = shunt_number_print_real(cases[i].value, cases[i].single, SHUNT_NOTATION_JAVA, &room);
        if (!shunt_str_is(text, cases[i].text)) {
            fail_msg("expected %s, got %.*s", cases[i].text, SHUNT_STR_ARG(text));
        }
    }
    assert_true(shunt_number_prints_alike(1e7, false));
    assert_false(shunt_number_prints_alike(2e23, false)); /* Java 17 prints 1.9999999999999998E23 */
}

static void every_real_reads_back(void **state)
{
    shunt_random random = {1};
    (void)state;
    for (int round = 0; round < 5000; round++) {
        uint64_t bits = shunt_random_next(&random);
        double value, back;
        memcpy(&value, &bits, sizeof value);
        shunt_number_text room;
        assert_true(
            shunt_number_parse_real(shunt_number_print_real(value, false, SHUNT_NOTATION_JAVA, &room), false, &back));
        assert_true(back == value || (isnan(back) && isnan(value)));
    }
}

static void a_far_digit_still_rounds(void **state)
{
    char text[1200] = "9007199254740993."; /* halfway between two doubles */
    double value;
    (void)state;
    memset(text + 17, '0', 1100);
    assert_true(shunt_number_parse_real(shunt_str_of(text), false, &value) && value == 9007199254740992.0);
    text[1116] = '1';
    assert_true(shunt_number_parse_real(shunt_str_of(text), false, &value) && value == 9007199254740994.0);
}

static void whole_numbers_are_read_in_any_notation(void **state)
{
    static const char *const sevens[] = {"7", "+007", "7.", "7.000", "0.7e1", "700E-2"};
    static const char *const others[] = {"", ".", "-", "7.5", "7e", "7 ", "0x7", "1e19", "1e999999999999"};
    int64_t value;
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(sevens); i++) {
        assert_true(shunt_number_parse_whole(shunt_str_of(sevens[i]), &value) && value == 7);
    }
    for (size_t i = 0; i < SHUNT_COUNT(others); i++) {
        assert_false(shunt_number_parse_whole(shunt_str_of(others[i]), &value));
    }
    assert_true(shunt_number_parse_whole(SHUNT_STR("-9223372036854775808.0"), &value) && value == INT64_MIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_are_printed_as_java_prints_them),
        cmocka_unit_test(every_real_reads_back),
        cmocka_unit_test(a_far_digit_still_rounds),
        cmocka_unit_test(whole_numbers_are_read_in_any_notation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
