/* A whole Helix ZNRecord, for the znodes that are small: everything but ideal states and external views.
 *
 * It reads what Helix's standard reader does: plain or gzip, members in any order or missing, unknown members, numbers
 * and booleans as text, and the last of repeated keys. It also takes a byte-order mark. */
#ifndef SHUNT_ROUTING_HELIX_ZNRECORD_H
#define SHUNT_ROUTING_HELIX_ZNRECORD_H

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/base/hash.h"
#include "routing/limits.h"

/* The most text that such a record may inflate to. */

/* All text is NUL-terminated. A JSON null is an absent shunt_str. Members keep their order, and repeats are kept. */
typedef struct shunt_field {
    shunt_str key, value;
} shunt_field;

typedef struct shunt_fields {
    const shunt_field *items;
    size_t count;
} shunt_fields;

typedef struct shunt_list_field {
    shunt_str key;
    const shunt_str *items;
    size_t count;
} shunt_list_field;

typedef struct shunt_map_field {
    shunt_str key;
    shunt_fields fields;
} shunt_map_field;

typedef struct shunt_znrecord {
    shunt_str id;
    shunt_fields simple;
    const shunt_list_field *lists; /* of repeated keys, only the last */
    size_t list_count;
    const shunt_map_field *maps; /* likewise */
    size_t map_count;
    size_t text_bytes; /* how long the record was, once inflated */
} shunt_znrecord;

/* The record lives in the arena. Errors give the offset in the inflated text. */
SHUNT_MUST_CHECK shunt_status shunt_znrecord_parse(const void *bytes, size_t len, shunt_arena *arena,
                                                   shunt_znrecord *out, shunt_error *err);

/* Equal for records with the same simple and list fields, however they are spelled. */
shunt_digest shunt_znrecord_digest(const shunt_znrecord *record);

/* The last value under a key; absent if there is none. */
shunt_str shunt_fields_get(shunt_fields fields, const char *key);

/* A map field; empty if there is none. */
shunt_fields shunt_znrecord_map(const shunt_znrecord *record, const char *key);

#endif
