#include "routing/daemon/console_segments.h"

#include "common/json/writer.h"
#include "routing/advice/advice.h"
#include "routing/daemon/console_page.h"
#include "routing/report/advice_answer.h"

/* A list that has ceased to exist, as that of a cause which was mended, is empty. */
typedef struct listing {
    shunt_call *call;
    const char *list, *of; /* the parameters; `of` names a server, a pruner, a partition or the like */
    const shunt_table *table;
    shunt_id_list segments; /* in the advice */
    size_t capacity;
    shunt_error *err;
} listing;

static const char *parameter(const shunt_call *call, const char *name)
{
    const char *text = shunt_http_query(call->request, name);
    return text != NULL ? text : "";
}

static bool wants(const listing *l, const char *list)
{
    return strcmp(l->list, list) == 0;
}

static void take(listing *l, shunt_id_list segments)
{
    shunt_advice_append(l->call->advice, &l->segments, &l->capacity, segments);
}

/* Lists of a query */

/* Takes the segments of `among` that are not in `but`. NULL for `among` is every segment that a query can read. */
static void take_difference(listing *l, const shunt_id_list *among, shunt_id_list but)
{
    const shunt_view *view = &l->table->views[0];
    uint32_t limit = shunt_column_limit(l->table->segments);
    bool *left_out = shunt_advice_scratch(l->call->advice, limit, sizeof *left_out);
    for (size_t i = 0; left_out != NULL && i < but.count; i++) {
        left_out[but.ids[i]] = true;
    }
    for (size_t i = 0; left_out != NULL && i < (among != NULL ? among->count : limit); i++) {
        uint32_t id = among != NULL ? among->ids[i] : (uint32_t)i;
        if (!left_out[id] && shunt_column_u32(view->cells, id) != 0) {
            take(l, (shunt_id_list){&id, 1});
        }
    }
}

/* Without `of`, it takes them for all the pruners. */
static void take_from_pruners(listing *l, const shunt_query_explanation *part)
{
    const shunt_id_list *before = NULL;
    for (const shunt_pruner_explanation *pruner = part->pruners; pruner != NULL; pruner = pruner->next) {
        const shunt_id_list *after = pruner->removed > 0 ? &pruner->kept : before;
        bool chosen = l->of[0] == '\0' || strcmp(l->of, pruner->kind) == 0;
        if (chosen && wants(l, "pruned") && pruner->removed > 0) {
            take_difference(l, before, pruner->kept);
        } else if (chosen && wants(l, "left")) {
            take_difference(l, after, (shunt_id_list){0});
        } else if (chosen && wants(l, "unjudged")) {
            take(l, pruner->unjudged);
        }
        before = after;
    }
}

static void take_from_part(listing *l, const shunt_query_explanation *part)
{
    l->table = part->table;
    if (part->skipped != NULL) {
        return;
    }
    for (const shunt_server_share *share = part->servers; share != NULL; share = share->next) {
        if (l->of[0] == '\0' || strcmp(l->of, shunt_snapshot_server_name(l->call->snapshot, share->server)) == 0) {
            size_t optional = wants(l, "reached") || wants(l, "optional") ? share->optional_segments : 0;
            size_t required = wants(l, "reached") || wants(l, "required") ? share->segments : 0;
            take(l, (shunt_id_list){share->sent.ids + share->segments - required, required + optional});
        }
    }
    if (wants(l, "missed")) {
        take(l, part->unavailable);
    }
    if (part->loss != NULL && (wants(l, "leftOut") || wants(l, "cut"))) {
        take(l, wants(l, "cut") ? part->loss->cut : part->loss->left_out);
    }
    take_from_pruners(l, part);
}

