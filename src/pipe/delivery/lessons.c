#include "pipe/delivery/lessons.h"

#include "pipe/model/point.h"

enum { FIRST_LIFETIME_MS = 30000, LONGEST_LIFETIME_MS = 600000 };

/* A key starts with one of these, or with the type of a series' values. */
enum { OF_DEVICE = 0x80, OF_NAME = 0x81 };

typedef enum teaching { UNKNOWN, GOOD, REFUSED } teaching;

typedef struct lesson {
    teaching teaching;
    shunt_reason reason;
    shunt_type registered; /* the series' type at the target, or SHUNT_TYPE_NULL */
    int64_t time;          /* of the point that was refused */
    bool aligned;          /* of a device */
    unsigned devices;      /* of a name: on how many it was refused */
} lesson;

void shunt_lessons_fini(shunt_lessons *lessons)
{
    shunt_map_fini(&lessons->known);
    shunt_arena_fini(&lessons->memory);
    shunt_buf_fini(&lessons->key);
    shunt_rows_fini(&lessons->rows);
    *lessons = (shunt_lessons){.converts = lessons->converts, .day = lessons->day};
}

void shunt_lessons_age(shunt_lessons *lessons, int64_t now_ms)
{
    if (lessons->known.count > 0 && lessons->forget_at_ms == 0) {
        bool learnt_again = now_ms - lessons->forgotten_ms < lessons->lifetime_ms;
        lessons->lifetime_ms =
            learnt_again ? SHUNT_MIN(2 * lessons->lifetime_ms, LONGEST_LIFETIME_MS) : FIRST_LIFETIME_MS;
        lessons->forget_at_ms = now_ms + lessons->lifetime_ms;
    } else if (lessons->known.count > 0 && now_ms >= lessons->forget_at_ms) {
        int64_t lifetime_ms = lessons->lifetime_ms;
        shunt_lessons_fini(lessons);
        lessons->lifetime_ms = lifetime_ms;
        lessons->forgotten_ms = now_ms;
    }
}

void shunt_lessons_doubt(shunt_lessons *lessons)
{
    for (size_t i = 0; i < lessons->known.count; i++) {
        lesson *one = lessons->known.entries[i].value;
        one->teaching = one->reason.may_pass ? UNKNOWN : one->teaching;
    }
}

/* Leaves the key in `lessons->key`. `name` may be absent. */
static lesson *find(shunt_lessons *lessons, unsigned kind, shunt_str path, shunt_str name)
{
    shunt_buf *key = &lessons->key;
    shunt_buf_clear(key);
    shunt_buf_u8(key, (uint8_t)kind);
    shunt_buf_put(key, path.ptr, path.len);
    if (name.ptr != NULL) {
        shunt_buf_u8(key, '.');
        shunt_buf_put(key, name.ptr, name.len);
    }
    return key->failed ? NULL : shunt_map_get(&lessons->known, (shunt_str){key->data, key->len});
}

static lesson *find_or_add(shunt_lessons *lessons, unsigned kind, shunt_str path, shunt_str name)
{
    lesson *found = find(lessons, kind, path, name);
    if (found != NULL || lessons->key.failed || lessons->known.count >= SHUNT_MAX_LESSONS) {
        return found;
    }
    shunt_str key = shunt_arena_copy(&lessons->memory, shunt_buf_str(&lessons->key));
    found = shunt_arena_alloc(&lessons->memory, 1, sizeof *found);
    return key.ptr != NULL && found != NULL && shunt_map_put(&lessons->known, key, found) ? found : NULL;
}

static void set_refused(shunt_lessons *lessons, lesson *one, shunt_reason reason, shunt_type registered, int64_t time)
{
    reason.message = shunt_str_equal(reason.message, one->reason.message)
                         ? one->reason.message
                         : shunt_arena_copy(&lessons->memory, reason.message);
    reason.message.len = reason.message.ptr != NULL ? reason.message.len : 0;
    *one = (lesson){.teaching = REFUSED, .reason = reason, .registered = registered, .time = time};
}

