#include "pipe/core/details.h"

#include <string.h>

#include "pipe/model/path.h"

bool shunt_details_next(shunt_reader *packed, shunt_detail *detail)
{
    detail->kind = shunt_reader_u8(packed);
    detail->key = shunt_reader_sized(packed);
    detail->value = shunt_reader_sized(packed);
    return !packed->failed;
}

shunt_str shunt_details_get(shunt_str packed, shunt_detail_kind kind)
{
    shunt_detail detail;
    for (shunt_reader in = shunt_reader_over(packed); shunt_details_next(&in, &detail);) {
        if (detail.kind == kind) {
            return detail.value;
        }
    }
    return (shunt_str){0};
}

/* Takes out the first detail with this key and one of the kinds from `kind` to `last`. Its value is then in the arena.
 */
static bool take_out(shunt_parser *parser, shunt_details *details, shunt_detail *wanted, shunt_detail_kind last)
{
    shunt_detail detail;
    shunt_reader in = shunt_reader_over(shunt_buf_str(&details->packed));
    for (size_t start = 0; shunt_details_next(&in, &detail); start = details->packed.len - in.left) {
        if (detail.kind >= wanted->kind && detail.kind <= last && shunt_str_equal(detail.key, wanted->key)) {
            *wanted = (shunt_detail){detail.kind, wanted->key, shunt_arena_copy(parser->arena, detail.value)};
            shunt_parser_check_memory(parser, wanted->value.ptr != NULL);
            memmove(details->packed.data + start, in.at, in.left);
            details->packed.len = start + in.left;
            return true;
        }
    }
    return false;
}

/* Returns whether it replaced one. */
static bool put(shunt_parser *parser, shunt_details *details, shunt_detail detail)
{
    bool replaced = take_out(parser, details, &(shunt_detail){detail.kind, detail.key, {0}}, detail.kind);
    shunt_buf_u8(&details->packed, (uint8_t)detail.kind);
    shunt_buf_sized(&details->packed, detail.key);
    shunt_buf_sized(&details->packed, detail.value);
    shunt_parser_check_memory(parser, !details->packed.failed);
    if (details->packed.len > SHUNT_MAX_DETAILS_BYTES && shunt_parser_ok(parser)) {
        shunt_parser_check(parser, shunt_refuse(parser->err, SHUNT_CODE_SEMANTIC,
                                                "the tags and attributes of a series may take up to %d bytes",
                                                SHUNT_MAX_DETAILS_BYTES));
    }
    return replaced;
}

/* A word, a name in backquotes or a string. */
static shunt_str parse_text(shunt_parser *parser)
{
    shunt_buf text = {0};
    if (parser->kind == SHUNT_LEXEME_STRING) {
        shunt_parser_string(parser, "a string", &text);
    } else {
        shunt_str word = shunt_parser_word(parser, "a key or a value");
        bool quoted = shunt_str_strip_prefix(&word, "`") && shunt_str_strip_suffix(&word, "`");
        for (size_t at = 0; at < word.len; at += quoted && word.ptr[at] == '`' ? 2 : 1) {
            shunt_buf_putc(&text, word.ptr[at]);
        }
    }
    shunt_str kept = shunt_arena_copy(parser->arena, shunt_buf_str(&text));
    shunt_parser_check_memory(parser, kept.ptr != NULL && !text.failed);
    shunt_buf_fini(&text);
    return kept;
}

static shunt_detail parse_pair(shunt_parser *parser, shunt_detail_kind kind)
{
    shunt_detail detail = {.kind = kind, .key = parse_text(parser)};
    shunt_parser_expect(parser, "=");
    detail.value = parse_text(parser);
    return detail;
}

static void parse_alias(shunt_parser *parser, shunt_details *details)
{
    shunt_str alias = parser->kind == SHUNT_LEXEME_STRING ? parse_text(parser) : shunt_parser_word(parser, "an alias");
    shunt_str canonical = alias;
    put(parser, details,
        (shunt_detail){
            SHUNT_ALIAS, {0}, shunt_path_measurement(&canonical, NULL) == SHUNT_CODE_OK ? canonical : alias});
}

