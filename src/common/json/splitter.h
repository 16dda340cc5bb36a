/* Cuts a JSON array or object that arrives in pieces into its items, so that only one of them is in memory at a time.
 * It follows only brackets and strings: checking an item is left to whoever reads it. */
#ifndef SHUNT_COMMON_JSON_SPLITTER_H
#define SHUNT_COMMON_JSON_SPLITTER_H

#include "common/base/buf.h"
#include "common/base/error.h"

/* Set the first four members, and zero the rest. */
typedef struct shunt_splitter {
    char bracket; /* '[' or '{' */
    size_t max_item_bytes;
    /* Gets an element, or a member as "name":value. */
    shunt_status (*take)(void *context, shunt_str item, shunt_error *err);
    void *context;

    shunt_buf item;
    size_t depth;
    bool has_begun, has_items, in_string, escaped;
} shunt_splitter;

/* Errors: SHUNT_ERR_CORRUPT; SHUNT_ERR_TOO_BIG; those of `take`. */
SHUNT_MUST_CHECK shunt_status shunt_splitter_feed(shunt_splitter *splitter, shunt_str piece, shunt_error *err);

/* Frees its memory, and returns whether the text was whole. */
bool shunt_splitter_finish(shunt_splitter *splitter);

#endif
