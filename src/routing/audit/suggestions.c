#include "routing/audit/suggestions.h"

#include <stdlib.h>

#include "common/base/number.h"
#include "common/json/writer.h"

/* The whole routing section, with what shunt reads of the present one, so that pasting it takes nothing away. */
static const char *routing_config(shunt_advice *advice, const shunt_table_config *config)
{
    shunt_buf *out = &advice->text;
    shunt_buf_puts(out, "{\"routing\":{");
    if (config->selector != SHUNT_BALANCED) {
        shunt_json_text(out, "instanceSelectorType",
                        config->selector == SHUNT_MULTI_STAGE ? "multiStageReplicaGroup"
                        : config->strict                      ? "strictReplicaGroup"
                                                              : "replicaGroup");
    }
    if (config->prune_time || config->prune_partition || config->prune_empty) {
        const char *names[] = {config->prune_time ? "time" : NULL, config->prune_partition ? "partition" : NULL,
                               config->prune_empty ? "empty" : NULL};
        shunt_json_raw(out, "segmentPrunerTypes", "[");
        for (size_t i = 0; i < SHUNT_COUNT(names); i++) {
            if (names[i] != NULL) {
                shunt_json_text(out, NULL, names[i]);
            }
        }
        shunt_buf_putc(out, ']');
    }
    if (config->fixed_replica != SHUNT_UNSET) {
        shunt_json_bool(out, "useFixedReplica", config->fixed_replica == SHUNT_YES);
    }
    return shunt_advice_text(advice, "}}");
}

static void say_queries(shunt_advice *advice, uint64_t count)
{
    shunt_advice_say(advice, "%s %s", shunt_number_print_count(count, (char[32]){0}, 32),
                     count == 1 ? "query" : "queries");
}

static void say_saving(shunt_advice *advice, uint64_t queries, uint64_t before, uint64_t after, const char *noun)
{
    shunt_advice_say(advice, ": ");
    say_queries(advice, queries);
    shunt_advice_say(advice, " would reach ");
    shunt_advice_say_count(advice, after, noun);
    shunt_advice_say(advice, "%s, not %s.", queries > 1 ? " in all" : "",
                     shunt_number_print_count(before, (char[32]){0}, 32));
}

static void say_risks(shunt_advice *advice, const shunt_suggestion *s, uint64_t multi_stage)
{
    if (s->would_lose_rows > 0) {
        shunt_advice_say(advice, " But ");
        say_queries(advice, s->would_lose_rows);
        shunt_advice_say(
            advice,
            " would then lose rows. Audit with this config as --what-if to see which, and rewrite those first.");
    }
    if (s->would_fail > 0) {
        shunt_advice_say(advice, " But ");
        say_queries(advice, s->would_fail);
        shunt_advice_say(advice, " would then fail, on a value that the pruner cannot read.");
    }
    if (multi_stage > 0) {
        shunt_advice_say(advice, " The multi-stage engine, which runs ");
        say_queries(advice, multi_stage);
        shunt_advice_say(advice, " here, prunes on the broker only with useBrokerPruning.");
    }
}

static void suggest_config(shunt_advice *advice, const shunt_table_tally *tally, const struct shunt_change_tally *after,
                           const shunt_table_config *config, const char *what, shunt_audit_findings *findings)
{
    bool is_selector = config->selector != tally->table->config->selector;
    shunt_suggestion *s = &findings->suggestions[findings->suggestion_count++];
    *s = (shunt_suggestion){.kind = is_selector ? "selector" : "pruner",
                            .table = tally->table->name,
                            .config = routing_config(advice, config),
                            .queries = tally->queries,
                            .before = tally->changes[0].cost,
                            .after = after->cost,
                            .would_lose_rows = after->losing,
                            .would_fail = after->failing};
    shunt_advice_say(advice, "%s", what);
    if (is_selector) {
        say_saving(advice, s->queries, s->before.servers, s->after.servers, "server");
    } else {
        say_saving(advice, s->queries, s->before.load.segments, s->after.load.segments, "segment");
    }
    say_risks(advice, s, is_selector ? 0 : tally->multi_stage);
    s->text = shunt_advice_said(advice);
}

/* Whether each server has the same place among the replicas of all its segments. The replica-group selector goes by
 * that place, and would otherwise load some servers more than others. */
static bool has_replica_groups(shunt_advice *advice, const shunt_state *state, const shunt_view *view)
{
    uint32_t *places = shunt_advice_scratch(advice, state->server_limit, sizeof *places), replicas = 0;
    for (uint32_t id = 1; places != NULL && id <= view->highest_placement; id++) {
        const shunt_placement *placement = shunt_placement_get(view, id);
        const shunt_candidate *candidates = shunt_candidates_items(&placement->candidates);
        if (placement->segments == 0) {
            continue;
        }
        replicas = replicas != 0 ? replicas : placement->expected;
        if (placement->candidates.count != replicas) {
            return false;
        }
        for (uint32_t place = 1; place <= replicas; place++) {
            uint32_t *known = &places[candidates[place - 1] / 2];
            if (*known != 0 && *known != place) {
                return false;
            }
            *known = place;
        }
    }
    return replicas > 1;
}

