#include "routing/advice/doctor/exam.h"

#include <stdlib.h>

enum { NAMED_TABLES = 3 };

shunt_finding *shunt_exam_add(shunt_exam *exam, shunt_finding_kind kind, const char *subject)
{
    shunt_findings *all = exam->findings;
    shunt_finding *finding = shunt_advice_alloc(exam->advice, 1, sizeof *finding);
    shunt_finding **items =
        shunt_arena_extend(&exam->advice->answers, all->items, all->count, &all->capacity, sizeof *items);
    exam->advice->failed |= items == NULL;
    if (finding != NULL && items != NULL) {
        all->items = items;
        all->items[all->count++] = finding;
    } else {
        finding = &exam->spare;
    }
    *finding = (shunt_finding){kind, shunt_usual_severity(kind), subject, .text = shunt_advice_said(exam->advice)};
    return finding;
}

shunt_finding *shunt_exam_add_for_tables(shunt_exam *exam, shunt_finding_kind kind, shunt_table_list tables)
{
    shunt_finding *finding = shunt_exam_add(exam, kind, NULL);
    shunt_exam_say_tables(exam, tables);
    finding->subject = shunt_advice_said(exam->advice);
    finding->tables = tables;
    return finding;
}

shunt_finding *shunt_exam_add_for_table(shunt_exam *exam, shunt_finding_kind kind, const shunt_table *table)
{
    shunt_table_list one = {0};
    shunt_exam_list_table(exam, &one, table);
    return shunt_exam_add_for_tables(exam, kind, one);
}

shunt_finding *shunt_exam_add_for_instance(shunt_exam *exam, shunt_finding_kind kind, uint32_t instance,
                                           shunt_table_list tables)
{
    shunt_finding *finding = shunt_exam_add(exam, kind, shunt_server_name(exam->state, instance));
    finding->instance = instance;
    finding->tables = tables;
    return finding;
}

void shunt_exam_list_table(shunt_exam *exam, shunt_table_list *list, const shunt_table *table)
{
    if (list->count > 0 && list->items[list->count - 1] == table) {
        return;
    }
    const shunt_table **items =
        shunt_arena_extend(&exam->advice->answers, list->items, list->count, &list->capacity, sizeof *items);
    exam->advice->failed |= items == NULL;
    if (items != NULL) {
        list->items = items;
        list->items[list->count++] = table;
    }
}

void shunt_exam_say_tables(shunt_exam *exam, shunt_table_list tables)
{
    size_t shown = SHUNT_MIN(tables.count, NAMED_TABLES);
    for (size_t i = 0; i < shown; i++) {
        const char *before = i + 1 == tables.count ? " and " : ", ";
        shunt_advice_say(exam->advice, "%s%s", i > 0 ? before : "", tables.items[i]->name);
    }
    if (shown < tables.count) {
        shunt_advice_say(exam->advice, " and ");
        shunt_advice_say_count(exam->advice, tables.count - shown, "more table");
    }
}

void shunt_exam_say_bytes(shunt_exam *exam, uint64_t bytes)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB", "PB"};
    if (bytes < 1000) {
        shunt_advice_say_count(exam->advice, bytes, "byte");
        return;
    }
    size_t unit = 0;
    uint64_t tenths = bytes / 100;
    for (; tenths >= 10000 && unit + 1 < SHUNT_COUNT(units); unit++) {
        tenths /= 1000;
    }
    shunt_advice_say(exam->advice, "%u.%u %s", (unsigned)(tenths / 10), (unsigned)(tenths % 10), units[unit]);
}

shunt_id_list shunt_exam_instances(shunt_exam *exam, const char *prefix)
{
    const shunt_state *state = exam->state;
    uint32_t *ids = shunt_advice_scratch(exam->advice, state->server_limit, sizeof *ids);
    size_t count = 0;
    for (uint32_t id = 1; ids != NULL && id < state->server_limit; id++) {
        shunt_str name = shunt_names_get(state->server_names, id);
        if (name.ptr != NULL && shunt_str_strip_prefix(&name, prefix)) {
            ids[count++] = id;
        }
    }
    shunt_sort_by_name(state->server_names, ids, count);
    return (shunt_id_list){ids, count};
}

const shunt_problem *shunt_find_problem(const shunt_table_health *health, const char *kind)
{
    const shunt_problem *problem = health->problems;
    while (problem != NULL && strcmp(problem->kind, kind) != 0) {
        problem = problem->next;
    }
    return problem;
}

static int compare_to_table(const void *name, const void *job)
{
    return strcmp(name, ((const struct shunt_rebalance *)job)->table);
}

const struct shunt_rebalance *shunt_find_rebalance(const shunt_state *state, const shunt_table *table)
{
    const shunt_rebalances *all = state->liveness.rebalances;
    return all != NULL ? bsearch(table->name, all->items, all->count, sizeof all->items[0], compare_to_table) : NULL;
}
