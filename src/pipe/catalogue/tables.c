#include "pipe/catalogue/tables.h"

#include "pipe/core/details.h"
#include "pipe/core/table_changes.h"

/* ---- Definitions. These need `uses_reserve`. ---- */

/* A column's details are one tag, whose value is its category. */
static shunt_category category_of(const shunt_store *store, uint32_t column)
{
    shunt_category category = SHUNT_CATEGORY_FIELD;
    shunt_category_parse(shunt_details_get(shunt_store_text(store, store->series[column].details), SHUNT_TAG),
                         &category);
    return category;
}

static void add_column(shunt_store *store, uint32_t table, shunt_table_column column)
{
    if (shunt_store_find_series(store, table, column.name) != 0) {
        return;
    }
    shunt_buf details = {0};
    shunt_buf_u8(&details, SHUNT_TAG);
    shunt_buf_sized(&details, SHUNT_STR(""));
    shunt_buf_sized(&details, shunt_str_of(shunt_category_name(column.category)));
    uint32_t place, id = 0;
    /* A column without its category would be taken for a field. */
    if (!details.failed && shunt_store_keep(store, shunt_buf_str(&details), &place) &&
        (id = shunt_store_add_series(store, table, column.name, column.type)) != 0) {
        store->series[id].details = place;
    }
    store->overflowed |= id == 0;
    shunt_buf_fini(&details);
}

/* It loses its name too: a column that is added again comes last, and not where this one was. */
static void drop_series(shunt_store *store, uint32_t id)
{
    shunt_store_forget(store, &store->series[id], SHUNT_SERIES_DELETED);
    store->series[id].name =
        store->nodes[store->series[id].device].kind == SHUNT_NODE_TABLE ? 0 : store->series[id].name;
}

static uint32_t open_node(shunt_store *store, shunt_node_kind kind, shunt_str path, shunt_str ttl)
{
    uint32_t id = shunt_store_find_node(store, kind, path);
    return id != 0 ? id : shunt_store_add_node(store, kind, path, ttl);
}

static shunt_str database_of(shunt_str path)
{
    return (shunt_str){path.ptr,
                       SHUNT_MIN(sizeof SHUNT_TABLE_ROOT - 1 + shunt_table_parts_of(path).database.len, path.len)};
}

static uint32_t add_table(shunt_store *store, shunt_str path, shunt_str ttl)
{
    open_node(store, SHUNT_NODE_DATABASE, database_of(path), SHUNT_STR(""));
    uint32_t table = shunt_store_add_node(store, SHUNT_NODE_TABLE, path, ttl);
    if (table != 0) {
        store->nodes[table].aligned = false;
    }
    return table;
}

static void learn_columns(shunt_store *store, uint32_t table, const shunt_entry *entry)
{
    shunt_reader labels = shunt_reader_over(entry->labels), names = shunt_reader_over(entry->names.packed);
    shunt_reader values = shunt_reader_over(entry->values);
    shunt_table_label label;
    bool has_label = shunt_label_next(&labels, &label);
    for (uint32_t field = 0; field <= entry->names.count; field++) {
        for (; has_label && label.fields_before <= field; has_label = shunt_label_next(&labels, &label)) {
            add_column(store, table, (shunt_table_column){label.name, SHUNT_TYPE_STRING, label.category});
        }
        shunt_type type = field == entry->names.count        ? SHUNT_TYPE_NULL
                          : entry->form == SHUNT_FORM_TABLET ? (uint8_t)entry->types[field]
                                                             : shunt_value_read(&values, shunt_reader_u8(&values)).type;
        shunt_str name = shunt_reader_sized(&names);
        if (shunt_type_name(type) != NULL) {
            add_column(store, table, (shunt_table_column){name, type, SHUNT_CATEGORY_FIELD});
        }
    }
}