void shunt_lessons_learn_alignment(shunt_lessons *lessons, shunt_str device, bool aligned)
{
    lesson *one = find_or_add(lessons, OF_DEVICE, device, (shunt_str){0});
    if (one != NULL) {
        one->aligned = aligned;
    }
}

void shunt_lessons_learn_message(shunt_lessons *lessons, const shunt_reply_status *refusal)
{
    shunt_mismatch mismatch;
    for (shunt_str rest = refusal->message; shunt_mismatch_next(&rest, &mismatch);) {
        lesson *one = mismatch.sent != mismatch.registered
                          ? find_or_add(lessons, mismatch.sent, mismatch.series, (shunt_str){0})
                          : NULL;
        if (one != NULL) {
            set_refused(lessons, one, (shunt_reason){.code = refusal->code, .message = mismatch.sentence},
                        mismatch.registered, 0);
        }
    }
}

static bool open_first_row(shunt_lessons *lessons, const shunt_entry *entry)
{
    return shunt_rows_open(&lessons->rows, entry) && shunt_rows_next(&lessons->rows);
}

static shunt_type type_of(const shunt_rows *rows, size_t column)
{
    return rows->entry->form == SHUNT_FORM_TABLET ? (uint8_t)rows->entry->types[column]
                                                  : rows->cells[column].value.type;
}

bool shunt_lessons_learn(shunt_lessons *lessons, const shunt_entry *column, const shunt_reason *reason)
{
    const shunt_rows *rows = &lessons->rows;
    lesson *one = open_first_row(lessons, column)
                      ? find_or_add(lessons, type_of(rows, 0), column->device, rows->cells[0].name)
                      : NULL;
    if (one == NULL || one->teaching == REFUSED) {
        if (one != NULL && reason != NULL) {
            one->time = rows->time;
        }
        return false;
    }
    if (reason == NULL) {
        one->teaching = GOOD;
        return false;
    }
    set_refused(lessons, one, *reason, SHUNT_TYPE_NULL, rows->time);
    return shunt_lessons_blame(lessons, rows->cells[0].name);
}

bool shunt_lessons_blame(shunt_lessons *lessons, shunt_str name)
{
    lesson *one = find_or_add(lessons, OF_NAME, name, (shunt_str){0});
    bool is_new_suspect = one != NULL && ++one->devices == 2;
    lessons->suspect_names += is_new_suspect;
    return is_new_suspect;
}

/* A refusal that may pass could be for the point's time, as IoTDB keeps each week apart. */
static bool applies(const shunt_lessons *lessons, const lesson *one, int64_t time)
{
    uint64_t apart = time > one->time ? (uint64_t)time - (uint64_t)one->time : (uint64_t)one->time - (uint64_t)time;
    return one->teaching == REFUSED && (!one->reason.may_pass || apart <= (uint64_t)lessons->day);
}

/* The piece has one column, which the lesson is about. */
static bool set_aside(shunt_lessons *lessons, const lesson *one, shunt_batch *batch, shunt_piece *piece)
{
    shunt_entry converted = {0};
    if (lessons->converts && one->registered != SHUNT_TYPE_NULL) {
        shunt_entry rest;
        if (!shunt_column_convert(&piece->entry, one->registered, &batch->arena, &converted, &rest) ||
            (converted.points > 0 && shunt_batch_insert(batch, piece, &converted) == NULL)) {
            return false;
        }
        piece->entry = rest;
    }
    piece->state = SHUNT_PIECE_REFUSED;
    piece->reason = shunt_batch_keep_reason(batch, one->reason);
    return piece->reason != NULL;
}

