/* `shunt demo --serve`: the daemon, with the sample story as its source. */
#include "common/base/clock.h"
#include "common/terminal/terminal.h"
#include "demo/sample/story.h"
#include "demo/sample_commands.h"
#include "routing/commands/routing_commands.h"
#include "routing/source/cluster.h"

enum { SCENE_MS = 10000 };

typedef struct player {
    uint64_t scene;
    int64_t due_ms; /* of the next one, on the steady clock */
} player;

static shunt_status put(void *cluster, const shunt_sample_znode *znode, shunt_error *err)
{
    return shunt_cluster_put(cluster, znode->path, (shunt_str){znode->bytes.data, znode->bytes.len}, err);
}

static shunt_status play(void *state, shunt_cluster *cluster, shunt_error *err)
{
    player *p = state;
    shunt_log(SHUNT_LOG_INFO, "%s", shunt_story_caption(p->scene));
    shunt_status status = shunt_story_write(p->scene++, put, cluster, err);
    p->due_ms = shunt_clock_steady_ms() + SCENE_MS;
    if (status != SHUNT_OK) {
        return status;
    }
    return shunt_cluster_commit(cluster, err);
}

static shunt_status follow(void *state, shunt_cluster *cluster, int64_t wait_ms, shunt_error *err)
{
    player *p = state;
    int64_t left_ms = p->due_ms - shunt_clock_steady_ms();
    return left_ms > 0 ? shunt_cluster_wait(cluster, SHUNT_MIN(wait_ms, left_ms), err) : play(p, cluster, err);
}

static int run(const shunt_args *args, void (*invite)(const shunt_endpoint *endpoint))
{
    shunt_error err = {0};
    shunt_cluster *cluster;
    shunt_source story = {.load = play, .follow = follow, .state = &(player){0}};
    if (shunt_cluster_new(story, &(shunt_cluster_options){.follow = true, .details = true}, &cluster, &err) !=
        SHUNT_OK) {
        return shunt_cli_fail(&err);
    }
    int exit_status = shunt_cli_serve(cluster, args, invite);
    shunt_cluster_free(cluster);
    return exit_status;
}

static void invite_to(const char *scheme, const shunt_endpoint *endpoint)
{
    shunt_term_print(stdout, SHUNT_BOLD, "Open %s://%s/ in a browser. Ctrl-C ends the demo.\n", scheme,
                     shunt_endpoint_format(endpoint).text);
}

static void invite_to_http(const shunt_endpoint *endpoint)
{
    invite_to("http", endpoint);
}

static void invite_to_https(const shunt_endpoint *endpoint)
{
    invite_to("https", endpoint);
}

int shunt_demo_serve(const shunt_args *args)
{
    return run(args, shunt_args_has(args, "--tls-cert") ? invite_to_https : invite_to_http);
}
