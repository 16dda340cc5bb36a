#include "pipe/core/query.h"

#include "pipe/core/time_expression.h"
#include "pipe/model/path.h"

static void refuse_clause(shunt_parser *parser)
{
    if (shunt_parser_ok(parser)) {
        shunt_parser_check(parser,
                           shunt_refuse(parser->err, SHUNT_CODE_UNSUPPORTED,
                                        "at byte %td: %.*s is not supported here: the gateway knows only its series "
                                        "and their last values; ask the database behind it",
                                        parser->token.ptr - parser->text.ptr + 1, SHUNT_STR_ARG(parser->token)));
    }
}

static void parse_paging(shunt_parser *parser, shunt_catalogue_query *query)
{
    while (shunt_is_one_of(parser->token, "LIMIT|OFFSET") && shunt_parser_ok(parser)) {
        uint64_t *member = shunt_str_is_nocase(shunt_parser_take(parser), "LIMIT") ? &query->limit : &query->offset;
        int64_t count = 0;
        if (!shunt_str_to_i64(parser->token, &count) || count < 0) {
            shunt_parser_expected(parser, "a count");
        }
        shunt_parser_take(parser);
        *member = (uint64_t)count;
    }
}

static void parse_contains(shunt_parser *parser, shunt_catalogue_query *query)
{
    shunt_buf text = {0};
    if (!shunt_parser_accept(parser, query->kind == SHUNT_QUERY_SERIES ? "TIMESERIES" : "DEVICE") ||
        !shunt_parser_accept(parser, "CONTAINS")) {
        refuse_clause(parser);
    }
    shunt_parser_string(parser, "a string", &text);
    query->contains = shunt_arena_copy(parser->arena, shunt_buf_str(&text));
    shunt_parser_check_memory(parser, query->contains.ptr != NULL);
    shunt_buf_fini(&text);
}

static void parse_show(shunt_parser *parser, shunt_catalogue_query *query)
{
    bool has_path =
        parser->kind == SHUNT_LEXEME_WORD && !shunt_is_one_of(parser->token, "WITH|WHERE|LIMIT|OFFSET|DETAILS");
    shunt_parser_check_memory(parser, shunt_paths_add(&query->paths, parser->arena,
                                                      has_path ? shunt_parser_pattern(parser) : SHUNT_STR("root.**")));
    query->with_database = query->kind == SHUNT_QUERY_DEVICES && shunt_parser_accept(parser, "WITH");
    if (query->with_database) {
        shunt_parser_expect(parser, shunt_parser_accept(parser, "STORAGE") ? "GROUP" : "DATABASE");
    }
    if (query->kind != SHUNT_QUERY_DATABASES && shunt_parser_accept(parser, "WHERE")) {
        parse_contains(parser, query);
    }
}

/* Each path after FROM, with each of those after LAST. */
static void parse_last_paths(shunt_parser *parser, shunt_catalogue_query *query)
{
    shunt_paths ends = {0};
    do {
        shunt_parser_check_memory(parser, shunt_paths_add(&ends, parser->arena,
                                                          shunt_path_join(parser->arena, SHUNT_STR("."),
                                                                          shunt_parser_word(parser, "a measurement"))));
    } while (shunt_parser_accept(parser, ","));
    if (!shunt_parser_accept(parser, "FROM")) {
        refuse_clause(parser);
    }
    do {
        shunt_str start = shunt_parser_word(parser, "a path");
        if (query->paths.count + ends.count > SHUNT_MAX_QUERY_PATHS && shunt_parser_ok(parser)) {
            shunt_parser_check(parser, shunt_refuse(parser->err, SHUNT_CODE_SEMANTIC, "a query may name up to %d paths",
                                                    SHUNT_MAX_QUERY_PATHS));
        }
        for (size_t i = 0; i < ends.count && shunt_parser_ok(parser); i++) {
            shunt_str path = shunt_path_join(parser->arena, start, ends.items[i]);
            shunt_parser_check(parser, path.ptr != NULL ? shunt_path_pattern(&path, parser->arena, parser->err)
                                                        : shunt_refuse_memory(parser->err));
            shunt_parser_check_memory(parser, shunt_paths_add(&query->paths, parser->arena, path));
        }
    } while (shunt_parser_accept(parser, ","));
}

