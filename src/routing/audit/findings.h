/* What an audit has found. It lives in the audit's memory, and names tables of its snapshot. */
#ifndef SHUNT_ROUTING_AUDIT_FINDINGS_H
#define SHUNT_ROUTING_AUDIT_FINDINGS_H

#include "routing/advice/stock.h"
#include "shunt/advice.h"

/* Summed over queries: one that reaches 10 segments on 2 servers, run 3 times, costs 30 segments and 6 servers. */
typedef struct shunt_cost {
    shunt_load load;
    uint64_t servers;
} shunt_cost;

static inline void shunt_cost_add(shunt_cost *sum, shunt_cost more)
{
    shunt_load_add(&sum->load, more.load);
    sum->servers += more.servers;
}

typedef struct shunt_shape {
    const char *text; /* with a ? for each value */
    const char *sql;  /* one of its queries: the first that loses rows, or else the first */
    const char *file; /* where that one is */
    uint64_t line;
    const shunt_table **tables; /* those that the first read */
    size_t table_count;
    bool multi_stage;
    uint64_t count;
    shunt_cost cost;

    uint64_t losing;                    /* queries */
    shunt_load left_out, cut;           /* summed over those */
    const shunt_loss_explanation *loss; /* of `sql`; NULL if none loses rows */

    /* Its queries as they would be with their filters mended. */
    struct shunt_rewrite {
        uint64_t helped; /* queries */
        shunt_load saved;
        uint64_t servers_saved;
        const shunt_table *table;          /* one that gains, in the first query that was helped */
        const char *name, *before, *after; /* the table as that query names it, and its filter */
        bool needs_pruner;                 /* that the table lacks */
    } rewrite;
} shunt_shape;

typedef struct shunt_suggestion {
    const char *kind; /* "pruner", "selector" or "rewrite" */
    const char *table, *text;
    const char *config;       /* JSON to merge into the table's config; may be NULL */
    const char *instead;      /* a filter; may be NULL */
    const shunt_shape *shape; /* that a rewrite is for, or NULL */
    uint64_t queries;         /* of the table or the shape. The costs are summed over them */
    shunt_cost before, after;
    uint64_t would_lose_rows, would_fail; /* queries that do neither now */
} shunt_suggestion;

typedef enum shunt_unread_kind {
    SHUNT_UNREAD_CUT,
    SHUNT_UNREAD_REDACTED,
    SHUNT_UNREAD_UNPARSABLE,
    SHUNT_UNREAD_UNROUTABLE,
    SHUNT_UNREAD_KINDS
} shunt_unread_kind;

static inline const char *shunt_unread_kind_name(shunt_unread_kind kind)
{
    return (const char *[]){"cut", "redacted", "unparsable", "unroutable"}[kind];
}

typedef struct shunt_unread_entry {
    shunt_unread_kind kind;
    const char *file, *cause, *sql;
    uint64_t line;
} shunt_unread_entry;

typedef struct shunt_audit_findings {
    uint64_t queries, losing;  /* that were read */
    uint64_t undated;          /* of those: their records have no date, so they were routed at the cluster's clock */
    uint64_t dropped;          /* by the broker's rate limit */
    int64_t first_ms, last_ms; /* if any is dated */
    shunt_cost cost;

    shunt_shape **shapes; /* the dearest first */
    size_t shape_count;
    shunt_suggestion *suggestions; /* the greatest saving first */
    size_t suggestion_count;

    uint64_t unread, unread_by_kind[SHUNT_UNREAD_KINDS];
    shunt_unread_entry *entries; /* the first of them, if they were asked for */
    size_t entry_count;

    const char **notes; /* what makes the rest less than the whole truth */
    size_t note_count;
} shunt_audit_findings;

#endif
