#include "routing/daemon/verdict_metrics.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/net/http_server.h"
#include "routing/advice/readiness.h"
#include "routing/source/layout.h"

typedef enum table_family {
    WHOLE,
    PROBLEM,
    UNSERVED,
    BROKERS,
    PAUSED,
    DISABLED,
    STOPPED,
    CONSUMING,
    TABLE_FAMILIES
} table_family;

typedef enum server_family { LIVE, ROUTABLE, ASSIGNED, MISSING, CATCHING_UP, SERVER_FAMILIES } server_family;

static const struct {
    const char *name, *help;
} of_tables[TABLE_FAMILIES] =
    {
        [WHOLE] = {"shunt_table_whole", "Whether the table passes shunt status --check."},
        [PROBLEM] = {"shunt_table_problem", "1 for each problem that makes queries on a table fail or miss rows."},
        [UNSERVED] = {"shunt_table_unserved_segments",
                      "Segments that no live server serves, new ones on dead servers included."},
        [BROKERS] = {"shunt_table_brokers", "Live brokers that serve the table."},
        [PAUSED] = {"shunt_table_paused", "Whether a realtime table's consumption is paused."},
        [DISABLED] = {"shunt_table_disabled", "Whether the table is disabled."},
        [STOPPED] = {"shunt_partition_stopped",
                     "Whether a stream partition's newest segment is OFFLINE on every server."},
        [CONSUMING] = {"shunt_partition_consuming_replicas", "Live servers that consume a stream partition."},
},
  of_servers[SERVER_FAMILIES] = {
      [LIVE] = {"shunt_server_live", "Whether the server has a session in ZooKeeper."},
      [ROUTABLE] = {"shunt_server_routable", "Whether the server's config lets it take queries."},
      [ASSIGNED] = {"shunt_server_assigned_segments", "Segments that the server should serve, new ones aside."},
      [MISSING] = {"shunt_server_missing_segments", "Of those, how many it does not."},
      [CATCHING_UP] = {"shunt_server_catching_up", "Whether the server is behind its streams, or may be."},
};

void shunt_table_labels(const shunt_table *table, const char *type_label, shunt_label out[3])
{
    shunt_str name = shunt_str_of(shunt_table_name(table));
    shunt_str raw = shunt_raw_table_name(name);
    const char *dot = memchr(raw.ptr, '.', raw.len);
    out[0] = (shunt_label){"database", {raw.ptr, dot != NULL ? (size_t)(dot - raw.ptr) : 0}};
    out[1] = (shunt_label){"table", raw};
    out[2] = (shunt_label){type_label, shunt_str_of(name.ptr + SHUNT_MIN(raw.len + 1, name.len))};
}

static void write_table(table_family family, const shunt_table_health *health, shunt_buf *out)
{
    const char *name = of_tables[family].name;
    shunt_label labels[5] = {0};
    shunt_table_labels(health->table, "table_type", labels);
    if (family == PROBLEM) {
        for (const shunt_problem *problem = health->problems; problem != NULL; problem = problem->next) {
            labels[3] = (shunt_label){"problem", shunt_str_of(problem->kind)};
            shunt_prometheus_sample(out, name, labels, 1);
        }
    } else if (family >= STOPPED) {
        for (const shunt_stream_partition *each = health->partitions; each != NULL; each = each->next) {
            char number[16];
            snprintf(number, sizeof number, "%" PRId32, each->partition);
            labels[3] = (shunt_label){"partition", shunt_str_of(number)};
            shunt_prometheus_sample(out, name, labels, family == STOPPED ? each->stopped : each->consuming);
        }
    } else {
        const double values[] = {[WHOLE] = health->whole,
                                 [UNSERVED] = health->unavailable,
                                 [BROKERS] = health->brokers,
                                 [PAUSED] = health->table->side == SHUNT_REALTIME ? health->paused : -1,
                                 [DISABLED] = health->disabled};
        if (values[family] >= 0) {
            shunt_prometheus_sample(out, name, labels, values[family]);
        }
    }
}

