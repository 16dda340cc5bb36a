/* Patterns, the matcher, the counter and the filter, each against a plain matcher that looks at one point at a time. */
#include "support/unit.h"

#include <fnmatch.h>
#include <stdio.h>

#include "common/base/random.h"
#include "pipe/core/point_counter.h"
#include "pipe/core/record.h"
#include "pipe/core/row_filter.h"

enum { PIPES = 5, MAX_RULES = 3, PATH_BYTES = 96, MAX_ENTRIES = 6, MAX_ROWS = 12, TIMES = 10 };

static const char *const nodes[] = {"a", "b", "ab", "ba"};
static const char *const wild_nodes[] = {"a", "b", "ab", "*", "*", "**", "**", "a*", "*a", "*b*"};

typedef struct plain_pipe {
    shunt_pattern_rule rules[MAX_RULES];
    char texts[MAX_RULES][PATH_BYTES];
    size_t count;
    shunt_span times;
    shunt_pattern *pattern;
} plain_pipe;

static bool plain_wildcards(shunt_str pattern, shunt_str path)
{
    shunt_str pattern_rest = pattern, wanted, node;
    if (!shunt_str_split(&pattern_rest, '.', &wanted) || !shunt_str_split(&path, '.', &node)) {
        return pattern.ptr == NULL && path.ptr == NULL;
    }
    char glob[PATH_BYTES], text[PATH_BYTES];
    snprintf(glob, sizeof glob, "%.*s", SHUNT_STR_ARG(wanted));
    snprintf(text, sizeof text, "%.*s", SHUNT_STR_ARG(node));
    return (fnmatch(glob, text, 0) == 0 && plain_wildcards(pattern_rest, path)) ||
           (shunt_str_is(wanted, "**") && plain_wildcards(pattern, path));
}

static bool plain_matches(const plain_pipe *pipe, shunt_str device, shunt_str name)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "%.*s.%.*s", SHUNT_STR_ARG(device), SHUNT_STR_ARG(name));
    bool found[2] = {false, false}; /* by an inclusion, by an exclusion */
    for (size_t i = 0; i < pipe->count; i++) {
        found[pipe->rules[i] % 2] |= pipe->rules[i] >= SHUNT_PATTERN_INCLUDE_PREFIX
                                         ? strncmp(path, pipe->texts[i], strlen(pipe->texts[i])) == 0
                                         : plain_wildcards(shunt_str_of(pipe->texts[i]), shunt_str_of(path));
    }
    return found[0] && !found[1];
}

static size_t make_path(shunt_random *random, const char *const *choices, uint32_t count, char *out)
{
    int len = snprintf(out, PATH_BYTES, "root");
    for (uint32_t depth = 1 + shunt_random_below(random, 3); depth > 0; depth--) {
        len += snprintf(out + len, PATH_BYTES - (size_t)len, ".%s", choices[shunt_random_below(random, count)]);
    }
    return (size_t)len;
}

static void make_pipe(shunt_random *random, plain_pipe *pipe)
{
    *pipe = (plain_pipe){.count = 1 + shunt_random_below(random, MAX_RULES), .times = SHUNT_ALL_TIME};
    if (shunt_random_below(random, 3) == 0) {
        pipe->times = (shunt_span){shunt_random_below(random, TIMES), shunt_random_below(random, TIMES)};
    }
    shunt_error err = {0};
    assert_ok(shunt_pattern_new(&pipe->pattern, &err), err);
    for (size_t i = 0; i < pipe->count; i++) {
        bool prefix = shunt_random_below(random, 4) == 0;
        pipe->rules[i] = (prefix ? SHUNT_PATTERN_INCLUDE_PREFIX : 0) + (i > 0 ? shunt_random_below(random, 2) : 0);
        size_t len = prefix
                         ? make_path(random, nodes, SHUNT_COUNT(nodes), pipe->texts[i]) - shunt_random_below(random, 3)
                         : make_path(random, wild_nodes, SHUNT_COUNT(wild_nodes), pipe->texts[i]);
        pipe->texts[i][len] = '\0';
        assert_ok(shunt_pattern_add(pipe->pattern, pipe->rules[i], pipe->texts[i], len, &err), err);
    }
}

static shunt_str keep(shunt_insert *insert, shunt_buf *built)
{
    shunt_str kept = shunt_arena_copy(&insert->arena, shunt_buf_str(built));
    shunt_buf_fini(built);
    return kept;
}

