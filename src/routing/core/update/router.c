/* The writer's side of the public API: sends each znode to its owner, and runs the steps of a commit. */
#include "shunt/router.h"

#include <stdlib.h>

#include "routing/core/update/catalog.h"
#include "routing/core/update/instance_config.h"
#include "routing/core/update/liveness.h"
#include "routing/core/update/publisher.h"
#include "routing/core/update/settings.h"
#include "shunt/route.h"

#define LATEST_TIME_MS (INT64_MAX / 2) /* leaves room to add any delay */

_Static_assert(SHUNT_MAX_ZNODE_BYTES == SHUNT_MAX_ASSIGNMENT_BYTES && SHUNT_MAX_FILTER_DEPTH == SHUNT_MAX_GIVEN_DEPTH,
               "the public headers state these limits too");

struct shunt_router {
    shunt_draft draft;
    shunt_catalog catalog;
    shunt_liveness_draft liveness;
    shunt_setting_sources settings;
    shunt_metadata_source metadata;
    shunt_publisher publisher;
    bool broken; /* memory ran out in mid-change */
    bool committing;
};

/* What a znode has become. With neither bytes nor a cause, it was removed. */
typedef struct change {
    const void *bytes;
    size_t len;
    const char *unreadable;
} change;

shunt_status shunt_router_new_with_zones(shunt_zone_reader reader, void *context, shunt_router **out, shunt_error *err)
{
    shunt_router *router = *out = calloc(1, sizeof *router);
    if (router == NULL) {
        return shunt_fail_memory(err);
    }
    router->draft.store.generation = 1;
    router->draft.changed = true;
    router->draft.dialect.rules = shunt_release_rules_of(0);
    router->settings.zones = (shunt_zone_source){reader, context};
    router->draft.settings = shunt_settings_in_effect(&router->settings);
    router->metadata.router = router;
    return SHUNT_OK;
}

void shunt_router_free(shunt_router *router)
{
    if (router == NULL) {
        return;
    }
    shunt_draft *draft = &router->draft;
    shunt_catalog_fini(&draft->store, &router->catalog);
    shunt_liveness_fini(&draft->store, &router->liveness);
    shunt_replica_maps_fini(&draft->store, &draft->replica_maps);
    shunt_servers_fini(&draft->store, &draft->servers);
    shunt_settings_fini(draft, &router->settings);
    shunt_publisher_fini(&router->publisher, &draft->store);
    shunt_partition_pool_fini(&draft->partition_sets);
    shunt_arena_fini(&draft->scratch);
    free(router);
}

/* Ends a call that worked with an error of its own: passes that on, and remembers a lack of memory. */
static shunt_status conclude(shunt_router *router, shunt_status status, const shunt_error *cause, shunt_error *err)
{
    router->broken |= status == SHUNT_ERR_NO_MEMORY;
    if (router->broken) {
        return shunt_fail_memory(err);
    }
    if (status != SHUNT_OK && err != NULL) {
        *err = *cause;
    }
    return status;
}

shunt_status shunt_router_set(shunt_router *router, const char *key, const char *value, shunt_error *err)
{
    shunt_error cause;
    const shunt_shared_config *zone = router->settings.zone;
    shunt_status status =
        shunt_settings_give(&router->draft, &router->settings, shunt_str_of(key), shunt_str_of(value), &cause);
    if (router->settings.zone != zone && !router->broken) {
        shunt_catalog_reconfigure_all(&router->catalog, SHUNT_FOLLOW);
        router->draft.changed = true;
    }
    return conclude(router, status, &cause, err);
}

void shunt_router_set_metadata_reader(shunt_router *router, shunt_metadata_reader reader, void *context)
{
    router->metadata.reader = reader;
    router->metadata.context = context;
    router->draft.pulls_metadata = reader != NULL;
}

void shunt_router_set_metadata_use(shunt_router *router, shunt_metadata_use use)
{
    router->draft.metadata_use = use;
}

void shunt_router_keep_details(shunt_router *router)
{
    router->draft.keeps_details = true;
}

