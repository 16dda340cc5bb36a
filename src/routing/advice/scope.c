#include "routing/advice/scope.h"

#include <inttypes.h>

#include "common/base/nearest.h"
#include "common/base/scan.h"
#include "routing/core/query/pick.h"
#include "routing/core/query/tables.h"
#include "routing/core/table_name.h"

static shunt_status fail_unknown(const char *what, const shunt_nearest *nearest, shunt_error *err)
{
    if (nearest->best.ptr == NULL) {
        return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "there is no %s '%.*s'", what, SHUNT_STR_ARG(nearest->wanted));
    }
    return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "there is no %s '%.*s'; did you mean '%.*s'?", what,
                      SHUNT_STR_ARG(nearest->wanted), SHUNT_STR_ARG(nearest->best));
}

/* Servers */

bool shunt_instance_runs_on(shunt_str instance, shunt_str place)
{
    shunt_str role;
    const char *gap =
        shunt_str_split(&instance, '_', &role) && instance.len > 0 ? memrchr(instance.ptr, '_', instance.len) : NULL;
    if (gap == NULL) {
        return false;
    }
    shunt_str host = {instance.ptr, (size_t)(gap - instance.ptr)};
    shunt_str port = {gap + 1, instance.len - host.len - 1};
    shunt_str name = {0};
    shunt_str_split(&place, ':', &name);
    bool is_label =
        name.len < host.len && host.ptr[name.len] == '.' && shunt_scan_count_digits(host) != strcspn(host.ptr, ".");
    return (place.ptr == NULL || shunt_str_equal(place, port)) &&
           shunt_str_equal_nocase(name, (shunt_str){host.ptr, is_label ? name.len : host.len});
}

/* A host stands for every server on it. */
static shunt_status choose_named(shunt_scope *scope, shunt_id_list all, const char *name, shunt_error *err)
{
    shunt_names names = scope->state->server_names;
    shunt_nearest nearest = {.wanted = shunt_str_of(name)};
    for (size_t low = 0, high = all.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = shunt_str_compare_java(shunt_names_get(names, all.ids[middle]), nearest.wanted);
        if (order == 0) {
            scope->chosen[all.ids[middle]] = true;
            return SHUNT_OK;
        }
        low = order < 0 ? middle + 1 : low;
        high = order < 0 ? high : middle;
    }
    bool found = false;
    for (size_t i = 0; i < all.count; i++) {
        bool is_there = shunt_instance_runs_on(shunt_names_get(names, all.ids[i]), nearest.wanted);
        scope->chosen[all.ids[i]] |= is_there;
        found |= is_there;
        shunt_nearest_offer(&nearest, shunt_names_get(names, all.ids[i]));
    }
    if (found) {
        return SHUNT_OK;
    }
    bool is_other = !shunt_instance_is_server(nearest.wanted);
    for (uint32_t id = 1; id < scope->state->server_limit && !is_other; id++) {
        is_other = shunt_instance_runs_on(shunt_names_get(names, id), nearest.wanted);
    }
    return is_other ? shunt_fail(err, SHUNT_ERR_NOT_FOUND,
                                 "'%.*s' is a broker, controller or minion; only servers hold segments",
                                 SHUNT_STR_ARG(nearest.wanted))
                    : fail_unknown("server", &nearest, err);
}

/* Offers the server's tags on the way. */
static bool has_tag(const shunt_server_labels *labels, shunt_nearest *tag)
{
    bool found = false;
    for (const char *each = labels->tags; each < labels->tags + labels->tags_size; each += strlen(each) + 1) {
        found |= shunt_str_is(tag->wanted, each);
        shunt_nearest_offer(tag, shunt_str_of(each));
    }
    return found;
}

