/* A member is read only if the answer depends on it, so a variable or a mistake anywhere else does no harm. */
#include "routing/core/config/table_config.h"

#include "routing/core/config/document.h"

/* The simple fields that more than one step reads. */
typedef struct sections {
    shunt_document *document;
    const shunt_znrecord *record;
    shunt_side side;
    shunt_release_rules rules;
    shunt_member routing, index, ingestion;
} sections;

/* Whether a variable's default was read since the document had made `guesses`. If so, puts its name in *name. */
static bool has_guessed(const sections *in, size_t guesses, shunt_str *name)
{
    bool guessed = in->document->guesses > guesses;
    *name = guessed ? in->document->guessed : *name;
    return guessed;
}

static bool names_partition_aware_builder(const sections *in)
{
    return shunt_str_is_nocase(shunt_member_text(shunt_member_get(in->routing, "routingTableBuilderName")),
                               in->side == SHUNT_OFFLINE ? "PartitionAwareOffline" : "PartitionAwareRealtime");
}

static bool upserts_or_dedups(const sections *in)
{
    shunt_member upsert = shunt_document_field(in->document, in->record, "upsertConfig");
    if (upsert.value != NULL && !shunt_str_is_nocase(shunt_member_text(shunt_member_get(upsert, "mode")), "NONE")) {
        return true;
    }
    shunt_member dedup = shunt_document_field(in->document, in->record, "dedupConfig");
    shunt_member flag = shunt_member_get(dedup, "dedupEnabled");
    bool enabled = dedup.value != NULL && !flag.is_null;
    shunt_member_boolean(flag, &enabled);
    return enabled;
}

static void read_selector_type(shunt_member member, bool lenient, shunt_table_config *config)
{
    static const struct {
        const char *name, *class_name;
        shunt_selector selector;
        bool strict;
    } types[] = {
        {"balanced", "BalancedInstanceSelector", SHUNT_BALANCED, false},
        {"replicaGroup", "ReplicaGroupInstanceSelector", SHUNT_REPLICA_GROUP, false},
        {"strictReplicaGroup", "StrictReplicaGroupInstanceSelector", SHUNT_REPLICA_GROUP, true},
        {"multiStageReplicaGroup", "MultiStageReplicaGroupSelector", SHUNT_MULTI_STAGE, false},
    };
    shunt_str type = shunt_member_text(member), name = type;
    bool by_class = shunt_str_strip_prefix(&name, "org.apache.pinot.broker.routing.instanceselector.");
    for (size_t i = 0; i < SHUNT_COUNT(types); i++) {
        if (by_class ? shunt_str_is(name, types[i].class_name)
                     : (lenient ? shunt_str_is_nocase : shunt_str_is)(name, types[i].name)) {
            config->selector = types[i].selector;
            config->strict = types[i].strict;
            return;
        }
    }
    if (lenient) {
        return;
    }
    shunt_member_fail(member, SHUNT_ERR_UNSUPPORTED,
                      "\"%.*s\" is not balanced, replicaGroup, strictReplicaGroup or multiStageReplicaGroup (case "
                      "matters), and shunt cannot load a selector class",
                      SHUNT_STR_ARG(type));
}

static void read_selector(const sections *in, shunt_table_config *config)
{
    shunt_member type = shunt_member_get(in->routing, "instanceSelectorType");
    if (type.value != NULL) {
        read_selector_type(type, in->rules.lenient_selectors, config);
    }
    if ((type.value == NULL || in->rules.builder_outranks) && names_partition_aware_builder(in)) {
        config->selector = SHUNT_REPLICA_GROUP;
        config->strict = false;
    }
    if (config->selector == SHUNT_REPLICA_GROUP && !config->strict && in->rules.upserts_are_strict) {
        config->strict = upserts_or_dedups(in);
    }
    bool fixed;
    if (shunt_member_boolean(shunt_member_get(in->routing, "useFixedReplica"), &fixed)) {
        config->fixed_replica = fixed ? SHUNT_YES : SHUNT_NO;
    }
}

static void read_partition_column(shunt_member member, shunt_partition_column *column)
{
    int64_t count = 0;
    column->name = shunt_document_copy(member.document, shunt_str_of(member.key));
    column->function_name = shunt_member_text(shunt_member_get(member, "functionName"));
    if (column->function_name.ptr == NULL ||
        !shunt_member_integer(shunt_member_get(member, "numPartitions"), 1, INT32_MAX, &count)) {
        shunt_member_fail(member, SHUNT_ERR_INVALID, "needs functionName and numPartitions");
    }
    column->count = (int32_t)count;
    shunt_fields settings = shunt_member_fields(shunt_member_get(member, "functionConfig"));
    if (column->hashing == SHUNT_HASH_PLAINLY) {
        settings = shunt_partition_settings_plain(column->function_name, settings);
    }
    if (shunt_partition_function_make(column->function_name, column->count, settings, member.document->arena,
                                      &column->function, NULL) == SHUNT_ERR_NO_MEMORY) {
        shunt_member_fail(member, SHUNT_ERR_NO_MEMORY, "out of memory");
    }
}

