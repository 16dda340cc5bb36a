#include "pipe/model/change.h"

#include <inttypes.h>
#include <string.h>

#include "pipe/model/path.h"
#include "pipe/model/table.h"

#include <assert.h>

#include "pipe/model/times.h"

enum { PATHS_IN_A_STATEMENT = 256 };

static const struct {
    const char *opening, *before_paths;
    bool takes_list;
    const char *before_column;
} forms[SHUNT_CHANGE_KINDS] = {
    [SHUNT_DELETE_DATA] = {"DELETE", " FROM ", true, NULL},
    [SHUNT_DELETE_SERIES] = {"DELETE TIMESERIES", " ", true, NULL},
    [SHUNT_DELETE_DATABASE] = {"DELETE DATABASE", " ", true, NULL},
    [SHUNT_DEACTIVATE_TEMPLATE] = {"DEACTIVATE DEVICE TEMPLATE", " FROM ", true, NULL},
    [SHUNT_SET_TTL] = {"SET TTL", " TO ", false, NULL},
    [SHUNT_UNSET_TTL] = {"UNSET TTL", " FROM ", false, NULL},
    [SHUNT_ALTER_SERIES] = {"ALTER TIMESERIES", " ", false, NULL},
    [SHUNT_CREATE_TEMPLATE] = {"CREATE DEVICE TEMPLATE", "", false, NULL},
    [SHUNT_ALTER_TEMPLATE] = {"ALTER DEVICE TEMPLATE", "", false, NULL},
    [SHUNT_DROP_TEMPLATE] = {"DROP DEVICE TEMPLATE", "", false, NULL},
    [SHUNT_SET_TEMPLATE] = {"SET DEVICE TEMPLATE", " TO ", false, NULL},
    [SHUNT_UNSET_TEMPLATE] = {"UNSET DEVICE TEMPLATE", " FROM ", false, NULL},
    [SHUNT_ACTIVATE_TEMPLATE] = {"CREATE TIMESERIES USING DEVICE TEMPLATE", " ON ", false, NULL},
    /* Each can be run twice, as a window that is sent again does. */
    [SHUNT_TABLE_DELETE_ROWS] = {"DELETE", " FROM ", true, NULL},
    [SHUNT_TABLE_DELETE_DEVICES] = {"DELETE DEVICES", " FROM ", true, NULL},
    [SHUNT_TABLE_DROP_COLUMN] = {"ALTER TABLE", " ", false, " DROP COLUMN IF EXISTS "},
    [SHUNT_TABLE_DROP] = {"DROP TABLE", " IF EXISTS ", false, NULL},
    [SHUNT_TABLE_DROP_DATABASE] = {"DROP DATABASE", " IF EXISTS ", false, NULL},
    [SHUNT_TABLE_SET_TTL] = {"ALTER TABLE", " IF EXISTS ", false, NULL},
    [SHUNT_TABLE_SET_DATABASE_TTL] = {"ALTER DATABASE", " IF EXISTS ", false, NULL},
    [SHUNT_TABLE_CREATE_DATABASE] = {"CREATE DATABASE", " IF NOT EXISTS ", false, NULL},
    [SHUNT_TABLE_ALTER_DATABASE] = {"ALTER DATABASE", " IF EXISTS ", false, NULL},
    [SHUNT_TABLE_CREATE] = {"CREATE TABLE", " IF NOT EXISTS ", false, NULL},
    [SHUNT_TABLE_ALTER] = {"ALTER TABLE", " IF EXISTS ", false, NULL},
    [SHUNT_TABLE_ADD_COLUMN] = {"ALTER TABLE", " IF EXISTS ", false, " ADD COLUMN IF NOT EXISTS "},
    [SHUNT_TABLE_ALTER_COLUMN] = {"ALTER TABLE", " IF EXISTS ", false, " ALTER COLUMN IF EXISTS "},
    [SHUNT_TABLE_COMMENT] = {"COMMENT ON", " TABLE ", false, "."},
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
    /* Of the alterations, only the dropping of a column has no IF EXISTS before its table. */
    static const char *const openings[] = {"DELETE ", "DEACTIVATE ", "DROP TABLE ", "DROP DATABASE ", "ALTER TABLE \""};
    bool found = false;
    for (size_t i = 0; i < SHUNT_COUNT(openings) && !found; i++) {
        found = shunt_str_strip_prefix(&statement, openings[i]);
    }
    return found;
}

