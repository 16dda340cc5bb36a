/* The hot paths, once each, for Callgrind to count. instructions.py runs it. */
#include <stdio.h>
#include <stdlib.h>
#include <valgrind/callgrind.h>

#include "common/base/array.h"
#include "demo/sample/cluster.h"
#include "shunt/event.h"
#include "shunt/route.h"

enum { SEGMENTS = 12800, ROWS = 1000, NAMES = 100, NAME_BYTES = 4 + 8 };

static shunt_error err;

static void must(shunt_status status)
{
    if (status != SHUNT_OK) {
        fprintf(stderr, "instructions: %s\n", err.message);
        exit(1);
    }
}

static void start_counting(void)
{
    CALLGRIND_ZERO_STATS;
}

static void stop_counting(const char *name)
{
    CALLGRIND_DUMP_STATS_AT(name);
}

static void count_change(const char *name, shunt_router *router, const shunt_sample_cluster *cluster, bool ideal)
{
    shunt_sample_znode znode = {0};
    (ideal ? shunt_sample_ideal_state : shunt_sample_external_view)(cluster, false, &znode);
    start_counting();
    must(shunt_sample_put(router, &znode, &err));
    must(shunt_router_commit(router, shunt_sample_now(cluster), &err));
    stop_counting(name);
    shunt_buf_fini(&znode.bytes);
}

static void count_query(const char *name, shunt_router *router, const char *sql)
{
    const shunt_snapshot *snapshot;
    shunt_route *route;
    shunt_route_options options = {.size = sizeof options};
    must(shunt_snapshot_acquire(router, &snapshot, &err));
    must(shunt_route_new(&route, &err));
    must(shunt_route_sql(route, snapshot, sql, strlen(sql), &options, &err));
    start_counting();
    must(shunt_route_sql(route, snapshot, sql, strlen(sql), &options, &err));
    stop_counting(name);
    shunt_route_free(route);
    shunt_snapshot_release(snapshot);
}

static void count_routing(void)
{
    shunt_sample_cluster cluster = shunt_sample_large(SEGMENTS);
    shunt_router *router;
    must(shunt_router_new(&router, &err));
    must(shunt_sample_write_all(&cluster, shunt_sample_put, router, &err));
    start_counting();
    must(shunt_router_commit(router, shunt_sample_now(&cluster), &err));
    stop_counting("first commit");

    count_query("pruned query", router,
                "SELECT COUNT(*) FROM events WHERE memberId = 42 AND epochDay BETWEEN 18005 AND 18014");
    count_query("query on the key", router, "SELECT COUNT(*) FROM events WHERE memberId = 42");
    count_query("unpruned query", router, "SELECT COUNT(*) FROM events_OFFLINE");
    count_query("hybrid query", router, "SELECT COUNT(*) FROM events");

    cluster.lagging_segment = SEGMENTS / 2;
    count_change("replica changed", router, &cluster, false);
    cluster.stopped_server = 1;
    count_change("server down", router, &cluster, false);
    cluster.segments++;
    count_change("segment added", router, &cluster, true);
    shunt_router_free(router);
}

/* Row r has the same names as the first, from its (r * shift)th on and round again. */
static void count_union(const char *name, size_t shift)
{
    static char rows[ROWS][NAMES * NAME_BYTES + 1];
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t i = 0; i < NAMES; i++) {
            snprintf(&rows[row][i * NAME_BYTES], NAME_BYTES + 1, "%c%c%c%csensor%02zu", 0, 0, 0, NAME_BYTES - 4,
                     (i + row * shift) % NAMES);
        }
    }
    shunt_event *event;
    must(shunt_event_new(&event, &err));
    for (int round = 0; round < 2; round++) { /* the first warms it */
        start_counting();
        shunt_event_reset(event);
        for (size_t row = 0; row < ROWS; row++) {
            shunt_name_list names = {rows[row], sizeof rows[row] - 1};
            must(shunt_event_add(event, "root.site.device", strlen("root.site.device"), names, &err));
        }
        must(shunt_event_finish(event, &err));
    }
    stop_counting(name);
    shunt_event_free(event);
}

int main(void)
{
    count_routing();
    count_union("union of equal rows", 0);
    count_union("union of reordered rows", 1);
    return 0;
}
