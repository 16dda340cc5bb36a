#include "routing/audit/trial.h"

typedef struct run {
    const shunt_state *state;
    shunt_arena *arena;
    size_t words;
    uint64_t *servers, *mended_servers; /* of the whole query */
    uint64_t *of_part, *of_read, *of_mended_read;
    shunt_trial *out;
} run;

unsigned shunt_missing_pruners(const shunt_table *table)
{
    shunt_table_config all = shunt_config_with_pruners(table);
    return (all.prune_time != table->config->prune_time ? SHUNT_ADD_TIME_PRUNER : 0U) |
           (all.prune_partition != table->config->prune_partition ? SHUNT_ADD_PARTITION_PRUNER : 0U);
}

static void add_servers(const run *r, uint64_t *sum, const uint64_t *more)
{
    for (size_t i = 0; i < r->words; i++) {
        sum[i] |= more[i];
    }
}

/* Routes one table with some pruners added, and leaves its servers in `of_part`. */
static shunt_status route_part(const run *r, shunt_stock_query *query, const shunt_table *table, unsigned pruners,
                               shunt_outcome *out, shunt_loss *loss, shunt_error *err)
{
    shunt_table_config *config = pruners != 0 ? shunt_arena_alloc(r->arena, 1, sizeof *config) : NULL;
    if (config != NULL) {
        *config = *table->config;
        config->prune_time |= (pruners & SHUNT_ADD_TIME_PRUNER) != 0;
        config->prune_partition |= (pruners & SHUNT_ADD_PARTITION_PRUNER) != 0;
    } else if (pruners != 0) {
        return shunt_fail_memory(err);
    }
    memset(r->of_part, 0, r->words * sizeof *r->of_part);
    shunt_stock_part part = {table, config != NULL ? config : table->config, .weighs = true, .servers = r->of_part};
    shunt_status status = shunt_stock_query_run(query, &part, err);
    *out = (shunt_outcome){{part.load, shunt_count_servers(r->state, r->of_part, SHUNT_BY_SELECTOR)},
                           .loses = part.loss.quirks != 0};
    *loss = part.loss;
    return status;
}

static shunt_status try_changes(const run *r, shunt_stock_query *query, shunt_trial_part *part, shunt_error *err)
{
    const shunt_outcome now = part->outcomes[0];
    part->outcomes[SHUNT_USE_REPLICA_GROUPS] = now;
    part->outcomes[SHUNT_USE_REPLICA_GROUPS].cost.servers =
        shunt_count_servers(r->state, r->of_part, SHUNT_BY_REPLICA_GROUP);
    unsigned missing = shunt_missing_pruners(part->table);
    for (unsigned pruners = 1; pruners <= SHUNT_ADD_BOTH_PRUNERS; pruners++) {
        shunt_outcome *outcome = &part->outcomes[pruners];
        shunt_loss loss;
        if ((pruners & missing) != pruners) {
            *outcome = part->outcomes[pruners & missing];
            continue;
        }
        shunt_status status = route_part(r, query, part->table, pruners, outcome, &loss, NULL);
        if (status == SHUNT_ERR_NO_MEMORY) {
            return shunt_fail_memory(err);
        }
        if (status != SHUNT_OK) {
            *outcome = (shunt_outcome){.cost = now.cost, .fails = true};
        }
    }
    return SHUNT_OK;
}

/* Mending helps if it leaves fewer segments than the table's pruners could, all of them on. *mended is NULL otherwise.
 */
