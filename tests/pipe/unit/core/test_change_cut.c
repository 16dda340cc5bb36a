/* What is left of a deletion, a time to live or a template's statement for one pipe. */

#include "support/unit.h"

#include <stdio.h>

#include "common/base/random.h"
#include "pipe/core/change_cut.h"
#include "pipe/core/overlap.h"
#include "pipe/core/statement.h"

/* A rule that starts with '-' excludes, and one that then starts with '^' is a prefix. */
static shunt_pattern *make_rules(const char *rules)
{
    shunt_pattern *pattern = NULL;
    shunt_error err = {0};
    assert_ok(shunt_pattern_new(&pattern, &err), err);
    for (shunt_str rest = shunt_str_of(rules), one; shunt_str_split(&rest, ' ', &one);) {
        bool excludes = shunt_str_strip_prefix(&one, "-"), is_prefix = shunt_str_strip_prefix(&one, "^");
        shunt_pattern_rule rule = is_prefix ? (excludes ? SHUNT_PATTERN_EXCLUDE_PREFIX : SHUNT_PATTERN_INCLUDE_PREFIX)
                                            : (excludes ? SHUNT_PATTERN_EXCLUDE : SHUNT_PATTERN_INCLUDE);
        assert_ok(shunt_pattern_add(pattern, rule, one.ptr, one.len, &err), err);
    }
    return pattern;
}

/* The statements with "; " after each and without backquotes, then "partial" if it is. */
static void describe(const shunt_cut *cut, shunt_buf *out)
{
    shunt_buf sql = {0};
    for (size_t next = 0; !cut->is_empty && (sql.len == 0 || next < cut->change.paths.count);) {
        shunt_change_to_sql(&sql, &cut->change, &next);
        shunt_buf_puts(&sql, "; ");
    }
    for (size_t i = 0; i < sql.len; i++) {
        shunt_buf_append(out, &sql.data[i], sql.data[i] != '`');
    }
    shunt_buf_puts(out, cut->partial ? "partial" : "");
    shunt_buf_fini(&sql);
}

