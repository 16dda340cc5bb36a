#include "commands.h"

#include "demo/sample_commands.h"
#include "pipe/commands/pipe_commands.h"
#include "routing/commands/routing_commands.h"

static const shunt_command *const samples[] = {&shunt_demo_command, &shunt_bench_routing_command,
                                               &shunt_bench_advice_command, &shunt_bench_pipe_command, NULL};

const shunt_command_group shunt_command_groups[] = {
    {"Follow a Pinot cluster", shunt_routing_commands},
    {"Operate a Pinot cluster", shunt_advice_commands},
    {"Store and forward IoTDB inserts", shunt_pipe_commands},
    {"Try it out", samples},
    {0},
};
