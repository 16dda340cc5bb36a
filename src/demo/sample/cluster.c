#include "demo/sample/cluster.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/random.h"
#include "demo/sample/gzip.h"
#include "shunt/router.h"

enum { MOST_PLAIN_SEGMENTS = 1000, NAME_SIZE = 160, DRAIN_BYTES = 64 << 10 };
#define DAY_MS INT64_C(86400000)

shunt_sample_cluster shunt_sample_large(uint32_t segments)
{
    return (shunt_sample_cluster){.table = "events",
                                  .selector = "balanced",
                                  .domain = ".pinot-server-headless.pinot.svc.cluster.local",
                                  .segments = segments,
                                  .partitions = 256,
                                  .servers = 120};
}

static const char *type_of(bool realtime)
{
    return realtime ? "REALTIME" : "OFFLINE";
}

static uint32_t day_of(const shunt_sample_cluster *cluster, uint32_t segment)
{
    return SHUNT_SAMPLE_FIRST_DAY + segment / cluster->partitions;
}

int64_t shunt_sample_now(const shunt_sample_cluster *cluster)
{
    return (day_of(cluster, cluster->segments) + 2) * DAY_MS;
}

void shunt_sample_server_name(const shunt_sample_cluster *cluster, uint32_t server, char *out, size_t size)
{
    snprintf(out, size, "Server_pinot-server-%03" PRIu32 "%s_8098", server, cluster->domain);
}

static void segment_name(const shunt_sample_cluster *cluster, bool realtime, uint32_t segment, char out[NAME_SIZE])
{
    uint32_t day = day_of(cluster, segment);
    if (realtime) {
        snprintf(out, NAME_SIZE, "%s__%" PRIu32 "__0__20240101T0000Z", cluster->table, segment);
    } else {
        snprintf(out, NAME_SIZE, "%s_OFFLINE_%" PRIu32 "_%" PRIu32 "_%03" PRIu32, cluster->table, day, day,
                 segment % cluster->partitions);
    }
}

/* A segment's servers, in ascending order. */
static void place(const shunt_sample_cluster *cluster, uint32_t segment, uint32_t out[SHUNT_SAMPLE_REPLICAS])
{
    uint32_t group_size = SHUNT_MAX(cluster->servers / SHUNT_SAMPLE_REPLICAS, 1);
    shunt_random random = {segment};
    for (uint32_t chosen = 0; chosen < SHUNT_SAMPLE_REPLICAS; chosen++) {
        if (!cluster->random_placement) {
            out[chosen] = chosen * group_size + segment % cluster->partitions % group_size;
            continue;
        }
        uint32_t server = shunt_random_below(&random, cluster->servers - chosen);
        uint32_t at = 0;
        for (; at < chosen && out[at] <= server; at++) {
            server++;
        }
        memmove(out + at + 1, out + at, (chosen - at) * sizeof *out);
        out[at] = server;
    }
}

/* Assignments */

static void add_entry(const shunt_sample_cluster *cluster, bool realtime, bool external, uint32_t segment,
                      shunt_buf *text)
{
    char name[NAME_SIZE];
    segment_name(cluster, realtime, segment, name);
    shunt_buf_printf(text, "\n    \"%s\" : %s", name, realtime || segment < cluster->segments ? "{" : "null");
    if (!realtime && segment >= cluster->segments) {
        return;
    }
    uint32_t servers[SHUNT_SAMPLE_REPLICAS];
    place(cluster, segment, servers);
    const char *comma = "";
    for (uint32_t replica = 0; replica < SHUNT_SAMPLE_REPLICAS; replica++) {
        if (external && servers[replica] + 1 == cluster->stopped_server) {
            continue;
        }
        bool lagging = external && replica == 0 && segment + 1 == cluster->lagging_segment;
        bool failed = external && segment + 1 == cluster->failed_segment;
        shunt_sample_server_name(cluster, servers[replica], name, sizeof name);
        shunt_buf_printf(text, "%s\n      \"%s\" : \"%s\"", comma, name,
                         realtime  ? "CONSUMING"
                         : failed  ? "ERROR"
                         : lagging ? "OFFLINE"
                                   : "ONLINE");
        comma = ",";
    }
    shunt_buf_puts(text, "\n    }");
}

