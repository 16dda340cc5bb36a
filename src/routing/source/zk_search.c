#include "routing/source/zk_search.h"

#include <stdio.h>

#include "common/base/arena.h"
#include "routing/source/layout.h"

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

static void add_place(search *s, const char *parent, shunt_str name, int depth)
{
    size_t size = strlen(parent) + name.len + 2;
    char *path = s->count < MAX_VISITS && depth <= MAX_DEPTH ? shunt_arena_alloc(&s->arena, size, 1) : NULL;
    if (path != NULL) {
        snprintf(path, size, "%s/%.*s", strcmp(parent, "/") == 0 ? "" : parent, (int)name.len, name.ptr);
        s->places[s->count++] = (place){path, depth};
    }
}

static void look_at(search *s, place here, shunt_str children)
{
    size_t count = 0;
    for (shunt_str rest = children, name; shunt_zk_next_name(&rest, &name); count++) {
        if (shunt_str_is(name, SHUNT_IDEAL_STATES)) {
            if (s->found++ < MAX_NAMED) {
                shunt_buf_printf(&s->names, "%s%s", s->found > 1 ? ", " : "", here.path);
            }
            return;
        }
    }
    for (shunt_str name; count <= MAX_CHILDREN && shunt_zk_next_name(&children, &name);) {
        add_place(s, here.path, name, here.depth + 1);
    }
}

/* Free `names` afterwards, whether or not it fails. */
static shunt_status find_clusters(shunt_zk_session *session, search *s, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    add_place(s, "", SHUNT_STR(""), 0);
    for (size_t i = 0; i < s->count && status == SHUNT_OK; i++) {
        shunt_zk_reply reply = {0};
        status = shunt_zk_ask(session, SHUNT_ZK_LIST, shunt_str_of(s->places[i].path), &reply, err);
        look_at(s, s->places[i], reply.result.data);
    }
    shunt_arena_fini(&s->arena);
    return s->names.failed ? shunt_fail_memory(err) : status;
}

static shunt_status fail_naming(search *s, shunt_status status, const char *cause, shunt_error *err)
{
    return shunt_fail(err, status, "%s; %s%s%s", cause, s->found > 0 ? "clusters found: " : "no cluster was found",
                      shunt_buf_str(&s->names).ptr, s->found > MAX_NAMED ? " and more" : "");
}

shunt_status shunt_zk_choose_cluster(shunt_zk_session *session, shunt_zk_address *address, shunt_error *err)
{
    search s = {0};
    shunt_status status = find_clusters(session, &s, err);
    if (status == SHUNT_OK && s.found == 1 && s.names.len > 1 && s.names.len < sizeof address->root) {
        memcpy(address->root, shunt_buf_str(&s.names).ptr, s.names.len + 1);
    } else if (status == SHUNT_OK) {
        status = fail_naming(&s, SHUNT_ERR_INVALID, "the address must end in the cluster's name", err);
    }
    shunt_buf_fini(&s.names);
    return status;
}

static shunt_status describe(shunt_zk_session *session, const char *root, char *out, size_t size, shunt_error *err)
{
    for (size_t len = 0; root[len] != '\0';) {
        len += 1 + strcspn(root + len + 1, "/");
        shunt_zk_reply reply;
        if (shunt_zk_ask(session, SHUNT_ZK_STAT, (shunt_str){root, len}, &reply, err) != SHUNT_OK) {
            return err->status;
        }
        if (reply.result.outcome == SHUNT_ZK_ABSENT) {
            snprintf(out, size, "there is no %s %.*s", root[len] == '\0' ? "cluster" : "chroot",
                     (int)SHUNT_MIN(len, 100), root);
            return SHUNT_OK;
        }
    }
    snprintf(out, size,
             "%.100s is not a cluster: it lacks " SHUNT_IDEAL_STATES ", " SHUNT_EXTERNAL_VIEWS
             " or " SHUNT_INSTANCE_CONFIGS,
             root);
    return SHUNT_OK;
}

shunt_status shunt_zk_fail_no_cluster(shunt_zk_session *session, const char *root, shunt_error *err)
{
    char cause[256];
    search s = {0};
    bool asked =
        describe(session, root, cause, sizeof cause, err) == SHUNT_OK && find_clusters(session, &s, err) == SHUNT_OK;
    shunt_status status = asked ? fail_naming(&s, SHUNT_ERR_UNAVAILABLE, cause, err) : err->status;
    shunt_buf_fini(&s.names);
    return status;
}
