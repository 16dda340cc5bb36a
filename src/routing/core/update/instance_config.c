#include "routing/core/update/instance_config.h"

#include <stdio.h>

static bool is_int(shunt_str text)
{
    int64_t value;
    return shunt_str_to_i64(text, &value) && value >= INT32_MIN && value <= INT32_MAX;
}

static shunt_status check_address(shunt_str id, const shunt_znrecord *config, shunt_error *err)
{
    shunt_str port = shunt_fields_get(config->simple, "HELIX_PORT");
    if (port.ptr == NULL) {
        shunt_str host;
        shunt_str_strip_prefix(&id, "Server_");
        if (!shunt_str_split(&id, '_', &host) || !shunt_str_split(&id, '_', &port)) {
            return shunt_fail(err, SHUNT_ERR_CORRUPT, "it has no HELIX_PORT, and its name gives no port");
        }
    }
    if (!is_int(port)) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "its port is '%.*s', not a number", SHUNT_STR_ARG(port));
    }
    shunt_fields pools = shunt_znrecord_map(config, "pool");
    for (size_t i = 0; i < pools.count; i++) {
        if (!is_int(pools.items[i].value)) {
            return shunt_fail(err, SHUNT_ERR_CORRUPT, "its pool for '%.*s' is '%.*s', not a number",
                              SHUNT_STR_ARG(pools.items[i].key), SHUNT_STR_ARG(pools.items[i].value));
        }
    }
    return SHUNT_OK;
}

static bool field_is(const shunt_znrecord *config, const char *key, const char *value)
{
    return shunt_str_is_nocase(shunt_fields_get(config->simple, key), value);
}

shunt_standing shunt_instance_standing(shunt_str id, const shunt_znrecord *config, shunt_error *err)
{
    if (!shunt_instance_is_server(id)) {
        return SHUNT_NOT_A_SERVER;
    }
    if (field_is(config, "HELIX_ENABLED", "false")) {
        return SHUNT_HELIX_DISABLED;
    }
    if (field_is(config, "shutdownInProgress", "true")) {
        return SHUNT_SHUTTING_DOWN;
    }
    if (field_is(config, "queriesDisabled", "true")) {
        return SHUNT_QUERIES_DISABLED;
    }
    return check_address(id, config, err) == SHUNT_OK ? SHUNT_ENABLED : SHUNT_BAD_CONFIG;
}

static int32_t pool_of(const shunt_znrecord *config)
{
    shunt_fields pools = shunt_znrecord_map(config, "pool");
    int64_t pool = -1;
    for (size_t i = 0; i < pools.count; i++) {
        int64_t each;
        if (!shunt_str_to_i64(pools.items[i].value, &each) || each != (int32_t)each || (i > 0 && each != pool)) {
            return -1;
        }
        pool = each;
    }
    return (int32_t)pool;
}

static int64_t disabled_since(const shunt_znrecord *config)
{
    int64_t since_ms;
    if (!field_is(config, "HELIX_ENABLED", "false")) {
        return 0;
    }
    return shunt_str_to_i64(shunt_fields_get(config->simple, "HELIX_ENABLED_TIMESTAMP"), &since_ms) && since_ms > 0
               ? since_ms
               : -1;
}

const shunt_server_labels *shunt_instance_labels(shunt_store *store, const shunt_znrecord *config)
{
    shunt_list_field tags = {0};
    for (size_t i = 0; i < config->list_count; i++) {
        tags = shunt_str_is(config->lists[i].key, "TAG_LIST") ? config->lists[i] : tags;
    }
    size_t size = 0;
    for (size_t i = 0; i < tags.count; i++) {
        size += tags.items[i].len + 1;
    }
    shunt_server_labels *labels = shunt_store_alloc(store, sizeof *labels + size);
    if (labels == NULL) {
        return NULL;
    }
    *labels = (shunt_server_labels){.disabled_ms = disabled_since(config), .pool = pool_of(config)};
    snprintf(labels->release, sizeof labels->release, "%.*s",
             SHUNT_STR_ARG(shunt_fields_get(config->simple, "pinotVersion")));
    for (size_t i = 0; i < tags.count; i++) {
        if (tags.items[i].ptr != NULL) {
            memcpy(labels->tags + labels->tags_size, tags.items[i].ptr, tags.items[i].len + 1);
            labels->tags_size += (uint32_t)tags.items[i].len + 1;
        }
    }
    return labels;
}
