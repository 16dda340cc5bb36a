#include "routing/core/query/tables.h"

#include "common/base/nearest.h"
#include "routing/core/table_name.h"

const shunt_table *shunt_state_find_table(const shunt_state *state, shunt_str name)
{
    shunt_side side;
    if (!shunt_table_name_split(&name, false, &side)) {
        return NULL;
    }
    return shunt_family_get(state, shunt_state_find_family(state, name, false))->sides[side];
}

shunt_status shunt_fail_unknown_table(const shunt_state *state, shunt_str name, bool physical, shunt_error *err)
{
    /* Raw names are compared, or a shared suffix would make any two names look alike. */
    shunt_side side = SHUNT_OFFLINE;
    shunt_nearest nearest = {.wanted = name};
    physical |= shunt_table_name_split(&nearest.wanted, true, &side);
    const shunt_table *table = NULL;
    for (uint32_t rank = 0, id; (id = shunt_tree_at(state->family_order, rank)) != 0; rank++) {
        const shunt_family *family = shunt_family_get(state, id);
        const shunt_table *like = family->sides[side] != NULL ? family->sides[side] : family->sides[1 - side];
        shunt_str raw = shunt_names_get(state->family_names, id);
        if (like != NULL || (!physical && family->logical != NULL)) {
            shunt_nearest_offer(&nearest, raw);
            table = nearest.best.ptr == raw.ptr ? like : table;
        }
    }
    if (nearest.best.ptr == NULL) {
        return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "there is no table '%.*s'", SHUNT_STR_ARG(name));
    }
    shunt_str suggestion = physical && table != NULL ? shunt_str_of(table->name) : nearest.best;
    return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "there is no table '%.*s'; did you mean '%.*s'?", SHUNT_STR_ARG(name),
                      SHUNT_STR_ARG(suggestion));
}

shunt_status shunt_table_check_routable(const shunt_table *table, bool even_disabled, shunt_error *err)
{
    if (table->config == NULL && table->stale_path != NULL) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s has no routing: %s: %s", table->name, table->stale_path,
                          table->stale_cause);
    }
    if (table->config == NULL) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s has no routing: it has no ideal state", table->name);
    }
    if (table->disabled && !even_disabled) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s is disabled", table->name);
    }
    return SHUNT_OK;
}

/* Names */

/* Gives a name its stored form: "db.t", or just "t" in the default database. */
static shunt_status qualify(shunt_str *name, shunt_str database, shunt_arena *arena, shunt_error *err)
{
    shunt_str table = *name;
    shunt_str prefix;
    shunt_str_split(&table, '.', &prefix);
    if (table.ptr == NULL) {
        table = prefix;
        prefix = database;
    } else if (memchr(table.ptr, '.', table.len) != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the table name '%.*s' has more than one '.'", SHUNT_STR_ARG(*name));
    } else if (database.len > 0 && !shunt_str_equal_nocase(prefix, database)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the table '%.*s' is not in the database '%.*s'",
                          SHUNT_STR_ARG(*name), SHUNT_STR_ARG(database));
    }
    if (prefix.len == 0 || shunt_str_is_nocase(prefix, "default")) {
        *name = table;
        return SHUNT_OK;
    }
    char *joined = shunt_arena_alloc(arena, prefix.len + 1 + table.len, 1);
    if (joined == NULL) {
        return shunt_fail_memory(err);
    }
    memcpy(joined, prefix.ptr, prefix.len);
    joined[prefix.len] = '.';
    memcpy(joined + prefix.len + 1, table.ptr, table.len);
    *name = (shunt_str){joined, prefix.len + 1 + table.len};
    return SHUNT_OK;
}

/* Choosing among the tables of a name */

static void add_if_configured(shunt_query_tables *out, const shunt_table *table)
{
    if (table != NULL && table->configured) {
        out->tables[out->count++] = table;
    }
}

/* Takes a table's boundary if it is the least so far. Without one the offline side is left out, which is right only
 * if that side really has nothing to show. */
