/* Every command of both halves, under the headings of --help. The manual page is printed from the same list. */
#ifndef SHUNT_COMMANDS_H
#define SHUNT_COMMANDS_H

#include "common/terminal/command.h"

extern const shunt_command_group shunt_command_groups[];

#endif
