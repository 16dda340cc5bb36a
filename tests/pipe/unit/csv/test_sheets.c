/* CSV files as people save them, and the rows or the message that each gives. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/unit.h"

#include "common/base/random.h"
#include "pipe/import/reader.h"
#include "pipe/sinks/row_json.h"

static void describe(const shunt_insert *insert, shunt_buf *out)
{
    shunt_row_printer printer = {0};
    shunt_buf row = {0};
    for (size_t i = 0; i < insert->count; i++) {
        shunt_entry entry = insert->entries[i];
        shunt_error err = {0};
        assert_int_equal(shunt_entry_check(&entry, SHUNT_PRECISION_MS, &err), SHUNT_CODE_OK);
        assert_int_equal(entry.points, entry.names.count);
        assert_true(shunt_row_printer_open(&printer, &entry) && shunt_rows_next(&printer.rows));
        row.len = 0;
        assert_true(shunt_row_print(&printer, &row));
        shunt_buf_printf(out, "%.*s@%" PRId64 "%s ", SHUNT_STR_ARG(entry.device), entry.time,
                         strstr(shunt_buf_str(&row).ptr, "\"values\":") + strlen("\"values\":"));
    }
    shunt_buf_fini(&row);
    shunt_row_printer_fini(&printer);
}

/* Rows as `device@time{"name":value} `, bad ones as `[line: reason] `, and a refusal as `!message`. */
static void read_sheet(shunt_str bytes, shunt_sheet_options options, shunt_buf *out)
{
    char path[32];
    int fd = memfd_create("sheet", 0);
    assert_int_equal(write(fd, bytes.ptr, bytes.len), bytes.len);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    shunt_error err = {0};
    shunt_sheet sheet;
    shunt_insert insert = {0};
    shunt_status status = shunt_sheet_open(&sheet, path, &options, &err);
    while (status == SHUNT_OK && (status = shunt_sheet_next(&sheet, &err)) == SHUNT_OK && sheet.csv.count > 0) {
        shunt_insert_reset(&insert);
        if (shunt_sheet_read_row(&sheet, &insert, &err) != SHUNT_OK) {
            shunt_buf_printf(out, "[%" PRIu64 ": %s] ", sheet.csv.line, err.message);
        }
        describe(&insert, out);
    }
    if (status != SHUNT_OK) {
        shunt_buf_printf(out, "!%s", err.message);
    }
    shunt_insert_fini(&insert);
    shunt_sheet_close(&sheet);
    close(fd);
}

static const shunt_sheet_options no_flags = {.date_order = SHUNT_DATE_ORDERS};

/* In `want`, a '*' stands for any text. */
static void expect(const char *file, shunt_sheet_options options, const char *want)
{
    shunt_buf out = {0};
    read_sheet(shunt_str_of(file), options, &out);
    const char *got = shunt_buf_str(&out).ptr, *at = got;
    shunt_str rest = shunt_str_of(want), part;
    for (bool first = true; at != NULL && shunt_str_split(&rest, '*', &part); first = false) {
        const char *found = part.len > 0 ? memmem(at, strlen(at), part.ptr, part.len) : first ? at : strchr(at, '\0');
        at = found != NULL && (!first || found == at) ? found + part.len : NULL;
    }
    if (at == NULL || *at != '\0') {
        fail_msg("\n%s\ngave %s\n not %s", file, got, want);
    }
    shunt_buf_fini(&out);
}

static void expect_all(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        expect(cases[i][0], no_flags, cases[i][1]);
    }
}

