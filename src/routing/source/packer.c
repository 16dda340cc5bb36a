#include "routing/source/packer.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

enum { MOST_PLAIN_BYTES = 1 << 20, STEP_BYTES = 64 << 10 };

typedef struct shunt_deflater {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
} deflater;

static void deflate_piece(shunt_packer *packer, shunt_str piece, bool is_last)
{
    struct isal_zstream *stream = &packer->deflater->stream;
    stream->next_in = (uint8_t *)piece.ptr; /* only read */
    stream->avail_in = (uint32_t)piece.len;
    stream->end_of_stream = is_last;
    while (!packer->bytes.failed && (is_last ? stream->internal_state.state != ZSTATE_END : stream->avail_in > 0)) {
        stream->next_out = (uint8_t *)shunt_buf_reserve(&packer->bytes, STEP_BYTES);
        stream->avail_out = STEP_BYTES;
        packer->bytes.failed = stream->next_out == NULL || isal_deflate(stream) != COMP_OK;
        packer->bytes.len += STEP_BYTES - stream->avail_out;
    }
}

static void start_deflating(shunt_packer *packer)
{
    deflater *made = packer->deflater = malloc(sizeof *made);
    if (made == NULL) {
        packer->bytes.failed = true;
        return;
    }
    isal_deflate_init(&made->stream);
    made->stream.gzip_flag = IGZIP_GZIP;
    made->stream.level = 1;
    made->stream.level_buf = made->tables;
    made->stream.level_buf_size = sizeof made->tables;
    shunt_buf plain = packer->bytes;
    packer->bytes = (shunt_buf){0};
    deflate_piece(packer, shunt_buf_str(&plain), false);
    shunt_buf_fini(&plain);
}

void shunt_packer_add(shunt_packer *packer, shunt_str piece)
{
    if (packer->deflater != NULL) {
        deflate_piece(packer, piece, false);
        return;
    }
    shunt_buf_append(&packer->bytes, piece.ptr, piece.len);
    if (packer->bytes.len > MOST_PLAIN_BYTES && !packer->bytes.failed) {
        start_deflating(packer);
    }
}

void shunt_packer_finish(shunt_packer *packer)
{
    if (packer->deflater != NULL) {
        deflate_piece(packer, SHUNT_STR(""), true);
    }
    free(packer->deflater);
    packer->deflater = NULL;
}
