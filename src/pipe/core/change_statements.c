#include "pipe/core/change_statements.h"

#include "common/base/scan.h"
#include "pipe/core/details.h"
#include "pipe/core/time_expression.h"
#include "pipe/core/write_statements.h"
#include "pipe/model/path.h"

#define TEMPLATE "DEVICE|SCHEMA TEMPLATE"

/* The longer of two openings that start alike comes first. */
static const struct {
    const char *words;
    shunt_change_kind kind;
} openings[] = {
    {"DELETE FROM", SHUNT_DELETE_DATA},
    {"DELETE|DROP TIMESERIES OF " TEMPLATE, SHUNT_DEACTIVATE_TEMPLATE},
    {"DEACTIVATE " TEMPLATE, SHUNT_DEACTIVATE_TEMPLATE},
    {"DELETE|DROP TIMESERIES", SHUNT_DELETE_SERIES},
    {"DELETE|DROP DATABASE", SHUNT_DELETE_DATABASE},
    {"DELETE|DROP STORAGE GROUP", SHUNT_DELETE_DATABASE},
    {"SET TTL TO", SHUNT_SET_TTL},
    {"UNSET TTL TO|FROM", SHUNT_UNSET_TTL},
    {"ALTER TIMESERIES", SHUNT_ALTER_SERIES},
    {"CREATE " TEMPLATE, SHUNT_CREATE_TEMPLATE},
    {"ALTER " TEMPLATE, SHUNT_ALTER_TEMPLATE},
    {"DROP " TEMPLATE, SHUNT_DROP_TEMPLATE},
    {"SET " TEMPLATE, SHUNT_SET_TEMPLATE},
    {"UNSET " TEMPLATE, SHUNT_UNSET_TEMPLATE},
    {"CREATE TIMESERIES OF|USING " TEMPLATE " ON", SHUNT_ACTIVATE_TEMPLATE},
};

static bool accept_words(shunt_parser *parser, const char *words)
{
    shunt_parser ahead = *parser;
    for (shunt_str rest = shunt_str_of(words), choices; shunt_str_split(&rest, ' ', &choices);) {
        bool found = false;
        for (shunt_str word; !found && shunt_str_split(&choices, '|', &word);) {
            found = shunt_str_equal_nocase(ahead.token, word);
        }
        if (!found) {
            return false;
        }
        shunt_parser_take(&ahead);
    }
    *parser = ahead;
    return true;
}

static void add_path(shunt_parser *parser, shunt_change *change, shunt_str path)
{
    shunt_parser_check_memory(parser, shunt_paths_add(&change->paths, parser->arena, path));
}

static void parse_patterns(shunt_parser *parser, shunt_change *change)
{
    do {
        add_path(parser, change, shunt_parser_pattern(parser));
    } while (shunt_parser_accept(parser, ","));
}

static void parse_deletion(shunt_parser *parser, shunt_change *change)
{
    parse_patterns(parser, change);
    bool fits = !shunt_parser_accept(parser, "WHERE") || shunt_parse_time_condition(parser, &change->times);
    if (shunt_parser_ok(parser) && (!fits || change->times.first > change->times.last)) {
        shunt_parser_check(
            parser,
            shunt_refuse(parser->err, SHUNT_CODE_SEMANTIC,
                         "the condition of a DELETE must be one range of times, as in time >= 10 AND time < 20"));
    }
}

static void parse_ttl_path(shunt_parser *parser, shunt_change *change)
{
    shunt_str path = shunt_parser_pattern(parser), stem = path;
    shunt_str_strip_suffix(&stem, ".**");
    if (shunt_parser_ok(parser) && shunt_path_is_wild(stem)) {
        shunt_parser_check(
            parser, shunt_refuse(parser->err, SHUNT_CODE_BAD_PARAMETER,
                                 "a time to live is for a database, a device or a path that ends in .**, not for %.*s",
                                 SHUNT_STR_ARG(path)));
    }
    add_path(parser, change, path);
}

