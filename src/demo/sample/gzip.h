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

/* What a benchmark holds an update against: inflates gzip data with ISA-L into one window, and looks at none of it.
 * Returns the length of the text, or 0 if it is not good gzip. */
uint64_t shunt_only_inflate(const shunt_buf *bytes);

#endif
