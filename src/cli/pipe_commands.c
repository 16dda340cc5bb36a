/* The commands of the gateway. */
#include "cli/command.h"

const shunt_command *const shunt_pipe_commands[] = {NULL};
