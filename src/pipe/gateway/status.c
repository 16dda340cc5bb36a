#include "pipe/gateway/status.h"

#include "common/base/clock.h"
#include "pipe/delivery/ledger.h"
#include "pipe/listeners/rpc.h"

static const char *keep(shunt_gateway_status *status, shunt_str text, bool *failed)
{
    const char *kept = shunt_arena_copy(&status->arena, text).ptr;
    *failed |= kept == NULL;
    return kept;
}

/* With the ledger's lock. */
static void read_progress(const shunt_pipe *pipe, int64_t now_ms, shunt_pipe_status *out)
{
    const shunt_progress *progress = &pipe->progress;
    const shunt_counts *counts = &progress->counts;
    bool behind = progress->cursor < progress->wanted_end;
    *out = (shunt_pipe_status){
        .state = pipe->stopped                  ? "STOPPED"
                 : shunt_pipe_is_finished(pipe) ? "FINISHED"
                                                : "RUNNING",
        .created_ms = pipe->definition.created_ms,
        .failing = pipe->failing,
        .error_ms = pipe->error_ms,
        .counting = shunt_progress_is_counting(progress),
        .backlog_points = shunt_progress_backlog(progress),
        .backlog_bytes = behind ? progress->wanted_end - progress->cursor : 0,
        .backlog_age_ms = behind && progress->oldest_ms != 0 ? SHUNT_MAX(now_ms - progress->oldest_ms, 0) : 0,
        .points_per_second = pipe->points_per_second,
        .delivered = counts->delivered,
        .rejected = counts->rejected,
        .skipped = counts->skipped,
        .dropped = counts->dropped,
        .damaged = counts->damaged,
        .rejects_bytes = (uint64_t)(pipe->rejects.bytes + pipe->rejects.older_bytes),
        .rejects_dropped = counts->rejects_dropped,
    };
}

static void read_definition(const shunt_pipe *pipe, shunt_gateway_status *status, shunt_pipe_status *out, bool *failed)
{
    shunt_buf text = {0};
    out->name = keep(status, pipe->definition.name, failed);
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        text.len = 0;
        shunt_attributes_show(&pipe->definition.clauses[clause], &text);
        out->clauses[clause] = keep(status, shunt_buf_str(&text), failed);
    }
    *failed |= text.failed;
    shunt_buf_fini(&text);
}

shunt_status shunt_gateway_status_read(shunt_gateway *gateway, shunt_gateway_status *status, shunt_error *err)
{
    shunt_ledger *ledger = gateway->ledger;
    shunt_intake_stats intake = shunt_intake_get_stats(gateway->intake);
    shunt_journal_extent extent = shunt_journal_get_extent(ledger->journal);
    *status = (shunt_gateway_status){
        .journal_bytes = extent.written - extent.start,
        .rejects_bytes = (uint64_t)ledger->reject_room.used,
        .disk_limit = (uint64_t)gateway->options->disk_limit,
        .drops_oldest = gateway->options->drops_oldest,
        .syncs = extent.syncs,
        .failed_syncs = extent.failed_syncs,
        .waiting_requests = intake.waiting_requests,
        .refused_requests = intake.refused_requests,
        .connections = shunt_rpc_connections(gateway->rpc),
        .refused_logins = gateway->refused_logins,
    };
    status->pipes = shunt_arena_alloc(&status->arena, ledger->count, sizeof *status->pipes);
    if (status->pipes == NULL) {
        return shunt_fail_memory(err);
    }
    bool failed = false;
    int64_t now_ms = shunt_clock_epoch_ms();
    status->obstacle = keep(status, shunt_str_of(intake.obstacle), &failed);
    status->unwanted_device = keep(status, shunt_str_of(intake.unwanted_device), &failed);
    status->pipe_count = ledger->count;
    pthread_mutex_lock(&ledger->lock);
    status->accepted = ledger->accepted;
    status->unwanted = ledger->unwanted;
    status->unclaimed = ledger->unclaimed;
    for (size_t i = 0; i < ledger->count; i++) {
        read_progress(ledger->pipes[i], now_ms, &status->pipes[i]);
        status->pipes[i].error = keep(status, shunt_str_of(ledger->pipes[i]->error.message), &failed);
    }
    pthread_mutex_unlock(&ledger->lock);
    for (size_t i = 0; i < ledger->count; i++) {
        read_definition(ledger->pipes[i], status, &status->pipes[i], &failed);
    }
    return failed ? shunt_fail_memory(err) : SHUNT_OK;
}

void shunt_gateway_status_fini(shunt_gateway_status *status)
{
    shunt_arena_fini(&status->arena);
}
