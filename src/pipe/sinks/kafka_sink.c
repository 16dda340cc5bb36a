/* kafka-sink: one message for each row, keyed by its device, through an idempotent producer.
 *
 * A report comes once every message has its delivery report. Messages never time out and the producer stops rather
 * than leave a gap, so a partition only ever holds a prefix of what was written. After a failure the pipe starts a new
 * producer from the last report: a consumer may see a row again, but never before one that was written earlier. */
#include <librdkafka/rdkafka.h>
#include <poll.h>
#include <stdio.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "pipe/model/change.h"
#include "pipe/sinks/row_json.h"
#include "pipe/sinks/secrets.h"
#include "pipe/sinks/sink.h"

enum { POLL_MS = 50, METADATA_MS = 3000 };

typedef struct kafka_sink {
    shunt_sink base;
    const char *servers, *topic_name;
    rd_kafka_t *producer;
    rd_kafka_topic_t *topic;
    uint64_t pending; /* messages without a report */
    int64_t progress_ms;
    rd_kafka_resp_err_t refusal; /* the first report that was not a success */
    bool all_down;
    char trouble[400]; /* the latest that the client has met, and is retrying */
    shunt_row_printer printer;
    shunt_buf message;
} kafka_sink;

static const struct {
    const char *name, *value;
    bool fixed; /* delivery and order depend on it */
} settings[] = {
    {"enable.idempotence", "true", true},
    {"enable.gapless.guarantee", "true", true},
    {"delivery.report.only.error", "false", true},
    {"acks", "all", true},
    {"request.required.acks", "all", true},
    {"message.timeout.ms", "0", true},
    {"delivery.timeout.ms", "0", true},
    {"transactional.id", NULL, true},
    {"client.id", "shunt", false},
    {"partitioner", "murmur2_random", false}, /* as Java's producer */
    {"queue.buffering.max.kbytes", "4096", false},
    {"queue.buffering.max.messages", "16384", false},
    {"socket.keepalive.enable", "true", false},
    {"socket.nagle.disable", "true", false},
    {"ssl.endpoint.identification.algorithm", "https", false},
    {"log_level", "0", false},
};

/* Settings that load code, run a command, open a listener or write to the log. */
static const char *const operators_only[] = {"plugin.", "sasl.kerberos.", "ssl.engine.", "ssl.providers",
                                             "test.",   "internal.",      "debug",       "log"};

static void on_report(rd_kafka_t *producer, const rd_kafka_message_t *message, void *context)
{
    (void)producer;
    kafka_sink *sink = context;
    sink->pending--;
    sink->progress_ms = -1;
    sink->refusal = sink->refusal != RD_KAFKA_RESP_ERR_NO_ERROR ? sink->refusal : message->err;
}

static void on_error(rd_kafka_t *producer, int code, const char *reason, void *context)
{
    (void)producer;
    kafka_sink *sink = context;
    sink->all_down |= code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || sink->trouble[0] == '\0') {
        snprintf(sink->trouble, sizeof sink->trouble, "%s", reason);
    }
}

static void on_log(const rd_kafka_t *producer, int level, const char *facility, const char *line)
{
    (void)producer;
    (void)level;
    shunt_log(SHUNT_LOG_INFO, "kafka-sink: %s %s", facility, line);
}

static shunt_status pass_through(const kafka_sink *sink, rd_kafka_conf_t *conf, const char *name, const char *value,
                                 shunt_error *err)
{
    shunt_str plain = shunt_str_of(name);
    shunt_str_strip_prefix(&plain, "topic."); /* which the client allows before a topic's settings */
    for (size_t i = 0; i < SHUNT_COUNT(settings); i++) {
        if (settings[i].fixed && shunt_str_is(plain, settings[i].name) &&
            (settings[i].value == NULL || strcmp(value, settings[i].value) != 0)) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "'kafka.%s' cannot be changed: delivery in order depends on it",
                              name);
        }
    }
    for (size_t i = 0; i < SHUNT_COUNT(operators_only) && !sink->base.context.trusted; i++) {
        if (shunt_str_strip_prefix(&plain, operators_only[i])) {
            return shunt_fail(err, SHUNT_ERR_DENIED, "'kafka.%s' may be given only with -e or in the settings file",
                              name);
        }
    }
    char cause[256];
    if (rd_kafka_conf_set(conf, name, value, cause, sizeof cause) != RD_KAFKA_CONF_OK) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'kafka.%s': %s", name, cause);
    }
    return SHUNT_OK;
}

