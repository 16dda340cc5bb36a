/* From entries to tablets. IoTDB takes one tablet in a call, so the entries that have the same table and columns are
 * joined, whatever their device. An entry joins the latest group of its shape, unless that would put it before an
 * earlier entry of its device, or break the order of that device's times. */
#include "common/base/map.h"
#include "pipe/model/table_rows.h"

enum { TABLET_BYTES = 4 << 20 };

typedef struct member {
    struct member *next;
    const shunt_entry *entry;
    shunt_reader values, bitmaps; /* from the next field on */
} member;

typedef struct group {
    struct group *next;
    size_t number, bytes;
    shunt_str shape; /* the table's path; then for each column its category, its type and its name */
    member *first, *last;
    uint32_t rows;
} group;

typedef struct device {
    const group *latest;
    int64_t time;
} device;

typedef struct joiner {
    group *first, *last;
    shunt_map shapes, devices;
    shunt_arena arena;
    shunt_buf shape, names, types, categories, times, values, bitmaps, text;
} joiner;

/* ---- Grouping ---- */

static void add_column(shunt_buf *shape, shunt_category category, shunt_type type, shunt_str name)
{
    shunt_buf_u8(shape, (uint8_t)category);
    shunt_buf_u8(shape, (uint8_t)type);
    shunt_buf_sized(shape, name);
}

/* False if the entry has no such label. */
static bool find_label(const shunt_entry *entry, shunt_str name, shunt_table_label *label)
{
    for (shunt_reader in = shunt_reader_over(entry->labels); shunt_label_next(&in, label);) {
        if (shunt_str_equal(label->name, name)) {
            return true;
        }
    }
    return false;
}

/* The columns stand as the client had them, since that is how a new table gets them. */
static void describe(shunt_buf *shape, const shunt_entry *entry)
{
    shunt_buf_clear(shape);
    shunt_buf_sized(shape, shunt_table_of(entry->device));
    shunt_table_label label;
    for (shunt_str tags = shunt_table_parts_of(entry->device).tags, name, value;
         shunt_tags_next(&tags, &name, &value);) {
        if (!find_label(entry, name, &label) || label.category != SHUNT_CATEGORY_TAG) {
            add_column(shape, SHUNT_CATEGORY_TAG, SHUNT_TYPE_STRING, name);
        }
    }
    shunt_reader labels = shunt_reader_over(entry->labels), names = shunt_reader_over(entry->names.packed);
    shunt_reader values = shunt_reader_over(entry->values);
    bool has_label = shunt_label_next(&labels, &label);
    for (uint32_t field = 0; field < entry->names.count || has_label;) {
        if (has_label && (label.fields_before <= field || field == entry->names.count)) {
            add_column(shape, label.category, SHUNT_TYPE_STRING, label.name);
            has_label = shunt_label_next(&labels, &label);
            continue;
        }
        shunt_str name = shunt_reader_sized(&names);
        shunt_type type = entry->form == SHUNT_FORM_TABLET ? (uint8_t)entry->types[field]
                                                           : shunt_value_read(&values, shunt_reader_u8(&values)).type;
        if (type != SHUNT_TYPE_NULL || entry->form == SHUNT_FORM_TABLET) {
            add_column(shape, SHUNT_CATEGORY_FIELD, type, name);
        }
        field++;
    }
}

static group *open_group(joiner *j)
{
    group *made = shunt_arena_alloc(&j->arena, 1, sizeof *made);
    if (made == NULL || (made->shape = shunt_arena_copy(&j->arena, shunt_buf_str(&j->shape))).ptr == NULL ||
        !shunt_map_put(&j->shapes, made->shape, made)) {
        return NULL;
    }
    made->number = j->last != NULL ? j->last->number + 1 : 0;
    *(j->last != NULL ? &j->last->next : &j->first) = made;
    return j->last = made;
}

