#include "pipe/model/change.h"

#include <inttypes.h>
#include <string.h>

#include "pipe/model/path.h"

enum { PATHS_IN_A_STATEMENT = 256 };

static const struct {
    const char *opening, *before_paths;
    bool takes_list;
} forms[SHUNT_CHANGE_KINDS] = {
    [SHUNT_DELETE_DATA] = {"DELETE", " FROM ", true},
    [SHUNT_DELETE_SERIES] = {"DELETE TIMESERIES", " ", true},
    [SHUNT_DELETE_DATABASE] = {"DELETE DATABASE", " ", true},
    [SHUNT_DEACTIVATE_TEMPLATE] = {"DEACTIVATE DEVICE TEMPLATE", " FROM ", true},
    [SHUNT_SET_TTL] = {"SET TTL", " TO ", false},
    [SHUNT_UNSET_TTL] = {"UNSET TTL", " FROM ", false},
    [SHUNT_ALTER_SERIES] = {"ALTER TIMESERIES", " ", false},
    [SHUNT_CREATE_TEMPLATE] = {"CREATE DEVICE TEMPLATE", "", false},
    [SHUNT_ALTER_TEMPLATE] = {"ALTER DEVICE TEMPLATE", "", false},
    [SHUNT_DROP_TEMPLATE] = {"DROP DEVICE TEMPLATE", "", false},
    [SHUNT_SET_TEMPLATE] = {"SET DEVICE TEMPLATE", " TO ", false},
    [SHUNT_UNSET_TEMPLATE] = {"UNSET DEVICE TEMPLATE", " FROM ", false},
    [SHUNT_ACTIVATE_TEMPLATE] = {"CREATE TIMESERIES USING DEVICE TEMPLATE", " ON ", false},
};

bool shunt_paths_add(shunt_paths *paths, shunt_arena *arena, shunt_str path)
{
    shunt_str *items =
        path.ptr != NULL ? shunt_arena_extend(arena, paths->items, paths->count, &paths->capacity, sizeof path) : NULL;
    if (items != NULL) {
        paths->items = items;
        items[paths->count++] = path;
    }
    return items != NULL;
}

shunt_str shunt_path_join(shunt_arena *arena, shunt_str start, shunt_str end)
{
    char *made = start.ptr != NULL && end.ptr != NULL ? shunt_arena_alloc(arena, start.len + end.len + 1, 1) : NULL;
    if (made != NULL) {
        memcpy(mempcpy(made, start.ptr, start.len), end.ptr, end.len);
    }
    return (shunt_str){made, made != NULL ? start.len + end.len : 0};
}

bool shunt_path_is_wild(shunt_str path)
{
    bool quoted = false;
    for (size_t at = 0; at < path.len; at++) {
        quoted ^= path.ptr[at] == '`';
        if (path.ptr[at] == '*' && !quoted) {
            return true;
        }
    }
    return false;
}

const char *shunt_change_name(shunt_change_kind kind)
{
    return forms[kind].opening;
}

bool shunt_sql_deletes(shunt_str statement)
{
    return shunt_str_strip_prefix(&statement, "DELETE ") || shunt_str_strip_prefix(&statement, "DEACTIVATE ");
}

bool shunt_sql_creates_series(shunt_str statement)
{
    return shunt_str_strip_prefix(&statement, "CREATE TIMESERIES root") ||
           shunt_str_strip_prefix(&statement, "CREATE ALIGNED ");
}

void shunt_change_to_sql(shunt_buf *out, const shunt_change *change, size_t *next)
{
    shunt_buf_puts(out, forms[change->kind].opening);
    if (change->name.len > 0) {
        shunt_buf_putc(out, ' ');
        shunt_path_to_sql(out, change->name);
    }
    size_t first = *next, most = forms[change->kind].takes_list ? PATHS_IN_A_STATEMENT : 1;
    for (; *next < change->paths.count && *next - first < most; ++*next) {
        shunt_buf_puts(out, *next == first ? forms[change->kind].before_paths : ", ");
        shunt_path_to_sql(out, change->paths.items[*next]);
    }
    if (change->kind == SHUNT_DELETE_DATA) {
        shunt_buf_printf(out, " WHERE time >= %" PRId64 " AND time <= %" PRId64, change->times.first,
                         change->times.last);
    }
    shunt_buf_puts(out, change->clauses.len > 0 ? " " : "");
    shunt_buf_append(out, change->clauses.ptr, change->clauses.len);
}

shunt_str shunt_change_reach(shunt_change_kind kind, shunt_str path)
{
    switch (kind) {
    case SHUNT_ACTIVATE_TEMPLATE:
    case SHUNT_DEACTIVATE_TEMPLATE:
        return SHUNT_STR(".*");
    case SHUNT_SET_TTL:
    case SHUNT_UNSET_TTL:
        return shunt_path_is_wild(path) ? SHUNT_STR("") : SHUNT_STR(".**");
    case SHUNT_DELETE_DATABASE:
    case SHUNT_SET_TEMPLATE:
    case SHUNT_UNSET_TEMPLATE:
        return SHUNT_STR(".**");
    default:
        return SHUNT_STR("");
    }
}
