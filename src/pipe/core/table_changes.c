#include "pipe/core/table_changes.h"

#include <assert.h>

#include "common/base/scan.h"
#include "pipe/core/attributes.h"
#include "pipe/core/table_condition.h"

/* ---- Clauses ---- */

static void skip_string(shunt_parser *parser, const char *what)
{
    if (parser->kind != SHUNT_LEXEME_STRING || parser->token.ptr[0] != '\'') {
        shunt_parser_expected(parser, what);
    }
    shunt_parser_take(parser);
}

static void parse_comment(shunt_parser *parser)
{
    if (shunt_parser_accept(parser, "COMMENT")) {
        skip_string(parser, "a comment in single quotes");
    }
}

static void parse_properties(shunt_parser *parser, shunt_table_clauses *out)
{
    do {
        bool is_ttl = shunt_str_is(shunt_parse_column_name(parser), "ttl");
        shunt_parser_expect(parser, "=");
        shunt_str value =
            parser->kind == SHUNT_LEXEME_STRING ? shunt_parser_take(parser) : shunt_parser_word(parser, "a value");
        if (!is_ttl || !shunt_parser_ok(parser)) {
            continue;
        }
        out->ttl = shunt_str_is_nocase(value, "'INF'")     ? SHUNT_STR("INF")
                   : shunt_str_is_nocase(value, "DEFAULT") ? SHUNT_STR("DEFAULT")
                                                           : value;
        if (out->ttl.ptr == value.ptr &&
            (shunt_scan_count_digits(value) == 0 || !shunt_str_to_i64(value, &(int64_t){0}))) {
            shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "ttl must be milliseconds, 'INF' or DEFAULT, not %.*s",
                                SHUNT_STR_ARG(value));
        }
    } while (shunt_parser_accept(parser, ","));
}

static void parse_with(shunt_parser *parser, shunt_table_clauses *out)
{
    if (shunt_parser_accept(parser, "WITH")) {
        shunt_parser_expect(parser, "(");
        parse_properties(parser, out);
        shunt_parser_expect(parser, ")");
    }
}

static shunt_type parse_type(shunt_parser *parser)
{
    shunt_type type = SHUNT_TYPE_STRING;
    shunt_str word = shunt_parser_word(parser, "a data type");
    if (!shunt_type_parse(word, &type)) {
        shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "there is no data type %.*s", SHUNT_STR_ARG(word));
    }
    return type;
}

static void add_column(shunt_parser *parser, shunt_table_definition *table, shunt_table_column column)
{
    if (table->count == SHUNT_MAX_STATEMENT_COLUMNS) {
        shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "the limit is %d columns in one statement",
                            SHUNT_MAX_STATEMENT_COLUMNS);
    } else if (shunt_table_definition_find(table, column.name) != NULL) {
        shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "the column %.*s is given twice", SHUNT_STR_ARG(column.name));
    } else {
        shunt_parser_check_memory(parser, shunt_table_definition_add(table, parser->arena, column));
    }
}

/* What follows a column's name. */
static void parse_column(shunt_parser *parser, shunt_str name, shunt_table_definition *table)
{
    shunt_table_column column = {name, SHUNT_TYPE_NULL, SHUNT_CATEGORY_FIELD};
    if (!shunt_is_one_of(parser->token, "TAG|ATTRIBUTE|TIME")) {
        column.type = parse_type(parser);
    }
    if (shunt_category_parse(parser->token, &column.category)) {
        shunt_parser_take(parser);
    }
    shunt_type needed = column.category == SHUNT_CATEGORY_FIELD  ? column.type
                        : column.category == SHUNT_CATEGORY_TIME ? SHUNT_TYPE_TIMESTAMP
                                                                 : SHUNT_TYPE_STRING;
    if (column.type != SHUNT_TYPE_NULL && column.type != needed) {
        shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "the %s column %.*s must be of the type %s",
                            shunt_category_name(column.category), SHUNT_STR_ARG(name), shunt_type_name(needed));
    }
    if (column.category != SHUNT_CATEGORY_TIME && shunt_str_is(name, "time")) {
        shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "only the TIME column can be named time");
    }
    column.type = needed;
    add_column(parser, table, column);
    parse_comment(parser);
}

/* A table that names no time gets one as its first column. */
static void parse_columns(shunt_parser *parser, shunt_table_definition *table)
{
    shunt_parser_expect(parser, "(");
    for (bool more = !shunt_str_is(parser->token, ")"); more; more = shunt_parser_accept(parser, ",")) {
        parse_column(parser, shunt_parse_column_name(parser), table);
    }
    shunt_parser_expect(parser, ")");
    size_t times = 0;
    for (size_t i = 0; i < table->count; i++) {
        times += table->columns[i].category == SHUNT_CATEGORY_TIME;
    }
    shunt_table_column time = {SHUNT_STR("time"), SHUNT_TYPE_TIMESTAMP, SHUNT_CATEGORY_TIME};
    if (times > 1) {
        shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "a table may have only one TIME column");
    } else if (times == 0) {
        add_column(parser, table, time);
    }
    if (times == 0 && shunt_parser_ok(parser)) {
        assert(table->columns != NULL);
        memmove(table->columns + 1, table->columns, (table->count - 1) * sizeof time);
        table->columns[0] = time;
    }
}

