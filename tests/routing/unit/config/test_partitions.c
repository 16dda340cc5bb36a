#include "common/base/buf.h"
#include "routing/core/config/partition_set.h"
#include "support/failing_malloc.h"
#include "support/unit.h"

#define REFUSED INT64_MIN
#define BARE "partitionIdNormalizer=NO_OP,"

static shunt_arena arena;

/* The settings are written "key=value,key=value". NULL if the function cannot be made. */
static const shunt_partition_function *make(const char *name, int32_t count, const char *settings)
{
    shunt_field items[4];
    shunt_fields fields = {items, 0};
    for (shunt_str rest = shunt_str_of(settings), pair; shunt_str_split(&rest, ',', &pair); fields.count++) {
        shunt_str_split(&pair, '=', &items[fields.count].key);
        items[fields.count].value = pair;
    }
    const shunt_partition_function *function = NULL;
    shunt_status status = shunt_partition_function_make(shunt_str_of(name), count, fields, &arena, &function, NULL);
    return status == SHUNT_OK ? function : NULL;
}

static int64_t apply(const char *name, int32_t count, const char *settings, const char *text)
{
    const shunt_partition_function *function = make(name, count, settings);
    int32_t partition;
    assert_non_null(function);
    return shunt_partition_function_apply(function, shunt_str_of(text), &partition, NULL) == SHUNT_OK ? partition
                                                                                                      : REFUSED;
}

/* Pinot's own test vectors: seven random bytes, and the UTF-8 of what is left of them after decoding. */
static void hashes_match_pinots_vectors(void **state)
{
    static const struct {
        const char *bytes, *text;
        int32_t hashes[4], partitions[6];
    } cases[] = {
        {"d69fd5b8b4db12",
         "d69fd5b8efbfbdefbfbd12",
         {-1044832774, 1255034832, -930531654, 1558697417},
         {1, 4, 2, 4, 2, 1}},
        {"45f3e93169e33e",
         "45efbfbdefbfbd3169efbfbd3e",
         {-594851693, -395463542, 1010637996, 933581816},
         {4, 3, 1, 1, 1, 3}},
        {"67f8caaa74570c", "67efbfbdcaaa74570c", {1441878663, 659973067, -1251084035, 1071120824}, {4, 3, 3, 3, 4, 2}},
        {"98e647c751fa95",
         "efbfbdefbfbd47efbfbd51efbfbdefbfbd",
         {1766739604, 1070436837, -1551293561, 1964512897},
         {1, 2, 2, 2, 2, 0}},
        {"76115d9e4289b8",
         "76115defbfbd42efbfbdefbfbd",
         {1034724141, -1193041642, 1591443335, 1629803052},
         {1, 3, 2, 0, 2, 0}},
        {"fd48839f1afaaf",
         "efbfbd48efbfbdefbfbd1aefbfbdefbfbd",
         {-296671913, -1412829846, 181872103, 2037246152},
         {2, 4, 1, 3, 2, 4}},
        {"40c19b3c53846b",
         "40efbfbdefbfbd3c53efbfbd6b",
         {443511156, -483463488, 1308755538, -1867319466},
         {0, 0, 1, 3, 2, 4}},
        {"40ebba7c0762ac",
         "40efbfbd7c0762efbfbd",
         {1483601453, -1385092001, -432310401, -1003065762},
         {4, 3, 4, 2, 1, 1}},
        {"e92430ae8d9c58",
         "efbfbd2430efbfbdefbfbdefbfbd58",
         {1819695080, 568671606, -701537488, -275998120},
         {2, 1, 4, 0, 3, 2}},
        {"4a9c4886be117b",
         "4aefbfbd48efbfbdefbfbd117b",
         {-931669296, -807299446, 674867586, 1386652858},
         {3, 4, 2, 1, 3, 4}},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        const char *hex = cases[i].text;
        char text[32] = {0};
        for (size_t k = 0; hex[2 * k] != '\0'; k++) {
            text[k] = (char)strtol((char[]){hex[2 * k], hex[2 * k + 1], '\0'}, NULL, 16);
        }
        const int32_t *hashes = cases[i].hashes, *partitions = cases[i].partitions;
        assert_int_equal(apply("Murmur", 1, BARE "useRawBytes=true", cases[i].bytes), hashes[0]);
        assert_int_equal(apply("Murmur3", 1, BARE "useRawBytes=true", cases[i].bytes), hashes[1]);
        assert_int_equal(apply("Murmur3", 1, BARE "variant=x64_32", text), hashes[2]);
        assert_int_equal(apply("Murmur3", 1, BARE "variant=x64_32,seed=9001,useRawBytes=true", hex), hashes[3]);
        assert_int_equal(apply("murmur2", 5, "", text), partitions[0]);
        assert_int_equal(apply("Murmur3", 5, "seed=,variant=", text), partitions[1]);
        assert_int_equal(apply("Murmur3", 5, "seed=9001", text), partitions[2]);
        assert_int_equal(apply("Murmur3", 5, "variant=x64_32", text), partitions[3]);
        assert_int_equal(apply("Murmur3", 5, "variant=x64_32,seed=9001", text), partitions[4]);
        assert_int_equal(apply("BYTEARRAY", 5, "", text), partitions[5]);
    }
}

