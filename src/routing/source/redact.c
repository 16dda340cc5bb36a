#include "routing/source/redact.h"

#include "common/json/writer.h"
#include "routing/core/update/settings.h"
#include "routing/core/update/znode.h"
#include "routing/source/layout.h"
#include "routing/source/redact_assignment.h"
#include "routing/source/redact_json.h"

/* The list of all that is saved, as the shapes of redact_json.h. A simple field with braces holds a JSON document. */

#define FUNCTION_CONFIG                                                                                                \
    "functionConfig{partitionIdNormalizer,useRawBytes,variant,seed,columnValues,columnValuesDelimiter}"
#define QUERY "query{timeoutMs,expressionOverrideMap!}"
#define COLUMN "{name,dataType,singleValueField,format}"
#define GRANULARITY "{name,dataType,singleValueField,timeUnitSize,timeType,timeFormat}"

static const struct kept {
    const char *simple, *lists, *maps;
} kept[SHUNT_ZNODE_IGNORED + 1] = {
    [SHUNT_ZNODE_TABLE_CONFIG] =
        {.simple =
             "tableType,tenants{broker},metadata{},"
             "segmentsConfig{timeColumnName,segmentPushFrequency,schemaName},"
             "routing{instanceSelectorType,routingTableBuilderName,useFixedReplica,segmentPrunerTypes},"
             "tableIndexConfig{streamConfigs{streamType},"
             "segmentPartitionConfig{columnPartitionMap{*{functionName,numPartitions," FUNCTION_CONFIG "}}}},"
             "ingestionConfig{batchIngestionConfig{segmentIngestionFrequency},"
             "streamIngestionConfig{streamConfigMaps{streamType}}},"
             "upsertConfig{mode},dedupConfig{dedupEnabled},tableSamplers{name,type,properties{numSegments}}," QUERY},
    [SHUNT_ZNODE_SCHEMA] = {.simple = "schemaJSON{dateTimeFieldSpecs" COLUMN ",dimensionFieldSpecs" COLUMN
                                      ",metricFieldSpecs" COLUMN ",complexFieldSpecs" COLUMN
                                      ",timeFieldSpec{outgoingGranularitySpec" GRANULARITY
                                      ",incomingGranularitySpec" GRANULARITY "}}"},
    [SHUNT_ZNODE_LOGICAL_TABLE] = {.simple = "refOfflineTableName,refRealtimeTableName,"
                                             "timeBoundaryConfig{boundaryStrategy,parameters{includedTables}}," QUERY,
                                   .maps = "physicalTableConfigMap{}"},
    [SHUNT_ZNODE_SEGMENT] =
        {.simple = "segment.start.time,segment.end.time,segment.time.unit,segment.total.docs,segment.size.in.bytes,"
                   "segment.creation.time,"
                   "segment.push.time,segment.offline.push.time,segment.realtime.status,"
                   "segment.partition.metadata{columnPartitionMap{*{functionName,numPartitions,partitions,"
                   "partitionRanges," FUNCTION_CONFIG "}}}"},
    [SHUNT_ZNODE_LINEAGE] = {.lists = "*"},
    [SHUNT_ZNODE_INSTANCE_PARTITIONS] = {.lists = "*"},
    [SHUNT_ZNODE_INSTANCE] =
        {"HELIX_HOST,HELIX_PORT,HELIX_ENABLED,HELIX_ENABLED_TIMESTAMP,shutdownInProgress,queriesDisabled,pinotVersion",
         "TAG_LIST", "pool"},
    [SHUNT_ZNODE_SESSION] = {.simple = "SESSION_ID," SHUNT_SESSION_START_FIELD},
};

/* Each map of that znode is a job. */
static const char kept_of_job[] =
    "tableName,submissionTimeMs,"
    "REBALANCE_PROGRESS_STATS{status,startTimeMs,currentToTargetConvergence{_segmentsToRebalance}}";

static void write_field(shunt_buf *out, shunt_field field, shunt_shape inner)
{
    shunt_json_member(out, field.key);
    if (inner.ptr != NULL && field.value.ptr != NULL) {
        shunt_redact_document(out, field.value, inner);
    } else {
        shunt_json_value(out, field.value);
    }
}

static void write_jobs(shunt_buf *out, const shunt_znrecord *record)
{
    shunt_json_raw(out, "mapFields", "{");
    for (size_t i = 0; i < record->map_count; i++) {
        const shunt_map_field *job = &record->maps[i];
        shunt_json_member(out, job->key);
        shunt_buf_putc(out, '{');
        for (size_t j = 0; j < job->fields.count; j++) {
            shunt_shape inner = {0};
            if (shunt_shape_keeps(shunt_str_of(kept_of_job), job->fields.items[j].key, &inner)) {
                write_field(out, job->fields.items[j], inner);
            }
        }
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, '}');
}

