#include "pipe/listeners/mqtt.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "pipe/listeners/login.h"
#include "pipe/wire/mqtt.h"
#include "pipe/wire/payload.h"

enum { RUN_BYTES = 256 << 10, KEPT_ANSWER_BYTES = 1024, LOG_MS = 10000 };

typedef struct mqtt_client {
    shunt_peer peer;
    shunt_mqtt_terms terms;
    shunt_buf name;       /* its client identifier */
    shunt_buf answers;    /* due once its ticket is answered */
    shunt_buf unreleased; /* the ids of its publishes of QoS 2 that are taken, the oldest first */
    uint32_t singles;     /* packets that must go one by one, since the intake refused them as a run */
} mqtt_client;

/* Says why, as far as the version allows, and has the connection closed. */
static void leave(mqtt_client *client, shunt_mqtt_reason reason, shunt_str cause)
{
    shunt_peer *peer = &client->peer;
    shunt_mqtt_type type = shunt_peer_has_login(peer) ? SHUNT_MQTT_DISCONNECT : SHUNT_MQTT_CONNACK;
    shunt_mqtt_write(&peer->out, &client->terms, &(shunt_mqtt_answer){.type = type, .reason = reason, .text = cause});
    shunt_error_set(&peer->service->fault, SHUNT_ERR_INVALID, "%.*s", (int)cause.len, cause.ptr);
    peer->fault = peer->service->fault.message;
}

static void finish(shunt_peer *peer, const shunt_reply_status *status)
{
    mqtt_client *client = (mqtt_client *)peer;
    if (status->code == SHUNT_CODE_OK) {
        shunt_buf_append(&peer->out, client->answers.data, client->answers.len);
        peer->out.failed |= client->answers.failed;
    } else {
        leave(client, SHUNT_MQTT_BUSY, status->message);
    }
    (client->answers.capacity > KEPT_ANSWER_BYTES ? shunt_buf_fini : shunt_buf_clear)(&client->answers);
}

/* ---- Connecting ---- */

static void connect_client(mqtt_client *client, const shunt_mqtt_packet *packet)
{
    shunt_peer *peer = &client->peer;
    shunt_error err;
    if (packet->user.ptr == NULL) {
        leave(client, SHUNT_MQTT_BAD_LOGIN, SHUNT_STR("it must log in with a user name and a password"));
        return;
    }
    if (shunt_peer_log_in(peer, packet->user, packet->password, &err) != SHUNT_CODE_OK) {
        leave(client, SHUNT_MQTT_BAD_LOGIN, shunt_str_of(err.message));
        peer->fault = ""; /* the login has logged it */
        return;
    }
    if (peer->awaits_hash) {
        client->terms = (shunt_mqtt_terms){0};
        return;
    }
    if (shunt_rights_check(peer->ticket.rights, SHUNT_NEED_DATA, &err) != SHUNT_CODE_OK) {
        peer->ticket.rights = NULL;
        leave(client, SHUNT_MQTT_NOT_AUTHORIZED, shunt_str_of(err.message));
        return;
    }
    shunt_buf_append(&client->name, packet->client.ptr, packet->client.len);
    if (packet->client.len == 0) {
        shunt_buf_printf(&client->name, "shunt-%" PRIu64, ++peer->service->sessions);
    }
    shunt_str assigned = packet->client.len == 0 ? shunt_buf_str(&client->name) : (shunt_str){0};
    shunt_mqtt_write(&peer->out, &client->terms, &(shunt_mqtt_answer){.type = SHUNT_MQTT_CONNACK, .text = assigned});
    peer->ticket.is_patient = peer->stream.reads_ahead = true;
    peer->max_silence_s = (client->terms.keep_alive_s * 3 + 1) / 2;
}

/* ---- Publishing ---- */

/* The place of an id among the unreleased, or their length. */
static size_t find_unreleased(const mqtt_client *client, uint16_t id)
{
    size_t at = 0;
    while (at < client->unreleased.len && memcmp(client->unreleased.data + at, &id, sizeof id) != 0) {
        at += sizeof id;
    }
    return at;
}

/* Forgetting is always safe: at worst a row is stored twice. */
static void forget_unreleased(mqtt_client *client, size_t at)
{
    shunt_buf *ids = &client->unreleased;
    if (at < ids->len) {
        ids->len -= sizeof(uint16_t);
        memmove(ids->data + at, ids->data + at + sizeof(uint16_t), ids->len - at);
    }
}

static bool is_repeat(const mqtt_client *client, const shunt_mqtt_packet *publish)
{
    return publish->qos == 2 && find_unreleased(client, publish->id) < client->unreleased.len;
}

static shunt_mqtt_type acknowledgement_of(const shunt_mqtt_packet *publish)
{
    return publish->qos == 1 ? SHUNT_MQTT_PUBACK : SHUNT_MQTT_PUBREC;
}

