/* The queries in brokers' logs and in files of SQL, each of them once.
 *
 * A broker logs a query when it arrives, in full, and again when it is done, perhaps cut. The first waits for the
 * second, and is given alone if that never comes. Memory is bounded by limits, whatever the log's length. Threads: one
 * at a time.
 */
#ifndef SHUNT_ROUTING_AUDIT_QUERY_LOG_H
#define SHUNT_ROUTING_AUDIT_QUERY_LOG_H

#include "common/base/error.h"
#include "routing/audit/log_record.h"

/* Its text is valid during the call that gives it. */
typedef struct shunt_logged_query {
    shunt_str sql;
    const char *file;
    uint64_t line;
    int64_t time_ms;    /* or SHUNT_NO_TIME */
    shunt_str database; /* may be absent */
    bool multi_stage;
    bool may_be_cut; /* this is only the text that a broker shortens */
    bool is_cut;     /* the file ends within it */
} shunt_logged_query;

typedef shunt_status (*shunt_query_taker)(void *context, const shunt_logged_query *query, shunt_error *err);

typedef struct shunt_query_log shunt_query_log;

/* `zone` is that of times which name none. `max_bytes` limits each file's text; 0 does not. NULL if memory ran out. */
shunt_query_log *shunt_query_log_new(const shunt_zone *zone, uint64_t max_bytes, shunt_query_taker take, void *context);
void shunt_query_log_free(shunt_query_log *log);

typedef struct shunt_log_summary {
    uint64_t records; /* of queries */
    uint64_t dropped; /* queries that the broker says it did not log */
    bool cut;         /* its gzip data ends early */
} shunt_log_summary;

/* Begin a file, feed it and end it. Its name is borrowed for the life of the log.
 * Errors: those of `take` and of shunt_log_lines_feed(). After one, only free the log. */
void shunt_query_log_begin_file(shunt_query_log *log, const char *name);
SHUNT_MUST_CHECK shunt_status shunt_query_log_feed(shunt_query_log *log, shunt_str bytes, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_query_log_end_file(shunt_query_log *log, shunt_log_summary *out, shunt_error *err);

/* After the last file: gives the queries that were never logged as done. */
SHUNT_MUST_CHECK shunt_status shunt_query_log_finish(shunt_query_log *log, shunt_error *err);

#endif
