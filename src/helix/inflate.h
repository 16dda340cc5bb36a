/* Streaming gunzip of bytes that are all in memory. */
#ifndef SHUNT_HELIX_INFLATE_H
#define SHUNT_HELIX_INFLATE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct shunt_inflater shunt_inflater;

bool shunt_is_gzip(const void *bytes, size_t len);

/* The bytes are borrowed. Free *out with free(). */
shunt_status shunt_inflater_new(const void *bytes, size_t len, shunt_inflater **out, shunt_error *err);

/* Fills `to` as far as the text goes. *got is 0 only at the end, by when every checksum has been verified. */
shunt_status shunt_inflater_read(shunt_inflater *inflater, char *to, size_t room, size_t *got, shunt_error *err);

#endif