static shunt_status configure(kafka_sink *sink, rd_kafka_conf_t *conf, shunt_error *err)
{
    char cause[256];
    bool set = rd_kafka_conf_set(conf, "bootstrap.servers", sink->servers, cause, sizeof cause) == RD_KAFKA_CONF_OK;
    for (size_t i = 0; i < SHUNT_COUNT(settings) && set; i++) {
        set = settings[i].value == NULL ||
              rd_kafka_conf_set(conf, settings[i].name, settings[i].value, cause, sizeof cause) == RD_KAFKA_CONF_OK;
    }
    shunt_status status = set ? SHUNT_OK : shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "librdkafka: %s", cause);
    const shunt_attributes *attributes = sink->base.context.attributes;
    for (size_t i = 0; i < attributes->count && status == SHUNT_OK; i++) {
        shunt_str name = shunt_attribute_below(&attributes->items[i], "kafka.");
        status = name.ptr != NULL ? pass_through(sink, conf, name.ptr, attributes->items[i].value.ptr, err) : SHUNT_OK;
    }
    rd_kafka_conf_set_opaque(conf, sink);
    rd_kafka_conf_set_dr_msg_cb(conf, on_report);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_log_cb(conf, on_log);
    return status;
}

static shunt_status kafka_init(shunt_sink *base, shunt_error *err)
{
    kafka_sink *sink = (kafka_sink *)base;
    shunt_str servers = shunt_attributes_get(base->context.attributes, "bootstrap-servers");
    shunt_str topic = shunt_attributes_get(base->context.attributes, "topic");
    if (servers.len == 0 || topic.len == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "kafka-sink needs 'sink.bootstrap-servers', such as '10.0.0.1:9092', and 'sink.topic'");
    }
    if (topic.len > SHUNT_MAX_TOPIC_BYTES ||
        strspn(topic.ptr, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-") != topic.len) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "'sink.topic' may have up to %d letters, digits, '.', '_' and '-', and '%.*s' does not fit",
                          SHUNT_MAX_TOPIC_BYTES, SHUNT_STR_ARG(topic));
    }
    sink->servers = servers.ptr;
    sink->topic_name = topic.ptr;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    shunt_status status = configure(sink, conf, err);
    rd_kafka_conf_destroy(conf);
    return status;
}

/* Up to 2.6.0 the client repeats its nonce in a SCRAM login, which newer brokers refuse as they would a wrong password.
 */
static const char *scram_advice(const kafka_sink *sink)
{
    shunt_str mechanism =
        shunt_attributes_get(sink->base.context.attributes, "kafka.sasl.mechanism|kafka.sasl.mechanisms");
    return rd_kafka_version() < 0x02060100 && shunt_is_one_of(mechanism, "SCRAM-SHA-256|SCRAM-SHA-512")
               ? " This machine's librdkafka is older than 2.6.1, so Kafka 4 refuses its SCRAM login whatever the "
                 "password. Use PLAIN over TLS, or a newer librdkafka."
               : "";
}

