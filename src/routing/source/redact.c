#include "routing/source/redact.h"

#include <jansson.h>
#include <stdlib.h>

#include "routing/helix/znrecord.h"
#include "routing/source/layout.h"

#define REDACTED "<redacted>"

typedef enum kind { HARMLESS, TABLE_CONFIG, CLUSTER_CONFIG, SEGMENT } kind;

/* Simple fields of a table config, and members at any depth inside the others, that are kept whole. */
static const char *const kept_fields[] = {"tableName", "tableType", "isDimTable",    "routing",
                                          "tenants",   "query",     "tableSamplers", "instanceAssignmentConfigMap",
                                          NULL};
static const char *const kept_members[] = {"timeColumnName",
                                           "segmentPushFrequency",
                                           "segmentIngestionFrequency",
                                           "segmentPartitionConfig",
                                           "replication",
                                           "replicasPerPartition",
                                           "streamType",
                                           "mode",
                                           "dedupEnabled",
                                           NULL};

/* The endings of the broker settings that routing reads. */
static const char *const kept_settings[] = {"new.segment.expiration.seconds", "use.fixed.replica",
                                            "enable.partition.metadata.manager", "enable.case.insensitive", NULL};

static bool is_listed(shunt_str name, const char *const *list, bool as_ending)
{
    for (; *list != NULL; list++) {
        if (as_ending ? shunt_str_strip_suffix(&name, *list) : shunt_str_is(name, *list)) {
            return true;
        }
    }
    return false;
}

/* Numbers go too: a PIN is one. The depth is bounded by jansson's parser. False if memory ran out. */
static bool redact_json(json_t *container)
{
    bool done = true;
    const char *key = NULL;
    size_t index = 0;
    json_t *value = NULL;
    json_object_foreach(container, key, value)
    {
        if (!is_listed(shunt_str_of(key), kept_members, false)) {
            done &= json_is_string(value) || json_is_number(value)
                        ? json_object_set_new(container, key, json_string(REDACTED)) == 0
                        : redact_json(value);
        }
    }
    json_array_foreach(container, index, value)
    {
        done &= json_is_string(value) || json_is_number(value)
                    ? json_array_set_new(container, index, json_string(REDACTED)) == 0
                    : redact_json(value);
    }
    return done;
}

/* A field that is not a JSON document stays one that is not. */
static void write_table_field(shunt_buf *out, shunt_str text)
{
    json_t *document = json_loadb(text.ptr, text.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (document == NULL) { /* perhaps only for a number beyond 64 bits */
        document = json_loadb(text.ptr, text.len, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    }
    char *safe = NULL;
    if (document != NULL && !json_is_string(document) && !json_is_number(document)) {
        safe = redact_json(document) ? json_dumps(document, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
        out->failed |= safe == NULL;
    }
    shunt_buf_json_string(out, shunt_str_of(safe != NULL ? safe : REDACTED));
    free(safe);
    json_decref(document);
}

static bool is_kept(kind of, shunt_str key)
{
    if (of == SEGMENT) {
        return shunt_str_strip_prefix(&key, "segment.") && !shunt_str_strip_suffix(&key, "url");
    }
    return is_listed(key, of == TABLE_CONFIG ? kept_fields : kept_settings, of == CLUSTER_CONFIG);
}

static void write_fields(shunt_buf *out, kind of, shunt_fields fields)
{
    shunt_buf_putc(out, '{');
    for (size_t i = 0; i < fields.count; i++) {
        shunt_field field = fields.items[i];
        shunt_buf_puts(out, i > 0 ? "," : "");
        shunt_buf_json_string(out, field.key);
        shunt_buf_putc(out, ':');
        if (field.value.ptr == NULL) {
            shunt_buf_puts(out, "null");
        } else if (is_kept(of, field.key)) {
            shunt_buf_json_string(out, field.value);
        } else if (of == TABLE_CONFIG) {
            write_table_field(out, field.value);
        } else {
            shunt_buf_puts(out, "\"" REDACTED "\"");
        }
    }
    shunt_buf_putc(out, '}');
}

static kind kind_of(const char *path)
{
    if (shunt_path_below(path, SHUNT_SEGMENTS).ptr != NULL) {
        return SEGMENT;
    }
    if (shunt_path_below(path, SHUNT_TABLE_CONFIGS).ptr != NULL) {
        return TABLE_CONFIG;
    }
    return shunt_path_below(path, SHUNT_CLUSTER_CONFIGS).ptr != NULL ? CLUSTER_CONFIG : HARMLESS;
}

shunt_str shunt_redact(shunt_redactor *redactor, const char *path, shunt_str bytes)
{
    kind of = kind_of(path);
    if (of == HARMLESS && bytes.ptr != NULL) {
        return bytes;
    }
    shunt_znrecord record = {0};
    shunt_arena_reset(&redactor->arena);
    shunt_status status =
        bytes.ptr != NULL ? shunt_znrecord_parse(bytes.ptr, bytes.len, &redactor->arena, &record, NULL) : SHUNT_ERR_IO;
    const char *slash = strrchr(path, '/');
    shunt_buf *out = &redactor->out;
    shunt_buf_clear(out);
    shunt_buf_puts(out, "{\"id\":"); /* which is all that names a segment in a file of lines */
    bool by_path = of == SEGMENT || status != SHUNT_OK || record.id.ptr == NULL;
    shunt_buf_json_string(out, by_path ? shunt_str_of(slash != NULL ? slash + 1 : path) : record.id);
    shunt_buf_puts(out, ",\"simpleFields\":");
    if (status == SHUNT_OK) {
        write_fields(out, of, record.simple);
        shunt_buf_putc(out, '}');
    } else {
        shunt_buf_puts(out, "\"unreadable when it was saved\",\"mapFields\":\"likewise\"}");
    }
    return out->failed || status == SHUNT_ERR_NO_MEMORY ? (shunt_str){0} : shunt_buf_str(out);
}

void shunt_redactor_fini(shunt_redactor *redactor)
{
    shunt_arena_fini(&redactor->arena);
    shunt_buf_fini(&redactor->out);
}
