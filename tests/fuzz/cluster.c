#include "fuzz/cluster.h"

#include <limits.h>
#include <stdio.h>

#include "common/base/array.h"
#include "routing/advice/doctor/doctor.h"
#include "routing/core/update/feed.h"

#define PARTITIONED(column, function, more)                                                                            \
    "{'columnPartitionMap':{'" column "':{'functionName':'" function "','numPartitions':2" more "}}}"
#define CONFIG(table, type, time, selector, partitions)                                                                \
    "@PROPERTYSTORE/CONFIGS/TABLE/" table "_" type "\ntableType " type "\ntenants {}\nmetadata {}\n"                   \
    "segmentsConfig {'timeColumnName':'" time "'}\ntableIndexConfig {'segmentPartitionConfig':" partitions "}\n"       \
    "routing {'instanceSelectorType':'" selector "','segmentPrunerTypes':['time','partition','empty']}\n"
#define SEGMENT(path, day, partitions)                                                                                 \
    "@PROPERTYSTORE/SEGMENTS/" path "\nsegment.start.time " day "\nsegment.end.time " day "\nsegment.time.unit DAYS\n" \
    "segment.total.docs 9\nsegment.partition.metadata " partitions "\n"
#define ASSIGNED(table, entries) "@IDEALSTATES/" table "\n" entries "@EXTERNALVIEW/" table "\n" entries
#define COLUMNS                                                                                                        \
    "schemaJSON {'dimensionFieldSpecs':[{'name':'k','dataType':'LONG'},{'name':'s','dataType':'STRING'},"              \
    "{'name':'i','dataType':'INT'},{'name':'f','dataType':'FLOAT'},{'name':'r','dataType':'DOUBLE'},"                  \
    "{'name':'n','dataType':'BIG_DECIMAL'},{'name':'b','dataType':'BOOLEAN'},{'name':'x','dataType':'BYTES'},"         \
    "{'name':'m','dataType':'INT','singleValueField':false}],'dateTimeFieldSpecs':["                                   \
    "{'name':'ts','dataType':'LONG','format':'EPOCH|MILLISECONDS'},{'name':'w','dataType':'TIMESTAMP'},"               \
    "{'name':'d','dataType':'STRING','format':'SIMPLE_DATE_FORMAT|yyyy-MM-dd'}]}\n"

static const char *const znodes[] = {
    "@CONFIGS/PARTICIPANT/Server_a_1\n[TAG_LIST blue\n{pool blue=0\n@CONFIGS/PARTICIPANT/Server_b_1\n",
    "@PROPERTYSTORE/SCHEMAS/t\n" COLUMNS "@PROPERTYSTORE/SCHEMAS/db.u\n" COLUMNS "@PROPERTYSTORE/SCHEMAS/all\n" COLUMNS,
    CONFIG("t", "OFFLINE", "ts", "balanced", PARTITIONED("k", "Modulo", "")),
    CONFIG("t", "REALTIME", "ts", "replicaGroup", PARTITIONED("k", "Modulo", "")),
    "query {'expressionOverrideMap':{'dateTrunc(\\u0027day\\u0027,ts)':'i'}}\n",
    CONFIG("db.u", "OFFLINE", "d", "strictReplicaGroup", PARTITIONED("s", "Murmur", "")),
    SEGMENT("t_OFFLINE/s0", "19990", PARTITIONED("k", "Modulo", ",'partitions':[0]")),
    SEGMENT("t_OFFLINE/s1", "19995", PARTITIONED("k", "Modulo", ",'partitions':[1]")),
    SEGMENT("db.u_OFFLINE/s0", "19990", PARTITIONED("s", "Murmur", ",'partitions':[1]")),
    ASSIGNED("t_OFFLINE", "{s0 Server_a_1=ONLINE,Server_b_1=ONLINE\n{s1 Server_a_1=ONLINE\n{s2 Server_c_1=ONLINE\n"),
    ASSIGNED("t_REALTIME", "{t__0__0__1 Server_a_1=CONSUMING,Server_b_1=CONSUMING\n"),
    ASSIGNED("db.u_OFFLINE", "{s0 Server_a_1=ONLINE,Server_b_1=ONLINE\n"),
    "@PROPERTYSTORE/LOGICAL/TABLE/all\n{physicalTableConfigMap t_OFFLINE={},db.u_OFFLINE={}\n",
};