static shunt_status explain_query(shunt_call *call, shunt_explanations *out, shunt_error *err)
{
    shunt_explain_request request = {.sql = shunt_call_sql(call), .evidence = call->answer.evidence};
    if (shunt_call_route_options(call, &request.options, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_explain(call->advice, call->snapshot, &request, out, err);
}

/* A query may read a table more than once, so the parameter "part" counts the readings of that table. */
static shunt_status list_of_query(listing *l)
{
    shunt_explanations found = {0};
    int64_t reading = 0;
    if (shunt_call_number(l->call, "part", INT32_MAX, &reading, l->err) != SHUNT_OK ||
        explain_query(l->call, &found, l->err) != SHUNT_OK) {
        return l->err->status;
    }
    for (const shunt_query_explanation *part = found.query; part != NULL; part = part->next) {
        if (part->table == l->table && reading-- == 0) {
            take_from_part(l, part);
        }
    }
    return SHUNT_OK;
}

static void add_preview(shunt_call *call, const shunt_query_explanation *part, const char *list)
{
    listing l = {.call = call, .list = list, .of = ""};
    take_from_part(&l, part);
    shunt_answer_segment_list(&call->answer, list, part->table, l.segments, SHUNT_PREVIEWED_SEGMENTS);
}

shunt_status shunt_console_describe_query(shunt_call *call, shunt_error *err)
{
    shunt_buf *out = &call->answer.text;
    shunt_explanations found = {0};
    if (explain_query(call, &found, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_buf_putc(out, '{');
    shunt_answer_explanations(&call->answer, &found, SHUNT_PREVIEWED_SEGMENTS);
    shunt_json_raw(out, "previews", "[");
    for (const shunt_query_explanation *part = found.query; part != NULL; part = part->next) {
        shunt_json_raw(out, NULL, "{");
        add_preview(call, part, "reached");
        add_preview(call, part, "pruned");
        shunt_buf_putc(out, '}');
    }
    shunt_buf_puts(out, "]}");
    return shunt_advice_finish(call->advice, SHUNT_OK, err);
}

/* Lists of a table */

static shunt_status list_of_problem(listing *l)
{
    shunt_call *call = l->call;
    const shunt_table_health *health;
    if (shunt_check_health(call->advice, call->snapshot, l->table, call->answer.evidence, &health, l->err) !=
        SHUNT_OK) {
        return l->err->status;
    }
    for (const shunt_problem *problem = health->problems; problem != NULL; problem = problem->next) {
        if (strcmp(problem->kind, l->of) == 0) {
            take(l, problem->segments);
        }
    }
    return SHUNT_OK;
}

/* Causes change places as they grow. So one goes by its server, or by one of its segments if those are stuck. */
static bool is_cause(const listing *l, const shunt_cause *cause)
{
    if (strcmp(cause->kind, "segment-stuck") != 0) {
        return strcmp(shunt_snapshot_server_name(l->call->snapshot, cause->servers.ids[0]), l->of) == 0;
    }
    bool found = false;
    for (size_t i = 0; !found && i < cause->segments.count; i++) {
        found = strcmp(shunt_table_segment_name(l->table, cause->segments.ids[i]), l->of) == 0;
    }
    return found;
}

static shunt_status list_of_explanation(listing *l)
{
    const shunt_table_explanation *why;
    if (shunt_explain_table(l->call->advice, l->call->snapshot, l->table, &why, l->err) != SHUNT_OK) {
        return l->err->status;
    }
    if (wants(l, "waiting") && why->boundary != NULL && why->boundary->table == l->table) {
        take(l, why->boundary->waiting);
    }
    for (const shunt_cause *cause = why->causes; cause != NULL && !wants(l, "waiting"); cause = cause->next) {
        if (is_cause(l, cause)) {
            take(l, wants(l, "lost") ? cause->unavailable_segments : cause->segments);
        }
    }
    return SHUNT_OK;
}

static shunt_status list_of_partition(listing *l)
{
    int64_t id = SHUNT_PARTITION_INVALID;
    shunt_partition *partition;
    if (shunt_call_number(l->call, "of", INT32_MAX, &id, l->err) != SHUNT_OK ||
        shunt_partition_new(l->call->snapshot, l->table, (uint32_t)id, &partition, l->err) != SHUNT_OK) {
        return l->err->status;
    }
    take(l, partition->segments);
    shunt_partition_free(partition);
    return SHUNT_OK;
}

static shunt_status list_of_table(listing *l)
{
    if (l->table->config != NULL) {
        take_difference(l, NULL, (shunt_id_list){0});
    }
    return SHUNT_OK;
}

/* Lists of a drain check */

static shunt_status read_drain_options(listing *l, shunt_drain_options *out)
{
    shunt_call *call = l->call;
    size_t count = 0;
    while (shunt_http_query_at(call->request, "server", count) != NULL) {
        count++;
    }
    const char **servers = shunt_advice_alloc(call->advice, count, sizeof *servers);
    if (servers == NULL) {
        return shunt_fail_memory(l->err);
    }
    for (size_t i = 0; i < count; i++) {
        servers[i] = shunt_http_query_at(call->request, "server", i);
    }
    int64_t min_replicas = 0;
    shunt_status status = shunt_call_number(call, "minReplicas", INT32_MAX, &min_replicas, l->err);
    *out = (shunt_drain_options){.size = sizeof *out,
                                 .servers = servers,
                                 .server_count = count,
                                 .tables = &l->table->name,
                                 .table_count = 1,
                                 .min_replicas = (uint32_t)min_replicas,
                                 .ignore_single_replica = strcmp(parameter(call, "ignoreSingleReplica"), "true") == 0,
                                 .evidence = call->answer.evidence};
    return status;
}

static shunt_status list_of_drain(listing *l)
{
    shunt_drain_options options;
    const shunt_drain_result *result;
    if (read_drain_options(l, &options) != SHUNT_OK ||
        shunt_check_drain(l->call->advice, l->call->snapshot, &options, &result, l->err) != SHUNT_OK) {
        return l->err->status;
    }
    const shunt_table_loss *loss = result->tables;
    if (loss != NULL) {
        take(l, wants(l, "unavailable")    ? loss->unavailable
                : wants(l, "belowMinimum") ? loss->below_minimum
                : wants(l, "notCaughtUp")  ? loss->not_caught_up
                                           : loss->without_redundancy);
    }
    return SHUNT_OK;
}

/* Any list */

static shunt_status find_list(listing *l)
{
    static const struct {
        const char *name;
        shunt_status (*find)(listing *l);
    } lists[] = {
        {"all", list_of_table},
        {"problem", list_of_problem},
        {"partition", list_of_partition},
        {"lost", list_of_explanation},
        {"unloaded", list_of_explanation},
        {"waiting", list_of_explanation},
        {"reached", list_of_query},
        {"required", list_of_query},
        {"optional", list_of_query},
        {"missed", list_of_query},
        {"pruned", list_of_query},
        {"left", list_of_query},
        {"unjudged", list_of_query},
        {"leftOut", list_of_query},
        {"cut", list_of_query},
        {"unavailable", list_of_drain},
        {"belowMinimum", list_of_drain},
        {"notCaughtUp", list_of_drain},
        {"withoutRedundancy", list_of_drain},
    };
    for (size_t i = 0; i < SHUNT_COUNT(lists); i++) {
        if (wants(l, lists[i].name)) {
            return lists[i].find(l);
        }
    }
    return shunt_fail(l->err, SHUNT_ERR_INVALID, "there is no list of segments called '%.50s'", l->list);
}

shunt_status shunt_console_list_segments(shunt_call *call, shunt_error *err)
{
    listing l = {.call = call, .list = parameter(call, "list"), .of = parameter(call, "of"), .err = err};
    if (shunt_snapshot_find_table(call->snapshot, parameter(call, "table"), &l.table, err) != SHUNT_OK ||
        shunt_advice_finish(call->advice, find_list(&l), err) != SHUNT_OK) {
        return err->status;
    }
    const char *search = shunt_http_query(call->request, "search");
    uint32_t *ids = (uint32_t *)l.segments.ids;
    size_t matched = 0;
    for (size_t i = 0; i < l.segments.count; i++) {
        ids[matched] = ids[i];
        matched += shunt_console_matches(shunt_table_segment_name(l.table, ids[i]), search);
    }
    shunt_list_page page;
    shunt_buf_putc(&call->answer.text, '{');
    if (shunt_console_page(call, "page", matched, SHUNT_SHOWN_SEGMENTS, &page, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_id_list shown = {0};
    if (matched > 0) {
        shunt_sort_by_name(l.table->names, ids, matched);
        shown = (shunt_id_list){ids + page.from, page.to - page.from};
    }
    shunt_json_number(&call->answer.text, "count", (int64_t)l.segments.count);
    shunt_json_key(&call->answer.text, "names");
    shunt_answer_segments(&call->answer, l.table, shown);
    shunt_buf_putc(&call->answer.text, '}');
    return SHUNT_OK;
}
