/* What happens to a cluster. Most changes act on a run of segments: one as a rule, and sometimes very many. */
#include <stdio.h>

#include "routing/unit/model/world.h"
#include "support/unit.h"

/* The last is never a table's. */
const world_function world_functions[WORLD_FUNCTIONS] = {
    {"Modulo", "Modulo", 4, NULL},      {"Murmur", "Murmur", 4, NULL},   {"murmur2", "Murmur", 4, NULL},
    {"Murmur", "Murmur", 3, NULL},      {"Murmur3", "Murmur3", 4, "77"}, {"Murmur3", "Murmur3", 4, NULL},
    {"HashCode", "HashCode", 40, NULL}, {"FNV", "FNV", 1, NULL},         {"Custom", NULL, 4, NULL},
};

const world_time_format world_time_formats[4] = {
    {"1:MILLISECONDS:EPOCH", 1, false},
    {"EPOCH|HOURS", SHUNT_HOUR_MS, false},
    {"1:DAYS:EPOCH", SHUNT_DAY_MS, false},
    {"1:DAYS:SIMPLE_DATE_FORMAT:yyyy-MM-dd", SHUNT_DAY_MS, true},
};

const char *const world_server_names[WORLD_SERVERS] = {
    "Server_a_1", "Server_a_10", "Server_a_2", "Server_b_1", "Server_c_1",        "Server_d_1",   "Server_e_1",
    "Server_f_1", "Server_g_1",  "Server_h_1", "Server_i_1", "Server_\xc3\xa9_1", "unprefixed_1",
};

const char *const world_column_names[WORLD_COLUMNS] = {"k", "j"};

/* ---- One segment ---- */

static int64_t random_creation_time(world *w)
{
    switch (world_below(w, 8)) {
    case 0:
    case 1:
        return w->now_ms;
    case 2:
        return w->now_ms - world_below(w, (unsigned)w->grace_ms + 2);
    case 3:
        return world_chance(w, 50) ? w->now_ms + 20000 : -1;
    default:
        return w->now_ms - SHUNT_DAY_MS;
    }
}

static void choose_times(world *w, world_metadata *metadata)
{
    static const int64_t units[] = {1, 1, 1, 1, 1, SHUNT_HOUR_MS, SHUNT_DAY_MS, 0};
    static const int64_t lengths[] = {0, 0, 1, SHUNT_HOUR_MS, SHUNT_DAY_MS - 1, SHUNT_DAY_MS, 4 * SHUNT_DAY_MS, -1};
    metadata->unit_ms = units[world_below(w, SHUNT_COUNT(units))];
    int64_t unit_ms = metadata->unit_ms != 0 ? metadata->unit_ms : SHUNT_DAY_MS;
    int64_t start = (WORLD_FIRST_DAY + world_below(w, WORLD_DAYS)) * SHUNT_DAY_MS;
    start += world_chance(w, 30) ? world_below(w, 24) * SHUNT_HOUR_MS : 0;
    int64_t end = start + lengths[world_below(w, SHUNT_COUNT(lengths))];
    metadata->start_ms = start - start % unit_ms;
    metadata->end_ms = end - end % unit_ms;
    metadata->docs = world_chance(w, 10) ? 0 : 100;
}

static void write_new_metadata(world *w, world_table *table, world_segment *segment)
{
    world_metadata *metadata = &segment->metadata;
    *metadata = (world_metadata){.exists = true, .start_ms = -1, .end_ms = -1, .docs = -1};
    metadata->created_ms = random_creation_time(w);
    metadata->pushed_ms = world_chance(w, 30) ? random_creation_time(w) : 0;
    if (memchr(segment->ideal, REPLICA_CONSUMING, WORLD_SERVERS) == NULL) {
        choose_times(w, metadata);
    }
    for (unsigned c = 0; c < WORLD_COLUMNS; c++) {
        int function =
            world_chance(w, 85) ? table->design.config.functions[c] : (int)world_below(w, WORLD_FUNCTIONS + 2) - 2;
        metadata->columns[c].function = function;
        for (unsigned n = world_chance(w, 85) ? 1 : world_below(w, 4); function >= 0 && n > 0; n--) {
            unsigned limit = (unsigned)world_functions[function].count + world_chance(w, 5);
            metadata->columns[c].partitions |= UINT64_C(1) << world_below(w, limit);
        }
    }
    segment->unwritten = true;
}