shunt_router *fuzz_router_new(void)
{
    shunt_buf text = {0};
    for (size_t i = 0; i < SHUNT_COUNT(znodes); i++) {
        shunt_buf_puts(&text, znodes[i]);
    }
    shunt_router *router;
    FUZZ_CHECK(shunt_router_new(&router, NULL) == SHUNT_OK);
    shunt_router_keep_details(router);
    FUZZ_CHECK(fuzz_put(router, shunt_buf_str(&text)));
    FUZZ_CHECK(shunt_router_commit(router, FUZZ_NOW_MS, NULL) == SHUNT_OK);
    shunt_buf_fini(&text);
    return router;
}

enum { SIMPLE, LIST, MAP, KINDS };

static void add_field(shunt_buf fields[KINDS], shunt_str line)
{
    int kind = shunt_str_strip_prefix(&line, "[") ? LIST : shunt_str_strip_prefix(&line, "{") ? MAP : SIMPLE;
    shunt_buf *out = &fields[kind];
    shunt_buf_puts(out, out->len > 0 ? "," : "");
    shunt_buf_json_string(out, fuzz_part(&line, ' '));
    shunt_buf_putc(out, ':');
    if (kind == SIMPLE) {
        shunt_buf text = {0};
        for (size_t i = 0; i < line.len; i++) {
            shunt_buf_putc(&text, line.ptr[i] == '\'' ? '"' : line.ptr[i]);
        }
        shunt_buf_json_string(out, shunt_buf_str(&text));
        shunt_buf_fini(&text);
        return;
    }
    shunt_buf_putc(out, kind == LIST ? '[' : '{');
    for (shunt_str item; shunt_str_split(&line, ',', &item);) {
        if (kind == MAP) {
            shunt_buf_json_string(out, fuzz_part(&item, '='));
            shunt_buf_putc(out, ':');
        }
        if (item.len > 0) {
            shunt_buf_json_string(out, item);
        } else {
            shunt_buf_puts(out, "null");
        }
        shunt_buf_puts(out, line.ptr != NULL ? "," : "");
    }
    shunt_buf_putc(out, kind == LIST ? ']' : '}');
}

static bool put_znode(shunt_router *router, shunt_str text)
{
    char path[NAME_MAX];
    shunt_str first = fuzz_part(&text, '\n');
    snprintf(path, sizeof path, "%.*s", SHUNT_STR_ARG(first));
    shunt_buf fields[KINDS] = {0}, record = {0};
    for (shunt_str line; shunt_str_split(&text, '\n', &line) && line.len > 0;) {
        add_field(fields, line);
    }
    shunt_buf_printf(&record, "{\"simpleFields\":{%s},\"listFields\":{%s},\"mapFields\":{%s}}",
                     shunt_buf_str(&fields[SIMPLE]).ptr, shunt_buf_str(&fields[LIST]).ptr,
                     shunt_buf_str(&fields[MAP]).ptr);
    shunt_error err;
    shunt_status status = shunt_router_put(router, path, record.data, record.len, &err);
    FUZZ_CHECK(status != SHUNT_ERR_NO_MEMORY);
    for (int kind = 0; kind < KINDS; kind++) {
        shunt_buf_fini(&fields[kind]);
    }
    shunt_buf_fini(&record);
    return status == SHUNT_OK;
}

bool fuzz_put(shunt_router *router, shunt_str text)
{
    bool read = true;
    for (shunt_str znode; shunt_str_split(&text, '@', &znode);) {
        read &= znode.len == 0 || put_znode(router, znode);
    }
    return read;
}

static void check_sent_once(const shunt_snapshot *snapshot, const shunt_route_table *routed)
{
    shunt_ids sent = {0};
    shunt_ids_append(&sent, routed->unavailable_segments.ids, routed->unavailable_segments.count);
    for (size_t i = 0; i < routed->server_count; i++) {
        const shunt_route_server *server = shunt_route_server_at(routed, i);
        FUZZ_CHECK(shunt_snapshot_server_routable(snapshot, server->server) && server->segments.count > 0);
        shunt_ids_append(&sent, server->segments.ids, server->segments.count);
        shunt_ids_append(&sent, server->optional_segments.ids, server->optional_segments.count);
    }
    size_t count = sent.count;
    shunt_ids_sort_unique(&sent);
    FUZZ_CHECK(sent.count == count);
    for (size_t i = 0; i < count; i++) {
        FUZZ_CHECK(shunt_table_segment_name(routed->table, sent.items[i]) != NULL);
    }
    shunt_ids_fini(&sent);
}

