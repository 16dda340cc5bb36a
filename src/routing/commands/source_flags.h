/* The flags of every command that takes a SOURCE, and the cluster that they open. */
#ifndef SHUNT_ROUTING_COMMANDS_SOURCE_FLAGS_H
#define SHUNT_ROUTING_COMMANDS_SOURCE_FLAGS_H

#include "common/base/buf.h"
#include "common/terminal/command.h"
#include "routing/source/open.h"
#include "routing/source/what_if.h"
#include "shunt/route.h"

#define SHUNT_SOURCE_HELP                                                                                              \
    "SOURCE is a controller (http[s]://HOST:PORT[,...]), ZooKeeper (zk[s]://HOST:PORT[,...][/CHROOT]/CLUSTER),\n"      \
    "a cluster directory, or a history (.jsonl).\n"

extern const shunt_flag shunt_cluster_flags[]; /* --table, --set, --at, --time-zone */
extern const shunt_flag shunt_access_flags[];  /* logins and TLS, for a controller and for ZooKeeper */
extern const shunt_flag shunt_query_flags[];   /* --request-id, --database */
extern const shunt_flag shunt_what_if_flags[]; /* --what-if, for a command that reads the cluster once */

/* Zero it, and call shunt_cli_source_fini() whatever fails. */
typedef struct shunt_cli_source {
    shunt_cluster_options options;
    shunt_cluster *cluster;
    const shunt_snapshot *snapshot;
    const char **tables;
    shunt_buf login, authorization;
    shunt_what_if what_if;
    bool for_people;        /* no --json */
    shunt_buf what_if_json; /* once loaded, `data` is for shunt_answer's `what_if`: NULL if nothing is supposed */
} shunt_cli_source;

/* Reads the cluster that the first operand names, once, and pins its snapshot. It is the next three in a row. */
SHUNT_MUST_CHECK shunt_status shunt_cli_source_read(shunt_cli_source *source, const shunt_args *args, shunt_error *err);

/* Fills `options` from the flags. Change them afterwards if need be: set `follow`, say. */
SHUNT_MUST_CHECK shunt_status shunt_cli_source_init(shunt_cli_source *source, const shunt_args *args, shunt_error *err);

/* Opens the first operand, unless `cluster` is already set, and gives the router its settings. */
SHUNT_MUST_CHECK shunt_status shunt_cli_source_open(shunt_cli_source *source, const shunt_args *args, shunt_error *err);

/* Reads the cluster and lays the what-ifs over it. For people, it says so on stdout, ahead of the answer. */
SHUNT_MUST_CHECK shunt_status shunt_cli_source_load(shunt_cli_source *source, shunt_error *err);

/* Replaces `snapshot` with the newest. */
SHUNT_MUST_CHECK shunt_status shunt_cli_source_refresh(shunt_cli_source *source, shunt_error *err);

void shunt_cli_source_fini(shunt_cli_source *source);

/* Reads shunt_query_flags. `now_ms` is left to the caller. */
SHUNT_MUST_CHECK shunt_status shunt_cli_route_options(const shunt_args *args, shunt_route_options *out,
                                                      shunt_error *err);

/* For `options.log` in a command that runs for long: lines with the time, in place of warnings. */
void shunt_cli_log_with_time(shunt_log_level level, const char *message);

#endif
