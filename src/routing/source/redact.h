/* Znodes as they are saved: without the credentials that they can hold.
 *
 * Plug-ins name their own settings, so no list of secret keys could be whole. Instead a table config keeps only the
 * text that routing reads; a cluster config likewise; and segment metadata loses its URLs and custom fields. */
#ifndef SHUNT_ROUTING_SOURCE_REDACT_H
#define SHUNT_ROUTING_SOURCE_REDACT_H

#include "common/base/arena.h"
#include "common/base/buf.h"

/* Zero-initialised, it is ready. */
typedef struct shunt_redactor {
    shunt_arena arena;
    shunt_buf out;
} shunt_redactor;

/* What to save for a znode: `bytes` themselves if that kind holds no secrets, or else one line of JSON, valid until the
 * next call. What is absent or cannot be parsed becomes a record that is just as unreadable. Absent if memory ran out.
 */
shunt_str shunt_redact(shunt_redactor *redactor, const char *path, shunt_str bytes);

void shunt_redactor_fini(shunt_redactor *redactor);

#endif
