#include "demo/sample_commands.h"

const shunt_command *const shunt_sample_commands[] = {&shunt_demo_command, &shunt_bench_routing_command,
                                                      &shunt_bench_advice_command, &shunt_bench_pipe_command, NULL};