shunt_status shunt_router_recheck_metadata(shunt_router *router, bool with_details, shunt_metadata_reader reader,
                                           void *context, shunt_error *err)
{
    shunt_metadata_source source = {reader, context, router};
    shunt_status status = router->broken ? shunt_fail_memory(err) : SHUNT_OK;
    shunt_table_draft *table;
    for (size_t at = 0; status == SHUNT_OK && (table = shunt_catalog_next_table(&router->catalog, &at)) != NULL;) {
        status = shunt_table_recheck_metadata(&router->draft, table, with_details, &source, err);
    }
    return status;
}

void shunt_router_forget_time(shunt_router *router)
{
    router->draft.now_ms = 0;
    shunt_catalog_reconfigure_all(&router->catalog, SHUNT_BUILD);
    shunt_table_draft *table;
    for (size_t at = 0; (table = shunt_catalog_next_table(&router->catalog, &at)) != NULL;) {
        table->retry_ms = 0;
    }
}

/* Staging */

static shunt_status check_readable(change to, shunt_error *err)
{
    if (to.unreadable != NULL) {
        return shunt_fail(err, SHUNT_ERR_IO, "%s", to.unreadable);
    }
    if (to.len > SHUNT_MAX_ZNODE_BYTES) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "%zu bytes exceed the limit of %zu", to.len, SHUNT_MAX_ZNODE_BYTES);
    }
    return SHUNT_OK;
}

/* *out is NULL for a removal, and otherwise valid until the next znode. */
static shunt_status read_record(shunt_draft *draft, change to, const shunt_znrecord **out, shunt_error *err)
{
    *out = NULL;
    shunt_status status = check_readable(to, err);
    if (status != SHUNT_OK || to.bytes == NULL) {
        return status;
    }
    shunt_arena_reset(&draft->scratch);
    shunt_znrecord *record = shunt_arena_alloc(&draft->scratch, 1, sizeof *record);
    if (record == NULL) {
        return shunt_fail_memory(err);
    }
    status = shunt_znrecord_parse(to.bytes, to.len, &draft->scratch, record, err);
    draft->counters[SHUNT_COUNTER_BYTES_PARSED] += record->text_bytes;
    *out = record;
    return status;
}

/* Records whether a znode could be read, and passes its status on. */
static shunt_status note_outcome(shunt_faults *faults, const shunt_znode *znode, shunt_status status, shunt_error *err)
{
    return shunt_faults_set(faults, znode, status == SHUNT_OK ? NULL : err->message) ? status : shunt_fail_memory(err);
}

static void adopt_release(shunt_router *router)
{
    shunt_draft *draft = &router->draft;
    if (draft->servers.releases_changed) {
        shunt_release_rules rules =
            shunt_release_rules_of(shunt_servers_releases(&draft->servers) | router->settings.release);
        draft->dialect_changed |= !shunt_release_rules_equal(rules, draft->dialect.rules);
        draft->dialect.rules = rules;
    }
}

/* `record` is NULL unless the bytes are one. */
static shunt_status keep_config(shunt_router *router, shunt_table_draft *table, const shunt_znrecord *record, change to,
                                shunt_error *err)
{
    adopt_release(router);
    shunt_buf_fini(&table->config_bytes);
    if (record != NULL) {
        shunt_buf_append(&table->config_bytes, to.bytes, to.len);
    }
    return table->config_bytes.failed ? shunt_fail_memory(err) : SHUNT_OK;
}

