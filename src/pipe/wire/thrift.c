#include "pipe/wire/thrift.h"

#include <assert.h>

enum { BINARY_MARK = 0x8001, COMPACT_MARK = 0x82, COMPACT_VERSION = 1, COMPACT_TRUE = 1, COMPACT_FALSE = 2 };
enum { LONG_LIST = 15 };

static const uint8_t from_compact[16] = {SHUNT_THRIFT_STOP,   SHUNT_THRIFT_BOOL, SHUNT_THRIFT_BOOL, SHUNT_THRIFT_I8,
                                         SHUNT_THRIFT_I16,    SHUNT_THRIFT_I32,  SHUNT_THRIFT_I64,  SHUNT_THRIFT_DOUBLE,
                                         SHUNT_THRIFT_STRING, SHUNT_THRIFT_LIST, SHUNT_THRIFT_SET,  SHUNT_THRIFT_MAP,
                                         SHUNT_THRIFT_STRUCT};

static uint8_t to_compact(shunt_thrift_type type)
{
    return (uint8_t)((const uint8_t *)memchr(from_compact, (int)type, sizeof from_compact) - from_compact);
}

bool shunt_thrift_may_start(char byte)
{
    return (uint8_t)byte == COMPACT_MARK || (uint8_t)byte == BINARY_MARK >> 8;
}

bool shunt_thrift_open(shunt_thrift *thrift, shunt_str frame, shunt_thrift_header *header)
{
    bool compact = frame.len > 0 && (uint8_t)frame.ptr[0] == COMPACT_MARK;
    *thrift = (shunt_thrift){shunt_reader_over(frame), frame.ptr, compact};
    *header = (shunt_thrift_header){.compact = compact};
    shunt_reader *in = &thrift->in;
    if (compact) {
        shunt_reader_u8(in);
        uint8_t version = shunt_reader_u8(in);
        header->kind = version >> 5;
        header->sequence = (uint32_t)shunt_reader_varint(in);
        header->method = shunt_thrift_string(thrift);
        return !in->failed && (version & 0x1f) == COMPACT_VERSION;
    }
    uint32_t version = shunt_reader_be32(in);
    header->kind = version & 0xff;
    header->method = shunt_thrift_string(thrift);
    header->sequence = shunt_reader_be32(in);
    return !in->failed && version >> 16 == BINARY_MARK;
}

static int read_i16(shunt_thrift *thrift)
{
    if (thrift->compact) {
        return (int16_t)shunt_thrift_i64(thrift);
    }
    int high = shunt_reader_u8(&thrift->in);
    return (int16_t)(high << 8 | shunt_reader_u8(&thrift->in));
}

bool shunt_thrift_next(shunt_thrift *thrift, shunt_thrift_field *field)
{
    uint8_t head = shunt_reader_u8(&thrift->in);
    if (head == SHUNT_THRIFT_STOP) {
        return false;
    }
    if (thrift->compact) {
        field->type = from_compact[head & 15];
        field->id = head >> 4 != 0 ? (int16_t)(field->id + (head >> 4)) : read_i16(thrift);
        field->truth = (head & 15) == COMPACT_TRUE;
    } else {
        field->type = head;
        field->id = read_i16(thrift);
        field->truth = head == SHUNT_THRIFT_BOOL && shunt_reader_u8(&thrift->in) == 1;
    }
    return !thrift->in.failed;
}

/* Every element takes at least a byte. */
static uint32_t checked_count(shunt_thrift *thrift, uint64_t count)
{
    if (count > thrift->in.left) {
        shunt_reader_fail(&thrift->in);
        return 0;
    }
    return (uint32_t)count;
}

static uint32_t read_list_head(shunt_thrift *thrift, shunt_thrift_type *element)
{
    uint8_t head = shunt_reader_u8(&thrift->in);
    if (!thrift->compact) {
        *element = head;
        return checked_count(thrift, shunt_reader_be32(&thrift->in));
    }
    *element = from_compact[head & 15];
    return checked_count(thrift, head >> 4 == LONG_LIST ? shunt_reader_varint(&thrift->in) : (uint64_t)(head >> 4));
}

static uint32_t read_map_head(shunt_thrift *thrift, shunt_thrift_type *key, shunt_thrift_type *value)
{
    if (!thrift->compact) {
        *key = shunt_reader_u8(&thrift->in);
        *value = shunt_reader_u8(&thrift->in);
        return checked_count(thrift, shunt_reader_be32(&thrift->in));
    }
    uint64_t count = shunt_reader_varint(&thrift->in);
    uint8_t types = count > 0 ? shunt_reader_u8(&thrift->in) : 0;
    *key = from_compact[types >> 4];
    *value = from_compact[types & 15];
    return checked_count(thrift, count);
}

