#include "routing/commands/guard_flags.h"

#include <stdlib.h>

#include "routing/guard/store.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"

const shunt_flag shunt_guard_flags[] = {
    {"--guard", "STATE", .help = "guard restarts, with reservations in this file, or in configmap:NAMESPACE/NAME"},
    {"--guard-namespace", "NAME", .help = "only pods in this namespace can be Pinot's"},
    {"--guard-lapse", "DURATION", .help = "a pod that is untouched this long after a yes is no longer reserved (2m)"},
    {"--guard-hold", "DURATION", .help = "a server stays reserved until it has been back this long (3s)"},
    {"--session-timeout", "DURATION", .help = "for the guard: how long a killed server keeps its session (30s)"},
    {"--min-replicas", "N", .help = "for the guard: a segment that loses a replica must keep this many (1)"},
    {"--exclude-table", "NAME", .help = "for the guard: leave out this table", .repeats = true},
    {"--ignore-single-replica", NULL, .help = "for the guard: let a segment's only replica, or the only broker, stop"},
    {"--kube-api", "URL", .help = "Kubernetes' API server (with a ConfigMap, that of the pod which shunt runs in)"},
    {"--kube-token-file", "FILE", .help = "holds the token for it (without --kube-api, the service account's)"},
    {"--kube-ca-file", "FILE", .help = "the PEM certificates to trust for it (likewise)"},
    {0},
};

/* The service account's token goes only to the API server that the pod's environment names. */
static shunt_status read_kubernetes(shunt_cli_guard *guard, const shunt_args *args, shunt_error *err)
{
    shunt_kubernetes_options *api = &guard->options.kubernetes;
    *api = (shunt_kubernetes_options){shunt_args_text(args, "--kube-api", NULL),
                                      shunt_args_text(args, "--kube-token-file", NULL),
                                      shunt_args_text(args, "--kube-ca-file", NULL)};
    if (api->url != NULL) {
        return SHUNT_OK;
    }
    if (!shunt_ledger_store_is_config_map(guard->options.state)) {
        return api->token_file == NULL && api->ca_file == NULL
                   ? SHUNT_OK
                   : shunt_fail(err, SHUNT_ERR_INVALID, "--kube-token-file and --kube-ca-file go with --kube-api");
    }
    const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
    if (host == NULL || port == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--guard: outside a pod, a ConfigMap needs --kube-api");
    }
    bool is_ipv6 = strchr(host, ':') != NULL;
    shunt_buf_printf(&guard->url, "https://%s%s%s:%s", is_ipv6 ? "[" : "", host, is_ipv6 ? "]" : "", port);
    api->url = guard->url.data;
    api->token_file = api->token_file != NULL ? api->token_file : SERVICE_ACCOUNT "/token";
    api->ca_file = api->ca_file != NULL ? api->ca_file : SERVICE_ACCOUNT "/ca.crt";
    return guard->url.failed ? shunt_fail_memory(err) : SHUNT_OK;
}

static shunt_status read_policy(shunt_cli_guard *guard, const shunt_args *args, shunt_error *err)
{
    shunt_guard_policy *policy = &guard->options.policy;
    int64_t min_replicas = 0;
    *policy = (shunt_guard_policy){.namespace = shunt_args_text(args, "--guard-namespace", NULL),
                                   .lapse_ms = SHUNT_DEFAULT_LAPSE_MS,
                                   .session_ms = SHUNT_DEFAULT_SERVER_SESSION_MS,
                                   .hold_ms = SHUNT_DEFAULT_HOLD_MS};
    if (shunt_args_int(args, "--min-replicas", 1, INT32_MAX, &min_replicas, err) != SHUNT_OK ||
        shunt_args_duration_ms(args, "--guard-lapse", 1000, &policy->lapse_ms, err) != SHUNT_OK ||
        shunt_args_duration_ms(args, "--session-timeout", 1, &policy->session_ms, err) != SHUNT_OK ||
        shunt_args_duration_ms(args, "--guard-hold", 0, &policy->hold_ms, err) != SHUNT_OK) {
        return err->status;
    }
    policy->terms.min_replicas = (uint32_t)min_replicas;
    policy->terms.ignore_single_replica = shunt_args_has(args, "--ignore-single-replica");
    policy->terms.excluded_tables = guard->excluded = calloc(args->given_count + 1, sizeof *guard->excluded);
    if (guard->excluded == NULL) {
        return shunt_fail_memory(err);
    }
    size_t at = 0;
    for (const char *table; (table = shunt_args_next(args, "--exclude-table", &at)) != NULL;) {
        guard->excluded[policy->terms.excluded_table_count++] = table;
    }
    return SHUNT_OK;
}

shunt_status shunt_cli_guard_init(shunt_cli_guard *guard, const shunt_args *args, shunt_error *err)
{
    guard->options.state = shunt_args_text(args, "--guard", NULL);
    if (guard->options.state == NULL) {
        for (const shunt_flag *flag = shunt_guard_flags; flag->name != NULL; flag++) {
            if (shunt_args_has(args, flag->name)) {
                return shunt_fail(err, SHUNT_ERR_INVALID, "%s: it goes with --guard", flag->name);
            }
        }
        return SHUNT_OK;
    }
    if (shunt_args_has(args, "--table")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--guard must see every table: use --exclude-table, not --table");
    }
    if (shunt_args_has(args, "--allow-unauthenticated")) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "--guard: anyone could reserve and release servers; give --token-file in place of "
                          "--allow-unauthenticated");
    }
    if (read_policy(guard, args, err) != SHUNT_OK) {
        return err->status;
    }
    return read_kubernetes(guard, args, err);
}

void shunt_cli_guard_fini(shunt_cli_guard *guard)
{
    free(guard->excluded);
    shunt_buf_fini(&guard->url);
}
