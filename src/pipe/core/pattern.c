/* A wildcard rule runs as a set of positions in one word, so no pattern makes it backtrack. Its last node is all that
 * can match the measurement, which leaves a device with one test of the name for each rule that is still open. */
#include "pipe/core/pattern.h"

#include <assert.h>
#include <stdlib.h>

#include "pipe/model/path.h"
#include "pipe/model/table.h"

static_assert(SHUNT_MAX_PATTERN_NODES < 64, "a rule's positions are the bits of one word");

/* Text that a node must equal, or hold at its start, its end or anywhere. */
typedef struct glob {
    shunt_str core;
    bool any_before, any_after;
} glob;

typedef struct term {
    shunt_str text;
    bool excludes, is_prefix, is_selector;
    shunt_str subtree; /* "root.a" if the rule is root.a.** with no other wildcard, as most are; or absent */
    glob *nodes;
    unsigned count;
    uint64_t repeats; /* a bit for each node that is ** */
    glob last;        /* what the measurement must match */
} term;

struct shunt_pattern {
    term *terms;
    size_t count, capacity;
    bool takes_tables;
    shunt_name_expression *databases, *tables;
    shunt_arena arena;
};

shunt_status shunt_pattern_new(shunt_pattern **out, shunt_error *err)
{
    *out = calloc(1, sizeof **out);
    return *out != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

void shunt_pattern_free(shunt_pattern *pattern)
{
    if (pattern != NULL) {
        shunt_name_expression_free(pattern->databases);
        shunt_name_expression_free(pattern->tables);
        shunt_arena_fini(&pattern->arena);
        free(pattern);
    }
}

static bool starts_with(shunt_str text, shunt_str start)
{
    return text.len >= start.len && memcmp(text.ptr, start.ptr, start.len) == 0;
}

static bool glob_matches(const glob *wanted, shunt_str node)
{
    shunt_str core = wanted->core;
    if (node.len < core.len) {
        return false;
    }
    if (wanted->any_before && wanted->any_after) {
        return memmem(node.ptr, node.len, core.ptr, core.len) != NULL;
    }
    if (wanted->any_before) {
        return memcmp(node.ptr + node.len - core.len, core.ptr, core.len) == 0;
    }
    return (wanted->any_after || node.len == core.len) && starts_with(node, core);
}

static shunt_status compile_path(term *made, shunt_arena *arena, shunt_error *err)
{
    shunt_code code = shunt_path_pattern(&made->text, arena, err);
    if (code != SHUNT_CODE_OK) {
        return code == SHUNT_CODE_INTERNAL ? SHUNT_ERR_NO_MEMORY : SHUNT_ERR_INVALID;
    }
    glob nodes[SHUNT_MAX_PATTERN_NODES];
    for (shunt_str rest = made->text, node; shunt_path_split(&rest, '.', &node); made->count++) {
        if (made->count == SHUNT_MAX_PATTERN_NODES) {
            return shunt_fail(err, SHUNT_ERR_TOO_BIG, "a pattern may have at most %d nodes", SHUNT_MAX_PATTERN_NODES);
        }
        made->repeats |= (uint64_t)shunt_str_is(node, "**") << made->count;
        made->last.any_before = shunt_str_strip_prefix(&node, "*");
        made->last.any_after = shunt_str_strip_suffix(&node, "*");
        made->last.core = node;
        nodes[made->count] = made->last;
    }
    shunt_str stem = made->text;
    if (shunt_str_strip_suffix(&stem, ".**") && memchr(stem.ptr, '*', stem.len) == NULL) {
        made->subtree = stem;
    }
    made->nodes = shunt_arena_alloc(arena, made->count, sizeof *nodes);
    if (made->nodes == NULL) {
        return shunt_fail_memory(err);
    }
    memcpy(made->nodes, nodes, made->count * sizeof *nodes);
    return SHUNT_OK;
}

/* A prefix is legal if some path starts with it. Its whole nodes are made canonical; the last may be unfinished. */
static shunt_status compile_prefix(term *made, shunt_arena *arena, shunt_error *err)
{
    static const char *const endings[] = {"", "_", "_`"};
    shunt_str text = made->text, last = {0};
    char path[SHUNT_MAX_PATH_BYTES + 3];
    bool legal = shunt_str_is(text, "root");
    for (size_t i = 0; i < SHUNT_COUNT(endings) && !legal && text.len <= SHUNT_MAX_PATH_BYTES; i++) {
        memcpy(mempcpy(path, text.ptr, text.len), endings[i], strlen(endings[i]) + 1);
        shunt_str whole = {path, text.len + strlen(endings[i])};
        legal = shunt_path_device(&whole, arena, NULL) == SHUNT_CODE_OK;
        if (legal && whole.ptr != path) {
            size_t added = i == 2 && whole.ptr[whole.len - 1] != '`' ? 1 : strlen(endings[i]);
            made->text = (shunt_str){whole.ptr, whole.len - added};
        }
    }
    if (!legal) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "no path starts with %.*s%s", SHUNT_STR_ARG(text),
                          memchr(text.ptr, '*', text.len) != NULL ? "; for wildcards use 'path'" : "");
    }
    for (shunt_str rest = made->text; shunt_path_split(&rest, '.', &last);) {
        made->last = (glob){.core = last, .any_after = true};
    }
    return SHUNT_OK;
}

