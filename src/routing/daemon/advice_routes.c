/* The routes that answer an operator's questions, as docs/routing/openapi.json describes them. */
#include <stdlib.h>

#include "common/base/array.h"
#include "common/base/nearest.h"
#include "routing/daemon/call_queue.h"
#include "routing/report/advice_answer.h"
#include "routing/source/source.h"

/* The values of a parameter that repeats. */
typedef struct values {
    const char **items;
    size_t count, capacity;
} values;

typedef struct question {
    shunt_call *call;
    int64_t limit;
    shunt_drain_options options;
    int32_t pool;
    values servers, tables, excluded;
    shunt_error *err;
} question;

static shunt_status read_values(question *q, const char *name, values *out)
{
    for (const char *value; (value = shunt_http_query_at(q->call->request, name, out->count)) != NULL;) {
        if (!SHUNT_RESERVE(out->items, out->capacity, out->count + 1)) {
            return shunt_fail_memory(q->err);
        }
        out->items[out->count++] = value;
    }
    return SHUNT_OK;
}

static shunt_status read_switch(question *q, const char *name, bool *out)
{
    const char *text = shunt_http_query(q->call->request, name);
    *out = text != NULL && strcmp(text, "true") == 0;
    if (text != NULL && !*out && strcmp(text, "false") != 0) {
        return shunt_fail(q->err, SHUNT_ERR_INVALID, "%s: expected true or false, found '%.50s'", name, text);
    }
    return SHUNT_OK;
}

/* A misspelt "server" or "minReplicas" would otherwise turn a no into a yes. */
static shunt_status check_parameters(question *q)
{
    static const char *const known[] = {
        "server",    "tag",   "pool",         "table", "minReplicas",     "ignoreSingleReplica",
        "ignoreNew", "limit", "excludeTable", "since", "sessionTimeoutMs"};
    const char *name;
    for (size_t at = 0; (name = shunt_http_query_name(q->call->request, at)) != NULL; at++) {
        shunt_nearest nearest = {.wanted = shunt_str_of(name)};
        for (size_t i = 0; i < SHUNT_COUNT(known); i++) {
            shunt_nearest_offer(&nearest, shunt_str_of(known[i]));
        }
        if (!shunt_str_equal(nearest.best, nearest.wanted)) {
            return shunt_fail(q->err, SHUNT_ERR_INVALID, "there is no parameter '%.50s'%s%.*s%s", name,
                              nearest.best.ptr != NULL ? "; did you mean '" : "", SHUNT_STR_ARG(nearest.best),
                              nearest.best.ptr != NULL ? "'?" : "");
        }
        bool repeats = strcmp(name, "server") == 0 || strcmp(name, "table") == 0 || strcmp(name, "excludeTable") == 0;
        if (!repeats && shunt_http_query_at(q->call->request, name, 1) != NULL) {
            return shunt_fail(q->err, SHUNT_ERR_INVALID, "%s: it may be given only once", name);
        }
    }
    return SHUNT_OK;
}

static shunt_status read_options(question *q)
{
    shunt_call *call = q->call;
    shunt_drain_options *options = &q->options;
    int64_t pool = -1;
    int64_t min_replicas = 0;
    bool ok = check_parameters(q) == SHUNT_OK && read_values(q, "server", &q->servers) == SHUNT_OK &&
              read_values(q, "table", &q->tables) == SHUNT_OK &&
              read_values(q, "excludeTable", &q->excluded) == SHUNT_OK &&
              shunt_call_number(call, "since", INT64_MAX, &options->waiting_since_ms, q->err) == SHUNT_OK &&
              shunt_call_number(call, "sessionTimeoutMs", INT32_MAX, &options->server_session_ms, q->err) == SHUNT_OK &&
              shunt_call_number(call, "pool", INT32_MAX, &pool, q->err) == SHUNT_OK &&
              shunt_call_number(call, "minReplicas", INT32_MAX, &min_replicas, q->err) == SHUNT_OK &&
              read_switch(q, "ignoreSingleReplica", &options->ignore_single_replica) == SHUNT_OK &&
              read_switch(q, "ignoreNew", &options->ignore_new) == SHUNT_OK;
    q->pool = (int32_t)pool;
    options->size = sizeof *options;
    options->servers = q->servers.items;
    options->server_count = q->servers.count;
    options->tag = shunt_http_query(call->request, "tag");
    options->pool = pool >= 0 ? &q->pool : NULL;
    options->tables = q->tables.items;
    options->table_count = q->tables.count;
    options->excluded_tables = q->excluded.items;
    options->excluded_table_count = q->excluded.count;
    options->evidence = call->answer.evidence;
    options->min_replicas = (uint32_t)min_replicas;
    if (call->view.stale) {
        options->stale_cause = call->view.cause;
    } else if (options->table_count == 0 && shunt_cluster_get_options(call->observer->cluster)->table_count > 0) {
        options->stale_cause = "the daemon was started with --table, and knows nothing of the other tables";
    }
    return ok ? SHUNT_OK : q->err->status;
}

