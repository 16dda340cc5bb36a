#include "routing/source/what_if_file.h"

#include <stdlib.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/json/scanner.h"
#include "common/json/writer.h"
#include "routing/source/layout.h"

typedef struct reader {
    shunt_what_if *what_if;
    shunt_arena *arena;
    const char *file;
    shunt_buf scratch;
    shunt_error *err;
} reader;

shunt_status shunt_what_if_split(shunt_str json, shunt_arena *arena, shunt_fields *out, shunt_error *err)
{
    shunt_scanner scanner;
    shunt_scanner_init(&scanner, json.ptr, json.len, json.len, err);
    shunt_field *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    shunt_str key;
    for (bool more = shunt_scanner_document(&scanner); more && shunt_scanner_key(&scanner, &key);
         more = shunt_scanner_next(&scanner, '{')) {
        key = shunt_arena_copy(arena, key);
        items = shunt_arena_extend(arena, items, count, &capacity, sizeof *items);
        if (key.ptr == NULL || items == NULL) {
            shunt_scanner_fail(&scanner, SHUNT_ERR_NO_MEMORY, "out of memory");
            break;
        }
        bool is_null = shunt_scanner_peek(&scanner) == 'n';
        const char *start = scanner.at;
        shunt_scanner_skip(&scanner);
        items[count++] = (shunt_field){key, {is_null ? NULL : start, is_null ? 0 : (size_t)(scanner.at - start)}};
    }
    *out = (shunt_fields){items, count};
    return shunt_scanner_finish(&scanner);
}

static bool has(shunt_fields members, const char *key)
{
    return shunt_fields_get(members, key).ptr != NULL;
}

static bool is_object(shunt_str json)
{
    return json.len > 0 && json.ptr[0] == '{';
}

/* An absent member has none. */
static shunt_status split_member(reader *r, shunt_fields object, const char *key, shunt_fields *out)
{
    shunt_str json = shunt_fields_get(object, key);
    *out = (shunt_fields){0};
    if (json.ptr != NULL && !is_object(json)) {
        return shunt_fail(r->err, SHUNT_ERR_INVALID, "%.200s: expected an object, found %.*s", key,
                          SHUNT_STR_ARG(json));
    }
    return json.ptr != NULL ? shunt_what_if_split(json, r->arena, out, r->err) : SHUNT_OK;
}

/* The text of a member that is a string, in the arena. */
static shunt_status read_text(reader *r, shunt_fields object, const char *key, shunt_str *out)
{
    shunt_str json = shunt_fields_get(object, key);
    if (json.len <= 2 || json.ptr[0] != '"') {
        return shunt_fail(r->err, SHUNT_ERR_INVALID, "%s: %s", key,
                          json.ptr == NULL ? "it is missing" : "expected a name");
    }
    shunt_scanner scanner;
    shunt_scanner_init(&scanner, json.ptr, json.len, json.len, r->err);
    if (shunt_scanner_text(&scanner, out) && (*out = shunt_arena_copy(r->arena, *out)).ptr == NULL) {
        shunt_scanner_fail(&scanner, SHUNT_ERR_NO_MEMORY, "out of memory");
    }
    return shunt_scanner_finish(&scanner);
}

/* Moves what `scratch` holds into the arena; absent if memory ran out. */
static shunt_str keep_scratch(reader *r)
{
    shunt_str kept = r->scratch.failed ? (shunt_str){0} : shunt_arena_copy(r->arena, shunt_buf_str(&r->scratch));
    shunt_buf_clear(&r->scratch);
    return kept;
}

static const char *name_table(reader *r, shunt_str raw_name, bool is_offline)
{
    shunt_buf_append(&r->scratch, raw_name.ptr, raw_name.len);
    shunt_buf_puts(&r->scratch, is_offline ? "_OFFLINE" : "_REALTIME");
    return keep_scratch(r).ptr;
}

static shunt_status add(reader *r, shunt_supposition added)
{
    shunt_what_if *all = r->what_if;
    bool is_whole = added.kind == SHUNT_SUPPOSE_ASSIGNMENT || (added.table != NULL && added.record.ptr != NULL);
    if (!is_whole || !SHUNT_RESERVE(all->items, all->capacity, all->count + 1)) {
        return shunt_fail_memory(r->err);
    }
    added.file = r->file;
    all->items[all->count++] = added;
    return SHUNT_OK;
}

/* Configs */

