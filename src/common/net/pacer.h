/* Holds a sender to a number of bytes each second, by making it wait. */
#ifndef SHUNT_COMMON_NET_PACER_H
#define SHUNT_COMMON_NET_PACER_H

#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

typedef struct shunt_pacer {
    int64_t bytes_per_second; /* 0 for no limit */
    int cancel_fd;            /* ends a wait when it becomes readable; -1 for none */
    int64_t paid_until_ns;
} shunt_pacer;

/* Waits until the bytes may go. A pause earns at most a tenth of a second's worth.
 * Errors: SHUNT_ERR_UNAVAILABLE if it is cancelled. */
SHUNT_MUST_CHECK shunt_status shunt_pacer_wait(shunt_pacer *pacer, size_t bytes, shunt_error *err);

#endif
