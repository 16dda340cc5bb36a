#include "pipe/client/session.h"

#include "common/base/clock.h"
#include "common/net/client_tls.h"
#include "common/net/tls_identity.h"
#include "pipe/wire/requests.h"

enum { PROTOCOL_V3 = 2, FETCH_ROWS = 1024 };

static shunt_status at_peer(const shunt_session *session, shunt_status status, shunt_error *err)
{
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "%s", shunt_endpoint_format(&session->peer).text);
    }
    return status;
}

static shunt_status fail_garbled(shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "it does not answer as IoTDB does");
}

static shunt_status receive_frame(shunt_session *session, shunt_error *err)
{
    char head[4];
    if (shunt_link_receive(&session->link, head, sizeof head, err) != SHUNT_OK) {
        return err->status;
    }
    size_t len = shunt_load_be32(head);
    if (len > SHUNT_MAX_FRAME_BYTES) {
        return fail_garbled(err);
    }
    shunt_buf_clear(&session->reply);
    char *to = shunt_buf_reserve(&session->reply, len);
    if (to == NULL) {
        return shunt_fail_memory(err);
    }
    session->reply.len = len;
    return shunt_link_receive(&session->link, to, len, err);
}

/* Leaves `reply` at the value that the last call returned. */
static shunt_status receive_reply(shunt_session *session, shunt_thrift_type returns, shunt_thrift *reply,
                                  shunt_error *err)
{
    if (receive_frame(session, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_thrift_header header;
    if (!shunt_thrift_open(reply, shunt_buf_str(&session->reply), &header)) {
        return fail_garbled(err);
    }
    if (header.kind == SHUNT_THRIFT_EXCEPTION && shunt_thrift_find(reply, 1, SHUNT_THRIFT_STRING)) {
        shunt_str message = shunt_thrift_string(reply);
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%.*s", SHUNT_STR_ARG(message));
    }
    return header.kind == SHUNT_THRIFT_REPLY && shunt_thrift_find(reply, 0, returns) ? SHUNT_OK : fail_garbled(err);
}

static shunt_status send_frame(shunt_session *session, shunt_str frame, shunt_error *err)
{
    return frame.ptr != NULL ? shunt_link_send(&session->link, frame, err) : shunt_fail_memory(err);
}

static shunt_status call(shunt_session *session, shunt_str frame, shunt_thrift_type returns, shunt_thrift *reply,
                         shunt_error *err)
{
    return send_frame(session, frame, err) != SHUNT_OK ? err->status : receive_reply(session, returns, reply, err);
}

static shunt_thrift_writer begin(shunt_session *session, const char *method)
{
    shunt_buf_clear(&session->request);
    return shunt_thrift_begin(&session->request,
                              &(shunt_thrift_header){.kind = SHUNT_THRIFT_CALL, .method = shunt_str_of(method)});
}

static shunt_str built(shunt_session *session)
{
    return session->request.failed ? (shunt_str){0} : shunt_buf_str(&session->request);
}

static shunt_status read_login(shunt_session *session, shunt_thrift *reply, shunt_error *err)
{
    shunt_reply_status status = {0};
    for (shunt_thrift_field field = {0}; shunt_thrift_next(reply, &field);) {
        if (shunt_thrift_is(&field, 1, SHUNT_THRIFT_STRUCT)) {
            status = shunt_reply_status_read(reply);
        } else if (shunt_thrift_is(&field, 3, SHUNT_THRIFT_I64)) {
            session->id = shunt_thrift_i64(reply);
        } else if (shunt_thrift_is(&field, 4, SHUNT_THRIFT_MAP)) {
            for (uint32_t left = shunt_thrift_string_map(reply); left > 0; left--) {
                shunt_str key = shunt_thrift_string(reply), value = shunt_thrift_string(reply);
                int64_t run;
                session->has_precision |=
                    shunt_str_is(key, "timestamp_precision") && shunt_precision_parse(value, &session->precision);
                session->run =
                    shunt_str_is(key, SHUNT_RUN_KEY) && shunt_str_to_i64(value, &run) ? (uint64_t)run : session->run;
            }
        } else {
            shunt_thrift_skip(reply, &field);
        }
    }
    if (reply->in.failed || status.code == 0) {
        return fail_garbled(err);
    }
    if (status.code != SHUNT_CODE_OK) {
        return shunt_fail(err, SHUNT_ERR_DENIED, "the login was refused: %d: %.*s", status.code,
                          SHUNT_STR_ARG(status.message));
    }
    return SHUNT_OK;
}

/* Up to 1.3.3, IoTDB does not say it at the login. */
static shunt_status ask_precision(shunt_session *session, shunt_error *err)
{
    shunt_thrift_writer writer = begin(session, "getProperties");
    shunt_thrift_finish(&writer);
    shunt_thrift reply;
    if (call(session, built(session), SHUNT_THRIFT_STRUCT, &reply, err) != SHUNT_OK) {
        return err->status;
    }
    session->has_precision = shunt_thrift_find(&reply, 3, SHUNT_THRIFT_STRING) &&
                             shunt_precision_parse(shunt_thrift_string(&reply), &session->precision);
    return session->has_precision
               ? SHUNT_OK
               : shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "it does not say what its timestamp precision is");
}

static shunt_status log_in(shunt_session *session, const shunt_login *login, shunt_error *err)
{
    shunt_thrift_writer writer = begin(session, "openSession");
    shunt_thrift_put_struct(&writer, 1);
    shunt_thrift_put_i32(&writer, 1, PROTOCOL_V3);
    shunt_thrift_put_string(&writer, 2, SHUNT_STR("UTC"));
    shunt_thrift_put_string(&writer, 3, login->user);
    shunt_thrift_put_string(&writer, 4, login->password);
    shunt_thrift_put_map(&writer, 5, SHUNT_THRIFT_STRING, 1 + (size_t)login->is_table + (login->database.len > 0));
    if (login->is_table) {
        shunt_thrift_put_string(&writer, SHUNT_THRIFT_ELEMENT, SHUNT_STR("sql_dialect"));
        shunt_thrift_put_string(&writer, SHUNT_THRIFT_ELEMENT, SHUNT_STR("table"));
    }
    if (login->database.len > 0) {
        shunt_thrift_put_string(&writer, SHUNT_THRIFT_ELEMENT, SHUNT_STR("db"));
        shunt_thrift_put_string(&writer, SHUNT_THRIFT_ELEMENT, login->database);
    }
    /* Without this, statements are read as of version 0.12. */
    shunt_thrift_put_string(&writer, SHUNT_THRIFT_ELEMENT, SHUNT_STR("version"));
    shunt_thrift_put_string(&writer, SHUNT_THRIFT_ELEMENT, SHUNT_STR("V_1_0"));
    shunt_thrift_end_struct(&writer);
    shunt_thrift_finish(&writer);
    shunt_thrift reply;
    if (call(session, built(session), SHUNT_THRIFT_STRUCT, &reply, err) != SHUNT_OK ||
        read_login(session, &reply, err) != SHUNT_OK ||
        (!session->has_precision && ask_precision(session, err) != SHUNT_OK)) {
        return err->status;
    }
    writer = begin(session, "requestStatementId");
    shunt_thrift_put_i64(&writer, 1, session->id);
    shunt_thrift_finish(&writer);
    int64_t start_ms = shunt_clock_steady_ms();
    shunt_status status = call(session, built(session), SHUNT_THRIFT_I64, &reply, err);
    session->round_trip_ms = shunt_clock_steady_ms() - start_ms;
    session->statement_id = status == SHUNT_OK ? shunt_thrift_i64(&reply) : 0;
    return status;
}

static shunt_status secure(shunt_session *session, const shunt_login *login, shunt_error *err)
{
    SSL_CTX *context = NULL;
    bool secured = shunt_tls_client_new(login->ca_file, &context, err) == SHUNT_OK &&
                   (login->certificate_file == NULL ||
                    shunt_tls_load_identity(context, login->certificate_file, login->key_file, err) == SHUNT_OK) &&
                   shunt_link_start_tls(&session->link, session->peer.host, context, err) == SHUNT_OK;
    SSL_CTX_free(context);
    return secured ? SHUNT_OK : err->status;
}

shunt_status shunt_session_open(shunt_session *session, const shunt_endpoint *peer, const shunt_login *login,
                                shunt_error *err)
{
    *session = (shunt_session){
        .is_open = true,
        .link = {.fd = -1, .cancel_fd = login->cancel_fd, .timeout_ms = login->timeout_ms, .pacer = login->pacer},
        .peer = *peer};
    shunt_status status = shunt_link_open(&session->link, peer, err);
    if (status == SHUNT_OK && login->tls) {
        status = secure(session, login, err);
    }
    if (status == SHUNT_OK) {
        status = log_in(session, login, err);
        if (status == SHUNT_ERR_UNAVAILABLE && !login->tls) {
            shunt_error_wrap(err, "logging in without TLS");
        }
    }
    if (status != SHUNT_OK) {
        shunt_session_close(session);
    }
    return at_peer(session, status, err);
}

void shunt_session_close(shunt_session *session)
{
    if (session->is_open) {
        shunt_link_close(&session->link);
    }
    session->is_open = false;
    shunt_buf_fini(&session->request);
    shunt_buf_fini(&session->reply);
}

shunt_status shunt_session_post(shunt_session *session, shunt_str frame, shunt_error *err)
{
    return at_peer(session, send_frame(session, frame, err), err);
}

shunt_status shunt_session_await(shunt_session *session, shunt_reply_status *status, shunt_error *err)
{
    shunt_thrift reply;
    shunt_status sent = receive_reply(session, SHUNT_THRIFT_STRUCT, &reply, err);
    if (sent == SHUNT_OK) {
        *status = shunt_reply_status_read(&reply);
        sent = reply.in.failed || status->code == 0 ? fail_garbled(err) : SHUNT_OK;
    }
    return at_peer(session, sent, err);
}

shunt_status shunt_session_post_insert(shunt_session *session, const shunt_entry *entries, size_t count,
                                       shunt_error *err)
{
    shunt_buf_clear(&session->request);
    shunt_request_write(&session->request, session->id, entries, count);
    return shunt_session_post(session, built(session), err);
}

typedef struct table_insert {
    shunt_session *session;
    shunt_reply_status *answer;
    shunt_status status;
    shunt_error *err;
} table_insert;

static bool insert_tablet(void *context, shunt_str table_path, const shunt_table_rows *tablet)
{
    table_insert *t = context;
    (void)table_path;
    shunt_buf_clear(&t->session->request);
    shunt_request_write_table(&t->session->request, t->session->id, tablet, NULL);
    t->status = shunt_session_post(t->session, built(t->session), t->err);
    if (t->status == SHUNT_OK) {
        t->status = shunt_session_await(t->session, t->answer, t->err);
    }
    return t->status == SHUNT_OK && t->answer->code == SHUNT_CODE_OK;
}

shunt_status shunt_session_insert(shunt_session *session, const shunt_entry *entries, size_t count,
                                  shunt_reply_status *status, shunt_error *err)
{
    if (shunt_is_table_path(entries->device)) {
        table_insert t = {session, status, SHUNT_OK, err};
        *status = (shunt_reply_status){.code = SHUNT_CODE_OK};
        bool stopped = !shunt_table_rows_join(entries, count, insert_tablet, &t);
        return stopped && t.status == SHUNT_OK && status->code == SHUNT_CODE_OK ? shunt_fail_memory(err) : t.status;
    }
    if (shunt_session_post_insert(session, entries, count, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_session_await(session, status, err);
}

shunt_status shunt_session_post_statement(shunt_session *session, shunt_str statement, shunt_error *err)
{
    shunt_thrift_writer writer = begin(session, "executeStatementV2");
    shunt_thrift_put_struct(&writer, 1);
    shunt_thrift_put_i64(&writer, 1, session->id);
    shunt_thrift_put_string(&writer, 2, statement);
    shunt_thrift_put_i64(&writer, 3, session->statement_id);
    shunt_thrift_put_i32(&writer, 4, FETCH_ROWS);
    shunt_thrift_end_struct(&writer);
    shunt_thrift_finish(&writer);
    return shunt_session_post(session, built(session), err);
}

shunt_status shunt_session_await_block(shunt_session *session, shunt_reply_status *status, shunt_str *block,
                                       shunt_error *err)
{
    shunt_thrift reply = {0};
    if (receive_reply(session, SHUNT_THRIFT_STRUCT, &reply, err) != SHUNT_OK) {
        return at_peer(session, err->status, err);
    }
    *status = (shunt_reply_status){0};
    *block = (shunt_str){0};
    for (shunt_thrift_field field = {0}; block->len == 0 && shunt_thrift_next(&reply, &field);) {
        if (shunt_thrift_is(&field, 1, SHUNT_THRIFT_STRUCT)) {
            *status = shunt_reply_status_read(&reply);
        } else if (!shunt_thrift_is(&field, 13, SHUNT_THRIFT_LIST)) {
            shunt_thrift_skip(&reply, &field);
        } else if (shunt_thrift_list(&reply, SHUNT_THRIFT_STRING) > 0) {
            *block = shunt_thrift_string(&reply);
        }
    }
    return reply.in.failed || status->code == 0 ? at_peer(session, fail_garbled(err), err) : SHUNT_OK;
}

shunt_status shunt_session_await_columns(shunt_session *session, shunt_reply_status *status, shunt_result_heads *heads,
                                         shunt_error *err)
{
    shunt_thrift reply = {0};
    if (receive_reply(session, SHUNT_THRIFT_STRUCT, &reply, err) != SHUNT_OK) {
        return at_peer(session, err->status, err);
    }
    *status = (shunt_reply_status){0};
    *heads = (shunt_result_heads){0};
    uint32_t names = 0, types = 0;
    for (shunt_thrift_field field = {0}; shunt_thrift_next(&reply, &field);) {
        if (shunt_thrift_is(&field, 1, SHUNT_THRIFT_STRUCT)) {
            *status = shunt_reply_status_read(&reply);
            continue;
        }
        if (shunt_thrift_is(&field, 3, SHUNT_THRIFT_LIST)) {
            heads->names = reply;
            names = shunt_thrift_list(&heads->names, SHUNT_THRIFT_STRING);
        } else if (shunt_thrift_is(&field, 6, SHUNT_THRIFT_LIST)) {
            heads->types = reply;
            types = shunt_thrift_list(&heads->types, SHUNT_THRIFT_STRING);
        }
        shunt_thrift_skip(&reply, &field);
    }
    heads->count = names == types ? names : 0;
    return reply.in.failed || status->code == 0 ? at_peer(session, fail_garbled(err), err) : SHUNT_OK;
}

shunt_status shunt_session_execute(shunt_session *session, shunt_str statement, shunt_reply_status *status,
                                   shunt_result *result, shunt_error *err)
{
    shunt_thrift reply;
    if (shunt_session_post_statement(session, statement, err) != SHUNT_OK) {
        return err->status;
    }
    if (receive_reply(session, SHUNT_THRIFT_STRUCT, &reply, err) != SHUNT_OK) {
        return at_peer(session, err->status, err);
    }
    return at_peer(session, shunt_result_read(&reply, status, result, err), err);
}

shunt_status shunt_session_check(shunt_session *session, shunt_error *err)
{
    return at_peer(session, shunt_link_check(&session->link, err), err);
}
