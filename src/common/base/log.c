#include "common/base/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/clock.h"

void shunt_log(shunt_log_level level, const char *format, ...)
{
    static const char *const levels[] = {"info", "warning", "error"};
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    for (char *c = message; *c != '\0'; c++) {
        if ((unsigned char)*c < ' ' || *c == 0x7f) {
            *c = '?';
        }
    }

    int64_t now = shunt_clock_epoch_ms();
    time_t seconds = (time_t)(now / 1000);
    struct tm utc;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
    fprintf(stderr, "%s.%03dZ %s: %s\n", stamp, (int)(now % 1000), levels[level], message);
}

bool shunt_log_is_due(shunt_log_throttle *throttle, int64_t quiet_ms)
{
    int64_t now = shunt_clock_steady_ms();
    if (now < throttle->quiet_until_ms) {
        return false;
    }
    throttle->quiet_until_ms = now + quiet_ms;
    return true;
}
