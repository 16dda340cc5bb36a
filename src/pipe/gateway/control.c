/* Running statements, and those that change a pipe. A change is saved before it is answered. */
#include <inttypes.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "pipe/delivery/ledger.h"
#include "pipe/gateway/gateway.h"

typedef struct change {
    shunt_gateway *gateway;
    shunt_ledger *ledger;
    const shunt_statement *statement;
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

/* A sink that is quick to open is opened now, so that a wrong path fails the statement. */
static shunt_status try_sink(shunt_pipe *pipe, shunt_error *err)
{
    pipe->sink_is_open = pipe->sink->type->is_local && !pipe->stopped;
    return pipe->sink_is_open ? shunt_sink_open(pipe->sink, err) : SHUNT_OK;
}

static bool is_as_asked(const shunt_pipe *pipe, const shunt_statement *statement)
{
    bool same = true;
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        same &= shunt_attributes_equal(&pipe->definition.clauses[clause], &statement->clauses[clause]);
    }
    return same;
}

static void describe_history(const change *c, uint64_t start)
{
    shunt_journal_reader reader = {.journal = c->ledger->journal, .position = start};
    shunt_journal_record first;
    shunt_status status = SHUNT_ERR_CORRUPT;
    while (status == SHUNT_ERR_CORRUPT && reader.position < c->ledger->end) {
        status = shunt_journal_read(&reader, c->ledger->end, &first, NULL);
    }
    if (status == SHUNT_OK) {
        say(c, "Its history is what the journal still holds: %" PRIu64 " bytes, received since %s.",
            c->ledger->end - start, shunt_gateway_local_time(c->gateway, first.written_ms).text);
    } else {
        say(c, "It has no history: the journal holds no earlier rows.");
    }
    shunt_journal_reader_fini(&reader);
}

static void install(change *c, shunt_pipe *pipe, bool wants_history, uint64_t start)
{
    shunt_ledger *ledger = c->ledger;
    shunt_progress *progress = &pipe->progress;
    shunt_rejects_init(&pipe->rejects, ledger->rejects, pipe->definition.name.ptr, &ledger->reject_room);
    pthread_mutex_lock(&ledger->lock);
    shunt_progress_init(progress, wants_history ? start : ledger->end);
    shunt_progress_recount(progress, ledger->end);
    if (ledger->count == 0) {
        progress->adopts_from = SHUNT_MAX(ledger->unclaimed_from, start);
        progress->census.start = SHUNT_MIN(progress->census.start, progress->adopts_from);
        ledger->unclaimed = 0;
    }
    memmove(ledger->pipes + c->place + 1, ledger->pipes + c->place,
            (ledger->count++ - c->place) * sizeof(shunt_pipe *));
    ledger->pipes[c->place] = c->pipe = pipe;
    pthread_mutex_unlock(&ledger->lock);
}

static shunt_status create(change *c)
{
    shunt_ledger *ledger = c->ledger;
    const shunt_statement *statement = c->statement;
    if (ledger->count == SHUNT_MAX_PIPES) {
        return shunt_fail(c->err, SHUNT_ERR_TOO_BIG, "a gateway may have at most %d pipes", SHUNT_MAX_PIPES);
    }
    int64_t now = shunt_clock_ns(CLOCK_REALTIME);
    shunt_pipe_definition definition = {.name = statement->name,
                                        .given_ns = {now, now, now},
                                        .created_ms = now / 1000000,
                                        .history_end = ledger->end,
                                        .trusted = c->trusted};
    memcpy(definition.clauses, statement->clauses, sizeof definition.clauses);
    pthread_mutex_lock(&ledger->lock);
    bool fits = SHUNT_RESERVE(ledger->pipes, ledger->capacity, ledger->count + 1);
    pthread_mutex_unlock(&ledger->lock);
    shunt_pipe *pipe = NULL;
    shunt_status status =
        fits ? shunt_pipe_new(ledger, &definition, c->message, &pipe, c->err) : shunt_fail_memory(c->err);
    status = status == SHUNT_OK ? try_sink(pipe, c->err) : status;
    if (status != SHUNT_OK) {
        shunt_pipe_free(pipe);
        return status;
    }
    uint64_t start = shunt_journal_get_extent(ledger->journal).start;
    bool wants_history = pipe->source.history.first <= pipe->source.history.last;
    install(c, pipe, wants_history, start);
    if (wants_history) {
        describe_history(c, start);
    }
    return SHUNT_OK;
}