static void layouts_and_quoting(void **state)
{
    static const char *const cases[][2] = {
        {"Time,root.a.x,root.b.y,root.a.z\n1,1,2,3\n2,,4,\n",
         "root.a@1{\"x\":1.0,\"z\":3.0} root.b@1{\"y\":2.0} root.b@2{\"y\":4.0} "},
        {"x , DEVICE ,tIME\n1, root.`a` ,5", "root.a@5{\"x\":1.0} "},
        {"Plant 7\nTime,12:00\n\nTime|root.a.x|\n1|2|\n||\nTime|root.a.x\n2|3",
         "root.a@1{\"x\":2.0} root.a@2{\"x\":3.0} "},
        {"Time,Device,s\r\n1,root.a,\"a,\r\n\"\"b\"\"\"\r\n2,x,y",
         "root.a@1{\"s\":\"a,\\n\\\"b\\\"\"} [4: the device x is not a path*] "},
        {"Time,root.a.`x,y`\n1,`p,q`", "root.a@1{\"`x,y`\":\"p,q\"} "},
        {"Time,root.a.s\n1,\"5 inch\n2,b\n3,\"c\"",
         "[2: a cell opens a quote*] root.a@2{\"s\":\"b\"} root.a@3{\"s\":\"c\"} "},
        {"Time,root.a.x,root.a.y\n1,2\n2,3,4,5\n",
         "[2: the header has 3 cells, and this row only 2] [3: column 4 has a value but*] "},
        {"Time,root.a.x,root.b.y(INT32)\n1,2,x\n",
         "[2: column 3, root.b.y(INT32): 'x' is not a number] root.a@1{\"x\":2.0} "},
        /* IoTDB's export, and backslashes that are not its. */
        {"Time,root.a.s(TEXT)\n1,\"a\\, \"b\"\\nC:\\\\\"\n2,\"\"\n3,\"null\"\n4,null",
         "root.a@1{\"s\":\"a, \\\"b\\\"\\nC:\\\\\"} root.a@2{\"s\":\"\"} root.a@3{\"s\":\"null\"} "},
        {"Time,root.a.s\n1,\"hello, \\\"world\\\"\"", "root.a@1{\"s\":\"hello, \\\"world\\\"\"} "},
        {"Time,root.a.s\n1,C:\\new\n2,\"C:\\new, old\"",
         "root.a@1{\"s\":\"C:\\\\new\"} root.a@2{\"s\":\"C:\\\\new, old\"} "},
        {"Time,root.a.s,root.a.x\n1,C:\\dir\\,2", "root.a@1{\"s\":\"C:\\\\dir\\\\\",\"x\":2.0} "},
        {"", "!the file is empty"},
        {"PK\x03\x04", "!this is a workbook*"},
        {"When,temp\n1,2", "!found no header with a Time column*--time-column*"},
        {"Time,temp\n1,2", "!line 1, column 2: nothing names the device of temp*--device*"},
        {"Time,Device,a,`a`(INT32)", "!line 1, column 4: `a` is there twice"},
        {"Time,Device,flow rate,T [C]\n1,root.pump-1,2,3", "root.`pump-1`@1{\"`flow rate`\":2.0,\"`T [C]`\":3.0} "},
        {"Time,root.a.flow (l.s),root.7.x\n1,2,3", "root.`7`@1{\"x\":3.0} root.a@1{\"`flow (l.s)`\":2.0} "},
        {"Time,Device,rpm(INT23)\n1,root.a,2", "!line 1, column 3: there is no type INT23*"},
        {",Time,root.a.x\n0,5,1\n7,6,2", "root.a@5{\"x\":1.0} root.a@6{\"x\":2.0} "},
        {",root.a.x\n1970-01-01 00:00:01,1", "root.a@1000{\"x\":1.0} "},
        {"DateTime,root.a.x\n5,1", "root.a@5{\"x\":1.0} "},
        {"Date,Time,root.a.x\n1970-01-02,0:01,1\n1970-01-02 00:00:00,0:02,2", "root.a@86460000{*root.a@86520000{*"},
        {"Time,Device,date\n1,root.a,x", "root.a@1{\"date\":\"x\"} "},
        {"Time,root.a.x\n08:30,1", "!line 1: the times have no date*--time-column*"},
        {"Time,Tag,Value\n1,root.a.x,1\n1,root.a.s,on\n2,root.a.x,Bad", "root.a@1{\"x\":1.0} root.a@1{\"s\":\"on\"} "},
        {"Time,Tag,Value,Quality\n1,root.a.x,1,Good", "!*--ignore-column 'Quality'"},
        {"Time,Tag,Value\n1,x,1", "!line 2: nothing names the device of x*"},
        {"Time,Device,tag,value\n1,root.a,x,1", "root.a@1{\"tag\":\"x\",\"value\":1.0} "},
        {"Time,root.a.x\n1,1\n1,2", "!line 3: root.a.x has a second value*--keep-last"},
        {"Time,Device,x\n2,root.a,1\n1,root.a,1\n3,root.b,1\n2,root.`a`,1", "!line 5: x has a second value*"},
        {"Time,root.a.x,root.a.y\n1,1,\n1,,2", "root.a@1{\"x\":1.0} root.a@1{\"y\":2.0} "},
        {"Time,root.a.x\n1,2\nTime,root.a.y\n1,3", "!line 3: a second table starts here*"},
    };
    (void)state;
    expect_all(cases, SHUNT_COUNT(cases));
}

