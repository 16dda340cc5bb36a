#include "pipe/catalogue/table_answers.h"

#include <stdlib.h>

#include "common/base/array.h"
#include "pipe/catalogue/tables.h"

#define TEXT SHUNT_TYPE_TEXT

static const shunt_result_column database_columns[] = {{"Database", TEXT},
                                                       {"TTL(ms)", TEXT},
                                                       {"SchemaReplicationFactor", SHUNT_TYPE_INT32},
                                                       {"DataReplicationFactor", SHUNT_TYPE_INT32},
                                                       {"TimePartitionInterval", SHUNT_TYPE_INT64}};
static const shunt_result_column table_columns[] = {{"TableName", TEXT}, {"TTL(ms)", TEXT}};
static const shunt_result_column column_columns[] = {{"ColumnName", TEXT}, {"DataType", TEXT}, {"Category", TEXT}};

typedef struct answer {
    const shunt_store *store;
    const shunt_catalogue_query *query;
    shunt_result *result;
    shunt_table_definition table;
    shunt_ids nodes;
    shunt_buf text;
} answer;

shunt_code shunt_store_describe(const shunt_store *store, shunt_str path, shunt_arena *arena,
                                shunt_table_definition *out, shunt_error *err)
{
    shunt_table_parts parts = shunt_table_parts_of(path);
    uint32_t id = shunt_store_find_node(store, parts.table.ptr != NULL ? SHUNT_NODE_TABLE : SHUNT_NODE_DATABASE, path);
    if (id == 0) {
        return shunt_refuse(err, SHUNT_CODE_NO_SUCH_TABLE, "Table '%.*s.%.*s' does not exist at the gateway. %s",
                            SHUNT_STR_ARG(parts.database), SHUNT_STR_ARG(parts.table),
                            store->overflowed
                                ? "Its catalogue is full; see --catalogue-limit"
                                : "If the target has it, send the gateway its CREATE TABLE IF NOT EXISTS");
    }
    return shunt_store_read_table(store, id, arena, out) ? SHUNT_CODE_OK : shunt_refuse_memory(err);
}

static shunt_str path_of(const shunt_store *store, uint32_t node)
{
    return shunt_store_text(store, store->nodes[node].path);
}

static int by_path(const void *a, const void *b, void *store)
{
    return shunt_str_compare_java(path_of(store, *(const uint32_t *)a), path_of(store, *(const uint32_t *)b));
}

static void find_nodes(answer *a, shunt_node_kind kind, shunt_str top)
{
    for (uint32_t id = 1; id <= a->store->node_count; id++) {
        const shunt_node *node = &a->store->nodes[id];
        shunt_str path = path_of(a->store, id);
        if (node->kind == kind && !node->deleted && shunt_path_within(path, top) &&
            (a->query->within == NULL || shunt_pattern_reaches_below(a->query->within, path))) {
            a->result->failed |= !shunt_ids_push(&a->nodes, id);
        }
    }
    if (a->nodes.count > 1) {
        qsort_r(a->nodes.items, a->nodes.count, sizeof *a->nodes.items, by_path, (void *)a->store);
    }
}

static void add_text(answer *a, shunt_str text)
{
    text.ptr != NULL ? shunt_result_add(a->result, text) : shunt_result_add_null(a->result);
}

/* Valid until the next call; absent if the node is. */
static shunt_str text_of(answer *a, shunt_str node)
{
    a->text.len = 0;
    shunt_node_read(&a->text, node, '\0');
    return node.ptr != NULL ? shunt_buf_str(&a->text) : node;
}

static void add_named(answer *a, shunt_node_kind kind, shunt_str top)
{
    find_nodes(a, kind, top);
    for (size_t i = 0; i < a->nodes.count; i++) {
        shunt_table_parts parts = shunt_table_parts_of(path_of(a->store, a->nodes.items[i]));
        shunt_str ttl = shunt_store_text(a->store, a->store->nodes[a->nodes.items[i]].note);
        add_text(a, text_of(a, kind == SHUNT_NODE_TABLE ? parts.table : parts.database));
        add_text(a, ttl.len > 0 && !shunt_str_is(ttl, "DEFAULT") ? ttl : (shunt_str){0});
        for (size_t column = 2; column < a->result->column_count; column++) {
            shunt_result_add_null(a->result);
        }
    }
}

