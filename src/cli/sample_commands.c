/* The commands that run on made-up data. */
#include "cli/command.h"

const shunt_command *const shunt_sample_commands[] = {NULL};
