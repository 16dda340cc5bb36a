#include "pipe/wire/payload.h"

#include "pipe/wire/json_payload.h"
#include "pipe/wire/line_payload.h"

shunt_code shunt_payload_read(shunt_payload_rows *rows, shunt_str topic, shunt_str payload, shunt_error *err)
{
    shunt_insert *insert = rows->insert;
    size_t count = insert->count;
    uint64_t points = insert->points;
    shunt_str_strip_prefix(&payload, "\xef\xbb\xbf");
    shunt_str trimmed = shunt_str_trim(payload);
    if (trimmed.len == 0) {
        return shunt_refuse(err, SHUNT_CODE_SYNTAX, "the payload is empty");
    }
    rows->names->len = 0;
    shunt_code code = trimmed.ptr[0] == '{' || trimmed.ptr[0] == '['
                          ? shunt_json_payload_read(rows, payload, err)
                          : shunt_line_payload_read(rows, topic, payload, err);
    if (code != SHUNT_CODE_OK) {
        insert->count = count;
        insert->points = points;
    }
    return rows->text->failed || rows->names->failed ? shunt_refuse_memory(err) : code;
}
