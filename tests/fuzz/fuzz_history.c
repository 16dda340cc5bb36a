/* A history, read from a file and asked its questions. Words from: cluster/history.c routing/update/znode.c */
#include "fuzz/cluster.h"
#include "routing/source/cluster.h"
#include "routing/source/history.h"

static shunt_status ask(void *context, shunt_cluster *cluster, const shunt_question *question, shunt_error *err)
{
    (void)context;
    const shunt_snapshot *snapshot;
    if (shunt_snapshot_acquire(shunt_cluster_router(cluster), &snapshot, err) != SHUNT_OK) {
        return SHUNT_OK;
    }
    if (question->kind == SHUNT_ASK_ROUTE) {
        shunt_route_options options = {sizeof options, question->request_id, shunt_cluster_now_ms(cluster),
                                       question->database, false};
        fuzz_query(snapshot, question->text, &options);
    } else {
        fuzz_survey(snapshot);
    }
    shunt_snapshot_release(snapshot);
    return SHUNT_OK;
}

/* A line can name any file to be read. Whatever its encoding and escapes, it must not name one that is not ours. */
static bool names_other_files(shunt_str input)
{
    shunt_buf narrow = {0};
    for (size_t i = 0; i < input.len; i++) {
        shunt_buf_append(&narrow, input.ptr + i, input.ptr[i] != '\0');
    }
    const char *text = shunt_buf_str(&narrow).ptr;
    bool does = strstr(text, "\\u006") != NULL;
    for (const char *at = text; !does && (at = strstr(at, "\"file\"")) != NULL; at++) {
        does = strncmp(at, "\"file\":\"blob\"", strlen("\"file\":\"blob\"")) != 0;
    }
    shunt_buf_fini(&narrow);
    return does;
}

bool fuzz_one(shunt_str input)
{
    if (names_other_files(input)) {
        return false;
    }
    fuzz_file("blob", SHUNT_STR("{\"mapFields\":{\"s0\":{\"Server_a_1\":\"ONLINE\"}}}"));
    shunt_replay replay = {fuzz_file("history.jsonl", input), ask, NULL};
    shunt_cluster *cluster;
    shunt_error err;
    FUZZ_CHECK(shunt_cluster_new(shunt_replay_source(&replay), NULL, &cluster, &err) == SHUNT_OK);
    shunt_status status = shunt_cluster_load(cluster, &err);
    FUZZ_CHECK(status != SHUNT_ERR_NO_MEMORY);
    shunt_cluster_free(cluster);
    return status == SHUNT_OK;
}
