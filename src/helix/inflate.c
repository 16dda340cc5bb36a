#include "helix/inflate.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

struct shunt_inflater {
    struct inflate_state state;
    size_t len;
};

bool shunt_is_gzip(const void *bytes, size_t len)
{
    const unsigned char *magic = bytes;
    return len >= 2 && magic[0] == 0x1f && magic[1] == 0x8b;
}

static void start_member(struct inflate_state *state, const void *bytes, uint32_t len)
{
    isal_inflate_init(state);
    state->crc_flag = ISAL_GZIP;
    state->next_in = (uint8_t *)bytes; /* only read */
    state->avail_in = len;
}

shunt_status shunt_inflater_new(const void *bytes, size_t len, shunt_inflater **out, shunt_error *err)
{
    if (len > UINT32_MAX) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "%zu bytes of gzip exceed the limit of 4 GiB", len);
    }
    *out = malloc(sizeof **out);
    if (*out == NULL) {
        return shunt_fail_memory(err);
    }
    (*out)->len = len;
    start_member(&(*out)->state, bytes, (uint32_t)len);
    return SHUNT_OK;
}

shunt_status shunt_inflater_read(shunt_inflater *inflater, char *to, size_t room, size_t *got, shunt_error *err)
{
    struct inflate_state *state = &inflater->state;
    *got = 0;
    while (*got < room) {
        if (state->block_state == ISAL_BLOCK_FINISH) {
            /* As in Java, another member may follow, and any other trailing bytes are ignored. */
            if (!shunt_is_gzip(state->next_in, state->avail_in)) {
                break;
            }
            start_member(state, state->next_in, state->avail_in);
        }
        uint32_t offered = (uint32_t)SHUNT_MIN(room - *got, UINT32_MAX);
        state->next_out = (uint8_t *)to + *got;
        state->avail_out = offered;
        int result = isal_inflate(state);
        *got += offered - state->avail_out;
        if (result == ISAL_INCORRECT_CHECKSUM) {
            return shunt_fail(err, SHUNT_ERR_CORRUPT, "the gzip checksum does not match");
        }
        if (result < 0) {
            return shunt_fail(err, SHUNT_ERR_CORRUPT, "the gzip data is damaged before byte %zu",
                              inflater->len - state->avail_in);
        }
        /* ISA-L reports success when its input merely runs out. */
        if (state->block_state != ISAL_BLOCK_FINISH && state->avail_out > 0) {
            return shunt_fail(err, SHUNT_ERR_TRUNCATED, "the gzip data is cut short after %zu bytes", inflater->len);
        }
    }
    return SHUNT_OK;
}
