#include "routing/compare/picks.h"

#include <jansson.h>

#include "routing/limits.h"

/* A multi-stage table falls back from a broken replica group to the next, so a few ids in a row can pick alike. That
 * patience is cheap here, but not against a broker. */
enum { OWN_PATIENCE = 4, MAX_OWN_ANSWERS = 1024 };

static void *find_or_add(shunt_picks *picks, shunt_map *map, const char *name, size_t size)
{
    void *value = shunt_map_get(map, shunt_str_of(name));
    if (value != NULL) {
        return value;
    }
    shunt_str key = shunt_arena_copy(&picks->arena, shunt_str_of(name));
    value = size > 0 ? shunt_arena_alloc(&picks->arena, 1, size) : (void *)key.ptr;
    return key.ptr != NULL && value != NULL && shunt_map_put(map, key, value) ? value : NULL;
}

/* False if memory ran out. */
static bool add_pick(shunt_picks *picks, const char *segment_name, const char *server_name, bool optional)
{
    shunt_picked_segment *segment = find_or_add(picks, &picks->segments, segment_name, sizeof *segment);
    const char *server = find_or_add(picks, &picks->servers, server_name, 0);
    if (segment == NULL || server == NULL) {
        return false;
    }
    segment->twice |= segment->last_answer == picks->answers;
    segment->required_in += !optional && segment->last_answer != picks->answers;
    segment->last_answer = picks->answers;
    for (const shunt_pick *pick = segment->picks; pick != NULL; pick = pick->next) {
        if (pick->server == server && pick->optional == optional) {
            return true;
        }
    }
    shunt_pick *pick = shunt_arena_alloc(&picks->arena, 1, sizeof *pick);
    if (pick != NULL) {
        *pick = (shunt_pick){segment->picks, server, optional};
        segment->picks = pick;
        picks->pick_count++;
        picks->varied |= picks->answers > 1;
    }
    return pick != NULL;
}

static bool add_route(shunt_picks *picks, const shunt_snapshot *snapshot, const shunt_route_table *route)
{
    bool added = true;
    for (size_t i = 0; i < route->server_count; i++) {
        const shunt_route_server *server = shunt_route_server_at(route, i);
        const char *name = shunt_snapshot_server_name(snapshot, server->server);
        for (int optional = 0; optional <= 1; optional++) {
            shunt_id_list list = optional ? server->optional_segments : server->segments;
            for (size_t j = 0; j < list.count && added; j++) {
                added = add_pick(picks, shunt_table_segment_name(route->table, list.ids[j]), name, optional);
            }
        }
    }
    for (size_t i = 0; i < route->unavailable_segments.count && added; i++) {
        const char *name = shunt_table_segment_name(route->table, route->unavailable_segments.ids[i]);
        shunt_picked_segment *segment = find_or_add(picks, &picks->segments, name, sizeof *segment);
        added = segment != NULL;
        if (added) {
            segment->unavailable = true;
        }
    }
    return added;
}

shunt_status shunt_picks_of_snapshot(shunt_picks *picks, const shunt_snapshot *snapshot, const shunt_table *table,
                                     const char *sql, int64_t now_ms, shunt_error *err)
{
    shunt_route *route = NULL;
    shunt_status status = shunt_route_new(&route, err);
    for (int alike = 0; status == SHUNT_OK && alike < OWN_PATIENCE && picks->answers < MAX_OWN_ANSWERS;) {
        shunt_route_options options = {
            .size = sizeof options, .request_id = picks->answers++, .now_ms = now_ms, .as_debug_route = true};
        uint64_t before = picks->pick_count;
        status = sql != NULL ? shunt_route_sql(route, snapshot, sql, strlen(sql), &options, err)
                             : shunt_route_whole_table(route, snapshot, table, &options, err);
        if (status == SHUNT_OK && shunt_route_table_count(route) > 0 &&
            !add_route(picks, snapshot, shunt_route_table_at(route, 0))) {
            status = shunt_fail_memory(err);
        }
        alike = picks->pick_count == before ? alike + 1 : 0;
    }
    shunt_route_free(route);
    return status;
}

