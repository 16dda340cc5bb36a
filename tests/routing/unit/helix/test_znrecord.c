#include "support/unit.h"

#include "common/json/scanner.h"
#include "routing/helix/znrecord.h"
#include "support/gzip_text.h"

static shunt_arena arena;

static shunt_znrecord parse(shunt_str bytes)
{
    shunt_znrecord record;
    shunt_error err;
    assert_ok(shunt_znrecord_parse(bytes.ptr, bytes.len, &arena, &record, &err), err);
    return record;
}

static void expect_refusal(shunt_str bytes, shunt_status want, const char *says)
{
    shunt_znrecord record;
    shunt_error err = {0};
    shunt_status got = shunt_znrecord_parse(bytes.ptr, bytes.len, &arena, &record, &err);
    if (got != want || strstr(err.message, says) == NULL) {
        fail_msg("%.*s: got %s, \"%s\"", SHUNT_STR_ARG(bytes), shunt_status_name(got), err.message);
    }
}

static const char varied[] = "\xef\xbb\xbf{\"other\":[1,{\"a\":[[],{}]},\"}\",null],\r\n\"listFields\":{\"l\":[\"x\"],"
                             "\"n\":null,\"l\":[\"y\",2]},"
                             "\"mapFields\":{\"m\":{\"k\":null}}, \"id\" : "
                             "\"\\u0069d\",\"simpleFields\":{\"n\":-1.5e+3,\"b\":true,\"k\":\"old\","
                             "\"k\":\"\\\"\\\\\\/\\b\\f\\n\\r\\t é \\ud83d\\ude00 \\ud83d!\"}}\n";

static void check_varied(shunt_znrecord record)
{
    assert_string_equal(record.id.ptr, "id");
    assert_string_equal(shunt_fields_get(record.simple, "n").ptr, "-1.5e+3");
    assert_string_equal(shunt_fields_get(record.simple, "b").ptr, "true");
    assert_string_equal(shunt_fields_get(record.simple, "k").ptr, "\"\\/\b\f\n\r\t é 😀 \xef\xbf\xbd!");
    assert_int_equal(record.list_count, 2);
    assert_int_equal(record.lists[1].count, 2);
    assert_string_equal(record.lists[1].items[1].ptr, "2");
    assert_int_equal(shunt_znrecord_map(&record, "m").count, 1);
    assert_null(shunt_znrecord_map(&record, "m").items[0].value.ptr);
}

static void every_spelling_is_read(void **state)
{
    (void)state;
    check_varied(parse(shunt_str_of(varied)));
}

static void the_window_may_end_at_any_byte(void **state)
{
    enum { WINDOW = 256 << 10 };
    (void)state;
    shunt_buf padding = {0};
    shunt_buf bytes = {0};
    shunt_buf_printf(&padding, "%*s", WINDOW - (int)sizeof varied, "");
    gzip_text(&bytes, shunt_buf_str(&padding));
    size_t first_member = bytes.len;
    for (int shift = 0; shift <= (int)sizeof varied; shift++) {
        shunt_buf_clear(&padding);
        shunt_buf_printf(&padding, "%*s%s", shift, "", varied + strlen("\xef\xbb\xbf"));
        bytes.len = first_member;
        gzip_text(&bytes, shunt_buf_str(&padding));
        check_varied(parse(shunt_buf_str(&bytes)));
    }
    shunt_buf_fini(&padding);
    shunt_buf_fini(&bytes);
}

static void bad_text_is_refused_with_its_place(void **state)
{
    static const struct {
        const char *text;
        shunt_status want;
        const char *says;
    } cases[] = {
        {"", SHUNT_ERR_TRUNCATED, "at byte 0: expected an object"},
        {"null", SHUNT_ERR_CORRUPT, "expected an object, found 'n'"},
        {"{\"id\":\"a", SHUNT_ERR_TRUNCATED, "at byte 8: expected a closing quote"},
        {"{\"id\":\"a\",}", SHUNT_ERR_CORRUPT, "at byte 10: expected a name"},
        {"{\"id\" \"a\"}", SHUNT_ERR_CORRUPT, "expected ':'"},
        {"{\"id\":01}", SHUNT_ERR_CORRUPT, "expected a string, found '0'"},
        {"{\"id\":{}}", SHUNT_ERR_CORRUPT, "expected a string, found '{'"},
        {"{\"id\":\"\\x\"}", SHUNT_ERR_CORRUPT, "no valid escape"},
        {"{\"id\":\"\xff\"}", SHUNT_ERR_CORRUPT, "expected UTF-8 text, found the byte 0xff"},
        {"{\"id\":\"a\nb\"}", SHUNT_ERR_CORRUPT, "found the byte 0x0a"},
        {"{\"x\":[1}}", SHUNT_ERR_CORRUPT, "expected ',' or ']'"},
        {"{\"mapFields\":[]}", SHUNT_ERR_CORRUPT, "expected an object, found '['"},
        {"{}{}", SHUNT_ERR_CORRUPT, "nothing after the record"},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        expect_refusal(shunt_str_of(cases[i].text), cases[i].want, cases[i].says);
    }
}