shunt_status fuzz_query(const shunt_snapshot *snapshot, shunt_str sql, const shunt_route_options *options)
{
    shunt_route *route;
    shunt_advice *advice;
    shunt_error err;
    FUZZ_CHECK(shunt_route_new(&route, &err) == SHUNT_OK && shunt_advice_new(&advice, &err) == SHUNT_OK);
    shunt_status status = shunt_route_sql(route, snapshot, sql.ptr, sql.len, options, &err);
    FUZZ_CHECK(status != SHUNT_ERR_NO_MEMORY && (status == SHUNT_OK || shunt_route_table_count(route) == 0));
    for (size_t i = 0; i < shunt_route_table_count(route); i++) {
        check_sent_once(snapshot, shunt_route_table_at(route, i));
    }
    if (status != SHUNT_ERR_INVALID) { /* most inputs, and the two share their parser */
        const shunt_query_explanation *explanation;
        const char *segment = sql.len % 4 == 0 ? "s0" : NULL;
        shunt_status got =
            shunt_explain_query(advice, snapshot, sql.ptr, sql.len, options, segment, &explanation, &err);
        FUZZ_CHECK(got == status || (got == SHUNT_ERR_NOT_FOUND && segment != NULL));
    }
    shunt_advice_free(advice);
    shunt_route_free(route);
    return status;
}

static void survey_table(shunt_advice *advice, const shunt_snapshot *snapshot, const shunt_table *table)
{
    shunt_error err;
    shunt_table_state state = {.size = sizeof state};
    shunt_table_get_state(table, &state);
    FUZZ_CHECK(state.percent_of_replicas <= 100 && state.unavailable_segments <= state.segments);
    const shunt_table_explanation *explanation;
    FUZZ_CHECK(shunt_explain_table(advice, snapshot, table, &explanation, &err) == SHUNT_OK);
    uint32_t first = shunt_table_next_renamed(table, NULL, 0);
    if (first != 0) {
        const shunt_segment_explanation *segment;
        const char *name = shunt_table_segment_name(table, first);
        FUZZ_CHECK(shunt_explain_segment(advice, snapshot, table, name, &segment, &err) != SHUNT_ERR_NO_MEMORY);
    }
    shunt_partition *partition = NULL;
    FUZZ_CHECK((shunt_partition_new(snapshot, table, 0, &partition, &err) == SHUNT_OK) == (state.partition_count > 0));
    shunt_partition_free(partition);
}

/* Whatever the names hold, a cure is one line of plain ASCII. */
static void survey_findings(shunt_advice *advice, const shunt_snapshot *snapshot)
{
    shunt_findings findings;
    FUZZ_CHECK(shunt_diagnose(advice, snapshot, &(shunt_doctor_options){0}, &findings, NULL) == SHUNT_OK);
    for (size_t i = 0; i < findings.count; i++) {
        for (const char *c = findings.items[i]->action; *c != '\0'; c++) {
            FUZZ_CHECK(*c >= ' ' && *c <= '~' && *c != '`');
        }
    }
}

void fuzz_survey(const shunt_snapshot *snapshot)
{
    shunt_advice *advice;
    FUZZ_CHECK(shunt_advice_new(&advice, NULL) == SHUNT_OK);
    for (size_t i = 0; i < shunt_snapshot_table_count(snapshot); i++) {
        survey_table(advice, snapshot, shunt_snapshot_table_at(snapshot, i));
    }
    survey_findings(advice, snapshot);
    const shunt_drain_options all = {.size = sizeof all};
    const shunt_restart_plan *plan;
    FUZZ_CHECK(shunt_plan_restart(advice, snapshot, &all, &plan, NULL) == SHUNT_OK);
    shunt_advice_free(advice);
}
