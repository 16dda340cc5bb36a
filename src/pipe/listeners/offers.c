#include "pipe/listeners/offers.h"

#include "common/base/clock.h"
#include "common/base/log.h"

enum { LOG_MS = 60000 };

static shunt_status make_counter(shunt_offers *offers, shunt_error *err)
{
    const shunt_ledger *ledger = offers->ledger;
    shunt_interest interests[SHUNT_MAX_PIPES];
    for (size_t i = 0; i < ledger->count; i++) {
        interests[i] = (shunt_interest){ledger->pipes[i]->source.pattern, ledger->pipes[i]->source.realtime};
    }
    return shunt_point_counter_new(interests, ledger->count, &offers->counter, err);
}

static void add_share(shunt_offers *offers, shunt_pipe *pipe, shunt_stretch where, uint64_t points)
{
    if (pipe->staged.end == 0) {
        pipe->staged.start = where.start;
        offers->touched[offers->touched_count++] = pipe;
    }
    pipe->staged.end = where.end;
    pipe->staged_points += points;
}

static void note_unwanted(shunt_offers *offers, shunt_str device)
{
    size_t len = SHUNT_MIN(device.len, sizeof offers->unwanted_device - 1);
    *(char *)mempcpy(offers->unwanted_device, device.ptr, len) = '\0';
    int64_t now = shunt_clock_steady_ms();
    if (now >= offers->quiet_until_ms) {
        offers->quiet_until_ms = now + LOG_MS;
        shunt_log(SHUNT_LOG_WARNING, "no pipe wants some points of %s", offers->unwanted_device);
    }
}

shunt_status shunt_offers_add(shunt_offers *offers, const shunt_insert *insert, shunt_stretch where, shunt_error *err)
{
    const shunt_ledger *ledger = offers->ledger;
    if (insert->count == 0 || ledger->count == 0) {
        for (size_t i = 0; i < ledger->count; i++) {
            shunt_pipe *pipe = ledger->pipes[i];
            if (pipe->sink->type->create != NULL && pipe->source.realtime.first <= pipe->source.realtime.last) {
                add_share(offers, pipe, where, 0);
            }
        }
        offers->points += insert->points;
        return SHUNT_OK;
    }
    shunt_shares shares;
    shunt_status status = offers->counter == NULL ? make_counter(offers, err) : SHUNT_OK;
    status = status == SHUNT_OK ? shunt_point_counter_count(offers->counter, insert, &shares, err) : status;
    if (status != SHUNT_OK) {
        return status;
    }
    for (size_t i = 0; i < shares.count; i++) {
        uint32_t place = shares.pipes[i];
        if (shares.points[place] > 0) {
            add_share(offers, ledger->pipes[place], where, shares.points[place]);
        }
    }
    offers->points += insert->points;
    offers->unwanted += shares.unwanted;
    if (shares.unwanted > 0) {
        note_unwanted(offers, shares.unwanted_device);
    }
    return SHUNT_OK;
}

void shunt_offers_discard(shunt_offers *offers)
{
    for (size_t i = 0; i < offers->touched_count; i++) {
        offers->touched[i]->staged = (shunt_stretch){0};
        offers->touched[i]->staged_points = 0;
    }
    offers->touched_count = 0;
    offers->points = offers->unwanted = 0;
}

void shunt_offers_publish(shunt_offers *offers, uint64_t end, int64_t written_ms)
{
    shunt_ledger *ledger = offers->ledger;
    pthread_mutex_lock(&ledger->lock);
    for (size_t i = 0; i < offers->touched_count; i++) {
        shunt_pipe *pipe = offers->touched[i];
        shunt_progress_offer(&pipe->progress, pipe->staged, pipe->staged_points, written_ms);
        if (pipe->progress.wanted_end >= pipe->wake_at) {
            pipe->wake_at = UINT64_MAX;
            pthread_cond_signal(&pipe->wake);
        }
    }
    if (end / ledger->segment_bytes != ledger->end / ledger->segment_bytes) {
        shunt_ledger_call_keeper(ledger);
    }
    ledger->end = end;
    ledger->accepted += offers->points;
    ledger->unwanted += offers->unwanted;
    ledger->unclaimed += ledger->count == 0 ? offers->points : 0;
    ledger->changes++;
    pthread_mutex_unlock(&ledger->lock);
    shunt_offers_discard(offers);
}

shunt_status shunt_offers_catch_up(shunt_offers *offers, shunt_error *err)
{
    shunt_ledger *ledger = offers->ledger;
    shunt_journal_extent extent = shunt_journal_get_extent(ledger->journal);
    if (ledger->end == 0 && ledger->count == 0) { /* there was no saved state */
        ledger->end = ledger->unclaimed_from = extent.start;
    }
    shunt_journal_reader reader = {.journal = ledger->journal, .position = ledger->end};
    shunt_record record = {0};
    shunt_status status = SHUNT_OK;
    while (reader.position < extent.written && status == SHUNT_OK) {
        shunt_journal_record found = {.written_ms = 0};
        status = shunt_ledger_read(&reader, extent.written, &found, &record, err);
        if (status == SHUNT_OK) {
            status = shunt_offers_add(offers, &record.insert, found.where, err);
        } else if (status == SHUNT_ERR_CORRUPT) {
            shunt_log(SHUNT_LOG_ERROR, "%s", err->message);
            status = SHUNT_OK;
        }
        shunt_offers_publish(offers, reader.position, found.written_ms);
    }
    shunt_journal_reader_fini(&reader);
    shunt_record_fini(&record);
    return status;
}

void shunt_offers_forget(shunt_offers *offers)
{
    shunt_point_counter_free(offers->counter);
    offers->counter = NULL;
}
