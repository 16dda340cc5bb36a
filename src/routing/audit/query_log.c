#include "routing/audit/query_log.h"

#include <stdlib.h>

#include "common/base/map.h"
#include "routing/audit/log_lines.h"
#include "routing/audit/sql_file.h"
#include "routing/limits.h"

typedef enum file_kind { UNDECIDED, BROKER_LOG, SQL_FILE } file_kind;

/* A query that has arrived. Its id and its SQL follow it. */
typedef struct waiting {
    struct waiting *older, *newer;
    shunt_logged_query query;
    shunt_str id;
    size_t size;
} waiting;

struct shunt_query_log {
    const shunt_zone *zone;
    uint64_t max_bytes;
    shunt_query_taker take;
    void *context;

    shunt_map by_id;
    waiting *oldest, *newest;
    size_t waiting_bytes;

    /* The present file. */
    const char *name;
    shunt_log_lines lines;
    uint64_t line;
    file_kind kind;
    shunt_buf held; /* its lines, while it is undecided */
    bool holds_sql, is_ending;
    shunt_sql_file sql_file;
    shunt_log_summary summary;
    shunt_buf scratch;

    /* The record whose SQL may go on in the next line. Its kind is SHUNT_RECORD_OTHER if there is none. */
    shunt_record_kind open_kind;
    shunt_logged_query open;
    shunt_buf id, database, model, sql;
    bool is_partial;
};

/* Queries that have arrived */

static void forget(shunt_query_log *log, waiting *w)
{
    *(w->older != NULL ? &w->older->newer : &log->oldest) = w->newer;
    *(w->newer != NULL ? &w->newer->older : &log->newest) = w->older;
    shunt_map_remove(&log->by_id, w->id);
    log->waiting_bytes -= w->size;
    free(w);
}

static shunt_status give_alone(shunt_query_log *log, waiting *w, shunt_error *err)
{
    shunt_status status = log->take(log->context, &w->query, err);
    forget(log, w);
    return status;
}

