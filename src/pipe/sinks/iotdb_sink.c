/* iotdb-thrift-sink: forwards with ordinary insert calls over one connection, and a second for the table model. The
 * target serves a connection's calls in order, so every device keeps its order however many are in flight. */
#include <string.h>

#include "common/base/clock.h"
#include "common/base/random.h"
#include "pipe/journal/checksum.h"
#include "pipe/sinks/iotdb_queries.h"
#include "pipe/sinks/iotdb_shape.h"
#include "pipe/sinks/iotdb_tables.h"
#include "pipe/sinks/secrets.h"
#include "pipe/wire/requests.h"

#define TLS_NAMES "iotdb-thrift-ssl-sink|iotdb-thrift-ssl-connector"

enum {
    DEFAULT_PORT = 6667,
    TIMEOUT_MS = 60000,
    RESEND_BYTES = 32 << 20,
    RESEND_SECONDS = 300,
    IN_FLIGHT_BYTES = 48 << 20
};

enum { COMPRESSED_ROWS = 8, DEFAULT_LEVEL = 3, MAX_LEVEL = 22, PLAIN_MS = 600000 };

typedef struct iotdb_sink {
    shunt_sink base;
    shunt_endpoint nodes[SHUNT_MAX_TARGET_NODES];
    size_t node_count, next_node;
    bool prefers_first;
    shunt_login login;
    shunt_session session;
    shunt_iotdb_tables tables; /* opened when it is first needed */
    shunt_iotdb_shape shape;
    shunt_buf survey;

    /* A target that cannot read compressed tablets shows it by failing the first. */
    int64_t level, plain_until_ms;
    uint64_t sent, reported, first_compressed; /* calls on this connection, counted from 1 */
} iotdb_sink;

static shunt_status read_nodes(iotdb_sink *sink, const shunt_attributes *attributes, shunt_error *err)
{
    shunt_str host = shunt_attributes_get(attributes, "ip|host"), urls = shunt_attributes_get(attributes, "node-urls");
    int64_t port = DEFAULT_PORT;
    shunt_status status = shunt_attributes_int(attributes, "port", 1, UINT16_MAX, &port, err);
    if (status == SHUNT_OK && host.len > 0) {
        shunt_endpoint *node = &sink->nodes[sink->node_count++];
        bool bare_ipv6 =
            host.len < sizeof node->host && host.ptr[0] != '[' && strchr(host.ptr, ':') != strrchr(host.ptr, ':');
        if (bare_ipv6) {
            memcpy(node->host, host.ptr, host.len);
            node->port = (uint16_t)port;
        } else {
            status = shunt_endpoint_parse(host, (uint16_t)port, node, err);
        }
    }
    for (shunt_str url; status == SHUNT_OK && urls.len > 0 && shunt_str_split(&urls, ',', &url);) {
        status =
            sink->node_count == SHUNT_MAX_TARGET_NODES
                ? shunt_fail(err, SHUNT_ERR_TOO_BIG, "'node-urls' may name at most %d nodes", SHUNT_MAX_TARGET_NODES)
                : shunt_endpoint_parse(shunt_str_trim(url), (uint16_t)port, &sink->nodes[sink->node_count++], err);
    }
    sink->base.has_spares = sink->node_count > 1;
    if (status == SHUNT_OK && sink->node_count == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "iotdb-thrift-sink needs 'node-urls', such as '10.0.0.1:6667'");
    }
    return status;
}

static shunt_status read_bounds(iotdb_sink *sink, const shunt_attributes *attributes, shunt_error *err)
{
    shunt_sink *base = &sink->base;
    int64_t seconds = RESEND_SECONDS;
    base->resend.bytes = RESEND_BYTES;
    base->in_flight_bytes = IN_FLIGHT_BYTES;
    sink->shape.max_value_bytes = SHUNT_DEFAULT_MAX_VALUE_BYTES;
    bool valid = shunt_attributes_int(attributes, "resend.bytes", 0, INT64_MAX, &base->resend.bytes, err) == SHUNT_OK &&
                 shunt_attributes_int(attributes, "resend.seconds", 0, SHUNT_MAX_RESEND_S, &seconds, err) == SHUNT_OK &&
                 shunt_attributes_int(attributes, "in-flight.bytes", 0, SHUNT_MAX_IN_FLIGHT_BYTES,
                                      &base->in_flight_bytes, err) == SHUNT_OK &&
                 shunt_attributes_int(attributes, "max-value-bytes", 8, INT32_MAX, &sink->shape.max_value_bytes, err) ==
                     SHUNT_OK;
    base->realtime_first = shunt_str_is_nocase(shunt_attributes_get(attributes, "realtime-first"), "true");
    base->converts =
        !shunt_str_is_nocase(shunt_attributes_get(attributes, "exception.data.convert-on-type-mismatch"), "false");
    base->resend.ms = seconds * 1000;
    return valid ? SHUNT_OK : SHUNT_ERR_INVALID;
}