static void types_and_numbers(void **state)
{
    static const char *const cases[][2] = {
        {"Time,Device,b(boolean),i (INT32),f(FLOAT),d(DATE),t(TIMESTAMP),l(BLOB),s(STRING)\n"
         "1,root.a,1,12.0,0.1,29.02.2024,1970-01-02,0xcafe,7",
         "root.a@1{\"b\":true,\"i\":12,\"f\":0.1,\"d\":\"2024-02-29\",\"t\":86400000,\"l\":\"yv4=\",\"s\":\"7\"} "},
        {"Time,root.a.i(INT32)\n1,2147483648\n2,1.5\n3,1.2E3",
         "[2: *does not fit INT32] [3: *not a whole number] root.a@3{\"i\":1200} "},
        {"Time,root.a.i(INT64)\n1,1.23457E+15", "[2: *a spreadsheet has rounded it] "},
        {"Time,root.a.f(FLOAT)\n1,1e39\n2,-inf", "[2: *too large*] root.a@2{\"f\":\"-Infinity\"} "},
        {"Time,root.a.x\n1,9007199254740993", "root.a@1{\"x\":9007199254740993} "},
        {"Time,root.a.x\n1,Infinity", "root.a@1{\"x\":\"Infinity\"} "},
        {"Time,root.a.x\n1,1\n2,n/a\n3,(3)", "root.a@1{\"x\":1.0} [4: *--type)] "},
        {"Time,root.a.x\n1,Bad\n2,#N/A\n3,NA\n4,2", "root.a@4{\"x\":2.0} "},
        {"Time,root.a.x\n1,Off\n2,Off\n3,2", "!line 2: *both numbers and 'Off'; give --missing 'Off'*"},
        {"Time,root.a.x\n1,NA", "!line 2: *'NA'; give --missing*"},
        {"Time,root.a.x\n1,Good\n2,Bad", "root.a@1{\"x\":\"Good\"} root.a@2{\"x\":\"Bad\"} "},
        {"Time,root.a.x,root.a.y\n1,#DIV/0!,2", "[2: *not a number*] root.a@1{\"y\":2.0} "},
        {"Time,root.a.x\n1,00123", "!line 2: 00123 could be a label*--type 'root.a.x=TEXT'*"},
        {"Time,root.a.x\n1,24E10", "!line 2: 24E10 could be a label*"},
        {"Time,root.a.x\n1,89014103211118510720", "!line 2: *could be a label*"},
        {"Time,root.a.x\n1,1.9\n2,1.10", "!line 3: 1.10 could be a label*"},
        {"Time,root.a.firmware\n1,1.10", "!line 2: 1.10 could be a label*"},
        {"Time,root.a.x\n1,1.10\n2,1.25\n3,1e-05", "root.a@1{\"x\":1.1} root.a@2{\"x\":1.25} *"},
        {"Time,root.a.x\n1,0x00ff", "!line 2: 0x00ff could be a label or bytes*"},
        {"Time,Device,l,b,d,t,s\n1970-01-01T00:00:00.001Z,root.a,9007199254740993,0xcafe,2024-02-29,1970-01-01T00:00:"
         "01.000Z,\"7\"",
         "root.a@1{\"l\":9007199254740993,\"b\":\"yv4=\",\"d\":\"2024-02-29\",\"t\":1000,\"s\":\"7\"} "},
        {"Time,root.a.s\n1,a\n2,007\n3,'b'\n4,c",
         "root.a@1{\"s\":\"a\"} root.a@2{\"s\":\"007\"} root.a@3{\"s\":\"'b'\"} *"},
        {"Time,root.a.s\n1,\"007\"", "root.a@1{\"s\":\"007\"} "},
        {"Time,root.a.x\n\"1\",\"7\"", "root.a@1{\"x\":7.0} "},
        {"Time,root.a.x\n1,\"1,234.5\"\n2,\"1,234\"\n3,\xe2\x88\x92.5",
         "root.a@1{\"x\":1234.5} root.a@2{\"x\":1234.0} root.a@3{\"x\":-0.5} "},
        {"Time;root.a.x\n1;1.234\n2;1\xc2\xa0"
         "234,5",
         "root.a@1{\"x\":1234.0} root.a@2{\"x\":1234.5} "},
        {"Time;root.a.x\n1;1.234\n2;0.125", "root.a@1{\"x\":1.234} root.a@2{\"x\":0.125} "},
        {"Time,root.a.x\n1,1.234", "root.a@1{\"x\":1.234} "},
        {"Time;root.a.x\n1;1,5\n2;2,5\n3;3.5", "*{\"x\":2.5} [4: *another decimal mark*] "},
        {"Time;root.a.x\n1;1.234", "!line 2: the mark in 1.234 *--decimal comma"},
        {"Time\troot.a.x\n1\t1,234", "!line 2: the mark in 1,234 *"},
        {"Time;root.a.x\n1;1,5\n2;1.5\n3;1,500", "!line 4: the mark in 1,500 *"},
    };
    (void)state;
    expect_all(cases, SHUNT_COUNT(cases));
    shunt_sheet_options options = no_flags;
    options.decimal = ',';
    expect("Time;root.a.x\n1;1,234", options, "root.a@1{\"x\":1.234} ");
}

