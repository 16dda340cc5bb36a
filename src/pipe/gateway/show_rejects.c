#include "pipe/gateway/show_rejects.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/json/writer.h"
#include "pipe/gateway/status.h"
#include "pipe/sinks/row_json.h"

#define TEXT SHUNT_TYPE_TEXT

enum { SHOWN_BYTES = 1024 };

static const shunt_result_column list_columns[] = {
    {"Device", TEXT}, {"RowTime", TEXT}, {"Values", TEXT}, {"Code", SHUNT_TYPE_INT32}, {"Reason", TEXT}};
static const shunt_result_column summary_columns[] = {{"Series", TEXT},   {"Points", TEXT},  {"FirstTime", TEXT},
                                                      {"LastTime", TEXT}, {"Retried", TEXT}, {"Code", SHUNT_TYPE_INT32},
                                                      {"Reason", TEXT}};

typedef struct listed_cause {
    shunt_str series;
    shunt_cause cause;
} listed_cause;

typedef struct listing {
    const shunt_pattern *pattern;
    shunt_result *result;
    size_t rows;
    uint64_t start; /* of the first record that may hold a match */
    listed_cause *causes;
    size_t cause_count, cause_capacity;
    shunt_arena arena;
    shunt_row_printer printer;
    shunt_buf line;
} listing;

static void note_series(void *context, const shunt_rejected_series *series)
{
    listing *list = context;
    if (series->path.len > 0 && !shunt_matching_takes(list->pattern, series->device, series->name)) {
        return;
    }
    list->start = SHUNT_MIN(list->start, series->position);
    for (const shunt_cause *cause = series->causes; cause != NULL && list->result->columns == summary_columns;
         cause = cause->next) {
        if (cause->reason.code != SHUNT_CODE_OK && cause->points > cause->erased) {
            listed_cause one = {
                shunt_arena_copy(&list->arena, series->path.len > 0 ? series->path : SHUNT_STR("(other series)")),
                *cause};
            one.cause.reason.message = shunt_arena_copy(&list->arena, cause->reason.message);
            one.cause.points -= cause->erased;
            list->result->failed |= one.series.ptr == NULL || one.cause.reason.message.ptr == NULL ||
                                    !SHUNT_RESERVE(list->causes, list->cause_capacity, list->cause_count + 1);
            if (!list->result->failed) {
                list->causes[list->cause_count++] = one;
            }
        }
    }
}

static int compare_causes(const void *a, const void *b)
{
    const listed_cause *left = a, *right = b;
    return left->cause.points != right->cause.points ? SHUNT_ORDER(right->cause.points, left->cause.points)
                                                     : shunt_str_compare_java(left->series, right->series);
}

static void add_time(shunt_result *result, int64_t time, bool has_time)
{
    if (has_time) {
        shunt_result_addf(result, "%" PRId64, time);
    } else {
        shunt_result_add(result, SHUNT_STR(""));
    }
}

static void add_summary(listing *list, shunt_buf *message)
{
    if (list->cause_count > 0) {
        qsort(list->causes, list->cause_count, sizeof *list->causes, compare_causes);
    }
    for (size_t i = 0; i < SHUNT_MIN(list->cause_count, SHUNT_MAX_LISTED_REJECTS); i++) {
        const shunt_cause *cause = &list->causes[i].cause;
        shunt_result_add(list->result, list->causes[i].series);
        shunt_result_addf(list->result, "%" PRIu64, cause->points);
        add_time(list->result, cause->times.first, cause->times.first <= cause->times.last);
        add_time(list->result, cause->times.last, cause->times.first <= cause->times.last);
        shunt_result_add(list->result, shunt_str_of(cause->reason.may_pass ? "yes" : "no"));
        shunt_result_addf(list->result, "%d", cause->reason.code);
        shunt_result_add(list->result, cause->reason.message);
    }
    if (list->cause_count > SHUNT_MAX_LISTED_REJECTS) {
        shunt_buf_printf(message, "These are the largest %d of %zu. Narrow them down with MATCHING.",
                         SHUNT_MAX_LISTED_REJECTS, list->cause_count);
    }
}

