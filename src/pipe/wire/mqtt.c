#include "pipe/wire/mqtt.h"

#include "pipe/limits.h"

enum { MAX_LENGTH_BYTES = 4, MAX_REASON_BYTES = 1024 };

/* The properties that matter here. */
enum {
    SESSION_EXPIRY = 0x11,
    ASSIGNED_CLIENT = 0x12,
    AUTHENTICATION_METHOD = 0x15,
    WANTS_PROBLEMS = 0x17,
    REASON_STRING = 0x1f,
    TOPIC_ALIAS = 0x23,
    MAX_PACKET = 0x27,
    PROPERTIES = 0x2b
};

#define refuse(err, reason, ...) (shunt_error_set((err), SHUNT_ERR_INVALID, __VA_ARGS__), (reason))

/* ---- Reading ---- */

static uint16_t read_u16(shunt_reader *in)
{
    unsigned high = shunt_reader_u8(in);
    return (uint16_t)(high << 8 | shunt_reader_u8(in));
}

static shunt_str read_string(shunt_reader *in)
{
    return shunt_reader_take(in, read_u16(in));
}

static size_t read_length(shunt_reader *in)
{
    const char *start = in->at;
    uint64_t length = shunt_reader_varint(in);
    if (in->at - start > MAX_LENGTH_BYTES) {
        shunt_reader_fail(in);
    }
    return in->failed ? 0 : (size_t)length;
}

size_t shunt_mqtt_packet_size(shunt_str start)
{
    shunt_reader in = shunt_reader_over(start);
    shunt_reader_u8(&in);
    size_t length = read_length(&in);
    if (in.failed) {
        return start.len > MAX_LENGTH_BYTES ? SIZE_MAX : 0;
    }
    return start.len - in.left + length;
}

typedef struct properties {
    uint64_t given; /* a bit for each */
    uint32_t session_expiry_s, max_packet_bytes, wants_problems;
} properties;

/* Returns a number's value, and steps over anything else. */
static uint32_t read_property(shunt_reader *in, unsigned id)
{
    enum { UNKNOWN, BYTE, SHORT, LONG, LENGTH, STRING, PAIR };
    static const uint8_t forms[PROPERTIES] = {
        [0x01] = BYTE,  [0x02] = LONG,   [0x03] = STRING, [0x08] = STRING, [0x09] = STRING, [0x0b] = LENGTH,
        [0x11] = LONG,  [0x15] = STRING, [0x16] = STRING, [0x17] = BYTE,   [0x18] = LONG,   [0x19] = BYTE,
        [0x21] = SHORT, [0x22] = SHORT,  [0x23] = SHORT,  [0x26] = PAIR,   [0x27] = LONG};
    switch (id < PROPERTIES ? forms[id] : UNKNOWN) {
    case BYTE:
        return shunt_reader_u8(in);
    case SHORT:
        return read_u16(in);
    case LONG:
        return shunt_reader_be32(in);
    case LENGTH:
        return (uint32_t)read_length(in);
    case PAIR:
        read_string(in);
        read_string(in);
        return 0;
    case STRING:
        read_string(in);
        return 0;
    default:
        shunt_reader_fail(in);
        return 0;
    }
}

static properties read_properties(shunt_reader *in, const shunt_mqtt_terms *terms)
{
    properties found = {.wants_problems = 1};
    shunt_reader list = shunt_reader_over(shunt_reader_take(in, terms->level == 5 ? read_length(in) : 0));
    while (list.left > 0) {
        unsigned id = shunt_reader_u8(&list);
        uint32_t value = read_property(&list, id);
        found.given |= list.failed ? 0 : UINT64_C(1) << id;
        found.session_expiry_s = id == SESSION_EXPIRY ? value : found.session_expiry_s;
        found.max_packet_bytes = id == MAX_PACKET ? value : found.max_packet_bytes;
        found.wants_problems = id == WANTS_PROBLEMS ? value : found.wants_problems;
    }
    if (list.failed) {
        shunt_reader_fail(in);
    }
    return found;
}