static void delete_metadata(world *w, world_table *table, world_segment *segment)
{
    (void)w, (void)table;
    segment->metadata.exists = false;
    segment->unwritten = true;
}

static bool is_assigned(const world_segment *segment)
{
    return memcmp(segment->ideal, (uint8_t[WORLD_SERVERS]){0}, WORLD_SERVERS) != 0;
}

static void place(world *w, world_table *table, world_segment *segment)
{
    world_replica state = !table->offline && world_chance(w, 40) ? REPLICA_CONSUMING : REPLICA_ONLINE;
    unsigned shard = world_below(w, WORLD_SHARDS), slot = world_below(w, WORLD_SLOTS);
    bool untidy = world_chance(w, w->untidy_percent);
    memset(segment->ideal, 0, WORLD_SERVERS);
    for (unsigned group = untidy ? 1 + world_below(w, 4) : WORLD_GROUPS; group-- > 0;) {
        unsigned server = world_below(w, WORLD_SERVERS);
        segment->ideal[untidy ? server : (unsigned)table->design.shards.servers[shard][group][slot]] = state;
    }
    table->unwritten[ZNODE_IDEAL] = true;
}

static void converge(world *w, world_table *table, world_segment *segment)
{
    (void)w;
    memcpy(segment->view, segment->ideal, WORLD_SERVERS);
    table->unwritten[ZNODE_VIEW] = true;
}

static void upload(world *w, world_table *table, world_segment *segment)
{
    if (!is_assigned(segment)) {
        place(w, table, segment);
        if (world_chance(w, 85)) {
            write_new_metadata(w, table, segment);
        }
        if (world_chance(w, 30)) {
            converge(w, table, segment);
        }
    }
}

static void drop(world *w, world_table *table, world_segment *segment)
{
    memset(segment->ideal, 0, WORLD_SERVERS);
    table->unwritten[ZNODE_IDEAL] = true;
    if (world_chance(w, 50)) {
        delete_metadata(w, table, segment);
    }
}

static void supply_metadata(world *w, world_table *table, world_segment *segment)
{
    if (!segment->metadata.exists) {
        write_new_metadata(w, table, segment);
    }
}

/* One of the segment's servers if it has any. */
static unsigned some_replica(world *w, const world_segment *segment)
{
    unsigned server = world_below(w, WORLD_SERVERS);
    for (unsigned tries = 0; tries < WORLD_SERVERS && segment->ideal[server] == REPLICA_NONE; tries++) {
        server = (server + 1) % WORLD_SERVERS;
    }
    return server;
}

static void reassign_replica(world *w, world_table *table, world_segment *segment)
{
    unsigned server = world_chance(w, w->untidy_percent) ? world_below(w, WORLD_SERVERS) : some_replica(w, segment);
    segment->ideal[server] = (uint8_t)world_below(w, REPLICA_OFFLINE + 1);
    table->unwritten[ZNODE_IDEAL] = true;
}

static void set_all_replicas(world *w, world_table *table, world_segment *segment)
{
    world_replica state = world_chance(w, 70) ? REPLICA_ONLINE : REPLICA_OFFLINE;
    for (unsigned server = 0; server < WORLD_SERVERS; server++) {
        segment->ideal[server] = segment->ideal[server] != REPLICA_NONE ? state : REPLICA_NONE;
    }
    table->unwritten[ZNODE_IDEAL] = true;
}

static void report_replica(world *w, world_table *table, world_segment *segment)
{
    unsigned server = world_chance(w, 10) ? world_below(w, WORLD_SERVERS) : some_replica(w, segment);
    segment->view[server] = (uint8_t)(world_chance(w, 30) ? REPLICA_ONLINE : world_below(w, REPLICA_DROPPED + 1));
    table->unwritten[ZNODE_VIEW] = true;
}

