#include "routing/commands/verdict_flags.h"

#include <signal.h>

#include "routing/source/controller_api.h"
#include "routing/source/open.h"

const shunt_flag shunt_verdict_flags[] = {
    {"--settle", "DURATION", .help = "without offsets, a restarted server has caught up after this long (5m)"},
    {"--controller", "URL", .help = "ask this controller for offsets, in place of the leader that ZooKeeper names"},
    {"--no-offsets", NULL, .help = "ask no controller; only --settle decides"},
    {0},
};

/* A source that is a controller is also asked for the offsets. */
static shunt_status read_controller(const shunt_args *args, const shunt_cluster_options *given,
                                    shunt_offsets_options *options, shunt_error *err)
{
    shunt_controller_options *controller = &options->controller;
    *controller =
        (shunt_controller_options){shunt_args_text(args, "--controller", NULL), given->ca_file, given->authorization};
    if (controller->url != NULL && !options->ask) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--controller: it is for a live cluster, and not with --no-offsets");
    }
    const char *source = args->operand_count > 0 ? args->operands[0] : "";
    if (controller->url == NULL && shunt_is_controller_address(source)) {
        controller->url = options->ask ? source : NULL;
        return SHUNT_OK;
    }
    if (controller->url == NULL && (given->authorization != NULL || given->ca_file != NULL)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s: it goes with --controller, or with a controller as the SOURCE",
                          given->authorization != NULL ? "--auth-file" : "--ca-file");
    }
    return SHUNT_OK;
}

shunt_status shunt_cli_verdicts_init(shunt_cli_verdicts *verdicts, const shunt_args *args, shunt_cluster *cluster,
                                     shunt_error *err)
{
    bool is_live = args->operand_count > 0 && shunt_source_is_remote(args->operands[0]);
    shunt_offsets_options options = {.ask = is_live && !shunt_args_has(args, "--no-offsets"),
                                     .settle_ms = SHUNT_DEFAULT_SETTLE_MS};
    if (shunt_args_duration_ms(args, "--settle", 0, &options.settle_ms, err) != SHUNT_OK ||
        read_controller(args, shunt_cluster_get_options(cluster), &options, err) != SHUNT_OK) {
        return err->status;
    }
    options.settle_ms = options.settle_ms > 0 ? options.settle_ms : -1;
    if (options.ask) {
        signal(SIGPIPE, SIG_IGN);
    }
    shunt_status status = shunt_offsets_new(cluster, &options, &verdicts->offsets, err);
    if (status == SHUNT_ERR_INVALID && shunt_args_has(args, "--controller")) {
        shunt_error_wrap(err, "--controller");
    }
    return status;
}

shunt_status shunt_cli_verdicts_renew(shunt_cli_verdicts *verdicts, shunt_error *err)
{
    shunt_advice_free(verdicts->advice);
    if (shunt_advice_new(&verdicts->advice, err) != SHUNT_OK) {
        return err->status;
    }
    verdicts->evidence = shunt_offsets_evidence(verdicts->offsets, verdicts->advice);
    return verdicts->evidence != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

void shunt_cli_verdicts_fini(shunt_cli_verdicts *verdicts)
{
    shunt_offsets_free(verdicts->offsets);
    shunt_advice_free(verdicts->advice);
    *verdicts = (shunt_cli_verdicts){0};
}
