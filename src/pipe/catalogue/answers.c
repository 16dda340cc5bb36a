#include "pipe/catalogue/answers.h"

#include <stdlib.h>

#include "common/base/calendar.h"
#include "common/base/number.h"
#include "common/json/writer.h"
#include "pipe/catalogue/selection.h"
#include "pipe/catalogue/table_answers.h"
#include "pipe/core/details.h"
#include "pipe/model/path.h"

#define TEXT SHUNT_TYPE_TEXT

static const shunt_result_column series_columns[] = {
    {"Timeseries", TEXT},  {"Alias", TEXT}, {"Database", TEXT},   {"DataType", TEXT}, {"Encoding", TEXT},
    {"Compression", TEXT}, {"Tags", TEXT},  {"Attributes", TEXT}, {"Deadband", TEXT}, {"DeadbandParameters", TEXT},
    {"ViewType", TEXT}};
static const shunt_result_column device_columns[] = {
    {"Device", TEXT}, {"IsAligned", TEXT}, {"Template", TEXT}, {"TTL(ms)", TEXT}};
static const shunt_result_column placed_device_columns[] = {
    {"Device", TEXT}, {"Database", TEXT}, {"IsAligned", TEXT}, {"Template", TEXT}, {"TTL(ms)", TEXT}};
static const shunt_result_column database_columns[] = {{"Database", TEXT},
                                                       {"SchemaReplicationFactor", SHUNT_TYPE_INT32},
                                                       {"DataReplicationFactor", SHUNT_TYPE_INT32},
                                                       {"TimePartitionOrigin", SHUNT_TYPE_INT64},
                                                       {"TimePartitionInterval", SHUNT_TYPE_INT64}};
static const shunt_result_column last_columns[] = {
    {"Time", SHUNT_TYPE_INT64}, {"Timeseries", TEXT}, {"Value", TEXT}, {"DataType", TEXT}};

/* A series or a node that will be a row. */
typedef struct match {
    shunt_str path;
    uint32_t id;
} match;

typedef struct answer {
    const shunt_store *store;
    const shunt_catalogue_query *query;
    const shunt_time_context *clock;
    shunt_result *result;
    match *matches;
    size_t count, capacity;
    shunt_buf scratch;
    shunt_arena arena;
    shunt_error *err;
} answer;

/* ---- Which rows ---- */

/* The time to live that applies to a device, or absent. The rule with the longest path wins. */
static shunt_str find_ttl(answer *a, shunt_str device)
{
    uint32_t rule = a->store->has_ttl ? shunt_store_find_node(a->store, SHUNT_NODE_TTL, device) : 0;
    for (shunt_str above = device, last; a->store->has_ttl && rule == 0 && above.len > 0;) {
        shunt_path_last(above, &above, &last);
        shunt_buf_clear(&a->scratch);
        shunt_buf_append(&a->scratch, above.ptr, above.len);
        shunt_buf_puts(&a->scratch, ".**");
        rule = shunt_store_find_node(a->store, SHUNT_NODE_TTL, shunt_buf_str(&a->scratch));
    }
    return rule != 0 ? shunt_store_text(a->store, a->store->nodes[rule].note) : (shunt_str){0};
}

static bool has_expired(answer *a, const shunt_known_series *series)
{
    int64_t ms;
    return shunt_str_to_i64(find_ttl(a, shunt_store_text(a->store, a->store->nodes[series->device].path)), &ms) &&
           ms >= 0 &&
           shunt_floor_div(series->time, 1000000 / shunt_precision_ns(a->clock->precision)) <
               a->clock->now_ns / 1000000 - ms;
}

static bool contains(const shunt_catalogue_query *query, shunt_str path)
{
    shunt_str wanted = query->contains;
    for (size_t at = 0; at + wanted.len <= path.len; at++) {
        if ((query->is_search ? shunt_str_equal_nocase : shunt_str_equal)((shunt_str){path.ptr + at, wanted.len},
                                                                          wanted)) {
            return true;
        }
    }
    return false;
}

/* `path` is copied. */
static void add_match(answer *a, shunt_str path, uint32_t id)
{
    if (!contains(a->query, path)) {
        return;
    }
    path = shunt_arena_copy(&a->arena, path);
    if (path.ptr != NULL && SHUNT_RESERVE(a->matches, a->capacity, a->count + 1)) {
        a->matches[a->count++] = (match){path, id};
    } else {
        a->result->failed = true;
    }
}