static shunt_status choose_labelled(shunt_scope *scope, shunt_id_list all, shunt_error *err)
{
    const shunt_drain_options *options = &scope->options;
    shunt_nearest tag = {.wanted = shunt_str_of(options->tag)};
    bool tag_found = options->tag == NULL;
    bool any = false;
    int64_t nearest_pool = -1;
    for (size_t i = 0; i < all.count; i++) {
        const shunt_server_labels *labels = shunt_server_get(scope->state->servers, all.ids[i])->labels;
        if (labels == NULL || (options->tag != NULL && !has_tag(labels, &tag))) {
            continue;
        }
        tag_found = true;
        if (options->pool == NULL || (labels->pool >= 0 && labels->pool == *options->pool)) {
            any = scope->chosen[all.ids[i]] = true;
        } else if (labels->pool >= 0 && (nearest_pool < 0 || imaxabs((int64_t)labels->pool - *options->pool) <
                                                                 imaxabs(nearest_pool - *options->pool))) {
            nearest_pool = labels->pool;
        }
    }
    if (any) {
        return SHUNT_OK;
    }
    if (!tag_found || options->pool == NULL) {
        return fail_unknown("server with the tag", &tag, err);
    }
    const char *which = options->tag != NULL ? "server with that tag" : "server";
    if (nearest_pool < 0) {
        return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "there is no %s in pool %" PRId32 ", nor in any other", which,
                          *options->pool);
    }
    return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "there is no %s in pool %" PRId32 "; did you mean %" PRId64 "?", which,
                      *options->pool, nearest_pool);
}

static shunt_status choose_servers(shunt_scope *scope, shunt_error *err)
{
    const shunt_state *state = scope->state;
    const shunt_drain_options *options = &scope->options;
    uint32_t *ids = shunt_advice_alloc(scope->advice, state->server_limit, sizeof *ids);
    scope->chosen = shunt_advice_scratch(scope->advice, state->server_limit, sizeof *scope->chosen);
    scope->dead = shunt_mark_dead(scope->advice, state);
    if (ids == NULL || scope->chosen == NULL || scope->dead == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_id_list all = {ids, 0};
    for (uint32_t id = 1; id < state->server_limit; id++) {
        shunt_str name = shunt_names_get(state->server_names, id);
        if (name.ptr != NULL && shunt_instance_is_server(name)) {
            ids[all.count++] = id;
        }
    }
    shunt_sort_by_name(state->server_names, ids, all.count);

    bool labelled = options->tag != NULL || options->pool != NULL;
    shunt_status status = labelled ? choose_labelled(scope, all, err) : SHUNT_OK;
    for (size_t i = 0; status == SHUNT_OK && i < options->server_count; i++) {
        status = choose_named(scope, all, options->servers[i], err);
    }
    scope->whole_cluster = !labelled && options->server_count == 0;
    scope->servers.ids = ids;
    for (size_t i = 0; i < all.count; i++) {
        if (scope->whole_cluster || scope->chosen[ids[i]]) {
            scope->chosen[ids[i]] = true;
            ids[scope->servers.count++] = ids[i];
        }
    }
    /* Such a server seems to serve nothing, and so to be safe to stop, while brokers may go on using it. */
    for (size_t i = 0; i < scope->servers.count && scope->stale_cause == NULL; i++) {
        if (shunt_server_get(state->servers, ids[i])->standing == SHUNT_BAD_CONFIG) {
            scope->stale_cause = shunt_advice_text(scope->advice, "%s %s", shunt_server_name(state, ids[i]),
                                                   shunt_why_not_routable(state, ids[i]));
        }
    }
    return status;
}

/* Tables */

/* Marks, in `named`, the entries of the state's `table_order` that a name stands for. */
static shunt_status name_tables(const shunt_state *state, const char *name, bool *named, shunt_error *err)
{
    shunt_str raw = shunt_str_of(name);
    shunt_side only = SHUNT_SIDES;
    bool any_case = state->settings.any_case;
    uint32_t id = shunt_state_find_family(state, raw, any_case);
    if (id == 0 && shunt_table_name_split(&raw, any_case, &only)) {
        id = shunt_state_find_family(state, raw, any_case);
    }
    const shunt_family *family = shunt_family_get(state, id);
    if (family->logical != NULL && only == SHUNT_SIDES) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'%.200s' is a logical table; name its physical tables", name);
    }
    bool found = false;
    for (shunt_side side = SHUNT_OFFLINE; side < SHUNT_SIDES; side++) {
        if (family->sides[side] != NULL && (only == SHUNT_SIDES || only == side)) {
            found = named[id * SHUNT_SIDES + side] = true;
        }
    }
    return found ? SHUNT_OK : shunt_fail_unknown_table(state, shunt_str_of(name), false, err);
}

