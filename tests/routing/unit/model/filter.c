/* Two separate judgements of a segment: what Pinot's pruners make of it once their faults are mended, and whether any
 * row that it could hold passes the filter. Both try single instants, so neither needs arithmetic on intervals. */
#include <stdio.h>

#include "routing/core/config/partition_function.h"
#include "routing/unit/model/world.h"
#include "support/unit.h"

/* ---- Making and spelling ---- */

static void make_comparison(world *w, filter_node *node)
{
    unsigned roll = world_below(w, 100);
    node->kind = roll < 45 ? NODE_TIME : roll < 88 ? NODE_KEY : NODE_OTHER;
    node->column = world_chance(w, 30);
    node->comparison = node->kind == NODE_TIME || world_chance(w, 15) ? world_below(w, COMPARISONS) : IS_IN;
    node->value_count = node->comparison <= IS_NOT_IN ? 1 + world_below(w, 3) : 1 + (node->comparison == IS_BETWEEN);
    for (size_t i = 0; i < node->value_count; i++) {
        int64_t ms = (WORLD_FIRST_DAY - 1 + world_below(w, WORLD_DAYS + 3)) * SHUNT_DAY_MS;
        ms += world_chance(w, 30) ? world_below(w, 24) * SHUNT_HOUR_MS + world_below(w, 3) - 1 : 0;
        node->values[i] =
            node->kind == NODE_TIME ? ms - ms % model_time_format(w)->unit_ms : world_below(w, WORLD_KEYS);
    }
}

/* Whether the time pruner knows exactly which instants pass. */
static bool is_exact(const filter_node *node)
{
    if (node->kind == NODE_TIME) {
        return node->comparison != IS_NOT_IN;
    }
    return node->kind <= NODE_NOT && is_exact(node->left) && (node->right == NULL || is_exact(node->right));
}

static const filter_node *make_node(world *w, filter_tree *filter, int depth)
{
    filter_node *node = &filter->nodes[filter->count++];
    if (depth == 0 || world_chance(w, 30)) {
        make_comparison(w, node);
        return node;
    }
    node->kind = world_chance(w, 15) ? NODE_NOT : world_chance(w, 60) ? NODE_AND : NODE_OR;
    node->left = make_node(w, filter, depth - 1);
    node->right = node->kind != NODE_NOT ? make_node(w, filter, depth - 1) : NULL;
    filter->open |= node->kind == NODE_NOT && !is_exact(node);
    return node;
}

void filter_make(world *w, filter_tree *out)
{
    *out = (filter_tree){0};
    if (world_chance(w, 85)) {
        out->root = make_node(w, out, (int)world_below(w, 4));
    }
}

void filter_add_boundary(filter_tree *filter, bool offline, int64_t boundary_ms)
{
    filter_node *bound = &filter->nodes[filter->count++], *both = &filter->nodes[filter->count++];
    *bound = (filter_node){NODE_TIME, offline ? IS_AT_MOST : IS_ABOVE, .values = {boundary_ms}, .value_count = 1};
    *both = (filter_node){NODE_AND, .left = filter->root, .right = bound};
    filter->root = filter->root != NULL ? both : bound;
}

static void spell_comparison(const world *w, const filter_node *node, shunt_buf *sql)
{
    static const char *const operators[] = {"=", "<>", "BETWEEN", "<", "<=", ">", ">="};
    bool list = node->comparison <= IS_NOT_IN && node->value_count > 1, time = node->kind == NODE_TIME;
    shunt_buf_printf(sql, "%s %s",
                     time                     ? "ts"
                     : node->kind == NODE_KEY ? world_column_names[node->column]
                                              : "x",
                     !list                       ? operators[node->comparison]
                     : node->comparison == IS_IN ? "IN ("
                                                 : "NOT IN (");
    for (size_t i = 0; i < node->value_count; i++) {
        char text[32];
        snprintf(text, sizeof text, "%lld", (long long)node->values[i]);
        if (time) {
            model_time_text(w, node->values[i], text);
        }
        const char *quote = time && model_time_format(w)->as_date ? "'" : "";
        shunt_buf_printf(sql, "%s %s%s%s", i == 0 ? "" : list ? "," : " AND", quote, text, quote);
    }
    shunt_buf_puts(sql, list ? ")" : "");
}

