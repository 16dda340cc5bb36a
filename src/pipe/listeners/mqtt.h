/* A listener for MQTT publishers. It is no broker: it keeps no sessions, and refuses subscriptions.
 *
 * The publishes that a client has sent so far, a run, become one insert, and their acknowledgements leave together once
 * that is durable. One that is refused goes alone.
 *
 * Invariants: a publish is acknowledged only once its rows, or itself as a reject, are stored. Acknowledgements keep
 * the order of the publishes. If storing fails, the connection is closed, and the client sends them again.
 * Threads: the loop's. */
#ifndef SHUNT_PIPE_LISTENERS_MQTT_H
#define SHUNT_PIPE_LISTENERS_MQTT_H

#include "pipe/listeners/peer.h"

extern const shunt_protocol shunt_mqtt_protocol;

#endif
