#include "pipe/listeners/rpc.h"

#include <inttypes.h>
#include <stdio.h>

#include <string.h>

#include "pipe/core/statement.h"
#include "pipe/listeners/login.h"
#include "pipe/listeners/pipe_receiver.h"
#include "pipe/listeners/statement_batch.h"
#include "pipe/wire/schema_requests.h"
#include "pipe/wire/statement_calls.h"

enum { ELEMENT = SHUNT_THRIFT_ELEMENT, PROTOCOL_V3 = 2, UNKNOWN_METHOD = 1, CALL_START_BYTES = 128 };

/* What a call returns: a status, or a struct that starts with one and may have other members that it must hold. */
typedef enum reply_form { STATUS, WRAPPED, LOGIN, ZONE, FETCH, SUBSCRIBE, TEMPLATE, OTHER } reply_form;

typedef struct rpc_client {
    shunt_peer peer;
    int64_t statements;
    char zone_name[64];
    bool has_zone;
    const shunt_zone *zone;
    shunt_arena zone_memory;
    shunt_dialect dialect;
    shunt_thrift_header call; /* the one that is being answered */
    reply_form reply_form;
    shunt_statement_batch *batch; /* if that is one */
} rpc_client;

typedef struct method method;

typedef struct call {
    rpc_client *client;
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
    reply_form form;
    bool open; /* needs no login */
};

static shunt_thrift_writer begin_reply(rpc_client *client, const shunt_reply_status *status)
{
    shunt_thrift_writer writer = shunt_thrift_begin(&client->peer.out, &client->call);
    if (client->reply_form != STATUS) {
        shunt_thrift_put_struct(&writer, 0);
    }
    shunt_reply_status_write(&writer, client->reply_form != STATUS, status);
    return writer;
}

static void end_reply(shunt_thrift_writer *writer)
{
    if (writer->depth > 0) {
        shunt_thrift_end_struct(writer);
    }
    shunt_thrift_finish(writer);
}

static void put_login(shunt_thrift_writer *writer, rpc_client *client)
{
    shunt_thrift_put_i32(writer, 2, PROTOCOL_V3);
    shunt_thrift_put_i64(writer, 3,
                         shunt_peer_has_login(&client->peer) ? (int64_t)++client->peer.service->sessions : -1);
    shunt_thrift_put_map(writer, 4, SHUNT_THRIFT_STRING, 2);
    char run[24];
    snprintf(run, sizeof run, "%" PRIu64, client->peer.service->run);
    shunt_thrift_put_string(writer, ELEMENT, SHUNT_STR(SHUNT_RUN_KEY));
    shunt_thrift_put_string(writer, ELEMENT, shunt_str_of(run));
    shunt_thrift_put_string(writer, ELEMENT, SHUNT_STR("timestamp_precision"));
    shunt_thrift_put_string(writer, ELEMENT, shunt_str_of(shunt_precision_name(client->peer.service->precision)));
}

static void finish_batch(rpc_client *client)
{
    shunt_thrift_writer writer = shunt_thrift_begin(&client->peer.out, &client->call);
    shunt_statement_batch_write(client->batch, &writer, 0);
    shunt_thrift_finish(&writer);
    shunt_statement_batch_free(client->batch);
    client->batch = NULL;
}

static void finish(shunt_peer *peer, const shunt_reply_status *status)
{
    rpc_client *client = (rpc_client *)peer;
    if (client->batch != NULL) {
        finish_batch(client);
        return;
    }
    reply_form form = client->reply_form;
    bool silent_login = form == LOGIN && status->message.len == 0; /* JDBC fails without a message */
    shunt_thrift_writer writer = begin_reply(
        client, silent_login ? &(shunt_reply_status){status->code, SHUNT_STR("Login successfully"), false} : status);
    if (form == LOGIN) {
        put_login(&writer, client);
    } else if (form == ZONE) {
        shunt_thrift_put_string(&writer, 2, shunt_str_of(client->zone_name));
    } else if (form == FETCH) {
        shunt_thrift_put_bool(&writer, 2, false);
        shunt_thrift_put_bool(&writer, 3, true);
    } else if (form == SUBSCRIBE) {
        shunt_thrift_put_small(&writer, 2, SHUNT_THRIFT_I8, 1);
        shunt_thrift_put_small(&writer, 3, SHUNT_THRIFT_I16, 0);
    } else if (form == TEMPLATE) {
        shunt_thrift_put_i32(&writer, 2, 0);
    }
    end_reply(&writer);
}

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