static void a_change_stays_within_its_pipe(void **state)
{
    static const struct {
        const char *statement, *rules, *from, *want;
    } cases[] = {
        {"DELETE FROM root.** WHERE time > 5", "root.a.**", NULL,
         "DELETE FROM root.a.** WHERE time >= 6 AND time <= 100; "},
        {"delete from root.a.d.s where (7>=time and time>=-5)", "root.**", NULL,
         "DELETE FROM root.a.d.s WHERE time >= 0 AND time <= 7; "},
        {"DELETE FROM root.** WHERE time = 101", "root.**", NULL, ""},
        {"DELETE TIMESERIES root.**", "root.**", "root", "DELETE TIMESERIES root.site.**; "},
        {"DELETE TIMESERIES root.*.d.s, root.b.d.t", "root.**", "root.a", "DELETE TIMESERIES root.site.d.s; "},
        {"DELETE TIMESERIES root.a.**", "root.**.t", NULL, "DELETE TIMESERIES root.a.t, root.a.**.t; "},
        {"DELETE TIMESERIES root.**", "^root.a.d", NULL, "DELETE TIMESERIES root.a.d*, root.a.d*.**; "},
        {"DELETE TIMESERIES root.**", "root.a.** root.b.** -root.b.**", NULL, "DELETE TIMESERIES root.a.**; "},
        {"DELETE TIMESERIES root.**", "root.a.** root.b.** -root.b.x.*", NULL, "DELETE TIMESERIES root.a.**; partial"},
        {"DELETE TIMESERIES root.a.s*", "root.a.*1", NULL, "partial"},
        {"DELETE DATABASE root.a", "root.a.**", NULL, "DELETE DATABASE root.a; "},
        {"DELETE DATABASE root.a", "root.a.d.**", NULL, "partial"},
        {"DROP DATABASE root.**", "root.**", "root", "partial"},
        {"SET TTL TO root.** 5", "root.a.** root.b.**", NULL, "SET TTL TO root.a.** 5; SET TTL TO root.b.** 5; "},
        {"SET TTL TO root.** INF", "root.**.t", NULL, "partial"},
        {"UNSET TTL TO root.a", "root.a.d.**", NULL, "partial"},
        {"ALTER TIMESERIES root.a.d.s ADD TAGS k=v", "root.a.**", "root.a",
         "ALTER TIMESERIES root.site.d.s ADD TAGS k=v; "},
        {"CREATE SCHEMA TEMPLATE t ALIGNED (a INT32)", "root.a.**", NULL,
         "CREATE DEVICE TEMPLATE t ALIGNED (a INT32); "},
        {"SET DEVICE TEMPLATE t TO root.a", "root.a.x.**", NULL, "SET DEVICE TEMPLATE t TO root.a.x; "},
        {"DEACTIVATE DEVICE TEMPLATE FROM root.*.d", "root.a.**", NULL, "DEACTIVATE DEVICE TEMPLATE FROM root.a.d; "},
        {"DEACTIVATE DEVICE TEMPLATE t FROM root.a.d", "root.a.d.s", NULL, "partial"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_statement statement;
        shunt_error err = {0};
        shunt_pattern *rules = make_rules(cases[i].rules);
        shunt_scope scope = {rules,
                             {0, 100},
                             .from = shunt_str_of(cases[i].from),
                             .to = shunt_str_of(cases[i].from != NULL ? "root.site" : NULL)};
        shunt_cut cut;
        shunt_buf got = {0};
        assert_int_equal(
            shunt_statement_parse(&statement, shunt_str_of(cases[i].statement), &(shunt_time_context){0}, &err),
            SHUNT_CODE_OK);
        assert_true(shunt_change_cut(&statement.record.change, &scope, &statement.arena, &cut));
        describe(&cut, &got);
        if (!shunt_str_is(shunt_buf_str(&got), cases[i].want)) {
            fail_msg("%s within %s gave %s", cases[i].statement, cases[i].rules, shunt_buf_str(&got).ptr);
        }
        shunt_buf_fini(&got);
        shunt_pattern_free(rules);
        shunt_statement_fini(&statement);
    }
}

static void append_random(shunt_buf *out, shunt_random *random, bool is_prefix)
{
    static const char *const nodes[] = {"a", "ab", "b", "`a~b`", "*", "**", "**", "a*", "*b", "*a*"};
    shunt_buf_puts(out, is_prefix ? "^root" : "root");
    for (uint64_t left = 1 + shunt_random_below(random, 3); left > 0; left--) {
        shunt_buf_printf(out, ".%s", nodes[shunt_random_below(random, is_prefix ? 4 : SHUNT_COUNT(nodes))]);
    }
}

static void check_each_series(const shunt_pattern *asked, const shunt_pattern *rules, const shunt_overlap *overlap,
                              const char *about)
{
    static const char *const nodes[] = {"a", "ab", "b", "ba", "`a~b`"};
    shunt_pattern *found = NULL;
    shunt_error err = {0};
    assert_ok(shunt_pattern_new(&found, &err), err);
    for (size_t i = 0; i < overlap->paths.count; i++) {
        assert_ok(shunt_pattern_add(found, SHUNT_PATTERN_INCLUDE, overlap->paths.items[i].ptr,
                                    overlap->paths.items[i].len, &err),
                  err);
    }
    for (size_t number = 0; number < 5 + 25 + 125; number++) {
        char device[64];
        int len = snprintf(device, sizeof device, "root");
        for (size_t rest = number + 1; rest > 0; rest = (rest - 1) / 5) {
            len += snprintf(device + len, sizeof device - (size_t)len, ".%s", nodes[(rest - 1) % 5]);
        }
        for (size_t i = 0; i < SHUNT_COUNT(nodes); i++) {
            bool in_both = shunt_pattern_matches(asked, device, (size_t)len, nodes[i], strlen(nodes[i])) &&
                           shunt_pattern_matches(rules, device, (size_t)len, nodes[i], strlen(nodes[i]));
            bool is_found = shunt_pattern_matches(found, device, (size_t)len, nodes[i], strlen(nodes[i]));
            if (is_found != in_both && (is_found || !overlap->partial)) {
                fail_msg("%s: %s.%s is %s", about, device, nodes[i], is_found ? "taken wrongly" : "missed");
            }
        }
    }
    shunt_pattern_free(found);
}

static void an_overlap_is_never_too_wide_and_is_whole_unless_it_says_so(void **state)
{
    (void)state;
    shunt_random random = {7};
    size_t whole = 0;
    for (int round = 0; round < 1500; round++) {
        shunt_buf text = {0};
        shunt_arena arena = {0};
        append_random(&text, &random, false);
        shunt_str path = shunt_arena_copy(&arena, shunt_buf_str(&text));
        for (uint64_t i = 0, count = 1 + shunt_random_below(&random, 3); i < count; i++) {
            shunt_buf_puts(&text, i > 0 && shunt_random_below(&random, 2) == 0 ? " -" : " ");
            append_random(&text, &random, shunt_random_below(&random, 4) == 0);
        }
        shunt_pattern *asked = make_rules(path.ptr), *rules = make_rules(shunt_buf_str(&text).ptr + path.len + 1);
        shunt_overlap overlap = {.arena = &arena};
        shunt_overlap_rules(&overlap, path, rules);
        check_each_series(asked, rules, &overlap, text.data);
        whole += !overlap.partial && overlap.paths.count > 0;
        shunt_pattern_free(asked);
        shunt_pattern_free(rules);
        shunt_buf_fini(&text);
        shunt_arena_fini(&arena);
    }
    assert_true(whole > 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_stays_within_its_pipe),
        cmocka_unit_test(an_overlap_is_never_too_wide_and_is_whole_unless_it_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
