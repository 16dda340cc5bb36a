/* A ticket passes through up to three queues: waiting for room, staged, and written but not yet answered. */
#include "pipe/listeners/intake.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/events.h"
#include "pipe/listeners/syncer.h"

enum { WRITE_BYTES = 256 << 10, RETRY_MS = 100, LOG_MS = 10000 };

typedef TAILQ_HEAD(ticket_queue, shunt_ticket) ticket_queue;

struct shunt_intake {
    shunt_intake_options options;
    shunt_journal *journal;
    shunt_readers readers;
    shunt_syncer syncer;
    ticket_queue waiting, staged, written;
    uint64_t end, staged_end; /* of the journal, without and with what is staged */
    int news_fd;
    struct event *news, *turn_end, *retry;
    shunt_record record; /* of the ticket that is next to leave `waiting` */
    shunt_intake_stats stats;
    shunt_error obstacle;
    shunt_log_throttle log;
};

static void answer(shunt_ticket *ticket, shunt_code code, const char *message)
{
    shunt_buf_fini(&ticket->payload);
    char *shortfall = ticket->shortfall;
    if (code == SHUNT_CODE_OK && shortfall != NULL) {
        code = SHUNT_CODE_METADATA;
        message = shortfall;
    }
    ticket->done(ticket->context,
                 &(shunt_reply_status){code, shunt_str_of(message), code == SHUNT_CODE_WRITE_REJECTED});
    free(shortfall);
}

static void refuse(shunt_intake *intake, shunt_ticket *ticket, const char *message)
{
    if (shunt_log_is_due(&intake->log, LOG_MS)) {
        shunt_log(SHUNT_LOG_WARNING, "refusing writes: %s", message);
    }
    intake->stats.refused_requests++;
    answer(ticket, SHUNT_CODE_WRITE_REJECTED, message);
}

/* Whether the journal may grow to this position. If not, the keeper is asked to see to it. */
static bool has_room(shunt_intake *intake, uint64_t end)
{
    return intake->readers.has_room(intake->readers.context, end, &intake->obstacle);
}

static void ask_for_room(shunt_intake *intake, uint64_t position)
{
    if (intake->readers.ask_for_room != NULL) {
        intake->readers.ask_for_room(intake->readers.context, position);
    }
}

static void join_waiting(shunt_intake *intake, shunt_ticket *ticket, bool first)
{
    if (ticket->deadline_ms == 0) {
        ticket->deadline_ms = shunt_clock_steady_ms() + intake->options.full_timeout_ms;
    }
    if (TAILQ_EMPTY(&intake->waiting)) {
        event_add(intake->retry, &(struct timeval){.tv_usec = RETRY_MS * 1000});
    }
    if (first) {
        TAILQ_INSERT_HEAD(&intake->waiting, ticket, link);
    } else {
        TAILQ_INSERT_TAIL(&intake->waiting, ticket, link);
    }
    intake->stats.waiting_bytes += ticket->payload.len;
    intake->stats.waiting_requests++;
}

static void leave_waiting(shunt_intake *intake, shunt_ticket *ticket)
{
    TAILQ_REMOVE(&intake->waiting, ticket, link);
    intake->stats.waiting_bytes -= ticket->payload.len;
    intake->stats.waiting_requests--;
}

/* Copies a staged record into its ticket, unless it came from there. */
static void keep_payload(shunt_intake *intake, shunt_ticket *ticket)
{
    if (ticket->payload.len == 0) {
        shunt_str payload = shunt_journal_staged(intake->journal, ticket->where);
        shunt_buf_append(&ticket->payload, payload.ptr, payload.len);
    }
}

/* The disk is full, or worse. All that was staged waits, and if it is for space, the oldest segment is asked for. */
static void take_back(shunt_intake *intake, bool for_space)
{
    for (shunt_ticket *ticket; (ticket = TAILQ_LAST(&intake->staged, ticket_queue)) != NULL;) {
        TAILQ_REMOVE(&intake->staged, ticket, link);
        keep_payload(intake, ticket);
        join_waiting(intake, ticket, true);
    }
    shunt_journal_discard(intake->journal, intake->end);
    intake->readers.discard(intake->readers.context);
    intake->staged_end = intake->end;
    shunt_error_wrap(&intake->obstacle, "the gateway cannot write its journal; retry later");
    uint64_t start = shunt_journal_get_extent(intake->journal).start;
    if (for_space && start < intake->end) {
        ask_for_room(intake, start + 1);
    }
}

