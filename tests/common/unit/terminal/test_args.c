#include "support/unit.h"

#include "common/terminal/command.h"

static const shunt_flag flags[] = {
    {.name = "--listen", .value = "HOST:PORT", .help = ""},
    {.name = "--wait", .value = "DURATION", .help = ""},
    {.name = "--count", .value = "N", .help = ""},
    {.name = "-e", .value = "STATEMENT", .help = "", .repeats = true},
    {0},
};
static const shunt_command command = {
    .name = "try", .operands = "A [B]", .min_operands = 1, .max_operands = 2, .flags = {flags, shunt_json_flags}};

static shunt_status parse(shunt_args *args, const char *const *words, shunt_error *err)
{
    size_t count = 0;
    while (words[count] != NULL) {
        count++;
    }
    return shunt_args_parse(args, &command, count, words, err);
}

static void flags_and_operands_mix(void **state)
{
    static const char *const words[] = {
        "-e", "one", "-- why\nSELECT 1", "--listen=a=b", "-e=two", "--count", "-5", "--json", "--", "--wait", NULL};
    (void)state;
    shunt_args args;
    shunt_error err = {0};
    assert_ok(parse(&args, words, &err), err);
    assert_int_equal(args.operand_count, 2);
    assert_string_equal(args.operands[0], "-- why\nSELECT 1");
    assert_string_equal(args.operands[1], "--wait");
    assert_string_equal(shunt_args_text(&args, "--listen", ""), "a=b");
    assert_true(shunt_args_has(&args, "--json"));
    assert_false(shunt_args_has(&args, "--wait"));
    size_t at = 0;
    assert_string_equal(shunt_args_next(&args, "-e", &at), "one");
    assert_string_equal(shunt_args_next(&args, "-e", &at), "two");
    assert_null(shunt_args_next(&args, "-e", &at));
    int64_t count = 0;
    assert_ok(shunt_args_int(&args, "--count", -5, 5, &count, &err), err);
    assert_int_equal(count, -5);
    assert_int_equal(shunt_args_int(&args, "--count", 0, 5, &count, &err), SHUNT_ERR_INVALID);
    shunt_args_fini(&args);
}

static void mistakes_are_named(void **state)
{
    static const struct {
        const char *words[5], *says;
    } cases[] = {
        {{NULL}, "too few arguments; usage: shunt try A [B]"},
        {{"a", "b", "c"}, "unexpected argument 'c'"},
        {{"a", "--lisen", "x"}, "no flag --lisen; did you mean --listen?"},
        {{"a", "--frobnicate"}, "see 'shunt try --help'"},
        {{"a", "--listen"}, "--listen needs a value: HOST:PORT"},
        {{"a", "--listen", "--json"}, "--listen needs a value"},
        {{"a", "--json=yes"}, "--json takes no value"},
        {{"a", "--count=1", "--count=2"}, "--count is given twice"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_args args;
        shunt_error err = {0};
        if (parse(&args, cases[i].words, &err) != SHUNT_ERR_INVALID || strstr(err.message, cases[i].says) == NULL) {
            fail_msg("expected \"%s\", got \"%s\"", cases[i].says, err.message);
        }
        shunt_args_fini(&args);
    }
}

static void durations_have_units(void **state)
{
    static const struct {
        const char *text;
        int64_t ms; /* -1 if refused */
    } cases[] = {{"250ms", 250},
                 {"3", 3000},
                 {"3s", 3000},
                 {"15m", 900000},
                 {"2h", 7200000},
                 {"1d", 86400000},
                 {"9ms", -1},
                 {"-1s", -1},
                 {"1.5s", -1},
                 {"s", -1},
                 {"9223372036854775807d", -1}};
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_args args;
        shunt_error err = {0};
        int64_t ms = -1;
        assert_ok(parse(&args, (const char *const[]){"a", "--wait", cases[i].text, NULL}, &err), err);
        shunt_status status = shunt_args_duration_ms(&args, "--wait", 10, &ms, &err);
        assert_int_equal(status, cases[i].ms < 0 ? SHUNT_ERR_INVALID : SHUNT_OK);
        assert_int_equal(ms, cases[i].ms);
        shunt_args_fini(&args);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_and_operands_mix),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(durations_have_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
