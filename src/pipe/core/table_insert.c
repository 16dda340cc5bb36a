#include "pipe/core/table_insert.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/number.h"
#include "pipe/core/attributes.h"
#include "pipe/core/time_expression.h"
#include "pipe/model/table_builder.h"

typedef struct reading {
    shunt_parser *parser;
    const shunt_table_column **columns; /* as the statement lists them */
    size_t count;
    bool has_time;
    shunt_table_builder built;
    uint64_t misfits;
    shunt_error first_misfit;
    shunt_buf text, value, scratch;
} reading;

/* ---- Columns ---- */

static void add_column(reading *r, const shunt_table_column *column)
{
    for (size_t i = 0; i < r->count; i++) {
        if (r->columns[i] == column) {
            shunt_parser_refuse(r->parser, SHUNT_CODE_SEMANTIC, "the column %.*s is given twice",
                                SHUNT_STR_ARG(column->name));
            return;
        }
    }
    r->columns[r->count++] = column;
    r->has_time |= column->category == SHUNT_CATEGORY_TIME;
    if (column->category != SHUNT_CATEGORY_TIME) {
        r->text.len = 0;
        shunt_node_read(&r->text, column->name, '\0');
        shunt_parser_check_memory(r->parser, shunt_table_builder_add_column(&r->built, shunt_buf_str(&r->text),
                                                                            column->type, column->category));
    }
}

static void parse_columns(reading *r, const shunt_table_definition *table)
{
    shunt_parser *parser = r->parser;
    if (!shunt_parser_accept(parser, "(")) {
        if (!table->is_declared) {
            shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC,
                                "name the columns: the gateway has seen rows of this table, but "
                                "not the CREATE TABLE that gave its columns their order");
        }
        for (size_t i = 0; i < table->count && i < SHUNT_MAX_STATEMENT_COLUMNS; i++) {
            add_column(r, &table->columns[i]);
        }
        return;
    }
    do {
        shunt_str name = shunt_parse_column_name(parser);
        const shunt_table_column *defined = shunt_table_definition_find(table, name);
        if (defined == NULL) {
            shunt_parser_refuse(parser, SHUNT_CODE_NO_SUCH_COLUMN,
                                "Unknown column category for %.*s: the gateway has not seen "
                                "this column; send it ALTER TABLE ... ADD COLUMN IF NOT EXISTS",
                                SHUNT_STR_ARG(name));
        } else if (r->count == SHUNT_MAX_STATEMENT_COLUMNS) {
            shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "the limit is %d columns in one statement",
                                SHUNT_MAX_STATEMENT_COLUMNS);
        } else {
            add_column(r, defined);
        }
    } while (shunt_parser_accept(parser, ","));
    shunt_parser_expect(parser, ")");
}

/* ---- Values ---- */

/* Leaves a number in `text` as Java would print it. */
static void parse_number(reading *r)
{
    shunt_parser *parser = r->parser;
    if (shunt_is_one_of(parser->token, "-|+")) {
        shunt_buf_putc(&r->text, shunt_parser_take(parser).ptr[0]);
    }
    shunt_buf_append(&r->text, parser->token.ptr, parser->kind == SHUNT_LEXEME_WORD ? parser->token.len : 0);
    shunt_str written = shunt_buf_str(&r->text);
    shunt_value real = shunt_value_infer(written, &r->scratch);
    int64_t integer;
    shunt_number_text room;
    if (shunt_str_to_i64(written, &integer)) {
        written = shunt_number_print_integer(integer, &room);
    } else if (real.type == SHUNT_TYPE_DOUBLE && strpbrk(written.ptr, ".eE") != NULL) {
        written = shunt_number_print_real(shunt_value_double(real), false, SHUNT_NOTATION_JAVA, &room);
    } else {
        shunt_parser_expected(parser, "a number, true, false, null or a string in single quotes");
        return;
    }
    r->text.len = 0;
    shunt_buf_append(&r->text, written.ptr, written.len);
    shunt_parser_take(parser);
}

/* As in IoTDB, every literal becomes text, which is then read as the column's type. Absent for null. */
static shunt_str parse_literal(reading *r)
{
    shunt_parser *parser = r->parser;
    int64_t time;
    r->text.len = 0;
    if (shunt_parser_accept(parser, "NULL")) {
        return (shunt_str){0};
    }
    if (parser->kind == SHUNT_LEXEME_STRING && parser->token.ptr[0] == '"') {
        shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "%.*s is a name; put a string in single quotes",
                            SHUNT_STR_ARG(parser->token));
    } else if (parser->kind == SHUNT_LEXEME_STRING) {
        shunt_parser_string(parser, "a string", &r->text);
    } else if (shunt_parser_accept(parser, "X")) {
        r->scratch.len = 0;
        shunt_parser_string(parser, "hex digits in quotes", &r->scratch);
        if (!shunt_hex_read(shunt_buf_str(&r->scratch), &r->text)) {
            shunt_parser_refuse(parser, SHUNT_CODE_SYNTAX, "X'...' must hold pairs of hex digits");
        }
    } else if (shunt_is_one_of(parser->token, "TRUE|FALSE")) {
        shunt_buf_puts(&r->text, shunt_str_is_nocase(shunt_parser_take(parser), "TRUE") ? "true" : "false");
    } else if (shunt_parse_date(parser, &time)) {
        shunt_print_integer(&r->text, time);
    } else {
        parse_number(r);
    }
    return shunt_buf_str(&r->text);
}