static shunt_status read_compressor(iotdb_sink *sink, const shunt_attributes *attributes, shunt_error *err)
{
    sink->level = DEFAULT_LEVEL;
    sink->base.compressed_rows = shunt_attributes_get(attributes, "compressor").len > 0 ? COMPRESSED_ROWS : 0;
    return sink->base.compressed_rows > 0
               ? shunt_attributes_int(attributes, "compressor.zstd.level", -(1 << 17), MAX_LEVEL, &sink->level, err)
               : SHUNT_OK;
}

static shunt_status iotdb_init(shunt_sink *base, shunt_error *err)
{
    iotdb_sink *sink = (iotdb_sink *)base;
    const shunt_attributes *attributes = base->context.attributes;
    shunt_str user = shunt_attributes_get(attributes, "user|username");
    shunt_str password = shunt_attributes_get(attributes, "password");
    shunt_str strategy = shunt_attributes_get(attributes, "load-balance-strategy");
    shunt_str skip = shunt_attributes_get(attributes, "skipif");
    if (strategy.ptr != NULL && !shunt_is_one_of(strategy, "round-robin|random|priority")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'load-balance-strategy' must be round-robin, random or priority");
    }
    if (skip.len > 0 && !shunt_str_is_nocase(skip, "no-privileges")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'skipif' must be no-privileges or empty");
    }
    const char *ca_file = shunt_attributes_get(attributes, "ssl.trust-store-path").ptr;
    const char *certificate_file = shunt_attributes_get(attributes, "ssl.certificate-path").ptr;
    sink->login = (shunt_login){
        .user = user.ptr != NULL ? user : SHUNT_STR("root"),
        .password = password.ptr != NULL ? password : SHUNT_STR("root"),
        .timeout_ms = TIMEOUT_MS,
        .cancel_fd = base->context.cancel_fd,
        .pacer = &base->pacer,
        .tls = ca_file != NULL || certificate_file != NULL ||
               shunt_is_one_of(shunt_attributes_get(attributes, "sink"), TLS_NAMES),
        .ca_file = ca_file,
        .certificate_file = certificate_file,
        .key_file = shunt_attributes_get(attributes, "ssl.key-path").ptr,
    };
    if ((certificate_file == NULL) != (sink->login.key_file == NULL)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'ssl.certificate-path' and 'ssl.key-path' go together");
    }
    base->skips_forbidden = skip.len > 0;
    sink->prefers_first = shunt_str_is_nocase(strategy, "priority");
    if (shunt_str_is_nocase(strategy, "random")) {
        sink->next_node = shunt_random_below(&(shunt_random){(uint64_t)shunt_clock_ns(CLOCK_REALTIME)}, UINT16_MAX);
    }
    return read_bounds(sink, attributes, err) != SHUNT_OK || read_compressor(sink, attributes, err) != SHUNT_OK
               ? SHUNT_ERR_INVALID
               : read_nodes(sink, attributes, err);
}

static shunt_status iotdb_vet(shunt_sink *base, shunt_buf *notes, shunt_error *err)
{
    const shunt_attributes *attributes = base->context.attributes;
    shunt_str compressor = shunt_attributes_get(attributes, "compressor");
    if (compressor.len > 0 && !shunt_str_is_nocase(compressor, "zstd")) {
        shunt_buf_printf(notes, "%sWhatever 'compressor' names, shunt compresses with zstd.",
                         notes->len > 0 ? " " : "");
    }
    if (shunt_str_is_nocase(shunt_attributes_get(attributes, "mark-as-pipe-request"), "true")) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED,
                          "'mark-as-pipe-request' cannot be honoured: shunt writes as an ordinary client, so the "
                          "target's pipes forward its rows");
    }
    if (!((iotdb_sink *)base)->login.tls && shunt_attributes_get(attributes, "ssl.trust-store-pwd").ptr != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "'ssl.trust-store-pwd' alone does not switch TLS on; give 'ssl.trust-store-path' too");
    }
    return shunt_sink_vet_secrets(base, "password", err);
}

