#include "routing/commands/source_flags.h"

#include <signal.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/json/writer.h"
#include "common/terminal/terminal.h"

const shunt_flag shunt_cluster_flags[] = {
    {"--table", "NAME", .help = "read only this table, with both its types", .repeats = true},
    {"--set", "KEY=VALUE", .help = "a pinot.broker setting, over the cluster's", .repeats = true},
    {"--at", "EPOCH_MS", .help = "the clock, for a directory or a history"},
    {"--time-zone", "ZONE", .help = "the zone of times written without one (UTC)"},
    {0},
};

const shunt_flag shunt_access_flags[] = {
    {"--auth-file", "FILE", .help = "holds the Authorization header for Pinot's HTTP ports, such as 'Basic ...'"},
    {"--ca-file", "FILE", .help = "for https://, trust these PEM certificates in place of the system's"},
    {"--zk-login-file", "FILE", .help = "holds USER:PASSWORD for a digest login; or set SHUNT_ZK_LOGIN"},
    {"--zk-session-timeout", "DURATION", .help = "the session time-out to ask ZooKeeper for (30s)"},
    {"--zk-ca-file", "FILE", .help = "with zks://, trust these PEM certificates, in place of the system's"},
    {"--zk-cert-file", "FILE", .help = "with zks://, show this PEM certificate chain to ZooKeeper"},
    {"--zk-key-file", "FILE", .help = "and prove it with this key"},
    {0},
};

const shunt_flag shunt_query_flags[] = {
    {"--request-id", "N", .help = "chooses among replicas (0)"},
    {"--database", "NAME", .help = "the database of a table named without one"},
    {0},
};

const shunt_flag shunt_what_if_flags[] = {
    {"--what-if", "FILE", .help = "answer as if this table config, or this rebalance dry run, had been applied",
     .repeats = true},
    {0},
};

static void warn(shunt_log_level level, const char *message)
{
    if (level != SHUNT_LOG_INFO) {
        shunt_cli_warn("%s", message);
    }
}

void shunt_cli_log_with_time(shunt_log_level level, const char *message)
{
    shunt_log(level, "%s", message);
}

static shunt_status read_numbers(shunt_cluster_options *options, const shunt_args *args, shunt_error *err)
{
    if (shunt_args_int(args, "--at", 0, INT64_MAX, &options->at_ms, err) != SHUNT_OK ||
        shunt_args_duration_ms(args, "--zk-session-timeout", 1000, &options->session_timeout_ms, err) != SHUNT_OK) {
        return err->status;
    }
    options->session_timeout_ms = SHUNT_MIN(options->session_timeout_ms, INT32_MAX);
    return SHUNT_OK;
}

static shunt_status read_secrets(shunt_cli_source *source, const shunt_args *args, shunt_error *err)
{
    static const char header[] = "authorization:";
    const char *login_file = shunt_args_text(args, "--zk-login-file", NULL);
    const char *auth_file = shunt_args_text(args, "--auth-file", NULL);
    if ((login_file != NULL && shunt_secret_read(login_file, &source->login, err) != SHUNT_OK) ||
        (auth_file != NULL && shunt_secret_read(auth_file, &source->authorization, err) != SHUNT_OK)) {
        return err->status;
    }
    source->options.login = login_file != NULL ? source->login.data : source->options.login;
    if (auth_file != NULL) {
        const char *value = source->authorization.data;
        value += strncasecmp(value, header, strlen(header)) == 0 ? strlen(header) : 0;
        source->options.authorization = value + strspn(value, " \t");
    }
    source->options.ca_file = shunt_args_text(args, "--ca-file", NULL);
    return SHUNT_OK;
}

shunt_status shunt_cli_source_init(shunt_cli_source *source, const shunt_args *args, shunt_error *err)
{
    source->tables = calloc(args->given_count + 1, sizeof *source->tables);
    if (source->tables == NULL) {
        return shunt_fail_memory(err);
    }
    const char *login = getenv("SHUNT_ZK_LOGIN");
    shunt_cluster_options *options = &source->options;
    *options = (shunt_cluster_options){.tables = source->tables,
                                       .has_at = shunt_args_has(args, "--at"),
                                       .login = login != NULL && login[0] != '\0' ? login : NULL,
                                       .zk_tls = {shunt_args_text(args, "--zk-ca-file", NULL),
                                                  shunt_args_text(args, "--zk-cert-file", NULL),
                                                  shunt_args_text(args, "--zk-key-file", NULL)},
                                       .session_timeout_ms = SHUNT_DEFAULT_SESSION_TIMEOUT_MS,
                                       .log = warn,
                                       .progress = shunt_progress_show};
    size_t at = 0;
    for (const char *table; (table = shunt_args_next(args, "--table", &at)) != NULL;) {
        source->tables[options->table_count++] = table;
    }
    return read_numbers(options, args, err) == SHUNT_OK ? read_secrets(source, args, err) : err->status;
}

