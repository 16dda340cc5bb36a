/* The commands of the gateway. */
#ifndef SHUNT_PIPE_COMMANDS_PIPE_COMMANDS_H
#define SHUNT_PIPE_COMMANDS_PIPE_COMMANDS_H

#include "common/terminal/command.h"

extern const shunt_command *const shunt_pipe_commands[];
extern const shunt_command shunt_pipe_command, shunt_sql_command, shunt_import_command, shunt_user_command;

#endif
