/* Znodes as they are saved: only what shunt reads of them.
 *
 * Plug-ins name their own settings, and people put secrets in keys and comments, so no list of what to leave out could
 * be whole. A saved znode is instead written anew from a list of what to keep. Threads: the redactor's owner. */
#ifndef SHUNT_ROUTING_SOURCE_REDACT_H
#define SHUNT_ROUTING_SOURCE_REDACT_H

#include "common/base/arena.h"
#include "common/base/buf.h"

/* Zero-initialised, it is ready. */
typedef struct shunt_redactor {
    shunt_arena arena;
    shunt_buf out;
} shunt_redactor;

/* What to save for a znode, valid until the next call: one line of JSON, or gzip for a large assignment. What is absent
 * or cannot be parsed becomes a record that is just as unreadable. Absent if memory ran out. */
shunt_str shunt_redact(shunt_redactor *redactor, const char *path, shunt_str bytes);

void shunt_redactor_fini(shunt_redactor *redactor);

#endif