static shunt_member streams_of(const sections *in)
{
    return shunt_member_get(shunt_member_get(in->ingestion, "streamIngestionConfig"), "streamConfigMaps");
}

static void read_partition_columns(const sections *in, shunt_table_config *config)
{
    shunt_member map = shunt_member_get(shunt_member_get(in->index, "segmentPartitionConfig"), "columnPartitionMap");
    size_t count = shunt_member_count(map);
    if (count > SHUNT_MAX_PARTITION_COLUMNS) {
        shunt_member_fail(map, SHUNT_ERR_TOO_BIG, "%zu columns exceed the limit of %d", count,
                          SHUNT_MAX_PARTITION_COLUMNS);
        return;
    }
    shunt_partition_column *columns = shunt_document_alloc(in->document, count, sizeof *columns);
    config->partition_columns = columns;
    shunt_member member;
    for (void *at = NULL; columns != NULL && shunt_member_next(map, &at, &member);) {
        shunt_partition_column *column = &columns[config->partition_column_count++];
        column->hashing = in->rules.hashing;
        column->doubts_unfinished = shunt_member_length(streams_of(in)) > 1;
        read_partition_column(member, column);
    }
}

static bool is_kinesis(shunt_member stream)
{
    return shunt_str_is(shunt_member_text(shunt_member_get(stream, "streamType")), "kinesis");
}

static bool reads_kinesis(const sections *in)
{
    shunt_member streams = streams_of(in);
    for (size_t i = 0; i < shunt_member_length(streams); i++) {
        if (is_kinesis(shunt_member_at(streams, i))) {
            return true;
        }
    }
    return is_kinesis(shunt_member_get(in->index, "streamConfigs"));
}

static void read_pruners(const sections *in, shunt_table_config *config)
{
    shunt_member types = shunt_member_get(in->routing, "segmentPrunerTypes");
    shunt_str guess = {0};
    for (size_t i = 0; i < shunt_member_length(types); i++) {
        size_t guesses = in->document->guesses;
        shunt_str type = shunt_member_text(shunt_member_at(types, i));
        if (!has_guessed(in, guesses, &guess)) {
            config->prune_empty |= shunt_str_is_nocase(type, "empty");
            config->prune_time |= shunt_str_is_nocase(type, "time");
            config->prune_partition |= shunt_str_is_nocase(type, "partition");
        }
    }
    config->time_guess = config->prune_time ? config->time_guess : guess;
    if (!config->prune_partition && guess.ptr != NULL) {
        config->partition_guess = guess;
    }
    size_t guesses = in->document->guesses;
    if (types.value == NULL && config->partition_column_count > 0) {
        config->prune_partition = names_partition_aware_builder(in);
        has_guessed(in, guesses, &config->partition_guess);
    }
    config->prune_partition &= config->partition_column_count > 0;
    guesses = in->document->guesses;
    config->prune_empty = config->prune_empty || (reads_kinesis(in) && in->document->guesses == guesses);
}

static void read_time(const sections *in, shunt_table_config *config)
{
    shunt_member segments = shunt_document_field(in->document, in->record, "segmentsConfig");
    size_t guesses = in->document->guesses;
    if (in->rules.follows_schema_name) {
        config->schema_name = shunt_member_text(shunt_member_get(segments, "schemaName"));
    }
    config->time_column = shunt_member_text(shunt_member_get(segments, "timeColumnName"));
    has_guessed(in, guesses, &config->time_guess);
    if (in->side == SHUNT_OFFLINE) { /* only a time boundary depends on the frequency */
        shunt_member frequency =
            shunt_member_get(shunt_member_get(in->ingestion, "batchIngestionConfig"), "segmentIngestionFrequency");
        if (frequency.value == NULL) {
            frequency = shunt_member_get(segments, "segmentPushFrequency");
        }
        config->hourly_push = shunt_str_is_nocase(shunt_member_text(frequency), "hourly");
    }
    config->guesses_boundary = in->document->guesses > guesses;
}

static shunt_str read_sampler_name(shunt_member sampler)
{
    shunt_str written = shunt_str_trim(shunt_member_text(shunt_member_get(sampler, "name")));
    char *name = shunt_document_alloc(sampler.document, written.len + 1, 1);
    if (name == NULL) {
        return (shunt_str){0};
    }
    if (written.len == 0) {
        shunt_member_fail(sampler, SHUNT_ERR_INVALID, "the sampler has no name");
    }
    for (size_t i = 0; i < written.len; i++) {
        name[i] = shunt_ascii_lower(written.ptr[i]);
    }
    return (shunt_str){name, written.len};
}

/* 0 for a sampler that Pinot skips. */
static uint32_t read_first_n(shunt_member sampler)
{
    if (!shunt_str_is_nocase(shunt_str_trim(shunt_member_text(shunt_member_get(sampler, "type"))), "firstN")) {
        return 0;
    }
    shunt_str text = shunt_member_text(shunt_member_get(shunt_member_get(sampler, "properties"), "numSegments"));
    int64_t count;
    return shunt_str_to_i64(text, &count) && count > 0 && count <= INT32_MAX ? (uint32_t)count : 0;
}

