#include "support/unit.h"

#include "common/terminal/terminal.h"

static void a_name_cannot_forge_a_line_or_move_the_cursor(void **state)
{
    (void)state;
    char *text = NULL;
    size_t len = 0;
    FILE *out = open_memstream(&text, &len);
    shunt_term_print(out, SHUNT_BAD, "\n%s\n", "a\n\033[2J\xc2\x9b\xff é\n");
    fclose(out);
    assert_string_equal(text, "\na\\x0a\\x1b[2J\\u009b\\xff é\\x0a\n");
    free(text);
}

static void columns_line_up(void **state)
{
    (void)state;
    char *text = NULL;
    size_t len = 0;
    FILE *out = open_memstream(&text, &len);
    shunt_grid grid = {.align = "lrl", .indent = 1};
    shunt_grid_headings(&grid, "NAME\tN\tNOTE");
    shunt_grid_cell(&grid, SHUNT_GOOD, "表é");
    shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_term_count(1234567).text);
    shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", "");
    shunt_grid_print(&grid, out);
    fclose(out);
    assert_string_equal(text, " NAME          N  NOTE\n 表é   1,234,567\n");
    free(text);
}

static void figures_and_lists_are_short(void **state)
{
    static const char *const names[] = {"a", "b", "c", "d"};
    (void)state;
    assert_string_equal(shunt_term_count(999).text, "999");
    assert_string_equal(shunt_term_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(shunt_term_bytes(999).text, "999 B");
    assert_string_equal(shunt_term_bytes(999999).text, "1.00 MB");
    assert_string_equal(shunt_term_duration(18240000).text, "18.2 ms");
    shunt_buf list = {0};
    shunt_term_summarise(&list, names, 4, 2);
    assert_string_equal(shunt_buf_str(&list).ptr, "a, b and 2 more");
    shunt_buf_clear(&list);
    shunt_term_summarise(&list, names, 3, 2);
    assert_string_equal(shunt_buf_str(&list).ptr, "a, b, c");
    shunt_buf_fini(&list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_cannot_forge_a_line_or_move_the_cursor),
        cmocka_unit_test(columns_line_up),
        cmocka_unit_test(figures_and_lists_are_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
