#include "demo/demo_pipe.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/terminal/command.h"
#include "common/terminal/terminal.h"
#include "demo/demo_publish.h"
#include "demo/demo_table.h"
#include "demo/sample/insert_load.h"
#include "demo/scratch_gateway.h"

enum { REQUESTS = 100, SHOWN_ROWS = 3, MAX_LINE_BYTES = 4096 };

static const shunt_load_shape shape = {.devices = 10, .rows = 1000, .names = 4};

static shunt_status execute(shunt_scratch_gateway *gateway, const char *statement, shunt_error *err)
{
    printf("%s\n", statement);
    return shunt_scratch_execute(gateway, statement, err);
}

static shunt_status insert_rows(shunt_scratch_gateway *gateway, shunt_error *err)
{
    shunt_buf frame = {0};
    bool sent = true;
    int64_t spent = 0;
    for (int i = 0; i < REQUESTS && sent; i++) {
        shunt_buf_clear(&frame);
        sent = shunt_load_frame(&shape, INT64_C(1700000000000) + i * (int64_t)shape.rows, &frame, err) == SHUNT_OK;
        int64_t start = shunt_clock_ns(CLOCK_MONOTONIC);
        sent = sent && shunt_session_post(&gateway->session, shunt_buf_str(&frame), err) == SHUNT_OK &&
               shunt_scratch_await_answer(&gateway->session, err) == SHUNT_OK;
        spent += shunt_clock_ns(CLOCK_MONOTONIC) - start;
    }
    shunt_buf_fini(&frame);
    if (sent) {
        shunt_term_print(stdout, SHUNT_GOOD,
                         "\nA client inserts %s points in %d requests, each synced before its answer: %s.\n",
                         shunt_term_count((uint64_t)REQUESTS * shape.rows * shape.names).text, REQUESTS,
                         shunt_term_duration(spent).text);
    }
    return sent ? SHUNT_OK : err->status;
}

static shunt_status show_counts(shunt_scratch_gateway *gateway, bool drains, shunt_error *err)
{
    int64_t backlog = 0, delivered = 0;
    shunt_status status = shunt_scratch_counts(gateway, "readings", drains, &backlog, &delivered, err);
    if (status == SHUNT_OK) {
        printf("The pipe has delivered %s points, and has %s to go.\n", shunt_term_count((uint64_t)delivered).text,
               shunt_term_count((uint64_t)backlog).text);
    }
    return status;
}

static shunt_status show_file(const shunt_scratch_gateway *gateway, shunt_error *err)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/files/readings.jsonl", gateway->directory);
    shunt_lines lines;
    shunt_status status = shunt_lines_open(&lines, path, MAX_LINE_BYTES, err);
    if (status != SHUNT_OK) {
        return status;
    }
    uint64_t count = 0;
    putchar('\n');
    for (shunt_str line; (status = shunt_lines_next(&lines, &line, err)) == SHUNT_OK && line.ptr != NULL;) {
        if (count++ < SHOWN_ROWS) {
            printf("%.*s\n", SHUNT_STR_ARG(line));
        }
    }
    shunt_lines_close(&lines);
    printf("... and %s more rows\n", shunt_term_count(count - SHUNT_MIN(count, SHOWN_ROWS)).text);
    return status;
}

static shunt_status store(shunt_scratch_gateway *gateway, shunt_error *err)
{
    shunt_term_print(stdout, SHUNT_BOLD, "\n5. A gateway takes IoTDB inserts while its pipe is stopped\n\n");
    const char *create = "CREATE PIPE readings WITH SOURCE ('pattern.inclusion'='root.plant.*.s0, root.plant.*.s1')\n"
                         "    WITH SINK ('sink'='file-sink', 'sink.path'='readings.jsonl')";
    if (shunt_scratch_start(gateway, err) != SHUNT_OK || execute(gateway, create, err) != SHUNT_OK ||
        execute(gateway, "STOP PIPE readings", err) != SHUNT_OK || insert_rows(gateway, err) != SHUNT_OK) {
        return err->status;
    }
    return show_counts(gateway, false, err);
}

static shunt_status forward(shunt_scratch_gateway *gateway, shunt_error *err)
{
    shunt_term_print(stdout, SHUNT_BOLD,
                     "\n6. It is killed with SIGKILL and started again, and forwards what it had stored\n\n");
    shunt_scratch_kill(gateway);
    shunt_status status = shunt_scratch_start(gateway, err);
    if (status == SHUNT_OK && (status = execute(gateway, "START PIPE readings", err)) == SHUNT_OK) {
        status = show_counts(gateway, true, err);
    }
    if (status != SHUNT_OK) {
        return status;
    }
    return show_file(gateway, err);
}

int shunt_demo_pipe(void)
{
    shunt_error err = {0};
    shunt_scratch_gateway gateway = {.has_mqtt = true};
    bool done = store(&gateway, &err) == SHUNT_OK && forward(&gateway, &err) == SHUNT_OK &&
                shunt_demo_publish(&gateway, &err) == SHUNT_OK && shunt_demo_table(&gateway, &err) == SHUNT_OK;
    shunt_scratch_remove(&gateway);
    return done ? SHUNT_EXIT_DONE : shunt_cli_fail(&err);
}
