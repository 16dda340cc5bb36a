#include "support/unit.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/text.h"

static char path[64];

static int file_of(shunt_str bytes)
{
    int fd = memfd_create("text", 0);
    assert_int_equal(write(fd, bytes.ptr, bytes.len), bytes.len);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return fd;
}

static void every_encoding_gives_the_same_lines(void **state)
{
    const shunt_str files[] = {
        SHUNT_STR("a\n\nx😀\n"),
        SHUNT_STR("\xef\xbb\xbf a\r\n \r\nx😀"),
        SHUNT_STR("\xff\xfe"
                  "a\0\r\0\n\0\n\0x\0\x3d\xd8\x00\xde"),
        SHUNT_STR("a\0\n\0\n\0x\0\x3d\xd8\x00\xde\n\0"),
        SHUNT_STR("\xfe\xff\0a\0\n\0\n\0x\xd8\x3d\xde\x00"),
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(files); i++) {
        int fd = file_of(files[i]);
        shunt_error err = {0};
        shunt_lines lines;
        shunt_str line;
        assert_ok(shunt_lines_open(&lines, path, 100, &err), err);
        assert_ok(shunt_lines_next(&lines, &line, &err), err);
        assert_true(shunt_str_is(line, "a"));
        assert_ok(shunt_lines_next(&lines, &line, &err), err);
        assert_true(shunt_str_is(line, "x😀"));
        assert_int_equal(lines.number, 3);
        assert_ok(shunt_lines_next(&lines, &line, &err), err);
        assert_null(line.ptr);
        shunt_lines_close(&lines);
        close(fd);
    }
}

static void a_long_line_spans_reads_up_to_the_limit(void **state)
{
    enum { CHARACTERS = 50000 };
    (void)state;
    shunt_buf bytes = {0};
    shunt_buf_append(&bytes, "\xff\xfe", 2);
    for (int i = 0; i < CHARACTERS; i++) {
        shunt_buf_append(&bytes, "\x3d\xd8\x00\xde", 4);
    }
    int fd = file_of(shunt_buf_str(&bytes));
    for (size_t limit = CHARACTERS * 4 - 1; limit <= CHARACTERS * 4; limit++) {
        shunt_error err = {0};
        shunt_lines lines;
        shunt_str line;
        assert_ok(shunt_lines_open(&lines, path, limit, &err), err);
        bool fits = limit == CHARACTERS * 4;
        assert_int_equal(shunt_lines_next(&lines, &line, &err), fits ? SHUNT_OK : SHUNT_ERR_TOO_BIG);
        assert_int_equal(line.len, fits ? limit : 0);
        shunt_lines_close(&lines);
    }
    shunt_buf_fini(&bytes);
    close(fd);
}

static void a_secret_is_one_line(void **state)
{
    const struct {
        shunt_str bytes;
        const char *want; /* NULL if refused */
    } cases[] = {{SHUNT_STR("p w \r\n"), "p w "},
                 {SHUNT_STR("\xff\xfep\0\r\0\n\0"), "p"},
                 {SHUNT_STR("\n"), NULL},
                 {SHUNT_STR("a\nb"), NULL}};
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        int fd = file_of(cases[i].bytes);
        shunt_buf secret = {0};
        assert_int_equal(shunt_secret_read(path, &secret, NULL), cases[i].want != NULL ? SHUNT_OK : SHUNT_ERR_INVALID);
        if (cases[i].want != NULL) {
            assert_string_equal(secret.data, cases[i].want);
        }
        shunt_buf_fini(&secret);
        close(fd);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_gives_the_same_lines),
        cmocka_unit_test(a_long_line_spans_reads_up_to_the_limit),
        cmocka_unit_test(a_secret_is_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
