#include "routing/report/answer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/array.h"
#include "common/json/writer.h"
#include "common/net/http_server.h"
#include "routing/advice/advice.h"
#include "routing/report/health.h"

typedef enum hole_kind { SEGMENTS, STATUS, LISTED_STATUS, SERVERS } hole_kind;

typedef struct shunt_answer_hole {
    size_t at; /* in the text */
    hole_kind kind;
    const shunt_table *table;
    shunt_id_list list;
    shunt_partition *owned; /* may be NULL */
} hole;

static bool add_hole(shunt_answer *answer, hole added)
{
    if (!SHUNT_RESERVE(answer->holes, answer->hole_capacity, answer->hole_count + 1)) {
        answer->text.failed = true;
        return false;
    }
    added.at = answer->text.len;
    answer->holes[answer->hole_count++] = added;
    return true;
}

static void write_what_if(const shunt_answer *answer, shunt_buf *out)
{
    if (answer->what_if != NULL) {
        shunt_json_raw(out, "whatIf", answer->what_if);
    }
}

void shunt_answer_what_if(shunt_answer *answer)
{
    write_what_if(answer, &answer->text);
}

void shunt_answer_segments(shunt_answer *answer, const shunt_table *table, shunt_id_list segments)
{
    add_hole(answer, (hole){.kind = SEGMENTS, .table = table, .list = segments});
}

static int compare_server_ids(const void *a, const void *b, void *snapshot)
{
    return shunt_str_compare_java(shunt_str_of(shunt_snapshot_server_name(snapshot, *(const uint32_t *)a)),
                                  shunt_str_of(shunt_snapshot_server_name(snapshot, *(const uint32_t *)b)));
}

static int compare_route_servers(const void *a, const void *b, void *snapshot)
{
    return compare_server_ids(&(*(const shunt_route_server *const *)a)->server,
                              &(*(const shunt_route_server *const *)b)->server, snapshot);
}

const shunt_route_server **shunt_sort_route_servers(const shunt_snapshot *snapshot, const shunt_route_table *route)
{
    const shunt_route_server **servers = calloc(route->server_count + 1, sizeof *servers);
    if (servers != NULL) {
        for (size_t i = 0; i < route->server_count; i++) {
            servers[i] = shunt_route_server_at(route, i);
        }
        qsort_r(servers, route->server_count, sizeof *servers, compare_route_servers, (void *)snapshot);
    }
    return servers;
}

void shunt_answer_servers(shunt_answer *answer, const shunt_route_table *route, bool with_optional)
{
    const shunt_route_server **servers = shunt_sort_route_servers(answer->snapshot, route);
    answer->text.failed |= servers == NULL;
    shunt_buf_putc(&answer->text, '{');
    for (size_t i = 0; servers != NULL && i < route->server_count; i++) {
        shunt_json_member(&answer->text,
                          shunt_str_of(shunt_snapshot_server_name(answer->snapshot, servers[i]->server)));
        shunt_buf_puts(&answer->text, with_optional ? "{\"segments\":" : "");
        shunt_answer_segments(answer, route->table, servers[i]->segments);
        if (with_optional) {
            shunt_json_key(&answer->text, "optionalSegments");
            shunt_answer_segments(answer, route->table, servers[i]->optional_segments);
            shunt_buf_putc(&answer->text, '}');
        }
    }
    shunt_buf_putc(&answer->text, '}');
    free(servers);
}

void shunt_write_staleness(shunt_buf *out, const shunt_table *table)
{
    shunt_table_state state = shunt_state_of(table);
    if (state.stale_path != NULL) {
        shunt_json_raw(out, "stale", "{");
        shunt_json_text(out, "path", state.stale_path);
        shunt_json_text(out, "cause", state.stale_cause);
        shunt_buf_putc(out, '}');
    }
}

