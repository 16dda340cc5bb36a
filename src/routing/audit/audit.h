/* An audit: the queries of some logs, routed against one snapshot, and summed by shape and by table.
 *
 * It reads each log once, and keeps nothing of a query that is not the first of its kind, so memory follows the shapes.
 * Begin a file, feed it and end it; do so for each; then finish. After an error, only free it. Threads: one at a time.
 */
#ifndef SHUNT_ROUTING_AUDIT_AUDIT_H
#define SHUNT_ROUTING_AUDIT_AUDIT_H

#include "routing/audit/findings.h"

typedef enum shunt_audit_order {
    SHUNT_BY_SEGMENTS,
    SHUNT_BY_ROWS,
    SHUNT_BY_BYTES,
    SHUNT_BY_SERVERS,
    SHUNT_BY_COUNT
} shunt_audit_order;

/* Reads "segments", "rows", "bytes", "servers" or "count". NULL means the first. */
SHUNT_MUST_CHECK shunt_status shunt_audit_order_parse(const char *name, shunt_audit_order *out, shunt_error *err);

typedef struct shunt_audit_options {
    shunt_route_options route; /* its clock is for the queries whose records have no date */
    shunt_audit_order order;
    bool lists_unread;
    int64_t log_length; /* pinot.broker.query.log.length, or 0 if it is not known */
    uint64_t max_bytes; /* of a file's text, or 0 */
} shunt_audit_options;

typedef struct shunt_audit shunt_audit;

/* The snapshot, and the names of the files, must outlast the audit. Free *out even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_audit_new(const shunt_snapshot *snapshot, const shunt_audit_options *options,
                                              shunt_audit **out, shunt_error *err);
void shunt_audit_free(shunt_audit *audit);

/* A query that cannot be read is counted, and no error. Errors name the file: it is damaged, packed in a way that shunt
 * does not read, or too large. */
void shunt_audit_begin_file(shunt_audit *audit, const char *name);
SHUNT_MUST_CHECK shunt_status shunt_audit_feed(shunt_audit *audit, shunt_str bytes, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_audit_end_file(shunt_audit *audit, shunt_error *err);

SHUNT_MUST_CHECK shunt_status shunt_audit_finish(shunt_audit *audit, const shunt_audit_findings **out,
                                                 shunt_error *err);

#endif
