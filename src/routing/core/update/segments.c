#include "routing/core/update/segments.h"

#include <stdlib.h>

/* An ideal state and an external view may each be full of segments that the other lacks. */
enum { MAX_NAMES = 2 * SHUNT_MAX_SEGMENTS, KEPT_CAPACITY = 64, POSITIONS_PER_PAGE = 256 };

static void retain_row(shunt_draft *draft, const shunt_segment *row)
{
    shunt_replica_maps_retain(&draft->replica_maps, row->ideal);
    shunt_replica_maps_retain(&draft->replica_maps, row->external);
    if (row->partitions != NULL) {
        shunt_partition_set_retain(row->partitions);
    }
}

static bool release_row(shunt_draft *draft, const shunt_segment *row)
{
    shunt_partition_set_release(&draft->partition_sets, row->partitions);
    return shunt_replica_maps_release(&draft->replica_maps, row->ideal) &&
           shunt_replica_maps_release(&draft->replica_maps, row->external);
}

static shunt_segment *add_staged(shunt_segments *segments, uint32_t id)
{
    size_t had = segments->page_capacity;
    if (!SHUNT_RESERVE(segments->staged_at, segments->page_capacity, id / POSITIONS_PER_PAGE + 1) ||
        !SHUNT_RESERVE(segments->staged, segments->staged_capacity, segments->staged_count + 1)) {
        segments->page_capacity = had;
        return NULL;
    }
    for (size_t i = had; i < segments->page_capacity; i++) {
        segments->staged_at[i] = NULL;
    }
    uint32_t **page = &segments->staged_at[id / POSITIONS_PER_PAGE];
    if (*page == NULL && (*page = calloc(POSITIONS_PER_PAGE, sizeof **page)) == NULL) {
        return NULL;
    }
    shunt_staged_segment *staged = &segments->staged[segments->staged_count++];
    *staged = (shunt_staged_segment){.id = id};
    (*page)[id % POSITIONS_PER_PAGE] = (uint32_t)segments->staged_count;
    return &staged->row;
}

static shunt_segment *find_staged(const shunt_segments *segments, uint32_t id)
{
    size_t page = id / POSITIONS_PER_PAGE;
    bool has_page = page < segments->page_capacity && segments->staged_at[page] != NULL;
    uint32_t at = has_page ? segments->staged_at[page][id % POSITIONS_PER_PAGE] : 0;
    return at != 0 ? &segments->staged[at - 1].row : NULL;
}

shunt_status shunt_segments_intern(shunt_draft *draft, shunt_segments *segments, shunt_str name, uint32_t *id,
                                   shunt_error *err)
{
    /* The znodes of a table mostly list its segments in one order, and that spares a cache miss in the index. */
    *id = *id != 0 ? *id : segments->last_found + 1;
    shunt_str guessed = shunt_names_get(segments->names.names, *id);
    if (guessed.ptr == NULL || !shunt_str_equal(guessed, name)) {
        *id = shunt_name_table_find(&segments->names, name);
    }
    segments->last_found = *id;
    if (*id != 0) {
        return SHUNT_OK;
    }
    shunt_status status = shunt_name_table_add(&draft->store, &segments->names, name, "segment", MAX_NAMES, id, err);
    if (status == SHUNT_OK && add_staged(segments, *id) == NULL) {
        return shunt_fail_memory(err);
    }
    return status;
}

const shunt_segment *shunt_segments_latest(const shunt_segments *segments, uint32_t id)
{
    const shunt_segment *staged = find_staged(segments, id);
    return staged != NULL ? staged : shunt_segment_get(segments->rows, id);
}

bool shunt_segments_stage(shunt_draft *draft, shunt_segments *segments, uint32_t id, shunt_segment row)
{
    shunt_segment latest = *shunt_segments_latest(segments, id);
    latest.flags &= ~(uint64_t)SHUNT_SEGMENT_DERIVED;
    row.flags &= ~(uint64_t)SHUNT_SEGMENT_DERIVED;
    if (memcmp(&latest, &row, sizeof row) == 0) {
        return true;
    }
    shunt_segment *staged = find_staged(segments, id);
    staged = staged != NULL ? staged : add_staged(segments, id);
    if (staged == NULL) {
        return false;
    }
    shunt_segment old = *staged;
    *staged = row;
    retain_row(draft, &row);
    return release_row(draft, &old);
}

/* A reference to a partition set that older snapshots may still read. */
typedef struct last_use {
    shunt_finalizer finalizer;
    shunt_partition_pool *pool;
    const shunt_partition_set *set;
} last_use;

static void end_use(void *contents)
{
    last_use *use = contents;
    shunt_partition_set_release(use->pool, use->set);
}

