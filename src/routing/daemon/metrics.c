/* /metrics. Every series is read off one snapshot at each scrape, so those of a table vanish with it. */
#include <stdlib.h>

#include "common/base/clock.h"
#include "routing/daemon/doctor_routes.h"
#include "routing/daemon/guard_routes.h"
#include "routing/daemon/verdict_metrics.h"

typedef enum gauge {
    PERCENT,
    AT_MIN_PERCENT,
    WITHOUT_REDUNDANCY,
    UNAVAILABLE,
    BOUNDARY_DIFFERENCE,
    STALE,
    GAUGE_COUNT
} gauge;

/* Pinot's names are those that its JMX exporter rules make. Ours follow Prometheus's conventions, and do not mix with
 * the series of real brokers. */
static const struct {
    const char *pinot_name, *name, *help;
} gauges[GAUGE_COUNT] = {
    [PERCENT] = {"pinot_broker_percentOfReplicas_Value", "shunt_table_percent_of_replicas",
                 "The lowest percentage of a segment's replicas that serve."},
    [AT_MIN_PERCENT] = {"pinot_broker_segmentsAtMinPercentOfReplicas_Value", "shunt_table_segments_at_min_percent",
                        "Segments at that lowest percentage."},
    [WITHOUT_REDUNDANCY] = {"pinot_broker_segmentsWithoutRedundancy_Value", "shunt_table_segments_without_redundancy",
                            "Replicated segments with at most one replica that serves."},
    [UNAVAILABLE] = {"pinot_broker_unavailableSegments_Value", "shunt_table_unavailable_segments",
                     "Segments with no replica that serves."},
    [BOUNDARY_DIFFERENCE] = {"pinot_broker_timeBoundaryDifference_Value",
                             "shunt_table_time_boundary_difference_seconds",
                             "The greatest end time minus the time boundary."},
    [STALE] = {NULL, "shunt_table_stale", "1 for each table with a znode that could not be read."},
};

typedef struct scrape {
    shunt_observer *observer;
    shunt_freshness view;
    const shunt_snapshot *snapshot; /* NULL while loading */
    bool own_names;
    gauge gauge;
    size_t table, stale_tables;
    shunt_verdict_scrape verdicts;
    shunt_finding_counts findings;
} scrape;

static bool read_gauge(gauge which, const shunt_table_state *state, double *value)
{
    const double values[GAUGE_COUNT] = {
        [PERCENT] = state->percent_of_replicas,
        [AT_MIN_PERCENT] = state->segments_at_min_percent,
        [WITHOUT_REDUNDANCY] = state->segments_without_redundancy,
        [UNAVAILABLE] = state->unavailable_segments,
        [BOUNDARY_DIFFERENCE] = (double)state->max_end_ms - (double)state->time_value_ms,
        [STALE] = 1,
    };
    *value = values[which];
    if (which == STALE) {
        return state->stale_path != NULL;
    }
    return state->routed && !state->disabled &&
           (which != BOUNDARY_DIFFERENCE || (state->time_value != NULL && state->max_end_ms > 0));
}

static bool is_pinots(const scrape *s)
{
    return !s->own_names && gauges[s->gauge].pinot_name != NULL;
}

static const char *gauge_name(const scrape *s)
{
    return is_pinots(s) ? gauges[s->gauge].pinot_name : gauges[s->gauge].name;
}

static void write_table(scrape *s, const shunt_table *table, shunt_buf *out)
{
    shunt_table_state state = shunt_state_of(table);
    double value = 0;
    if (!read_gauge(s->gauge, &state, &value)) {
        return;
    }
    shunt_label labels[4] = {0};
    shunt_table_labels(table, is_pinots(s) ? "tableType" : "table_type", labels);
    bool in_seconds = s->gauge == BOUNDARY_DIFFERENCE && !is_pinots(s);
    shunt_prometheus_sample(out, gauge_name(s), labels, in_seconds ? value / 1000 : value);
    s->stale_tables += s->gauge == STALE;
}

static void write_view(const scrape *s, size_t table_count, shunt_buf *out)
{
    shunt_prometheus_family(out, "shunt_build_info", "gauge", "The version of shunt.");
    shunt_prometheus_sample(out, "shunt_build_info", (shunt_label[]){{"version", shunt_str_of(shunt_version())}, {0}},
                            1);
    shunt_prometheus_single(out, "shunt_ready", "gauge", "Whether /health succeeds.",
                            shunt_observer_is_ready(s->observer, &s->view));
    shunt_prometheus_single(out, "shunt_view_age_seconds", "gauge", "Time since the view was last known to be current.",
                            (double)s->view.age_ms / 1000);
    shunt_prometheus_single(out, "shunt_view_stale", "gauge", "Whether the source is cut off or silent.",
                            s->view.stale);
    shunt_prometheus_single(out, "shunt_tables", "gauge", "Physical tables that are followed.", (double)table_count);
    shunt_prometheus_single(out, "shunt_stale_tables", "gauge", "Tables with a znode that could not be read.",
                            (double)s->stale_tables);
    shunt_prometheus_single(out, "shunt_snapshots_total", "counter", "Snapshots published.",
                            s->snapshot != NULL ? (double)shunt_snapshot_version(s->snapshot) : 0);
}

