/* MQTT payloads, with a | between them, read into one insert.
 * Words from: pipe/wire/json_payload.c pipe/wire/line_payload.c pipe/model/value.c
 */
#include "fuzz/mixed.h"
#include "pipe/wire/payload.h"

bool fuzz_one(shunt_str input)
{
    shunt_decoder decoder = {0};
    shunt_payload_rows rows = shunt_payload_rows_begin(&decoder, NULL);
    bool accepted = true;
    for (shunt_str payload; shunt_str_split(&input, '|', &payload);) {
        uint64_t points = rows.insert->points;
        shunt_error err;
        if (shunt_payload_read(&rows, SHUNT_STR("plant/7"), payload, &err) != SHUNT_CODE_OK) {
            FUZZ_CHECK(rows.insert->points == points);
            accepted = false;
        }
    }
    fuzz_forward_mixed(rows.insert);
    shunt_decoder_fini(&decoder);
    return accepted;
}