static void flags_settle_the_layout(void **state)
{
    (void)state;
    shunt_sheet_options options = no_flags;
    options.device = SHUNT_STR("root.a");
    expect("Date,14 March\nTime,12:00\nTime,x y\n1,2", options, "root.a@1{\"`x y`\":2.0} ");
    expect("Time,Device,x\n1,pump 1,2", options, "root.a.`pump 1`@1{\"x\":2.0} ");
    expect("Time,Tag,Value\n1,FIC.PV,2", options, "root.a@1{\"`FIC.PV`\":2.0} ");
    options.time_columns = (shunt_words){(const char *[]){"Datum", "Zeit"}, 2};
    options.ignored = (shunt_words){(const char *[]){"nr"}, 1};
    options.types = (shunt_words){(const char *[]){"Los=TEXT"}, 1};
    options.missing = (shunt_words){(const char *[]){"-999"}, 1};
    options.allows_repeats = true;
    expect("Nr;Zeit;Datum;Los;x\n1;0:00;13.01.1970;007;-999\n2;0:00;13.01.1970;008;1", options,
           "root.a@1036800000{\"Los\":\"007\"} root.a@1036800000{\"Los\":\"008\",\"x\":1.0} ");
    expect("Zeit;Datum;Los\n0:00;13.01.1970;007", options, "!--ignore-column nr: *");
    expect("Nr;Zeit;Datum;x\n1;0:00;13.01.1970;1", options, "!--type Los=TEXT: *");
}

