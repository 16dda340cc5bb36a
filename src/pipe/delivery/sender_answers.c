/* The half of the sender that learns from answers and from lost connections. See sender.h. */
#include <assert.h>

#include "pipe/delivery/narrowing.h"
#include "pipe/delivery/sender.h"
#include "pipe/model/change.h"

/* A slow target might outlast the time-out on a full call again and again, so calls grow only while they are answered
 * quickly. */
enum { LEAST_CALL_BYTES = 128, LARGEST_CALL_BYTES = 32 << 20, QUICK_MS = 2000, SLOW_MS = 8000 };
enum { FIRST_PAUSE_MS = 100, PROBING_PAUSE_MS = 500, LONGEST_PAUSE_MS = 5000 };
enum { CONTROL_MS = 10000, MAX_CONTROL_BYTES = 64 << 10 };
enum { STATEMENT_TRIES = 3, CUTS_AT_ONE_PIECE = 6, FRUITLESS_SURVEYS = 3 };

static void start_over(shunt_sender *sender)
{
    sender->next_batch = 0;
    sender->next = NULL;
}

static void end_trouble(shunt_sender *sender)
{
    sender->most = sender->suspects = 0;
    sender->is_alive = sender->needs_proof = sender->wants_probes = sender->tries_control = false;
    shunt_probes_fini(&sender->probes);
}

/* Taking answers */

static shunt_flight land(shunt_sender *sender)
{
    assert(sender->flight_count > 0);
    shunt_flight flight = sender->flights[sender->first_flight];
    sender->first_flight = (sender->first_flight + 1) % SHUNT_MAX_SMALL_CALLS_IN_FLIGHT;
    sender->first_flight = --sender->flight_count > 0 ? sender->first_flight : 0;
    sender->flight_bytes -= flight.bytes;
    return flight;
}

/* Returns the last of them. */
static shunt_piece *set_states(const shunt_flight *flight, shunt_piece_state state)
{
    shunt_piece *last = NULL;
    size_t left = flight->count;
    for (shunt_piece *piece = flight->first; left > 0; piece = piece->next) {
        if (piece->state == SHUNT_PIECE_SENT) {
            piece->state = (uint8_t)state;
            last = piece;
            left--;
        }
    }
    return last;
}

/* What was refused is to be sent again in some form, and so must all that followed it. */
static void go_back(shunt_sender *sender)
{
    sender->void_flights = sender->flight_count;
    start_over(sender);
}

static bool pause_for(shunt_sender *sender, int64_t now_ms)
{
    int64_t pause_ms = FIRST_PAUSE_MS << SHUNT_MIN(sender->failures, 8);
    bool has_more_to_try = sender->probes.passed_over && shunt_probes_are_full(&sender->probes);
    sender->failures++;
    sender->resume_ms = now_ms + SHUNT_MIN(pause_ms, has_more_to_try ? PROBING_PAUSE_MS : LONGEST_PAUSE_MS);
    go_back(sender);
    return true;
}

static void remember_control(shunt_sender *sender, const shunt_entry *entry, int64_t now_ms)
{
    shunt_rows *rows = &sender->lessons.rows;
    bool has_row = shunt_rows_open(rows, entry);
    while (has_row && (has_row = shunt_rows_next(rows))) {
        for (size_t column = 0; column < rows->count; column++) {
            if (rows->cells[column].value.type != SHUNT_TYPE_NULL &&
                rows->cells[column].value.bytes.len <= MAX_CONTROL_BYTES) {
                shunt_held_point_set(&sender->control, rows, column);
                sender->control_ms = now_ms;
                return;
            }
        }
    }
    sender->control.row.points = 0;
}

static void resize_calls(shunt_sender *sender, const shunt_flight *flight, int64_t now_ms)
{
    int64_t took_ms = now_ms - flight->sent_ms;
    sender->carried += flight->bytes;
    if (took_ms > SLOW_MS) {
        sender->ceiling = SHUNT_MAX(SHUNT_MIN(sender->ceiling, flight->bytes) / 4, LEAST_CALL_BYTES);
    } else if (took_ms < QUICK_MS) {
        /* The call that a cut takes is wasted, so it stays a small part of what the last connection lived to carry. */
        bool may_drop_soon = sender->carried < 2 * sender->carried_before;
        size_t largest =
            may_drop_soon ? SHUNT_MAX(sender->carried_before / 8, SHUNT_FIRST_CALL_BYTES) : LARGEST_CALL_BYTES;
        /* Each step costs a round trip, so it is larger while the bytes add little to that. */
        size_t growth = took_ms < sender->sink->round_trip_ms * 5 / 4 ? 16 : 4;
        sender->ceiling =
            SHUNT_MIN(SHUNT_MAX(sender->ceiling, growth * flight->bytes), SHUNT_MIN(largest, LARGEST_CALL_BYTES));
    }
}

