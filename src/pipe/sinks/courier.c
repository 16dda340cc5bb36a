#include "pipe/sinks/courier.h"

#include "common/base/clock.h"
#include "pipe/sinks/grouping.h"

enum { MAX_LESSONS = 16384, REMEMBER_MS = 30000, MAX_REASON_BYTES = 400 };

/* Kept under a device's path, or under a series and a type. */
typedef struct lesson {
    bool aligned;
    shunt_reply_status refusal;
} lesson;

static void forget(shunt_courier *courier)
{
    shunt_map_fini(&courier->lessons);
    shunt_arena_fini(&courier->lesson_memory);
}

void shunt_courier_fini(shunt_courier *courier)
{
    shunt_session_close(&courier->session);
    forget(courier);
    shunt_buf_fini(&courier->key);
    shunt_rows_fini(&courier->rows);
}

/* A lesson that cannot be kept is learnt again. */
static void learn(shunt_courier *courier, shunt_str key, lesson learnt)
{
    if (courier->lessons.count == 0) {
        courier->forget_ms = shunt_clock_steady_ms() + REMEMBER_MS;
    }
    if (courier->lessons.count < MAX_LESSONS && key.ptr != NULL) {
        shunt_arena *memory = &courier->lesson_memory;
        lesson *kept = shunt_arena_alloc(memory, 1, sizeof *kept);
        learnt.refusal.message = shunt_arena_copy(memory, learnt.refusal.message);
        key = shunt_arena_copy(memory, key);
        if (kept != NULL && key.ptr != NULL) {
            *kept = learnt;
            shunt_map_put(&courier->lessons, key, kept);
        }
    }
}

/* For a column of the entry that `rows` is open on, after its first row. */
static shunt_str series_key(shunt_courier *courier, size_t column)
{
    const shunt_entry *entry = courier->rows.entry;
    const shunt_cell *cell = &courier->rows.cells[column];
    shunt_buf_clear(&courier->key);
    shunt_buf_u8(&courier->key, entry->form == SHUNT_FORM_TABLET ? entry->types[column] : (char)cell->value.type);
    shunt_buf_sized(&courier->key, entry->device);
    shunt_buf_put(&courier->key, cell->name.ptr, cell->name.len);
    return courier->key.failed ? (shunt_str){0} : shunt_buf_str(&courier->key);
}

static bool open_first_row(shunt_courier *courier, const shunt_entry *entry)
{
    return shunt_rows_open(&courier->rows, entry) && shunt_rows_next(&courier->rows);
}

/* Divides an entry into the columns from `first` up to `end`, and the others. */
static bool split_columns(shunt_entry entry, size_t first, size_t end, shunt_arena *arena, shunt_entry parts[2])
{
    bool *columns = shunt_arena_alloc(arena, entry.names.count, sizeof *columns);
    shunt_part part = shunt_part_whole(&entry);
    part.columns = columns;
    for (int side = 0; side < 2 && columns != NULL; side++) {
        for (size_t i = 0; i < entry.names.count; i++) {
            columns[i] = (i >= first && i < end) == (side == 0);
        }
        if (!shunt_names_select(entry.names, columns, arena, &part.names) ||
            !shunt_entry_select(&entry, &part, arena, &parts[side])) {
            return false;
        }
    }
    return columns != NULL;
}

static bool split_rows(const shunt_entry *tablet, shunt_arena *arena, shunt_entry parts[2])
{
    shunt_part first = shunt_part_whole(tablet), second = first;
    first.end_row = second.first_row = tablet->rows / 2;
    return shunt_entry_select(tablet, &first, arena, &parts[0]) &&
           shunt_entry_select(tablet, &second, arena, &parts[1]);
}

/* Corrects the entry's alignment, and moves the series that are known to be refused to the rejects. */
static shunt_status apply_lessons(shunt_courier *courier, shunt_entry *entry, shunt_arena *arena, shunt_error *err)
{
    const lesson *known = shunt_map_get(&courier->lessons, entry->device);
    entry->aligned = known != NULL ? known->aligned : entry->aligned;
    if (!open_first_row(courier, entry)) {
        return shunt_fail_memory(err);
    }
    shunt_status status = SHUNT_OK;
    for (size_t column = courier->rows.count; column-- > 0 && entry->points > 0 && status == SHUNT_OK;) {
        shunt_entry parts[2];
        known = shunt_map_get(&courier->lessons, series_key(courier, column));
        if (known != NULL) {
            if (!split_columns(*entry, column, column + 1, arena, parts)) {
                return shunt_fail_memory(err);
            }
            status = shunt_rejects_add(courier->rejects, &parts[0], &known->refusal, err);
            *entry = parts[1];
        }
    }
    return status;
}

