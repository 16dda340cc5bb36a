#include "pipe/sinks/iotdb_shape.h"

#include <inttypes.h>
#include <stdio.h>

#include "pipe/model/table_rows.h"
#include "pipe/wire/requests.h"

enum { MAX_TABLET_BYTES = 4 << 20, CODE_TOO_LARGE = 620 };

typedef enum cell_kind { TYPED, UNTYPED, TOO_LARGE, CELL_KINDS } cell_kind;

static cell_kind kind_of(const shunt_iotdb_shape *shape, shunt_value value)
{
    if (value.type == SHUNT_TYPE_NULL) {
        return CELL_KINDS;
    }
    return value.bytes.len > (size_t)shape->max_value_bytes ? TOO_LARGE
           : value.type == SHUNT_TYPE_UNTYPED               ? UNTYPED
                                                            : TYPED;
}

static bool add_too_large(const shunt_iotdb_shape *shape, const shunt_entry *entry, shunt_shaper shaper)
{
    char why[128];
    snprintf(why, sizeof why, "a value is larger than 'max-value-bytes' (%" PRId64 "), and was not sent",
             shape->max_value_bytes);
    return shaper.add(shaper.context, entry, false, &(shunt_reply_status){CODE_TOO_LARGE, shunt_str_of(why), false});
}

/* Adds the cells of one kind of the current row. */
static bool add_cells(shunt_iotdb_shape *shape, cell_kind kind, shunt_shaper shaper)
{
    const shunt_rows *rows = &shape->rows;
    shunt_entry row = {.device = rows->entry->device,
                       .labels = rows->entry->labels,
                       .time = rows->time,
                       .rows = 1,
                       .aligned = rows->entry->aligned};
    bool alone = false;
    shunt_buf_clear(&shape->names);
    shunt_buf_clear(&shape->values);
    if (kind == TOO_LARGE && rows->entry->rows == 1 && rows->count == 1) { /* which spares a copy */
        return kind_of(shape, rows->cells[0].value) != kind || add_too_large(shape, rows->entry, shaper);
    }
    for (size_t i = 0; i < rows->count; i++) {
        shunt_value value = rows->cells[i].value;
        if (kind_of(shape, value) == kind) {
            shunt_buf_sized(&shape->names, rows->cells[i].name);
            shunt_value_write(&shape->values, value);
            row.form = value.type == SHUNT_TYPE_UNTYPED ? SHUNT_FORM_LOOSE_ROW : row.form;
            alone |= kind == UNTYPED && value.bytes.len == 0; /* a call with several rows would drop it */
            row.points++;
        }
    }
    if (shape->names.failed || shape->values.failed || row.points == 0) {
        return row.points == 0;
    }
    row.names = (shunt_measurements){shunt_buf_str(&shape->names), row.points};
    row.values = shunt_buf_str(&shape->values);
    return kind != TOO_LARGE ? shaper.add(shaper.context, &row, alone, NULL) : add_too_large(shape, &row, shaper);
}

static bool add_as_rows(shunt_iotdb_shape *shape, const shunt_entry *entry, shunt_shaper shaper)
{
    bool added = shunt_rows_open(&shape->rows, entry);
    while (added && shunt_rows_next(&shape->rows)) {
        for (cell_kind kind = TYPED; kind < CELL_KINDS && added; kind++) {
            added = add_cells(shape, kind, shaper);
        }
    }
    return added;
}

static bool may_hold_too_large(const shunt_iotdb_shape *shape, const shunt_entry *entry)
{
    bool has_text = entry->form != SHUNT_FORM_TABLET;
    for (uint32_t i = 0; i < entry->names.count && !has_text; i++) {
        has_text = shunt_type_width((uint8_t)entry->types[i]) == 0;
    }
    return has_text && entry->values.len > (size_t)shape->max_value_bytes;
}

static bool add_whole(shunt_iotdb_shape *shape, const shunt_entry *entry, shunt_shaper shaper)
{
    return may_hold_too_large(shape, entry) ? add_as_rows(shape, entry, shaper)
                                            : shaper.add(shaper.context, entry, false, NULL);
}

static bool add_tablet(shunt_iotdb_shape *shape, const shunt_entry *tablet, shunt_shaper shaper)
{
    /* IoTDB takes a tablet's times to ascend, and stores one that does not in a way that queries get wrong. */
    for (uint32_t row = 1; row < tablet->rows; row++) {
        if (shunt_entry_time(tablet, row) <= shunt_entry_time(tablet, row - 1)) {
            return add_as_rows(shape, tablet, shaper);
        }
    }
    size_t repeated = shunt_is_table_path(tablet->device) ? tablet->rows * shunt_table_row_bytes(tablet) : 0;
    size_t pieces = (shunt_request_size(tablet) + repeated) / MAX_TABLET_BYTES + 1;
    if (pieces == 1) {
        return add_whole(shape, tablet, shaper);
    }
    bool added = true;
    for (shunt_part part = shunt_part_whole(tablet); part.first_row < tablet->rows && added;
         part.first_row = part.end_row) {
        shunt_entry piece;
        shunt_arena memory = {0};
        part.end_row = SHUNT_MIN(part.first_row + (uint32_t)(tablet->rows / pieces) + 1, tablet->rows);
        added = shunt_entry_select(tablet, &part, &memory, &piece) &&
                (piece.points == 0 || add_whole(shape, &piece, shaper));
        shunt_arena_fini(&memory);
    }
    return added;
}

bool shunt_iotdb_shape_entry(shunt_iotdb_shape *shape, const shunt_entry *entry, shunt_shaper shaper)
{
    if (entry->form == SHUNT_FORM_ROW) {
        return add_whole(shape, entry, shaper);
    }
    return entry->form == SHUNT_FORM_TABLET ? add_tablet(shape, entry, shaper) : add_as_rows(shape, entry, shaper);
}

void shunt_iotdb_shape_fini(shunt_iotdb_shape *shape)
{
    shunt_rows_fini(&shape->rows);
    shunt_buf_fini(&shape->names);
    shunt_buf_fini(&shape->values);
}
