/* Thrift's binary and compact protocols, over one frame.
 *
 * Reading never allocates and never fails loudly: a fault sets `in.failed`, after which every read yields zero. A
 * count is checked against the bytes that are left before it is returned. Threads: any. */
#ifndef SHUNT_PIPE_WIRE_THRIFT_H
#define SHUNT_PIPE_WIRE_THRIFT_H

#include "common/base/reader.h"
#include "pipe/limits.h"
#include "pipe/model/code.h"

typedef enum shunt_thrift_type {
    SHUNT_THRIFT_STOP = 0,
    SHUNT_THRIFT_BOOL = 2,
    SHUNT_THRIFT_I8 = 3,
    SHUNT_THRIFT_DOUBLE = 4,
    SHUNT_THRIFT_I16 = 6,
    SHUNT_THRIFT_I32 = 8,
    SHUNT_THRIFT_I64 = 10,
    SHUNT_THRIFT_STRING = 11,
    SHUNT_THRIFT_STRUCT = 12,
    SHUNT_THRIFT_MAP = 13,
    SHUNT_THRIFT_SET = 14,
    SHUNT_THRIFT_LIST = 15
} shunt_thrift_type;

typedef enum shunt_thrift_kind { SHUNT_THRIFT_CALL = 1, SHUNT_THRIFT_REPLY, SHUNT_THRIFT_EXCEPTION } shunt_thrift_kind;

typedef struct shunt_thrift_header {
    bool compact;
    shunt_thrift_kind kind;
    shunt_str method;
    uint32_t sequence;
} shunt_thrift_header;

typedef struct shunt_thrift {
    shunt_reader in;
    const char *start;
    bool compact;
} shunt_thrift;

/* Zero it before the first field of a struct. */
typedef struct shunt_thrift_field {
    int id;
    shunt_thrift_type type;
    bool truth; /* the value of a bool, which needs no further read */
} shunt_thrift_field;

/* Whether a frame's body can start with this byte. */
bool shunt_thrift_may_start(char byte);

/* Reads the header of a frame's body, whose first byte tells the protocol. False if it is not Thrift. */
bool shunt_thrift_open(shunt_thrift *thrift, shunt_str frame, shunt_thrift_header *header);

/* False at the end of the struct. Read or skip each field's value before asking for the next. */
bool shunt_thrift_next(shunt_thrift *thrift, shunt_thrift_field *field);
void shunt_thrift_skip(shunt_thrift *thrift, const shunt_thrift_field *field);

/* Skips to the value of a field of the current struct. False, at the end of the struct, if there is none. */
bool shunt_thrift_find(shunt_thrift *thrift, int id, shunt_thrift_type type);

static inline bool shunt_thrift_is(const shunt_thrift_field *field, int id, shunt_thrift_type type)
{
    return field->id == id && field->type == type;
}

static inline int64_t shunt_thrift_i64(shunt_thrift *thrift)
{
    if (!thrift->compact) {
        return (int64_t)shunt_reader_be64(&thrift->in);
    }
    uint64_t zigzag = shunt_reader_varint(&thrift->in);
    return (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
}

static inline int32_t shunt_thrift_i32(shunt_thrift *thrift)
{
    return thrift->compact ? (int32_t)shunt_thrift_i64(thrift) : (int32_t)shunt_reader_be32(&thrift->in);
}

static inline shunt_str shunt_thrift_string(shunt_thrift *thrift)
{
    shunt_reader *in = &thrift->in;
    return shunt_reader_take(in, thrift->compact ? (uint32_t)shunt_reader_varint(in) : shunt_reader_be32(in));
}

/* These read the head of a list, or of a map from string to string, and return its count. Another type is a fault. */
uint32_t shunt_thrift_list(shunt_thrift *thrift, shunt_thrift_type element);
uint32_t shunt_thrift_string_map(shunt_thrift *thrift);

/* SHUNT_CODE_OK, or says where the message stopped making sense. */
SHUNT_MUST_CHECK shunt_code shunt_thrift_check(const shunt_thrift *thrift, shunt_error *err);

/* Writes one frame at the end of a buffer. */
typedef struct shunt_thrift_writer {
    shunt_buf *out;
    size_t start;
    bool compact;
    int depth, last_id[8];
} shunt_thrift_writer;

/* Between these two go the fields of the arguments or the result. */
shunt_thrift_writer shunt_thrift_begin(shunt_buf *out, const shunt_thrift_header *header);
void shunt_thrift_finish(shunt_thrift_writer *writer);

/* As the id of a value that is an element of a list or map, not a field. */
#define SHUNT_THRIFT_ELEMENT (-32768)

void shunt_thrift_put_bool(shunt_thrift_writer *writer, int id, bool value); /* fields only */
void shunt_thrift_put_small(shunt_thrift_writer *writer, int id, shunt_thrift_type type, uint8_t value); /* I8, I16 */
void shunt_thrift_put_i32(shunt_thrift_writer *writer, int id, int32_t value);
void shunt_thrift_put_i64(shunt_thrift_writer *writer, int id, int64_t value);
void shunt_thrift_put_string(shunt_thrift_writer *writer, int id, shunt_str value);
void shunt_thrift_put_list(shunt_thrift_writer *writer, int id, shunt_thrift_type element, size_t count);
void shunt_thrift_put_map(shunt_thrift_writer *writer, int id, shunt_thrift_type value, size_t count); /* by string */
void shunt_thrift_put_struct(shunt_thrift_writer *writer, int id);
void shunt_thrift_end_struct(shunt_thrift_writer *writer);

#endif
