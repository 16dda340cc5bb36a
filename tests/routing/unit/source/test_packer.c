/* Text that is gathered in pieces reads the same, whether or not it was compressed on the way. */
#include "support/unit.h"

#include "common/base/inflate.h"
#include "routing/helix/znrecord.h"
#include "routing/source/packer.h"

static void a_record_of_any_size_reads_the_same(void **state)
{
    (void)state;
    for (size_t fields = 1; fields <= 100000; fields *= 10) {
        shunt_buf text = {0};
        shunt_buf_puts(&text, "{\"simpleFields\":{\"first\":\"\"");
        for (size_t i = 1; i < fields; i++) {
            shunt_buf_printf(&text, ",\n    \"segment_%zu\" : \"ONLINE\"", i);
        }
        shunt_buf_puts(&text, "}}");
        shunt_packer packer = {0};
        for (size_t at = 0; at < text.len; at += 9973) {
            shunt_packer_add(&packer, (shunt_str){text.data + at, SHUNT_MIN(9973, text.len - at)});
        }
        shunt_packer_finish(&packer);
        assert_int_equal(shunt_is_gzip(packer.bytes.data, packer.bytes.len), text.len > 1 << 20);
        assert_true(packer.bytes.len < 1 << 20);
        shunt_arena arena = {0};
        shunt_znrecord record;
        shunt_error err;
        assert_ok(shunt_znrecord_parse(packer.bytes.data, packer.bytes.len, &arena, &record, &err), err);
        assert_int_equal(record.simple.count, fields);
        assert_int_equal(record.text_bytes, text.len);
        shunt_arena_fini(&arena);
        shunt_buf_fini(&packer.bytes);
        shunt_buf_fini(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_record_of_any_size_reads_the_same)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
