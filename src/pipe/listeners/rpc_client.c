#include "pipe/listeners/rpc_client.h"

#include <inttypes.h>
#include <stdio.h>

#include "pipe/listeners/login.h"

enum { ELEMENT = SHUNT_THRIFT_ELEMENT, PROTOCOL_V3 = 2 };

shunt_thrift_writer shunt_rpc_begin_reply(shunt_rpc_client *client, const shunt_reply_status *status)
{
    shunt_thrift_writer writer = shunt_thrift_begin(&client->peer.out, &client->call);
    if (client->reply_form != SHUNT_REPLY_STATUS) {
        shunt_thrift_put_struct(&writer, 0);
    }
    shunt_reply_status_write(&writer, client->reply_form != SHUNT_REPLY_STATUS, status);
    return writer;
}

void shunt_rpc_end_reply(shunt_thrift_writer *writer)
{
    if (writer->depth > 0) {
        shunt_thrift_end_struct(writer);
    }
    shunt_thrift_finish(writer);
}

static void put_login(shunt_thrift_writer *writer, shunt_rpc_client *client)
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

static void finish_batch(shunt_rpc_client *client)
{
    shunt_thrift_writer writer = shunt_thrift_begin(&client->peer.out, &client->call);
    shunt_statement_batch_write(client->batch, &writer, 0);
    shunt_thrift_finish(&writer);
    shunt_statement_batch_free(client->batch);
    client->batch = NULL;
}

void shunt_rpc_finish(shunt_peer *peer, const shunt_reply_status *status)
{
    shunt_rpc_client *client = (shunt_rpc_client *)peer;
    if (client->batch != NULL) {
        finish_batch(client);
        return;
    }
    shunt_reply_form form = client->reply_form;
    bool silent_login = form == SHUNT_REPLY_LOGIN && status->message.len == 0; /* JDBC fails without a message */
    shunt_thrift_writer writer = shunt_rpc_begin_reply(
        client, silent_login ? &(shunt_reply_status){status->code, SHUNT_STR("Login successfully"), false} : status);
    if (form == SHUNT_REPLY_LOGIN) {
        put_login(&writer, client);
    } else if (form == SHUNT_REPLY_ZONE) {
        shunt_thrift_put_string(&writer, 2, shunt_str_of(client->zone_name));
    } else if (form == SHUNT_REPLY_FETCH) {
        shunt_thrift_put_bool(&writer, 2, false);
        shunt_thrift_put_bool(&writer, 3, true);
    } else if (form == SHUNT_REPLY_SUBSCRIBE) {
        shunt_thrift_put_small(&writer, 2, SHUNT_THRIFT_I8, 1);
        shunt_thrift_put_small(&writer, 3, SHUNT_THRIFT_I16, 0);
    } else if (form == SHUNT_REPLY_TEMPLATE) {
        shunt_thrift_put_i32(&writer, 2, 0);
    }
    shunt_rpc_end_reply(&writer);
}

static shunt_code set_zone_name(shunt_rpc_client *client, shunt_str name, shunt_error *err)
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

shunt_code shunt_rpc_load_zone(shunt_rpc_client *client, shunt_error *err)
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

shunt_code shunt_rpc_set_zone(shunt_rpc_client *client, shunt_thrift *thrift, shunt_error *err)
{
    shunt_str name = {0};
    if (shunt_thrift_find(thrift, 1, SHUNT_THRIFT_STRUCT) && shunt_thrift_find(thrift, 2, SHUNT_THRIFT_STRING)) {
        name = shunt_thrift_string(thrift);
    }
    shunt_code code = shunt_thrift_check(thrift, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    shunt_arena memory = {0};
    const shunt_zone *zone;
    shunt_status status = shunt_zone_load(name, &memory, &zone, err);
    shunt_arena_fini(&memory);
    /* A box with no tz database must still take inserts from Python, which always makes this call. */
    return status == SHUNT_OK || status == SHUNT_ERR_UNAVAILABLE ? set_zone_name(client, name, err)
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

static shunt_code try_session(shunt_rpc_client *client, shunt_thrift *thrift, shunt_error *err)
{
    login given = read_login(thrift);
    shunt_code code = shunt_thrift_check(thrift, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    if (given.protocol != PROTOCOL_V3) {
        return shunt_refuse(err, SHUNT_CODE_BAD_PROTOCOL, "the client is too old: it must speak protocol V3");
    }
    code = shunt_peer_log_in(&client->peer, given.user, given.password, err);
    if (!shunt_peer_has_login(&client->peer)) {
        return code;
    }
    if (!shunt_is_one_of(given.dialect, "tree|table")) {
        return shunt_refuse(err, SHUNT_CODE_BAD_DIALECT, "there is no dialect %.*s; there are tree and table",
                            SHUNT_STR_ARG(given.dialect));
    }
    client->dialect = (shunt_dialect){.is_table = shunt_str_is_nocase(given.dialect, "table")};
    if (client->dialect.is_table &&
        (code = shunt_dialect_use(&client->dialect, given.database, err)) != SHUNT_CODE_OK) {
        return code;
    }
    return set_zone_name(client, given.zone, err);
}

shunt_code shunt_rpc_open_session(shunt_rpc_client *client, shunt_thrift *thrift, shunt_error *err)
{
    shunt_code code = try_session(client, thrift, err);
    if (code != SHUNT_CODE_OK) {
        client->peer.ticket.rights = NULL;
    }
    return code;
}

void shunt_rpc_fini(shunt_peer *peer)
{
    shunt_arena_fini(&((shunt_rpc_client *)peer)->zone_memory);
}