static shunt_status apply_setting(shunt_router *router, const char *setting, shunt_error *err)
{
    const char *equals = strchr(setting, '=');
    if (equals == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--set: expected KEY=VALUE, found '%.200s'", setting);
    }
    char key[256];
    snprintf(key, sizeof key, "%.*s", (int)(equals - setting), setting);
    shunt_status status = shunt_router_set(router, key, equals + 1, err);
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "--set");
    }
    return status;
}

static shunt_status read_what_ifs(shunt_cli_source *source, const shunt_args *args, shunt_error *err)
{
    source->for_people = !shunt_args_has(args, "--json");
    size_t at = 0;
    for (const char *file; (file = shunt_args_next(args, "--what-if", &at)) != NULL;) {
        if (source->options.follow) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "--what-if: a supposed cluster never changes, so do not wait");
        }
        if (shunt_what_if_read(&source->what_if, file, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_cli_source_open(shunt_cli_source *source, const shunt_args *args, shunt_error *err)
{
    shunt_status status = read_what_ifs(source, args, err);
    if (status == SHUNT_OK && source->cluster == NULL) {
        if (shunt_source_is_remote(args->operands[0])) {
            signal(SIGPIPE, SIG_IGN); /* OpenSSL writes to its socket without MSG_NOSIGNAL */
        }
        status = shunt_cluster_open(args->operands[0], &source->options, &source->cluster, err);
    }
    size_t at = 0;
    for (const char *setting; status == SHUNT_OK && (setting = shunt_args_next(args, "--set", &at)) != NULL;) {
        status = apply_setting(shunt_cluster_router(source->cluster), setting, err);
    }
    const char *zone = shunt_args_text(args, "--time-zone", NULL);
    if (status == SHUNT_OK && zone != NULL &&
        (status = shunt_router_set(shunt_cluster_router(source->cluster), "shunt.time.zone", zone, err)) != SHUNT_OK) {
        shunt_error_wrap(err, "--time-zone");
    }
    return status;
}

shunt_status shunt_cli_source_refresh(shunt_cli_source *source, shunt_error *err)
{
    shunt_snapshot_release(source->snapshot);
    return shunt_snapshot_acquire(shunt_cluster_router(source->cluster), &source->snapshot, err);
}

static shunt_status announce_what_ifs(shunt_cli_source *source, shunt_error *err)
{
    static const struct {
        const char *kind, *words;
    } kinds[] = {[SHUNT_SUPPOSE_SCHEMA] = {"schema", "the schema"},
                 [SHUNT_SUPPOSE_CONFIG] = {"table-config", "the config"},
                 [SHUNT_SUPPOSE_ASSIGNMENT] = {"assignment", "the assignment"}};
    shunt_buf *json = &source->what_if_json;
    for (size_t i = 0; i < source->what_if.count; i++) {
        const shunt_supposition *each = &source->what_if.items[i];
        if (!each->applied) {
            continue;
        }
        shunt_buf_puts(json, json->len == 0 ? "[{" : ",{");
        shunt_json_text(json, "kind", kinds[each->kind].kind);
        shunt_json_text(json, "table", each->table);
        shunt_json_text(json, "file", each->file);
        shunt_buf_putc(json, '}');
        if (source->for_people) {
            shunt_term_print(stdout, SHUNT_WARN, "What if %s had %s in %s?\n", each->table, kinds[each->kind].words,
                             each->file);
        }
    }
    if (json->len > 0) {
        shunt_buf_append(json, "]", sizeof "]");
        fputs(source->for_people ? "The answer below is for that case, not for the cluster as it is.\n\n" : "", stdout);
    }
    return json->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

shunt_status shunt_cli_source_load(shunt_cli_source *source, shunt_error *err)
{
    bool loaded = shunt_cluster_load(source->cluster, err) == SHUNT_OK &&
                  shunt_what_if_apply(&source->what_if, source->cluster, err) == SHUNT_OK;
    shunt_progress_end();
    if (!loaded || announce_what_ifs(source, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_cli_source_refresh(source, err);
}

shunt_status shunt_cli_source_read(shunt_cli_source *source, const shunt_args *args, shunt_error *err)
{
    if (shunt_cli_source_init(source, args, err) != SHUNT_OK || shunt_cli_source_open(source, args, err) != SHUNT_OK) {
        return err->status;
    }
    return shunt_cli_source_load(source, err);
}

void shunt_cli_source_fini(shunt_cli_source *source)
{
    shunt_snapshot_release(source->snapshot);
    shunt_cluster_free(source->cluster);
    free(source->tables);
    shunt_what_if_fini(&source->what_if);
    shunt_buf_fini(&source->what_if_json);
    shunt_buf_fini(&source->login);
    shunt_buf_fini(&source->authorization);
    *source = (shunt_cli_source){0};
}

shunt_status shunt_cli_route_options(const shunt_args *args, shunt_route_options *out, shunt_error *err)
{
    int64_t request_id = 0;
    shunt_status status = shunt_args_int(args, "--request-id", 0, INT64_MAX, &request_id, err);
    *out = (shunt_route_options){
        .size = sizeof *out, .request_id = (uint64_t)request_id, .database = shunt_args_text(args, "--database", NULL)};
    return status;
}
