#include "pipe/delivery/batch.h"

#include <stdlib.h>

#include "common/base/map.h"
#include "pipe/model/change.h"
#include "pipe/wire/requests.h"

enum { ENTRY_KINDS = SHUNT_TABLE_KIND + 1, MAX_REASON_BYTES = 400 };

void shunt_batch_reset(shunt_batch *batch)
{
    shunt_buf_fini(&batch->advance.mark.state);
    shunt_arena_reset(&batch->arena);
    *batch = (shunt_batch){.arena = batch->arena};
}

void shunt_batch_fini(shunt_batch *batch)
{
    shunt_batch_reset(batch);
    shunt_arena_fini(&batch->arena);
}

static shunt_piece *link_after(shunt_batch *batch, shunt_piece *after, shunt_piece made)
{
    shunt_piece *piece = shunt_arena_alloc(&batch->arena, 1, sizeof *piece);
    if (piece != NULL) {
        shunt_piece **link = after != NULL ? &after->next : &batch->first;
        *piece = made;
        piece->next = *link;
        *link = piece;
        batch->last = after == batch->last ? piece : batch->last;
    }
    return piece;
}

/* Replaces *bytes with a copy in the batch, or with `before` if that is equal. */
static bool own(shunt_batch *batch, shunt_str *bytes, shunt_str before)
{
    *bytes = before.ptr != NULL && shunt_str_equal(*bytes, before) ? before : shunt_arena_copy(&batch->arena, *bytes);
    return bytes->ptr != NULL;
}

shunt_piece *shunt_batch_add(shunt_batch *batch, const shunt_entry *entry)
{
    static const shunt_entry nothing;
    const shunt_entry *last = batch->last != NULL ? &batch->last->entry : &nothing;
    shunt_entry copy = *entry;
    shunt_str times = {copy.times, (size_t)copy.rows * 8}, types = {copy.types, copy.names.count}, none = {0};
    if (!own(batch, &copy.device, last->device) || !own(batch, &copy.names.packed, last->names.packed) ||
        !own(batch, &copy.values, none) || (copy.labels.len > 0 && !own(batch, &copy.labels, last->labels)) ||
        (copy.form == SHUNT_FORM_TABLET && (!own(batch, &times, none) || !own(batch, &types, none)))) {
        return NULL;
    }
    copy.times = times.ptr;
    copy.types = types.ptr;
    batch->bytes += shunt_request_size(&copy);
    batch->kinds |= 1U << shunt_entry_kind(&copy);
    return link_after(batch, batch->last, (shunt_piece){.entry = copy});
}

shunt_piece *shunt_batch_add_statement(shunt_batch *batch, shunt_str path, shunt_str statement)
{
    if (!own(batch, &path, (shunt_str){0}) || !own(batch, &statement, (shunt_str){0})) {
        return NULL;
    }
    batch->bytes += statement.len;
    return link_after(batch, batch->last,
                      (shunt_piece){.entry = {.device = path, .points = 1}, .statement = statement, .alone = true});
}

const shunt_reason *shunt_batch_keep_reason(shunt_batch *batch, shunt_reason reason)
{
    shunt_reason *kept = shunt_arena_alloc(&batch->arena, 1, sizeof *kept);
    reason.message.len = SHUNT_MIN(reason.message.len, MAX_REASON_BYTES);
    if (kept == NULL || !own(batch, &reason.message, (shunt_str){0})) {
        return NULL;
    }
    *kept = reason;
    batch->has_reasons = true;
    return kept;
}

typedef struct shaping {
    shunt_batch *batch;
    const shunt_reason *reason;
} shaping;

static bool add_part(void *context, const shunt_entry *entry, bool alone, const shunt_reply_status *refusal)
{
    const shaping *s = context;
    shunt_piece *piece = shunt_batch_add(s->batch, entry);
    if (piece == NULL) {
        return false;
    }
    piece->alone = alone;
    piece->state = refusal != NULL ? SHUNT_PIECE_REFUSED : SHUNT_PIECE_PENDING;
    piece->reason =
        refusal != NULL
            ? shunt_batch_keep_reason(s->batch, (shunt_reason){.code = refusal->code, .message = refusal->message})
            : s->reason;
    return refusal == NULL || piece->reason != NULL;
}