/* The client checks some settings against each other only when a producer is made. One without brokers stays idle. */
static shunt_status kafka_vet(shunt_sink *base, shunt_buf *notes, shunt_error *err)
{
    static const char *const combined[] = {"retries",
                                           "message.send.max.retries",
                                           "max.in.flight",
                                           "max.in.flight.requests.per.connection",
                                           "queuing.strategy",
                                           "topic.queuing.strategy",
                                           "queue.buffering.backpressure.threshold"};
    const shunt_attributes *attributes = base->context.attributes;
    if (shunt_str_is_nocase(shunt_attributes_get(attributes, "kafka.partitioner|kafka.topic.partitioner"), "random")) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "'kafka.partitioner' cannot be random: a device's rows would lose their order");
    }
    if (shunt_sink_vet_secrets(base, "kafka.sasl.password", err) != SHUNT_OK) {
        return err->status;
    }
    char cause[256], key[64];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    bool is_set = rd_kafka_conf_set(conf, "enable.idempotence", "true", cause, sizeof cause) == RD_KAFKA_CONF_OK &&
                  rd_kafka_conf_set(conf, "log_level", "0", cause, sizeof cause) == RD_KAFKA_CONF_OK;
    for (size_t i = 0; i < SHUNT_COUNT(combined) && is_set; i++) {
        snprintf(key, sizeof key, "kafka.%s", combined[i]);
        const char *value = shunt_attributes_get(attributes, key).ptr;
        is_set = value == NULL || rd_kafka_conf_set(conf, combined[i], value, cause, sizeof cause) == RD_KAFKA_CONF_OK;
    }
    rd_kafka_t *producer = is_set ? rd_kafka_new(RD_KAFKA_PRODUCER, conf, cause, sizeof cause) : NULL;
    if (producer == NULL) {
        rd_kafka_conf_destroy(conf);
        return shunt_fail(err, SHUNT_ERR_INVALID, "the 'kafka.' settings do not allow delivery in order: %s", cause);
    }
    rd_kafka_destroy(producer);
    const char *advice = scram_advice((kafka_sink *)base);
    shunt_buf_puts(notes, advice + (notes->len == 0 && *advice != '\0'));
    return SHUNT_OK;
}

static shunt_status fail(const kafka_sink *sink, const char *cause, const char *advice, shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "Kafka at %.100s, topic %s: %s%s", sink->servers, sink->topic_name,
                      cause, advice);
}

static shunt_status check_producer(kafka_sink *sink, shunt_error *err)
{
    char cause[300];
    bool fatal = rd_kafka_fatal_error(sink->producer, cause, sizeof cause) != RD_KAFKA_RESP_ERR_NO_ERROR;
    if (fatal || sink->refusal != RD_KAFKA_RESP_ERR_NO_ERROR) {
        const char *why = fatal ? cause : rd_kafka_err2str(sink->refusal);
        bool size = strstr(why, rd_kafka_err2str(RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)) != NULL;
        return fail(sink, why, size ? "; set 'sink.kafka.message.max.bytes' below the topic's limit" : "", err);
    }
    if (poll(&(struct pollfd){.fd = sink->base.context.cancel_fd, .events = POLLIN}, 1, 0) > 0) {
        return fail(sink, "cancelled", "", err);
    }
    if (sink->all_down) {
        bool is_login = strcasestr(sink->trouble, "authentication") != NULL;
        sink->trouble[is_login ? 200 : sizeof sink->trouble - 1] = '\0';
        return fail(sink, sink->trouble, is_login ? scram_advice(sink) : "", err);
    }
    int64_t now = shunt_clock_steady_ms();
    sink->progress_ms = sink->progress_ms < 0 ? now : sink->progress_ms;
    if (now - sink->progress_ms > SHUNT_KAFKA_PATIENCE_MS) {
        return fail(sink, "no answer for a minute. ", sink->trouble, err);
    }
    return SHUNT_OK;
}

