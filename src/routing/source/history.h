/* A history: one JSON object on each line, holding a write, a question or the time. It is streamed, and a record's
 * bytes go to the router as they stand in the line. */
#ifndef SHUNT_ROUTING_SOURCE_HISTORY_H
#define SHUNT_ROUTING_SOURCE_HISTORY_H

#include "routing/source/source.h"

/* What `shunt record` states in its first line. A history without it is of version 1. */
#define SHUNT_HISTORY_VERSION_KEY "shuntHistory"

typedef enum shunt_question_kind { SHUNT_ASK_ROUTE, SHUNT_ASK_STATUS, SHUNT_ASK_PARTITIONS } shunt_question_kind;

typedef struct shunt_question {
    shunt_question_kind kind;
    shunt_str text; /* the SQL or the table, followed by a NUL */
    bool has_request_id;
    uint64_t request_id;
    const char *database; /* may be NULL */
} shunt_question;

typedef struct shunt_replay {
    const char *path;
    /* Called once every earlier write and due timer is in the newest snapshot; before any write there is none. */
    shunt_status (*ask)(void *context, shunt_cluster *cluster, const shunt_question *question, shunt_error *err);
    void *context;
} shunt_replay;

/* Borrows the path. */
shunt_source shunt_history_source(const char *path);

/* The same, but loading also asks the questions. Borrows `replay`. */
shunt_source shunt_replay_source(shunt_replay *replay);

#endif
