/* The partitions in which a filter can match.
 *
 * A segment was partitioned on the text of its stored values, so a literal is hashed as the column's type would spell
 * it. Pinot hashes it as the query spells it, and loses the rows of `'007'` in a LONG column. */
#include "routing/core/filter/keys.h"
#include "routing/core/filter/literal.h"
#include "routing/core/filter/pruners.h"
#include "routing/core/filter/span_stack.h"

/* The partitions of some values under one function. */
typedef struct hashed_values {
    const shunt_partition_function *function;
    struct hashed_values *next;
    size_t count;
    int32_t ids[]; /* ascending, without repeats */
} hashed_values;

typedef struct key_node {
    shunt_expr_kind kind;          /* AND, OR or IN */
    struct key_node *terms, *next; /* of an AND or OR: at least two */
    size_t column;
    const shunt_str *values;
    size_t value_count;
    hashed_values *hashed;
} key_node;

struct shunt_key_filter {
    const shunt_table_config *config;
    shunt_reading reading;
    key_node *root;
    shunt_span_stack stack;
};

bool shunt_key_stored_text(const shunt_expr *literal, shunt_data_type type, const shunt_zone *zone,
                           shunt_number_text *room, shunt_str *out)
{
    shunt_expr stored;
    if (!shunt_literal_convert(literal, type, zone, room, &stored)) {
        stored = *literal;
        int64_t whole;
        if ((type == SHUNT_TYPE_INT || type == SHUNT_TYPE_LONG || type == SHUNT_TYPE_TIMESTAMP) &&
            shunt_number_parse_whole(shunt_literal_text(literal, room), &whole)) {
            stored = shunt_literal_long(whole);
        }
    }
    const shunt_expr *printed = stored.kind == SHUNT_EXPR_STRING ? literal : &stored;
    *out = shunt_literal_text(&stored, room);
    /* Equal decimals differ in their trailing zeros. */
    return type != SHUNT_TYPE_BIG_DECIMAL &&
           (!shunt_expr_is_real(printed) ||
            shunt_number_prints_alike(printed->real, printed->kind == SHUNT_EXPR_FLOAT));
}

/* The text to hash. Where the stored one cannot be told, only a safe reading gives up. */
static bool spell_value(const shunt_query_context *context, const shunt_expr *literal, shunt_data_type type,
                        shunt_number_text *room, shunt_str *out)
{
    bool known = shunt_key_stored_text(literal, type, context->zone, room, out);
    if (context->reading == SHUNT_READ_SAFELY) {
        return known;
    }
    shunt_number_text other;
    shunt_str written = shunt_literal_text(literal, &other);
    bool differs = known && (type == SHUNT_TYPE_BYTES || !shunt_str_equal(written, *out));
    if (context->reading == SHUNT_READ_AS_STOCK) {
        context->notes->met |= (uint32_t)differs << SHUNT_QUIRK_KEY_SPELLING;
    }
    if (context->reading == SHUNT_READ_AS_STOCK || !known) {
        *out = shunt_literal_text(literal, room);
    }
    return true;
}

static bool spell_values(shunt_rewriter *rewriter, const shunt_expr *predicate, shunt_str *values)
{
    const shunt_schema_column *column =
        rewriter->schema != NULL ? shunt_schema_find(rewriter->schema, predicate->args[0]->text, false) : NULL;
    shunt_data_type type = column != NULL ? column->type : SHUNT_TYPE_OTHER;
    bool lowers = type == SHUNT_TYPE_BYTES && rewriter->context->reading != SHUNT_READ_AS_STOCK;
    for (size_t i = 1; i < predicate->count; i++) {
        shunt_number_text room;
        shunt_str text;
        if (!spell_value(rewriter->context, predicate->args[i], type, &room, &text)) {
            return false;
        }
        char *copy = shunt_arena_alloc(rewriter->context->arena, text.len, 1);
        if (copy == NULL) {
            shunt_rewriter_fail_memory(rewriter);
            return false;
        }
        for (size_t at = 0; at < text.len; at++) {
            copy[at] = lowers ? shunt_ascii_lower(text.ptr[at]) : text.ptr[at];
        }
        values[i - 1] = (shunt_str){copy, text.len};
    }
    return true;
}

static key_node *new_node(shunt_rewriter *rewriter, key_node contents)
{
    key_node *node = shunt_arena_alloc(rewriter->context->arena, 1, sizeof *node);
    if (node == NULL) {
        shunt_rewriter_fail_memory(rewriter);
        return NULL;
    }
    *node = contents;
    return node;
}

