#include "routing/offsets/race.h"

#include <jansson.h>
#include <stdlib.h>

static bool add_racers(shunt_race *race, const shunt_evidence *evidence, uint32_t segment)
{
    const shunt_segment *row = shunt_segment_get(race->table->segments, segment);
    for (shunt_replica_walk walk = shunt_replica_walk_over(race->state->replica_maps, row->ideal, row->external);
         shunt_replica_walk_next(&walk);) {
        bool consumes = walk.wanted == SHUNT_STATE_CONSUMING ||
                        (walk.wanted == SHUNT_STATE_ONLINE && walk.reported == SHUNT_STATE_CONSUMING);
        if (!consumes || !shunt_is_alive(race->state, walk.server)) {
            continue;
        }
        if (!SHUNT_RESERVE(race->racers, race->capacity, race->count + 1)) {
            return false;
        }
        race->racers[race->count++] =
            (shunt_racer){.segment = segment,
                          .server = walk.server,
                          .is_settled = shunt_ms_to_settle(race->state, evidence, walk.server) == 0,
                          .standing = SHUNT_RACE_UNKNOWN,
                          .peer_mark = -1,
                          .stream_mark = -1};
    }
    return true;
}

/* Whether a replica still consumes a segment that another has committed. */
static bool has_stragglers(const shunt_state *state, const shunt_view *view)
{
    for (uint32_t id = 1; id <= view->highest_placement; id++) {
        const shunt_placement *placement = shunt_placement_get(view, id);
        if (placement->segments > 0 &&
            shunt_replicas_have(shunt_replicas_get(state->replica_maps, placement->external), SHUNT_STATE_CONSUMING) &&
            !shunt_replicas_have(shunt_replicas_get(state->replica_maps, placement->ideal), SHUNT_STATE_CONSUMING)) {
            return true;
        }
    }
    return false;
}

bool shunt_race_init(shunt_race *race, const shunt_state *state, const shunt_table *table,
                     const shunt_evidence *evidence)
{
    *race = (shunt_race){.state = state, .table = table};
    bool ok = true;
    if (has_stragglers(state, &table->views[0])) {
        for (uint32_t id = 1, limit = shunt_column_limit(table->segments); ok && id < limit; id++) {
            ok = add_racers(race, evidence, id);
        }
        return ok;
    }
    for (uint32_t rank = 0, id; ok && (id = shunt_tree_at(table->open, rank)) != 0; rank++) {
        ok = add_racers(race, evidence, id);
    }
    return ok;
}

/* Reading an answer */

/* A map from the stream's partition to its offset. -1 unless there is just one, and it is a number, as Kafka's are. */
static int64_t sole_offset(json_t *map)
{
    int64_t offset;
    const char *text = json_string_value(json_object_iter_value(json_object_iter(map)));
    return json_object_size(map) == 1 && shunt_str_to_i64(shunt_str_of(text), &offset) && offset >= 0 ? offset : -1;
}

static void read_offsets(const shunt_race *race, json_t *segments, shunt_racer *racer)
{
    json_t *replicas = json_object_get(segments, shunt_table_segment_name(race->table, racer->segment));
    racer->offset = racer->stream_end = -1;
    for (size_t i = 0; i < json_array_size(replicas); i++) {
        json_t *replica = json_array_get(replicas, i);
        const char *server = json_string_value(json_object_get(replica, "serverName"));
        if (server != NULL && strcmp(server, shunt_server_name(race->state, racer->server)) == 0) {
            json_t *offsets = json_object_get(replica, "partitionOffsetInfo");
            json_t *current = json_object_get(offsets, "currentOffsetsMap");
            racer->offset = sole_offset(current != NULL ? current : json_object_get(replica, "partitionToOffsetMap"));
            racer->stream_end = sole_offset(json_object_get(offsets, "latestUpstreamOffsetMap"));
        }
    }
}

/* Judging */

static void set_marks(shunt_racer *racer, const shunt_racer *first, const shunt_racer *end)
{
    bool has_settled_peer = false;
    int64_t stream_end = -1;
    for (const shunt_racer *other = first; other < end; other++) {
        stream_end = SHUNT_MAX(stream_end, other->stream_end);
        if (other != racer && other->offset >= 0) {
            racer->peer_mark = SHUNT_MAX(racer->peer_mark, other->offset);
            has_settled_peer |= other->is_settled;
        }
    }
    racer->stream_mark = has_settled_peer ? racer->peer_mark : stream_end;
}

static void judge(const shunt_race *race, shunt_racer *racer)
{
    const shunt_segment *row = shunt_segment_get(race->table->segments, racer->segment);
    if (racer->offset < 0) { /* it may have committed the segment since the last answer */
        racer->standing = racer->standing == SHUNT_RACE_CAUGHT_UP ? racer->standing : SHUNT_RACE_UNKNOWN;
    } else if (racer->offset < racer->peer_mark) {
        racer->standing = SHUNT_RACE_BEHIND;
    } else if (racer->stream_mark < 0 || !shunt_segment_is_open(race->state->replica_maps, row)) {
        racer->standing = SHUNT_RACE_UNKNOWN;
    } else {
        racer->standing = racer->offset < racer->stream_mark ? SHUNT_RACE_SHORT_OF_STREAM : SHUNT_RACE_CAUGHT_UP;
    }
}

static void judge_segment(const shunt_race *race, shunt_racer *first, const shunt_racer *end)
{
    for (shunt_racer *racer = first; racer < end; racer++) {
        if (racer->peer_mark < 0 && racer->stream_mark < 0) {
            set_marks(racer, first, end);
        }
        judge(race, racer);
    }
}

shunt_status shunt_race_take(shunt_race *race, shunt_str answer, shunt_error *err)
{
    json_t *root = answer.len <= SHUNT_MAX_OFFSETS_BYTES
                       ? json_loadb(answer.ptr, answer.len, JSON_DECODE_INT_AS_REAL, NULL)
                       : NULL;
    json_t *segments = json_object_get(root, "_segmentToConsumingInfoMap");
    bool is_answer = json_is_object(segments);
    bool has_offsets = false;
    for (size_t i = 0; is_answer && i < race->count; i++) {
        read_offsets(race, segments, &race->racers[i]);
        has_offsets |= race->racers[i].offset >= 0;
    }
    json_decref(root);
    if (!is_answer) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "its answer for %s is not a list of consuming segments",
                          race->table->name);
    }
    for (size_t first = 0, end = 0; first < race->count; first = end) {
        while (end < race->count && race->racers[end].segment == race->racers[first].segment) {
            end++;
        }
        judge_segment(race, race->racers + first, race->racers + end);
    }
    return has_offsets
               ? SHUNT_OK
               : shunt_fail(err, SHUNT_ERR_NOT_FOUND, "no server gave it a numeric offset for %s", race->table->name);
}

bool shunt_race_is_open(const shunt_race *race)
{
    for (size_t i = 0; i < race->count; i++) {
        if (race->racers[i].standing > SHUNT_RACE_UNKNOWN) {
            return true;
        }
    }
    return false;
}

void shunt_race_standings(const shunt_race *race, uint8_t *by_server)
{
    for (size_t i = 0; i < race->count; i++) {
        const shunt_racer *racer = &race->racers[i];
        by_server[racer->server] = (uint8_t)SHUNT_MAX(by_server[racer->server], racer->standing);
    }
}

void shunt_race_fini(shunt_race *race)
{
    free(race->racers);
    *race = (shunt_race){0};
}
