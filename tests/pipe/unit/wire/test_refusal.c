#include "support/unit.h"

#include "pipe/wire/refusal.h"

static shunt_judgement judge(int code, const char *message)
{
    return shunt_judge(&(shunt_reply_status){code, shunt_str_of(message), false});
}

static void a_code_says_whether_to_wait_to_probe_or_to_set_aside(void **state)
{
    static const struct {
        int code;
        shunt_judgement judgement;
    } cases[] = {{200, SHUNT_ACCEPTED}, {600, SHUNT_PASSING},  {606, SHUNT_PASSING}, {301, SHUNT_DOUBTFUL},
                 {500, SHUNT_DOUBTFUL}, {803, SHUNT_DOUBTFUL}, {507, SHUNT_FINAL},   {516, SHUNT_FINAL}};
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        assert_int_equal(judge(cases[i].code, ""), cases[i].judgement);
    }
}

static void a_status_that_wraps_another_is_judged_by_the_inner_one(void **state)
{
    (void)state;
    assert_int_equal(
        judge(507, "org.apache.iotdb.commons.exception.MetadataException: TSStatus(code:600, message:read-only)"),
        SHUNT_PASSING);
    assert_int_equal(judge(507, "Failed: TSStatus(code:301, message:down)"), SHUNT_DOUBTFUL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_code_says_whether_to_wait_to_probe_or_to_set_aside),
                                       cmocka_unit_test(a_status_that_wraps_another_is_judged_by_the_inner_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
