/* A logged-in connection to IoTDB or to a gateway. Errors name the peer. After one, the session can only be closed. */
#ifndef SHUNT_PIPE_CLIENT_SESSION_H
#define SHUNT_PIPE_CLIENT_SESSION_H

#include "common/net/link.h"
#include "pipe/model/insert.h"
#include "pipe/wire/replies.h"

typedef struct shunt_login {
    shunt_str user, password;
    bool is_table;      /* the dialect */
    shunt_str database; /* of the table model; may be empty */
    int timeout_ms;
    int cancel_fd;      /* see shunt_link */
    shunt_pacer *pacer; /* may be NULL */
    bool tls;
    const char *ca_file;                     /* NULL to trust what the system does */
    const char *certificate_file, *key_file; /* the client's own; NULL for none */
} shunt_login;

typedef struct shunt_session {
    shunt_link link;
    int64_t id, statement_id;
    uint64_t run;              /* of a gateway: differs after each restart, or is SHUNT_RUN_DURABLE; 0 for an IoTDB */
    int64_t round_trip_ms;     /* as measured at the login */
    shunt_precision precision; /* the peer's */
    shunt_endpoint peer;
    bool has_precision, is_open;
    shunt_buf request, reply;
} shunt_session;

/* Errors: SHUNT_ERR_UNAVAILABLE; SHUNT_ERR_DENIED if the login is refused. The session is then closed. */
SHUNT_MUST_CHECK shunt_status shunt_session_open(shunt_session *session, const shunt_endpoint *peer,
                                                 const shunt_login *login, shunt_error *err);

/* A zeroed or closed session is allowed. */
void shunt_session_close(shunt_session *session);

/* These two succeed whenever the peer answers. Its verdict is in `status`, which is valid until the next call. */
SHUNT_MUST_CHECK shunt_status
shunt_session_insert(shunt_session *session, const shunt_entry *entries, size_t count, shunt_reply_status *status,
                     shunt_error *err); /* as shunt_request_write(), or into tables of the session's database */
SHUNT_MUST_CHECK shunt_status shunt_session_execute(shunt_session *session, shunt_str statement,
                                                    shunt_reply_status *status, shunt_result *result, shunt_error *err);

/* The two halves of an insert, from its entries or from a frame that is already made. Replies come in the order of the
 * calls. */
SHUNT_MUST_CHECK shunt_status shunt_session_post_insert(shunt_session *session, const shunt_entry *entries,
                                                        size_t count, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_session_post(shunt_session *session, shunt_str frame, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_session_await(shunt_session *session, shunt_reply_status *status, shunt_error *err);

/* The two halves of a statement. `block` is the first of its result, and empty if that has no rows. */
SHUNT_MUST_CHECK shunt_status shunt_session_post_statement(shunt_session *session, shunt_str statement,
                                                           shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_session_await_block(shunt_session *session, shunt_reply_status *status,
                                                        shunt_str *block, shunt_error *err);

/* Fails if the connection is lost. Does not wait. */
SHUNT_MUST_CHECK shunt_status shunt_session_check(shunt_session *session, shunt_error *err);

/* The columns of a query's result: `count` strings can be read from each, until the session's next use. */
typedef struct shunt_result_heads {
    shunt_thrift names, types;
    uint32_t count;
} shunt_result_heads;

SHUNT_MUST_CHECK shunt_status shunt_session_await_columns(shunt_session *session, shunt_reply_status *status,
                                                          shunt_result_heads *heads, shunt_error *err);

#endif