static shunt_mqtt_reason read_connect(shunt_reader *in, shunt_mqtt_terms *terms, shunt_mqtt_packet *packet,
                                      shunt_error *err)
{
    enum { RESERVED = 1, HAS_WILL = 4, HAS_PASSWORD = 64, HAS_USER = 128, IS_BRIDGE = 128 };
    shunt_str name = read_string(in);
    uint8_t level = shunt_reader_u8(in) & (IS_BRIDGE - 1); /* Mosquitto's bridges set the top bit */
    if (!shunt_str_is(name, "MQTT") && !shunt_str_is(name, "MQIsdp")) {
        return refuse(err, SHUNT_MQTT_MALFORMED, "it does not speak MQTT");
    }
    terms->level = SHUNT_MIN(SHUNT_MAX(level, 3), 5);
    if (level != terms->level) {
        return refuse(err, SHUNT_MQTT_BAD_VERSION, "it speaks level %u of MQTT, and not 3.1, 3.1.1 or 5", level);
    }
    unsigned flags = shunt_reader_u8(in);
    terms->keep_alive_s = read_u16(in);
    properties found = read_properties(in, terms);
    terms->wants_session = found.session_expiry_s > 0;
    terms->wants_no_reasons = found.wants_problems == 0;
    terms->max_packet_bytes = found.max_packet_bytes;
    packet->client = read_string(in);
    if (flags & HAS_WILL) {
        read_properties(in, terms);
        read_string(in);
        read_string(in);
    }
    packet->user = flags & HAS_USER ? read_string(in) : (shunt_str){0};
    packet->password = flags & HAS_PASSWORD ? read_string(in) : (shunt_str){0};
    if (flags & RESERVED || in->left > 0) {
        shunt_reader_fail(in);
    }
    return found.given >> AUTHENTICATION_METHOD & 1
               ? refuse(err, SHUNT_MQTT_BAD_METHOD, "it must log in with a user name and a password, not with a method")
               : SHUNT_MQTT_SUCCESS;
}

static shunt_mqtt_reason read_publish(shunt_reader *in, const shunt_mqtt_terms *terms, shunt_mqtt_packet *packet,
                                      shunt_error *err)
{
    packet->topic = read_string(in);
    packet->id = packet->qos > 0 ? read_u16(in) : 0;
    properties found = read_properties(in, terms);
    packet->payload = shunt_reader_take(in, in->left);
    if (packet->qos > 2 || (packet->qos > 0 && packet->id == 0)) {
        shunt_reader_fail(in);
    }
    return found.given >> TOPIC_ALIAS & 1
               ? refuse(err, SHUNT_MQTT_BAD_ALIAS, "it uses a topic alias, and was offered none")
               : SHUNT_MQTT_SUCCESS;
}

static void read_filters(shunt_reader *in, const shunt_mqtt_terms *terms, shunt_mqtt_packet *packet)
{
    packet->id = read_u16(in);
    read_properties(in, terms);
    do {
        read_string(in);
        shunt_reader_take(in, packet->type == SHUNT_MQTT_SUBSCRIBE);
        packet->filters++;
    } while (in->left > 0);
}

shunt_mqtt_reason shunt_mqtt_read(shunt_str bytes, shunt_mqtt_terms *terms, shunt_mqtt_packet *packet, shunt_error *err)
{
    shunt_reader in = shunt_reader_over(bytes);
    unsigned first = shunt_reader_u8(&in);
    read_length(&in);
    *packet = (shunt_mqtt_packet){.type = first >> 4, .qos = first >> 1 & 3};
    if ((packet->type == SHUNT_MQTT_CONNECT) != (terms->level == 0)) {
        return refuse(err, SHUNT_MQTT_PROTOCOL_ERROR, "a CONNECT must come first, and only once");
    }
    shunt_mqtt_reason reason = SHUNT_MQTT_SUCCESS;
    switch (packet->type) {
    case SHUNT_MQTT_CONNECT:
        reason = read_connect(&in, terms, packet, err);
        break;
    case SHUNT_MQTT_PUBLISH:
        reason = read_publish(&in, terms, packet, err);
        break;
    case SHUNT_MQTT_PUBREL:
        packet->id = read_u16(&in);
        break;
    case SHUNT_MQTT_SUBSCRIBE:
    case SHUNT_MQTT_UNSUBSCRIBE:
        read_filters(&in, terms, packet);
        break;
    case SHUNT_MQTT_PINGREQ:
    case SHUNT_MQTT_DISCONNECT:
        break;
    default:
        return refuse(err, SHUNT_MQTT_PROTOCOL_ERROR, "a publisher cannot send a packet of type %u", packet->type);
    }
    if (reason == SHUNT_MQTT_SUCCESS && in.failed) {
        return refuse(err, SHUNT_MQTT_MALFORMED, "its packet of type %u and %zu bytes is malformed", packet->type,
                      bytes.len);
    }
    return reason;
}

/* ---- Writing ---- */

static void put_u16(shunt_buf *out, size_t value)
{
    shunt_buf_put(out, (uint8_t[]){(uint8_t)(value >> 8), (uint8_t)value}, 2);
}

/* Puts the length of all from `start` on before it. */
static void insert_length(shunt_buf *out, size_t start)
{
    uint8_t digits[MAX_LENGTH_BYTES];
    size_t count = 0, len = out->len - start;
    for (size_t left = len; count == 0 || left > 0; left >>= 7) {
        digits[count++] = (uint8_t)((left & 0x7f) | (left > 0x7f ? 0x80 : 0));
    }
    shunt_buf_put(out, digits, count);
    if (!out->failed) {
        memmove(out->data + start + count, out->data + start, len);
        memcpy(out->data + start, digits, count);
    }
}