void filter_spell(const world *w, const filter_node *node, shunt_buf *sql)
{
    if (node->kind > NODE_NOT) {
        spell_comparison(w, node, sql);
        return;
    }
    shunt_buf_puts(sql, node->kind == NODE_NOT ? "NOT (" : "(");
    filter_spell(w, node->left, sql);
    if (node->right != NULL) {
        shunt_buf_puts(sql, node->kind == NODE_AND ? " AND " : " OR ");
        filter_spell(w, node->right, sql);
    }
    shunt_buf_putc(sql, ')');
}

/* ---- What both judgements need ---- */

static bool passes_comparison(const filter_node *node, int64_t value)
{
    bool listed = false;
    for (size_t i = 0; i < node->value_count; i++) {
        listed |= value == node->values[i];
    }
    const int64_t *v = node->values;
    const bool results[COMPARISONS] = {
        listed, !listed, value >= v[0] && value <= v[1], value<v[0], value <= v[0], value> v[0], value >= v[0],
    };
    return results[node->comparison];
}

enum { MAX_INSTANTS = 2 + 3 * 3 * SHUNT_COUNT(((filter_tree *)0)->nodes) };

/* The multiples of `step` in the segment's time range at which the filter's verdict can change. */
static size_t instants_to_try(const filter_tree *filter, const world_metadata *metadata, int64_t step,
                              int64_t instants[MAX_INSTANTS])
{
    bool timed = metadata != NULL && metadata->start_ms >= 0 && metadata->start_ms <= metadata->end_ms;
    int64_t first = timed ? (metadata->start_ms + step - 1) / step * step : 0;
    int64_t last = (timed ? metadata->end_ms : INT64_MAX) / step * step;
    if (first > last) {
        return 0;
    }
    size_t count = 0;
    instants[count++] = first;
    instants[count++] = last;
    for (const filter_node *node = filter->nodes; node < filter->nodes + filter->count; node++) {
        for (size_t i = 0; node->kind == NODE_TIME && i < 3 * node->value_count; i++) {
            instants[count] = node->values[i / 3] + ((int64_t)(i % 3) - 1) * step;
            count += instants[count] > first && instants[count] < last;
        }
    }
    return count;
}

/* The hashes are the library's own, which have tests of their own. */
static unsigned partition_of(int function, int64_t key)
{
    static int32_t known[WORLD_FUNCTIONS][WORLD_KEYS]; /* plus one */
    if (known[function][key] == 0) {
        const world_function *spec = &world_functions[function];
        shunt_field seed = {SHUNT_STR("seed"), shunt_str_of(spec->seed)};
        shunt_arena arena = {0};
        shunt_error err;
        const shunt_partition_function *made;
        char text[24];
        snprintf(text, sizeof text, "%lld", (long long)key);
        assert_ok(shunt_partition_function_make(shunt_str_of(spec->name), spec->count, (shunt_fields){&seed, 1}, &arena,
                                                &made, &err),
                  err);
        assert_ok(shunt_partition_function_apply(made, shunt_str_of(text), &known[function][key], &err), err);
        known[function][key]++;
        shunt_arena_fini(&arena);
    }
    return (unsigned)known[function][key] - 1;
}

static bool may_hold_key(const world_table *table, const world_metadata *metadata, int column, int64_t key)
{
    if (metadata == NULL || metadata->columns[column].function < 0 || column >= table->design.config.column_count) {
        return true;
    }
    const world_function *own = &world_functions[metadata->columns[column].function];
    const world_function *tables = &world_functions[table->design.config.functions[column]];
    if (own->canonical == NULL ||
        (strcmp(own->canonical, tables->canonical) == 0 && own->seed == NULL && tables->seed != NULL)) {
        return true; /* the function is unknown, or Pinot dropped its seed when it built the segment */
    }
    return world_has(metadata->columns[column].partitions, partition_of(metadata->columns[column].function, key));
}

/* ---- The pruners ---- */