static void change_segments(world *w, world_table *table)
{
    static void (*const changes[])(world *, world_table *, world_segment *) = {
        upload,
        upload,
        upload,
        upload,
        drop,
        drop,
        converge,
        converge,
        converge,
        converge,
        place,
        write_new_metadata,
        supply_metadata,
        supply_metadata,
        delete_metadata,
        report_replica,
        report_replica,
        report_replica,
        write_new_metadata,
        reassign_replica,
        set_all_replicas,
    };
    void (*change)(world *, world_table *, world_segment *) = changes[world_below(w, SHUNT_COUNT(changes))];
    bool mends = change == converge || change == supply_metadata;
    unsigned most = mends ? table->segment_count : world_chance(w, 25) ? table->segment_count / 3 : 2;
    unsigned first = world_below(w, table->segment_count);
    for (unsigned i = world_below(w, most) + 1; i-- > 0;) {
        change(w, table, &table->segments[(first + i) % table->segment_count]);
    }
}

/* ---- A whole table ---- */

static void reconfigure(world *w, world_table *table)
{
    world_config *config = &table->design.config;
    config->exists = true;
    config->selector = (int)world_below(w, SELECTOR_MULTI_STAGE + 1);
    config->upsert = world_chance(w, 30);
    config->fixed_replica = world_chance(w, 70) ? -1 : world_chance(w, 50);
    config->prune_empty = world_chance(w, 50);
    config->prune_time = world_chance(w, 75);
    config->prune_partition = world_chance(w, 75);
    config->hourly = world_chance(w, 40);
    config->column_count = world_chance(w, 60) ? 1 : (int)world_below(w, WORLD_COLUMNS + 1);
    for (unsigned c = 0; c < WORLD_COLUMNS; c++) {
        if (w->step == 0 || world_chance(w, 20)) {
            config->functions[c] = (int)world_below(w, WORLD_FUNCTIONS - 1);
        }
    }
    for (unsigned view = 1; view < WORLD_VIEWS; view++) {
        config->first_n[view] = world_chance(w, 30) ? 0 : (int)world_below(w, table->segment_count / view);
    }
    config->timeout_ms++;
    table->unwritten[ZNODE_CONFIG] = true;
}

static void change_lineage(world *w, world_table *table)
{
    world_lineage *entry = &table->design.lineage[world_below(w, WORLD_LINEAGE)];
    unsigned most = table->segment_count / 8;
    if (entry->state == LINEAGE_NONE) {
        entry->state = LINEAGE_IN_PROGRESS;
        entry->from = world_below(w, table->segment_count - most);
        entry->from_count = world_below(w, most + 1);
        entry->to = world_below(w, table->segment_count - most);
        entry->to_count = 1 + world_below(w, most);
    } else if (entry->state == LINEAGE_IN_PROGRESS) {
        entry->state = world_chance(w, 70) ? LINEAGE_COMPLETED : LINEAGE_REVERTED;
    } else {
        *entry = (world_lineage){0};
    }
    table->unwritten[ZNODE_LINEAGE] = true;
}

static void swap_shard_servers(world *w, world_table *table)
{
    world_shards *shards = &table->design.shards;
    unsigned shard = world_below(w, WORLD_SHARDS), other = world_chance(w, w->untidy_percent) ? 1 - shard : shard;
    int *a = &shards->servers[shard][0][0], *b = &shards->servers[other][world_below(w, 2)][1];
    int kept = *a;
    *a = *b;
    *b = kept;
    shards->group_count = WORLD_GROUPS - world_chance(w, 25);
    table->unwritten[ZNODE_SHARDS] = true;
}

/* All tables share a time format, since a logical table applies the boundary of one to the others. */
static void change_schema(world *w, world_table *table)
{
    int format = world_chance(w, 30) ? (int)world_below(w, SHUNT_COUNT(world_time_formats)) : table->design.time_format;
    for (world_table *each = w->tables; each < w->tables + WORLD_TABLES; each++) {
        each->design.time_format = format;
        each->design.extra_columns += each->raw[0] == table->raw[0];
        each->unwritten[ZNODE_SCHEMA] = true;
    }
    w->logical.unwritten = true;
}

static void change_flags(world *w, world_table *table)
{
    table->disabled = !table->disabled && world_chance(w, 25);
    table->explicit_boundary_ms =
        world_chance(w, 65) ? -(int64_t)world_below(w, 2)
                            : WORLD_FIRST_DAY * SHUNT_DAY_MS + world_below(w, WORLD_DAYS * 24) * SHUNT_HOUR_MS;
    table->unwritten[ZNODE_IDEAL] = true;
}

static bool is_whole(const world_table *table)
{
    return table->design.config.exists && table->has_ideal && table->has_view;
}

