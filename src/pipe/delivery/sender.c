#include "pipe/delivery/sender.h"

#include <assert.h>
#include <stdlib.h>

#include "common/base/calendar.h"
#include "pipe/delivery/columns.h"
#include "pipe/wire/requests.h"

enum { MS_PER_CALL_IN_FLIGHT = 4, LEAST_ROOM_BYTES = 8 << 20, SURVEYED_DEVICES = 4 };

/* Small calls in flight must fit the socket's buffer, since their answers are not read while they are sent. */
enum { SMALL_CALLS_BYTES = 128 << 10 };

/* So many rows of one device go as a tablet, which has their names once, and costs IoTDB half as much. */
enum { TABLET_ROWS = 64, MAX_TURNS = 8 };

void shunt_sender_init(shunt_sender *sender, const shunt_sink *sink)
{
    int64_t day = SHUNT_DAY_MS * (1000000 / shunt_precision_ns(sink->context.precision));
    *sender = (shunt_sender){.sink = sink,
                             .lessons = {.converts = sink->converts, .day = day},
                             .probes.week = 7 * day,
                             .ceiling = SHUNT_FIRST_CALL_BYTES};
}

void shunt_sender_fini(shunt_sender *sender)
{
    shunt_lessons_fini(&sender->lessons);
    shunt_probes_fini(&sender->probes);
    shunt_survey_fini(&sender->survey);
    shunt_buf_fini(&sender->control.bytes);
    free(sender->flights);
    free(sender->entries);
}

/* Enough to fill a long link. On a short one there is one call at a time, and the next batch is made meanwhile. */
static size_t window_of(const shunt_sender *sender)
{
    size_t calls =
        sender->sink->in_flight_bytes > 0 ? 1 + (size_t)sender->sink->round_trip_ms / MS_PER_CALL_IN_FLIGHT : 1;
    return SHUNT_MIN(calls, SHUNT_MAX_CALLS_IN_FLIGHT);
}

/* Only a link that is both long and fast takes all the memory that the sink allows. */
bool shunt_sender_has_room(const shunt_sender *sender)
{
    size_t room =
        SHUNT_MIN(SHUNT_MAX(4 * sender->round_trip_bytes, LEAST_ROOM_BYTES), (size_t)sender->sink->in_flight_bytes);
    return sender->batch_count == 0 ||
           (sender->batch_count <= window_of(sender) && sender->failures == 0 && sender->queued_bytes < room);
}

static bool arrange(shunt_sender *sender, shunt_batch *batch)
{
    bool is_mixed = shunt_batch_is_mixed(batch);
    if (!shunt_batch_group(batch)) {
        return false;
    }
    size_t turns = 0;
    for (const shunt_piece *piece = batch->first; is_mixed && piece != NULL && piece->next != NULL;
         piece = piece->next) {
        turns += (piece->entry.form == SHUNT_FORM_TABLET) != (piece->next->entry.form == SHUNT_FORM_TABLET);
    }
    /* Where rows and tablets of one device take turns, grouping cannot help, but tablets of one row can. */
    uint32_t compressed_rows = sender->sink->compressed_rows;
    uint32_t least_rows = turns > MAX_TURNS ? 1 : compressed_rows > 0 ? compressed_rows : TABLET_ROWS;
    if (!shunt_batch_join_rows(batch, least_rows, (size_t)sender->sink->batch_bytes) || !shunt_batch_group(batch)) {
        return false;
    }
    for (shunt_piece *piece = batch->first; piece != NULL && compressed_rows > 0; piece = piece->next) {
        piece->alone |= piece->entry.rows >= compressed_rows;
    }
    return shunt_lessons_separate(&sender->lessons, batch);
}

void shunt_sender_add(shunt_sender *sender, shunt_batch *batch, int64_t now_ms)
{
    assert(sender->batch_count < SHUNT_MAX_BATCHES);
    if (sender->batch_count == 0) {
        shunt_lessons_age(&sender->lessons, now_ms);
        sender->survey.fruitless = sender->lessons.known.count > 0 ? sender->survey.fruitless : 0;
    }
    sender->batches[sender->batch_count++] = batch;
    batch->queued_bytes = sender->queued_bytes += batch->bytes;
    batch->queued_ms = now_ms;
    sender->out_of_memory |= sender->sink->type->is_iotdb && !arrange(sender, batch);
}