void shunt_store_learn_table(shunt_store *store, const shunt_entry *entry)
{
    store->uses_reserve = true;
    shunt_str path = shunt_table_of(entry->device);
    uint32_t table = shunt_store_find_node(store, SHUNT_NODE_TABLE, path);
    if (table == 0 && (table = add_table(store, path, SHUNT_STR(""))) != 0) {
        add_column(store, table, (shunt_table_column){SHUNT_STR("time"), SHUNT_TYPE_TIMESTAMP, SHUNT_CATEGORY_TIME});
    }
    if (table != 0) {
        learn_columns(store, table, entry);
    }
    store->uses_reserve = false;
}

bool shunt_store_read_table(const shunt_store *store, uint32_t table, shunt_arena *arena, shunt_table_definition *out)
{
    *out = (shunt_table_definition){.is_declared = store->nodes[table].aligned && !store->has_gap};
    for (uint32_t id = store->nodes[table].first; id != 0; id = store->series[id].next) {
        const shunt_known_series *series = &store->series[id];
        shunt_table_column column = {shunt_store_text(store, series->name), series->type, category_of(store, id)};
        if (series->state != SHUNT_SERIES_DELETED && !shunt_table_definition_add(out, arena, column)) {
            return false;
        }
    }
    return true;
}

/* A table that rows have made is the same at the target, or else it was there before. Then this may be all that the
 * gateway will hear of its other columns. */
static void create_table(shunt_store *store, shunt_str path, const shunt_table_clauses *clauses)
{
    uint32_t table = shunt_store_find_node(store, SHUNT_NODE_TABLE, path);
    bool is_new = table == 0;
    if ((is_new && (table = add_table(store, path, clauses->ttl)) == 0) || store->nodes[table].aligned) {
        return;
    }
    for (const shunt_table_column *one = clauses->table.columns; one < clauses->table.columns + clauses->table.count;
         one++) {
        if (is_new || one->category != SHUNT_CATEGORY_TIME) {
            add_column(store, table, *one);
        }
    }
    store->nodes[table].aligned = is_new;
}

/* ---- Devices ---- */

void shunt_store_take_attributes(shunt_store *store, uint32_t device, const shunt_entry *entry)
{
    shunt_table_label label;
    for (shunt_reader in = shunt_reader_over(entry->labels); shunt_label_next(&in, &label);) {
        uint32_t id =
            label.value.ptr != NULL ? shunt_store_add_series(store, device, label.name, SHUNT_TYPE_STRING) : 0;
        if (id != 0 &&
            store->series[id].type == SHUNT_TYPE_STRING) { /* the last to be written stands, whatever its time */
            shunt_store_set_value(store, &store->series[id], shunt_entry_time(entry, entry->rows - 1), label.value);
        }
    }
}

shunt_str shunt_store_attribute(const shunt_store *store, uint32_t device, shunt_str name)
{
    uint32_t id = shunt_store_find_series(store, device, name);
    shunt_value value = id != 0 ? shunt_store_value(&store->series[id]) : (shunt_value){.type = SHUNT_TYPE_NULL};
    return value.type == SHUNT_TYPE_STRING ? value.bytes : (shunt_str){0};
}

static bool is_attribute(const shunt_store *store, uint32_t table, shunt_str name)
{
    uint32_t column = table != 0 ? shunt_store_find_series(store, table, name) : 0;
    return column != 0 && category_of(store, column) == SHUNT_CATEGORY_ATTRIBUTE;
}

/* Unlike a path, the catalogue can tell whether a device's attributes fit. */
static bool is_selected(const shunt_store *store, uint32_t table, uint32_t device, shunt_str selector)
{
    shunt_str own = shunt_table_parts_of(shunt_store_text(store, store->nodes[device].path)).tags;
    shunt_buf node = {0};
    bool fits = true;
    for (shunt_str tags = shunt_table_parts_of(selector).tags, name, wanted;
         fits && shunt_tags_next(&tags, &name, &wanted);) {
        shunt_str value = shunt_tags_find(own, name);
        if (is_attribute(store, table, name) && (value = shunt_store_attribute(store, device, name)).ptr != NULL) {
            node.len = 0;
            shunt_node_write(&node, value);
            value = shunt_buf_str(&node);
        }
        fits = shunt_tag_fits(value, wanted);
    }
    shunt_buf_fini(&node);
    return fits;
}

