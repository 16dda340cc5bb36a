/* shunt dump and shunt record */
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>

#include "common/terminal/terminal.h"
#include "routing/commands/routing_commands.h"
#include "routing/source/save.h"

#define NO_SECRETS_HELP                                                                                                \
    "Of table and cluster configs it keeps only the text that routing reads, so no credential is saved.\n"

enum { DEFAULT_MAX_MEGABYTES = 10000 };

static _Atomic(shunt_cluster *) saving;

static void stop_saving(int number)
{
    (void)number;
    shunt_cluster_stop(atomic_load(&saving));
}

/* So that what is half written can be taken back. NULL restores the default. */
static void stop_on_signals(shunt_cluster *cluster)
{
    if (cluster != NULL) {
        atomic_store(&saving, cluster);
    }
    signal(SIGINT, cluster != NULL ? stop_saving : SIG_DFL);
    signal(SIGTERM, cluster != NULL ? stop_saving : SIG_DFL);
}

static int finish(const shunt_args *args, shunt_cli_source *source, const shunt_saved *saved, const shunt_error *err)
{
    stop_on_signals(NULL);
    shunt_cli_source_fini(source);
    shunt_progress_end();
    if (err != NULL) {
        return shunt_cli_fail(err);
    }
    if (shunt_args_has(args, "--json")) {
        printf("{\"znodes\":%" PRIu64 ",\"bytes\":%" PRIu64 "}\n", saved->znodes, saved->bytes);
        return SHUNT_EXIT_DONE;
    }
    printf("Saved %s %s%s", shunt_term_count(saved->znodes).text, saved->updates > 0 ? "write" : "znode",
           shunt_term_plural(saved->znodes));
    if (saved->updates > 0) {
        printf(" in %s update%s", shunt_term_count(saved->updates).text, shunt_term_plural(saved->updates));
    }
    shunt_term_print(stdout, SHUNT_PLAIN, " to %s (%s)\n", args->operands[1], shunt_term_bytes(saved->bytes).text);
    return SHUNT_EXIT_DONE;
}

static shunt_status open_source(const shunt_args *args, bool follow, shunt_cli_source *source, shunt_error *err)
{
    shunt_status status = shunt_cli_source_init(source, args, err);
    source->options.all_metadata = true;
    source->options.follow = follow;
    if (status == SHUNT_OK && (status = shunt_cli_source_open(source, args, err)) == SHUNT_OK) {
        stop_on_signals(source->cluster);
    }
    return status;
}

static int run_dump(const shunt_args *args)
{
    shunt_error err = {0};
    shunt_cli_source source = {0};
    shunt_saved saved = {0};
    bool done = open_source(args, false, &source, &err) == SHUNT_OK &&
                shunt_cluster_dump(source.cluster, args->operands[1], &saved, &err) == SHUNT_OK;
    return finish(args, &source, &saved, done ? NULL : &err);
}

static void announce(const shunt_recording *recording)
{
    shunt_progress_end();
    shunt_term_print(stderr, SHUNT_PLAIN, "Recording to %s; end with Ctrl-C or SIGTERM\n", recording->file);
}

static int run_record(const shunt_args *args)
{
    shunt_error err = {0};
    shunt_cli_source source = {0};
    shunt_saved saved = {0};
    shunt_recording recording = {.file = args->operands[1], .duration_ms = INT64_MAX, .on_loaded = announce};
    shunt_str name = shunt_str_of(recording.file);
    if (!shunt_str_strip_suffix(&name, ".jsonl")) {
        return shunt_cli_exit(SHUNT_EXIT_BAD_INPUT, "%s: a history's name must end in .jsonl", recording.file);
    }
    int64_t megabytes = DEFAULT_MAX_MEGABYTES;
    bool done = shunt_args_duration_ms(args, "--duration", 0, &recording.duration_ms, &err) == SHUNT_OK &&
                shunt_args_int(args, "--max-megabytes", 1, INT32_MAX, &megabytes, &err) == SHUNT_OK;
    recording.max_bytes = (uint64_t)megabytes * 1000000;
    done = done && open_source(args, true, &source, &err) == SHUNT_OK &&
           shunt_cluster_record(source.cluster, &recording, &saved, &err) == SHUNT_OK;
    return finish(args, &source, &saved, done ? NULL : &err);
}

const shunt_command shunt_dump_command = {
    .name = "dump",
    .operands = "SOURCE DIR",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Save a cluster as a directory",
    .details = SHUNT_SOURCE_HELP NO_SECRETS_HELP,
    .flags = {shunt_json_flags, shunt_cluster_flags, shunt_access_flags},
    .run = run_dump,
};

static const shunt_flag record_flags[] = {
    {"--duration", "DURATION", .help = "end after this long; otherwise on Ctrl-C or SIGTERM"},
    {"--max-megabytes", "N", .help = "end once this much is written (10000)"},
    {0},
};

const shunt_command shunt_record_command = {
    .name = "record",
    .operands = "SOURCE FILE",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Save a cluster and its changes as a history",
    .details = SHUNT_SOURCE_HELP "FILE ends in .jsonl, and large znodes go beside it, in FILE.blobs.\n" NO_SECRETS_HELP,
    .flags = {record_flags, shunt_json_flags, shunt_cluster_flags, shunt_access_flags},
    .run = run_record,
};