static void each_function_and_setting_gives_its_partition(void **state)
{
    static const char subjects[] = "columnValues=Maths||english;Été,columnValuesDelimiter=;|";
    static const struct {
        const char *name;
        int32_t count;
        const char *settings, *text;
        int64_t want;
    } cases[] = {
        {"Murmur", 1, BARE, "é€😀", -232818566},
        {"Murmur3", 1, BARE, "é€😀", 693797956},
        {"Murmur3", 1, BARE "variant=x64_32", "é€😀", 1885161864},
        {"HashCode", 1, BARE, "é€😀", 16752006},
        {"ByteArray", 1, BARE, "é€😀", 1137621180},
        {"HashCode", 1, BARE "useRawBytes=true", "abc", 96354},
        {"HashCode", 7, "", "polygenelubricants", 0}, /* its hash is INT32_MIN */
        {"HashCode", 7, "partitionIdNormalizer=MASK", "polygenelubricants", 0},
        {"HashCode", 7, "partitionIdNormalizer=ABS", "polygenelubricants", 2},
        {"FNV", 1, BARE "variant=fnv1_32", "abc", 0x439c2f4b},
        {"FNV", 1, BARE, "abc", 0x1a47e90b},
        {"fnv", 1, BARE "useRawBytes=TRUE", "616263", 0x1a47e90b},
        {"FNV", 1000003, "variant= FNV1_64 ", "abc", 0x58dcca186bafadcb % 1000003},
        {"FNV", 1000003, "variant=fnv1a_64", "abc", 0x671fa2190541574b % 1000003},
        {"FNV", 1, BARE "variant=fnv1a_64", "abc", 0x0541574b},
        {"FNV", 4, "useRawBytes=true", "616", REFUSED},
        {"Murmur", 4, "useRawBytes=true", "6g", REFUSED},
        {"Modulo", 7, "", "-1", 6},
        {"Modulo", 7, "", "+15", 1},
        {"Modulo", 7, "partitionIdNormalizer= abs ", "-10", 3},
        {"Modulo", 7, "partitionIdNormalizer=MASK", "-1", INT64_MAX % 7},
        {"Modulo", 7, "partitionIdNormalizer=PRE_MODULO_ABS", "-9223372036854775808", 0},
        {"Modulo", 7, "partitionIdNormalizer=PRE_MODULO_ABS", "-2147483648", 2},
        {"Modulo", 7, BARE, "-5", -5},
        {"Modulo", 7, "", "5.0", REFUSED},
        {"Modulo", 7, "", "9223372036854775808", REFUSED},
        {"BoundedColumnValue", 4, subjects, "maths", 1},
        {"BoundedColumnValue", 4, subjects, "English", 2},
        {"BoundedColumnValue", 4, subjects, "éTÉ", 3},
        {"BoundedColumnValue", 4, subjects, "Math", 0},
        {"BoundedColumnValue", 4, subjects, "Mathsy", 0},
        {"BoundedColumnValue", 4, subjects, "", 0},
    };
    (void)state;
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        int64_t got = apply(cases[i].name, cases[i].count, cases[i].settings, cases[i].text);
        if (got != cases[i].want) {
            fail_msg("%s(%s) with %s gave %lld", cases[i].name, cases[i].text, cases[i].settings, (long long)got);
        }
    }
}

