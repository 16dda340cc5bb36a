#include "routing/core/update/settings.h"

#include <stdio.h>
#include <stdlib.h>

enum { GRACE_SECONDS, FIXED_REPLICA, PARTITION_METADATA, ANY_CASE };

static const struct {
    const char *name; /* after "pinot.broker." */
    bool is_boolean;
    int64_t fallback;
} known[SHUNT_BROKER_SETTINGS] = {
    [GRACE_SECONDS] = {"new.segment.expiration.seconds", false, 300},
    [FIXED_REPLICA] = {"use.fixed.replica", true, false},
    [PARTITION_METADATA] = {"enable.partition.metadata.manager", true, true},
    [ANY_CASE] = {"enable.case.insensitive", true, true},
};

static shunt_status parse(shunt_setting_values *values, size_t which, shunt_str key, shunt_str text, shunt_error *err)
{
    text = shunt_str_trim(text);
    int64_t value = shunt_str_is_nocase(text, "true");
    bool valid = known[which].is_boolean ? value || shunt_str_is_nocase(text, "false")
                                         : shunt_str_to_i64(text, &value) && value >= 0 && value <= INT32_MAX;
    if (!valid) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%.*s is '%.*s', not %s", SHUNT_STR_ARG(key), SHUNT_STR_ARG(text),
                          known[which].is_boolean ? "true or false" : "a number from 0 to 2147483647");
    }
    values->given[which] = true;
    values->value[which] = value;
    return SHUNT_OK;
}

static shunt_status give_zone(shunt_store *store, shunt_setting_sources *sources, shunt_str name, shunt_error *err)
{
    shunt_shared_config *document = shunt_shared_config_new(store);
    if (document == NULL) {
        return shunt_fail_memory(err);
    }
    const shunt_zone *zone = NULL;
    shunt_status status = shunt_zone_load_from(&sources->zones, name, &document->arena, &zone, err);
    if (status != SHUNT_OK) {
        shunt_store_retire(store, document);
        return status == SHUNT_ERR_NO_MEMORY ? status : shunt_fail(err, SHUNT_ERR_INVALID, "%s", err->message);
    }
    document->value = zone;
    shunt_shared_config_assign(store, &sources->zone, document);
    return SHUNT_OK;
}

/* The value and then the name lie in one block, which the map's value points to. */
static shunt_status give_variable(shunt_draft *draft, shunt_str name, shunt_str value, shunt_error *err)
{
    char *block = calloc(value.len + 1 + name.len + 1, 1);
    char *old = shunt_map_get(&draft->dialect.variables, name);
    if (block == NULL || !shunt_map_put(&draft->dialect.variables,
                                        (shunt_str){memcpy(block + value.len + 1, name.ptr, name.len), name.len},
                                        memcpy(block, value.ptr, value.len))) {
        free(block);
        return shunt_fail_memory(err);
    }
    free(old);
    draft->dialect_changed = true;
    return SHUNT_OK;
}

static shunt_status give_release(shunt_draft *draft, shunt_setting_sources *sources, shunt_str value, shunt_error *err)
{
    if (shunt_releases_of(value) == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "shunt.pinot.release is '%.*s', not a release such as 1.4.0",
                          SHUNT_STR_ARG(value));
    }
    sources->release = shunt_releases_of(value);
    draft->servers.releases_changed = true;
    return SHUNT_OK;
}

shunt_status shunt_settings_give(shunt_draft *draft, shunt_setting_sources *sources, shunt_str key, shunt_str value,
                                 shunt_error *err)
{
    if (shunt_str_is(key, "shunt.time.zone")) {
        return give_zone(&draft->store, sources, value, err);
    }
    if (shunt_str_is(key, "shunt.pinot.release")) {
        return give_release(draft, sources, value, err);
    }
    shunt_str name = key;
    if (shunt_str_strip_prefix(&name, "shunt.env.") && name.len > 0) {
        return give_variable(draft, name, value, err);
    }
    bool prefixed = shunt_str_strip_prefix(&name, "pinot.broker.");
    for (size_t i = 0; i < SHUNT_BROKER_SETTINGS; i++) {
        if ((prefixed || i == ANY_CASE) && shunt_str_is(name, known[i].name)) {
            return parse(&sources->caller, i, key, value, err);
        }
    }
    return shunt_fail(
        err, SHUNT_ERR_NOT_FOUND,
        "routing reads no setting '%.*s'; it reads pinot.broker.{%s, %s, %s, %s} and shunt.{pinot.release, env.NAME}",
        SHUNT_STR_ARG(key), known[0].name, known[1].name, known[2].name, known[3].name);
}

/* In rising precedence. Only the setting for case is ever written without a prefix. */
static const char *const prefixes[] = {"", "pinot.all.", "pinot.broker."};

bool shunt_settings_reads(shunt_str key)
{
    for (size_t i = 0; i < SHUNT_BROKER_SETTINGS; i++) {
        for (size_t j = i == ANY_CASE ? 0 : 1; j < SHUNT_COUNT(prefixes); j++) {
            shunt_str name = key;
            if (shunt_str_strip_prefix(&name, prefixes[j]) && shunt_str_is(name, known[i].name)) {
                return true;
            }
        }
    }
    return false;
}

shunt_status shunt_settings_read_cluster(shunt_setting_sources *sources, const shunt_znrecord *record, shunt_error *err)
{
    shunt_setting_values values = {0};
    for (size_t i = 0; record != NULL && i < SHUNT_BROKER_SETTINGS; i++) {
        for (size_t j = i == ANY_CASE ? 0 : 1; j < SHUNT_COUNT(prefixes); j++) {
            char key[64];
            snprintf(key, sizeof key, "%s%s", prefixes[j], known[i].name);
            shunt_str text = shunt_fields_get(record->simple, key);
            shunt_status status = text.ptr != NULL ? parse(&values, i, shunt_str_of(key), text, err) : SHUNT_OK;
            if (status != SHUNT_OK) {
                return status;
            }
        }
    }
    sources->cluster = values;
    return SHUNT_OK;
}

static int64_t value_of(const shunt_setting_sources *sources, size_t which)
{
    const shunt_setting_values *values = sources->caller.given[which] ? &sources->caller : &sources->cluster;
    return values->given[which] ? values->value[which] : known[which].fallback;
}

shunt_broker_settings shunt_settings_in_effect(const shunt_setting_sources *sources)
{
    return (shunt_broker_settings){
        .grace_ms = value_of(sources, GRACE_SECONDS) * 1000,
        .fixed_replica = value_of(sources, FIXED_REPLICA),
        .partition_metadata = value_of(sources, PARTITION_METADATA),
        .any_case = value_of(sources, ANY_CASE),
        .zone = shunt_shared_config_value(sources->zone),
        .zones = &sources->zones,
    };
}

void shunt_settings_fini(shunt_draft *draft, shunt_setting_sources *sources)
{
    shunt_shared_config_assign(&draft->store, &sources->zone, NULL);
    for (size_t i = 0; i < draft->dialect.variables.count; i++) {
        free(draft->dialect.variables.entries[i].value);
    }
    shunt_map_fini(&draft->dialect.variables);
}