static shunt_status choose_tables(shunt_scope *scope, shunt_error *err)
{
    const shunt_state *state = scope->state;
    uint32_t count = shunt_tree_size(state->table_order);
    bool *named = shunt_advice_scratch(scope->advice, shunt_column_limit(state->families), SHUNT_SIDES * sizeof *named);
    bool *excluded =
        shunt_advice_scratch(scope->advice, shunt_column_limit(state->families), SHUNT_SIDES * sizeof *named);
    scope->tables = shunt_advice_scratch(scope->advice, count, sizeof *scope->tables);
    if (named == NULL || excluded == NULL || scope->tables == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; status == SHUNT_OK && i < scope->options.table_count; i++) {
        status = name_tables(state, scope->options.tables[i], named, err);
    }
    for (size_t i = 0; status == SHUNT_OK && i < scope->options.excluded_table_count; i++) {
        status = name_tables(state, scope->options.excluded_tables[i], excluded, err);
    }
    for (uint32_t rank = 0; status == SHUNT_OK && rank < count; rank++) {
        uint32_t id = shunt_tree_at(state->table_order, rank);
        const shunt_table *table = shunt_family_get(state, id / SHUNT_SIDES)->sides[id % SHUNT_SIDES];
        if ((scope->options.table_count > 0 && !named[id]) || excluded[id]) {
            continue;
        }
        /* Even one that was disabled, or lay on other servers: that is only how it was last seen. */
        if (table->stale_path != NULL && scope->stale_cause == NULL) {
            scope->stale_cause = shunt_advice_text(scope->advice, "%s is stale: %s: %s", table->name, table->stale_path,
                                                   table->stale_cause);
        }
        if (table->config != NULL && !table->disabled) {
            scope->tables[scope->table_count++] = table;
        }
    }
    return status;
}

shunt_status shunt_scope_init(shunt_scope *scope, shunt_advice *advice, const shunt_snapshot *snapshot,
                              const shunt_drain_options *options, shunt_error *err)
{
    *scope = (shunt_scope){.advice = advice, .state = &snapshot->state};
    if (options != NULL) {
        memcpy(&scope->options, options, SHUNT_MIN(options->size, sizeof scope->options));
    }
    scope->minimum = SHUNT_MAX(scope->options.min_replicas, 1);
    scope->judge = shunt_catch_up_judge_new(advice, scope->state, scope->options.evidence);
    scope->stale_cause = shunt_why_views_stand_still(scope->state);
    if (scope->options.stale_cause != NULL) {
        scope->stale_cause = shunt_advice_text(advice, "%s", scope->options.stale_cause);
    }
    shunt_status status = choose_servers(scope, err);
    if (status != SHUNT_OK) {
        return status;
    }
    return choose_tables(scope, err);
}

/* What routing makes of a placement */

uint32_t shunt_list_serving(const shunt_scope *scope, const shunt_table *table, const shunt_placement *placement,
                            uint16_t *out)
{
    const shunt_candidate *candidates = shunt_candidates_items(&placement->candidates);
    uint32_t count = 0;
    for (uint32_t i = 0; i < placement->candidates.count; i++) {
        out[count] = candidates[i] / 2;
        count += candidates[i] % 2 == 0 && !scope->dead[candidates[i] / 2];
    }
    if (table->config->selector != SHUNT_MULTI_STAGE) {
        return count;
    }
    uint32_t listed = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (shunt_find_instance_slot(table->instance_partitions, out[i]) != NULL) {
            out[listed++] = out[i];
        }
    }
    /* With none listed no query reaches the segment, but the gauges still count it, and so do we. */
    return listed > 0 ? listed : count;
}

bool shunt_loses_replica_groups(shunt_advice *advice, const shunt_table *table, const bool *stopped, shunt_error *why)
{
    if (table->config->selector != SHUNT_MULTI_STAGE) {
        return false;
    }
    shunt_arena arena = {0};
    shunt_status status = shunt_check_replica_groups(table, stopped, &arena, why);
    shunt_arena_fini(&arena);
    advice->failed |= status == SHUNT_ERR_NO_MEMORY;
    return status == SHUNT_ERR_UNAVAILABLE;
}
