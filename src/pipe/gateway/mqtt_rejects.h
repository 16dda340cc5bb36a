/* Showing, exporting and dropping the publishes that were refused. Threads: the loop's. */
#ifndef SHUNT_PIPE_GATEWAY_MQTT_REJECTS_H
#define SHUNT_PIPE_GATEWAY_MQTT_REJECTS_H

#include "pipe/gateway/parts.h"

SHUNT_MUST_CHECK shunt_code shunt_gateway_show_mqtt_rejects(shunt_gateway *gateway, shunt_outcome *outcome,
                                                            shunt_error *err);
SHUNT_MUST_CHECK shunt_code shunt_gateway_drop_mqtt_rejects(shunt_gateway *gateway, shunt_outcome *outcome,
                                                            shunt_error *err);

/* Its context is the gateway. */
extern const shunt_http_route shunt_gateway_mqtt_routes[];

#endif
