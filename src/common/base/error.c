#include "common/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *shunt_status_name(shunt_status status)
{
    static const char *const names[] = {
        [SHUNT_OK] = "ok",
        [SHUNT_ERR_NO_MEMORY] = "no memory",
        [SHUNT_ERR_INVALID] = "invalid",
        [SHUNT_ERR_CORRUPT] = "corrupt",
        [SHUNT_ERR_TRUNCATED] = "truncated",
        [SHUNT_ERR_TOO_BIG] = "too big",
        [SHUNT_ERR_UNSUPPORTED] = "unsupported",
        [SHUNT_ERR_NOT_FOUND] = "not found",
        [SHUNT_ERR_EXISTS] = "exists",
        [SHUNT_ERR_NOT_READY] = "not ready",
        [SHUNT_ERR_UNAVAILABLE] = "unavailable",
        [SHUNT_ERR_DENIED] = "denied",
        [SHUNT_ERR_IO] = "input/output",
    };
    return (size_t)status < SHUNT_COUNT(names) ? names[status] : "unknown";
}

/* Formats "<format>[: <cause>]". The arguments may point into the message that is being replaced. */
SHUNT_PRINTF(3, 0) static void compose(shunt_error *err, const char *cause, const char *format, va_list arguments)
{
    char text[sizeof err->message];
    int len = vsnprintf(text, sizeof text, format, arguments);
    if (cause != NULL && len >= 0 && (size_t)len < sizeof text) {
        int more = snprintf(text + len, sizeof text - (size_t)len, ": %s", cause);
        len += SHUNT_MAX(more, 0);
    }
    if (len >= (int)sizeof text) {
        size_t end = sizeof text - sizeof "...";
        while (end > 0 && ((unsigned char)text[end] & 0xc0) == 0x80) { /* never cut inside a character */
            end--;
        }
        memcpy(text + end, "...", sizeof "...");
    }
    memcpy(err->message, text, strlen(text) + 1);
}

void shunt_error_set(shunt_error *err, shunt_status status, const char *format, ...)
{
    if (err == NULL) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    err->status = status;
    compose(err, NULL, format, arguments);
    va_end(arguments);
}

void shunt_error_wrap(shunt_error *err, const char *format, ...)
{
    if (err == NULL) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    compose(err, err->message, format, arguments);
    va_end(arguments);
}

void shunt_error_set_errno(shunt_error *err, const char *format, ...)
{
    if (err == NULL) {
        return;
    }
    char scratch[128];
    const char *cause = strerror_r(errno, scratch, sizeof scratch);
    va_list arguments;
    va_start(arguments, format);
    err->status = SHUNT_ERR_IO;
    compose(err, cause, format, arguments);
    va_end(arguments);
}
