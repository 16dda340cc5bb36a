#include "pipe/core/write_statements.h"

#include "pipe/core/time_expression.h"
#include "pipe/model/path.h"

static shunt_str keep(shunt_parser *parser, shunt_buf *bytes)
{
    shunt_str kept = shunt_arena_copy(parser->arena, shunt_buf_str(bytes));
    if (bytes->failed || kept.ptr == NULL) {
        shunt_parser_check(parser, shunt_refuse_memory(parser->err));
    }
    shunt_buf_fini(bytes);
    return kept;
}

static void refuse_if(shunt_parser *parser, bool holds, const char *why)
{
    if (holds && shunt_parser_ok(parser)) {
        shunt_parser_check(parser, shunt_refuse(parser->err, SHUNT_CODE_SEMANTIC, "%s", why));
    }
}

/* Returns the place of the time among the columns, or SIZE_MAX. */
static size_t parse_columns(shunt_parser *parser, shunt_measurements *names)
{
    size_t time_at = SIZE_MAX;
    shunt_buf packed = {0};
    shunt_parser_expect(parser, "(");
    do {
        if (shunt_parser_accept(parser, "TIME|TIMESTAMP|`TIME`|`TIMESTAMP`")) {
            refuse_if(parser, time_at != SIZE_MAX, "a row may have only one time");
            time_at = names->count;
        } else {
            shunt_buf_sized(&packed, shunt_parser_word(parser, "a measurement"));
            names->count++;
        }
    } while (shunt_parser_accept(parser, ","));
    shunt_parser_expect(parser, ")");
    names->packed = keep(parser, &packed);
    refuse_if(parser, names->count == 0, "an insert needs at least one measurement");
    if (shunt_parser_ok(parser)) {
        shunt_parser_check(parser, shunt_names_check(names, parser->arena, parser->err));
    }
    return time_at;
}

/* A number with a blank after its sign. */
static shunt_str parse_signed(shunt_parser *parser)
{
    shunt_buf scratch = {0};
    shunt_str sign = shunt_parser_take(parser), number = shunt_path_join(parser->arena, sign, parser->token);
    shunt_parser_check_memory(parser, number.ptr != NULL);
    if (shunt_value_infer(number, &scratch).type != SHUNT_TYPE_DOUBLE) {
        shunt_parser_expected(parser, "a number");
    }
    shunt_parser_take(parser);
    shunt_buf_fini(&scratch);
    return number;
}

static void parse_value(shunt_parser *parser, shunt_buf *values)
{
    shunt_buf text = {0};
    shunt_value value = {.type = SHUNT_TYPE_UNTYPED};
    int64_t time = 0;
    if (shunt_parser_accept(parser, "NULL")) {
        value.type = SHUNT_TYPE_NULL;
    } else if (shunt_parse_date(parser, &time)) { /* from text, IoTDB would make a new series DOUBLE */
        shunt_buf_be64(&text, (uint64_t)time);
        value = (shunt_value){SHUNT_TYPE_INT64, shunt_buf_str(&text)};
    } else if (shunt_is_one_of(parser->token, "-|+")) {
        value.bytes = parse_signed(parser);
    } else if (parser->kind == SHUNT_LEXEME_STRING || shunt_str_is_nocase(parser->token, "X")) {
        shunt_buf_puts(&text, shunt_parser_accept(parser, "X") ? "X'" : "'");
        shunt_parser_string(parser, "a string", &text);
        shunt_buf_putc(&text, '\'');
        value.bytes = shunt_buf_str(&text);
    } else if (shunt_str_is_nocase(parser->token, "NaN") ||
               (parser->kind != SHUNT_LEXEME_END && shunt_value_infer(parser->token, &text).type != SHUNT_TYPE_TEXT)) {
        value.bytes = shunt_parser_take(parser);
    } else {
        shunt_parser_expected(parser, "a number, true, false, null or a string in quotes");
    }
    shunt_value_write(values, value);
    values->failed |= text.failed;
    shunt_buf_fini(&text);
}

