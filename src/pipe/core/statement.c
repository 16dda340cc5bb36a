#include "pipe/core/statement.h"

#include "pipe/core/change_statements.h"
#include "pipe/core/source.h"
#include "pipe/core/table_changes.h"
#include "pipe/core/table_insert.h"
#include "pipe/core/write_statements.h"

static const char *const clause_words[] = {"SOURCE|EXTRACTOR", "PROCESSOR", "SINK|CONNECTOR"};

static bool is_legal_name(shunt_str name, bool quoted)
{
    for (size_t at = 0; at < name.len;) {
        uint32_t c = shunt_utf8_next(name, &at);
        bool plain = c >= 0x80 || c == '_' || c - '0' < 10 || (c | 0x20) - 'a' < 26;
        if (c < ' ' || c == 0xfffd || c == '/' || c == '\\' || c == '`' || (!quoted && !plain)) {
            return false;
        }
    }
    return name.len > 0 && name.len <= SHUNT_MAX_PIPE_NAME_BYTES && !shunt_is_one_of(name, ".|..") &&
           !shunt_str_strip_prefix(&name, "__");
}

static void parse_name(shunt_parser *parser, shunt_statement *statement)
{
    bool is_string = statement->dialect.is_table && parser->kind == SHUNT_LEXEME_STRING && parser->token.ptr[0] == '"';
    shunt_str name = is_string ? shunt_parser_take(parser) : shunt_parser_word(parser, "the name of a pipe");
    const char *quote = is_string ? "\"" : "`";
    bool quoted = shunt_str_strip_prefix(&name, quote) && shunt_str_strip_suffix(&name, quote);
    if (shunt_parser_ok(parser) && !is_legal_name(name, quoted)) {
        shunt_parser_check(parser, shunt_refuse(parser->err, SHUNT_CODE_PIPE,
                                                "%.*s cannot name a pipe: use up to %d letters, digits and _, not "
                                                "starting with __, or backquotes and no slashes",
                                                SHUNT_STR_ARG(name), SHUNT_MAX_PIPE_NAME_BYTES));
    }
    statement->name = shunt_arena_copy(&statement->arena, name);
    if (statement->name.ptr == NULL) {
        shunt_parser_check(parser, shunt_refuse_memory(parser->err));
    }
}

static void parse_condition(shunt_parser *parser, shunt_statement *statement, bool negated)
{
    statement->conditional = shunt_parser_accept(parser, "IF");
    if (statement->conditional && negated) {
        shunt_parser_expect(parser, "NOT");
    }
    if (statement->conditional) {
        shunt_parser_expect(parser, "EXISTS");
    }
}

static void parse_attributes(shunt_parser *parser, shunt_statement *statement, shunt_clause clause, shunt_edit edit)
{
    shunt_buf key = {0}, value = {0};
    statement->edits[clause] = edit;
    shunt_parser_expect(parser, "(");
    while (shunt_parser_ok(parser) && !shunt_parser_accept(parser, ")")) {
        key.len = value.len = 0;
        shunt_parser_string(parser, "a key in quotes", &key);
        shunt_parser_expect(parser, "=");
        shunt_parser_string(parser, "a value in quotes", &value);
        if (shunt_parser_ok(parser) &&
            shunt_attributes_set(&statement->clauses[clause], &statement->arena, shunt_buf_str(&key),
                                 shunt_buf_str(&value), parser->err) != SHUNT_OK) {
            shunt_parser_check(parser, SHUNT_CODE_PIPE);
        }
        if (!shunt_parser_accept(parser, ",") && !shunt_str_is(parser->token, ")")) {
            shunt_parser_expected(parser, ", or )");
        }
    }
    shunt_buf_fini(&key);
    shunt_buf_fini(&value);
}

/* Any number of clauses, in their order, each after one of the `openers`. */
static void parse_clauses(shunt_parser *parser, shunt_statement *statement, const char *openers)
{
    for (shunt_clause clause = SHUNT_SOURCE; clause < SHUNT_CLAUSES; clause++) {
        shunt_edit edit = shunt_str_is_nocase(parser->token, "MODIFY") ? SHUNT_EDIT_MODIFY : SHUNT_EDIT_REPLACE;
        if (!shunt_parser_accept(parser, openers)) {
            return;
        }
        while (clause < SHUNT_CLAUSES && !shunt_parser_accept(parser, clause_words[clause])) {
            clause++;
        }
        if (clause == SHUNT_CLAUSES) {
            shunt_parser_expected(parser, "SOURCE, PROCESSOR or SINK, in that order");
            return;
        }
        parse_attributes(parser, statement, clause, edit);
    }
}

