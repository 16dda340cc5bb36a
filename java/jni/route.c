/* Routing a query. */
#include <stdlib.h>

#include "glue.h"

/* The head of a packed request, which Request.java writes in this processor's byte order. Offsets count from here. */
typedef struct packed_request {
    uint64_t request_id;
    int32_t fixed_replica;
    uint32_t replica_groups;
    uint32_t sampler; /* an offset; 0 for none, as for the next three */
    uint32_t pools, scores, nodes;
    uint32_t pool_count, score_count, node_count;
} packed_request;

/* A packed node is a shunt_filter_node whose `text` is an offset. */
_Static_assert(sizeof(packed_request) == 48, "Request.HEAD_BYTES");
_Static_assert(sizeof(shunt_filter_node) == 24 && offsetof(shunt_filter_node, len) == 16, "Request.NODE_BYTES");

static void *at(packed_request *packed, uint64_t offset)
{
    return offset != 0 ? (char *)packed + offset : NULL;
}

/* Works in place. */
static shunt_route_request unpack(packed_request *packed)
{
    shunt_filter_node *nodes = at(packed, packed->nodes);
    for (size_t i = 0; nodes != NULL && i < packed->node_count; i++) {
        if (nodes[i].kind != SHUNT_FILTER_INTEGER && nodes[i].kind != SHUNT_FILTER_REAL) {
            nodes[i].text = at(packed, (uint64_t)nodes[i].integer);
        }
    }
    return (shunt_route_request){
        .size = sizeof(shunt_route_request),
        .request_id = packed->request_id,
        .filter = nodes,
        .filter_nodes = packed->node_count,
        .sampler = at(packed, packed->sampler),
        .fixed_replica = packed->fixed_replica,
        .replica_groups = packed->replica_groups,
        .preferred_pools = at(packed, packed->pools),
        .preferred_pool_count = packed->pool_count,
        .scores = at(packed, packed->scores),
        .score_count = packed->score_count,
    };
}

static jobjectArray route_lists(JNIEnv *env, jclass class, jlong route)
{
    (void)class;
    const shunt_route_table *routed = shunt_route_table_at(glue_pointer(route), 0);
    uint32_t *head = malloc((1 + routed->server_count) * sizeof *head);
    if (head == NULL) {
        glue_throw_no_memory(env);
        return NULL;
    }
    head[0] = routed->pruned_count;
    jobjectArray lists = glue_new_lists(env, 2 + 2 * routed->server_count);
    bool filled = lists != NULL && glue_set_list(env, lists, 1, routed->unavailable_segments);
    for (size_t i = 0; filled && i < routed->server_count; i++) {
        const shunt_route_server *to = shunt_route_server_at(routed, i);
        head[1 + i] = to->server;
        filled = glue_set_list(env, lists, 2 + 2 * i, to->segments) &&
                 glue_set_list(env, lists, 3 + 2 * i, to->optional_segments);
    }
    filled = filled && glue_set_list(env, lists, 0, (shunt_id_list){head, 1 + routed->server_count});
    free(head);
    return filled ? lists : NULL;
}

/* For free(); NULL once an exception is pending. */
static packed_request *copy_request(JNIEnv *env, jbyteArray request, jint size)
{
    packed_request *packed = malloc((size_t)size);
    if (packed == NULL) {
        glue_throw_no_memory(env);
        return NULL;
    }
    (*env)->GetByteArrayRegion(env, request, 0, size, (jbyte *)packed);
    if ((*env)->ExceptionCheck(env)) {
        free(packed);
        return NULL;
    }
    return packed;
}

static jint route_request(JNIEnv *env, jclass class, jlong route, jlong snapshot, jlong table, jbyteArray bytes,
                          jint size)
{
    (void)class;
    packed_request *packed = copy_request(env, bytes, size);
    if (packed == NULL) {
        return 0;
    }
    shunt_error err;
    shunt_route_request request = unpack(packed);
    shunt_status status =
        shunt_route_filter(glue_pointer(route), glue_pointer(snapshot), glue_pointer(table), &request, &err);
    free(packed);
    return glue_check(env, status, &err) ? (jint)shunt_route_table_at(glue_pointer(route), 0)->shared_id : 0;
}

static jobjectArray prune_request(JNIEnv *env, jclass class, jlong route, jlong snapshot, jlong table, jbyteArray bytes,
                                  jint size)
{
    (void)class;
    packed_request *packed = copy_request(env, bytes, size);
    if (packed == NULL) {
        return NULL;
    }
    shunt_error err;
    shunt_route_request request = unpack(packed);
    shunt_id_list segments;
    shunt_status status =
        shunt_route_prune(glue_pointer(route), glue_pointer(snapshot), glue_pointer(table), &request, &segments, &err);
    free(packed);
    jobjectArray lists = glue_check(env, status, &err) ? glue_new_lists(env, 1) : NULL;
    return lists != NULL && glue_set_list(env, lists, 0, segments) ? lists : NULL;
}

static jlong new_route(JNIEnv *env, jclass class)
{
    (void)class;
    shunt_error err;
    shunt_route *route;
    glue_check(env, shunt_route_new(&route, &err), &err);
    return glue_handle(route);
}

static void free_route(JNIEnv *env, jclass class, jlong route)
{
    (void)env, (void)class;
    shunt_route_free(glue_pointer(route));
}

bool glue_register_route(JNIEnv *env, jclass native)
{
    static const JNINativeMethod methods[] = {
        GLUE_METHOD("newRoute", "()J", new_route),          GLUE_METHOD("freeRoute", "(J)V", free_route),
        GLUE_METHOD("route", "(JJJ[BI)I", route_request),   GLUE_METHOD("routeLists", "(J)[[I", route_lists),
        GLUE_METHOD("prune", "(JJJ[BI)[[I", prune_request),
    };
    return (*env)->RegisterNatives(env, native, methods, GLUE_COUNT(methods)) == JNI_OK;
}
