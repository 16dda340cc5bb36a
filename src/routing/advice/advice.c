#include "routing/advice/advice.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/calendar.h"
#include "common/base/number.h"

enum { NAMED_IN_TEXT = 3 };

shunt_status shunt_advice_new(shunt_advice **out, shunt_error *err)
{
    *out = calloc(1, sizeof **out);
    return *out != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

void shunt_advice_free(shunt_advice *advice)
{
    if (advice != NULL) {
        shunt_arena_fini(&advice->answers);
        shunt_arena_fini(&advice->scratch);
        shunt_buf_fini(&advice->text);
        shunt_ids_fini(&advice->ids);
        free(advice);
    }
}

void *shunt_advice_alloc(shunt_advice *advice, size_t count, size_t item_size)
{
    void *room = shunt_arena_alloc(&advice->answers, count, item_size);
    advice->failed |= room == NULL;
    return room;
}

void *shunt_advice_scratch(shunt_advice *advice, size_t count, size_t item_size)
{
    void *room = shunt_arena_alloc(&advice->scratch, count, item_size);
    advice->failed |= room == NULL;
    return room;
}

void shunt_advice_reset(shunt_advice *advice)
{
    shunt_arena_reset(&advice->answers);
}

shunt_status shunt_advice_finish(shunt_advice *advice, shunt_status status, shunt_error *err)
{
    bool failed = advice->failed;
    advice->failed = false;
    shunt_arena_reset(&advice->scratch);
    shunt_buf_clear(&advice->text);
    return failed ? shunt_fail_memory(err) : status;
}

size_t shunt_advice_shrink(shunt_advice *advice)
{
    shunt_arena_fini(&advice->scratch);
    shunt_buf_fini(&advice->text);
    shunt_ids_fini(&advice->ids);
    return shunt_arena_bytes(&advice->answers);
}

/* Words */

void shunt_advice_say(shunt_advice *advice, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    shunt_buf_vprintf(&advice->text, format, arguments);
    va_end(arguments);
}

const char *shunt_advice_said(shunt_advice *advice)
{
    const char *copy = shunt_arena_copy(&advice->answers, shunt_buf_str(&advice->text)).ptr;
    advice->failed |= copy == NULL || advice->text.failed;
    shunt_buf_clear(&advice->text);
    return copy != NULL ? copy : "";
}

const char *shunt_advice_text(shunt_advice *advice, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    shunt_buf_vprintf(&advice->text, format, arguments);
    va_end(arguments);
    return shunt_advice_said(advice);
}

void shunt_advice_say_count(shunt_advice *advice, uint64_t count, const char *noun)
{
    shunt_advice_say(advice, "%s %s%s", shunt_number_print_count(count, (char[32]){0}, 32), noun,
                     count == 1 ? "" : "s");
}

void shunt_advice_say_names(shunt_advice *advice, shunt_names names, shunt_id_list ids)
{
    size_t shown = SHUNT_MIN(ids.count, NAMED_IN_TEXT);
    for (size_t i = 0; i < shown; i++) {
        const char *before = i + 1 == ids.count ? " and " : ", ";
        shunt_advice_say(advice, "%s%s", i > 0 ? before : "", shunt_names_get(names, ids.ids[i]).ptr);
    }
    if (shown < ids.count) {
        shunt_advice_say(advice, " and %s more", shunt_number_print_count(ids.count - shown, (char[32]){0}, 32));
    }
}

void shunt_advice_say_time(shunt_advice *advice, int64_t epoch_ms)
{
    shunt_civil at = shunt_civil_from_ms(epoch_ms);
    shunt_advice_say(advice, "%04" PRId32 "-%02d-%02d %02d:%02d:%02d", at.year, at.month, at.day, at.hour, at.minute,
                     at.second);
    if (at.millisecond != 0) {
        shunt_advice_say(advice, ".%03d", at.millisecond);
    }
}

const char *shunt_replica_state_name(uint16_t state)
{
    static const char *const names[] = {[SHUNT_STATE_OFFLINE] = "OFFLINE",
                                        [SHUNT_STATE_ERROR] = "ERROR",
                                        [SHUNT_STATE_OTHER] = "OTHER",
                                        [SHUNT_STATE_ONLINE] = "ONLINE",
                                        [SHUNT_STATE_CONSUMING] = "CONSUMING"};
    return names[state];
}

const char *shunt_why_not_routable(const shunt_state *state, uint32_t server)
{
    static const char *const causes[] = {[SHUNT_NO_CONFIG] = "has no instance config",
                                         [SHUNT_ENABLED] = "is excluded by the failure detector",
                                         [SHUNT_NOT_A_SERVER] = "is not a server",
                                         [SHUNT_HELIX_DISABLED] = "is disabled in Helix",
                                         [SHUNT_SHUTTING_DOWN] = "is shutting down or starting (shutdownInProgress)",
                                         [SHUNT_QUERIES_DISABLED] = "has queriesDisabled set",
                                         [SHUNT_BAD_CONFIG] = "has an instance config that cannot be read"};
    const shunt_server *found = shunt_server_get(state->servers, server);
    return shunt_server_is_routable(found) ? NULL : causes[found->standing];
}

/* Lists */

void shunt_advice_append(shunt_advice *advice, shunt_id_list *list, size_t *capacity, shunt_id_list more)
{
    if (more.count == 0) {
        return;
    }
    uint32_t *ids = (uint32_t *)list->ids;
    if (list->count + more.count > *capacity) {
        size_t room = SHUNT_MAX(2 * *capacity, list->count + more.count);
        ids = shunt_advice_alloc(advice, room, sizeof *ids);
        if (ids == NULL) {
            return;
        }
        if (list->count > 0) {
            memcpy(ids, list->ids, list->count * sizeof *ids);
        }
        *capacity = room;
    }
    memcpy(ids + list->count, more.ids, more.count * sizeof *ids);
    *list = (shunt_id_list){ids, list->count + more.count};
}

static int compare_names(const void *a, const void *b, void *context)
{
    const shunt_names *names = context;
    return shunt_str_compare_java(shunt_names_get(*names, *(const uint32_t *)a),
                                  shunt_names_get(*names, *(const uint32_t *)b));
}

void shunt_sort_by_name(shunt_names names, uint32_t *ids, size_t count)
{
    if (count > 1) {
        qsort_r(ids, count, sizeof *ids, compare_names, &names);
    }
}

/* The view's tree holds each placement's segments together, with the pruned placements after all the others. */
static bool list_members(shunt_advice *advice, shunt_members *members)
{
    const shunt_view *view = members->view;
    uint32_t *starts = shunt_advice_scratch(advice, view->highest_placement + 1, sizeof *starts);
    uint32_t *segments = shunt_advice_scratch(advice, view->segments, sizeof *segments);
    shunt_ids list = {segments, 0, view->segments}; /* it has room, so it is never reallocated */
    if (starts == NULL || segments == NULL || !shunt_tree_list(view->by_cell, 0, view->segments, &list)) {
        advice->failed = true;
        return false;
    }
    uint32_t at = 0;
    for (int pruned = 0; at < view->segments; pruned++) {
        for (uint32_t id = 1; id <= view->highest_placement; id++) {
            const shunt_placement *placement = shunt_placement_get(view, id);
            if (placement->is_pruned == pruned) {
                starts[id] = at;
                at += placement->segments;
            }
        }
    }
    members->segments = segments;
    members->starts = starts;
    return true;
}

shunt_id_list shunt_members_of(shunt_advice *advice, shunt_members *members, uint32_t placement)
{
    if (members->starts == NULL && (advice->failed || !list_members(advice, members))) {
        return (shunt_id_list){0};
    }
    return (shunt_id_list){members->segments + members->starts[placement],
                           shunt_placement_get(members->view, placement)->segments};
}
