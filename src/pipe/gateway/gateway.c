/* Starting the parts in order, running the loop, and stopping them in order. */
#include "pipe/gateway/gateway.h"

#include <event2/event.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "pipe/delivery/keeper.h"
#include "pipe/listeners/rpc.h"

enum { MAX_HTTP_BODY_BYTES = 16 << 20, MAX_ZONE_BYTES = 1 << 20, DRAIN_MS = 1000, RATE_TICKS = 4 };

static const shunt_http_route *const route_lists[] = {
    shunt_gateway_metrics_routes,
    shunt_gateway_rest_routes,
    shunt_gateway_page_routes,
};

bool shunt_gateway_may_watch(shunt_gateway *gateway, shunt_http_request *request)
{
    shunt_error err;
    const char *header = shunt_http_header(request, "Authorization");
    shunt_code code =
        gateway->http_is_local ? SHUNT_CODE_OK : shunt_users_check_basic(gateway->options->users, header, &err);
    if (code != SHUNT_CODE_OK) {
        gateway->refused_logins += code == SHUNT_CODE_WRONG_PASSWORD;
        shunt_http_add_header(request, "WWW-Authenticate", "Basic realm=\"shunt\", charset=\"UTF-8\"");
        shunt_http_reply_error(request, 401, "%s", err.message);
    }
    return code == SHUNT_CODE_OK;
}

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

/* The machine's zone, or else UTC. */
static const shunt_zone *load_zone(shunt_arena *arena)
{
    const shunt_zone *zone = NULL;
    shunt_str name = shunt_str_of(getenv("TZ"));
    shunt_str_strip_prefix(&name, ":");
    if (name.len > 0 && name.ptr[0] != '/') {
        return shunt_zone_load(name, arena, &zone, NULL) == SHUNT_OK ? zone : NULL;
    }
    shunt_buf bytes = {0};
    bool read = shunt_file_read(name.len > 0 ? name.ptr : "/etc/localtime", MAX_ZONE_BYTES, &bytes, NULL) == SHUNT_OK &&
                shunt_zone_parse(shunt_buf_str(&bytes), arena, &zone, NULL) == SHUNT_OK;
    shunt_buf_fini(&bytes);
    return read ? zone : NULL;
}

static void update_rates(shunt_ledger *ledger)
{
    pthread_mutex_lock(&ledger->lock);
    for (size_t i = 0; i < ledger->count; i++) {
        shunt_pipe *pipe = ledger->pipes[i];
        double latest = (double)(pipe->progress.counts.delivered - pipe->rated_points);
        double rate = pipe->points_per_second;
        rate = rate > 0 ? rate + (latest - rate) / RATE_TICKS : latest;
        pipe->points_per_second = rate >= 0.01 ? rate : 0;
        pipe->rated_points = pipe->progress.counts.delivered;
    }
    pthread_mutex_unlock(&ledger->lock);
}

/* Once inserts have stopped, gives back the memory that was kept for them. */
static void rest_if_quiet(shunt_gateway *gateway)
{
    enum { QUIET_TICKS = 3 };
    gateway->quiet_ticks = gateway->decoder.request == gateway->requests_at_tick ? gateway->quiet_ticks + 1 : 0;
    gateway->requests_at_tick = gateway->decoder.request;
    if (gateway->quiet_ticks == QUIET_TICKS) {
        shunt_decoder_fini(&gateway->decoder);
        shunt_intake_rest(gateway->intake);
#ifdef __GLIBC__
        malloc_trim(0);
#endif
    }
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    shunt_gateway *gateway = context;
    (void)fd;
    (void)what;
    shunt_rpc_tick(gateway->rpc);
    update_rates(gateway->ledger);
    rest_if_quiet(gateway);
}

static void on_signal(evutil_socket_t number, short what, void *context)
{
    (void)number;
    (void)what;
    event_base_loopbreak(context);
}

static void on_room(void *context)
{
    shunt_rpc_resume(((shunt_gateway *)context)->rpc);
}

static shunt_status refuse_default_login(const char *flag, const shunt_endpoint *endpoint, shunt_error *err)
{
    return shunt_fail(
        err, SHUNT_ERR_INVALID,
        "%s: %s is not a loopback address, and the password is still root; give --password-file or --users", flag,
        endpoint->host);
}

static shunt_status open_listeners(shunt_gateway *gateway, shunt_error *err)
{
    const shunt_gateway_options *options = gateway->options;
    bool loopback_only = shunt_users_are_default(options->users);
    shunt_status status = shunt_rpc_new(gateway, loopback_only, &gateway->rpc, err);
    if (status != SHUNT_OK) {
        return status == SHUNT_ERR_DENIED ? refuse_default_login("--listen", &options->listen, err) : status;
    }
    shunt_http_options http = {.listen = options->http,
                               .loopback_only = true,
                               .certificate_file = options->certificate_file,
                               .key_file = options->key_file,
                               .max_body_bytes = MAX_HTTP_BODY_BYTES};
    status = shunt_http_server_new(gateway->base, &http, &gateway->http, err);
    gateway->http_is_local = status == SHUNT_OK;
    if (status == SHUNT_ERR_DENIED) {
        http.loopback_only = false;
        status = loopback_only ? refuse_default_login("--http", &options->http, err)
                               : shunt_http_server_new(gateway->base, &http, &gateway->http, err);
    }
    for (size_t i = 0; i < SHUNT_COUNT(route_lists) && status == SHUNT_OK; i++) {
        shunt_http_server_add_routes(gateway->http, route_lists[i], gateway);
    }
    return status;
}

