/* A scanner's place in gzip data. Other data that starts with the same bytes can be read from there on, without
 * inflating what lies before. */
#ifndef SHUNT_ROUTING_HELIX_BOOKMARK_H
#define SHUNT_ROUTING_HELIX_BOOKMARK_H

#include "common/json/scanner.h"

/* Each takes about 110 kB. */
enum { SHUNT_MAX_BOOKMARKS = 7 };

typedef struct shunt_bookmark shunt_bookmark;

/* Whether this is a good place for the bookmark after `last`, which may be NULL. They are spread evenly over the data,
 * and a small text gets none. */
bool shunt_bookmark_is_due(const shunt_scanner *scanner, const shunt_bookmark *last);

/* The scanner must have no mark. NULL if memory ran out. */
shunt_bookmark *shunt_bookmark_new(const shunt_scanner *scanner);

/* If the scanner's data starts as the bookmark's did, moves it forward to that place. */
bool shunt_bookmark_resume(const shunt_bookmark *bookmark, shunt_scanner *scanner);

void shunt_bookmark_free(shunt_bookmark *bookmark);

#endif
