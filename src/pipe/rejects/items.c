#include "pipe/rejects/items.h"

#include <inttypes.h>
#include <zstd.h>

enum { REASON = 0, LEVEL = 1 }; /* a reason holds for the items after it, and has no number */

static void write_reason(shunt_item_writer *writer, const shunt_reason *reason)
{
    shunt_buf *bytes = &writer->reason;
    shunt_buf_clear(bytes);
    shunt_buf_u8(bytes, REASON);
    shunt_buf_be32(bytes, (uint32_t)reason->code);
    shunt_buf_u8(bytes, reason->may_pass);
    shunt_buf_be64(bytes, (uint64_t)reason->since_ms);
    shunt_buf_sized(bytes, reason->message);
    writer->plain.failed |= bytes->failed;
    if (!shunt_str_equal(shunt_buf_str(bytes), shunt_buf_str(&writer->last_reason))) {
        shunt_buf_put(&writer->plain, bytes->data, bytes->len);
        shunt_buf_clear(&writer->last_reason);
        shunt_buf_put(&writer->last_reason, bytes->data, bytes->len);
    }
}

static void write_points(shunt_buf *out, shunt_entry entry)
{
    size_t start = out->len;
    shunt_buf_be32(out, 0);
    shunt_record_write_insert(out, &(shunt_insert){.entries = &entry, .count = 1});
    if (!out->failed) {
        shunt_store_be32(out->data + start, (uint32_t)(out->len - start - 4));
    }
}

void shunt_item_write(shunt_item_writer *writer, const shunt_item *item)
{
    shunt_buf *out = &writer->plain;
    if (item->kind <= SHUNT_ITEM_STATEMENT) {
        write_reason(writer, &item->reason);
    }
    writer->count++;
    shunt_buf_u8(out, (uint8_t)item->kind);
    switch (item->kind) {
    case SHUNT_ITEM_POINTS:
        write_points(out, item->entry);
        break;
    case SHUNT_ITEM_STATEMENT:
        shunt_buf_sized(out, item->entry.device);
        shunt_buf_sized(out, item->text);
        break;
    case SHUNT_ITEM_TOMBSTONE:
        shunt_buf_be64(out, item->series);
        shunt_buf_be64(out, (uint64_t)item->times.first);
        break;
    case SHUNT_ITEM_ERASURE:
        shunt_buf_sized(out, item->text);
        shunt_buf_be64(out, (uint64_t)item->times.first);
        shunt_buf_be64(out, (uint64_t)item->times.last);
    }
}

void shunt_item_writer_pack(shunt_item_writer *writer, shunt_buf *out)
{
    shunt_buf_be64(out, writer->first_number);
    size_t bound = ZSTD_compressBound(writer->plain.len);
    char *to = shunt_buf_reserve(out, bound);
    size_t len = to != NULL ? ZSTD_compress(to, bound, writer->plain.data, writer->plain.len, LEVEL) : 0;
    out->failed |= writer->plain.failed || ZSTD_isError(len);
    out->len += out->failed ? 0 : len;
    shunt_item_writer_reset(writer, writer->first_number + writer->count);
}

void shunt_item_writer_reset(shunt_item_writer *writer, uint64_t number)
{
    shunt_buf_fini(&writer->plain);
    shunt_buf_fini(&writer->reason);
    shunt_buf_fini(&writer->last_reason);
    *writer = (shunt_item_writer){.first_number = number};
}

shunt_status shunt_item_reader_load(shunt_item_reader *reader, uint64_t limit, shunt_error *err)
{
    shunt_journal_record record;
    reader->in = (shunt_reader){0};
    shunt_buf_clear(&reader->plain);
    shunt_status status = shunt_journal_read(&reader->records, limit, &record, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_reader in = shunt_reader_over(record.payload);
    reader->next_number = shunt_reader_be64(&in);
    shunt_str packed = shunt_reader_take(&in, in.left);
    unsigned long long size = ZSTD_getFrameContentSize(packed.ptr, packed.len);
    char *to = size <= SHUNT_MAX_RECORD_BYTES ? shunt_buf_reserve(&reader->plain, (size_t)size + 1) : NULL;
    if (reader->plain.failed) {
        reader->records.position = record.where.start;
        return shunt_fail_memory(err);
    }
    if (to == NULL || ZSTD_decompress(to, (size_t)size, packed.ptr, packed.len) != size) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "the rejects at position %016" PRIx64 " are malformed",
                          record.where.start);
    }
    reader->plain.len = (size_t)size;
    reader->in = shunt_reader_over((shunt_str){to, (size_t)size});
    return SHUNT_OK;
}

static void read_points(shunt_item_reader *reader)
{
    const shunt_insert *insert = &reader->record.insert;
    if (shunt_record_read(&reader->record, shunt_reader_sized(&reader->in), NULL) == SHUNT_OK && insert->count == 1 &&
        insert->entries->names.count == 1) {
        reader->item.entry = insert->entries[0];
    } else {
        shunt_reader_fail(&reader->in);
    }
}

const shunt_item *shunt_item_read(shunt_item_reader *reader)
{
    shunt_reader *in = &reader->in;
    shunt_reason reason = reader->item.reason;
    unsigned kind = REASON;
    while (in->left > 0 && (kind = shunt_reader_u8(in)) == REASON) {
        reason.code = (int)shunt_reader_be32(in);
        reason.may_pass = shunt_reader_u8(in) != 0;
        reason.since_ms = (int64_t)shunt_reader_be64(in);
        reason.message = shunt_reader_sized(in);
    }
    shunt_item *item = &reader->item;
    *item = (shunt_item){.kind = kind, .number = reader->next_number, .reason = reason};
    switch (kind) {
    case SHUNT_ITEM_POINTS:
        read_points(reader);
        break;
    case SHUNT_ITEM_STATEMENT:
        item->entry = (shunt_entry){.device = shunt_reader_sized(in), .points = 1};
        item->text = shunt_reader_sized(in);
        break;
    case SHUNT_ITEM_TOMBSTONE:
        item->series = shunt_reader_be64(in);
        item->times.first = (int64_t)shunt_reader_be64(in);
        break;
    case SHUNT_ITEM_ERASURE:
        item->text = shunt_reader_sized(in);
        item->times.first = (int64_t)shunt_reader_be64(in);
        item->times.last = (int64_t)shunt_reader_be64(in);
        break;
    default:
        return NULL;
    }
    reader->next_number++;
    return in->failed ? NULL : item;
}

void shunt_item_reader_fini(shunt_item_reader *reader)
{
    shunt_journal_reader_fini(&reader->records);
    shunt_buf_fini(&reader->plain);
    shunt_record_fini(&reader->record);
}
