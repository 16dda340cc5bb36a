#include "pipe/gateway/control.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "pipe/delivery/alteration.h"
#include "pipe/delivery/worker.h"
#include "pipe/gateway/admission.h"
#include "pipe/gateway/mqtt_rejects.h"
#include "pipe/gateway/show.h"
#include "pipe/gateway/table_statements.h"

typedef struct change {
    shunt_gateway *gateway;
    shunt_pipe_set *set;
    shunt_statement *statement;
    bool trusted;
    shunt_pipe *pipe; /* the one that it names, or NULL */
    size_t place;
    shunt_buf *message;
    shunt_error *err;
} change;

static void say(const change *c, const char *format, ...) SHUNT_PRINTF(2, 3);

static void say(const change *c, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    shunt_buf_puts(c->message, c->message->len > 0 ? " " : "");
    shunt_buf_vprintf(c->message, format, arguments);
    va_end(arguments);
}

static void describe_history(const change *c, uint64_t start, uint64_t end)
{
    shunt_journal_reader reader = {.journal = c->set->dir.journal, .position = start};
    shunt_journal_record first;
    shunt_status status = SHUNT_ERR_CORRUPT;
    while (status == SHUNT_ERR_CORRUPT && reader.position < end) {
        status = shunt_journal_read(&reader, end, &first, NULL);
    }
    if (status == SHUNT_OK) {
        say(c, "Its history is what the journal still holds: %" PRIu64 " bytes, received since %s.", end - start,
            shunt_gateway_local_time(c->gateway, first.written_ms).text);
    } else {
        say(c, "It has no history: the journal holds no earlier rows.");
    }
    shunt_journal_reader_fini(&reader);
}

static shunt_status create(change *c)
{
    if (c->set->count == SHUNT_MAX_PIPES) {
        return shunt_fail(c->err, SHUNT_ERR_TOO_BIG, "a gateway may have at most %d pipes", SHUNT_MAX_PIPES);
    }
    int64_t now = shunt_clock_ns(CLOCK_REALTIME);
    uint64_t start = shunt_journal_get_extent(c->set->dir.journal).start, end = shunt_pipe_set_totals(c->set).end;
    shunt_pipe_definition definition = {.name = c->statement->name,
                                        .given_ns = {now, now, now},
                                        .created_ms = now / 1000000,
                                        .history_end = end,
                                        .trusted = c->trusted};
    memcpy(definition.clauses, c->statement->clauses, sizeof definition.clauses);
    shunt_pipe *pipe = NULL;
    if (shunt_pipe_new(&c->set->dir, &definition, c->message, &pipe, c->err) != SHUNT_OK ||
        shunt_pipe_vet(pipe, c->message, c->err) != SHUNT_OK || shunt_pipe_try_sink(pipe, c->err) != SHUNT_OK ||
        shunt_rejects_open(&c->set->dir.reject_room, pipe->definition.name.ptr, NULL, &pipe->rejects, c->err) !=
            SHUNT_OK) {
        shunt_pipe_free(pipe);
        return c->err->status;
    }
    bool wants_history = pipe->recipe->source.has_history;
    shunt_pipe_set_add(c->set, c->place, c->pipe = pipe, wants_history ? start : end);
    if (wants_history) {
        describe_history(c, start, end);
    }
    return SHUNT_OK;
}

static shunt_status alter(change *c)
{
    /* A pipe stays in the dialect in which it was made. */
    shunt_str dialect = shunt_attributes_get(&c->pipe->definition.clauses[SHUNT_SOURCE], SHUNT_DIALECT_KEY);
    if (c->statement->verb == SHUNT_ALTER_PIPE && c->statement->edits[SHUNT_SOURCE] == SHUNT_EDIT_REPLACE &&
        dialect.ptr != NULL &&
        shunt_attributes_set(&c->statement->clauses[SHUNT_SOURCE], &c->statement->arena, SHUNT_STR(SHUNT_DIALECT_KEY),
                             dialect, c->err) != SHUNT_OK) {
        return c->err->status;
    }
    shunt_pipe *pipe = NULL;
    if (shunt_alteration_prepare(c->pipe, c->statement, c->trusted, c->message, &pipe, c->err) != SHUNT_OK) {
        return c->err->status;
    }
    shunt_worker_halt(c->pipe);
    if (!shunt_consumer_read(&c->pipe->consumer).stopped && shunt_pipe_try_sink(pipe, c->err) != SHUNT_OK) {
        shunt_pipe_free(pipe);
        return c->err->status;
    }
    shunt_alteration_apply(c->set, c->place, c->pipe = pipe);
    return SHUNT_OK;
}

