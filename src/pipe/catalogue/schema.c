#include "pipe/catalogue/schema.h"

#include "pipe/catalogue/selection.h"
#include "pipe/catalogue/tables.h"
#include "pipe/core/details.h"
#include "pipe/core/write_statements.h"
#include "pipe/model/path.h"
#include "pipe/model/rows.h"

/* ---- Creating ---- */

static void create_series(shunt_store *store, uint32_t device, const shunt_schema_item *item)
{
    if (device == 0 || shunt_store_find_series(store, device, item->name) != 0) {
        return;
    }
    shunt_arena arena = {0};
    shunt_error unused;
    shunt_details details = {.type = SHUNT_TYPE_NULL};
    shunt_parser parser = shunt_parser_over(item->clauses, &arena, NULL, &unused);
    shunt_parse_details(&parser, &details);
    uint32_t id = details.type != SHUNT_TYPE_NULL ? shunt_store_add_series(store, device, item->name, details.type) : 0;
    if (id != 0) {
        store->series[id].vague = !shunt_parser_ok(&parser);
        shunt_store_set_details(store, &store->series[id], shunt_buf_str(&details.packed));
    }
    shunt_buf_fini(&details.packed);
    shunt_arena_fini(&arena);
}

/* `lists` is what follows a template's name in its statements. */
static void create_from_lists(shunt_store *store, uint32_t device, shunt_str lists)
{
    shunt_creation members = {0};
    shunt_error unused;
    shunt_parser parser = shunt_parser_over(lists, &members.arena, NULL, &unused);
    store->nodes[device].aligned |= shunt_parser_accept(&parser, "ALIGNED");
    while (parser.kind != SHUNT_LEXEME_END) {
        shunt_parser_accept(&parser, "ADD");
        shunt_parse_measurements(&parser, SHUNT_STR(""), &members);
    }
    store->overflowed |= !shunt_parser_ok(&parser);
    for (size_t i = 0; i < members.count; i++) {
        create_series(store, device, &members.items[i]);
    }
    shunt_creation_fini(&members);
}

static void activate(shunt_store *store, uint32_t device, shunt_str path)
{
    uint32_t mount = shunt_store_find_above(store, SHUNT_NODE_MOUNT, path);
    uint32_t template = mount != 0 ? shunt_store_find_node(store, SHUNT_NODE_TEMPLATE,
                                                           shunt_store_text(store, store->nodes[mount].note))
                                   : 0;
    if (template != 0) {
        store->nodes[device].note = store->nodes[mount].note;
        store->nodes[device].aligned = false;
        create_from_lists(store, device, shunt_store_text(store, store->nodes[template].note));
    }
}

uint32_t shunt_store_open_device(shunt_store *store, shunt_str path, bool aligned)
{
    uint32_t device = shunt_store_find_node(store, SHUNT_NODE_DEVICE, path);
    if (device != 0) {
        return device;
    }
    if ((device = shunt_store_add_node(store, SHUNT_NODE_DEVICE, path, SHUNT_STR(""))) == 0) {
        return 0;
    }
    store->nodes[device].aligned = aligned;
    shunt_str rest = path, node;
    if (shunt_store_find_above(store, SHUNT_NODE_DATABASE, path) == 0 && shunt_path_split(&rest, '.', &node) &&
        shunt_path_split(&rest, '.', &node)) {
        shunt_store_add_node(store, SHUNT_NODE_DATABASE,
                             (shunt_str){path.ptr, (size_t)(node.ptr - path.ptr) + node.len}, SHUNT_STR(""));
    }
    if (store->has_mounts) {
        activate(store, device, path);
    }
    return device;
}

static void create_database(shunt_store *store, const shunt_schema_item *item)
{
    for (size_t id = 1; id <= store->node_count; id++) {
        const shunt_node *node = &store->nodes[id];
        shunt_str other = shunt_store_text(store, node->path);
        if (node->kind == SHUNT_NODE_DATABASE && !node->deleted &&
            (shunt_path_within(other, item->path) || shunt_path_within(item->path, other))) {
            return;
        }
    }
    shunt_store_add_node(store, SHUNT_NODE_DATABASE, item->path, SHUNT_STR(""));
    shunt_arena arena = {0};
    shunt_error unused;
    for (shunt_parser parser = shunt_parser_over(item->clauses, &arena, NULL, &unused);
         parser.kind != SHUNT_LEXEME_END;) {
        if (shunt_str_is_nocase(shunt_parser_take(&parser), "TTL") && shunt_parser_accept(&parser, "=")) {
            shunt_str below = shunt_path_join(&arena, item->path, SHUNT_STR(".**"));
            store->overflowed |=
                below.ptr == NULL || shunt_store_add_node(store, SHUNT_NODE_TTL, below, parser.token) == 0;
        }
    }
    shunt_arena_fini(&arena);
}