static bool time_pruner_allows(const filter_node *node, int64_t ms)
{
    switch (node->kind) {
    case NODE_AND:
        return time_pruner_allows(node->left, ms) && time_pruner_allows(node->right, ms);
    case NODE_OR:
        return time_pruner_allows(node->left, ms) || time_pruner_allows(node->right, ms);
    case NODE_NOT:
        return !is_exact(node) || !time_pruner_allows(node->left, ms);
    default:
        return !is_exact(node) || passes_comparison(node, ms);
    }
}

static bool partition_pruner_allows(const filter_node *node, const world_table *table, const world_metadata *metadata)
{
    if (node->kind == NODE_AND || node->kind == NODE_OR) {
        bool left = partition_pruner_allows(node->left, table, metadata);
        bool right = partition_pruner_allows(node->right, table, metadata);
        return node->kind == NODE_AND ? left && right : left || right;
    }
    bool allowed = node->kind != NODE_KEY || node->comparison != IS_IN;
    for (size_t i = 0; !allowed && i < node->value_count; i++) {
        allowed = may_hold_key(table, metadata, node->column, node->values[i]);
    }
    return allowed;
}

bool filter_keeps(const filter_tree *filter, const world_table *table, const world_segment *segment)
{
    const world_config *config = &table->design.config;
    const world_metadata *metadata = model_metadata(segment);
    if (config->prune_empty && metadata != NULL && metadata->docs == 0) {
        return false;
    }
    if (filter->root == NULL) {
        return true;
    }
    int64_t instants[MAX_INSTANTS];
    bool in_time = !config->prune_time;
    for (size_t i = in_time ? 0 : instants_to_try(filter, metadata, 1, instants); !in_time && i-- > 0;) {
        in_time = time_pruner_allows(filter->root, instants[i]);
    }
    return in_time && (!config->prune_partition || partition_pruner_allows(filter->root, table, metadata));
}

/* ---- Rows ---- */

typedef struct row {
    int64_t ms, keys[WORLD_COLUMNS], other;
} row;

static bool passes(const filter_node *node, const row *r)
{
    switch (node->kind) {
    case NODE_AND:
        return passes(node->left, r) && passes(node->right, r);
    case NODE_OR:
        return passes(node->left, r) || passes(node->right, r);
    case NODE_NOT:
        return !passes(node->left, r);
    default:
        return passes_comparison(node, node->kind == NODE_TIME  ? r->ms
                                       : node->kind == NODE_KEY ? r->keys[node->column]
                                                                : r->other);
    }
}

/* Whether some predicate reads the column: one that none reads needs only one value tried. */
static bool reads(const filter_tree *filter, unsigned kind, int column)
{
    for (const filter_node *node = filter->nodes; node < filter->nodes + filter->count; node++) {
        if (node->kind == kind && (kind == NODE_OTHER || node->column == column)) {
            return true;
        }
    }
    return false;
}

/* Fills in each of the row's values from `column` on, in every possible way. */
static bool some_row_passes(const filter_tree *filter, const world_table *table, const world_metadata *metadata, row r,
                            int column)
{
    if (column > WORLD_COLUMNS) {
        return filter->root == NULL || passes(filter->root, &r);
    }
    bool is_key = column < WORLD_COLUMNS, matters = reads(filter, is_key ? NODE_KEY : NODE_OTHER, column);
    for (int64_t value = 0; value < WORLD_KEYS; value++) {
        *(is_key ? &r.keys[column] : &r.other) = value;
        if (!is_key || may_hold_key(table, metadata, column, value)) {
            bool passed = some_row_passes(filter, table, metadata, r, column + 1);
            if (passed || !matters) {
                return passed;
            }
        }
    }
    return false;
}

bool filter_could_match(const world *w, const filter_tree *filter, const world_table *table,
                        const world_segment *segment)
{
    const world_metadata *metadata = model_metadata(segment);
    int64_t instants[MAX_INSTANTS];
    size_t count = instants_to_try(filter, metadata, model_time_format(w)->unit_ms, instants);
    for (size_t i = 0; i < count && (metadata == NULL || metadata->docs != 0); i++) {
        if (some_row_passes(filter, table, metadata, (row){.ms = instants[i]}, 0)) {
            return true;
        }
    }
    return false;
}
