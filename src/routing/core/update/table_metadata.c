/* Asking a metadata reader for what a table lacks. */
#include "routing/core/update/table.h"

#include <stdlib.h>

#include "routing/core/rules.h"

enum { RETRY_MS = 5000 };

typedef struct request {
    const shunt_draft *draft;
    const shunt_segments *segments;
    bool wants_all;
    bool judging; /* by creation times */
    shunt_ids ids;
} request;

static bool lacks_metadata(const shunt_segment *row)
{
    return row->ideal != 0 && (row->flags & SHUNT_SEGMENT_HAS_METADATA) == 0;
}

/* A table with no pruner, partitions or boundary reads only the creation times of segments that may be new. */
static bool consider(request *r, uint32_t id)
{
    const shunt_segment *row = shunt_segments_latest(r->segments, id);
    if (!lacks_metadata(row)) {
        return true;
    }
    bool arriving = r->judging || (shunt_segment_get(r->segments->rows, id)->flags & SHUNT_SEGMENT_ONLINE) == 0;
    bool wanted =
        r->wants_all || (arriving && shunt_is_unconverged(r->draft->replica_maps.maps, row->ideal, row->external));
    return !wanted || shunt_ids_push(&r->ids, id);
}

static bool gather(request *r, const shunt_table_draft *table, bool retry)
{
    const shunt_segments *segments = r->segments;
    bool ok = true;
    if (r->wants_all ? !table->has_asked_all : r->judging) {
        for (uint32_t id = 1; ok && id <= segments->names.ids.highest; id++) {
            ok = consider(r, id);
        }
        return ok;
    }
    for (size_t i = 0; ok && i < segments->staged_count; i++) {
        ok = consider(r, segments->staged[i].id);
    }
    for (size_t i = 0; ok && retry && i < table->missing.count; i++) {
        ok = consider(r, table->missing.items[i]);
    }
    shunt_ids_sort_unique(&r->ids);
    return ok;
}

static shunt_status ask(shunt_draft *draft, const shunt_table_draft *table, const shunt_ids *ids,
                        const shunt_metadata_source *source, shunt_error *err)
{
    const char **names = malloc(ids->count * sizeof *names);
    if (names == NULL) {
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < ids->count; i++) {
        names[i] = shunt_names_get(table->segments.names.names, ids->items[i]).ptr;
    }
    draft->counters[SHUNT_COUNTER_METADATA_BATCHES]++;
    draft->counters[SHUNT_COUNTER_METADATA_READS] += ids->count;
    shunt_status status = source->reader(source->context, source->router, table->name, names, ids->count, err);
    free(names);
    return status;
}

/* Replaces the table's list of missing metadata with those of `asked` that did not come. */
static bool note_missing(const shunt_draft *draft, shunt_table_draft *table, const shunt_ids *asked, bool wants_all)
{
    shunt_ids_reset(&table->missing);
    table->retry_ms = draft->now_ms + RETRY_MS;
    for (size_t i = 0; wants_all && i < asked->count; i++) {
        if (lacks_metadata(shunt_segments_latest(&table->segments, asked->items[i])) &&
            !shunt_ids_push(&table->missing, asked->items[i])) {
            return false;
        }
    }
    return true;
}

static bool needs_all(shunt_metadata_use use, const shunt_table_intent *intent)
{
    const shunt_table_config *config = intent->how.config;
    bool prunes = config->prune_empty || config->prune_time || config->partition_column_count > 0;
    /* A replica group need not hold the segments that the empty pruner drops, so health rests on which those are. */
    return (config->prune_empty && config->selector == SHUNT_MULTI_STAGE) ||
           (intent->wants_boundary && use != SHUNT_FOR_DRAIN) || (prunes && use == SHUNT_FOR_ROUTES);
}

shunt_status shunt_table_fetch_metadata(shunt_draft *draft, shunt_table_draft *table, const shunt_table_intent *intent,
                                        const shunt_metadata_source *source, shunt_error *err)
{
    const shunt_table_config *config = intent->how.config;
    if (config == NULL || intent->how.frozen || source->reader == NULL) {
        table->has_asked_all = false;
        shunt_ids_fini(&table->missing);
        return SHUNT_OK;
    }
    request r = {.draft = draft, .segments = &table->segments, .judging = intent->how.effort >= SHUNT_REJUDGE};
    table->routes_need_all = needs_all(draft->metadata_use, intent);
    r.wants_all = table->routes_need_all || draft->keeps_details;
    bool retry = table->segments.staged_count > 0 || draft->now_ms >= table->retry_ms;

    shunt_status status = gather(&r, table, retry) ? SHUNT_OK : shunt_fail_memory(err);
    if (status == SHUNT_OK && r.ids.count > 0) {
        status = ask(draft, table, &r.ids, source, err);
    }
    if (status == SHUNT_OK && (retry || r.ids.count > 0) && !note_missing(draft, table, &r.ids, r.wants_all)) {
        status = shunt_fail_memory(err);
    }
    table->has_asked_all = status == SHUNT_OK ? r.wants_all : table->has_asked_all;
    shunt_ids_fini(&r.ids);
    return status;
}

shunt_status shunt_table_recheck_metadata(shunt_draft *draft, const shunt_table_draft *table, bool with_details,
                                          const shunt_metadata_source *source, shunt_error *err)
{
    bool all = with_details || !draft->keeps_details || table->routes_need_all;
    shunt_ids held = {0};
    bool ok = true;
    for (uint32_t id = 1; ok && id <= table->segments.names.ids.highest; id++) {
        const shunt_segment *row = shunt_segments_latest(&table->segments, id);
        bool matters = all || shunt_is_unconverged(draft->replica_maps.maps, row->ideal, row->external);
        ok = (row->flags & SHUNT_SEGMENT_HAS_METADATA) == 0 || !matters || shunt_ids_push(&held, id);
    }
    shunt_status status = ok ? SHUNT_OK : shunt_fail_memory(err);
    if (ok && held.count > 0) {
        status = ask(draft, table, &held, source, err);
    }
    shunt_ids_fini(&held);
    return status;
}
