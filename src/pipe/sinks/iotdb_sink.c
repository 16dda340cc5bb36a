/* iotdb-thrift-sink: forwards with ordinary insert calls, one at a time, so every device keeps its order.
 *
 * Entries are first put in a form that any IoTDB stores rightly: a row holds no nulls, typed and untyped values go
 * apart, and a tablet is plain, sorted and of bounded size. They then go in batches. */
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/random.h"
#include "pipe/sinks/courier.h"
#include "pipe/sinks/sink.h"
#include "pipe/wire/requests.h"

#define TLS_NAMES "iotdb-thrift-ssl-sink|iotdb-thrift-ssl-connector"

enum { DEFAULT_PORT = 6667, TIMEOUT_MS = 60000, MAX_TABLET_BYTES = 4 << 20 };
enum { RESEND_BYTES = 32 << 20, RESEND_SECONDS = 300 };

/* A slow target might outlast the time-out on a full batch again and again, and the pipe would never move. So batches
 * start small, and follow how quickly they are answered. */
enum { FIRST_BATCH_BYTES = 16 << 10, LEAST_BATCH_BYTES = 1 << 10, QUICK_MS = 2000, SLOW_MS = 8000 };

typedef struct iotdb_sink {
    shunt_sink base;
    shunt_endpoint nodes[SHUNT_MAX_TARGET_NODES];
    size_t node_count, next_node;
    bool prefers_first;
    shunt_login login;
    shunt_courier courier;
    shunt_insert batch; /* owns all that it points to */
    size_t batch_bytes;
    int64_t largest_batch_bytes;
    shunt_rows rows;
    shunt_buf names, values, statement;
    shunt_arena piece;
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
    if (status == SHUNT_OK && sink->node_count == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "iotdb-thrift-sink needs 'node-urls', such as '10.0.0.1:6667'");
    }
    return status;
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
    sink->login = (shunt_login){
        .user = user.ptr != NULL ? user : SHUNT_STR("root"),
        .password = password.ptr != NULL ? password : SHUNT_STR("root"),
        .timeout_ms = TIMEOUT_MS,
        .cancel_fd = base->context.cancel_fd,
        .pacer = &base->pacer,
        .tls = ca_file != NULL || shunt_is_one_of(shunt_attributes_get(attributes, "sink"), TLS_NAMES),
        .ca_file = ca_file,
    };
    sink->courier = (shunt_courier){.rejects = base->context.rejects, .rejects_forbidden = skip.len > 0};
    sink->prefers_first = shunt_str_is_nocase(strategy, "priority");
    if (shunt_str_is_nocase(strategy, "random")) {
        sink->next_node = shunt_random_below(&(shunt_random){(uint64_t)shunt_clock_ns(CLOCK_REALTIME)}, UINT16_MAX);
    }
    sink->largest_batch_bytes = base->batch_bytes;
    base->batch_bytes = SHUNT_MIN(base->batch_bytes, FIRST_BATCH_BYTES);
    int64_t seconds = RESEND_SECONDS;
    base->resend.bytes = RESEND_BYTES;
    if (shunt_attributes_int(attributes, "resend.bytes", 0, INT64_MAX, &base->resend.bytes, err) != SHUNT_OK ||
        shunt_attributes_int(attributes, "resend.seconds", 0, SHUNT_MAX_RESEND_S, &seconds, err) != SHUNT_OK) {
        return SHUNT_ERR_INVALID;
    }
    base->resend.ms = seconds * 1000;
    return read_nodes(sink, attributes, err);
}

static shunt_status iotdb_open(shunt_sink *base, shunt_error *err)
{
    iotdb_sink *sink = (iotdb_sink *)base;
    shunt_session *session = &sink->courier.session;
    shunt_status status = SHUNT_ERR_UNAVAILABLE;
    sink->next_node = sink->prefers_first ? 0 : sink->next_node;
    for (size_t tried = 0; tried < sink->node_count && status != SHUNT_OK; tried++) {
        const shunt_endpoint *node = &sink->nodes[sink->next_node++ % sink->node_count];
        status = shunt_session_open(session, node, &sink->login, err);
        if (status == SHUNT_OK && session->precision != base->context.precision) {
            status = shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s has the timestamp precision %s, and this gateway %s",
                                shunt_endpoint_format(node).text, shunt_precision_name(session->precision),
                                shunt_precision_name(base->context.precision));
            shunt_session_close(session);
        }
    }
    return status;
}

static void resize_batches(iotdb_sink *sink, bool sent, int64_t took_ms)
{
    int64_t bytes = sink->base.batch_bytes;
    if (took_ms > SLOW_MS) {
        bytes = SHUNT_MAX(bytes / 4, LEAST_BATCH_BYTES);
    } else if (sent && took_ms < QUICK_MS && sink->batch_bytes > (size_t)bytes / 2) {
        bytes *= 2;
    }
    sink->base.batch_bytes = SHUNT_MIN(bytes, sink->largest_batch_bytes);
}