static void match_series(answer *a, uint32_t marked)
{
    const shunt_store *store = a->store;
    const shunt_known_series *series = &store->series[marked & ~SHUNT_BY_ALIAS];
    bool of_last = a->query->kind == SHUNT_QUERY_LAST;
    if (of_last && !a->query->is_search &&
        (series->state == SHUNT_SERIES_EMPTY || series->time < a->query->times.first || has_expired(a, series))) {
        return;
    }
    shunt_str device = shunt_store_text(store, store->nodes[series->device].path);
    shunt_str own_name = shunt_store_text(store, series->name);
    if (a->query->within != NULL &&
        !shunt_pattern_matches(a->query->within, device.ptr, device.len, own_name.ptr, own_name.len)) {
        return;
    }
    shunt_str name = of_last && (marked & SHUNT_BY_ALIAS) != 0
                         ? shunt_details_get(shunt_store_text(store, series->details), SHUNT_ALIAS)
                         : own_name;
    shunt_buf_clear(&a->scratch);
    shunt_buf_append(&a->scratch, device.ptr, device.len);
    shunt_buf_putc(&a->scratch, '.');
    shunt_buf_append(&a->scratch, name.ptr, name.len);
    a->result->failed |= a->scratch.failed;
    add_match(a, shunt_buf_str(&a->scratch), marked & ~SHUNT_BY_ALIAS);
}

static void match_node(answer *a, uint32_t id)
{
    const shunt_pattern *within = a->query->within;
    shunt_str path = shunt_store_text(a->store, a->store->nodes[id].path);
    bool is_shown =
        a->query->kind == SHUNT_QUERY_DATABASES
            ? within == NULL || shunt_pattern_reaches_below(within, path)
            : shunt_device_has_series(a->store, id) &&
                  (within == NULL || shunt_pattern_bind(within, path, &(shunt_binding){0}) != SHUNT_REACH_NONE);
    if (is_shown) {
        add_match(a, path, id);
    }
}

static int by_path(const void *a, const void *b)
{
    return shunt_str_compare_java(((const match *)a)->path, ((const match *)b)->path);
}

static shunt_code find_matches(answer *a)
{
    shunt_query_kind kind = a->query->kind;
    bool of_series = kind == SHUNT_QUERY_SERIES || kind == SHUNT_QUERY_LAST;
    shunt_selection found = {0};
    shunt_status status =
        of_series ? shunt_select_series(a->store, &a->query->paths, &found, a->err)
                  : shunt_select_nodes(a->store, kind == SHUNT_QUERY_DEVICES ? SHUNT_NODE_DEVICE : SHUNT_NODE_DATABASE,
                                       &a->query->paths, &found, a->err);
    for (size_t i = 0; i < found.ids.count; i++) {
        uint32_t id = found.ids.items[i];
        if (of_series) {
            match_series(a, id);
        } else {
            match_node(a, id);
        }
    }
    shunt_ids_fini(&found.ids);
    if (status != SHUNT_OK) {
        return SHUNT_CODE_FAILED;
    }
    if (found.unsure && !a->query->is_search) {
        return shunt_refuse(
            a->err, SHUNT_CODE_FAILED,
            "the gateway cannot answer: it has seen more series than its catalogue holds (see --catalogue-limit)");
    }
    if (a->count > 1) {
        qsort(a->matches, a->count, sizeof *a->matches, by_path);
    }
    return SHUNT_CODE_OK;
}

/* ---- The rows ---- */

static void add_text(answer *a, shunt_str text)
{
    text.len > 0 ? shunt_result_add(a->result, text) : shunt_result_add_null(a->result);
}

static void add_database_of(answer *a, shunt_str path)
{
    uint32_t database = shunt_store_find_above(a->store, SHUNT_NODE_DATABASE, path);
    add_text(a, shunt_store_text(a->store, database != 0 ? a->store->nodes[database].path : 0));
}

static void add_labels(answer *a, shunt_str packed, shunt_detail_kind kind)
{
    shunt_detail detail;
    shunt_buf_clear(&a->scratch);
    for (shunt_reader in = shunt_reader_over(packed); shunt_details_next(&in, &detail);) {
        if (detail.kind == kind) {
            shunt_buf_puts(&a->scratch, a->scratch.len == 0 ? "{" : "");
            shunt_json_member(&a->scratch, detail.key);
            shunt_buf_json_string(&a->scratch, detail.value);
        }
    }
    shunt_buf_puts(&a->scratch, a->scratch.len > 0 ? "}" : "");
    add_text(a, shunt_buf_str(&a->scratch));
}