/* Making calls */

static size_t size_of(const shunt_piece *piece)
{
    return piece->statement.ptr != NULL ? piece->statement.len : shunt_request_size(&piece->entry);
}

/* Whether a piece is still to be sent, once the lessons are applied to it and it is small enough for a call. */
static bool prepare(shunt_sender *sender, shunt_batch *batch, shunt_piece *piece)
{
    if (piece->state != SHUNT_PIECE_PENDING) {
        return false;
    }
    bool fits = shunt_lessons_apply(&sender->lessons, batch, piece, &(bool){false});
    while (fits && sender->sink->type->is_iotdb && piece->state == SHUNT_PIECE_PENDING &&
           size_of(piece) > sender->ceiling && piece->entry.rows > 1) {
        fits = shunt_batch_split_rows(batch, piece);
    }
    sender->out_of_memory |= !fits;
    if (piece->state == SHUNT_PIECE_PENDING && piece->entry.points == 0) {
        piece->state = SHUNT_PIECE_DONE;
    }
    return fits && piece->state == SHUNT_PIECE_PENDING;
}

/* Moves `next` to the first piece that is to be sent. While the oldest batch is in trouble, the others wait. */
static shunt_piece *find_next(shunt_sender *sender)
{
    bool in_trouble = sender->most > 0 || sender->is_alive || sender->failures > 0;
    for (; sender->next_batch < sender->batch_count && (sender->next_batch == 0 || !in_trouble); sender->next_batch++) {
        shunt_batch *batch = sender->batches[sender->next_batch];
        for (sender->next = sender->next != NULL ? sender->next : batch->first; sender->next != NULL;
             sender->next = sender->next->next) {
            if (prepare(sender, batch, sender->next)) {
                return sender->next;
            }
        }
    }
    return NULL;
}

static shunt_flight *take_off(shunt_sender *sender, int64_t now_ms)
{
    shunt_flight *flight =
        &sender->flights[(sender->first_flight + sender->flight_count++) % SHUNT_MAX_SMALL_CALLS_IN_FLIGHT];
    *flight = (shunt_flight){.sent_ms = now_ms};
    return flight;
}

static const shunt_sink_call *send_point(shunt_sender *sender, const shunt_held_point *point, int64_t now_ms)
{
    shunt_flight *flight = take_off(sender, now_ms);
    flight->probe = point;
    flight->call =
        (shunt_sink_call){.entries = &point->row, .count = 1, .is_of_table = shunt_is_table_path(point->row.device)};
    return &flight->call;
}

static bool goes_alone(const shunt_piece *piece)
{
    return piece->alone || piece->suspected;
}

static bool may_join(const shunt_sender *sender, const shunt_flight *flight, const shunt_piece *piece)
{
    if (flight->count == 0 || !sender->sink->type->is_iotdb) {
        return flight->count == 0 || (flight->first->statement.ptr == NULL && piece->statement.ptr == NULL);
    }
    return !goes_alone(flight->first) && !goes_alone(piece) && flight->count != sender->most &&
           shunt_entry_kind(&piece->entry) == shunt_entry_kind(&flight->first->entry) &&
           flight->bytes + size_of(piece) <= SHUNT_MIN(sender->ceiling, (size_t)sender->sink->batch_bytes);
}

static const shunt_sink_call *send_pieces(shunt_sender *sender, int64_t now_ms)
{
    assert(sender->next != NULL);
    shunt_flight *flight = take_off(sender, now_ms);
    flight->batch = sender->batches[sender->next_batch];
    flight->first = sender->next;
    assert(flight->first != NULL);
    for (shunt_piece *piece = flight->first; piece != NULL; piece = piece->next) {
        if (piece != flight->first && shunt_piece_is_barrier(flight->first)) {
            break;
        }
        if (piece != flight->first && !prepare(sender, flight->batch, piece)) {
            continue;
        }
        if (!may_join(sender, flight, piece)) {
            break;
        }
        if (!SHUNT_RESERVE(sender->entries, sender->entry_capacity, flight->count + 1)) {
            sender->out_of_memory = true;
            break;
        }
        sender->entries[flight->count++] = piece->entry;
        flight->bytes += size_of(piece);
        sender->resent_bytes += piece->was_sent || flight->batch->is_repeat ? size_of(piece) : 0;
        piece->state = SHUNT_PIECE_SENT;
        piece->was_sent = true;
        sender->next = piece;
    }
    sender->flight_bytes += flight->bytes;
    flight->call =
        (shunt_sink_call){sender->entries,         flight->count, flight->first->statement,
                          flight->first->compares, NULL,          shunt_is_table_path(flight->first->entry.device)};
    return sender->out_of_memory ? NULL : &flight->call;
}

