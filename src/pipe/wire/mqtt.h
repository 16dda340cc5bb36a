/* The packets of MQTT 3.1, 3.1.1 and 5 that a server of publishers reads and writes.
 *
 * Reading never allocates: a packet points into its bytes. Threads: any. */
#ifndef SHUNT_PIPE_WIRE_MQTT_H
#define SHUNT_PIPE_WIRE_MQTT_H

#include "common/base/error.h"
#include "common/base/reader.h"

typedef enum shunt_mqtt_type {
    SHUNT_MQTT_CONNECT = 1,
    SHUNT_MQTT_CONNACK,
    SHUNT_MQTT_PUBLISH,
    SHUNT_MQTT_PUBACK,
    SHUNT_MQTT_PUBREC,
    SHUNT_MQTT_PUBREL,
    SHUNT_MQTT_PUBCOMP,
    SHUNT_MQTT_SUBSCRIBE,
    SHUNT_MQTT_SUBACK,
    SHUNT_MQTT_UNSUBSCRIBE,
    SHUNT_MQTT_UNSUBACK,
    SHUNT_MQTT_PINGREQ,
    SHUNT_MQTT_PINGRESP,
    SHUNT_MQTT_DISCONNECT
} shunt_mqtt_type;

/* MQTT 5's reason codes. An earlier version gets the nearest that it has, or none. */
typedef enum shunt_mqtt_reason {
    SHUNT_MQTT_SUCCESS = 0,
    SHUNT_MQTT_NO_SUBSCRIPTION = 0x11,
    SHUNT_MQTT_FAILED = 0x80,
    SHUNT_MQTT_MALFORMED = 0x81,
    SHUNT_MQTT_PROTOCOL_ERROR = 0x82,
    SHUNT_MQTT_NOT_OFFERED = 0x83,
    SHUNT_MQTT_BAD_VERSION = 0x84,
    SHUNT_MQTT_BAD_LOGIN = 0x86,
    SHUNT_MQTT_NOT_AUTHORIZED = 0x87,
    SHUNT_MQTT_BUSY = 0x89,
    SHUNT_MQTT_BAD_METHOD = 0x8c,
    SHUNT_MQTT_BAD_ALIAS = 0x94,
    SHUNT_MQTT_TOO_LARGE = 0x95,
    SHUNT_MQTT_BAD_PAYLOAD = 0x99
} shunt_mqtt_reason;

/* What a CONNECT says of the packets that follow. Zero it before that. */
typedef struct shunt_mqtt_terms {
    uint8_t level; /* 3 for 3.1, 4 for 3.1.1, or 5 */
    bool wants_no_reasons, wants_session;
    uint16_t keep_alive_s;
    uint32_t max_packet_bytes; /* that the client takes; 0 for any */
} shunt_mqtt_terms;

typedef struct shunt_mqtt_packet {
    shunt_mqtt_type type;
    uint16_t id;
    uint8_t qos;
    uint32_t filters;                 /* of a SUBSCRIBE or UNSUBSCRIBE */
    shunt_str topic, payload;         /* of a PUBLISH */
    shunt_str client, user, password; /* of a CONNECT; the last two may be absent */
} shunt_mqtt_packet;

/* The size of the packet that these bytes start: 0 if they do not tell yet, and SIZE_MAX if they cannot start one. */
size_t shunt_mqtt_packet_size(shunt_str start);

/* Reads one whole packet of a client. The first must be a CONNECT, which sets the terms even if it is refused. */
SHUNT_MUST_CHECK shunt_mqtt_reason shunt_mqtt_read(shunt_str bytes, shunt_mqtt_terms *terms, shunt_mqtt_packet *packet,
                                                   shunt_error *err);

/* `text` goes along as far as the terms allow. For a CONNACK that accepts, it is the identifier that the client is
 * given, if any. */
typedef struct shunt_mqtt_answer {
    shunt_mqtt_type type;
    uint16_t id;
    shunt_mqtt_reason reason;
    uint32_t filters;
    shunt_str text;
} shunt_mqtt_answer;

/* Appends nothing where the version has no such packet. */
void shunt_mqtt_write(shunt_buf *out, const shunt_mqtt_terms *terms, const shunt_mqtt_answer *answer);

#endif
