/* The processors, on inserts that are written as statements. */
#include <inttypes.h>
#include <stdio.h>

#include "support/unit.h"

#include "pipe/core/statement.h"
#include "pipe/processors/processor.h"
#include "pipe/sinks/row_json.h"
#include "support/failing_malloc.h"

static const shunt_time_context clock_ms = {SHUNT_PRECISION_MS, NULL, 0};

static shunt_status try_new(const char *attributes, shunt_processor **out, shunt_error *err)
{
    char text[512];
    snprintf(text, sizeof text, "CREATE PIPE p WITH PROCESSOR (%s) WITH SINK ()", attributes);
    shunt_statement statement;
    assert_int_equal(shunt_statement_parse(&statement, shunt_str_of(text), &clock_ms, err), SHUNT_CODE_OK);
    shunt_buf notes = {0};
    shunt_status status = shunt_processor_new(&statement.clauses[SHUNT_PROCESSOR], &clock_ms, &notes, out, err);
    shunt_buf_fini(&notes);
    shunt_statement_fini(&statement);
    return status;
}

static shunt_processor *make(const char *attributes)
{
    shunt_error err = {0};
    shunt_processor *processor = NULL;
    assert_ok(try_new(attributes, &processor, &err), err);
    return processor;
}

/* Writes each row as `device@time{"name":value} `. */
static shunt_status describe(void *context, const shunt_insert *insert, shunt_error *err)
{
    shunt_row_printer printer = {0};
    shunt_buf row = {0};
    for (size_t i = 0; i < insert->count; i++) {
        shunt_entry checked = insert->entries[i];
        assert_int_equal(shunt_entry_check(&checked, SHUNT_PRECISION_NS, err), SHUNT_CODE_OK);
        assert_int_equal(checked.points, insert->entries[i].points);
        assert_int_equal(checked.form, insert->entries[i].form);
        assert_true(shunt_row_printer_open(&printer, &checked));
        while (shunt_rows_next(&printer.rows)) {
            row.len = 0;
            assert_true(shunt_row_print(&printer, &row));
            shunt_buf_printf(context, "%.*s@%" PRId64 "%s ", SHUNT_STR_ARG(checked.device), printer.rows.time,
                             strchr(shunt_buf_str(&row).ptr + 1, '{'));
        }
    }
    shunt_buf_fini(&row);
    shunt_row_printer_fini(&printer);
    return SHUNT_OK;
}

static shunt_status feed(shunt_processor *processor, const char *rows, shunt_buf *out, uint64_t *skipped,
                         shunt_error *err)
{
    char text[512];
    snprintf(text, sizeof text, "INSERT INTO %s", rows);
    shunt_statement statement;
    assert_int_equal(shunt_statement_parse(&statement, shunt_str_of(text), &clock_ms, err), SHUNT_CODE_OK);
    shunt_status status =
        shunt_processor_run(processor, &statement.record.insert, (shunt_outlet){describe, out}, skipped, err);
    shunt_statement_fini(&statement);
    return status;
}

static void restart(shunt_processor **processor, const char *attributes)
{
    shunt_error err = {0};
    shunt_buf saved = {0};
    shunt_processor_save(*processor, &saved);
    shunt_processor_free(*processor);
    *processor = make(attributes);
    assert_ok(shunt_processor_load(*processor, shunt_buf_str(&saved), &err), err);
    shunt_buf_fini(&saved);
}

#define TUMBLING "'processor'='tumbling-time-sampling-processor','tumbling-time.interval-seconds'='1'"
#define CHANGING "'processor'='changing-value-sampling-processor',"
#define DOOR "'processor'='sdt-sampling-processor',"
#define AGGREGATE "'processor'='aggregate-processor','sliding.seconds'='1',"