/* A pipe that keeps up has a few points on their way, which are no reason to refuse. */
static void let_finish(shunt_pipe *pipe)
{
    enum { PATIENCE_MS = 250 };
    shunt_consumer_hurry(&pipe->consumer, true);
    for (int64_t until = shunt_clock_steady_ms() + PATIENCE_MS; pipe->has_worker && shunt_clock_steady_ms() < until;
         usleep(1000)) {
        shunt_consumer_state state = shunt_consumer_read(&pipe->consumer);
        if (state.failing || shunt_progress_is_idle(&state.progress)) {
            break;
        }
    }
    shunt_consumer_hurry(&pipe->consumer, false);
}

static shunt_status drop(change *c)
{
    if (!c->statement->forced) {
        let_finish(c->pipe);
    }
    shunt_progress progress = shunt_consumer_read(&c->pipe->consumer).progress;
    uint64_t backlog = shunt_progress_backlog(&progress),
             rejects = shunt_rejects_get_stats(c->pipe->rejects).counts.kept;
    bool is_counting = shunt_progress_is_counting(&progress) && !shunt_progress_is_idle(&progress);
    if (!c->statement->forced && (backlog > 0 || rejects > 0 || is_counting)) {
        return shunt_fail(c->err, SHUNT_ERR_INVALID,
                          "it has not delivered %s%" PRIu64 " points, and keeps %" PRIu64
                          " rejects; to discard them, use DROP PIPE %s FORCE",
                          is_counting ? "at least " : "", backlog, rejects, c->statement->name.ptr);
    }
    shunt_worker_halt(c->pipe);
    shunt_rejects_delete(c->pipe->rejects);
    c->pipe->rejects = NULL;
    shunt_pipe_set_remove(c->set, c->place);
    backlog = shunt_progress_backlog(&c->pipe->consumer.state.progress);
    if (backlog > 0) {
        say(c, "It had not delivered %" PRIu64 " points.", backlog);
    }
    shunt_pipe_free(c->pipe);
    c->pipe = NULL;
    return SHUNT_OK;
}

static shunt_status change_rejects(change *c)
{
    shunt_str matching = c->statement->matching;
    shunt_pattern *pattern = NULL;
    shunt_status status = matching.ptr != NULL ? shunt_matching_parse(matching, &pattern, c->err) : SHUNT_OK;
    shunt_pattern_free(pattern);
    if (status != SHUNT_OK) {
        return status;
    }
    if (c->statement->verb == SHUNT_RESEND_REJECTS) {
        say(c, "The pipe sends them %s. Those that are refused again are kept again.",
            shunt_consumer_read(&c->pipe->consumer).stopped ? "once it is started" : "as soon as it can");
        return shunt_consumer_ask_resend(&c->pipe->consumer, matching, c->err);
    }
    shunt_worker_halt(c->pipe);
    uint64_t before = shunt_rejects_get_stats(c->pipe->rejects).counts.kept;
    status = shunt_pipe_drop_rejects(c->pipe, matching, c->err);
    say(c, "%" PRIu64 " were dropped.", before - shunt_rejects_get_stats(c->pipe->rejects).counts.kept);
    return status;
}

/* A failing pipe tries again at once. */
static shunt_status start(change *c)
{
    if (shunt_consumer_read(&c->pipe->consumer).failing) {
        shunt_worker_halt(c->pipe);
    }
    if (!c->pipe->has_worker && shunt_pipe_vet(c->pipe, c->message, c->err) != SHUNT_OK) {
        return c->err->status;
    }
    shunt_consumer_set_stopped(&c->pipe->consumer, false);
    return SHUNT_OK;
}

static shunt_status apply(change *c)
{
    switch (c->statement->verb) {
    case SHUNT_CREATE_PIPE:
        return c->pipe != NULL ? alter(c) : create(c);
    case SHUNT_ALTER_PIPE:
        return alter(c);
    case SHUNT_DROP_PIPE:
        return drop(c);
    case SHUNT_RESEND_REJECTS:
    case SHUNT_DROP_REJECTS:
        return change_rejects(c);
    case SHUNT_STOP_PIPE:
        shunt_worker_halt(c->pipe);
        shunt_consumer_set_stopped(&c->pipe->consumer, true);
        return SHUNT_OK;
    default:
        return start(c);
    }
}

/* Twice, so that both state files have the new definitions, and neither an old password. */
static shunt_status save(change *c)
{
    for (int copy = 0; copy < 2; copy++) {
        if (shunt_retention_save(c->gateway->retention, c->err) != SHUNT_OK) {
            shunt_error_wrap(c->err, "the change is in force, but a restart would undo it, as it could not be saved");
            return c->err->status;
        }
    }
    return SHUNT_OK;
}