static void bad_functions_are_not_made(void **state)
{
    (void)state;
    assert_null(make("Custom", 4, ""));
    assert_null(make("Murmur", 0, ""));
    assert_null(make("Murmur", 4, "partitionIdNormalizer=round"));
    assert_null(make("Murmur3", 4, "seed=2147483648"));
    assert_null(make("Murmur3", 4, "variant=X64_32"));
    assert_null(make("FNV", 4, "variant=fnv2"));
    assert_null(make("BoundedColumnValue", 4, "columnValues=a|b,columnValuesDelimiter=|"));
    assert_null(make("BoundedColumnValue", 2, "columnValues=a"));
}

static void a_function_that_lost_its_settings_is_not_trusted(void **state)
{
    (void)state;
    const shunt_partition_function *bare = make("Murmur3", 4, ""), *seeded = make("Murmur3", 4, "seed=1");
    assert_false(shunt_partition_function_trusted(bare, seeded));
    assert_false(shunt_partition_function_trusted(make("Murmur3", 8, ""), seeded));
    assert_false(
        shunt_partition_function_trusted(make("Modulo", 4, ""), make("Modulo", 4, "partitionIdNormalizer=ABS")));
    assert_true(shunt_partition_function_trusted(seeded, bare));
    assert_true(shunt_partition_function_trusted(make("Murmur3", 4, "seed=0"), seeded));
    assert_true(shunt_partition_function_trusted(bare, make("Murmur3", 4, "seed=0,variant=x86_32")));
    assert_true(shunt_partition_function_trusted(make("Murmur", 4, ""), seeded));
    assert_true(shunt_partition_function_trusted(bare, NULL));
    assert_true(shunt_partition_function_alike(bare, seeded));
    assert_true(shunt_partition_function_alike(make("Murmur2", 4, ""), make("murmur", 4, "")));
    assert_false(shunt_partition_function_alike(bare, make("Murmur3", 5, "")));
}

#define COLUMN(name, members) "\"" name "\":{\"functionName\":\"Murmur\",\"numPartitions\":8," members "}"
#define METADATA(columns) "{\"columnPartitionMap\":{" columns "}}"

static void metadata_gives_merged_ranges_or_no_column(void **state)
{
    static const struct {
        const char *json, *ranges;
    } cases[] = {
        {METADATA(COLUMN("k", "\"partitions\":[5,1,\"2\",1,7],\"functionConfig\":null")), "1..2 5..5 7..7 "},
        {METADATA(COLUMN("k", "\"partitions\":[2147483647,-2147483648]")),
         "-2147483648..-2147483648 2147483647..2147483647 "},
        {METADATA(COLUMN("k", "\"partitions\":[]")), ""},
        {METADATA(COLUMN("k", "\"partitionRanges\":\"[5 5],[0 1],[1 3],7\"")), "0..3 5..5 7..7 "},
        {METADATA(COLUMN("k", "\"partitionRanges\":\"[0 2147483647]\"")), "0..2147483647 "},
        {METADATA(COLUMN("j", "\"partitions\":7") "," COLUMN("k", "\"partitions\":[3]")), "3..3 "},
        {METADATA(COLUMN("k", "\"partitions\":[2147483648]")), NULL},
        {METADATA(COLUMN("k", "\"partitions\":[null]")), NULL},
        {METADATA(COLUMN("k", "\"partitionRanges\":\"[3 1]\"")), NULL},
        {METADATA(COLUMN("k", "\"partitionRanges\":\"[3]\"")), NULL},
        {METADATA(COLUMN("k", "\"other\":1")), NULL},
        {METADATA(COLUMN("K", "\"partitions\":[1]")), NULL},
        {METADATA("\"k\":{\"functionName\":\"Custom\",\"numPartitions\":8,\"partitions\":[1]}"), NULL},
        {METADATA("\"k\":null"), NULL},
        {"{\"columnPartitionMap\":", NULL},
        {"[]", NULL},
        {"", NULL},
    };
    (void)state;
    shunt_partition_pool pool = {0};
    shunt_buf got = {0};
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        const shunt_partition_set *set = shunt_partition_set_acquire(&pool, shunt_str_of(cases[i].json));
        assert_non_null(set);
        const shunt_column_partitions *column = shunt_partition_set_find(set, SHUNT_STR("k"));
        shunt_buf_clear(&got);
        for (size_t k = 0; column != NULL && k < column->range_count; k++) {
            shunt_buf_printf(&got, "%lld..%lld ", (long long)column->ranges[k].first,
                             (long long)column->ranges[k].last);
        }
        if (cases[i].ranges == NULL ? column != NULL
                                    : column == NULL || !shunt_str_is(shunt_buf_str(&got), cases[i].ranges)) {
            fail_msg("%s gave \"%s\"", cases[i].json, shunt_buf_str(&got).ptr);
        }
    }
    shunt_buf_fini(&got);
    shunt_partition_pool_fini(&pool);
}

