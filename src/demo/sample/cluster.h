/* A made-up Pinot cluster of any size, as the znodes that its controller would write.
 *
 * It has one hybrid table, partitioned on `memberId` and pruned on `epochDay`. Offline segment i holds partition
 * i % partitions of day i / partitions. The realtime half has one consuming segment for each partition. */
#ifndef SHUNT_DEMO_SAMPLE_CLUSTER_H
#define SHUNT_DEMO_SAMPLE_CLUSTER_H

#include "common/base/buf.h"
#include "common/base/error.h"

enum { SHUNT_SAMPLE_FIRST_DAY = 18000, SHUNT_SAMPLE_REPLICAS = 3 };

typedef struct shunt_sample_cluster {
    const char *table; /* its raw name */
    const char *selector;
    const char *domain; /* follows each server's host name */
    uint32_t segments, partitions;
    uint32_t servers;      /* a multiple of SHUNT_SAMPLE_REPLICAS */
    bool random_placement; /* otherwise the servers form replica groups, and a partition lives on one of each */

    /* What is wrong in the external view. Each is a number plus one, or 0 for none. */
    uint32_t lagging_segment; /* its first replica is OFFLINE */
    uint32_t failed_segment;  /* every replica is in ERROR */
    uint32_t stopped_server;
} shunt_sample_cluster;

/* The table "events", with 256 partitions on 120 servers that have names as long as those in Kubernetes. */
shunt_sample_cluster shunt_sample_large(uint32_t segments);

/* Zero-initialised, it is empty. Each function below replaces its contents. */
typedef struct shunt_sample_znode {
    char path[256];
    shunt_buf bytes; /* look at `failed` */
} shunt_sample_znode;

/* As Helix writes them: pretty-printed, and past 1,000 segments compressed by zlib at its default level. */
void shunt_sample_ideal_state(const shunt_sample_cluster *cluster, bool realtime, shunt_sample_znode *out);
void shunt_sample_external_view(const shunt_sample_cluster *cluster, bool realtime, shunt_sample_znode *out);

void shunt_sample_metadata(const shunt_sample_cluster *cluster, bool realtime, uint32_t segment,
                           shunt_sample_znode *out);

void shunt_sample_server_name(const shunt_sample_cluster *cluster, uint32_t server, char *out, size_t size);

typedef shunt_status (*shunt_sample_writer)(void *context, const shunt_sample_znode *znode, shunt_error *err);

/* Passes every znode of the cluster to `write`, and stops at its first failure. */
SHUNT_MUST_CHECK shunt_status shunt_sample_write_all(const shunt_sample_cluster *cluster, shunt_sample_writer write,
                                                     void *context, shunt_error *err);

/* A shunt_sample_writer whose context is a shunt_router. */
SHUNT_MUST_CHECK shunt_status shunt_sample_put(void *router, const shunt_sample_znode *znode, shunt_error *err);

/* A time at which no segment of the cluster is new, in epoch ms. */
int64_t shunt_sample_now(const shunt_sample_cluster *cluster);

#endif
