/* The payload of an MQTT publish: `json` if it starts with a bracket, and otherwise `line`. Threads: the decoder's. */
#ifndef SHUNT_PIPE_WIRE_PAYLOAD_H
#define SHUNT_PIPE_WIRE_PAYLOAD_H

#include "pipe/wire/payload_rows.h"

/* Adds all its rows, or none. SHUNT_CODE_INTERNAL is the only refusal that is not the payload's fault. */
SHUNT_MUST_CHECK shunt_code shunt_payload_read(shunt_payload_rows *rows, shunt_str topic, shunt_str payload,
                                               shunt_error *err);

#endif
