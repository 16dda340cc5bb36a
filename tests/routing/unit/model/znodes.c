/* A znode keeps its spelling from one version to the next, as real ones do, so that the router can skip what it has
 * seen; now and then the spelling changes. */
#include <isa-l/igzip_lib.h>
#include <stdio.h>

#include "routing/unit/model/world.h"
#include "support/unit.h"

/* The bits of a spelling. With neither of the first two, it is that of Helix's standard serializer. */
enum { COMPACT = 1, COMMAS_LEAD = 2, GZIP = 4, REVERSED = 8, ESCAPED = 16 };

typedef struct record {
    world *w;
    shunt_buf *out;
    char path[128];
    unsigned spelling;
    int depth;
    bool empty; /* the object that is open has no member yet */
    bool bad;   /* the router is to refuse it */
} record;

static unsigned random_spelling(world *w)
{
    return (world_chance(w, 50) ? 0 : world_below(w, 3)) | (world_chance(w, 30) ? GZIP : 0) |
           (world_chance(w, 15) ? REVERSED : 0) | (world_chance(w, 15) ? ESCAPED : 0);
}

static void add_text(record *r, const char *text)
{
    shunt_str rest = shunt_str_of(text);
    if ((r->spelling & ESCAPED) == 0) {
        shunt_buf_json_string(r->out, rest);
        return;
    }
    shunt_buf_putc(r->out, '"');
    for (size_t at = 0; at < rest.len;) {
        uint32_t c = shunt_utf8_next(rest, &at);
        if (c > 0xffff) {
            shunt_buf_printf(r->out, "\\u%04X\\u%04X", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
        } else if (c > '~' || c == '"' || c == '\\' || c == 'v') {
            shunt_buf_printf(r->out, "\\u%04x", c);
        } else {
            shunt_buf_putc(r->out, (char)c);
        }
    }
    shunt_buf_putc(r->out, '"');
}

static void add_line_break(record *r)
{
    if ((r->spelling & COMPACT) == 0) {
        shunt_buf_append(r->out, "\n        ", 1 + 2 * (size_t)r->depth);
    }
}

static void add_key(record *r, const char *key)
{
    bool leads = (r->spelling & COMMAS_LEAD) != 0;
    shunt_buf_puts(r->out, r->empty || leads ? "" : ",");
    add_line_break(r);
    shunt_buf_puts(r->out, r->empty || !leads ? "" : ",");
    add_text(r, key);
    shunt_buf_puts(r->out, (r->spelling & (COMPACT | COMMAS_LEAD)) != 0 ? ":" : " : ");
    r->empty = false;
}

static void add(record *r, const char *key, const char *format, ...) SHUNT_PRINTF(3, 4);
static void add(record *r, const char *key, const char *format, ...)
{
    char value[1024];
    va_list arguments;
    va_start(arguments, format);
    assert_in_range(vsnprintf(value, sizeof value, format, arguments), 0, sizeof value - 1);
    va_end(arguments);
    add_key(r, key);
    add_text(r, value);
}

static void open_object(record *r, const char *key)
{
    add_key(r, key);
    shunt_buf_putc(r->out, '{');
    r->depth++;
    r->empty = true;
}

static void close_object(record *r)
{
    r->depth--;
    add_line_break(r);
    shunt_buf_putc(r->out, '}');
    r->empty = false;
}

/* Leaves "simpleFields" open. */
static record begin(world *w, unsigned spelling, const char *folder, const char *id)
{
    record r = {.w = w, .out = &w->text, .spelling = spelling, .depth = 1, .empty = true};
    snprintf(r.path, sizeof r.path, "%s/%s", folder, id);
    shunt_buf_clear(r.out);
    shunt_buf_putc(r.out, '{');
    add(&r, "id", "%s", id);
    open_object(&r, "simpleFields");
    return r;
}

static void switch_to(record *r, const char *fields)
{
    close_object(r);
    open_object(r, fields);
}

static void compress(shunt_buf *text)
{
    shunt_buf packed = {0};
    struct isal_zstream stream;
    isal_deflate_stateless_init(&stream);
    stream.gzip_flag = IGZIP_GZIP;
    stream.next_in = (uint8_t *)text->data;
    stream.avail_in = (uint32_t)text->len;
    stream.avail_out = (uint32_t)text->len * 2 + 512;
    stream.next_out = (uint8_t *)shunt_buf_reserve(&packed, stream.avail_out);
    assert_int_equal(isal_deflate_stateless(&stream), COMP_OK);
    packed.len = stream.total_out;
    shunt_buf_fini(text);
    *text = packed;
}

static void finish(record *r)
{
    close_object(r);
    close_object(r);
    if ((r->spelling & GZIP) != 0) {
        compress(r->out);
    }
}

/* Puts the record if it `exists`, and otherwise deletes its znode. */
static void send(record *r, bool exists)
{
    shunt_error err = {.message = "it was taken"};
    finish(r);
    if (r->w->cuts) {
        r->out->len = 1 + world_below(r->w, (unsigned)r->out->len - 1);
        r->bad = exists = true;
        r->w->cuts = false;
    }
    shunt_status status = exists ? shunt_router_put(r->w->router, r->path, r->out->data, r->out->len, &err)
                                 : shunt_router_delete(r->w->router, r->path, &err);
    if ((status != SHUNT_OK) != r->bad) {
        world_fail(r->w, "writing %s: %s", r->path, err.message);
    }
}

/* ---- Each kind of znode ---- */

static void write_instance(world *w, unsigned server)
{
    record r = begin(w, random_spelling(w), "CONFIGS/PARTICIPANT", world_server_names[server]);
    world_instance kind = w->instances[server];
    r.bad = kind == INSTANCE_BAD_PORT;
    add(&r, "HELIX_HOST", "host%u", server);
    add(&r, "HELIX_PORT", "%s", kind == INSTANCE_BAD_PORT ? "none" : "8098");
    add(&r, "HELIX_ENABLED", "%s", kind == INSTANCE_DISABLED ? "FALSE" : "true");
    add(&r, "shutdownInProgress", "%s", kind == INSTANCE_SHUTTING_DOWN ? "true" : "false");
    add(&r, "queriesDisabled", "%s", kind == INSTANCE_NO_QUERIES ? "True" : "false");
    send(&r, kind != INSTANCE_MISSING);
}

/* Appends "column":{...}, left open. */
static void spell_function(shunt_buf *json, unsigned column, const world_function *function)
{
    shunt_buf_printf(json, "%s\"%s\":{\"functionName\":\"%s\",\"numPartitions\":%d", json->len > 0 ? "," : "",
                     world_column_names[column], function->name, function->count);
    if (function->seed != NULL) {
        shunt_buf_printf(json, ",\"functionConfig\":{\"seed\":\"%s\"}", function->seed);
    }
}

static void add_partition_metadata(record *r, const world_metadata *metadata)
{
    shunt_buf json = {0};
    for (unsigned c = 0; c < WORLD_COLUMNS; c++) {
        if (metadata->columns[c].function < 0) {
            continue;
        }
        spell_function(&json, c, &world_functions[metadata->columns[c].function]);
        shunt_buf_puts(&json, ",\"partitions\":[");
        for (uint64_t rest = metadata->columns[c].partitions; rest != 0; rest &= rest - 1) {
            shunt_buf_printf(&json, "%d%s", __builtin_ctzll(rest), (rest & (rest - 1)) != 0 ? "," : "");
        }
        shunt_buf_puts(&json, "]}");
    }
    if (json.len > 0) {
        add(r, "segment.partition.metadata", "{\"columnPartitionMap\":{%s}}", shunt_buf_str(&json).ptr);
    }
    shunt_buf_fini(&json);
}

static void write_metadata(world *w, const world_table *table, world_segment *segment)
{
    char folder[64];
    snprintf(folder, sizeof folder, "PROPERTYSTORE/SEGMENTS/%s", table->name);
    record r = begin(w, world_chance(w, 5) ? random_spelling(w) : 0, folder, segment->name);
    const world_metadata *metadata = &segment->metadata;
    int64_t unit_ms = metadata->unit_ms != 0 ? metadata->unit_ms : SHUNT_DAY_MS;
    if (metadata->end_ms >= 0) {
        add(&r, "segment.start.time", "%lld", (long long)(metadata->start_ms / unit_ms));
        add(&r, "segment.end.time", "%lld", (long long)(metadata->end_ms / unit_ms));
    }
    if (metadata->unit_ms != 0) {
        add(&r, "segment.time.unit", "%s", unit_ms == 1 ? "MILLISECONDS" : unit_ms == SHUNT_DAY_MS ? "DAYS" : "HOURS");
    }
    if (metadata->docs >= 0) {
        add(&r, "segment.total.docs", "%d", metadata->docs);
    }
    add(&r, "segment.creation.time", "%lld", (long long)metadata->created_ms);
    if (metadata->pushed_ms > 0) {
        add(&r, "segment.push.time", "%lld", (long long)metadata->pushed_ms);
    }
    add_partition_metadata(&r, metadata);
    send(&r, metadata->exists);
    segment->handed = true;
    segment->missed = false;
}

static void write_config(world *w, const world_table *table)
{
    static const char *const selectors[] = {"balanced", "replicaGroup", "strictReplicaGroup", "multiStageReplicaGroup"};
    static const char *const choices[] = {"null", "false", "true"};
    const world_config *config = &table->design.config;
    record r = begin(w, table->spelling[ZNODE_CONFIG], "PROPERTYSTORE/CONFIGS/TABLE", table->name);
    add(&r, "tableType", "%s", table->offline ? "OFFLINE" : "REALTIME");
    add(&r, "tenants", "{}");
    add(&r, "metadata", "{}");
    add(&r, "segmentsConfig", "{\"timeColumnName\":\"ts\",\"segmentPushFrequency\":\"%s\"}",
        config->hourly ? "HOURLY" : "daily");
    add(&r, "routing", "{\"instanceSelectorType\":\"%s\",\"useFixedReplica\":%s,\"segmentPrunerTypes\":[%s%s%s\"x\"]}",
        selectors[config->selector], choices[config->fixed_replica + 1],
        config->prune_partition ? "\"partition\"," : "", config->prune_time ? "\"Time\"," : "",
        config->prune_empty ? "\"EMPTY\"," : "");
    add(&r, "upsertConfig", "{\"mode\":\"%s\"}", config->upsert ? "FULL" : "NONE");
    add(&r, "query", "{\"timeoutMs\":%d}", config->timeout_ms);
    add(&r, "tableSamplers",
        "[{\"name\":\"S1\",\"type\":\"firstN\",\"properties\":{\"numSegments\":\"%d\"}},"
        "{\"name\":\"s2\",\"type\":\"firstN\",\"properties\":{\"numSegments\":\"%d\"}}]",
        config->first_n[1], config->first_n[2]);
    shunt_buf columns = {0};
    for (int c = 0; c < config->column_count; c++) {
        spell_function(&columns, (unsigned)c, &world_functions[config->functions[c]]);
        shunt_buf_putc(&columns, '}');
    }
    add(&r, "tableIndexConfig", "{\"segmentPartitionConfig\":{\"columnPartitionMap\":{%s}}}",
        shunt_buf_str(&columns).ptr);
    shunt_buf_fini(&columns);
    send(&r, config->exists);
}

static void write_schema(world *w, const char *name, const world_design *design)
{
    const world_time_format *format = &world_time_formats[design->time_format];
    record r = begin(w, random_spelling(w), "PROPERTYSTORE/SCHEMAS", name);
    add(&r, "schemaJSON",
        "{\"schemaName\":\"%s\",\"dimensionFieldSpecs\":[{\"name\":\"k\",\"dataType\":\"LONG\"},"
        "{\"name\":\"j\",\"dataType\":\"INT\"},{\"name\":\"x\",\"dataType\":\"INT\"},"
        "{\"name\":\"extra%d\",\"dataType\":\"INT\"}],"
        "\"dateTimeFieldSpecs\":[{\"name\":\"ts\",\"dataType\":\"%s\",\"format\":\"%s\",\"granularity\":\"1:DAYS\"}]}",
        name, design->extra_columns, format->as_date ? "STRING" : "LONG", format->text);
    send(&r, true);
}

static void add_segment_run(record *r, const world_table *table, unsigned first, unsigned count)
{
    shunt_buf names = {0};
    for (unsigned i = first; i < first + count && i < table->segment_count; i++) {
        shunt_buf_printf(&names, "%s%s", i > first ? "," : "", table->segments[i].name);
    }
    add_text(r, shunt_buf_str(&names).ptr);
    shunt_buf_puts(r->out, ", ");
    shunt_buf_fini(&names);
}

static void write_lineage(world *w, const world_table *table)
{
    static const char *const states[] = {NULL, "IN_PROGRESS", "COMPLETED", "REVERTED"};
    record r = begin(w, table->spelling[ZNODE_LINEAGE], "PROPERTYSTORE/SEGMENT_LINEAGE", table->name);
    switch_to(&r, "listFields");
    for (unsigned i = 0; i < WORLD_LINEAGE; i++) {
        const world_lineage *entry = &table->design.lineage[i];
        if (entry->state != LINEAGE_NONE) {
            add_key(&r, (char[]){'e', (char)('0' + i), '\0'});
            shunt_buf_puts(r.out, "[ ");
            add_segment_run(&r, table, entry->from, entry->from_count);
            add_segment_run(&r, table, entry->to, entry->to_count);
            shunt_buf_printf(r.out, "\"%s\", \"1700000000000\" ]", states[entry->state]);
        }
    }
    send(&r, !r.empty);
}

static void write_shards(world *w, const world_table *table)
{
    char name[32];
    snprintf(name, sizeof name, "%s_%s", table->raw, table->offline ? "OFFLINE" : "CONSUMING");
    record r = begin(w, table->spelling[ZNODE_SHARDS], "PROPERTYSTORE/INSTANCE_PARTITIONS", name);
    switch_to(&r, "listFields");
    for (int shard = 0; shard < WORLD_SHARDS; shard++) {
        for (int group = 0; group < table->design.shards.group_count; group++) {
            const int *servers = table->design.shards.servers[shard][group];
            snprintf(name, sizeof name, "%d_%d", shard, group);
            add_key(&r, name);
            shunt_buf_printf(r.out, "[ \"%s\", \"%s\" ]", world_server_names[servers[0]],
                             world_server_names[servers[1]]);
        }
    }
    send(&r, true);
}

static void add_replicas(record *r, const char *segment, const uint8_t replicas[WORLD_SERVERS])
{
    static const char *const states[] = {NULL, "ONLINE", "CONSUMING", "OFFLINE", "ERROR", "DROPPED"};
    if (memcmp(replicas, (uint8_t[WORLD_SERVERS]){0}, WORLD_SERVERS) == 0) {
        return;
    }
    open_object(r, segment);
    for (unsigned i = 0; i < WORLD_SERVERS; i++) {
        unsigned server = (r->spelling & REVERSED) != 0 ? WORLD_SERVERS - 1 - i : i;
        if (replicas[server] != REPLICA_NONE) {
            add_key(r, world_server_names[server]);
            add_text(r, states[replicas[server]]);
        }
    }
    close_object(r);
}

/* With a `shift`, each segment gets the replicas of another. */
static record spell_assignment(world *w, const world_table *table, world_znode kind, unsigned shift)
{
    record r = begin(w, table->spelling[kind], kind == ZNODE_IDEAL ? "IDEALSTATES" : "EXTERNALVIEW", table->name);
    unsigned assigned = 0;
    for (unsigned i = 0; i < table->segment_count; i++) {
        assigned += memcmp(table->segments[i].ideal, (uint8_t[WORLD_SERVERS]){0}, WORLD_SERVERS) != 0;
    }
    if (table->disabled) {
        add(&r, "HELIX_ENABLED", "false");
    }
    if (table->explicit_boundary_ms != 0) {
        add(&r, "HYBRID_TABLE_TIME_BOUNDARY", "%lld", (long long)table->explicit_boundary_ms);
    }
    add(&r, "NUM_PARTITIONS", "%u", assigned);
    switch_to(&r, "mapFields");
    for (unsigned i = 0; i < table->segment_count; i++) {
        unsigned number = (r.spelling & REVERSED) != 0 ? table->segment_count - 1 - i : i;
        const world_segment *source = &table->segments[(number + shift) % table->segment_count];
        add_replicas(&r, table->segments[number].name, kind == ZNODE_IDEAL ? source->ideal : source->view);
    }
    switch_to(&r, "listFields");
    return r;
}

static void write_logical(world *w)
{
    const world_logical *logical = &w->logical;
    record r = begin(w, random_spelling(w), "PROPERTYSTORE/LOGICAL/TABLE", "all_of");
    add(&r, "tableName", "all_of");
    add(&r, "brokerTenant", "DefaultTenant");
    for (unsigned side = 0; side < 2; side++) {
        unsigned first = world_has(logical->tables, side) ? side : side + 2;
        if (world_has(logical->tables, first)) {
            add(&r, side == 0 ? "refOfflineTableName" : "refRealtimeTableName", "%s", w->tables[first].name);
        }
    }
    if (logical->hybrid) {
        bool a = world_has(logical->boundary_tables, 0), b = world_has(logical->boundary_tables, 2);
        add(&r, "timeBoundaryConfig", "{\"boundaryStrategy\":\"min\",\"parameters\":{\"includedTables\":[%s%s%s]}}",
            b ? "\"b_OFFLINE\"" : "", a && b ? "," : "", a ? "\"a_OFFLINE\"" : "");
    }
    switch_to(&r, "mapFields");
    open_object(&r, "physicalTableConfigMap");
    for (unsigned number = WORLD_TABLES; number-- > 0;) {
        if (world_has(logical->tables, number)) {
            add(&r, w->tables[number].name, "{\"multiCluster\":false}");
        }
    }
    close_object(&r);
    send(&r, logical->tables != 0);
    write_schema(w, "all_of", &w->tables[0].design);
}

/* ---- Handing them over ---- */

static bool take_unwritten(world *w, world_table *table, world_znode kind)
{
    bool unwritten = table->unwritten[kind];
    table->unwritten[kind] = false;
    if (unwritten && (w->step == 0 || world_chance(w, 10))) {
        table->spelling[kind] = random_spelling(w);
    }
    return unwritten;
}

void world_write_assignments(world *w, world_table *table)
{
    unsigned first = world_below(w, 2);
    for (unsigned i = 0; i < 2; i++) {
        world_znode kind = i == first ? ZNODE_IDEAL : ZNODE_VIEW;
        if (take_unwritten(w, table, kind)) {
            record r = spell_assignment(w, table, kind, 0);
            send(&r, kind == ZNODE_IDEAL ? table->has_ideal : table->has_view);
        }
    }
    table->stale = false;
}

void world_write_cut_znode(world *w, world_table *table)
{
    world_segment *segment = &table->segments[world_below(w, table->segment_count)];
    unsigned roll = world_below(w, 6);
    w->cuts = table->stale = true;
    if (roll == 0 && table->design.config.exists) {
        write_config(w, table);
        table->unwritten[ZNODE_CONFIG] = true;
    } else if (roll == 1) {
        write_lineage(w, table);
        table->unwritten[ZNODE_LINEAGE] = true;
    } else if (roll == 2 && segment->online && segment->handed && !segment->missed) {
        write_metadata(w, table, segment);
        segment->unwritten = true;
    } else {
        /* What comes before the cut differs from the real state, and must leave no trace. */
        world_znode kind = roll % 2 == 0 ? ZNODE_IDEAL : ZNODE_VIEW;
        record r = spell_assignment(w, table, kind, 1);
        send(&r, true);
        table->unwritten[kind] = true;
    }
}

static void write_table(world *w, world_table *table)
{
    bool assignments_first = world_chance(w, 50);
    if (assignments_first) {
        world_write_assignments(w, table);
    }
    for (world_segment *segment = table->segments; segment < table->segments + table->segment_count; segment++) {
        /* A router with a reader must find out about new metadata by itself. */
        if (segment->unwritten && (!w->has_reader || segment->handed)) {
            write_metadata(w, table, segment);
        }
        segment->unwritten = false;
    }
    if (take_unwritten(w, table, ZNODE_CONFIG)) {
        write_config(w, table);
    }
    if (take_unwritten(w, table, ZNODE_SCHEMA)) {
        write_schema(w, table->raw, &table->design);
    }
    if (take_unwritten(w, table, ZNODE_LINEAGE)) {
        write_lineage(w, table);
    }
    if (take_unwritten(w, table, ZNODE_SHARDS)) {
        write_shards(w, table);
    }
    if (!assignments_first) {
        world_write_assignments(w, table);
    }
}

void world_write_changes(world *w)
{
    unsigned first = world_below(w, WORLD_TABLES);
    for (unsigned i = 0; i < WORLD_TABLES; i++) {
        write_table(w, &w->tables[(first + i) % WORLD_TABLES]);
    }
    for (unsigned server = 0; server < WORLD_SERVERS; server++) {
        if (world_has(w->unwritten_instances, server)) {
            write_instance(w, server);
        }
    }
    if (w->logical.unwritten) {
        write_logical(w);
    }
    w->unwritten_instances = 0;
    w->logical.unwritten = false;
}

world_segment *world_segment_named(world *w, const world_table *table, const char *name)
{
    unsigned long number = name != NULL && name[0] != '\0' ? strtoul(name + 1, NULL, 10) : table->segment_count;
    if (number >= table->segment_count || strcmp(name, table->segments[number].name) != 0) {
        world_fail(w, "%s has no segment %s", table->name, name != NULL ? name : "(null)");
    }
    return &table->segments[number];
}

shunt_status world_read_metadata(void *context, shunt_router *router, const char *table, const char *const *segments,
                                 size_t count, shunt_error *err)
{
    world *w = context;
    assert_ptr_equal(router, w->router);
    const world_table *found = &w->tables[(table[0] == 'b') * 2 + (table[2] == 'R')];
    assert_string_equal(table, found->name);
    for (size_t i = 0; i < count; i++) {
        if (w->reader_breaks && i == count / 2) {
            w->reader_breaks = false;
            return shunt_fail(err, SHUNT_ERR_IO, "the connection was lost");
        }
        world_segment *segment = world_segment_named(w, found, segments[i]);
        if (segment->metadata.exists) {
            write_metadata(w, found, segment);
        } else {
            segment->missed = true;
        }
    }
    return SHUNT_OK;
}