void shunt_store_create(shunt_store *store, const shunt_creation *creation)
{
    for (const shunt_schema_item *item = creation->items; item < creation->items + creation->count; item++) {
        if (creation->kind == SHUNT_SCHEMA_DATABASE) {
            create_database(store, item);
        } else {
            create_series(store, shunt_store_open_device(store, item->path, creation->kind == SHUNT_SCHEMA_ALIGNED),
                          item);
        }
    }
}

/* ---- Changing series ---- */

static void alter_series(shunt_store *store, shunt_known_series *series, shunt_str clauses)
{
    shunt_arena arena = {0};
    shunt_error unused;
    shunt_details details = {.type = series->type};
    shunt_str old = shunt_store_text(store, series->details);
    shunt_buf_append(&details.packed, old.ptr, old.len);
    shunt_parser parser = shunt_parser_over(clauses, &arena, NULL, &unused);
    shunt_parse_alteration(&parser, &details);
    series->vague |= !shunt_parser_ok(&parser);
    if (details.type != series->type) {
        shunt_store_forget(store, series,
                           series->state == SHUNT_SERIES_EMPTY ? SHUNT_SERIES_EMPTY : SHUNT_SERIES_UNKNOWN);
        series->type = details.type & 0xf;
    } else if (!details.refused) {
        shunt_store_set_details(store, series, shunt_buf_str(&details.packed));
    }
    shunt_buf_fini(&details.packed);
    shunt_arena_fini(&arena);
}

static void change_series(shunt_store *store, const shunt_change *change, const shunt_ids *ids)
{
    for (size_t i = 0; i < ids->count; i++) {
        shunt_known_series *series = &store->series[ids->items[i] & ~SHUNT_BY_ALIAS];
        bool of_template = store->nodes[series->device].note != 0;
        if (change->kind == SHUNT_DELETE_DATA) {
            shunt_store_delete_data(store, series, change->times);
        } else if (change->kind == SHUNT_ALTER_SERIES && !of_template) {
            alter_series(store, series, change->clauses);
        } else if (!of_template) {
            shunt_store_forget(store, series, SHUNT_SERIES_DELETED);
        }
    }
    for (size_t i = 0, checked = 0; i < ids->count && change->kind == SHUNT_DELETE_SERIES; i++) {
        uint32_t device = store->series[ids->items[i] & ~SHUNT_BY_ALIAS].device;
        store->nodes[device].deleted |= device != checked && !shunt_device_has_series(store, device);
        checked = device;
    }
}

/* ---- Changing nodes ---- */

static void delete_node(shunt_store *store, uint32_t id)
{
    store->nodes[id].deleted = true;
    for (uint32_t series = store->nodes[id].first; series != 0; series = store->series[series].next) {
        shunt_store_forget(store, &store->series[series], SHUNT_SERIES_DELETED);
    }
}

static void delete_database(shunt_store *store, uint32_t database)
{
    shunt_str top = shunt_store_text(store, store->nodes[database].path);
    for (uint32_t id = 1; id <= store->node_count; id++) {
        if (shunt_path_within(shunt_store_text(store, store->nodes[id].path), top)) {
            delete_node(store, id);
        }
    }
}

/* The next node after `id` of a kind, at or below a path, whose note is this template's name; or 0. */
static uint32_t next_user(const shunt_store *store, uint32_t id, shunt_node_kind kind, shunt_str top, shunt_str name)
{
    while (++id <= store->node_count) {
        const shunt_node *node = &store->nodes[id];
        if (node->kind == kind && !node->deleted && shunt_str_equal(shunt_store_text(store, node->note), name) &&
            shunt_path_within(shunt_store_text(store, node->path), top)) {
            return id;
        }
    }
    return 0;
}

