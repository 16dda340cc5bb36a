/* The step of the demo in which a sensor publishes over MQTT. */
#ifndef SHUNT_DEMO_DEMO_PUBLISH_H
#define SHUNT_DEMO_DEMO_PUBLISH_H

#include "demo/scratch_gateway.h"

/* The gateway must be running, with `has_mqtt`. */
SHUNT_MUST_CHECK shunt_status shunt_demo_publish(shunt_scratch_gateway *gateway, shunt_error *err);

#endif