static void begin_assignment(const shunt_sample_cluster *cluster, bool realtime, bool external, shunt_sample_znode *out)
{
    snprintf(out->path, sizeof out->path, "%s/%s_%s", external ? "EXTERNALVIEW" : "IDEALSTATES", cluster->table,
             type_of(realtime));
    shunt_buf_clear(&out->bytes);
}

static void write_assignment(const shunt_sample_cluster *cluster, bool realtime, bool external, shunt_sample_znode *out)
{
    begin_assignment(cluster, realtime, external, out);
    uint32_t count = realtime ? cluster->partitions : cluster->segments;
    bool compressed = count > MOST_PLAIN_SEGMENTS;
    shunt_buf pending = {0};
    shunt_buf *text = compressed ? &pending : &out->bytes;
    shunt_gzip gzip;
    if (compressed) {
        shunt_gzip_begin(&gzip, &out->bytes);
    }
    shunt_buf_printf(text,
                     "{\n  \"id\" : \"%s_%s\",\n  \"simpleFields\" : {\n    \"IDEAL_STATE_MODE\" : \"CUSTOMIZED\",\n"
                     "    \"NUM_PARTITIONS\" : \"%" PRIu32
                     "\",\n    \"REPLICAS\" : \"%d\"%s\n  },\n  \"mapFields\" : {",
                     cluster->table, type_of(realtime), count, SHUNT_SAMPLE_REPLICAS,
                     compressed ? ",\n    \"enableCompression\" : \"true\"" : "");
    for (uint32_t segment = 0; segment < count; segment++) {
        shunt_buf_puts(text, segment > 0 ? "," : "");
        add_entry(cluster, realtime, external, segment, text);
        if (compressed && text->len >= DRAIN_BYTES) {
            shunt_gzip_drain(&gzip, text, false);
        }
    }
    shunt_buf_puts(text, "\n  },\n  \"listFields\" : { }\n}");
    if (compressed) {
        shunt_gzip_drain(&gzip, text, true);
    }
    shunt_buf_fini(&pending);
}

void shunt_sample_ideal_state(const shunt_sample_cluster *cluster, bool realtime, shunt_sample_znode *out)
{
    write_assignment(cluster, realtime, false, out);
}

void shunt_sample_external_view(const shunt_sample_cluster *cluster, bool realtime, shunt_sample_znode *out)
{
    write_assignment(cluster, realtime, true, out);
}

/* Records of simple fields, each on one line */

SHUNT_PRINTF(2, 3) static void begin_record(shunt_sample_znode *out, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(out->path, sizeof out->path, path_format, arguments);
    va_end(arguments);
    shunt_buf_clear(&out->bytes);
    shunt_buf_printf(&out->bytes, "{\"id\":\"%s\",\"simpleFields\":{}}", strrchr(out->path, '/') + 1);
}

