/* The guard: a thread that answers requests to stop servers, and keeps the ledger.
 *
 * It works in rounds. A round reads the ledger, has the source confirm the view since, ends the reservations that are
 * over, decides all the requests that were waiting, and stores the ledger by compare-and-swap. Only then do the answers
 * go out. If another guard wrote meanwhile, the round starts again. The rules themselves are in reservations/.
 *
 * Failure: whatever cannot be read, confirmed or stored in time is a refusal, which callers try again.
 * Threads: any, except for making and freeing it. */
#ifndef SHUNT_ROUTING_GUARD_GUARD_H
#define SHUNT_ROUTING_GUARD_GUARD_H

#include <sys/queue.h>

#include "routing/guard/board.h"
#include "routing/guard/kubernetes.h"
#include "routing/offsets/offsets.h"
#include "routing/reservations/scene.h"

/* How often the cluster's follower should look whether the guard has asked it to hurry. */
enum { SHUNT_GUARD_FOLLOW_MS = 50 };

typedef struct shunt_guard shunt_guard;

/* Everything is borrowed for the life of the guard. */
typedef struct shunt_guard_options {
    const char *state;                   /* a file, or "configmap:NAMESPACE/NAME" */
    shunt_kubernetes_options kubernetes; /* without a URL, no pod is looked up */
    shunt_guard_policy policy;
} shunt_guard_options;

/* It is the guard's from shunt_guard_ask() until shunt_guard_take() gives it back. */
typedef struct shunt_guard_job {
    shunt_request request;
    void *context;
    STAILQ_ENTRY(shunt_guard_job) link;
    int64_t arrived_ms;
} shunt_guard_job;

/* Reads the ledger once, and starts the thread. Free *out even if it fails. Errors: those of the store and the ledger.
 */
SHUNT_MUST_CHECK shunt_status shunt_guard_new(shunt_cluster *cluster, shunt_offsets *offsets,
                                              const shunt_guard_options *options, shunt_guard **out, shunt_error *err);

/* Ends the thread. Every job is then settled, and can be taken. */
void shunt_guard_stop(shunt_guard *guard);

/* NULL is allowed. */
void shunt_guard_free(shunt_guard *guard);

void shunt_guard_ask(shunt_guard *guard, shunt_guard_job *job);

/* A descriptor that is readable while there are settled jobs, and the next of those or NULL. */
int shunt_guard_fd(const shunt_guard *guard);
shunt_guard_job *shunt_guard_take(shunt_guard *guard);

shunt_board *shunt_guard_board(shunt_guard *guard);

#endif
