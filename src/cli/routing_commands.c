/* The commands that follow a Pinot cluster. */
#include "cli/command.h"

const shunt_command *const shunt_routing_commands[] = {NULL};
