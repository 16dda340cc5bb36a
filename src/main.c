#include "commands.h"

int main(int argc, char **argv)
{
    return shunt_cli_main(shunt_command_groups, argc > 0 ? (size_t)argc - 1 : 0, (const char *const *)argv + 1);
}