static void parse_template_name(shunt_parser *parser, shunt_change *change)
{
    change->name = shunt_parser_word(parser, "the name of a template");
    if (shunt_parser_ok(parser)) {
        shunt_parser_check(parser, shunt_path_measurement(&change->name, parser->err));
    }
}

/* Checks what ends the statement, which is kept as it was written. */
static void parse_clauses(shunt_parser *parser, shunt_change *change)
{
    const char *start = parser->token.ptr;
    shunt_details details = {0};
    shunt_creation members = {0};
    int64_t ms;
    if (change->kind == SHUNT_SET_TTL) {
        if (!shunt_str_is_nocase(parser->token, "INF") &&
            (shunt_scan_count_digits(parser->token) == 0 || !shunt_str_to_i64(parser->token, &ms))) {
            shunt_parser_expected(parser, "milliseconds or INF");
        }
        shunt_parser_take(parser);
    } else if (change->kind == SHUNT_ALTER_SERIES) {
        shunt_parse_alteration(parser, &details);
    } else if (change->kind == SHUNT_ALTER_TEMPLATE) {
        shunt_parser_expect(parser, "ADD");
        shunt_parse_measurements(parser, change->name, &members);
    } else {
        shunt_parser_accept(parser, "ALIGNED");
        if (shunt_str_is(parser->token, "(")) {
            shunt_parse_measurements(parser, change->name, &members);
        }
    }
    change->clauses = (shunt_str){start, parser->taken_end > start ? (size_t)(parser->taken_end - start) : 0};
    shunt_buf_fini(&details.packed);
    shunt_creation_fini(&members);
}

static void parse_operands(shunt_parser *parser, shunt_change *change)
{
    switch (change->kind) {
    case SHUNT_DELETE_DATA:
        parse_deletion(parser, change);
        break;
    case SHUNT_DEACTIVATE_TEMPLATE:
        if (!shunt_str_is_nocase(parser->token, "FROM")) {
            parse_template_name(parser, change);
        }
        shunt_parser_expect(parser, "FROM");
        parse_patterns(parser, change);
        break;
    case SHUNT_DELETE_SERIES:
    case SHUNT_DELETE_DATABASE:
        parse_patterns(parser, change);
        break;
    case SHUNT_SET_TTL:
    case SHUNT_UNSET_TTL:
        parse_ttl_path(parser, change);
        break;
    case SHUNT_SET_TEMPLATE:
    case SHUNT_UNSET_TEMPLATE:
        parse_template_name(parser, change);
        shunt_parser_expect(parser, change->kind == SHUNT_SET_TEMPLATE ? "TO" : "FROM");
        add_path(parser, change, shunt_parser_path(parser));
        break;
    case SHUNT_ALTER_SERIES:
    case SHUNT_ACTIVATE_TEMPLATE: /* the call takes several devices */
        do {
            add_path(parser, change, shunt_parser_path(parser));
        } while (change->kind == SHUNT_ACTIVATE_TEMPLATE && shunt_parser_accept(parser, ","));
        break;
    default:
        parse_template_name(parser, change);
    }
}

bool shunt_parse_change(shunt_parser *parser, shunt_change *change)
{
    for (size_t i = 0; i < SHUNT_COUNT(openings); i++) {
        if (accept_words(parser, openings[i].words)) {
            shunt_change_kind kind = openings[i].kind;
            *change = (shunt_change){.kind = kind, .times = SHUNT_ALL_TIME};
            parse_operands(parser, change);
            if (kind == SHUNT_SET_TTL || kind == SHUNT_ALTER_SERIES || kind == SHUNT_CREATE_TEMPLATE ||
                kind == SHUNT_ALTER_TEMPLATE) {
                parse_clauses(parser, change);
            }
            return true;
        }
    }
    return false;
}
