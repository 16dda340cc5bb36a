#include "pipe/core/time_expression.h"

#include <string.h>

#include "common/base/calendar.h"
#include "common/base/scan.h"

static void skip_blanks(shunt_str *rest)
{
    while (rest->len > 0 && (uint8_t)rest->ptr[0] <= ' ') {
        shunt_scan_skip(rest, 1);
    }
}

/* Takes text of this shape, or nothing. '9' stands for a run of digits, and '-' for any of a date's separators. */
static bool scan_shape(shunt_str *text, const char *shape)
{
    shunt_str rest = *text;
    for (; *shape != '\0'; shape++) {
        size_t digits = *shape == '9' ? shunt_scan_count_digits(rest) : 0;
        shunt_scan_skip(&rest, digits);
        bool fits = *shape == '9' ? digits > 0
                                  : shunt_scan_char(&rest, *shape) ||
                                        (*shape == '-' && (shunt_scan_char(&rest, '/') || shunt_scan_char(&rest, '.')));
        if (!fits) {
            return false;
        }
    }
    *text = rest;
    return true;
}

static bool scan_date(shunt_str *rest)
{
    if (!scan_shape(rest, "9-9-9")) {
        return false;
    }
    if (scan_shape(rest, "T9:9:9") || scan_shape(rest, " 9:9:9")) {
        scan_shape(rest, ".9");
    }
    if (!scan_shape(rest, "+9:9") && !scan_shape(rest, "-9:9")) {
        shunt_scan_char(rest, 'Z');
    }
    return true;
}

static bool scan_now(shunt_str *text)
{
    shunt_str rest = *text;
    bool found = shunt_scan_nocase(&rest, SHUNT_STR("now"));
    for (const char *bracket = "()"; found && *bracket != '\0'; bracket++) {
        skip_blanks(&rest);
        found = shunt_scan_char(&rest, *bracket);
    }
    *text = found ? rest : *text;
    return found;
}

/* How long so many months are from a time on. The day of the month is kept, as far as the month has it. */
static bool measure_months(const shunt_time_context *clock, int64_t from, int64_t months, int64_t *ms)
{
    int64_t local =
                shunt_zone_to_local(clock->zone, shunt_floor_div(from, 1000000 / shunt_precision_ns(clock->precision))),
            later;
    shunt_civil civil = shunt_civil_from_ms(local);
    if (months > 120000) {
        return false;
    }
    civil.year += (int32_t)((civil.month - 1 + months) / 12);
    civil.month = (int)((civil.month - 1 + months) % 12) + 1;
    civil.day = SHUNT_MIN(civil.day, shunt_days_in_month(civil.year, civil.month));
    return shunt_civil_to_ms(&civil, &later) &&
           !__builtin_sub_overflow(shunt_zone_from_local(clock->zone, later).earlier,
                                   shunt_zone_from_local(clock->zone, local).earlier, ms);
}

/* One number and its unit. As in IoTDB, a year is 365 days, and what is finer than the precision is cut off. */
static bool scan_duration_part(shunt_str *rest, const shunt_time_context *clock, int64_t from, int64_t *length)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"mo", 0},
                 {"ms", 1000000},
                 {"us", 1000},
                 {"ns", 1},
                 {"y", 365 * SHUNT_DAY_MS * 1000000},
                 {"w", 7 * SHUNT_DAY_MS * 1000000},
                 {"d", SHUNT_DAY_MS * 1000000},
                 {"h", SHUNT_HOUR_MS * 1000000},
                 {"m", SHUNT_MINUTE_MS * 1000000},
                 {"s", 1000000000}};
    shunt_str digits = {rest->ptr, shunt_scan_count_digits(*rest)};
    int64_t count, own = shunt_precision_ns(clock->precision);
    shunt_scan_skip(rest, digits.len);
    size_t unit = 0;
    while (unit < SHUNT_COUNT(units) && !shunt_scan_nocase(rest, shunt_str_of(units[unit].name))) {
        unit++;
    }
    if (unit == SHUNT_COUNT(units) || !shunt_str_to_i64(digits, &count) ||
        (unit == 0 && !measure_months(clock, from, count, &count))) {
        return false;
    }
    int64_t ns = unit == 0 ? 1000000 : units[unit].ns;
    *length = ns < own ? count / (own / ns) : 0;
    return ns < own || !__builtin_mul_overflow(count, ns / own, length);
}

/* As in IoTDB, a duration is measured forward from the time, even if it is then taken away. */
static bool scan_durations(shunt_str *rest, const shunt_time_context *clock, int64_t *time)
{
    for (;;) {
        skip_blanks(rest);
        shunt_str probe = *rest;
        int sign = shunt_str_strip_prefix(&probe, "--") ? 0 : shunt_scan_sign(rest);
        if (sign == 0) {
            return true;
        }
        skip_blanks(rest);
        int64_t end = *time, length;
        do {
            if (!scan_duration_part(rest, clock, end, &length) || __builtin_add_overflow(end, length, &end)) {
                return false;
            }
        } while (shunt_scan_count_digits(*rest) > 0);
        if (__builtin_sub_overflow(end, *time, &length) || __builtin_add_overflow(*time, sign * length, time)) {
            return false;
        }
    }
}