/* Prepares the answer to a packet of a run. */
static void acknowledge(mqtt_client *client, const shunt_mqtt_packet *packet)
{
    shunt_mqtt_answer answer = {.type = acknowledgement_of(packet), .id = packet->id};
    if (packet->type == SHUNT_MQTT_PINGREQ) {
        answer.type = SHUNT_MQTT_PINGRESP;
    } else if (packet->type == SHUNT_MQTT_PUBREL) {
        answer.type = SHUNT_MQTT_PUBCOMP;
        forget_unreleased(client, find_unreleased(client, packet->id));
    } else if (packet->qos == 0) {
        return;
    } else if (packet->qos == 2 && !is_repeat(client, packet)) {
        if (client->unreleased.len == SHUNT_MAX_UNRELEASED * sizeof packet->id) {
            forget_unreleased(client, 0);
        }
        shunt_buf_append(&client->unreleased, &packet->id, sizeof packet->id);
    }
    shunt_mqtt_write(&client->answers, &client->terms, &answer);
}

static void keep_as_reject(mqtt_client *client, const shunt_mqtt_packet *publish, shunt_code code, shunt_str cause)
{
    shunt_peer *peer = &client->peer;
    shunt_refused_publish refused = {
        publish->topic, shunt_buf_str(&client->name), shunt_str_of(peer->ticket.rights->user), cause, publish->payload,
        .code = code};
    shunt_error err;
    code = shunt_publish_rejects_add(peer->service->publish_rejects, &refused, publish->qos > 0, &peer->ticket, &err);
    if (code == SHUNT_CODE_OK) {
        peer->busy = true;
        acknowledge(client, publish);
    } else if (code != SHUNT_CODE_WRITE_REJECTED) {
        shunt_error_wrap(&err, "its publish is refused, and cannot be kept");
        leave(client, SHUNT_MQTT_FAILED, shunt_str_of(err.message));
    }
}

static void refuse_publish(mqtt_client *client, const shunt_mqtt_packet *publish, shunt_code code,
                           const shunt_error *err)
{
    shunt_service *service = client->peer.service;
    shunt_str cause = shunt_str_of(err->message);
    if (code == SHUNT_CODE_INTERNAL) {
        leave(client, SHUNT_MQTT_FAILED, cause);
        return;
    }
    bool can_be_told = client->terms.level == 5 && publish->qos > 0;
    service->refused_publishes++;
    if (shunt_log_is_due(&service->publish_log, LOG_MS)) {
        shunt_log(SHUNT_LOG_WARNING, "MQTT client %.*s: a publish to %.*s is refused: %s%s",
                  SHUNT_STR_ARG(shunt_buf_str(&client->name)), SHUNT_STR_ARG(publish->topic), cause.ptr,
                  can_be_told ? "" : "; see SHOW MQTT REJECTS");
    }
    if (!can_be_told) {
        keep_as_reject(client, publish, code, cause);
        return;
    }
    shunt_mqtt_reason reason = code == SHUNT_CODE_NO_PERMISSION ? SHUNT_MQTT_NOT_AUTHORIZED : SHUNT_MQTT_BAD_PAYLOAD;
    shunt_mqtt_write(&client->peer.out, &client->terms,
                     &(shunt_mqtt_answer){acknowledgement_of(publish), publish->id, reason, .text = cause});
}

static bool joins_runs(const shunt_mqtt_packet *packet)
{
    return packet->type == SHUNT_MQTT_PUBLISH || packet->type == SHUNT_MQTT_PUBREL ||
           packet->type == SHUNT_MQTT_PINGREQ;
}

typedef struct run {
    shunt_payload_rows rows;
    size_t bytes;
    uint32_t packets, publishes;
} run;

/* A packet that is refused is left out of it. */
static shunt_code extend(run *r, mqtt_client *client, const shunt_mqtt_packet *packet, size_t size, shunt_error *err)
{
    if (packet->type == SHUNT_MQTT_PUBLISH && !is_repeat(client, packet)) {
        shunt_code code = shunt_payload_read(&r->rows, packet->topic, packet->payload, err);
        if (code != SHUNT_CODE_OK) {
            return code;
        }
        r->publishes++;
    }
    acknowledge(client, packet);
    r->bytes += size;
    r->packets++;
    return SHUNT_CODE_OK;
}

/* Whatever stops it is met again as the first packet of the next turn. */
static void extend_with_rest(run *r, mqtt_client *client, shunt_str bytes)
{
    shunt_error unused;
    for (bool goes_on = true; goes_on;) {
        shunt_str rest = {bytes.ptr + r->bytes, bytes.len - r->bytes};
        size_t size = shunt_mqtt_packet_size(rest);
        shunt_mqtt_packet packet;
        goes_on =
            size > 0 && size <= rest.len && r->bytes + size <= RUN_BYTES &&
            shunt_mqtt_read((shunt_str){rest.ptr, size}, &client->terms, &packet, &unused) == SHUNT_MQTT_SUCCESS &&
            joins_runs(&packet) && extend(r, client, &packet, size, &unused) == SHUNT_CODE_OK;
    }
}

