/* The few calls that the guard makes to Kubernetes' API server. They block.
 * Threads: one at a time. The process must ignore SIGPIPE. */
#ifndef SHUNT_ROUTING_GUARD_KUBERNETES_H
#define SHUNT_ROUTING_GUARD_KUBERNETES_H

#include <jansson.h>

#include "common/net/http_client.h"

/* The texts are borrowed. */
typedef struct shunt_kubernetes_options {
    const char *url;
    const char *token_file; /* read for each call, as the kubelet renews it; may be NULL */
    const char *ca_file;    /* may be NULL */
} shunt_kubernetes_options;

/* Zero it and set the options. */
typedef struct shunt_kubernetes {
    shunt_kubernetes_options options;
    shunt_http_client *client;
    shunt_buf authorization; /* that the client was made with */
} shunt_kubernetes;

/* An object of the core API. With no `kind`, the namespace itself; with no `name`, all of that kind. */
typedef struct shunt_object_path {
    const char *namespace, *kind, *name;
} shunt_object_path;

/* `method` is GET, POST or PATCH, which sends a merge patch. Free *out with json_decref().
 * Errors: SHUNT_ERR_NOT_FOUND; SHUNT_ERR_EXISTS for a conflict; SHUNT_ERR_DENIED; SHUNT_ERR_UNAVAILABLE. */
SHUNT_MUST_CHECK shunt_status shunt_kubernetes_call(shunt_kubernetes *api, const char *method, shunt_object_path path,
                                                    shunt_str body, json_t **out, shunt_error *err);

void shunt_kubernetes_fini(shunt_kubernetes *api);

#endif
