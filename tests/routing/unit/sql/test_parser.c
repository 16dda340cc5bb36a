#include "support/unit.h"

#include "common/base/random.h"
#include "routing/sql/select.h"

static shunt_arena arena;
static shunt_buf text;

static int clean_up(void **state)
{
    (void)state;
    shunt_arena_fini(&arena);
    shunt_buf_fini(&text);
    return 0;
}

static const char *printed(const shunt_expr *expr)
{
    shunt_buf_clear(&text);
    shunt_expr_print(expr, &text);
    return shunt_buf_str(&text).ptr;
}

static void expressions_print_as_sql_that_reads_back(void **state)
{
    static const char *const cases[][2] = {
        {"a or b and not c = 1", "a OR b AND NOT (c = 1)"},
        {"(a or b) and c", "(a OR b) AND c"},
        {"1 + 2 * 3 - (4 - 5) % 6", "1 + 2 * 3 - (4 - 5) % 6"},
        {"a between 1 and 2 and b", "a BETWEEN 1 AND 2 AND b"},
        {"a not between symmetric 1+1 and 2", "NOT (a BETWEEN 1 + 1 AND 2)"},
        {"a not like 'x' or a ilike 'y' escape '!'", "NOT (a LIKE 'x') OR like(a, 'y', '!')"},
        {"a not in (1,'b') and a is not null", "a NOT IN (1, 'b') AND a IS NOT NULL"},
        {"a != - -5 and a<-(5) and a>-(2+3)", "a <> 5 AND a < -5 AND a > -(2 + 3)"},
        {"f(5., .5, 1e3, 1E-4, -0.0, 007)", "f(5, 0.5, 1000.0, 1.0E-4, 0.0, 7)"},
        {"f(-9223372036854775808, 99999999999999999999)", "f(-9223372036854775808, 7766279631452241919)"},
        {"f(1a, 0x10, $docId, é, \"a \"\"b\", \"date\", t.\"c\")",
         "f(1a, 0x10, $docId, é, \"a \"\"b\", \"date\", \"t.c\")"},
        {"f('it''s', 'a''''b', 'a''''''''b', '-- /*')", "f('it''s', 'a''b', 'a''''''b', '-- /*')"},
        {"f(X'0aff', N'x', _UTF8'y', E'\\x41\\102\\'', U&'\\00e9\\d83d\\de00')",
         "f('101011111111', 'x', 'y', 'AB''', 'é😀')"},
        {"f(DATE '2024-01-31', INTERVAL '1' DAY)", "f('2024-01-31', '1')"},
        {"REGEXP_LIKE(a, 'x') and Greater_Than(a, 1) and isNull(a)", "regexplike(a, 'x') AND a > 1 AND a IS NULL"},
        {"case a when 1 then 2 when 3, 4 then 5 end", "CASE WHEN a = 1 THEN 2 WHEN a IN (3, 4) THEN 5 ELSE NULL END"},
        {"cast(a as decimal(10, 2)) || cast(b as double precision)", "CAST(a AS DECIMAL) || CAST(b AS DOUBLE)"},
        {"count(distinct a) filter (where b) + count(*)", "distinctcount(a) FILTER (WHERE b) + count(*)"},
        {"trim(leading 'x' from a) = trim(b)", "TRIM(LEADING 'x' FROM a) = TRIM(BOTH ' ' FROM b)"},
        {"substring(a from 1 for 2) = position('x' in b)", "substring(a, 1, 2) = position('x', b)"},
        {"extract(year from a) = timestampadd(day, 1, b)", "extract('YEAR', a) = timestampadd('DAY', 1, b)"},
        {"array[1, 2] = a['k'] is not distinct from b", "isnotdistinctfrom(ARRAY[1, 2] = item(a, 'k'), b)"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_expr *expr, *again;
        shunt_error err;
        assert_ok(shunt_expr_parse(shunt_str_of(cases[i][0]), &arena, &expr, &err), err);
        assert_string_equal(printed(expr), cases[i][1]);
        assert_ok(shunt_expr_parse(shunt_str_of(cases[i][1]), &arena, &again, &err), err);
        assert_true(shunt_expr_equal(expr, again));
    }
}

static const char *const pasted[] = {
    "select * from t where a = 1",
    "\xef\xbb\xbfSELECT *\r\nFROM\xc2\xa0t\r\nWHERE a = 1;\r\n\r\n",
    "-- first\nSELECT /* FROM u */ * FROM t // WHERE b = 2\rWHERE a = 1 -- last",
    "SET a = 1; SET \"b\" = 'x';; SELECT t.* FROM \"t\" WHERE a=1; SET c = true",
    "EXPLAIN PLAN INCLUDING ALL ATTRIBUTES FOR SELECT a FROM t WHERE a = 1 OPTION(timeoutMs=5);",
    "(SELECT DISTINCT a b, c AS \"d\", e 'f' FROM t WHERE ((a = 1))) ORDER BY 1 DESC NULLS LAST LIMIT 10, 5",
    "SELECT sum(b) FILTER (WHERE a = 2) FROM t WHERE a = 1 GROUP BY c HAVING sum(b) > 3 LIMIT 1 OFFSET 2",
    "SELECT listagg(b, ',') WITHIN GROUP (ORDER BY b), day FROM t WHERE a = 1 OFFSET 2 ROWS FETCH NEXT 3 ROWS ONLY",
};

static void only_the_table_and_where_matter(void **state)
{
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(pasted); i++) {
        shunt_select select;
        shunt_error err;
        assert_ok(shunt_select_parse(shunt_str_of(pasted[i]), &arena, &select, &err), err);
        assert_true(shunt_str_is(select.table, "t"));
        assert_string_equal(printed(select.where), "a = 1");
    }
}