static shunt_status set_dialect(shunt_statement *statement, const char *name, shunt_error *err)
{
    return shunt_attributes_set(&statement->clauses[SHUNT_SOURCE], &statement->arena, SHUNT_STR(SHUNT_DIALECT_KEY),
                                shunt_str_of(name), err);
}

shunt_status shunt_statement_choose_dialect(shunt_statement *statement, shunt_error *err)
{
    const shunt_attributes *source = &statement->clauses[SHUNT_SOURCE];
    if (statement->verb != SHUNT_CREATE_PIPE ||
        (source->count > 0 && (shunt_attributes_get(source, SHUNT_TABLE_KEYS).ptr == NULL ||
                               shunt_attributes_get(source, "capture.table").ptr != NULL))) {
        return SHUNT_OK;
    }
    return set_dialect(
        statement, source->count == 0 || shunt_attributes_get(source, SHUNT_TREE_KEYS).ptr != NULL ? "both" : "table",
        err);
}

static void parse_create_pipe(shunt_parser *parser, shunt_statement *statement)
{
    statement->verb = SHUNT_CREATE_PIPE;
    parse_condition(parser, statement, true);
    parse_name(parser, statement);
    if (shunt_str_is(parser->token, "(")) {
        parse_attributes(parser, statement, SHUNT_SINK, SHUNT_EDIT_REPLACE);
    } else {
        parse_clauses(parser, statement, "WITH");
    }
    if (statement->edits[SHUNT_SINK] == SHUNT_EDIT_NONE) {
        shunt_parser_expected(parser, "WITH SINK");
    }
    if (statement->dialect.is_table && shunt_parser_ok(parser) &&
        set_dialect(statement, "table", parser->err) != SHUNT_OK) {
        shunt_parser_check(parser, SHUNT_CODE_PIPE);
    }
}

static void parse_matching(shunt_parser *parser, shunt_statement *statement)
{
    shunt_buf text = {0};
    shunt_parser_string(parser, "a pattern in quotes, such as 'root.plant.**'", &text);
    statement->matching = shunt_arena_copy(&statement->arena, shunt_buf_str(&text));
    if (text.failed || statement->matching.ptr == NULL) {
        shunt_parser_check(parser, shunt_refuse_memory(parser->err));
    } else if (shunt_parser_ok(parser) && (text.len == 0 || text.len > SHUNT_MAX_MATCHING_BYTES)) {
        shunt_parser_check(parser, shunt_refuse(parser->err, SHUNT_CODE_PIPE,
                                                "the patterns after MATCHING must have from 1 to %d bytes",
                                                SHUNT_MAX_MATCHING_BYTES));
    }
    shunt_buf_fini(&text);
}

static bool parse_rejects(shunt_parser *parser, shunt_statement *statement, shunt_verb verb)
{
    if (verb != SHUNT_RESEND_REJECTS && shunt_parser_accept(parser, "MQTT")) {
        statement->verb = verb == SHUNT_SHOW_REJECTS ? SHUNT_SHOW_MQTT_REJECTS : SHUNT_DROP_MQTT_REJECTS;
        shunt_parser_expect(parser, "REJECTS");
        return true;
    }
    bool found = shunt_parser_accept(parser, "REJECTS");
    if (found) {
        statement->verb = verb;
        parse_name(parser, statement);
        statement->summary = verb == SHUNT_SHOW_REJECTS && shunt_parser_accept(parser, "SUMMARY");
    }
    if (found && shunt_parser_accept(parser, "MATCHING")) {
        parse_matching(parser, statement);
    }
    return found;
}

static bool parse_show(shunt_parser *parser, shunt_statement *statement)
{
    statement->verb = SHUNT_SHOW_PIPES;
    if (shunt_parser_accept(parser, "PIPE")) {
        parse_name(parser, statement);
    } else if (shunt_parser_accept(parser, "DATANODES")) {
        statement->verb = SHUNT_SHOW_DATANODES;
    } else if (shunt_parser_accept(parser, "VERSION")) {
        statement->verb = SHUNT_SHOW_VERSION;
    } else if (shunt_parser_accept(parser, "CURRENT_DATABASE")) {
        statement->verb = SHUNT_SHOW_CURRENT_DATABASE;
    } else if (shunt_parser_accept(parser, "CURRENT_SQL_DIALECT")) {
        statement->verb = SHUNT_SHOW_CURRENT_DIALECT;
    } else if (shunt_parser_accept(parser, "AVAILABLE")) {
        statement->verb = SHUNT_SHOW_URLS;
        shunt_parser_expect(parser, "URLS");
    } else if (!shunt_parser_accept(parser, "PIPES")) {
        return parse_rejects(parser, statement, SHUNT_SHOW_REJECTS);
    } else if (shunt_parser_accept(parser, "WHERE")) {
        statement->verb = SHUNT_SHOW_PIPES_SHARING_SINK;
        shunt_parser_expect(parser, clause_words[SHUNT_SINK]);
        shunt_parser_expect(parser, "USED");
        shunt_parser_expect(parser, "BY");
        parse_name(parser, statement);
    }
    return true;
}