uint32_t shunt_thrift_list(shunt_thrift *thrift, shunt_thrift_type element)
{
    shunt_thrift_type found;
    uint32_t count = read_list_head(thrift, &found);
    return checked_count(thrift, count == 0 || found == element ? count : UINT64_MAX);
}

uint32_t shunt_thrift_string_map(shunt_thrift *thrift)
{
    shunt_thrift_type key, value;
    uint32_t count = read_map_head(thrift, &key, &value);
    bool strings = key == SHUNT_THRIFT_STRING && value == SHUNT_THRIFT_STRING;
    return checked_count(thrift, count == 0 || strings ? count : UINT64_MAX);
}

static void skip_value(shunt_thrift *thrift, shunt_thrift_type type, int depth)
{
    shunt_thrift_type key, element;
    switch (depth < SHUNT_MAX_THRIFT_DEPTH ? type : SHUNT_THRIFT_STOP) {
    case SHUNT_THRIFT_BOOL:
    case SHUNT_THRIFT_I8:
        shunt_reader_u8(&thrift->in);
        break;
    case SHUNT_THRIFT_DOUBLE:
        shunt_reader_be64(&thrift->in);
        break;
    case SHUNT_THRIFT_I16:
        read_i16(thrift);
        break;
    case SHUNT_THRIFT_I32:
        shunt_thrift_i32(thrift);
        break;
    case SHUNT_THRIFT_I64:
        shunt_thrift_i64(thrift);
        break;
    case SHUNT_THRIFT_STRING:
        shunt_thrift_string(thrift);
        break;
    case SHUNT_THRIFT_STRUCT:
        for (shunt_thrift_field field = {0}; shunt_thrift_next(thrift, &field);) {
            if (field.type != SHUNT_THRIFT_BOOL) {
                skip_value(thrift, field.type, depth + 1);
            }
        }
        break;
    case SHUNT_THRIFT_MAP:
        for (uint32_t left = read_map_head(thrift, &key, &element); left > 0 && !thrift->in.failed; left--) {
            skip_value(thrift, key, depth + 1);
            skip_value(thrift, element, depth + 1);
        }
        break;
    case SHUNT_THRIFT_SET:
    case SHUNT_THRIFT_LIST:
        for (uint32_t left = read_list_head(thrift, &element); left > 0 && !thrift->in.failed; left--) {
            skip_value(thrift, element, depth + 1);
        }
        break;
    default:
        shunt_reader_fail(&thrift->in);
    }
}

void shunt_thrift_skip(shunt_thrift *thrift, const shunt_thrift_field *field)
{
    if (field->type != SHUNT_THRIFT_BOOL) {
        skip_value(thrift, field->type, 0);
    }
}

bool shunt_thrift_find(shunt_thrift *thrift, int id, shunt_thrift_type type)
{
    for (shunt_thrift_field field = {0}; shunt_thrift_next(thrift, &field); shunt_thrift_skip(thrift, &field)) {
        if (shunt_thrift_is(&field, id, type)) {
            return true;
        }
    }
    return false;
}

shunt_code shunt_thrift_check(const shunt_thrift *thrift, shunt_error *err)
{
    if (!thrift->in.failed) {
        return SHUNT_CODE_OK;
    }
    return shunt_refuse(err, SHUNT_CODE_FAILED, "the Thrift message is cut short or malformed at byte %td",
                        thrift->in.at - thrift->start);
}

static void put_varint(shunt_buf *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) {
        shunt_buf_u8(out, (uint8_t)(value | 0x80));
    }
    shunt_buf_u8(out, (uint8_t)value);
}

