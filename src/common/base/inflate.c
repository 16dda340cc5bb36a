#include "common/base/inflate.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

#include "common/base/crc.h"

enum { TRAILER_BYTES = 8, READ_AHEAD = 8 };

struct shunt_inflater {
    struct inflate_state state; /* of one member; its pointers count only during a call */
    bool in_member;
    uint64_t member_len; /* of its text so far */
    uint32_t crc;        /* of the members before it, as their trailers give it */
    size_t used;         /* of the input */
    shunt_str input;
};

bool shunt_is_gzip(const void *bytes, size_t len)
{
    const unsigned char *magic = bytes;
    return len >= 2 && magic[0] == 0x1f && magic[1] == 0x8b;
}

shunt_status shunt_inflater_new(const void *bytes, size_t len, shunt_inflater **out, shunt_error *err)
{
    if (len > UINT32_MAX) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "%zu bytes of gzip exceed the limit of 4 GiB", len);
    }
    shunt_inflater *inflater = *out = malloc(sizeof *inflater); /* too large to clear for a small znode */
    if (inflater == NULL) {
        return shunt_fail_memory(err);
    }
    inflater->in_member = false;
    inflater->crc = 0;
    inflater->used = 0;
    inflater->input = (shunt_str){bytes, len};
    return SHUNT_OK;
}

static shunt_status cut_short(const shunt_inflater *inflater, shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_TRUNCATED, "the gzip data is cut short after %zu bytes", inflater->input.len);
}

static shunt_status wrong_checksum(shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_CORRUPT, "the gzip checksum does not match");
}

static void offer_input(shunt_inflater *inflater)
{
    inflater->state.next_in = (uint8_t *)inflater->input.ptr + inflater->used; /* only read */
    inflater->state.avail_in = (uint32_t)(inflater->input.len - inflater->used);
}

/* Takes note of what a call of ISA-L did. */
static shunt_status took(shunt_inflater *inflater, int result, shunt_error *err)
{
    inflater->used = inflater->input.len - inflater->state.avail_in;
    if (result < 0) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "the gzip data is damaged before byte %zu", inflater->used);
    }
    return result == ISAL_DECOMP_OK ? SHUNT_OK : cut_short(inflater, err);
}

static shunt_status start_member(shunt_inflater *inflater, shunt_error *err)
{
    struct isal_gzip_header header;
    isal_gzip_header_init(&header);
    isal_inflate_init(&inflater->state);
    offer_input(inflater);
    inflater->in_member = true;
    inflater->member_len = 0;
    return took(inflater, isal_read_gzip_header(&inflater->state, &header), err);
}

static uint32_t little_endian(const char *at)
{
    const unsigned char *bytes = (const unsigned char *)at;
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static shunt_status end_member(shunt_inflater *inflater, shunt_error *err)
{
    size_t at = inflater->used - (size_t)inflater->state.read_in_length / 8; /* whole bytes that it read ahead */
    if (inflater->input.len - at < TRAILER_BYTES) {
        return cut_short(inflater, err);
    }
    const char *trailer = inflater->input.ptr + at;
    inflater->crc = shunt_crc_join(inflater->crc, shunt_crc_piece_of(little_endian(trailer), inflater->member_len));
    inflater->used = at + TRAILER_BYTES;
    inflater->in_member = false;
    return little_endian(trailer + 4) == (uint32_t)inflater->member_len ? SHUNT_OK : wrong_checksum(err);
}

static shunt_status read_member(shunt_inflater *inflater, char *to, size_t room, size_t *got, shunt_error *err)
{
    struct inflate_state *state = &inflater->state;
    uint32_t offered = (uint32_t)SHUNT_MIN(room - *got, UINT32_MAX);
    offer_input(inflater);
    state->next_out = (uint8_t *)to + *got;
    state->avail_out = offered;
    shunt_status status = took(inflater, isal_inflate(state), err);
    *got += offered - state->avail_out;
    inflater->member_len += offered - state->avail_out;
    if (status != SHUNT_OK) {
        return status;
    }
    if (state->block_state == ISAL_BLOCK_FINISH) {
        return end_member(inflater, err);
    }
    /* ISA-L reports success when its input merely runs out. */
    return state->avail_out > 0 ? cut_short(inflater, err) : SHUNT_OK;
}

shunt_status shunt_inflater_read(shunt_inflater *inflater, char *to, size_t room, size_t *got, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    for (*got = 0; status == SHUNT_OK && *got < room;) {
        if (inflater->in_member) {
            status = read_member(inflater, to, room, got, err);
        } else if (shunt_is_gzip(inflater->input.ptr + inflater->used, inflater->input.len - inflater->used)) {
            status = start_member(inflater, err);
        } else {
            break; /* as in Java, trailing bytes that start no other member are ignored */
        }
    }
    return status;
}

shunt_status shunt_inflater_verify(const shunt_inflater *inflater, uint32_t crc, shunt_error *err)
{
    return crc == inflater->crc ? SHUNT_OK : wrong_checksum(err);
}

shunt_str shunt_inflater_input(const shunt_inflater *inflater)
{
    return inflater->input;
}

size_t shunt_inflater_depth(const shunt_inflater *inflater)
{
    return inflater->used + READ_AHEAD;
}

shunt_inflater *shunt_inflater_save(const shunt_inflater *inflater)
{
    shunt_inflater *saved = malloc(sizeof *saved);
    return saved != NULL ? memcpy(saved, inflater, sizeof *saved) : NULL;
}

void shunt_inflater_restore(shunt_inflater *inflater, const shunt_inflater *saved)
{
    shunt_str input = inflater->input;
    memcpy(inflater, saved, sizeof *saved);
    inflater->input = input;
}
