#include "pipe/sinks/iotdb_tables.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/array.h"
#include "common/base/scan.h"
#include "pipe/model/change.h"
#include "pipe/wire/requests.h"

/* Their answers must fit the socket's buffer, as they are not read while more is sent. */
enum { UNANSWERED_REQUESTS = 128, FEWEST_COMPRESSED_ROWS = 8 };

typedef struct shunt_table_request {
    shunt_buf text; /* a tablet's table; once it is answered, the message */
    int code;
    bool retry, is_statement, ends_call;
} request;

/* ---- Answers ---- */

/* Moves past the first place where the words stand, and gives what it passed over. */
static bool skip_past(shunt_str *text, const char *words, shunt_str *before)
{
    const char *found = text->len > 0 ? memmem(text->ptr, text->len, words, strlen(words)) : NULL;
    if (found != NULL) {
        *before = (shunt_str){text->ptr, (size_t)(found - text->ptr)};
        shunt_scan_skip(text, before->len + strlen(words));
    }
    return found != NULL;
}

/* IoTDB says "Incompatible data type of column rpm: DOUBLE/INT32" for each. */
static void put_conflicts(shunt_buf *out, shunt_str table, shunt_str message)
{
    shunt_buf series = {0};
    for (shunt_str skipped, name, sent; skip_past(&message, "Incompatible data type of column ", &skipped) &&
                                        skip_past(&message, ": ", &name) && skip_past(&message, "/", &sent);) {
        shunt_str registered = {message.ptr, 0};
        while (registered.len < message.len && strchr(",] ", message.ptr[registered.len]) == NULL) {
            registered.len++;
        }
        shunt_buf_clear(&series);
        shunt_buf_append(&series, table.ptr, table.len);
        shunt_buf_putc(&series, '.');
        shunt_node_write_name(&series, name);
        shunt_type from, to;
        if (shunt_type_parse(sent, &from) && shunt_type_parse(registered, &to) && !series.failed) {
            shunt_mismatch_write(out, shunt_buf_str(&series), to, from);
        }
    }
    shunt_buf_fini(&series);
}

static void settle(request *one, const shunt_reply_status *answer)
{
    shunt_buf message = {0};
    if (answer->code != SHUNT_CODE_OK) {
        put_conflicts(&message, shunt_buf_str(&one->text), answer->message);
        shunt_buf_append(&message, answer->message.ptr, message.len == 0 ? answer->message.len : 0);
    }
    shunt_buf_fini(&one->text);
    one->text = message;
    one->code = answer->code;
    one->retry = answer->retry;
}

static shunt_status await_next(shunt_iotdb_tables *tables, shunt_error *err)
{
    request *one = &tables->requests[tables->answered];
    shunt_reply_status answer;
    if ((one->is_statement ? shunt_session_await_block(&tables->session, &answer, &(shunt_str){0}, err)
                           : shunt_session_await(&tables->session, &answer, err)) != SHUNT_OK) {
        return err->status;
    }
    settle(one, &answer);
    tables->answered++;
    if (answer.code == SHUNT_CODE_NO_SUCH_DATABASE) { /* someone has dropped it */
        tables->database.len = 0;
    }
    return SHUNT_OK;
}