/* Pinot stores each member of a config as a simple field that holds its JSON. */
static shunt_str write_config_record(reader *r, shunt_fields config)
{
    shunt_buf_puts(&r->scratch, "{\"simpleFields\":{\"tenants\":\"{}\",\"metadata\":\"{}\"");
    for (const shunt_field *member = config.items; member < config.items + config.count; member++) {
        if (member->value.ptr != NULL && member->value.ptr[0] == '"') {
            shunt_json_member(&r->scratch, member->key);
            shunt_buf_append(&r->scratch, member->value.ptr, member->value.len);
        } else if (member->value.ptr != NULL) {
            shunt_json_member(&r->scratch, member->key);
            shunt_buf_json_string(&r->scratch, member->value);
        }
    }
    shunt_buf_puts(&r->scratch, "}}");
    return keep_scratch(r);
}

static shunt_status read_config(reader *r, shunt_fields config)
{
    shunt_str name;
    shunt_str type;
    if (read_text(r, config, "tableName", &name) != SHUNT_OK || read_text(r, config, "tableType", &type) != SHUNT_OK) {
        return r->err->status;
    }
    bool is_offline = shunt_str_is_nocase(type, "OFFLINE");
    if (!is_offline && !shunt_str_is_nocase(type, "REALTIME")) {
        return shunt_fail(r->err, SHUNT_ERR_INVALID, "tableType: expected OFFLINE or REALTIME, found '%.*s'",
                          SHUNT_STR_ARG(type));
    }
    if (shunt_str_strip_suffix(&(shunt_str){name.ptr, name.len}, is_offline ? "_REALTIME" : "_OFFLINE")) {
        return shunt_fail(r->err, SHUNT_ERR_INVALID, "tableName is %.*s, but tableType is %.*s", SHUNT_STR_ARG(name),
                          SHUNT_STR_ARG(type));
    }
    if (!has(config, "segmentsConfig") || !has(config, "tableIndexConfig")) {
        return shunt_fail(r->err, SHUNT_ERR_INVALID, "%s: it is missing; give the whole config, not only what changes",
                          has(config, "segmentsConfig") ? "tableIndexConfig" : "segmentsConfig");
    }
    const char *table = name_table(r, shunt_raw_table_name(name), is_offline);
    return add(r, (shunt_supposition){SHUNT_SUPPOSE_CONFIG, .table = table, .record = write_config_record(r, config)});
}

static shunt_status read_schema(reader *r, shunt_fields outer)
{
    shunt_fields schema;
    shunt_str name;
    if (split_member(r, outer, "schema", &schema) != SHUNT_OK ||
        read_text(r, schema, "schemaName", &name) != SHUNT_OK) {
        return r->err->status;
    }
    shunt_buf_puts(&r->scratch, "{\"simpleFields\":{");
    shunt_json_str(&r->scratch, "schemaJSON", shunt_fields_get(outer, "schema"));
    shunt_buf_puts(&r->scratch, "}}");
    return add(r, (shunt_supposition){SHUNT_SUPPOSE_SCHEMA, .table = name.ptr, .record = keep_scratch(r)});
}

/* GET /tables/T has the halves in capitals. GET /tableConfigs/T has them in small letters, beside the schema. */
static const char *const halves[] = {"OFFLINE", "REALTIME", "offline", "realtime"};

static bool has_halves(shunt_fields outer)
{
    bool found = false;
    for (size_t i = 0; i < SHUNT_COUNT(halves); i++) {
        found |= has(outer, halves[i]);
    }
    return found;
}

static shunt_status read_halves(reader *r, shunt_fields outer)
{
    for (size_t i = 0; i < SHUNT_COUNT(halves); i++) {
        shunt_fields config;
        if (split_member(r, outer, halves[i], &config) != SHUNT_OK) {
            return r->err->status;
        }
        if (has(outer, halves[i]) && read_config(r, config) != SHUNT_OK) {
            shunt_error_wrap(r->err, "%s", halves[i]);
            return r->err->status;
        }
    }
    return has(outer, "schema") ? read_schema(r, outer) : SHUNT_OK;
}

/* Assignments */

/* A dry run names its table only in its instance partitions. A broker reads those for offline or consuming segments. */
static shunt_status read_instance_assignment(reader *r, shunt_fields dry_run, shunt_supposition *out)
{
    shunt_fields by_type;
    if (split_member(r, dry_run, "instanceAssignment", &by_type) != SHUNT_OK) {
        return r->err->status;
    }
    bool is_offline = has(by_type, "OFFLINE");
    if (!is_offline && !has(by_type, "CONSUMING")) {
        return SHUNT_OK;
    }
    shunt_fields partitions;
    shunt_str name;
    if (split_member(r, by_type, is_offline ? "OFFLINE" : "CONSUMING", &partitions) != SHUNT_OK ||
        read_text(r, partitions, "instancePartitionsName", &name) != SHUNT_OK ||
        split_member(r, partitions, "partitionToInstancesMap", &out->groups) != SHUNT_OK) {
        return r->err->status;
    }
    shunt_str_strip_suffix(&name, is_offline ? "_OFFLINE" : "_CONSUMING");
    out->table = name_table(r, name, is_offline);
    return out->table != NULL ? SHUNT_OK : shunt_fail_memory(r->err);
}

