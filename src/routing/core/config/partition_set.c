/* A set is one allocation: its columns, their ranges, their names, and the text that it is found by. It is first read
 * into a scratch arena, so that its size is known. Each column holds a reference to its function. */
#include "routing/core/config/partition_set.h"

#include <assert.h>
#include <stdlib.h>

#include "routing/core/config/document.h"

struct shunt_partition_set {
    size_t references;
    shunt_str json;
    size_t column_count;
    shunt_column_partitions columns[];
};

typedef struct pooled_function {
    size_t references;
    uint32_t bytes[];
} pooled_function;

typedef struct draft {
    shunt_column_partitions *columns;
    size_t count;
} draft;

/* ---- Reading ---- */

static bool parse_id(shunt_str text, int64_t *id)
{
    return shunt_str_to_i64(text, id) && *id >= INT32_MIN && *id <= INT32_MAX;
}

/* "[0 1]" or "5". */
static bool parse_legacy_range(shunt_str text, shunt_span *range)
{
    shunt_str first = text;
    if (shunt_str_strip_prefix(&text, "[") &&
        (!shunt_str_strip_suffix(&text, "]") || !shunt_str_split(&text, ' ', &first))) {
        return false;
    }
    return parse_id(first, &range->first) && parse_id(text, &range->last) && range->first <= range->last;
}

static size_t read_legacy_ranges(shunt_member member, shunt_span **ranges)
{
    shunt_str rest = shunt_member_text(member), part;
    if (rest.ptr == NULL) {
        shunt_member_fail(member, SHUNT_ERR_INVALID, "missing");
        return 0;
    }
    size_t count = 0;
    *ranges = shunt_document_alloc(member.document, rest.len / 2 + 1, sizeof **ranges);
    while (*ranges != NULL && shunt_str_split(&rest, ',', &part)) {
        if (part.len > 0 && !parse_legacy_range(part, &(*ranges)[count++])) {
            shunt_member_fail(member, SHUNT_ERR_INVALID, "bad range");
        }
    }
    return count;
}

static size_t read_ids(shunt_member array, shunt_span **ranges)
{
    size_t count = shunt_member_length(array);
    *ranges = shunt_document_alloc(array.document, count, sizeof **ranges);
    for (size_t i = 0; *ranges != NULL && i < count; i++) {
        if (!shunt_member_integer(shunt_member_at(array, i), INT32_MIN, INT32_MAX, &(*ranges)[i].first)) {
            shunt_member_fail(array, SHUNT_ERR_INVALID, "bad id");
        }
        (*ranges)[i].last = (*ranges)[i].first;
    }
    return count;
}

static int compare_ranges(const void *a, const void *b)
{
    return SHUNT_ORDER(((const shunt_span *)a)->first, ((const shunt_span *)b)->first);
}

static size_t merge_ranges(shunt_span *ranges, size_t count)
{
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept > 0 && ranges[i].first <= ranges[kept - 1].last + 1) {
            ranges[kept - 1].last = SHUNT_MAX(ranges[kept - 1].last, ranges[i].last);
        } else {
            ranges[kept++] = ranges[i];
        }
    }
    return kept;
}

/* Reads through a document of its own, so that a bad column does not spoil the others. */
static shunt_status read_column(shunt_member member, shunt_column_partitions *column)
{
    shunt_document own = {.arena = member.document->arena};
    member.document = &own;
    column->column = shunt_document_copy(&own, shunt_str_of(member.key));
    shunt_str name = shunt_member_text(shunt_member_get(member, "functionName"));
    int64_t count = 0;
    shunt_member_integer(shunt_member_get(member, "numPartitions"), 1, INT32_MAX, &count);
    shunt_fields settings = shunt_member_fields(shunt_member_get(member, "functionConfig"));
    shunt_member ids = shunt_member_get(member, "partitions");
    shunt_span *ranges = NULL;
    size_t range_count = ids.value != NULL ? read_ids(ids, &ranges)
                                           : read_legacy_ranges(shunt_member_get(member, "partitionRanges"), &ranges);
    if (own.status != SHUNT_OK || ranges == NULL) {
        return own.status == SHUNT_ERR_NO_MEMORY ? own.status : SHUNT_ERR_INVALID;
    }
    column->ranges = ranges;
    column->range_count = merge_ranges(ranges, range_count);
    return shunt_partition_function_make(name, (int32_t)count, settings, own.arena, &column->function, NULL);
}

