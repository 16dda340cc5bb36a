/* What the benchmark runs on: a real ZooKeeper on loopback, and daemons that follow it. Any failure ends the program,
 * and no child outlives it. */
#ifndef BENCH_SERVE_RIG_H
#define BENCH_SERVE_RIG_H

#include <sys/types.h>

#include "common/base/macros.h"
#include "common/net/http_client.h"
#include "demo/sample/cluster.h"

_Noreturn void rig_die(const char *format, ...) SHUNT_PRINTF(1, 2);

/* Starts ZooKeeper. `shunt` is the command that rig_serve() runs. */
void rig_start(const char *shunt);

/* These three take a path below the cluster. The first also makes the parents, and may wait for rig_serve(). */
void rig_create(const char *cluster, const char *path, const shunt_buf *bytes);
void rig_set(const char *cluster, const char *path, const shunt_buf *bytes);
shunt_str rig_get(const char *cluster, const char *path); /* valid until the next call */

typedef struct rig_daemon {
    pid_t pid;
    char url[64];
    shunt_http_client *client;
    shunt_buf answer;
} rig_daemon;

/* Runs `shunt serve` on all that was created so far, and waits until it is ready. */
void rig_serve(rig_daemon *daemon, const char *cluster);
void rig_stop(rig_daemon *daemon);

/* Sends a GET on a connection of its own, and reads nothing. Returns the socket. */
int rig_ask_and_stall(const rig_daemon *daemon, const char *path);

/* The number that follows `label` in the answer to GET `path`. */
double rig_ask(rig_daemon *daemon, const char *path, const char *label);

int64_t rig_cpu_ns(const rig_daemon *daemon);

/* A figure of /proc/PID/status, such as "VmRSS:". */
double rig_memory_bytes(const rig_daemon *daemon, const char *label);

#endif
