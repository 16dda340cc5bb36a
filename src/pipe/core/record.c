#include "pipe/core/record.h"

enum {
    FORM_BITS = 3,
    ALIGNED = 4,
    SAME_DEVICE = 8,
    SAME_NAMES = 16,
    EARLIER_NAMES = 32,
    LABELS = 64,
    SAME_LABELS = 128
};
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
    shunt_buf_u8(out, SHUNT_RECORD_INSERT);
    for (size_t i = 0; i < insert->count; i++) {
        const shunt_entry *entry = &insert->entries[i];
        unsigned flags = entry->form | (entry->aligned ? ALIGNED : 0);
        flags |= i > 0 && shunt_str_equal(entry->device, entry[-1].device) ? SAME_DEVICE : 0;
        flags |= i > 0 && shunt_names_same(entry->names, entry[-1].names) ? SAME_NAMES : 0;
        if (entry->labels.len > 0) {
            flags |= i > 0 && shunt_str_equal(entry->labels, entry[-1].labels) ? SAME_LABELS : LABELS;
        }
        const written_list *earlier = NULL;
        for (size_t j = 0; (flags & SAME_NAMES) == 0 && j < SHUNT_MIN(list_count, REMEMBERED_LISTS); j++) {
            earlier = shunt_names_same(entry->names, lists[j].names) ? &lists[j] : earlier;
        }
        shunt_buf_u8(out, (uint8_t)(flags | (earlier != NULL ? EARLIER_NAMES : 0)));
        if ((flags & SAME_DEVICE) == 0) {
            shunt_buf_sized(out, entry->device);
        }
        if ((flags & LABELS) != 0) {
            shunt_buf_sized(out, entry->labels);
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
    shunt_buf_u8(out, SHUNT_RECORD_CREATION);
    shunt_buf_u8(out, (uint8_t)creation->kind);
    for (size_t i = 0; i < creation->count; i++) {
        shunt_buf_sized(out, creation->items[i].path);
        shunt_buf_sized(out, creation->items[i].name);
        shunt_buf_sized(out, creation->items[i].clauses);
    }
}

void shunt_record_write_change(shunt_buf *out, const shunt_change *change)
{
    shunt_buf_u8(out, SHUNT_RECORD_CHANGE);
    shunt_buf_u8(out, (uint8_t)change->kind);
    shunt_buf_be64(out, (uint64_t)change->times.first);
    shunt_buf_be64(out, (uint64_t)change->times.last);
    shunt_buf_sized(out, change->name);
    shunt_buf_sized(out, change->clauses);
    for (size_t i = 0; i < change->paths.count; i++) {
        shunt_buf_sized(out, change->paths.items[i]);
    }
}

static shunt_measurements read_names(shunt_reader *in)
{
    shunt_measurements names = {.count = shunt_reader_be32(in)};
    names.packed = shunt_reader_sized(in);
    return names.count <= names.packed.len / 4 ? names : (shunt_measurements){0};
}

static void read_entry(shunt_reader *in, shunt_str payload, const shunt_entry *before, shunt_entry *entry)
{
    unsigned flags = shunt_reader_u8(in);
    entry->form = flags & FORM_BITS;
    entry->aligned = (flags & ALIGNED) != 0;
    entry->device = (flags & SAME_DEVICE) != 0 ? before->device : shunt_reader_sized(in);
    entry->labels = (flags & SAME_LABELS) != 0 ? before->labels
                    : (flags & LABELS) != 0    ? shunt_reader_sized(in)
                                               : (shunt_str){0};
    if ((flags & EARLIER_NAMES) != 0) {
        shunt_reader earlier = shunt_reader_over(payload);
        shunt_reader_take(&earlier, shunt_reader_be32(in));
        entry->names = read_names(&earlier);
    } else {
        entry->names = (flags & SAME_NAMES) != 0 ? before->names : read_names(in);
    }
    entry->points = shunt_reader_be32(in);
    entry->rows = 1;
    entry->time = 0;
    entry->times = entry->types = NULL;
    if (entry->form == SHUNT_FORM_TABLET) {
        entry->rows = shunt_reader_be32(in);
        entry->times = shunt_reader_take(in, (size_t)entry->rows * 8).ptr;
        entry->types = shunt_reader_take(in, entry->names.count).ptr;
    } else {
        entry->time = (int64_t)shunt_reader_be64(in);
    }
    entry->values = shunt_reader_sized(in);
    uint64_t cells = (uint64_t)entry->rows * entry->names.count;
    if (entry->form > SHUNT_FORM_TABLET || entry->device.len == 0 || entry->points == 0 || entry->points > cells ||
        cells > entry->values.len) {
        shunt_reader_fail(in);
    }
}

/* These three return false if memory ran out, and fail the reader if the bytes are malformed. */
static bool read_insert(shunt_reader *in, shunt_str payload, shunt_insert *insert)
{
    /* Each is read where it will stay, as copying one that was just written stalls the CPU. */
    static const shunt_entry nothing;
    while (in->left > 0) {
        if (!SHUNT_RESERVE(insert->entries, insert->capacity, insert->count + 1)) {
            return false;
        }
        shunt_entry *entry = &insert->entries[insert->count];
        read_entry(in, payload, insert->count > 0 ? entry - 1 : &nothing, entry);
        insert->count += !in->failed;
        insert->points += in->failed ? 0 : entry->points;
    }
    return true;
}

static bool read_creation(shunt_reader *in, shunt_creation *creation)
{
    creation->kind = shunt_reader_u8(in);
    if (creation->kind > SHUNT_SCHEMA_ALIGNED) {
        shunt_reader_fail(in);
    }
    while (in->left > 0) {
        shunt_schema_item item;
        item.path = shunt_reader_sized(in);
        item.name = shunt_reader_sized(in);
        item.clauses = shunt_reader_sized(in);
        if (!shunt_creation_add(creation, item)) {
            return false;
        }
    }
    return true;
}

static bool read_change(shunt_reader *in, shunt_arena *arena, shunt_change *change)
{
    change->kind = shunt_reader_u8(in);
    change->times.first = (int64_t)shunt_reader_be64(in);
    change->times.last = (int64_t)shunt_reader_be64(in);
    change->name = shunt_reader_sized(in);
    change->clauses = shunt_reader_sized(in);
    if (change->kind >= SHUNT_CHANGE_KINDS) {
        shunt_reader_fail(in);
    }
    while (in->left > 0) {
        if (!shunt_paths_add(&change->paths, arena, shunt_reader_sized(in))) {
            return false;
        }
    }
    if (shunt_change_is_of_table(change->kind) &&
        (change->paths.count == 0 ||
         (change->kind == SHUNT_TABLE_DELETE_ROWS && change->clauses.len != 16 * change->paths.count))) {
        shunt_reader_fail(in);
    }
    return true;
}

shunt_status shunt_record_read(shunt_record *record, shunt_str payload, shunt_error *err)
{
    shunt_insert_reset(&record->insert);
    shunt_creation_fini(&record->creation);
    record->change = (shunt_change){0};
    shunt_reader in = shunt_reader_over(payload);
    record->kind = shunt_reader_u8(&in);
    bool fits = true;
    switch (record->kind) {
    case SHUNT_RECORD_INSERT:
        fits = read_insert(&in, payload, &record->insert);
        break;
    case SHUNT_RECORD_CREATION:
        fits = read_creation(&in, &record->creation);
        break;
    case SHUNT_RECORD_CHANGE:
        fits = read_change(&in, &record->insert.arena, &record->change);
        break;
    default:
        shunt_reader_fail(&in);
    }
    if (in.failed) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "a record of kind %u is malformed", record->kind);
    }
    return fits ? SHUNT_OK : shunt_fail_memory(err);
}

bool shunt_record_mask_readings(shunt_str payload, const shunt_insert *insert, shunt_buf *mask)
{
    shunt_buf_clear(mask);
    char *bytes = shunt_buf_reserve(mask, payload.len);
    if (bytes == NULL) {
        return false;
    }
    memset(bytes, 0xff, mask->len = payload.len);
    for (const shunt_entry *row = insert->entries; row < insert->entries + insert->count; row++) {
        if (row->form != SHUNT_FORM_ROW) {
            return false;
        }
        memset(bytes + (row->values.ptr - payload.ptr) - sizeof(uint32_t) - sizeof row->time, 0, sizeof row->time);
        for (shunt_reader in = shunt_reader_over(row->values); in.left > 0;) {
            shunt_str value = shunt_value_read(&in, shunt_reader_u8(&in)).bytes;
            if (in.failed) {
                return false;
            }
            if (value.len > 0) {
                memset(bytes + (value.ptr - payload.ptr), 0, value.len);
            }
        }
    }
    return true;
}

void shunt_record_fini(shunt_record *record)
{
    shunt_insert_fini(&record->insert);
    shunt_creation_fini(&record->creation);
}