static shunt_status iotdb_flush(shunt_sink *base, shunt_error *err)
{
    iotdb_sink *sink = (iotdb_sink *)base;
    shunt_insert *batch = &sink->batch;
    int64_t start_ms = shunt_clock_steady_ms();
    shunt_status status = shunt_courier_send(&sink->courier, batch->entries, batch->count, &batch->arena, err);
    resize_batches(sink, status == SHUNT_OK, shunt_clock_steady_ms() - start_ms);
    shunt_insert_reset(batch);
    sink->batch_bytes = 0;
    return status;
}

/* Replaces *bytes with a copy in the batch, or with `before` if that is equal. False if memory ran out. */
static bool own(iotdb_sink *sink, shunt_str *bytes, shunt_str before)
{
    *bytes =
        before.ptr != NULL && shunt_str_equal(*bytes, before) ? before : shunt_arena_copy(&sink->batch.arena, *bytes);
    return bytes->ptr != NULL;
}

static shunt_status add(iotdb_sink *sink, shunt_entry entry, shunt_error *err)
{
    shunt_insert *batch = &sink->batch;
    size_t size = shunt_request_size(&entry);
    if (batch->count > 0 && sink->batch_bytes + size > (size_t)sink->base.batch_bytes) {
        shunt_status status = iotdb_flush(&sink->base, err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    shunt_entry last = batch->count > 0 ? batch->entries[batch->count - 1] : (shunt_entry){0};
    shunt_str times = {entry.times, (size_t)entry.rows * 8}, types = {entry.types, entry.names.count}, none = {0};
    bool owned = own(sink, &entry.device, last.device) && own(sink, &entry.names.packed, last.names.packed) &&
                 own(sink, &entry.values, none) &&
                 (entry.form != SHUNT_FORM_TABLET || (own(sink, &times, none) && own(sink, &types, none)));
    entry.times = times.ptr;
    entry.types = types.ptr;
    sink->batch_bytes += size;
    return owned && shunt_insert_add(batch, &entry) ? SHUNT_OK : shunt_fail_memory(err);
}

/* Adds the typed values of the current row, or the untyped ones. */
static shunt_status add_cells(iotdb_sink *sink, shunt_form form, shunt_error *err)
{
    const shunt_rows *rows = &sink->rows;
    shunt_entry row = {.device = rows->entry->device, .time = rows->time, .rows = 1, .form = form};
    bool alone = false;
    shunt_buf_clear(&sink->names);
    shunt_buf_clear(&sink->values);
    for (size_t i = 0; i < rows->count; i++) {
        shunt_value value = rows->cells[i].value;
        if (value.type != SHUNT_TYPE_NULL && (value.type == SHUNT_TYPE_UNTYPED) == (form == SHUNT_FORM_LOOSE_ROW)) {
            shunt_buf_sized(&sink->names, rows->cells[i].name);
            shunt_value_write(&sink->values, value);
            alone |= value.type == SHUNT_TYPE_UNTYPED && value.bytes.len == 0; /* a batch would drop it */
            row.points++;
        }
    }
    if (sink->names.failed || sink->values.failed) {
        return shunt_fail_memory(err);
    }
    row.names = (shunt_measurements){shunt_buf_str(&sink->names), row.points};
    row.values = shunt_buf_str(&sink->values);
    row.aligned = rows->entry->aligned;
    shunt_status status = alone ? iotdb_flush(&sink->base, err) : SHUNT_OK;
    status = status == SHUNT_OK && row.points > 0 ? add(sink, row, err) : status;
    return status == SHUNT_OK && alone ? iotdb_flush(&sink->base, err) : status;
}

static shunt_status add_as_rows(iotdb_sink *sink, const shunt_entry *entry, shunt_error *err)
{
    shunt_status status = shunt_rows_open(&sink->rows, entry) ? SHUNT_OK : shunt_fail_memory(err);
    while (status == SHUNT_OK && shunt_rows_next(&sink->rows)) {
        status = add_cells(sink, SHUNT_FORM_ROW, err);
        status = status == SHUNT_OK ? add_cells(sink, SHUNT_FORM_LOOSE_ROW, err) : status;
    }
    return status;
}

static shunt_status add_tablet(iotdb_sink *sink, const shunt_entry *tablet, shunt_error *err)
{
    /* IoTDB takes a tablet's times to ascend, and stores one that does not in a way that queries get wrong. */
    for (uint32_t row = 1; row < tablet->rows; row++) {
        if (shunt_entry_time(tablet, row) <= shunt_entry_time(tablet, row - 1)) {
            return add_as_rows(sink, tablet, err);
        }
    }
    size_t pieces = shunt_request_size(tablet) / MAX_TABLET_BYTES + 1;
    if (pieces == 1) {
        return add(sink, *tablet, err);
    }
    shunt_status status = SHUNT_OK;
    shunt_part part = shunt_part_whole(tablet);
    for (; part.first_row < tablet->rows && status == SHUNT_OK; part.first_row = part.end_row) {
        shunt_entry piece;
        part.end_row = SHUNT_MIN(part.first_row + (uint32_t)(tablet->rows / pieces) + 1, tablet->rows);
        status =
            shunt_entry_select(tablet, &part, &sink->piece, &piece) ? add(sink, piece, err) : shunt_fail_memory(err);
        shunt_arena_fini(&sink->piece);
    }
    return status;
}

static shunt_status iotdb_write(shunt_sink *base, const shunt_insert *insert, shunt_error *err)
{
    iotdb_sink *sink = (iotdb_sink *)base;
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; i < insert->count && status == SHUNT_OK; i++) {
        const shunt_entry *entry = &insert->entries[i];
        if (entry->form == SHUNT_FORM_ROW) {
            status = add(sink, *entry, err);
        } else {
            status = entry->form == SHUNT_FORM_TABLET ? add_tablet(sink, entry, err) : add_as_rows(sink, entry, err);
        }
    }
    return status;
}

static shunt_status create_items(iotdb_sink *sink, shunt_schema_kind kind, const shunt_schema_item *items, size_t count,
                                 shunt_error *err)
{
    shunt_buf_clear(&sink->statement);
    shunt_creation_to_sql(&sink->statement, kind, items, count);
    shunt_str statement = shunt_buf_str(&sink->statement);
    shunt_reply_status answer;
    shunt_result result = {0};
    shunt_status status = sink->statement.failed
                              ? shunt_fail_memory(err)
                              : shunt_session_execute(&sink->courier.session, statement, &answer, &result, err);
    shunt_result_fini(&result);
    if (status != SHUNT_OK || answer.code == SHUNT_CODE_OK) {
        return status;
    }
    /* The clauses are the client's, and the target fails in many ways on ones that it cannot use. */
    bool blames_clauses = !answer.retry && (answer.code == SHUNT_CODE_UNSUPPORTED || answer.code == SHUNT_CODE_FAILED ||
                                            answer.code / 100 == SHUNT_CODE_METADATA / 100);
    status = blames_clauses ? SHUNT_OK : shunt_courier_judge(&sink->courier, &answer, err);
    for (size_t i = 0; i < count && count > 1 && status == SHUNT_OK; i++) {
        status = create_items(sink, kind, &items[i], 1, err);
    }
    bool exists = answer.code == SHUNT_CODE_DATABASE_EXISTS || answer.code == SHUNT_CODE_SERIES_EXISTS;
    if (status != SHUNT_OK || count > 1 || exists) {
        return status;
    }
    return shunt_rejects_add_statement(sink->courier.rejects, items->path, statement, &answer, err);
}

static shunt_status iotdb_create(shunt_sink *base, const shunt_creation *creation, shunt_error *err)
{
    size_t step = creation->kind == SHUNT_SCHEMA_ALIGNED ? creation->count : 1;
    shunt_status status = iotdb_flush(base, err);
    for (size_t i = 0; i < creation->count && status == SHUNT_OK; i += step) {
        status = create_items((iotdb_sink *)base, creation->kind, &creation->items[i], step, err);
    }
    return status;
}

static shunt_status iotdb_check(shunt_sink *base, shunt_error *err)
{
    return shunt_session_check(&((iotdb_sink *)base)->courier.session, err);
}

static void iotdb_close(shunt_sink *base)
{
    iotdb_sink *sink = (iotdb_sink *)base;
    shunt_courier_fini(&sink->courier);
    shunt_insert_fini(&sink->batch);
    sink->batch_bytes = 0;
    shunt_rows_fini(&sink->rows);
    shunt_buf_fini(&sink->names);
    shunt_buf_fini(&sink->values);
    shunt_buf_fini(&sink->statement);
}

const shunt_sink_type shunt_iotdb_sink = {
    .names = "iotdb-thrift-sink|iotdb-thrift-connector|iotdb-thrift-sync-sink|iotdb-thrift-sync-connector|"
             "iotdb-thrift-async-sink|iotdb-thrift-async-connector|" TLS_NAMES,
    .keys = {.honoured = "node-urls|ip|host|port|user|username|password|load-balance-strategy|skipif|resend.bytes|"
                         "resend.seconds|ssl.trust-store-path|" SHUNT_BATCH_KEYS,
             .inert = "leader-cache.enable|format|compressor|compressor.zstd.level|ssl.trust-store-pwd|"
                      "parallel.tasks|realtime-first|mark-as-pipe-request|exception.conflict.resolve-strategy|"
                      "exception.conflict.retry-max-time-seconds|exception.conflict.record-ignored-data|"
                      "exception.others.retry-max-time-seconds|exception.others.record-ignored-data|"
                      "exception.data.convert-on-type-mismatch|load-tsfile-strategy"},
    .size = sizeof(iotdb_sink),
    .init = iotdb_init,
    .open = iotdb_open,
    .write = iotdb_write,
    .create = iotdb_create,
    .flush = iotdb_flush,
    .check = iotdb_check,
    .close = iotdb_close,
};