/* Appends the wire form of the text, which is followed by a NUL. False if it does not fit the type. */
static bool put_value(reading *r, shunt_buf *out, shunt_type type, shunt_str text)
{
    int64_t integer = 0;
    bool fits;
    if (shunt_type_width(type) == 0) {
        shunt_buf_sized(out, text);
        return true;
    }
    if (type == SHUNT_TYPE_BOOLEAN) {
        shunt_buf_u8(out, shunt_is_one_of(text, "true|1"));
        return shunt_is_one_of(text, "true|false|1|0");
    }
    if (type == SHUNT_TYPE_FLOAT || type == SHUNT_TYPE_DOUBLE) {
        fits = shunt_value_infer(text, &r->scratch).type == SHUNT_TYPE_DOUBLE;
        double real = !fits ? 0 : type == SHUNT_TYPE_FLOAT ? strtof(text.ptr, NULL) : strtod(text.ptr, NULL);
        type == SHUNT_TYPE_FLOAT ? shunt_buf_float(out, (float)real) : shunt_buf_double(out, real);
        return fits && !isinf(real);
    }
    fits = type == SHUNT_TYPE_DATE        ? shunt_date_parse(text, &integer)
           : type == SHUNT_TYPE_TIMESTAMP ? shunt_time_parse(text, r->parser->clock, &integer)
                                          : shunt_str_to_i64(shunt_str_trim(text), &integer);
    shunt_type_width(type) == 8 ? shunt_buf_be64(out, (uint64_t)integer) : shunt_buf_be32(out, (uint32_t)integer);
    return fits && (shunt_type_width(type) == 8 || integer == (int32_t)integer);
}

/* ---- Rows ---- */

typedef enum cell_state { NULL_CELL, GOOD_CELL, BAD_CELL, CELL_STATES } cell_state;

static cell_state parse_cell(reading *r, const shunt_table_column *column, size_t index)
{
    shunt_str text = parse_literal(r);
    r->value.len = 0;
    cell_state state = text.ptr == NULL                              ? NULL_CELL
                       : put_value(r, &r->value, column->type, text) ? GOOD_CELL
                                                                     : BAD_CELL;
    if (state == BAD_CELL && r->misfits++ == 0) {
        shunt_error_set(&r->first_misfit, SHUNT_ERR_INVALID, "[%.*s] caused by [%.*s is not a value of type %s]",
                        SHUNT_STR_ARG(column->name), SHUNT_STR_ARG(text), shunt_type_name(column->type));
    }
    shunt_table_builder_set(&r->built, index, state == GOOD_CELL ? shunt_buf_str(&r->value) : (shunt_str){0});
    return state;
}

static void parse_row(reading *r)
{
    shunt_parser *parser = r->parser;
    int64_t time = parser->clock->now_ns / shunt_precision_ns(parser->clock->precision);
    size_t fields[CELL_STATES] = {0};
    for (size_t i = 0, index = 0; i < r->count && shunt_parser_ok(parser); i++) {
        if (i > 0 && shunt_str_is(parser->token, ")")) {
            shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "a row has fewer values than the %zu columns", r->count);
        }
        shunt_parser_expect(parser, i == 0 ? "(" : ",");
        if (r->columns[i]->category == SHUNT_CATEGORY_TIME) {
            shunt_parse_time(parser, &time);
        } else {
            fields[parse_cell(r, r->columns[i], index++)] += r->columns[i]->category == SHUNT_CATEGORY_FIELD;
        }
    }
    if (shunt_str_is(parser->token, ",")) {
        shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "a row has more values than the %zu columns", r->count);
    }
    shunt_parser_expect(parser, ")");
    if (r->built.rows == SHUNT_MAX_ENTRIES) {
        shunt_parser_refuse(parser, SHUNT_CODE_FAILED, "the limit is %d rows in one statement", SHUNT_MAX_ENTRIES);
    }
    if (fields[BAD_CELL] > 0 && fields[GOOD_CELL] == 0) {
        shunt_table_builder_drop_row(&r->built);
    } else {
        shunt_table_builder_end_row(&r->built, time);
    }
}

void shunt_parse_table_insert(shunt_parser *parser, shunt_str path, const shunt_table_definition *table,
                              shunt_insert *insert, shunt_error *shortfall)
{
    reading r = {.parser = parser,
                 .columns = shunt_arena_alloc(parser->arena, table->count + 1, sizeof(shunt_table_column *))};
    if (r.columns == NULL) {
        shunt_parser_check_memory(parser, false);
        return;
    }
    parse_columns(&r, table);
    shunt_parser_expect(parser, "VALUES");
    parse_row(&r);
    while (shunt_parser_accept(parser, ",")) {
        if (!r.has_time) {
            shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "several rows need a time column");
        }
        parse_row(&r);
    }
    shunt_table_parts parts = shunt_table_parts_of(path);
    r.text.len = 0;
    shunt_node_read(&r.text, parts.table, '\0');
    shunt_parser_check_memory(parser, !r.text.failed && !r.value.failed && !r.scratch.failed);
    if (shunt_parser_ok(parser)) {
        shunt_parser_check(parser, shunt_table_builder_finish(&r.built, parts.database, shunt_buf_str(&r.text),
                                                              parser->clock->precision, insert, parser->err));
    }
    if (r.misfits > 0) {
        shunt_error_set(shortfall, SHUNT_ERR_INVALID,
                        "Fail to insert measurements %s. Cells left out: %" PRIu64 "; the rest is stored",
                        r.first_misfit.message, r.misfits);
    }
    shunt_table_builder_fini(&r.built);
    shunt_buf_fini(&r.text);
    shunt_buf_fini(&r.value);
    shunt_buf_fini(&r.scratch);
}
