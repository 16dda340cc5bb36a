#include "support/unit.h"

#include <zlib.h>

#include "common/base/crc.h"
#include "common/base/random.h"

static void pieces_join_as_in_zlib(void **state)
{
    (void)state;
    shunt_random random = {1};
    for (int bits = 0; bits < 40; bits++) {
        uint32_t first = shunt_random_below(&random, UINT32_MAX);
        uint32_t second = shunt_random_below(&random, UINT32_MAX);
        uint64_t len = (UINT64_C(1) << bits) + shunt_random_below(&random, 1U << bits % 32);
        assert_int_equal(shunt_crc_join(first, shunt_crc_piece_of(second, len)),
                         crc32_combine(first, second, (z_off_t)len));
    }
    assert_int_equal(shunt_crc_add(shunt_crc_add(0, "1234", 4), "56789", 5), 0xcbf43926);
}

/* The lengths lie on both sides of the least that takes the wide path, and end at each byte of a block. */
static void every_length_sums_as_in_zlib(void **state)
{
    (void)state;
    shunt_random random = {2};
    unsigned char text[1300];
    for (size_t i = 0; i < sizeof text; i++) {
        text[i] = (unsigned char)shunt_random_below(&random, 256);
    }
    for (unsigned len = 0; len <= sizeof text; len++) {
        uint32_t before = shunt_random_below(&random, UINT32_MAX);
        const unsigned char *from = text + sizeof text - len;
        assert_int_equal(shunt_crc_add(before, (const char *)from, len), crc32(before, from, len));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(pieces_join_as_in_zlib),
                                       cmocka_unit_test(every_length_sums_as_in_zlib)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