/* The target has taken all that the sender held with this batch, in the time since. */
static void measure_link(shunt_sender *sender, const shunt_batch *batch, int64_t now_ms)
{
    int64_t round_trip_ms = sender->sink->round_trip_ms, took_ms = SHUNT_MAX(now_ms - batch->queued_ms, round_trip_ms);
    sender->round_trip_bytes = took_ms > 0 ? batch->queued_bytes * (size_t)round_trip_ms / (size_t)took_ms : 0;
}

static void take_left_out(shunt_sender *sender, shunt_batch *batch)
{
    const shunt_sink *sink = sender->sink;
    for (size_t i = 0; i < sink->left_out.count; i++) {
        shunt_piece *piece = shunt_batch_add(batch, &sink->left_out.entries[i]);
        if (piece != NULL) {
            piece->state = SHUNT_PIECE_REFUSED;
            piece->reason = shunt_batch_keep_reason(
                batch, (shunt_reason){.code = sink->why_left_out.code, .message = sink->why_left_out.message});
        }
        sender->out_of_memory |= piece == NULL || piece->reason == NULL;
    }
}

static void take_acceptance(shunt_sender *sender, const shunt_flight *flight, int64_t now_ms)
{
    const shunt_piece *last = set_states(flight, SHUNT_PIECE_DONE);
    size_t bytes = flight->batch->bytes;
    take_left_out(sender, flight->batch);
    flight->batch->bytes = bytes;
    resize_calls(sender, flight, now_ms);
    measure_link(sender, flight->batch, now_ms);
    sender->has_passed = true;
    sender->failures = 0;
    sender->wants_probes = false;
    if (shunt_piece_is_barrier(last)) { /* a series may now have another type, or a device another alignment */
        shunt_lessons_fini(&sender->lessons);
    }
    if (last->statement.ptr != NULL || !sender->sink->type->is_iotdb) {
        sender->needs_proof &= !shunt_sql_deletes(last->statement); /* the control would bring its point back */
        sender->control.row.points = sender->needs_proof ? sender->control.row.points : 0;
        return;
    }
    sender->needs_proof = false;
    remember_control(sender, &last->entry, now_ms);
    if (last->suspected) {
        shunt_lessons_learn(&sender->lessons, &last->entry, NULL);
    }
    sender->suspects -= SHUNT_MIN(sender->suspects, flight->count);
    sender->most = sender->suspects > 0 ? (sender->suspects + 1) / 2 : SHUNT_MIN(4 * sender->most, (size_t)INT32_MAX);
}

/* The target failed when it was to prove that it works, so what it has just refused is in doubt again. */
static void withdraw_refusals(shunt_sender *sender)
{
    bool found = false;
    for (shunt_piece *piece = sender->batches[0]->first; piece != NULL; piece = piece->next) {
        bool in_doubt = piece->state == SHUNT_PIECE_REFUSED && piece->reason->may_pass;
        found |= in_doubt;
        piece->state = in_doubt || (found && piece->state == SHUNT_PIECE_DONE) ? SHUNT_PIECE_PENDING : piece->state;
    }
    shunt_lessons_doubt(&sender->lessons);
    sender->control.row.points = 0;
    end_trouble(sender);
}

static bool take_probe(shunt_sender *sender, const shunt_flight *flight, bool accepted, int64_t now_ms)
{
    if (!accepted && sender->needs_proof) {
        withdraw_refusals(sender);
        return pause_for(sender, now_ms);
    }
    if (accepted) {
        if (flight->probe != &sender->control) {
            remember_control(sender, &flight->probe->row, now_ms);
        }
        sender->is_alive = sender->has_passed = true;
        sender->needs_proof = sender->wants_probes = false;
        sender->resume_ms = sender->failures = 0;
    }
    return false;
}

