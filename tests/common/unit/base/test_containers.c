#include "support/unit.h"

#include <stdio.h>

#include "common/base/arena.h"
#include "common/base/hash.h"
#include "common/base/map.h"
#include "common/base/random.h"
#include "support/failing_malloc.h"

static void a_map_equals_a_plain_array(void **state)
{
    enum { KEYS = 300 };
    static char keys[KEYS][8];
    bool present[KEYS] = {0};
    (void)state;
    for (int i = 0; i < KEYS; i++) {
        snprintf(keys[i], sizeof keys[i], "k%d", i);
    }
    shunt_map map = {0};
    shunt_random random = {1};
    for (int step = 0; step < 20000; step++) {
        uint32_t k = shunt_random_below(&random, KEYS);
        assert_ptr_equal(shunt_map_get(&map, shunt_str_of(keys[k])), present[k] ? keys[k] : NULL);
        if (shunt_random_below(&random, 2) == 0) {
            assert_true(shunt_map_put(&map, shunt_str_of(keys[k]), keys[k]));
            present[k] = true;
        } else {
            assert_ptr_equal(shunt_map_remove(&map, shunt_str_of(keys[k])), present[k] ? keys[k] : NULL);
            present[k] = false;
        }
    }
    shunt_map_fini(&map);
}

static void a_warm_arena_allocates_nothing(void **state)
{
    (void)state;
    shunt_arena arena = {0};
    size_t before = 0;
    for (int round = 0; round < 2; round++) {
        shunt_arena_reset(&arena);
        before = allocations_made();
        for (size_t size = 1; size < 100000; size *= 3) {
            char *room = shunt_arena_alloc(&arena, size, 1);
            assert_non_null(room);
            assert_int_equal(room[size - 1], 0);
            memset(room, 'x', size);
        }
    }
    assert_int_equal(allocations_made(), before);
    assert_null(shunt_arena_alloc(&arena, SIZE_MAX / 2, 4));
    shunt_arena_fini(&arena);
}

static void the_vector_digest_equals_the_portable_one(void **state)
{
    static char bytes[5000];
    (void)state;
    shunt_random random = {2};
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (char)shunt_random_next(&random);
    }
    for (size_t len = 1; len < sizeof bytes; len += 37) {
        assert_true(shunt_digest_equal(shunt_digest_of(bytes, len), shunt_digest_portable(bytes, len)));
        assert_false(shunt_digest_equal(shunt_digest_of(bytes, len), shunt_digest_of(bytes, len - 1)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_equals_a_plain_array),
        cmocka_unit_test(a_warm_arena_allocates_nothing),
        cmocka_unit_test(the_vector_digest_equals_the_portable_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