SHUNT_PRINTF(3, 4) static void add_field(shunt_sample_znode *out, const char *key, const char *format, ...)
{
    char value[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    shunt_buf *bytes = &out->bytes;
    if (!bytes->failed) {
        bytes->len -= strlen("}}");
        shunt_buf_printf(bytes, "%s\"%s\":", bytes->data[bytes->len - 1] == '{' ? "" : ",", key);
        shunt_buf_json_string(bytes, shunt_str_of(value));
        shunt_buf_puts(bytes, "}}");
    }
}

void shunt_sample_metadata(const shunt_sample_cluster *cluster, bool realtime, uint32_t segment,
                           shunt_sample_znode *out)
{
    char name[NAME_SIZE];
    segment_name(cluster, realtime, segment, name);
    uint32_t partition = segment % cluster->partitions;
    begin_record(out, "PROPERTYSTORE/SEGMENTS/%s_%s/%s", cluster->table, type_of(realtime), name);
    add_field(out, "segment.partition.metadata",
              "{\"columnPartitionMap\":{\"memberId\":{\"functionName\":\"Murmur\",\"numPartitions\":%" PRIu32
              ",\"partitions\":[%" PRIu32 "],\"functionConfig\":null}}}",
              cluster->partitions, partition);
    if (realtime) {
        add_field(out, "segment.realtime.status", "IN_PROGRESS");
        return;
    }
    int64_t day_ms = day_of(cluster, segment) * DAY_MS;
    add_field(out, "segment.crc", "%" PRIu32, segment * 2654435761U);
    add_field(out, "segment.creation.time", "%" PRId64, day_ms + DAY_MS + partition);
    add_field(out, "segment.download.url", "s3://pinot-deep-store/%s/%s", cluster->table, name);
    add_field(out, "segment.end.time", "%" PRId64, day_ms);
    add_field(out, "segment.index.version", "v3");
    add_field(out, "segment.push.time", "%" PRId64, day_ms + DAY_MS + partition);
    add_field(out, "segment.start.time", "%" PRId64, day_ms);
    add_field(out, "segment.time.unit", "MILLISECONDS");
    add_field(out, "segment.total.docs", "2500000");
}

static void write_config(const shunt_sample_cluster *cluster, bool realtime, shunt_sample_znode *out)
{
    begin_record(out, "PROPERTYSTORE/CONFIGS/TABLE/%s_%s", cluster->table, type_of(realtime));
    add_field(out, "tableName", "%s_%s", cluster->table, type_of(realtime));
    add_field(out, "tableType", "%s", type_of(realtime));
    add_field(out, "tenants", "{}");
    add_field(out, "metadata", "{}");
    add_field(out, "segmentsConfig", "{\"timeColumnName\":\"epochDay\",\"replication\":\"%d\"}", SHUNT_SAMPLE_REPLICAS);
    add_field(out, "routing", "{\"instanceSelectorType\":\"%s\",\"segmentPrunerTypes\":[\"time\",\"partition\"]}",
              cluster->selector);
    add_field(out, "tableIndexConfig",
              "{\"segmentPartitionConfig\":{\"columnPartitionMap\":{\"memberId\":{\"functionName\":\"Murmur\","
              "\"numPartitions\":%" PRIu32 "}}}}",
              cluster->partitions);
}

static void write_schema(const shunt_sample_cluster *cluster, shunt_sample_znode *out)
{
    begin_record(out, "PROPERTYSTORE/SCHEMAS/%s", cluster->table);
    add_field(out, "schemaJSON",
              "{\"schemaName\":\"%s\",\"dimensionFieldSpecs\":[{\"name\":\"memberId\",\"dataType\":\"LONG\"}],"
              "\"dateTimeFieldSpecs\":[{\"name\":\"epochDay\",\"dataType\":\"INT\",\"format\":\"1:DAYS:EPOCH\","
              "\"granularity\":\"1:DAYS\"}]}",
              cluster->table);
}

/* The whole cluster */

typedef struct output {
    shunt_sample_znode znode;
    shunt_sample_writer write;
    void *context;
    shunt_status status;
    shunt_error *err;
} output;

static void emit(output *out)
{
    if (out->status == SHUNT_OK) {
        out->status =
            out->znode.bytes.failed ? shunt_fail_memory(out->err) : out->write(out->context, &out->znode, out->err);
    }
}

static void emit_table(const shunt_sample_cluster *cluster, bool realtime, output *out)
{
    write_config(cluster, realtime, &out->znode);
    emit(out);
    uint32_t count = realtime ? cluster->partitions : cluster->segments;
    for (uint32_t segment = 0; segment < count && out->status == SHUNT_OK; segment++) {
        shunt_sample_metadata(cluster, realtime, segment, &out->znode);
        emit(out);
    }
    shunt_sample_ideal_state(cluster, realtime, &out->znode);
    emit(out);
    shunt_sample_external_view(cluster, realtime, &out->znode);
    emit(out);
}

shunt_status shunt_sample_write_all(const shunt_sample_cluster *cluster, shunt_sample_writer write, void *context,
                                    shunt_error *err)
{
    output out = {.write = write, .context = context, .err = err};
    for (uint32_t server = 0; server < cluster->servers; server++) {
        char name[NAME_SIZE];
        shunt_sample_server_name(cluster, server, name, sizeof name);
        begin_record(&out.znode, "CONFIGS/PARTICIPANT/%s", name);
        emit(&out);
    }
    write_schema(cluster, &out.znode);
    emit(&out);
    emit_table(cluster, false, &out);
    emit_table(cluster, true, &out);
    shunt_buf_fini(&out.znode.bytes);
    return out.status;
}

shunt_status shunt_sample_put(void *router, const shunt_sample_znode *znode, shunt_error *err)
{
    return znode->bytes.failed ? shunt_fail_memory(err)
                               : shunt_router_put(router, znode->path, znode->bytes.data, znode->bytes.len, err);
}
