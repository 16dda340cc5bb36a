#include "pipe/listeners/statement_batch.h"

#include <stdlib.h>

#include "pipe/core/statement.h"

/* So that the reply is never much larger than the request. */
enum { EXPLAINED_FAILURES = 1000 };

typedef struct member {
    shunt_ticket ticket;
    shunt_statement_batch *batch;
    shunt_reply_status status;
} member;

struct shunt_statement_batch {
    shunt_ticket *owner;
    size_t count, waiting, failures;
    shunt_arena messages;
    member members[];
};

static void settle(member *m, shunt_reply_status status)
{
    m->status = (shunt_reply_status){.code = status.code};
    if (status.code != SHUNT_CODE_OK) {
        shunt_str kept = m->batch->failures++ < EXPLAINED_FAILURES
                             ? shunt_arena_copy(&m->batch->messages, status.message)
                             : (shunt_str){0};
        m->status.message = kept.ptr != NULL ? kept : SHUNT_STR("refused");
    }
}

static void on_done(void *context, const shunt_reply_status *status)
{
    member *m = context;
    shunt_statement_batch *batch = m->batch;
    settle(m, *status);
    if (--batch->waiting == 0) {
        batch->owner->done(batch->owner->context, &(shunt_reply_status){.code = SHUNT_CODE_OK});
    }
}

shunt_statement_batch *shunt_statement_batch_run(shunt_service *service, shunt_thrift *thrift, size_t count,
                                                 const shunt_zone *zone, shunt_dialect *dialect, shunt_ticket *ticket,
                                                 bool *queued)
{
    shunt_statement_batch *batch = calloc(1, sizeof *batch + count * sizeof *batch->members);
    if (batch == NULL) {
        return NULL;
    }
    batch->owner = ticket;
    batch->count = count;
    for (member *m = batch->members; m < batch->members + count; m++) {
        *m = (member){.ticket = {.done = on_done, .context = m, .rights = ticket->rights}, .batch = batch};
        shunt_outcome outcome = {0};
        shunt_error err = {0};
        shunt_str text = shunt_thrift_string(thrift);
        shunt_code code = shunt_statement_is_query(text)
                              ? shunt_refuse(&err, SHUNT_CODE_FAILED, "a batch cannot hold a query")
                              : service->execute(service, text, zone, dialect, &m->ticket, &outcome, &err);
        batch->waiting += outcome.queued;
        if (!outcome.queued) {
            settle(m, (shunt_reply_status){code, shunt_str_of(err.message), false});
        }
        shunt_outcome_fini(&outcome);
    }
    *queued = batch->waiting > 0;
    return batch;
}

void shunt_statement_batch_write(const shunt_statement_batch *batch, shunt_thrift_writer *writer, int id)
{
    shunt_thrift_put_struct(writer, id);
    shunt_thrift_put_i32(writer, 1, batch->failures > 0 ? SHUNT_CODE_SEVERAL : SHUNT_CODE_OK);
    shunt_thrift_put_string(writer, 2,
                            batch->failures > 0 ? SHUNT_STR("some statements of the batch failed")
                                                : SHUNT_STR("Execute batch statements successfully"));
    if (batch->failures > 0) {
        shunt_thrift_put_list(writer, 3, SHUNT_THRIFT_STRUCT, batch->count);
        for (size_t i = 0; i < batch->count; i++) {
            shunt_reply_status_write(writer, SHUNT_THRIFT_ELEMENT, &batch->members[i].status);
        }
    }
    shunt_thrift_end_struct(writer);
}

void shunt_statement_batch_free(shunt_statement_batch *batch)
{
    if (batch != NULL) {
        shunt_arena_fini(&batch->messages);
        free(batch);
    }
}
