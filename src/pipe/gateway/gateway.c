/* Starting the parts in order, running the loop, and stopping them in order. */
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/events.h"
#include "common/net/server_tls.h"
#include "pipe/delivery/checkpoint.h"
#include "pipe/delivery/worker.h"
#include "pipe/gateway/configuration.h"
#include "pipe/gateway/control.h"
#include "pipe/gateway/mqtt_rejects.h"
#include "pipe/gateway/report.h"
#include "pipe/gateway/search.h"
#include "pipe/gateway/show_rejects.h"
#include "pipe/gateway/status.h"
#include "pipe/listeners/frame_memory.h"
#include "pipe/listeners/login.h"
#include "pipe/listeners/mqtt.h"
#include "pipe/listeners/rest.h"
#include "pipe/listeners/rpc.h"

enum { DRAIN_MS = 1000, RATE_TICKS = 4 };

static void tune_process(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
#ifdef __GLIBC__
    /* Frames come and go all the time. Kept in the heap, they cost no page faults; a quiet second gives it back. */
    mallopt(M_MMAP_THRESHOLD, SHUNT_MAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    mallopt(M_ARENA_MAX, 2);
#endif
}

static void update_rate(shunt_pipe *pipe)
{
    uint64_t delivered = shunt_consumer_read(&pipe->consumer).progress.counts.delivered;
    double latest = (double)(delivered - pipe->rated_points), rate = pipe->points_per_second;
    rate = rate > 0 ? rate + (latest - rate) / RATE_TICKS : latest;
    pipe->points_per_second = rate >= 0.01 ? rate : 0;
    pipe->rated_points = delivered;
}

/* Once inserts have stopped, gives back the memory that was kept for them. */
static void rest_if_quiet(shunt_gateway *gateway)
{
    enum { QUIET_TICKS = 3 };
    gateway->quiet_ticks = gateway->service.decoder.request == gateway->requests_at_tick ? gateway->quiet_ticks + 1 : 0;
    gateway->requests_at_tick = gateway->service.decoder.request;
    if (gateway->quiet_ticks == QUIET_TICKS) {
        shunt_decoder_fini(&gateway->service.decoder);
        shunt_intake_rest(gateway->service.intake);
#ifdef __GLIBC__
        malloc_trim(0);
#endif
    }
}

/* Clients get only the files that the journal, the pipes and HTTP cannot need. */
static void share_files(shunt_gateway *gateway)
{
    enum { OWN_FILES = 64, HTTP_FILES = 256, FILES_OF_A_PIPE = 8, LEAST_CLIENTS = 16 };
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    int64_t left = (int64_t)SHUNT_MIN(files.rlim_cur, INT32_MAX) - OWN_FILES - HTTP_FILES -
                   FILES_OF_A_PIPE * (int64_t)gateway->pipes->count;
    gateway->service.max_connections = SHUNT_MIN(gateway->options->max_connections, SHUNT_MAX(left, LEAST_CLIENTS));
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    shunt_gateway *gateway = context;
    (void)fd;
    (void)what;
    share_files(gateway);
    shunt_pool_tick(gateway->pool);
    for (size_t i = 0; i < gateway->pipes->count; i++) {
        update_rate(gateway->pipes->pipes[i]);
    }
    shunt_report_tick(gateway);
    rest_if_quiet(gateway);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    (void)number;
    (void)what;
    event_base_loopbreak(context);
}

static void on_hangup(evutil_socket_t number, short what, void *gateway)
{
    (void)number;
    (void)what;
    shunt_gateway_reload(gateway);
}

/* The intake's view of delivery */

static shunt_status on_staged(void *gateway, const shunt_insert *insert, shunt_stretch where, shunt_error *err)
{
    return shunt_fanout_stage(&((shunt_gateway *)gateway)->fanout, insert, where, err);
}

static void on_written(void *context, uint64_t end, int64_t written_ms)
{
    shunt_gateway *gateway = context;
    shunt_fanout_publish(&gateway->fanout, end, written_ms);
    if (end / gateway->pipes->dir.segment_bytes != gateway->published_to / gateway->pipes->dir.segment_bytes) {
        shunt_retention_wake(gateway->retention);
    }
    gateway->published_to = end;
}

static void on_discarded(void *gateway)
{
    shunt_fanout_discard(&((shunt_gateway *)gateway)->fanout);
}

static bool has_room(void *context, uint64_t end, shunt_error *obstacle)
{
    shunt_gateway *gateway = context;
    bool has = shunt_retention_has_room(gateway->retention, end);
    if (!has && gateway->pipes->dir.reserve.is_short) {
        shunt_error_set(obstacle, SHUNT_ERR_UNAVAILABLE,
                        "the gateway cannot write its journal; retry later: %s: No space left on device",
                        gateway->pipes->dir.data);
    } else if (!has) {
        shunt_error_set(obstacle, SHUNT_ERR_UNAVAILABLE, "the gateway is at its disk limit, because %s; retry later",
                        gateway->pipes->dir.reject_room.live > gateway->pipes->dir.journal_room / 2
                            ? "of rejects (see SHOW PIPES)"
                        : gateway->pipes->count > 0 ? "a pipe is behind (see SHOW PIPES)"
                                                    : "it has no pipe");
    }
    return has;
}

static void ask_for_room(void *gateway, uint64_t position)
{
    shunt_retention_ask_for_room(((shunt_gateway *)gateway)->retention, position);
}

static void on_room(void *gateway)
{
    shunt_pool_resume(((shunt_gateway *)gateway)->pool);
}

/* Starting */

static shunt_status open_listeners(shunt_gateway *gateway, shunt_error *err)
{
    const shunt_gateway_options *options = gateway->options;
    gateway->pool = shunt_pool_new(gateway->base, &gateway->service, (size_t)options->frame_budget);
    if (gateway->pool == NULL) {
        return shunt_fail_memory(err);
    }
    bool loopback_only = shunt_users_are_default(options->users);
    shunt_http_options http = {.listen = options->http,
                               .certificate_file = options->certificate_file,
                               .key_file = options->key_file,
                               .max_body_bytes = SHUNT_MAX_REST_BODY_BYTES};
    if (shunt_gateway_guard_login(options, options->users, err) != SHUNT_OK ||
        shunt_endpoint_is_loopback(&options->http, &gateway->http_is_local, err) != SHUNT_OK) {
        return err->status;
    }
    http.loopback_only = loopback_only || gateway->http_is_local;
    if ((options->certificate_file != NULL &&
         shunt_tls_server_new(options->certificate_file, options->key_file, &gateway->tls, err) != SHUNT_OK) ||
        shunt_pool_listen(gateway->pool, &shunt_rpc_protocol, &gateway->rpc, loopback_only, gateway->tls, err) !=
            SHUNT_OK ||
        (gateway->mqtt.host[0] != '\0' && shunt_pool_listen(gateway->pool, &shunt_mqtt_protocol, &gateway->mqtt,
                                                            loopback_only, gateway->tls, err) != SHUNT_OK) ||
        shunt_http_server_new(gateway->base, &http, &gateway->http, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_http_server_add_routes(gateway->http, shunt_gateway_metrics_routes, gateway);
    shunt_http_server_add_routes(gateway->http, shunt_rest_routes, &gateway->service);
    shunt_http_server_add_routes(gateway->http, shunt_gateway_page_routes, gateway);
    shunt_http_server_add_routes(gateway->http, shunt_gateway_rejects_routes, gateway);
    shunt_http_server_add_routes(gateway->http, shunt_gateway_search_routes, gateway);
    shunt_http_server_add_routes(gateway->http, shunt_gateway_mqtt_routes, gateway);
    return SHUNT_OK;
}

static shunt_status open_publish_rejects(shunt_gateway *gateway, shunt_error *err)
{
    shunt_data_dir *dir = &gateway->pipes->dir;
    shunt_publish_rejects_options options = {.data = dir->data,
                                             .makes_directory = gateway->mqtt.host[0] != '\0',
                                             .room_bytes = SHUNT_MIN(dir->rejects_floor, SHUNT_MAX_KEPT_PUBLISH_BYTES),
                                             .drops_oldest = dir->options.drops_oldest,
                                             .syncs_later = gateway->options->syncs_later,
                                             .full_timeout_ms = gateway->options->full_timeout_ms,
                                             .rows = gateway->service.intake,
                                             .on_disk = &dir->reject_room.on_disk};
    return shunt_publish_rejects_open(gateway->base, &options, &gateway->service.publish_rejects, err);
}

static shunt_status start(shunt_gateway *gateway, shunt_error *err)
{
    const shunt_gateway_options *options = gateway->options;
    shunt_service *service = &gateway->service;
    if (open_listeners(gateway, err) != SHUNT_OK ||
        shunt_checkpoint_restore(&options->storage, service->zone, &gateway->pipes, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_pipe_set *set = gateway->fanout.set = gateway->pipes;
    service->run = options->syncs_later ? (uint64_t)shunt_clock_ns(CLOCK_REALTIME) : SHUNT_RUN_DURABLE;
    service->precision = service->decoder.precision = set->dir.precision;
    if (shunt_catalogue_open(set->dir.data, set->dir.journal, (size_t)options->catalogue_limit, &gateway->catalogue,
                             err) != SHUNT_OK) {
        return err->status;
    }
    set->dir.catalogue = gateway->catalogue;
    if ((gateway->retention = shunt_retention_new(set)) == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_intake_options intake = {.journal = set->dir.journal,
                                   .readers = {on_staged, on_written, on_discarded, has_room, ask_for_room, gateway},
                                   .syncs_later = options->syncs_later,
                                   .full_timeout_ms = options->full_timeout_ms,
                                   .max_record_bytes = set->dir.journal_room / 2,
                                   .max_waiting_bytes = (uint64_t)options->frame_budget * SHUNT_WAITING_BUDGETS,
                                   .on_room = on_room,
                                   .context = gateway};
    if (shunt_fanout_catch_up(&gateway->fanout, err) != SHUNT_OK ||
        shunt_intake_new(gateway->base, &intake, &service->intake, err) != SHUNT_OK ||
        open_publish_rejects(gateway, err) != SHUNT_OK || shunt_gateway_run_statements(gateway, err) != SHUNT_OK ||
        shunt_retention_save(gateway->retention, err) != SHUNT_OK ||
        shunt_retention_start(gateway->retention, shunt_intake_news_fd(service->intake), err) != SHUNT_OK) {
        return err->status;
    }
    for (size_t i = 0; i < set->count; i++) {
        shunt_worker_launch(set->pipes[i]);
    }
    share_files(gateway);
    if (service->max_connections < options->max_connections) {
        shunt_log(SHUNT_LOG_WARNING, "`ulimit -n` leaves room for %" PRId64 " clients; raise it for more",
                  service->max_connections);
    }
    return SHUNT_OK;
}

/* Stopping */

/* Hurries the workers, and says whether any that can deliver still has something to. */
static bool hurry(shunt_pipe_set *set)
{
    bool busy = false;
    for (size_t i = 0; i < set->count; i++) {
        shunt_consumer_hurry(&set->pipes[i]->consumer, true);
        shunt_consumer_state state = shunt_consumer_read(&set->pipes[i]->consumer);
        busy |= set->pipes[i]->has_worker && !state.failing && !shunt_progress_is_idle(&state.progress);
    }
    return busy;
}

static shunt_status stop_pipes(shunt_gateway *gateway, shunt_error *err)
{
    shunt_pipe_set *set = gateway->pipes;
    for (int64_t until = shunt_clock_steady_ms() + DRAIN_MS; hurry(set) && shunt_clock_steady_ms() < until;) {
        usleep(2000);
    }
    for (size_t i = 0; i < set->count; i++) {
        shunt_worker_interrupt(set->pipes[i]);
    }
    for (size_t i = 0; i < set->count; i++) {
        shunt_worker_halt(set->pipes[i]);
    }
    return shunt_retention_save(gateway->retention, err);
}

static shunt_status serve(shunt_gateway *gateway, shunt_error *err)
{
    struct event *events[] = {event_new(gateway->base, -1, EV_PERSIST, on_tick, gateway),
                              evsignal_new(gateway->base, SIGHUP, on_hangup, gateway),
                              evsignal_new(gateway->base, SIGTERM, on_signal, gateway->base),
                              evsignal_new(gateway->base, SIGINT, on_signal, gateway->base)};
    bool armed = true;
    for (size_t i = 0; i < SHUNT_COUNT(events); i++) {
        armed = armed && events[i] != NULL && event_add(events[i], i == 0 ? &(struct timeval){.tv_sec = 1} : NULL) == 0;
    }
    shunt_status status = armed ? start(gateway, err) : shunt_fail_memory(err);
    if (status == SHUNT_OK) {
        gateway->options->on_ready(&gateway->rpc, shunt_http_server_endpoint(gateway->http), &gateway->mqtt,
                                   gateway->options->context);
        event_base_dispatch(gateway->base);
    }
    shunt_retention_stop(gateway->retention);
    shunt_publish_rejects_close(gateway->service.publish_rejects);
    shunt_intake_free(gateway->service.intake);
    shunt_http_logins_end(&gateway->service);
    shunt_pool_free(gateway->pool);
    SSL_CTX_free(gateway->tls);
    shunt_http_server_free(gateway->http);
    if (status == SHUNT_OK) {
        status = stop_pipes(gateway, err);
    }
    shunt_fanout_forget(&gateway->fanout);
    shunt_retention_free(gateway->retention);
    shunt_catalogue_close(gateway->catalogue);
    shunt_pipe_set_free(gateway->pipes);
    shunt_events_free(events, SHUNT_COUNT(events));
    return status;
}

shunt_status shunt_gateway_run(const shunt_gateway_options *options, shunt_error *err)
{
    tune_process();
    shunt_arena arena = {0};
    shunt_error fault = {0};
    shunt_gateway gateway = {.service = {.users = options->users,
                                         .max_connections = options->max_connections,
                                         .execute = shunt_gateway_execute},
                             .options = options,
                             .latest = options,
                             .rpc = options->listen,
                             .mqtt = options->mqtt,
                             .base = event_base_new()};
    const char *zone_name;
    shunt_status status = shunt_zone_load_local(&arena, &gateway.service.zone, &zone_name, &fault);
    if (status == SHUNT_OK) {
        status = gateway.base != NULL ? serve(&gateway, &fault) : shunt_fail_memory(&fault);
    }
    if (gateway.base != NULL) {
        event_base_free(gateway.base);
    }
    shunt_decoder_fini(&gateway.service.decoder);
    shunt_arena_fini(&arena);
    return status == SHUNT_OK ? SHUNT_OK : shunt_fail(err, status, "%s", fault.message);
}
