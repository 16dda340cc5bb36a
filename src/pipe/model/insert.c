#include "pipe/model/insert.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/base/hash.h"
#include "pipe/model/path.h"

void shunt_insert_reset(shunt_insert *insert)
{
    insert->count = 0;
    insert->points = 0;
    shunt_arena_reset(&insert->arena);
}

void shunt_insert_fini(shunt_insert *insert)
{
    free(insert->entries);
    shunt_arena_fini(&insert->arena);
    *insert = (shunt_insert){0};
}

/* Rewrites a list whose names are legal, and whose canonical forms take `len` bytes. */
static bool make_canonical(shunt_measurements *names, size_t len, shunt_arena *arena)
{
    char *to = shunt_arena_alloc(arena, len, 1);
    if (to == NULL) {
        return false;
    }
    shunt_reader in = shunt_reader_over(names->packed);
    names->packed = (shunt_str){to, len};
    while (in.left > 0) {
        shunt_str name = shunt_reader_sized(&in);
        shunt_code code = shunt_path_measurement(&name, NULL);
        assert(code == SHUNT_CODE_OK); /* the first pass took it */
        shunt_store_be32(to, (uint32_t)name.len);
        to = mempcpy(to + 4, name.ptr, name.len);
    }
    return true;
}

/* `slots` is a zeroed hash table, of the offsets at which names' bytes start. */
static shunt_code check_distinct(shunt_measurements names, uint32_t *slots, size_t mask, shunt_error *err)
{
    for (shunt_reader in = shunt_reader_over(names.packed); in.left > 0;) {
        shunt_str name = shunt_reader_sized(&in);
        size_t at = shunt_hash_str(name) & mask;
        for (; slots[at] != 0; at = (at + 1) & mask) {
            const char *other = names.packed.ptr + slots[at];
            if (shunt_str_equal(name, (shunt_str){other, shunt_load_be32(other - 4)})) {
                return shunt_refuse(err, SHUNT_CODE_SEMANTIC, "the measurement %.*s is given twice",
                                    SHUNT_STR_ARG(name));
            }
        }
        slots[at] = (uint32_t)(name.ptr - names.packed.ptr);
    }
    return SHUNT_CODE_OK;
}

shunt_code shunt_names_check_distinct(shunt_measurements names, shunt_arena *arena, shunt_error *err)
{
    size_t size = 4;
    while (size < 2 * (size_t)names.count) {
        size *= 2;
    }
    uint32_t few[256];
    uint32_t *slots =
        size <= SHUNT_COUNT(few) ? memset(few, 0, size * sizeof *few) : shunt_arena_alloc(arena, size, sizeof *slots);
    return slots != NULL ? check_distinct(names, slots, size - 1, err) : shunt_refuse_memory(err);
}

shunt_code shunt_names_check(shunt_measurements *names, shunt_arena *arena, shunt_error *err)
{
    if (names->count > SHUNT_MAX_NAMES) {
        return shunt_refuse(err, SHUNT_CODE_FAILED, "%" PRIu32 " measurements in one row exceed the limit of %d",
                            names->count, SHUNT_MAX_NAMES);
    }
    size_t len = 0;
    for (shunt_reader in = shunt_reader_over(names->packed); in.left > 0;) {
        shunt_str name = shunt_reader_sized(&in);
        shunt_code code = shunt_path_measurement(&name, err);
        if (code != SHUNT_CODE_OK) {
            return code;
        }
        len += 4 + name.len;
    }
    if (len != names->packed.len && !make_canonical(names, len, arena)) {
        return shunt_refuse_memory(err);
    }
    return shunt_names_check_distinct(*names, arena, err);
}

static shunt_code check_row(shunt_entry *row, shunt_error *err)
{
    shunt_reader in = shunt_reader_over(row->values);
    uint32_t nulls = 0;
    for (uint32_t left = row->names.count; left > 0 && !in.failed; left--) {
        shunt_type type = shunt_reader_u8(&in);
        /* As branches, these let the processor run ahead; a step looked up by type would wait for each load. */
        if (type == SHUNT_TYPE_DOUBLE || type == SHUNT_TYPE_INT64) {
            shunt_reader_take(&in, 8);
        } else if (type == SHUNT_TYPE_FLOAT || type == SHUNT_TYPE_INT32) {
            shunt_reader_take(&in, 4);
        } else if (type >= SHUNT_TYPE_NULL) {
            row->form = SHUNT_FORM_LOOSE_ROW;
            nulls += shunt_value_read(&in, type).type == SHUNT_TYPE_NULL;
        } else if (shunt_type_name(type) != NULL) {
            shunt_value_read(&in, type);
        } else {
            return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED, "the data type %d is not supported", type);
        }
    }
    if (in.failed) {
        return shunt_refuse(err, SHUNT_CODE_FAILED, "%zu bytes are too few for the values of %" PRIu32 " measurements",
                            row->values.len, row->names.count);
    }
    row->values.len -= in.left;
    row->rows = 1;
    row->points = row->names.count - nulls;
    return SHUNT_CODE_OK;
}

static uint32_t count_nulls(shunt_str bitmap, uint32_t rows)
{
    uint32_t nulls = 0;
    for (size_t at = 0; at < bitmap.len; at++) {
        unsigned used = at < rows / 8 ? 0xff : (1U << rows % 8) - 1;
        nulls += (uint32_t)__builtin_popcount((uint8_t)bitmap.ptr[at] & used);
    }
    return nulls;
}

static shunt_code check_tablet(shunt_entry *tablet, shunt_error *err)
{
    shunt_reader in = shunt_reader_over(tablet->values);
    for (uint32_t column = 0; column < tablet->names.count; column++) {
        shunt_column_skip(&in, (uint8_t)tablet->types[column], tablet->rows);
    }
    tablet->points = tablet->rows * tablet->names.count; /* each took a byte or more, so this fits */
    for (uint32_t column = in.left > 0 ? 0 : tablet->names.count; column < tablet->names.count; column++) {
        tablet->points -= count_nulls(shunt_bitmap_read(&in, tablet->rows), tablet->rows);
    }
    if (in.failed) {
        return shunt_refuse(err, SHUNT_CODE_FAILED, "%zu bytes are too few for %" PRIu32 " rows of %" PRIu32 " values",
                            tablet->values.len, tablet->rows, tablet->names.count);
    }
    tablet->values.len -= in.left;
    return SHUNT_CODE_OK;
}

shunt_code shunt_entry_check(shunt_entry *entry, shunt_precision precision, shunt_error *err)
{
    shunt_code code = entry->form == SHUNT_FORM_TABLET ? check_tablet(entry, err) : check_row(entry, err);
    shunt_span legal = shunt_precision_range(precision);
    for (uint32_t row = 0; code == SHUNT_CODE_OK && row < entry->rows; row++) {
        int64_t time = shunt_entry_time(entry, row);
        if (time < legal.first || time > legal.last) {
            return shunt_refuse(err, SHUNT_CODE_SEMANTIC,
                                "the time %" PRId64 " is out of range for the timestamp precision, which is %s", time,
                                shunt_precision_name(precision));
        }
    }
    return code;
}
