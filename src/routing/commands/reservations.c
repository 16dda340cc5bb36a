/* shunt reservations and shunt release */
#include "common/terminal/terminal.h"
#include "routing/commands/guard_client.h"
#include "routing/commands/routing_commands.h"

static void add_age(shunt_grid *grid, const json_t *item)
{
    long long seconds = json_integer_value(json_object_get(item, "ageSeconds"));
    if (seconds < 120) {
        shunt_grid_cell(grid, SHUNT_PLAIN, "%lld s", seconds);
    } else if (seconds < 7200) {
        shunt_grid_cell(grid, SHUNT_PLAIN, "%lld min", seconds / 60);
    } else {
        shunt_grid_cell(grid, SHUNT_WARN, "%lld h", seconds / 3600);
    }
}

static void print_reservations(const json_t *answer)
{
    const json_t *list = json_object_get(answer, "reservations");
    if (json_array_size(list) == 0) {
        shunt_term_print(stdout, SHUNT_PLAIN, "Nothing is reserved.\n");
        return;
    }
    shunt_grid grid = {.align = "llrl"};
    shunt_grid_headings(&grid, "Reserved\tHolder\tAge\tStanding");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        shunt_grid_cell(&grid, SHUNT_BOLD, "%s", shunt_object_text(item, "instance"));
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_object_text(item, "holder"));
        add_age(&grid, item);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_object_text(item, "standing"));
    }
    shunt_grid_print(&grid, stdout);
}

static void print_refusals(const json_t *answer)
{
    const json_t *list = json_object_get(answer, "refusals");
    if (json_array_size(list) == 0) {
        return;
    }
    shunt_grid grid = {.align = "lrl"};
    shunt_grid_headings(&grid, "Refused\tAgo\tReason");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_object_text(item, "holder"));
        add_age(&grid, item);
        shunt_grid_cell(&grid, SHUNT_PLAIN, "%s", shunt_object_text(item, "reason"));
    }
    putchar('\n');
    shunt_grid_print(&grid, stdout);
}

static int list(shunt_guard_client *client, const shunt_args *args)
{
    shunt_error err = {0};
    if (shunt_guard_client_list(client, &err) != SHUNT_OK) {
        return shunt_cli_fail(&err);
    }
    const char *fault = shunt_object_text(client->answer, "fault");
    if (shunt_args_has(args, "--json")) {
        puts(shunt_buf_str(&client->text).ptr);
    } else {
        print_reservations(client->answer);
        print_refusals(client->answer);
    }
    return fault[0] == '\0' ? SHUNT_EXIT_DONE
                            : shunt_cli_exit(SHUNT_EXIT_UNREACHABLE, "this list may be out of date: %s", fault);
}

static int release(shunt_guard_client *client, const shunt_args *args)
{
    shunt_error err = {0};
    const char *refusal;
    shunt_drain_options terms = {.servers = args->operands + 1, .server_count = args->operand_count - 1};
    if (shunt_guard_client_call(client, SHUNT_ASK_RELEASE, &terms, shunt_args_text(args, "--holder", NULL), &refusal,
                                &err) != SHUNT_OK) {
        return shunt_cli_fail(&err);
    }
    if (refusal != NULL) {
        return shunt_cli_exit(SHUNT_EXIT_UNREACHABLE, "%s", refusal);
    }
    const json_t *released = json_object_get(client->answer, "instances");
    if (shunt_args_has(args, "--json")) {
        puts(shunt_buf_str(&client->text).ptr);
        return SHUNT_EXIT_DONE;
    }
    for (size_t i = 0; i < json_array_size(released); i++) {
        const char *name = json_string_value(json_array_get(released, i));
        shunt_term_print(stdout, SHUNT_PLAIN, "Released %s\n", name != NULL ? name : "");
    }
    if (json_array_size(released) == 0) {
        shunt_term_print(stdout, SHUNT_WARN, "Nothing was released: no reservation has that name.\n");
    }
    return SHUNT_EXIT_DONE;
}

static int with_client(const shunt_args *args, int (*run)(shunt_guard_client *client, const shunt_args *args))
{
    shunt_error err = {0};
    shunt_guard_client client = {0};
    bool is_ready = shunt_guard_client_init(&client, args->operands[0], args, &err) == SHUNT_OK;
    int exit_status = is_ready ? run(&client, args) : shunt_cli_fail(&err);
    shunt_guard_client_fini(&client);
    return exit_status;
}

static int run_reservations(const shunt_args *args)
{
    return with_client(args, list);
}

static int run_release(const shunt_args *args)
{
    return with_client(args, release);
}

const shunt_command shunt_reservations_command = {
    .name = "reservations",
    .operands = "GUARD_URL",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "List the servers that a guard has reserved, and its recent refusals",
    .details = "GUARD_URL is the address of a `shunt serve --guard`.\n",
    .flags = {shunt_guard_access_flags, shunt_json_flags},
    .run = run_reservations,
};

static const shunt_flag release_flags[] = {{"--holder", "NAME", .help = "release only this holder's"}, {0}};

const shunt_command shunt_release_command = {
    .name = "release",
    .operands = "GUARD_URL SERVER...",
    .min_operands = 2,
    .max_operands = SHUNT_ANY_COUNT,
    .summary = "End the reservations of servers that are not going to restart",
    .details = "A reservation ends by itself once its server has restarted and is back.\n"
               "Release one only if nobody is about to stop that server.\n",
    .flags = {release_flags, shunt_guard_access_flags, shunt_json_flags},
    .run = run_release,
};
