#include "pipe/listeners/pool.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "common/base/clock.h"
#include "common/net/events.h"
#include "pipe/listeners/connection.h"
#include "pipe/listeners/login.h"

/* A hash is done. Those whose logins waited serve their frames again. */
static void on_hashed(evutil_socket_t fd, short what, void *context)
{
    shunt_pool *pool = context;
    (void)what;
    eventfd_read(fd, &(eventfd_t){0});
    for (shunt_connection *c = TAILQ_FIRST(&pool->connections); c != NULL; c = TAILQ_NEXT(c, link)) {
        if (c->peer.awaits_hash) {
            c->peer.awaits_hash = c->peer.busy = false;
            c->opened_ms = shunt_clock_steady_ms();
            shunt_connection_resume(c);
        }
    }
    shunt_http_logins_resume(pool->service);
}

static void renew_rights(shunt_connection *c)
{
    shunt_ticket *ticket = &c->peer.ticket;
    ticket->rights = shunt_users_rights(c->peer.service->users, shunt_str_of(ticket->rights->user));
    if (ticket->rights == NULL) {
        shunt_connection_end(c, "its user has been removed");
        event_active(c->readable, EV_READ, 0);
    }
}

bool shunt_pool_follow_users(shunt_pool *pool)
{
    for (shunt_connection *c = TAILQ_FIRST(&pool->connections); c != NULL; c = TAILQ_NEXT(c, link)) {
        if (shunt_peer_has_login(&c->peer)) {
            renew_rights(c);
        }
    }
    shunt_events_free(&pool->logins, 1);
    pool->logins =
        event_new(pool->base, shunt_users_news_fd(pool->service->users), EV_READ | EV_PERSIST, on_hashed, pool);
    if (pool->logins == NULL || event_add(pool->logins, NULL) != 0) {
        return false;
    }
    event_active(pool->logins, EV_READ, 0); /* for those that wait for a hash of the former users */
    return true;
}

/* At the limit, the oldest connection without a login makes room. */
static bool find_place(shunt_pool *pool)
{
    bool full = pool->count >= (size_t)pool->service->max_connections;
    for (shunt_connection *c = TAILQ_FIRST(&pool->connections); full && c != NULL; c = TAILQ_NEXT(c, link)) {
        if (!shunt_peer_has_login(&c->peer) && !c->peer.busy) {
            shunt_connection_destroy(c);
            return true;
        }
    }
    return !full;
}

static void adopt(void *context, int fd)
{
    const shunt_listener *from = context;
    shunt_connection_open(from, fd, find_place(from->pool));
}

void shunt_pool_tick(shunt_pool *pool)
{
    int64_t now = shunt_clock_steady_ms();
    for (shunt_connection *c = TAILQ_FIRST(&pool->connections), *next; c != NULL; c = next) {
        next = TAILQ_NEXT(c, link);
        const char *why = shunt_connection_overstay(c, now);
        if (why != NULL) {
            shunt_connection_end(c, why);
            shunt_connection_destroy(c);
        } else if (c->peer.stream.ended) {
            c->peer.ticket.is_patient = false;
        } else if (c->peer.busy && c->peer.ticket.is_patient && ++c->busy_ticks > 1) {
            shunt_connection_hear_waiter(c);
        }
    }
    shunt_frame_memory_rest(&pool->memory);
    for (size_t i = 0; i < pool->listener_count; i++) {
        shunt_acceptor_resume(&pool->listeners[i].acceptor);
    }
    shunt_pool_resume(pool);
}

shunt_pool *shunt_pool_new(struct event_base *base, shunt_service *service, size_t frame_budget)
{
    shunt_pool *pool = calloc(1, sizeof *pool);
    if (pool != NULL) {
        pool->base = base;
        pool->service = service;
        pool->memory.budget = frame_budget;
        TAILQ_INIT(&pool->connections);
        for (size_t i = 0; i < SHUNT_FRAME_CLASSES; i++) {
            TAILQ_INIT(&pool->queues[i]);
        }
    }
    if (pool != NULL && !shunt_pool_follow_users(pool)) {
        shunt_pool_free(pool);
        return NULL;
    }
    return pool;
}

shunt_status shunt_pool_listen(shunt_pool *pool, const shunt_protocol *protocol, shunt_endpoint *endpoint,
                               bool loopback_only, SSL_CTX *tls, shunt_error *err)
{
    assert(pool->listener_count < SHUNT_MAX_LISTENERS);
    shunt_listener *made = &pool->listeners[pool->listener_count++];
    *made = (shunt_listener){pool, protocol, tls, {.adopt = adopt, .context = made}};
    return shunt_acceptor_open(&made->acceptor, pool->base, endpoint, loopback_only, err);
}

void shunt_pool_free(shunt_pool *pool)
{
    if (pool == NULL) {
        return;
    }
    for (shunt_connection *c = TAILQ_FIRST(&pool->connections), *next; c != NULL; c = next) {
        next = TAILQ_NEXT(c, link);
        shunt_connection_destroy(c);
    }
    for (size_t i = 0; i < pool->listener_count; i++) {
        shunt_acceptor_close(&pool->listeners[i].acceptor);
    }
    shunt_events_free(&pool->logins, 1);
    shunt_frame_memory_rest(&pool->memory);
    free(pool);
}

void shunt_pool_set_tls(shunt_pool *pool, SSL_CTX *tls)
{
    for (size_t i = 0; i < pool->listener_count; i++) {
        pool->listeners[i].tls = tls;
    }
}

size_t shunt_pool_connections(const shunt_pool *pool)
{
    return pool->count;
}

void shunt_pool_resume(shunt_pool *pool)
{
    shunt_connections_admit(pool);
}