static void the_order_of_rows_settles_the_repeated_hour(void **state)
{
    (void)state;
    shunt_arena arena = {0};
    shunt_error err = {0};
    shunt_sheet_options options = no_flags;
    assert_ok(shunt_zone_load(SHUNT_STR("Europe/Berlin"), &arena, &options.zone, &err), err);
#define AT(time) "\n2024-10-27 " time ",root.a,1"
    expect("Time,Device,x" AT("01:30") AT("02:00") AT("02:30") AT("02:00") AT("02:30") AT("03:00"), options,
           "*@1729985400000*@1729987200000*@1729989000000*@1729990800000*@1729992600000*@1729994400000*");
    expect("Time,Device,x" AT("03:00") AT("02:00") AT("02:00") AT("01:00"), options,
           "*@1729994400000*@1729990800000*@1729987200000*@1729983600000*");
    expect("Time,Device,x" AT("02:00") "\n2024-10-27 02:00,root.b,1" AT("02:00"), options,
           "root.a@1729987200000*[3: *came twice*] root.a@1729990800000*");
    expect("Time,Device,x" AT("01:00") AT("02:00") AT("03:00"), options, "*[3: *came twice*");
    expect("Time,Device,x" AT("02:30") AT("02:10") AT("02:00"), options, "[2: *[3: *[4: *came twice*");
    shunt_arena_fini(&arena);
}

static void expect_time(const char *text, shunt_sheet_options options, const char *want)
{
    char file[128], rows[128];
    snprintf(file, sizeof file, "Time;root.a.x\n%s;1", text);
    snprintf(rows, sizeof rows, want[0] == '!' || want[0] == '[' ? "%s" : "root.a@%s{*", want);
    expect(file, options, rows);
}

