/* One line of a broker's log: what wraps it, when it was written, and whether it is the query logger's.
 *
 * Sites change the prefix of a line, so a record is known by its message. Nothing here keeps state. */
#ifndef SHUNT_ROUTING_AUDIT_LOG_RECORD_H
#define SHUNT_ROUTING_AUDIT_LOG_RECORD_H

#include "common/base/buf.h"
#include "common/base/zone.h"

#define SHUNT_NO_TIME INT64_MIN

typedef enum shunt_record_kind {
    SHUNT_RECORD_OTHER,
    SHUNT_RECORD_RECEIVED,  /* "SQL query for request ID: SQL", with all of the SQL */
    SHUNT_RECORD_COMPLETED, /* "requestId=ID,table=...,query=SQL", which a broker may cut */
    SHUNT_RECORD_DROPPED    /* "N logs were dropped" */
} shunt_record_kind;

/* Its text points into the line, or into the scratch buffer. */
typedef struct shunt_log_record {
    shunt_record_kind kind;
    shunt_str line;     /* without what a container runtime put around it */
    bool is_partial;    /* the runtime goes on with this line in the next */
    bool is_whole;      /* it is JSON, so no later line is a part of it */
    shunt_str prefix;   /* what comes before the message */
    shunt_str id, sql;  /* `sql` is absent if the line ends before it */
    shunt_str database; /* may be absent */
    bool multi_stage;
    uint64_t dropped;
} shunt_log_record;

void shunt_log_record_read(shunt_str line, shunt_buf *scratch, shunt_log_record *out);

/* Whether a line of no query starts a record of its own, and so ends the SQL of one whose prefix began with `model`. */
bool shunt_log_line_starts_record(shunt_str line, shunt_str model);

/* The first date and time in the text, or a member of JSON that gives one; otherwise SHUNT_NO_TIME. */
int64_t shunt_log_time(shunt_str text, const shunt_zone *zone);

#endif