static device *find_device(joiner *j, shunt_str path)
{
    device *found = shunt_map_get(&j->devices, path);
    if (found != NULL) {
        return found;
    }
    found = shunt_arena_alloc(&j->arena, 1, sizeof *found);
    return found != NULL && shunt_map_put(&j->devices, path, found) ? found : NULL;
}

static bool may_join(const group *g, const device *d, const shunt_entry *entry)
{
    return g != NULL && g->bytes < TABLET_BYTES &&
           (d->latest == NULL || d->latest->number < g->number ||
            (d->latest == g && d->time < shunt_entry_time(entry, 0)));
}

static bool place(joiner *j, const shunt_entry *entry)
{
    describe(&j->shape, entry);
    device *d = find_device(j, entry->device);
    member *m = shunt_arena_alloc(&j->arena, 1, sizeof *m);
    if (d == NULL || m == NULL || j->shape.failed) {
        return false;
    }
    group *g = shunt_map_get(&j->shapes, shunt_buf_str(&j->shape));
    if (!may_join(g, d, entry) && (g = open_group(j)) == NULL) {
        return false;
    }
    *d = (device){g, shunt_entry_time(entry, entry->rows - 1)};
    *m = (member){NULL, entry, shunt_reader_over(entry->values), shunt_reader_over(entry->values)};
    for (uint32_t i = 0; entry->form == SHUNT_FORM_TABLET && i < entry->names.count; i++) {
        shunt_column_skip(&m->bitmaps, (uint8_t)entry->types[i], entry->rows);
    }
    *(g->last != NULL ? &g->last->next : &g->first) = m;
    g->last = m;
    g->rows += entry->rows;
    g->bytes += entry->values.len + entry->rows * shunt_table_row_bytes(entry);
    return true;
}

/* ---- Making tablets ---- */

/* The bitmap of the column at hand. */
typedef struct nulls {
    char *bits;
    uint32_t row;
    bool any;
} nulls;

static void mark(nulls *n, uint32_t row)
{
    n->bits[(n->row + row) / 8] = (char)(n->bits[(n->row + row) / 8] | 1 << (n->row + row) % 8);
    n->any = true;
}

static void put_field(joiner *j, member *m, shunt_type type, nulls *n)
{
    const shunt_entry *entry = m->entry;
    for (shunt_type found = SHUNT_TYPE_NULL; entry->form != SHUNT_FORM_TABLET && found == SHUNT_TYPE_NULL;) {
        found = shunt_reader_u8(&m->values);
    }
    const char *start = m->values.at;
    shunt_column_skip(&m->values, type, entry->rows);
    shunt_buf_put(&j->values, start, (size_t)(m->values.at - start));
    shunt_str bitmap = entry->form == SHUNT_FORM_TABLET ? shunt_bitmap_read(&m->bitmaps, entry->rows) : (shunt_str){0};
    for (uint32_t row = 0; row < entry->rows && bitmap.len > 0; row++) {
        if (((uint8_t)bitmap.ptr[row / 8] >> row % 8 & 1) != 0) {
            mark(n, row);
        }
    }
}

static void put_label(joiner *j, const shunt_entry *entry, shunt_category category, shunt_str name, nulls *n)
{
    shunt_table_label label = {0};
    if (category != SHUNT_CATEGORY_TAG) {
        find_label(entry, name, &label);
    } else if ((label.value = shunt_tags_find(shunt_table_parts_of(entry->device).tags, name)).ptr != NULL) {
        j->text.len = 0;
        shunt_node_read(&j->text, label.value, '\0');
        label.value = shunt_buf_str(&j->text);
    }
    for (uint32_t row = 0; row < entry->rows; row++) {
        shunt_buf_sized(&j->values, label.value.ptr != NULL ? label.value : SHUNT_STR(""));
        if (label.value.ptr == NULL) {
            mark(n, row);
        }
    }
}

