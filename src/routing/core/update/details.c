#include "routing/core/update/details.h"

#include <stdlib.h>

#include "routing/core/config/document.h"

typedef struct shunt_replacement replacement;
typedef struct shunt_rebalance rebalance;

/* 0 for text that is no number, or a negative one. */
static int64_t count_of(shunt_str text)
{
    int64_t value;
    return shunt_str_to_i64(text, &value) && value > 0 ? value : 0;
}

shunt_segment_size shunt_segment_size_of(const shunt_znrecord *record)
{
    static const uint64_t most_rows = (UINT64_C(1) << 28) - 1, most_bytes = ((uint64_t)SHUNT_MAX_SEGMENT_GIB << 30) - 1;
    shunt_fields fields = record != NULL ? record->simple : (shunt_fields){0};
    uint64_t rows = (uint64_t)count_of(shunt_fields_get(fields, "segment.total.docs"));
    uint64_t bytes = (uint64_t)count_of(shunt_fields_get(fields, "segment.size.in.bytes"));
    return (shunt_segment_size){SHUNT_MIN(rows, most_rows) & most_rows, SHUNT_MIN(bytes, most_bytes) & most_bytes};
}

/* Replacements */

static int compare_replacements(const void *first, const void *second)
{
    const replacement *a = first, *b = second;
    return a->time_ms != b->time_ms ? SHUNT_ORDER(a->time_ms, b->time_ms) : strcmp(a->id, b->id);
}

static uint32_t count_names(shunt_str names)
{
    uint32_t count = 0;
    for (shunt_str name; shunt_str_split(&names, ',', &name);) {
        count += name.len > 0;
    }
    return count;
}

shunt_status shunt_replacements_parse(void *context, const shunt_znrecord *record, shunt_shared_config *document,
                                      shunt_error *err)
{
    enum { TO = 1, STATE, TIME };
    (void)context;
    shunt_replacements *all =
        shunt_arena_alloc(&document->arena, 1, sizeof *all + record->list_count * sizeof(replacement));
    if (all == NULL) {
        return shunt_fail_memory(err);
    }
    for (const shunt_list_field *entry = record->lists; entry != NULL && entry < record->lists + record->list_count;
         entry++) {
        int64_t time_ms = count_of(entry->items[TIME]);
        if (shunt_str_is(entry->items[STATE], "COMPLETED")) {
            all->last_completed_ms = SHUNT_MAX(all->last_completed_ms, time_ms);
            continue;
        }
        const char *id = shunt_arena_copy(&document->arena, entry->key).ptr;
        if (id == NULL) {
            return shunt_fail_memory(err);
        }
        all->items[all->count++] =
            (replacement){id, time_ms, count_names(entry->items[TO]), shunt_str_is(entry->items[STATE], "REVERTED")};
    }
    qsort(all->items, all->count, sizeof(replacement), compare_replacements);
    document->value = all;
    return SHUNT_OK;
}

/* Rebalances */

static int compare_rebalances(const void *first, const void *second)
{
    const rebalance *a = first, *b = second;
    int order = strcmp(a->table, b->table);
    order = order != 0 ? order : SHUNT_ORDER(b->began_ms, a->began_ms);
    return order != 0 ? order : strcmp(a->job, b->job);
}

/* Pinot writes the time of each heartbeat into "submissionTimeMs". */
static shunt_status read_job(const shunt_map_field *job, shunt_arena *arena, rebalance *out)
{
    shunt_error ignored;
    shunt_document document = {.arena = arena, .err = &ignored};
    shunt_member stats =
        shunt_document_parse(&document, "stats", shunt_fields_get(job->fields, "REBALANCE_PROGRESS_STATS"));
    shunt_str table = shunt_fields_get(job->fields, "tableName");
    *out = (rebalance){.table = table.ptr != NULL ? shunt_document_copy(&document, table).ptr : NULL,
                       .job = shunt_document_copy(&document, job->key).ptr,
                       .status = shunt_member_text(shunt_member_get(stats, "status")).ptr,
                       .updated_ms = count_of(shunt_fields_get(job->fields, "submissionTimeMs")),
                       .unmoved = -1};
    shunt_member_integer(shunt_member_get(stats, "startTimeMs"), 0, INT64_MAX, &out->began_ms);
    shunt_member_integer(
        shunt_member_get(shunt_member_get(stats, "currentToTargetConvergence"), "_segmentsToRebalance"), 0, INT64_MAX,
        &out->unmoved);
    out->began_ms = out->began_ms > 0 ? out->began_ms : out->updated_ms;
    shunt_status status = shunt_document_close(&document);
    return status == SHUNT_OK && (out->table == NULL || out->status == NULL) ? SHUNT_ERR_CORRUPT : status;
}

shunt_status shunt_rebalances_parse(void *context, const shunt_znrecord *record, shunt_shared_config *document,
                                    shunt_error *err)
{
    (void)context;
    shunt_rebalances *all = shunt_arena_alloc(&document->arena, 1, sizeof *all + record->map_count * sizeof(rebalance));
    if (all == NULL) {
        return shunt_fail_memory(err);
    }
    size_t count = 0;
    for (size_t i = 0; i < record->map_count; i++) {
        shunt_status status = read_job(&record->maps[i], &document->arena, &all->items[count]);
        if (status == SHUNT_ERR_NO_MEMORY) {
            return shunt_fail_memory(err);
        }
        count += status == SHUNT_OK;
    }
    qsort(all->items, count, sizeof(rebalance), compare_rebalances);
    for (size_t i = 0; i < count; i++) {
        if (all->count == 0 || strcmp(all->items[all->count - 1].table, all->items[i].table) != 0) {
            all->items[all->count++] = all->items[i];
        }
    }
    document->value = all;
    return SHUNT_OK;
}
