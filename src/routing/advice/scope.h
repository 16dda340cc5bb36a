/* What a drain check, a return check and a plan are about: their options, with the names resolved. */
#ifndef SHUNT_ROUTING_ADVICE_SCOPE_H
#define SHUNT_ROUTING_ADVICE_SCOPE_H

#include "routing/advice/readiness.h"

typedef struct shunt_scope {
    shunt_advice *advice;
    const shunt_state *state;
    shunt_drain_options options;
    uint32_t minimum;      /* of replicas; at least 1 */
    bool whole_cluster;    /* the options choose no server, so all are meant */
    shunt_id_list servers; /* sorted by name, and part of the answer */
    bool *chosen;          /* by server */
    const bool *dead;      /* likewise */
    shunt_catch_up_judge judge;
    const shunt_table **tables; /* the routed and enabled ones that count */
    size_t table_count;
    const char *stale_cause;
} shunt_scope;

/* It lasts until shunt_advice_finish(). `options` may be NULL. */
SHUNT_MUST_CHECK shunt_status shunt_scope_init(shunt_scope *scope, shunt_advice *advice, const shunt_snapshot *snapshot,
                                               const shunt_drain_options *options, shunt_error *err);

/* Whether an instance, named Role_host_port, is on this "host" or "host:port", or in this pod: the host's first label.
 */
bool shunt_instance_runs_on(shunt_str instance, shunt_str place);

/* False for a placement that the options leave out, or that is not in use. */
static inline bool shunt_scope_counts(const shunt_scope *scope, const shunt_placement *placement)
{
    return placement->segments > 0 && !(placement->is_new && scope->options.ignore_new) &&
           !(placement->expected == 1 && scope->options.ignore_single_replica);
}

/* Lists the servers that answer for a placement's segments now: its candidates, less those that are only expected to
 * load them, those without a session, and those that the table's selector never picks. `out` has room for every server.
 */
uint32_t shunt_list_serving(const shunt_scope *scope, const shunt_table *table, const shunt_placement *placement,
                            uint16_t *out);

/* Whether the multi-stage selector would find no replica group for the table without these servers, which may be NULL
 * for none. False for other selectors. */
bool shunt_loses_replica_groups(shunt_advice *advice, const shunt_table *table, const bool *stopped, shunt_error *why);

#endif