static void write_work(const shunt_cluster_stats *stats, shunt_buf *out)
{
    static const char *const stages[SHUNT_STAGE_COUNT] = {"fetch", "parse", "apply"};
    shunt_prometheus_family(out, "shunt_update_seconds", "histogram", "Time that updates spent in each stage.");
    for (size_t i = 0; i < SHUNT_STAGE_COUNT; i++) {
        shunt_prometheus_histogram(out, "shunt_update_seconds",
                                   (shunt_label[]){{"stage", shunt_str_of(stages[i])}, {0}}, &stats->stages[i]);
    }
    shunt_prometheus_single(out, "shunt_parsed_bytes_total", "counter", "Inflated znode bytes that were parsed.",
                            (double)stats->bytes_parsed);
    shunt_prometheus_single(out, "shunt_skipped_bytes_total", "counter",
                            "Inflated znode bytes recognised as unchanged.", (double)stats->bytes_skipped);
    shunt_prometheus_single(out, "shunt_touched_segments_total", "counter",
                            "Segments whose routing was worked out again.", (double)stats->segments_touched);
    shunt_prometheus_single(out, "shunt_unreadable_znodes_total", "counter",
                            "Versions of znodes that could not be read.", (double)stats->unreadable_znodes);
}

static void write_zookeeper(const shunt_zookeeper_stats *zk, shunt_buf *out)
{
    shunt_prometheus_single(out, "shunt_zookeeper_connected", "gauge", "Whether there is a session.", zk->connected);
    shunt_prometheus_single(out, "shunt_zookeeper_sessions_total", "counter", "Sessions opened.", (double)zk->sessions);
    shunt_prometheus_single(out, "shunt_zookeeper_requests_total", "counter", "Requests sent.",
                            (double)zk->traffic.requests);
    shunt_prometheus_single(out, "shunt_zookeeper_read_bytes_total", "counter", "Bytes received.",
                            (double)zk->traffic.bytes);
    shunt_prometheus_single(out, "shunt_zookeeper_watches", "gauge", "Folders watched.", (double)zk->watches);
}

static void write_http(const shunt_http_stats *http, shunt_buf *out)
{
    static const char *const classes[] = {[2] = "2xx", [3] = "3xx", [4] = "4xx", [5] = "5xx"};
    shunt_prometheus_single(out, "shunt_http_connections", "gauge", "Connections that are open.",
                            (double)http->connections);
    shunt_prometheus_single(out, "shunt_http_evictions_total", "counter", "Connections closed because of the limit.",
                            (double)http->evictions);
    shunt_prometheus_family(out, "shunt_http_answers_total", "counter", "Answers, by class of status.");
    for (size_t i = 2; i < SHUNT_COUNT(classes); i++) {
        shunt_prometheus_sample(out, "shunt_http_answers_total",
                                (shunt_label[]){{"code", shunt_str_of(classes[i])}, {0}}, (double)http->answers[i]);
    }
}

static bool write_piece(void *state, shunt_buf *out)
{
    scrape *s = state;
    size_t table_count = s->snapshot != NULL ? shunt_snapshot_table_count(s->snapshot) : 0;
    for (; s->gauge < GAUGE_COUNT; s->gauge++, s->table = 0) {
        if (s->table == 0) {
            shunt_prometheus_family(out, gauge_name(s), "gauge", gauges[s->gauge].help);
        }
        while (s->table < table_count) {
            write_table(s, shunt_snapshot_table_at(s->snapshot, s->table++), out);
            if (out->len >= SHUNT_HTTP_PIECE_BYTES) {
                return true;
            }
        }
    }
    if (s->snapshot != NULL && shunt_verdict_scrape_write(&s->verdicts, out)) {
        return true;
    }
    shunt_cluster_stats stats = shunt_cluster_get_stats(s->observer->cluster);
    shunt_http_stats http = shunt_http_server_stats(s->observer->server);
    if (s->snapshot != NULL) {
        shunt_write_finding_counts(&s->findings, out);
    }
    write_view(s, table_count, out);
    write_work(&stats, out);
    if (stats.zookeeper.in_use) {
        write_zookeeper(&stats.zookeeper, out);
    }
    write_http(&http, out);
    shunt_guard_routes_write_metrics(s->observer, out);
    return false;
}

static void free_scrape(void *state)
{
    scrape *s = state;
    shunt_verdict_scrape_fini(&s->verdicts);
    shunt_snapshot_release(s->snapshot);
    free(s);
}

static void get_metrics(shunt_http_request *request, void *context)
{
    shunt_observer *observer = context;
    const char *names = shunt_http_query(request, "names");
    bool own_names = names != NULL && strcmp(names, "shunt") == 0;
    if (names != NULL && !own_names && strcmp(names, "pinot") != 0) {
        shunt_http_reply_error(request, 400, "names: expected pinot or shunt");
        return;
    }
    scrape *s = calloc(1, sizeof *s);
    if (s == NULL) {
        shunt_http_reply_error(request, 500, "out of memory");
        return;
    }
    s->observer = observer;
    s->own_names = own_names;
    s->view = shunt_cluster_freshness(observer->cluster);
    shunt_error err;
    if (shunt_snapshot_acquire(shunt_cluster_router(observer->cluster), &s->snapshot, NULL) == SHUNT_OK &&
        (shunt_verdict_scrape_init(&s->verdicts, s->snapshot, observer->offsets, &err) != SHUNT_OK ||
         shunt_count_findings(observer, s->snapshot, &s->view, &s->findings, &err) != SHUNT_OK)) {
        shunt_http_reply_error(request, 500, "%s", err.message);
        free_scrape(s);
        return;
    }
    shunt_http_reply_stream(request, SHUNT_PROMETHEUS_TYPE, (shunt_http_stream){write_piece, free_scrape, s});
}

const shunt_http_route shunt_metrics_routes[] = {{"GET", "/metrics", get_metrics, false}, {0}};
