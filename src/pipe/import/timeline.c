/* The second reading of a sheet's rows, once their times can be read: whether they need a zone, how they pass through
 * the hour that comes twice, and whether two would overwrite each other at the target.
 *
 * A track whose times only rise or only fall has no repeats, which takes no memory to know. The rows of the others are
 * put in a table of bounded size, a share of them in each further reading. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/hash.h"
#include "common/terminal/terminal.h"
#include "pipe/import/steps.h"

enum { SIGHTINGS_PER_READING = 2 << 20, COLUMNS_PER_SIGHTING = 64 };

/* The columns, out of a block of 64, in which a track has values at a time. */
typedef struct sighting {
    uint64_t key, columns;
} sighting;

typedef struct timeline {
    uint64_t rows;
    bool may_repeat;
    sighting *table;
    size_t capacity;
    uint64_t reading, readings;
} timeline;

typedef shunt_status row_visitor(timeline *t, shunt_sheet *sheet, shunt_track *track, shunt_error *err);

static shunt_status visit_rows(timeline *t, shunt_sheet *sheet, row_visitor *visit, shunt_error *err)
{
    if (shunt_csv_rewind(&sheet->csv, err) != SHUNT_OK) {
        return err->status;
    }
    while (shunt_sheet_next(sheet, err) == SHUNT_OK) {
        if (sheet->csv.count == 0) {
            return SHUNT_OK;
        }
        shunt_progress_show("Checking times", shunt_csv_input_done(&sheet->csv.input), sheet->csv.input.size);
        shunt_track *track = NULL;
        shunt_status status =
            shunt_sheet_row_is_whole(sheet) ? shunt_sheet_track(sheet, &track, err) : SHUNT_ERR_INVALID;
        if (status != SHUNT_ERR_INVALID && (status != SHUNT_OK || visit(t, sheet, track, err) != SHUNT_OK)) {
            break;
        }
    }
    return err->status;
}

static bool pass_through_fold(shunt_sheet *sheet, shunt_track *track, shunt_moment moment)
{
    shunt_fold *fold = shunt_track_fold(track, moment);
    if (fold == NULL) {
        if ((fold = shunt_arena_alloc(&sheet->arena, 1, sizeof *fold)) == NULL) {
            return false;
        }
        *fold = (shunt_fold){.next = track->folds, .last = moment.earlier};
        track->folds = fold;
        return true;
    }
    for (int falls = 0; falls < 2; falls++) {
        if (falls ? moment.earlier >= fold->last : moment.earlier <= fold->last) {
            fold->steps[falls]++;
            fold->line[falls] = sheet->csv.line;
        }
    }
    fold->last = moment.earlier;
    return true;
}

static shunt_status follow(timeline *t, shunt_sheet *sheet, shunt_track *track, shunt_error *err)
{
    for (size_t i = 0; i < sheet->series_count && sheet->options.rival_zone != NULL; i++) {
        if (shunt_sheet_column_at(sheet, track, sheet->series[i])->type == SHUNT_TYPE_TIMESTAMP) {
            shunt_sheet_read_stamp(sheet, shunt_sheet_cell(sheet, sheet->series[i]), &(int64_t){0});
        }
    }
    shunt_moment moment;
    if (shunt_sheet_read_moment(sheet, shunt_sheet_time_text(sheet), &moment) != NULL) {
        return SHUNT_OK;
    }
    t->rows++;
    if (moment.earlier != moment.later) {
        return pass_through_fold(sheet, track, moment) ? SHUNT_OK : shunt_fail_memory(err);
    }
    track->rises |= track->started && moment.earlier > track->last;
    track->falls |= track->started && moment.earlier < track->last;
    t->may_repeat |= (track->started && moment.earlier == track->last) || (track->rises && track->falls);
    track->started = true;
    track->last = moment.earlier;
    return SHUNT_OK;
}

static shunt_status refuse_repeat(shunt_sheet *sheet, const shunt_sheet_column *column, shunt_error *err)
{
    shunt_str time = shunt_sheet_time_text(sheet);
    return shunt_fail(err, SHUNT_ERR_INVALID,
                      "line %" PRIu64 ": %.*s has a second value at the time %.*s, and IoTDB would keep only one. If a "
                      "spreadsheet dropped the seconds, use the original file; or give --keep-last",
                      sheet->csv.line, SHUNT_STR_ARG(column->title), SHUNT_STR_ARG(time));
}

static shunt_status look_for_repeat(timeline *t, shunt_sheet *sheet, shunt_track *track, shunt_error *err)
{
    int64_t time;
    if (shunt_sheet_read_time(sheet, track, &time) != NULL) {
        return SHUNT_OK;
    }
    for (size_t first = 0; first < sheet->series_count; first += COLUMNS_PER_SIGHTING) {
        uint64_t key = shunt_hash((uint64_t[]){(uintptr_t)track, (uint64_t)time, first}, 3 * sizeof key) | 1;
        if ((key >> 40) % t->readings != t->reading) {
            continue;
        }
        size_t slot = (size_t)(key >> 1) % t->capacity;
        while (t->table[slot].key != 0 && t->table[slot].key != key) {
            slot = (slot + 1) % t->capacity;
        }
        sighting *seen = &t->table[slot];
        seen->key = key;
        for (size_t i = first; i < SHUNT_MIN(first + COLUMNS_PER_SIGHTING, sheet->series_count); i++) {
            const shunt_sheet_column *column = shunt_sheet_column_at(sheet, track, sheet->series[i]);
            uint64_t bit = (uint64_t)(shunt_sheet_presence(sheet, column, sheet->series[i]) == SHUNT_CELL_VALUE)
                           << (i - first);
            if ((seen->columns & bit) != 0) {
                return refuse_repeat(sheet, column, err);
            }
            seen->columns |= bit;
        }
    }
    return SHUNT_OK;
}

static shunt_status look_for_repeats(timeline *t, shunt_sheet *sheet, shunt_error *err)
{
    uint64_t sightings = t->rows * ((sheet->series_count + COLUMNS_PER_SIGHTING - 1) / COLUMNS_PER_SIGHTING);
    t->readings = sightings / SIGHTINGS_PER_READING + 1;
    t->capacity = (size_t)(2 * sightings / t->readings + 1);
    for (; t->reading < t->readings; t->reading++) {
        if ((t->table = calloc(t->capacity, sizeof *t->table)) == NULL) {
            return shunt_fail_memory(err);
        }
        shunt_status status = visit_rows(t, sheet, look_for_repeat, err);
        free(t->table);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_sheet_trace(shunt_sheet *sheet, shunt_error *err)
{
    timeline t = {0};
    if (visit_rows(&t, sheet, follow, err) != SHUNT_OK) {
        return err->status;
    }
    if (sheet->doubtful_zone.line > 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "line %" PRIu64 ": %s has no offset, and this machine's zone is %s; give --time-zone local, "
                          "--time-zone UTC, or the zone that the file was written in",
                          sheet->doubtful_zone.line, sheet->doubtful_zone.text, sheet->options.rival_name);
    }
    return t.may_repeat && !sheet->options.allows_repeats ? look_for_repeats(&t, sheet, err) : SHUNT_OK;
}