void shunt_answer_route(shunt_answer *answer, const shunt_route *route)
{
    shunt_buf_putc(&answer->text, '{');
    shunt_answer_what_if(answer);
    shunt_json_raw(&answer->text, "tables", "{");
    for (size_t i = 0; i < shunt_route_table_count(route); i++) {
        const shunt_route_table *side = shunt_route_table_at(route, i);
        shunt_json_member(&answer->text, shunt_str_of(shunt_table_name(side->table)));
        shunt_buf_puts(&answer->text, "{\"servers\":");
        shunt_answer_servers(answer, side, true);
        shunt_json_key(&answer->text, "unavailableSegments");
        shunt_answer_segments(answer, side->table, side->unavailable_segments);
        shunt_buf_printf(&answer->text, ",\"numPrunedSegments\":%" PRIu32, side->pruned_count);
        shunt_write_staleness(&answer->text, side->table);
        shunt_buf_putc(&answer->text, '}');
    }
    shunt_buf_putc(&answer->text, '}');
    if (shunt_route_disabled_at(route, 0) != NULL) {
        shunt_json_raw(&answer->text, "disabledTables", "[");
        for (size_t i = 0; shunt_route_disabled_at(route, i) != NULL; i++) {
            shunt_json_text(&answer->text, NULL, shunt_table_name(shunt_route_disabled_at(route, i)));
        }
        shunt_buf_putc(&answer->text, ']');
    }
    shunt_buf_putc(&answer->text, '}');
}

void shunt_answer_status(shunt_answer *answer, const shunt_table *table)
{
    add_hole(answer, (hole){.kind = STATUS, .table = table});
}

void shunt_answer_all_statuses(shunt_answer *answer)
{
    shunt_buf_putc(&answer->text, '[');
    for (size_t i = 0; i < shunt_snapshot_table_count(answer->snapshot); i++) {
        shunt_buf_puts(&answer->text, i > 0 ? "," : "");
        add_hole(answer, (hole){.kind = LISTED_STATUS, .table = shunt_snapshot_table_at(answer->snapshot, i)});
    }
    shunt_buf_putc(&answer->text, ']');
}

shunt_status shunt_check_routed(const shunt_table *table, shunt_error *err)
{
    shunt_table_state state = shunt_state_of(table);
    if (state.routed) {
        return SHUNT_OK;
    }
    if (state.stale_path != NULL) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s has no routing: %s: %s", shunt_table_name(table),
                          state.stale_path, state.stale_cause);
    }
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s has no routing: it has no ideal state", shunt_table_name(table));
}

/* Adds a list of the partition's segments, and has the answer free the partition. */
static void add_owned(shunt_answer *answer, const shunt_table *table, shunt_partition *partition, shunt_id_list list)
{
    if (!add_hole(answer, (hole){.kind = SEGMENTS, .table = table, .list = list, .owned = partition})) {
        shunt_partition_free(partition);
    }
}

shunt_status shunt_answer_partitions(shunt_answer *answer, const shunt_table *table, shunt_error *err)
{
    shunt_partition *partition = NULL;
    shunt_status status = shunt_check_routed(table, err);
    if (status != SHUNT_OK ||
        (status = shunt_partition_new(answer->snapshot, table, SHUNT_PARTITION_INVALID, &partition, err)) != SHUNT_OK) {
        return status;
    }
    shunt_buf_puts(&answer->text, "{\"table\":");
    shunt_buf_json_string(&answer->text, shunt_str_of(shunt_table_name(table)));
    shunt_json_key(&answer->text, "invalidSegments");
    add_owned(answer, table, partition, partition->segments);
    shunt_buf_puts(&answer->text, ",\"partitions\":{");
    const char *comma = "";
    for (uint32_t id = 0, count = shunt_state_of(table).partition_count; id < count && status == SHUNT_OK; id++) {
        status = shunt_partition_new(answer->snapshot, table, id, &partition, err);
        if (status == SHUNT_OK && partition->replicated_segments.count == 0) {
            shunt_partition_free(partition);
        } else if (status == SHUNT_OK) {
            shunt_id_list servers = partition->servers;
            shunt_buf_printf(&answer->text, "%s\"%" PRIu32 "\":{\"segments\":", comma, id);
            add_owned(answer, table, partition, partition->replicated_segments);
            shunt_json_key(&answer->text, "fullyReplicatedServers");
            add_hole(answer, (hole){.kind = SERVERS, .list = servers});
            shunt_buf_putc(&answer->text, '}');
            comma = ",";
        }
    }
    shunt_buf_puts(&answer->text, "}}");
    return status;
}