static shunt_status edit_definition(const change *c, shunt_pipe_definition *definition, shunt_arena *arena)
{
    const shunt_statement *statement = c->statement;
    int64_t now = shunt_clock_ns(CLOCK_REALTIME);
    shunt_status status = SHUNT_OK;
    *definition = c->pipe->definition;
    definition->created_ms = now / 1000000;
    definition->trusted =
        statement->edits[SHUNT_SINK] == SHUNT_EDIT_NONE
            ? definition->trusted
            : c->trusted && (definition->trusted || statement->edits[SHUNT_SINK] == SHUNT_EDIT_REPLACE);
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        if (statement->edits[clause] == SHUNT_EDIT_NONE) {
            continue;
        }
        const shunt_attributes *layers[] = {&c->pipe->definition.clauses[clause], &statement->clauses[clause]};
        definition->clauses[clause] = (shunt_attributes){0};
        definition->given_ns[clause] = now;
        for (size_t layer = statement->edits[clause] == SHUNT_EDIT_REPLACE; layer < 2; layer++) {
            for (size_t i = 0; i < layers[layer]->count && status == SHUNT_OK; i++) {
                const shunt_attribute *item = &layers[layer]->items[i];
                status = shunt_attributes_set(&definition->clauses[clause], arena, item->key, item->value, c->err);
            }
        }
    }
    return status;
}

static void take_over(change *c, shunt_pipe *pipe)
{
    shunt_ledger *ledger = c->ledger;
    shunt_pipe *old = c->pipe;
    const shunt_edit *edits = c->statement->edits;
    pthread_mutex_lock(&ledger->lock);
    pipe->progress = old->progress;
    old->progress.mark_count = 0;
    pipe->rated_points = old->rated_points;
    pipe->resend_wanted = old->resend_wanted;
    /* The window is what the old definition sent, and is of use only to a sink that sends it again just so. */
    if (edits[SHUNT_SOURCE] != SHUNT_EDIT_NONE || edits[SHUNT_PROCESSOR] != SHUNT_EDIT_NONE ||
        pipe->sink->resend.bytes == 0) {
        shunt_progress_give_way(&pipe->progress, UINT64_MAX);
    }
    if (edits[SHUNT_SOURCE] != SHUNT_EDIT_NONE) {
        shunt_progress_float(&pipe->progress, ledger->end);
        shunt_progress_recount(&pipe->progress, ledger->end);
    }
    ledger->pipes[c->place] = c->pipe = pipe;
    pthread_mutex_unlock(&ledger->lock);
    shunt_pipe_free(old);
    shunt_rejects_init(&pipe->rejects, ledger->rejects, pipe->definition.name.ptr, &ledger->reject_room);
}

static shunt_status alter(change *c)
{
    shunt_pipe_definition definition;
    shunt_arena arena = {0};
    shunt_pipe *pipe = NULL;
    shunt_status status = edit_definition(c, &definition, &arena);
    status = status == SHUNT_OK ? shunt_pipe_new(c->ledger, &definition, c->message, &pipe, c->err) : status;
    shunt_arena_fini(&arena);
    if (status == SHUNT_OK) {
        shunt_pipe_halt(c->pipe);
        pipe->stopped = c->pipe->stopped;
        status = try_sink(pipe, c->err);
    }
    if (status == SHUNT_OK) {
        take_over(c, pipe);
    } else {
        shunt_pipe_free(pipe);
    }
    return status;
}

static shunt_status drop(change *c)
{
    shunt_ledger *ledger = c->ledger;
    shunt_pipe *pipe = c->pipe;
    shunt_pipe_halt(pipe);
    shunt_status status = shunt_rejects_delete(&pipe->rejects, c->err);
    if (status != SHUNT_OK) {
        return status;
    }
    pthread_mutex_lock(&ledger->lock);
    memmove(ledger->pipes + c->place, ledger->pipes + c->place + 1,
            (--ledger->count - c->place) * sizeof(shunt_pipe *));
    ledger->unclaimed_from = ledger->end;
    pthread_mutex_unlock(&ledger->lock);
    if (shunt_progress_backlog(&pipe->progress) > 0) {
        say(c, "It had not delivered %" PRIu64 " points.", shunt_progress_backlog(&pipe->progress));
    }
    shunt_pipe_free(pipe);
    c->pipe = NULL;
    return SHUNT_OK;
}

static shunt_status set_stopped(change *c, bool stopped)
{
    if (stopped) {
        shunt_pipe_halt(c->pipe);
    }
    pthread_mutex_lock(&c->ledger->lock);
    c->pipe->stopped = stopped;
    c->pipe->failing &= !stopped;
    pthread_mutex_unlock(&c->ledger->lock);
    return SHUNT_OK;
}

static shunt_status resend_rejects(change *c)
{
    pthread_mutex_lock(&c->ledger->lock);
    c->pipe->resend_wanted = true;
    pthread_cond_signal(&c->pipe->wake);
    pthread_mutex_unlock(&c->ledger->lock);
    say(c, "The pipe sends them %s. Those that are refused again are kept again.",
        c->pipe->stopped ? "once it is started" : "as soon as it can");
    return SHUNT_OK;
}

static shunt_status apply(change *c)
{
    switch (c->statement->verb) {
    case SHUNT_CREATE_PIPE:
        return create(c);
    case SHUNT_ALTER_PIPE:
        return alter(c);
    case SHUNT_DROP_PIPE:
        return drop(c);
    case SHUNT_RESEND_REJECTS:
        return resend_rejects(c);
    case SHUNT_DROP_REJECTS:
        shunt_pipe_halt(c->pipe);
        return shunt_rejects_delete(&c->pipe->rejects, c->err);
    default:
        return set_stopped(c, c->statement->verb == SHUNT_STOP_PIPE);
    }
}

