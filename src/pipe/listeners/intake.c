/* A ticket passes through up to three queues: waiting for room, staged, and written but not yet answered. */
#include "pipe/listeners/intake.h"

#include <event2/event.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "pipe/listeners/offers.h"
#include "pipe/listeners/syncer.h"

enum { WRITE_BYTES = 256 << 10, RETRY_MS = 100, LOG_MS = 10000 };

/* Decoding can make a record far larger than its frame, and HTTP requests have no frame. */
enum { WAITING_BUDGETS = 4 };

typedef TAILQ_HEAD(ticket_queue, shunt_ticket) ticket_queue;

struct shunt_intake {
    shunt_ledger *ledger;
    shunt_journal *journal;
    shunt_offers offers;
    shunt_syncer syncer;
    ticket_queue waiting, staged, written;
    uint64_t end, staged_end; /* of the journal, without and with what is staged */
    uint64_t freed_to;        /* the ledger's, as last seen */
    int news_fd;
    struct event *news, *turn_end, *retry;
    void (*on_room)(void *context);
    void *context;
    shunt_record record; /* of the ticket that is next to leave `waiting` */
    shunt_intake_stats stats;
    shunt_error obstacle;
    int64_t quiet_until_ms;
};

static void answer(shunt_ticket *ticket, shunt_code code, const char *message)
{
    shunt_buf_fini(&ticket->payload);
    ticket->done(ticket->context,
                 &(shunt_reply_status){code, shunt_str_of(message), code == SHUNT_CODE_WRITE_REJECTED});
}

static void refuse(shunt_intake *intake, shunt_ticket *ticket, const char *message)
{
    int64_t now = shunt_clock_steady_ms();
    if (now >= intake->quiet_until_ms) {
        intake->quiet_until_ms = now + LOG_MS;
        shunt_log(SHUNT_LOG_WARNING, "refusing writes: %s", message);
    }
    intake->stats.refused_requests++;
    answer(ticket, SHUNT_CODE_WRITE_REJECTED, message);
}

/* Has the keeper free the journal up to a position; 0 ends the request. */
static void ask_for_room(shunt_intake *intake, uint64_t position)
{
    shunt_ledger *ledger = intake->ledger;
    pthread_mutex_lock(&ledger->lock);
    if (position > ledger->free_to) {
        shunt_ledger_call_keeper(ledger);
    }
    ledger->free_to = position;
    ledger->hurried = position != 0;
    pthread_mutex_unlock(&ledger->lock);
}

/* Whether the journal may grow to this position. If not, the keeper is asked to see to it. */
static bool has_room(shunt_intake *intake, uint64_t end)
{
    shunt_ledger *ledger = intake->ledger;
    if (end - intake->freed_to > ledger->journal_room) {
        pthread_mutex_lock(&ledger->lock);
        intake->freed_to = ledger->freed_to;
        pthread_mutex_unlock(&ledger->lock);
    }
    if (end - intake->freed_to <= ledger->journal_room) {
        return true;
    }
    shunt_error_set(&intake->obstacle, SHUNT_ERR_UNAVAILABLE,
                    "the gateway is at its disk limit, because %s; retry later",
                    ledger->count > 0 ? "a pipe is behind (see SHOW PIPES)" : "it has no pipe");
    ask_for_room(intake, end - ledger->journal_room);
    return false;
}