static void read_samplers(const sections *in, shunt_table_config *config)
{
    shunt_member list = shunt_document_field(in->document, in->record, "tableSamplers");
    size_t count = in->rules.has_samplers ? shunt_member_length(list) : 0;
    if (count > SHUNT_MAX_SAMPLERS) {
        shunt_member_fail(list, SHUNT_ERR_TOO_BIG, "%zu samplers exceed the limit of %d", count, SHUNT_MAX_SAMPLERS);
        return;
    }
    shunt_str names[SHUNT_MAX_SAMPLERS] = {0};
    shunt_sampler *samplers = shunt_document_alloc(in->document, count, sizeof *samplers);
    config->samplers = samplers;
    for (size_t i = 0; samplers != NULL && i < count; i++) {
        shunt_member sampler = shunt_member_at(list, i);
        if (sampler.value == NULL) {
            continue;
        }
        size_t guesses = in->document->guesses;
        names[i] = read_sampler_name(sampler);
        for (size_t k = 0; k < i; k++) {
            if (shunt_str_equal(names[k], names[i])) {
                shunt_member_fail(sampler, SHUNT_ERR_INVALID, "a second sampler is named \"%.*s\"",
                                  SHUNT_STR_ARG(names[i]));
            }
        }
        uint32_t first_n = read_first_n(sampler);
        if (first_n > 0 && in->document->guesses == guesses) {
            samplers[config->sampler_count++] = (shunt_sampler){names[i], first_n};
        }
    }
}

static void read_timeout(shunt_member query, int64_t *timeout_ms)
{
    shunt_member_integer(shunt_member_get(query, "timeoutMs"), 1, INT64_MAX, timeout_ms);
}

static shunt_fields read_overrides(shunt_member query)
{
    return shunt_member_fields(shunt_member_get(query, "expressionOverrideMap"));
}

void shunt_query_config_read(shunt_document *document, const shunt_znrecord *record, int64_t *timeout_ms,
                             shunt_fields *overrides)
{
    shunt_member query = shunt_document_field(document, record, "query");
    read_timeout(query, timeout_ms);
    *overrides = read_overrides(query);
}

/* The overrides rewrite the filter that both pruners read. */
static void read_query(const sections *in, shunt_table_config *config)
{
    shunt_member query = shunt_document_field(in->document, in->record, "query");
    read_timeout(query, &config->timeout_ms);
    size_t guesses = in->document->guesses;
    config->overrides = read_overrides(query);
    if (has_guessed(in, guesses, &config->time_guess)) {
        config->partition_guess = config->time_guess;
        config->overrides = (shunt_fields){0};
    }
}

/* No route depends on it, so it has a document of its own, whose faults cost nothing else. False if memory ran out. */
static bool read_broker_tenant(const sections *in, shunt_table_config *config)
{
    shunt_error ignored;
    shunt_document document = {.arena = in->document->arena, .err = &ignored, .variables = in->document->variables};
    shunt_str name =
        shunt_member_text(shunt_member_get(shunt_document_field(&document, in->record, "tenants"), "broker"));
    shunt_status status = shunt_document_close(&document);
    if (status == SHUNT_OK && document.guesses == 0) {
        config->broker_tenant = name.ptr != NULL ? name : SHUNT_STR("DefaultTenant");
    }
    return status != SHUNT_ERR_NO_MEMORY;
}

shunt_status shunt_table_config_parse(const shunt_znrecord *record, shunt_side side, const shunt_dialect *dialect,
                                      shunt_arena *arena, const shunt_table_config **out, shunt_error *err)
{
    static const char *const required[] = {"tableType", "segmentsConfig", "tenants", "tableIndexConfig", "metadata"};
    for (size_t i = 0; i < SHUNT_COUNT(required); i++) {
        if (shunt_fields_get(record->simple, required[i]).ptr == NULL) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "%s: the simple field is missing", required[i]);
        }
    }
    shunt_table_config *config = shunt_arena_alloc(arena, 1, sizeof *config);
    if (config == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_document document = {.arena = arena, .err = err, .variables = &dialect->variables};
    sections in = {.document = &document, .record = record, .side = side, .rules = dialect->rules};
    in.routing = shunt_document_field(&document, record, "routing");
    in.index = shunt_document_field(&document, record, "tableIndexConfig");
    in.ingestion = shunt_document_field(&document, record, "ingestionConfig");
    read_selector(&in, config);
    size_t guesses = document.guesses;
    read_partition_columns(&in, config);
    has_guessed(&in, guesses, &config->partition_guess);
    read_pruners(&in, config);
    read_time(&in, config);
    read_samplers(&in, config);
    read_query(&in, config);
    config->inverts_date_trunc = in.rules.inverts_date_trunc;
    config->prune_time &= config->time_guess.ptr == NULL;
    config->prune_partition &= config->partition_guess.ptr == NULL;
    shunt_status status = shunt_document_close(&document);
    if (status != SHUNT_OK) {
        return status;
    }
    if (!read_broker_tenant(&in, config)) {
        return shunt_fail_memory(err);
    }
    *out = config;
    return SHUNT_OK;
}
