/* What is asked of the guard, and its answer: Kubernetes' AdmissionReview, or a script's call for servers.
 * Threads: the request's owner. */
#ifndef SHUNT_ROUTING_RESERVATIONS_REQUEST_H
#define SHUNT_ROUTING_RESERVATIONS_REQUEST_H

#include "common/base/buf.h"
#include "routing/reservations/pod.h"
#include "shunt/advice.h"

typedef enum shunt_request_kind { SHUNT_ASK_ADMISSION, SHUNT_ASK_RESERVE, SHUNT_ASK_RELEASE } shunt_request_kind;

typedef enum shunt_outcome {
    SHUNT_ALLOWED,    /* it is safe, and reserved; or released */
    SHUNT_IDLE,       /* the pod serves nothing */
    SHUNT_OVERRIDDEN, /* by the pod's annotation */
    SHUNT_UNMATCHED,  /* the pod looks like Pinot's, but no instance is known to run in it */
    SHUNT_EXEMPT,     /* it is none of the guard's business */
    SHUNT_REFUSED,
    SHUNT_UNKNOWN_NAME, /* a script named a server or table that does not exist */
    SHUNT_OUTCOME_COUNT
} shunt_outcome;

enum { SHUNT_REASON_BYTES = 1500 };

/* Zero it, and call shunt_request_fini() whatever fails. */
typedef struct shunt_request {
    shunt_arena arena;
    shunt_request_kind kind;
    const char *holder; /* for an admission, "pod NAMESPACE/NAME"; for a release, NULL means any */
    bool dry_run;
    shunt_drain_options terms; /* a script's servers, and the flags of its drain check */

    /* An admission. */
    const char *uid, *user;
    bool removes_pod, is_eviction;
    bool ends_namespace; /* this and the next are also set by whoever asks the API server */
    bool pod_is_missing;
    shunt_error pod_fault; /* why the pod could not be read */
    shunt_pod pod;

    /* The answer. */
    shunt_outcome outcome;
    char reason[SHUNT_REASON_BYTES];
    const char **instances; /* that it is about */
    size_t instance_count;
} shunt_request;

/* Errors of both: SHUNT_ERR_INVALID, SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_request_parse_admission(shunt_request *request, shunt_str body, shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_request_parse_call(shunt_request *request, shunt_request_kind kind, shunt_str body,
                                                       shunt_error *err);

/* The body of such a call. `holder` may be NULL. */
void shunt_request_write_call(const shunt_drain_options *terms, const char *holder, shunt_buf *out);

void shunt_request_settle(shunt_request *request, shunt_outcome outcome, const char *format, ...) SHUNT_PRINTF(3, 4);

/* An AdmissionReview, or for a call that went well, {"instances":[...]}. */
void shunt_request_write_answer(const shunt_request *request, shunt_buf *out);

void shunt_request_fini(shunt_request *request);

#endif
