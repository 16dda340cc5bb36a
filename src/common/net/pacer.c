#include "common/net/pacer.h"

#include <poll.h>

#include "common/base/clock.h"

enum { MS = 1000000, CREDIT_NS = 100 * MS, LONGEST_POLL_MS = 60000 };

shunt_status shunt_pacer_wait(shunt_pacer *pacer, size_t bytes, shunt_error *err)
{
    if (pacer->bytes_per_second <= 0) {
        return SHUNT_OK;
    }
    int64_t now = shunt_clock_ns(CLOCK_MONOTONIC);
    pacer->paid_until_ns = SHUNT_MAX(pacer->paid_until_ns, now - CREDIT_NS) +
                           (int64_t)((double)bytes * 1e9 / (double)pacer->bytes_per_second);
    for (; pacer->paid_until_ns - now >= MS; now = shunt_clock_ns(CLOCK_MONOTONIC)) {
        struct pollfd cancel = {.fd = pacer->cancel_fd, .events = POLLIN};
        if (poll(&cancel, 1, (int)SHUNT_MIN((pacer->paid_until_ns - now) / MS, LONGEST_POLL_MS)) > 0) {
            pacer->paid_until_ns = now;
            return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "cancelled while waiting for the rate limit");
        }
    }
    return SHUNT_OK;
}
