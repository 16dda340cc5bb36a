#include "routing/source/cluster.h"

#include <assert.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/nearest.h"
#include "routing/limits.h"
#include "routing/source/departures.h"
#include "routing/source/layout.h"

#define SYSTEM_CLOCK INT64_MIN

enum { MAX_WAIT_MS = 60000, HIDDEN_STEP_MS = 1000 };

typedef struct wanted_table {
    shunt_nearest nearest; /* `best` points into `nearest_name` */
    char nearest_name[256];
    bool found;
} wanted_table;

struct shunt_cluster {
    shunt_source source;
    shunt_cluster_options options;
    shunt_router *router;
    shunt_tap tap;
    wanted_table *wanted;
    int stop_fd;
    atomic_bool stopped;
    _Atomic int64_t clock_ms;
    int64_t lead_ms; /* the most that the time of day has been ahead of the steady clock */

    /* The update in progress. */
    int64_t began_ns, parse_ns, reader_ns;
    uint64_t unreadable;

    pthread_mutex_t lock; /* for the rest */
    int64_t confirmed_ms; /* 0 if the source never ages */
    int64_t hurried_ms;   /* the time that somebody wants confirmed */
    shunt_freshness view; /* `stale` only if cut off */
    shunt_cluster_stats stats;
};

static int64_t steady_ns(void)
{
    return shunt_clock_ns(CLOCK_MONOTONIC);
}

static shunt_status read_metadata(void *context, shunt_router *router, const char *table, const char *const *segments,
                                  size_t count, shunt_error *err)
{
    shunt_cluster *cluster = context;
    (void)router;
    int64_t start = steady_ns();
    shunt_status status = cluster->source.read_metadata(cluster->source.state, table, segments, count, err);
    cluster->reader_ns += steady_ns() - start;
    return status;
}

static shunt_status equip(shunt_cluster *cluster, shunt_error *err)
{
    const shunt_cluster_options *options = &cluster->options;
    cluster->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (cluster->stop_fd < 0) {
        return shunt_fail_errno(err, "eventfd");
    }
    cluster->wanted = calloc(options->table_count + 1, sizeof *cluster->wanted);
    if (cluster->wanted == NULL) {
        return shunt_fail_memory(err);
    }
    for (size_t i = 0; i < options->table_count; i++) {
        cluster->wanted[i].nearest.wanted = shunt_raw_table_name(shunt_str_of(options->tables[i]));
    }
    shunt_status status = shunt_router_new(&cluster->router, err);
    if (status != SHUNT_OK) {
        return status;
    }
    if (options->details) {
        shunt_router_keep_details(cluster->router);
    }
    if (cluster->source.read_metadata != NULL) {
        shunt_router_set_metadata_reader(cluster->router, read_metadata, cluster);
        shunt_router_set_metadata_use(cluster->router, options->metadata_use);
    }
    return SHUNT_OK;
}

shunt_status shunt_cluster_new(shunt_source source, const shunt_cluster_options *options, shunt_cluster **out,
                               shunt_error *err)
{
    shunt_cluster *cluster = *out = calloc(1, sizeof *cluster);
    if (cluster == NULL) {
        if (source.free != NULL) {
            source.free(source.state);
        }
        return shunt_fail_memory(err);
    }
    cluster->source = source;
    cluster->options = options != NULL ? *options : (shunt_cluster_options){0};
    cluster->options.login = NULL;
    cluster->options.details |= cluster->options.all_metadata;
    cluster->lead_ms = INT64_MIN;
    atomic_init(&cluster->clock_ms, cluster->options.has_at ? cluster->options.at_ms : SYSTEM_CLOCK);
    pthread_mutex_init(&cluster->lock, NULL);
    shunt_status status = equip(cluster, err);
    if (status != SHUNT_OK) {
        shunt_cluster_free(cluster);
        *out = NULL;
    }
    return status;
}

void shunt_cluster_free(shunt_cluster *cluster)
{
    if (cluster == NULL) {
        return;
    }
    if (cluster->source.free != NULL) {
        cluster->source.free(cluster->source.state);
    }
    shunt_router_free(cluster->router);
    if (cluster->stop_fd >= 0) {
        close(cluster->stop_fd);
    }
    pthread_mutex_destroy(&cluster->lock);
    free(cluster->wanted);
    free(cluster);
}

