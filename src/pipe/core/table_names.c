#include "pipe/core/table_names.h"

#include <stdio.h>

#include "common/base/scan.h"

shunt_code shunt_dialect_use(shunt_dialect *dialect, shunt_str database, shunt_error *err)
{
    shunt_buf node = {0};
    shunt_code code = database.len > 0 ? shunt_database_write(&node, database, err) : SHUNT_CODE_OK;
    if (code == SHUNT_CODE_OK) {
        code = node.failed ? shunt_refuse_memory(err) : code;
        snprintf(dialect->database, sizeof dialect->database, "%s", shunt_buf_str(&node).ptr);
    }
    shunt_buf_fini(&node);
    return code;
}

shunt_str shunt_parser_keep(shunt_parser *parser, shunt_buf *bytes)
{
    shunt_str kept = shunt_arena_copy(parser->arena, shunt_buf_str(bytes));
    shunt_parser_check_memory(parser, !bytes->failed && kept.ptr != NULL);
    shunt_buf_fini(bytes);
    return shunt_parser_ok(parser) ? kept : SHUNT_STR("");
}

bool shunt_parser_accept_char(shunt_parser *parser, char c)
{
    shunt_str rest = shunt_parser_rest(parser);
    bool found = shunt_scan_char(&rest, c);
    if (found) {
        shunt_parser_resume(parser, rest);
    }
    return found;
}

static bool is_name_byte(uint8_t c)
{
    return (c | 0x20U) - 'a' < 26 || c - (unsigned)'0' < 10 || c == '_' || c >= 0x80;
}

void shunt_parse_identifier(shunt_parser *parser, const char *what, shunt_buf *out)
{
    if (parser->kind == SHUNT_LEXEME_STRING && parser->token.ptr[0] == '"') {
        shunt_parser_string(parser, what, out);
        return;
    }
    size_t len = 0;
    while (parser->kind == SHUNT_LEXEME_WORD && len < parser->token.len &&
           is_name_byte((uint8_t)parser->token.ptr[len])) {
        len++;
    }
    if (len == 0 || shunt_scan_count_digits(parser->token) > 0) {
        bool needs_quotes = parser->kind == SHUNT_LEXEME_WORD && (len > 0 || parser->token.ptr[0] == '`');
        shunt_parser_expected(parser, needs_quotes ? "a plain name, or one in double quotes" : what);
        return;
    }
    shunt_str rest = shunt_parser_rest(parser);
    shunt_buf_append(out, rest.ptr, len);
    shunt_scan_skip(&rest, len);
    shunt_parser_resume(parser, rest);
}

/* `what` is NULL for a database. */
static void put_name(shunt_parser *parser, const char *what, shunt_buf *name, shunt_buf *out)
{
    if (shunt_parser_ok(parser)) {
        shunt_parser_check(parser, what == NULL ? shunt_database_write(out, shunt_buf_str(name), parser->err)
                                                : shunt_table_name_write(out, what, shunt_buf_str(name), parser->err));
    }
    out->failed |= name->failed;
    shunt_buf_fini(name);
}

shunt_str shunt_parse_column_name(shunt_parser *parser)
{
    shunt_buf name = {0}, node = {0};
    shunt_parse_identifier(parser, "a column", &name);
    put_name(parser, "column", &name, &node);
    return shunt_parser_keep(parser, &node);
}

shunt_str shunt_parse_database(shunt_parser *parser)
{
    shunt_buf name = {0}, path = {0};
    shunt_parse_identifier(parser, "a database", &name);
    shunt_buf_puts(&path, SHUNT_TABLE_ROOT);
    put_name(parser, NULL, &name, &path);
    return shunt_parser_keep(parser, &path);
}

static void put_current(shunt_parser *parser, const shunt_dialect *dialect, shunt_buf *path)
{
    if (dialect->database[0] == '\0' && shunt_parser_ok(parser)) {
        shunt_parser_check(parser, shunt_refuse(parser->err, SHUNT_CODE_SEMANTIC,
                                                "database is not specified: run USE first, or write database.table"));
    }
    shunt_buf_puts(path, dialect->database);
}

shunt_str shunt_parser_current_database(shunt_parser *parser, const shunt_dialect *dialect)
{
    shunt_buf path = {0};
    shunt_buf_puts(&path, SHUNT_TABLE_ROOT);
    put_current(parser, dialect, &path);
    return shunt_parser_keep(parser, &path);
}

shunt_str shunt_parse_table_column(shunt_parser *parser, const shunt_dialect *dialect, shunt_str *column)
{
    shunt_buf names[3] = {0}, path = {0}, node = {0};
    size_t count = 0, least = column != NULL ? 2 : 1;
    do {
        shunt_parse_identifier(parser, "a table", &names[count++]);
    } while (count <= least && shunt_parser_accept_char(parser, '.'));
    if (count < least) {
        shunt_parser_expected(parser, "a dot and a column");
    }
    shunt_buf_puts(&path, SHUNT_TABLE_ROOT);
    count > least ? put_name(parser, NULL, &names[0], &path) : put_current(parser, dialect, &path);
    shunt_buf_putc(&path, '.');
    put_name(parser, "table", &names[count > least], &path);
    if (column != NULL) {
        put_name(parser, "column", &names[count - 1], &node);
        *column = shunt_parser_keep(parser, &node);
    }
    return shunt_parser_keep(parser, &path);
}

shunt_str shunt_parse_table(shunt_parser *parser, const shunt_dialect *dialect)
{
    return shunt_parse_table_column(parser, dialect, NULL);
}
