#include "routing/advice/losses.h"

#include "routing/advice/predicates.h"

#define HIDE_THE_KEY "Write NOT (key <> value), which the partition pruner does not read"

static const struct {
    const char *kind, *cause;
    const char *cure; /* for when no whole filter can be given */
} quirks[SHUNT_QUIRK_COUNT] = {
    [SHUNT_QUIRK_UNSORTED_IN] = {"unsorted-in",
                                 "It takes a list of times for sorted, though it does not sort one, and shuffles the "
                                 "values that it merges from an OR",
                                 "Write the times as one IN, in ascending order and without repeats"},
    [SHUNT_QUIRK_NOT] = {"not", "Under a NOT, it reads an AND as if the terms on time were its only terms",
                         "Negate each term, and join them with OR"},
    [SHUNT_QUIRK_FINE_TIME] = {"fine-time", "It drops the whole millisecond in which an open or negated bound lies",
                               "Write the bounds with >= and <="},
    [SHUNT_QUIRK_DATE_TRUNC] = {"date-trunc",
                                "It replaces dateTrunc with the wrong range: it takes a week for 4 days, a month for "
                                "31, a quarter for 90 and a year for 365, and can mistake the unit of the result",
                                "Compare the bare column with the start of the period and of the next"},
    [SHUNT_QUIRK_KEY_SPELLING] = {"key-spelling",
                                  "It hashes a partition key as the query spells it, and not as the column stores it",
                                  "Spell the key as it is stored"},
    [SHUNT_QUIRK_KEY_FUNCTION] = {"key-function",
                                  "It hashes the key without the settings of the table's partition function, since "
                                  "the segments' metadata lacks them",
                                  HIDE_THE_KEY},
    [SHUNT_QUIRK_STREAMS] =
        {"streams", "It prunes consuming segments by a partition that is wrong for a table with several streams",
         HIDE_THE_KEY},
};

/* The mended filter, if the broker loses nothing of any table with that; otherwise NULL. */
static const shunt_expr *find_cure(shunt_advice *advice, shunt_stock_query *query)
{
    const shunt_query_tables *tables = &query->given->tables;
    shunt_stock_query *mended;
    shunt_status status = shunt_stock_query_mend(query, &mended, NULL);
    shunt_stock_part part = {0};
    for (size_t i = 0; status == SHUNT_OK && part.loss.quirks == 0 && i < tables->count; i++) {
        part = (shunt_stock_part){.table = tables->tables[i], .config = tables->tables[i]->config};
        status = shunt_stock_query_run(mended, &part, NULL);
    }
    advice->failed |= status == SHUNT_ERR_NO_MEMORY;
    return status == SHUNT_OK && part.loss.quirks == 0 ? shunt_stock_query_filter(mended) : NULL;
}

static void say_load(shunt_advice *advice, shunt_load load)
{
    shunt_advice_say_count(advice, load.segments, "segment");
    if (load.rows > 0) {
        shunt_advice_say(advice, " of ");
        shunt_advice_say_count(advice, load.rows, "row");
    }
}

static void say_extent(shunt_advice *advice, const shunt_loss *loss)
{
    shunt_advice_say(advice, "A stock broker ");
    if (loss->left_out.segments > 0) {
        shunt_advice_say(advice, "leaves out ");
        say_load(advice, loss->left_out);
        shunt_advice_say(advice, " that can match%s", loss->cut.segments > 0 ? ", and " : ".");
    }
    if (loss->cut.segments > 0) {
        shunt_advice_say(advice, "sends ");
        say_load(advice, loss->cut);
        shunt_advice_say(advice, " a filter that can miss matching rows.");
    }
}

shunt_loss_explanation *shunt_explain_loss(shunt_advice *advice, shunt_stock_query *query, const shunt_loss *loss)
{
    shunt_loss_explanation *out = shunt_advice_alloc(advice, 1, sizeof *out);
    if (out == NULL) {
        return NULL;
    }
    *out = (shunt_loss_explanation){.kind = quirks[__builtin_ctz(loss->quirks)].kind,
                                    .left_out_rows = loss->left_out.rows,
                                    .cut_rows = loss->cut.rows};
    const shunt_expr *cure = find_cure(advice, query);
    if (cure != NULL) {
        shunt_advice_say_sql(advice, cure);
        out->instead = shunt_advice_said(advice);
    }
    say_extent(advice, loss);
    for (uint32_t left = loss->quirks; left != 0; left &= left - 1) {
        shunt_advice_say(advice, " %s.", quirks[__builtin_ctz(left)].cause);
        if (cure == NULL) {
            shunt_advice_say(advice, " %s.", quirks[__builtin_ctz(left)].cure);
        }
    }
    out->text = shunt_advice_said(advice);
    return out;
}

static shunt_id_list keep_ids(shunt_advice *advice, const shunt_ids *ids, size_t from, size_t count)
{
    shunt_id_list list = {0};
    if (count > 0) {
        shunt_advice_append(advice, &list, &(size_t){0}, (shunt_id_list){ids->items + from, count});
    }
    return list;
}

shunt_status shunt_find_loss(shunt_advice *advice, const shunt_snapshot *snapshot, const shunt_prepared *prepared,
                             const shunt_table *table, const shunt_loss_explanation **out, shunt_error *err)
{
    *out = NULL;
    if (prepared->query.resolved == NULL) { /* also for a debug route, whose filter is not rewritten */
        return SHUNT_OK;
    }
    shunt_judge judge = {.snapshot = snapshot};
    shunt_ids lost = {0};
    shunt_stock_query query;
    shunt_stock_part part = {.table = table, .config = table->config, .lost = &lost};
    shunt_status status = shunt_stock_query_init(&query, &judge, prepared, NULL);
    if (status == SHUNT_OK) {
        status = shunt_stock_query_run(&query, &part, NULL);
    }
    shunt_loss_explanation *found =
        status == SHUNT_OK && part.loss.quirks != 0 ? shunt_explain_loss(advice, &query, &part.loss) : NULL;
    if (found != NULL) {
        found->left_out = keep_ids(advice, &lost, 0, part.loss.left_out.segments);
        found->cut = keep_ids(advice, &lost, part.loss.left_out.segments, part.loss.cut.segments);
    }
    *out = found;
    shunt_ids_fini(&lost);
    shunt_judge_fini(&judge);
    return status == SHUNT_ERR_NO_MEMORY || advice->failed ? shunt_fail_memory(err) : SHUNT_OK;
}
