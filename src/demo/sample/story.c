#include "demo/sample/story.h"

#include <stdio.h>

enum { SERVERS = 12, POOL_SIZE = SERVERS / SHUNT_SAMPLE_REPLICAS, NAME_SIZE = 160 };

static const struct {
    const char *name, *selector;
    uint32_t partitions, days;
} tables[] = {
    {"orders", "strictReplicaGroup", 8, 90}, {"clicks", "replicaGroup", 16, 60}, {"payments", "replicaGroup", 4, 45},
    {"sessions", "balanced", 3, 30},         {"inventory", "balanced", 1, 90},   {"searches", "replicaGroup", 2, 14},
};

/* Servers and segments are each a number plus one, or 0 for none. The segments are those of the first table. */
typedef struct scene {
    const char *caption;
    uint32_t stopped_server, leaving_server;
    uint32_t failed_segment, lagging_segment;
} scene;

static const scene scenes[] = {
    {"Server 006 is down, and no server can load one segment of orders: strict routing takes out 179 more",
     .stopped_server = 7, .failed_segment = 418},
    {"Server 006 is back", .failed_segment = 418},
    {"The segment is uploaded again, and one of its replicas is still loading", .lagging_segment = 418},
    {.caption = "All is well"},
    {"Server 003 begins to shut down", .leaving_server = 4},
    {"Server 007 crashes meanwhile, and their segments are down to one replica", .leaving_server = 4,
     .stopped_server = 8},
    {"Server 003 is back", .stopped_server = 8},
    {.caption = "All is well again"},
};

const char *shunt_story_caption(uint64_t number)
{
    return scenes[number % SHUNT_COUNT(scenes)].caption;
}

static shunt_status write_servers(const scene *now, shunt_sample_writer write, void *context, shunt_error *err)
{
    shunt_sample_znode znode = {0};
    shunt_status status = SHUNT_OK;
    for (uint32_t server = 0; status == SHUNT_OK && server < SERVERS; server++) {
        char name[NAME_SIZE];
        shunt_sample_server_name(&(shunt_sample_cluster){.domain = ""}, server, name, sizeof name);
        snprintf(znode.path, sizeof znode.path, "CONFIGS/PARTICIPANT/%s", name);
        shunt_buf_clear(&znode.bytes);
        shunt_buf_printf(&znode.bytes,
                         "{\"id\":\"%s\",\"simpleFields\":{\"shutdownInProgress\":\"%s\"},"
                         "\"mapFields\":{\"pool\":{\"DefaultTenant_OFFLINE\":\"%u\"}},"
                         "\"listFields\":{\"TAG_LIST\":[\"DefaultTenant_OFFLINE\"]}}",
                         name, server + 1 == now->leaving_server ? "true" : "false", server / POOL_SIZE);
        status = znode.bytes.failed ? shunt_fail_memory(err) : write(context, &znode, err);
    }
    shunt_buf_fini(&znode.bytes);
    return status;
}

shunt_status shunt_story_write(uint64_t number, shunt_sample_writer write, void *context, shunt_error *err)
{
    const scene *now = &scenes[number % SHUNT_COUNT(scenes)];
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; status == SHUNT_OK && i < SHUNT_COUNT(tables); i++) {
        shunt_sample_cluster table = {.table = tables[i].name,
                                      .selector = tables[i].selector,
                                      .domain = "",
                                      .segments = tables[i].partitions * tables[i].days,
                                      .partitions = tables[i].partitions,
                                      .servers = SERVERS,
                                      .lagging_segment = i == 0 ? now->lagging_segment : 0,
                                      .failed_segment = i == 0 ? now->failed_segment : 0,
                                      .stopped_server = now->stopped_server};
        status = shunt_sample_write_all(&table, write, context, err);
    }
    /* Last, because each table also writes plain instance configs. */
    if (status != SHUNT_OK) {
        return status;
    }
    return write_servers(now, write, context, err);
}