static bool take_statement_refusal(shunt_sender *sender, const shunt_flight *flight, const shunt_reply_status *answer,
                                   shunt_judgement judgement, int64_t now_ms)
{
    shunt_piece *piece = flight->first;
    shunt_str rest = answer->message;
    bool is_about_it = rest.len > piece->entry.device.len &&
                       memcmp(rest.ptr, piece->entry.device.ptr, piece->entry.device.len) == 0 &&
                       rest.ptr[piece->entry.device.len] == ' ';
    sender->has_passed = true;
    bool deletes = shunt_sql_deletes(piece->statement);
    if ((answer->code == SHUNT_CODE_DATABASE_EXISTS && is_about_it) ||
        (answer->code == SHUNT_CODE_NO_SUCH_PATH && deletes)) {
        piece->state = SHUNT_PIECE_DONE;
    } else if (answer->code == SHUNT_CODE_SERIES_EXISTS && !piece->compares) {
        piece->compares = true; /* which writes nothing, so what has passed it need not be sent again */
        start_over(sender);
    } else if (judgement == SHUNT_DOUBTFUL && answer->code != SHUNT_CODE_NO_PERMISSION && !flight->batch->of_rejects &&
               ++piece->strikes < STATEMENT_TRIES) {
        return pause_for(sender, now_ms);
    } else {
        sender->out_of_memory |= !shunt_set_aside(flight->batch, piece, answer, deletes ? SHUNT_FINAL : judgement);
    }
    sender->failures = 0;
    return false;
}

static void narrow(shunt_sender *sender, const shunt_flight *flight, const shunt_reply_status *answer,
                   shunt_judgement judgement)
{
    shunt_narrowed outcome =
        shunt_narrow(&sender->lessons, flight->batch, flight->first, flight->count, answer, judgement);
    sender->out_of_memory |= outcome == SHUNT_NARROWED_NO_MEMORY;
    sender->needs_proof |= judgement == SHUNT_DOUBTFUL && !flight->batch->of_rejects && sender->control.row.points > 0;
    sender->has_passed = true;
    sender->failures = 0;
    sender->suspects = outcome == SHUNT_NARROWED_NOTHING ? flight->count : outcome == SHUNT_NARROWED_HALVED ? 2 : 0;
    sender->most = outcome == SHUNT_NARROWED_TAUGHT ? sender->most
                   : sender->suspects > 0           ? (sender->suspects + 1) / 2
                                                    : 4;
    if (outcome != SHUNT_NARROWED_SET_ASIDE) {
        go_back(sender);
    }
    sender->separates |= outcome == SHUNT_NARROWED_SUSPECT;
    shunt_mismatch conflict;
    if (outcome == SHUNT_NARROWED_TAUGHT &&
        shunt_mismatch_next(&(shunt_str){answer->message.ptr, answer->message.len}, &conflict)) {
        if (sender->survey.fruitless >= FRUITLESS_SURVEYS) {
            sender->separates |= shunt_lessons_blame(&sender->lessons, conflict.name);
        } else {
            shunt_survey_ask(&sender->survey, &conflict, answer->code);
        }
    }
}

static bool take_refusal(shunt_sender *sender, const shunt_flight *flight, const shunt_reply_status *answer,
                         shunt_judgement judgement, int64_t now_ms)
{
    if (judgement == SHUNT_PASSING) {
        return pause_for(sender, now_ms);
    }
    if (flight->call.statement.ptr != NULL) {
        return take_statement_refusal(sender, flight, answer, judgement, now_ms);
    }
    if (judgement == SHUNT_DOUBTFUL && !sender->is_alive && !flight->batch->of_rejects) {
        sender->wants_probes = sender->failures > 0;
        sender->tries_control =
            sender->wants_probes && sender->control.row.points > 0 && now_ms - sender->control_ms < CONTROL_MS;
        return pause_for(sender, now_ms);
    }
    narrow(sender, flight, answer, judgement);
    return false;
}

/* Pieces can be moved only while none is in flight. */
static void separate_suspects(shunt_sender *sender)
{
    for (size_t i = 0; sender->separates && sender->flight_count == 0 && i < sender->batch_count; i++) {
        sender->out_of_memory |= !shunt_lessons_separate(&sender->lessons, sender->batches[i]);
        sender->most = 0;
        start_over(sender);
    }
    sender->separates &= sender->flight_count > 0;
}

