#include "support/unit.h"

#include <math.h>
#include <stdio.h>

#include "common/base/random.h"
#include "pipe/sinks/row_json.h"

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
    if (single) {
        shunt_print_float(&out, (float)number);
    } else {
        shunt_print_double(&out, number);
    }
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_have_the_fewest_digits_that_read_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
