#include "demo/scratch_gateway.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/terminal/command.h"
#include "pipe/commands/pipe_commands.h"

enum { TIMEOUT_MS = 60000, BACKLOG_COLUMN = 7, DELIVERED_COLUMN = 9 };

/* The child runs `shunt pipe` itself, with its output and its log going to the pipe. */
static void become_gateway(const shunt_scratch_gateway *gateway, int output)
{
    const char *words[] = {"pipe",        "--data",      gateway->directory,
                           "--listen",    "127.0.0.1:0", "--http",
                           "127.0.0.1:0", "--sync",      gateway->syncs_later ? "interval" : "always",
                           "--mqtt",      "127.0.0.1:0"};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    static const shunt_command_group groups[] = {{"Gateway", shunt_pipe_commands}, {0}};
    _exit(shunt_cli_main(groups, SHUNT_COUNT(words) - (gateway->has_mqtt ? 0 : 2), words));
}

static shunt_status await_ready(shunt_scratch_gateway *gateway, FILE *output, shunt_error *err)
{
    char line[512] = "";
    while (fgets(line, sizeof line, output) != NULL) {
        shunt_str rest = shunt_str_of(line), address;
        if (shunt_str_strip_prefix(&rest, "ready rpc=") && shunt_str_split(&rest, ' ', &address)) {
            const char *mqtt = strstr(line, "mqtt=");
            if (mqtt != NULL && shunt_endpoint_parse(shunt_str_trim(shunt_str_of(mqtt + strlen("mqtt="))), 0,
                                                     &gateway->mqtt, err) != SHUNT_OK) {
                return err->status;
            }
            return shunt_endpoint_parse(address, 0, &gateway->rpc, err);
        }
    }
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the gateway did not start: %.*s", (int)strcspn(line, "\n"), line);
}

static shunt_status make_directory(shunt_scratch_gateway *gateway, shunt_error *err)
{
    const char *parent = gateway->parent != NULL ? gateway->parent : getenv("TMPDIR");
    parent = parent != NULL ? parent : P_tmpdir;
    snprintf(gateway->directory, sizeof gateway->directory, "%s/shunt-XXXXXX", parent);
    if (mkdtemp(gateway->directory) == NULL) {
        gateway->directory[0] = '\0';
        return shunt_fail_errno(err, "%s", parent);
    }
    return SHUNT_OK;
}

shunt_status shunt_scratch_start(shunt_scratch_gateway *gateway, shunt_error *err)
{
    int ends[2];
    shunt_status status = gateway->directory[0] == '\0' ? make_directory(gateway, err) : SHUNT_OK;
    if (status != SHUNT_OK || pipe(ends) != 0) {
        return status != SHUNT_OK ? status : shunt_fail_errno(err, "pipe");
    }
    fflush(NULL);
    gateway->pid = fork();
    if (gateway->pid == 0) {
        close(ends[0]);
        become_gateway(gateway, ends[1]);
    }
    close(ends[1]);
    FILE *output = gateway->pid > 0 ? fdopen(ends[0], "r") : NULL;
    if (output == NULL) {
        close(ends[0]);
        return shunt_fail_errno(err, "starting the gateway");
    }
    status = await_ready(gateway, output, err);
    fclose(output);
    if (status != SHUNT_OK) {
        return status;
    }
    return shunt_scratch_connect(gateway, &gateway->session, err);
}

shunt_status shunt_scratch_connect(const shunt_scratch_gateway *gateway, shunt_session *session, shunt_error *err)
{
    shunt_login login = {
        .user = SHUNT_STR("root"), .password = SHUNT_STR("root"), .timeout_ms = TIMEOUT_MS, .cancel_fd = -1};
    return shunt_session_open(session, &gateway->rpc, &login, err);
}

void shunt_scratch_kill(shunt_scratch_gateway *gateway)
{
    if (gateway->pid > 0) {
        kill(gateway->pid, SIGKILL);
        waitpid(gateway->pid, NULL, 0);
    }
    gateway->pid = 0;
    shunt_session_close(&gateway->session);
}

void shunt_scratch_remove(shunt_scratch_gateway *gateway)
{
    shunt_scratch_kill(gateway);
    if (gateway->directory[0] != '\0') {
        shunt_directory_delete(gateway->directory);
    }
    gateway->directory[0] = '\0';
}

static shunt_status judge(shunt_status status, const shunt_reply_status *answer, shunt_error *err)
{
    return status != SHUNT_OK || answer->code == SHUNT_CODE_OK
               ? status
               : shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the gateway answered %d: %.*s", answer->code,
                            SHUNT_STR_ARG(answer->message));
}

shunt_status shunt_scratch_await_answer(shunt_session *session, shunt_error *err)
{
    shunt_reply_status answer;
    return judge(shunt_session_await(session, &answer, err), &answer, err);
}

static shunt_status execute(shunt_scratch_gateway *gateway, const char *statement, shunt_result *result,
                            shunt_error *err)
{
    shunt_reply_status answer;
    return judge(shunt_session_execute(&gateway->session, shunt_str_of(statement), &answer, result, err), &answer, err);
}

shunt_status shunt_scratch_execute(shunt_scratch_gateway *gateway, const char *statement, shunt_error *err)
{
    shunt_result result = {0};
    shunt_status status = execute(gateway, statement, &result, err);
    shunt_result_fini(&result);
    return status;
}

shunt_status shunt_scratch_counts(shunt_scratch_gateway *gateway, const char *pipe, bool drains, int64_t *backlog,
                                  int64_t *delivered, shunt_error *err)
{
    char statement[256];
    snprintf(statement, sizeof statement, "SHOW PIPE %s", pipe);
    for (int64_t until = shunt_clock_steady_ms() + TIMEOUT_MS; shunt_clock_steady_ms() < until; usleep(10000)) {
        shunt_result result = {0};
        shunt_status status = execute(gateway, statement, &result, err);
        bool known = result.cell_count > DELIVERED_COLUMN && shunt_str_to_i64(result.cells[BACKLOG_COLUMN], backlog) &&
                     shunt_str_to_i64(result.cells[DELIVERED_COLUMN], delivered);
        shunt_result_fini(&result);
        if (status != SHUNT_OK || (known && (!drains || *backlog == 0))) {
            return status;
        }
    }
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "the pipe %s did not catch up within a minute", pipe);
}
