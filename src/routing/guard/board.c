#include "routing/guard/board.h"

#include <stdio.h>

#include "common/base/clock.h"
#include "common/json/writer.h"
#include "common/net/prometheus.h"

enum { REFUSAL_QUIET_MS = 60000 };

void shunt_board_post_ledger(shunt_board *board, shunt_ledger *ledger)
{
    shunt_str rest = shunt_buf_str(&ledger->news);
    for (shunt_str line; shunt_str_split(&rest, '\n', &line) && line.len > 0;) {
        shunt_log(SHUNT_LOG_INFO, "guard: %.*s", (int)line.len, line.ptr);
    }
    pthread_mutex_lock(&board->lock);
    shunt_ledger_fini(&board->ledger);
    board->ledger = *ledger;
    pthread_mutex_unlock(&board->lock);
    *ledger = (shunt_ledger){0};
}

void shunt_board_post_fault(shunt_board *board, const shunt_error *fault)
{
    if (board->fault.status != SHUNT_OK && fault->status == SHUNT_OK) {
        shunt_log(SHUNT_LOG_INFO, "guard: %s no longer fails", board->address);
    } else if (board->fault.status != fault->status) {
        shunt_log(SHUNT_LOG_ERROR, "guard: %s; no server that serves may stop until that is mended", fault->message);
    }
    pthread_mutex_lock(&board->lock);
    board->fault = *fault;
    pthread_mutex_unlock(&board->lock);
}

/* Returns whether it is due a line in the log: `kubectl drain` asks every 5 s. */
static bool note_refusal(shunt_board *board, const char *holder, const char *reason)
{
    size_t at = 0;
    while (at < board->refusal_count && strcmp(board->refusals[at].holder, holder) != 0) {
        at++;
    }
    shunt_refusal newest = at < board->refusal_count ? board->refusals[at] : (shunt_refusal){0};
    at = SHUNT_MIN(at, SHUNT_MAX_REFUSALS - 1);
    board->refusal_count = SHUNT_MAX(board->refusal_count, at + 1);
    snprintf(newest.holder, sizeof newest.holder, "%s", holder);
    snprintf(newest.reason, sizeof newest.reason, "%s", reason);
    newest.last_ms = shunt_clock_epoch_ms();
    newest.count++;
    memmove(&board->refusals[1], &board->refusals[0], at * sizeof newest);
    board->refusals[0] = newest;
    return shunt_log_is_due(&board->refusals[0].throttle, REFUSAL_QUIET_MS);
}

void shunt_board_post_answer(shunt_board *board, const shunt_request *request)
{
    if (request->kind == SHUNT_ASK_RELEASE || request->dry_run) {
        return;
    }
    pthread_mutex_lock(&board->lock);
    board->outcomes[request->outcome]++;
    bool tells = request->outcome == SHUNT_REFUSED && note_refusal(board, request->holder, request->reason);
    pthread_mutex_unlock(&board->lock);
    if (tells) {
        shunt_log(SHUNT_LOG_INFO, "guard: refused %s: %s", request->holder, request->reason);
    } else if (request->outcome == SHUNT_OVERRIDDEN) {
        shunt_log(SHUNT_LOG_WARNING, "guard: overridden at the request of '%s': %s", request->user, request->reason);
    } else if (request->outcome == SHUNT_UNMATCHED) {
        shunt_log(SHUNT_LOG_WARNING, "guard: %s", request->reason);
    }
}

static int64_t age_seconds(int64_t since_ms)
{
    return SHUNT_MAX(shunt_clock_epoch_ms() - since_ms, 0) / 1000;
}

void shunt_board_write_json(shunt_board *board, shunt_buf *out)
{
    pthread_mutex_lock(&board->lock);
    shunt_buf_putc(out, '{');
    shunt_json_text(out, "state", board->address);
    shunt_json_text(out, "fault", board->fault.status != SHUNT_OK ? board->fault.message : NULL);
    shunt_json_raw(out, "reservations", "[");
    for (size_t i = 0; i < board->ledger.count; i++) {
        const shunt_reservation *r = &board->ledger.items[i];
        shunt_json_raw(out, NULL, "{");
        shunt_json_text(out, "instance", r->instance);
        shunt_json_text(out, "holder", r->holder);
        shunt_json_number(out, "ageSeconds", age_seconds(r->since_ms));
        shunt_json_text(out, "standing", r->watch.awaits[0] != '\0' ? r->watch.awaits : "has not been looked at yet");
        shunt_buf_putc(out, '}');
    }
    shunt_buf_puts(out, "],\"refusals\":[");
    for (size_t i = 0; i < board->refusal_count; i++) {
        const shunt_refusal *refusal = &board->refusals[i];
        shunt_json_raw(out, NULL, "{");
        shunt_json_text(out, "holder", refusal->holder);
        shunt_json_text(out, "reason", refusal->reason);
        shunt_json_number(out, "ageSeconds", age_seconds(refusal->last_ms));
        shunt_json_number(out, "count", refusal->count);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_puts(out, "]}");
    pthread_mutex_unlock(&board->lock);
}

void shunt_board_write_metrics(shunt_board *board, shunt_buf *out)
{
    static const char *const outcomes[] = {
        [SHUNT_ALLOWED] = "allowed",     [SHUNT_IDLE] = "idle",     [SHUNT_OVERRIDDEN] = "overridden",
        [SHUNT_UNMATCHED] = "unmatched", [SHUNT_EXEMPT] = "exempt", [SHUNT_REFUSED] = "refused"};
    pthread_mutex_lock(&board->lock);
    shunt_prometheus_single(out, "shunt_guard_state_usable", "gauge",
                            "Whether the reservations could be read, and stored, at the last try.",
                            board->fault.status == SHUNT_OK);
    shunt_prometheus_single(out, "shunt_guard_reservations", "gauge", "Reservations that are held.",
                            (double)board->ledger.count);
    shunt_prometheus_family(out, "shunt_guard_reservation_age_seconds", "gauge", "Time since it was first granted.");
    for (size_t i = 0; i < board->ledger.count; i++) {
        const shunt_reservation *r = &board->ledger.items[i];
        shunt_label labels[] = {{"server", shunt_str_of(r->instance)}, {"holder", shunt_str_of(r->holder)}, {0}};
        shunt_prometheus_sample(out, "shunt_guard_reservation_age_seconds", labels, (double)age_seconds(r->since_ms));
    }
    shunt_prometheus_family(out, "shunt_guard_decisions_total", "counter", "Requests to stop, by outcome.");
    for (size_t i = 0; i < SHUNT_COUNT(outcomes); i++) {
        shunt_prometheus_sample(out, "shunt_guard_decisions_total",
                                (shunt_label[]){{"outcome", shunt_str_of(outcomes[i])}, {0}},
                                (double)board->outcomes[i]);
    }
    pthread_mutex_unlock(&board->lock);
}