bool shunt_batch_add_shaped(shunt_batch *batch, shunt_sink *sink, const shunt_entry *entry, const shunt_reason *reason)
{
    shaping s = {batch, reason};
    if (sink->type->send == NULL) {
        batch->bytes += shunt_request_size(entry);
        return true;
    }
    return shunt_sink_shape(sink, entry, (shunt_shaper){add_part, &s});
}

shunt_piece *shunt_batch_insert(shunt_batch *batch, shunt_piece *after, const shunt_entry *entry)
{
    shunt_piece made = *after;
    made.entry = *entry;
    return link_after(batch, after, made);
}

static bool divide(shunt_batch *batch, shunt_piece *piece, const shunt_entry parts[2])
{
    bool added = shunt_batch_insert(batch, piece, &parts[1]) != NULL;
    piece->entry = added ? parts[0] : piece->entry;
    return added;
}

bool shunt_batch_split_columns(shunt_batch *batch, shunt_piece *piece, size_t first, size_t end)
{
    shunt_entry parts[2];
    return shunt_entry_split_columns(&piece->entry, first, end, &batch->arena, parts) && divide(batch, piece, parts);
}

bool shunt_batch_split_rows(shunt_batch *batch, shunt_piece *piece)
{
    shunt_entry parts[2];
    return shunt_entry_split_rows(&piece->entry, &batch->arena, parts) && divide(batch, piece, parts);
}

bool shunt_piece_is_barrier(const shunt_piece *piece)
{
    shunt_str text = piece->statement;
    return text.ptr != NULL && !shunt_sql_creates_series(text) && !shunt_str_strip_prefix(&text, "CREATE DATABASE ");
}

/* Grouping. The kinds take turns in rounds, and a piece goes in the first turn of its kind that is not before its
 * device's last. */

typedef struct placed {
    size_t turn, arrival;
    shunt_piece *piece;
} placed;

static int compare_places(const void *a, const void *b)
{
    const placed *left = a, *right = b;
    return left->turn != right->turn ? SHUNT_ORDER(left->turn, right->turn)
                                     : SHUNT_ORDER(left->arrival, right->arrival);
}

static bool assign_turns(const shunt_batch *batch, placed *places)
{
    shunt_map latest = {0};
    bool fits = true;
    size_t at = 0, barrier = 0, highest = 0;
    for (shunt_piece *piece = batch->first; piece != NULL && fits; piece = piece->next, at++) {
        const placed *before = shunt_map_get(&latest, piece->entry.device);
        size_t earliest = SHUNT_MAX(before != NULL ? before->turn : 0, barrier);
        size_t turn = earliest - earliest % ENTRY_KINDS + shunt_entry_kind(&piece->entry);
        places[at] = (placed){turn >= earliest ? turn : turn + ENTRY_KINDS, at, piece};
        if (piece->statement.ptr != NULL) {
            places[at].turn = barrier = highest;
        }
        highest = SHUNT_MAX(highest, places[at].turn);
        fits = shunt_map_put(&latest, piece->entry.device, &places[at]);
    }
    shunt_map_fini(&latest);
    return fits;
}

bool shunt_batch_group(shunt_batch *batch)
{
    if (!shunt_batch_is_mixed(batch)) {
        return true;
    }
    size_t count = 0;
    for (const shunt_piece *piece = batch->first; piece != NULL; piece = piece->next) {
        count++;
    }
    placed *places = shunt_arena_alloc(&batch->arena, count, sizeof *places);
    if (places == NULL || !assign_turns(batch, places)) {
        return false;
    }
    qsort(places, count, sizeof *places, compare_places);
    for (size_t i = 0; i < count; i++) {
        places[i].piece->next = i + 1 < count ? places[i + 1].piece : NULL;
    }
    batch->first = places[0].piece;
    batch->last = places[count - 1].piece;
    return true;
}
