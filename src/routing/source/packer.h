/* Gathers text that arrives in pieces, and compresses it on the way once it is large. A controller sends an ideal state
 * as a hundred megabytes of JSON; the router takes gzip just as well, and that is a few. */
#ifndef SHUNT_ROUTING_SOURCE_PACKER_H
#define SHUNT_ROUTING_SOURCE_PACKER_H

#include "common/base/buf.h"

/* Zero-initialised, it is empty. A failed allocation shows in `bytes`. */
typedef struct shunt_packer {
    shunt_buf bytes;
    struct shunt_deflater *deflater; /* NULL while the text is kept as it is */
} shunt_packer;

void shunt_packer_add(shunt_packer *packer, shunt_str piece);

/* Ends the text. The caller frees `bytes`. */
void shunt_packer_finish(shunt_packer *packer);

#endif
