#include "pipe/listeners/rest_table.h"

#include <inttypes.h>

#include "pipe/limits.h"
#include "pipe/listeners/rest_reader.h"
#include "pipe/model/table_builder.h"

/* IoTDB's first releases with this call misspell one member. */
enum { DATABASE, TABLE, TIMES, NAMES, TYPES, VALUES, CATEGORIES, MISSPELT_CATEGORIES, MEMBERS };
static const char *const member_names[MEMBERS] = {"database",   "table",  "timestamps",        "column_names",
                                                  "data_types", "values", "column_categories", "column_catogories"};

static void read_columns(shunt_rest_reader *r, shunt_table_builder *built)
{
    int categories = r->texts[CATEGORIES].ptr == NULL && r->texts[MISSPELT_CATEGORIES].ptr != NULL ? MISSPELT_CATEGORIES
                                                                                                   : CATEGORIES;
    for (bool first = true; r->code == SHUNT_CODE_OK; first = false) {
        bool more = shunt_rest_has_item(r, NAMES, first);
        shunt_rest_expect(r, shunt_rest_has_item(r, TYPES, first) == more, TYPES, "one type for each column");
        shunt_rest_expect(r, shunt_rest_has_item(r, categories, first) == more, categories,
                          "one category for each column");
        shunt_str name, type_name, category_name;
        if (!more || !shunt_rest_read_string(r, NAMES, &name) || !shunt_rest_read_string(r, TYPES, &type_name) ||
            !shunt_rest_read_string(r, categories, &category_name)) {
            return;
        }
        shunt_type type = SHUNT_TYPE_NULL;
        shunt_category category = SHUNT_CATEGORY_FIELD;
        if (shunt_rest_expect(r, shunt_type_parse(type_name, &type), TYPES, "names such as INT32 and STRING") &&
            shunt_rest_expect(r, shunt_category_parse(category_name, &category), categories,
                              "TAG, ATTRIBUTE or FIELD") &&
            shunt_rest_expect(r, built->count < SHUNT_MAX_STATEMENT_COLUMNS, NAMES, "fewer columns") &&
            !shunt_table_builder_add_column(built, name, type, category)) {
            r->code = shunt_refuse_memory(r->err);
        }
    }
}

static void read_row(shunt_rest_reader *r, shunt_table_builder *built, shunt_buf *value)
{
    int64_t time = 0;
    size_t column = 0;
    shunt_rest_read_time(r, TIMES, &time);
    shunt_reader names = shunt_reader_over(shunt_buf_str(&built->names));
    for (shunt_rest_cell cell = {0}; shunt_rest_has_item(r, VALUES, column == 0) && column++ < built->count &&
                                     shunt_rest_read_cell(r, VALUES, &cell);) {
        shunt_type type = (uint8_t)built->types.data[column - 1];
        shunt_str name = shunt_reader_sized(&names);
        value->len = 0;
        if (!shunt_rest_put_value(r, value, type, cell, true)) {
            r->code = shunt_refuse(r->err, SHUNT_CODE_INTERNAL,
                                   "row %" PRIu32 ", column %.*s: %s%.*s%s is not a value of type %s", built->rows + 1,
                                   SHUNT_STR_ARG(name), cell.is_string ? "\"" : "", SHUNT_STR_ARG(cell.text),
                                   cell.is_string ? "\"" : "", shunt_type_name(type));
        }
        shunt_table_builder_set(built, column - 1, cell.text.ptr != NULL ? shunt_buf_str(value) : cell.text);
    }
    shunt_rest_expect(r, column == built->count, VALUES, "one value for each column in each row");
    shunt_rest_expect(r, built->rows < SHUNT_MAX_ENTRIES, TIMES, "at most 1,048,576");
    shunt_table_builder_end_row(built, time);
}

shunt_code shunt_rest_read_table(shunt_str body, shunt_precision precision, shunt_insert *insert, shunt_error *err)
{
    shunt_rest_reader r;
    shunt_table_builder built = {0};
    shunt_buf value = {0};
    shunt_rest_reader_init(&r, body, member_names, MEMBERS, CATEGORIES, err);
    read_columns(&r, &built);
    for (bool first = true; r.code == SHUNT_CODE_OK; first = false) {
        bool more = shunt_rest_has_item(&r, TIMES, first);
        if (!shunt_rest_expect(&r, shunt_rest_has_item(&r, VALUES, first) == more, VALUES,
                               "one row for each timestamp") ||
            !more) {
            break;
        }
        read_row(&r, &built, &value);
    }
    shunt_str database, table;
    if (shunt_rest_read_string(&r, DATABASE, &database) && shunt_rest_read_string(&r, TABLE, &table)) {
        r.code = value.failed ? shunt_refuse_memory(err)
                              : shunt_table_builder_finish(&built, database, table, precision, insert, err);
    }
    shunt_table_builder_fini(&built);
    shunt_buf_fini(&value);
    return shunt_rest_reader_finish(&r);
}