/* Even columns are INT32 and odd ones TEXT, and any value may be null. */
static void make_values(shunt_random *random, shunt_insert *insert, shunt_entry *entry)
{
    bool tablet = entry->form == SHUNT_FORM_TABLET, has_nulls = shunt_random_below(random, 2) == 0;
    shunt_buf values = {0}, times = {0}, types = {0};
    for (uint32_t column = 0; column < entry->names.count; column++) {
        shunt_type type = column % 2 == 0 ? SHUNT_TYPE_INT32 : SHUNT_TYPE_TEXT;
        shunt_buf_u8(&types, type);
        type = !tablet && has_nulls && shunt_random_below(random, 3) == 0 ? SHUNT_TYPE_NULL : type;
        shunt_buf_put(&values, &(uint8_t){type}, !tablet);
        for (uint32_t row = 0; row < entry->rows && type != SHUNT_TYPE_NULL; row++) {
            uint32_t number = shunt_random_below(random, 5);
            shunt_buf_be32(&values, number);
            shunt_buf_put(&values, "text", type == SHUNT_TYPE_TEXT ? number : 0);
        }
    }
    for (uint32_t column = 0; tablet && has_nulls && column < entry->names.count; column++) {
        bool has_bitmap = shunt_random_below(random, 2) == 0;
        shunt_buf_u8(&values, has_bitmap);
        shunt_buf_put(&values, &(uint64_t){shunt_random_next(random)}, has_bitmap ? entry->rows / 8 + 1 : 0);
    }
    for (uint32_t row = 0; row < entry->rows; row++) {
        shunt_buf_be64(&times, shunt_random_below(random, TIMES));
    }
    entry->values = keep(insert, &values);
    entry->times = keep(insert, &times).ptr;
    entry->types = keep(insert, &types).ptr;
}

static void make_insert(shunt_random *random, shunt_insert *insert)
{
    shunt_insert_reset(insert);
    for (uint32_t left = 1 + shunt_random_below(random, MAX_ENTRIES); left > 0; left--) {
        char device[PATH_BYTES];
        shunt_entry entry = {.rows = 1, .time = shunt_random_below(random, TIMES)};
        entry.device = shunt_arena_copy(&insert->arena, (shunt_str){device, make_path(random, nodes, 2, device)});
        shunt_buf names = {0};
        for (size_t i = 0; i < SHUNT_COUNT(nodes); i++) {
            if (shunt_random_below(random, 3) > 0) {
                shunt_buf_sized(&names, shunt_str_of(nodes[i]));
                entry.names.count++;
            }
        }
        entry.names.packed = keep(insert, &names);
        if (insert->count > 0 && shunt_random_below(random, 2) == 0) {
            entry.names = insert->entries[shunt_random_below(random, (uint32_t)insert->count)].names;
        }
        if (shunt_random_below(random, 2) == 0) {
            entry.form = SHUNT_FORM_TABLET;
            entry.rows = 1 + shunt_random_below(random, MAX_ROWS);
        }
        make_values(random, insert, &entry);
        assert_int_equal(shunt_entry_check(&entry, SHUNT_PRECISION_MS, NULL), SHUNT_CODE_OK);
        assert_true(shunt_insert_add(insert, &entry));
    }
}

/* Lists the points that one of the pipes wants, or all if there are none, and returns how many those are. */
static uint64_t list_points(const shunt_insert *insert, const plain_pipe *pipes, size_t count, shunt_buf *out)
{
    uint64_t points = 0;
    shunt_rows rows = {0};
    shunt_buf_clear(out);
    for (const shunt_entry *entry = insert->entries; entry < insert->entries + insert->count; entry++) {
        assert_true(shunt_rows_open(&rows, entry));
        while (shunt_rows_next(&rows)) {
            for (const shunt_cell *cell = rows.cells; cell < rows.cells + rows.count; cell++) {
                bool wanted = count == 0;
                for (size_t i = 0; i < count && !wanted; i++) {
                    wanted = shunt_span_holds(pipes[i].times, rows.time) &&
                             plain_matches(&pipes[i], entry->device, cell->name);
                }
                if (wanted && cell->value.type != SHUNT_TYPE_NULL) {
                    shunt_buf_sized(out, entry->device);
                    shunt_buf_sized(out, cell->name);
                    shunt_buf_be64(out, (uint64_t)rows.time);
                    shunt_value_write(out, cell->value);
                    points++;
                }
            }
        }
    }
    shunt_rows_fini(&rows);
    return points;
}

static void check_matcher(shunt_matcher *matcher, shunt_event *event, const plain_pipe *pipes,
                          const shunt_insert *insert)
{
    unsigned wanted = 0, found = 0;
    for (const shunt_entry *entry = insert->entries; entry < insert->entries + insert->count; entry++) {
        for (shunt_reader names = shunt_reader_over(entry->names.packed); names.left > 0;) {
            shunt_str name = shunt_reader_sized(&names);
            for (size_t i = 0; i < PIPES; i++) {
                bool matches = plain_matches(&pipes[i], entry->device, name);
                assert_int_equal(
                    shunt_pattern_matches(pipes[i].pattern, entry->device.ptr, entry->device.len, name.ptr, name.len),
                    matches);
                wanted |= (unsigned)matches << i;
            }
        }
    }
    const uint32_t *indexes = NULL;
    size_t count = 0;
    assert_int_equal(shunt_event_build(event, insert, NULL), SHUNT_OK);
    assert_int_equal(shunt_matcher_match(matcher, event, &indexes, &count, NULL), SHUNT_OK);
    for (size_t i = 0; i < count; i++) {
        found += 1U << indexes[i];
    }
    assert_int_equal(found, wanted);
}