bool shunt_sender_answer(shunt_sender *sender, const shunt_reply_status *answer, int64_t now_ms)
{
    shunt_flight flight = land(sender);
    shunt_judgement judgement =
        answer->code == SHUNT_CODE_NO_PERMISSION && sender->sink->skips_forbidden ? SHUNT_FINAL : shunt_judge(answer);
    bool has_failed = false;
    if (flight.call.survey != NULL) {
        sender->survey.fruitless = answer->message.len > 0 ? 0 : sender->survey.fruitless + 1;
        shunt_lessons_learn_message(&sender->lessons,
                                    &(shunt_reply_status){sender->survey.code, answer->message, false});
    } else if (flight.probe != NULL) {
        has_failed = take_probe(sender, &flight, judgement == SHUNT_ACCEPTED, now_ms);
    } else if (sender->void_flights > 0) {
        sender->void_flights--;
        set_states(&flight, SHUNT_PIECE_PENDING);
    } else if (judgement == SHUNT_ACCEPTED) {
        take_acceptance(sender, &flight, now_ms);
    } else {
        set_states(&flight, SHUNT_PIECE_PENDING);
        has_failed = take_refusal(sender, &flight, answer, judgement, now_ms);
    }
    separate_suspects(sender);
    return has_failed;
}

void shunt_sender_cut(shunt_sender *sender, int64_t now_ms)
{
    shunt_flight oldest = sender->flight_count > 0 && sender->void_flights == 0 ? sender->flights[sender->first_flight]
                                                                                : (shunt_flight){0};
    while (sender->flight_count > 0) {
        shunt_flight flight = land(sender);
        set_states(&flight, SHUNT_PIECE_PENDING);
    }
    sender->void_flights = 0;
    sender->survey.fruitless += oldest.call.survey != NULL;
    start_over(sender);
    sender->carried_before = oldest.batch != NULL ? sender->carried + oldest.bytes : sender->carried_before;
    sender->carried = 0;
    bool was_fruitless = !sender->has_passed && oldest.batch != NULL;
    sender->ceiling = was_fruitless ? SHUNT_MAX(SHUNT_MIN(sender->ceiling, oldest.bytes) / 4, LEAST_CALL_BYTES)
                                    : SHUNT_MIN(sender->ceiling, SHUNT_FIRST_CALL_BYTES);
    /* One row that no connection survives is treated as if the target had failed it. */
    if (sender->sink->type->is_iotdb && oldest.count == 1 && oldest.first->entry.rows <= 1 &&
        (oldest.first->strikes = (uint8_t)SHUNT_MIN(oldest.first->strikes + 1U, CUTS_AT_ONE_PIECE)) ==
            CUTS_AT_ONE_PIECE) {
        shunt_reply_status as_if = {SHUNT_CODE_FAILED, SHUNT_STR("the connection is lost each time that this is sent"),
                                    false};
        take_refusal(sender, &oldest, &as_if, SHUNT_DOUBTFUL, now_ms);
        sender->resume_ms += sender->wants_probes ? 2 * LONGEST_PAUSE_MS : 0; /* leaves time to connect, and probe */
    }
    sender->has_passed = false;
    separate_suspects(sender);
}

/* Letting go of batches */

shunt_batch *shunt_sender_abandon(shunt_sender *sender)
{
    assert(sender->flight_count == 0);
    if (sender->needs_proof) {
        shunt_lessons_doubt(&sender->lessons);
    }
    end_trouble(sender);
    start_over(sender);
    sender->queued_bytes = sender->control.row.points = 0;
    return sender->batch_count > 0 ? sender->batches[--sender->batch_count] : NULL;
}

void shunt_sender_remove(shunt_sender *sender)
{
    assert(sender->batch_count > 0 && sender->next_batch > 0);
    sender->queued_bytes -= sender->batches[0]->bytes;
    memmove(sender->batches, sender->batches + 1, --sender->batch_count * sizeof(shunt_batch *));
    sender->next_batch--;
    sender->resume_ms = sender->failures = 0;
    end_trouble(sender);
}

void shunt_sender_repeat(shunt_sender *sender, unsigned times, bool (*chooses)(void *context, const shunt_piece *piece),
                         void *context)
{
    assert(sender->flight_count == 0);
    for (size_t i = 0; i < sender->batch_count; i++) {
        for (shunt_piece *piece = sender->batches[i]->first; piece != NULL; piece = piece->next) {
            if (piece->state == SHUNT_PIECE_DONE && piece->repeats + (unsigned)sender->batches[i]->is_repeat < times &&
                chooses(context, piece)) {
                piece->state = SHUNT_PIECE_PENDING;
                piece->repeats++;
            }
        }
    }
    start_over(sender);
}
