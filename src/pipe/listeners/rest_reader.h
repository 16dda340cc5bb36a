/* Reading the members of a REST body side by side, and its cells as IoTDB does. Threads: a reader belongs to one. */
#ifndef SHUNT_PIPE_LISTENERS_REST_READER_H
#define SHUNT_PIPE_LISTENERS_REST_READER_H

#include "common/json/scanner.h"
#include "pipe/model/code.h"
#include "pipe/model/value.h"

enum { SHUNT_REST_MEMBERS = 8 };

/* A scanner for each member, since members come in any order. It keeps the first refusal. */
typedef struct shunt_rest_reader {
    const char *const *names;
    size_t count;
    shunt_str texts[SHUNT_REST_MEMBERS]; /* absent for a member that is missing or null */
    shunt_scanner members[SHUNT_REST_MEMBERS];
    shunt_buf number;
    shunt_code code;
    shunt_error *err, unused;
} shunt_rest_reader;

typedef struct shunt_rest_cell {
    shunt_str text; /* absent for null; valid until its member is read again */
    bool is_string;
} shunt_rest_cell;

/* Checks that all of the body is JSON, and that it has the first `required` of the members. */
void shunt_rest_reader_init(shunt_rest_reader *r, shunt_str body, const char *const *names, size_t count,
                            size_t required, shunt_error *err);
/* Frees its memory, and returns its refusal. */
SHUNT_MUST_CHECK shunt_code shunt_rest_reader_finish(shunt_rest_reader *r);

/* These return whether all is still well. */
bool shunt_rest_check(shunt_rest_reader *r, shunt_code code);
bool shunt_rest_expect(shunt_rest_reader *r, bool holds, int member, const char *what);
bool shunt_rest_read_cell(shunt_rest_reader *r, int member, shunt_rest_cell *out);
bool shunt_rest_read_string(shunt_rest_reader *r, int member, shunt_str *out);
bool shunt_rest_read_time(shunt_rest_reader *r, int member, int64_t *time);

/* Whether the list that a member's scanner is in, or at if `first`, has another item. */
bool shunt_rest_has_item(shunt_rest_reader *r, int member, bool first);
/* Appends a value's wire form, or a filler if it is null or does not fit the type; and returns whether it fits. IoTDB's
 * calls differ: a record casts a number to its type, and a tablet takes 0 and 1 for a boolean and a string for a float.
 */
bool shunt_rest_put_value(shunt_rest_reader *r, shunt_buf *out, shunt_type type, shunt_rest_cell value, bool in_tablet);

#endif