static shunt_status compile_selector(term *made, shunt_arena *arena, shunt_error *err)
{
    (void)arena;
    (void)err;
    for (shunt_str tags = shunt_table_parts_of(made->text).tags, name, value; shunt_tags_next(&tags, &name, &value);) {
        made->last.core = value.ptr == NULL ? name : made->last.core;
    }
    return SHUNT_OK;
}

static shunt_status add_term(shunt_pattern *pattern, term made, shunt_error *err)
{
    if (pattern->count == SHUNT_MAX_RULES) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "a list may have at most %d patterns", SHUNT_MAX_RULES);
    }
    made.text = shunt_arena_copy(&pattern->arena, made.text);
    term *terms = shunt_arena_extend(&pattern->arena, pattern->terms, pattern->count, &pattern->capacity, sizeof made);
    pattern->terms = terms != NULL ? terms : pattern->terms;
    if (made.text.ptr == NULL || terms == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_status status = (made.is_selector ? compile_selector
                           : made.is_prefix ? compile_prefix
                                            : compile_path)(&made, &pattern->arena, err);
    if (status == SHUNT_OK) {
        terms[pattern->count++] = made;
    }
    return status;
}

shunt_status shunt_pattern_add(shunt_pattern *pattern, shunt_pattern_rule rule, const char *text, size_t len,
                               shunt_error *err)
{
    term made = {.text = {text, len},
                 .excludes = rule == SHUNT_PATTERN_EXCLUDE || rule == SHUNT_PATTERN_EXCLUDE_PREFIX,
                 .is_prefix = rule == SHUNT_PATTERN_INCLUDE_PREFIX || rule == SHUNT_PATTERN_EXCLUDE_PREFIX};
    return add_term(pattern, made, err);
}

shunt_status shunt_pattern_add_selector(shunt_pattern *pattern, shunt_str selector, shunt_error *err)
{
    return add_term(pattern, (term){.text = selector, .is_selector = true}, err);
}

void shunt_pattern_take_tables(shunt_pattern *pattern, shunt_name_expression *databases, shunt_name_expression *tables)
{
    assert(!pattern->takes_tables);
    pattern->takes_tables = true;
    pattern->databases = databases;
    pattern->tables = tables;
}

/* The path may be a database's. */
static bool takes_table(const shunt_pattern *pattern, shunt_str path)
{
    if (!pattern->takes_tables || !shunt_is_table_path(path)) {
        return false;
    }
    shunt_table_parts parts = shunt_table_parts_of(path);
    return shunt_name_expression_matches(pattern->databases, parts.database) &&
           (parts.table.ptr == NULL || shunt_name_expression_matches(pattern->tables, parts.table));
}

/* A bit for each node of the rule that could match whatever follows the path. */
static uint64_t positions_after(const term *rule, shunt_str path)
{
    uint64_t positions = 1;
    for (shunt_str node; positions != 0 && shunt_path_split(&path, '.', &node);) {
        uint64_t next = positions & rule->repeats;
        for (; positions != 0; positions &= positions - 1) {
            unsigned at = (unsigned)__builtin_ctzll(positions);
            if (at + 1 < rule->count && glob_matches(&rule->nodes[at], node)) {
                next |= (uint64_t)2 << at;
            }
        }
        positions = next;
    }
    return positions;
}

static bool prefix_goes_below(shunt_str prefix, shunt_str path)
{
    return prefix.len > path.len && prefix.ptr[path.len] == '.' && starts_with(prefix, path);
}

static shunt_reach term_reach(const term *rule, shunt_str device)
{
    if (rule->subtree.ptr != NULL) {
        bool within = shunt_str_equal(device, rule->subtree) || prefix_goes_below(device, rule->subtree);
        return within ? SHUNT_REACH_ALL : SHUNT_REACH_NONE;
    }
    if (rule->is_selector) {
        shunt_str field;
        return !shunt_selector_takes(rule->text, device, &field) ? SHUNT_REACH_NONE
               : field.ptr != NULL                               ? SHUNT_REACH_SOME
                                                                 : SHUNT_REACH_ALL;
    }
    if (rule->is_prefix && starts_with(device, rule->text)) {
        return SHUNT_REACH_ALL;
    }
    bool open = rule->is_prefix
                    ? device.len + 1 + rule->last.core.len == rule->text.len && prefix_goes_below(rule->text, device)
                    : (positions_after(rule, device) >> (rule->count - 1) & 1) != 0;
    if (!open) {
        return SHUNT_REACH_NONE;
    }
    return rule->last.core.len == 0 ? SHUNT_REACH_ALL : SHUNT_REACH_SOME;
}

