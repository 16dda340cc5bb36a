#include "pipe/listeners/rpc.h"

#include <string.h>

#include "pipe/core/statement.h"
#include "pipe/listeners/pipe_receiver.h"
#include "pipe/listeners/rpc_client.h"
#include "pipe/wire/schema_requests.h"
#include "pipe/wire/statement_calls.h"

enum { UNKNOWN_METHOD = 1, CALL_START_BYTES = 128 };

typedef struct method method;

typedef struct call {
    shunt_rpc_client *client;
    shunt_service *service;
    const method *method;
    shunt_thrift thrift;
    shunt_error *err;
    bool queued, answered;
} call;

struct method {
    const char *name;
    shunt_code (*run)(call *c);
    int variant;
    shunt_reply_form form;
    bool open; /* needs no login */
};

static shunt_code succeed(call *c)
{
    (void)c;
    return SHUNT_CODE_OK;
}

static shunt_code unsupported(call *c)
{
    return shunt_refuse(c->err, SHUNT_CODE_UNSUPPORTED,
                        "%.*s is not supported: shunt forwards writes, and holds only its series and their last values",
                        SHUNT_STR_ARG(c->client->call.method));
}

static shunt_code set_zone(call *c)
{
    return shunt_rpc_set_zone(c->client, &c->thrift, c->err);
}

static shunt_code open_session(call *c)
{
    shunt_code code = shunt_rpc_open_session(c->client, &c->thrift, c->err);
    c->queued = c->client->peer.awaits_hash;
    return code;
}

static shunt_code close_session(call *c)
{
    c->client->peer.ticket.rights = NULL;
    return SHUNT_CODE_OK;
}

static shunt_code give_statement_id(call *c)
{
    shunt_thrift_writer writer = shunt_thrift_begin(&c->client->peer.out, &c->client->call);
    shunt_thrift_put_i64(&writer, 0, ++c->client->statements);
    shunt_thrift_finish(&writer);
    c->answered = true;
    return SHUNT_CODE_OK;
}

static shunt_code give_properties(call *c)
{
    shunt_thrift_writer writer = shunt_thrift_begin(&c->client->peer.out, &c->client->call);
    shunt_thrift_put_struct(&writer, 0);
    shunt_thrift_put_string(&writer, 1, shunt_str_of(shunt_version()));
    shunt_thrift_put_list(&writer, 2, SHUNT_THRIFT_STRING, 0);
    shunt_thrift_put_string(&writer, 3, shunt_str_of(shunt_precision_name(c->service->precision)));
    shunt_thrift_put_i32(&writer, 4, (int32_t)c->service->max_connections);
    shunt_thrift_put_i32(&writer, 5, (int32_t)SHUNT_MAX_FRAME_BYTES);
    shunt_thrift_put_bool(&writer, 6, false);
    shunt_thrift_put_string(&writer, 7, SHUNT_STR("shunt"));
    shunt_rpc_end_reply(&writer);
    c->answered = true;
    return SHUNT_CODE_OK;
}

static shunt_code insert(call *c)
{
    shunt_decoder *decoder = &c->service->decoder;
    decoder->database = shunt_str_of(c->client->dialect.database);
    shunt_code code = shunt_decoder_read(decoder, (shunt_insert_call)c->method->variant, &c->thrift, c->err);
    if (code == SHUNT_CODE_OK) {
        code = shunt_intake_insert(c->service->intake, &decoder->insert, &c->client->peer.ticket, c->err);
    }
    c->queued = code == SHUNT_CODE_OK;
    return code;
}

static shunt_code transfer(call *c)
{
    shunt_code code = shunt_pipe_receiver_serve(&c->client->peer, &c->thrift, c->err);
    c->queued = c->client->peer.busy;
    return code;
}

static shunt_code create(call *c)
{
    shunt_creation creation = {0};
    shunt_code code = shunt_creation_read(&creation, (shunt_schema_call)c->method->variant, &c->thrift, c->err);
    if (code == SHUNT_CODE_OK && creation.count > 0) {
        code = shunt_intake_create(c->service->intake, &creation, &c->client->peer.ticket, c->err);
        c->queued = code == SHUNT_CODE_OK;
    }
    shunt_creation_fini(&creation);
    return code;
}

