/* Loads are those of the ideal states. Peers are skewed if the heaviest has twice the load of the lightest, and they
 * lie more than a few of the heaviest's largest segments apart: less than that no rebalance can even out. */
#include "routing/advice/doctor/skew.h"

#include <stdlib.h>

#include "routing/advice/doctor/cure.h"

enum { TIMES = 2, SEGMENTS_APART = 4 };

typedef enum measure { BYTES, ROWS, MEASURES } measure;

typedef struct load {
    uint64_t total[MEASURES], largest[MEASURES];
    uint64_t segments;
} load;

static void add_table(const shunt_state *state, const shunt_table *table, load *loads)
{
    for (uint32_t id = 1, limit = shunt_column_limit(table->segments); id < limit; id++) {
        const shunt_segment *row = shunt_segment_get(table->segments, id);
        if ((row->flags & SHUNT_SEGMENT_HAS_METADATA) == 0) {
            continue;
        }
        shunt_segment_size size = shunt_segment_size_get(table->sizes, id);
        const uint64_t amounts[MEASURES] = {[BYTES] = size.bytes, [ROWS] = size.rows};
        shunt_replicas replicas = shunt_replicas_get(state->replica_maps, row->ideal);
        for (size_t i = 0; i < replicas.count; i++) {
            load *server = &loads[replicas.items[i].server];
            server->segments++;
            for (measure m = BYTES; m < MEASURES; m++) {
                server->total[m] += amounts[m];
                server->largest[m] = SHUNT_MAX(server->largest[m], amounts[m]);
            }
        }
    }
}

/* Peers */

static const shunt_server_labels *labels_of(const shunt_state *state, uint32_t server)
{
    return shunt_server_get(state->servers, server)->labels;
}

/* Equal for the same tags in any order. */
static uint64_t hash_tags(const shunt_server_labels *labels)
{
    uint64_t sum = 0;
    for (size_t at = 0; at < labels->tags_size; at += strlen(labels->tags + at) + 1) {
        sum += shunt_hash(labels->tags + at, strlen(labels->tags + at));
    }
    return sum;
}

typedef struct peer {
    uint64_t tags;
    uint32_t rank, server; /* the rank is by name */
} peer;

static int compare_peers(const void *first, const void *second)
{
    const peer *a = first, *b = second;
    return a->tags != b->tags ? SHUNT_ORDER(a->tags, b->tags) : SHUNT_ORDER(a->rank, b->rank);
}

/* A server that is gone and holds nothing is only a config that was left behind. */
static size_t list_peers(shunt_exam *exam, const load *loads, peer *out)
{
    shunt_id_list all = shunt_exam_instances(exam, "");
    size_t count = 0;
    for (uint32_t rank = 0; rank < all.count; rank++) {
        uint32_t id = all.ids[rank];
        const shunt_server_labels *labels = labels_of(exam->state, id);
        if (labels != NULL && shunt_instance_is_server(shunt_names_get(exam->state->server_names, id)) &&
            (loads[id].segments > 0 || shunt_why_not_serving(exam->state, id) == NULL)) {
            out[count++] = (peer){hash_tags(labels), rank, id};
        }
    }
    qsort(out, count, sizeof *out, compare_peers);
    return count;
}

/* Findings */

typedef struct skew {
    uint32_t heavy, light;
    measure by;
} skew;

static bool find_skew(const load *loads, const peer *peers, size_t count, skew *out)
{
    for (measure m = BYTES; m < MEASURES; m++) {
        *out = (skew){peers[0].server, peers[0].server, m};
        for (size_t i = 1; i < count; i++) {
            uint64_t total = loads[peers[i].server].total[m];
            out->heavy = total > loads[out->heavy].total[m] ? peers[i].server : out->heavy;
            out->light = total < loads[out->light].total[m] ? peers[i].server : out->light;
        }
        uint64_t most = loads[out->heavy].total[m], least = loads[out->light].total[m];
        if (most / TIMES >= least && most - least > SEGMENTS_APART * loads[out->heavy].largest[m]) {
            return true;
        }
    }
    return false;
}

typedef struct lead {
    int64_t segments, amount;
} lead;