static shunt_status ask(shunt_http_client *broker, const char *path, const char *argument, json_t **out,
                        shunt_error *err)
{
    shunt_buf body = {0};
    int code = 0;
    shunt_status status = shunt_http_client_get(broker, path, argument, &code, &body, err);
    *out = status == SHUNT_OK ? json_loadb(shunt_buf_str(&body).ptr, body.len, 0, NULL) : NULL;
    shunt_buf_fini(&body);
    if (status != SHUNT_OK || (code == 200 && json_is_object(*out))) {
        return status;
    }
    const char *said = json_string_value(json_object_get(*out, "error"));
    if (code == 404 && said != NULL && strstr(said, "Cannot find") != NULL) {
        status = shunt_fail(err, SHUNT_ERR_NOT_FOUND, "%s", said);
    } else if (code == 500 && said != NULL) {
        status = shunt_fail(err, SHUNT_ERR_INVALID, "%s", said);
    } else if (code == 401 || code == 403) {
        status = shunt_fail(err, SHUNT_ERR_DENIED, "the broker refuses %s%.100s with status %d; check --auth-file",
                            path, argument, code);
    } else {
        status = shunt_fail(err, SHUNT_ERR_UNAVAILABLE,
                            "%s%.100s has status %d, and no broker's answer; is the URL that of a Pinot broker?", path,
                            argument, code);
    }
    json_decref(*out);
    *out = NULL;
    return status;
}

static shunt_status add_answer(shunt_picks *picks, json_t *servers, shunt_error *err)
{
    static const char *const lists[] = {"segments", "optionalSegments"};
    bool valid = json_is_object(servers);
    const char *server = NULL;
    json_t *both = NULL;
    json_object_foreach(servers, server, both)
    {
        valid &= json_is_array(json_object_get(both, lists[0]));
        for (size_t optional = 0; optional < SHUNT_COUNT(lists); optional++) {
            const json_t *list = json_object_get(both, lists[optional]);
            for (size_t i = 0; valid && i < json_array_size(list); i++) {
                const char *segment = json_string_value(json_array_get(list, i));
                valid = segment != NULL;
                if (valid && !add_pick(picks, segment, server, optional)) {
                    return shunt_fail_memory(err);
                }
            }
        }
    }
    return valid ? SHUNT_OK
                 : shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the broker's routing table is not in Pinot's form");
}

shunt_status shunt_picks_of_broker(shunt_picks *picks, shunt_http_client *broker, const char *table, const char *sql,
                                   shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    uint64_t before = 0;
    do {
        json_t *answer = NULL;
        before = picks->pick_count;
        picks->answers++;
        status = sql != NULL ? ask(broker, "/debug/routingTableWithOptionalSegments/sql?query=", sql, &answer, err)
                             : ask(broker, "/debug/routingTableWithOptionalSegments/", table, &answer, err);
        if (status == SHUNT_OK) {
            status = add_answer(picks, sql != NULL ? answer : json_object_get(answer, table), err);
        }
        json_decref(answer);
    } while (status == SHUNT_OK && picks->pick_count > before && picks->answers < SHUNT_MAX_BROKER_ANSWERS);
    return status;
}

shunt_status shunt_boundary_of_broker(shunt_http_client *broker, const char *table, shunt_buf *value, shunt_error *err)
{
    json_t *answer = NULL;
    shunt_status status = ask(broker, "/debug/timeBoundary/", table, &answer, err);
    const char *text = json_string_value(json_object_get(answer, "timeValue"));
    shunt_buf_puts(value, text != NULL ? text : "");
    json_decref(answer);
    if (value->failed) {
        return shunt_fail_memory(err);
    }
    return status == SHUNT_ERR_NOT_FOUND ? SHUNT_OK : status;
}

bool shunt_picked_as_required(const shunt_picked_segment *segment, const char *server)
{
    for (const shunt_pick *pick = segment != NULL ? segment->picks : NULL; pick != NULL; pick = pick->next) {
        if (!pick->optional && strcmp(pick->server, server) == 0) {
            return true;
        }
    }
    return false;
}

void shunt_picks_fini(shunt_picks *picks)
{
    shunt_map_fini(&picks->segments);
    shunt_map_fini(&picks->servers);
    shunt_arena_fini(&picks->arena);
}