static void change_template(shunt_store *store, const shunt_change *change)
{
    uint32_t template = shunt_store_find_node(store, SHUNT_NODE_TEMPLATE, change->name);
    shunt_arena arena = {0};
    if (change->kind == SHUNT_CREATE_TEMPLATE && template == 0) {
        shunt_store_add_node(store, SHUNT_NODE_TEMPLATE, change->name, change->clauses);
    } else if (change->kind == SHUNT_DROP_TEMPLATE && template != 0) {
        store->nodes[template].deleted = next_user(store, 0, SHUNT_NODE_MOUNT, SHUNT_STR("root"), change->name) == 0;
    } else if (change->kind == SHUNT_ALTER_TEMPLATE && template != 0) {
        shunt_str lists = shunt_path_join(
            &arena, shunt_path_join(&arena, shunt_store_text(store, store->nodes[template].note), SHUNT_STR(" ")),
            change->clauses);
        store->overflowed |= lists.ptr == NULL || !shunt_store_keep(store, lists, &store->nodes[template].note);
        for (uint32_t id = 0; (id = next_user(store, id, SHUNT_NODE_DEVICE, SHUNT_STR("root"), change->name)) != 0;) {
            create_from_lists(store, id, change->clauses);
        }
    }
    shunt_arena_fini(&arena);
}

static void change_path(shunt_store *store, const shunt_change *change, shunt_str path)
{
    bool of_ttl = change->kind == SHUNT_SET_TTL || change->kind == SHUNT_UNSET_TTL;
    uint32_t id = shunt_store_find_node(store, of_ttl ? SHUNT_NODE_TTL : SHUNT_NODE_MOUNT, path);
    switch (change->kind) {
    case SHUNT_SET_TTL:
        shunt_store_add_node(store, SHUNT_NODE_TTL, path, change->clauses);
        break;
    case SHUNT_SET_TEMPLATE:
        if (shunt_store_find_above(store, SHUNT_NODE_MOUNT, path) == 0) {
            shunt_store_add_node(store, SHUNT_NODE_MOUNT, path, change->name);
        }
        break;
    case SHUNT_ACTIVATE_TEMPLATE:
        if (shunt_store_find_above(store, SHUNT_NODE_MOUNT, path) != 0) {
            shunt_store_open_device(store, path, false);
        }
        break;
    default:
        if (id != 0 && (of_ttl || next_user(store, 0, SHUNT_NODE_DEVICE, path, change->name) == 0)) {
            store->nodes[id].deleted = true;
        }
    }
}

/* As in IoTDB, root.a.** also deletes the database root.a. */
static shunt_status select_databases(const shunt_store *store, const shunt_paths *paths, shunt_selection *found,
                                     shunt_error *err)
{
    for (size_t i = 0; i < paths->count; i++) {
        shunt_str stem = paths->items[i];
        if (shunt_str_strip_suffix(&stem, ".**") &&
            shunt_select_nodes(store, SHUNT_NODE_DATABASE, &(shunt_paths){&stem, 1, 1}, found, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return shunt_select_nodes(store, SHUNT_NODE_DATABASE, paths, found, err);
}

void shunt_store_change(shunt_store *store, const shunt_change *change)
{
    if (shunt_change_is_of_table(change->kind)) {
        shunt_store_change_table(store, change);
        return;
    }
    shunt_selection found = {0};
    shunt_error unused;
    switch (change->kind) {
    case SHUNT_DELETE_DATA:
    case SHUNT_DELETE_SERIES:
    case SHUNT_ALTER_SERIES:
        store->has_gap |= shunt_select_series(store, &change->paths, &found, &unused) != SHUNT_OK;
        change_series(store, change, &found.ids);
        break;
    case SHUNT_DELETE_DATABASE:
        store->has_gap |= select_databases(store, &change->paths, &found, &unused) != SHUNT_OK;
        for (size_t i = 0; i < found.ids.count; i++) {
            delete_database(store, found.ids.items[i]);
        }
        break;
    case SHUNT_DEACTIVATE_TEMPLATE:
        store->has_gap |= shunt_select_nodes(store, SHUNT_NODE_DEVICE, &change->paths, &found, &unused) != SHUNT_OK;
        for (size_t i = 0; i < found.ids.count; i++) {
            shunt_str used = shunt_store_text(store, store->nodes[found.ids.items[i]].note);
            if (used.len > 0 && (change->name.len == 0 || shunt_str_equal(used, change->name))) {
                delete_node(store, found.ids.items[i]);
            }
        }
        break;
    case SHUNT_CREATE_TEMPLATE:
    case SHUNT_ALTER_TEMPLATE:
    case SHUNT_DROP_TEMPLATE:
        change_template(store, change);
        break;
    default:
        for (size_t i = 0; i < change->paths.count; i++) {
            change_path(store, change, change->paths.items[i]);
        }
    }
    shunt_ids_fini(&found.ids);
}
