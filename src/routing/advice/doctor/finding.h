/* What the doctor finds: a cause, what queries suffer from it, and a command that cures it. */
#ifndef SHUNT_ROUTING_ADVICE_DOCTOR_FINDING_H
#define SHUNT_ROUTING_ADVICE_DOCTOR_FINDING_H

#include "shunt/advice.h"

typedef enum shunt_severity { SHUNT_CRITICAL, SHUNT_WARNING, SHUNT_INFO, SHUNT_SEVERITIES } shunt_severity;

/* Within a severity, what should be mended first comes first. */
typedef enum shunt_finding_kind {
    SHUNT_FINDING_STALE,
    SHUNT_FINDING_NO_CONTROLLER,
    SHUNT_FINDING_CONTROLLER_PAUSED,
    SHUNT_FINDING_BROKER_DOWN,
    SHUNT_FINDING_NO_BROKER,
    SHUNT_FINDING_SERVER_DOWN,
    SHUNT_FINDING_SERVER_DISABLED,
    SHUNT_FINDING_SERVER_NOT_ROUTABLE,
    SHUNT_FINDING_ERROR_REPLICAS,
    SHUNT_FINDING_MISSING_REPLICAS,
    SHUNT_FINDING_SERVER_LOADING,
    SHUNT_FINDING_NO_REPLICA_GROUP,
    SHUNT_FINDING_NOT_CONSUMING,
    SHUNT_FINDING_STOPPED_REPLICAS,
    SHUNT_FINDING_HALF_DISABLED,
    SHUNT_FINDING_BEHIND,
    SHUNT_FINDING_NOT_ROUTED,
    SHUNT_FINDING_BOUNDARY_GAP,
    SHUNT_FINDING_NO_BOUNDARY,
    SHUNT_FINDING_IDEAL_STATE_SIZE,
    SHUNT_FINDING_REBALANCE_FAILED,
    SHUNT_FINDING_REBALANCE_STUCK,
    SHUNT_FINDING_REPLACEMENT_STUCK,
    SHUNT_FINDING_REPLACEMENT_FAILED,
    SHUNT_FINDING_SINGLE_REPLICA,
    SHUNT_FINDING_PARTITION_MISMATCH,
    SHUNT_FINDING_SKEW,
    SHUNT_FINDING_MIXED_RELEASES,
    SHUNT_FINDING_NO_PARTITION_PRUNER,
    SHUNT_FINDING_NO_TIME_PRUNER,
    SHUNT_FINDING_SETTLING,
    SHUNT_FINDING_PAUSED,
    SHUNT_FINDING_DISABLED,
    SHUNT_FINDING_KINDS
} shunt_finding_kind;

typedef struct shunt_table_list {
    const shunt_table **items;
    size_t count, capacity;
} shunt_table_list;

typedef struct shunt_finding {
    shunt_finding_kind kind;
    shunt_severity severity;
    const char *subject, *text;
    const char *action;      /* one line for a POSIX shell */
    int64_t since_ms;        /* 0 if it is not known */
    shunt_table_list tables; /* those that it touches, by name */
    uint32_t instance;       /* the one that it is about, or 0 */
    shunt_id_list instances; /* all those that its text lists, of which that may name only a few */
    uint64_t weight;         /* orders the findings of one kind: the larger, the worse */
} shunt_finding;

typedef struct shunt_findings {
    shunt_finding **items; /* worst first */
    size_t count, capacity;
    size_t by_severity[SHUNT_SEVERITIES];
} shunt_findings;

enum { SHUNT_DEFAULT_STUCK_MS = 3600 * 1000, SHUNT_DEFAULT_ZNODE_LIMIT = 0xfffff /* ZooKeeper's jute.maxbuffer */ };

/* What a site knows, and the cluster does not tell. Zeros give the defaults. */
typedef struct shunt_site {
    int64_t stuck_ms;            /* a rebalance or replacement that is silent for longer is stuck */
    int64_t znode_limit;         /* in bytes */
    const char *restart_command; /* in which {role}, {host}, {port} and {instance} are filled in */
} shunt_site;

typedef struct shunt_doctor_options {
    shunt_site site;
    const shunt_evidence *evidence; /* may be NULL */
    const char *stale_cause;        /* why the snapshot may be out of date, or NULL */
    int64_t stale_since_ms;
    bool is_partial; /* the snapshot lacks some of the cluster's tables */

    /* With tables, only what touches those is found. With a segment of the one table, only what costs it a replica. */
    const shunt_table *const *tables;
    size_t table_count;
    uint32_t segment;
} shunt_doctor_options;

/* "server-down". */
const char *shunt_finding_kind_name(shunt_finding_kind kind);

/* The severity that a kind has unless its effect says otherwise. */
shunt_severity shunt_usual_severity(shunt_finding_kind kind);

const char *shunt_severity_name(shunt_severity severity);

#endif
