/* Turning a table's znodes into staged rows and documents. A znode that cannot be read stages nothing. */
#include "routing/core/update/table.h"

#include <stdlib.h>

#include "routing/core/update/details.h"
#include "routing/core/update/instance_partitions.h"

/* Assignments */

typedef struct interning {
    shunt_draft *draft;
    shunt_segments *segments;
} interning;

static shunt_status intern_segment(void *context, shunt_str name, uint32_t *id, shunt_error *err)
{
    interning *in = context;
    return shunt_segments_intern(in->draft, in->segments, name, id, err);
}

static shunt_status intern_server(void *context, shunt_str name, uint16_t *id, shunt_error *err)
{
    shunt_draft *draft = ((interning *)context)->draft;
    return shunt_servers_intern(&draft->store, &draft->servers, name, id, err);
}

static shunt_status intern_replicas(void *context, shunt_replica *replicas, size_t count, uint32_t *id,
                                    shunt_error *err)
{
    const interning *in = context;
    shunt_draft *draft = in->draft;
    uint32_t ideal = shunt_segments_latest(in->segments, in->segments->last_found)->ideal; /* what a healthy view has */
    *id = shunt_replica_maps_intern(&draft->store, &draft->replica_maps, &draft->servers, replicas, count, ideal);
    return *id != 0 ? SHUNT_OK : shunt_fail_memory(err);
}

static bool stage_entries(shunt_draft *draft, shunt_segments *segments, const shunt_assignment_delta *delta, bool ideal)
{
    for (size_t i = 0; i < delta->count; i++) {
        shunt_assignment_entry entry = delta->entries[i];
        shunt_segment row = *shunt_segments_latest(segments, entry.segment);
        uint32_t *replicas = ideal ? &row.ideal : &row.external;
        if (*replicas != entry.replicas) {
            *replicas = entry.replicas;
            if (!shunt_segments_stage(draft, segments, entry.segment, row)) {
                return false;
            }
        }
    }
    return true;
}

/* Fills *switches if the text could be read. */
static shunt_status stage_text(shunt_draft *draft, shunt_segments *segments, shunt_assignment *last, bool ideal,
                               shunt_str text, shunt_table_switches *switches, shunt_error *err)
{
    interning context = {draft, segments};
    shunt_interner interner = {&context, intern_segment, intern_server, intern_replicas};
    shunt_assignment_delta delta;
    shunt_status status = shunt_assignment_read(last, text.ptr, text.len, &interner, &delta, err);
    if (status == SHUNT_OK) {
        *switches = (shunt_table_switches){delta.disabled, delta.paused, delta.boundary_ms};
        status = stage_entries(draft, segments, &delta, ideal) ? SHUNT_OK : shunt_fail_memory(err);
    }
    draft->counters[SHUNT_COUNTER_BYTES_PARSED] += delta.bytes_parsed;
    draft->counters[SHUNT_COUNTER_BYTES_SKIPPED] += delta.bytes_skipped;
    free(delta.entries);
    return status;
}

void shunt_table_note_stored_size(const shunt_draft *draft, shunt_table_draft *table, uint64_t bytes)
{
    if (draft->keeps_details && bytes != table->ideal_state_bytes) {
        table->ideal_state_bytes = bytes;
        table->changed = true;
    }
}

shunt_status shunt_table_stage_assignment(shunt_draft *draft, shunt_table_draft *table, const shunt_znode *znode,
                                          const void *bytes, size_t len, shunt_error *err)
{
    shunt_str text = bytes != NULL ? (shunt_str){bytes, len} : SHUNT_STR("{}");
    if (znode->kind == SHUNT_ZNODE_EXTERNAL_VIEW) {
        return stage_text(draft, &table->segments, &table->external_view, false, text, &(shunt_table_switches){0}, err);
    }
    shunt_status status =
        stage_text(draft, &table->segments, &table->ideal_state, true, text, &table->staged_switches, err);
    if (status != SHUNT_OK) {
        return status;
    }
    table->has_ideal_state = bytes != NULL;
    bool is_gzipped = text.len >= 2 && memcmp(text.ptr, "\x1f\x8b", 2) == 0;
    shunt_table_note_stored_size(draft, table, is_gzipped ? text.len : 0);
    return SHUNT_OK;
}

/* Lineage */

