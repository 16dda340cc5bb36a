/* IoTDB's MQTT payload `line`, for the table model. Each line is a row:
 *
 *     table,tag=v[,..] [attribute=v[,..]] field=v[,..] time
 *
 * Threads: the decoder's. */
#ifndef SHUNT_PIPE_WIRE_LINE_PAYLOAD_H
#define SHUNT_PIPE_WIRE_LINE_PAYLOAD_H

#include "pipe/wire/payload_rows.h"

/* The database is the topic up to its first slash. After a refusal, some of its rows may have been added. */
SHUNT_MUST_CHECK shunt_code shunt_line_payload_read(shunt_payload_rows *rows, shunt_str topic, shunt_str payload,
                                                    shunt_error *err);

#endif
