/* The daemons' log: one line on stderr for each event. The library never logs. */
#ifndef SHUNT_COMMON_BASE_LOG_H
#define SHUNT_COMMON_BASE_LOG_H

#include "common/base/macros.h"

typedef enum shunt_log_level { SHUNT_LOG_INFO, SHUNT_LOG_WARNING, SHUNT_LOG_ERROR } shunt_log_level;

/* Threads: any. Control characters become '?', so that a client's text cannot forge a line. */
void shunt_log(shunt_log_level level, const char *format, ...) SHUNT_PRINTF(2, 3);

#endif