static shunt_status try_mending(const run *r, shunt_stock_query *query, const shunt_trial_part *parts,
                                shunt_stock_query **mended, shunt_load *load)
{
    shunt_status status = shunt_stock_query_mend(query, mended, NULL);
    const shunt_trial_part *gaining = NULL;
    uint64_t least_before = 0;
    bool loses = false;
    memset(r->of_mended_read, 0, r->words * sizeof *r->of_mended_read);
    for (size_t i = 0; status == SHUNT_OK && i < query->given->tables.count; i++) {
        shunt_outcome outcome = {0};
        shunt_loss loss;
        uint64_t before = parts[i].outcomes[SHUNT_ADD_BOTH_PRUNERS].cost.load.segments;
        status = route_part(r, *mended, parts[i].table, shunt_missing_pruners(parts[i].table), &outcome, &loss, NULL);
        add_servers(r, r->of_mended_read, r->of_part);
        shunt_load_add(load, outcome.cost.load);
        gaining = gaining == NULL && outcome.cost.load.segments < before ? &parts[i] : gaining;
        least_before += before;
        loses |= outcome.loses;
    }
    if (status != SHUNT_OK || loses || gaining == NULL || load->segments >= least_before) {
        *mended = NULL;
    } else if (r->out->helped[0] == NULL) {
        r->out->helped[0] = query;
        r->out->helped[1] = *mended;
        r->out->gaining = gaining->table;
        r->out->needs_pruner = shunt_missing_pruners(gaining->table) != 0;
    }
    return status == SHUNT_ERR_NO_MEMORY ? status : SHUNT_OK;
}

static shunt_status run_read(const run *r, shunt_stock_query *query, shunt_error *err)
{
    shunt_trial *out = r->out;
    shunt_trial_part *parts = out->parts + out->part_count;
    shunt_load load = {0}, mended_load = {0};
    memset(r->of_read, 0, r->words * sizeof *r->of_read);
    for (size_t i = 0; i < query->given->tables.count; i++) {
        shunt_trial_part *part = &out->parts[out->part_count++];
        shunt_loss loss;
        part->table = query->given->tables.tables[i];
        shunt_status status = route_part(r, query, part->table, 0, &part->outcomes[0], &loss, err);
        add_servers(r, r->of_read, r->of_part);
        if (status != SHUNT_OK || (status = try_changes(r, query, part, err)) != SHUNT_OK) {
            return status;
        }
        shunt_load_add(&load, part->outcomes[0].cost.load);
        shunt_load_add(&out->loss.left_out, loss.left_out);
        shunt_load_add(&out->loss.cut, loss.cut);
        out->loss.quirks |= loss.quirks;
        out->losing = loss.quirks != 0 ? query : out->losing;
    }
    shunt_stock_query *mended = NULL;
    const shunt_expr *filter = query->run.query.filter;
    if (out->losing == NULL && filter != NULL && shunt_hides_pruning_column(&query->target, filter) &&
        try_mending(r, query, parts, &mended, &mended_load) != SHUNT_OK) {
        return shunt_fail_memory(err);
    }
    shunt_load_add(&out->cost.load, load);
    shunt_load_add(&out->mended.load, mended != NULL ? mended_load : load);
    add_servers(r, r->servers, r->of_read);
    add_servers(r, r->mended_servers, mended != NULL ? r->of_mended_read : r->of_read);
    return SHUNT_OK;
}

shunt_status shunt_trial_run(shunt_judge *judge, shunt_reads reads, shunt_arena *arena, shunt_trial *out,
                             shunt_error *err)
{
    const shunt_state *state = &judge->snapshot->state;
    size_t words = shunt_server_words(state), tables = 0;
    for (size_t i = 0; i < reads.count; i++) {
        tables += reads.items[i].tables.count;
    }
    *out = (shunt_trial){.parts = shunt_arena_alloc(arena, tables, sizeof *out->parts)};
    shunt_stock_query *queries = shunt_arena_alloc(arena, reads.count, sizeof *queries);
    uint64_t *sets = shunt_arena_alloc(arena, 5 * words, sizeof *sets);
    if (out->parts == NULL || queries == NULL || sets == NULL) {
        return shunt_fail_memory(err);
    }
    const run r = {state, arena, words, sets, sets + words, sets + 2 * words, sets + 3 * words, sets + 4 * words, out};
    for (size_t i = 0; i < reads.count; i++) {
        shunt_status status = shunt_stock_query_init(&queries[i], judge, &reads.items[i], err);
        if (status != SHUNT_OK || (status = run_read(&r, &queries[i], err)) != SHUNT_OK) {
            return status;
        }
    }
    out->cost.servers = shunt_count_servers(state, r.servers, SHUNT_BY_SELECTOR);
    out->mended.servers = shunt_count_servers(state, r.mended_servers, SHUNT_BY_SELECTOR);
    return SHUNT_OK;
}
