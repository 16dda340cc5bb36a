/* The commands that answer an operator's questions. */
#ifndef SHUNT_ROUTING_COMMANDS_ADVICE_COMMANDS_H
#define SHUNT_ROUTING_COMMANDS_ADVICE_COMMANDS_H

#include "common/terminal/command.h"

extern const shunt_command *const shunt_advice_commands[];
extern const shunt_command shunt_explain_command, shunt_drain_command, shunt_restart_plan_command;

#endif