static bool sort_servers(shunt_answer *answer)
{
    uint32_t limit = shunt_snapshot_server_limit(answer->snapshot);
    if (answer->servers == NULL && (answer->servers = calloc((size_t)limit + 1, sizeof *answer->servers)) != NULL) {
        for (uint32_t id = 1; id < limit; id++) {
            answer->servers[answer->server_count] = id;
            answer->server_count += shunt_snapshot_server_name(answer->snapshot, id) != NULL;
        }
        qsort_r(answer->servers, answer->server_count, sizeof *answer->servers, compare_server_ids,
                (void *)answer->snapshot);
    }
    return answer->servers != NULL;
}

void shunt_write_time_boundary(shunt_buf *out, const shunt_table_state *state)
{
    shunt_buf_putc(out, '{');
    shunt_json_text(out, "timeColumn", state->time_column);
    shunt_json_text(out, "timeValue", state->time_value);
    shunt_buf_putc(out, '}');
}

static void write_gauges(shunt_answer *answer, const shunt_table *table, const shunt_table_state *state, shunt_buf *out)
{
    const struct {
        const char *name;
        uint32_t value;
    } gauges[] = {{"percentOfReplicas", state->percent_of_replicas},
                  {"segmentsAtMinPercentOfReplicas", state->segments_at_min_percent},
                  {"segmentsWithoutRedundancy", state->segments_without_redundancy},
                  {"unavailableSegments", state->unavailable_segments}};
    for (size_t i = 0; i < SHUNT_COUNT(gauges); i++) {
        if (state->disabled) {
            shunt_buf_printf(out, ",\"%s\":null", gauges[i].name);
        } else {
            shunt_buf_printf(out, ",\"%s\":%" PRIu32, gauges[i].name, gauges[i].value);
        }
    }
    out->failed |= !sort_servers(answer);
    shunt_buf_puts(out, ",\"servingInstances\":[");
    for (size_t i = 0; i < answer->server_count; i++) {
        if (shunt_table_segments_on(table, answer->servers[i]) > 0) {
            shunt_json_text(out, NULL, shunt_snapshot_server_name(answer->snapshot, answer->servers[i]));
        }
    }
    shunt_buf_puts(out, "],\"timeBoundary\":");
    if (state->time_value == NULL) {
        shunt_buf_puts(out, "null");
    } else {
        shunt_write_time_boundary(out, state);
    }
    shunt_buf_printf(out, ",\"segments\":%" PRIu32 ",\"newSegments\":%" PRIu32 ",\"disabled\":%s", state->segments,
                     state->new_segments, state->disabled ? "true" : "false");
}

static void write_verdict(shunt_answer *answer, const shunt_table *table, shunt_buf *out)
{
    const shunt_table_health *health;
    if ((answer->advice == NULL && shunt_advice_new(&answer->advice, NULL) != SHUNT_OK) ||
        shunt_check_health(answer->advice, answer->snapshot, table, answer->evidence, &health, NULL) != SHUNT_OK) {
        out->failed = true;
        return;
    }
    shunt_write_health(out, health);
    shunt_advice_reset(answer->advice);
}

static void write_status(shunt_answer *answer, const hole *status, shunt_buf *out)
{
    const shunt_table *table = status->table;
    shunt_table_state state = shunt_state_of(table);
    shunt_error err;
    shunt_buf_puts(out, "{\"table\":");
    shunt_buf_json_string(out, shunt_str_of(shunt_table_name(table)));
    if (shunt_check_routed(table, &err) == SHUNT_OK) {
        write_gauges(answer, table, &state, out);
    } else {
        shunt_json_text(out, "error", err.message);
    }
    write_verdict(answer, table, out);
    shunt_write_staleness(out, table);
    if (status->kind == STATUS) {
        write_what_if(answer, out);
    }
    shunt_buf_putc(out, '}');
}