shunt_span shunt_change_times_at(const shunt_change *change, size_t index)
{
    if (change->kind != SHUNT_TABLE_DELETE_ROWS) {
        return SHUNT_ALL_TIME;
    }
    assert(16 * (index + 1) <= change->clauses.len);
    const char *at = change->clauses.ptr + 16 * index;
    return (shunt_span){(int64_t)shunt_load_be64(at), (int64_t)shunt_load_be64(at + 8)};
}

/* Appends the comparisons of one alternative, each after " AND ". */
static void put_alternative(shunt_buf *out, const shunt_change *change, size_t index)
{
    for (shunt_str tags = shunt_table_parts_of(change->paths.items[index]).tags, name, value;
         shunt_tags_next(&tags, &name, &value);) {
        shunt_buf_puts(out, " AND ");
        shunt_node_read(out, name, '"');
        shunt_buf_puts(out, value.len == 0 ? " IS NULL" : shunt_str_is(value, "?") ? " IS NOT NULL" : " = ");
        if (value.len > 0 && !shunt_str_is(value, "?")) {
            shunt_node_read(out, value, '\'');
        }
    }
    shunt_span times = shunt_change_times_at(change, index);
    for (int side = 0; side < 2; side++) {
        if (side == 0 ? times.first > INT64_MIN : times.last < INT64_MAX) {
            shunt_buf_puts(out, " AND ");
            shunt_node_read(out, change->name, '"');
            shunt_buf_printf(out, " %s %" PRId64, side == 0 ? ">=" : "<=", side == 0 ? times.first : times.last);
        }
    }
}

static void put_condition(shunt_buf *out, const shunt_change *change)
{
    size_t start = out->len;
    shunt_buf one = {0};
    for (size_t i = 0; i < change->paths.count; i++) {
        one.len = 0;
        put_alternative(&one, change, i);
        shunt_str text = shunt_buf_str(&one);
        if (!shunt_str_strip_prefix(&text, " AND ")) { /* it takes every row */
            out->len = start;
            break;
        }
        shunt_buf_puts(out, i == 0 ? " WHERE " : " OR ");
        shunt_buf_append(out, text.ptr, text.len);
    }
    out->failed |= one.failed;
    shunt_buf_fini(&one);
}

static void put_table_change(shunt_buf *out, const shunt_change *change)
{
    bool of_column = forms[change->kind].before_column != NULL && change->name.len > 0;
    shunt_buf_puts(out,
                   change->kind == SHUNT_TABLE_COMMENT && of_column ? " COLUMN " : forms[change->kind].before_paths);
    shunt_table_to_sql(out, change->paths.items[0]);
    if (forms[change->kind].takes_list) {
        put_condition(out, change);
        return;
    }
    if (of_column) {
        shunt_buf_puts(out, forms[change->kind].before_column);
        shunt_node_read(out, change->name, '"');
    }
    shunt_buf_puts(out, change->clauses.len > 0 ? " " : "");
    shunt_buf_append(out, change->clauses.ptr, change->clauses.len);
}

bool shunt_sql_creates_series(shunt_str statement)
{
    return shunt_str_strip_prefix(&statement, "CREATE TIMESERIES root") ||
           shunt_str_strip_prefix(&statement, "CREATE ALIGNED ");
}

void shunt_change_to_sql(shunt_buf *out, const shunt_change *change, size_t *next)
{
    shunt_buf_puts(out, forms[change->kind].opening);
    if (shunt_change_is_of_table(change->kind)) {
        put_table_change(out, change);
        *next = change->paths.count;
        return;
    }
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
