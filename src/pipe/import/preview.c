#include "pipe/import/preview.h"

#include <inttypes.h>

#include "common/base/number.h"
#include "common/terminal/terminal.h"
#include "pipe/model/rows.h"

enum { SHOWN_TAGS = 50, SHOWN_POINTS = 10 };

static void add_series(shunt_grid *grid, const shunt_sheet_column *column)
{
    shunt_str device = column->device.ptr != NULL ? column->device : SHUNT_STR("DEVICE");
    shunt_grid_cell(grid, SHUNT_PLAIN, "%.*s.%.*s", SHUNT_STR_ARG(device), SHUNT_STR_ARG(column->name));
    if (column->role != SHUNT_COLUMN_SERIES) {
        shunt_grid_cell(grid, SHUNT_PLAIN, "%s", column->role == SHUNT_COLUMN_TABLE_TAG ? "TAG" : "ATTRIBUTE");
        return;
    }
    shunt_grid_cell(grid, SHUNT_PLAIN, "%s%s", shunt_type_name(column->type),
                    column->sends_text ? ", unless the series has a type" : "");
}

void shunt_preview_columns(const shunt_sheet *sheet)
{
    static const char *const roles[] = {"nothing",    "ignored", "the time",       "the date",
                                        "the device", "the tag", "the tag's value"};
    shunt_grid grid = {.align = "lll"};
    shunt_grid_headings(&grid, "Column\tRead as\tType");
    for (size_t i = 0; i < sheet->column_count; i++) {
        const shunt_sheet_column *column = &sheet->columns[i];
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%zu %.*s", i + 1, SHUNT_STR_ARG(column->heading));
        if (column->name.ptr != NULL) {
            add_series(&grid, column);
        } else {
            shunt_grid_cell(&grid, SHUNT_DIM, "%s", roles[column->role]);
            shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", "");
        }
    }
    for (size_t i = 0; i < SHUNT_MIN(sheet->tag_count, SHOWN_TAGS); i++) {
        shunt_grid_cell(&grid, SHUNT_PLAIN, "tag %.*s", SHUNT_STR_ARG(sheet->tags[i]->title));
        add_series(&grid, sheet->tags[i]);
    }
    shunt_grid_print(&grid, stdout);
    if (sheet->tag_count > SHOWN_TAGS) {
        shunt_term_print(stdout, SHUNT_DIM, "and %s more tags\n", shunt_term_count(sheet->tag_count - SHOWN_TAGS).text);
    }
    putchar('\n');
}

static void add_time(shunt_grid *grid, int64_t time, shunt_precision precision)
{
    shunt_civil at = shunt_civil_from_ms(shunt_floor_div(time, 1000000 / shunt_precision_ns(precision)));
    shunt_grid_cell(grid, SHUNT_PLAIN, "%04d-%02d-%02d %02d:%02d:%02d.%03d", at.year, at.month, at.day, at.hour,
                    at.minute, at.second, at.millisecond);
}

void shunt_preview_points(const shunt_sheet *sheet, const shunt_insert *insert)
{
    shunt_grid grid = {.align = "lll"};
    shunt_rows rows = {0};
    shunt_buf text = {0}, scratch = {0};
    size_t shown = 0;
    shunt_grid_headings(&grid, "Time (UTC)\tSeries\tValue");
    for (size_t i = 0; i < insert->count && shunt_rows_open(&rows, &insert->entries[i]) && shunt_rows_next(&rows);
         i++) {
        for (size_t at = 0; at < rows.count && shown < SHOWN_POINTS; at++) {
            shunt_value value = rows.cells[at].value;
            if (value.type == SHUNT_TYPE_NULL) {
                continue;
            }
            shown++;
            shunt_buf_clear(&text);
            shunt_value_print(&text,
                              value.type == SHUNT_TYPE_UNTYPED ? shunt_value_infer(value.bytes, &scratch) : value);
            shunt_str printed = shunt_buf_str(&text);
            add_time(&grid, rows.time, sheet->options.precision);
            shunt_grid_cell(&grid, SHUNT_PLAIN, "%.*s.%.*s", SHUNT_STR_ARG(insert->entries[i].device),
                            SHUNT_STR_ARG(rows.cells[at].name));
            shunt_grid_cell(&grid, SHUNT_PLAIN, "%.*s", SHUNT_STR_ARG(printed));
        }
    }
    shunt_grid_print(&grid, stdout);
    putchar('\n');
    shunt_rows_fini(&rows);
    shunt_buf_fini(&text);
    shunt_buf_fini(&scratch);
}