static shunt_status stage_for_table(shunt_router *router, const shunt_znode *znode, change to, shunt_error *err)
{
    shunt_draft *draft = &router->draft;
    shunt_table_draft *table;
    shunt_status status = shunt_catalog_open_table(draft, &router->catalog, znode->name, znode->side, &table, err);
    if (status != SHUNT_OK) {
        return status;
    }
    bool read;
    if (znode->kind == SHUNT_ZNODE_IDEAL_STATE || znode->kind == SHUNT_ZNODE_EXTERNAL_VIEW) {
        read = check_readable(to, err) == SHUNT_OK &&
               shunt_table_stage_assignment(draft, table, znode, to.bytes, to.len, err) == SHUNT_OK;
    } else {
        const shunt_znrecord *record;
        read = read_record(draft, to, &record, err) == SHUNT_OK;
        if (znode->kind == SHUNT_ZNODE_TABLE_CONFIG &&
            keep_config(router, table, read ? record : NULL, to, err) != SHUNT_OK) {
            return SHUNT_ERR_NO_MEMORY;
        }
        read = read && shunt_table_stage_record(draft, table, znode, record, err) == SHUNT_OK;
    }
    return note_outcome(&table->faults, znode, read ? SHUNT_OK : err->status, err);
}

static shunt_status stage_for_family(shunt_router *router, const shunt_znode *znode, change to, shunt_error *err)
{
    shunt_draft *draft = &router->draft;
    shunt_family_draft *family;
    shunt_status status = shunt_catalog_open_family(draft, &router->catalog, znode->name, &family, err);
    if (status != SHUNT_OK) {
        return status;
    }
    const shunt_znrecord *record;
    status = read_record(draft, to, &record, err);
    if (znode->kind == SHUNT_ZNODE_LOGICAL_TABLE) {
        if (status != SHUNT_OK) {
            return status;
        }
        return shunt_catalog_stage_logical(draft, &router->catalog, family, record, err);
    }
    if (status == SHUNT_OK) {
        status = shunt_catalog_stage_schema(draft, &router->catalog, family, record, err);
    }
    return note_outcome(&family->faults, znode, status, err);
}

