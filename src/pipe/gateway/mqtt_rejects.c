#include "pipe/gateway/mqtt_rejects.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "common/json/writer.h"
#include "pipe/gateway/show.h"
#include "pipe/gateway/status.h"

#define TEXT SHUNT_TYPE_TEXT

enum { SHOWN_BYTES = 1024, REPLACEMENT = 0xfffd };

static const shunt_result_column columns[] = {{"Received", TEXT}, {"Client", TEXT},  {"User", TEXT},
                                              {"Topic", TEXT},    {"Payload", TEXT}, {"Code", SHUNT_TYPE_INT32},
                                              {"Reason", TEXT}};

typedef struct listing {
    const shunt_gateway *gateway;
    shunt_result *result;
    size_t rows;
} listing;

/* A client fails on a cell that is not UTF-8. */
static void add_text(shunt_result *result, shunt_str text)
{
    char clean[SHOWN_BYTES + 4];
    size_t len = 0;
    for (size_t at = 0; at < text.len && len < SHOWN_BYTES;) {
        len += shunt_utf8_encode(shunt_utf8_next(text, &at), clean + len);
    }
    shunt_result_add(result, (shunt_str){clean, len});
}

static bool list_publish(void *context, const shunt_refused_publish *publish)
{
    listing *list = context;
    shunt_result_add(list->result, shunt_str_of(shunt_gateway_local_time(list->gateway, publish->received_ms).text));
    add_text(list->result, publish->client);
    add_text(list->result, publish->user);
    add_text(list->result, publish->topic);
    add_text(list->result, publish->payload);
    shunt_result_addf(list->result, "%d", publish->code);
    add_text(list->result, publish->cause);
    return ++list->rows < SHUNT_MAX_LISTED_REJECTS;
}

shunt_code shunt_gateway_show_mqtt_rejects(shunt_gateway *gateway, shunt_outcome *outcome, shunt_error *err)
{
    listing list = {gateway, &outcome->result, 0};
    list.result->columns = columns;
    list.result->column_count = SHUNT_COUNT(columns);
    bool has_more;
    if (shunt_publish_rejects_read(gateway->service.publish_rejects, &(uint64_t){0}, SHUNT_MAX_SEARCHED_REJECT_BYTES,
                                   list_publish, &list, &has_more, err) != SHUNT_OK) {
        return SHUNT_CODE_FAILED;
    }
    if (has_more) {
        shunt_buf_printf(&outcome->message, "These are the first %zu. GET /api/mqtt-rejects gives them all.",
                         list.rows);
    }
    return list.result->failed ? shunt_refuse_memory(err) : SHUNT_CODE_OK;
}

shunt_code shunt_gateway_drop_mqtt_rejects(shunt_gateway *gateway, shunt_outcome *outcome, shunt_error *err)
{
    uint64_t kept = shunt_publish_rejects_get_stats(gateway->service.publish_rejects).kept;
    if (shunt_publish_rejects_drop(gateway->service.publish_rejects, err) != SHUNT_OK) {
        return SHUNT_CODE_FAILED;
    }
    shunt_buf_printf(&outcome->message, "%" PRIu64 " were dropped.", kept);
    shunt_log(SHUNT_LOG_INFO, "%" PRIu64 " refused publishes were dropped", kept);
    return SHUNT_CODE_OK;
}

/* ---- All of them, as lines of JSON ---- */

typedef struct export_state {
    shunt_publish_rejects *rejects;
    uint64_t position;
} export_state;

static bool is_utf8(shunt_str text)
{
    for (size_t at = 0, before = 0; at < text.len; before = at) {
        if (shunt_utf8_next(text, &at) == REPLACEMENT && at == before + 1) {
            return false;
        }
    }
    return true;
}

static void put_payload(shunt_buf *out, shunt_str payload)
{
    if (is_utf8(payload)) {
        shunt_json_str(out, "payload", payload);
        return;
    }
    shunt_json_raw(out, "payloadBase64", "\"");
    unsigned char *room = (unsigned char *)shunt_buf_reserve(out, (payload.len + 2) / 3 * 4);
    if (room != NULL) {
        out->len += (size_t)EVP_EncodeBlock(room, (const unsigned char *)payload.ptr, (int)payload.len);
    }
    shunt_buf_putc(out, '"');
}

static bool export_publish(void *context, const shunt_refused_publish *publish)
{
    shunt_buf *out = context;
    shunt_buf_putc(out, '{');
    shunt_json_number(out, "receivedMs", publish->received_ms);
    shunt_json_str(out, "client", publish->client);
    shunt_json_str(out, "user", publish->user);
    shunt_json_str(out, "topic", publish->topic);
    put_payload(out, publish->payload);
    shunt_json_number(out, "code", publish->code);
    shunt_json_str(out, "reason", publish->cause);
    shunt_buf_puts(out, "}\n");
    return !out->failed;
}

static bool export_piece(void *context, shunt_buf *out)
{
    export_state *state = context;
    bool has_more;
    if (shunt_publish_rejects_read(state->rejects, &state->position, SHUNT_HTTP_PIECE_BYTES, export_publish, out,
                                   &has_more, &(shunt_error){0}) != SHUNT_OK) {
        out->failed = true;
    }
    return has_more && !out->failed;
}

static void serve_rejects(shunt_http_request *request, void *context)
{
    shunt_gateway *gateway = context;
    if (shunt_gateway_admit_user(gateway, request, SHUNT_NEED_CONTROL) == NULL) {
        return;
    }
    export_state *state = malloc(sizeof *state);
    if (state == NULL) {
        shunt_http_reply_error(request, 500, "out of memory");
        return;
    }
    *state = (export_state){gateway->service.publish_rejects, 0};
    shunt_http_reply_stream(request, "application/x-ndjson", (shunt_http_stream){export_piece, free, state});
}

const shunt_http_route shunt_gateway_mqtt_routes[] = {{"GET", "/api/mqtt-rejects", serve_rejects, true}, {0}};
