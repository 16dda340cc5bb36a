/* The flags of `shunt serve` that start the guard, and set its policy. */
#ifndef SHUNT_ROUTING_COMMANDS_GUARD_FLAGS_H
#define SHUNT_ROUTING_COMMANDS_GUARD_FLAGS_H

#include "common/terminal/command.h"
#include "routing/guard/guard.h"

extern const shunt_flag shunt_guard_flags[];

/* Zero it, and call shunt_cli_guard_fini() whatever fails. */
typedef struct shunt_cli_guard {
    shunt_guard_options options; /* without a `state` if there is to be no guard */
    const char **excluded;
    shunt_buf url;
} shunt_cli_guard;

SHUNT_MUST_CHECK shunt_status shunt_cli_guard_init(shunt_cli_guard *guard, const shunt_args *args, shunt_error *err);

void shunt_cli_guard_fini(shunt_cli_guard *guard);

#endif
