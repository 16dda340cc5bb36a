/* IoTDB's MQTT payload `json`: a row, several rows of one device, or a list of either. Threads: the decoder's. */
#ifndef SHUNT_PIPE_WIRE_JSON_PAYLOAD_H
#define SHUNT_PIPE_WIRE_JSON_PAYLOAD_H

#include "pipe/wire/payload_rows.h"

/* After a refusal, some of its rows may have been added. */
SHUNT_MUST_CHECK shunt_code shunt_json_payload_read(shunt_payload_rows *rows, shunt_str payload, shunt_error *err);

#endif
