/* shunt serve */
#include <stdio.h>

#include "common/base/limits.h"
#include "common/base/text.h"
#include "routing/commands/findings.h"
#include "routing/commands/guard_flags.h"
#include "routing/commands/routing_commands.h"
#include "routing/commands/verdict_flags.h"

const shunt_flag shunt_serve_flags[] = {
    {"--listen", "HOST:PORT", .help = "where to listen (127.0.0.1:8099); port 0 is any free one"},
    {"--token-file", "FILE", .help = "holds a token that requests must send as 'Authorization: Bearer'"},
    {"--allow-unauthenticated", NULL, .help = "listen beyond loopback without a token"},
    {"--tls-cert", "FILE", .help = "serve HTTPS with this PEM certificate chain"},
    {"--tls-key", "FILE", .help = "and this key"},
    {"--max-age", "DURATION", .help = "fail /health once a stale view is older than this (60s)"},
    {"--max-connections", "N", .help = "the most open connections (256)"},
    {"--max-body-bytes", "N", .help = "the largest request body (2097152)"},
    {"--idle-timeout", "DURATION", .help = "close a connection that sends or takes nothing for this long (60s)"},
    {0},
};

static shunt_status read_limits(const shunt_args *args, shunt_observer_options *options, shunt_error *err)
{
    int64_t connections = 0;
    int64_t body_bytes = SHUNT_DEFAULT_MAX_BODY_BYTES;
    bool valid = shunt_args_duration_ms(args, "--max-age", 1, &options->max_age_ms, err) == SHUNT_OK &&
                 shunt_args_duration_ms(args, "--idle-timeout", 100, &options->http.idle_ms, err) == SHUNT_OK &&
                 shunt_args_int(args, "--max-connections", 1, 65536, &connections, err) == SHUNT_OK &&
                 shunt_args_int(args, "--max-body-bytes", 1, 1 << 30, &body_bytes, err) == SHUNT_OK;
    options->http.max_connections = (size_t)connections;
    options->http.max_body_bytes = (size_t)body_bytes;
    return valid ? SHUNT_OK : SHUNT_ERR_INVALID;
}

static shunt_status read_listener(const shunt_args *args, shunt_http_options *http, shunt_buf *token, shunt_error *err)
{
    const char *listen = shunt_args_text(args, "--listen", "127.0.0.1:8099");
    if (shunt_endpoint_parse(shunt_str_of(listen), 0, &http->listen, err) != SHUNT_OK) {
        shunt_error_wrap(err, "--listen");
        return SHUNT_ERR_INVALID;
    }
    http->certificate_file = shunt_args_text(args, "--tls-cert", NULL);
    http->key_file = shunt_args_text(args, "--tls-key", NULL);
    if ((http->certificate_file == NULL) != (http->key_file == NULL)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--tls-cert and --tls-key go together");
    }
    const char *token_file = shunt_args_text(args, "--token-file", NULL);
    http->loopback_only = token_file == NULL && !shunt_args_has(args, "--allow-unauthenticated");
    shunt_status status = token_file != NULL ? shunt_secret_read(token_file, token, err) : SHUNT_OK;
    if (status == SHUNT_OK && token_file != NULL) {
        shunt_str trimmed = shunt_str_trim(shunt_buf_str(token)); /* as a header's value is */
        token->data[(size_t)(trimmed.ptr - token->data) + trimmed.len] = '\0';
        http->token = trimmed.ptr;
        status = trimmed.len > 0 ? SHUNT_OK : shunt_fail(err, SHUNT_ERR_INVALID, "%s: the file is blank", token_file);
    }
    return status;
}

typedef struct announcement {
    void (*on_ready)(const shunt_endpoint *endpoint);
} announcement;

static void announce(const shunt_endpoint *endpoint, void *context)
{
    announcement *ready = context;
    printf("ready http=%s\n", shunt_endpoint_format(endpoint).text);
    if (ready->on_ready != NULL) {
        ready->on_ready(endpoint);
    }
    fflush(stdout);
}

static int serve(shunt_cluster *cluster, const shunt_args *args, const shunt_guard_options *guard,
                 void (*on_ready)(const shunt_endpoint *endpoint))
{
    shunt_error err = {0};
    shunt_buf token = {0};
    shunt_cli_verdicts verdicts = {0};
    shunt_observer_options options = {.guard = guard, .on_ready = announce, .context = &(announcement){on_ready}};
    bool done = read_limits(args, &options, &err) == SHUNT_OK &&
                shunt_cli_site(args, &options.site, &err) == SHUNT_OK &&
                read_listener(args, &options.http, &token, &err) == SHUNT_OK &&
                shunt_cli_verdicts_init(&verdicts, args, cluster, &err) == SHUNT_OK &&
                shunt_observer_run(cluster, verdicts.offsets, &options, &err) == SHUNT_OK;
    shunt_cli_verdicts_fini(&verdicts);
    shunt_buf_fini(&token);
    return done ? SHUNT_EXIT_DONE : shunt_cli_fail(&err);
}

int shunt_cli_serve(shunt_cluster *cluster, const shunt_args *args, void (*on_ready)(const shunt_endpoint *endpoint))
{
    return serve(cluster, args, NULL, on_ready);
}

static int run_serve(const shunt_args *args)
{
    shunt_error err = {0};
    shunt_cli_source source = {0};
    shunt_cli_guard guard = {0};
    bool ready =
        shunt_cli_guard_init(&guard, args, &err) == SHUNT_OK && shunt_cli_source_init(&source, args, &err) == SHUNT_OK;
    source.options.follow = source.options.details = true;
    source.options.log = shunt_cli_log_with_time;
    source.options.progress = NULL;
    ready = ready && shunt_cli_source_open(&source, args, &err) == SHUNT_OK;
    const shunt_guard_options *guarding = guard.options.state != NULL ? &guard.options : NULL;
    int exit_status = ready ? serve(source.cluster, args, guarding, NULL) : shunt_cli_fail(&err);
    shunt_cli_guard_fini(&guard);
    shunt_cli_source_fini(&source);
    return exit_status;
}

const shunt_command shunt_serve_command = {
    .name = "serve",
    .operands = "SOURCE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Follow a cluster, and serve its routing, health and metrics over HTTP",
    .details = SHUNT_SOURCE_HELP "It prints 'ready http=HOST:PORT' once the cluster is read, and ends on SIGTERM.\n",
    .flags = {shunt_serve_flags, shunt_guard_flags, shunt_site_flags, shunt_verdict_flags, shunt_cluster_flags,
              shunt_access_flags},
    .run = run_serve,
};