static void expect_error(shunt_str sql, shunt_status want, const char *says)
{
    shunt_select select;
    shunt_error err = {0};
    if (shunt_select_parse(sql, &arena, &select, &err) != want || strstr(err.message, says) == NULL) {
        fail_msg("%.*s: got \"%s\"", SHUNT_STR_ARG(sql), err.message);
    }
    shunt_arena_reset(&arena);
}

static void errors_name_the_place_and_the_cause(void **state)
{
    static const char *const invalid[][2] = {
        {"", "line 1, column 1: expected SELECT, found the end of the query"},
        {"DELETE FROM t", "column 1: expected SELECT, found DELETE"},
        {"SELECT * FROM", "column 14: expected the name of a table"},
        {"SELECT é,\r\n  'é' FROM t WHERE (a = 1", "line 2, column 26: expected )"},
        {"SELECT * FROM t WHERE a = 'open", "column 27: this string is never closed"},
        {"SELECT * FROM t /* open", "column 17: this comment is never closed"},
        {"SELECT * FROM t WHERE a == 1", "column 26: expected an expression, found ="},
        {"SELECT * FROM t WHERE a IN ()", "expected an expression, found )"},
        {"SELECT * FROM t WHERE timestamp > 5", "reserved word timestamp; if it is a name, write \"timestamp\""},
        {"SELECT * FROM t WHERE a = ‘x’", "column 27: found a curly quote"},
        {"SELECT `a` FROM t", "quotes a name with \""},
        {"SELECT * FROM t WHERE a = ?", "parameter's value"},
        {"SELECT * FROM my-table", "in double quotes"},
        {"SELECT X'0g' FROM t", "hexadecimal"},
        {"SELECT U&'\\12' FROM t", "malformed escape"},
        {"SET a = b; SELECT 1", "column 9: expected a number, TRUE, FALSE or a string"},
        {"SELECT * FROM t OPTION(a)", "expected key=value in OPTION, found 'a'"},
        {"SELECT 1; SELECT 2", "column 11: expected the end of the query"},
        {"\xff\xfeS", "not UTF-16"},
    };
    static const char *const unsupported[][2] = {
        {"SELECT * FROM t a LEFT JOIN u b ON a.k = b.k", "column 19: joins are not supported"},
        {"SELECT * FROM t, u", "joins"},
        {"SELECT * FROM (SELECT * FROM t)", "subqueries"},
        {"SELECT * FROM t WHERE a IN (SELECT b FROM u)", "column 29: subqueries"},
        {"SELECT * FROM t WHERE EXISTS (SELECT 1)", "subqueries"},
        {"WITH u AS (SELECT 1) SELECT * FROM u", "subqueries"},
        {"SELECT a FROM t UNION SELECT a FROM u", "UNION"},
        {"SELECT rank() OVER (ORDER BY a) FROM t", "window functions"},
        {"SELECT * FROM t WERE a = 1", "column 17: expected a clause such as WHERE, found WERE"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(invalid); i++) {
        expect_error(shunt_str_of(invalid[i][0]), SHUNT_ERR_INVALID, invalid[i][1]);
    }
    for (size_t i = 0; i < SHUNT_COUNT(unsupported); i++) {
        expect_error(shunt_str_of(unsupported[i][0]), SHUNT_ERR_UNSUPPORTED, unsupported[i][1]);
    }
    expect_error(SHUNT_STR("S\0E\0L\0"), SHUNT_ERR_INVALID, "expected SELECT");
    expect_error(SHUNT_STR("SELECT \0"), SHUNT_ERR_INVALID, "NUL byte");
}

static shunt_str repeated(const char *before, const char *core, const char *after, size_t times)
{
    shunt_buf_clear(&text);
    shunt_buf_puts(&text, "SELECT ");
    for (size_t i = 0; i <= 2 * times; i++) {
        shunt_buf_puts(&text, i < times ? before : i == times ? core : after);
    }
    return shunt_buf_str(&text);
}

static void limits_are_stated(void **state)
{
    static const char *const nestings[][3] = {
        {"a OR (", "a", ")"}, {"NOT ", "a", ""}, {"f(", "a", ")"}, {"- ", "a", ""}, {"", "a", "+1"}, {"", "a", "[1]"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(nestings); i++) {
        const char *const *parts = nestings[i];
        expect_error(repeated(parts[0], parts[1], parts[2], SHUNT_SQL_MAX_DEPTH), SHUNT_OK, "");
        expect_error(repeated(parts[0], parts[1], parts[2], SHUNT_SQL_MAX_DEPTH + 1), SHUNT_ERR_TOO_BIG, "500 levels");
    }
    expect_error(repeated("(", "a", ")", 100000), SHUNT_ERR_TOO_BIG, "500 levels");
    /* Each CASE doubles what a walk of the tree would visit. */
    expect_error(repeated("CASE ", "a", " WHEN 1 THEN 1 WHEN 2 THEN 2 END", 40), SHUNT_ERR_TOO_BIG, "limit of 2000000");

    char *huge = calloc(SHUNT_SQL_MAX_BYTES + 1, 1);
    assert_non_null(huge);
    expect_error((shunt_str){huge, SHUNT_SQL_MAX_BYTES + 1}, SHUNT_ERR_TOO_BIG, "limit of 33554432");
    free(huge);
}

/* Each text lies in a block of its own size, so that the sanitizer sees a read past its end. */
static void damaged_text_is_read_or_refused_with_a_place(void **state)
{
    static const char noise[] = "()'\"\\,.;*-/ 1eXU&[\xe2\x80\xc2";
    shunt_random random = {1};
    (void)state;
    for (int round = 0; round < 20000; round++) {
        shunt_str whole = shunt_str_of(pasted[shunt_random_below(&random, SHUNT_COUNT(pasted))]);
        size_t len = round % 2 == 0 ? whole.len : 1 + shunt_random_below(&random, (uint32_t)whole.len);
        char *sql = malloc(len);
        assert_non_null(sql);
        memcpy(sql, whole.ptr, len);
        for (uint32_t edits = shunt_random_below(&random, 4); edits > 0; edits--) {
            sql[shunt_random_below(&random, (uint32_t)len)] = noise[shunt_random_below(&random, sizeof noise)];
        }
        shunt_select select;
        shunt_error err;
        if (shunt_select_parse((shunt_str){sql, len}, &arena, &select, &err) == SHUNT_OK) {
            assert_true(select.items.count > 0 && strlen(printed(select.items.items[0])) > 0);
        } else {
            assert_memory_equal(err.message, "line ", 5);
        }
        free(sql);
        shunt_arena_reset(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_print_as_sql_that_reads_back),
        cmocka_unit_test(only_the_table_and_where_matter),
        cmocka_unit_test(errors_name_the_place_and_the_cause),
        cmocka_unit_test(limits_are_stated),
        cmocka_unit_test(damaged_text_is_read_or_refused_with_a_place),
    };
    return cmocka_run_group_tests(tests, NULL, clean_up);
}