/* Takes the next column off the shape. Returns whether it has nulls. */
static bool put_column(joiner *j, const group *g, shunt_reader *shape)
{
    shunt_category category = shunt_reader_u8(shape);
    shunt_type type = shunt_reader_u8(shape);
    shunt_str name = shunt_reader_sized(shape);
    j->text.len = 0;
    shunt_node_read(&j->text, name, '\0');
    shunt_buf_sized(&j->names, shunt_buf_str(&j->text));
    shunt_buf_u8(&j->types, (uint8_t)type);
    shunt_buf_u8(&j->categories, (uint8_t)category);

    size_t bitmap_bytes = g->rows / 8 + 1;
    char *flag = shunt_buf_reserve(&j->bitmaps, 1 + bitmap_bytes);
    if (flag == NULL) {
        return false;
    }
    nulls n = {.bits = memset(flag + 1, 0, bitmap_bytes)};
    for (member *m = g->first; m != NULL; n.row += m->entry->rows, m = m->next) {
        category == SHUNT_CATEGORY_FIELD ? put_field(j, m, type, &n) : put_label(j, m->entry, category, name, &n);
    }
    *flag = (char)n.any;
    j->bitmaps.len += 1 + (n.any ? bitmap_bytes : 0);
    return n.any;
}

static bool hand_over(joiner *j, const group *g, shunt_tablet_taker *take, void *context)
{
    shunt_buf *buffers[] = {&j->names, &j->types, &j->categories, &j->times, &j->values, &j->bitmaps, &j->text};
    for (size_t i = 0; i < SHUNT_COUNT(buffers); i++) {
        shunt_buf_clear(buffers[i]);
    }
    shunt_buf_reserve(&j->values, g->bytes);
    for (const member *m = g->first; m != NULL; m = m->next) {
        if (m->entry->form == SHUNT_FORM_TABLET) {
            shunt_buf_put(&j->times, m->entry->times, (size_t)m->entry->rows * 8);
        } else {
            shunt_buf_be64(&j->times, (uint64_t)m->entry->time);
        }
    }
    shunt_reader shape = shunt_reader_over(g->shape);
    shunt_str path = shunt_reader_sized(&shape);
    bool has_nulls = false;
    while (shape.left > 0) {
        has_nulls |= put_column(j, g, &shape);
    }
    shunt_buf_append(&j->values, j->bitmaps.data, has_nulls ? j->bitmaps.len : 0);
    shunt_table_parts parts = shunt_table_parts_of(path);
    j->text.len = 0;
    shunt_node_read(&j->text, parts.table, '\0');
    for (size_t i = 0; i < SHUNT_COUNT(buffers); i++) {
        if (buffers[i]->failed) {
            return false;
        }
    }
    shunt_entry cells = {.names = {shunt_buf_str(&j->names), (uint32_t)j->types.len},
                         .values = shunt_buf_str(&j->values),
                         .times = j->times.data,
                         .types = j->types.data,
                         .rows = g->rows,
                         .form = SHUNT_FORM_TABLET};
    return take(context, path, &(shunt_table_rows){parts.database, shunt_buf_str(&j->text), cells, j->categories.data});
}

bool shunt_table_rows_join(const shunt_entry *entries, size_t count, shunt_tablet_taker *take, void *context)
{
    joiner j = {0};
    bool going = true;
    for (size_t i = 0; i < count && going; i++) {
        going = place(&j, &entries[i]);
    }
    for (const group *g = j.first; g != NULL && going; g = g->next) {
        going = hand_over(&j, g, take, context);
    }
    shunt_buf *buffers[] = {&j.shape, &j.names, &j.types, &j.categories, &j.times, &j.values, &j.bitmaps, &j.text};
    for (size_t i = 0; i < SHUNT_COUNT(buffers); i++) {
        shunt_buf_fini(buffers[i]);
    }
    shunt_map_fini(&j.shapes);
    shunt_map_fini(&j.devices);
    shunt_arena_fini(&j.arena);
    return going;
}
