#include "routing/report/explanations.h"

#include "routing/advice/doctor/doctor.h"
#include "routing/advice/explain_segment.h"

static bool is_logical(const shunt_snapshot *snapshot, const shunt_explain_request *request)
{
    char stored[SHUNT_MAX_TABLE_NAME];
    const shunt_state *state = &snapshot->state;
    return shunt_qualify_table(request->table, request->options.database, stored, NULL) == SHUNT_OK &&
           shunt_family_get(state, shunt_state_find_family(state, shunt_str_of(stored), false))->logical != NULL;
}

static bool reads_any(const shunt_query_explanation *query, const shunt_tables *tables)
{
    while (query != NULL && query->table != tables->items[0] && query->table != tables->items[1]) {
        query = query->next;
    }
    return query != NULL;
}

static shunt_status explain_query(shunt_advice *advice, const shunt_snapshot *snapshot,
                                  const shunt_explain_request *request, const shunt_tables *tables,
                                  shunt_explanations *out, shunt_error *err)
{
    out->has_query = true;
    shunt_status status = shunt_explain_query(advice, snapshot, request->sql.ptr, request->sql.len, &request->options,
                                              request->segment, &out->query, err);
    if (status == SHUNT_OK && tables->count > 0 && !reads_any(out->query, tables)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the query does not read %.200s", request->table);
    }
    for (const shunt_query_explanation *part = out->query; status == SHUNT_OK && part != NULL; part = part->next) {
        if (part->segment_text != NULL && out->segment == NULL) {
            status = shunt_explain_segment(advice, snapshot, part->table, request->segment, &out->segment, err);
        }
    }
    return status;
}

static shunt_status explain_segment(shunt_advice *advice, const shunt_snapshot *snapshot, const shunt_tables *tables,
                                    const char *segment, shunt_explanations *out, shunt_error *err)
{
    for (size_t i = 0; i < tables->count; i++) {
        if (tables->count == 1 || shunt_find_segment(tables->items[i], segment) != 0) {
            return shunt_explain_segment(advice, snapshot, tables->items[i], segment, &out->segment, err);
        }
    }
    return shunt_fail_unknown_segment(tables->items, tables->count, segment, err);
}

static shunt_status find_cures(shunt_advice *advice, const shunt_snapshot *snapshot,
                               const shunt_explain_request *request, const shunt_tables *tables,
                               shunt_explanations *out, shunt_error *err)
{
    shunt_doctor_options options = {
        .site = request->site, .evidence = request->evidence, .tables = tables->items, .table_count = tables->count};
    if (out->segment != NULL) {
        options.tables = &out->segment->table;
        options.table_count = 1;
        options.segment = out->segment->segment;
    }
    return shunt_diagnose(advice, snapshot, &options, &out->findings, err);
}

shunt_status shunt_explain(shunt_advice *advice, const shunt_snapshot *snapshot, const shunt_explain_request *request,
                           shunt_explanations *out, shunt_error *err)
{
    *out = (shunt_explanations){0};
    bool has_query = request->sql.ptr != NULL;
    if (request->table == NULL && !has_query) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "name a table, or give a query");
    }
    shunt_tables tables = {0};
    shunt_status status = SHUNT_OK;
    if (request->table != NULL && !is_logical(snapshot, request)) {
        status = shunt_find_tables(snapshot, request->table, request->options.database, &tables, err);
    } else if (!has_query) {
        status = shunt_fail(err, SHUNT_ERR_INVALID, "%.200s is a logical table; name a physical one, or give a query",
                            request->table);
    }
    if (status != SHUNT_OK) {
        return status;
    }
    if (has_query) {
        return explain_query(advice, snapshot, request, &tables, out, err);
    }
    if (request->segment != NULL &&
        explain_segment(advice, snapshot, &tables, request->segment, out, err) != SHUNT_OK) {
        return err->status;
    }
    for (size_t i = 0; request->segment == NULL && i < tables.count; out->table_count = ++i) {
        if (shunt_explain_table(advice, snapshot, tables.items[i], &out->tables[i], err) != SHUNT_OK ||
            shunt_check_health(advice, snapshot, tables.items[i], request->evidence, &out->healths[i], err) !=
                SHUNT_OK) {
            return err->status;
        }
    }
    return find_cures(advice, snapshot, request, &tables, out, err);
}
