#include "pipe/core/table_condition.h"

#include "pipe/core/time_expression.h"

typedef struct alternative {
    shunt_str tags; /* the end of a selector, with a dot before each node */
    shunt_span times;
    size_t tag_count;
} alternative;

typedef struct alternatives {
    alternative *items;
    size_t count, capacity;
} alternatives;

typedef struct reading {
    shunt_parser *parser;
    shunt_change *change;
} reading;

static void add(shunt_parser *parser, alternatives *list, alternative one)
{
    if (list->count == SHUNT_MAX_ALTERNATIVES || one.tag_count > SHUNT_MAX_LABELS ||
        one.tags.len > SHUNT_MAX_TAGS_BYTES || shunt_arena_bytes(parser->arena) > SHUNT_MAX_FRAME_BYTES) {
        shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC,
                            "the condition is too large: the limit is %d alternatives, each of %d tags",
                            SHUNT_MAX_ALTERNATIVES, SHUNT_MAX_LABELS);
        return;
    }
    alternative *items = shunt_arena_extend(parser->arena, list->items, list->count, &list->capacity, sizeof one);
    shunt_parser_check_memory(parser, items != NULL && one.tags.ptr != NULL);
    if (shunt_parser_ok(parser) && items != NULL) {
        list->items = items;
        items[list->count++] = one;
    }
}

/* `wanted` is a string that is still to be taken, or else what a selector has for a null or for any value. */
static alternative compare_tag(shunt_parser *parser, shunt_str name, const char *wanted)
{
    shunt_buf node = {0}, text = {0};
    shunt_buf_putc(&node, '.');
    shunt_buf_append(&node, name.ptr, name.len);
    shunt_buf_putc(&node, '=');
    if (wanted != NULL) {
        shunt_buf_puts(&node, wanted);
    } else {
        shunt_parser_string(parser, "a string", &text);
        shunt_node_write(&node, shunt_buf_str(&text));
    }
    shunt_buf_fini(&text);
    return (alternative){shunt_parser_keep(parser, &node), SHUNT_ALL_TIME, 1};
}

static alternative parse_comparison(reading *r)
{
    shunt_parser *parser = r->parser;
    shunt_str name = shunt_parse_column_name(parser);
    if (shunt_parser_accept(parser, "IS")) {
        bool negated = shunt_parser_accept(parser, "NOT");
        shunt_parser_expect(parser, "NULL");
        return compare_tag(parser, name, negated ? "?" : "");
    }
    bool below = shunt_parser_accept_char(parser, '<'), above = shunt_parser_accept_char(parser, '>');
    bool equal = shunt_parser_accept_char(parser, '='), is_text = parser->kind == SHUNT_LEXEME_STRING;
    if (is_text && equal && !below && !above && parser->token.ptr[0] == '\'' && !shunt_str_is(name, "time")) {
        return compare_tag(parser, name, NULL);
    }
    if (is_text || (below ? above : !above && !equal) || r->change->kind != SHUNT_TABLE_DELETE_ROWS ||
        (r->change->name.len > 0 && !shunt_str_equal(r->change->name, name))) {
        shunt_parser_refuse(
            parser, SHUNT_CODE_SEMANTIC,
            "%.*s: a DELETE can compare a tag by = 'text', IS NULL and IS NOT NULL, and the time of rows "
            "with a number or a date by <, <=, =, >= and >",
            SHUNT_STR_ARG(name));
    }
    r->change->name = name;
    int64_t time = 0;
    shunt_parse_time(parser, &time);
    alternative one = {SHUNT_STR(""), SHUNT_NO_TIME, 0};
    if (equal || time != (below ? INT64_MIN : INT64_MAX)) {
        one.times = (shunt_span){below ? INT64_MIN : time + !equal, above ? INT64_MAX : time - !equal};
    }
    return one;
}

static alternatives multiply(shunt_parser *parser, const alternatives *left, const alternatives *right)
{
    alternatives product = {0};
    for (size_t i = 0; i < left->count * right->count && shunt_parser_ok(parser); i++) {
        const alternative *a = &left->items[i / right->count], *b = &right->items[i % right->count];
        add(parser, &product,
            (alternative){shunt_path_join(parser->arena, a->tags, b->tags),
                          {SHUNT_MAX(a->times.first, b->times.first), SHUNT_MIN(a->times.last, b->times.last)},
                          a->tag_count + b->tag_count});
    }
    return product;
}

static alternatives parse_sum(reading *r, int depth) /* NOLINT(misc-no-recursion) */
{
    shunt_parser *parser = r->parser;
    alternatives sum = {0};
    if (depth > SHUNT_MAX_BRACKET_DEPTH) {
        shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC, "the limit is %d levels of brackets", SHUNT_MAX_BRACKET_DEPTH);
    }
    do {
        alternative all = {SHUNT_STR(""), SHUNT_ALL_TIME, 0}, one;
        alternatives product = {&all, 1, 1};
        do {
            alternatives factor = {&one, 1, 1};
            if (shunt_parser_accept(parser, "(")) {
                factor = parse_sum(r, depth + 1);
                shunt_parser_expect(parser, ")");
            } else {
                one = parse_comparison(r);
            }
            product = multiply(parser, &product, &factor);
        } while (shunt_parser_accept(parser, "AND"));
        for (size_t i = 0; i < product.count; i++) {
            add(parser, &sum, product.items[i]);
        }
    } while (shunt_parser_accept(parser, "OR"));
    return sum;
}

void shunt_parse_table_condition(shunt_parser *parser, shunt_str table, shunt_change *change)
{
    alternatives sum = {&(alternative){SHUNT_STR(""), SHUNT_ALL_TIME, 0}, 1, 1};
    if (shunt_parser_accept(parser, "WHERE")) {
        sum = parse_sum(&(reading){parser, change}, 0);
    }
    shunt_buf spans = {0};
    for (size_t i = 0; i < sum.count; i++) {
        const alternative *one = &sum.items[i];
        if (one->times.first > one->times.last) {
            shunt_parser_refuse(parser, SHUNT_CODE_SEMANTIC,
                                "the condition has a range of times that starts after its end");
        }
        shunt_parser_check_memory(
            parser, shunt_paths_add(&change->paths, parser->arena, shunt_path_join(parser->arena, table, one->tags)));
        if (change->kind == SHUNT_TABLE_DELETE_ROWS) {
            shunt_buf_be64(&spans, (uint64_t)one->times.first);
            shunt_buf_be64(&spans, (uint64_t)one->times.last);
        }
    }
    change->clauses = shunt_parser_keep(parser, &spans);
}