static void join_waiting(shunt_intake *intake, shunt_ticket *ticket, bool first)
{
    if (ticket->deadline_ms == 0) {
        ticket->deadline_ms = shunt_clock_steady_ms() + intake->ledger->options->full_timeout_ms;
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
    shunt_offers_discard(&intake->offers);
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
    bool lone = TAILQ_EMPTY(&intake->written) && TAILQ_NEXT(TAILQ_FIRST(&intake->staged), link) == NULL &&
                intake->staged_end - intake->end < WRITE_BYTES;
    intake->end = intake->staged_end;
    if (!intake->ledger->options->syncs_later) {
        (lone ? shunt_syncer_hurry : shunt_syncer_ask)(&intake->syncer);
    }
    shunt_offers_publish(&intake->offers, intake->end, shunt_clock_epoch_ms());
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
    if (size > intake->ledger->journal_room / 2) {
        status = shunt_fail(err, SHUNT_ERR_TOO_BIG,
                            "a request of %" PRIu64 " bytes is too large for the gateway's --disk-limit", size);
    } else if (must_wait || !has_room(intake, ticket->where.end)) {
        keep_payload(intake, ticket);
        status = SHUNT_ERR_UNAVAILABLE;
    } else {
        status = shunt_offers_add(&intake->offers, insert, ticket->where, err);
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

/* Stages the first record that waits. False if it, or one before it, has to go on waiting. */
static bool admit_first(shunt_intake *intake)
{
    shunt_ticket *ticket = TAILQ_FIRST(&intake->waiting);
    if (!has_room(intake, intake->staged_end + (ticket->where.end - ticket->where.start))) {
        return false;
    }
    leave_waiting(intake, ticket);
    shunt_error err = {0};
    shunt_status status = ticket->payload.failed
                              ? shunt_fail_memory(&err)
                              : shunt_record_read(&intake->record, shunt_buf_str(&ticket->payload), &err);
    if (status == SHUNT_OK) {
        shunt_buf_append(shunt_journal_begin(intake->journal), ticket->payload.data, ticket->payload.len);
        status = stage(intake, &intake->record.insert, ticket, false, &err);
    }
    if (status != SHUNT_OK) {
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
    for (shunt_ticket *ticket; (ticket = TAILQ_FIRST(&intake->waiting)) != NULL && ticket->deadline_ms <= now;) {
        leave_waiting(intake, ticket);
        refuse(intake, ticket, intake->obstacle.message);
    }
    if (TAILQ_EMPTY(&intake->waiting)) {
        event_del(intake->retry);
        ask_for_room(intake, 0);
        shunt_record_fini(&intake->record);
    }
    intake->on_room(intake->context);
}

static void on_turn_end(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    write_staged(context);
    answer_written(context);
}

static void on_news(evutil_socket_t fd, short what, void *context)
{
    shunt_intake *intake = context;
    (void)what;
    eventfd_read(fd, &(eventfd_t){0});
    if (!TAILQ_EMPTY(&intake->waiting)) {
        admit_waiting(intake);
    }
    answer_written(intake);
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
        if (shunt_journal_seal(intake->journal, &err) != SHUNT_OK &&
            intake->quiet_until_ms <= shunt_clock_steady_ms()) {
            intake->quiet_until_ms = shunt_clock_steady_ms() + LOG_MS;
            shunt_log(SHUNT_LOG_WARNING, "%s", err.message);
        }
    }
}

static shunt_code submit(shunt_intake *intake, const shunt_insert *insert, shunt_ticket *ticket, shunt_error *err)
{
    const shunt_gateway_options *options = intake->ledger->options;
    *ticket = (shunt_ticket){.done = ticket->done, .context = ticket->context, .needs_sync = !options->syncs_later};
    shunt_status status = stage(intake, insert, ticket, !TAILQ_EMPTY(&intake->waiting), err);
    if (status == SHUNT_OK) {
        write_if_large(intake);
        event_active(intake->turn_end, 0, 0);
        return SHUNT_CODE_OK;
    }
    if (status != SHUNT_ERR_UNAVAILABLE) {
        return status == SHUNT_ERR_TOO_BIG ? SHUNT_CODE_FAILED : SHUNT_CODE_INTERNAL;
    }
    if (intake->stats.waiting_bytes >= (uint64_t)options->frame_budget * WAITING_BUDGETS) {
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
                             .where = {intake->end, intake->end},
                             .failed_syncs = shunt_journal_get_extent(intake->journal).failed_syncs,
                             .needs_sync = needs_sync};
    TAILQ_INSERT_TAIL(&intake->written, ticket, link);
    event_active(intake->turn_end, 0, 0);
}

shunt_code shunt_intake_insert(shunt_intake *intake, const shunt_insert *insert, shunt_ticket *ticket, shunt_error *err)
{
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
    shunt_record_write_creation(shunt_journal_begin(intake->journal), creation);
    return submit(intake, &(shunt_insert){0}, ticket, err);
}

void shunt_intake_flush(shunt_intake *intake, shunt_ticket *ticket)
{
    pass(intake, ticket, true);
    shunt_syncer_ask(&intake->syncer);
}

void shunt_intake_forget_pipes(shunt_intake *intake)
{
    write_staged(intake);
    shunt_offers_forget(&intake->offers);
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
    stats.unwanted_device = intake->offers.unwanted_device;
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
    shunt_status status = shunt_offers_catch_up(&intake->offers, err);
    intake->end = intake->staged_end = intake->ledger->end;
    return status == SHUNT_OK ? shunt_syncer_start(&intake->syncer, intake->journal, intake->news_fd, err) : status;
}

shunt_status shunt_intake_new(struct event_base *base, shunt_ledger *ledger, void (*on_room)(void *context),
                              void *context, shunt_intake **out, shunt_error *err)
{
    shunt_intake *intake = calloc(1, sizeof *intake);
    if (intake == NULL) {
        return shunt_fail_memory(err);
    }
    intake->ledger = intake->offers.ledger = ledger;
    intake->journal = ledger->journal;
    intake->on_room = on_room;
    intake->context = context;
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
    for (size_t i = 0; i < SHUNT_COUNT(events); i++) {
        if (events[i] != NULL) {
            event_free(events[i]);
        }
    }
    if (intake->news_fd >= 0) {
        close(intake->news_fd);
    }
    shunt_offers_forget(&intake->offers);
    shunt_record_fini(&intake->record);
    free(intake);
}
