#include "routing/advice/stock.h"

enum { KEY_QUIRKS = (1U << SHUNT_QUIRK_COUNT) - (1U << SHUNT_QUIRK_KEY_SPELLING) };

void shunt_judge_fini(shunt_judge *judge)
{
    if (judge->cache != NULL) {
        shunt_bound_cache_fini(judge->cache);
    }
    shunt_map_fini(&judge->reaches);
    shunt_arena_fini(&judge->arena);
}

shunt_status shunt_judge_reach(shunt_judge *judge, const shunt_table *table, size_t view, shunt_reach **out,
                               shunt_error *err)
{
    const shunt_view *address = &table->views[view];
    shunt_str key = {(const char *)&address, sizeof(const shunt_view *)};
    *out = shunt_map_get(&judge->reaches, key);
    if (*out != NULL) {
        return SHUNT_OK;
    }
    key = shunt_arena_copy(&judge->arena, key);
    if (key.ptr == NULL || shunt_reach_new(judge->snapshot, table, view, &judge->arena, out, err) != SHUNT_OK ||
        !shunt_map_put(&judge->reaches, key, *out)) {
        return shunt_fail_memory(err);
    }
    return SHUNT_OK;
}

shunt_table_config shunt_config_with_pruners(const shunt_table *table)
{
    shunt_table_config config = *table->config;
    if (!config.prune_time && config.time_guess.ptr == NULL && config.time_column.ptr != NULL &&
        table->schema != NULL) {
        const shunt_schema_column *column = shunt_schema_find(table->schema, config.time_column, false);
        config.prune_time = column != NULL && column->time != NULL;
    }
    config.prune_partition = config.partition_column_count > 0 && config.partition_guess.ptr == NULL;
    return config;
}

shunt_status shunt_stock_query_init(shunt_stock_query *query, shunt_judge *judge, const shunt_prepared *given,
                                    shunt_error *err)
{
    *query = (shunt_stock_query){.judge = judge, .given = given, .run = *given};
    const shunt_query_tables *tables = &given->tables;
    const shunt_table_config **configs =
        shunt_arena_alloc(given->context.arena, tables->count, sizeof(const shunt_table_config *));
    if (configs == NULL) {
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < tables->count; i++) {
        configs[i] = tables->tables[i]->config;
        query->notes.inverts_date_trunc = configs[i]->inverts_date_trunc;
    }
    query->target = (shunt_mend_target){.configs = configs, .config_count = tables->count};
    if (given->multi_stage) {
        return SHUNT_OK;
    }
    query->run.context.reading = SHUNT_READ_AS_STOCK;
    query->run.context.notes = &query->notes;
    shunt_rewriter rewriter = {.context = &query->run.context, .schema = given->query.schema, .err = err};
    if (given->query.resolved != NULL) {
        query->run.query.filter = shunt_optimize(&rewriter, given->query.resolved);
    }
    query->met_in_rewrites = query->notes.met;
    return rewriter.status;
}

/* Returns the filter as it is if it cannot be mended. */
static shunt_expr *mend(shunt_stock_query *query, shunt_expr *filter, bool *no_memory)
{
    shunt_judge *judge = query->judge;
    if (filter == NULL || query->given->query.schema == NULL) {
        return filter;
    }
    judge->cache = judge->cache != NULL ? judge->cache : shunt_arena_alloc(&judge->arena, 1, sizeof *judge->cache);
    query->target.cache = judge->cache;
    shunt_rewriter rewriter = {.context = &query->given->context, .schema = query->given->query.schema};
    shunt_expr *mended = judge->cache != NULL ? shunt_mend(&rewriter, &query->target, filter) : filter;
    *no_memory |= judge->cache == NULL || rewriter.status == SHUNT_ERR_NO_MEMORY;
    return mended;
}

static bool mend_own(shunt_stock_query *query)
{
    bool no_memory = false;
    query->mended = query->mended != NULL ? query->mended : mend(query, query->given->query.resolved, &no_memory);
    return !no_memory;
}

shunt_status shunt_stock_query_mend(shunt_stock_query *query, shunt_stock_query **out, shunt_error *err)
{
    shunt_arena *arena = query->given->context.arena;
    shunt_prepared *given = shunt_arena_alloc(arena, 1, sizeof *given);
    *out = shunt_arena_alloc(arena, 1, sizeof **out);
    if (given == NULL || *out == NULL || !mend_own(query)) {
        return shunt_fail_memory(err);
    }
    *given = *query->given;
    given->query.filter = given->query.resolved = query->mended;
    return shunt_stock_query_init(*out, query->judge, given, err);
}

/* The quirks that lie in the table, and not in the query. A segment is built without its function's settings. */
static shunt_status note_key_quirks(shunt_stock_query *query, const shunt_table_config *config, const shunt_plan *plan,
                                    shunt_error *err)
{
    for (uint32_t left = plan->key_columns; left != 0; left &= left - 1) {
        const shunt_partition_column *column = &config->partition_columns[__builtin_ctz(left)];
        const shunt_partition_function *bare;
        shunt_status status = shunt_partition_function_make(column->function_name, column->count, (shunt_fields){0},
                                                            query->given->context.arena, &bare, NULL);
        if (status == SHUNT_ERR_NO_MEMORY) {
            return shunt_fail_memory(err);
        }
        bool has_settings = status == SHUNT_OK && !shunt_partition_function_trusted(bare, column->function);
        query->notes.met |= (uint32_t)has_settings << SHUNT_QUIRK_KEY_FUNCTION;
        query->notes.met |= (uint32_t)column->doubts_unfinished << SHUNT_QUIRK_STREAMS;
    }
    return SHUNT_OK;
}