/* These two return NULL for a filter that can match in any partition. */
static key_node *build_values(shunt_rewriter *rewriter, const shunt_table_config *config, const shunt_expr *predicate)
{
    if ((predicate->kind != SHUNT_EXPR_EQUALS && predicate->kind != SHUNT_EXPR_IN) ||
        predicate->args[0]->kind != SHUNT_EXPR_COLUMN) {
        return NULL;
    }
    size_t column = 0, count = predicate->count - 1;
    while (column < config->partition_column_count &&
           !shunt_str_equal(config->partition_columns[column].name, predicate->args[0]->text)) {
        column++;
    }
    if (column == config->partition_column_count || !shunt_predicate_has_literals(predicate)) {
        return NULL;
    }
    shunt_str *values = shunt_arena_alloc(rewriter->context->arena, count, sizeof *values);
    if (values == NULL) {
        shunt_rewriter_fail_memory(rewriter);
    }
    if (values == NULL || !spell_values(rewriter, predicate, values)) {
        return NULL;
    }
    return new_node(rewriter,
                    (key_node){.kind = SHUNT_EXPR_IN, .column = column, .values = values, .value_count = count});
}

static key_node *build(shunt_rewriter *rewriter, const shunt_table_config *config, const shunt_expr *filter)
{
    if (filter->kind != SHUNT_EXPR_AND && filter->kind != SHUNT_EXPR_OR) {
        return build_values(rewriter, config, filter);
    }
    key_node *first = NULL, **link = &first;
    for (size_t i = 0; i < filter->count; i++) {
        *link = build(rewriter, config, filter->args[i]);
        if (*link != NULL) {
            link = &(*link)->next;
        } else if (filter->kind == SHUNT_EXPR_OR) {
            return NULL;
        }
    }
    return first != NULL && first->next != NULL ? new_node(rewriter, (key_node){.kind = filter->kind, .terms = first})
                                                : first;
}

static uint32_t columns_of(const key_node *node)
{
    uint32_t columns = node->kind == SHUNT_EXPR_IN ? 1U << node->column : 0;
    for (const key_node *term = node->terms; term != NULL; term = term->next) {
        columns |= columns_of(term);
    }
    return columns;
}

void shunt_plan_keys(shunt_rewriter *rewriter, const shunt_table_config *config, shunt_plan *plan)
{
    key_node *root = build(rewriter, config, plan->filter);
    if (root == NULL) {
        return;
    }
    plan->keys = shunt_arena_alloc(rewriter->context->arena, 1, sizeof *plan->keys);
    if (plan->keys == NULL) {
        shunt_rewriter_fail_memory(rewriter);
        return;
    }
    *plan->keys = (shunt_key_filter){.config = config,
                                     .reading = rewriter->context->reading,
                                     .root = root,
                                     .stack = {.arena = rewriter->context->arena}};
    plan->key_columns = columns_of(root);
}

/* Takes the set of single ids from index `from` on off the stack. NULL if memory ran out. */
static hashed_values *pop_ids(shunt_span_stack *stack, size_t from)
{
    size_t count = stack->count - from;
    hashed_values *list = shunt_arena_alloc(stack->arena, 1, sizeof *list + count * sizeof *list->ids);
    stack->count = from;
    if (list == NULL || stack->failed) {
        return NULL;
    }
    for (; list->count < count; list->count++) {
        list->ids[list->count] = (int32_t)stack->items[from + list->count].first;
    }
    return list;
}

/* Pushes the partition of a value; with mixed releases, the one that each gives it. A value that only one of them can
 * hash is in no segment that the other built. */
static shunt_status push_partition(shunt_span_stack *stack, const shunt_partition_function *function,
                                   shunt_hashing hashing, shunt_str value, shunt_error *err)
{
    int32_t id;
    if (hashing == SHUNT_HASH_BOTH_WAYS && shunt_partition_function_apply(function, value, &id, NULL) == SHUNT_OK) {
        shunt_span_stack_push(stack, id, id);
    }
    shunt_status status = hashing == SHUNT_HASH_AS_SET
                              ? shunt_partition_function_apply(function, value, &id, err)
                              : shunt_partition_function_apply_plainly(function, value, &id, err);
    if (status == SHUNT_OK) {
        shunt_span_stack_push(stack, id, id);
    }
    return status;
}

static shunt_status hash_values(shunt_key_filter *keys, key_node *node, const shunt_partition_function *function,
                                const hashed_values **out, shunt_error *err)
{
    for (*out = node->hashed; *out != NULL; *out = (*out)->next) {
        if ((*out)->function == function) {
            return SHUNT_OK;
        }
    }
    const shunt_partition_column *column = &keys->config->partition_columns[node->column];
    size_t from = keys->stack.count;
    for (size_t i = 0; i < node->value_count; i++) {
        shunt_status status = push_partition(&keys->stack, function, column->hashing, node->values[i], err);
        if (status != SHUNT_OK) {
            shunt_error_wrap(err, "partition column %.*s", SHUNT_STR_ARG(column->name));
            return status;
        }
    }
    shunt_span_stack_combine(&keys->stack, from, 1);
    hashed_values *hashed = pop_ids(&keys->stack, from);
    if (hashed == NULL) {
        return shunt_fail_memory(err);
    }
    hashed->function = function;
    hashed->next = node->hashed;
    *out = node->hashed = hashed;
    return SHUNT_OK;
}