static void equal_metadata_is_shared_until_unused(void **state)
{
    (void)state;
    const shunt_str one = SHUNT_STR(METADATA(COLUMN("k", "\"partitions\":[1]")));
    const shunt_str two =
        SHUNT_STR(METADATA("\"k\":{\"partitions\":[2],\"functionName\":\"MURMUR2\",\"numPartitions\":8}"));
    shunt_partition_pool pool = {0};
    const shunt_partition_set *a = shunt_partition_set_acquire(&pool, one),
                              *b = shunt_partition_set_acquire(&pool, two);
    size_t allocations = allocations_made();
    assert_ptr_equal(shunt_partition_set_acquire(&pool, one), a);
    assert_int_equal(allocations_made(), allocations);
    assert_ptr_equal(shunt_partition_set_find(a, SHUNT_STR("k"))->function,
                     shunt_partition_set_find(b, SHUNT_STR("k"))->function);
    shunt_partition_set_retain(b);
    for (size_t left = 4; left > 0; left--) {
        assert_int_equal(pool.sets.count, (left + 1) / 2);
        assert_int_equal(pool.functions.count, 1);
        shunt_partition_set_release(&pool, left > 2 ? a : b);
    }
    assert_int_equal(pool.sets.count + pool.functions.count, 0);
    shunt_partition_pool_fini(&pool);
}

static void a_failed_allocation_leaves_the_pool_empty(void **state)
{
    (void)state;
    const shunt_str json = SHUNT_STR(METADATA(
        COLUMN("k", "\"partitions\":[1]") ",\"j\":{\"functionName\":\"FNV\",\"numPartitions\":2,\"partitions\":[0]}"));
    for (size_t nth = 1, failed = true; failed; nth++) {
        shunt_partition_pool pool = {0};
        fail_allocation(nth);
        const shunt_partition_set *set = shunt_partition_set_acquire(&pool, json);
        failed = stop_failing_allocations();
        assert_true(failed ? set == NULL : shunt_partition_set_find(set, SHUNT_STR("j")) != NULL);
        assert_int_equal(pool.sets.count + pool.functions.count, failed ? 0 : 3);
        shunt_partition_pool_fini(&pool);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_match_pinots_vectors),
        cmocka_unit_test(each_function_and_setting_gives_its_partition),
        cmocka_unit_test(bad_functions_are_not_made),
        cmocka_unit_test(a_function_that_lost_its_settings_is_not_trusted),
        cmocka_unit_test(metadata_gives_merged_ranges_or_no_column),
        cmocka_unit_test(equal_metadata_is_shared_until_unused),
        cmocka_unit_test(a_failed_allocation_leaves_the_pool_empty),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    shunt_arena_fini(&arena);
    return failures;
}