static const shunt_sink_call *next_probe(shunt_sender *sender, int64_t now_ms)
{
    if (sender->tries_control) {
        sender->tries_control = false;
        return send_point(sender, &sender->control, now_ms);
    }
    /* One at a time, so that the last to be accepted is the last to be written. */
    const shunt_held_point *probe = sender->is_alive ? NULL : shunt_probes_take(&sender->probes);
    return probe != NULL ? send_point(sender, probe, now_ms) : NULL;
}

static bool is_probing(const shunt_sender *sender)
{
    return sender->flight_count > 0 && sender->flights[sender->first_flight].batch == NULL;
}

static bool must_await(const shunt_sender *sender)
{
    return is_probing(sender) ||
           (sender->flight_count > 0 && shunt_piece_is_barrier(sender->flights[sender->first_flight].first));
}

const shunt_sink_call *shunt_sender_next(shunt_sender *sender, int64_t now_ms)
{
    if (sender->batch_count == 0 || sender->void_flights > 0 || must_await(sender) || sender->out_of_memory) {
        return NULL;
    }
    if (sender->flights == NULL &&
        (sender->flights = calloc(SHUNT_MAX_SMALL_CALLS_IN_FLIGHT, sizeof *sender->flights)) == NULL) {
        sender->out_of_memory = true;
        return NULL;
    }
    if (now_ms < sender->resume_ms) {
        return sender->flight_count == 0 ? next_probe(sender, now_ms) : NULL;
    }
    if (sender->survey.is_wanted) {
        shunt_sink_call call = sender->flight_count == 0
                                   ? shunt_survey_call(&sender->survey, sender->batches, sender->batch_count)
                                   : (shunt_sink_call){0};
        if (call.count >= SURVEYED_DEVICES) {
            shunt_flight *flight = take_off(sender, now_ms);
            flight->call = call;
            return &flight->call;
        }
    }
    const shunt_piece *piece = sender->survey.is_wanted ? NULL : find_next(sender);
    if (piece == NULL) {
        return sender->needs_proof && sender->flight_count == 0 ? send_point(sender, &sender->control, now_ms) : NULL;
    }
    /* Calls that hold one piece are small, and a refusal of one seldom voids the others. */
    size_t window = sender->failures > 0 || !sender->has_passed || shunt_piece_is_barrier(piece) ? 1
                    : goes_alone(piece) ? SHUNT_MAX_CALLS_IN_FLIGHT
                    : sender->most > 0  ? 1
                                        : window_of(sender);
    window = window > 1 && piece->alone && sender->flight_bytes + size_of(piece) < SMALL_CALLS_BYTES
                 ? SHUNT_MAX_SMALL_CALLS_IN_FLIGHT
                 : window;
    return sender->flight_count < window ? send_pieces(sender, now_ms) : NULL;
}

const shunt_sink_call *shunt_sender_awaited(const shunt_sender *sender)
{
    return sender->flight_count > 0 ? &sender->flights[sender->first_flight].call : NULL;
}

shunt_batch *shunt_sender_settled(shunt_sender *sender)
{
    if (sender->batch_count == 0 || sender->needs_proof || sender->out_of_memory ||
        (sender->flight_count > 0 &&
         (is_probing(sender) || sender->flights[sender->first_flight].batch == sender->batches[0]))) {
        return NULL;
    }
    if (sender->next_batch == 0 && sender->void_flights == 0) {
        find_next(sender);
    }
    return sender->next_batch > 0 && !sender->out_of_memory ? sender->batches[0] : NULL;
}