static shunt_code run_statement(call *c, shunt_str text, shunt_dialect *dialect, bool as_block)
{
    shunt_rpc_client *client = c->client;
    shunt_outcome outcome = {0};
    shunt_code code = shunt_statement_needs_zone(text) ? shunt_rpc_load_zone(client, c->err) : SHUNT_CODE_OK;
    if (code == SHUNT_CODE_OK) {
        code = c->service->execute(c->service, text, client->zone, dialect, &client->peer.ticket, &outcome, c->err);
    }
    c->queued = outcome.queued;
    c->answered = code == SHUNT_CODE_OK && !outcome.queued;
    if (c->answered) {
        shunt_thrift_writer writer =
            shunt_rpc_begin_reply(client, &(shunt_reply_status){code, shunt_buf_str(&outcome.message), false});
        if (outcome.result.column_count > 0) {
            shunt_result_write(&writer, &outcome.result, as_block);
        }
        /* A client keeps these for its next login. */
        if (outcome.changed_session && dialect->database[0] != '\0') {
            shunt_thrift_put_string(&writer, 15, shunt_str_of(dialect->database));
        }
        if (outcome.changed_session) {
            shunt_thrift_put_bool(&writer, 16, dialect->is_table);
        }
        shunt_rpc_end_reply(&writer);
    }
    shunt_outcome_fini(&outcome);
    return code;
}

static shunt_code execute(call *c)
{
    shunt_str text = {0};
    if (shunt_thrift_find(&c->thrift, 1, SHUNT_THRIFT_STRUCT) &&
        shunt_thrift_find(&c->thrift, 2, SHUNT_THRIFT_STRING)) {
        text = shunt_thrift_string(&c->thrift);
    }
    shunt_code code = shunt_thrift_check(&c->thrift, c->err);
    return code == SHUNT_CODE_OK ? run_statement(c, text, &c->client->dialect, c->method->variant == 2) : code;
}

static shunt_code execute_call(call *c)
{
    shunt_buf text = {0};
    shunt_code code = shunt_call_to_statement(&text, (shunt_statement_call)c->method->variant, &c->thrift, c->err);
    if (code == SHUNT_CODE_OK && (text.len > 0 || c->method->form == SHUNT_REPLY_WRAPPED)) {
        code = run_statement(c, shunt_buf_str(&text), &(shunt_dialect){0},
                             strcmp(c->method->name, "executeLastDataQuery") != 0);
    }
    shunt_buf_fini(&text);
    return code;
}

static shunt_code execute_batch(call *c)
{
    shunt_rpc_client *client = c->client;
    bool found =
        shunt_thrift_find(&c->thrift, 1, SHUNT_THRIFT_STRUCT) && shunt_thrift_find(&c->thrift, 2, SHUNT_THRIFT_LIST);
    uint32_t count = found ? shunt_thrift_list(&c->thrift, SHUNT_THRIFT_STRING) : 0;
    shunt_thrift statements = c->thrift;
    bool needs_zone = false;
    for (uint32_t i = 0; i < count; i++) {
        shunt_str text = shunt_thrift_string(&c->thrift);
        needs_zone = needs_zone || shunt_statement_needs_zone(text);
    }
    shunt_code code = shunt_thrift_check(&c->thrift, c->err);
    if (code != SHUNT_CODE_OK || (needs_zone && (code = shunt_rpc_load_zone(client, c->err)) != SHUNT_CODE_OK)) {
        return code;
    }
    if (count > SHUNT_MAX_BATCH_STATEMENTS) {
        return shunt_refuse(c->err, SHUNT_CODE_FAILED, "the limit is %d statements in one batch",
                            SHUNT_MAX_BATCH_STATEMENTS);
    }
    client->batch = shunt_statement_batch_run(c->service, &statements, count, client->zone, &client->dialect,
                                              &client->peer.ticket, &c->queued);
    return client->batch != NULL ? SHUNT_CODE_OK : shunt_refuse_memory(c->err);
}

