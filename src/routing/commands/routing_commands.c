#include "routing/commands/routing_commands.h"

const shunt_command *const shunt_routing_commands[] = {
    &shunt_status_command, &shunt_route_command,  &shunt_serve_command,  &shunt_compare_command,
    &shunt_dump_command,   &shunt_record_command, &shunt_replay_command, NULL,
};

const shunt_command *const shunt_advice_commands[] = {
    &shunt_doctor_command, &shunt_explain_command,      &shunt_drain_command,   &shunt_restart_plan_command,
    &shunt_audit_command,  &shunt_reservations_command, &shunt_release_command, NULL};