/* False if the records could not be written, and now wait. */
static bool write_staged(shunt_intake *intake)
{
    if (TAILQ_EMPTY(&intake->staged)) {
        return true;
    }
    uint64_t failed_syncs = shunt_journal_get_extent(intake->journal).failed_syncs;
    shunt_status status = shunt_journal_write(intake->journal, &intake->obstacle);
    if (status != SHUNT_OK) {
        take_back(intake, status == SHUNT_ERR_TOO_BIG);
        return false;
    }
    bool lone = !intake->options.is_aside && TAILQ_EMPTY(&intake->written) &&
                TAILQ_NEXT(TAILQ_FIRST(&intake->staged), link) == NULL &&
                intake->staged_end - intake->end < WRITE_BYTES;
    intake->end = intake->staged_end;
    if (!intake->options.syncs_later) {
        (lone ? shunt_syncer_hurry : shunt_syncer_ask)(&intake->syncer);
    }
    intake->readers.publish(intake->readers.context, intake->end, shunt_clock_epoch_ms());
    for (shunt_ticket *ticket = TAILQ_FIRST(&intake->staged); ticket != NULL; ticket = TAILQ_NEXT(ticket, link)) {
        ticket->failed_syncs = failed_syncs;
    }
    TAILQ_CONCAT(&intake->written, &intake->staged, link);
    return true;
}

static void answer_written(shunt_intake *intake)
{
    shunt_journal_extent extent = shunt_journal_get_extent(intake->journal);
    for (shunt_ticket *ticket; (ticket = TAILQ_FIRST(&intake->written)) != NULL;) {
        bool unsafe = ticket->needs_sync && extent.failed_syncs != ticket->failed_syncs;
        if (ticket->needs_sync && !unsafe && ticket->where.end > extent.synced) {
            return;
        }
        TAILQ_REMOVE(&intake->written, ticket, link);
        if (unsafe) {
            refuse(intake, ticket, "the gateway could not sync its journal; retry later");
        } else {
            answer(ticket, SHUNT_CODE_OK, NULL);
        }
    }
}

/* Stages the record that was begun, if there is room. Errors: SHUNT_ERR_UNAVAILABLE if there is none, and then the
 * ticket holds the payload. */
static shunt_status stage(shunt_intake *intake, const shunt_insert *insert, shunt_ticket *ticket, bool must_wait,
                          shunt_error *err)
{
    shunt_status status = shunt_journal_stage(intake->journal, shunt_clock_epoch_ms(), &ticket->where, err);
    if (status != SHUNT_OK) {
        return status;
    }
    uint64_t size = ticket->where.end - ticket->where.start;
    if (size > intake->options.max_record_bytes) {
        status = shunt_fail(err, SHUNT_ERR_TOO_BIG,
                            "a request of %" PRIu64 " bytes is too large for the gateway's --disk-limit", size);
    } else if (must_wait || !has_room(intake, ticket->where.end)) {
        keep_payload(intake, ticket);
        status = SHUNT_ERR_UNAVAILABLE;
    } else {
        status = intake->readers.stage(intake->readers.context, insert, ticket->where, err);
    }
    if (status != SHUNT_OK) {
        shunt_journal_discard(intake->journal, ticket->where.start);
        return status;
    }
    intake->staged_end = ticket->where.end;
    TAILQ_INSERT_TAIL(&intake->staged, ticket, link);
    return SHUNT_OK;
}

static bool write_if_large(shunt_intake *intake)
{
    return intake->staged_end - intake->end < WRITE_BYTES || write_staged(intake);
}

static shunt_status stage_again(shunt_intake *intake, shunt_ticket *ticket, shunt_error *err)
{
    if (ticket->payload.failed) {
        return shunt_fail_memory(err);
    }
    if (!intake->options.is_aside &&
        shunt_record_read(&intake->record, shunt_buf_str(&ticket->payload), err) != SHUNT_OK) {
        return err->status;
    }
    shunt_buf_append(shunt_journal_begin(intake->journal), ticket->payload.data, ticket->payload.len);
    return stage(intake, &intake->record.insert, ticket, false, err);
}

/* Stages the first record that waits. False if it, or one before it, has to go on waiting. */
static bool admit_first(shunt_intake *intake)
{
    shunt_ticket *ticket = TAILQ_FIRST(&intake->waiting);
    if (!has_room(intake, intake->staged_end + (ticket->where.end - ticket->where.start))) {
        return false;
    }
    leave_waiting(intake, ticket);
    shunt_error err = {0};
    if (stage_again(intake, ticket, &err) != SHUNT_OK) {
        refuse(intake, ticket, err.message);
    }
    return write_if_large(intake);
}