static void add_row(listing *list, const shunt_item *reject, int64_t time, shunt_str what)
{
    shunt_result_add(list->result, reject->entry.device);
    add_time(list->result, time, reject->kind == SHUNT_ITEM_POINTS);
    shunt_result_add(list->result, (shunt_str){what.ptr, SHUNT_MIN(what.len, SHOWN_BYTES)});
    shunt_result_addf(list->result, "%d", reject->reason.code);
    shunt_result_add(list->result, reject->reason.message);
    list->rows++;
}

static bool list_reject(void *context, const shunt_item *reject)
{
    listing *list = context;
    if (reject->reason.code == SHUNT_CODE_OK ||
        !shunt_matching_takes(list->pattern, reject->entry.device, shunt_reject_name(reject))) {
        return true;
    }
    if (reject->kind == SHUNT_ITEM_STATEMENT) {
        add_row(list, reject, 0, reject->text);
    } else {
        list->result->failed |= !shunt_row_printer_open(&list->printer, &reject->entry);
    }
    while (reject->kind == SHUNT_ITEM_POINTS && !list->result->failed && list->rows < SHUNT_MAX_LISTED_REJECTS &&
           shunt_rows_next(&list->printer.rows)) {
        shunt_buf_clear(&list->line);
        if (shunt_row_print(&list->printer, &list->line) && !list->line.failed) {
            add_row(list, reject, list->printer.rows.time,
                    shunt_str_of(shunt_buf_str(&list->line).ptr + list->printer.values_at));
        }
        list->result->failed |= list->line.failed;
    }
    return list->rows < SHUNT_MAX_LISTED_REJECTS && !list->result->failed;
}

shunt_code shunt_gateway_show_rejects(shunt_gateway *gateway, const shunt_statement *statement, shunt_outcome *outcome,
                                      shunt_error *err)
{
    const shunt_pipe *pipe = shunt_pipe_set_find(gateway->pipes, statement->name, &(size_t){0});
    if (pipe == NULL) {
        return shunt_refuse(err, SHUNT_CODE_NO_SUCH_PIPE, "there is no pipe %s; see SHOW PIPES", statement->name.ptr);
    }
    shunt_pattern *pattern = NULL;
    if (statement->matching.ptr != NULL && shunt_matching_parse(statement->matching, &pattern, err) != SHUNT_OK) {
        shunt_pattern_free(pattern);
        return SHUNT_CODE_PIPE;
    }
    listing list = {pattern, &outcome->result, .start = UINT64_MAX, .printer.keeps_untyped = true};
    list.result->columns = statement->summary ? summary_columns : list_columns;
    list.result->column_count = statement->summary ? SHUNT_COUNT(summary_columns) : SHUNT_COUNT(list_columns);
    shunt_rejects_survey(pipe->rejects, note_series, &list);
    shunt_stretch unread = shunt_rejects_get_stats(pipe->rejects).held;
    unread.start = SHUNT_MAX(unread.start, list.start);
    shunt_code code = SHUNT_CODE_OK;
    if (statement->summary) {
        add_summary(&list, &outcome->message);
    } else if (shunt_rejects_read(pipe->rejects, &unread, SHUNT_MAX_SEARCHED_REJECT_BYTES, list_reject, &list, err) !=
               SHUNT_OK) {
        code = SHUNT_CODE_FAILED;
    } else if (unread.start < unread.end) {
        shunt_buf_printf(&outcome->message, "These are the first %zu. GET /api/rejects/%s gives them all.", list.rows,
                         statement->name.ptr);
    }
    shunt_pattern_free(pattern);
    free(list.causes);
    shunt_arena_fini(&list.arena);
    shunt_row_printer_fini(&list.printer);
    shunt_buf_fini(&list.line);
    return code;
}

/* All of them, as lines of JSON */