static void drop_node(shunt_store *store, uint32_t node)
{
    store->nodes[node].deleted = true;
    for (uint32_t id = store->nodes[node].first; id != 0; id = store->series[id].next) {
        drop_series(store, id);
    }
}

static void delete_of_device(shunt_store *store, uint32_t table, uint32_t device, const shunt_change *change)
{
    for (size_t i = 0; i < change->paths.count; i++) {
        if (!is_selected(store, table, device, change->paths.items[i])) {
            continue;
        }
        if (change->kind == SHUNT_TABLE_DELETE_DEVICES) {
            drop_node(store, device);
            return;
        }
        for (uint32_t id = store->nodes[device].first; id != 0; id = store->series[id].next) {
            shunt_known_series *series = &store->series[id];
            if (series->state != SHUNT_SERIES_DELETED &&
                !is_attribute(store, table, shunt_store_text(store, series->name))) {
                shunt_store_delete_data(store, series, shunt_change_times_at(change, i));
            }
        }
    }
}

/* ---- Changes ---- */

static void change_node(shunt_store *store, uint32_t table, uint32_t node, const shunt_change *change,
                        shunt_type new_type)
{
    uint32_t series = change->name.len > 0 ? shunt_store_find_series(store, node, change->name) : 0;
    if (change->kind == SHUNT_TABLE_DROP || change->kind == SHUNT_TABLE_DROP_DATABASE) {
        drop_node(store, node);
    } else if (change->kind == SHUNT_TABLE_ALTER_COLUMN && series != 0 && node == table) {
        store->series[series].type =
            category_of(store, series) == SHUNT_CATEGORY_FIELD ? new_type & 0xf : store->series[series].type;
    } else if (change->kind >= SHUNT_TABLE_DROP_COLUMN && series != 0) { /* a last value is of the old type */
        drop_series(store, series);
    } else if (change->kind <= SHUNT_TABLE_DELETE_DEVICES && node != table) {
        delete_of_device(store, table, node, change);
    }
}

static void apply(shunt_store *store, const shunt_change *change, const shunt_table_clauses *clauses)
{
    shunt_str path = shunt_table_of(change->paths.items[0]);
    uint32_t table = shunt_store_find_node(store, SHUNT_NODE_TABLE, path);
    uint32_t owner = table != 0 ? table : shunt_store_find_node(store, SHUNT_NODE_DATABASE, path);
    const shunt_table_column *column = clauses->table.columns;
    if (change->kind == SHUNT_TABLE_CREATE_DATABASE) {
        open_node(store, SHUNT_NODE_DATABASE, path, clauses->ttl);
    } else if (change->kind == SHUNT_TABLE_CREATE) {
        create_table(store, path, clauses);
    } else if (change->kind == SHUNT_TABLE_ADD_COLUMN && table != 0) {
        add_column(store, table, *column);
    } else if (clauses->ttl.ptr != NULL && owner != 0) {
        store->overflowed |= !shunt_store_keep(store, clauses->ttl, &store->nodes[owner].note);
    } else if (shunt_change_deletes_of_table(change->kind) || change->kind == SHUNT_TABLE_ALTER_COLUMN) {
        for (uint32_t id = 1; id <= store->node_count; id++) {
            if (!store->nodes[id].deleted && shunt_path_within(shunt_store_text(store, store->nodes[id].path), path)) {
                change_node(store, table, id, change, column != NULL ? column->type : SHUNT_TYPE_NULL);
            }
        }
    }
}

void shunt_store_change_table(shunt_store *store, const shunt_change *change)
{
    shunt_arena arena = {0};
    shunt_error unused;
    shunt_table_clauses clauses;
    shunt_parser parser = shunt_parser_over(
        shunt_change_deletes_of_table(change->kind) ? SHUNT_STR("") : change->clauses, &arena, NULL, &unused);
    shunt_parse_table_clauses(&parser, change, &clauses);
    store->has_gap |= !shunt_parser_ok(&parser);
    store->uses_reserve = true;
    if (shunt_parser_ok(&parser)) {
        apply(store, change, &clauses);
    }
    store->uses_reserve = false;
    shunt_arena_fini(&arena);
}
