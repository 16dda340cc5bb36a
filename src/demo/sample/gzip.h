/* Streaming gzip with zlib, which is what Java uses, so that a sample inflates like a real znode. */
#ifndef SHUNT_DEMO_SAMPLE_GZIP_H
#define SHUNT_DEMO_SAMPLE_GZIP_H

#include <zlib.h>

#include "common/base/buf.h"

/* A failure sets out->failed. */
typedef struct shunt_gzip {
    z_stream stream;
    shunt_buf *out;
} shunt_gzip;

void shunt_gzip_begin(shunt_gzip *gzip, shunt_buf *out);

/* Compresses the text, and empties it. The last call frees the compressor. */
void shunt_gzip_drain(shunt_gzip *gzip, shunt_buf *text, bool last);

#endif