typedef struct export_state {
    shunt_gateway *gateway;
    shunt_stretch unread;
    shunt_row_printer printer;
    shunt_buf *out;
    char name[SHUNT_MAX_PIPE_NAME_BYTES + 1];
} export_state;

static void end_line(shunt_buf *out, const shunt_reason *reason)
{
    shunt_json_number(out, "code", reason->code);
    shunt_json_key(out, "reason");
    shunt_buf_json_string(out, reason->message);
    shunt_buf_puts(out, "}\n");
}

static bool export_reject(void *context, const shunt_item *reject)
{
    export_state *state = context;
    shunt_buf *out = state->out;
    if (reject->reason.code != SHUNT_CODE_OK && reject->kind == SHUNT_ITEM_STATEMENT) {
        shunt_buf_puts(out, "{\"device\":");
        shunt_buf_json_string(out, reject->entry.device);
        shunt_json_key(out, "statement");
        shunt_buf_json_string(out, reject->text);
        end_line(out, &reject->reason);
    } else if (reject->reason.code != SHUNT_CODE_OK) {
        out->failed |= !shunt_row_printer_open(&state->printer, &reject->entry);
        while (!out->failed && shunt_rows_next(&state->printer.rows)) {
            const char *type = shunt_type_name(state->printer.rows.cells[0].value.type);
            if (shunt_row_print(&state->printer, out)) {
                shunt_buf_printf(out, ",\"types\":[\"%s\"]", type != NULL ? type : "UNTYPED");
                shunt_json_bool(out, "aligned", reject->entry.aligned);
                end_line(out, &reject->reason);
            }
        }
    }
    return !out->failed;
}

/* Rejects that the pipe looks at meanwhile move to the end of their log, so the stream then follows them. It may repeat
 * some, but misses none. */
static bool export_piece(void *context, shunt_buf *out)
{
    export_state *state = context;
    const shunt_pipe *pipe = shunt_pipe_set_find(state->gateway->pipes, shunt_str_of(state->name), &(size_t){0});
    shunt_stretch held = pipe != NULL ? shunt_rejects_get_stats(pipe->rejects).held : (shunt_stretch){0};
    state->unread = held.start > state->unread.start ? held : state->unread;
    state->out = out;
    out->failed |= held.end < state->unread.end ||
                   (pipe != NULL && shunt_rejects_read(pipe->rejects, &state->unread, SHUNT_HTTP_PIECE_BYTES,
                                                       export_reject, state, &(shunt_error){0}) != SHUNT_OK);
    return !out->failed && state->unread.start < state->unread.end;
}

static void free_export(void *state)
{
    shunt_row_printer_fini(&((export_state *)state)->printer);
    free(state);
}

static void serve_rejects(shunt_http_request *request, void *context)
{
    shunt_gateway *gateway = context;
    if (shunt_gateway_admit_user(gateway, request, SHUNT_NEED_CONTROL) == NULL) {
        return;
    }
    const shunt_pipe *pipe =
        shunt_pipe_set_find(gateway->pipes, shunt_str_of(shunt_http_path_part(request, 0)), &(size_t){0});
    export_state *state = pipe != NULL ? malloc(sizeof *state) : NULL;
    if (state == NULL) {
        shunt_http_reply_error(request, pipe == NULL ? 404 : 500,
                               pipe == NULL ? "there is no such pipe; see SHOW PIPES" : "out of memory");
        return;
    }
    *state = (export_state){gateway, shunt_rejects_get_stats(pipe->rejects).held, .printer.keeps_untyped = true};
    memcpy(state->name, pipe->definition.name.ptr, SHUNT_MIN(pipe->definition.name.len, SHUNT_MAX_PIPE_NAME_BYTES));
    shunt_http_reply_stream(request, "application/x-ndjson", (shunt_http_stream){export_piece, free_export, state});
}

const shunt_http_route shunt_gateway_rejects_routes[] = {{"GET", "/api/rejects/{pipe}", serve_rejects, true}, {0}};
