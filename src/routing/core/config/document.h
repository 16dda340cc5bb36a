/* Reading the JSON documents that Pinot stores as strings inside a ZNRecord, as leniently as Jackson binds them:
 * numbers and booleans may be quoted or not, and null is the same as absent.
 *
 * The first failure is kept, with the path of its member, and makes later reads give nothing. So a parser reads
 * straight through, and checks once, in shunt_document_close(). */
#ifndef SHUNT_ROUTING_CORE_CONFIG_DOCUMENT_H
#define SHUNT_ROUTING_CORE_CONFIG_DOCUMENT_H

#include "common/base/map.h"
#include "common/base/zone.h"
#include "routing/helix/znrecord.h"

/* Start with the members before `status` set; all but the arena may be NULL. */
typedef struct shunt_document {
    shunt_arena *arena; /* for the text that is read */
    shunt_error *err;
    const shunt_zone_source *zones;
    /* With these, a string that is wholly ${NAME} or ${NAME:default} is a variable. They map names to their values. */
    const shunt_map *variables;
    shunt_status status;
    size_t guesses;    /* how often a default was read for want of a value */
    shunt_str guessed; /* the name of the last such variable, in the arena */
    struct json_t *roots;
} shunt_document;

/* A place in a document, which need not hold a value. Valid until the document is closed. */
typedef struct shunt_member {
    shunt_document *document;
    struct json_t *value; /* NULL if it is absent */
    bool is_null;         /* it is absent, but written out as null */
    const char *key;      /* in its object */
    char path[160];
} shunt_member;

/* Parses JSON text, and calls its root `name`. Absent text gives an absent member. */
shunt_member shunt_document_parse(shunt_document *document, const char *name, shunt_str json);

/* Parses the simple field `name`. */
shunt_member shunt_document_field(shunt_document *document, const shunt_znrecord *record, const char *name);

/* Zeroed room in the arena; NULL, and the document has failed, if memory ran out. */
void *shunt_document_alloc(shunt_document *document, size_t count, size_t item_size);

/* A NUL-terminated copy in the arena; absent, and the document has failed, if memory ran out. */
shunt_str shunt_document_copy(shunt_document *document, shunt_str text);

SHUNT_MUST_CHECK shunt_status shunt_document_close(shunt_document *document);

/* Fails the document with "<path>: <message>". */
void shunt_member_fail(shunt_member member, shunt_status status, const char *format, ...) SHUNT_PRINTF(3, 4);

shunt_member shunt_member_get(shunt_member object, const char *key);

/* How many members an object has. To visit them: for (void *at = NULL; shunt_member_next(object, &at, &member);) */
size_t shunt_member_count(shunt_member object);
bool shunt_member_next(shunt_member object, void **at, shunt_member *out);

size_t shunt_member_length(shunt_member array);
shunt_member shunt_member_at(shunt_member array, size_t index);

/* A NUL-terminated copy in the arena, or an absent text. */
shunt_str shunt_member_text(shunt_member member);

/* False if it is absent or the document has failed, as it does for a value outside the bounds. */
bool shunt_member_integer(shunt_member member, int64_t least, int64_t most, int64_t *out);
bool shunt_member_boolean(shunt_member member, bool *out);

/* An object of texts, in the arena. */
shunt_fields shunt_member_fields(shunt_member object);

#endif