/* Both pruners are offered together only if that saves more than either. */
static bool saves_segments(const shunt_table_tally *tally, unsigned pruners)
{
    for (unsigned fewer = 0; fewer < pruners; fewer++) {
        if ((fewer & pruners) == fewer &&
            tally->changes[pruners].cost.load.segments >= tally->changes[fewer].cost.load.segments) {
            return false;
        }
    }
    return true;
}

void shunt_suggest_for_table(shunt_advice *advice, const shunt_state *state, const shunt_table_tally *tally,
                             shunt_audit_findings *findings)
{
    static const char *const additions[] = {[SHUNT_ADD_TIME_PRUNER] = "Turn on the time pruner",
                                            [SHUNT_ADD_PARTITION_PRUNER] = "Turn on the partition pruner",
                                            [SHUNT_ADD_BOTH_PRUNERS] = "Turn on the time and partition pruners"};
    const shunt_table *table = tally->table;
    const shunt_cost now = tally->changes[0].cost;
    for (unsigned pruners = 1; pruners <= SHUNT_ADD_BOTH_PRUNERS; pruners++) {
        shunt_table_config config = *table->config;
        config.prune_time |= (pruners & SHUNT_ADD_TIME_PRUNER) != 0;
        config.prune_partition |= (pruners & SHUNT_ADD_PARTITION_PRUNER) != 0;
        if (saves_segments(tally, pruners)) {
            suggest_config(advice, tally, &tally->changes[pruners], &config, additions[pruners], findings);
        }
    }
    if (now.load.empty > 0) {
        shunt_table_config config = *table->config;
        struct shunt_change_tally after = {.cost = now};
        config.prune_empty = true;
        after.cost.load.segments -= now.load.empty;
        suggest_config(advice, tally, &after, &config, "Turn on the pruner of empty segments", findings);
    }
    const struct shunt_change_tally *grouped = &tally->changes[SHUNT_USE_REPLICA_GROUPS];
    if (table->config->selector == SHUNT_BALANCED && grouped->cost.servers < now.servers &&
        has_replica_groups(advice, state, &table->views[0])) {
        shunt_table_config config = *table->config;
        config.selector = SHUNT_REPLICA_GROUP;
        suggest_config(advice, tally, grouped, &config,
                       "Its segments lie in replica groups, so use the replica-group selector", findings);
    }
}

void shunt_suggest_for_shape(shunt_advice *advice, const shunt_shape *shape, shunt_audit_findings *findings)
{
    const struct shunt_rewrite *rewrite = &shape->rewrite;
    if (rewrite->helped == 0) {
        return;
    }
    shunt_suggestion *s = &findings->suggestions[findings->suggestion_count++];
    *s = (shunt_suggestion){.kind = "rewrite",
                            .table = rewrite->name,
                            .instead = rewrite->after,
                            .shape = shape,
                            .queries = shape->count,
                            .before = shape->cost,
                            .after = shape->cost};
    s->after.load.segments -= rewrite->saved.segments;
    s->after.load.rows -= rewrite->saved.rows;
    s->after.load.bytes -= rewrite->saved.bytes;
    s->after.servers -= rewrite->servers_saved;
    if (rewrite->needs_pruner) {
        shunt_table_config config = shunt_config_with_pruners(rewrite->table);
        s->config = routing_config(advice, &config);
    }
    shunt_advice_say(advice, "Rewrite filters such as %s, which hide a column from the pruners%s", rewrite->before,
                     rewrite->needs_pruner ? ", and turn those on" : "");
    say_saving(advice, s->queries, s->before.load.segments, s->after.load.segments, "segment");
    say_risks(advice, s, shape->multi_stage ? shape->count : 0);
    s->text = shunt_advice_said(advice);
}

static int compare_savings(const void *left, const void *right)
{
    const shunt_suggestion *a = left, *b = right;
    int order =
        SHUNT_ORDER(b->before.load.segments - b->after.load.segments, a->before.load.segments - a->after.load.segments);
    order =
        order != 0 ? order : SHUNT_ORDER(b->before.servers - b->after.servers, a->before.servers - a->after.servers);
    order = order != 0 ? order : strcmp(a->table, b->table);
    return order != 0 ? order : strcmp(a->text, b->text);
}

void shunt_sort_suggestions(shunt_audit_findings *findings)
{
    qsort(findings->suggestions, findings->suggestion_count, sizeof *findings->suggestions, compare_savings);
}
