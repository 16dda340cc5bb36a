#include "routing/core/filter/monotone.h"

#include "routing/core/filter/literal.h"

enum { GALLOP = 16 };

/* As milliseconds this is in the year 2527. Dates as text sort only while the year has four digits. */
#define LAST_FOR_TEXT (INT64_C(1) << 44)
#define LAST_FOR_NUMBERS (INT64_MAX / GALLOP)

void shunt_bound_cache_fini(shunt_bound_cache *cache)
{
    shunt_buf_fini(&cache->text);
    shunt_arena_fini(&cache->scratch);
}

static bool is_positive(const shunt_expr *literal)
{
    return shunt_expr_is_integer(literal) ? literal->integer > 0 : shunt_expr_is_real(literal) && literal->real > 0;
}

/* Whether later times print as greater text. With a zone only dates do, since clocks are set back. */
static bool sorts_as_text(shunt_str pattern, bool has_zone)
{
    static const char fields[] = "yyyyMMddHHmmss";
    size_t next = 0;
    for (size_t i = 0; i < pattern.len; i++) {
        if (fields[next] != '\0' && pattern.ptr[i] == fields[next]) {
            next++;
        } else if (next < 4 || next % 2 != 0 || pattern.ptr[i] == '\0' || strchr("-/.: ", pattern.ptr[i]) == NULL) {
            return false;
        }
    }
    return next >= 4 && next % 2 == 0 && (!has_zone || next <= 8);
}

static bool is_epoch_format(const shunt_expr *format)
{
    return format->kind == SHUNT_EXPR_STRING && memmem(format->text.ptr, format->text.len, "EPOCH", 5) != NULL;
}

static bool is_one_of(shunt_str name, const char *const *names)
{
    while (*names != NULL && !shunt_str_is(name, *names)) {
        names++;
    }
    return *names != NULL;
}

/* Whether a call never falls as its argument `at` rises. The others are literals. */
static bool rises(const shunt_expr *call, size_t at)
{
    shunt_str name = call->text;
    const shunt_expr *other = call->args[at == 0 ? call->count - 1 : 0];
    if (shunt_str_is(name, "datetrunc") || shunt_str_is(name, "extract")) {
        return at == 1 && other->kind == SHUNT_EXPR_STRING && (name.ptr[0] == 'd' || shunt_str_is(other->text, "YEAR"));
    }
    if (is_one_of(name, (const char *[]){"plus", "add", "times", "mult", NULL})) {
        return call->count == 2 && (name.ptr[0] == 'p' || name.ptr[0] == 'a' || is_positive(other));
    }
    if (at != 0) {
        return false;
    }
    if (shunt_str_is(name, "cast")) {
        return other->kind == SHUNT_EXPR_STRING &&
               is_one_of(other->text, (const char *[]){"LONG", "BIGINT", "TIMESTAMP", NULL});
    }
    if (shunt_str_is(name, "todatetime")) {
        return call->count > 1 && call->args[1]->kind == SHUNT_EXPR_STRING &&
               sorts_as_text(call->args[1]->text, call->count > 2);
    }
    if (shunt_str_is(name, "datetimeconvert")) {
        return call->count == 4 && is_epoch_format(call->args[1]) && is_epoch_format(call->args[2]);
    }
    if (shunt_str_strip_prefix(&name, "toepoch") || shunt_str_strip_prefix(&name, "fromepoch") ||
        is_one_of(name, (const char *[]){"divide", "div", "intdiv", "round", "floor", NULL})) {
        return call->count == 1 || (call->count == 2 && is_positive(other));
    }
    return is_one_of(name, (const char *[]){"minus", "sub", "year", "totimestamp", "fromtimestamp", NULL});
}

/* The position of the one argument that is no literal, or `count`. */
static size_t variable_argument(const shunt_expr *call)
{
    size_t found = call->count;
    for (size_t i = 0; i < call->count; i++) {
        if (!shunt_expr_is_literal(call->args[i])) {
            if (found < call->count) {
                return call->count;
            }
            found = i;
        }
    }
    return found;
}

shunt_expr *shunt_monotone_column(const shunt_expr *expr)
{
    while (expr->kind == SHUNT_EXPR_CALL) {
        size_t at = variable_argument(expr);
        if (at == expr->count || !rises(expr, at)) {
            return NULL;
        }
        if (expr->args[at]->kind == SHUNT_EXPR_COLUMN) {
            return expr->args[at];
        }
        expr = expr->args[at];
    }
    return NULL;
}

typedef struct search {
    shunt_rewriter *rewriter;
    shunt_bound_cache *cache;
    const shunt_expr *function, *constant;
    bool strictly;
    bool failed;
} search;