/* The files are read for each connection, so a new password or certificate needs no restart. */
static shunt_status log_in(iotdb_sink *sink, shunt_session *session, const shunt_endpoint *node, shunt_error *err)
{
    shunt_login login = sink->login;
    login.is_table = session == &sink->tables.session;
    shunt_buf password = {0};
    shunt_status status = shunt_sink_read_password(&sink->base, &password, err);
    if (status == SHUNT_OK) {
        login.password = password.len > 0 ? shunt_buf_str(&password) : login.password;
        status = shunt_session_open(session, node, &login, err);
    }
    shunt_buf_fini(&password);
    return status;
}

static shunt_status open_node(iotdb_sink *sink, const shunt_endpoint *node, shunt_error *err)
{
    shunt_session *session = &sink->session;
    shunt_endpoint_text address = shunt_endpoint_format(node);
    if (log_in(sink, session, node, err) != SHUNT_OK) {
        return err->status;
    }
    if (session->precision != sink->base.context.precision) {
        shunt_session_close(session);
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s has the timestamp precision %s, and this gateway %s",
                          address.text, shunt_precision_name(session->precision),
                          shunt_precision_name(sink->base.context.precision));
    }
    sink->base.target =
        (shunt_target){session->run, shunt_crc32c(address.text, strlen(address.text)), (uint64_t)session->id};
    sink->base.round_trip_ms = session->round_trip_ms;
    sink->sent = sink->reported = sink->first_compressed = 0;
    return SHUNT_OK;
}

/* The nodes share their accounts, so a refused login is not tried on the next. */
static shunt_status iotdb_open(shunt_sink *base, shunt_error *err)
{
    iotdb_sink *sink = (iotdb_sink *)base;
    shunt_status status = SHUNT_ERR_UNAVAILABLE;
    sink->next_node = sink->prefers_first ? 0 : sink->next_node;
    for (size_t tried = 0; tried < sink->node_count && status != SHUNT_OK && status != SHUNT_ERR_DENIED; tried++) {
        status = open_node(sink, &sink->nodes[sink->next_node++ % sink->node_count], err);
    }
    return status;
}

static bool iotdb_shape(shunt_sink *base, const shunt_entry *entry, shunt_shaper shaper)
{
    return shunt_iotdb_shape_entry(&((iotdb_sink *)base)->shape, entry, shaper);
}

static shunt_status post_rows(iotdb_sink *sink, const shunt_sink_call *call, shunt_error *err)
{
    shunt_session *session = &sink->session;
    shunt_buf_clear(&session->request);
    if (sink->base.compressed_rows == 0 || call->count > 1 || call->entries->rows < sink->base.compressed_rows ||
        shunt_clock_steady_ms() < sink->plain_until_ms ||
        !shunt_request_write_compressed(&session->request, session->id, call->entries, (int)sink->level)) {
        return shunt_session_post_insert(session, call->entries, call->count, err);
    }
    sink->first_compressed = sink->first_compressed != 0 ? sink->first_compressed : sink->sent;
    return session->request.failed ? shunt_fail_memory(err)
                                   : shunt_session_post(session, shunt_buf_str(&session->request), err);
}

static shunt_status open_tables(iotdb_sink *sink, shunt_error *err)
{
    return sink->tables.session.is_open ? SHUNT_OK : log_in(sink, &sink->tables.session, &sink->session.peer, err);
}

static shunt_status post_to_table(iotdb_sink *sink, const shunt_sink_call *call, shunt_error *err)
{
    bool may_compress = sink->base.compressed_rows > 0 && shunt_clock_steady_ms() >= sink->plain_until_ms, compressed;
    if (open_tables(sink, err) != SHUNT_OK ||
        shunt_iotdb_tables_send(&sink->tables, call, may_compress ? &(int){(int)sink->level} : NULL, &compressed,
                                err) != SHUNT_OK) {
        return err->status;
    }
    sink->first_compressed = sink->first_compressed == 0 && compressed ? sink->sent : sink->first_compressed;
    return SHUNT_OK;
}

static shunt_status iotdb_send(shunt_sink *base, const shunt_sink_call *call, shunt_error *err)
{
    shunt_session *session = &((iotdb_sink *)base)->session;
    ((iotdb_sink *)base)->sent++;
    if (call->survey != NULL) {
        return shunt_iotdb_post_survey(session, call, err);
    }
    if (call->is_of_table) {
        return post_to_table((iotdb_sink *)base, call, err);
    }
    if (call->statement.ptr == NULL) {
        return post_rows((iotdb_sink *)base, call, err);
    }
    return (call->compares ? shunt_iotdb_post_comparison : shunt_session_post_statement)(session, call->statement, err);
}

