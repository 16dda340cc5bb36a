/* Follows a table of three segments on two servers, and routes a query before and after a server loses its replicas.
 *
 *     cc route.c $(pkg-config --cflags --libs shunt) -o route && ./route
 *
 * The znodes are written out here. A real program puts the bytes that ZooKeeper gives it, gzipped or not. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <shunt/route.h>

#define NOW_MS INT64_C(1700000000000)

#define ASSIGNMENT(replicas)                                                                                           \
    "{\"id\":\"events_OFFLINE\",\"mapFields\":{\"s0\":" replicas ",\"s1\":" replicas ",\"s2\":" replicas "}}"
#define ON_BOTH "{\"Server_a_8098\":\"ONLINE\",\"Server_b_8098\":\"ONLINE\"}"
#define ON_B "{\"Server_b_8098\":\"ONLINE\"}"

#define SEGMENT_OF_DAY(day)                                                                                            \
    "{\"simpleFields\":{\"segment.time.unit\":\"DAYS\",\"segment.start.time\":\"" day "\",\"segment.end.time\":\"" day \
    "\"}}"

static const struct {
    const char *path, *json;
} cluster[] = {
    {"CONFIGS/PARTICIPANT/Server_a_8098", "{\"simpleFields\":{\"HELIX_ENABLED\":\"true\"}}"},
    {"CONFIGS/PARTICIPANT/Server_b_8098", "{\"simpleFields\":{\"HELIX_ENABLED\":\"true\"}}"},
    {"PROPERTYSTORE/CONFIGS/TABLE/events_OFFLINE",
     "{\"id\":\"events_OFFLINE\",\"simpleFields\":{\"tableName\":\"events_OFFLINE\",\"tableType\":\"OFFLINE\","
     "\"segmentsConfig\":\"{\\\"timeColumnName\\\":\\\"epochDay\\\"}\","
     "\"routing\":\"{\\\"segmentPrunerTypes\\\":[\\\"time\\\"]}\","
     "\"tenants\":\"{}\",\"tableIndexConfig\":\"{}\",\"metadata\":\"{}\"}}"},
    {"PROPERTYSTORE/SCHEMAS/events",
     "{\"id\":\"events\",\"simpleFields\":{\"schemaJSON\":\"{\\\"schemaName\\\":\\\"events\\\","
     "\\\"dateTimeFieldSpecs\\\":[{\\\"name\\\":\\\"epochDay\\\",\\\"dataType\\\":\\\"INT\\\","
     "\\\"format\\\":\\\"1:DAYS:EPOCH\\\",\\\"granularity\\\":\\\"1:DAYS\\\"}]}\"}}"},
    {"PROPERTYSTORE/SEGMENTS/events_OFFLINE/s0", SEGMENT_OF_DAY("19000")},
    {"PROPERTYSTORE/SEGMENTS/events_OFFLINE/s1", SEGMENT_OF_DAY("19001")},
    {"PROPERTYSTORE/SEGMENTS/events_OFFLINE/s2", SEGMENT_OF_DAY("19002")},
    {"IDEALSTATES/events_OFFLINE", ASSIGNMENT(ON_BOTH)},
    {"EXTERNALVIEW/events_OFFLINE", ASSIGNMENT(ON_BOTH)},
};

static void check(shunt_status status, const shunt_error *err)
{
    if (status != SHUNT_OK) {
        fprintf(stderr, "route: %s\n", err->message);
        exit(EXIT_FAILURE);
    }
}

static void print_table(const shunt_snapshot *snapshot, const shunt_route_table *routed)
{
    printf("%s: %u pruned, %zu unavailable\n", shunt_table_name(routed->table), (unsigned)routed->pruned_count,
           routed->unavailable_segments.count);
    for (size_t i = 0; i < routed->server_count; i++) {
        const shunt_route_server *to = shunt_route_server_at(routed, i);
        printf("  %s:", shunt_snapshot_server_name(snapshot, to->server));
        for (size_t j = 0; j < to->segments.count; j++) {
            printf(" %s", shunt_table_segment_name(routed->table, to->segments.ids[j]));
        }
        putchar('\n');
    }
}

/* Any thread may do this, with a route of its own, while another puts and commits. */
static void ask(shunt_router *router, shunt_route *route, const char *sql)
{
    shunt_error err;
    const shunt_snapshot *snapshot;
    shunt_route_options options = {.size = sizeof options, .now_ms = NOW_MS};
    check(shunt_snapshot_acquire(router, &snapshot, &err), &err);
    check(shunt_route_sql(route, snapshot, sql, strlen(sql), &options, &err), &err);
    for (size_t i = 0; i < shunt_route_table_count(route); i++) {
        print_table(snapshot, shunt_route_table_at(route, i));
    }
    shunt_snapshot_release(snapshot);
}

int main(int argc, char **argv)
{
    const char *sql = argc > 1 ? argv[1] : "SELECT COUNT(*) FROM events WHERE epochDay > 19000";
    shunt_error err;
    shunt_router *router;
    shunt_route *route;
    check(shunt_router_new(&router, &err), &err);
    check(shunt_route_new(&route, &err), &err);

    for (size_t i = 0; i < sizeof cluster / sizeof cluster[0]; i++) {
        check(shunt_router_put(router, cluster[i].path, cluster[i].json, strlen(cluster[i].json), &err), &err);
    }
    check(shunt_router_commit(router, NOW_MS, &err), &err);
    ask(router, route, sql);

    puts("Server_a_8098 stops");
    const char *view = ASSIGNMENT(ON_B);
    check(shunt_router_put(router, "EXTERNALVIEW/events_OFFLINE", view, strlen(view), &err), &err);
    check(shunt_router_commit(router, NOW_MS, &err), &err);
    ask(router, route, sql);

    shunt_route_free(route);
    shunt_router_free(router);
    return EXIT_SUCCESS;
}
