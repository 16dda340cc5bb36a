#include "pipe/wire/transfer.h"

#include "pipe/wire/encoding.h"
#include "pipe/wire/transfer_rows.h"

enum { VERSION = 1 };

/* IoTDB's numbers. */
typedef enum request_type {
    OLD_HANDSHAKE = 1,
    FILE_PIECE = 4,
    FILE_SEAL = 5,
    FILE_PIECE_WITH_MODS = 8,
    FILE_SEAL_WITH_MODS = 9,
    NODE = 10,
    TABLET = 11,
    BATCH = 13,
    HANDSHAKE = 51,
    FIRST_SCHEMA = 100,
    COMPRESSED = 300,
    SLICE = 400
} request_type;

typedef struct request {
    unsigned version;
    request_type type;
    shunt_reader body;
} request;

static unsigned read_be16(shunt_reader *in)
{
    unsigned high = shunt_reader_u8(in);
    return high << 8 | shunt_reader_u8(in);
}

static request read_request(shunt_thrift *thrift)
{
    request r = {.body = shunt_reader_over((shunt_str){0})};
    shunt_thrift_field field = {0};
    if (!shunt_thrift_next(thrift, &field) || field.type != SHUNT_THRIFT_STRUCT) { /* its id is -1, or 1 */
        shunt_reader_fail(&thrift->in);
    }
    for (field = (shunt_thrift_field){0}; shunt_thrift_next(thrift, &field);) {
        if (shunt_thrift_is(&field, 1, SHUNT_THRIFT_I8)) {
            r.version = shunt_reader_u8(&thrift->in);
        } else if (shunt_thrift_is(&field, 2, SHUNT_THRIFT_I16)) {
            r.type = thrift->compact ? (uint16_t)shunt_thrift_i32(thrift) : read_be16(&thrift->in);
        } else if (shunt_thrift_is(&field, 3, SHUNT_THRIFT_STRING)) {
            r.body = shunt_reader_over(shunt_thrift_string(thrift));
        } else {
            shunt_thrift_skip(thrift, &field);
        }
    }
    return r;
}

/* Replaces the request with the one that it holds. The compressors are undone from the last to the first. */
static shunt_code decompress(shunt_decoder *decoder, request *r, bool has_login, shunt_error *err)
{
    enum { STEP_BYTES = 5 };
    static const uint8_t compressors[] = {1, 2, 7, 8, 9}; /* as tablets number them */
    size_t count = shunt_reader_u8(&r->body);
    shunt_str steps = shunt_reader_take(&r->body, count * STEP_BYTES),
              bytes = shunt_reader_take(&r->body, r->body.left);
    if (r->body.failed || count > SHUNT_MAX_TRANSFER_COMPRESSORS) {
        return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED, "a compressed request must list up to %d compressors",
                            SHUNT_MAX_TRANSFER_COMPRESSORS);
    }
    while (count-- > 0) {
        size_t id = (uint8_t)steps.ptr[count * STEP_BYTES], len = shunt_load_be32(steps.ptr + count * STEP_BYTES + 1);
        if (id >= SHUNT_COUNT(compressors)) {
            return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED, "the compressor %zu is not supported", id);
        }
        if (!has_login && len > SHUNT_SMALL_FRAME_BYTES) {
            return shunt_refuse(err, SHUNT_CODE_NOT_LOGGED_IN, "shake hands first: the connection has no login");
        }
        shunt_code code = shunt_unpack(compressors[id], &bytes, len,
                                       count % 2 == 0 ? &decoder->plain_values : &decoder->plain_times, err);
        if (code != SHUNT_CODE_OK) {
            return code;
        }
    }
    r->body = shunt_reader_over(bytes);
    r->version = shunt_reader_u8(&r->body);
    r->type = read_be16(&r->body);
    return SHUNT_CODE_OK;
}

