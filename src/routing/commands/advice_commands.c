#include "routing/commands/advice_commands.h"

const shunt_command *const shunt_advice_commands[] = {&shunt_explain_command, &shunt_drain_command,
                                                      &shunt_restart_plan_command, NULL};
