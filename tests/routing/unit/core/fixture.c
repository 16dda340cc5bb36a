#include "routing/unit/core/fixture.h"

#include <stdio.h>

shunt_status fixture_try_put(fixture *f, const char *path, const char *json)
{
    shunt_buf bytes = {0};
    for (const char *c = json; *c != '\0'; c++) {
        shunt_buf_puts(&bytes, *c == '\'' ? "\"" : *c == '`' ? "\\\"" : (char[]){*c, '\0'});
    }
    shunt_status status = shunt_router_put(f->router, path, bytes.data, bytes.len, &f->err);
    shunt_buf_fini(&bytes);
    return status;
}

void fixture_put(fixture *f, const char *path, const char *format, ...)
{
    char json[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(json, sizeof json, format, arguments);
    va_end(arguments);
    assert_ok(fixture_try_put(f, path, json), f->err);
}

int fixture_open(void **state)
{
    static const char config[] =
        "{'simpleFields':{'tableType':'%s','tenants':'{}','metadata':'{}','segmentsConfig':'{`timeColumnName`:`d`}',"
        "'routing':'{`instanceSelectorType`:`replicaGroup`,`segmentPrunerTypes`:[`time`,`partition`]}',"
        "'tableIndexConfig':'{`segmentPartitionConfig`:{`columnPartitionMap`:{`k`:{`functionName`:`Modulo`,"
        "`numPartitions`:4}}}}'}}";
    fixture *f = *state = calloc(1, sizeof *f);
    assert_non_null(f);
    f->now_ms = START_MS;
    assert_ok(shunt_router_new(&f->router, &f->err), f->err);
    fixture_put(f, "CONFIGS/PARTICIPANT/Server_a_1", "{}");
    fixture_put(f, "CONFIGS/PARTICIPANT/Server_b_1", "{}");
    fixture_put(f, "CONFIGS/PARTICIPANT/Server_c_1", "{}");
    fixture_put(f, "PROPERTYSTORE/SCHEMAS/t",
                "{'simpleFields':{'schemaJSON':'{`dimensionFieldSpecs`:[{`name`:`k`,`dataType`:`LONG`}],"
                "`dateTimeFieldSpecs`:[{`name`:`d`,`dataType`:`INT`,`format`:`1:DAYS:EPOCH`}]}'}}");
    fixture_put(f, "PROPERTYSTORE/CONFIGS/TABLE/t_OFFLINE", config, "OFFLINE");
    fixture_put(f, "PROPERTYSTORE/CONFIGS/TABLE/t_REALTIME", config, "REALTIME");
    fixture_put(f, "IDEALSTATES/t_REALTIME", "{}");
    return 0;
}

int fixture_close(void **state)
{
    fixture *f = *state;
    shunt_snapshot_release(f->snapshot);
    shunt_router_free(f->router);
    shunt_buf_fini(&f->text);
    free(f);
    return 0;
}

static void put_assignment(fixture *f, const char *path, const char *entries)
{
    shunt_buf json = {0};
    shunt_str rest = shunt_str_of(entries[0] != '\0' ? entries : NULL);
    for (shunt_str replicas, segment; shunt_str_split(&rest, ' ', &replicas);) {
        shunt_str_split(&replicas, ':', &segment);
        shunt_buf_printf(&json, "'%.*s':{", SHUNT_STR_ARG(segment));
        for (shunt_str state, server; shunt_str_split(&replicas, ',', &state);) {
            shunt_str_split(&state, '=', &server);
            shunt_buf_printf(&json, "'Server_%.*s_1':'%.*s'%s", SHUNT_STR_ARG(server),
                             SHUNT_STR_ARG((state.ptr != NULL ? state : SHUNT_STR("ONLINE"))),
                             replicas.ptr != NULL ? "," : "");
        }
        shunt_buf_puts(&json, rest.ptr != NULL ? "}," : "}");
    }
    fixture_put(f, path, "{'mapFields':{%s}}", shunt_buf_str(&json).ptr);
    shunt_buf_fini(&json);
}

void fixture_ideal(fixture *f, const char *entries)
{
    put_assignment(f, "IDEALSTATES/t_OFFLINE", entries);
}

void fixture_external(fixture *f, const char *entries)
{
    put_assignment(f, "EXTERNALVIEW/t_OFFLINE", entries);
}

void fixture_both(fixture *f, const char *entries)
{
    fixture_ideal(f, entries);
    fixture_external(f, entries);
}

void fixture_metadata(fixture *f, const char *segment, int day, int partition)
{
    char path[100];
    snprintf(path, sizeof path, "PROPERTYSTORE/SEGMENTS/t_OFFLINE/%s", segment);
    fixture_put(f, path,
                "{'simpleFields':{'segment.start.time':%d,'segment.end.time':%d,'segment.time.unit':'DAYS',"
                "'segment.partition.metadata':'{`columnPartitionMap`:{`k`:{`functionName`:`Modulo`,`numPartitions`:4,"
                "`partitions`:[%d]}}}'}}",
                day, day, partition);
}

void fixture_commit(fixture *f)
{
    shunt_snapshot_release(f->snapshot);
    f->snapshot = NULL;
    assert_ok(shunt_router_commit(f->router, f->now_ms, &f->err), f->err);
    assert_ok(shunt_snapshot_acquire(f->router, &f->snapshot, &f->err), f->err);
}

uint64_t fixture_counted(fixture *f, shunt_counter counter)
{
    uint64_t before = f->marks[counter];
    f->marks[counter] = shunt_router_counter(f->router, counter);
    return f->marks[counter] - before;
}

shunt_table_state fixture_state(fixture *f, const char *table)
{
    const shunt_table *found;
    assert_ok(shunt_snapshot_find_table(f->snapshot, table, &found, &f->err), f->err);
    shunt_table_state state = {.size = sizeof state};
    shunt_table_get_state(found, &state);
    return state;
}

typedef struct picks {
    char items[64][32];
    size_t count;
} picks;

static void add_picks(picks *all, const shunt_table *table, shunt_id_list segments, char server)
{
    for (size_t i = 0; i < segments.count && all->count < SHUNT_COUNT(all->items); i++) {
        snprintf(all->items[all->count++], sizeof all->items[0], "%s@%c",
                 shunt_table_segment_name(table, segments.ids[i]), server);
    }
}

static int compare_picks(const void *a, const void *b)
{
    return strcmp(a, b);
}

const char *fixture_route(fixture *f, const char *sql)
{
    shunt_route *route;
    assert_ok(shunt_route_new(&route, &f->err), f->err);
    shunt_status status = shunt_route_sql(route, f->snapshot, sql, strlen(sql), NULL, &f->err);
    const shunt_route_table *routed = shunt_route_table_at(route, 0);
    picks all = {0};
    for (size_t i = 0; routed != NULL && i < routed->server_count; i++) {
        const shunt_route_server *server = shunt_route_server_at(routed, i);
        add_picks(&all, routed->table, server->segments,
                  shunt_snapshot_server_name(f->snapshot, server->server)[strlen("Server_")]);
    }
    if (routed != NULL) {
        add_picks(&all, routed->table, routed->unavailable_segments, '-');
    }
    shunt_route_free(route);
    qsort(all.items, all.count, sizeof all.items[0], compare_picks);
    shunt_buf_clear(&f->text);
    for (size_t i = 0; i < all.count; i++) {
        shunt_buf_printf(&f->text, "%s%s", i > 0 ? " " : "", all.items[i]);
    }
    return status == SHUNT_OK ? shunt_buf_str(&f->text).ptr : f->err.message;
}