static void drop_or_restore(world *w, world_table *table)
{
    unsigned missing = !is_whole(table) ? 0 : world_chance(w, 50) ? 7 : world_below(w, 8);
    table->design.config.exists = !world_has(missing, 0);
    table->has_ideal = !world_has(missing, 1);
    table->has_view = !world_has(missing, 2);
    table->unwritten[ZNODE_CONFIG] = table->unwritten[ZNODE_IDEAL] = table->unwritten[ZNODE_VIEW] = true;
}

/* ---- The cluster ---- */

static void lose_server(world *w, world_table *unused)
{
    (void)unused;
    unsigned server = world_below(w, WORLD_SERVERS);
    for (world_table *table = w->tables; table < w->tables + WORLD_TABLES; table++) {
        for (unsigned i = 0; i < table->segment_count; i++) {
            table->segments[i].view[server] = REPLICA_NONE;
        }
        table->unwritten[ZNODE_VIEW] = true;
    }
}

/* At most once for each server and commit: within one, the order of an exclusion and a config is left open. */
static void change_server(world *w, world_table *unused)
{
    (void)unused;
    unsigned server = world_below(w, WORLD_SERVERS);
    for (unsigned tries = 0; tries < 6 && world_has(model_routable(w), server); tries++) {
        server = world_below(w, WORLD_SERVERS);
    }
    if (world_has(w->unwritten_instances, server)) {
        return;
    }
    w->unwritten_instances |= 1U << server;
    if (world_chance(w, 35)) {
        shunt_error err;
        w->excluded ^= 1U << server;
        assert_ok(shunt_router_exclude(w->router, world_server_names[server], world_has(w->excluded, server), &err),
                  err);
    } else if (w->instances[server] == INSTANCE_ENABLED) {
        w->instances[server] = world_below(w, INSTANCE_KINDS);
    } else {
        w->instances[server] = INSTANCE_ENABLED;
        w->excluded &= ~(1U << server);
    }
}

static void change_logical_table(world *w, world_table *unused)
{
    enum { OFFLINE_TABLES = 5, REALTIME_TABLES = 10 };
    (void)unused;
    world_logical *logical = &w->logical;
    logical->tables = world_below(w, 1 << WORLD_TABLES);
    logical->hybrid = (logical->tables & OFFLINE_TABLES) != 0 && (logical->tables & REALTIME_TABLES) != 0;
    logical->boundary_tables = logical->tables & OFFLINE_TABLES;
    if (logical->boundary_tables == OFFLINE_TABLES && world_chance(w, 40)) {
        logical->boundary_tables = world_chance(w, 50) ? 1 : 4;
    }
    logical->unwritten = true;
}

static void change_something(world *w)
{
    static const struct {
        void (*change)(world *, world_table *);
        unsigned percent;
    } changes[] = {
        {change_segments, 72}, {change_server, 8},        {lose_server, 2},        {reconfigure, 3},
        {change_lineage, 4},   {change_schema, 1},        {swap_shard_servers, 2}, {change_flags, 3},
        {drop_or_restore, 3},  {change_logical_table, 2},
    };
    world_table *table = &w->tables[world_chance(w, 50) ? w->seed % WORLD_TABLES : world_below(w, WORLD_TABLES)];
    size_t which = 0;
    for (unsigned roll = world_below(w, 100); roll >= changes[which].percent; which++) {
        roll -= changes[which].percent;
    }
    if ((!is_whole(table) || table->disabled) && world_chance(w, 25)) {
        (table->disabled ? change_flags : drop_or_restore)(w, table);
    } else {
        changes[which].change(w, table);
    }
    if (world_chance(w, 10)) { /* a version that is staged, and may never be committed */
        world_write_assignments(w, table);
    }
}

static void move_clock(world *w)
{
    int64_t timer = shunt_router_next_timer(w->router);
    if (world_chance(w, 15) && timer != INT64_MAX && timer > w->now_ms) {
        w->now_ms = timer - world_below(w, 2);
    } else if (world_chance(w, 70)) {
        w->now_ms += world_below(w, (unsigned)(world_chance(w, 5) ? w->grace_ms * 2 : w->grace_ms / 10));
    }
}