/* Whether the pipe's being there, or not, settles the statement. */
static bool is_settled(change *c, shunt_code *code)
{
    const shunt_statement *statement = c->statement;
    bool creates = statement->verb == SHUNT_CREATE_PIPE;
    if (creates == (c->pipe == NULL)) {
        return false;
    }
    if (statement->conditional) {
        *code = SHUNT_CODE_OK;
    } else if (creates) {
        *code = shunt_refuse(c->err, SHUNT_CODE_PIPE, "the pipe %s exists already", statement->name.ptr);
    } else {
        *code = shunt_refuse(c->err, statement->verb == SHUNT_ALTER_PIPE ? SHUNT_CODE_PIPE : SHUNT_CODE_NO_SUCH_PIPE,
                             "there is no pipe %s; see SHOW PIPES", statement->name.ptr);
    }
    return true;
}

/* The operator's CREATE PIPE says what the pipe should be. This leaves it the clauses in which the pipe is something
 * else, and returns whether there are any. */
static bool keep_differences(change *c)
{
    bool differs = false;
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        bool same = shunt_attributes_equal(&c->pipe->definition.clauses[clause], &c->statement->clauses[clause]);
        c->statement->edits[clause] = same ? SHUNT_EDIT_NONE : SHUNT_EDIT_REPLACE;
        differs |= !same;
    }
    return differs;
}

static shunt_code change_pipe(change *c)
{
    static const char *const done[] = {
        "created", "altered", "started", "stopped", "dropped", "is to send its rejects again", "has dropped rejects"};
    const char *name = c->statement->name.ptr;
    shunt_code code = SHUNT_CODE_OK;
    c->pipe = shunt_pipe_set_find(c->set, c->statement->name, &c->place);
    bool redefines =
        c->pipe != NULL && c->trusted && c->statement->verb == SHUNT_CREATE_PIPE && !c->statement->conditional;
    if (redefines ? !keep_differences(c) : is_settled(c, &code)) {
        return code;
    }
    shunt_intake_settle(c->gateway->service.intake);
    shunt_fanout_forget(&c->gateway->fanout);
    shunt_retention_pause(c->gateway->retention);
    bool changed = apply(c) == SHUNT_OK && save(c) == SHUNT_OK;
    shunt_retention_resume(c->gateway->retention);
    if (c->pipe != NULL && !c->trusted) { /* the operator's statements all run before any worker does */
        shunt_worker_launch(c->pipe);
    }
    if (!changed && redefines) { /* a gateway that stayed down would lose more than one that runs as before */
        shunt_error_wrap(c->err, "it stays as it was, since its CREATE PIPE cannot be applied");
        shunt_consumer_report(&c->pipe->consumer, c->err, false);
        return SHUNT_CODE_OK;
    }
    if (!changed) {
        shunt_error_wrap(c->err, "pipe %s", name);
        return SHUNT_CODE_PIPE;
    }
    shunt_log(SHUNT_LOG_INFO, "pipe %s %s. %s", name,
              redefines ? "altered to match its CREATE PIPE" : done[c->statement->verb], shunt_buf_str(c->message).ptr);
    return SHUNT_CODE_OK;
}

static shunt_code queue_write(shunt_gateway *gateway, shunt_statement *statement, shunt_ticket *ticket,
                              shunt_error *err)
{
    if (statement->verb == SHUNT_FLUSH) {
        shunt_intake_flush(gateway->service.intake, ticket);
        return SHUNT_CODE_OK;
    }
    if (statement->table.ptr != NULL) {
        return shunt_gateway_insert_into_table(gateway, statement, ticket, err);
    }
    if (statement->record.kind == SHUNT_RECORD_CHANGE) {
        shunt_code code = shunt_change_is_of_table(statement->record.change.kind)
                              ? shunt_gateway_check_table_change(gateway, statement, err)
                              : SHUNT_CODE_OK;
        code = code == SHUNT_CODE_OK
                   ? shunt_gateway_admit_change(gateway, &statement->record.change, &statement->arena, err)
                   : code;
        return code == SHUNT_CODE_OK
                   ? shunt_intake_change(gateway->service.intake, &statement->record.change, ticket, err)
                   : code;
    }
    return statement->record.kind == SHUNT_RECORD_CREATION
               ? shunt_intake_create(gateway->service.intake, &statement->record.creation, ticket, err)
               : shunt_intake_insert(gateway->service.intake, &statement->record.insert, ticket, err);
}