static void kafka_close(shunt_sink *base)
{
    kafka_sink *sink = (kafka_sink *)base;
    if (sink->topic != NULL) {
        rd_kafka_purge(sink->producer, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(sink->producer, 0);
        rd_kafka_topic_destroy(sink->topic);
    }
    if (sink->producer != NULL) {
        rd_kafka_destroy(sink->producer);
    }
    shunt_row_printer_fini(&sink->printer);
    shunt_buf_fini(&sink->message);
    *sink = (kafka_sink){.base = sink->base, .servers = sink->servers, .topic_name = sink->topic_name};
}

/* Waits for the cluster's first answer, so that a wrong address, certificate or password shows before any row does. */
static shunt_status greet(kafka_sink *sink, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    sink->progress_ms = -1;
    while (status == SHUNT_OK && rd_kafka_controllerid(sink->producer, POLL_MS) < 0) {
        rd_kafka_poll(sink->producer, 1);
        status = check_producer(sink, err);
    }
    return status;
}

static shunt_status set_password(kafka_sink *sink, rd_kafka_conf_t *conf, shunt_error *err)
{
    shunt_buf password = {0};
    shunt_status status = shunt_sink_read_password(&sink->base, &password, err);
    if (status == SHUNT_OK && password.len > 0) {
        status = pass_through(sink, conf, "sasl.password", shunt_buf_str(&password).ptr, err);
    }
    shunt_buf_fini(&password);
    return status;
}

static shunt_status kafka_open(shunt_sink *base, shunt_error *err)
{
    kafka_sink *sink = (kafka_sink *)base;
    char cause[400];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    shunt_status status = configure(sink, conf, err) == SHUNT_OK ? set_password(sink, conf, err) : err->status;
    if (status == SHUNT_OK && (sink->producer = rd_kafka_new(RD_KAFKA_PRODUCER, conf, cause, sizeof cause)) == NULL) {
        status = fail(sink, cause, "", err);
    }
    if (status != SHUNT_OK) {
        rd_kafka_conf_destroy(conf);
        return status;
    }
    sink->topic = rd_kafka_topic_new(sink->producer, sink->topic_name, NULL);
    status = sink->topic != NULL ? greet(sink, err) : fail(sink, rd_kafka_err2str(rd_kafka_last_error()), "", err);
    if (status != SHUNT_OK) {
        kafka_close(base);
    }
    return status;
}

/* With nothing pending. Brokers close idle connections, so losing them all is a failure only if a new one fails too. */
static shunt_status kafka_check(shunt_sink *base, shunt_error *err)
{
    kafka_sink *sink = (kafka_sink *)base;
    rd_kafka_poll(sink->producer, 0);
    if (sink->pending > 0) {
        return check_producer(sink, err);
    }
    sink->progress_ms = -1;
    if (!sink->all_down) {
        return SHUNT_OK;
    }
    kafka_close(base);
    return kafka_open(base, err);
}

static shunt_status reject_row(kafka_sink *sink, shunt_error *err)
{
    const shunt_rows *rows = &sink->printer.rows;
    shunt_part part = shunt_part_whole(rows->entry);
    part.first_row = rows->next - 1;
    part.end_row = rows->next;
    shunt_entry row;
    shunt_insert *left_out = &sink->base.left_out;
    sink->base.why_left_out = (shunt_reply_status){
        .code = SHUNT_CODE_BAD_PARAMETER,
        .message = SHUNT_STR("the row is larger than 'kafka.message.max.bytes' or 'kafka.queue.buffering.max.kbytes'")};
    return shunt_entry_select(rows->entry, &part, &left_out->arena, &row) && shunt_insert_add(left_out, &row)
               ? SHUNT_OK
               : shunt_fail_memory(err);
}

static shunt_status produce(kafka_sink *sink, int32_t partition, shunt_str key, shunt_error *err)
{
    if (shunt_sink_pace(&sink->base, key.len + sink->message.len, err) != SHUNT_OK) {
        return SHUNT_ERR_UNAVAILABLE;
    }
    while (rd_kafka_produce(sink->topic, partition, RD_KAFKA_MSG_F_COPY, sink->message.data, sink->message.len, key.ptr,
                            key.len, NULL) != 0) {
        rd_kafka_resp_err_t code = rd_kafka_last_error();
        bool full = code == RD_KAFKA_RESP_ERR__QUEUE_FULL;
        if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || (full && sink->pending == 0)) {
            return sink->printer.rows.entry != NULL ? reject_row(sink, err)
                                                    : fail(sink, "a deletion is larger than a message may be", "", err);
        }
        rd_kafka_poll(sink->producer, full ? POLL_MS : 0);
        if (check_producer(sink, err) != SHUNT_OK) {
            return err->status;
        }
        if (!full) {
            return fail(sink, rd_kafka_err2str(code), "", err);
        }
    }
    sink->pending++;
    return SHUNT_OK;
}