static shunt_code set_zone_name(rpc_client *client, shunt_str name, shunt_error *err)
{
    if (name.len >= sizeof client->zone_name) {
        return shunt_refuse(err, SHUNT_CODE_BAD_ZONE, "there is no time zone %.*s", SHUNT_STR_ARG(name));
    }
    snprintf(client->zone_name, sizeof client->zone_name, "%.*s", SHUNT_STR_ARG(name));
    shunt_arena_fini(&client->zone_memory);
    client->zone = NULL;
    client->has_zone = false;
    return SHUNT_CODE_OK;
}

/* Few clients ever write a date, so a zone is read only when it is needed. */
static shunt_code load_zone(rpc_client *client, shunt_error *err)
{
    if (client->zone_name[0] == '\0') {
        client->zone = client->peer.service->zone;
    } else if (!client->has_zone &&
               shunt_zone_load(shunt_str_of(client->zone_name), &client->zone_memory, &client->zone, err) != SHUNT_OK) {
        shunt_arena_fini(&client->zone_memory);
        return SHUNT_CODE_BAD_ZONE;
    }
    client->has_zone = true;
    return SHUNT_CODE_OK;
}

static shunt_code set_zone(call *c)
{
    shunt_str name = {0};
    if (shunt_thrift_find(&c->thrift, 1, SHUNT_THRIFT_STRUCT) &&
        shunt_thrift_find(&c->thrift, 2, SHUNT_THRIFT_STRING)) {
        name = shunt_thrift_string(&c->thrift);
    }
    shunt_code code = shunt_thrift_check(&c->thrift, c->err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    shunt_arena memory = {0};
    const shunt_zone *zone;
    shunt_status status = shunt_zone_load(name, &memory, &zone, c->err);
    shunt_arena_fini(&memory);
    /* A box with no tz database must still take inserts from Python, which always makes this call. */
    return status == SHUNT_OK || status == SHUNT_ERR_UNAVAILABLE ? set_zone_name(c->client, name, c->err)
                                                                 : SHUNT_CODE_BAD_ZONE;
}

typedef struct login {
    int32_t protocol;
    shunt_str zone, user, password, dialect, database;
} login;

static login read_login(shunt_thrift *thrift)
{
    login given = {.dialect = SHUNT_STR("tree")};
    bool found = shunt_thrift_find(thrift, 1, SHUNT_THRIFT_STRUCT);
    for (shunt_thrift_field field = {0}; found && shunt_thrift_next(thrift, &field);) {
        if (shunt_thrift_is(&field, 1, SHUNT_THRIFT_I32)) {
            given.protocol = shunt_thrift_i32(thrift);
        } else if (field.id >= 2 && field.id <= 4 && field.type == SHUNT_THRIFT_STRING) {
            *(field.id == 2   ? &given.zone
              : field.id == 3 ? &given.user
                              : &given.password) = shunt_thrift_string(thrift);
        } else if (shunt_thrift_is(&field, 5, SHUNT_THRIFT_MAP)) {
            for (uint32_t left = shunt_thrift_string_map(thrift); left > 0; left--) {
                shunt_str key = shunt_thrift_string(thrift), value = shunt_thrift_string(thrift);
                given.dialect = shunt_str_is(key, "sql_dialect") ? value : given.dialect;
                given.database = shunt_str_is(key, "db") ? value : given.database;
            }
        } else {
            shunt_thrift_skip(thrift, &field);
        }
    }
    return given;
}

static shunt_code try_session(call *c)
{
    login given = read_login(&c->thrift);
    shunt_code code = shunt_thrift_check(&c->thrift, c->err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    if (given.protocol != PROTOCOL_V3) {
        return shunt_refuse(c->err, SHUNT_CODE_BAD_PROTOCOL, "the client is too old: it must speak protocol V3");
    }
    code = shunt_peer_log_in(&c->client->peer, given.user, given.password, c->err);
    c->queued = c->client->peer.awaits_hash;
    if (!shunt_peer_has_login(&c->client->peer)) {
        return code;
    }
    if (!shunt_is_one_of(given.dialect, "tree|table")) {
        return shunt_refuse(c->err, SHUNT_CODE_BAD_DIALECT, "there is no dialect %.*s; there are tree and table",
                            SHUNT_STR_ARG(given.dialect));
    }
    c->client->dialect = (shunt_dialect){.is_table = shunt_str_is_nocase(given.dialect, "table")};
    if (c->client->dialect.is_table &&
        (code = shunt_dialect_use(&c->client->dialect, given.database, c->err)) != SHUNT_CODE_OK) {
        return code;
    }
    return set_zone_name(c->client, given.zone, c->err);
}

static shunt_code open_session(call *c)
{
    shunt_code code = try_session(c);
    if (code != SHUNT_CODE_OK) {
        c->client->peer.ticket.rights = NULL;
    }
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
    end_reply(&writer);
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
    rpc_client *client = c->client;
    shunt_outcome outcome = {0};
    shunt_code code = shunt_statement_needs_zone(text) ? load_zone(client, c->err) : SHUNT_CODE_OK;
    if (code == SHUNT_CODE_OK) {
        code = c->service->execute(c->service, text, client->zone, dialect, &client->peer.ticket, &outcome, c->err);
    }
    c->queued = outcome.queued;
    c->answered = code == SHUNT_CODE_OK && !outcome.queued;
    if (c->answered) {
        shunt_thrift_writer writer =
            begin_reply(client, &(shunt_reply_status){code, shunt_buf_str(&outcome.message), false});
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
        end_reply(&writer);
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
    if (code == SHUNT_CODE_OK && (text.len > 0 || c->method->form == WRAPPED)) {
        code = run_statement(c, shunt_buf_str(&text), &(shunt_dialect){0},
                             strcmp(c->method->name, "executeLastDataQuery") != 0);
    }
    shunt_buf_fini(&text);
    return code;
}

static shunt_code execute_batch(call *c)
{
    rpc_client *client = c->client;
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
    if (code != SHUNT_CODE_OK || (needs_zone && (code = load_zone(client, c->err)) != SHUNT_CODE_OK)) {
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
    {"insertRecord", insert, SHUNT_INSERT_RECORD, STATUS, false},
    {"insertRecords", insert, SHUNT_INSERT_RECORDS, STATUS, false},
    {"insertTablet", insert, SHUNT_INSERT_TABLET, STATUS, false},
    {"insertTablets", insert, SHUNT_INSERT_TABLETS, STATUS, false},
    {"insertRecordsOfOneDevice", insert, SHUNT_INSERT_RECORDS_OF_ONE_DEVICE, STATUS, false},
    {"insertStringRecord", insert, SHUNT_INSERT_STRING_RECORD, STATUS, false},
    {"insertStringRecords", insert, SHUNT_INSERT_STRING_RECORDS, STATUS, false},
    {"insertStringRecordsOfOneDevice", insert, SHUNT_INSERT_STRING_RECORDS_OF_ONE_DEVICE, STATUS, false},
    {"pipeTransfer", transfer, 0, WRAPPED, true},
    {"executeStatementV2", execute, 2, WRAPPED, false},
    {"executeQueryStatementV2", execute, 2, WRAPPED, false},
    {"executeUpdateStatementV2", execute, 2, WRAPPED, false},
    {"executeStatement", execute, 1, WRAPPED, false},
    {"executeQueryStatement", execute, 1, WRAPPED, false},
    {"executeUpdateStatement", execute, 1, WRAPPED, false},
    {"openSession", open_session, 0, LOGIN, true},
    {"closeSession", close_session, 0, STATUS, false},
    {"requestStatementId", give_statement_id, 0, OTHER, true},
    {"getProperties", give_properties, 0, OTHER, true},
    {"setTimeZone", set_zone, 0, STATUS, false},
    {"getTimeZone", succeed, 0, ZONE, false},
    {"testConnectionEmptyRPC", succeed, 0, STATUS, true},
    {"setStorageGroup", create, SHUNT_SET_STORAGE_GROUP, STATUS, false},
    {"createTimeseries", create, SHUNT_CREATE_TIMESERIES, STATUS, false},
    {"createMultiTimeseries", create, SHUNT_CREATE_MULTI_TIMESERIES, STATUS, false},
    {"createAlignedTimeseries", create, SHUNT_CREATE_ALIGNED_TIMESERIES, STATUS, false},
    {"executeBatchStatement", execute_batch, 0, STATUS, false},
    {"deleteData", execute_call, SHUNT_CALL_DELETE_DATA, STATUS, false},
    {"deleteTimeseries", execute_call, SHUNT_CALL_DELETE_SERIES, STATUS, false},
    {"deleteStorageGroups", execute_call, SHUNT_CALL_DELETE_DATABASES, STATUS, false},
    {"createSchemaTemplate", execute_call, SHUNT_CALL_CREATE_TEMPLATE, STATUS, false},
    {"dropSchemaTemplate", execute_call, SHUNT_CALL_DROP_TEMPLATE, STATUS, false},
    {"setSchemaTemplate", execute_call, SHUNT_CALL_SET_TEMPLATE, STATUS, false},
    {"unsetSchemaTemplate", execute_call, SHUNT_CALL_UNSET_TEMPLATE, STATUS, false},
    {"createTimeseriesUsingSchemaTemplate", execute_call, SHUNT_CALL_ACTIVATE_TEMPLATE, STATUS, false},
    {"executeLastDataQuery", execute_call, SHUNT_CALL_LAST, WRAPPED, false},
    {"executeLastDataQueryV2", execute_call, SHUNT_CALL_LAST, WRAPPED, false},
    {"executeFastLastDataQueryForOneDeviceV2", execute_call, SHUNT_CALL_LAST_OF_DEVICE, WRAPPED, false},
    {"executeFastLastDataQueryForOnePrefixPath", execute_call, SHUNT_CALL_LAST_BELOW, WRAPPED, false},
};

/* Calls that differ only in name. Java retries an unknown method for half a minute, so each that it has is listed. */
static const method families[] = {
    {"closeOperation|testInsertRecord|testInsertRecords|testInsertRecordsOfOneDevice|testInsertStringRecord|"
     "testInsertStringRecords|testInsertTablet|testInsertTablets",
     succeed, 0, STATUS, false},
    {"appendSchemaTemplate|cancelOperation|deallocatePreparedStatement|handshake|pruneSchemaTemplate|sendFile|"
     "sendPipeData",
     unsupported, 0, STATUS, true},
    {"executeAggregationQuery|executeAggregationQueryV2|executeGroupByQueryIntervalQuery|executePreparedStatement|"
     "executeRawDataQuery|executeRawDataQueryV2|fetchMetadata|getBackupConfiguration|prepareStatement|"
     "showConfiguration|showConfigurationTemplate",
     unsupported, 0, WRAPPED, true},
    {"fetchResults|fetchResultsV2", unsupported, 0, FETCH, true},
    {"pipeSubscribe", unsupported, 0, SUBSCRIBE, true},
    {"querySchemaTemplate", unsupported, 0, TEMPLATE, true},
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

static void raise_exception(rpc_client *client, const char *message)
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
static bool serve_call(rpc_client *client, shunt_str frame, size_t size)
{
    shunt_error err;
    err.message[0] = '\0';
    call c = {.client = client, .service = client->peer.service, .err = &err};
    if (!shunt_thrift_open(&c.thrift, frame, &client->call) || client->call.kind != SHUNT_THRIFT_CALL) {
        return false;
    }
    client->call.kind = SHUNT_THRIFT_REPLY;
    c.method = find_method(&client->call.method);
    if (c.method == NULL || (c.method->form == OTHER && size > frame.len)) {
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
        finish(&client->peer, &(shunt_reply_status){code, message, code == SHUNT_CODE_WRITE_REJECTED});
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
    if (!may_be_thrift || !serve_call((rpc_client *)peer, body, size)) {
        peer->fault =
            bytes.ptr[0] == '\x16' ? "it speaks TLS, and this listener does not" : "it does not speak framed Thrift";
        return bytes.len;
    }
    peer->skip = size - body.len;
    return peer->awaits_hash ? 0 : 4 + body.len;
}

static void fini(shunt_peer *peer)
{
    shunt_arena_fini(&((rpc_client *)peer)->zone_memory);
}

const shunt_protocol shunt_rpc_protocol = {sizeof(rpc_client), frame_bytes, serve, finish, fini, NULL};