/* The busiest come first. */
static const method methods[] = {
    {"insertRecord", insert, SHUNT_INSERT_RECORD, SHUNT_REPLY_STATUS, false},
    {"insertRecords", insert, SHUNT_INSERT_RECORDS, SHUNT_REPLY_STATUS, false},
    {"insertTablet", insert, SHUNT_INSERT_TABLET, SHUNT_REPLY_STATUS, false},
    {"insertTablets", insert, SHUNT_INSERT_TABLETS, SHUNT_REPLY_STATUS, false},
    {"insertRecordsOfOneDevice", insert, SHUNT_INSERT_RECORDS_OF_ONE_DEVICE, SHUNT_REPLY_STATUS, false},
    {"insertStringRecord", insert, SHUNT_INSERT_STRING_RECORD, SHUNT_REPLY_STATUS, false},
    {"insertStringRecords", insert, SHUNT_INSERT_STRING_RECORDS, SHUNT_REPLY_STATUS, false},
    {"insertStringRecordsOfOneDevice", insert, SHUNT_INSERT_STRING_RECORDS_OF_ONE_DEVICE, SHUNT_REPLY_STATUS, false},
    {"pipeTransfer", transfer, 0, SHUNT_REPLY_WRAPPED, true},
    {"executeStatementV2", execute, 2, SHUNT_REPLY_WRAPPED, false},
    {"executeQueryStatementV2", execute, 2, SHUNT_REPLY_WRAPPED, false},
    {"executeUpdateStatementV2", execute, 2, SHUNT_REPLY_WRAPPED, false},
    {"executeStatement", execute, 1, SHUNT_REPLY_WRAPPED, false},
    {"executeQueryStatement", execute, 1, SHUNT_REPLY_WRAPPED, false},
    {"executeUpdateStatement", execute, 1, SHUNT_REPLY_WRAPPED, false},
    {"openSession", open_session, 0, SHUNT_REPLY_LOGIN, true},
    {"closeSession", close_session, 0, SHUNT_REPLY_STATUS, false},
    {"requestStatementId", give_statement_id, 0, SHUNT_REPLY_OTHER, true},
    {"getProperties", give_properties, 0, SHUNT_REPLY_OTHER, true},
    {"setTimeZone", set_zone, 0, SHUNT_REPLY_STATUS, false},
    {"getTimeZone", succeed, 0, SHUNT_REPLY_ZONE, false},
    {"testConnectionEmptyRPC", succeed, 0, SHUNT_REPLY_STATUS, true},
    {"setStorageGroup", create, SHUNT_SET_STORAGE_GROUP, SHUNT_REPLY_STATUS, false},
    {"createTimeseries", create, SHUNT_CREATE_TIMESERIES, SHUNT_REPLY_STATUS, false},
    {"createMultiTimeseries", create, SHUNT_CREATE_MULTI_TIMESERIES, SHUNT_REPLY_STATUS, false},
    {"createAlignedTimeseries", create, SHUNT_CREATE_ALIGNED_TIMESERIES, SHUNT_REPLY_STATUS, false},
    {"executeBatchStatement", execute_batch, 0, SHUNT_REPLY_STATUS, false},
    {"deleteData", execute_call, SHUNT_CALL_DELETE_DATA, SHUNT_REPLY_STATUS, false},
    {"deleteTimeseries", execute_call, SHUNT_CALL_DELETE_SERIES, SHUNT_REPLY_STATUS, false},
    {"deleteStorageGroups", execute_call, SHUNT_CALL_DELETE_DATABASES, SHUNT_REPLY_STATUS, false},
    {"createSchemaTemplate", execute_call, SHUNT_CALL_CREATE_TEMPLATE, SHUNT_REPLY_STATUS, false},
    {"dropSchemaTemplate", execute_call, SHUNT_CALL_DROP_TEMPLATE, SHUNT_REPLY_STATUS, false},
    {"setSchemaTemplate", execute_call, SHUNT_CALL_SET_TEMPLATE, SHUNT_REPLY_STATUS, false},
    {"unsetSchemaTemplate", execute_call, SHUNT_CALL_UNSET_TEMPLATE, SHUNT_REPLY_STATUS, false},
    {"createTimeseriesUsingSchemaTemplate", execute_call, SHUNT_CALL_ACTIVATE_TEMPLATE, SHUNT_REPLY_STATUS, false},
    {"executeLastDataQuery", execute_call, SHUNT_CALL_LAST, SHUNT_REPLY_WRAPPED, false},
    {"executeLastDataQueryV2", execute_call, SHUNT_CALL_LAST, SHUNT_REPLY_WRAPPED, false},
    {"executeFastLastDataQueryForOneDeviceV2", execute_call, SHUNT_CALL_LAST_OF_DEVICE, SHUNT_REPLY_WRAPPED, false},
    {"executeFastLastDataQueryForOnePrefixPath", execute_call, SHUNT_CALL_LAST_BELOW, SHUNT_REPLY_WRAPPED, false},
};

/* Calls that differ only in name. Java retries an unknown method for half a minute, so each that it has is listed. */
static const method families[] = {
    {"closeOperation|testInsertRecord|testInsertRecords|testInsertRecordsOfOneDevice|testInsertStringRecord|"
     "testInsertStringRecords|testInsertTablet|testInsertTablets",
     succeed, 0, SHUNT_REPLY_STATUS, false},
    {"appendSchemaTemplate|cancelOperation|deallocatePreparedStatement|handshake|pruneSchemaTemplate|sendFile|"
     "sendPipeData",
     unsupported, 0, SHUNT_REPLY_STATUS, true},
    {"executeAggregationQuery|executeAggregationQueryV2|executeGroupByQueryIntervalQuery|executePreparedStatement|"
     "executeRawDataQuery|executeRawDataQueryV2|fetchMetadata|getBackupConfiguration|prepareStatement|"
     "showConfiguration|showConfigurationTemplate",
     unsupported, 0, SHUNT_REPLY_WRAPPED, true},
    {"fetchResults|fetchResultsV2", unsupported, 0, SHUNT_REPLY_FETCH, true},
    {"pipeSubscribe", unsupported, 0, SHUNT_REPLY_SUBSCRIBE, true},
    {"querySchemaTemplate", unsupported, 0, SHUNT_REPLY_TEMPLATE, true},
};

