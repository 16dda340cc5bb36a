/* JSON as IoTDB's MQTT service reads it, and so as devices send it: a string may be in single quotes, and a word such
 * as NaN, or a key, in none.
 *
 * The first fault sets `expected` and leaves nothing to read, so a caller looks once, at the end. Threads: any. */
#ifndef SHUNT_PIPE_WIRE_LOOSE_JSON_H
#define SHUNT_PIPE_WIRE_LOOSE_JSON_H

#include "common/base/buf.h"

typedef struct shunt_loose_json {
    const char *at, *end; /* after a fault, both are its place */
    const char *expected; /* there; or NULL */
} shunt_loose_json;

/* Skips white space, and returns the next byte without taking it; -1 at the end. */
static inline int shunt_loose_peek(shunt_loose_json *json)
{
    while (json->at < json->end && (unsigned char)*json->at <= ' ') {
        json->at++;
    }
    return json->at < json->end ? (unsigned char)*json->at : -1;
}

/* Records a fault at the current place, unless there is one. Returns false. */
bool shunt_loose_fail(shunt_loose_json *json, const char *expected);

/* Whether the list or object that it is in, or at if `first`, has another item; `bracket` is '[' or '{'. */
bool shunt_loose_more(shunt_loose_json *json, char bracket, bool first);

/* Reads a string, a number or a word; a null gives absent text. Text that had escapes overwrites `scratch`, and is
 * empty if that has failed. */
shunt_str shunt_loose_text(shunt_loose_json *json, shunt_buf *scratch);

/* The same for a member's name and its colon. */
shunt_str shunt_loose_key(shunt_loose_json *json, shunt_buf *scratch);

/* Passes over any value, and returns a reader of just that. */
shunt_loose_json shunt_loose_skip(shunt_loose_json *json);

#endif
