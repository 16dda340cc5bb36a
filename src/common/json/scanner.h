/* A pull parser for one JSON document, plain or gzip. Gzip passes through a small window, and is never kept whole.
 *
 * The first fault is recorded in `status` and the caller's error, with its offset; after it every call returns false.
 * So a loop ends on false, and the caller looks at the status once, in shunt_scanner_finish().
 *
 * Text that a call returns is valid until the next call. */
#ifndef SHUNT_COMMON_JSON_SCANNER_H
#define SHUNT_COMMON_JSON_SCANNER_H

#include "common/base/buf.h"
#include "common/base/crc.h"
#include "common/base/inflate.h"
#include "common/base/limits.h"

/* Divides the sizes of windows, runs and the like. A fuzzer sets it, to reach their edges with short texts. */
#ifndef SHUNT_HELIX_SHRINK
#define SHUNT_HELIX_SHRINK 1
#endif

enum {
    SHUNT_SCANNER_REACH = (64 << 10) / SHUNT_HELIX_SHRINK /* how far it can look ahead, and how far back a mark holds */
};

typedef struct shunt_scanner {
    const char *at, *end; /* the unread part of the window */
    const char *mark;     /* set by the caller to keep the text from there on in the window; NULL once out of reach */
    uint64_t max_bytes;   /* of inflated text; the caller may raise it as it goes */
    shunt_status status;
    shunt_error *err;

    const char *window;
    uint64_t window_offset;
    shunt_inflater *inflater;
    uint64_t summed; /* the offset up to which `crc` covers the inflated text */
    uint32_t crc;
    char *buffer;
    size_t buffer_size;
    shunt_buf scratch; /* text that had escapes, or crossed the end of the window */
} shunt_scanner;

/* The bytes are borrowed. A UTF-8 byte-order mark is skipped. Always ended by one of the next two. */
void shunt_scanner_init(shunt_scanner *scanner, const void *bytes, size_t len, uint64_t max_bytes, shunt_error *err);

/* Checks that nothing follows the document, frees the scanner's memory, and returns its status. */
SHUNT_MUST_CHECK shunt_status shunt_scanner_finish(shunt_scanner *scanner);

/* Ends a scanner whose caller has found what it wanted, and does not care for the rest. */
void shunt_scanner_fini(shunt_scanner *scanner);

/* Records a fault of the caller's own, at the current offset. Returns false. */
bool shunt_scanner_fail(shunt_scanner *scanner, shunt_status status, const char *format, ...) SHUNT_PRINTF(3, 4);

/* Records a status whose error is already filled. Returns whether all is still well. */
bool shunt_scanner_check(shunt_scanner *scanner, shunt_status status);

static inline uint64_t shunt_scanner_offset(const shunt_scanner *scanner)
{
    return scanner->window_offset + (uint64_t)(scanner->at - scanner->window);
}

/* Makes the next `len` bytes, at most SHUNT_SCANNER_REACH, lie at `at`. False if the text is shorter. */
bool shunt_scanner_look(shunt_scanner *scanner, size_t len);

/* Tells it the CRC of `len` bytes in the window, which spares it summing them. */
void shunt_scanner_vouch(shunt_scanner *scanner, const char *text, size_t len, shunt_crc_piece piece);

/* Skips white space, and returns the next byte without taking it; -1 at the end. */
int shunt_scanner_peek(shunt_scanner *scanner);

/* Steps through an object or array; `bracket` is '{' or '['. A null counts as an empty one.
 *
 *     for (bool more = shunt_scanner_first(s, '['); more; more = shunt_scanner_next(s, '[')) { read one item } */
bool shunt_scanner_first(shunt_scanner *scanner, char bracket);
bool shunt_scanner_next(shunt_scanner *scanner, char bracket);

/* Like shunt_scanner_first(scanner, '{'), for the outermost object, which may not be null. */
bool shunt_scanner_document(shunt_scanner *scanner);

/* Reads a member's name and its colon. */
bool shunt_scanner_key(shunt_scanner *scanner, shunt_str *key);

/* Reads a string, or a number or boolean as it is written. A null gives absent text. */
bool shunt_scanner_text(shunt_scanner *scanner, shunt_str *text);

/* Checks and passes over any value. */
bool shunt_scanner_skip(shunt_scanner *scanner);

#endif
