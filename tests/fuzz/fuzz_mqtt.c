/* The packets of one MQTT connection, and the payloads of its publishes. */
#include "fuzz/mixed.h"
#include "pipe/wire/mqtt.h"
#include "pipe/wire/payload.h"

/* Whatever text an answer is given, it must be one whole packet that the client takes. */
static void check_answer(const shunt_mqtt_terms *terms, shunt_mqtt_answer answer)
{
    enum { LEAST_TAKEN_BYTES = 24 };
    shunt_buf out = {0};
    shunt_mqtt_write(&out, terms, &answer);
    FUZZ_CHECK(out.len == 0 || shunt_mqtt_packet_size(shunt_buf_str(&out)) == out.len);
    FUZZ_CHECK(terms->max_packet_bytes < LEAST_TAKEN_BYTES + answer.filters || out.len <= terms->max_packet_bytes);
    shunt_buf_fini(&out);
}

bool fuzz_one(shunt_str input)
{
    shunt_decoder decoder = {0};
    shunt_payload_rows rows = shunt_payload_rows_begin(&decoder, NULL);
    shunt_mqtt_terms terms = {0};
    shunt_error err;
    shunt_mqtt_reason reason = SHUNT_MQTT_SUCCESS;
    shunt_reader in = shunt_reader_over(input);
    for (size_t size; reason == SHUNT_MQTT_SUCCESS &&
                      (size = shunt_mqtt_packet_size((shunt_str){in.at, in.left})) > 0 && size <= in.left;) {
        shunt_mqtt_packet packet;
        reason = shunt_mqtt_read(shunt_reader_take(&in, size), &terms, &packet, &err);
        if (reason != SHUNT_MQTT_SUCCESS) {
            check_answer(&terms, (shunt_mqtt_answer){.type = SHUNT_MQTT_CONNACK, .reason = reason, .text = input});
        } else if (packet.filters > 0) {
            check_answer(&terms, (shunt_mqtt_answer){SHUNT_MQTT_SUBACK, packet.id, SHUNT_MQTT_NOT_OFFERED,
                                                     packet.filters, input});
        } else if (packet.type == SHUNT_MQTT_PUBLISH &&
                   shunt_payload_read(&rows, packet.topic, packet.payload, &err) != SHUNT_CODE_OK) {
            check_answer(&terms,
                         (shunt_mqtt_answer){SHUNT_MQTT_PUBACK, packet.id, SHUNT_MQTT_BAD_PAYLOAD, 0, packet.payload});
        }
    }
    fuzz_forward_mixed(rows.insert);
    shunt_decoder_fini(&decoder);
    return reason == SHUNT_MQTT_SUCCESS && in.left == 0;
}
