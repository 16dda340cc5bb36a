/* Saying why a path holds no cluster, and looking for the ones that the user may have meant. */
#include <stdio.h>

#include "common/base/arena.h"
#include "routing/source/layout.h"
#include "routing/source/zk_session.h"

/* The ensemble may serve other systems with millions of znodes. */
enum { MAX_VISITS = 300, MAX_CHILDREN = 100, MAX_DEPTH = 4, MAX_NAMED = 6 };

typedef struct place {
    const char *path;
    int depth;
} place;

typedef struct search {
    shunt_arena arena;
    place places[MAX_VISITS];
    size_t count, found;
    shunt_buf names;
} search;

static void add_place(search *s, const char *parent, const char *name, int depth)
{
    size_t size = strlen(parent) + strlen(name) + 2;
    char *path = s->count < MAX_VISITS && depth <= MAX_DEPTH ? shunt_arena_alloc(&s->arena, size, 1) : NULL;
    if (path != NULL) {
        snprintf(path, size, "%s/%s", strcmp(parent, "/") == 0 ? "" : parent, name);
        s->places[s->count++] = (place){path, depth};
    }
}

static void look_at(search *s, place here, shunt_str children)
{
    size_t count = 0;
    for (size_t at = 0; at < children.len; at += strlen(children.ptr + at) + 1, count++) {
        if (strcmp(children.ptr + at, SHUNT_IDEAL_STATES) == 0) {
            if (s->found++ < MAX_NAMED) {
                shunt_buf_printf(&s->names, "%s%s", s->found > 1 ? ", " : "", here.path);
            }
            return;
        }
    }
    for (size_t at = 0; at < children.len && count <= MAX_CHILDREN; at += strlen(children.ptr + at) + 1) {
        add_place(s, here.path, children.ptr + at, here.depth + 1);
    }
}

static void find_clusters(shunt_zk_session *session, search *s)
{
    shunt_zk_reply reply;
    add_place(s, "", "", 0);
    for (size_t i = 0;
         i < s->count && shunt_zk_ask(session, SHUNT_ZK_LIST, s->places[i].path, &reply, NULL) == SHUNT_OK; i++) {
        look_at(s, s->places[i], reply.data);
    }
}

static shunt_status describe(shunt_zk_session *session, const char *root, shunt_buf *out, shunt_error *err)
{
    if (root[0] == '\0') {
        shunt_buf_puts(out, "the address must end in the cluster's name");
        return SHUNT_OK;
    }
    char path[sizeof((shunt_zk_address *)0)->root];
    for (size_t len = 0; root[len] != '\0';) {
        len += 1 + strcspn(root + len + 1, "/");
        snprintf(path, sizeof path, "%.*s", (int)len, root);
        shunt_zk_reply reply;
        shunt_status status = shunt_zk_ask(session, SHUNT_ZK_STAT, path, &reply, err);
        if (status != SHUNT_OK) {
            return status;
        }
        if (reply.outcome == SHUNT_ZK_ABSENT) {
            shunt_buf_printf(out, root[len] == '\0' ? "there is no cluster %.100s" : "there is no chroot %.100s", path);
            return SHUNT_OK;
        }
    }
    shunt_buf_printf(out,
                     "%.100s is not a cluster: it lacks " SHUNT_IDEAL_STATES ", " SHUNT_EXTERNAL_VIEWS
                     " or " SHUNT_INSTANCE_CONFIGS,
                     root);
    return SHUNT_OK;
}

shunt_status shunt_zk_fail_no_cluster(shunt_zk_session *session, const char *root, shunt_error *err)
{
    shunt_buf cause = {0};
    shunt_status status = describe(session, root, &cause, err);
    if (status == SHUNT_OK) {
        search s = {0};
        find_clusters(session, &s);
        status = root[0] == '\0' ? SHUNT_ERR_INVALID : SHUNT_ERR_UNAVAILABLE;
        shunt_error_set(err, status, "%s; %s%s%s", shunt_buf_str(&cause).ptr,
                        s.found > 0 ? "clusters found: " : "no cluster was found", shunt_buf_str(&s.names).ptr,
                        s.found > MAX_NAMED ? " and more" : "");
        shunt_buf_fini(&s.names);
        shunt_arena_fini(&s.arena);
    }
    shunt_buf_fini(&cause);
    return status;
}
