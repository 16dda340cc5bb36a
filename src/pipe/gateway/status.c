#include "pipe/gateway/status.h"

#include "common/base/clock.h"
#include "pipe/listeners/login.h"

enum { LONG_WAIT_MS = 3000 };

static const char *keep(shunt_gateway_status *status, shunt_str text, bool *failed)
{
    const char *kept = shunt_arena_copy(&status->arena, text).ptr;
    *failed |= kept == NULL;
    return kept;
}

static void read_progress(const shunt_pipe *pipe, const shunt_consumer_state *state, int64_t now_ms,
                          shunt_pipe_status *out)
{
    const shunt_progress *progress = &state->progress;
    const shunt_counts *counts = &progress->counts;
    shunt_reject_stats rejects = shunt_rejects_get_stats(pipe->rejects);
    int64_t since_ms = pipe->consumer.waiting_since_ms,
            waiting_ms = since_ms != 0 ? shunt_clock_steady_ms() - since_ms : 0;
    bool behind = progress->cursor < progress->wanted_end;
    *out = (shunt_pipe_status){
        .state = state->stopped                                                      ? "STOPPED"
                 : pipe->recipe->source.snapshot && shunt_progress_is_idle(progress) ? "FINISHED"
                                                                                     : "RUNNING",
        .created_ms = pipe->definition.created_ms,
        .failing = state->failing,
        .error_ms = state->error_ms,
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
        .excluded = counts->excluded,
        .kept_rejects = rejects.counts.kept,
        .rejects_bytes = rejects.held.end - rejects.held.start,
        .resent_bytes = counts->resent_bytes,
        .evicted_series = counts->evicted,
        .waiting_ms = waiting_ms >= LONG_WAIT_MS ? waiting_ms : 0,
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
    shunt_pipe_set *set = gateway->pipes;
    shunt_totals totals = shunt_pipe_set_totals(set);
    shunt_intake_stats intake = shunt_intake_get_stats(gateway->service.intake);
    shunt_publish_rejects_stats refused = shunt_publish_rejects_get_stats(gateway->service.publish_rejects);
    shunt_journal_extent extent = shunt_journal_get_extent(set->dir.journal);
    *status = (shunt_gateway_status){
        .pipe_count = set->count,
        .accepted = totals.accepted,
        .unwanted = totals.unwanted,
        .unclaimed = totals.unclaimed,
        .journal_bytes = extent.written - extent.start,
        .rejects_bytes = set->dir.reject_room.on_disk,
        .disk_limit = (uint64_t)set->dir.options.disk_limit,
        .drops_oldest = set->dir.options.drops_oldest,
        .syncs = extent.syncs,
        .failed_syncs = extent.failed_syncs,
        .waiting_requests = intake.waiting_requests + refused.waiting,
        .refused_requests = intake.refused_requests,
        .connections = shunt_pool_connections(gateway->pool),
        .refused_logins = gateway->service.refused_logins,
        .publishes = gateway->service.publishes,
        .refused_publishes = gateway->service.refused_publishes,
        .kept_publishes = refused.kept,
        .dropped_publishes = refused.dropped,
    };
    status->pipes = shunt_arena_alloc(&status->arena, set->count, sizeof *status->pipes);
    if (status->pipes == NULL) {
        return shunt_fail_memory(err);
    }
    bool failed = false;
    int64_t now_ms = shunt_clock_epoch_ms();
    status->obstacle =
        keep(status, shunt_str_of(intake.waiting_requests > 0 ? intake.obstacle : refused.obstacle), &failed);
    status->unwanted_device = keep(status, shunt_str_of(gateway->fanout.unwanted_device), &failed);
    for (size_t i = 0; i < set->count; i++) {
        shunt_consumer_state state = shunt_consumer_read(&set->pipes[i]->consumer);
        read_progress(set->pipes[i], &state, now_ms, &status->pipes[i]);
        status->pipes[i].error = keep(status, shunt_str_of(state.error.message), &failed);
        read_definition(set->pipes[i], status, &status->pipes[i], &failed);
    }
    return failed ? shunt_fail_memory(err) : SHUNT_OK;
}

void shunt_gateway_status_fini(shunt_gateway_status *status)
{
    shunt_arena_fini(&status->arena);
}

const shunt_rights *shunt_gateway_admit_user(shunt_gateway *gateway, shunt_http_request *request, shunt_need need)
{
    shunt_error err;
    const shunt_rights *rights;
    if (shunt_http_log_in(&gateway->service, request, &rights, &err) != SHUNT_CODE_OK) {
        shunt_http_add_header(request, "WWW-Authenticate", "Basic realm=\"shunt\", charset=\"UTF-8\"");
        shunt_http_reply_error(request, 401, "%s", err.message);
    } else if (rights != NULL && shunt_rights_check(rights, need, &err) != SHUNT_CODE_OK) {
        shunt_http_reply_error(request, 403, "%s", err.message);
        return NULL;
    }
    return rights;
}

bool shunt_gateway_may_watch(shunt_gateway *gateway, shunt_http_request *request)
{
    return gateway->http_is_local || shunt_gateway_admit_user(gateway, request, SHUNT_NEED_STATUS) != NULL;
}
