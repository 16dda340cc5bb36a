/* The controller's answers to GET /tables/T/idealstate and /externalview as a source.
 *
 * Each is {"OFFLINE":{segment:{server:state}},"REALTIME":...}, with null for a missing side. The znodes that routing
 * needs beside them are made up. */
#include <stdlib.h>

#include "common/base/arena.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/json/scanner.h"
#include "routing/source/cluster.h"
#include "routing/source/layout.h"

const char *const shunt_rest_assumptions[] = {
    "the table is enabled and uses the balanced selector; strict replica groups could make more segments unavailable",
    "every server in the ideal state is alive, is enabled and takes queries",
    "no segment is new, and none is hidden by a replacement",
    NULL,
};

static const char *const types[] = {"OFFLINE", "REALTIME"};

typedef struct rest_source {
    const char *table, *ideal_state_file, *external_view_file;
} rest_source;

typedef struct loader {
    shunt_cluster *cluster;
    shunt_str table;
    const char *file; /* that is being read */
    bool is_ideal, warned;
    shunt_arena arena;
    shunt_map servers, segments; /* of the ideal state */
    size_t shared, foreign;      /* segments of the external view that the ideal state has, and lacks */
    shunt_buf text, path, record;
    shunt_error *err;
} loader;

static bool remember(loader *l, shunt_scanner *scanner, shunt_map *names, shunt_str name)
{
    if (shunt_map_get(names, name) != NULL) {
        return true;
    }
    name = shunt_arena_copy(&l->arena, name);
    return (name.ptr != NULL && shunt_map_put(names, name, l)) ||
           shunt_scanner_fail(scanner, SHUNT_ERR_NO_MEMORY, "out of memory");
}

/* Any other state counts as down. Pinot writes none, so the file was edited or is not what it is taken for. */
static void check_state(loader *l, shunt_str state)
{
    static const char *const known[] = {"ONLINE", "CONSUMING", "OFFLINE", "DROPPED", "ERROR"};
    for (size_t i = 0; i < SHUNT_COUNT(known) - l->is_ideal; i++) {
        if (shunt_str_is(state, known[i])) {
            return;
        }
    }
    if (!l->warned && shunt_str_is(state, "ERROR")) {
        shunt_cluster_log(l->cluster, SHUNT_LOG_WARNING, "%s: an ideal state never says ERROR: are the files swapped?",
                          l->file);
    } else if (!l->warned) {
        shunt_cluster_log(l->cluster, SHUNT_LOG_WARNING,
                          "%s: '%.*s' is not a state that Pinot has; it counts as OFFLINE", l->file,
                          SHUNT_STR_ARG(state));
    }
    l->warned = true;
}

static void scan_side(loader *l, shunt_scanner *scanner)
{
    shunt_str name;
    for (bool more = shunt_scanner_first(scanner, '{'); more && shunt_scanner_key(scanner, &name);
         more = shunt_scanner_next(scanner, '{')) {
        if (l->is_ideal) {
            remember(l, scanner, &l->segments, name);
        } else {
            *(shunt_map_get(&l->segments, name) != NULL ? &l->shared : &l->foreign) += 1;
        }
        for (bool inner = shunt_scanner_first(scanner, '{'); inner && shunt_scanner_key(scanner, &name);
             inner = shunt_scanner_next(scanner, '{')) {
            if (l->is_ideal) {
                remember(l, scanner, &l->servers, name);
            }
            if (shunt_scanner_text(scanner, &name)) {
                check_state(l, name.ptr != NULL ? name : SHUNT_STR("null"));
            }
        }
    }
}

/* Puts {"id":<name and suffix>,<member><value>} under the folder. */
static shunt_status put(loader *l, const char *folder, shunt_str name, const char *type, const char *member,
                        shunt_str value)
{
    shunt_buf_clear(&l->path);
    shunt_buf_printf(&l->path, "%s/%.*s%s%s", folder, (int)name.len, name.ptr, type[0] != '\0' ? "_" : "", type);
    if (l->path.failed) {
        return shunt_fail_memory(l->err);
    }
    shunt_buf_clear(&l->record);
    shunt_buf_puts(&l->record, "{\"id\":");
    shunt_buf_json_string(&l->record, shunt_path_below(l->path.data, folder));
    shunt_buf_printf(&l->record, ",\"%s\":", member);
    shunt_buf_append(&l->record, value.ptr, value.len);
    shunt_buf_putc(&l->record, '}');
    return l->record.failed ? shunt_fail_memory(l->err)
                            : shunt_cluster_put(l->cluster, l->path.data, shunt_buf_str(&l->record), l->err);
}

static shunt_status put_side(loader *l, size_t type, shunt_str assignment)
{
#define CONFIG(type)                                                                                                   \
    "{\"tableType\":\"" type "\",\"segmentsConfig\":\"{}\",\"tenants\":\"{}\",\"tableIndexConfig\":\"{}\","            \
    "\"metadata\":\"{}\"}"
    static const char *const configs[] = {CONFIG("OFFLINE"), CONFIG("REALTIME")};
    const char *folder = l->is_ideal ? SHUNT_IDEAL_STATES : SHUNT_EXTERNAL_VIEWS;
    shunt_status status = put(l, folder, l->table, types[type], "mapFields", assignment);
    if (status == SHUNT_OK && l->is_ideal) {
        status = put(l, SHUNT_TABLE_CONFIGS, l->table, types[type], "simpleFields", shunt_str_of(configs[type]));
    }
    return status;
}

