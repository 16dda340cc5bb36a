#include "demo/sample/insert_load.h"

#include <stdio.h>

#include "common/base/random.h"
#include "pipe/wire/requests.h"

void shunt_load_name(shunt_buf *out, uint32_t number)
{
    char name[16];
    shunt_buf_sized(out, (shunt_str){name, (size_t)snprintf(name, sizeof name, "s%u", number)});
}

/* Moves what was built to the arena. */
static shunt_str keep(shunt_insert *insert, shunt_buf *built, bool *failed)
{
    shunt_str kept = shunt_arena_copy(&insert->arena, shunt_buf_str(built));
    *failed |= built->failed || kept.ptr == NULL;
    shunt_buf_clear(built);
    return kept;
}

static void fill_tablet(shunt_insert *insert, shunt_entry *tablet, shunt_buf *scratch, bool *failed)
{
    for (uint32_t row = 0; row < tablet->rows; row++) {
        shunt_buf_be64(scratch, (uint64_t)tablet->time + row);
    }
    tablet->times = keep(insert, scratch, failed).ptr;
    for (uint32_t i = 0; i < tablet->names.count; i++) {
        shunt_buf_u8(scratch, SHUNT_TYPE_DOUBLE);
    }
    tablet->types = keep(insert, scratch, failed).ptr;
    tablet->form = SHUNT_FORM_TABLET;
}

shunt_status shunt_load_frame(const shunt_load_shape *shape, int64_t first_time, shunt_buf *out, shunt_error *err)
{
    shunt_insert insert = {0};
    shunt_buf scratch = {0};
    shunt_random random = {(uint64_t)first_time};
    bool failed = false;
    for (uint32_t i = 0; i < shape->names; i++) {
        shunt_load_name(&scratch, i);
    }
    shunt_entry entry = {.names = {keep(&insert, &scratch, &failed), shape->names},
                         .rows = shape->tablet ? shape->rows : 1};
    entry.points = entry.rows * shape->names;
    for (uint32_t row = 0; row < shape->rows && !failed; row += entry.rows) {
        shunt_buf_printf(&scratch, "root.plant.d%u", row % shape->devices);
        entry.device = keep(&insert, &scratch, &failed);
        entry.time = first_time + row / shape->devices;
        for (uint32_t i = 0; i < entry.points; i++) {
            shunt_buf_put(&scratch, (char[]){SHUNT_TYPE_DOUBLE}, !shape->tablet);
            shunt_buf_double(&scratch, shunt_random_below(&random, 10000) / 100.0);
        }
        entry.values = keep(&insert, &scratch, &failed);
        if (shape->tablet) {
            fill_tablet(&insert, &entry, &scratch, &failed);
        }
        failed |= !shunt_insert_add(&insert, &entry);
    }
    if (!failed && insert.count > 0) {
        shunt_request_write(out, 1, insert.entries, insert.count);
    }
    shunt_insert_fini(&insert);
    shunt_buf_fini(&scratch);
    return failed || out->failed ? shunt_fail_memory(err) : SHUNT_OK;
}