/* A deletion goes where its device's rows go. One that names several devices goes to every partition. */
static shunt_status produce_deletion(kafka_sink *sink, const shunt_sink_call *call, shunt_error *err)
{
    shunt_str device = call->entries[0].device;
    sink->printer.rows.entry = NULL;
    shunt_buf_clear(&sink->message);
    shunt_buf_append(&sink->message, call->statement.ptr, call->statement.len);
    if (sink->message.failed) {
        return shunt_fail_memory(err);
    }
    if (!shunt_path_is_wild(device)) {
        return produce(sink, RD_KAFKA_PARTITION_UA, device, err);
    }
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_resp_err_t code = rd_kafka_metadata(sink->producer, 0, sink->topic, &metadata, METADATA_MS);
    int partitions =
        code == RD_KAFKA_RESP_ERR_NO_ERROR && metadata->topic_cnt == 1 ? metadata->topics[0].partition_cnt : 0;
    if (metadata != NULL) {
        rd_kafka_metadata_destroy(metadata);
    }
    for (int32_t partition = 0; partition < partitions; partition++) {
        if (produce(sink, partition, (shunt_str){0}, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return partitions > 0 ? SHUNT_OK : fail(sink, "the topic's partitions are not known", "", err);
}

static shunt_status kafka_send(shunt_sink *base, const shunt_sink_call *call, shunt_error *err)
{
    kafka_sink *sink = (kafka_sink *)base;
    shunt_status status = sink->pending == 0 ? kafka_check(base, err) : SHUNT_OK;
    if (status == SHUNT_OK && call->statement.ptr != NULL) {
        return produce_deletion(sink, call, err);
    }
    for (size_t i = 0; i < call->count && status == SHUNT_OK; i++) {
        if (!shunt_row_printer_open(&sink->printer, &call->entries[i])) {
            return shunt_fail_memory(err);
        }
        while (status == SHUNT_OK && shunt_rows_next(&sink->printer.rows)) {
            sink->message.len = 0;
            if (shunt_row_print(&sink->printer, &sink->message)) {
                shunt_buf_u8(&sink->message, '}');
                status = sink->message.failed ? shunt_fail_memory(err)
                                              : produce(sink, RD_KAFKA_PARTITION_UA, call->entries[i].device, err);
            }
        }
    }
    return status;
}

static shunt_status kafka_report(shunt_sink *base, const shunt_sink_call *call, shunt_reply_status *answer,
                                 shunt_error *err)
{
    (void)call;
    *answer = (shunt_reply_status){.code = SHUNT_CODE_OK};
    kafka_sink *sink = (kafka_sink *)base;
    shunt_status status = SHUNT_OK;
    while (status == SHUNT_OK && (sink->pending > 0 || sink->refusal != RD_KAFKA_RESP_ERR_NO_ERROR)) {
        rd_kafka_flush(sink->producer, POLL_MS);
        bool delivered = sink->pending == 0 && sink->refusal == RD_KAFKA_RESP_ERR_NO_ERROR;
        status = delivered ? SHUNT_OK : check_producer(sink, err);
    }
    return status;
}

const shunt_sink_type shunt_kafka_sink = {
    .names = "kafka-sink",
    .keys = {.honoured = "bootstrap-servers|topic|password-file|" SHUNT_BATCH_KEYS, .prefix = "kafka."},
    .size = sizeof(kafka_sink),
    .init = kafka_init,
    .vet = kafka_vet,
    .open = kafka_open,
    .send = kafka_send,
    .report = kafka_report,
    .check = kafka_check,
    .close = kafka_close,
};