static shunt_status iotdb_report(shunt_sink *base, const shunt_sink_call *call, shunt_reply_status *answer,
                                 shunt_error *err)
{
    shunt_session *session = &((iotdb_sink *)base)->session;
    iotdb_sink *sink = (iotdb_sink *)base;
    sink->reported++;
    if (call->survey != NULL) {
        return shunt_iotdb_await_survey(session, call->survey, &sink->survey, answer, err);
    }
    if (call->compares) {
        return shunt_iotdb_await_comparison(session, call->statement, answer, err);
    }
    shunt_status status = call->is_of_table ? shunt_iotdb_tables_report(&sink->tables, call, answer, err)
                          : call->statement.ptr != NULL
                              ? shunt_session_await_block(session, answer, &(shunt_str){0}, err)
                              : shunt_session_await(session, answer, err);
    if (status == SHUNT_OK && sink->reported == sink->first_compressed && answer->code == SHUNT_CODE_FAILED &&
        base->target.run == 0) {
        sink->plain_until_ms = shunt_clock_steady_ms() + PLAIN_MS;
        sink->first_compressed = 0;
        answer->retry = true;
    }
    if (status == SHUNT_OK && answer->code >= SHUNT_CODE_NO_LOGIN && answer->code <= SHUNT_CODE_NOT_LOGGED_IN) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s has ended the session: %d: %.*s",
                          shunt_endpoint_format(&session->peer).text, answer->code, SHUNT_STR_ARG(answer->message));
    }
    return status;
}

static shunt_status iotdb_recall(shunt_sink *base, shunt_witness *const *witnesses, size_t count, shunt_error *err)
{
    iotdb_sink *sink = (iotdb_sink *)base;
    if (base->target.run != 0) {
        return SHUNT_OK;
    }
    for (size_t i = 0; i < count; i++) {
        if (shunt_is_table_path(witnesses[i]->point.row.device) && open_tables(sink, err) != SHUNT_OK) {
            return err->status;
        }
    }
    if (shunt_iotdb_recall(&sink->session, false, witnesses, count, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_iotdb_recall(&sink->tables.session, true, witnesses, count, err);
}

static shunt_status iotdb_check(shunt_sink *base, shunt_error *err)
{
    iotdb_sink *sink = (iotdb_sink *)base;
    shunt_iotdb_shape_fini(&sink->shape);
    shunt_buf_fini(&sink->session.request);
    shunt_buf_fini(&sink->session.reply);
    shunt_buf_fini(&sink->tables.session.request);
    if (sink->tables.session.is_open && shunt_session_check(&sink->tables.session, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_session_check(&sink->session, err);
}

static void iotdb_close(shunt_sink *base)
{
    shunt_session_close(&((iotdb_sink *)base)->session);
    shunt_iotdb_tables_close(&((iotdb_sink *)base)->tables);
    shunt_iotdb_shape_fini(&((iotdb_sink *)base)->shape);
    shunt_buf_fini(&((iotdb_sink *)base)->survey);
}

const shunt_sink_type shunt_iotdb_sink = {
    .names = "iotdb-thrift-sink|iotdb-thrift-connector|iotdb-thrift-sync-sink|iotdb-thrift-sync-connector|"
             "iotdb-thrift-async-sink|iotdb-thrift-async-connector|" TLS_NAMES,
    .keys = {.honoured = "node-urls|ip|host|port|user|username|password|load-balance-strategy|skipif|resend.bytes|"
                         "resend.seconds|in-flight.bytes|max-value-bytes|exception.data.convert-on-type-mismatch|"
                         "password-file|ssl.trust-store-path|ssl.certificate-path|ssl.key-path|"
                         "compressor|compressor.zstd.level|realtime-first|" SHUNT_BATCH_KEYS,
             .inert = "leader-cache.enable|format|ssl.trust-store-pwd|"
                      "parallel.tasks|mark-as-pipe-request|exception.conflict.resolve-strategy|"
                      "exception.conflict.retry-max-time-seconds|exception.conflict.record-ignored-data|"
                      "exception.others.retry-max-time-seconds|exception.others.record-ignored-data|"
                      "load-tsfile-strategy"},
    .size = sizeof(iotdb_sink),
    .is_iotdb = true,
    .init = iotdb_init,
    .vet = iotdb_vet,
    .open = iotdb_open,
    .shape = iotdb_shape,
    .send = iotdb_send,
    .report = iotdb_report,
    .recall = iotdb_recall,
    .check = iotdb_check,
    .close = iotdb_close,
};