/* The function by which to judge the segments that name `of_segment`; NULL if they are all to be kept. */
static const shunt_partition_function *function_for(const shunt_key_filter *keys, size_t column,
                                                    const shunt_partition_function *of_segment)
{
    const shunt_partition_function *of_table = keys->config->partition_columns[column].function;
    if (keys->reading == SHUNT_READ_AS_STOCK || shunt_partition_function_trusted(of_segment, of_table)) {
        return of_segment;
    }
    return keys->reading == SHUNT_READ_EXACTLY && shunt_partition_function_alike(of_segment, of_table) ? of_table
                                                                                                       : NULL;
}

typedef struct partition_search {
    shunt_key_filter *keys;
    size_t column;
    const shunt_partition_function *function;
    shunt_error *err;
    shunt_status status;
} partition_search;

/* Pushes the ids that the node can match. False, with nothing pushed, if it can match any. */
static bool push_partitions(partition_search *search, key_node *node)
{
    shunt_span_stack *stack = &search->keys->stack;
    size_t from = stack->count, known = 0;
    if (node->kind == SHUNT_EXPR_IN) {
        const hashed_values *hashed;
        if (node->column != search->column || search->status != SHUNT_OK ||
            (search->status = hash_values(search->keys, node, search->function, &hashed, search->err)) != SHUNT_OK) {
            return false;
        }
        for (size_t i = 0; i < hashed->count; i++) {
            shunt_span_stack_push(stack, hashed->ids[i], hashed->ids[i]);
        }
        return true;
    }
    for (key_node *term = node->terms; term != NULL; term = term->next) {
        if (push_partitions(search, term)) {
            known++;
        } else if (node->kind == SHUNT_EXPR_OR) {
            known = 0;
            break;
        }
    }
    if (known == 0 || shunt_span_stack_exhausted(stack)) {
        stack->count = from;
        return false;
    }
    shunt_span_stack_combine(stack, from, node->kind == SHUNT_EXPR_AND ? known : 1);
    return true;
}

shunt_status shunt_key_filter_partitions(shunt_key_filter *keys, size_t column,
                                         const shunt_partition_function *function, shunt_partition_ids *out,
                                         shunt_error *err)
{
    *out = (shunt_partition_ids){.all = true};
    function = function_for(keys, column, function);
    if (function == NULL) {
        return SHUNT_OK;
    }
    partition_search search = {keys, column, function, err, SHUNT_OK};
    keys->stack.count = keys->stack.combined = 0;
    if (!push_partitions(&search, keys->root) || search.status != SHUNT_OK) {
        return search.status;
    }
    const hashed_values *found = pop_ids(&keys->stack, 0);
    if (found == NULL) {
        return shunt_fail_memory(err);
    }
    *out = (shunt_partition_ids){.ids = found->ids, .count = found->count};
    return SHUNT_OK;
}

static bool holds_any(const shunt_column_partitions *partitions, const hashed_values *hashed)
{
    size_t low = 0;
    for (size_t i = 0; i < partitions->range_count; i++) {
        shunt_span range = partitions->ranges[i];
        for (size_t high = hashed->count; low < high;) {
            size_t middle = low + (high - low) / 2;
            if (hashed->ids[middle] < range.first) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        if (low < hashed->count && hashed->ids[low] <= range.last) {
            return true;
        }
    }
    return false;
}

static shunt_status judge(shunt_key_filter *keys, key_node *node, const shunt_partition_set *set, bool *out,
                          shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    if (node->kind == SHUNT_EXPR_IN) {
        const shunt_partition_column *column = &keys->config->partition_columns[node->column];
        const shunt_column_partitions *partitions = shunt_partition_set_find(set, column->name);
        const shunt_partition_function *function =
            partitions != NULL ? function_for(keys, node->column, partitions->function) : NULL;
        const hashed_values *hashed;
        *out = function == NULL || (status = hash_values(keys, node, function, &hashed, err)) != SHUNT_OK ||
               holds_any(partitions, hashed);
        return status;
    }
    bool decisive = node->kind == SHUNT_EXPR_OR;
    *out = !decisive;
    for (key_node *term = node->terms; term != NULL && status == SHUNT_OK && *out != decisive; term = term->next) {
        status = judge(keys, term, set, out, err);
    }
    return status;
}

shunt_status shunt_key_filter_matches(shunt_key_filter *keys, const shunt_partition_set *set, bool *out,
                                      shunt_error *err)
{
    return judge(keys, keys->root, set, out, err);
}
