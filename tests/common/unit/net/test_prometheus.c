#include "support/unit.h"

#include "common/net/prometheus.h"

static void a_label_stays_a_label(void **state)
{
    (void)state;
    shunt_buf out = {0};
    shunt_label labels[] = {{"a", SHUNT_STR("x\"} 1\n\\\xff")}, {"b", SHUNT_STR("")}, {0}};
    shunt_prometheus_sample(&out, "m", labels, 1700000000123.0);
    shunt_prometheus_single(&out, "n", "gauge", "Help.", 0.25);
    assert_string_equal(shunt_buf_str(&out).ptr, "m{a=\"x\\\"} 1\\n\\\\\xef\xbf\xbd\",b=\"\"} 1700000000123\n"
                                                 "# HELP n Help.\n# TYPE n gauge\nn 0.25\n");
    shunt_buf_fini(&out);
}

static void buckets_add_up(void **state)
{
    (void)state;
    shunt_histogram histogram = {0};
    shunt_histogram_add(&histogram, 100000);
    shunt_histogram_add(&histogram, 100001);
    shunt_histogram_add(&histogram, INT64_C(31000000000));
    shunt_buf out = {0};
    shunt_prometheus_histogram(&out, "t", NULL, &histogram);
    const char *text = shunt_buf_str(&out).ptr;
    assert_non_null(strstr(text, "t_bucket{le=\"0.0001\"} 1\nt_bucket{le=\"0.0003\"} 2\n"));
    assert_non_null(strstr(text, "{le=\"30\"} 2\nt_bucket{le=\"+Inf\"} 3\nt_sum 31.000200001\nt_count 3\n"));
    shunt_buf_fini(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_label_stays_a_label), cmocka_unit_test(buckets_add_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