shunt_status shunt_courier_judge(const shunt_courier *courier, const shunt_reply_status *status, shunt_error *err)
{
    if (!status->retry && (shunt_code_is_final(status->code) ||
                           (status->code == SHUNT_CODE_NO_PERMISSION && courier->rejects_forbidden))) {
        return SHUNT_OK;
    }
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s answered %d: %.*s",
                      shunt_endpoint_format(&courier->session.peer).text, status->code, SHUNT_STR_ARG(status->message));
}

static shunt_status send_all(shunt_courier *courier, shunt_entry *entries, size_t count, shunt_arena *arena,
                             shunt_error *err);

/* Narrows a refusal down within one entry. */
static shunt_status narrow(shunt_courier *courier, const shunt_entry *entry, shunt_reply_status refusal,
                           shunt_arena *arena, shunt_error *err)
{
    bool blames_time = refusal.code == SHUNT_CODE_OUT_OF_TTL || refusal.code == SHUNT_CODE_SEMANTIC;
    bool by_rows = blames_time && entry->rows > 1;
    bool by_columns = refusal.code != SHUNT_CODE_OUT_OF_TTL && entry->names.count > 1;
    if (by_rows || by_columns) {
        shunt_entry parts[2];
        if (by_rows ? !split_rows(entry, arena, parts)
                    : !split_columns(*entry, 0, entry->names.count / 2, arena, parts)) {
            return shunt_fail_memory(err);
        }
        shunt_status status = send_all(courier, &parts[0], 1, arena, err);
        return status == SHUNT_OK ? send_all(courier, &parts[1], 1, arena, err) : status;
    }
    refusal.message.len = SHUNT_MIN(refusal.message.len, MAX_REASON_BYTES);
    /* Untyped text is refused for its value, which says nothing about the next. */
    if (!blames_time && entry->form != SHUNT_FORM_LOOSE_ROW && open_first_row(courier, entry)) {
        learn(courier, series_key(courier, 0), (lesson){.refusal = refusal});
    }
    return shunt_rejects_add(courier->rejects, entry, &refusal, err);
}

/* The entries are of one kind. */
static shunt_status send_run(shunt_courier *courier, shunt_entry *entries, size_t count, shunt_arena *arena,
                             shunt_error *err)
{
    shunt_reply_status answer;
    shunt_status status = shunt_session_insert(&courier->session, entries, count, &answer, err);
    if (status == SHUNT_OK && answer.code == SHUNT_CODE_ALIGNMENT && count == 1) {
        entries->aligned = !entries->aligned;
        learn(courier, entries->device, (lesson){.aligned = entries->aligned});
        status = shunt_session_insert(&courier->session, entries, count, &answer, err);
    }
    if (status != SHUNT_OK || answer.code == SHUNT_CODE_OK) {
        return status;
    }
    status = shunt_courier_judge(courier, &answer, err);
    if (status != SHUNT_OK || count == 1) {
        return status == SHUNT_OK ? narrow(courier, entries, answer, arena, err) : status;
    }
    status = send_all(courier, entries, count / 2, arena, err);
    return status == SHUNT_OK ? send_all(courier, entries + count / 2, count - count / 2, arena, err) : status;
}

static shunt_status send_all(shunt_courier *courier, shunt_entry *entries, size_t count, shunt_arena *arena,
                             shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    size_t kept = 0;
    for (size_t i = 0; i < count && status == SHUNT_OK; i++) {
        status = courier->lessons.count > 0 ? apply_lessons(courier, &entries[i], arena, err) : SHUNT_OK;
        if (entries[i].points > 0) {
            entries[kept++] = entries[i];
        }
    }
    if (status == SHUNT_OK && !shunt_entries_group(entries, kept, arena)) {
        return shunt_fail_memory(err);
    }
    for (size_t start = 0, end = 0; start < kept && status == SHUNT_OK; start = end) {
        while (end < kept && shunt_entry_kind(&entries[end]) == shunt_entry_kind(&entries[start])) {
            end++;
        }
        status = send_run(courier, entries + start, end - start, arena, err);
    }
    return status;
}

shunt_status shunt_courier_send(shunt_courier *courier, shunt_entry *entries, size_t count, shunt_arena *arena,
                                shunt_error *err)
{
    if (courier->lessons.count > 0 &&
        (shunt_clock_steady_ms() >= courier->forget_ms || courier->resends != courier->rejects->resends)) {
        forget(courier);
    }
    courier->resends = courier->rejects->resends;
    return send_all(courier, entries, count, arena, err);
}