/* False only if memory ran out. */
static bool read_draft(shunt_str json, shunt_arena *scratch, draft *out)
{
    shunt_document document = {.arena = scratch};
    shunt_member columns = shunt_member_get(shunt_document_parse(&document, "", json), "columnPartitionMap"), member;
    out->columns = shunt_document_alloc(&document, shunt_member_count(columns), sizeof *out->columns);
    bool ok = out->columns != NULL;
    for (void *at = NULL; ok && shunt_member_next(columns, &at, &member);) {
        shunt_status status = read_column(member, &out->columns[out->count]);
        out->count += status == SHUNT_OK;
        ok = status != SHUNT_ERR_NO_MEMORY;
    }
    return shunt_document_close(&document) != SHUNT_ERR_NO_MEMORY && ok;
}

/* ---- Interning ---- */

static const shunt_partition_function *acquire_function(shunt_partition_pool *pool,
                                                        const shunt_partition_function *function)
{
    shunt_str bytes = shunt_partition_function_bytes(function);
    pooled_function *pooled = shunt_map_get(&pool->functions, bytes);
    if (pooled == NULL) {
        pooled = calloc(1, sizeof *pooled + bytes.len);
        if (pooled == NULL) {
            return NULL;
        }
        bytes.ptr = memcpy(pooled->bytes, bytes.ptr, bytes.len);
        if (!shunt_map_put(&pool->functions, bytes, pooled)) {
            free(pooled);
            return NULL;
        }
    }
    pooled->references++;
    return (const shunt_partition_function *)pooled->bytes;
}

static void free_set(shunt_partition_pool *pool, shunt_partition_set *set)
{
    for (size_t i = 0; i < set->column_count; i++) {
        shunt_str bytes = shunt_partition_function_bytes(set->columns[i].function);
        pooled_function *pooled = shunt_map_get(&pool->functions, bytes);
        if (--pooled->references == 0) {
            free(shunt_map_remove(&pool->functions, bytes));
        }
    }
    free(set);
}

static shunt_str put_text(char **room, shunt_str text)
{
    shunt_str copy = {*room, text.len};
    if (text.len > 0) {
        memcpy(*room, text.ptr, text.len);
    }
    *room += text.len + 1;
    return copy;
}

static shunt_partition_set *add_set(shunt_partition_pool *pool, shunt_str json, draft from)
{
    size_t range_count = 0, text_bytes = json.len + 1;
    for (size_t i = 0; i < from.count; i++) {
        range_count += from.columns[i].range_count;
        text_bytes += from.columns[i].column.len + 1;
    }
    shunt_partition_set *set =
        calloc(1, sizeof *set + from.count * sizeof *set->columns + range_count * sizeof(shunt_span) + text_bytes);
    if (set == NULL) {
        return NULL;
    }
    shunt_span *ranges = (shunt_span *)(set->columns + from.count);
    char *text = (char *)(ranges + range_count);
    set->json = put_text(&text, json);
    for (; set->column_count < from.count; set->column_count++) {
        shunt_column_partitions column = from.columns[set->column_count];
        column.column = put_text(&text, column.column);
        column.ranges = memcpy(ranges, column.ranges, column.range_count * sizeof *ranges);
        ranges += column.range_count;
        column.function = acquire_function(pool, column.function);
        if (column.function == NULL) {
            break;
        }
        set->columns[set->column_count] = column;
    }
    if (set->column_count < from.count || !shunt_map_put(&pool->sets, set->json, set)) {
        free_set(pool, set);
        return NULL;
    }
    return set;
}

const shunt_partition_set *shunt_partition_set_acquire(shunt_partition_pool *pool, shunt_str json)
{
    shunt_partition_set *set = shunt_map_get(&pool->sets, json);
    if (set == NULL) {
        shunt_arena scratch = {0};
        draft read = {0};
        set = read_draft(json, &scratch, &read) ? add_set(pool, json, read) : NULL;
        shunt_arena_fini(&scratch);
    }
    if (set != NULL) {
        set->references++;
    }
    return set;
}

void shunt_partition_set_retain(const shunt_partition_set *set)
{
    ((shunt_partition_set *)set)->references++;
}

void shunt_partition_set_release(shunt_partition_pool *pool, const shunt_partition_set *set)
{
    if (set == NULL) {
        return;
    }
    assert(set->references > 0);
    if (--((shunt_partition_set *)set)->references == 0) {
        free_set(pool, shunt_map_remove(&pool->sets, set->json));
    }
}

const shunt_column_partitions *shunt_partition_set_find(const shunt_partition_set *set, shunt_str column)
{
    for (size_t i = 0; set != NULL && i < set->column_count; i++) {
        if (shunt_str_equal(set->columns[i].column, column)) {
            return &set->columns[i];
        }
    }
    return NULL;
}

static void free_values(shunt_map *map)
{
    for (size_t i = 0; i < map->count; i++) {
        free(map->entries[i].value);
    }
    shunt_map_fini(map);
}

void shunt_partition_pool_fini(shunt_partition_pool *pool)
{
    free_values(&pool->sets);
    free_values(&pool->functions);
}
