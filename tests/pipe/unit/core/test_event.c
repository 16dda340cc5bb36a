#include "support/unit.h"

#include <stdio.h>

#include "common/base/bytes.h"
#include "common/base/random.h"
#include "shunt/event.h"
#include "support/failing_malloc.h"

enum { DEVICES = 4, MAX_ROWS = 12, MAX_NAMES = 40, NULL_NAME = 0 };

static const char *const devices[DEVICES] = {"root.a", "root.b", "root.a.b", "root.ab"};

/* Names are numbers here. */
typedef struct list {
    unsigned names[MAX_NAMES * MAX_ROWS];
    size_t count;
} list;

typedef struct row {
    unsigned device;
    list names;
    shunt_buf packed;
} row;

static void pack(const list *names, shunt_buf *out)
{
    shunt_buf_clear(out);
    for (size_t i = 0; i < names->count; i++) {
        char text[16];
        if (names->names[i] == NULL_NAME) {
            shunt_buf_be32(out, UINT32_MAX);
        } else {
            shunt_buf_sized(out, (shunt_str){text, (size_t)snprintf(text, sizeof text, "s%u", names->names[i])});
        }
    }
}

static shunt_status build(shunt_event *event, row *rows, size_t count)
{
    shunt_status status = SHUNT_OK;
    shunt_event_reset(event);
    for (size_t i = 0; i < count && status == SHUNT_OK; i++) {
        const char *device = devices[rows[i].device];
        status = shunt_event_add(event, device, strlen(device),
                                 (shunt_name_list){rows[i].packed.data, rows[i].packed.len}, NULL);
    }
    return status == SHUNT_OK ? shunt_event_finish(event, NULL) : status;
}

/* A plain ordered set, except that a device with one row keeps it as it is. */
static void plain_union(const row *rows, size_t count, unsigned device, list *out)
{
    size_t occurrences = 0;
    for (size_t i = 0; i < count; i++) {
        occurrences += rows[i].device == device;
    }
    out->count = 0;
    for (const row *one = rows; one < rows + count; one++) {
        for (size_t i = 0; i < one->names.count && one->device == device; i++) {
            bool known = false;
            for (size_t j = 0; j < out->count; j++) {
                known |= out->names[j] == one->names.names[i];
            }
            if (!known || occurrences == 1) {
                out->names[out->count++] = one->names.names[i];
            }
        }
    }
}

static void assert_names(const shunt_event_device *device, const list *wanted)
{
    shunt_buf packed = {0};
    pack(wanted, &packed);
    assert_true(shunt_str_equal((shunt_str){device->names.bytes, device->names.len}, shunt_buf_str(&packed)));
    shunt_buf_fini(&packed);
}

static void assert_unions(const shunt_event *event, const row *rows, size_t count)
{
    size_t found = 0;
    bool seen[DEVICES] = {false};
    for (const row *one = rows; one < rows + count; one++) {
        if (!seen[one->device]) {
            seen[one->device] = true;
            list wanted;
            plain_union(rows, count, one->device, &wanted);
            const shunt_event_device *device = shunt_event_device_at(event, found++);
            assert_true(shunt_str_is((shunt_str){device->path, device->path_len}, devices[one->device]));
            assert_names(device, &wanted);
        }
    }
    assert_int_equal(shunt_event_device_count(event), found);
}

/* A row is new, or an earlier one: the same, thinned out, or with more at its end. */
static void make_row(shunt_random *random, row *rows, size_t at)
{
    row *made = &rows[at];
    unsigned kind = at > 0 ? shunt_random_below(random, 5) : 0, range = 2 + shunt_random_below(random, 60);
    const list *earlier = &rows[shunt_random_below(random, (uint32_t)at)].names;
    made->device = shunt_random_below(random, 1 + shunt_random_below(random, DEVICES));
    made->names.count = 0;
    for (size_t i = 0; kind > 0 && i < earlier->count; i++) {
        if (kind % 2 == 1 || shunt_random_below(random, 3) > 0) {
            made->names.names[made->names.count++] = earlier->names[i];
        }
    }
    unsigned more = kind == 0 ? shunt_random_below(random, MAX_NAMES) : kind > 2 ? 2 : 0;
    for (; more > 0 && made->names.count < MAX_NAMES; more--) {
        made->names.names[made->names.count++] = shunt_random_below(random, range);
    }
    pack(&made->names, &made->packed);
}

static void the_union_equals_a_plain_ordered_set_and_allocates_nothing_once_warm(void **state)
{
    (void)state;
    static row rows[MAX_ROWS];
    shunt_random random = {7};
    shunt_event *event = NULL;
    assert_int_equal(shunt_event_new(&event, NULL), SHUNT_OK);
    for (int round = 0; round < 3000; round++) {
        size_t count = 1 + shunt_random_below(&random, MAX_ROWS);
        for (size_t i = 0; i < count; i++) {
            make_row(&random, rows, i);
        }
        fail_allocation(1 + shunt_random_below(&random, 2));
        shunt_status status = build(event, rows, count);
        assert_int_equal(status, stop_failing_allocations() ? SHUNT_ERR_NO_MEMORY : SHUNT_OK);
        assert_int_equal(build(event, rows, count), SHUNT_OK);
        assert_unions(event, rows, count);
        size_t allocations = allocations_made();
        assert_int_equal(build(event, rows, count), SHUNT_OK);
        assert_int_equal(allocations_made(), allocations);
    }
    for (size_t i = 0; i < MAX_ROWS; i++) {
        shunt_buf_fini(&rows[i].packed);
    }
    shunt_event_free(event);
}

static void read_list(const char *digits, list *out)
{
    for (out->count = 0; digits[out->count] != '\0'; out->count++) {
        out->names[out->count] = digits[out->count] == '-' ? NULL_NAME : (unsigned)(digits[out->count] - '0');
    }
}

static void order_repeats_and_nulls_come_out_as_in_iotdb(void **state)
{
    static const struct {
        const char *rows[4], *wanted;
    } cases[] = {
        {{"1-21", "1-21", "23", "41"}, "1-234"}, {{"131-", "13-", "123"}, "13-2"}, {{"55"}, "55"}, {{"55", "55"}, "5"}};
    static row rows[4];
    (void)state;
    shunt_event *event = NULL;
    assert_int_equal(shunt_event_new(&event, NULL), SHUNT_OK);
    for (size_t i = 0; i < SHUNT_COUNT(cases); i++) {
        size_t count = 0;
        for (; count < 4 && cases[i].rows[count] != NULL; count++) {
            read_list(cases[i].rows[count], &rows[count].names);
            pack(&rows[count].names, &rows[count].packed);
        }
        list wanted;
        read_list(cases[i].wanted, &wanted);
        assert_int_equal(build(event, rows, count), SHUNT_OK);
        assert_names(shunt_event_device_at(event, 0), &wanted);
    }
    for (size_t i = 0; i < SHUNT_COUNT(rows); i++) {
        shunt_buf_fini(&rows[i].packed);
    }
    shunt_event_free(event);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_union_equals_a_plain_ordered_set_and_allocates_nothing_once_warm),
        cmocka_unit_test(order_repeats_and_nulls_come_out_as_in_iotdb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
