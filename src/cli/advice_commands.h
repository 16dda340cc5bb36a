/* The commands that answer an operator's questions. */
#ifndef SHUNT_CLI_ADVICE_COMMANDS_H
#define SHUNT_CLI_ADVICE_COMMANDS_H

#include "cli/command.h"

extern const shunt_command shunt_explain_command, shunt_drain_command, shunt_restart_plan_command;

#endif
