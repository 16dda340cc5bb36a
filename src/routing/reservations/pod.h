/* What the guard knows of a pod, and which Pinot instances run in it. Threads: any. */
#ifndef SHUNT_ROUTING_RESERVATIONS_POD_H
#define SHUNT_ROUTING_RESERVATIONS_POD_H

#include <jansson.h>

#include "common/base/arena.h"
#include "common/base/error.h"

#define SHUNT_INSTANCE_ANNOTATION "shunt.io/instance"
#define SHUNT_OVERRIDE_ANNOTATION "shunt.io/unguarded"

/* Text that is not known is empty, and never NULL. */
typedef struct shunt_pod {
    const char *namespace, *name;
    bool is_known; /* its object was read; only then does the rest tell anything */
    const char *uid;
    const char *address;   /* empty too if that is its node's */
    const char *instances; /* the annotation: names, with commas between them */
    const char *override;  /* the annotation, unless that says "false" */
    bool is_terminating, has_finished, is_ready;
    bool is_shunt;
    bool is_labelled; /* as Pinot's chart labels its servers and brokers */
} shunt_pod;

/* A pod of which only the name is known. It borrows both. */
shunt_pod shunt_pod_named(const char *namespace, const char *name);

/* Adds what a Pod object tells, in the arena. Errors: SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_pod_read(shunt_pod *pod, const json_t *object, shunt_arena *arena,
                                             shunt_error *err);

/* Whether the pod's annotation names the instance, or the instance's host is the pod's name or address. */
bool shunt_pod_runs(const shunt_pod *pod, shunt_str instance);

/* Whether an instance's host is an IP address, which a pod's name does not tell. */
bool shunt_instance_has_address(shunt_str instance);

/* The value at a path such as "metadata.uid", or NULL. The second gives "" unless it is a string. */
const json_t *shunt_object_at(const json_t *object, const char *path);
const char *shunt_object_text(const json_t *object, const char *path);

/* Copies that text, which is a name. Errors: SHUNT_ERR_TOO_BIG. */
SHUNT_MUST_CHECK shunt_status shunt_object_name(const json_t *object, const char *path, shunt_arena *arena,
                                                const char **out, shunt_error *err);

#endif
