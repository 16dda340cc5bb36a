/* The commands of the gateway. */
#ifndef SHUNT_CLI_PIPE_COMMANDS_H
#define SHUNT_CLI_PIPE_COMMANDS_H

#include "cli/command.h"

extern const shunt_command shunt_pipe_command, shunt_sql_command, shunt_import_command, shunt_user_command;

#endif
