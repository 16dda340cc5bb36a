/* IoTDB paths and patterns. The input is a series, and then a rule on each line, whose first byte gives its kind.
 * A canonical form must be stable, and a matcher must agree with its pattern. Words from: iotdb/path.c */
#include "fuzz/fuzz.h"
#include "pipe/model/path.h"
#include "shunt/event.h"

typedef shunt_code (*checker)(shunt_str *path, shunt_arena *arena, shunt_error *err);

static shunt_code check_measurement(shunt_str *name, shunt_arena *arena, shunt_error *err)
{
    (void)arena;
    return shunt_path_measurement(name, err);
}

static void check_canonical(checker check, shunt_str text, shunt_arena *arena)
{
    shunt_error err;
    shunt_str once = text;
    if (check(&once, arena, &err) == SHUNT_CODE_OK) {
        shunt_str twice = once;
        FUZZ_CHECK(once.len <= text.len);
        FUZZ_CHECK(check(&twice, arena, &err) == SHUNT_CODE_OK && shunt_str_equal(once, twice));
    }
}

static void check_quoting(shunt_str device, shunt_arena *arena)
{
    shunt_buf sql = {0};
    shunt_path_to_sql(&sql, device);
    shunt_str again = shunt_buf_str(&sql);
    FUZZ_CHECK(again.len > SHUNT_MAX_PATH_BYTES ||
               (shunt_path_device(&again, arena, NULL) == SHUNT_CODE_OK && shunt_str_equal(again, device)));
    shunt_buf_fini(&sql);
}

static void check_matcher(const shunt_pattern *pattern, shunt_str device, shunt_str name)
{
    shunt_buf names = {0};
    shunt_buf_be32(&names, (uint32_t)name.len);
    shunt_buf_append(&names, name.ptr, name.len);
    shunt_event *event;
    shunt_matcher *matcher;
    FUZZ_CHECK(shunt_event_new(&event, NULL) == SHUNT_OK);
    FUZZ_CHECK(shunt_event_add(event, device.ptr, device.len, (shunt_name_list){names.data, names.len}, NULL) ==
               SHUNT_OK);
    FUZZ_CHECK(shunt_event_finish(event, NULL) == SHUNT_OK);
    FUZZ_CHECK(shunt_matcher_new(&pattern, 1, 4096, &matcher, NULL) == SHUNT_OK);
    for (int remembered = 0; remembered < 2; remembered++) {
        const uint32_t *indexes;
        size_t count;
        FUZZ_CHECK(shunt_matcher_match(matcher, event, &indexes, &count, NULL) == SHUNT_OK);
        FUZZ_CHECK(count == shunt_pattern_matches(pattern, device.ptr, device.len, name.ptr, name.len));
    }
    shunt_matcher_free(matcher);
    shunt_event_free(event);
    shunt_buf_fini(&names);
}

bool fuzz_one(shunt_str input)
{
    shunt_arena arena = {0};
    shunt_error err;
    shunt_str series = fuzz_part(&input, '\n'), device, name;
    check_canonical(shunt_path_device, series, &arena);
    check_canonical(shunt_path_pattern, series, &arena);
    check_canonical(check_measurement, series, &arena);

    shunt_pattern *pattern;
    FUZZ_CHECK(shunt_pattern_new(&pattern, NULL) == SHUNT_OK);
    bool accepted = true;
    for (shunt_str rule; shunt_str_split(&input, '\n', &rule) && rule.len > 0;) {
        accepted &= shunt_pattern_add(pattern, rule.ptr[0] & 3, rule.ptr + 1, rule.len - 1, &err) == SHUNT_OK;
    }
    if (shunt_path_series(series, &arena, &device, &name, &err) == SHUNT_CODE_OK) {
        check_quoting(device, &arena);
        check_matcher(pattern, device, name);
    } else { /* the library takes any bytes for a device */
        check_matcher(pattern, series, SHUNT_STR("s"));
        accepted = false;
    }
    shunt_pattern_free(pattern);
    shunt_arena_fini(&arena);
    return accepted;
}