static void refuse_time(shunt_parser *parser, shunt_str text)
{
    shunt_parser_check(parser,
                       shunt_refuse(parser->err, SHUNT_CODE_SEMANTIC,
                                    "%.*s is not a time such as 1700000000000, 2024-02-29T12:00:00+01:00 or now() - 1h",
                                    SHUNT_STR_ARG(text)));
}

bool shunt_parse_date(shunt_parser *parser, int64_t *time)
{
    shunt_str start = shunt_parser_rest(parser), rest = start;
    bool is_now = scan_now(&rest);
    if (!is_now && !scan_date(&rest)) {
        return false;
    }
    shunt_str date = is_now ? SHUNT_STR("now") : (shunt_str){start.ptr, start.len - rest.len};
    if (!shunt_time_parse(date, parser->clock, time) || !scan_durations(&rest, parser->clock, time)) {
        refuse_time(parser, (shunt_str){start.ptr, start.len - rest.len});
    }
    shunt_parser_resume(parser, rest);
    return true;
}

/* A word, up to any operator in it. */
static shunt_str take_operand(shunt_parser *parser)
{
    shunt_str rest = shunt_parser_rest(parser), word = {rest.ptr, 0};
    if (parser->kind != SHUNT_LEXEME_WORD) {
        return shunt_parser_word(parser, "a number");
    }
    while (word.len < parser->token.len && strchr("<>&", word.ptr[word.len]) == NULL) {
        word.len++;
    }
    shunt_scan_skip(&rest, word.len);
    shunt_parser_resume(parser, rest);
    return word;
}

void shunt_parse_time(shunt_parser *parser, int64_t *time)
{
    if (shunt_parse_date(parser, time)) {
        return;
    }
    if (parser->kind != SHUNT_LEXEME_WORD && parser->kind != SHUNT_LEXEME_STRING) {
        shunt_parser_expected(parser, "a time");
        return;
    }
    bool quoted = parser->kind == SHUNT_LEXEME_STRING, negative = shunt_str_is(parser->token, "-");
    bool is_signed = shunt_parser_accept(parser, "-|+");
    shunt_str text = quoted && !is_signed ? shunt_parser_take(parser) : take_operand(parser);
    text = quoted ? (shunt_str){text.ptr + 1, text.len - 2} : text;
    if (shunt_parser_ok(parser) &&
        ((is_signed && shunt_scan_count_digits(text) != text.len) || !shunt_time_parse(text, parser->clock, time))) {
        refuse_time(parser, text);
    }
    *time = negative && shunt_parser_ok(parser) ? -*time : *time;
}

typedef struct comparison {
    bool below, equal, above; /* where the left side may lie */
} comparison;

static bool parse_operator(shunt_parser *parser, comparison *out)
{
    shunt_str rest = shunt_parser_rest(parser);
    out->below = shunt_scan_char(&rest, '<');
    out->above = shunt_scan_char(&rest, '>');
    out->equal = shunt_str_strip_prefix(&rest, "==") || shunt_scan_char(&rest, '=');
    shunt_parser_resume(parser, rest);
    return out->below != out->above || (out->equal && !out->below);
}

static bool accept_time_word(shunt_parser *parser)
{
    shunt_str rest = shunt_parser_rest(parser);
    bool found = shunt_scan_nocase(&rest, SHUNT_STR("timestamp")) || shunt_scan_nocase(&rest, SHUNT_STR("time"));
    if (found) {
        shunt_parser_resume(parser, rest);
    }
    return found;
}

static bool parse_comparison(shunt_parser *parser, shunt_span *times)
{
    comparison is;
    int64_t time = 0;
    bool time_first = accept_time_word(parser);
    if (!time_first) {
        if (parser->kind != SHUNT_LEXEME_WORD ||
            (shunt_scan_count_digits(parser->token) == 0 && !shunt_str_is_nocase(parser->token, "now"))) {
            return false;
        }
        shunt_parse_time(parser, &time);
    }
    if (!parse_operator(parser, &is) || (!time_first && !accept_time_word(parser))) {
        return false;
    }
    if (time_first) {
        shunt_parse_time(parser, &time);
    }
    bool upper = !(time_first ? is.above : is.below), lower = !(time_first ? is.below : is.above);
    if (!is.equal && time == (upper ? INT64_MIN : INT64_MAX)) {
        *times = SHUNT_NO_TIME;
        return true;
    }
    times->first = lower ? SHUNT_MAX(times->first, time + !is.equal) : times->first;
    times->last = upper ? SHUNT_MIN(times->last, time - !is.equal) : times->last;
    return true;
}

bool shunt_parse_time_condition(shunt_parser *parser, shunt_span *times)
{
    size_t depth = 0;
    do {
        while (shunt_parser_accept(parser, "(")) {
            depth++;
        }
        if (!parse_comparison(parser, times)) {
            return false;
        }
        while (depth > 0 && shunt_parser_accept(parser, ")")) {
            depth--;
        }
    } while (shunt_parser_accept(parser, "AND|&&|&"));
    return depth == 0 && !shunt_str_is_nocase(parser->token, "OR");
}