static void write_servers(const shunt_verdict_scrape *scrape, server_family family, shunt_buf *out)
{
    const shunt_state *state = &scrape->snapshot->state;
    if (family == LIVE && !state->liveness.knows_sessions) {
        return;
    }
    shunt_prometheus_family(out, of_servers[family].name, "gauge", of_servers[family].help);
    for (const shunt_server_load *load = scrape->servers->servers; load != NULL; load = load->next) {
        const double values[SERVER_FAMILIES] = {[LIVE] = shunt_is_alive(state, load->server),
                                                [ROUTABLE] = shunt_why_not_routable(state, load->server) == NULL,
                                                [ASSIGNED] = (double)load->assigned,
                                                [MISSING] = (double)load->missing,
                                                [CATCHING_UP] = load->not_ready != NULL};
        shunt_label labels[] = {{"server", shunt_names_get(state->server_names, load->server)}, {0}};
        shunt_prometheus_sample(out, of_servers[family].name, labels, values[family]);
    }
}

static void write_brokers_and_controller(const shunt_state *state, shunt_buf *out)
{
    if (state->liveness.knows_sessions) {
        shunt_prometheus_family(out, "shunt_broker_live", "gauge", "Whether the broker has a session in ZooKeeper.");
    }
    for (uint32_t id = 1; state->liveness.knows_sessions && id < state->server_limit; id++) {
        shunt_str name = shunt_names_get(state->server_names, id);
        shunt_label labels[] = {{"broker", name}, {0}};
        if (shunt_str_strip_prefix(&name, "Broker_")) {
            shunt_prometheus_sample(out, "shunt_broker_live", labels, shunt_is_alive(state, id));
        }
    }
    if (state->liveness.knows_controller) {
        shunt_prometheus_single(out, "shunt_controller_leader", "gauge", "Whether a controller leads.",
                                state->liveness.leader != NULL);
        shunt_prometheus_single(out, "shunt_controller_paused", "gauge", "Whether the controller is paused.",
                                state->liveness.controller_paused);
    }
}

bool shunt_verdict_scrape_write(shunt_verdict_scrape *scrape, shunt_buf *out)
{
    for (; scrape->family < TABLE_FAMILIES; scrape->family++, scrape->table = 0) {
        if (scrape->table == 0) {
            shunt_prometheus_family(out, of_tables[scrape->family].name, "gauge", of_tables[scrape->family].help);
        }
        while (scrape->table < scrape->healths.count) {
            write_table((table_family)scrape->family, scrape->healths.items[scrape->table++], out);
            if (out->len >= SHUNT_HTTP_PIECE_BYTES) {
                return true;
            }
        }
    }
    while (scrape->family < TABLE_FAMILIES + SERVER_FAMILIES) {
        write_servers(scrape, (server_family)(scrape->family++ - TABLE_FAMILIES), out);
        if (out->len >= SHUNT_HTTP_PIECE_BYTES) {
            return true;
        }
    }
    write_brokers_and_controller(&scrape->snapshot->state, out);
    return false;
}

shunt_status shunt_verdict_scrape_init(shunt_verdict_scrape *scrape, const shunt_snapshot *snapshot,
                                       shunt_offsets *offsets, shunt_error *err)
{
    *scrape = (shunt_verdict_scrape){.snapshot = snapshot};
    if (shunt_advice_new(&scrape->advice, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_drain_options all = {
        .size = sizeof all, .ignore_new = true, .evidence = shunt_offsets_evidence(offsets, scrape->advice)};
    if (all.evidence == NULL) {
        return shunt_fail_memory(err);
    }
    if (shunt_judge_tables(scrape->advice, snapshot, NULL, 0, all.evidence, &scrape->healths, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_check_return(scrape->advice, snapshot, &all, &scrape->servers, err);
}

void shunt_verdict_scrape_fini(shunt_verdict_scrape *scrape)
{
    shunt_advice_free(scrape->advice);
}