/* Twice, so that both slots have the new definitions, and neither an old password. */
static shunt_status save(change *c)
{
    pthread_mutex_lock(&c->ledger->lock);
    c->ledger->changes++;
    shunt_ledger_call_keeper(c->ledger);
    pthread_mutex_unlock(&c->ledger->lock);
    shunt_status status = SHUNT_OK;
    for (int slot = 0; slot < 2 && status == SHUNT_OK; slot++) {
        status = shunt_ledger_save(c->ledger, c->err);
    }
    if (status != SHUNT_OK) {
        shunt_error_wrap(c->err, "the change is in force, but a restart would undo it, as it could not be saved");
    }
    return status;
}

/* Whether the pipe's being there, or not, settles the statement. */
static bool is_settled(change *c, shunt_code *code)
{
    const shunt_statement *statement = c->statement;
    bool creates = statement->verb == SHUNT_CREATE_PIPE;
    if (creates == (c->pipe == NULL)) {
        return false;
    }
    if (statement->conditional || (creates && c->trusted && is_as_asked(c->pipe, statement))) {
        *code = SHUNT_CODE_OK;
    } else if (creates) {
        *code = shunt_refuse(c->err, SHUNT_CODE_PIPE, "the pipe %s exists already%s", statement->name.ptr,
                             c->trusted ? ", with other attributes; use ALTER PIPE, or CREATE PIPE IF NOT EXISTS" : "");
    } else {
        *code = shunt_refuse(c->err, statement->verb == SHUNT_ALTER_PIPE ? SHUNT_CODE_PIPE : SHUNT_CODE_NO_SUCH_PIPE,
                             "there is no pipe %s; see SHOW PIPES", statement->name.ptr);
    }
    return true;
}

static shunt_code change_pipe(change *c)
{
    static const char *const done[] = {
        "created", "altered", "started", "stopped", "dropped", "is to send its rejects again", "has lost its rejects"};
    const char *name = c->statement->name.ptr;
    shunt_code code;
    c->pipe = shunt_ledger_find(c->ledger, c->statement->name, &c->place);
    if (is_settled(c, &code)) {
        return code;
    }
    shunt_intake_forget_pipes(c->gateway->intake);
    pthread_mutex_lock(&c->ledger->change_lock);
    shunt_status status = apply(c);
    status = status == SHUNT_OK ? save(c) : status;
    pthread_mutex_unlock(&c->ledger->change_lock);
    if (c->pipe != NULL && !c->trusted) { /* the operator's statements all run before any worker does */
        shunt_pipe_launch(c->pipe);
    }
    if (status != SHUNT_OK) {
        shunt_error_wrap(c->err, "pipe %s", name);
        return SHUNT_CODE_PIPE;
    }
    shunt_log(SHUNT_LOG_INFO, "pipe %s %s. %s", name, done[c->statement->verb], shunt_buf_str(c->message).ptr);
    return SHUNT_CODE_OK;
}

static shunt_code queue_write(shunt_gateway *gateway, const shunt_statement *statement, shunt_ticket *ticket,
                              shunt_error *err)
{
    if (statement->verb == SHUNT_FLUSH) {
        shunt_intake_flush(gateway->intake, ticket);
        return SHUNT_CODE_OK;
    }
    return statement->record.creation.count > 0
               ? shunt_intake_create(gateway->intake, &statement->record.creation, ticket, err)
               : shunt_intake_insert(gateway->intake, &statement->record.insert, ticket, err);
}

shunt_code shunt_gateway_execute(shunt_gateway *gateway, shunt_str text, const shunt_zone *zone, shunt_ticket *ticket,
                                 shunt_outcome *outcome, shunt_error *err)
{
    shunt_statement statement;
    shunt_time_context clock = {gateway->precision, zone, shunt_clock_ns(CLOCK_REALTIME)};
    shunt_code code = shunt_statement_parse(&statement, text, &clock, err);
    if (code == SHUNT_CODE_OK && statement.verb < SHUNT_SHOW_REJECTS) {
        code = change_pipe(
            &(change){gateway, gateway->ledger, &statement, ticket == NULL, .message = &outcome->message, .err = err});
    } else if (code == SHUNT_CODE_OK && ticket == NULL) {
        code = shunt_refuse(err, SHUNT_CODE_UNSUPPORTED, "only statements that change a pipe can be run at start");
    } else if (code == SHUNT_CODE_OK && statement.verb < SHUNT_WRITE_RECORD) {
        code = shunt_gateway_show(gateway, &statement, outcome, err);
    } else if (code == SHUNT_CODE_OK) {
        code = queue_write(gateway, &statement, ticket, err);
        outcome->queued = code == SHUNT_CODE_OK;
    }
    shunt_statement_fini(&statement);
    return code;
}

void shunt_outcome_fini(shunt_outcome *outcome)
{
    shunt_buf_fini(&outcome->message);
    shunt_result_fini(&outcome->result);
}