/* The intake checks every write again. A change is checked here too, so that its refusal tells nothing of the pipes. */
static shunt_code permit(const shunt_rights *rights, shunt_statement *statement, shunt_error *err)
{
    switch (statement->verb) {
    case SHUNT_SHOW_DATANODES: /* clients ask for these by themselves */
    case SHUNT_SHOW_URLS:
    case SHUNT_SHOW_VERSION:
    case SHUNT_SHOW_CURRENT_DATABASE:
    case SHUNT_SHOW_CURRENT_DIALECT:
    case SHUNT_SET_SESSION:
        return SHUNT_CODE_OK;
    case SHUNT_SHOW_PIPES:
    case SHUNT_SHOW_PIPES_SHARING_SINK:
        return shunt_rights_check(rights, SHUNT_NEED_STATUS, err);
    case SHUNT_ASK_CATALOGUE:
    case SHUNT_WRITE_RECORD:
    case SHUNT_FLUSH:
        statement->query.within = rights->paths;
        if (statement->table.ptr != NULL ||
            (statement->verb == SHUNT_ASK_CATALOGUE && statement->query.kind >= SHUNT_QUERY_TABLES)) {
            return shunt_rights_check_table(
                rights, statement->table.ptr != NULL ? statement->table : statement->query.paths.items[0], err);
        }
        return statement->record.kind == SHUNT_RECORD_CHANGE
                   ? shunt_rights_check_change(rights, &statement->record.change, err)
                   : shunt_rights_check(rights, SHUNT_NEED_DATA, err);
    default:
        return shunt_rights_check(rights, SHUNT_NEED_CONTROL, err);
    }
}

shunt_code shunt_gateway_execute(shunt_service *service, shunt_str text, const shunt_zone *zone, shunt_dialect *dialect,
                                 shunt_ticket *ticket, shunt_outcome *outcome, shunt_error *err)
{
    shunt_gateway *gateway = (shunt_gateway *)service;
    shunt_statement statement;
    shunt_time_context clock = {service->precision, zone, shunt_clock_ns(CLOCK_REALTIME)};
    shunt_code code = shunt_statement_parse_in(&statement, text, dialect, &clock, err);
    if (code == SHUNT_CODE_OK && ticket == NULL && shunt_statement_choose_dialect(&statement, err) != SHUNT_OK) {
        code = SHUNT_CODE_PIPE;
    }
    if (code == SHUNT_CODE_OK && ticket != NULL) {
        code = permit(ticket->rights, &statement, err);
    }
    if (code == SHUNT_CODE_OK && statement.verb < SHUNT_SHOW_REJECTS) {
        code = change_pipe(
            &(change){gateway, gateway->pipes, &statement, ticket == NULL, .message = &outcome->message, .err = err});
    } else if (code == SHUNT_CODE_OK && ticket == NULL) {
        code = shunt_refuse(err, SHUNT_CODE_UNSUPPORTED, "only statements that change a pipe can be run at start");
    } else if (code == SHUNT_CODE_OK && statement.verb == SHUNT_ASK_CATALOGUE) {
        code = shunt_catalogue_answer(gateway->catalogue, &statement.query, &clock, &outcome->result, NULL, err);
    } else if (code == SHUNT_CODE_OK && statement.verb >= SHUNT_SHOW_CURRENT_DATABASE &&
               statement.verb <= SHUNT_SET_SESSION) {
        code = shunt_gateway_run_in_session(&statement, dialect, outcome, err);
    } else if (code == SHUNT_CODE_OK && statement.verb == SHUNT_SHOW_MQTT_REJECTS) {
        code = shunt_gateway_show_mqtt_rejects(gateway, outcome, err);
    } else if (code == SHUNT_CODE_OK && statement.verb == SHUNT_DROP_MQTT_REJECTS) {
        code = shunt_gateway_drop_mqtt_rejects(gateway, outcome, err);
    } else if (code == SHUNT_CODE_OK && statement.verb < SHUNT_WRITE_RECORD) {
        code = shunt_gateway_show(gateway, &statement, outcome, err);
    } else if (code == SHUNT_CODE_OK) {
        code = queue_write(gateway, &statement, ticket, err);
        outcome->queued = code == SHUNT_CODE_OK;
        const shunt_change *written = &statement.record.change;
        if (outcome->queued && written->kind == SHUNT_TABLE_DROP_DATABASE &&
            shunt_str_is(shunt_table_parts_of(written->paths.items[0]).database, dialect->database)) {
            dialect->database[0] = '\0';
        }
    }
    shunt_statement_fini(&statement);
    return code;
}