void world_commit(world *w)
{
    shunt_error err;
    world_write_changes(w);
    uint64_t published = shunt_router_counter(w->router, SHUNT_COUNTER_SNAPSHOTS_PUBLISHED);
    bool may_break = w->reader_breaks = w->has_reader && world_chance(w, 10);
    shunt_status status = shunt_router_commit(w->router, w->now_ms, &err);
    if (may_break && !w->reader_breaks) {
        assert_int_equal(status, SHUNT_ERR_IO);
        assert_int_equal(shunt_router_counter(w->router, SHUNT_COUNTER_SNAPSHOTS_PUBLISHED), published);
        status = shunt_router_commit(w->router, w->now_ms, &err);
    }
    w->reader_breaks = false;
    if (status != SHUNT_OK) {
        world_fail(w, "commit: %s", err.message);
    }
    model_update(w);
    w->step++;
}

void world_step(world *w)
{
    move_clock(w);
    for (unsigned count = world_below(w, 4); count > 0; count--) {
        change_something(w);
    }
    world_commit(w);
}

static void init_table(world *w, unsigned number, unsigned segment_count)
{
    static const char *const endings[] = {"",    "", "", "__0__20231114T2213Z", "_\"q\\", "_\xc3\xa9\xf0\x9f\x98\x80",
                                          " }:{"};
    world_table *table = &w->tables[number];
    table->offline = number % 2 == 0;
    table->raw[0] = number < 2 ? 'a' : 'b';
    snprintf(table->name, sizeof table->name, "%c_%s", table->raw[0], table->offline ? "OFFLINE" : "REALTIME");
    table->has_ideal = table->has_view = true;
    table->segment_count = segment_count;
    table->segments = calloc(segment_count, sizeof *table->segments);
    assert_non_null(table->segments);
    table->design.shards.group_count = WORLD_GROUPS;
    for (int server = 0; server < WORLD_SHARDS * WORLD_GROUPS * WORLD_SLOTS; server++) {
        table->design.shards.servers[server % WORLD_SHARDS][server / 4][server / 2 % WORLD_SLOTS] = server;
    }
    memset(table->unwritten, true, sizeof table->unwritten);
    reconfigure(w, table);
    for (unsigned i = 0; i < segment_count; i++) {
        world_segment *segment = &table->segments[i];
        const char *ending = endings[world_below(w, SHUNT_COUNT(endings))];
        snprintf(segment->name, sizeof segment->name, "s%05u%s", i, ending);
        if (world_chance(w, 65)) {
            upload(w, table, segment);
            if (world_chance(w, 85)) {
                converge(w, table, segment);
            }
        }
    }
}

world *world_new(uint64_t seed, unsigned most_segments)
{
    world *w = calloc(1, sizeof *w);
    assert_non_null(w);
    *w = (world){.seed = seed, .random = {seed}, .now_ms = 1700000000000, .grace_ms = 300000};
    w->has_reader = seed / WORLD_TABLES % 2 == 1;
    w->untidy_percent = world_chance(w, 50) ? 2 : 30;
    w->unwritten_instances = (1U << WORLD_SERVERS) - 1;

    shunt_error err;
    assert_ok(shunt_router_new(&w->router, &err), err);
    assert_ok(shunt_route_new(&w->route, &err), err);
    if (w->has_reader) {
        shunt_router_set_metadata_reader(w->router, world_read_metadata, w);
    }
    if (world_chance(w, 20)) {
        w->grace_ms = 60000;
        w->fixed_replica = true;
        assert_ok(shunt_router_set(w->router, "pinot.broker.new.segment.expiration.seconds", "60", &err), err);
        assert_ok(shunt_router_set(w->router, "pinot.broker.use.fixed.replica", "true", &err), err);
    }
    for (unsigned number = 0; number < WORLD_TABLES; number++) {
        init_table(w, number, number == seed % WORLD_TABLES ? most_segments : 9);
    }
    int format = (int)world_below(w, SHUNT_COUNT(world_time_formats));
    for (unsigned number = 0; number < WORLD_TABLES; number++) {
        w->tables[number].design.time_format = format;
    }
    change_logical_table(w, NULL);
    return w;
}

void world_free(world *w)
{
    shunt_route_free(w->route);
    shunt_router_free(w->router);
    shunt_buf_fini(&w->text);
    for (unsigned number = 0; number < WORLD_TABLES; number++) {
        free(w->tables[number].segments);
    }
    free(w);
}