bool shunt_segments_commit(shunt_draft *draft, shunt_segments *segments, uint32_t id, const shunt_segment *row)
{
    shunt_segment old = *shunt_segment_get(segments->rows, id);
    if (!shunt_column_set(&draft->store, &segments->rows, id, row, sizeof *row)) {
        return false;
    }
    retain_row(draft, row);
    if (old.partitions != NULL && old.partitions != row->partitions) {
        last_use *use = shunt_store_alloc_owner(&draft->store, sizeof *use, end_use);
        if (use == NULL) {
            return false;
        }
        *use = (last_use){end_use, &draft->partition_sets, old.partitions};
        shunt_store_defer(&draft->store, use);
        old.partitions = NULL;
        draft->changed = true; /* or the newest snapshot would hold the set for good */
    }
    return release_row(draft, &old);
}

bool shunt_segments_unstage(shunt_draft *draft, shunt_segments *segments)
{
    /* Backwards, so that freed ids are reused in the order in which they were first given. */
    while (segments->staged_count > 0) {
        const shunt_staged_segment *staged = &segments->staged[--segments->staged_count];
        const shunt_segment *row = shunt_segment_get(segments->rows, staged->id);
        bool mentioned = row->ideal != 0 || row->external != 0 || row->flags != 0;
        free(segments->staged_at[staged->id / POSITIONS_PER_PAGE]);
        segments->staged_at[staged->id / POSITIONS_PER_PAGE] = NULL;
        if (!release_row(draft, &staged->row) ||
            (!mentioned && !shunt_name_table_remove(&draft->store, &segments->names, staged->id))) {
            return false;
        }
    }
    if (segments->staged_capacity > KEPT_CAPACITY) {
        free(segments->staged);
        segments->staged = NULL;
        segments->staged_capacity = 0;
    }
    return true;
}

/* As in Helix, a number that is missing or malformed reads as -1. */
static int64_t number(const shunt_znrecord *record, const char *key)
{
    int64_t value;
    return shunt_str_to_i64(shunt_fields_get(record->simple, key), &value) ? value : -1;
}

static void set_times(shunt_segment *row, const shunt_znrecord *record)
{
    int64_t start = number(record, "segment.start.time");
    int64_t end = number(record, "segment.end.time");
    shunt_time_unit unit;
    bool has_unit = shunt_time_unit_parse(shunt_fields_get(record->simple, "segment.time.unit"), &unit);
    unit = has_unit ? unit : SHUNT_DAYS; /* the time pruner's guess, on which no boundary should rest */
    row->start_ms = start >= 0 && start <= end ? shunt_time_unit_to_ms(unit, start) : -1;
    row->end_ms = shunt_time_unit_to_ms(unit, end);
    if (has_unit && row->end_ms > 0 && (row->flags & SHUNT_SEGMENT_EMPTY) == 0) {
        row->flags |= SHUNT_SEGMENT_SETS_END;
    }

    int64_t created = number(record, "segment.push.time");
    created = created > 0 ? created : number(record, "segment.offline.push.time");
    created = created > 0 ? created : number(record, "segment.creation.time");
    row->created_ms = SHUNT_MIN(SHUNT_MAX(created, -1), SHUNT_LATEST_CREATION_MS);
}

bool shunt_segment_set_metadata(shunt_partition_pool *pool, shunt_segment *row, const shunt_znrecord *record)
{
    *row = (shunt_segment){.ideal = row->ideal, .external = row->external, .flags = row->flags & SHUNT_SEGMENT_HIDDEN};
    if (record == NULL) {
        return true;
    }
    row->flags |= SHUNT_SEGMENT_HAS_METADATA | (number(record, "segment.total.docs") == 0 ? SHUNT_SEGMENT_EMPTY : 0);
    shunt_str status = shunt_fields_get(record->simple, "segment.realtime.status");
    row->flags |=
        shunt_str_is(status, "IN_PROGRESS") || shunt_str_is(status, "COMMITTING") ? SHUNT_SEGMENT_UNFINISHED : 0;
    set_times(row, record);
    shunt_str partitions = shunt_fields_get(record->simple, "segment.partition.metadata");
    if (partitions.ptr != NULL) {
        row->partitions = shunt_partition_set_acquire(pool, partitions);
    }
    return partitions.ptr == NULL || row->partitions != NULL;
}

void shunt_segments_fini(shunt_store *store, shunt_segments *segments)
{
    shunt_name_table_fini(store, &segments->names);
    shunt_column_clear(store, &segments->rows);
    for (size_t i = 0; i < segments->page_capacity; i++) {
        free(segments->staged_at[i]);
    }
    free(segments->staged_at);
    free(segments->staged);
}