static void put_zigzag(shunt_buf *out, int64_t value)
{
    put_varint(out, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

static void put_size(shunt_thrift_writer *writer, size_t size)
{
    if (writer->compact) {
        put_varint(writer->out, size);
    } else {
        shunt_buf_be32(writer->out, (uint32_t)size);
    }
}

static void put_compact_head(shunt_thrift_writer *writer, int id, uint8_t type)
{
    int step = id - writer->last_id[writer->depth];
    writer->last_id[writer->depth] = id;
    if (step > 0 && step <= 15) {
        shunt_buf_u8(writer->out, (uint8_t)(step << 4 | type));
    } else {
        shunt_buf_u8(writer->out, type);
        put_zigzag(writer->out, id);
    }
}

static void put_head(shunt_thrift_writer *writer, int id, shunt_thrift_type type)
{
    if (id == SHUNT_THRIFT_ELEMENT) {
        return;
    }
    if (writer->compact) {
        put_compact_head(writer, id, to_compact(type));
    } else {
        shunt_buf_put(writer->out, (uint8_t[]){type, (uint8_t)((unsigned)id >> 8), (uint8_t)id}, 3);
    }
}

shunt_thrift_writer shunt_thrift_begin(shunt_buf *out, const shunt_thrift_header *header)
{
    shunt_thrift_writer writer = {.out = out, .start = out->len, .compact = header->compact};
    shunt_buf_be32(out, 0);
    if (header->compact) {
        shunt_buf_u8(out, COMPACT_MARK);
        shunt_buf_u8(out, (uint8_t)(header->kind << 5 | COMPACT_VERSION));
        put_varint(out, header->sequence);
        shunt_thrift_put_string(&writer, SHUNT_THRIFT_ELEMENT, header->method);
    } else {
        shunt_buf_be32(out, (uint32_t)BINARY_MARK << 16 | header->kind);
        shunt_buf_sized(out, header->method);
        shunt_buf_be32(out, header->sequence);
    }
    return writer;
}

void shunt_thrift_finish(shunt_thrift_writer *writer)
{
    shunt_buf *out = writer->out;
    shunt_buf_u8(out, SHUNT_THRIFT_STOP);
    if (!out->failed) {
        shunt_store_be32(out->data + writer->start, (uint32_t)(out->len - writer->start - 4));
    }
}

void shunt_thrift_put_bool(shunt_thrift_writer *writer, int id, bool value)
{
    if (writer->compact) {
        put_compact_head(writer, id, value ? COMPACT_TRUE : COMPACT_FALSE);
    } else {
        put_head(writer, id, SHUNT_THRIFT_BOOL);
        shunt_buf_u8(writer->out, value);
    }
}

void shunt_thrift_put_small(shunt_thrift_writer *writer, int id, shunt_thrift_type type, uint8_t value)
{
    put_head(writer, id, type);
    if (type == SHUNT_THRIFT_I16 && writer->compact) {
        put_zigzag(writer->out, value);
    } else {
        shunt_buf_put(writer->out, "", type == SHUNT_THRIFT_I16);
        shunt_buf_u8(writer->out, value);
    }
}

void shunt_thrift_put_i32(shunt_thrift_writer *writer, int id, int32_t value)
{
    put_head(writer, id, SHUNT_THRIFT_I32);
    if (writer->compact) {
        put_zigzag(writer->out, value);
    } else {
        shunt_buf_be32(writer->out, (uint32_t)value);
    }
}

void shunt_thrift_put_i64(shunt_thrift_writer *writer, int id, int64_t value)
{
    put_head(writer, id, SHUNT_THRIFT_I64);
    if (writer->compact) {
        put_zigzag(writer->out, value);
    } else {
        shunt_buf_be64(writer->out, (uint64_t)value);
    }
}

void shunt_thrift_put_string(shunt_thrift_writer *writer, int id, shunt_str value)
{
    put_head(writer, id, SHUNT_THRIFT_STRING);
    put_size(writer, value.len);
    shunt_buf_put(writer->out, value.ptr, value.len);
}

void shunt_thrift_put_list(shunt_thrift_writer *writer, int id, shunt_thrift_type element, size_t count)
{
    put_head(writer, id, SHUNT_THRIFT_LIST);
    shunt_buf_u8(writer->out, writer->compact ? SHUNT_MIN(count, LONG_LIST) << 4 | to_compact(element) : element);
    if (!writer->compact || count >= LONG_LIST) {
        put_size(writer, count);
    }
}

void shunt_thrift_put_map(shunt_thrift_writer *writer, int id, shunt_thrift_type value, size_t count)
{
    put_head(writer, id, SHUNT_THRIFT_MAP);
    if (!writer->compact) {
        shunt_buf_put(writer->out, (uint8_t[]){SHUNT_THRIFT_STRING, value}, 2);
    }
    put_size(writer, count);
    if (writer->compact && count > 0) {
        shunt_buf_u8(writer->out, (uint8_t)(to_compact(SHUNT_THRIFT_STRING) << 4 | to_compact(value)));
    }
}

void shunt_thrift_put_struct(shunt_thrift_writer *writer, int id)
{
    put_head(writer, id, SHUNT_THRIFT_STRUCT);
    assert(writer->depth + 1 < (int)SHUNT_COUNT(writer->last_id));
    writer->last_id[++writer->depth] = 0;
}

void shunt_thrift_end_struct(shunt_thrift_writer *writer)
{
    shunt_buf_u8(writer->out, SHUNT_THRIFT_STOP);
    assert(writer->depth > 0);
    writer->depth--;
}
