#include "routing/core/config/logical_table.h"

#include <stdlib.h>

#include "routing/core/config/document.h"
#include "routing/core/config/table_config.h"

static int compare_names(const void *a, const void *b)
{
    return shunt_str_compare_java(*(const shunt_str *)a, *(const shunt_str *)b);
}

static size_t sort_unique(shunt_str *names, size_t count)
{
    qsort(names, count, sizeof *names, compare_names);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || !shunt_str_equal(names[kept - 1], names[i])) {
            names[kept++] = names[i];
        }
    }
    return kept;
}

static bool ends_with(shunt_str name, const char *suffix)
{
    return shunt_str_strip_suffix(&name, suffix);
}

/* NULL if the document has failed. */
static shunt_str *room_for_tables(shunt_member place, size_t count)
{
    if (count > SHUNT_MAX_PHYSICAL_TABLES) {
        shunt_member_fail(place, SHUNT_ERR_TOO_BIG, "%zu tables exceed the limit of %d", count,
                          SHUNT_MAX_PHYSICAL_TABLES);
        return NULL;
    }
    return shunt_document_alloc(place.document, count, sizeof(shunt_str));
}

static void read_tables(shunt_document *document, const shunt_znrecord *record, shunt_logical_table *table)
{
    shunt_member place = shunt_document_parse(document, "physicalTableConfigMap", (shunt_str){0});
    shunt_fields map = shunt_znrecord_map(record, place.key);
    shunt_str *names = room_for_tables(place, map.count);
    if (names == NULL) {
        return;
    }
    for (size_t i = 0; i < map.count; i++) {
        names[i] = shunt_document_copy(document, map.items[i].key);
        if (!ends_with(names[i], "_OFFLINE") && !ends_with(names[i], "_REALTIME")) {
            shunt_member_fail(place, SHUNT_ERR_INVALID, "\"%.*s\" ends in neither _OFFLINE nor _REALTIME",
                              SHUNT_STR_ARG(names[i]));
        }
    }
    table->tables = names;
    table->table_count = sort_unique(names, map.count);
}

static void read_boundary(shunt_document *document, const shunt_znrecord *record, shunt_logical_table *table)
{
    shunt_member config = shunt_document_field(document, record, "timeBoundaryConfig");
    if (config.value == NULL) {
        shunt_member_fail(config, SHUNT_ERR_INVALID, "a hybrid logical table needs this simple field");
    }
    shunt_member strategy = shunt_member_get(config, "boundaryStrategy");
    shunt_str name = shunt_member_text(strategy);
    if (!shunt_str_is(name, "min")) {
        shunt_member_fail(strategy, SHUNT_ERR_UNSUPPORTED, "expected \"min\", found \"%.*s\"", SHUNT_STR_ARG(name));
    }
    shunt_member included = shunt_member_get(shunt_member_get(config, "parameters"), "includedTables");
    size_t count = shunt_member_length(included);
    shunt_str *names = room_for_tables(included, count);
    if (names == NULL) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        names[i] = shunt_member_text(shunt_member_at(included, i));
        if (!ends_with(names[i], "_OFFLINE")) {
            shunt_member_fail(included, SHUNT_ERR_INVALID, "\"%.*s\" does not end in _OFFLINE",
                              SHUNT_STR_ARG(names[i]));
        }
    }
    table->boundary_tables = names;
    table->boundary_table_count = count;
}

shunt_status shunt_logical_table_parse(const shunt_znrecord *record, shunt_arena *arena,
                                       const shunt_logical_table **out, shunt_error *err)
{
    shunt_logical_table *table = shunt_arena_alloc(arena, 1, sizeof *table);
    if (table == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_document document = {.arena = arena, .err = err};
    read_tables(&document, record, table);
    table->hybrid = shunt_fields_get(record->simple, "refOfflineTableName").len > 0 &&
                    shunt_fields_get(record->simple, "refRealtimeTableName").len > 0;
    if (table->hybrid) {
        read_boundary(&document, record, table);
    }
    shunt_query_config_read(&document, record, &table->timeout_ms, &table->overrides);
    shunt_status status = shunt_document_close(&document);
    if (status == SHUNT_OK) {
        *out = table;
    }
    return status;
}