/* A copy of the expression with a number in its column's place. */
static shunt_expr *with_value(shunt_rewriter *trial, const shunt_expr *expr, int64_t value)
{
    if (expr->kind == SHUNT_EXPR_COLUMN) {
        return shunt_rewriter_leaf(trial, shunt_literal_long(value));
    }
    shunt_expr *copy = shunt_rewriter_node(trial, expr->kind, expr->args, expr->count);
    size_t at = variable_argument(expr);
    if (copy == NULL || (copy->args[at] = with_value(trial, expr->args[at], value)) == NULL) {
        return NULL;
    }
    copy->text = expr->text;
    return copy;
}

static double as_real(const shunt_expr *number)
{
    return shunt_expr_is_real(number) ? number->real : (double)number->integer;
}

/* Whether the function has reached the constant at this value of the column, or passed it if `strictly`. */
static bool has_reached(search *s, int64_t value)
{
    shunt_query_context context = *s->rewriter->context;
    context.arena = &s->cache->scratch;
    shunt_arena_reset(context.arena);
    shunt_rewriter trial = {.context = &context};
    shunt_expr *result = with_value(&trial, s->function, value);
    bool folded = result != NULL && shunt_fold(&trial, result) && trial.status == SHUNT_OK;
    if (trial.status == SHUNT_ERR_NO_MEMORY) {
        shunt_rewriter_fail_memory(s->rewriter);
    }
    bool is_text = s->constant->kind == SHUNT_EXPR_STRING;
    if (!folded ||
        (is_text ? result->kind != SHUNT_EXPR_STRING : !shunt_expr_is_integer(result) && !shunt_expr_is_real(result))) {
        s->failed = true;
        return true;
    }
    int order = shunt_expr_is_real(result) || shunt_expr_is_real(s->constant)
                    ? SHUNT_ORDER(as_real(result), as_real(s->constant))
                    : shunt_literal_compare(result, s->constant);
    return order >= s->strictly;
}

/* The least value that has, or 0 if that is not above 0 or cannot be found. */
static int64_t find_first(search *s)
{
    int64_t below = 0, above = 1, last = s->constant->kind == SHUNT_EXPR_STRING ? LAST_FOR_TEXT : LAST_FOR_NUMBERS;
    if (has_reached(s, below)) {
        return 0;
    }
    for (; !has_reached(s, above); above *= GALLOP) {
        if (above >= last) {
            return 0;
        }
        below = above;
    }
    while (!s->failed && above - below > 1) {
        int64_t middle = below + (above - below) / 2;
        *(has_reached(s, middle) ? &above : &below) = middle;
    }
    return s->failed ? 0 : above;
}

static int64_t recall_first(search *s)
{
    shunt_buf *text = &s->cache->text;
    shunt_buf_clear(text);
    shunt_expr_print(s->function, text);
    shunt_buf_puts(text, s->strictly ? " > " : " >= ");
    shunt_expr_print(s->constant, text);
    if (text->failed) {
        shunt_rewriter_fail_memory(s->rewriter);
        return 0;
    }
    shunt_digest question = shunt_digest_of(text->data, text->len);
    struct shunt_cached_bound *slot = &s->cache->slots[question.low % SHUNT_CACHED_BOUNDS];
    if (!shunt_digest_equal(slot->question, question)) {
        *slot = (struct shunt_cached_bound){question, find_first(s)};
    }
    return slot->answer;
}

/* For `value` of an IN, or else for the predicate's own bounds. */
static shunt_expr *invert_range(search *s, const shunt_expr *predicate, const shunt_expr *value)
{
    shunt_bound bounds[2] = {0};
    for (size_t end = 0; end < 2; end++) {
        bool open = false;
        s->constant = value != NULL ? value : shunt_predicate_bound(predicate, end, &open);
        if (s->constant == NULL) {
            continue;
        }
        s->strictly = open == (end == 0);
        bool comparable = s->constant->kind >= SHUNT_EXPR_INT && s->constant->kind <= SHUNT_EXPR_STRING;
        int64_t first = comparable ? recall_first(s) : 0;
        if (first == 0) {
            return NULL;
        }
        bounds[end] = (shunt_bound){shunt_literal_long(first), .open = end == 1};
    }
    return shunt_rewriter_range(s->rewriter, shunt_monotone_column(s->function), bounds);
}

shunt_expr *shunt_invert_monotone(shunt_rewriter *rewriter, shunt_bound_cache *cache, const shunt_expr *predicate)
{
    search s = {.rewriter = rewriter, .cache = cache, .function = predicate->args[0]};
    if (predicate->kind != SHUNT_EXPR_IN) {
        return invert_range(&s, predicate, NULL);
    }
    size_t count = predicate->count - 1;
    shunt_expr *any =
        count <= SHUNT_MAX_INVERTED_VALUES ? shunt_rewriter_node(rewriter, SHUNT_EXPR_OR, NULL, count) : NULL;
    for (size_t i = 0; any != NULL && i < count; i++) {
        if ((any->args[i] = invert_range(&s, predicate, predicate->args[i + 1])) == NULL) {
            return NULL;
        }
    }
    return any;
}
