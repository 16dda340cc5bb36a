/* The commands that run on made-up data. */
#ifndef SHUNT_DEMO_SAMPLE_COMMANDS_H
#define SHUNT_DEMO_SAMPLE_COMMANDS_H

#include "common/terminal/command.h"

extern const shunt_command shunt_demo_command, shunt_bench_routing_command, shunt_bench_advice_command,
    shunt_bench_pipe_command;

/* `shunt demo --serve`, with the flags of shunt_serve_flags. Returns the exit status. */
int shunt_demo_serve(const shunt_args *args);

#endif
