/* The daemons' log: one line on stderr for each event. The library never logs. */
#ifndef SHUNT_COMMON_BASE_LOG_H
#define SHUNT_COMMON_BASE_LOG_H

#include <stdbool.h>
#include <stdint.h>

#include "common/base/macros.h"

typedef enum shunt_log_level { SHUNT_LOG_INFO, SHUNT_LOG_WARNING, SHUNT_LOG_ERROR } shunt_log_level;

/* Threads: any. Control characters become '?', so that a client's text cannot forge a line. */
void shunt_log(shunt_log_level level, const char *format, ...) SHUNT_PRINTF(2, 3);

/* Keeps an event that can repeat without end from filling the log. Zero-initialised, it lets the first line through. */
typedef struct shunt_log_throttle {
    int64_t quiet_until_ms;
} shunt_log_throttle;

/* Whether a line is due. If so, the next is not for `quiet_ms`. Threads: the throttle's owner. */
bool shunt_log_is_due(shunt_log_throttle *throttle, int64_t quiet_ms);

#endif