/* How much more of the table the heavy server has than the light one. */
static lead lead_in(const shunt_state *state, const shunt_table *table, skew s)
{
    lead sum = {0};
    for (uint32_t id = 1, limit = shunt_column_limit(table->segments); id < limit; id++) {
        const shunt_segment *row = shunt_segment_get(table->segments, id);
        shunt_segment_size size = (row->flags & SHUNT_SEGMENT_HAS_METADATA) != 0
                                      ? shunt_segment_size_get(table->sizes, id)
                                      : (shunt_segment_size){0};
        shunt_replicas replicas = shunt_replicas_get(state->replica_maps, row->ideal);
        for (size_t i = 0; i < replicas.count; i++) {
            int sign = (replicas.items[i].server == s.heavy) - (replicas.items[i].server == s.light);
            sum.segments += sign;
            sum.amount += sign * (int64_t)(s.by == BYTES ? size.bytes : size.rows);
        }
    }
    return sum;
}

static void say_load(shunt_exam *exam, const load *l)
{
    shunt_exam_say_bytes(exam, l->total[BYTES]);
    shunt_advice_say(exam->advice, " and ");
    shunt_advice_say_count(exam->advice, l->total[ROWS], "row");
}

/* A rebalance evens out the numbers of a table's segments. Where those are even, only dealing them out anew can help.
 */
static void report(shunt_exam *exam, const load *loads, skew s)
{
    shunt_table_list uneven = {0}, heaviest = {0};
    const shunt_table *top = NULL;
    int64_t top_amount = 0;
    for (size_t i = 0; i < exam->table_count; i++) {
        const shunt_table *table = exam->healths[i]->table;
        bool is_there = table->config != NULL && shunt_table_segments_on(table, s.heavy) > 0;
        lead more = is_there ? lead_in(exam->state, table, s) : (lead){0};
        if (more.segments >= 2 && more.amount > 0) {
            shunt_exam_list_table(exam, &uneven, table);
        }
        top = more.amount > top_amount ? table : top;
        top_amount = SHUNT_MAX(top_amount, more.amount);
    }
    if (top == NULL) { /* it serves nothing just now, and has a finding for that */
        return;
    }
    shunt_exam_list_table(exam, &heaviest, top);
    shunt_advice_say(exam->advice, "It holds ");
    say_load(exam, &loads[s.heavy]);
    shunt_advice_say(exam->advice, ", while %s, with the same tags, holds ", shunt_server_name(exam->state, s.light));
    say_load(exam, &loads[s.light]);
    shunt_advice_say(exam->advice, ". Queries wait for the busiest server, and its disk fills first. ");
    if (uneven.count > 0) {
        shunt_advice_say(exam->advice, "It has more segments of ");
        shunt_exam_say_tables(exam, uneven);
        shunt_advice_say(exam->advice, ".");
    } else {
        shunt_advice_say(exam->advice,
                         "Its segments are larger, above all in %s. The command deals those out anew, but Pinot does "
                         "not weigh their sizes.",
                         top->name);
    }
    shunt_finding *finding =
        shunt_exam_add_for_instance(exam, SHUNT_FINDING_SKEW, s.heavy, uneven.count > 0 ? uneven : heaviest);
    finding->weight = loads[s.heavy].total[BYTES];
    shunt_cure(exam, finding,
               uneven.count > 0 ? SHUNT_CURE_REBALANCE : "<POST /tables/{table}/rebalance?type={type}&bootstrap=true>");
}

void shunt_examine_skew(shunt_exam *exam)
{
    load *loads = shunt_advice_scratch(exam->advice, exam->state->server_limit, sizeof *loads);
    peer *peers = shunt_advice_scratch(exam->advice, exam->state->server_limit, sizeof *peers);
    if (loads == NULL || peers == NULL) {
        return;
    }
    for (size_t i = 0; i < exam->table_count; i++) {
        add_table(exam->state, exam->healths[i]->table, loads);
    }
    size_t count = list_peers(exam, loads, peers);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && peers[end].tags == peers[first].tags) {
            end++;
        }
        skew found;
        if (find_skew(loads, peers + first, end - first, &found)) {
            report(exam, loads, found);
        }
    }
}
