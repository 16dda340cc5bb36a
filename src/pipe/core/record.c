#include "pipe/core/record.h"

enum { KIND_INSERT = 1, KIND_CREATION = 2 };
enum { FORM_BITS = 3, ALIGNED = 4, SAME_DEVICE = 8, SAME_NAMES = 16, EARLIER_NAMES = 32 };
enum { REMEMBERED_LISTS = 16 };

/* Where the record holds a list already. */
typedef struct written_list {
    shunt_measurements names;
    uint32_t offset;
} written_list;

static void write_values(shunt_buf *out, const shunt_entry *entry)
{
    shunt_buf_be32(out, entry->points);
    if (entry->form == SHUNT_FORM_TABLET) {
        shunt_buf_be32(out, entry->rows);
        shunt_buf_put(out, entry->times, (size_t)entry->rows * 8);
        shunt_buf_put(out, entry->types, entry->names.count);
    } else {
        shunt_buf_be64(out, (uint64_t)entry->time);
    }
    shunt_buf_sized(out, entry->values);
}

/* Grown step by step, the buffer of a large record would leave a trail of holes in the heap. */
static void reserve_for(shunt_buf *out, const shunt_insert *insert)
{
    enum { ENTRY_BYTES = 32 };
    size_t bytes = insert->count > 0 ? insert->entries[0].names.packed.len : 0;
    for (size_t i = 0; i < insert->count; i++) {
        const shunt_entry *entry = &insert->entries[i];
        bytes += ENTRY_BYTES + entry->device.len + entry->values.len + (size_t)entry->rows * 8;
    }
    shunt_buf_reserve(out, bytes);
}

void shunt_record_write_insert(shunt_buf *out, const shunt_insert *insert)
{
    reserve_for(out, insert);
    written_list lists[REMEMBERED_LISTS];
    size_t start = out->len, list_count = 0;
    shunt_buf_u8(out, KIND_INSERT);
    for (size_t i = 0; i < insert->count; i++) {
        const shunt_entry *entry = &insert->entries[i];
        unsigned flags = entry->form | (entry->aligned ? ALIGNED : 0);
        flags |= i > 0 && shunt_str_equal(entry->device, entry[-1].device) ? SAME_DEVICE : 0;
        flags |= i > 0 && shunt_names_same(entry->names, entry[-1].names) ? SAME_NAMES : 0;
        const written_list *earlier = NULL;
        for (size_t j = 0; (flags & SAME_NAMES) == 0 && j < SHUNT_MIN(list_count, REMEMBERED_LISTS); j++) {
            earlier = shunt_names_same(entry->names, lists[j].names) ? &lists[j] : earlier;
        }
        shunt_buf_u8(out, (uint8_t)(flags | (earlier != NULL ? EARLIER_NAMES : 0)));
        if ((flags & SAME_DEVICE) == 0) {
            shunt_buf_sized(out, entry->device);
        }
        if (earlier != NULL) {
            shunt_buf_be32(out, earlier->offset);
        } else if ((flags & SAME_NAMES) == 0) {
            lists[list_count++ % REMEMBERED_LISTS] = (written_list){entry->names, (uint32_t)(out->len - start)};
            shunt_buf_be32(out, entry->names.count);
            shunt_buf_sized(out, entry->names.packed);
        }
        write_values(out, entry);
    }
}

void shunt_record_write_creation(shunt_buf *out, const shunt_creation *creation)
{
    shunt_buf_u8(out, KIND_CREATION);
    shunt_buf_u8(out, (uint8_t)creation->kind);
    for (size_t i = 0; i < creation->count; i++) {
        shunt_buf_sized(out, creation->items[i].path);
        shunt_buf_sized(out, creation->items[i].name);
        shunt_buf_sized(out, creation->items[i].clauses);
    }
}

static shunt_measurements read_names(shunt_reader *in)
{
    shunt_measurements names = {.count = shunt_reader_be32(in)};
    names.packed = shunt_reader_sized(in);
    return names.count <= names.packed.len / 4 ? names : (shunt_measurements){0};
}

/* `entry` comes in as the one before. */
static void read_entry(shunt_reader *in, shunt_str payload, shunt_entry *entry)
{
    unsigned flags = shunt_reader_u8(in);
    entry->form = flags & FORM_BITS;
    entry->aligned = (flags & ALIGNED) != 0;
    if ((flags & SAME_DEVICE) == 0) {
        entry->device = shunt_reader_sized(in);
    }
    if ((flags & EARLIER_NAMES) != 0) {
        shunt_reader earlier = shunt_reader_over(payload);
        shunt_reader_take(&earlier, shunt_reader_be32(in));
        entry->names = read_names(&earlier);
    } else if ((flags & SAME_NAMES) == 0) {
        entry->names = read_names(in);
    }
    entry->points = shunt_reader_be32(in);
    entry->rows = 1;
    if (entry->form == SHUNT_FORM_TABLET) {
        entry->rows = shunt_reader_be32(in);
        entry->times = shunt_reader_take(in, (size_t)entry->rows * 8).ptr;
        entry->types = shunt_reader_take(in, entry->names.count).ptr;
    } else {
        entry->time = (int64_t)shunt_reader_be64(in);
    }
    entry->values = shunt_reader_sized(in);
    uint64_t cells = (uint64_t)entry->rows * entry->names.count;
    if (entry->form > SHUNT_FORM_TABLET || entry->device.len == 0 || entry->points > cells ||
        cells > entry->values.len) {
        shunt_reader_fail(in);
    }
}

shunt_status shunt_record_read(shunt_record *record, shunt_str payload, shunt_error *err)
{
    shunt_insert_reset(&record->insert);
    shunt_creation_fini(&record->creation);
    shunt_reader in = shunt_reader_over(payload);
    unsigned kind = shunt_reader_u8(&in);
    bool fits = true;
    for (shunt_entry entry = {0}; kind == KIND_INSERT && in.left > 0 && fits;) {
        read_entry(&in, payload, &entry);
        fits = in.failed || shunt_insert_add(&record->insert, &entry);
    }
    if (kind == KIND_CREATION) {
        record->creation.kind = shunt_reader_u8(&in);
    }
    while (kind == KIND_CREATION && in.left > 0 && fits) {
        shunt_schema_item item;
        item.path = shunt_reader_sized(&in);
        item.name = shunt_reader_sized(&in);
        item.clauses = shunt_reader_sized(&in);
        fits = shunt_creation_add(&record->creation, item);
    }
    if (in.failed || (kind != KIND_INSERT && kind != KIND_CREATION) || record->creation.kind > SHUNT_SCHEMA_ALIGNED) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "a record of kind %u is malformed", kind);
    }
    return fits ? SHUNT_OK : shunt_fail_memory(err);
}

void shunt_record_fini(shunt_record *record)
{
    shunt_insert_fini(&record->insert);
    shunt_creation_fini(&record->creation);
}