static shunt_status read_dry_run(reader *r, shunt_fields dry_run)
{
    shunt_str status = shunt_fields_get(dry_run, "status");
    if (shunt_str_is(status, "\"FAILED\"") || !has(dry_run, "segmentAssignment")) {
        return shunt_fail(r->err, SHUNT_ERR_INVALID, "the rebalance gave no assignment; its status is %.*s: %.*s",
                          SHUNT_STR_ARG(status), SHUNT_STR_ARG(shunt_fields_get(dry_run, "description")));
    }
    shunt_supposition added = {.kind = SHUNT_SUPPOSE_ASSIGNMENT};
    if (split_member(r, dry_run, "segmentAssignment", &added.segments) != SHUNT_OK ||
        read_instance_assignment(r, dry_run, &added) != SHUNT_OK) {
        return r->err->status;
    }
    return add(r, added);
}

/* Whether the document could be what a dry run has as its segmentAssignment. */
static bool is_bare_assignment(shunt_fields outer)
{
    static const char *const config_parts[] = {"routing", "tableIndexConfig", "segmentsConfig"};
    bool could_be = outer.count > 0;
    for (size_t i = 0; i < outer.count; i++) {
        could_be &= is_object(outer.items[i].value);
    }
    for (size_t i = 0; i < SHUNT_COUNT(config_parts); i++) {
        could_be &= !has(outer, config_parts[i]);
    }
    return could_be;
}

/* Files */

static shunt_status read_document(reader *r, shunt_str text)
{
    shunt_str start = shunt_str_trim(text);
    if (shunt_is_gzip(text.ptr, text.len)) {
        return shunt_fail(r->err, SHUNT_ERR_INVALID, "expected JSON, found gzip; unpack it first");
    }
    if (shunt_str_strip_prefix(&start, "HTTP/") || shunt_str_strip_prefix(&start, "<")) {
        return shunt_fail(r->err, SHUNT_ERR_INVALID,
                          "expected JSON, found HTTP headers or a web page; save only the controller's answer");
    }
    shunt_fields outer;
    if (shunt_what_if_split(text, r->arena, &outer, r->err) != SHUNT_OK) {
        return r->err->status;
    }
    if (has(outer, "code") && has(outer, "error")) {
        return shunt_fail(r->err, SHUNT_ERR_INVALID, "the controller answered with an error: %.*s",
                          SHUNT_STR_ARG(shunt_fields_get(outer, "error")));
    }
    if (has(outer, "segmentAssignment") || has(outer, "jobId")) {
        return read_dry_run(r, outer);
    }
    if (has_halves(outer)) {
        return read_halves(r, outer);
    }
    if (has(outer, "tableName") || has(outer, "tableType")) {
        return read_config(r, outer);
    }
    if (is_bare_assignment(outer)) {
        return add(r, (shunt_supposition){SHUNT_SUPPOSE_ASSIGNMENT, .segments = outer});
    }
    return shunt_fail(r->err, SHUNT_ERR_INVALID,
                      "expected a whole table config, with tableName and tableType, or the answer to a rebalance "
                      "with dryRun=true");
}

shunt_status shunt_what_if_read(shunt_what_if *what_if, const char *path, shunt_error *err)
{
    if (!SHUNT_RESERVE(what_if->texts, what_if->text_capacity, what_if->text_count + 1)) {
        return shunt_fail_memory(err);
    }
    bool is_stdin = strcmp(path, "-") == 0;
    shunt_buf *text = &what_if->texts[what_if->text_count++];
    *text = (shunt_buf){0};
    if (shunt_text_read(is_stdin ? "/dev/stdin" : path, SHUNT_MAX_WHAT_IF_BYTES, text, err) != SHUNT_OK) {
        return err->status;
    }
    reader r = {what_if, &what_if->arena, is_stdin ? "standard input" : path, .err = err};
    shunt_status status = read_document(&r, shunt_buf_str(text));
    shunt_buf_fini(&r.scratch);
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "%s", r.file);
    }
    return status;
}

void shunt_what_if_fini(shunt_what_if *what_if)
{
    for (size_t i = 0; i < what_if->text_count; i++) {
        shunt_buf_fini(&what_if->texts[i]);
    }
    free(what_if->texts);
    free(what_if->items);
    shunt_arena_fini(&what_if->arena);
    *what_if = (shunt_what_if){0};
}