static void each_rule_holds_with_and_without_restarts(void **state)
{
    static const struct {
        const char *attributes, *inserts[3], *want;
        uint64_t skipped;
    } cases[] = {
        {TUMBLING,
         {"root.d(time,a,b) VALUES (0,1,null),(500,2,3)", "root.d(time,a,b) VALUES (999,4,5),(1000,6,7),(1500,8,9)",
          "root.d(time,a) VALUES (0,1)"},
         "root.d@0{\"a\":1.0} root.d@500{\"a\":2.0,\"b\":3.0} root.d@1000{\"a\":6.0,\"b\":7.0} root.d@0{\"a\":1.0} ",
         0},
        {CHANGING "'changing-value.compression-deviation'='0.5'",
         {"root.d(time,a,s) VALUES (1,1,'x'),(2,1.5,'x')", "root.d(time,a,s) VALUES (3,1.6,'x'),(4,1.6,'y')"},
         "root.d@1{\"a\":1.0,\"s\":\"x\"} root.d@3{\"a\":1.6} root.d@4{\"s\":\"y\"} ",
         0},
        {CHANGING "'changing-value.min-time-interval'='1','changing-value.max-time-interval'='5'",
         {"root.d(time,a) VALUES (0,1),(1,2),(2,1)", "root.d(time,a) VALUES (4,1),(5,1),(7,3)"},
         "root.d@0{\"a\":1.0} root.d@5{\"a\":1.0} root.d@7{\"a\":3.0} ",
         0},
        {CHANGING "", /* a NaN does not hide what follows it */
         {"root.d(time,a) VALUES (1,NaN),(2,NaN)", "root.d(time,a) VALUES (3,1),(4,NaN)"},
         "root.d@1{\"a\":\"NaN\"} root.d@3{\"a\":1.0} root.d@4{\"a\":\"NaN\"} ",
         0},
        {DOOR "'sdt.compression-deviation'='0.5'",
         {"root.d(time,a) VALUES (0,0),(1,1),(2,2)", "root.d(time,a) VALUES (3,3),(4,9)"},
         "root.d@0{\"a\":0.0} root.d@4{\"a\":9.0} ",
         0},
        {AGGREGATE "'operators'='avg, MAX','output.measurements'='mean','sliding.boundary-time'='100'",
         {"root.a.d(time,x,s) VALUES (99,7,'t'),(100,1,null)", "root.a.d(time,x) VALUES (1099,3),(5100,9),(1050,2)"},
         "root.a.d.x@100{\"mean\":2.0,\"max\":3.0} ",
         3},
        {AGGREGATE "'operators'='min','output.database'='root.out','path-prefix.to'='root.s1'",
         {"root.a.d(time,`a.b`) VALUES (0,1),(1000,2)"},
         "root.s1.out.d.`a.b`@0{\"min\":1.0} ",
         0},
        {"'path-prefix.from'='root.`a`','path-prefix.to'='root.fleet.s1'",
         {"root.a(time,x) VALUES (1,1)", "root.ab(time,x) VALUES (1,1)", "root.a.d(time,x) VALUES (1,1)"},
         "root.fleet.s1@1{\"x\":1.0} root.ab@1{\"x\":1.0} root.fleet.s1.d@1{\"x\":1.0} ",
         0},
    };
    (void)state;
    for (size_t i = 0; i < 2 * SHUNT_COUNT(cases); i++) {
        shunt_error err = {0};
        shunt_buf out = {0};
        uint64_t skipped = 0;
        shunt_processor *processor = make(cases[i / 2].attributes);
        for (size_t j = 0; j < 3 && cases[i / 2].inserts[j] != NULL; j++) {
            assert_ok(feed(processor, cases[i / 2].inserts[j], &out, &skipped, &err), err);
            if (i % 2 == 1) {
                restart(&processor, cases[i / 2].attributes);
            }
        }
        assert_string_equal(shunt_buf_str(&out).ptr, cases[i / 2].want);
        assert_int_equal(skipped, cases[i / 2].skipped);
        shunt_buf_fini(&out);
        shunt_processor_free(processor);
    }
}

static void bad_attributes_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"'processor'='count-point-processor'", "there are do-nothing-processor, tumbling"},
        {"'path-prefix.from'='root.a'", "needs 'path-prefix.to'"},
        {"'path-prefix.to'='site1'", "'path-prefix.to': site1 is not a legal path"},
        {DOOR "'sdt.compression-deviation'='0,5'", "a number that is 0 or more, not '0,5'"},
        {DOOR "'sdt.compression-deviation'='-1'", "0 or more"},
        {DOOR "'sdt.min-time-interval'='9','sdt.max-time-interval'='8'", "from 9 to"},
        {DOOR "'sdt.compression-deviaton'='1'", "did you mean 'sdt.compression-deviation'"},
        {TUMBLING ",'tumbling-time.interval-seconds'='0'", "from 1 to"},
        {AGGREGATE "", "needs 'operators'"},
        {AGGREGATE "'operators'='sum'", "no operator 'sum'"},
        {AGGREGATE "'operators'='avg,avg'", "avg is given twice"},
        {AGGREGATE "'operators'='avg','output.measurements'='a,b'", "more names than"},
        {AGGREGATE "'operators'='avg','sliding.boundary-time'='noon'", "not 'noon'"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_error err = {0};
        shunt_processor *processor = NULL;
        if (try_new(cases[i][0], &processor, &err) == SHUNT_OK || strstr(err.message, cases[i][1]) == NULL) {
            fail_msg("%s: \"%s\"", cases[i][0], err.message);
        }
    }
}