/* `first` has `size` of the bytes. Returns how many it used. */
static size_t serve_run(mqtt_client *client, const shunt_mqtt_packet *first, size_t size, shunt_str bytes)
{
    shunt_peer *peer = &client->peer;
    shunt_service *service = peer->service;
    run r = {.rows = shunt_payload_rows_begin(&service->decoder, service->zone)};
    bool is_single = client->singles > 0;
    client->singles -= is_single;
    shunt_error err;
    shunt_code code = extend(&r, client, first, size, &err);
    if (code != SHUNT_CODE_OK) {
        refuse_publish(client, first, code, &err);
        return size;
    }
    if (!is_single) {
        extend_with_rest(&r, client, bytes);
    }
    if (r.rows.insert->count == 0) {
        finish(peer, &(shunt_reply_status){.code = SHUNT_CODE_OK});
    } else if ((code = shunt_intake_insert(service->intake, r.rows.insert, &peer->ticket, &err)) == SHUNT_CODE_OK) {
        peer->busy = true;
    } else {
        client->answers.len = client->unreleased.len = 0;
        if (r.packets > 1) {
            client->singles = r.packets;
            return serve_run(client, first, size, bytes);
        }
        refuse_publish(client, first, code, &err);
        return size;
    }
    service->publishes += r.publishes;
    return r.bytes;
}

/* ---- The protocol ---- */

static size_t size_limit(const shunt_peer *peer)
{
    return shunt_peer_has_login(peer) ? SHUNT_MAX_MQTT_PACKET_BYTES : SHUNT_SMALL_FRAME_BYTES;
}

static size_t frame_bytes(const shunt_peer *peer, shunt_str start)
{
    size_t size = shunt_mqtt_packet_size(start);
    return size <= size_limit(peer) ? size : 0;
}

static void refuse_filters(mqtt_client *client, const shunt_mqtt_packet *packet)
{
    bool subscribes = packet->type == SHUNT_MQTT_SUBSCRIBE;
    shunt_mqtt_answer answer = {subscribes ? SHUNT_MQTT_SUBACK : SHUNT_MQTT_UNSUBACK, packet->id,
                                subscribes ? SHUNT_MQTT_NOT_OFFERED : SHUNT_MQTT_NO_SUBSCRIPTION, packet->filters,
                                SHUNT_STR("shunt only takes publishes: it is not a broker")};
    shunt_mqtt_write(&client->peer.out, &client->terms, &answer);
}

static size_t serve(shunt_peer *peer, shunt_str bytes)
{
    mqtt_client *client = (mqtt_client *)peer;
    if (!shunt_peer_has_login(peer) && bytes.ptr[0] != SHUNT_MQTT_CONNECT << 4) {
        peer->fault = bytes.ptr[0] == '\x16' ? "it speaks TLS, and this listener does not" : "it does not speak MQTT";
        return bytes.len;
    }
    shunt_error err;
    size_t size = shunt_mqtt_packet_size(bytes);
    if (size > size_limit(peer)) {
        shunt_error_set(&err, SHUNT_ERR_TOO_BIG, "its packet is larger than the limit of %zu bytes", size_limit(peer));
        leave(client, SHUNT_MQTT_TOO_LARGE, shunt_str_of(err.message));
        return bytes.len;
    }
    if (size == 0 || size > bytes.len) {
        return 0;
    }
    shunt_mqtt_packet packet;
    shunt_mqtt_reason reason = shunt_mqtt_read((shunt_str){bytes.ptr, size}, &client->terms, &packet, &err);
    if (reason != SHUNT_MQTT_SUCCESS) {
        leave(client, reason, shunt_str_of(err.message));
    } else if (joins_runs(&packet)) {
        return serve_run(client, &packet, size, bytes);
    } else if (packet.type == SHUNT_MQTT_CONNECT) {
        connect_client(client, &packet);
    } else if (packet.type == SHUNT_MQTT_DISCONNECT) {
        peer->fault = "";
    } else {
        refuse_filters(client, &packet);
    }
    return peer->awaits_hash ? 0 : size;
}

/* A client whose pings went unanswered would give up, and send all again over a new connection. */
static size_t answer_pings(shunt_peer *peer, char *bytes, size_t len)
{
    size_t kept = 0, at = 0;
    for (size_t size; (size = shunt_mqtt_packet_size((shunt_str){bytes + at, len - at})) > 0 && size <= len - at;
         at += size) {
        if ((uint8_t)bytes[at] >> 4 == SHUNT_MQTT_PINGREQ) {
            shunt_mqtt_write(&peer->out, &((mqtt_client *)peer)->terms,
                             &(shunt_mqtt_answer){.type = SHUNT_MQTT_PINGRESP});
        } else {
            memmove(bytes + kept, bytes + at, size);
            kept += size;
        }
    }
    memmove(bytes + kept, bytes + at, len - at);
    return kept + len - at;
}

static void fini(shunt_peer *peer)
{
    mqtt_client *client = (mqtt_client *)peer;
    shunt_buf_fini(&client->name);
    shunt_buf_fini(&client->answers);
    shunt_buf_fini(&client->unreleased);
}

const shunt_protocol shunt_mqtt_protocol = {sizeof(mqtt_client), frame_bytes, serve, finish, fini, answer_pings};