void shunt_parse_table_clauses(shunt_parser *parser, const shunt_change *change, shunt_table_clauses *out)
{
    *out = (shunt_table_clauses){0};
    switch (change->kind) {
    case SHUNT_TABLE_CREATE:
        parse_columns(parser, &out->table);
        parse_comment(parser);
        parse_with(parser, out);
        break;
    case SHUNT_TABLE_CREATE_DATABASE:
        parse_with(parser, out);
        break;
    case SHUNT_TABLE_ADD_COLUMN:
        parse_column(parser, change->name, &out->table);
        break;
    case SHUNT_TABLE_ALTER_COLUMN:
        shunt_parser_expect(parser, "SET");
        shunt_parser_expect(parser, "DATA");
        shunt_parser_expect(parser, "TYPE");
        add_column(parser, &out->table, (shunt_table_column){change->name, parse_type(parser), SHUNT_CATEGORY_FIELD});
        break;
    case SHUNT_TABLE_COMMENT:
        shunt_parser_expect(parser, "IS");
        if (!shunt_parser_accept(parser, "NULL")) {
            skip_string(parser, "a comment in single quotes, or NULL");
        }
        break;
    default:
        if (!shunt_change_deletes_of_table(change->kind)) {
            shunt_parser_expect(parser, "SET");
            shunt_parser_expect(parser, "PROPERTIES");
            parse_properties(parser, out);
        }
    }
}

/* ---- Statements ---- */

static bool parse_if(shunt_parser *parser, bool negated)
{
    bool found = shunt_parser_accept(parser, "IF");
    if (found && negated) {
        shunt_parser_expect(parser, "NOT");
    }
    if (found) {
        shunt_parser_expect(parser, "EXISTS");
    }
    return found;
}

/* What follows the table in ALTER TABLE. */
static void parse_alteration(shunt_parser *parser, shunt_change *change, bool *conditional)
{
    if (shunt_str_is_nocase(parser->token, "RENAME")) {
        shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "IoTDB cannot rename a table or its columns");
    }
    change->kind = shunt_parser_accept(parser, "ADD")     ? SHUNT_TABLE_ADD_COLUMN
                   : shunt_parser_accept(parser, "DROP")  ? SHUNT_TABLE_DROP_COLUMN
                   : shunt_parser_accept(parser, "ALTER") ? SHUNT_TABLE_ALTER_COLUMN
                                                          : SHUNT_TABLE_ALTER;
    if (change->kind != SHUNT_TABLE_ALTER) {
        shunt_parser_expect(parser, "COLUMN");
        *conditional = parse_if(parser, change->kind == SHUNT_TABLE_ADD_COLUMN);
        change->name = shunt_parse_column_name(parser);
    }
}

/* Goes on from after CREATE, ALTER or DROP, and gives the path. */
static shunt_str parse_definition(shunt_parser *parser, const shunt_dialect *dialect, shunt_str verb,
                                  shunt_change *change, bool *conditional)
{
    bool of_table = shunt_str_is_nocase(shunt_parser_take(parser), "TABLE"),
         creates = shunt_str_is_nocase(verb, "CREATE");
    *conditional = parse_if(parser, creates);
    shunt_str path = of_table ? shunt_parse_table(parser, dialect) : shunt_parse_database(parser);
    if (creates) {
        change->kind = of_table ? SHUNT_TABLE_CREATE : SHUNT_TABLE_CREATE_DATABASE;
    } else if (shunt_str_is_nocase(verb, "DROP")) {
        change->kind = of_table ? SHUNT_TABLE_DROP : SHUNT_TABLE_DROP_DATABASE;
    } else if (of_table) {
        parse_alteration(parser, change, conditional);
    } else {
        change->kind = SHUNT_TABLE_ALTER_DATABASE;
    }
    return path;
}

static void keep_clauses(shunt_parser *parser, shunt_change *change)
{
    const char *start = parser->token.ptr;
    shunt_table_clauses clauses;
    shunt_parse_table_clauses(parser, change, &clauses);
    change->clauses = (shunt_str){start, parser->taken_end > start ? (size_t)(parser->taken_end - start) : 0};
    if (clauses.ttl.ptr != NULL && change->kind == SHUNT_TABLE_ALTER) {
        change->kind = SHUNT_TABLE_SET_TTL;
    } else if (clauses.ttl.ptr != NULL && change->kind == SHUNT_TABLE_ALTER_DATABASE) {
        change->kind = SHUNT_TABLE_SET_DATABASE_TTL;
    }
}

bool shunt_parse_table_change(shunt_parser *parser, const shunt_dialect *dialect, shunt_change *change,
                              bool *conditional)
{
    shunt_parser ahead = *parser;
    shunt_str verb = shunt_parser_take(&ahead), path;
    bool defines = shunt_is_one_of(verb, "CREATE|ALTER|DROP") && shunt_is_one_of(ahead.token, "DATABASE|TABLE");
    if (!defines && !shunt_is_one_of(verb, "DELETE|COMMENT")) {
        return false;
    }
    *parser = ahead;
    *change = (shunt_change){.times = SHUNT_ALL_TIME};
    if (shunt_str_is_nocase(verb, "DELETE")) {
        change->kind = shunt_parser_accept(parser, "DEVICES") ? SHUNT_TABLE_DELETE_DEVICES : SHUNT_TABLE_DELETE_ROWS;
        shunt_parser_expect(parser, "FROM");
        shunt_parse_table_condition(parser, shunt_parse_table(parser, dialect), change);
        return true;
    }
    if (defines) {
        path = parse_definition(parser, dialect, verb, change, conditional);
    } else {
        change->kind = SHUNT_TABLE_COMMENT;
        shunt_parser_expect(parser, "ON");
        bool of_column = shunt_str_is_nocase(parser->token, "COLUMN");
        shunt_parser_expect(parser, "TABLE|COLUMN");
        path = shunt_parse_table_column(parser, dialect, of_column ? &change->name : NULL);
    }
    shunt_parser_check_memory(parser, shunt_paths_add(&change->paths, parser->arena, path));
    keep_clauses(parser, change);
    return true;
}
