/* The entries of a log that could not be audited: why, how many, and the first of them. */
#ifndef SHUNT_ROUTING_AUDIT_UNREAD_H
#define SHUNT_ROUTING_AUDIT_UNREAD_H

#include "routing/advice/advice.h"
#include "routing/audit/findings.h"
#include "routing/audit/query_log.h"

/* A broker cuts all long queries at one length, and what is left may well parse. Unless the length is given, it is
 * learnt: two entries that end early have it, and none is longer. Start with {.limit = what is known, or 0}. */
typedef struct shunt_cut_finder {
    size_t limit, longest;
    unsigned ended_early; /* entries of the longest length */
} shunt_cut_finder;

/* Call it for each entry, before parsing. */
bool shunt_is_known_cut(shunt_cut_finder *finder, const shunt_logged_query *query);

/* For an entry that could not be routed. `arena` is for scratch. */
shunt_unread_kind shunt_classify_unread(shunt_cut_finder *finder, const shunt_logged_query *query, shunt_arena *arena);

/* A copy of SQL to show, cut if it is long. Never NULL. */
const char *shunt_keep_sql(shunt_advice *advice, shunt_str sql);

#endif