static void no_window_is_emitted_twice(void **state)
{
    (void)state;
    shunt_error err = {0};
    shunt_buf out = {0};
    uint64_t skipped = 0;
    shunt_processor *processor = make(AGGREGATE "'operators'='max','output.max-delay-seconds'='2'");
    assert_int_equal(shunt_processor_idle_ms(processor), -1);
    assert_ok(feed(processor, "root.d(time,x) VALUES (1,5)", &out, &skipped, &err), err);
    assert_int_equal(shunt_processor_idle_ms(processor), 2000);
    assert_ok(shunt_processor_drain(processor, (shunt_outlet){describe, &out}, &err), err);
    assert_int_equal(shunt_processor_idle_ms(processor), -1);
    assert_ok(feed(processor, "root.d(time,x) VALUES (999,1),(1000,2)", &out, &skipped, &err), err);
    restart(&processor, AGGREGATE "'operators'='min','sliding.seconds'='10'");
    assert_ok(feed(processor, "root.d(time,x) VALUES (2500,3),(10000,4)", &out, &skipped, &err), err);
    assert_string_equal(shunt_buf_str(&out).ptr,
                        "root.d.x@0{\"max\":5.0} root.d.x@1000{\"min\":2.0} root.d.x@2000{\"min\":3.0} ");
    assert_int_equal(skipped, 1);
    shunt_buf_fini(&out);
    shunt_processor_free(processor);
}

static shunt_status feed_devices(shunt_processor *processor, int count, int step_ms, shunt_buf *out, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    uint64_t skipped = 0;
    for (int i = 0; i < count && status == SHUNT_OK; i++) {
        char rows[64];
        snprintf(rows, sizeof rows, "root.d%d(time,x) VALUES (%d,1)", i, i * step_ms);
        status = feed(processor, rows, out, &skipped, err);
    }
    assert_int_equal(skipped, 0);
    return status;
}

static size_t count_rows(shunt_buf *out)
{
    size_t count = 0;
    for (size_t at = 0; at < out->len; at++) {
        count += out->data[at] == '@';
    }
    return count;
}

static void state_is_bounded_and_loses_no_window(void **state)
{
    (void)state;
    shunt_error err = {0};
    shunt_buf out = {0};
    shunt_processor *processor = make(TUMBLING ",'down-sampling.memory-limit-in-bytes'='4096'");
    assert_ok(feed_devices(processor, 500, 0, &out, &err), err);
    assert_in_range(shunt_processor_state_bytes(processor), 3000, 4096);
    restart(&processor, AGGREGATE "'operators'='avg','memory-limit-in-bytes'='4096'");
    out.len = 0;
    assert_ok(feed_devices(processor, 500, 1000, &out, &err), err);
    assert_in_range(shunt_processor_state_bytes(processor), 3000, 4096);
    assert_ok(shunt_processor_drain(processor, (shunt_outlet){describe, &out}, &err), err);
    uint64_t skipped = 0;
    assert_ok(feed(processor, "root.d0(time,x) VALUES (1,9),(600000,9)", &out, &skipped, &err), err);
    assert_int_equal(skipped, 1);
    assert_int_equal(count_rows(&out), 500);

    assert_ok(shunt_processor_load(processor, (shunt_str){0}, &err), err);
    assert_int_equal(feed_devices(processor, 500, 0, &out, &err), SHUNT_ERR_TOO_BIG);
    assert_non_null(strstr(err.message, "'memory-limit-in-bytes' (4096)"));
    shunt_buf_fini(&out);
    shunt_processor_free(processor);
}

static void a_cut_state_is_refused(void **state)
{
    (void)state;
    shunt_error err = {0};
    shunt_buf out = {0}, saved = {0};
    shunt_processor *processor = make(AGGREGATE "'operators'='avg'");
    assert_ok(feed_devices(processor, 2, 0, &out, &err), err);
    shunt_processor_save(processor, &saved);
    for (size_t len = 1; len < saved.len; len++) {
        assert_int_equal(shunt_processor_load(processor, (shunt_str){saved.data, len}, &err), SHUNT_ERR_CORRUPT);
    }
    saved.data[0]++;
    assert_int_equal(shunt_processor_load(processor, shunt_buf_str(&saved), &err), SHUNT_ERR_UNSUPPORTED);
    shunt_buf_fini(&saved);
    shunt_processor_free(processor);
}