static void dates_and_times(void **state)
{
    static const char *const same[] = {"1710448200000",
                                       "2024-03-14T20:30:00.000Z",
                                       "2024/3/14 20:30",
                                       "14.03.2024 20:30",
                                       "14.03.24, 20:30:00",
                                       "3/14/24 8:30 PM",
                                       "14/03/2024 20:30",
                                       "14-Mar-24 20:30",
                                       "Thu, 14 March 2024 20:30:00 GMT",
                                       "Mar 14, 2024 8:30:00\xe2\x80\xafpm",
                                       "2024-03-14 21:30:00+01",
                                       "2024-03-14 15:00:00,000 -0530",
                                       "1710448200000.0",
                                       "202403142030",
                                       "20240314203000",
                                       "20240314T203000Z",
                                       "2024年3月14日 20:30"};
    static const char *const others[][2] = {
        {"1/1/1970 12:00 AM", "0"},
        {"-5", "-5"},
        {"01/02/2024;1\n13/02/2024", "1706745600000"},
        {"01/02/2024;1\n01/13/2024", "1704153600000"},
        {"01/02/2024", "!line 2: in 01/02/2024, day and month could be swapped; give --date-order *"},
        {"01/02/2024;1\n13/02/2024;1\n01/13/2024", "!line 2: *--date-order *"},
        {"24-03-14", "!*day, month and year could be swapped*"},
        {"45365,5", "!*serial date*--time-unit days*"},
        {"1710448200", "!*--time-unit s*"},
        {"20240314", "!*without separators*--time-unit digits*"},
        {"0;1\n1710448200", "!line 3: *--time-unit s*"},
        {"0;1\n45365,5", "!line 3: *--time-unit days*"},
        {"0;1\n202403142030", "!line 3: *--time-unit digits*"},
        {"30000;1\n40000", "30000"},
        {"2023-02-29", "[2: *not a date*"},
        {"2024-03-14 24:00", "[2: *"},
        {"2024-03-14 10:00 CET", "[2: *"},
        {"", "[2: *is missing] "},
        {"1,71E+12", "[2: *rounded*"},
        {"1710448200000000", "[2: *--time-unit*"},
        {"5.5", "[2: *not a whole number*"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(same); i++) {
        expect_time(same[i], no_flags, "1710448200000");
    }
    for (size_t i = 0; i < SHUNT_COUNT(others); i++) {
        expect_time(others[i][0], no_flags, others[i][1]);
    }
    shunt_arena arena = {0};
    shunt_error err = {0};
    shunt_sheet_options options = {.date_order = SHUNT_MDY, .unit_ns = SHUNT_DAY_NS};
    assert_ok(shunt_zone_load(SHUNT_STR("Europe/Berlin"), &arena, &options.zone, &err), err);
    expect_time("45365,8958333333", options, "1710448200000");
    expect_time("01/02/2024 1:00", options, "1704153600000");
    expect_time("13/02/2024", options, "[2: *--date-order gives] ");
    expect_time("2024-10-27 02:30", options, "[2: *came twice*");
    expect_time("2024-03-31 02:30", options, "[2: *was skipped*");
    options.unit_ns = 1000000000;
    expect_time("1710448200.25", options, "1710448200250");
    shunt_arena_fini(&arena);
}

static void encodings(void **state)
{
    static const char *const cases[][2] = {
        {"\xef\xbb\xbfTime,root.a.s\n1,\xc3\xa9", "root.a@1{\"s\":\"\xc3\xa9\"} "},
        {"Time,root.a.\xb0\n1,2", "!line 1: this is not UTF-8*--encoding*"},
        {"\xef\xbb\xbfTime,root.a.s\n1,\xc3\xa9\n2,\xe9", "root.a@1{\"s\":\"\xc3\xa9\"} [3: *--encoding)] "},
        {"Time,root.a.s\n1,\xd4\xcb\xd0\xd0", "!line 2: this is not UTF-8*--encoding*"},
    };
    (void)state;
    expect_all(cases, SHUNT_COUNT(cases));
    shunt_sheet_options options = no_flags;
    options.encoding = "GBK";
    expect(cases[3][0], options, "root.a@1{\"s\":\"\xe8\xbf\x90\xe8\xa1\x8c\"} ");
}

static void rows_have_a_limit(void **state)
{
    (void)state;
    for (const char *filler = "x,"; *filler != '\0'; filler++) {
        shunt_buf file = {0};
        shunt_buf_puts(&file, "Time,root.a.s\n1,");
        memset(shunt_buf_reserve(&file, SHUNT_CSV_MAX_RECORD_BYTES), *filler, SHUNT_CSV_MAX_RECORD_BYTES);
        file.len += SHUNT_CSV_MAX_RECORD_BYTES;
        expect(shunt_buf_str(&file).ptr, no_flags, "!line 2: a row may have up to *");
        shunt_buf_fini(&file);
    }
}

/* What comes out is checked in describe(), and the rest by the sanitizers. */
static void any_text_gives_valid_rows_or_a_message(void **state)
{
    static const char *const pieces[] = {
        ",", ",", ",", "\n1,", "\n2024-02-29 1:00,", "\r",   "\"",   "\\",         "`",   "root.a", "1", "5", ".", "e",
        "-", "/", ":", " ",    "\xc2\xa0",           "\xff", "true", "9999999999", "mar", "0x"};
    static const char *const headers[] = {"Time,Device,a", "Time,root.a.b,root.b.c(DATE)", "Time,root.a.b(INT32)"};
    (void)state;
    shunt_random random = {1};
    shunt_buf file = {0}, out = {0};
    for (int round = 0; round < 600; round++) {
        file.len = 0;
        shunt_buf_printf(&file, "%s\n", headers[round % 3]);
        for (int i = 0; i < 80; i++) {
            shunt_buf_puts(&file, pieces[shunt_random_below(&random, SHUNT_COUNT(pieces))]);
        }
        shunt_sheet_options options = no_flags;
        options.encoding = "UTF-8";
        options.allows_repeats = round % 2;
        read_sheet(shunt_buf_str(&file), options, &out);
    }
    assert_non_null(strstr(shunt_buf_str(&out).ptr, "root.a@1{"));
    shunt_buf_fini(&file);
    shunt_buf_fini(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layouts_and_quoting),
        cmocka_unit_test(types_and_numbers),
        cmocka_unit_test(dates_and_times),
        cmocka_unit_test(encodings),
        cmocka_unit_test(rows_have_a_limit),
        cmocka_unit_test(flags_settle_the_layout),
        cmocka_unit_test(the_order_of_rows_settles_the_repeated_hour),
        cmocka_unit_test(any_text_gives_valid_rows_or_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
