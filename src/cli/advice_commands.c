/* The commands that answer an operator's questions. */
#include "cli/command.h"

const shunt_command *const shunt_advice_commands[] = {NULL};