static shunt_status await_all_but(shunt_iotdb_tables *tables, size_t unanswered, shunt_error *err)
{
    while (tables->count - tables->answered > unanswered) {
        if (await_next(tables, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_iotdb_tables_report(shunt_iotdb_tables *tables, const shunt_sink_call *call,
                                       shunt_reply_status *answer, shunt_error *err)
{
    *answer = (shunt_reply_status){.code = SHUNT_CODE_OK};
    for (bool ended = false; !ended; tables->first++) {
        assert(tables->first < tables->count);
        if (tables->answered == tables->first && await_next(tables, err) != SHUNT_OK) {
            return err->status;
        }
        request *one = &tables->requests[tables->first];
        shunt_reply_status own = {one->code, shunt_buf_str(&one->text), one->retry};
        if (own.code != SHUNT_CODE_OK && (answer->code == SHUNT_CODE_OK || shunt_judge(&own) < shunt_judge(answer))) {
            shunt_buf_clear(&tables->message);
            shunt_buf_append(&tables->message, own.message.ptr, own.message.len);
            *answer = (shunt_reply_status){own.code, shunt_buf_str(&tables->message), own.retry};
        }
        shunt_buf_fini(&one->text);
        ended = one->ends_call;
    }
    bool is_absent = answer->code == SHUNT_CODE_NO_SUCH_TABLE || answer->code == SHUNT_CODE_NO_SUCH_DATABASE;
    if (is_absent && shunt_sql_deletes(call->statement)) {
        *answer = (shunt_reply_status){.code = SHUNT_CODE_OK};
    }
    return SHUNT_OK;
}

/* ---- Requests ---- */

/* NULL if memory ran out. */
static request *add_request(shunt_iotdb_tables *tables)
{
    if (tables->first > 0 && tables->first >= tables->count / 2) {
        tables->count -= tables->first;
        tables->answered -= tables->first;
        memmove(tables->requests, tables->requests + tables->first, tables->count * sizeof(request));
        tables->first = 0;
    }
    if (!SHUNT_RESERVE(tables->requests, tables->capacity, tables->count + 1)) {
        return NULL;
    }
    tables->requests[tables->count] = (request){0};
    return &tables->requests[tables->count++];
}

/* With nothing unanswered. */
static shunt_status run(shunt_iotdb_tables *tables, const char *opening, shunt_str database, shunt_reply_status *answer,
                        shunt_error *err)
{
    char sql[64 + 4 * SHUNT_MAX_DATABASE_CHARACTERS];
    snprintf(sql, sizeof sql, "%s \"%.*s\"", opening, (int)database.len, database.ptr);
    if (shunt_session_post_statement(&tables->session, shunt_str_of(sql), err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_session_await_block(&tables->session, answer, &(shunt_str){0}, err);
}

/* If the database cannot be used, *refused is set, and there is a request whose answer says why. */
static shunt_status use(shunt_iotdb_tables *tables, shunt_str database, bool *refused, shunt_error *err)
{
    *refused = false;
    if (shunt_str_equal(database, shunt_buf_str(&tables->database))) {
        return SHUNT_OK;
    }
    shunt_reply_status answer = {0};
    if (await_all_but(tables, 0, err) != SHUNT_OK || run(tables, "USE", database, &answer, err) != SHUNT_OK) {
        return err->status;
    }
    if (answer.code == SHUNT_CODE_NO_SUCH_DATABASE &&
        (run(tables, "CREATE DATABASE IF NOT EXISTS", database, &answer, err) != SHUNT_OK ||
         (answer.code == SHUNT_CODE_OK && run(tables, "USE", database, &answer, err) != SHUNT_OK))) {
        return err->status;
    }
    shunt_buf_clear(&tables->database);
    if (answer.code == SHUNT_CODE_OK) {
        shunt_buf_append(&tables->database, database.ptr, database.len);
        return SHUNT_OK;
    }
    request *failure = add_request(tables);
    if (failure == NULL) {
        return shunt_fail_memory(err);
    }
    settle(failure, &answer);
    tables->answered++;
    *refused = true;
    return SHUNT_OK;
}

typedef struct sending {
    shunt_iotdb_tables *tables;
    const int *level;
    bool compressed;
    shunt_status status;
    shunt_error *err;
} sending;

static shunt_status post_tablet(sending *s, shunt_str table_path, const shunt_table_rows *tablet)
{
    shunt_session *session = &s->tables->session;
    bool refused;
    if (use(s->tables, tablet->database, &refused, s->err) != SHUNT_OK ||
        await_all_but(s->tables, UNANSWERED_REQUESTS, s->err) != SHUNT_OK) {
        return s->err->status;
    }
    if (refused) {
        return SHUNT_OK;
    }
    shunt_buf_clear(&session->request);
    s->compressed |= shunt_request_write_table(&session->request, session->id, tablet,
                                               tablet->cells.rows >= FEWEST_COMPRESSED_ROWS ? s->level : NULL);
    request *one = add_request(s->tables);
    if (one == NULL || session->request.failed) {
        return shunt_fail_memory(s->err);
    }
    shunt_buf_append(&one->text, table_path.ptr, table_path.len);
    return shunt_session_post(session, shunt_buf_str(&session->request), s->err);
}

static bool take_tablet(void *context, shunt_str table_path, const shunt_table_rows *tablet)
{
    sending *s = context;
    s->status = post_tablet(s, table_path, tablet);
    return s->status == SHUNT_OK;
}

/* A statement names its database. Only one that creates a table needs that to be there. */
static shunt_status post_statement(shunt_iotdb_tables *tables, const shunt_sink_call *call, shunt_error *err)
{
    bool refused = false;
    if (shunt_str_strip_prefix(&(shunt_str){call->statement.ptr, call->statement.len}, "CREATE TABLE ") &&
        use(tables, shunt_table_parts_of(call->entries->device).database, &refused, err) != SHUNT_OK) {
        return err->status;
    }
    if (refused) {
        return SHUNT_OK;
    }
    request *one = add_request(tables);
    if (one == NULL) {
        return shunt_fail_memory(err);
    }
    one->is_statement = true;
    tables->database.len = shunt_sql_deletes(call->statement) ? 0 : tables->database.len;
    return shunt_session_post_statement(&tables->session, call->statement, err);
}

shunt_status shunt_iotdb_tables_send(shunt_iotdb_tables *tables, const shunt_sink_call *call, const int *level,
                                     bool *compressed, shunt_error *err)
{
    sending s = {tables, level, .err = err};
    if (call->statement.ptr != NULL) {
        s.status = post_statement(tables, call, err);
    } else if (!shunt_table_rows_join(call->entries, call->count, take_tablet, &s) && s.status == SHUNT_OK) {
        s.status = shunt_fail_memory(err);
    }
    if (s.status == SHUNT_OK) {
        tables->requests[tables->count - 1].ends_call = true;
    }
    *compressed = s.compressed;
    return s.status;
}

void shunt_iotdb_tables_close(shunt_iotdb_tables *tables)
{
    for (size_t i = tables->first; i < tables->count; i++) {
        shunt_buf_fini(&tables->requests[i].text);
    }
    free(tables->requests);
    shunt_session_close(&tables->session);
    shunt_buf_fini(&tables->database);
    shunt_buf_fini(&tables->message);
    *tables = (shunt_iotdb_tables){0};
}
