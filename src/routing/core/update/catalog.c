#include "routing/core/update/catalog.h"

#include <stdlib.h>

#include "routing/core/table_name.h"

static void mark(shunt_catalog *catalog, shunt_family_draft *family)
{
    if (family != NULL && !family->marked) {
        family->marked = true;
        family->next_marked = catalog->marked;
        catalog->marked = family;
    }
}

static shunt_family_draft *draft_at(const shunt_catalog *catalog, uint32_t id)
{
    return id < catalog->capacity ? catalog->drafts[id] : NULL;
}

static void mark_all(shunt_catalog *catalog)
{
    for (uint32_t id = 1; id <= catalog->names.ids.highest; id++) {
        mark(catalog, draft_at(catalog, id));
    }
}

shunt_table_draft *shunt_catalog_next_table(const shunt_catalog *catalog, size_t *at)
{
    shunt_table_draft *table = NULL;
    for (; table == NULL && *at < catalog->capacity * SHUNT_SIDES; ++*at) {
        const shunt_family_draft *family = catalog->drafts[*at / SHUNT_SIDES];
        table = family != NULL ? family->sides[*at % SHUNT_SIDES] : NULL;
    }
    return table;
}

/* Opening */

static shunt_status add_family(shunt_store *store, shunt_catalog *catalog, shunt_str name, uint32_t *id,
                               shunt_error *err)
{
    size_t had = catalog->capacity;
    if (!SHUNT_RESERVE(catalog->drafts, catalog->capacity, catalog->names.ids.highest + 2U)) {
        return shunt_fail_memory(err);
    }
    memset(catalog->drafts + had, 0, (catalog->capacity - had) * sizeof *catalog->drafts);
    shunt_status status = shunt_name_table_add(store, &catalog->names, name, "table", SHUNT_MAX_FAMILIES, id, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_family_draft *family = catalog->drafts[*id] = malloc(sizeof *family);
    if (family == NULL) {
        return shunt_fail_memory(err);
    }
    *family = (shunt_family_draft){.id = *id, .next_timer = INT64_MAX};
    shunt_family_keys keys = {.names = catalog->names.names};
    shunt_order order = shunt_order_families(&keys);
    return shunt_tree_insert(store, &catalog->family_order, &order, *id) ? SHUNT_OK : shunt_fail_memory(err);
}

shunt_status shunt_catalog_open_family(shunt_draft *draft, shunt_catalog *catalog, shunt_str name,
                                       shunt_family_draft **out, shunt_error *err)
{
    uint32_t id = shunt_name_table_find(&catalog->names, name);
    shunt_status status = id != 0 ? SHUNT_OK : add_family(&draft->store, catalog, name, &id, err);
    if (status == SHUNT_OK) {
        *out = catalog->drafts[id];
        mark(catalog, *out);
    }
    return status;
}

shunt_status shunt_catalog_open_table(shunt_draft *draft, shunt_catalog *catalog, shunt_str name, shunt_side side,
                                      shunt_table_draft **out, shunt_error *err)
{
    shunt_family_draft *family;
    shunt_status status = shunt_catalog_open_family(draft, catalog, name, &family, err);
    if (status != SHUNT_OK) {
        return status;
    }
    if (family->sides[side] == NULL) {
        family->sides[side] = shunt_table_draft_new(&draft->store, name, side);
    }
    *out = family->sides[side];
    return *out != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

/* Staging */

static void reconfigure(shunt_family_draft *family, shunt_effort effort)
{
    for (shunt_side side = SHUNT_OFFLINE; family != NULL && side < SHUNT_SIDES; side++) {
        if (family->sides[side] != NULL) {
            shunt_table_note_reconfigured(family->sides[side], effort);
        }
    }
}

void shunt_catalog_reconfigure_all(shunt_catalog *catalog, shunt_effort effort)
{
    mark_all(catalog);
    for (shunt_family_draft *family = catalog->marked; family != NULL; family = family->next_marked) {
        reconfigure(family, effort);
    }
}

bool shunt_catalog_reread_configs(shunt_draft *draft, shunt_catalog *catalog)
{
    mark_all(catalog);
    for (shunt_family_draft *family = catalog->marked; family != NULL; family = family->next_marked) {
        for (shunt_side side = SHUNT_OFFLINE; side < SHUNT_SIDES; side++) {
            if (family->sides[side] != NULL && !shunt_table_reread_config(draft, family->sides[side])) {
                return false;
            }
        }
    }
    return true;
}

static shunt_status parse_schema(void *draft, const shunt_znrecord *record, shunt_shared_config *document,
                                 shunt_error *err)
{
    const shunt_schema *schema = NULL;
    shunt_status status =
        shunt_schema_parse(record, ((shunt_draft *)draft)->settings.zones, &document->arena, &schema, err);
    document->value = schema;
    return status;
}

shunt_status shunt_catalog_stage_schema(shunt_draft *draft, shunt_catalog *catalog, shunt_family_draft *family,
                                        const shunt_znrecord *record, shunt_error *err)
{
    shunt_shared_config *schema;
    shunt_status status =
        shunt_shared_config_read(&draft->store, family->schema, record, parse_schema, draft, &schema, err);
    if (status == SHUNT_OK && schema != family->schema) {
        shunt_shared_config_assign(&draft->store, &family->schema, schema);
        reconfigure(family, SHUNT_REJUDGE);
        draft->changed |= family->logical != NULL;
        catalog->schemas_changed = true;
    }
    return status;
}

/* Calls each table from which a logical table takes its boundary into being, and adds `change` to its users. */
static shunt_status use_boundaries(shunt_draft *draft, shunt_catalog *catalog, const shunt_logical_table *logical,
                                   int change, shunt_error *err)
{
    for (size_t i = 0; logical != NULL && i < logical->boundary_table_count; i++) {
        shunt_str name = logical->boundary_tables[i];
        shunt_side side;
        shunt_table_draft *table;
        if (shunt_table_name_split(&name, false, &side) && side == SHUNT_OFFLINE) {
            shunt_status status = shunt_catalog_open_table(draft, catalog, name, side, &table, err);
            if (status != SHUNT_OK) {
                return status;
            }
            table->logical_users += (uint32_t)change;
        }
    }
    return SHUNT_OK;
}

typedef struct logical_context {
    shunt_draft *draft;
    shunt_catalog *catalog;
} logical_context;

static shunt_status parse_logical(void *context, const shunt_znrecord *record, shunt_shared_config *document,
                                  shunt_error *err)
{
    logical_context *in = context;
    const shunt_logical_table *logical = NULL;
    shunt_status status = shunt_logical_table_parse(record, &document->arena, &logical, err);
    document->value = logical;
    /* With the tables opened here, counting their users cannot fail half way. */
    if (status != SHUNT_OK) {
        return status;
    }
    return use_boundaries(in->draft, in->catalog, logical, 0, err);
}

shunt_status shunt_catalog_stage_logical(shunt_draft *draft, shunt_catalog *catalog, shunt_family_draft *family,
                                         const shunt_znrecord *record, shunt_error *err)
{
    shunt_shared_config *logical;
    shunt_status status = shunt_shared_config_read(&draft->store, family->logical, record, parse_logical,
                                                   &(logical_context){draft, catalog}, &logical, err);
    if (status == SHUNT_OK && logical != family->logical) {
        use_boundaries(draft, catalog, shunt_shared_config_value(logical), 1, NULL);
        use_boundaries(draft, catalog, shunt_shared_config_value(family->logical), -1, NULL);
        shunt_shared_config_assign(&draft->store, &family->logical, logical);
        draft->changed = true;
    }
    return status;
}

/* Committing */

/* The name of another family whose schema this one takes, for want of its own; or absent. */
static shunt_str lender_of(const shunt_family_draft *family)
{
    for (shunt_side side = SHUNT_OFFLINE; family != NULL && family->schema == NULL && side < SHUNT_SIDES; side++) {
        const shunt_table_config *config =
            family->sides[side] != NULL ? shunt_shared_config_value(family->sides[side]->staged_config) : NULL;
        if (config != NULL && config->schema_name.ptr != NULL) {
            return config->schema_name;
        }
    }
    return (shunt_str){0};
}

static const shunt_schema *schema_of(const shunt_catalog *catalog, const shunt_family_draft *family)
{
    shunt_str lender = lender_of(family);
    family = lender.ptr != NULL ? draft_at(catalog, shunt_name_table_find(&catalog->names, lender)) : family;
    return family != NULL ? shunt_shared_config_value(family->schema) : NULL;
}

/* A snapshot must not go on pointing to a schema that has been replaced. */
static void mark_borrowers(shunt_catalog *catalog)
{
    for (uint32_t id = 1; id <= catalog->names.ids.highest; id++) {
        shunt_family_draft *family = draft_at(catalog, id);
        if (lender_of(family).ptr != NULL &&
            schema_of(catalog, family) !=
                ((const shunt_family *)shunt_column_get(catalog->families, id, sizeof(shunt_family)))->schema) {
            mark(catalog, family);
            reconfigure(family, SHUNT_FOLLOW);
        }
    }
}

static shunt_table_intent intend(const shunt_family_draft *family, shunt_side side)
{
    const shunt_table_draft *table = family->sides[side];
    const shunt_table_draft *realtime = family->sides[SHUNT_REALTIME];
    shunt_table_intent intent = shunt_table_intend(table);
    intent.wants_boundary =
        side == SHUNT_OFFLINE &&
        (table->logical_users > 0 || (realtime != NULL && shunt_table_intend(realtime).config != NULL));
    return intent;
}

shunt_status shunt_catalog_fetch_metadata(shunt_draft *draft, shunt_catalog *catalog,
                                          const shunt_metadata_source *source, shunt_error *err)
{
    for (uint32_t rank = 0, id; (id = shunt_tree_at(catalog->timers, rank)) != 0; rank++) {
        if (catalog->drafts[id]->next_timer > draft->now_ms) {
            break;
        }
        mark(catalog, catalog->drafts[id]);
    }
    shunt_status status = SHUNT_OK;
    for (shunt_family_draft *family = catalog->marked; family != NULL; family = family->next_marked) {
        for (shunt_side side = SHUNT_OFFLINE; status == SHUNT_OK && side < SHUNT_SIDES; side++) {
            if (family->sides[side] != NULL) {
                shunt_table_intent intent = intend(family, side);
                status = shunt_table_fetch_metadata(draft, family->sides[side], &intent, source, err);
            }
        }
    }
    return status;
}

static int compare_tables(const void *context, uint32_t a, uint32_t b)
{
    shunt_family_draft *const *drafts = context;
    return shunt_str_compare_java(shunt_str_of(drafts[a / SHUNT_SIDES]->sides[a % SHUNT_SIDES]->name),
                                  shunt_str_of(drafts[b / SHUNT_SIDES]->sides[b % SHUNT_SIDES]->name));
}

/* Applies what was staged for one table, and replaces *shown with the result. */
static bool commit_table(shunt_draft *draft, shunt_catalog *catalog, shunt_family_draft *family, shunt_side side,
                         bool servers_flipped, const shunt_schema *schema, const shunt_table **shown)
{
    shunt_store *store = &draft->store;
    shunt_table_draft *table = family->sides[side];
    shunt_table_intent intent = intend(family, side);
    intent.how.servers_flipped = servers_flipped;
    table->changed |= family->faults.changed;
    if (!shunt_table_apply(draft, table, &intent)) {
        return false;
    }

    bool listed = shunt_table_is_listed(table);
    shunt_order order = {.context = catalog->drafts, .compare = compare_tables};
    if (listed != (*shown != NULL) && !(listed ? shunt_tree_insert : shunt_tree_remove)(
                                          store, &catalog->table_order, &order, family->id * SHUNT_SIDES + side)) {
        return false;
    }
    if (table->changed && (listed || *shown != NULL)) {
        table->version = store->generation;
        draft->changed = true;
    }
    table->changed = false;
    shunt_store_retire(store, *shown);
    *shown = listed ? shunt_table_seal(draft, table, schema, shunt_faults_first(&family->faults)) : NULL;
    if (shunt_table_draft_is_empty(table)) {
        shunt_table_draft_free(store, table);
        family->sides[side] = NULL;
    }
    return !listed || *shown != NULL;
}

static int compare_timers(const void *context, uint32_t a, uint32_t b)
{
    shunt_family_draft *const *drafts = context;
    return SHUNT_ORDER(drafts[a]->next_timer, drafts[b]->next_timer);
}

static bool schedule(shunt_draft *draft, shunt_catalog *catalog, shunt_family_draft *family)
{
    int64_t next = INT64_MAX;
    for (shunt_side side = SHUNT_OFFLINE; side < SHUNT_SIDES; side++) {
        int64_t timer = family->sides[side] != NULL ? shunt_table_next_timer(draft, family->sides[side]) : INT64_MAX;
        next = SHUNT_MIN(next, timer);
    }
    if (next == family->next_timer) {
        return true;
    }
    shunt_order order = {.context = catalog->drafts, .compare = compare_timers};
    if (family->next_timer != INT64_MAX && !shunt_tree_remove(&draft->store, &catalog->timers, &order, family->id)) {
        return false;
    }
    family->next_timer = next;
    return next == INT64_MAX || shunt_tree_insert(&draft->store, &catalog->timers, &order, family->id);
}

static void free_family(shunt_store *store, shunt_catalog *catalog, shunt_family_draft *family)
{
    const shunt_family *shown = shunt_column_get(catalog->families, family->id, sizeof *shown);
    for (shunt_side side = SHUNT_OFFLINE; side < SHUNT_SIDES; side++) {
        shunt_store_retire(store, shown->sides[side]);
        shunt_table_draft_free(store, family->sides[side]);
    }
    shunt_shared_config_assign(store, &family->schema, NULL);
    shunt_shared_config_assign(store, &family->logical, NULL);
    shunt_faults_fini(&family->faults);
    catalog->drafts[family->id] = NULL;
    free(family);
}

static bool remove_if_empty(shunt_store *store, shunt_catalog *catalog, shunt_family_draft *family)
{
    if (family->sides[SHUNT_OFFLINE] != NULL || family->sides[SHUNT_REALTIME] != NULL || family->schema != NULL ||
        family->logical != NULL || shunt_faults_first(&family->faults) != NULL) {
        return true;
    }
    uint32_t id = family->id;
    shunt_family_keys keys = {.names = catalog->names.names};
    shunt_order order = shunt_order_families(&keys);
    free_family(store, catalog, family);
    return shunt_tree_remove(store, &catalog->family_order, &order, id) &&
           shunt_name_table_remove(store, &catalog->names, id);
}

static bool commit_family(shunt_draft *draft, shunt_catalog *catalog, shunt_family_draft *family, bool servers_flipped)
{
    shunt_family *shown = shunt_column_edit(&draft->store, &catalog->families, family->id, sizeof *shown);
    if (shown == NULL) {
        return false;
    }
    shown->schema = schema_of(catalog, family);
    shown->logical = shunt_shared_config_value(family->logical);
    for (shunt_side side = SHUNT_OFFLINE; side < SHUNT_SIDES; side++) {
        if (family->sides[side] != NULL &&
            !commit_table(draft, catalog, family, side, servers_flipped, shown->schema, &shown->sides[side])) {
            return false;
        }
    }
    family->faults.changed = false;
    return schedule(draft, catalog, family) && remove_if_empty(&draft->store, catalog, family);
}

bool shunt_catalog_commit(shunt_draft *draft, shunt_catalog *catalog, bool servers_flipped)
{
    if (servers_flipped) {
        mark_all(catalog);
    }
    if (catalog->schemas_changed) {
        mark_borrowers(catalog);
    }
    catalog->schemas_changed = false;
    while (catalog->marked != NULL) {
        shunt_family_draft *family = catalog->marked;
        catalog->marked = family->next_marked;
        family->marked = false;
        if (!commit_family(draft, catalog, family, servers_flipped)) {
            return false;
        }
    }
    return true;
}

int64_t shunt_catalog_next_timer(const shunt_catalog *catalog)
{
    uint32_t first = shunt_tree_at(catalog->timers, 0);
    return first != 0 ? catalog->drafts[first]->next_timer : INT64_MAX;
}

void shunt_catalog_fini(shunt_store *store, shunt_catalog *catalog)
{
    for (uint32_t id = 1; id < catalog->capacity; id++) {
        if (catalog->drafts[id] != NULL) {
            free_family(store, catalog, catalog->drafts[id]);
        }
    }
    free(catalog->drafts);
    shunt_name_table_fini(store, &catalog->names);
    shunt_column_clear(store, &catalog->families);
    shunt_tree_clear(store, &catalog->timers);
    shunt_tree_clear(store, &catalog->family_order);
    shunt_tree_clear(store, &catalog->table_order);
}