static shunt_status run_statements(shunt_gateway *gateway, shunt_error *err)
{
    const shunt_gateway_options *options = gateway->options;
    for (size_t i = 0; i < options->statement_count; i++) {
        shunt_outcome outcome = {0};
        shunt_code code =
            shunt_gateway_execute(gateway, shunt_str_of(options->statements[i]), gateway->zone, NULL, &outcome, err);
        shunt_outcome_fini(&outcome);
        if (code != SHUNT_CODE_OK) {
            shunt_error_wrap(err, "statement %zu", i + 1);
            return err->status;
        }
    }
    return SHUNT_OK;
}

static shunt_status save(shunt_ledger *ledger, shunt_error *err)
{
    pthread_mutex_lock(&ledger->change_lock);
    shunt_status status = shunt_ledger_save(ledger, err);
    pthread_mutex_unlock(&ledger->change_lock);
    return status;
}

static shunt_status start(shunt_gateway *gateway, shunt_error *err)
{
    shunt_status status = open_listeners(gateway, err);
    status = status == SHUNT_OK ? shunt_ledger_open(gateway->options, gateway->zone, &gateway->ledger, err) : status;
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_ledger *ledger = gateway->ledger;
    gateway->precision = gateway->decoder.precision = ledger->precision;
    status = shunt_intake_new(gateway->base, ledger, on_room, gateway, &gateway->intake, err);
    status = status == SHUNT_OK ? run_statements(gateway, err) : status;
    status = status == SHUNT_OK ? save(ledger, err) : status;
    if (status == SHUNT_OK) {
        status = shunt_keeper_start(ledger, shunt_intake_news_fd(gateway->intake), &gateway->keeper, err);
    }
    for (size_t i = 0; i < ledger->count && status == SHUNT_OK; i++) {
        shunt_pipe_launch(ledger->pipes[i]);
    }
    return status;
}

/* Hurries the workers, and says whether any that can deliver still has something to. */
static bool hurry(shunt_ledger *ledger)
{
    bool busy = false;
    pthread_mutex_lock(&ledger->lock);
    ledger->hurried = true;
    for (size_t i = 0; i < ledger->count; i++) {
        shunt_pipe *pipe = ledger->pipes[i];
        pthread_cond_signal(&pipe->wake);
        busy |= pipe->has_worker && !pipe->failing && !shunt_progress_is_idle(&pipe->progress);
    }
    pthread_mutex_unlock(&ledger->lock);
    return busy;
}

static shunt_status stop_pipes(shunt_ledger *ledger, shunt_error *err)
{
    for (int64_t until = shunt_clock_steady_ms() + DRAIN_MS; hurry(ledger) && shunt_clock_steady_ms() < until;) {
        usleep(2000);
    }
    for (size_t i = 0; i < ledger->count; i++) {
        shunt_pipe_interrupt(ledger->pipes[i]);
    }
    for (size_t i = 0; i < ledger->count; i++) {
        shunt_pipe_halt(ledger->pipes[i]);
    }
    return save(ledger, err);
}

static shunt_status serve(shunt_gateway *gateway, shunt_error *err)
{
    struct event *events[] = {event_new(gateway->base, -1, EV_PERSIST, on_tick, gateway),
                              evsignal_new(gateway->base, SIGTERM, on_signal, gateway->base),
                              evsignal_new(gateway->base, SIGINT, on_signal, gateway->base)};
    bool armed = true;
    for (size_t i = 0; i < SHUNT_COUNT(events); i++) {
        armed = armed && events[i] != NULL && event_add(events[i], i == 0 ? &(struct timeval){.tv_sec = 1} : NULL) == 0;
    }
    shunt_status status = armed ? start(gateway, err) : shunt_fail_memory(err);
    if (status == SHUNT_OK) {
        gateway->options->on_ready(shunt_rpc_endpoint(gateway->rpc), shunt_http_server_endpoint(gateway->http),
                                   gateway->options->context);
        event_base_dispatch(gateway->base);
    }
    shunt_keeper_stop(gateway->keeper);
    shunt_intake_free(gateway->intake);
    shunt_rpc_free(gateway->rpc);
    shunt_http_server_free(gateway->http);
    status = status == SHUNT_OK ? stop_pipes(gateway->ledger, err) : status;
    shunt_ledger_free(gateway->ledger);
    for (size_t i = 0; i < SHUNT_COUNT(events); i++) {
        if (events[i] != NULL) {
            event_free(events[i]);
        }
    }
    return status;
}

shunt_status shunt_gateway_run(const shunt_gateway_options *options, shunt_error *err)
{
    tune_process();
    shunt_arena arena = {0};
    shunt_error fault = {0};
    shunt_gateway gateway = {.options = options, .zone = load_zone(&arena), .base = event_base_new()};
    shunt_status status = gateway.base != NULL ? serve(&gateway, &fault) : shunt_fail_memory(&fault);
    if (gateway.base != NULL) {
        event_base_free(gateway.base);
    }
    shunt_decoder_fini(&gateway.decoder);
    shunt_arena_fini(&arena);
    return status == SHUNT_OK ? SHUNT_OK : shunt_fail(err, status, "%s", fault.message);
}
