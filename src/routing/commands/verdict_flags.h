/* The flags of every command that gives a verdict: how it tells that a restarted server has caught up. */
#ifndef SHUNT_ROUTING_COMMANDS_VERDICT_FLAGS_H
#define SHUNT_ROUTING_COMMANDS_VERDICT_FLAGS_H

#include "common/terminal/command.h"
#include "routing/offsets/offsets.h"

extern const shunt_flag shunt_verdict_flags[];

/* Zero it, and call shunt_cli_verdicts_fini() whatever fails. */
typedef struct shunt_cli_verdicts {
    shunt_offsets *offsets;

    /* For one answer. */
    shunt_advice *advice;
    const shunt_evidence *evidence;
} shunt_cli_verdicts;

/* For the cluster that the first operand names. It need not be loaded yet. */
SHUNT_MUST_CHECK shunt_status shunt_cli_verdicts_init(shunt_cli_verdicts *verdicts, const shunt_args *args,
                                                      shunt_cluster *cluster, shunt_error *err);

/* Drops the last answer, and takes the newest evidence. */
SHUNT_MUST_CHECK shunt_status shunt_cli_verdicts_renew(shunt_cli_verdicts *verdicts, shunt_error *err);

/* Before the cluster is freed. */
void shunt_cli_verdicts_fini(shunt_cli_verdicts *verdicts);

#endif