static shunt_status consider_boundary(shunt_query_tables *out, const shunt_table *table, shunt_error *err)
{
    if (table == NULL) {
        return SHUNT_OK;
    }
    if (table->boundary.fault != NULL) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s can have no time boundary: %s", table->name,
                          table->boundary.fault);
    }
    if (table->boundary.value != NULL &&
        (out->boundary == NULL || table->boundary.value_ms < out->boundary->boundary.value_ms)) {
        out->boundary = table;
    }
    return SHUNT_OK;
}

static shunt_status list_logical(const shunt_state *state, shunt_query_tables *out, shunt_error *err)
{
    const shunt_logical_table *logical = out->logical;
    for (size_t i = 0; i < logical->table_count; i++) {
        add_if_configured(out, shunt_state_find_table(state, logical->tables[i]));
    }
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; status == SHUNT_OK && logical->hybrid && i < logical->boundary_table_count; i++) {
        status = consider_boundary(out, shunt_state_find_table(state, logical->boundary_tables[i]), err);
    }
    return status;
}

/* Drops the tables that are not to be routed. One that is unreadable fails the query, which would otherwise miss rows.
 */
static shunt_status keep_routable(shunt_query_tables *out, bool hybrid, shunt_error *err)
{
    const shunt_table *refused = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++) {
        const shunt_table *table = out->tables[i];
        if (table->config == NULL && table->stale_path != NULL) {
            return shunt_table_check_routable(table, false, err);
        }
        if (table->disabled) {
            out->disabled[out->disabled_count++] = table;
        }
        if (hybrid && out->boundary == NULL && table->side == SHUNT_OFFLINE) {
            continue;
        }
        if (shunt_table_check_routable(table, false, NULL) == SHUNT_OK) {
            out->tables[kept++] = table;
        } else {
            refused = table;
        }
    }
    out->count = kept;
    if (kept == 0 && refused == NULL) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the logical table '%.*s' has no table that can be routed",
                          SHUNT_STR_ARG(out->raw_name));
    }
    return kept > 0 ? SHUNT_OK : shunt_table_check_routable(refused, false, err);
}

shunt_status shunt_query_tables_find(const shunt_state *state, shunt_str name, shunt_str database, shunt_arena *arena,
                                     shunt_query_tables *out, shunt_error *err)
{
    shunt_status status = qualify(&name, database, arena, err);
    if (status != SHUNT_OK) {
        return status;
    }
    bool any_case = state->settings.any_case;
    shunt_str raw = name;
    shunt_side only = SHUNT_SIDES;
    uint32_t id = shunt_state_find_family(state, name, any_case);
    if (id == 0 && shunt_table_name_split(&raw, any_case, &only)) {
        id = shunt_state_find_family(state, raw, any_case);
    }
    const shunt_family *family = shunt_family_get(state, id);
    *out = (shunt_query_tables){.raw_name = shunt_names_get(state->family_names, id), .schema = family->schema};
    out->logical = only == SHUNT_SIDES ? family->logical : NULL;
    size_t most = out->logical != NULL ? out->logical->table_count : SHUNT_SIDES;
    out->tables = shunt_arena_alloc(arena, 2 * most, sizeof *out->tables);
    if (out->tables == NULL) {
        return shunt_fail_memory(err);
    }
    out->disabled = out->tables + most;
    if (out->logical != NULL) {
        status = list_logical(state, out, err);
        if (status != SHUNT_OK) {
            return status;
        }
        return keep_routable(out, out->logical->hybrid, err);
    }

    for (shunt_side side = SHUNT_OFFLINE; side < SHUNT_SIDES; side++) {
        add_if_configured(out, only == SHUNT_SIDES || only == side ? family->sides[side] : NULL);
    }
    if (out->count == 0) {
        return shunt_fail_unknown_table(state, name, false, err);
    }
    bool hybrid = out->count == SHUNT_SIDES;
    if (hybrid && family->sides[SHUNT_REALTIME]->config != NULL) {
        status = consider_boundary(out, family->sides[SHUNT_OFFLINE], err);
    }
    if (status != SHUNT_OK) {
        return status;
    }
    return keep_routable(out, hybrid, err);
}
