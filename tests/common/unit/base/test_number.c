#include "support/unit.h"

#include <math.h>
#include <stdio.h>

#include "common/base/number.h"
#include "common/base/random.h"

static bool reads_back(const char *text, double number, bool single)
{
    double read = single ? strtof(text, NULL) : strtod(text, NULL);
    return read == number && !signbit(read) == !signbit(number);
}

static int significant_digits(const char *text)
{
    int count = 0, zeros = 0;
    for (text += strspn(text, "-0."); *text != '\0' && *text != 'e'; text++) {
        count += *text != '.';
        zeros = *text == '0' ? zeros + 1 : *text == '.' ? zeros : 0;
    }
    return count - zeros;
}

static void check(double number, bool single)
{
    shunt_buf out = {0};
    shunt_print_real(&out, number, single);
    const char *text = shunt_buf_str(&out).ptr;
    char shorter[64] = "nan";
    if (significant_digits(text) > 1) {
        snprintf(shorter, sizeof shorter, "%.*g", significant_digits(text) - 1, number);
    }
    if (!reads_back(text, number, single) || reads_back(shorter, number, single) || strstr(text, ".e") != NULL) {
        fail_msg("%a as a %s gave %s", number, single ? "float" : "double", text);
    }
    shunt_buf_fini(&out);
}

static void numbers_have_the_fewest_digits_that_read_back(void **state)
{
    (void)state;
    shunt_random random = {3};
    check(-0.0, false);
    for (int i = 0; i < 10000; i++) {
        uint64_t bits = shunt_random_next(&random);
        double any, reading = shunt_random_below(&random, 1U << i % 31) / pow(10, i % 13);
        float any_float;
        memcpy(&any, &bits, sizeof any);
        memcpy(&any_float, &bits, sizeof any_float);
        check(isfinite(any) ? any : 0, false);
        check(isfinite(any_float) ? any_float : 0, true);
        check(reading, false);
        check((float)-reading, true);
        check(ldexp(1, i % 2098 - 1074), false);
        check(ldexpf(1, i % 277 - 149), true);
    }
}

static void c_notation_has_an_exponent_only_for_extremes(void **state)
{
    static const struct {
        double value;
        bool single;
        const char *want;
    } cases[] = {
        {0, false, "0.0"},
        {-1200, false, "-1200.0"},
        {1e-10, false, "0.0000000001"},
        {1e15, false, "1.0e+15"},
        {1234567890123456, false, "1234567890123456.0"},
        {0.1 + 0.2, false, "0.30000000000000004"},
        {-0x1p-1022, false, "-2.2250738585072014e-308"},
        {0x1p24, true, "16777216.0"},
        {2e7, true, "2.0e+07"},
        {-INFINITY, true, "-Infinity"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_buf out = {0};
        shunt_print_real(&out, cases[i].value, cases[i].single);
        assert_string_equal(shunt_buf_str(&out).ptr, cases[i].want);
        shunt_buf_fini(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_have_the_fewest_digits_that_read_back),
                                       cmocka_unit_test(c_notation_has_an_exponent_only_for_extremes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