static void admit_waiting(shunt_intake *intake)
{
    bool going = true;
    while (going && !TAILQ_EMPTY(&intake->waiting)) {
        going = admit_first(intake);
    }
    write_staged(intake);
    int64_t now = shunt_clock_steady_ms();
    for (shunt_ticket *ticket = TAILQ_FIRST(&intake->waiting), *next; ticket != NULL && ticket->deadline_ms <= now;
         ticket = next) {
        next = TAILQ_NEXT(ticket, link);
        if (!ticket->is_patient) {
            leave_waiting(intake, ticket);
            refuse(intake, ticket, intake->obstacle.message);
        }
    }
    if (TAILQ_EMPTY(&intake->waiting)) {
        event_del(intake->retry);
        ask_for_room(intake, 0);
        shunt_record_fini(&intake->record);
    }
    if (intake->options.on_room != NULL) {
        intake->options.on_room(intake->options.context);
    }
}

/* What arrives during a sync has to wait for the next, so it is all written at once when the news of that sync comes.
 */
static void end_turn(shunt_intake *intake)
{
    answer_written(intake);
    if (TAILQ_EMPTY(&intake->written)) {
        write_staged(intake);
        answer_written(intake);
    }
}

static void on_turn_end(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    end_turn(context);
}

static void on_news(evutil_socket_t fd, short what, void *context)
{
    shunt_intake *intake = context;
    (void)what;
    eventfd_read(fd, &(eventfd_t){0});
    if (!TAILQ_EMPTY(&intake->waiting)) {
        admit_waiting(intake);
    }
    end_turn(intake);
}

static void on_retry(evutil_socket_t fd, short what, void *context)
{
    shunt_intake *intake = context;
    (void)fd;
    (void)what;
    admit_waiting(intake);
    answer_written(intake);
    uint64_t start = shunt_journal_get_extent(intake->journal).start;
    if (!TAILQ_EMPTY(&intake->waiting) && shunt_journal_boundary(intake->journal, start + 1) == intake->end) {
        /* Only the last segment is left to free. */
        shunt_error err = {0};
        if (shunt_journal_seal(intake->journal, &err) != SHUNT_OK && shunt_log_is_due(&intake->log, LOG_MS)) {
            shunt_log(SHUNT_LOG_WARNING, "%s", err.message);
        }
    }
}

static shunt_code submit(shunt_intake *intake, const shunt_insert *insert, shunt_ticket *ticket, shunt_error *err)
{
    const shunt_intake_options *options = &intake->options;
    *ticket = (shunt_ticket){.done = ticket->done,
                             .context = ticket->context,
                             .rights = ticket->rights,
                             .is_patient = ticket->is_patient,
                             .needs_sync = !options->syncs_later};
    shunt_status status = stage(intake, insert, ticket, !TAILQ_EMPTY(&intake->waiting), err);
    if (status == SHUNT_OK) {
        write_if_large(intake);
        event_active(intake->turn_end, 0, 0);
        return SHUNT_CODE_OK;
    }
    if (status != SHUNT_ERR_UNAVAILABLE) {
        return status == SHUNT_ERR_TOO_BIG ? SHUNT_CODE_FAILED : SHUNT_CODE_INTERNAL;
    }
    if (!ticket->is_patient && intake->stats.waiting_bytes >= options->max_waiting_bytes) {
        shunt_buf_fini(&ticket->payload);
        intake->stats.refused_requests++;
        return shunt_refuse(err, SHUNT_CODE_WRITE_REJECTED, "%s", intake->obstacle.message);
    }
    join_waiting(intake, ticket, false);
    return SHUNT_CODE_OK;
}

/* For a request that writes nothing. */
static void pass(shunt_intake *intake, shunt_ticket *ticket, bool needs_sync)
{
    *ticket = (shunt_ticket){.done = ticket->done,
                             .context = ticket->context,
                             .rights = ticket->rights,
                             .is_patient = ticket->is_patient,
                             .where = {intake->end, intake->end},
                             .failed_syncs = shunt_journal_get_extent(intake->journal).failed_syncs,
                             .needs_sync = needs_sync};
    TAILQ_INSERT_TAIL(&intake->written, ticket, link);
    event_active(intake->turn_end, 0, 0);
}