/* TAGS(...) and ATTRIBUTES(...), either of which may be missing. */
static void parse_labels(shunt_parser *parser, shunt_details *details)
{
    for (shunt_detail_kind kind = SHUNT_TAG; kind <= SHUNT_ATTRIBUTE; kind++) {
        if (shunt_parser_accept(parser, kind == SHUNT_TAG ? "TAGS" : "ATTRIBUTES")) {
            shunt_parser_expect(parser, "(");
            do {
                put(parser, details, parse_pair(parser, kind));
            } while (shunt_parser_accept(parser, ","));
            shunt_parser_expect(parser, ")");
        }
    }
}

static shunt_str in_capitals(shunt_parser *parser, shunt_str text)
{
    char *made = shunt_arena_alloc(parser->arena, text.len + 1, 1);
    shunt_parser_check_memory(parser, made != NULL);
    for (size_t i = 0; made != NULL && i < text.len; i++) {
        made[i] = text.ptr[i] >= 'a' && text.ptr[i] <= 'z' ? (char)(text.ptr[i] - 'a' + 'A') : text.ptr[i];
    }
    return (shunt_str){made, made != NULL ? text.len : 0};
}

void shunt_parse_details(shunt_parser *parser, shunt_details *details)
{
    if (shunt_parser_accept(parser, "(")) {
        parse_alias(parser, details);
        shunt_parser_expect(parser, ")");
    }
    shunt_parser_accept(parser, "WITH");
    while (parser->kind != SHUNT_LEXEME_END && !shunt_is_one_of(parser->token, "TAGS|ATTRIBUTES")) {
        shunt_str key = parse_text(parser), value = shunt_parser_accept(parser, "=") ? parse_text(parser) : key;
        if (shunt_is_one_of(key, "encoding|compressor|compression")) {
            put(parser, details,
                (shunt_detail){shunt_str_is_nocase(key, "encoding") ? SHUNT_ENCODING : SHUNT_COMPRESSOR,
                               {0},
                               in_capitals(parser, value)});
        } else if (value.ptr == key.ptr || shunt_str_is_nocase(key, "datatype")) {
            shunt_type_parse(value, &details->type);
        }
        shunt_parser_accept(parser, ",");
    }
    parse_labels(parser, details);
}

static void parse_rename(shunt_parser *parser, shunt_details *details)
{
    shunt_detail detail = {.kind = SHUNT_TAG, .key = parse_text(parser)};
    details->refused |= !take_out(parser, details, &detail, SHUNT_ATTRIBUTE);
    shunt_parser_expect(parser, "TO");
    detail.key = parse_text(parser);
    details->refused |= put(parser, details, detail);
}

static void parse_set(shunt_parser *parser, shunt_details *details)
{
    shunt_parser ahead = *parser;
    if (shunt_parser_accept(&ahead, "DATA") && shunt_parser_accept(&ahead, "TYPE")) {
        *parser = ahead;
        if (!shunt_type_parse(parser->token, &details->type)) {
            shunt_parser_expected(parser, "a data type");
        }
        shunt_parser_take(parser);
        return;
    }
    do {
        shunt_detail detail = parse_pair(parser, SHUNT_TAG), old = detail;
        details->refused |= !take_out(parser, details, &old, SHUNT_ATTRIBUTE);
        detail.kind = old.kind;
        put(parser, details, detail);
    } while (shunt_parser_accept(parser, ","));
}

void shunt_parse_alteration(shunt_parser *parser, shunt_details *details)
{
    if (shunt_parser_accept(parser, "RENAME")) {
        parse_rename(parser, details);
    } else if (shunt_parser_accept(parser, "SET")) {
        parse_set(parser, details);
    } else if (shunt_parser_accept(parser, "DROP")) {
        do {
            take_out(parser, details, &(shunt_detail){.kind = SHUNT_TAG, .key = parse_text(parser)}, SHUNT_ATTRIBUTE);
        } while (shunt_parser_accept(parser, ","));
    } else if (shunt_parser_accept(parser, "ADD")) {
        shunt_detail_kind kind = shunt_str_is_nocase(parser->token, "TAGS") ? SHUNT_TAG : SHUNT_ATTRIBUTE;
        shunt_parser_expect(parser, "TAGS|ATTRIBUTES");
        do {
            details->refused |= put(parser, details, parse_pair(parser, kind));
        } while (shunt_parser_accept(parser, ","));
    } else {
        shunt_parser_expect(parser, "RENAME|SET|DROP|ADD|UPSERT");
        if (shunt_parser_accept(parser, "ALIAS")) {
            shunt_parser_expect(parser, "=");
            parse_alias(parser, details);
        }
        parse_labels(parser, details);
    }
}
