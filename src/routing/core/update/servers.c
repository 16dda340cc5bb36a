#include "routing/core/update/servers.h"

#include <stdlib.h>

static void touch(shunt_servers *servers, uint32_t id)
{
    if (!servers->drafts[id].touched) {
        servers->drafts[id].touched = true;
        servers->touched.items[servers->touched.count++] = id;
    }
}

shunt_status shunt_servers_intern(shunt_store *store, shunt_servers *servers, shunt_str name, uint16_t *id,
                                  shunt_error *err)
{
    uint32_t found = shunt_name_table_find(&servers->names, name);
    if (found == 0) {
        size_t need = servers->names.ids.highest + 2;
        if (!SHUNT_RESERVE(servers->drafts, servers->capacity, need) ||
            !SHUNT_RESERVE(servers->touched.items, servers->touched.capacity, need)) {
            return shunt_fail_memory(err);
        }
        shunt_status status =
            shunt_name_table_add(store, &servers->names, name, "server", SHUNT_MAX_SERVERS, &found, err);
        if (status != SHUNT_OK) {
            return status;
        }
        servers->drafts[found] = (struct shunt_server_draft){0};
        touch(servers, found);
    }
    *id = (uint16_t)found;
    return SHUNT_OK;
}

void shunt_servers_retain(shunt_servers *servers, uint32_t id)
{
    servers->drafts[id].references++;
}

void shunt_servers_release(shunt_servers *servers, uint32_t id)
{
    if (--servers->drafts[id].references == 0) {
        touch(servers, id);
    }
}

static bool same_labels(const shunt_server_labels *a, const shunt_server_labels *b)
{
    return a != NULL && b != NULL && a->tags_size == b->tags_size && memcmp(a, b, sizeof *a + a->tags_size) == 0;
}

void shunt_servers_stage_config(shunt_store *store, shunt_servers *servers, uint32_t id, shunt_standing standing,
                                const shunt_server_labels *labels)
{
    shunt_server *staged = &servers->drafts[id].staged;
    if (same_labels(staged->labels, labels)) {
        shunt_store_retire(store, labels);
    } else {
        shunt_store_retire(store, staged->labels);
        staged->labels = labels;
    }
    /* A server that comes back starts with a clean record, and one that is removed needs none. */
    if (standing != staged->standing && (standing == SHUNT_ENABLED || standing == SHUNT_NO_CONFIG)) {
        staged->excluded = false;
    }
    staged->standing = standing;
    touch(servers, id);
}

void shunt_servers_stage_exclusion(shunt_servers *servers, uint32_t id, bool excluded)
{
    servers->drafts[id].staged.excluded = excluded;
    touch(servers, id);
}

void shunt_servers_stage_release(shunt_servers *servers, uint32_t id, shunt_releases release)
{
    servers->releases_changed |= servers->drafts[id].release != release;
    servers->drafts[id].release = release;
}

shunt_releases shunt_servers_releases(shunt_servers *servers)
{
    shunt_releases all = 0;
    for (uint32_t id = 1; id <= servers->names.ids.highest; id++) {
        all |= servers->drafts[id].release; /* an id is freed only once it has no config, and so none */
    }
    servers->releases_changed = false;
    return all;
}

void shunt_servers_stage_session(shunt_servers *servers, uint32_t id, uint64_t session, int64_t start_ms)
{
    servers->drafts[id].staged.session = session;
    servers->drafts[id].staged.session_start_ms = start_ms;
    touch(servers, id);
}

void shunt_servers_stage_session_end(shunt_servers *servers, uint32_t id, int64_t end_ms)
{
    if (servers->drafts[id].staged.session == 0) {
        servers->drafts[id].staged.session_seen_ms = end_ms;
        touch(servers, id);
    }
}

static bool is_sessionless(const shunt_server *server)
{
    return shunt_server_is_routable(server) && server->session == 0;
}

bool shunt_servers_apply(shunt_store *store, shunt_servers *servers, int64_t now_ms, bool *changed, bool *flipped)
{
    for (size_t i = 0; i < servers->touched.count; i++) {
        uint32_t id = servers->touched.items[i];
        struct shunt_server_draft *draft = &servers->drafts[id];
        const shunt_server *current = shunt_server_get(servers->states, id);
        draft->flipped = shunt_server_is_routable(current) != shunt_server_is_routable(&draft->staged);
        *flipped |= draft->flipped;
        servers->sessionless += (uint32_t)(is_sessionless(&draft->staged) - is_sessionless(current));
        if (draft->staged.session != current->session) {
            draft->staged.session_seen_ms = store->generation > 1 ? now_ms : 0;
        }
        *changed |= memcmp(current, &draft->staged, sizeof *current) != 0;
        if (!shunt_column_set(store, &servers->states, id, &draft->staged, sizeof draft->staged)) {
            return false;
        }
    }
    return true;
}

bool shunt_servers_sweep(shunt_store *store, shunt_servers *servers)
{
    while (servers->touched.count > 0) {
        uint32_t id = servers->touched.items[--servers->touched.count];
        struct shunt_server_draft *draft = &servers->drafts[id];
        draft->touched = draft->flipped = false;
        if (draft->references == 0 && draft->staged.standing == SHUNT_NO_CONFIG && draft->staged.session == 0 &&
            (!shunt_column_set(store, &servers->states, id, &(shunt_server){0}, sizeof(shunt_server)) ||
             !shunt_name_table_remove(store, &servers->names, id))) {
            return false;
        }
    }
    return true;
}

void shunt_servers_fini(shunt_store *store, shunt_servers *servers)
{
    for (size_t i = 0; i < servers->names.index.capacity; i++) {
        uint32_t id = servers->names.index.slots[i].id;
        shunt_store_retire(store, id != 0 ? servers->drafts[id].staged.labels : NULL);
    }
    shunt_name_table_fini(store, &servers->names);
    shunt_column_clear(store, &servers->states);
    shunt_ids_fini(&servers->touched);
    free(servers->drafts);
}
