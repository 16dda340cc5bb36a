#include "pipe/catalogue/snapshot.h"

#include "pipe/journal/checksum.h"
#include "pipe/limits.h"
#include "pipe/model/table.h"

#define MAGIC "shuntcat"

enum { VERSION = 1, BLOCK_BYTES = 64 << 10, BLOCK_HEAD = 8 };
enum { ITEM_NODE = 1, ITEM_SERIES, ITEM_END };
enum { OVERFLOWED = 1, HAS_GAP = 2 };

static bool write_block(shunt_buf *block, FILE *file)
{
    char head[BLOCK_HEAD];
    shunt_store_be32(head, (uint32_t)block->len);
    shunt_store_be32(head + 4, shunt_crc32c(block->data, block->len));
    bool written = !block->failed && fwrite(head, sizeof head, 1, file) == 1 &&
                   fwrite(block->data, 1, block->len, file) == block->len;
    block->len = 0;
    return written;
}

static void put_series(shunt_buf *block, const shunt_store *store, const shunt_known_series *series)
{
    shunt_buf_u8(block, ITEM_SERIES);
    shunt_buf_u8(block, series->type);
    shunt_buf_u8(block, series->state);
    shunt_buf_u8(block, series->vague);
    shunt_buf_be64(block, (uint64_t)series->time);
    shunt_buf_sized(block, shunt_store_text(store, series->name));
    shunt_buf_sized(block, shunt_store_text(store, series->details));
    shunt_buf_sized(block, shunt_store_value(series).bytes);
}

static bool put_node(shunt_buf *block, const shunt_store *store, const shunt_node *node, FILE *file)
{
    shunt_buf_u8(block, ITEM_NODE);
    shunt_buf_u8(block, node->kind);
    shunt_buf_u8(block, node->aligned);
    shunt_buf_sized(block, shunt_store_text(store, node->path));
    shunt_buf_sized(block, shunt_store_text(store, node->note));
    for (uint32_t id = node->first;; id = store->series[id].next) {
        if (block->len >= BLOCK_BYTES && !write_block(block, file)) {
            return false;
        }
        if (id == 0) {
            return true;
        }
        if (store->series[id].state != SHUNT_SERIES_DELETED) {
            put_series(block, store, &store->series[id]);
        }
    }
}

shunt_status shunt_store_save(const shunt_store *store, uint64_t position, FILE *file, shunt_error *err)
{
    shunt_buf block = {0};
    shunt_buf_puts(&block, MAGIC);
    shunt_buf_be32(&block, VERSION);
    shunt_buf_be64(&block, position);
    shunt_buf_u8(&block, (store->overflowed ? OVERFLOWED : 0) | (store->has_gap ? HAS_GAP : 0));
    bool written = write_block(&block, file);
    for (size_t id = 1; id <= store->node_count && written; id++) {
        written = store->nodes[id].deleted || put_node(&block, store, &store->nodes[id], file);
    }
    shunt_buf_u8(&block, ITEM_END);
    written = written && write_block(&block, file) && fflush(file) == 0;
    shunt_status status = written ? SHUNT_OK : block.failed ? shunt_fail_memory(err) : shunt_fail_errno(err, "writing");
    shunt_buf_fini(&block);
    return status;
}

/* A reader that has failed if the block is not whole. */
static shunt_reader read_block(shunt_buf *block, FILE *file)
{
    char head[BLOCK_HEAD] = "";
    size_t len = fread(head, sizeof head, 1, file) == 1 ? shunt_load_be32(head) : 0;
    char *to = len > 0 && len <= SHUNT_MAX_FRAME_BYTES + BLOCK_BYTES ? shunt_buf_reserve(block, len) : NULL;
    bool whole = to != NULL && fread(to, 1, len, file) == len && shunt_crc32c(to, len) == shunt_load_be32(head + 4);
    return whole ? shunt_reader_over((shunt_str){to, len}) : (shunt_reader){"", 0, true};
}

static uint32_t read_node(shunt_store *store, shunt_reader *in)
{
    shunt_node_kind kind = shunt_reader_u8(in);
    bool aligned = shunt_reader_u8(in) != 0;
    shunt_str path = shunt_reader_sized(in), note = shunt_reader_sized(in);
    if (kind >= SHUNT_NODE_KINDS || path.len == 0) {
        shunt_reader_fail(in);
    }
    store->uses_reserve = kind != SHUNT_NODE_DEVICE && shunt_is_table_path(path); /* for its series too */
    uint32_t id = in->failed ? 0 : shunt_store_add_node(store, kind, path, note);
    if (id != 0) {
        store->nodes[id].aligned = aligned;
    }
    return id;
}

static void read_series(shunt_store *store, shunt_reader *in, uint32_t device)
{
    shunt_type type = shunt_reader_u8(in);
    shunt_series_state state = shunt_reader_u8(in);
    bool vague = shunt_reader_u8(in) != 0;
    int64_t time = (int64_t)shunt_reader_be64(in);
    shunt_str name = shunt_reader_sized(in), details = shunt_reader_sized(in), value = shunt_reader_sized(in);
    if (shunt_type_name(type) == NULL || state >= SHUNT_SERIES_DELETED ||
        (state == SHUNT_SERIES_KNOWN && shunt_type_width(type) > 0 && value.len != shunt_type_width(type))) {
        shunt_reader_fail(in);
    }
    uint32_t id = device != 0 && !in->failed ? shunt_store_add_series(store, device, name, type) : 0;
    if (id == 0 || store->series[id].type != type) {
        return;
    }
    shunt_known_series *series = &store->series[id];
    series->vague = vague;
    series->time = time;
    shunt_store_set_details(store, series, details);
    state == SHUNT_SERIES_KNOWN ? shunt_store_set_value(store, series, time, value)
                                : shunt_store_forget(store, series, state);
}

shunt_status shunt_store_load(shunt_store *store, uint64_t *position, FILE *file, shunt_error *err)
{
    shunt_buf block = {0};
    shunt_reader in = read_block(&block, file);
    bool known = shunt_str_is(shunt_reader_take(&in, sizeof MAGIC - 1), MAGIC) && shunt_reader_be32(&in) == VERSION;
    *position = shunt_reader_be64(&in);
    unsigned flags = shunt_reader_u8(&in), item = 0;
    for (uint32_t node = 0; known && !in.failed && item != ITEM_END;) {
        in = in.left > 0 ? in : read_block(&block, file);
        item = shunt_reader_u8(&in);
        if (item == ITEM_NODE) {
            node = read_node(store, &in);
        } else if (item == ITEM_SERIES) {
            read_series(store, &in, node);
        } else if (item != ITEM_END) {
            shunt_reader_fail(&in);
        }
    }
    store->uses_reserve = false;
    store->overflowed |= (flags & OVERFLOWED) != 0;
    store->has_gap |= (flags & HAS_GAP) != 0;
    shunt_buf_fini(&block);
    return known && !in.failed ? SHUNT_OK : shunt_fail(err, SHUNT_ERR_CORRUPT, "it is damaged, or of a later version");
}
