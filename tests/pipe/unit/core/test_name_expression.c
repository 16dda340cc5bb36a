#include "pipe/core/name_expression.h"
#include "support/unit.h"

#include <string.h>

#include "common/base/macros.h"

static void names_match_as_in_java(void **state)
{
    static const struct {
        const char *expression, *node;
        bool matches;
    } cases[] = {
        {"plant", "plant", true},
        {"plant", "plant2", false},
        {"PLANT", "plant", true},
        {"É.*", "été", true},
        {"a|b", "ab", false},
        {"^(?:a|b)+?$", "ab", true},
        {"p\\d{2,3}", "p12", true},
        {"p\\d{2,3}", "p1", false},
        {"\\D+", "温度", true},
        {"\\w+", "温度", false},
        {"..", "温度", true},
        {"...", "温", false},
        {"温+", "温温", true},
        {"[^a]", "温", true},
        {"[a-c_\\d-]+", "b_1-", true},
        {"[a\\-c]", "b", false},
        {"[\\]^]+", "`]^`", true},
        {"a\\.b", "`a.b`", true},
        {"a\\.b", "axb", false},
        {"\\Qa.`\\E+", "`a.`````", true},
        {"", "a", false},
        {"(?!tmp|old).*", "old_a", false},
        {"^(?!tmp$).*", "tmp_a", true},
        {"(?!a)(b|ac)", "ac", false},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_error err = {0};
        shunt_name_expression *expression = NULL;
        assert_ok(shunt_name_expression_new(shunt_str_of(cases[i].expression), &expression, &err), err);
        if (shunt_name_expression_matches(expression, shunt_str_of(cases[i].node)) != cases[i].matches) {
            fail_msg("%s and %s", cases[i].expression, cases[i].node);
        }
        shunt_name_expression_free(expression);
    }
}

static void what_has_no_translation_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"*a", "follows nothing"}, {"a*+", "follows nothing"},  {"a{x}", "count"},           {"a{3,2}", "not valid"},
        {"(a", "not closed"},      {"a)", "pair up"},           {"[a", "not closed"},        {"[温]", "ASCII"},
        {"[a-z&&[^b]]", "ASCII"},  {"(a)\\1", "escapes"},       {"\\p{L}", "escapes"},       {"a\\", "escapes"},
        {"a(?=b)", "(?:"},         {"(?!a)b|c", "parentheses"}, {"(a{99}){99}", "too long"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_error err = {0};
        shunt_name_expression *expression = NULL;
        if (shunt_name_expression_new(shunt_str_of(cases[i][0]), &expression, &err) != SHUNT_ERR_INVALID ||
            strstr(err.message, cases[i][1]) == NULL) {
            fail_msg("%s: %s", cases[i][0], err.message);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(names_match_as_in_java),
                                       cmocka_unit_test(what_has_no_translation_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