static shunt_status scan_answer(loader *l)
{
    shunt_scanner scanner;
    shunt_scanner_init(&scanner, l->text.data, l->text.len, l->text.len, l->err);
    size_t named = 0;
    size_t present = 0;
    shunt_str key;
    for (bool more = shunt_scanner_document(&scanner); more && shunt_scanner_key(&scanner, &key);
         more = shunt_scanner_next(&scanner, '{')) {
        size_t type = shunt_str_is(key, types[1]);
        if (shunt_str_is(key, "error") && shunt_scanner_text(&scanner, &key)) {
            shunt_scanner_fail(&scanner, SHUNT_ERR_INVALID, "the controller answered with an error: %.*s",
                               SHUNT_STR_ARG(key));
        } else if (scanner.status != SHUNT_OK || !shunt_str_is(key, types[type])) {
            shunt_scanner_skip(&scanner);
        } else {
            bool is_null = shunt_scanner_peek(&scanner) == 'n';
            const char *start = scanner.at;
            scan_side(l, &scanner);
            named++;
            present += !is_null;
            if (!is_null && scanner.status == SHUNT_OK) {
                shunt_scanner_check(&scanner, put_side(l, type, (shunt_str){start, (size_t)(scanner.at - start)}));
            }
        }
    }
    shunt_status status = shunt_scanner_finish(&scanner);
    if (status == SHUNT_OK && (l->is_ideal ? present : named) == 0) {
        return shunt_fail(l->err, SHUNT_ERR_INVALID,
                          "expected the answer to GET /tables/TABLE/%s, with OFFLINE or REALTIME",
                          l->is_ideal ? "idealstate" : "externalview");
    }
    return status;
}

static shunt_status read_answer(loader *l, const char *file, bool is_ideal)
{
    l->file = file;
    l->is_ideal = is_ideal;
    l->warned = false;
    shunt_status status = shunt_text_read(file, SHUNT_MAX_ZNODE_BYTES, &l->text, l->err);
    if (status != SHUNT_OK) {
        return status;
    }
    if (l->text.data[0] == '\x1f') {
        return shunt_fail(l->err, SHUNT_ERR_INVALID, "%s: expected JSON, found gzip; unpack it first", file);
    }
    if (strncmp(l->text.data, "HTTP/", strlen("HTTP/")) == 0 || l->text.data[0] == '<') {
        return shunt_fail(l->err, SHUNT_ERR_INVALID, "%s: expected JSON, found %s; save only the body of the answer",
                          file, l->text.data[0] == '<' ? "a web page" : "HTTP headers");
    }
    status = scan_answer(l);
    if (status != SHUNT_OK) {
        shunt_error_wrap(l->err, "%s", file);
    }
    return status;
}

static shunt_status load(void *state, shunt_cluster *cluster, shunt_error *err)
{
    const rest_source *source = state;
    loader l = {.cluster = cluster, .table = shunt_raw_table_name(shunt_str_of(source->table)), .err = err};
    bool read = read_answer(&l, source->ideal_state_file, true) == SHUNT_OK &&
                read_answer(&l, source->external_view_file, false) == SHUNT_OK;
    if (read && l.foreign > 0 && l.shared == 0 && l.segments.count > 0) {
        shunt_cluster_log(cluster, SHUNT_LOG_WARNING, "%s and %s have no segment in common: are they of one table?",
                          source->ideal_state_file, source->external_view_file);
    }
    for (size_t i = 0; i < l.servers.count && read; i++) {
        read = put(&l, SHUNT_INSTANCE_CONFIGS, l.servers.entries[i].key, "", "simpleFields",
                   SHUNT_STR("{\"HELIX_HOST\":\"unknown\",\"HELIX_PORT\":\"8098\"}")) == SHUNT_OK;
    }
    shunt_map_fini(&l.servers);
    shunt_map_fini(&l.segments);
    shunt_arena_fini(&l.arena);
    shunt_buf_fini(&l.text);
    shunt_buf_fini(&l.path);
    shunt_buf_fini(&l.record);
    return read ? shunt_cluster_commit(cluster, err) : err->status;
}

shunt_status shunt_cluster_open_rest(const char *table, const char *ideal_state_file, const char *external_view_file,
                                     const shunt_cluster_options *options, shunt_cluster **out, shunt_error *err)
{
    *out = NULL;
    rest_source *source = malloc(sizeof *source);
    if (source == NULL) {
        return shunt_fail_memory(err);
    }
    *source = (rest_source){table, ideal_state_file, external_view_file};
    return shunt_cluster_new((shunt_source){.load = load, .free = free, .state = source}, options, out, err);
}