static void gzip_that_is_cut_or_damaged_anywhere_is_refused(void **state)
{
    enum { HEADER = 10 };
    (void)state;
    shunt_buf bytes = {0};
    gzip_text(&bytes, shunt_str_of(varied));
    for (size_t len = 2; len < bytes.len; len++) {
        expect_refusal((shunt_str){bytes.data, len}, SHUNT_ERR_TRUNCATED, "cut short");
    }
    for (size_t at = HEADER; at < bytes.len; at++) {
        shunt_znrecord record;
        bytes.data[at] ^= 1;
        assert_int_not_equal(shunt_znrecord_parse(bytes.data, bytes.len, &arena, &record, NULL), SHUNT_OK);
        bytes.data[at] ^= 1;
    }
    shunt_buf_fini(&bytes);
}

static void limits_hold(void **state)
{
    (void)state;
    shunt_buf bytes = {0};
    for (int depth = SHUNT_MAX_JSON_DEPTH; depth <= SHUNT_MAX_JSON_DEPTH + 1; depth++) {
        shunt_buf_clear(&bytes);
        shunt_buf_puts(&bytes, "{\"x\":");
        for (int i = 0; i < 2 * depth; i++) {
            shunt_buf_putc(&bytes, i < depth ? '[' : ']');
        }
        shunt_buf_putc(&bytes, '}');
        if (depth == SHUNT_MAX_JSON_DEPTH) {
            parse(shunt_buf_str(&bytes));
        } else {
            expect_refusal(shunt_buf_str(&bytes), SHUNT_ERR_TOO_BIG, "deeper than the limit of 200");
        }
    }
    shunt_buf_clear(&bytes);
    gzip_bomb(&bytes, "{\"id\":\"", "a", 4096);
    expect_refusal(shunt_buf_str(&bytes), SHUNT_ERR_TOO_BIG, "limit of 67108864 bytes");
    shunt_buf_fini(&bytes);
}

static void the_digest_follows_content_and_not_spelling(void **state)
{
    static const char *const distinct[] = {
        "{\"simpleFields\":{\"a\":\"1\",\"b\":\"2\"}}", "{\"simpleFields\":{\"a\":\"2\",\"b\":\"1\"}}",
        "{\"listFields\":{\"a\":[\"1\",\"2\"]}}",       "{\"listFields\":{\"a\":[\"2\",\"1\"]}}",
        "{\"mapFields\":{\"a\":{\"1\":\"2\"}}}",        "{\"mapFields\":{\"a\":{\"1\":\"3\"}}}",
    };
    (void)state;
    shunt_znrecord respelled = parse(SHUNT_STR("{ \"simpleFields\" : { \"b\" : 2, \"\\u0061\" : \"1\" } }"));
    for (size_t i = 0; i < SHUNT_COUNT(distinct); i++) {
        shunt_znrecord a = parse(shunt_str_of(distinct[i]));
        assert_int_equal(shunt_digest_equal(shunt_znrecord_digest(&a), shunt_znrecord_digest(&respelled)), i == 0);
        for (size_t j = 0; j < i; j++) {
            shunt_znrecord b = parse(shunt_str_of(distinct[j]));
            assert_false(shunt_digest_equal(shunt_znrecord_digest(&a), shunt_znrecord_digest(&b)));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_is_read),
        cmocka_unit_test(the_window_may_end_at_any_byte),
        cmocka_unit_test(bad_text_is_refused_with_its_place),
        cmocka_unit_test(gzip_that_is_cut_or_damaged_anywhere_is_refused),
        cmocka_unit_test(limits_hold),
        cmocka_unit_test(the_digest_follows_content_and_not_spelling),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    shunt_arena_fini(&arena);
    return failed;
}