static void schema_requests_follow_the_rows(void **state)
{
    static const char *const cases[][3] = {
        {"'path-prefix.to'='root.s1'", "CREATE TIMESERIES root.a.d.x INT32", "root.s1.a.d"},
        {"'path-prefix.to'='root.s1'", "CREATE DATABASE root.a", NULL},
        {"'path-prefix.from'='root.b','path-prefix.to'='root.s1'", "CREATE DATABASE root.a", "root.a"},
        {AGGREGATE "'operators'='avg'", "CREATE TIMESERIES root.a.d.x INT32", NULL},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        shunt_error err = {0};
        shunt_statement statement;
        shunt_processor *processor = make(cases[i][0]);
        assert_int_equal(shunt_statement_parse(&statement, shunt_str_of(cases[i][1]), &clock_ms, &err), SHUNT_CODE_OK);
        shunt_creation *creation = &statement.record.creation;
        assert_ok(shunt_processor_adapt(processor, creation, &err), err);
        assert_int_equal(creation->count, cases[i][2] != NULL);
        assert_true(cases[i][2] == NULL || shunt_str_is(creation->items[0].path, cases[i][2]));
        shunt_statement_fini(&statement);
        shunt_processor_free(processor);
    }
}

static shunt_status count_points(void *context, const shunt_insert *insert, shunt_error *err)
{
    (void)err;
    assert_in_range(insert->count, 1, 4096);
    *(uint64_t *)context += insert->points;
    return SHUNT_OK;
}

/* A tablet of one column whose values are the same bytes as its times, which count seconds. */
static void a_large_tablet_comes_out_in_pieces_or_fails_for_memory(void **state)
{
    enum { ROWS = 10000 };
    (void)state;
    shunt_buf bytes = {0};
    for (uint64_t row = 0; row < ROWS; row++) {
        shunt_buf_be64(&bytes, row * 1000);
    }
    shunt_entry tablet = {.device = SHUNT_STR("root.d"),
                          .names = {SHUNT_STR("\0\0\0\1x"), 1},
                          .values = shunt_buf_str(&bytes),
                          .times = bytes.data,
                          .types = "\2",
                          .rows = ROWS,
                          .points = ROWS,
                          .form = SHUNT_FORM_TABLET};
    shunt_insert insert = {.entries = &tablet, .count = 1, .points = ROWS};
    shunt_status status = SHUNT_ERR_NO_MEMORY;
    for (size_t nth = 1; status != SHUNT_OK; nth++) {
        shunt_processor *processor = make(AGGREGATE "'operators'='peak','output.database'='root.out'");
        uint64_t points = 0, skipped = 0;
        fail_allocation(nth);
        status = shunt_processor_run(processor, &insert, (shunt_outlet){count_points, &points}, &skipped, NULL);
        assert_int_equal(stop_failing_allocations(), status != SHUNT_OK);
        assert_true(status == SHUNT_OK ? points == ROWS - 1 : status == SHUNT_ERR_NO_MEMORY);
        shunt_processor_free(processor);
    }
    shunt_buf_fini(&bytes);
}

static void floats_are_compared_as_they_are_printed(void **state)
{
    (void)state;
    shunt_error err = {0};
    shunt_buf times = {0}, values = {0}, out = {0};
    static const float numbers[] = {20.1F, 20.2F, 20.3F};
    for (size_t i = 0; i < SHUNT_COUNT(numbers); i++) {
        shunt_buf_be64(&times, i);
        shunt_buf_float(&values, numbers[i]);
    }
    shunt_entry tablet = {.device = SHUNT_STR("root.d"),
                          .names = {SHUNT_STR("\0\0\0\1x"), 1},
                          .values = shunt_buf_str(&values),
                          .times = times.data,
                          .types = "\3",
                          .rows = 3,
                          .points = 3,
                          .form = SHUNT_FORM_TABLET};
    shunt_processor *processor = make(CHANGING "'changing-value.compression-deviation'='0.1'");
    assert_ok(shunt_processor_run(processor, &(shunt_insert){.entries = &tablet, .count = 1},
                                  (shunt_outlet){describe, &out}, &(uint64_t){0}, &err),
              err);
    assert_string_equal(shunt_buf_str(&out).ptr, "root.d@0{\"x\":20.1} root.d@2{\"x\":20.3} ");
    shunt_processor_free(processor);
    shunt_buf_fini(&times);
    shunt_buf_fini(&values);
    shunt_buf_fini(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_holds_with_and_without_restarts),
        cmocka_unit_test(bad_attributes_are_named),
        cmocka_unit_test(no_window_is_emitted_twice),
        cmocka_unit_test(state_is_bounded_and_loses_no_window),
        cmocka_unit_test(a_cut_state_is_refused),
        cmocka_unit_test(schema_requests_follow_the_rows),
        cmocka_unit_test(a_large_tablet_comes_out_in_pieces_or_fails_for_memory),
        cmocka_unit_test(floats_are_compared_as_they_are_printed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