/* An entry is [from, to, state, time]. A completed replacement hides its sources, and any other its targets. */
static shunt_status list_hidden(shunt_draft *draft, shunt_segments *segments, const shunt_list_field *entry,
                                shunt_ids *hidden, shunt_error *err)
{
    int64_t time;
    if (entry->count < 4 || entry->count > 5 || !shunt_str_to_i64(entry->items[3], &time)) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "the entry '%.*s' is not [from, to, state, time]",
                          SHUNT_STR_ARG(entry->key));
    }
    shunt_str state = entry->items[2];
    bool completed = shunt_str_is(state, "COMPLETED");
    if (!completed && !shunt_str_is(state, "IN_PROGRESS") && !shunt_str_is(state, "REVERTED")) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "the entry '%.*s' has the unknown state '%.*s'",
                          SHUNT_STR_ARG(entry->key), SHUNT_STR_ARG(state));
    }
    shunt_str names = entry->items[completed ? 0 : 1];
    for (shunt_str name; shunt_str_split(&names, ',', &name);) {
        uint32_t id = 0;
        shunt_status status = name.len > 0 ? shunt_segments_intern(draft, segments, name, &id, err) : SHUNT_OK;
        if (status != SHUNT_OK) {
            return status;
        }
        if (id != 0 && !shunt_ids_push(hidden, id)) {
            return shunt_fail_memory(err);
        }
    }
    return SHUNT_OK;
}

/* Flips the segments that are in just one of two ascending lists. */
static bool stage_hiding(shunt_draft *draft, shunt_segments *segments, const shunt_ids *before, const shunt_ids *after)
{
    for (size_t i = 0, j = 0; i < before->count || j < after->count;) {
        uint32_t was = i < before->count ? before->items[i] : UINT32_MAX;
        uint32_t is = j < after->count ? after->items[j] : UINT32_MAX;
        i += was <= is;
        j += is <= was;
        if (was != is) {
            shunt_segment row = *shunt_segments_latest(segments, SHUNT_MIN(was, is));
            row.flags ^= SHUNT_SEGMENT_HIDDEN;
            if (!shunt_segments_stage(draft, segments, SHUNT_MIN(was, is), row)) {
                return false;
            }
        }
    }
    return true;
}

static bool keep_replacements(shunt_draft *draft, shunt_table_draft *table, const shunt_znrecord *record)
{
    shunt_shared_config *replacements;
    if (shunt_shared_config_read(&draft->store, NULL, draft->keeps_details ? record : NULL, shunt_replacements_parse,
                                 NULL, &replacements, NULL) != SHUNT_OK) {
        return false;
    }
    table->changed |= replacements != table->replacements;
    shunt_shared_config_assign(&draft->store, &table->replacements, replacements);
    return true;
}

static shunt_status stage_lineage(shunt_draft *draft, shunt_table_draft *table, const shunt_znrecord *record,
                                  shunt_error *err)
{
    shunt_digest digest = record != NULL ? shunt_znrecord_digest(record) : (shunt_digest){0};
    if (shunt_digest_equal(digest, table->lineage_digest)) {
        return SHUNT_OK;
    }
    shunt_ids hidden = {0};
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; status == SHUNT_OK && record != NULL && i < record->list_count; i++) {
        status = list_hidden(draft, &table->segments, &record->lists[i], &hidden, err);
    }
    shunt_ids_sort_unique(&hidden);
    if (status == SHUNT_OK &&
        !(stage_hiding(draft, &table->segments, &table->hidden, &hidden) && keep_replacements(draft, table, record))) {
        status = shunt_fail_memory(err);
    }
    if (status != SHUNT_OK) {
        shunt_ids_fini(&hidden);
        return status;
    }
    shunt_ids_fini(&table->hidden);
    table->hidden = hidden;
    table->lineage_digest = digest;
    table->effort = SHUNT_MAX(table->effort, SHUNT_REJUDGE);
    return SHUNT_OK;
}

/* The rest */

static bool keep_size(shunt_draft *draft, shunt_table_draft *table, uint32_t id, const shunt_znrecord *record)
{
    shunt_segment_size old = shunt_segment_size_get(table->sizes, id);
    shunt_segment_size size = shunt_segment_size_of(record);
    if (size.rows == old.rows && size.bytes == old.bytes) {
        return true;
    }
    table->changed = true;
    return shunt_column_set(&draft->store, &table->sizes, id, &size, sizeof size);
}

