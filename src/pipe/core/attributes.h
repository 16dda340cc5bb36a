/* The 'key'='value' pairs of a pipe's clauses, and the tables that say which keys there are. */
#ifndef SHUNT_PIPE_CORE_ATTRIBUTES_H
#define SHUNT_PIPE_CORE_ATTRIBUTES_H

#include "common/base/arena.h"
#include "common/base/buf.h"
#include "common/base/error.h"
#include "pipe/limits.h"

typedef enum shunt_clause { SHUNT_SOURCE, SHUNT_PROCESSOR, SHUNT_SINK, SHUNT_CLAUSES } shunt_clause;

/* Both texts are followed by a NUL. */
typedef struct shunt_attribute {
    shunt_str key, value;
} shunt_attribute;

/* Sorted by key as written. Keys that differ only in a prefix such as "sink." are the same key. */
typedef struct shunt_attributes {
    shunt_attribute *items;
    size_t count, capacity;
} shunt_attributes;

/* "source", "processor" or "sink", which is also the key that chooses the clause's plug-in. */
const char *shunt_clause_name(shunt_clause clause);

/* Copies both texts into the arena. Errors: SHUNT_ERR_INVALID for a NUL, SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_attributes_set(shunt_attributes *attributes, shunt_arena *arena, shunt_str key,
                                                   shunt_str value, shunt_error *err);

SHUNT_MUST_CHECK shunt_status shunt_attributes_add_all(shunt_attributes *attributes, shunt_arena *arena,
                                                       const shunt_attributes *added, shunt_error *err);

/* The value, or absent. `keys` is a key without its prefix, or several spellings with '|' between them. */
shunt_str shunt_attributes_get(const shunt_attributes *attributes, const char *keys);

/* What follows the prefix in the attribute's key, with a NUL after it; absent if the key does not start so. */
shunt_str shunt_attribute_below(const shunt_attribute *attribute, const char *prefix);

/* These leave *out alone if the key is not there. */
SHUNT_MUST_CHECK shunt_status shunt_attributes_bool(const shunt_attributes *attributes, const char *keys, bool *out,
                                                    shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_attributes_real(const shunt_attributes *attributes, const char *keys, double *out,
                                                    shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_attributes_int(const shunt_attributes *attributes, const char *keys, int64_t min,
                                                   int64_t max, int64_t *out, shunt_error *err);

bool shunt_attributes_equal(const shunt_attributes *a, const shunt_attributes *b);

bool shunt_attribute_is_secret(const shunt_attribute *attribute);

/* Appends "{k1=v1, k2=v2}", with secrets hidden, and without the keys that shunt adds. */
void shunt_attributes_show(const shunt_attributes *attributes, shunt_buf *out);

/* The keys of a plug-in. The first two are lists with '|' between the keys. */
typedef struct shunt_keys {
    const char *honoured;
    const char *inert;  /* IoTDB's, with no effect here: they are accepted, and noted */
    const char *prefix; /* of keys that the plug-in passes on, and checks itself; may be NULL */
} shunt_keys;

/* Refuses a key that is in neither list, and adds a sentence to `notes` for each inert one. */
SHUNT_MUST_CHECK shunt_status shunt_attributes_check(const shunt_attributes *attributes, shunt_clause clause,
                                                     const shunt_keys *keys, shunt_buf *notes, shunt_error *err);

/* Whether the text is one of the choices, which have '|' between them. Case is ignored. */
bool shunt_is_one_of(shunt_str text, const char *choices);

#endif
