#include "pipe/model/schema.h"

#include "pipe/model/path.h"

bool shunt_creation_add(shunt_creation *creation, shunt_schema_item item)
{
    shunt_schema_item *items =
        shunt_arena_extend(&creation->arena, creation->items, creation->count, &creation->capacity, sizeof item);
    if (items != NULL) {
        creation->items = items;
        items[creation->count++] = item;
    }
    return items != NULL;
}

void shunt_creation_fini(shunt_creation *creation)
{
    shunt_arena_fini(&creation->arena);
    *creation = (shunt_creation){0};
}

void shunt_creation_to_sql(shunt_buf *out, shunt_schema_kind kind, const shunt_schema_item *items, size_t count)
{
    static const char *const openings[] = {"CREATE DATABASE ", "CREATE TIMESERIES ", "CREATE ALIGNED TIMESERIES "};
    shunt_buf_puts(out, openings[kind]);
    shunt_path_to_sql(out, items[0].path);
    for (size_t i = 0; i < count; i++) {
        if (kind != SHUNT_SCHEMA_DATABASE) {
            shunt_buf_puts(out, kind == SHUNT_SCHEMA_SERIES ? "." : i == 0 ? "(" : ", ");
            shunt_path_to_sql(out, items[i].name);
        }
        shunt_buf_puts(out, items[i].clauses.len > 0 ? " " : "");
        shunt_buf_append(out, items[i].clauses.ptr, items[i].clauses.len);
    }
    shunt_buf_puts(out, kind == SHUNT_SCHEMA_ALIGNED ? ")" : "");
}
