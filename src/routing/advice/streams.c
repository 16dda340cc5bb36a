#include "routing/advice/streams.h"

#include <stdlib.h>

#include "routing/advice/readiness.h"

typedef struct stream_segment {
    int64_t partition, sequence;
    uint32_t id;
    bool superseded; /* by a later segment that is not open */
} stream_segment;

/* False for a name of any other shape, such as that of an uploaded segment. */
static bool parse_name(const shunt_table *table, uint32_t id, stream_segment *out)
{
    enum { PARTS = 4 };
    shunt_str parts[PARTS];
    size_t count = 0;
    const char *at = shunt_names_get(table->names, id).ptr;
    for (; at != NULL && count < PARTS; count++) {
        const char *end = strstr(at, "__");
        parts[count] = end != NULL ? (shunt_str){at, (size_t)(end - at)} : shunt_str_of(at);
        at = end != NULL ? end + 2 : NULL;
    }
    *out = (stream_segment){.id = id};
    return count == PARTS && at == NULL && shunt_str_to_i64(parts[1], &out->partition) &&
           out->partition == (int32_t)out->partition && shunt_str_to_i64(parts[2], &out->sequence);
}

static int compare_partitions(const void *a, const void *b)
{
    return SHUNT_ORDER(((const stream_segment *)a)->partition, ((const stream_segment *)b)->partition);
}

static int compare_newest_first(const void *a, const void *b)
{
    int order = compare_partitions(a, b);
    return order != 0 ? order
                      : SHUNT_ORDER(((const stream_segment *)b)->sequence, ((const stream_segment *)a)->sequence);
}

/* Leaves the newest open segment of each partition in `newest`, and returns how many there are. */
static size_t list_newest(const shunt_table *table, stream_segment *newest)
{
    size_t count = 0;
    for (uint32_t rank = 0, id; (id = shunt_tree_at(table->open, rank)) != 0; rank++) {
        count += parse_name(table, id, &newest[count]);
    }
    qsort(newest, count, sizeof *newest, compare_newest_first);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || newest[kept - 1].partition != newest[i].partition) {
            newest[kept++] = newest[i];
        }
    }
    return kept;
}

/* A segment that once stopped stays OFFLINE after its partition has gone on, and perhaps been paused or ended. */
static void mark_superseded(const shunt_table *table, stream_segment *newest, size_t count)
{
    for (uint32_t id = 1, limit = shunt_column_limit(table->segments); id < limit; id++) {
        stream_segment each;
        if (shunt_segment_get(table->segments, id)->ideal != 0 && parse_name(table, id, &each)) {
            stream_segment *open = bsearch(&each, newest, count, sizeof each, compare_partitions);
            if (open != NULL && each.sequence > open->sequence) {
                open->superseded = true;
            }
        }
    }
}

static bool has_stopped(const shunt_state *state, const shunt_table *table, uint32_t segment)
{
    uint32_t ideal = shunt_segment_get(table->segments, segment)->ideal;
    return shunt_replicas_up(shunt_replicas_get(state->replica_maps, ideal)) == 0;
}

static uint32_t count_consuming(const shunt_state *state, const shunt_segment *row)
{
    uint32_t count = 0;
    for (shunt_replica_walk walk = shunt_replica_walk_over(state->replica_maps, row->ideal, row->external);
         shunt_replica_walk_next(&walk);) {
        count += walk.wanted == SHUNT_STATE_CONSUMING && walk.reported == SHUNT_STATE_CONSUMING &&
                 shunt_is_alive(state, walk.server);
    }
    return count;
}

const shunt_stream_partition *shunt_list_stream_partitions(shunt_advice *advice, const shunt_state *state,
                                                           const shunt_table *table)
{
    uint32_t open = shunt_tree_size(table->open);
    stream_segment *newest = open > 0 ? shunt_advice_scratch(advice, open, sizeof *newest) : NULL;
    if (newest == NULL) {
        return NULL;
    }
    size_t count = list_newest(table, newest);
    for (size_t i = 0; i < count; i++) {
        if (has_stopped(state, table, newest[i].id)) {
            mark_superseded(table, newest, count);
            break;
        }
    }
    shunt_stream_partition *all = shunt_advice_alloc(advice, count, sizeof *all);
    const shunt_stream_partition *first = NULL;
    for (size_t i = count; all != NULL && i-- > 0;) {
        all[i] = (shunt_stream_partition){first, (int32_t)newest[i].partition, newest[i].id,
                                          has_stopped(state, table, newest[i].id),
                                          count_consuming(state, shunt_segment_get(table->segments, newest[i].id))};
        first = all[i].stopped && newest[i].superseded ? first : &all[i];
    }
    return first;
}
