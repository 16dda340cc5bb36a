#include "demo/sample/gzip.h"

enum { GZIP_WINDOW_BITS = 15 + 16, MEMORY_LEVEL = 8, STEP = 64 << 10 };

void shunt_gzip_begin(shunt_gzip *gzip, shunt_buf *out)
{
    *gzip = (shunt_gzip){.out = out};
    out->failed |= deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                                Z_DEFAULT_STRATEGY) != Z_OK;
}

void shunt_gzip_drain(shunt_gzip *gzip, shunt_buf *text, bool last)
{
    z_stream *stream = &gzip->stream;
    gzip->out->failed |= text->failed;
    stream->next_in = (Bytef *)text->data;
    stream->avail_in = (uInt)text->len;
    while ((stream->next_out = (Bytef *)shunt_buf_reserve(gzip->out, STEP)) != NULL) {
        stream->avail_out = STEP;
        deflate(stream, last ? Z_FINISH : Z_NO_FLUSH);
        gzip->out->len += STEP - stream->avail_out;
        if (stream->avail_out > 0) {
            break;
        }
    }
    shunt_buf_clear(text);
    if (last) {
        deflateEnd(stream);
    }
}