static void parse_last(shunt_parser *parser, shunt_catalogue_query *query)
{
    parse_last_paths(parser, query);
    if (shunt_parser_accept(parser, "WHERE") && !shunt_parse_time_condition(parser, &query->times)) {
        refuse_clause(parser);
    }
    if (shunt_parser_accept(parser, "ORDER")) {
        shunt_parser_expect(parser, "BY");
        if (!shunt_parser_accept(parser, "TIMESERIES")) {
            refuse_clause(parser);
        }
        query->descending = shunt_str_is_nocase(parser->token, "DESC");
        shunt_parser_accept(parser, "ASC|DESC");
    }
}

bool shunt_parse_query(shunt_parser *parser, shunt_catalogue_query *query)
{
    shunt_parser ahead = *parser;
    *query = (shunt_catalogue_query){.times = SHUNT_ALL_TIME, .limit = UINT64_MAX};
    bool shows = shunt_parser_accept(&ahead, "SHOW");
    if (shows && shunt_parser_accept(&ahead, "TIMESERIES")) {
        query->kind = SHUNT_QUERY_SERIES;
    } else if (shows && shunt_parser_accept(&ahead, "DEVICES")) {
        query->kind = SHUNT_QUERY_DEVICES;
    } else if (shows && shunt_parser_accept(&ahead, shunt_parser_accept(&ahead, "STORAGE") ? "GROUP" : "DATABASES")) {
        query->kind = SHUNT_QUERY_DATABASES;
    } else if (!shows && shunt_parser_accept(&ahead, "SELECT") && shunt_parser_accept(&ahead, "LAST")) {
        query->kind = SHUNT_QUERY_LAST;
    } else {
        return false;
    }
    *parser = ahead;
    (shows ? parse_show : parse_last)(parser, query);
    parse_paging(parser, query);
    if (parser->kind == SHUNT_LEXEME_WORD || shunt_str_is(parser->token, ",")) {
        refuse_clause(parser);
    }
    return true;
}

bool shunt_parse_table_query(shunt_parser *parser, const shunt_dialect *dialect, shunt_catalogue_query *query)
{
    shunt_parser ahead = *parser;
    *query = (shunt_catalogue_query){.times = SHUNT_ALL_TIME, .limit = UINT64_MAX};
    shunt_str path = SHUNT_STR("");
    bool shows = shunt_parser_accept(&ahead, "SHOW");
    if (shows && shunt_parser_accept(&ahead, "DATABASES")) {
        query->kind = SHUNT_QUERY_TABLE_DATABASES;
    } else if (shows && shunt_parser_accept(&ahead, "TABLES")) {
        query->kind = SHUNT_QUERY_TABLES;
        path = shunt_parser_accept(&ahead, "FROM|IN") ? shunt_parse_database(&ahead)
                                                      : shunt_parser_current_database(&ahead, dialect);
    } else if (shows && shunt_parser_accept(&ahead, "DEVICES")) {
        query->kind = SHUNT_QUERY_TABLE_DEVICES;
        shunt_parser_expect(&ahead, "FROM");
        path = shunt_parse_table(&ahead, dialect);
        parse_paging(&ahead, query);
    } else if (!shows && shunt_parser_accept(&ahead, "DESC|DESCRIBE")) {
        query->kind = SHUNT_QUERY_COLUMNS;
        path = shunt_parse_table(&ahead, dialect);
    } else {
        return false;
    }
    *parser = ahead;
    shunt_parser_check_memory(parser, shunt_paths_add(&query->paths, parser->arena, path));
    if (parser->kind == SHUNT_LEXEME_WORD) {
        refuse_clause(parser);
    }
    return true;
}
