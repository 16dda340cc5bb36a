/* Making errors. The place that finds a fault says what it expected and found; each caller adds where.
 *
 * Within the command, `err` is never NULL unless a function says so, and a caller may return `err->status`. The library
 * must allow NULL. */
#ifndef SHUNT_COMMON_BASE_ERROR_H
#define SHUNT_COMMON_BASE_ERROR_H

#include "common/base/macros.h"
#include "shunt/error.h"

void shunt_error_set(shunt_error *err, shunt_status status, const char *format, ...) SHUNT_PRINTF(3, 4);

/* Puts "<context>: " before the message. */
void shunt_error_wrap(shunt_error *err, const char *format, ...) SHUNT_PRINTF(2, 3);

/* Fills err and yields `status`. A macro, so that the compiler and the analyzer see which status comes back;
 * `status` is evaluated twice. */
#define shunt_fail(err, status, ...) (shunt_error_set((err), (status), __VA_ARGS__), (status))

static inline SHUNT_MUST_CHECK shunt_status shunt_fail_memory(shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_NO_MEMORY, "out of memory");
}

/* Fails with SHUNT_ERR_IO and "<what>: <strerror(errno)>". */
#define shunt_fail_errno(err, ...) (shunt_error_set_errno((err), __VA_ARGS__), SHUNT_ERR_IO)
void shunt_error_set_errno(shunt_error *err, const char *format, ...) SHUNT_PRINTF(2, 3);

#endif
