#include "routing/daemon/daemon.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/net/events.h"
#include "routing/daemon/guard_routes.h"
#include "routing/daemon/observer.h"

typedef struct daemon_state {
    shunt_observer observer;
    const shunt_observer_options *options;
    int news_fd; /* the follower's call to look at the two flags */
    atomic_bool loaded, ended;
    shunt_error fault; /* why the follower ended */
} daemon_state;

static void *follow(void *context)
{
    daemon_state *state = context;
    shunt_cluster *cluster = state->observer.cluster;
    shunt_error err = {0};
    shunt_status status = shunt_cluster_load(cluster, &err);
    malloc_trim(0); /* what a start needs only for a while would stay resident */
    atomic_store(&state->loaded, status == SHUNT_OK);
    eventfd_write(state->news_fd, 1);
    while (status == SHUNT_OK && !shunt_cluster_is_stopped(cluster)) {
        status = shunt_cluster_follow(cluster, state->options->guard != NULL ? SHUNT_GUARD_FOLLOW_MS : INT64_MAX, &err);
    }
    if (status != SHUNT_OK && !shunt_cluster_is_stopped(cluster)) {
        shunt_error_set(&state->fault, status, "%s", err.message);
    }
    atomic_store(&state->ended, true);
    eventfd_write(state->news_fd, 1);
    return NULL;
}

static void on_news(evutil_socket_t fd, short what, void *context)
{
    daemon_state *state = context;
    eventfd_t count = 0;
    (void)what;
    eventfd_read(fd, &count);
    if (atomic_load(&state->ended)) {
        event_base_loopbreak(state->observer.base);
    } else if (atomic_load(&state->loaded) && !state->observer.loaded) {
        state->observer.loaded = true;
        state->options->on_ready(shunt_http_server_endpoint(state->observer.server), state->options->context);
    }
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    (void)number;
    (void)what;
    shunt_cluster_stop(context);
}

static shunt_status loop(daemon_state *state, shunt_error *err)
{
    shunt_observer *observer = &state->observer;
    struct event *events[] = {event_new(observer->base, state->news_fd, EV_READ | EV_PERSIST, on_news, state),
                              evsignal_new(observer->base, SIGTERM, on_signal, observer->cluster),
                              evsignal_new(observer->base, SIGINT, on_signal, observer->cluster)};
    bool armed = true;
    for (size_t i = 0; i < SHUNT_COUNT(events); i++) {
        armed = armed && events[i] != NULL && event_add(events[i], NULL) == 0;
    }
    pthread_t follower;
    shunt_status status = SHUNT_OK;
    if (!armed || pthread_create(&follower, NULL, follow, state) != 0) {
        status = shunt_fail(err, SHUNT_ERR_NO_MEMORY, "cannot start: out of memory or threads");
    } else {
        event_base_dispatch(observer->base);
        shunt_cluster_stop(observer->cluster);
        pthread_join(follower, NULL);
        status = state->fault.status == SHUNT_OK ? SHUNT_OK
                                                 : shunt_fail(err, state->fault.status, "%s", state->fault.message);
    }
    shunt_events_free(events, SHUNT_COUNT(events));
    return status;
}

static shunt_status serve(daemon_state *state, shunt_error *err)
{
    shunt_observer *observer = &state->observer;
    shunt_status status = shunt_observer_open(observer, &state->options->http, err);
    if (status == SHUNT_ERR_DENIED) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--listen: %s is not a loopback address; give --token-file%s",
                          state->options->http.listen.host,
                          state->options->guard != NULL ? "" : ", or else --allow-unauthenticated");
    }
    if (status != SHUNT_OK || shunt_offsets_follow(observer->offsets, err) != SHUNT_OK) {
        return err->status;
    }
    const shunt_observer_options *options = state->options;
    if (options->guard != NULL &&
        shunt_guard_routes_open(observer, options->guard, options->http.token, err) != SHUNT_OK) {
        return err->status;
    }
    return loop(state, err);
}

shunt_status shunt_observer_run(shunt_cluster *cluster, shunt_offsets *offsets, const shunt_observer_options *options,
                                shunt_error *err)
{
    signal(SIGPIPE, SIG_IGN);
    daemon_state state = {
        .observer = {.cluster = cluster,
                     .offsets = offsets,
                     .site = options->site,
                     .max_age_ms = options->max_age_ms != 0 ? options->max_age_ms : SHUNT_DEFAULT_MAX_AGE_MS,
                     .started_epoch_ms = shunt_clock_epoch_ms(),
                     .started_steady_ms = shunt_clock_steady_ms()},
        .options = options,
        .news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    if (state.news_fd < 0) {
        return shunt_fail_errno(err, "eventfd");
    }
    state.observer.base = event_base_new();
    shunt_status status = state.observer.base != NULL ? serve(&state, err) : shunt_fail_memory(err);
    shunt_observer_close(&state.observer);
    if (state.observer.base != NULL) {
        event_base_free(state.observer.base);
    }
    close(state.news_fd);
    return status;
}
