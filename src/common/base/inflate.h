/* Streaming gunzip of bytes that are all in memory. Summing the text is left to the caller, who can often do it with
 * less work (crc.h). */
#ifndef SHUNT_COMMON_BASE_INFLATE_H
#define SHUNT_COMMON_BASE_INFLATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"
#include "common/base/str.h"

typedef struct shunt_inflater shunt_inflater;

bool shunt_is_gzip(const void *bytes, size_t len);

/* The bytes are borrowed. Free *out with free(). */
SHUNT_MUST_CHECK shunt_status shunt_inflater_new(const void *bytes, size_t len, shunt_inflater **out, shunt_error *err);

/* Fills `to` as far as the text goes. *got is 0 only at the end. */
SHUNT_MUST_CHECK shunt_status shunt_inflater_read(shunt_inflater *inflater, char *to, size_t room, size_t *got,
                                                  shunt_error *err);

/* At the end: checks the CRC of the whole text against what the gzip data says. */
SHUNT_MUST_CHECK shunt_status shunt_inflater_verify(const shunt_inflater *inflater, uint32_t crc, shunt_error *err);

/* All its input. */
shunt_str shunt_inflater_input(const shunt_inflater *inflater);

/* How long a prefix of the input its state depends on. That can be more than there is. */
size_t shunt_inflater_depth(const shunt_inflater *inflater);

/* A copy of its state, to be freed with free(); NULL if memory ran out. */
shunt_inflater *shunt_inflater_save(const shunt_inflater *inflater);

/* Goes on from a saved state, whose input had the same prefix. */
void shunt_inflater_restore(shunt_inflater *inflater, const shunt_inflater *saved);

#endif
