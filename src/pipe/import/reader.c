#include "pipe/import/reader.h"

#include "pipe/import/steps.h"

shunt_status shunt_sheet_open(shunt_sheet *sheet, const char *path, const shunt_sheet_options *options,
                              shunt_error *err)
{
    *sheet = (shunt_sheet){.options = *options, .csv = {.escapes = options->backslash == SHUNT_BACKSLASH_ESCAPE}};
    if (shunt_csv_input_open(&sheet->csv.input, path, options->encoding, err) != SHUNT_OK ||
        shunt_sheet_find_header(sheet, err) != SHUNT_OK || shunt_sheet_read_columns(sheet, err) != SHUNT_OK ||
        shunt_sheet_survey(sheet, err) != SHUNT_OK || shunt_sheet_trace(sheet, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_csv_rewind(&sheet->csv, err);
}

void shunt_sheet_close(shunt_sheet *sheet)
{
    shunt_csv_fini(&sheet->csv);
    shunt_map_fini(&sheet->tracks);
    shunt_table_builder_fini(&sheet->built);
    shunt_buf_fini(&sheet->names);
    shunt_buf_fini(&sheet->values);
    shunt_buf_fini(&sheet->time_text);
    shunt_buf_fini(&sheet->scratch);
    shunt_arena_fini(&sheet->arena);
}