static bool parse_pipe_change(shunt_parser *parser, shunt_statement *statement, shunt_verb verb)
{
    if (!shunt_parser_accept(parser, "PIPE")) {
        return verb == SHUNT_DROP_PIPE && parse_rejects(parser, statement, SHUNT_DROP_REJECTS);
    }
    statement->verb = verb;
    if (verb == SHUNT_ALTER_PIPE || verb == SHUNT_DROP_PIPE) {
        parse_condition(parser, statement, false);
    }
    parse_name(parser, statement);
    if (verb == SHUNT_ALTER_PIPE) {
        parse_clauses(parser, statement, "MODIFY|REPLACE");
    }
    statement->forced = verb == SHUNT_DROP_PIPE && shunt_parser_accept(parser, "FORCE");
    return true;
}

/* An insert, a change or a query of the catalogue. False, with the parser where it was, for any other. */
static bool parse_data_statement(shunt_parser *parser, shunt_statement *statement)
{
    statement->verb = SHUNT_WRITE_RECORD;
    if (shunt_parser_accept(parser, "INSERT")) {
        statement->record.kind = SHUNT_RECORD_INSERT;
        shunt_parse_insert(parser, &statement->record.insert);
        return true;
    }
    if (shunt_parse_change(parser, &statement->record.change)) {
        statement->record.kind = SHUNT_RECORD_CHANGE;
        return true;
    }
    statement->verb = SHUNT_ASK_CATALOGUE;
    return shunt_parse_query(parser, &statement->query);
}

/* Likewise, in the table dialect. */
static bool parse_table_statement(shunt_parser *parser, shunt_statement *statement)
{
    statement->verb = SHUNT_WRITE_RECORD;
    if (shunt_parser_accept(parser, "INSERT")) {
        statement->record.kind = SHUNT_RECORD_INSERT;
        shunt_parser_expect(parser, "INTO");
        statement->table = shunt_parse_table(parser, &statement->dialect);
        return true;
    }
    if (shunt_parse_table_change(parser, &statement->dialect, &statement->record.change, &statement->conditional)) {
        statement->record.kind = SHUNT_RECORD_CHANGE;
        return true;
    }
    if (shunt_parser_accept(parser, "USE")) {
        statement->verb = SHUNT_SET_SESSION;
        shunt_str database = shunt_table_parts_of(shunt_parse_database(parser)).database;
        if (shunt_parser_ok(parser)) {
            shunt_parser_check(parser, shunt_dialect_use(&statement->dialect, database, parser->err));
        }
        return true;
    }
    statement->verb = SHUNT_ASK_CATALOGUE;
    return shunt_parse_table_query(parser, &statement->dialect, &statement->query);
}

static bool parse_set_dialect(shunt_parser *parser, shunt_statement *statement)
{
    shunt_parser ahead = *parser;
    if (!shunt_parser_accept(&ahead, "SET") || !shunt_parser_accept(&ahead, "SQL_DIALECT")) {
        return false;
    }
    *parser = ahead;
    shunt_parser_expect(parser, "=");
    bool is_table = shunt_str_is_nocase(parser->token, "TABLE");
    shunt_parser_expect(parser, "TREE|TABLE");
    statement->verb = SHUNT_SET_SESSION;
    statement->dialect =
        is_table == statement->dialect.is_table ? statement->dialect : (shunt_dialect){.is_table = is_table};
    return true;
}

