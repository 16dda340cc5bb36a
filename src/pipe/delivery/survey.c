#include "pipe/delivery/survey.h"

#include <stdlib.h>

#include "common/base/map.h"

enum { MAX_DEVICES = 1024 };

void shunt_survey_ask(shunt_survey *survey, const shunt_mismatch *conflict, int code)
{
    shunt_buf_clear(&survey->name);
    shunt_buf_append(&survey->name, conflict->name.ptr, conflict->name.len);
    survey->conflict = (shunt_mismatch){
        .name = shunt_buf_str(&survey->name), .registered = conflict->registered, .sent = conflict->sent};
    survey->code = code;
    survey->is_wanted = !survey->name.failed && !shunt_is_table_path(conflict->series);
}

static bool has_name(const shunt_entry *entry, shunt_str name)
{
    bool found = false;
    for (shunt_reader names = shunt_reader_over(entry->names.packed); names.left > 0 && !found;) {
        found = shunt_str_equal(shunt_reader_sized(&names), name);
    }
    return found;
}

shunt_sink_call shunt_survey_call(shunt_survey *survey, shunt_batch *const *batches, size_t count)
{
    shunt_map seen = {0};
    for (size_t i = 0; i < count; i++) {
        for (shunt_piece *piece = batches[i]->first; piece != NULL && seen.count < MAX_DEVICES; piece = piece->next) {
            if (piece->state == SHUNT_PIECE_PENDING && !shunt_is_table_path(piece->entry.device) &&
                has_name(&piece->entry, survey->conflict.name) && shunt_map_get(&seen, piece->entry.device) == NULL &&
                SHUNT_RESERVE(survey->devices, survey->capacity, seen.count + 1) &&
                shunt_map_put(&seen, piece->entry.device, piece)) {
                survey->devices[seen.count - 1] = piece->entry;
            }
        }
    }
    shunt_sink_call call = {.entries = survey->devices, .count = seen.count, .survey = &survey->conflict};
    shunt_map_fini(&seen);
    survey->is_wanted = false;
    return call;
}

void shunt_survey_fini(shunt_survey *survey)
{
    shunt_buf_fini(&survey->name);
    free(survey->devices);
}