/* As in IoTDB, a sender that names no user is root. */
static shunt_handshake read_handshake(request *r)
{
    shunt_handshake given = {true, SHUNT_STR("root"), SHUNT_STR("root"), {0}};
    if (r->type == OLD_HANDSHAKE) {
        given.precision = shunt_transfer_string(&r->body);
        return given;
    }
    for (uint32_t left = shunt_reader_be32(&r->body); left > 0 && !r->body.failed; left--) {
        shunt_str key = shunt_transfer_string(&r->body), value = shunt_transfer_string(&r->body);
        given.user = shunt_str_is(key, "username") ? value : given.user;
        given.password = shunt_str_is(key, "password") ? value : given.password;
        given.precision = shunt_str_is(key, "timestampPrecision") ? value : given.precision;
    }
    return given;
}

static shunt_code read_several(shunt_decoder *decoder, shunt_reader *in, shunt_transfer_reader *read, shunt_error *err)
{
    shunt_code code = SHUNT_CODE_OK;
    for (uint32_t left = shunt_reader_be32(in); left > 0 && !in->failed && code == SHUNT_CODE_OK; left--) {
        code = read(decoder, in, err);
    }
    return code;
}

static shunt_code refuse_type(request_type type, shunt_error *err)
{
    if (type >= FIRST_SCHEMA && type < COMPRESSED) {
        return shunt_refuse(
            err, SHUNT_CODE_UNSUPPORTED,
            "shunt takes only rows from an IoTDB's pipe; give the pipe's source 'inclusion'='data.insert'");
    }
    if (type == FILE_PIECE || type == FILE_SEAL || type == FILE_PIECE_WITH_MODS || type == FILE_SEAL_WITH_MODS) {
        return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED,
                            "shunt does not take TsFiles; give the pipe's sink 'format'='tablet'");
    }
    if (type == SLICE) {
        return shunt_refuse(
            err, SHUNT_CODE_UNSUPPORTED,
            "shunt does not take a request in slices; give the pipe's sink a smaller 'batch.size-bytes'");
    }
    return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED,
                        "a pipe's request of type %u is not supported; the sender must be an IoTDB 2, whose sink has "
                        "'format'='tablet' and whose source has 'realtime.mode'='file'",
                        type);
}

static shunt_code read_rows(shunt_decoder *decoder, request *r, shunt_error *err)
{
    if (r->type == TABLET || r->type == NODE) {
        return (r->type == TABLET ? shunt_transfer_read_tablet : shunt_transfer_read_node)(decoder, &r->body, err);
    }
    if (r->type != BATCH || shunt_reader_be32(&r->body) != 0) { /* that counts entries of the sender's own log */
        return refuse_type(r->type, err);
    }
    shunt_code code = read_several(decoder, &r->body, shunt_transfer_read_node, err);
    return code != SHUNT_CODE_OK ? code : read_several(decoder, &r->body, shunt_transfer_read_tablet, err);
}

shunt_code shunt_transfer_read(shunt_decoder *decoder, shunt_thrift *thrift, bool has_login, shunt_handshake *handshake,
                               shunt_error *err)
{
    decoder->request++;
    shunt_insert_reset(&decoder->insert);
    shunt_buf_clear(&decoder->scratch);
    *handshake = (shunt_handshake){0};
    request r = read_request(thrift);
    shunt_code code = shunt_thrift_check(thrift, err);
    if (code != SHUNT_CODE_OK ||
        (r.type == COMPRESSED && (code = decompress(decoder, &r, has_login, err)) != SHUNT_CODE_OK)) {
        return code;
    }
    if (r.version != VERSION) {
        return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED, "version %u of pipeTransfer is not supported", r.version);
    }
    if (r.type == HANDSHAKE || r.type == OLD_HANDSHAKE) {
        *handshake = read_handshake(&r);
    } else if (!has_login) {
        return shunt_refuse(err, SHUNT_CODE_NOT_LOGGED_IN, "shake hands first: the connection has no login");
    } else {
        code = read_rows(decoder, &r, err);
    }
    /* Bytes left over mean a layout other than the one that was assumed, and so rows that cannot be trusted. */
    if (r.body.failed || (code == SHUNT_CODE_OK && !handshake->is_given && r.body.left > 0)) {
        return shunt_refuse(err, SHUNT_CODE_FAILED, "a pipe's request of type %u is malformed", r.type);
    }
    return code;
}