static shunt_status stage_metadata(shunt_draft *draft, shunt_table_draft *table, shunt_str name,
                                   const shunt_znrecord *record, shunt_error *err)
{
    shunt_segments *segments = &table->segments;
    uint32_t id = 0;
    shunt_status status = shunt_segments_intern(draft, segments, name, &id, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_segment row = *shunt_segments_latest(segments, id);
    bool ok = shunt_segment_set_metadata(&draft->partition_sets, &row, record) &&
              shunt_segments_stage(draft, segments, id, row) &&
              (!draft->keeps_details || keep_size(draft, table, id, record));
    shunt_partition_set_release(&draft->partition_sets, row.partitions);
    return ok ? SHUNT_OK : shunt_fail_memory(err);
}

typedef struct config_context {
    shunt_side side;
    const shunt_dialect *dialect;
} config_context;

static shunt_status parse_config(void *context, const shunt_znrecord *record, shunt_shared_config *document,
                                 shunt_error *err)
{
    const config_context *in = context;
    const shunt_table_config *config = NULL;
    shunt_status status = shunt_table_config_parse(record, in->side, in->dialect, &document->arena, &config, err);
    document->value = config;
    return status;
}

/* `current` is the config that an equal record need not be parsed again for, or NULL. */
static shunt_status stage_config(shunt_draft *draft, shunt_table_draft *table, shunt_shared_config *current,
                                 const shunt_znrecord *record, shunt_error *err)
{
    shunt_shared_config *config;
    shunt_status status = shunt_shared_config_read(&draft->store, current, record, parse_config,
                                                   &(config_context){table->side, &draft->dialect}, &config, err);
    if (status == SHUNT_OK && config != table->staged_config) {
        shunt_shared_config_assign(&draft->store, &table->staged_config, config);
        shunt_table_note_reconfigured(table, SHUNT_REJUDGE);
    }
    return status;
}

bool shunt_table_reread_config(shunt_draft *draft, shunt_table_draft *table)
{
    if (table->config_bytes.len == 0) {
        return true;
    }
    shunt_error cause;
    shunt_znrecord record;
    shunt_arena_reset(&draft->scratch);
    bool read = shunt_znrecord_parse(table->config_bytes.data, table->config_bytes.len, &draft->scratch, &record,
                                     &cause) == SHUNT_OK &&
                stage_config(draft, table, NULL, &record, &cause) == SHUNT_OK;
    if (!read && table->staged_config != NULL) { /* the last good one stays, but no longer stands for an equal record */
        table->staged_config->digest = (shunt_digest){0};
    }
    shunt_buf path = {0};
    shunt_buf_printf(&path, "PROPERTYSTORE/CONFIGS/TABLE/%s", table->name);
    bool ok = (read || cause.status != SHUNT_ERR_NO_MEMORY) && !path.failed &&
              shunt_faults_set(&table->faults, &(shunt_znode){.path = path.data, .kind = SHUNT_ZNODE_TABLE_CONFIG},
                               read ? NULL : cause.message);
    shunt_buf_fini(&path);
    return ok;
}

static shunt_status stage_instance_partitions(shunt_draft *draft, shunt_table_draft *table,
                                              const shunt_znrecord *record, shunt_error *err)
{
    shunt_shared_config *partitions;
    shunt_status status = shunt_shared_config_read(&draft->store, table->instance_partitions, record,
                                                   shunt_instance_partitions_parse, draft, &partitions, err);
    if (status != SHUNT_OK) {
        return status;
    }
    bool exists = record != NULL;
    const shunt_table_config *config = shunt_shared_config_value(table->staged_config);
    if (config != NULL && config->selector == SHUNT_MULTI_STAGE &&
        (exists != table->has_instance_partitions || (exists && partitions != table->instance_partitions))) {
        shunt_table_note_reconfigured(table, exists ? SHUNT_REJUDGE : SHUNT_FOLLOW);
    }
    table->has_instance_partitions = exists;
    if (exists) {
        shunt_instance_partitions_assign(draft, &table->instance_partitions, partitions);
    }
    return SHUNT_OK;
}

shunt_status shunt_table_stage_record(shunt_draft *draft, shunt_table_draft *table, const shunt_znode *znode,
                                      const shunt_znrecord *record, shunt_error *err)
{
    switch (znode->kind) {
    case SHUNT_ZNODE_SEGMENT:
        return stage_metadata(draft, table, znode->segment, record, err);
    case SHUNT_ZNODE_LINEAGE:
        return stage_lineage(draft, table, record, err);
    case SHUNT_ZNODE_TABLE_CONFIG:
        return stage_config(draft, table, table->staged_config, record, err);
    default:
        return stage_instance_partitions(draft, table, record, err);
    }
}
