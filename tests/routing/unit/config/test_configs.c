/* Table configs, schemas and logical tables. Simple fields are written "key=JSON;key=JSON", with ' for ". */
#include "routing/core/config/logical_table.h"
#include "routing/core/config/schema.h"
#include "routing/core/config/table_config.h"
#include "support/failing_malloc.h"
#include "support/unit.h"

#define REQUIRED "tableType=OFFLINE;tenants={};metadata={};segmentsConfig={};tableIndexConfig={};"
#define PARTITIONED(function) "tableIndexConfig={'segmentPartitionConfig':{'columnPartitionMap':{'k':" function "}}};"
#define MURMUR PARTITIONED("{'functionName':'Murmur2','numPartitions':'4'}")
#define SAMPLER(name, n) "{'name':'" name "','type':' FIRSTN','properties':{'numSegments':" n "}}"

static shunt_arena arena;
static shunt_buf text;
static shunt_dialect dialect;

static shunt_fields fields_of(const char *written)
{
    size_t len = strlen(written);
    char *copy = shunt_arena_alloc(&arena, len + 1, 1);
    shunt_field *items = shunt_arena_alloc(&arena, len, sizeof *items);
    assert_true(copy != NULL && items != NULL);
    for (size_t i = 0; i < len; i++) {
        copy[i] = written[i] == '\'' ? '"' : written[i];
    }
    size_t count = 0;
    for (shunt_str rest = {copy, len}, pair; shunt_str_split(&rest, ';', &pair); count++) {
        shunt_str_split(&pair, '=', &items[count].key);
        items[count].value = pair;
    }
    return (shunt_fields){items, count};
}

static void add_if(bool holds, const char *word)
{
    shunt_buf_printf(&text, "%s%s", holds ? " " : "", holds ? word : "");
}

static void add_query_config(int64_t timeout_ms, shunt_fields overrides)
{
    if (timeout_ms != 0) {
        shunt_buf_printf(&text, " %lldms", (long long)timeout_ms);
    }
    for (size_t i = 0; i < overrides.count; i++) {
        shunt_buf_printf(&text, " %s->%s", overrides.items[i].key.ptr, overrides.items[i].value.ptr);
    }
}