/* A server whose config cannot be read gets no queries: its address may have changed. */
static shunt_status stage_instance(shunt_draft *draft, shunt_str name, change to, shunt_error *err)
{
    uint16_t id;
    shunt_status status = shunt_servers_intern(&draft->store, &draft->servers, name, &id, err);
    if (status != SHUNT_OK) {
        return status;
    }
    const shunt_znrecord *record;
    status = read_record(draft, to, &record, err);
    bool has_config = status == SHUNT_OK && record != NULL;
    shunt_servers_stage_release(&draft->servers, id,
                                has_config ? shunt_releases_of(shunt_fields_get(record->simple, "pinotVersion")) : 0);
    if (!has_config) {
        shunt_servers_stage_config(&draft->store, &draft->servers, id,
                                   status == SHUNT_OK ? SHUNT_NO_CONFIG : SHUNT_BAD_CONFIG, NULL);
        return status;
    }
    const shunt_server_labels *labels = shunt_instance_labels(&draft->store, record);
    if (labels == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_standing standing = shunt_instance_standing(name, record, err);
    shunt_servers_stage_config(&draft->store, &draft->servers, id, standing, labels);
    return standing == SHUNT_BAD_CONFIG ? SHUNT_ERR_CORRUPT : SHUNT_OK;
}

/* A znode that cannot be read is staged as well: it is still there. */
static shunt_status stage_liveness(shunt_router *router, const shunt_znode *znode, change to, shunt_error *err)
{
    bool is_folder = znode->kind >= SHUNT_ZNODE_SESSIONS;
    const shunt_znrecord *record = NULL;
    shunt_status read =
        is_folder || znode->kind == SHUNT_ZNODE_PAUSE ? SHUNT_OK : read_record(&router->draft, to, &record, err);
    shunt_status staged =
        shunt_liveness_stage(&router->draft, &router->liveness, znode, to.bytes != NULL || to.unreadable != NULL,
                             read == SHUNT_OK ? record : NULL, err);
    return staged != SHUNT_OK ? staged : read;
}

static shunt_status dispatch(shunt_router *router, const shunt_znode *znode, change to, shunt_error *err)
{
    switch (znode->kind) {
    case SHUNT_ZNODE_IGNORED:
        return SHUNT_OK;
    case SHUNT_ZNODE_REBALANCES:
        return router->draft.keeps_details ? stage_liveness(router, znode, to, err) : SHUNT_OK;
    case SHUNT_ZNODE_INSTANCE:
        return stage_instance(&router->draft, znode->name, to, err);
    case SHUNT_ZNODE_CLUSTER_CONFIG: {
        const shunt_znrecord *record;
        shunt_status status = read_record(&router->draft, to, &record, err);
        if (status != SHUNT_OK) {
            return status;
        }
        return shunt_settings_read_cluster(&router->settings, record, err);
    }
    case SHUNT_ZNODE_SCHEMA:
    case SHUNT_ZNODE_LOGICAL_TABLE:
        return stage_for_family(router, znode, to, err);
    default:
        return (znode->kind >= SHUNT_ZNODE_SESSION ? stage_liveness : stage_for_table)(router, znode, to, err);
    }
}

static shunt_status stage(shunt_router *router, const char *path, change to, shunt_error *err)
{
    shunt_error cause;
    cause.message[0] = '\0';
    shunt_znode znode = shunt_znode_identify(path);
    shunt_status status = SHUNT_OK;
    if (router->committing && znode.kind != SHUNT_ZNODE_SEGMENT) {
        status = shunt_fail(&cause, SHUNT_ERR_INVALID, "a metadata reader may put only segment metadata");
    } else if (!router->broken) {
        status = dispatch(router, &znode, to, &cause);
    }
    if (status != SHUNT_OK) {
        shunt_error_wrap(&cause, "%.*s", SHUNT_STR_ARG(shunt_str_of(znode.path)));
    }
    return conclude(router, status, &cause, err);
}

shunt_status shunt_router_put(shunt_router *router, const char *path, const void *bytes, size_t len, shunt_error *err)
{
    return stage(router, path, (change){.bytes = len > 0 ? bytes : "", .len = len}, err);
}

shunt_status shunt_router_delete(shunt_router *router, const char *path, shunt_error *err)
{
    return stage(router, path, (change){0}, err);
}

shunt_status shunt_router_put_unreadable(shunt_router *router, const char *path, const char *cause, shunt_error *err)
{
    shunt_status status = stage(router, path, (change){.unreadable = cause}, NULL);
    return status == SHUNT_ERR_NO_MEMORY ? shunt_fail_memory(err) : SHUNT_OK;
}

shunt_status shunt_router_note_stored_size(shunt_router *router, const char *path, uint64_t bytes, shunt_error *err)
{
    shunt_znode znode = shunt_znode_identify(path);
    shunt_table_draft *table;
    shunt_error cause;
    shunt_status status = SHUNT_OK;
    if (znode.kind == SHUNT_ZNODE_IDEAL_STATE && !router->broken &&
        (status = shunt_catalog_open_table(&router->draft, &router->catalog, znode.name, znode.side, &table, &cause)) ==
            SHUNT_OK) {
        shunt_table_note_stored_size(&router->draft, table, bytes);
    }
    return conclude(router, status == SHUNT_ERR_NO_MEMORY ? status : SHUNT_OK, &cause, err); /* the put has warned */
}

void shunt_router_note_session_end(shunt_router *router, const char *instance, int64_t epoch_ms)
{
    uint32_t id = router->broken ? 0 : shunt_name_table_find(&router->draft.servers.names, shunt_str_of(instance));
    if (id != 0) {
        shunt_servers_stage_session_end(&router->draft.servers, id, epoch_ms);
    }
}

shunt_status shunt_router_exclude(shunt_router *router, const char *server, bool excluded, shunt_error *err)
{
    if (router->broken) {
        return shunt_fail_memory(err);
    }
    uint32_t id = shunt_name_table_find(&router->draft.servers.names, shunt_str_of(server));
    if (id != 0) {
        shunt_servers_stage_exclusion(&router->draft.servers, id, excluded);
    }
    return SHUNT_OK;
}

/* Committing */

static void adopt_settings(shunt_router *router)
{
    shunt_broker_settings old = router->draft.settings;
    shunt_broker_settings now = router->draft.settings = shunt_settings_in_effect(&router->settings);
    bool reshaped = now.grace_ms != old.grace_ms || now.partition_metadata != old.partition_metadata;
    if (reshaped) {
        shunt_catalog_reconfigure_all(&router->catalog, SHUNT_BUILD);
    }
    router->draft.changed |= reshaped || now.fixed_replica != old.fixed_replica || now.any_case != old.any_case;
}

static bool publish(shunt_router *router)
{
    shunt_draft *draft = &router->draft;
    shunt_state state = {
        .now_ms = draft->now_ms,
        .liveness = shunt_liveness_seal(draft, &router->liveness),
        .settings = draft->settings,
        .server_names = draft->servers.names.names,
        .servers = draft->servers.states,
        .server_limit = draft->servers.names.ids.highest + 1,
        .replica_maps = draft->replica_maps.maps,
        .family_names = router->catalog.names.names,
        .families = router->catalog.families,
        .family_order = router->catalog.family_order,
        .table_order = router->catalog.table_order,
    };
    draft->changed = false;
    draft->counters[SHUNT_COUNTER_SNAPSHOTS_PUBLISHED]++;
    return shunt_publisher_publish(&router->publisher, &draft->store, &state);
}

static bool apply(shunt_router *router)
{
    shunt_draft *draft = &router->draft;
    bool servers_flipped = false;
    shunt_arena_reset(&draft->scratch);
    return shunt_servers_apply(&draft->store, &draft->servers, draft->now_ms, &draft->changed, &servers_flipped) &&
           shunt_catalog_commit(draft, &router->catalog, servers_flipped) &&
           shunt_replica_maps_sweep(&draft->store, &draft->replica_maps, &draft->servers) &&
           shunt_servers_sweep(&draft->store, &draft->servers) && (!draft->changed || publish(router));
}

shunt_status shunt_router_commit(shunt_router *router, int64_t now_ms, shunt_error *err)
{
    if (router->committing) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "a metadata reader may not commit");
    }
    if (router->broken) {
        return shunt_fail_memory(err);
    }
    shunt_draft *draft = &router->draft;
    now_ms = SHUNT_MIN(now_ms, LATEST_TIME_MS);
    draft->now_ms = SHUNT_MAX(draft->now_ms, now_ms);
    adopt_settings(router);
    adopt_release(router);
    if (draft->dialect_changed && !shunt_catalog_reread_configs(draft, &router->catalog)) {
        return conclude(router, SHUNT_ERR_NO_MEMORY, NULL, err);
    }
    draft->dialect_changed = false;

    shunt_error cause = {SHUNT_ERR_IO, "the metadata reader failed"};
    router->committing = true;
    shunt_status status = shunt_catalog_fetch_metadata(draft, &router->catalog, &router->metadata, &cause);
    router->committing = false;
    if (status == SHUNT_OK && !router->broken && !apply(router)) {
        status = SHUNT_ERR_NO_MEMORY;
    }
    shunt_publisher_reclaim(&router->publisher);
    return conclude(router, status, &cause, err);
}

int64_t shunt_router_next_timer(const shunt_router *router)
{
    return router->broken ? INT64_MAX : shunt_catalog_next_timer(&router->catalog);
}

uint64_t shunt_router_counter(const shunt_router *router, shunt_counter counter)
{
    switch (counter) {
    case SHUNT_COUNTER_PARTITION_FUNCTIONS:
        return router->draft.partition_sets.functions.count;
    case SHUNT_COUNTER_PARTITION_SETS:
        return router->draft.partition_sets.sets.count;
    default:
        return (size_t)counter < SHUNT_COUNTERS ? router->draft.counters[counter] : 0;
    }
}

shunt_status shunt_snapshot_acquire(shunt_router *router, const shunt_snapshot **out, shunt_error *err)
{
    *out = shunt_publisher_acquire(&router->publisher);
    return *out != NULL ? SHUNT_OK : shunt_fail(err, SHUNT_ERR_NOT_READY, "the cluster has not been read yet");
}
