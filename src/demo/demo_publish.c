#include "demo/demo_publish.h"

#include <assert.h>

#include "common/base/file.h"
#include "common/terminal/terminal.h"
#include "pipe/wire/mqtt.h"

enum { TIMEOUT_MS = 60000, MAX_FILE_BYTES = 4096 };

static const char payload[] =
    "{\"device\":\"root.yard.mast\",\"timestamp\":1700000000000,\"measurements\":[\"wind\"],\"values\":[7.5]}";

/* Sends a short packet of MQTT 3.1.1, and fails unless the answer is this one. */
static shunt_status ask(shunt_link *link, unsigned first_byte, shunt_str head, shunt_str rest, shunt_mqtt_answer wanted,
                        shunt_error *err)
{
    assert(head.len + rest.len < 128); /* so that its length is one byte */
    shunt_buf sent = {0}, expected = {0};
    shunt_buf_printf(&sent, "%c%c", (int)first_byte, (int)(head.len + rest.len));
    shunt_buf_append(&sent, head.ptr, head.len);
    shunt_buf_append(&sent, rest.ptr, rest.len);
    shunt_mqtt_write(&expected, &(shunt_mqtt_terms){.level = 4}, &wanted);
    char answer[4];
    bool answered = shunt_link_send(link, shunt_buf_str(&sent), err) == SHUNT_OK &&
                    shunt_link_receive(link, answer, sizeof answer, err) == SHUNT_OK;
    bool agrees = answered && shunt_str_equal((shunt_str){answer, sizeof answer}, shunt_buf_str(&expected));
    shunt_buf_fini(&sent);
    shunt_buf_fini(&expected);
    if (!answered) {
        return err->status;
    }
    return agrees ? SHUNT_OK : shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the gateway refused an MQTT packet");
}

static shunt_status publish(const shunt_endpoint *gateway, shunt_error *err)
{
    enum { QOS_1 = 2 };
    shunt_link link = {.fd = -1, .cancel_fd = -1, .timeout_ms = TIMEOUT_MS};
    bool done =
        shunt_link_open(&link, gateway, err) == SHUNT_OK &&
        ask(&link, SHUNT_MQTT_CONNECT << 4, SHUNT_STR("\0\4MQTT\4\302\0\0"), SHUNT_STR("\0\4mast\0\4root\0\4root"),
            (shunt_mqtt_answer){.type = SHUNT_MQTT_CONNACK}, err) == SHUNT_OK &&
        ask(&link, SHUNT_MQTT_PUBLISH << 4 | QOS_1, SHUNT_STR("\0\4yard\0\1"), shunt_str_of(payload),
            (shunt_mqtt_answer){.type = SHUNT_MQTT_PUBACK, .id = 1}, err) == SHUNT_OK;
    shunt_link_close(&link);
    return done ? SHUNT_OK : err->status;
}

shunt_status shunt_demo_publish(shunt_scratch_gateway *gateway, shunt_error *err)
{
    const char *create =
        "CREATE PIPE yard WITH SOURCE ('path'='root.yard.**') WITH SINK ('sink'='file-sink', 'sink.path'='yard.jsonl')";
    shunt_term_print(stdout, SHUNT_BOLD, "\n7. A sensor publishes over MQTT\n\n");
    printf("%s\n\n%s\n", create, payload);
    int64_t backlog, delivered;
    if (shunt_scratch_execute(gateway, create, err) != SHUNT_OK || publish(&gateway->mqtt, err) != SHUNT_OK ||
        shunt_scratch_counts(gateway, "yard", true, &backlog, &delivered, err) != SHUNT_OK) {
        return err->status;
    }
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/files/yard.jsonl", gateway->directory);
    shunt_buf rows = {0};
    shunt_status status = shunt_file_read(path, MAX_FILE_BYTES, &rows, err);
    if (status == SHUNT_OK) {
        shunt_term_print(stdout, SHUNT_GOOD,
                         "The publish is acknowledged once it is synced, and the pipe writes it to its file:\n");
        fputs(shunt_buf_str(&rows).ptr, stdout);
    }
    shunt_buf_fini(&rows);
    return status;
}