shunt_router *shunt_cluster_router(shunt_cluster *cluster)
{
    return cluster->router;
}

const shunt_cluster_options *shunt_cluster_get_options(const shunt_cluster *cluster)
{
    return &cluster->options;
}

void shunt_cluster_set_tap(shunt_cluster *cluster, shunt_tap tap)
{
    cluster->tap = tap;
}

void shunt_cluster_log(const shunt_cluster *cluster, shunt_log_level level, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (cluster->options.log != NULL) {
        cluster->options.log(level, message);
    }
}

void shunt_cluster_progress(const shunt_cluster *cluster, const char *what, uint64_t done, uint64_t total)
{
    if (cluster->options.progress != NULL) {
        cluster->options.progress(what, done, total);
    }
}

static void offer(wanted_table *wanted, shunt_str name)
{
    shunt_nearest_offer(&wanted->nearest, name);
    if (wanted->nearest.best.ptr == name.ptr) {
        snprintf(wanted->nearest_name, sizeof wanted->nearest_name, "%.*s", (int)name.len, name.ptr);
        wanted->nearest.best = shunt_str_of(wanted->nearest_name);
    }
}

bool shunt_cluster_wants(shunt_cluster *cluster, const char *path)
{
    shunt_str table = cluster->options.table_count > 0 ? shunt_path_table(path) : (shunt_str){0};
    if (table.ptr == NULL) {
        return strcmp(path, SHUNT_REBALANCES) == 0 ? cluster->options.details : !shunt_path_is_passed_over(path);
    }
    if (shunt_path_below(path, SHUNT_SCHEMAS).ptr != NULL) { /* a config may name any, as its schemaName */
        return true;
    }
    bool names_it = shunt_path_below(path, SHUNT_TABLE_CONFIGS).ptr != NULL ||
                    shunt_path_below(path, SHUNT_LOGICAL_TABLES).ptr != NULL;
    bool wants = false;
    for (size_t i = 0; i < cluster->options.table_count; i++) {
        wanted_table *wanted = &cluster->wanted[i];
        if (shunt_str_equal_nocase(wanted->nearest.wanted, table)) {
            wanted->found |= names_it;
            wants = true;
        } else if (names_it && !wanted->found) {
            offer(wanted, table);
        }
    }
    return wants;
}

static shunt_status check_wanted(shunt_cluster *cluster, shunt_error *err)
{
    for (size_t i = 0; i < cluster->options.table_count; i++) {
        const wanted_table *wanted = &cluster->wanted[i];
        if (wanted->found) {
            continue;
        }
        const char *name = cluster->options.tables[i];
        shunt_error missing;
        if (wanted->nearest.best.ptr == NULL) {
            shunt_error_set(&missing, SHUNT_ERR_NOT_FOUND, "%.200s: no such table", name);
        } else {
            shunt_error_set(&missing, SHUNT_ERR_NOT_FOUND, "%.200s: no such table; did you mean %s%s?", name,
                            wanted->nearest_name, name + wanted->nearest.wanted.len);
        }
        if (!shunt_cluster_is_live(cluster)) {
            return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "%s", missing.message);
        }
        shunt_cluster_log(cluster, SHUNT_LOG_WARNING, "%s", missing.message);
    }
    return SHUNT_OK;
}

void shunt_cluster_begin(shunt_cluster *cluster)
{
    cluster->began_ns = steady_ns();
    cluster->parse_ns = 0;
}

static shunt_status check_running(const shunt_cluster *cluster, shunt_error *err)
{
    return shunt_cluster_is_stopped(cluster) ? shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "stopped") : SHUNT_OK;
}

static shunt_status prepare_put(shunt_cluster *cluster, const char *path, shunt_str bytes, shunt_error *err)
{
    if (cluster->began_ns == 0) {
        shunt_cluster_begin(cluster);
    }
    shunt_status status = check_running(cluster, err);
    if (status != SHUNT_OK || cluster->tap.put == NULL) {
        return status;
    }
    return cluster->tap.put(cluster->tap.context, path, bytes, err);
}