static void parse_row(shunt_parser *parser, shunt_insert *insert, shunt_entry row, size_t time_at)
{
    shunt_buf values = {0};
    for (size_t i = 0; i < row.names.count + (size_t)(time_at != SIZE_MAX) && shunt_parser_ok(parser); i++) {
        refuse_if(parser, i > 0 && shunt_str_is(parser->token, ")"),
                  "a row has fewer values than the insert has columns");
        shunt_parser_expect(parser, i == 0 ? "(" : ",");
        if (i == time_at) {
            shunt_parse_time(parser, &row.time);
        } else {
            parse_value(parser, &values);
        }
    }
    refuse_if(parser, shunt_str_is(parser->token, ","), "a row has more values than the insert has columns");
    shunt_parser_expect(parser, ")");
    row.values = keep(parser, &values);
    if (shunt_parser_ok(parser)) {
        shunt_parser_check(parser, shunt_entry_check(&row, parser->clock->precision, parser->err));
    }
    if (shunt_parser_ok(parser) && insert->count == SHUNT_MAX_ENTRIES) {
        shunt_parser_check(parser, shunt_refuse(parser->err, SHUNT_CODE_FAILED, "the limit is %d rows in one statement",
                                                SHUNT_MAX_ENTRIES));
    }
    if (shunt_parser_ok(parser) && !shunt_insert_add(insert, &row)) {
        shunt_parser_check(parser, shunt_refuse_memory(parser->err));
    }
}

void shunt_parse_insert(shunt_parser *parser, shunt_insert *insert)
{
    shunt_parser_expect(parser, "INTO");
    shunt_entry row = {.device = shunt_parser_path(parser)};
    size_t time_at = parse_columns(parser, &row.names);
    row.aligned = shunt_parser_accept(parser, "ALIGNED");
    shunt_time_parse(SHUNT_STR("now"), parser->clock, &row.time);
    shunt_parser_expect(parser, "VALUES");
    parse_row(parser, insert, row, time_at);
    while (shunt_parser_accept(parser, ",")) {
        refuse_if(parser, time_at == SIZE_MAX, "several rows need a time column");
        parse_row(parser, insert, row, time_at);
    }
}

/* Takes what follows a name, up to the end or, within a list, to the next name. The target judges it; here it is only
 * held to balanced brackets, and for a series to having a type. */
static void parse_item(shunt_parser *parser, shunt_creation *creation, shunt_schema_item item)
{
    bool typed = creation->kind == SHUNT_SCHEMA_DATABASE;
    const char *ends = creation->kind == SHUNT_SCHEMA_ALIGNED ? ",|)|;" : ")|;";
    item.clauses.ptr = parser->token.ptr;
    size_t depth = 0;
    while (parser->kind != SHUNT_LEXEME_END && !shunt_is_one_of(parser->token, depth > 0 ? ";" : ends)) {
        shunt_type type;
        shunt_str token = shunt_parser_take(parser), inner = {token.ptr + 1, token.len - SHUNT_MIN(token.len, 2)};
        depth = depth + shunt_str_is(token, "(") - shunt_str_is(token, ")");
        typed |= shunt_type_parse(token, &type) || shunt_type_parse(inner, &type);
        item.clauses.len = (size_t)(parser->taken_end - item.clauses.ptr);
    }
    if (depth > 0 || !typed) {
        shunt_parser_expected(parser, depth > 0 ? ")" : "a data type");
    }
    if (shunt_parser_ok(parser) && !shunt_creation_add(creation, item)) {
        shunt_parser_check(parser, shunt_refuse_memory(parser->err));
    }
}

void shunt_parse_measurements(shunt_parser *parser, shunt_str device, shunt_creation *creation)
{
    creation->kind = SHUNT_SCHEMA_ALIGNED;
    shunt_schema_item item = {.path = device};
    shunt_parser_expect(parser, "(");
    do {
        item.name = shunt_parser_word(parser, "a measurement");
        if (shunt_parser_ok(parser)) {
            shunt_parser_check(parser, shunt_path_measurement(&item.name, parser->err));
        }
        parse_item(parser, creation, item);
    } while (shunt_parser_accept(parser, ","));
    shunt_parser_expect(parser, ")");
}

void shunt_parse_creation(shunt_parser *parser, shunt_creation *creation)
{
    shunt_schema_item item = {0};
    if (shunt_parser_accept(parser, "ALIGNED")) {
        shunt_parser_expect(parser, "TIMESERIES");
        shunt_parse_measurements(parser, shunt_parser_path(parser), creation);
        return;
    }
    if (shunt_parser_accept(parser, "TIMESERIES")) {
        creation->kind = SHUNT_SCHEMA_SERIES;
        shunt_str series = shunt_parser_word(parser, "a path");
        if (shunt_parser_ok(parser)) {
            shunt_parser_check(parser,
                               shunt_path_series(series, &creation->arena, &item.path, &item.name, parser->err));
        }
    } else {
        if (shunt_parser_accept(parser, "STORAGE")) {
            shunt_parser_expect(parser, "GROUP");
            shunt_parser_accept(parser, "TO");
        } else {
            shunt_parser_expect(parser, "DATABASE");
        }
        item.path = shunt_parser_path(parser);
    }
    parse_item(parser, creation, item);
}