static shunt_code add_series(answer *a, const match *m)
{
    const shunt_known_series *series = &a->store->series[m->id];
    shunt_str packed = shunt_store_text(a->store, series->details);
    if (series->vague) {
        return shunt_refuse(a->err, SHUNT_CODE_FAILED,
                            "the gateway cannot answer: it could not keep the tags and attributes of %.*s",
                            SHUNT_STR_ARG(m->path));
    }
    add_text(a, m->path);
    add_text(a, shunt_details_get(packed, SHUNT_ALIAS));
    add_database_of(a, m->path);
    add_text(a, shunt_str_of(shunt_type_name(series->type)));
    add_text(a, shunt_details_get(packed, SHUNT_ENCODING));
    add_text(a, shunt_details_get(packed, SHUNT_COMPRESSOR));
    add_labels(a, packed, SHUNT_TAG);
    add_labels(a, packed, SHUNT_ATTRIBUTE);
    shunt_result_add_null(a->result);
    shunt_result_add_null(a->result);
    add_text(a, SHUNT_STR("BASE"));
    return SHUNT_CODE_OK;
}

static shunt_code add_device(answer *a, const match *m)
{
    const shunt_node *device = &a->store->nodes[m->id];
    add_text(a, m->path);
    if (a->query->with_database) {
        add_database_of(a, m->path);
    }
    add_text(a, shunt_str_of(device->aligned ? "true" : "false"));
    add_text(a, shunt_store_text(a->store, device->note));
    add_text(a, find_ttl(a, m->path));
    return SHUNT_CODE_OK;
}

static shunt_code add_database(answer *a, const match *m)
{
    for (size_t i = 0; i < SHUNT_COUNT(database_columns); i++) {
        add_text(a, i == 0 ? m->path : SHUNT_STR(""));
    }
    return SHUNT_CODE_OK;
}

static shunt_code add_last(answer *a, const match *m)
{
    const shunt_known_series *series = &a->store->series[m->id];
    bool known = series->state == SHUNT_SERIES_KNOWN && series->time <= a->query->times.last;
    if (!known && !a->query->is_search) {
        return shunt_refuse(
            a->err, SHUNT_CODE_FAILED, "the gateway cannot answer: it keeps only the newest value of %.*s, and that %s",
            SHUNT_STR_ARG(m->path),
            series->state == SHUNT_SERIES_KNOWN ? "is too late for the condition" : "was deleted or could not be kept");
    }
    shunt_number_text room;
    add_text(a, known ? shunt_number_print_integer(series->time, &room) : SHUNT_STR(""));
    add_text(a, m->path);
    if (known) {
        shunt_buf_clear(&a->scratch);
        shunt_value_print(&a->scratch, shunt_store_value(series));
        shunt_result_add(a->result, shunt_buf_str(&a->scratch));
    } else {
        shunt_result_add_null(a->result);
    }
    add_text(a, shunt_str_of(shunt_type_name(series->type)));
    return SHUNT_CODE_OK;
}

shunt_code shunt_store_answer(const shunt_store *store, const shunt_catalogue_query *query,
                              const shunt_time_context *clock, shunt_result *result, shunt_error *err)
{
    static const struct {
        const shunt_result_column *columns;
        size_t count;
        shunt_code (*add)(answer *a, const match *m);
    } forms[] = {[SHUNT_QUERY_SERIES] = {series_columns, SHUNT_COUNT(series_columns), add_series},
                 [SHUNT_QUERY_DEVICES] = {device_columns, SHUNT_COUNT(device_columns), add_device},
                 [SHUNT_QUERY_DATABASES] = {database_columns, SHUNT_COUNT(database_columns), add_database},
                 [SHUNT_QUERY_LAST] = {last_columns, SHUNT_COUNT(last_columns), add_last}};
    if (store->has_gap) {
        return shunt_refuse(err, SHUNT_CODE_FAILED,
                            "the gateway cannot answer: its catalogue has missed records. To start it anew, stop the "
                            "gateway and delete the file catalogue in its data directory");
    }
    if (query->kind >= SHUNT_QUERY_TABLE_DATABASES) {
        return shunt_store_answer_of_tables(store, query, result, err);
    }
    result->columns = query->with_database ? placed_device_columns : forms[query->kind].columns;
    result->column_count = forms[query->kind].count + query->with_database;
    result->has_time = query->kind == SHUNT_QUERY_LAST;
    answer a = {.store = store, .query = query, .clock = clock, .result = result, .err = err};
    shunt_code code = find_matches(&a);
    for (uint64_t i = query->offset; code == SHUNT_CODE_OK && i < a.count && i - query->offset < query->limit; i++) {
        code = forms[query->kind].add(&a, &a.matches[query->descending ? a.count - 1 - i : i]);
        result->failed |= a.scratch.failed;
    }
    free(a.matches);
    shunt_buf_fini(&a.scratch);
    shunt_arena_fini(&a.arena);
    return result->failed ? shunt_refuse_memory(err) : code;
}