shunt_reach shunt_pattern_bind(const shunt_pattern *pattern, shunt_str device, shunt_binding *binding)
{
    *binding = (shunt_binding){.included = takes_table(pattern, device)};
    bool may_include = false, may_exclude = false;
    for (size_t i = 0; i < pattern->count; i++) {
        const term *rule = &pattern->terms[i];
        shunt_reach reach = term_reach(rule, device);
        if (reach == SHUNT_REACH_ALL && rule->excludes) {
            return SHUNT_REACH_NONE;
        }
        if (reach == SHUNT_REACH_ALL) {
            binding->included = true;
        } else if (reach == SHUNT_REACH_SOME) {
            binding->open[i / 64] |= (uint64_t)1 << i % 64;
            *(rule->excludes ? &may_exclude : &may_include) = true;
        }
    }
    if (binding->included) {
        return may_exclude ? SHUNT_REACH_SOME : SHUNT_REACH_ALL;
    }
    return may_include ? SHUNT_REACH_SOME : SHUNT_REACH_NONE;
}

bool shunt_pattern_takes_whole_tree(const shunt_pattern *pattern)
{
    return pattern->count == 1 && !pattern->terms[0].excludes && shunt_str_is(pattern->terms[0].subtree, "root");
}

bool shunt_binding_takes(const shunt_pattern *pattern, const shunt_binding *binding, shunt_str name)
{
    bool included = binding->included;
    for (size_t word = 0; word * 64 < pattern->count; word++) {
        for (uint64_t open = binding->open[word]; open != 0; open &= open - 1) {
            const term *rule = &pattern->terms[word * 64 + (size_t)__builtin_ctzll(open)];
            if (glob_matches(&rule->last, name)) {
                if (rule->excludes) {
                    return false;
                }
                included = true;
            }
        }
    }
    return included;
}

bool shunt_pattern_matches(const shunt_pattern *pattern, const char *device, size_t device_len, const char *name,
                           size_t name_len)
{
    shunt_binding binding;
    return shunt_pattern_bind(pattern, (shunt_str){device, device_len}, &binding) != SHUNT_REACH_NONE &&
           shunt_binding_takes(pattern, &binding, (shunt_str){name, name_len});
}

bool shunt_pattern_reaches_below(const shunt_pattern *pattern, shunt_str path)
{
    for (size_t i = 0; i < pattern->count; i++) {
        const term *rule = &pattern->terms[i];
        if (rule->is_selector
                ? shunt_path_within(path, shunt_table_of(rule->text)) || shunt_path_within(rule->text, path)
                : !rule->excludes &&
                      (rule->is_prefix ? starts_with(path, rule->text) || prefix_goes_below(rule->text, path)
                                       : positions_after(rule, path) != 0)) {
            return true;
        }
    }
    return takes_table(pattern, path);
}

bool shunt_pattern_rule_at(const shunt_pattern *pattern, size_t index, shunt_pattern_rule *rule, shunt_str *text)
{
    if (index >= pattern->count) {
        return false;
    }
    const term *found = &pattern->terms[index];
    *text = found->text;
    if (found->is_prefix) {
        *rule = found->excludes ? SHUNT_PATTERN_EXCLUDE_PREFIX : SHUNT_PATTERN_INCLUDE_PREFIX;
    } else {
        *rule = found->excludes ? SHUNT_PATTERN_EXCLUDE : SHUNT_PATTERN_INCLUDE;
    }
    return true;
}

bool shunt_node_matches(shunt_str wanted, shunt_str node)
{
    glob made = {.any_before = shunt_str_strip_prefix(&wanted, "*")};
    made.any_after = shunt_str_strip_suffix(&wanted, "*");
    made.core = wanted;
    return glob_matches(&made, node);
}

static bool cancels(const term *exclusion, const term *inclusion)
{
    shunt_str start = exclusion->text;
    bool subtree = exclusion->is_prefix || shunt_str_strip_suffix(&start, "**");
    return subtree ? starts_with(inclusion->text, start)
                   : !inclusion->is_prefix && shunt_str_equal(inclusion->text, exclusion->text);
}

bool shunt_pattern_is_void(const shunt_pattern *pattern)
{
    for (size_t i = 0; i < pattern->count; i++) {
        bool cancelled = pattern->terms[i].excludes;
        for (size_t j = 0; j < pattern->count && !cancelled; j++) {
            cancelled = pattern->terms[j].excludes && cancels(&pattern->terms[j], &pattern->terms[i]);
        }
        if (!cancelled) {
            return false;
        }
    }
    return true;
}