typedef struct inquiry {
    shunt_stock_query *query;
    shunt_stock_part *part;
    shunt_reach *reach;
    shunt_plan broker;
} inquiry;

/* Weighs the segments that can match a mended filter, and that `other` keeps or drops. Every pruner helps to tell which
 * can, whether the table has it or not. If one of those refuses a value, the table's own do. */
static shunt_status weigh_matching(const inquiry *in, shunt_expr *filter, shunt_reach_question question,
                                   shunt_load *out, shunt_error *err)
{
    shunt_prepared exact = *in->query->given;
    exact.context.reading = SHUNT_READ_EXACTLY;
    exact.query.filter = filter;
    shunt_table_config all = shunt_config_with_pruners(in->part->table);
    size_t listed = question.segments != NULL ? question.segments->count : 0;
    shunt_plan plan;
    question.plan = &plan;
    for (const shunt_table_config *config = &all;; config = in->part->config) {
        shunt_status status = shunt_prepared_plan_under(&exact, in->part->table, config, &plan, err);
        if (status == SHUNT_OK) {
            status = shunt_reach_ask(in->reach, &question, out, err);
        }
        if (status != SHUNT_ERR_INVALID || config != &all) {
            return status;
        }
        exact.context.reading = SHUNT_READ_SAFELY;
        if (question.segments != NULL) {
            question.segments->count = listed;
        }
    }
}

/* The rows that match the query, and that one of the broker's ranges for dateTrunc() shuts out. */
static shunt_status weigh_cut(const inquiry *in, shunt_error *err)
{
    bool no_memory = false;
    shunt_expr *shut_out = mend(in->query, in->query->notes.shut_out, &no_memory);
    if (no_memory) {
        return shunt_fail_memory(err);
    }
    shunt_reach_question question = {.other = &in->broker, .kept_by_other = true, .segments = in->part->lost};
    return weigh_matching(in, shut_out, question, &in->part->loss.cut, err);
}

/* Of the quirks that were met, those of a pruner that lost something. */
static shunt_status blame(const inquiry *in, shunt_error *err)
{
    shunt_loss *loss = &in->part->loss;
    uint32_t met = in->query->notes.met;
    shunt_load by_time = (met & KEY_QUIRKS) == 0 ? loss->left_out : (shunt_load){0};
    if (loss->left_out.segments > 0 && (met & KEY_QUIRKS) != 0 && (met & ~KEY_QUIRKS) != 0) {
        shunt_plan times = in->broker;
        times.keys = NULL;
        shunt_status status =
            weigh_matching(in, in->query->mended, (shunt_reach_question){.other = &times}, &by_time, err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    loss->quirks = (by_time.segments > 0 ? met & ~KEY_QUIRKS : 0) |
                   (by_time.segments < loss->left_out.segments ? met & KEY_QUIRKS : 0) |
                   (uint32_t)(loss->cut.segments > 0) << SHUNT_QUIRK_DATE_TRUNC;
    return SHUNT_OK;
}

static shunt_status find_loss(const inquiry *in, shunt_error *err)
{
    if (!mend_own(in->query)) {
        return shunt_fail_memory(err);
    }
    shunt_reach_question question = {.other = &in->broker, .segments = in->part->lost};
    shunt_status status = weigh_matching(in, in->query->mended, question, &in->part->loss.left_out, err);
    if (status != SHUNT_OK || (in->query->notes.shut_out != NULL && (status = weigh_cut(in, err)) != SHUNT_OK)) {
        return status;
    }
    return blame(in, err);
}

shunt_status shunt_stock_query_run(shunt_stock_query *query, shunt_stock_part *part, shunt_error *err)
{
    inquiry in = {.query = query, .part = part};
    part->load = (shunt_load){0};
    part->loss = (shunt_loss){0};
    query->notes.met = query->met_in_rewrites;
    shunt_status status = shunt_prepared_plan_under(&query->run, part->table, part->config, &in.broker, err);
    if (status != SHUNT_OK ||
        (in.broker.as_stock && (status = note_key_quirks(query, part->config, &in.broker, err)) != SHUNT_OK)) {
        return status;
    }
    if (!part->weighs && query->notes.met == 0) {
        return SHUNT_OK;
    }
    size_t view = shunt_table_find_view(part->table, query->given->query.sampler);
    shunt_reach_question question = {.plan = &in.broker, .servers = part->servers};
    if ((status = shunt_judge_reach(query->judge, part->table, view, &in.reach, err)) != SHUNT_OK ||
        (status = shunt_reach_ask(in.reach, &question, &part->load, err)) != SHUNT_OK) {
        return status;
    }
    return query->notes.met != 0 ? find_loss(&in, err) : SHUNT_OK;
}