shunt_code shunt_intake_insert(shunt_intake *intake, const shunt_insert *insert, shunt_ticket *ticket, shunt_error *err)
{
    shunt_code code = shunt_rights_check_insert(ticket->rights, insert, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    if (insert->count == 0) {
        pass(intake, ticket, false);
        return SHUNT_CODE_OK;
    }
    shunt_record_write_insert(shunt_journal_begin(intake->journal), insert);
    return submit(intake, insert, ticket, err);
}

shunt_code shunt_intake_create(shunt_intake *intake, const shunt_creation *creation, shunt_ticket *ticket,
                               shunt_error *err)
{
    shunt_code code = shunt_rights_check_creation(ticket->rights, creation, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    shunt_record_write_creation(shunt_journal_begin(intake->journal), creation);
    return submit(intake, &(shunt_insert){0}, ticket, err);
}

shunt_code shunt_intake_change(shunt_intake *intake, const shunt_change *change, shunt_ticket *ticket, shunt_error *err)
{
    shunt_code code = shunt_rights_check_change(ticket->rights, change, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    shunt_record_write_change(shunt_journal_begin(intake->journal), change);
    return submit(intake, &(shunt_insert){0}, ticket, err);
}

shunt_code shunt_intake_put(shunt_intake *intake, shunt_str record, shunt_ticket *ticket, shunt_error *err)
{
    assert(intake->options.is_aside);
    shunt_buf_append(shunt_journal_begin(intake->journal), record.ptr, record.len);
    return submit(intake, &(shunt_insert){0}, ticket, err);
}

bool shunt_intake_has_room(shunt_intake *intake, uint64_t bytes)
{
    return TAILQ_EMPTY(&intake->waiting) && has_room(intake, intake->staged_end + bytes);
}

void shunt_intake_flush(shunt_intake *intake, shunt_ticket *ticket)
{
    pass(intake, ticket, true);
    shunt_syncer_ask(&intake->syncer);
}

void shunt_intake_settle(shunt_intake *intake)
{
    write_staged(intake);
}

void shunt_intake_rest(shunt_intake *intake)
{
    if (TAILQ_EMPTY(&intake->staged)) {
        shunt_journal_rest(intake->journal);
    }
}

shunt_intake_stats shunt_intake_get_stats(const shunt_intake *intake)
{
    shunt_intake_stats stats = intake->stats;
    stats.obstacle = stats.waiting_requests > 0 ? intake->obstacle.message : "";
    return stats;
}

int shunt_intake_news_fd(const shunt_intake *intake)
{
    return intake->news_fd;
}

static shunt_status start(shunt_intake *intake, struct event_base *base, shunt_error *err)
{
    if (intake->news_fd < 0) {
        return shunt_fail_errno(err, "eventfd");
    }
    intake->news = event_new(base, intake->news_fd, EV_READ | EV_PERSIST, on_news, intake);
    intake->turn_end = event_new(base, -1, 0, on_turn_end, intake);
    intake->retry = event_new(base, -1, EV_PERSIST, on_retry, intake);
    if (intake->news == NULL || intake->turn_end == NULL || intake->retry == NULL ||
        event_add(intake->news, NULL) != 0) {
        return shunt_fail_memory(err);
    }
    intake->end = intake->staged_end = shunt_journal_get_extent(intake->journal).written;
    return shunt_syncer_start(&intake->syncer, intake->journal, intake->news_fd, err);
}

shunt_status shunt_intake_new(struct event_base *base, const shunt_intake_options *options, shunt_intake **out,
                              shunt_error *err)
{
    shunt_intake *intake = calloc(1, sizeof *intake);
    if (intake == NULL) {
        return shunt_fail_memory(err);
    }
    intake->options = *options;
    intake->journal = options->journal;
    intake->readers = options->readers;
    intake->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    TAILQ_INIT(&intake->waiting);
    TAILQ_INIT(&intake->staged);
    TAILQ_INIT(&intake->written);
    shunt_status status = start(intake, base, err);
    if (status != SHUNT_OK) {
        shunt_intake_free(intake);
        return status;
    }
    *out = intake;
    return SHUNT_OK;
}

void shunt_intake_free(shunt_intake *intake)
{
    if (intake == NULL) {
        return;
    }
    write_staged(intake);
    shunt_syncer_stop(&intake->syncer); /* which syncs once more */
    answer_written(intake);
    TAILQ_CONCAT(&intake->waiting, &intake->written, link);
    for (shunt_ticket *ticket; (ticket = TAILQ_FIRST(&intake->waiting)) != NULL;) {
        TAILQ_REMOVE(&intake->waiting, ticket, link);
        answer(ticket, SHUNT_CODE_WRITE_REJECTED, "the gateway is shutting down; retry later");
    }
    struct event *events[] = {intake->news, intake->turn_end, intake->retry};
    shunt_events_free(events, SHUNT_COUNT(events));
    if (intake->news_fd >= 0) {
        close(intake->news_fd);
    }
    shunt_record_fini(&intake->record);
    free(intake);
}