static void sift_down(shunt_str *heap, size_t count, size_t at)
{
    shunt_str sinking = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && shunt_str_compare_java(heap[child + 1], heap[child]) < 0;
        if (shunt_str_compare_java(sinking, heap[child]) <= 0) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

/* A heap is made in linear time, and spreads the rest of the sorting over the pieces. */
static void open_list(shunt_answer *answer, const hole *list, shunt_buf *out)
{
    size_t count = list->list.count;
    if (!SHUNT_RESERVE(answer->heap, answer->heap_capacity, count)) {
        out->failed = true;
        return;
    }
    for (size_t i = count; i-- > 0;) {
        uint32_t id = list->list.ids[i];
        answer->heap[i] = shunt_str_of(list->kind == SERVERS ? shunt_snapshot_server_name(answer->snapshot, id)
                                                             : shunt_table_segment_name(list->table, id));
        sift_down(answer->heap, count, i);
    }
    answer->heap_count = count;
    shunt_buf_puts(out, count > 0 ? "[" : "[]");
}

static void write_next_name(shunt_answer *answer, shunt_buf *out)
{
    shunt_buf_json_string(out, answer->heap[0]);
    answer->heap[0] = answer->heap[--answer->heap_count];
    sift_down(answer->heap, answer->heap_count, 0);
    shunt_buf_putc(out, answer->heap_count > 0 ? ',' : ']');
}

size_t shunt_answer_bytes(const shunt_answer *answer)
{
    size_t ids = 0;
    size_t longest = 0;
    for (size_t i = 0; i < answer->hole_count; i++) {
        ids += answer->holes[i].list.count;
        longest = SHUNT_MAX(longest, answer->holes[i].list.count);
    }
    return answer->text.capacity + answer->hole_capacity * sizeof(hole) + ids * sizeof(uint32_t) +
           longest * sizeof *answer->heap;
}

bool shunt_answer_write(shunt_answer *answer, shunt_buf *out)
{
    out->failed |= answer->text.failed;
    for (size_t enough = out->len + SHUNT_HTTP_PIECE_BYTES; out->len < enough && !out->failed;) {
        const hole *next = answer->holes_written < answer->hole_count ? &answer->holes[answer->holes_written] : NULL;
        size_t literal = (next != NULL ? next->at : answer->text.len) - answer->text_written;
        if (answer->heap_count > 0) {
            write_next_name(answer, out);
        } else if (literal > 0) {
            literal = SHUNT_MIN(literal, (size_t)SHUNT_HTTP_PIECE_BYTES);
            shunt_buf_append(out, answer->text.data + answer->text_written, literal);
            answer->text_written += literal;
        } else if (next == NULL) {
            return false;
        } else if (answer->holes_written++, next->kind == STATUS || next->kind == LISTED_STATUS) {
            write_status(answer, next, out);
        } else {
            open_list(answer, next, out);
        }
    }
    return !out->failed;
}

shunt_status shunt_answer_print(shunt_answer *answer, FILE *out, shunt_error *err)
{
    shunt_buf piece = {0};
    shunt_buf_putc(&answer->text, '\n');
    for (bool more = true; more && !ferror(out);) {
        shunt_buf_clear(&piece);
        more = shunt_answer_write(answer, &piece);
        fwrite(shunt_buf_str(&piece).ptr, 1, piece.len, out);
    }
    shunt_status status = piece.failed ? shunt_fail_memory(err) : SHUNT_OK;
    shunt_buf_fini(&piece);
    shunt_answer_fini(answer);
    return status;
}

void shunt_answer_fini(shunt_answer *answer)
{
    for (size_t i = 0; i < answer->hole_count; i++) {
        shunt_partition_free(answer->holes[i].owned);
    }
    shunt_buf_fini(&answer->text);
    free(answer->holes);
    free(answer->servers);
    free(answer->heap);
    shunt_advice_free(answer->advice);
    *answer = (shunt_answer){.snapshot = answer->snapshot, .evidence = answer->evidence, .what_if = answer->what_if};
}
