/* The series of /metrics that are verdicts, and so have no names in Pinot: of tables, stream partitions, servers,
 * brokers and the controller. Threads: the HTTP thread. */
#ifndef SHUNT_ROUTING_DAEMON_VERDICT_METRICS_H
#define SHUNT_ROUTING_DAEMON_VERDICT_METRICS_H

#include "common/net/prometheus.h"
#include "routing/offsets/offsets.h"
#include "routing/report/health.h"

typedef struct shunt_verdict_scrape {
    const shunt_snapshot *snapshot;
    shunt_advice *advice;
    shunt_healths healths;
    const shunt_return_result *servers;
    size_t family, table; /* what comes next */
} shunt_verdict_scrape;

/* Judges the whole cluster. The snapshot must outlive the scrape. Call shunt_verdict_scrape_fini() even if it fails. */
SHUNT_MUST_CHECK shunt_status shunt_verdict_scrape_init(shunt_verdict_scrape *scrape, const shunt_snapshot *snapshot,
                                                        shunt_offsets *offsets, shunt_error *err);

/* Appends the next piece, and returns whether there is more. */
bool shunt_verdict_scrape_write(shunt_verdict_scrape *scrape, shunt_buf *out);

/* A zeroed one is allowed. */
void shunt_verdict_scrape_fini(shunt_verdict_scrape *scrape);

/* Fills "database", "table" and the type, which Pinot's series and shunt's name differently. */
void shunt_table_labels(const shunt_table *table, const char *type_label, shunt_label out[3]);

#endif