static void add_columns(answer *a)
{
    for (size_t i = 0; i < a->table.count; i++) {
        add_text(a, text_of(a, a->table.columns[i].name));
        add_text(a, shunt_str_of(shunt_type_name(a->table.columns[i].type)));
        add_text(a, shunt_str_of(shunt_category_name(a->table.columns[i].category)));
    }
}

/* Leaves `table` with only its tags and attributes, which are the result's columns. */
static void add_devices(answer *a, shunt_str path)
{
    shunt_result *result = a->result;
    shunt_result_column *columns = shunt_arena_alloc(&result->arena, a->table.count + 1, sizeof *columns);
    result->columns = columns;
    result->failed |= columns == NULL;
    for (size_t i = 0; i < a->table.count && columns != NULL; i++) {
        shunt_table_column one = a->table.columns[i];
        if (one.category == SHUNT_CATEGORY_TAG || one.category == SHUNT_CATEGORY_ATTRIBUTE) {
            columns[result->column_count] =
                (shunt_result_column){shunt_arena_copy(&result->arena, text_of(a, one.name)).ptr, TEXT};
            result->failed |= columns[result->column_count].name == NULL;
            a->table.columns[result->column_count++] = one;
        }
    }
    find_nodes(a, SHUNT_NODE_DEVICE, path);
    for (uint64_t row = a->query->offset; row < a->nodes.count && row - a->query->offset < a->query->limit; row++) {
        uint32_t device = a->nodes.items[row];
        shunt_str tags = shunt_table_parts_of(path_of(a->store, device)).tags;
        for (const shunt_table_column *one = a->table.columns; one < a->table.columns + result->column_count; one++) {
            add_text(a, one->category == SHUNT_CATEGORY_TAG ? text_of(a, shunt_tags_find(tags, one->name))
                                                            : shunt_store_attribute(a->store, device, one->name));
        }
    }
}

static void set_columns(shunt_result *result, const shunt_result_column *columns, size_t count)
{
    result->columns = columns;
    result->column_count = count;
}

shunt_code shunt_store_answer_of_tables(const shunt_store *store, const shunt_catalogue_query *query,
                                        shunt_result *result, shunt_error *err)
{
    answer a = {.store = store, .query = query, .result = result};
    shunt_str path = query->paths.items[0];
    shunt_code code = query->kind >= SHUNT_QUERY_COLUMNS
                          ? shunt_store_describe(store, path, &result->arena, &a.table, err)
                          : SHUNT_CODE_OK;
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    if (query->kind == SHUNT_QUERY_TABLE_DATABASES) {
        set_columns(result, database_columns, SHUNT_COUNT(database_columns));
        add_named(&a, SHUNT_NODE_DATABASE, SHUNT_STR("table"));
    } else if (query->kind == SHUNT_QUERY_TABLES) {
        set_columns(result, table_columns, SHUNT_COUNT(table_columns));
        add_named(&a, SHUNT_NODE_TABLE, path);
    } else if (query->kind == SHUNT_QUERY_COLUMNS) {
        set_columns(result, column_columns, SHUNT_COUNT(column_columns));
        add_columns(&a);
    } else if (store->overflowed) {
        return shunt_refuse(
            err, SHUNT_CODE_FAILED,
            "the gateway cannot answer: it has seen more series than its catalogue holds (see --catalogue-limit)");
    } else {
        add_devices(&a, path);
    }
    result->failed |= a.text.failed;
    shunt_ids_fini(&a.nodes);
    shunt_buf_fini(&a.text);
    return result->failed ? shunt_refuse_memory(err) : SHUNT_CODE_OK;
}