/* A method that may be queued keeps the table's copy of its name, since the frame is gone by then. */
static const method *find_method(shunt_str *name)
{
    for (size_t i = 0; i < SHUNT_COUNT(methods); i++) {
        if (shunt_str_is(*name, methods[i].name)) {
            name->ptr = methods[i].name;
            return &methods[i];
        }
    }
    for (size_t i = 0; i < SHUNT_COUNT(families); i++) {
        if (shunt_is_one_of(*name, families[i].name)) {
            return &families[i];
        }
    }
    return NULL;
}

static void raise_exception(shunt_rpc_client *client, const char *message)
{
    client->call.kind = SHUNT_THRIFT_EXCEPTION;
    shunt_thrift_writer writer = shunt_thrift_begin(&client->peer.out, &client->call);
    shunt_thrift_put_string(&writer, 1, shunt_str_of(message));
    shunt_thrift_put_i32(&writer, 2, UNKNOWN_METHOD);
    shunt_thrift_finish(&writer);
}

static size_t frame_limit(const shunt_peer *peer)
{
    return shunt_peer_has_login(peer) ? SHUNT_MAX_FRAME_BYTES : SHUNT_SMALL_FRAME_BYTES;
}

/* A frame of `size` bytes. If it is too large to be read, `frame` is only its start, and the call is refused. False if
 * it is not Thrift. */
static bool serve_call(shunt_rpc_client *client, shunt_str frame, size_t size)
{
    shunt_error err;
    err.message[0] = '\0';
    call c = {.client = client, .service = client->peer.service, .err = &err};
    if (!shunt_thrift_open(&c.thrift, frame, &client->call) || client->call.kind != SHUNT_THRIFT_CALL) {
        return false;
    }
    client->call.kind = SHUNT_THRIFT_REPLY;
    c.method = find_method(&client->call.method);
    if (c.method == NULL || (c.method->form == SHUNT_REPLY_OTHER && size > frame.len)) {
        raise_exception(client, "shunt does not know this method");
        return true;
    }
    client->reply_form = c.method->form;
    shunt_code code;
    if (!shunt_peer_has_login(&client->peer) && !c.method->open) {
        code = shunt_refuse(&err, SHUNT_CODE_NOT_LOGGED_IN, "log in first: the connection has no session");
    } else if (size > frame.len && c.method->run != unsupported) {
        code = shunt_refuse(&err, SHUNT_CODE_FAILED, "a request of %zu bytes is too large: the limit is %zu", size,
                            frame_limit(&client->peer));
    } else {
        code = c.method->run(&c);
    }
    if (!c.queued && !c.answered) {
        shunt_str message = code != SHUNT_CODE_OK ? shunt_str_of(err.message) : (shunt_str){0};
        shunt_rpc_finish(&client->peer, &(shunt_reply_status){code, message, code == SHUNT_CODE_WRITE_REJECTED});
    }
    client->peer.busy = c.queued;
    return true;
}

static size_t frame_bytes(const shunt_peer *peer, shunt_str start)
{
    size_t size = start.len >= 4 ? shunt_load_be32(start.ptr) : 0;
    return size <= frame_limit(peer) ? size + 4 : 0;
}

static size_t serve(shunt_peer *peer, shunt_str bytes)
{
    if (bytes.len <= 4) {
        return 0;
    }
    size_t size = shunt_load_be32(bytes.ptr);
    shunt_str body = {bytes.ptr + 4, size > frame_limit(peer) ? CALL_START_BYTES : size};
    bool may_be_thrift = size <= INT32_MAX && shunt_thrift_may_start(bytes.ptr[4]);
    if (may_be_thrift && bytes.len - 4 < body.len) {
        return 0;
    }
    if (!may_be_thrift || !serve_call((shunt_rpc_client *)peer, body, size)) {
        peer->fault =
            bytes.ptr[0] == '\x16' ? "it speaks TLS, and this listener does not" : "it does not speak framed Thrift";
        return bytes.len;
    }
    peer->skip = size - body.len;
    return peer->awaits_hash ? 0 : 4 + body.len;
}

const shunt_protocol shunt_rpc_protocol = {sizeof(shunt_rpc_client), frame_bytes,    serve,
                                           shunt_rpc_finish,         shunt_rpc_fini, NULL};
