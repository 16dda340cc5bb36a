#include "routing/daemon/health_log.h"

#include <event2/event.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/map.h"
#include "routing/advice/readiness.h"
#include "routing/report/answer.h"
#include "routing/report/health.h"

typedef struct history {
    shunt_health_point points[SHUNT_MAX_HEALTH_POINTS];
    size_t count;
    uint32_t rank;      /* of the last verdict, if there is a point */
    uint64_t last_seen; /* a snapshot's version */
    char table[];
} history;

struct shunt_health_log {
    shunt_cluster *cluster;
    shunt_offsets *offsets;
    struct event *timer;
    shunt_map histories;
    uint64_t version;
    const char *controller_fault;
};

static history *history_of(shunt_health_log *log, const char *table)
{
    shunt_str name = shunt_str_of(table);
    history *h = shunt_map_get(&log->histories, name);
    if (h == NULL && (h = calloc(1, sizeof *h + name.len + 1)) != NULL) {
        memcpy(h->table, table, name.len + 1);
        if (!shunt_map_put(&log->histories, (shunt_str){h->table, name.len}, h)) {
            free(h);
            return NULL;
        }
    }
    return h;
}

/* A table that is whole when it is first seen is no news. */
static void log_verdict(history *h, const shunt_table_health *health)
{
    shunt_log_level level = health->whole ? SHUNT_LOG_INFO : SHUNT_LOG_WARNING;
    const char *name = shunt_health_name(health->rank);
    const char *colon = health->whole ? "" : ": ";
    const char *why = health->whole ? "" : health->problems->text;
    if (h->count > 0 && h->rank != health->rank) {
        shunt_log(level, "table %s: %s (was %s)%s%s", h->table, name, shunt_health_name(h->rank), colon, why);
    } else if (h->count == 0 && !health->whole) {
        shunt_log(level, "table %s: %s: %s", h->table, name, why);
    }
    h->rank = health->rank;
}

static void log_controller(shunt_health_log *log, const shunt_snapshot *snapshot)
{
    const char *fault = shunt_why_views_stand_still(&snapshot->state);
    if (fault != log->controller_fault) {
        shunt_log(fault != NULL ? SHUNT_LOG_WARNING : SHUNT_LOG_INFO, "%s",
                  fault != NULL ? fault : "a controller updates the external views again");
    }
    log->controller_fault = fault;
}

static void note(history *h, const shunt_table_health *health, int64_t now_ms)
{
    shunt_table_state state = shunt_state_of(health->table);
    shunt_health_point point = {now_ms, state.percent_of_replicas, health->without_redundancy, health->unavailable,
                                state.routed && !state.disabled};
    const shunt_health_point *last = h->count > 0 ? &h->points[h->count - 1] : NULL;
    if (last != NULL && last->percent == point.percent && last->without_redundancy == point.without_redundancy &&
        last->unavailable == point.unavailable && last->has_gauges == point.has_gauges) {
        return;
    }
    if (h->count == SHUNT_MAX_HEALTH_POINTS) {
        memmove(h->points, h->points + 1, --h->count * sizeof point);
    }
    h->points[h->count++] = point;
}

/* The verdict on a table that consumes can change with time and with offsets, so under the same snapshot. */
static void judge_tables(shunt_health_log *log, const shunt_snapshot *snapshot, bool is_new, shunt_advice *advice)
{
    const shunt_evidence *evidence = shunt_offsets_evidence(log->offsets, advice);
    int64_t now_ms = shunt_clock_epoch_ms();
    for (size_t i = 0; i < shunt_snapshot_table_count(snapshot); i++) {
        const shunt_table *table = shunt_snapshot_table_at(snapshot, i);
        history *h = is_new || table->side == SHUNT_REALTIME ? history_of(log, shunt_table_name(table)) : NULL;
        const shunt_table_health *health;
        if (h == NULL) {
            continue;
        }
        h->last_seen = log->version;
        if (evidence != NULL && shunt_check_health(advice, snapshot, table, evidence, &health, NULL) == SHUNT_OK) {
            log_verdict(h, health);
            note(h, health, now_ms);
        }
    }
}

static void catch_up(shunt_health_log *log, const shunt_snapshot *snapshot)
{
    shunt_advice *advice;
    if (shunt_snapshot_version(snapshot) < log->version || shunt_advice_new(&advice, NULL) != SHUNT_OK) {
        return;
    }
    bool is_new = shunt_snapshot_version(snapshot) > log->version;
    log->version = shunt_snapshot_version(snapshot);
    log_controller(log, snapshot);
    judge_tables(log, snapshot, is_new, advice);
    shunt_advice_free(advice);
    for (size_t i = log->histories.count; i-- > 0;) {
        history *h = log->histories.entries[i].value;
        if (h->last_seen != log->version) {
            shunt_map_remove(&log->histories, shunt_str_of(h->table));
            free(h);
        }
    }
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    shunt_health_log *log = context;
    const shunt_snapshot *snapshot;
    (void)fd;
    (void)what;
    if (shunt_snapshot_acquire(shunt_cluster_router(log->cluster), &snapshot, NULL) == SHUNT_OK) {
        catch_up(log, snapshot);
        shunt_snapshot_release(snapshot);
    }
}

shunt_status shunt_health_log_new(struct event_base *base, shunt_cluster *cluster, shunt_offsets *offsets,
                                  shunt_health_log **out, shunt_error *err)
{
    shunt_health_log *log = calloc(1, sizeof *log);
    *out = NULL;
    if (log == NULL || (log->timer = event_new(base, -1, EV_PERSIST, on_timer, log)) == NULL ||
        event_add(log->timer, &(struct timeval){.tv_sec = 1}) != 0) {
        shunt_health_log_free(log);
        return shunt_fail_memory(err);
    }
    log->cluster = cluster;
    log->offsets = offsets;
    *out = log;
    return SHUNT_OK;
}

void shunt_health_log_free(shunt_health_log *log)
{
    if (log == NULL) {
        return;
    }
    if (log->timer != NULL) {
        event_free(log->timer);
    }
    for (size_t i = 0; i < log->histories.count; i++) {
        free(log->histories.entries[i].value);
    }
    shunt_map_fini(&log->histories);
    free(log);
}

const shunt_health_point *shunt_health_log_read(shunt_health_log *log, const shunt_snapshot *snapshot,
                                                const char *table, size_t *count)
{
    catch_up(log, snapshot);
    const history *h = shunt_map_get(&log->histories, shunt_str_of(table));
    *count = h != NULL ? h->count : 0;
    return h != NULL ? h->points : NULL;
}
