#include "support/unit.h"

#include <stdio.h>

#include "routing/unit/filter/planner.h"

static shunt_field field(const char *key, const char *value)
{
    return (shunt_field){shunt_str_of(key), shunt_str_of(value)};
}

void planner_init(planner *table, const char *time_type, const char *time_format, const char *key_type)
{
    *table = (planner){
        .context = {
            .arena = &table->queries, .now_ms = PLANNER_NOW_MS, .any_case = true, .zones = &shunt_system_zones}};
    char json[512];
    snprintf(json, sizeof json,
             "{\"dimensionFieldSpecs\":[{\"name\":\"k\",\"dataType\":\"%s\"},{\"name\":\"x\",\"dataType\":\"INT\"},"
             "{\"name\":\"l\",\"dataType\":\"LONG\"},{\"name\":\"f\",\"dataType\":\"FLOAT\"},"
             "{\"name\":\"city\",\"dataType\":\"STRING\"}],"
             "\"dateTimeFieldSpecs\":[{\"name\":\"ts\",\"dataType\":\"%s\",\"format\":\"%s\"}]}",
             key_type, time_type, time_format);
    const shunt_field fields[] = {
        field("schemaJSON", json),
        field("tableType", "OFFLINE"),
        field("tenants", "{}"),
        field("metadata", "{}"),
        field("segmentsConfig", "{\"timeColumnName\":\"ts\"}"),
        field("routing", "{\"segmentPrunerTypes\":[\"time\",\"partition\"]}"),
        field("tableIndexConfig", "{\"segmentPartitionConfig\":{\"columnPartitionMap\":"
                                  "{\"k\":{\"functionName\":\"Murmur\",\"numPartitions\":8}}}}"),
    };
    shunt_znrecord record = {.id = SHUNT_STR("t_OFFLINE"), .simple = {fields, SHUNT_COUNT(fields)}};
    shunt_plan_target *target = &table->target;
    assert_ok(shunt_schema_parse(&record, &shunt_system_zones, &table->tables, &target->schema, &table->err),
              table->err);
    assert_ok(shunt_table_config_parse(&record, SHUNT_OFFLINE, &(shunt_dialect){.rules = shunt_release_rules_of(0)},
                                       &table->tables, &target->config, &table->err),
              table->err);
    table->function = target->config->partition_columns[0].function;
}

void planner_fini(planner *table)
{
    shunt_arena_fini(&table->tables);
    shunt_arena_fini(&table->queries);
}

shunt_status planner_run(planner *table, const char *sql)
{
    shunt_arena_reset(&table->queries);
    shunt_status status = shunt_query_parse(&table->context, shunt_str_of(sql), &table->query, &table->err);
    if (status == SHUNT_OK) {
        status = shunt_query_resolve(&table->context, &table->query, SHUNT_STR("t"), table->target.schema, &table->err);
    }
    return status != SHUNT_OK
               ? status
               : shunt_plan_make(&table->context, &table->query, &table->target, &table->plan, &table->err);
}

int32_t planner_partition(const planner *table, const char *key)
{
    int32_t id;
    shunt_error err;
    assert_ok(shunt_partition_function_apply(table->function, shunt_str_of(key), &id, &err), err);
    return id;
}