/* Each describe function puts what was parsed into `text`. */
static shunt_status describe_table(const shunt_znrecord *record, shunt_side side, shunt_arena *into, shunt_error *err)
{
    static const char *const selectors[] = {"balanced", "groups", "stages"};
    const shunt_table_config *config;
    shunt_status status = shunt_table_config_parse(record, side, &dialect, into, &config, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_buf_puts(&text, selectors[config->selector]);
    add_if(config->strict, "strict");
    add_if(config->fixed_replica != SHUNT_UNSET, config->fixed_replica == SHUNT_YES ? "fixed" : "unfixed");
    add_if(config->prune_empty, "empty");
    add_if(config->prune_time, "time");
    add_if(config->prune_partition, "partition");
    add_if(config->time_column.ptr != NULL, config->time_column.ptr);
    add_if(config->hourly_push, "hourly");
    for (size_t i = 0; i < config->partition_column_count; i++) {
        const shunt_partition_column *column = &config->partition_columns[i];
        shunt_buf_printf(&text, " %s:%s/%d", column->name.ptr,
                         column->function != NULL ? shunt_partition_function_name(column->function) : "?",
                         column->count);
    }
    for (size_t i = 0; i < config->sampler_count; i++) {
        shunt_buf_printf(&text, " %s:%u", config->samplers[i].name.ptr, config->samplers[i].first_n);
    }
    add_query_config(config->timeout_ms, config->overrides);
    return SHUNT_OK;
}

static shunt_status describe_offline(const shunt_znrecord *record, shunt_arena *into, shunt_error *err)
{
    return describe_table(record, SHUNT_OFFLINE, into, err);
}

static shunt_status describe_realtime(const shunt_znrecord *record, shunt_arena *into, shunt_error *err)
{
    return describe_table(record, SHUNT_REALTIME, into, err);
}

static shunt_status describe_schema(const shunt_znrecord *record, shunt_arena *into, shunt_error *err)
{
    static const char *const types[] = {"other",   "int",     "long",      "float",  "double",
                                        "decimal", "boolean", "timestamp", "string", "bytes"};
    const shunt_schema *schema;
    shunt_status status = shunt_schema_parse(record, &shunt_system_zones, into, &schema, err);
    for (size_t i = 0; status == SHUNT_OK && i < shunt_schema_column_count(schema); i++) {
        const shunt_schema_column *column = shunt_schema_column_at(schema, i);
        shunt_buf_printf(&text, "%s%s:%s%s", i > 0 ? " " : "", column->name.ptr, types[column->type],
                         column->single_value ? "" : "[]");
        if (column->time != NULL) {
            shunt_buf_putc(&text, '@');
            shunt_time_to_text(column->time, NULL, 1700000000000, &text);
        }
        add_if(column->time_fault != NULL, column->time_fault);
    }
    return status;
}

static shunt_status describe_logical(const shunt_znrecord *record, shunt_arena *into, shunt_error *err)
{
    const shunt_logical_table *table;
    shunt_status status = shunt_logical_table_parse(record, into, &table, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_buf_puts(&text, table->hybrid ? "hybrid" : "plain");
    for (size_t i = 0; i < table->table_count; i++) {
        add_if(true, table->tables[i].ptr);
    }
    for (size_t i = 0; i < table->boundary_table_count; i++) {
        shunt_buf_printf(&text, " min:%s", table->boundary_tables[i].ptr);
    }
    add_query_config(table->timeout_ms, table->overrides);
    return SHUNT_OK;
}

typedef struct config_case {
    const char *fields;
    const char *want; /* the description; or "!", then a part of the error */
} config_case;

typedef shunt_status (*describer)(const shunt_znrecord *, shunt_arena *, shunt_error *);

/* Each case is also parsed with each of its allocations failing in turn. */
static void expect(describer describe, const char *tables, const config_case *cases, size_t count)
{
    assert_non_null(shunt_buf_reserve(&text, 4096));
    for (const config_case *c = cases; c < cases + count; c++) {
        shunt_map_field map = {SHUNT_STR("physicalTableConfigMap"), fields_of(tables)};
        shunt_znrecord record = {.simple = fields_of(c->fields), .maps = &map, .map_count = 1};
        shunt_error err = {0};
        shunt_status status = SHUNT_ERR_NO_MEMORY;
        for (size_t nth = 1; status == SHUNT_ERR_NO_MEMORY; nth++) {
            shunt_arena own = {0};
            shunt_buf_clear(&text);
            fail_allocation(nth);
            status = describe(&record, &own, &err);
            assert_int_equal(stop_failing_allocations(), status == SHUNT_ERR_NO_MEMORY);
            shunt_arena_fini(&own);
        }
        if (c->want[0] == '!' ? status == SHUNT_OK || strstr(err.message, c->want + 1) == NULL
                              : status != SHUNT_OK || !shunt_str_is(shunt_buf_str(&text), c->want)) {
            fail_msg("%s gave: %s", c->fields, status == SHUNT_OK ? shunt_buf_str(&text).ptr : err.message);
        }
    }
}

static void table_configs(void **state)
{
    static const config_case cases[] = {
        {REQUIRED "routing=null", "balanced"},
        {REQUIRED "routing={'instanceSelectorType':'replicaGroup','useFixedReplica':'true'}", "groups fixed"},
        {REQUIRED "routing={'instanceSelectorType':'strictReplicaGroup','useFixedReplica':false}",
         "groups strict unfixed"},
        {REQUIRED "routing={'instanceSelectorType':'multiStageReplicaGroup'};upsertConfig={}", "stages"},
        {REQUIRED "routing={'instanceSelectorType':'replicaGroup'};upsertConfig={}", "groups strict"},
        {REQUIRED "routing={'instanceSelectorType':'replicaGroup'};upsertConfig={'mode':'NONE'}", "groups"},
        {REQUIRED "routing={'instanceSelectorType':'replicaGroup'};dedupConfig={}", "groups strict"},
        {REQUIRED "routing={'instanceSelectorType':'replicaGroup'};dedupConfig={'dedupEnabled':false}", "groups"},
        {REQUIRED "routing={'instanceSelectorType':'replicaGroup'};dedupConfig={'dedupEnabled':null}", "groups"},
        {REQUIRED "routing={'instanceSelectorType':'ReplicaGroup'}", "!routing.instanceSelectorType: \"ReplicaGroup\""},
        {REQUIRED "routing={'segmentPrunerTypes':['TIME','other',null,'Empty','partition']}", "balanced empty time"},
        {REQUIRED MURMUR "routing={'routingTableBuilderName':'partitionawareoffline'}", "groups partition k:Murmur/4"},
        {REQUIRED MURMUR "routing={'routingTableBuilderName':'PartitionAwareRealtime'}", "balanced k:Murmur/4"},
        {REQUIRED MURMUR "routing={'routingTableBuilderName':'PartitionAwareOffline','segmentPrunerTypes':[]}",
         "groups k:Murmur/4"},
        {REQUIRED PARTITIONED("{'functionName':'Custom','numPartitions':4}"), "balanced k:?/4"},
        {REQUIRED PARTITIONED("{'functionName':'Murmur','numPartitions':4294967300}"),
         "!k.numPartitions: expected 1 to"},
        {REQUIRED PARTITIONED("{'numPartitions':4}"), "!k: needs functionName"},
        {REQUIRED "segmentsConfig={'timeColumnName':'ts','segmentPushFrequency':'HOURLY'}", "balanced ts hourly"},
        {REQUIRED "segmentsConfig={'segmentPushFrequency':'hourly'};"
                  "ingestionConfig={'batchIngestionConfig':{'segmentIngestionFrequency':'daily'}}",
         "balanced"},
        {REQUIRED
         "tableSamplers=[" SAMPLER(" Few ", "'3'") "," SAMPLER("b", "0") "," SAMPLER("c", "7") ",{'name':'d'},null]",
         "balanced few:3 c:7"},
        {REQUIRED "tableSamplers=[" SAMPLER("a", "0") "," SAMPLER("A", "1") "]", "!tableSamplers[1]: a second sampler"},
        {REQUIRED "tableSamplers=[" SAMPLER(" ", "1") "]", "!has no name"},
        {REQUIRED "query={'timeoutMs':15000,'expressionOverrideMap':{'f(a)':'b'}}", "balanced 15000ms f(a)->b"},
        {REQUIRED "routing={'segmentPrunerTypes':'time'}", "!routing.segmentPrunerTypes: expected an array"},
        {REQUIRED "routing={'useFixedReplica':'yes'}", "!expected true or false"},
        {REQUIRED "routing={'a':", "!routing: bad JSON at byte 5"},
        {"tableType=OFFLINE;segmentsConfig={}", "!tenants: the simple field is missing"},
    };
    static const config_case realtime[] = {
        {REQUIRED "routing={'routingTableBuilderName':'PartitionAwareRealtime'};upsertConfig={}", "groups strict"},
        {REQUIRED "tableIndexConfig={'streamConfigs':{'streamType':'kinesis'}}", "balanced empty"},
        {REQUIRED "ingestionConfig={'streamIngestionConfig':{'streamConfigMaps':[{'streamType':'kafka'},{'streamType':'"
                  "kinesis'}]}}",
         "balanced empty"},
    };
    (void)state;
    expect(describe_offline, "", cases, SHUNT_COUNT(cases));
    expect(describe_realtime, "", realtime, SHUNT_COUNT(realtime));
}

static void variables_matter_only_where_routing_reads(void **state)
{
    static const config_case cases[] = {
        {REQUIRED "tableIndexConfig={'streamConfigs':{'streamType':'kafka','password':'${SECRET}'}}", "balanced"},
        {REQUIRED "routing={'instanceSelectorType':'${SELECTOR:replicaGroup}'}", "groups"},
        {REQUIRED "routing={'instanceSelectorType':'balanced','routingTableBuilderName':'${OLD}'}", "balanced"},
        {REQUIRED "routing={'segmentPrunerTypes':['${PRUNER}']}",
         "!routing.segmentPrunerTypes[0]: ${PRUNER} has no default"},
        {REQUIRED "segmentsConfig={'timeColumnName':'${COLUMN:a:b}'}", "balanced a:b"},
        {REQUIRED "segmentsConfig={'timeColumnName':'$${COLUMN}'}", "balanced ${COLUMN}"},
        {REQUIRED "segmentsConfig={'timeColumnName':'x${COLUMN}'}", "balanced x${COLUMN}"},
        {REQUIRED PARTITIONED("{'functionName':'Murmur3','numPartitions':4,'functionConfig':{'seed':'${SEED}'}}"),
         "!k.functionConfig.seed: ${SEED}"},
    };
    (void)state;
    expect(describe_offline, "", cases, SHUNT_COUNT(cases));
}

static void schemas(void **state)
{
    static const config_case cases[] = {
        {"schemaJSON={'dimensionFieldSpecs':[{'name':'b','dataType':'STRING','singleValueField':false,'"
         "defaultNullValue':'\\u0000'}],"
         "'metricFieldSpecs':[{'name':'A','dataType':'BIG_DECIMAL','defaultNullValue':123456789012345678901234567890}],"
         "'complexFieldSpecs':[{'name':'${c}','dataType':'MAP'}]}",
         "${c}:other A:decimal b:string[]"},
        {"schemaJSON={'dateTimeFieldSpecs':[{'name':'d','dataType':'INT','format':'1:DAYS:EPOCH'},"
         "{'name':'t','dataType':'TIMESTAMP','format':'1:DAYS:EPOCH'}]}",
         "d:int@19675 t:timestamp@2023-11-14 22:13:20.0"},
        {"schemaJSON={'dateTimeFieldSpecs':[{'name':'d','dataType':'INT','format':'EPOCH|WEEKS'}]}",
         "d:int time format \"EPOCH|WEEKS\": the unit must be one of NANOSECONDS to DAYS, not \"WEEKS\""},
        {"schemaJSON={'timeFieldSpec':{'incomingGranularitySpec':{'name':'in','dataType':'LONG','timeType':'HOURS','"
         "timeUnitSize':24}}}",
         "in:long@19675"},
        {"schemaJSON={'timeFieldSpec':{'incomingGranularitySpec':{'name':'in'},'outgoingGranularitySpec':"
         "{'name':'out','dataType':'INT','timeType':'DAYS','timeFormat':'SIMPLE_DATE_FORMAT:yyyyMMdd'}}}",
         "out:int@20231114"},
        {"schemaJSON={'metricFieldSpecs':[{'name':'a'},{}]}",
         "!schemaJSON.metricFieldSpecs[1]: the column has no name"},
        {"schemaJSON=[]", "!schemaJSON: expected an object"},
        {"other={}", "!schemaJSON: the simple field is missing"},
    };
    (void)state;
    expect(describe_schema, "", cases, SHUNT_COUNT(cases));
}

static void an_exact_column_name_wins(void **state)
{
    (void)state;
    static const char *const names[] = {"ab", "AB", "Ab", "c"};
    shunt_znrecord record = {
        .simple =
            fields_of("schemaJSON={'metricFieldSpecs':[{'name':'ab'},{'name':'c'},{'name':'AB'},{'name':'Ab'}]}")};
    const shunt_schema *schema;
    shunt_error err;
    assert_ok(shunt_schema_parse(&record, &shunt_system_zones, &arena, &schema, &err), err);
    for (size_t i = 0; i < SHUNT_COUNT(names); i++) {
        assert_string_equal(shunt_schema_find(schema, shunt_str_of(names[i]), true)->name.ptr, names[i]);
    }
    assert_string_equal(shunt_schema_find(schema, SHUNT_STR("C"), true)->name.ptr, "c");
    assert_non_null(shunt_schema_find(schema, SHUNT_STR("aB"), true));
    assert_null(shunt_schema_find(schema, SHUNT_STR("aB"), false));
    assert_null(shunt_schema_find(schema, SHUNT_STR("b"), true));
}

#define HYBRID "refOfflineTableName=a_OFFLINE;refRealtimeTableName=a_REALTIME;"

static void logical_tables(void **state)
{
    static const config_case cases[] = {
        {"refOfflineTableName=a_OFFLINE;query={'timeoutMs':5}", "plain a_OFFLINE a_REALTIME b_OFFLINE 5ms"},
        {HYBRID "timeBoundaryConfig={'boundaryStrategy':'min','parameters':{'includedTables':['b_OFFLINE']}}",
         "hybrid a_OFFLINE a_REALTIME b_OFFLINE min:b_OFFLINE"},
        {HYBRID "timeBoundaryConfig={'boundaryStrategy':'min','parameters':{'includedTables':['b']}}",
         "!\"b\" does not end"},
        {HYBRID "timeBoundaryConfig={'boundaryStrategy':'max'}", "!boundaryStrategy: expected \"min\""},
        {HYBRID, "!timeBoundaryConfig: a hybrid logical table needs"},
    };
    (void)state;
    expect(describe_logical, "b_OFFLINE={};a_REALTIME={};a_OFFLINE={};b_OFFLINE={}", cases, SHUNT_COUNT(cases));
    expect(describe_logical, "a={}", &(config_case){"", "!\"a\" ends in neither"}, 1);
}

static void limits_are_refused_by_name(void **state)
{
    (void)state;
    shunt_buf columns = {0}, samplers = {0}, deep = {0};
    shunt_buf_puts(&columns, REQUIRED "tableIndexConfig={'segmentPartitionConfig':{'columnPartitionMap':{'k':{}");
    shunt_buf_puts(&samplers, REQUIRED "tableSamplers=[{}");
    shunt_buf_puts(&deep, REQUIRED "routing=");
    for (int i = 0; i < 10000; i++) {
        shunt_buf_printf(&columns, ",'k%d':{}", i % SHUNT_MAX_PARTITION_COLUMNS);
        shunt_buf_puts(&samplers, i < SHUNT_MAX_SAMPLERS ? ",{}" : "");
        shunt_buf_putc(&deep, '[');
    }
    shunt_buf_puts(&columns, "}}}");
    shunt_buf_puts(&samplers, "]");
    const config_case cases[] = {
        {shunt_buf_str(&columns).ptr, "!17 columns exceed the limit of 16"},
        {shunt_buf_str(&samplers).ptr, "!65 samplers exceed the limit of 64"},
        {shunt_buf_str(&deep).ptr, "!maximum parsing depth"},
    };
    expect(describe_offline, "", cases, SHUNT_COUNT(cases));
    shunt_buf_fini(&columns);
    shunt_buf_fini(&samplers);
    shunt_buf_fini(&deep);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(table_configs),  cmocka_unit_test(variables_matter_only_where_routing_reads),
        cmocka_unit_test(schemas),        cmocka_unit_test(an_exact_column_name_wins),
        cmocka_unit_test(logical_tables), cmocka_unit_test(limits_are_refused_by_name),
    };
    dialect.rules = shunt_release_rules_of(0);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    shunt_arena_fini(&arena);
    shunt_buf_fini(&text);
    return failures;
}
