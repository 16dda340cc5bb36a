#include "support/unit.h"

#include "common/base/buf.h"
#include "common/base/nearest.h"

static void integers_are_read_as_java_reads_them(void **state)
{
    static const struct {
        const char *text;
        bool valid;
        int64_t value;
    } cases[] = {
        {"0", true, 0},
        {"+7", true, 7},
        {"-9223372036854775808", true, INT64_MIN},
        {"9223372036854775807", true, INT64_MAX},
        {"9223372036854775808", false, 0},
        {"-+1", false, 0},
        {"-", false, 0},
        {" 1", false, 0},
        {"", false, 0},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        int64_t value = 0;
        if (shunt_str_to_i64(shunt_str_of(cases[i].text), &value) != cases[i].valid || value != cases[i].value) {
            fail_msg("\"%s\"", cases[i].text);
        }
    }
}

static void text_is_ordered_and_hashed_by_utf16_unit(void **state)
{
    static const char *const sorted[] = {"", "Z", "a", "a long name 10", "a long name 2", "é", "😀", "～"};
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(sorted); i++) {
        for (size_t j = 0; j < SHUNT_COUNT(sorted); j++) {
            assert_int_equal(shunt_str_compare_java(shunt_str_of(sorted[i]), shunt_str_of(sorted[j])),
                             SHUNT_ORDER(i, j));
        }
    }
    assert_int_equal(shunt_str_hash_java(SHUNT_STR("abc")), 96354);
    assert_int_equal(shunt_str_hash_java(SHUNT_STR("é€😀")), 16752006);
}

static void json_strings_stay_text(void **state)
{
    (void)state;
    shunt_buf out = {0};
    shunt_buf_json_string(&out, SHUNT_STR("a\"\\\n\0é\xff\xed\xa0😀"));
    assert_string_equal(shunt_buf_str(&out).ptr, "\"a\\\"\\\\\\n\\u0000é\\ufffd\\ufffd\\ufffd😀\"");
    shunt_buf_fini(&out);
}

static void errors_gather_context_and_are_cut_between_characters(void **state)
{
    (void)state;
    shunt_error err;
    assert_int_equal(shunt_fail(&err, SHUNT_ERR_CORRUPT, "found %d", 3), SHUNT_ERR_CORRUPT);
    shunt_error_wrap(&err, "line %d", 7);
    assert_string_equal(err.message, "line 7: found 3");
    for (int i = 0; i < 200; i++) {
        shunt_error_wrap(&err, "€");
    }
    shunt_str message = shunt_str_of(err.message);
    assert_true(shunt_str_strip_suffix(&message, "..."));
    for (size_t at = 0; at < message.len;) {
        assert_int_not_equal(shunt_utf8_next(message, &at), 0xfffd);
    }
}

static void the_nearest_name_is_suggested_only_if_close(void **state)
{
    static const char *const names[] = {"orders", "events", "accounts_archive"};
    static const char *const cases[][2] = {
        {"ordres", "orders"}, {"EVENT", "events"}, {"accounts", "accounts_archive"}, {"zebra", NULL}};
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_nearest nearest = {.wanted = shunt_str_of(cases[i][0])};
        for (size_t j = 0; j < SHUNT_COUNT(names); j++) {
            shunt_nearest_offer(&nearest, shunt_str_of(names[j]));
        }
        assert_true(shunt_str_is(nearest.best, cases[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_read_as_java_reads_them),
        cmocka_unit_test(text_is_ordered_and_hashed_by_utf16_unit),
        cmocka_unit_test(json_strings_stay_text),
        cmocka_unit_test(errors_gather_context_and_are_cut_between_characters),
        cmocka_unit_test(the_nearest_name_is_suggested_only_if_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
