#include "routing/report/names.h"

#include <stdio.h>

#include "routing/core/query/tables.h"
#include "routing/source/layout.h"

shunt_status shunt_qualify_table(const char *name, const char *database, char out[SHUNT_MAX_TABLE_NAME],
                                 shunt_error *err)
{
    shunt_str given = shunt_str_of(database);
    shunt_str prefix = given;
    const char *dot = strchr(name, '.');
    if (dot != NULL) {
        prefix = (shunt_str){name, (size_t)(dot - name)};
        if (strchr(dot + 1, '.') != NULL) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "%.200s: expected TABLE or DATABASE.TABLE", name);
        }
        if (given.len > 0 && !shunt_str_equal_nocase(given, prefix)) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "%.200s is not in the database %.200s", name, database);
        }
    }
    bool is_default = prefix.len == 0 || shunt_str_is_nocase(prefix, "default");
    int len = snprintf(out, SHUNT_MAX_TABLE_NAME, "%.*s%s%s", is_default ? 0 : (int)prefix.len,
                       is_default ? "" : prefix.ptr, is_default ? "" : ".", dot != NULL ? dot + 1 : name);
    if (len < 0 || len >= SHUNT_MAX_TABLE_NAME) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "a table's name is at most %d bytes long", SHUNT_MAX_TABLE_NAME - 1);
    }
    return SHUNT_OK;
}

shunt_status shunt_find_tables(const shunt_snapshot *snapshot, const char *name, const char *database,
                               shunt_tables *out, shunt_error *err)
{
    static const char *const suffixes[] = {"_OFFLINE", "_REALTIME"};
    *out = (shunt_tables){0};
    char stored[SHUNT_MAX_TABLE_NAME];
    shunt_status status = shunt_qualify_table(name, database, stored, err);
    if (status != SHUNT_OK) {
        return status;
    }
    bool has_suffix = shunt_raw_table_name(shunt_str_of(stored)).len < strlen(stored);
    for (size_t i = 0; i < (has_suffix ? 1 : SHUNT_COUNT(suffixes)); i++) {
        char physical[SHUNT_MAX_TABLE_NAME + sizeof "_REALTIME"];
        snprintf(physical, sizeof physical, "%s%s", stored, has_suffix ? "" : suffixes[i]);
        out->count += shunt_snapshot_find_table(snapshot, physical, &out->items[out->count], NULL) == SHUNT_OK;
    }
    if (out->count > 0) {
        return SHUNT_OK;
    }
    return err != NULL ? shunt_fail_unknown_table(&snapshot->state, shunt_str_of(stored), false, err)
                       : SHUNT_ERR_NOT_FOUND;
}

shunt_status shunt_find_table(const shunt_snapshot *snapshot, const char *name, const char *database,
                              const shunt_table **out, shunt_error *err)
{
    shunt_tables tables;
    shunt_status status = shunt_find_tables(snapshot, name, database, &tables, err);
    if (status == SHUNT_OK && tables.count > 1) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%.200s is hybrid: add _OFFLINE or _REALTIME", name);
    }
    *out = tables.items[0];
    return status;
}
