/* The system's clocks. The cores never read them: they are told the time. */
#ifndef SHUNT_COMMON_BASE_CLOCK_H
#define SHUNT_COMMON_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t shunt_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t shunt_clock_epoch_ms(void)
{
    return shunt_clock_ns(CLOCK_REALTIME) / 1000000;
}

/* Never steps; for time-outs and ages. */
static inline int64_t shunt_clock_steady_ms(void)
{
    return shunt_clock_ns(CLOCK_MONOTONIC) / 1000000;
}

#endif