static shunt_status open_answer(question *q)
{
    shunt_buf_puts(&q->call->answer.text, "{\"view\":");
    shunt_call_add_view(q->call);
    q->limit = INT64_MAX;
    return shunt_call_number(q->call, "limit", INT64_MAX, &q->limit, q->err);
}

static shunt_status close_answer(question *q)
{
    shunt_buf_putc(&q->call->answer.text, '}');
    free(q->servers.items);
    free(q->tables.items);
    free(q->excluded.items);
    return q->err->status;
}

static void add_catch_up(shunt_call *call, const shunt_catch_up *catch_up)
{
    shunt_answer_catch_up(&call->answer, catch_up, shunt_offsets_fault(call->observer->offsets, call->advice));
}

static shunt_status ask_explain(shunt_call *call, shunt_error *err)
{
    question q = {.call = call, .err = err};
    shunt_explain_request request = {.table = shunt_http_query(call->request, "table"),
                                     .segment = shunt_http_query(call->request, "segment"),
                                     .sql = shunt_call_sql(call),
                                     .evidence = call->answer.evidence,
                                     .site = call->observer->site};
    shunt_explanations found;
    if (open_answer(&q) == SHUNT_OK && shunt_call_route_options(call, &request.options, err) == SHUNT_OK &&
        shunt_explain(call->advice, call->snapshot, &request, &found, err) == SHUNT_OK) {
        shunt_answer_explanations(&call->answer, &found, (size_t)q.limit);
    }
    return close_answer(&q);
}

/* For a script that reads only the status, a no can be an error. */
static shunt_status fail_unless_safe(const shunt_drain_result *result, shunt_error *err)
{
    if (result->safe) {
        return SHUNT_OK;
    }
    if (result->stale_cause != NULL) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "Cannot tell, because the view is stale: %s",
                          result->stale_cause);
    }
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "Not safe, above all for %s; /api/v1/drain lists what would be lost",
                      shunt_table_name(result->tables->table));
}

static shunt_status answer_drain(shunt_call *call, bool must_be_safe, shunt_error *err)
{
    question q = {.call = call, .err = err};
    const shunt_drain_result *result;
    if (open_answer(&q) == SHUNT_OK && read_options(&q) == SHUNT_OK &&
        shunt_check_drain(call->advice, call->snapshot, &q.options, &result, err) == SHUNT_OK &&
        (!must_be_safe || fail_unless_safe(result, err) == SHUNT_OK)) {
        shunt_answer_drain(&call->answer, result, (size_t)q.limit);
        add_catch_up(call, result->catch_up);
    }
    return close_answer(&q);
}

static shunt_status ask_drain(shunt_call *call, shunt_error *err)
{
    return answer_drain(call, false, err);
}

static shunt_status ask_safe_drain(shunt_call *call, shunt_error *err)
{
    return answer_drain(call, true, err);
}

static shunt_status ask_return(shunt_call *call, shunt_error *err)
{
    question q = {.call = call, .err = err};
    const shunt_return_result *result;
    if (open_answer(&q) == SHUNT_OK && read_options(&q) == SHUNT_OK &&
        shunt_check_return(call->advice, call->snapshot, &q.options, &result, err) == SHUNT_OK) {
        shunt_answer_return(&call->answer, result);
        add_catch_up(call, result->catch_up);
    }
    return close_answer(&q);
}

static shunt_status ask_plan(shunt_call *call, shunt_error *err)
{
    question q = {.call = call, .err = err};
    const shunt_restart_plan *result;
    if (open_answer(&q) == SHUNT_OK && read_options(&q) == SHUNT_OK &&
        shunt_plan_restart(call->advice, call->snapshot, &q.options, &result, err) == SHUNT_OK) {
        shunt_answer_plan(&call->answer, result);
        add_catch_up(call, result->catch_up);
    }
    return close_answer(&q);
}

SHUNT_LONG_CALL_HANDLER(get_explain, ask_explain)
SHUNT_LONG_CALL_HANDLER(get_drain, ask_drain)
SHUNT_LONG_CALL_HANDLER(get_safe_drain, ask_safe_drain)
SHUNT_LONG_CALL_HANDLER(get_servers, ask_return)
SHUNT_LONG_CALL_HANDLER(get_plan, ask_plan)

const shunt_http_route shunt_advice_routes[] = {
    {"GET", "/api/v1/explain", get_explain, false},
    {"POST", "/api/v1/explain", get_explain, false},
    {"GET", "/api/v1/drain", get_drain, false},
    {"GET", "/api/v1/servers", get_servers, false},
    {"GET", "/api/v1/restart-plan", get_plan, false},
    {"GET", "/api/v1/drain/safe", get_safe_drain, false},
    {0},
};