/* A flood of broken znodes must not bury the first few. Their tables still show as stale. */
static void warn_unreadable(shunt_cluster *cluster, const char *path, const char *cause)
{
    if (++cluster->unreadable <= SHUNT_MAX_WARNINGS_PER_UPDATE) {
        bool says_where = strncmp(cause, path, strlen(path)) == 0;
        shunt_cluster_log(cluster, SHUNT_LOG_WARNING, "%s%s%s", says_where ? "" : path, says_where ? "" : ": ", cause);
    }
}

shunt_status shunt_cluster_put(shunt_cluster *cluster, const char *path, shunt_str bytes, shunt_error *err)
{
    if (!shunt_cluster_wants(cluster, path)) {
        return SHUNT_OK;
    }
    bytes.ptr = bytes.ptr != NULL ? bytes.ptr : "";
    shunt_status status = prepare_put(cluster, path, bytes, err);
    if (status != SHUNT_OK) {
        return status;
    }
    shunt_error fault;
    int64_t start = steady_ns();
    status = shunt_router_put(cluster->router, path, bytes.ptr, bytes.len, &fault);
    cluster->parse_ns += steady_ns() - start;
    if (status == SHUNT_ERR_NO_MEMORY) {
        return shunt_fail_memory(err);
    }
    if (status != SHUNT_OK) {
        warn_unreadable(cluster, path, fault.message);
    }
    return SHUNT_OK;
}

shunt_status shunt_cluster_put_unreadable(shunt_cluster *cluster, const char *path, const char *cause, shunt_error *err)
{
    if (!shunt_cluster_wants(cluster, path)) {
        return SHUNT_OK;
    }
    if (prepare_put(cluster, path, (shunt_str){0}, err) != SHUNT_OK) {
        return err->status;
    }
    warn_unreadable(cluster, path, cause);
    return shunt_router_put_unreadable(cluster->router, path, cause, err);
}