/* A cause may quote any bytes, and a client must close the connection over text that is not clean UTF-8. */
static void put_text(shunt_buf *out, unsigned property, shunt_str text, size_t room)
{
    char clean[MAX_REASON_BYTES + 4];
    size_t len = 0;
    for (size_t at = 0; at < text.len && len + 4 <= SHUNT_MIN(room, MAX_REASON_BYTES);) {
        uint32_t c = shunt_utf8_next(text, &at);
        bool is_barred = c < ' ' || (c >= 0x7f && c <= 0x9f) || (c >= 0xfdd0 && c <= 0xfdef) ||
                         (c & 0xfffe) == 0xfffe || c == 0xfeff;
        len += shunt_utf8_encode(is_barred ? '?' : c, clean + len);
    }
    if (len > 0) {
        shunt_buf_u8(out, (uint8_t)property);
        put_u16(out, len);
        shunt_buf_put(out, clean, len);
    }
}

static void put_properties(shunt_buf *out, const shunt_mqtt_terms *terms, const shunt_mqtt_answer *answer)
{
    enum { OTHER_BYTES = 24 };
    size_t start = out->len, taken = OTHER_BYTES + answer->filters;
    size_t room =
        terms->max_packet_bytes == 0 ? SIZE_MAX : terms->max_packet_bytes - SHUNT_MIN(terms->max_packet_bytes, taken);
    if (answer->type == SHUNT_MQTT_CONNACK && answer->reason == SHUNT_MQTT_SUCCESS) {
        shunt_buf_u8(out, MAX_PACKET);
        shunt_buf_be32(out, SHUNT_MAX_MQTT_PACKET_BYTES);
        if (terms->wants_session) {
            shunt_buf_u8(out, SESSION_EXPIRY);
            shunt_buf_be32(out, 0);
        }
        put_text(out, ASSIGNED_CLIENT, answer->text, SIZE_MAX);
    } else if (!terms->wants_no_reasons || answer->type == SHUNT_MQTT_CONNACK ||
               answer->type == SHUNT_MQTT_DISCONNECT) {
        put_text(out, REASON_STRING, answer->text, room);
    }
    insert_length(out, start);
}

static void put_body(shunt_buf *out, const shunt_mqtt_terms *terms, const shunt_mqtt_answer *answer)
{
    if (answer->type != SHUNT_MQTT_DISCONNECT && answer->type != SHUNT_MQTT_CONNACK) {
        put_u16(out, answer->id);
    }
    if (answer->filters == 0) {
        shunt_buf_put(out, "", answer->type == SHUNT_MQTT_CONNACK); /* no session is ever present */
        shunt_buf_u8(out, (uint8_t)answer->reason);
    }
    put_properties(out, terms, answer);
    for (uint32_t i = 0; i < answer->filters; i++) {
        shunt_buf_u8(out, (uint8_t)answer->reason);
    }
}

/* The return code of an earlier version's CONNACK, or -1 if the connection is just closed. */
static int return_code(shunt_mqtt_reason reason)
{
    switch (reason) {
    case SHUNT_MQTT_SUCCESS:
        return 0;
    case SHUNT_MQTT_BAD_VERSION:
        return 1;
    case SHUNT_MQTT_BAD_LOGIN:
        return 4;
    case SHUNT_MQTT_NOT_AUTHORIZED:
        return 5;
    default:
        return -1;
    }
}

static void put_earlier_body(shunt_buf *out, const shunt_mqtt_answer *answer)
{
    put_u16(out, answer->type == SHUNT_MQTT_CONNACK ? (size_t)return_code(answer->reason) : answer->id);
    for (uint32_t i = 0; answer->type == SHUNT_MQTT_SUBACK && i < answer->filters; i++) {
        shunt_buf_u8(out, SHUNT_MQTT_FAILED);
    }
}

void shunt_mqtt_write(shunt_buf *out, const shunt_mqtt_terms *terms, const shunt_mqtt_answer *answer)
{
    shunt_mqtt_type type = answer->type;
    if (terms->level < 5 &&
        (type == SHUNT_MQTT_DISCONNECT || (type == SHUNT_MQTT_CONNACK && return_code(answer->reason) < 0))) {
        return;
    }
    shunt_buf_u8(out, (uint8_t)(type << 4));
    if (type == SHUNT_MQTT_PINGRESP) {
        shunt_buf_u8(out, 0);
    } else if (type >= SHUNT_MQTT_PUBACK && type <= SHUNT_MQTT_PUBCOMP && answer->reason == SHUNT_MQTT_SUCCESS) {
        shunt_buf_u8(out, 2);
        put_u16(out, answer->id);
    } else {
        size_t start = out->len;
        terms->level == 5 ? put_body(out, terms, answer) : put_earlier_body(out, answer);
        insert_length(out, start);
    }
}