/* In a table, a column has one type for all devices. */
static const lesson *find_for_column(shunt_lessons *lessons, shunt_str device, size_t column)
{
    shunt_type type = type_of(&lessons->rows, column);
    shunt_str name = lessons->rows.cells[column].name;
    const lesson *of_table = shunt_is_table_path(device) ? find(lessons, type, shunt_table_of(device), name) : NULL;
    bool is_of_type = of_table != NULL && of_table->teaching == REFUSED && of_table->registered != SHUNT_TYPE_NULL;
    return is_of_type ? of_table : find(lessons, type, device, name);
}

bool shunt_lessons_apply(shunt_lessons *lessons, shunt_batch *batch, shunt_piece *piece, bool *changed)
{
    if (lessons->known.count == 0 || piece->statement.ptr != NULL) {
        return true;
    }
    const lesson *device = find(lessons, OF_DEVICE, piece->entry.device, (shunt_str){0});
    if (device != NULL && device->aligned != piece->entry.aligned) {
        piece->entry.aligned = device->aligned;
        *changed = true;
    }
    const shunt_entry whole = piece->entry;
    if (!open_first_row(lessons, &whole)) {
        return false;
    }
    for (size_t column = whole.names.count; column-- > 0;) {
        const lesson *one = find_for_column(lessons, whole.device, column);
        piece->suspected &= one == NULL || one->teaching != GOOD;
        if (one == NULL || !applies(lessons, one, lessons->rows.time)) {
            continue;
        }
        *changed = true;
        if (piece->entry.names.count == 1) {
            return set_aside(lessons, one, batch, piece);
        }
        if (!shunt_batch_split_columns(batch, piece, column, column + 1) ||
            !set_aside(lessons, one, batch, piece->next)) {
            return false;
        }
    }
    return true;
}

/* Leaves each suspect column of a piece as a piece of its own. */
static bool split_suspects(shunt_lessons *lessons, shunt_batch *batch, shunt_piece *piece)
{
    const shunt_entry whole = piece->entry;
    if (!shunt_rows_open(&lessons->rows, &whole)) {
        return false;
    }
    for (size_t column = whole.names.count; column-- > 0;) {
        const lesson *name = find(lessons, OF_NAME, lessons->rows.cells[column].name, (shunt_str){0});
        if (name == NULL || name->devices < 2) {
            continue;
        }
        bool is_all = piece->entry.names.count == 1;
        if (!is_all && !shunt_batch_split_columns(batch, piece, column, column + 1)) {
            return false;
        }
        shunt_piece *suspect = is_all ? piece : piece->next;
        suspect->suspected = true;
        if (!is_all && piece->entry.points > 0) { /* it will be sent after later rows, whose attributes must stand */
            suspect->entry.labels = (shunt_str){0};
        }
    }
    return true;
}

bool shunt_lessons_separate(shunt_lessons *lessons, shunt_batch *batch)
{
    shunt_piece *moved = NULL, **moved_end = &moved, **link = &batch->first;
    while (lessons->suspect_names > 0 && (*link != NULL || moved != NULL)) {
        shunt_piece *piece = *link;
        if (piece == NULL || piece->statement.ptr != NULL) {
            *moved_end = piece;
            *link = moved;
            link = piece != NULL ? &piece->next : moved_end;
            moved = NULL;
            moved_end = &moved;
            continue;
        }
        /* What is in flight stays in its place, before all that moves. What is refused moves too, to stay in order. */
        bool may_move = piece->state == SHUNT_PIECE_PENDING || (piece->state == SHUNT_PIECE_REFUSED && moved != NULL);
        if (may_move && !split_suspects(lessons, batch, piece)) {
            return false;
        }
        if (may_move && piece->suspected) {
            *link = piece->next;
            *moved_end = piece;
            moved_end = &piece->next;
        } else {
            link = &piece->next;
        }
    }
    for (shunt_piece *piece = batch->first; lessons->suspect_names > 0 && piece != NULL; piece = piece->next) {
        batch->last = piece;
    }
    return true;
}