static shunt_status hold(shunt_query_log *log, shunt_str id, const shunt_logged_query *query, shunt_error *err)
{
    while (log->waiting_bytes > SHUNT_MAX_WAITING_SQL_BYTES) {
        shunt_status status = give_alone(log, log->oldest, err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    size_t size = sizeof(waiting) + id.len + query->sql.len;
    waiting *w = malloc(size);
    if (w == NULL) {
        return shunt_fail_memory(err);
    }
    char *text = (char *)(w + 1);
    *w = (waiting){.older = log->newest, .query = *query, .id = {memcpy(text, id.ptr, id.len), id.len}, .size = size};
    w->query.sql.ptr = memcpy(text + id.len, query->sql.ptr, query->sql.len);
    if (!shunt_map_put(&log->by_id, w->id, w)) {
        free(w);
        return shunt_fail_memory(err);
    }
    *(log->newest != NULL ? &log->newest->newer : &log->oldest) = w;
    log->newest = w;
    log->waiting_bytes += size;
    return SHUNT_OK;
}

/* Brokers of old releases all count from the same number, so an id alone does not make two records one query. */
static bool start_alike(shunt_str a, shunt_str b)
{
    a = shunt_str_trim(a);
    b = shunt_str_trim(b);
    return memcmp(a.ptr, b.ptr, SHUNT_MIN(a.len, b.len)) == 0;
}

static shunt_status close_record(shunt_query_log *log, shunt_error *err)
{
    shunt_record_kind kind = log->open_kind;
    log->open_kind = SHUNT_RECORD_OTHER;
    if (kind == SHUNT_RECORD_OTHER) {
        return SHUNT_OK;
    }
    shunt_logged_query *query = &log->open;
    shunt_str id = shunt_buf_str(&log->id);
    query->sql = shunt_buf_str(&log->sql);
    query->database = log->database.len > 0 ? shunt_buf_str(&log->database) : (shunt_str){0};
    if (log->id.failed || log->sql.failed || log->database.failed || log->model.failed) {
        return shunt_fail_memory(err);
    }
    waiting *earlier = shunt_map_get(&log->by_id, id);
    if (kind == SHUNT_RECORD_RECEIVED) {
        shunt_status status = earlier != NULL ? give_alone(log, earlier, err) : SHUNT_OK;
        return status != SHUNT_OK ? status : hold(log, id, query, err);
    }
    if (earlier == NULL || !start_alike(earlier->query.sql, query->sql)) {
        return log->take(log->context, query, err);
    }
    earlier->query.database = query->database;
    earlier->query.multi_stage = query->multi_stage;
    return give_alone(log, earlier, err);
}

/* A broker's log */

static void replace_text(shunt_buf *buf, shunt_str text)
{
    shunt_buf_clear(buf);
    if (text.len > 0) {
        shunt_buf_append(buf, text.ptr, text.len);
    }
}

static void open_record(shunt_query_log *log, const shunt_log_record *record, shunt_str line)
{
    log->summary.records++;
    log->open_kind = record->kind;
    log->open = (shunt_logged_query){.file = log->name,
                                     .line = log->line,
                                     .time_ms = shunt_log_time(record->prefix, log->zone),
                                     .multi_stage = record->multi_stage,
                                     .may_be_cut = record->kind == SHUNT_RECORD_COMPLETED,
                                     .is_cut = record->sql.ptr == NULL};
    if (log->open.time_ms == SHUNT_NO_TIME && record->line.len < line.len) { /* the wrapper may have it */
        line.len -= line.ptr[0] == '{' ? 0 : record->line.len;
        log->open.time_ms = shunt_log_time(line, log->zone);
    }
    replace_text(&log->id, record->id);
    replace_text(&log->database, record->database);
    replace_text(&log->model, (shunt_str){record->prefix.ptr, SHUNT_MIN(record->prefix.len, 32)});
    replace_text(&log->sql, record->sql);
}

static shunt_status take_log_line(shunt_query_log *log, shunt_str line, shunt_error *err)
{
    shunt_log_record record;
    shunt_log_record_read(line, &log->scratch, &record);
    if (log->scratch.failed) {
        return shunt_fail_memory(err);
    }
    bool joins = log->is_partial;
    log->is_partial = record.is_partial;
    if (log->open_kind != SHUNT_RECORD_OTHER &&
        (joins || (record.kind == SHUNT_RECORD_OTHER &&
                   !shunt_log_line_starts_record(record.line, shunt_buf_str(&log->model))))) {
        if (log->sql.len <= SHUNT_SQL_MAX_BYTES) {
            shunt_buf_puts(&log->sql, joins ? "" : "\n");
            shunt_buf_append(&log->sql, record.line.ptr, record.line.len);
        }
        return SHUNT_OK;
    }
    shunt_status status = close_record(log, err);
    log->summary.dropped += record.dropped;
    if (status != SHUNT_OK || record.kind == SHUNT_RECORD_OTHER || record.kind == SHUNT_RECORD_DROPPED) {
        return status;
    }
    open_record(log, &record, line);
    return record.is_whole && !record.is_partial ? close_record(log, err) : SHUNT_OK;
}

/* A file of SQL */

static shunt_status take_statement(void *context, shunt_str sql, uint64_t line, shunt_error *err)
{
    shunt_query_log *log = context;
    log->summary.records++;
    shunt_logged_query query = {.sql = sql,
                                .file = log->name,
                                .line = line,
                                .time_ms = SHUNT_NO_TIME,
                                .is_cut = log->is_ending && log->summary.cut};
    return log->take(log->context, &query, err);
}

/* Without a record of a query so far, it is a file of SQL if any line starts like one. */
static shunt_status decide(shunt_query_log *log, shunt_error *err)
{
    shunt_str rest = shunt_buf_str(&log->held), line;
    shunt_status status = log->held.failed ? shunt_fail_memory(err) : SHUNT_OK;
    log->kind = log->holds_sql ? SQL_FILE : BROKER_LOG;
    shunt_str_strip_suffix(&rest, "\n");
    for (uint64_t number = 1; status == SHUNT_OK && log->holds_sql && shunt_str_split(&rest, '\n', &line); number++) {
        status = shunt_sql_file_add_line(&log->sql_file, line, number, err);
    }
    return status;
}

static shunt_status take_line(void *context, shunt_str line, shunt_error *err)
{
    shunt_query_log *log = context;
    log->line++;
    if (log->kind == SQL_FILE) {
        return shunt_sql_file_add_line(&log->sql_file, line, log->line, err);
    }
    shunt_status status = take_log_line(log, line, err);
    if (status != SHUNT_OK || log->kind == BROKER_LOG || log->summary.records > 0) {
        log->kind = BROKER_LOG;
        return status;
    }
    shunt_buf_append(&log->held, line.ptr, line.len);
    shunt_buf_putc(&log->held, '\n');
    log->holds_sql |= shunt_sql_line_starts_query(line);
    return log->held.len > SHUNT_MAX_UNDECIDED_LOG_BYTES || log->held.failed ? decide(log, err) : SHUNT_OK;
}

shunt_query_log *shunt_query_log_new(const shunt_zone *zone, uint64_t max_bytes, shunt_query_taker take, void *context)
{
    shunt_query_log *log = calloc(1, sizeof *log);
    if (log != NULL) {
        *log = (shunt_query_log){.zone = zone, .max_bytes = max_bytes, .take = take, .context = context};
        log->sql_file = (shunt_sql_file){.take = take_statement, .context = log};
    }
    return log;
}

void shunt_query_log_free(shunt_query_log *log)
{
    if (log == NULL) {
        return;
    }
    for (waiting *w = log->oldest, *next; w != NULL; w = next) {
        next = w->newer;
        free(w);
    }
    shunt_map_fini(&log->by_id);
    shunt_log_lines_fini(&log->lines);
    shunt_buf *bufs[] = {&log->held,     &log->sql_file.text, &log->scratch, &log->id,
                         &log->database, &log->model,         &log->sql};
    for (size_t i = 0; i < SHUNT_COUNT(bufs); i++) {
        shunt_buf_fini(bufs[i]);
    }
    free(log);
}

void shunt_query_log_begin_file(shunt_query_log *log, const char *name)
{
    shunt_log_lines_fini(&log->lines);
    log->lines = (shunt_log_lines){.take = take_line, .context = log, .max_bytes = log->max_bytes};
    log->name = name;
    log->line = 0;
    log->kind = UNDECIDED;
    log->holds_sql = log->is_ending = log->is_partial = false;
    log->summary = (shunt_log_summary){0};
    shunt_buf_clear(&log->held);
}

shunt_status shunt_query_log_feed(shunt_query_log *log, shunt_str bytes, shunt_error *err)
{
    return shunt_log_lines_feed(&log->lines, bytes, err);
}

shunt_status shunt_query_log_end_file(shunt_query_log *log, shunt_log_summary *out, shunt_error *err)
{
    shunt_status status = shunt_log_lines_end(&log->lines, &log->summary.cut, err);
    if (status != SHUNT_OK || (log->kind == UNDECIDED && (status = decide(log, err)) != SHUNT_OK)) {
        return status;
    }
    log->is_ending = true;
    log->open.is_cut |= log->summary.cut;
    status = log->kind == SQL_FILE ? shunt_sql_file_flush(&log->sql_file, err) : close_record(log, err);
    *out = log->summary;
    return status;
}

shunt_status shunt_query_log_finish(shunt_query_log *log, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    while (status == SHUNT_OK && log->oldest != NULL) {
        status = give_alone(log, log->oldest, err);
    }
    return status;
}
