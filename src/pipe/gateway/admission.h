/* Whether a change may go into the journal. One that can erase data is taken only if a pipe will carry it out, so that
 * a client is never told that its data is gone when it is not. Threads: the loop's. */
#ifndef SHUNT_PIPE_GATEWAY_ADMISSION_H
#define SHUNT_PIPE_GATEWAY_ADMISSION_H

#include "pipe/gateway/parts.h"

/* Where a pipe's share of a pattern has no spelling, the series that the catalogue knows are added to the change by
 * name, in the arena. */
SHUNT_MUST_CHECK shunt_code shunt_gateway_admit_change(shunt_gateway *gateway, shunt_change *change, shunt_arena *arena,
                                                       shunt_error *err);

#endif
