/* Matching in two steps: the device once, which settles most cases, and then each of its names.
 *
 * Threads: a finished pattern never changes, so any number may read it. A matcher belongs to one. */
#ifndef SHUNT_PIPE_CORE_PATTERN_H
#define SHUNT_PIPE_CORE_PATTERN_H

#include "common/base/str.h"
#include "pipe/core/name_expression.h"
#include "pipe/limits.h"
#include "shunt/event.h"

/* How many of a device's series a pattern takes. SOME means that it depends on the name. */
typedef enum shunt_reach { SHUNT_REACH_NONE, SHUNT_REACH_SOME, SHUNT_REACH_ALL } shunt_reach;

/* The rules that are still open after a device. Equal bindings of one pattern take the same names. */
typedef struct shunt_binding {
    uint64_t open[SHUNT_MAX_RULES / 64];
    uint64_t included; /* an inclusion takes every name */
} shunt_binding;

/* The binding is complete only for SHUNT_REACH_SOME. */
shunt_reach shunt_pattern_bind(const shunt_pattern *pattern, shunt_str device, shunt_binding *binding);
bool shunt_binding_takes(const shunt_pattern *pattern, const shunt_binding *binding, shunt_str name);

/* True only if it takes every series of the tree model, as the default does. */
bool shunt_pattern_takes_whole_tree(const shunt_pattern *pattern);

/* A pattern takes no series of the table model until one of these two is called. This one has it take the tables whose
 * names match, and gives it the expressions to keep. Its answer is then the same for all devices of a table. */
void shunt_pattern_take_tables(shunt_pattern *pattern, shunt_name_expression *databases, shunt_name_expression *tables);
/* Includes what a selector of model/table.h takes. Errors: SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_pattern_add_selector(shunt_pattern *pattern, shunt_str selector, shunt_error *err);

/* Whether an inclusion could match a series below this path. */
bool shunt_pattern_reaches_below(const shunt_pattern *pattern, shunt_str path);

/* The rules as they were added, in canonical form. False past the last. */
bool shunt_pattern_rule_at(const shunt_pattern *pattern, size_t index, shunt_pattern_rule *rule, shunt_str *text);

/* Whether a node of a pattern, other than **, matches a node of a path. */
bool shunt_node_matches(shunt_str wanted, shunt_str node);

/* Whether each inclusion is plainly cancelled: by the same exclusion, or by one of a whole subtree. */
bool shunt_pattern_is_void(const shunt_pattern *pattern);

typedef struct shunt_candidate {
    uint32_t index; /* of a matcher's pattern */
    shunt_reach reach;
} shunt_candidate;

/* The patterns that may take a series of the device; valid until the matcher's next use. False if memory ran out. */
bool shunt_matcher_candidates(shunt_matcher *matcher, shunt_str device, const shunt_candidate **out, size_t *count);

/* Whether a pattern that the last match found takes every series of every device of that event. */
bool shunt_matcher_took_all(const shunt_matcher *matcher, uint32_t index);

#endif
