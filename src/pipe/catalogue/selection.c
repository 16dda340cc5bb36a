#include "pipe/catalogue/selection.h"

#include "pipe/core/details.h"
#include "pipe/core/pattern.h"
#include "pipe/model/path.h"
#include "pipe/model/table.h"

bool shunt_device_has_series(const shunt_store *store, uint32_t device)
{
    uint32_t id = store->nodes[device].first;
    while (id != 0 && store->series[id].state == SHUNT_SERIES_DELETED) {
        id = store->series[id].next;
    }
    return id != 0;
}

static bool select_of_device(const shunt_store *store, uint32_t device, const shunt_pattern *pattern, shunt_ids *ids)
{
    shunt_binding binding;
    shunt_reach reach = shunt_pattern_bind(pattern, shunt_store_text(store, store->nodes[device].path), &binding);
    for (uint32_t id = reach != SHUNT_REACH_NONE ? store->nodes[device].first : 0; id != 0;
         id = store->series[id].next) {
        const shunt_known_series *series = &store->series[id];
        bool by_name =
            reach == SHUNT_REACH_ALL || shunt_binding_takes(pattern, &binding, shunt_store_text(store, series->name));
        shunt_str alias =
            by_name ? (shunt_str){0} : shunt_details_get(shunt_store_text(store, series->details), SHUNT_ALIAS);
        bool taken = series->state != SHUNT_SERIES_DELETED &&
                     (by_name || (alias.ptr != NULL && shunt_binding_takes(pattern, &binding, alias)));
        if (taken && !shunt_ids_push(ids, by_name ? id : id | SHUNT_BY_ALIAS)) {
            return false;
        }
    }
    return true;
}

static bool node_matches(const shunt_store *store, uint32_t id, const shunt_pattern *pattern)
{
    shunt_str parent, last;
    shunt_path_last(shunt_store_text(store, store->nodes[id].path), &parent, &last);
    return shunt_pattern_matches(pattern, parent.ptr, parent.len, last.ptr, last.len);
}

/* Looks at the nodes from `first` to `last`. With SHUNT_NODE_KINDS it selects series. */
static shunt_status scan(const shunt_store *store, shunt_node_kind kind, shunt_str path, uint32_t first, uint32_t last,
                         shunt_selection *out, shunt_error *err)
{
    shunt_pattern *pattern = NULL;
    bool of_tables = shunt_str_is(path, SHUNT_TABLE_ROOT "**");
    out->unsure |= store->overflowed;
    if (shunt_pattern_new(&pattern, err) != SHUNT_OK ||
        (!of_tables && shunt_pattern_add(pattern, SHUNT_PATTERN_INCLUDE, path.ptr, path.len, err) != SHUNT_OK)) {
        shunt_pattern_free(pattern);
        return err->status;
    }
    if (of_tables) {
        shunt_pattern_take_tables(pattern, NULL, NULL);
    }
    bool fits = true;
    for (uint32_t id = first; id != 0 && id <= last && fits; id++) {
        const shunt_node *node = &store->nodes[id];
        if (kind == SHUNT_NODE_KINDS && node->kind == SHUNT_NODE_DEVICE) {
            fits = select_of_device(store, id, pattern, &out->ids);
        } else if (node->kind == kind && !node->deleted && node_matches(store, id, pattern)) {
            fits = shunt_ids_push(&out->ids, id);
        }
    }
    shunt_pattern_free(pattern);
    return fits ? SHUNT_OK : shunt_fail_memory(err);
}

static shunt_status take(const shunt_store *store, uint32_t id, shunt_selection *out, shunt_error *err)
{
    out->unsure |= id == 0 && store->overflowed;
    return id == 0 || shunt_ids_push(&out->ids, id) ? SHUNT_OK : shunt_fail_memory(err);
}

static shunt_status select_by_path(const shunt_store *store, shunt_str path, shunt_selection *out, shunt_error *err)
{
    shunt_str parent, name;
    shunt_path_last(path, &parent, &name);
    if (shunt_path_is_wild(parent) || shunt_str_is(name, "**")) {
        return scan(store, SHUNT_NODE_KINDS, path, 1, (uint32_t)store->node_count, out, err);
    }
    uint32_t device = shunt_store_find_node(store, SHUNT_NODE_DEVICE, parent);
    if (shunt_path_is_wild(name)) {
        return scan(store, SHUNT_NODE_KINDS, path, device, device, out, err);
    }
    uint32_t id = device != 0 ? shunt_store_find_series(store, device, name) : 0;
    return take(store,
                id == 0 || shunt_str_equal(shunt_store_text(store, store->series[id].name), name) ? id
                                                                                                  : id | SHUNT_BY_ALIAS,
                out, err);
}

shunt_status shunt_select_series(const shunt_store *store, const shunt_paths *paths, shunt_selection *out,
                                 shunt_error *err)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (select_by_path(store, paths->items[i], out, err) != SHUNT_OK) {
            return err->status;
        }
        if (out->ids.count > 4 * store->series_count) { /* patterns that overlap must not add up without end */
            shunt_ids_sort_unique(&out->ids);
        }
    }
    shunt_ids_sort_unique(&out->ids);
    return SHUNT_OK;
}

shunt_status shunt_select_nodes(const shunt_store *store, shunt_node_kind kind, const shunt_paths *paths,
                                shunt_selection *out, shunt_error *err)
{
    for (size_t i = 0; i < paths->count; i++) {
        shunt_str path = paths->items[i];
        shunt_status status = shunt_path_is_wild(path)
                                  ? scan(store, kind, path, 1, (uint32_t)store->node_count, out, err)
                                  : take(store, shunt_store_find_node(store, kind, path), out, err);
        if (status != SHUNT_OK) {
            return status;
        }
        if (out->ids.count > 2 * store->node_count) {
            shunt_ids_sort_unique(&out->ids);
        }
    }
    shunt_ids_sort_unique(&out->ids);
    return SHUNT_OK;
}