/* What the write path counts for each pipe is what its worker later cuts from the record. */
static void check_counter(shunt_point_counter *counter, const plain_pipe *pipes, const shunt_insert *insert)
{
    shunt_shares shares;
    shunt_buf payload = {0}, wanted = {0}, got = {0};
    shunt_record record = {0};
    uint64_t counted[PIPES] = {0};
    assert_int_equal(shunt_point_counter_count(counter, insert, &shares, NULL), SHUNT_OK);
    assert_int_equal(shares.unwanted, insert->points - list_points(insert, pipes, PIPES, &wanted));
    for (size_t i = 0; i < shares.count; i++) {
        counted[shares.pipes[i]] = shares.points[shares.pipes[i]];
    }
    shunt_record_write_insert(&payload, insert);
    for (size_t i = 0; i < PIPES; i++) {
        shunt_row_filter filter = {.pattern = pipes[i].pattern};
        assert_int_equal(shunt_record_read(&record, shunt_buf_str(&payload), NULL), SHUNT_OK);
        assert_true(shunt_row_filter_apply(&filter, pipes[i].times, &record.insert));
        assert_int_equal(counted[i], list_points(insert, &pipes[i], 1, &wanted));
        assert_int_equal(record.insert.points, list_points(&record.insert, NULL, 0, &got));
        assert_true(shunt_str_equal(shunt_buf_str(&got), shunt_buf_str(&wanted)));
        shunt_row_filter_fini(&filter);
    }
    shunt_record_fini(&record);
    shunt_buf_fini(&payload);
    shunt_buf_fini(&wanted);
    shunt_buf_fini(&got);
}

static void matching_counting_and_cutting_equal_a_plain_matcher(void **state)
{
    (void)state;
    shunt_random random = {11};
    shunt_insert insert = {0};
    shunt_event *event = NULL;
    assert_int_equal(shunt_event_new(&event, NULL), SHUNT_OK);
    for (size_t round = 0; round < 150; round++) {
        plain_pipe pipes[PIPES];
        const shunt_pattern *patterns[PIPES];
        shunt_interest interests[PIPES];
        for (size_t i = 0; i < PIPES; i++) {
            make_pipe(&random, &pipes[i]);
            patterns[i] = pipes[i].pattern;
            interests[i] = (shunt_interest){pipes[i].pattern, pipes[i].times};
        }
        shunt_matcher *matcher = NULL;
        shunt_point_counter *counter = NULL;
        assert_int_equal(shunt_matcher_new(patterns, PIPES, round * 10, &matcher, NULL), SHUNT_OK); /* often full */
        assert_int_equal(shunt_point_counter_new(interests, PIPES, &counter, NULL), SHUNT_OK);
        for (int i = 0; i < 8; i++) {
            make_insert(&random, &insert);
            check_matcher(matcher, event, pipes, &insert);
            check_counter(counter, pipes, &insert);
        }
        shunt_matcher_free(matcher);
        shunt_point_counter_free(counter);
        for (size_t i = 0; i < PIPES; i++) {
            shunt_pattern_free(pipes[i].pattern);
        }
    }
    shunt_event_free(event);
    shunt_insert_fini(&insert);
}

static void backquotes_hide_dots_and_stars(void **state)
{
    static const struct {
        const char *pattern, *device, *name;
        bool matches;
    } cases[] = {
        {"root.*.s", "root.`a.b`", "s", true},  {"root.*.*.s", "root.`a.b`", "s", false},
        {"root.`a*`.s", "root.ab", "s", false}, {"root.`a*`.s", "root.`a*`", "s", true},
        {"root.`a`.`s`", "root.a", "s", true},  {"root.**.`1.5`", "root.a.b", "`1.5`", true},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_pattern *pattern = NULL;
        shunt_error err = {0};
        assert_ok(shunt_pattern_new(&pattern, &err), err);
        assert_ok(shunt_pattern_add(pattern, SHUNT_PATTERN_INCLUDE, cases[i].pattern, strlen(cases[i].pattern), &err),
                  err);
        if (shunt_pattern_matches(pattern, cases[i].device, strlen(cases[i].device), cases[i].name,
                                  strlen(cases[i].name)) != cases[i].matches) {
            fail_msg("%s on %s.%s", cases[i].pattern, cases[i].device, cases[i].name);
        }
        shunt_pattern_free(pattern);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matching_counting_and_cutting_equal_a_plain_matcher),
        cmocka_unit_test(backquotes_hide_dots_and_stars),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
