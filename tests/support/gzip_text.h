/* Compressing test input. */
#ifndef TESTS_SUPPORT_GZIP_TEXT_H
#define TESTS_SUPPORT_GZIP_TEXT_H

#include "common/base/buf.h"

/* Appends one gzip member. */
void gzip_text(shunt_buf *out, shunt_str text);

/* Appends gzip members that inflate to `head` and then `mebibytes` MiB of `unit` over and over, with little work. */
void gzip_bomb(shunt_buf *out, const char *head, const char *unit, size_t mebibytes);

#endif
