#include "pipe/commands/pipe_commands.h"

const shunt_command *const shunt_pipe_commands[] = {&shunt_pipe_command, &shunt_sql_command, &shunt_import_command,
                                                    &shunt_user_command, NULL};
