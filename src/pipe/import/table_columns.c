/* The columns of a sheet whose rows are for a table. IoTDB's export says neither which are tags nor what types they
 * have, so that comes from the table's definition at the gateway, and from flags. */
#include "pipe/import/steps.h"
#include "pipe/limits.h"

#include <inttypes.h>

static shunt_status name_column(shunt_sheet *sheet, shunt_sheet_column *column, shunt_error *err)
{
    shunt_buf_clear(&sheet->scratch);
    if (shunt_table_name_write(&sheet->scratch, "column", column->title, err) != SHUNT_CODE_OK) {
        return err->status;
    }
    column->device = sheet->options.table;
    column->name = shunt_arena_copy(&sheet->arena, shunt_buf_str(&sheet->scratch));
    return column->name.ptr != NULL && !sheet->scratch.failed ? SHUNT_OK : shunt_fail_memory(err);
}

shunt_status shunt_sheet_place_in_table(shunt_sheet *sheet, shunt_sheet_column *column, shunt_error *err)
{
    const shunt_sheet_options *options = &sheet->options;
    if (name_column(sheet, column, err) != SHUNT_OK) {
        return err->status;
    }
    const shunt_table_column *known = shunt_table_definition_find(&options->definition, column->name);
    shunt_category category = shunt_words_have(&options->tags, column->title)         ? SHUNT_CATEGORY_TAG
                              : shunt_words_have(&options->attributes, column->title) ? SHUNT_CATEGORY_ATTRIBUTE
                              : known != NULL                                         ? known->category
                                                                                      : SHUNT_CATEGORY_FIELD;
    if (category == SHUNT_CATEGORY_TIME || shunt_str_is(column->name, "time")) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "%.*s is the table's time; give --time-column or --ignore-column for it",
                          SHUNT_STR_ARG(column->title));
    }
    if (known != NULL && known->category != category) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the table has %.*s as a %s column", SHUNT_STR_ARG(column->title),
                          shunt_category_name(known->category));
    }
    if (known == NULL && options->definition.count > 0 && category == SHUNT_CATEGORY_FIELD && !column->declared) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "the gateway knows no column %.*s of the table; give --type, --tag or --attribute to "
                          "add it, or --ignore-column",
                          SHUNT_STR_ARG(column->title));
    }
    if (category != SHUNT_CATEGORY_FIELD) {
        column->role = category == SHUNT_CATEGORY_TAG ? SHUNT_COLUMN_TABLE_TAG : SHUNT_COLUMN_ATTRIBUTE;
        column->type = SHUNT_TYPE_STRING;
    } else if (known != NULL && !column->declared) {
        column->type = known->type;
    }
    column->declared = column->type != SHUNT_TYPE_UNTYPED;
    return SHUNT_OK;
}

static shunt_status check_named(const shunt_sheet *sheet, const char *flag, const shunt_words *names, shunt_error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        bool found = false;
        for (size_t at = 0; at < sheet->column_count; at++) {
            found |= sheet->columns[at].role > SHUNT_COLUMN_SERIES &&
                     shunt_str_is_nocase(sheet->columns[at].title, names->items[i]);
        }
        if (!found) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "%s %s: the header in line %" PRIu64 " has no such column", flag,
                              names->items[i], sheet->header_line);
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_sheet_check_tags(const shunt_sheet *sheet, shunt_error *err)
{
    const shunt_sheet_options *options = &sheet->options;
    if (options->definition.count == 0 && options->tags.count == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "nothing says which columns are tags, as the gateway does not know the table; "
                          "send it the table's CREATE TABLE first, or give --tag for each");
    }
    if (check_named(sheet, "--tag", &options->tags, err) != SHUNT_OK) {
        return err->status;
    }
    return check_named(sheet, "--attribute", &options->attributes, err);
}

shunt_status shunt_sheet_track_tags(shunt_sheet *sheet, shunt_track **out, shunt_error *err)
{
    shunt_buf *key = &sheet->scratch;
    shunt_buf_clear(key);
    for (size_t at = 0; at < sheet->column_count; at++) {
        const shunt_sheet_column *column = &sheet->columns[at];
        if (column->role == SHUNT_COLUMN_TABLE_TAG && shunt_sheet_presence(sheet, column, at) == SHUNT_CELL_VALUE) {
            shunt_buf_be32(key, (uint32_t)at);
            shunt_buf_sized(key, sheet->csv.cells[at].text);
        }
    }
    if (!key->failed && (*out = shunt_map_get(&sheet->tracks, shunt_buf_str(key))) != NULL) {
        return SHUNT_OK;
    }
    if (sheet->track_count++ == SHUNT_MAX_IMPORT_TRACKS) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "line %" PRIu64 ": a file may have up to %d devices", sheet->csv.line,
                          SHUNT_MAX_IMPORT_TRACKS);
    }
    shunt_str kept = shunt_arena_copy(&sheet->arena, shunt_buf_str(key));
    *out = shunt_arena_alloc(&sheet->arena, 1, sizeof **out);
    return !key->failed && kept.ptr != NULL && *out != NULL && shunt_map_put(&sheet->tracks, kept, *out)
               ? SHUNT_OK
               : shunt_fail_memory(err);
}
