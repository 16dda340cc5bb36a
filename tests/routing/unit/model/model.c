/* The rules of Pinot's broker routing, stated as plainly as possible: each commit works through every segment. */
#include <stdio.h>
#include <time.h>

#include "routing/unit/model/world.h"

static bool is_up(world_replica replica)
{
    return replica == REPLICA_ONLINE || replica == REPLICA_CONSUMING;
}

const world_metadata *model_metadata(const world_segment *segment)
{
    return segment->metadata.exists && !segment->missed ? &segment->metadata : NULL;
}

world_servers model_routable(const world *w)
{
    world_servers enabled = 0;
    for (unsigned s = 0; s < WORLD_SERVERS; s++) {
        enabled |= (w->instances[s] == INSTANCE_ENABLED) << s;
    }
    return enabled & ~w->excluded;
}

static bool is_recent(const world *w, int64_t ms)
{
    return ms > 0 && w->now_ms - ms <= w->grace_ms;
}

int64_t model_recent_since(const world *w, const world_segment *segment)
{
    const world_metadata *metadata = model_metadata(segment);
    int64_t created = metadata == NULL ? -1 : metadata->pushed_ms > 0 ? metadata->pushed_ms : metadata->created_ms;
    return is_recent(w, created) ? created : 0;
}

const world_time_format *model_time_format(const world *w)
{
    return &world_time_formats[w->tables[0].design.time_format];
}

void model_time_text(const world *w, int64_t ms, char text[32])
{
    time_t seconds = ms / 1000;
    struct tm date;
    if (model_time_format(w)->as_date) {
        strftime(text, 32, "%Y-%m-%d", gmtime_r(&seconds, &date));
    } else {
        snprintf(text, 32, "%lld", (long long)(ms / model_time_format(w)->unit_ms));
    }
}

static bool is_hidden(const world_table *table, unsigned segment)
{
    for (const world_lineage *entry = table->design.lineage; entry < table->design.lineage + WORLD_LINEAGE; entry++) {
        bool in_from = segment >= entry->from && segment < entry->from + entry->from_count;
        bool in_to = segment >= entry->to && segment < entry->to + entry->to_count;
        if (entry->state != LINEAGE_NONE && (entry->state == LINEAGE_COMPLETED ? in_from : in_to)) {
            return true;
        }
    }
    return false;
}

static world_replica viewed(const world_table *table, const world_segment *segment, unsigned server)
{
    return table->has_view ? segment->view[server] : REPLICA_NONE;
}

static void find_online_set(world_table *table)
{
    for (unsigned i = 0; i < table->segment_count; i++) {
        world_segment *segment = &table->segments[i];
        segment->expected = segment->loaded = 0;
        for (unsigned s = 0; s < WORLD_SERVERS; s++) {
            segment->expected |= is_up(segment->ideal[s]) << s;
            segment->loaded |= is_up(viewed(table, segment, s)) << s;
            segment->shown |= viewed(table, segment, s) == REPLICA_ONLINE;
        }
        segment->online = table->routed && segment->expected != 0 && !is_hidden(table, i);
        segment->shown &= segment->online;
    }
}

static bool is_unconverged(const world_table *table, const world_segment *segment)
{
    bool waiting = false;
    for (unsigned s = 0; s < WORLD_SERVERS; s++) {
        world_replica replica = viewed(table, segment, s);
        if (world_has(segment->expected, s) && replica == REPLICA_ERROR) {
            return false;
        }
        waiting |= world_has(segment->expected, s) && (replica == REPLICA_NONE || replica == REPLICA_OFFLINE);
    }
    return waiting;
}

static void find_ages(const world *w, world_table *table, unsigned view)
{
    unsigned room = view == 0 ? table->segment_count : (unsigned)table->design.config.first_n[view];
    for (world_segment *segment = table->segments; segment < table->segments + table->segment_count; segment++) {
        world_selection *in = &segment->in[view];
        if (!segment->online || room == 0) {
            *in = (world_selection){.age = SEGMENT_OUTSIDE};
            continue;
        }
        room--;
        if (table->just_built || in->age == SEGMENT_OUTSIDE) {
            in->age = SEGMENT_NEW;
            in->since_ms = table->just_built ? model_recent_since(w, segment) : w->now_ms;
        }
        if (!is_unconverged(table, segment) || !is_recent(w, in->since_ms)) {
            in->age = SEGMENT_OLD;
        }
    }
}

static world_servers assigned(const world_segment *segment)
{
    world_servers servers = 0;
    for (unsigned s = 0; s < WORLD_SERVERS; s++) {
        servers |= (segment->ideal[s] != REPLICA_NONE) << s;
    }
    return servers;
}

static void find_candidates(const world *w, world_table *table, unsigned view)
{
    const world_config *config = &table->design.config;
    bool strict = config->selector == SELECTOR_STRICT || (config->selector == SELECTOR_REPLICA_GROUP && config->upsert);
    world_segment *end = table->segments + table->segment_count;
    world_servers blocked[1 << WORLD_SERVERS] = {0}, routable = model_routable(w);
    for (world_segment *segment = table->segments; strict && segment < end; segment++) {
        if (segment->in[view].age == SEGMENT_OLD) {
            blocked[assigned(segment)] |= ~(segment->expected & segment->loaded);
        }
    }
    for (world_segment *segment = table->segments; segment < end; segment++) {
        world_selection *in = &segment->in[view];
        if (in->age != SEGMENT_OUTSIDE) {
            world_servers if_new = strict ? assigned(segment) : segment->expected;
            in->candidates = in->age == SEGMENT_NEW ? if_new : segment->expected & segment->loaded;
            in->candidates &= ~blocked[assigned(segment)] & routable;
        }
    }
}

static void find_boundary(world *w, unsigned number)
{
    world_table *table = &w->tables[number];
    table->max_end_ms = table->boundary_ms = 0;
    bool for_logical = w->logical.hybrid && world_has(w->logical.boundary_tables, number);
    if (!table->routed || !table->offline || !(w->tables[number + 1].routed || for_logical)) {
        return;
    }
    for (unsigned i = 0; i < table->segment_count; i++) {
        const world_metadata *metadata = model_metadata(&table->segments[i]);
        if (table->segments[i].shown && metadata != NULL && metadata->docs != 0 && metadata->unit_ms != 0) {
            table->max_end_ms = SHUNT_MAX(table->max_end_ms, metadata->end_ms);
        }
    }
    const world_time_format *format = model_time_format(w);
    bool hourly = table->design.config.hourly && (format->unit_ms != SHUNT_DAY_MS || format->as_date);
    int64_t ms = table->explicit_boundary_ms > 0 ? table->explicit_boundary_ms
                                                 : table->max_end_ms - (hourly ? SHUNT_HOUR_MS : SHUNT_DAY_MS);
    table->boundary_ms = ms > 0 ? ms - ms % format->unit_ms : 0;
}

void model_update(world *w)
{
    for (world_table *table = w->tables; table < w->tables + WORLD_TABLES; table++) {
        world_design design = table->design;
        if (design.config.selector != SELECTOR_MULTI_STAGE) {
            design.shards = (world_shards){0};
        }
        table->just_built = !table->routed || memcmp(&design, &table->built_from, sizeof design) != 0;
        table->built_from = design;
        table->routed = design.config.exists && table->has_ideal;
        find_online_set(table);
        for (unsigned view = 0; view < WORLD_VIEWS; view++) {
            find_ages(w, table, view);
            find_candidates(w, table, view);
        }
    }
    for (unsigned number = 0; number < WORLD_TABLES; number++) {
        find_boundary(w, number);
    }
}