/* False if the statement is of a kind that is not supported. */
static bool parse_statement(shunt_parser *parser, shunt_statement *statement)
{
    static const char *const changes[] = {[SHUNT_ALTER_PIPE] = "ALTER", "START", "STOP", "DROP"};
    bool is_table = statement->dialect.is_table;
    if ((is_table ? parse_table_statement : parse_data_statement)(parser, statement) ||
        parse_set_dialect(parser, statement)) {
        return true;
    }
    for (shunt_verb verb = SHUNT_ALTER_PIPE; verb <= SHUNT_DROP_PIPE; verb++) {
        if (shunt_parser_accept(parser, changes[verb])) {
            return parse_pipe_change(parser, statement, verb);
        }
    }
    statement->verb = SHUNT_WRITE_RECORD;
    if (shunt_parser_accept(parser, "SHOW")) {
        return parse_show(parser, statement);
    }
    if (shunt_parser_accept(parser, "RESEND")) {
        return parse_rejects(parser, statement, SHUNT_RESEND_REJECTS);
    }
    if (shunt_parser_accept(parser, "FLUSH")) {
        statement->verb = SHUNT_FLUSH;
        while (parser->kind == SHUNT_LEXEME_WORD || shunt_str_is(parser->token, ",")) {
            shunt_parser_take(parser); /* whatever it names, everything is synced */
        }
        return true;
    }
    bool creates = shunt_parser_accept(parser, "CREATE");
    if (creates && shunt_parser_accept(parser, "PIPE")) {
        parse_create_pipe(parser, statement);
    } else if (!is_table && (creates || shunt_parser_accept(parser, "SET")) &&
               shunt_is_one_of(parser->token, "DATABASE|STORAGE|TIMESERIES|ALIGNED")) {
        statement->record.kind = SHUNT_RECORD_CREATION;
        shunt_parse_creation(parser, &statement->record.creation);
    } else {
        return false;
    }
    return true;
}

static shunt_code end_statement(shunt_parser *parser)
{
    shunt_parser_accept(parser, ";");
    if (parser->kind != SHUNT_LEXEME_END) {
        shunt_parser_expected(parser, "the end of the statement");
    }
    return parser->code;
}

shunt_code shunt_statement_parse_in(shunt_statement *statement, shunt_str text, const shunt_dialect *dialect,
                                    const shunt_time_context *clock, shunt_error *err)
{
    *statement = (shunt_statement){.dialect = *dialect};
    shunt_parser parser = shunt_parser_over(text, &statement->arena, clock, err);
    shunt_str start = parser.token;
    if (parser.kind != SHUNT_LEXEME_WORD) {
        shunt_parser_expected(&parser, "a statement");
    }
    if (!parse_statement(&parser, statement) && shunt_parser_ok(&parser)) {
        start.len = (size_t)(parser.token.ptr - start.ptr) + (parser.kind == SHUNT_LEXEME_WORD ? parser.token.len : 0);
        if (!dialect->is_table && shunt_is_one_of(parser.token, "USE|TABLE|TABLES|DESC|DESCRIBE")) {
            return shunt_refuse(err, SHUNT_CODE_SYNTAX,
                                "%.*s is of the table model, and the session is in the tree dialect; "
                                "see SET SQL_DIALECT, or --dialect",
                                SHUNT_STR_ARG(start));
        }
        return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED,
                            "%.*s is not supported: shunt forwards writes, and of queries answers only %s",
                            SHUNT_STR_ARG(start),
                            dialect->is_table ? "SHOW DATABASES, SHOW TABLES, DESCRIBE and SHOW DEVICES"
                                              : "SHOW TIMESERIES, SHOW DEVICES, SHOW DATABASES and SELECT LAST");
    }
    statement->rest = parser;
    return statement->table.ptr != NULL ? parser.code : end_statement(&parser);
}

shunt_code shunt_statement_parse(shunt_statement *statement, shunt_str text, const shunt_time_context *clock,
                                 shunt_error *err)
{
    return shunt_statement_parse_in(statement, text, &(shunt_dialect){0}, clock, err);
}

shunt_code shunt_statement_read_rows(shunt_statement *statement, const shunt_table_definition *table,
                                     shunt_error *shortfall)
{
    shunt_parse_table_insert(&statement->rest, statement->table, table, &statement->record.insert, shortfall);
    return end_statement(&statement->rest);
}

static bool starts_with(shunt_str text, const char *words)
{
    shunt_parser parser = shunt_parser_over(text, NULL, NULL, NULL);
    return shunt_parser_accept(&parser, words);
}

bool shunt_statement_is_query(shunt_str text)
{
    return starts_with(text, "SHOW|SELECT|COUNT|DESC|DESCRIBE");
}

bool shunt_statement_needs_zone(shunt_str text)
{
    return starts_with(text, "INSERT|DELETE|SELECT");
}

void shunt_statement_fini(shunt_statement *statement)
{
    shunt_record_fini(&statement->record);
    shunt_arena_fini(&statement->arena);
}
