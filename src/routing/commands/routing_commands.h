/* The commands that follow a Pinot cluster. */
#ifndef SHUNT_ROUTING_COMMANDS_ROUTING_COMMANDS_H
#define SHUNT_ROUTING_COMMANDS_ROUTING_COMMANDS_H

#include "routing/commands/source_flags.h"
#include "routing/daemon/daemon.h"

extern const shunt_command *const shunt_routing_commands[], *const shunt_advice_commands[];
extern const shunt_command shunt_status_command, shunt_route_command, shunt_replay_command, shunt_serve_command,
    shunt_compare_command, shunt_dump_command, shunt_record_command, shunt_doctor_command, shunt_explain_command,
    shunt_drain_command, shunt_restart_plan_command, shunt_audit_command, shunt_reservations_command,
    shunt_release_command;

/* The flags of the daemon's listener, and what `shunt serve` does with them, for a cluster that is not loaded yet.
 * `on_ready` may be NULL; it is called after the ready line is printed. Returns the exit status. */
extern const shunt_flag shunt_serve_flags[];
int shunt_cli_serve(shunt_cluster *cluster, const shunt_args *args, void (*on_ready)(const shunt_endpoint *endpoint));

#endif