static void write_simple_fields(shunt_buf *out, shunt_znode_kind kind, shunt_fields fields)
{
    shunt_json_raw(out, "simpleFields", "{");
    for (size_t i = 0; i < fields.count; i++) {
        shunt_field field = fields.items[i];
        shunt_shape inner = {0};
        if (kind == SHUNT_ZNODE_CLUSTER_CONFIG
                ? !shunt_settings_reads(field.key)
                : !shunt_shape_keeps(shunt_str_of(kept[kind].simple), field.key, &inner)) {
            continue;
        }
        write_field(out, field, inner);
    }
    shunt_buf_putc(out, '}');
}

static void write_lists(shunt_buf *out, shunt_shape shape, const shunt_znrecord *record)
{
    shunt_json_raw(out, "listFields", "{");
    for (size_t i = 0; i < record->list_count; i++) {
        const shunt_list_field *list = &record->lists[i];
        if (shunt_shape_keeps(shape, list->key, &(shunt_shape){0})) {
            shunt_json_member(out, list->key);
            shunt_buf_putc(out, '[');
            for (size_t j = 0; j < list->count; j++) {
                shunt_json_key(out, NULL);
                shunt_json_value(out, list->items[j]);
            }
            shunt_buf_putc(out, ']');
        }
    }
    shunt_buf_putc(out, '}');
}

/* A map that is listed with braces keeps its keys, and loses its values. */
static void write_maps(shunt_buf *out, shunt_shape shape, const shunt_znrecord *record)
{
    shunt_json_raw(out, "mapFields", "{");
    for (size_t i = 0; i < record->map_count; i++) {
        const shunt_map_field *map = &record->maps[i];
        shunt_shape inner;
        if (shunt_shape_keeps(shape, map->key, &inner)) {
            shunt_json_member(out, map->key);
            shunt_buf_putc(out, '{');
            for (size_t j = 0; j < map->fields.count; j++) {
                shunt_json_member(out, map->fields.items[j].key);
                shunt_json_value(out, inner.ptr != NULL ? SHUNT_STR("{}") : map->fields.items[j].value);
            }
            shunt_buf_putc(out, '}');
        }
    }
    shunt_buf_putc(out, '}');
}

/* The id is all that names a segment in a file of lines, and the leader's is the only one that is read. */
static shunt_status write_record(shunt_redactor *redactor, shunt_znode_kind kind, shunt_str name, shunt_str bytes)
{
    shunt_buf *out = &redactor->out;
    shunt_znrecord record = {0};
    shunt_arena_reset(&redactor->arena);
    bool is_read = kind != SHUNT_ZNODE_PAUSE && kind < SHUNT_ZNODE_SESSIONS;
    shunt_status status =
        is_read ? shunt_znrecord_parse(bytes.ptr, bytes.len, &redactor->arena, &record, NULL) : SHUNT_OK;
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_buf_putc(out, '{');
    shunt_json_str(out, "id", kind == SHUNT_ZNODE_LEADER && record.id.ptr != NULL ? record.id : name);
    write_simple_fields(out, kind, record.simple);
    if (kept[kind].lists != NULL) {
        write_lists(out, shunt_str_of(kept[kind].lists), &record);
    }
    if (kind == SHUNT_ZNODE_REBALANCES) {
        write_jobs(out, &record);
    }
    if (kept[kind].maps != NULL) {
        write_maps(out, shunt_str_of(kept[kind].maps), &record);
    }
    shunt_buf_putc(out, '}');
    return SHUNT_OK;
}

shunt_str shunt_redact(shunt_redactor *redactor, const char *path, shunt_str bytes)
{
    shunt_buf *out = &redactor->out;
    const char *slash = strrchr(path, '/');
    shunt_str name = shunt_str_of(slash != NULL ? slash + 1 : path);
    shunt_znode_kind kind = shunt_znode_identify(path).kind;
    bool is_assignment = kind == SHUNT_ZNODE_IDEAL_STATE || kind == SHUNT_ZNODE_EXTERNAL_VIEW ||
                         kind == SHUNT_ZNODE_BROKER_VIEW || strcmp(path, SHUNT_BROKER_RESOURCE) == 0;
    shunt_buf_clear(out);
    shunt_status status = bytes.ptr == NULL ? SHUNT_ERR_IO
                          : is_assignment   ? shunt_redact_assignment(name, bytes, out)
                                            : write_record(redactor, kind, name, bytes);
    if (status != SHUNT_OK) {
        shunt_buf_clear(out);
        shunt_buf_putc(out, '{');
        shunt_json_str(out, "id", name);
        shunt_buf_puts(out, ",\"simpleFields\":\"unreadable when it was saved\",\"mapFields\":\"likewise\"}");
    }
    return out->failed || status == SHUNT_ERR_NO_MEMORY ? (shunt_str){0} : shunt_buf_str(out);
}

void shunt_redactor_fini(shunt_redactor *redactor)
{
    shunt_arena_fini(&redactor->arena);
    shunt_buf_fini(&redactor->out);
}