shunt_status shunt_cluster_delete(shunt_cluster *cluster, const char *path, shunt_error *err)
{
    if (!shunt_cluster_wants(cluster, path)) {
        return SHUNT_OK;
    }
    if (cluster->tap.remove != NULL && cluster->tap.remove(cluster->tap.context, path, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_router_delete(cluster->router, path, err);
}

shunt_status shunt_cluster_note_stored_size(shunt_cluster *cluster, const char *path, uint64_t bytes, shunt_error *err)
{
    return shunt_cluster_wants(cluster, path) ? shunt_router_note_stored_size(cluster->router, path, bytes, err)
                                              : SHUNT_OK;
}

static void count_update(shunt_cluster *cluster, int64_t apply_ns, int64_t total_ns)
{
    shunt_cluster_stats *stats = &cluster->stats;
    pthread_mutex_lock(&cluster->lock);
    shunt_histogram_add(&stats->stages[SHUNT_STAGE_FETCH], total_ns - cluster->parse_ns - apply_ns);
    shunt_histogram_add(&stats->stages[SHUNT_STAGE_PARSE], cluster->parse_ns);
    shunt_histogram_add(&stats->stages[SHUNT_STAGE_APPLY], apply_ns);
    stats->bytes_parsed = shunt_router_counter(cluster->router, SHUNT_COUNTER_BYTES_PARSED);
    stats->bytes_skipped = shunt_router_counter(cluster->router, SHUNT_COUNTER_BYTES_SKIPPED);
    stats->segments_touched = shunt_router_counter(cluster->router, SHUNT_COUNTER_SEGMENTS_TOUCHED);
    stats->unreadable_znodes += cluster->unreadable;
    pthread_mutex_unlock(&cluster->lock);
}

/* Whether the time of day has stepped back by more than is worth hiding. */
static bool was_set_back(const shunt_cluster *cluster)
{
    return atomic_load(&cluster->clock_ms) == SYSTEM_CLOCK && cluster->lead_ms != INT64_MIN &&
           shunt_clock_epoch_ms() - shunt_clock_steady_ms() < cluster->lead_ms - HIDDEN_STEP_MS;
}

/* A router's timers would stand still after a step back, so it is not told of a small one. */
static int64_t router_now_ms(shunt_cluster *cluster)
{
    int64_t now = shunt_cluster_now_ms(cluster);
    if (atomic_load(&cluster->clock_ms) != SYSTEM_CLOCK) {
        return now;
    }
    int64_t steady = shunt_clock_steady_ms();
    cluster->lead_ms = SHUNT_MAX(cluster->lead_ms, now - steady);
    return steady + cluster->lead_ms;
}

shunt_status shunt_cluster_recheck_metadata(shunt_cluster *cluster, bool with_details, shunt_metadata_reader recheck,
                                            void *context, shunt_error *err)
{
    return shunt_router_recheck_metadata(cluster->router, with_details, recheck, context, err);
}

shunt_status shunt_cluster_commit(shunt_cluster *cluster, shunt_error *err)
{
    if (cluster->began_ns == 0) {
        shunt_cluster_begin(cluster);
    }
    if (was_set_back(cluster)) {
        shunt_cluster_log(cluster, SHUNT_LOG_WARNING, "the clock was set back; judging anew which segments are new");
        shunt_router_forget_time(cluster->router);
        cluster->lead_ms = INT64_MIN;
    }
    int64_t start = steady_ns();
    cluster->reader_ns = 0;
    if (shunt_router_commit(cluster->router, router_now_ms(cluster), err) != SHUNT_OK) {
        return err->status;
    }
    int64_t end = steady_ns();
    count_update(cluster, end - start - cluster->reader_ns, end - cluster->began_ns);
    if (cluster->unreadable > SHUNT_MAX_WARNINGS_PER_UPDATE) {
        shunt_cluster_log(cluster, SHUNT_LOG_WARNING, "%llu more znodes could not be read",
                          (unsigned long long)cluster->unreadable - SHUNT_MAX_WARNINGS_PER_UPDATE);
    }
    cluster->unreadable = 0;
    cluster->began_ns = 0;
    return cluster->tap.commit != NULL ? cluster->tap.commit(cluster->tap.context, err) : SHUNT_OK;
}

shunt_status shunt_cluster_load(shunt_cluster *cluster, shunt_error *err)
{
    if (cluster->source.load(cluster->source.state, cluster, err) != SHUNT_OK) {
        return err->status;
    }
    bool is_saving = cluster->tap.put != NULL;
    if (cluster->options.details && !is_saving && shunt_read_departures(&cluster->source, cluster->router) &&
        shunt_cluster_commit(cluster, err) != SHUNT_OK) {
        return err->status;
    }
    return check_wanted(cluster, err);
}

/* Only this thread writes `view`, so it reads it without the lock. */
static int64_t ms_to_next_timer(shunt_cluster *cluster)
{
    if (cluster->view.stale || atomic_load(&cluster->clock_ms) != SYSTEM_CLOCK) {
        return INT64_MAX;
    }
    int64_t now = router_now_ms(cluster);
    int64_t due = shunt_router_next_timer(cluster->router);
    return due > now && !was_set_back(cluster) ? due - now : 0;
}

shunt_status shunt_cluster_follow(shunt_cluster *cluster, int64_t wait_ms, shunt_error *err)
{
    int64_t to_timer = ms_to_next_timer(cluster);
    wait_ms = SHUNT_MIN(wait_ms, to_timer);
    shunt_status status = cluster->source.follow != NULL
                              ? cluster->source.follow(cluster->source.state, cluster, wait_ms, err)
                              : shunt_cluster_wait(cluster, wait_ms, err);
    if (status == SHUNT_OK && ms_to_next_timer(cluster) == 0) {
        shunt_cluster_begin(cluster);
        status = shunt_cluster_commit(cluster, err);
        status = cluster->view.stale ? SHUNT_OK : status; /* cut off while reading metadata */
    }
    return status == SHUNT_ERR_UNAVAILABLE && shunt_cluster_is_stopped(cluster) ? SHUNT_OK : status;
}

int shunt_cluster_stop_fd(const shunt_cluster *cluster)
{
    return cluster->stop_fd;
}

shunt_status shunt_cluster_wait(shunt_cluster *cluster, int64_t wait_ms, shunt_error *err)
{
    poll(&(struct pollfd){.fd = cluster->stop_fd, .events = POLLIN}, 1,
         (int)SHUNT_MIN(SHUNT_MAX(wait_ms, 0), MAX_WAIT_MS));
    return check_running(cluster, err);
}

bool shunt_cluster_is_live(const shunt_cluster *cluster)
{
    return cluster->source.follow != NULL && cluster->options.follow;
}

void shunt_cluster_stop(shunt_cluster *cluster)
{
    atomic_store(&cluster->stopped, true);
    eventfd_write(cluster->stop_fd, 1);
}

bool shunt_cluster_is_stopped(const shunt_cluster *cluster)
{
    return atomic_load(&cluster->stopped);
}

void shunt_cluster_set_clock(shunt_cluster *cluster, int64_t epoch_ms)
{
    atomic_store(&cluster->clock_ms, epoch_ms);
}

int64_t shunt_cluster_now_ms(const shunt_cluster *cluster)
{
    int64_t clock_ms = atomic_load(&cluster->clock_ms);
    return clock_ms != SYSTEM_CLOCK ? clock_ms : shunt_clock_epoch_ms();
}

void shunt_cluster_confirm(shunt_cluster *cluster, int64_t steady_ms)
{
    pthread_mutex_lock(&cluster->lock);
    assert(steady_ms >= cluster->confirmed_ms);
    cluster->confirmed_ms = steady_ms;
    cluster->view = (shunt_freshness){0};
    pthread_mutex_unlock(&cluster->lock);
}

bool shunt_cluster_is_confirmed(shunt_cluster *cluster, int64_t steady_ms)
{
    pthread_mutex_lock(&cluster->lock);
    bool is_confirmed = !shunt_cluster_is_live(cluster) || cluster->confirmed_ms > steady_ms;
    pthread_mutex_unlock(&cluster->lock);
    return is_confirmed;
}

void shunt_cluster_hurry(shunt_cluster *cluster, int64_t steady_ms)
{
    pthread_mutex_lock(&cluster->lock);
    cluster->hurried_ms = SHUNT_MAX(cluster->hurried_ms, steady_ms);
    pthread_mutex_unlock(&cluster->lock);
}

bool shunt_cluster_is_hurried(shunt_cluster *cluster)
{
    pthread_mutex_lock(&cluster->lock);
    bool is_hurried = cluster->hurried_ms > 0 && cluster->hurried_ms >= cluster->confirmed_ms;
    pthread_mutex_unlock(&cluster->lock);
    return is_hurried;
}

void shunt_cluster_cut_off(shunt_cluster *cluster, const char *cause)
{
    pthread_mutex_lock(&cluster->lock);
    cluster->view.stale = true;
    snprintf(cluster->view.cause, sizeof cluster->view.cause, "%s", cause);
    pthread_mutex_unlock(&cluster->lock);
}

shunt_freshness shunt_cluster_freshness(shunt_cluster *cluster)
{
    pthread_mutex_lock(&cluster->lock);
    shunt_freshness view = cluster->view;
    view.age_ms = cluster->confirmed_ms != 0 ? shunt_clock_steady_ms() - cluster->confirmed_ms : 0;
    pthread_mutex_unlock(&cluster->lock);
    if (!view.stale && view.age_ms > SHUNT_STALE_AFTER_MS) {
        view.stale = true;
        snprintf(view.cause, sizeof view.cause, "the source is slow to answer, or a large change is being read");
    }
    return view;
}

void shunt_cluster_set_zookeeper_stats(shunt_cluster *cluster, const shunt_zookeeper_stats *stats)
{
    pthread_mutex_lock(&cluster->lock);
    cluster->stats.zookeeper = *stats;
    pthread_mutex_unlock(&cluster->lock);
}

shunt_cluster_stats shunt_cluster_get_stats(shunt_cluster *cluster)
{
    pthread_mutex_lock(&cluster->lock);
    shunt_cluster_stats stats = cluster->stats;
    pthread_mutex_unlock(&cluster->lock);
    return stats;
}
