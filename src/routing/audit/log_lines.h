/* The lines of a file that arrives in pieces: plain or gzipped, UTF-8 or UTF-16. Memory follows the longest line.
 *
 * Threads: one at a time. */
#ifndef SHUNT_ROUTING_AUDIT_LOG_LINES_H
#define SHUNT_ROUTING_AUDIT_LOG_LINES_H

#include "common/base/error.h"
#include "common/base/text.h"

/* Set the first three members, and zero the rest. */
typedef struct shunt_log_lines {
    /* Gets each line without its ending. Of one that is too long for a query, it gets enough to tell that. */
    shunt_status (*take)(void *context, shunt_str line, shunt_error *err);
    void *context;
    uint64_t max_bytes; /* once inflated; 0 for any number */

    uint64_t bytes;
    shunt_buf start; /* the first bytes, until there are enough to tell gzip */
    bool started;
    struct inflate_state *gzip;
    bool in_member;
    shunt_encoding encoding;
    shunt_buf raw, text, line;
} shunt_log_lines;

/* Errors: those of `take`; SHUNT_ERR_CORRUPT; SHUNT_ERR_UNSUPPORTED for another compression; SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_log_lines_feed(shunt_log_lines *lines, shunt_str bytes, shunt_error *err);

/* Gives the last line. *cut tells whether gzip data ended early. */
SHUNT_MUST_CHECK shunt_status shunt_log_lines_end(shunt_log_lines *lines, bool *cut, shunt_error *err);

void shunt_log_lines_fini(shunt_log_lines *lines);

#endif
