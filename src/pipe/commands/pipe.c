/* shunt pipe */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/settings/settings.h"
#include "pipe/commands/pipe_commands.h"
#include "pipe/core/attributes.h"
#include "pipe/gateway/report.h"

typedef struct values {
    shunt_gateway_options gateway;
    shunt_texts statements;
    int sync, precision, when_full;
    const char *user, *password_file, *users_file;
} values;

#define AT(member) offsetof(values, member)

static const shunt_flag table[] = {
    {"--data", "DIR", SHUNT_SETTING_PATH, AT(gateway.storage.data),
     .help = "holds the journal and the pipes; made if need be"},
    {"--listen", "HOST:PORT", SHUNT_SETTING_ENDPOINT, AT(gateway.listen), "127.0.0.1:6667",
     .help = "where IoTDB clients connect; port 0 is any free one"},
    {"--http", "HOST:PORT", SHUNT_SETTING_ENDPOINT, AT(gateway.http), "127.0.0.1:18080",
     .help = "REST inserts, /metrics and the status page"},
    {"--mqtt", "HOST:PORT", SHUNT_SETTING_ENDPOINT, AT(gateway.mqtt),
     .help = "where MQTT publishers connect; off unless given"},
    {"-e", "STATEMENT", SHUNT_SETTING_TEXTS, AT(statements), .help = "run a pipe statement at start", .repeats = true,
     .name_in_file = "execute"},
    {"--files", "DIR", SHUNT_SETTING_PATH, AT(gateway.storage.files),
     .help = "where file sinks write (files, in the data directory)"},
    {"--sync", "always|interval", SHUNT_SETTING_CHOICE, AT(sync), "always",
     .help = "answer after the sync, or before it and sync each second"},
    {"--timestamp-precision", "ms|us|ns", SHUNT_SETTING_CHOICE, AT(precision),
     .help = "fixed when the data directory is made (ms)"},
    {"--disk-limit", "SIZE", SHUNT_SETTING_SIZE, AT(gateway.storage.disk_limit), "4GiB", SHUNT_MIN_DISK_LIMIT,
     .help = "the most that the journal and the rejects take"},
    {"--when-full", "reject|drop-oldest", SHUNT_SETTING_CHOICE, AT(when_full), "reject",
     .help = "make writers wait, or drop for stopped and failing pipes"},
    {"--full-timeout", "DURATION", SHUNT_SETTING_DURATION, AT(gateway.full_timeout_ms), "30s",
     .help = "how long a writer waits before it is told to retry"},
    {"--retain", "SIZE", SHUNT_SETTING_SIZE, AT(gateway.storage.retain_bytes), "256MiB",
     .help = "delivered records kept as history for new pipes"},
    {"--frame-budget", "SIZE", SHUNT_SETTING_SIZE, AT(gateway.frame_budget), "8MiB", SHUNT_MIN_FRAME_BUDGET,
     .help = "memory for all the requests that are on their way in"},
    {"--catalogue-limit", "SIZE", SHUNT_SETTING_SIZE, AT(gateway.catalogue_limit), "16MB",
     .help = "memory for the series and their last values; 0 keeps none"},
    {"--report-as", "DEVICE", SHUNT_SETTING_TEXT, AT(gateway.report_as),
     .help = "write the gateway's own status as rows of this device, for pipes to forward"},
    {"--report-every", "DURATION", SHUNT_SETTING_DURATION, AT(gateway.report_every_ms), "60s", 1000,
     .help = "how often"},
    {"--max-connections", "N", SHUNT_SETTING_COUNT, AT(gateway.max_connections), NULL, 1,
     .help = "the most IoTDB and MQTT clients at once (4096; with --mqtt, 16384)"},
    {"--user", "NAME", SHUNT_SETTING_TEXT, AT(user), .help = "the one user who may log in (root)"},
    {"--password-file", "FILE", SHUNT_SETTING_PATH, AT(password_file),
     .help = "holds that user's password (root, and then loopback only)"},
    {"--users", "FILE", SHUNT_SETTING_PATH, AT(users_file), .help = "several users, as 'shunt user' writes them"},
    {"--tls-cert", "FILE", SHUNT_SETTING_PATH, AT(gateway.certificate_file),
     .help = "use TLS on every listener, with this PEM certificate chain"},
    {"--tls-key", "FILE", SHUNT_SETTING_PATH, AT(gateway.key_file), .help = "and this key"},
    {0},
};

static const shunt_flag own_flags[] = {
    {"--settings", "FILE", .help = "read any of the flags below from lines of 'name = value'; flags win"},
    {"--check", NULL, .help = "check the settings, the users, the certificates and the statements, and do not start"},
    {0},
};

/* Only a warning: a container's secrets are often mounted so, and cannot be changed. */
static void warn_if_public(const char *path)
{
    struct stat file;
    if (path != NULL && stat(path, &file) == 0 && S_ISREG(file.st_mode) && (file.st_mode & (S_IROTH | S_IWOTH)) != 0) {
        shunt_cli_warn("%s holds secrets, and is open to every user of this machine; run chmod o-rw on it", path);
    }
}

static shunt_status read_settings(const shunt_args *args, shunt_settings *settings, shunt_error *err)
{
    const values *given = settings->values;
    const char *file = shunt_args_text(args, "--settings", NULL);
    if (shunt_settings_reset(settings, err) != SHUNT_OK ||
        (file != NULL && shunt_settings_read(settings, file, err) != SHUNT_OK)) {
        return err->status;
    }
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; i < given->statements.count; i++) {
        if (strcasestr(given->statements.items[i], "password") != NULL) {
            warn_if_public(file);
            break;
        }
    }
    for (size_t i = 0; i < args->given_count && status == SHUNT_OK; i++) {
        if (args->given[i].flag->kind != SHUNT_SETTING_NONE) {
            status = shunt_settings_set(settings, args->given[i].flag->name, args->given[i].value, err);
        }
    }
    return status;
}

static shunt_status load_users(values *given, shunt_error *err)
{
    if (given->users_file != NULL && (given->user != NULL || given->password_file != NULL)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--users takes the place of --user and --password-file");
    }
    if (given->users_file != NULL) {
        return shunt_users_load(given->users_file, &given->gateway.users, err);
    }
    shunt_buf password = {0};
    shunt_status status =
        given->password_file != NULL ? shunt_secret_read(given->password_file, &password, err) : SHUNT_OK;
    if (status == SHUNT_OK) {
        status = shunt_users_single(shunt_str_of(given->user != NULL ? given->user : "root"),
                                    given->password_file != NULL ? shunt_buf_str(&password) : SHUNT_STR("root"),
                                    &given->gateway.users, err);
    }
    shunt_buf_fini(&password);
    return status;
}

static void announce(const shunt_endpoint *rpc, const shunt_endpoint *http, const shunt_endpoint *mqtt, void *context)
{
    (void)context;
    printf("ready rpc=%s http=%s", shunt_endpoint_format(rpc).text, shunt_endpoint_format(http).text);
    if (mqtt->host[0] != '\0') {
        printf(" mqtt=%s", shunt_endpoint_format(mqtt).text);
    }
    putchar('\n');
    fflush(stdout);
}

static shunt_status complete(values *given, shunt_error *err)
{
    shunt_gateway_options *options = &given->gateway;
    if (options->storage.data == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "pipe: give --data DIR, the directory for the journal");
    }
    if ((options->certificate_file == NULL) != (options->key_file == NULL)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--tls-cert and --tls-key go together");
    }
    if (options->catalogue_limit > SHUNT_MAX_CATALOGUE_BYTES) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--catalogue-limit: the most is %dMiB",
                          SHUNT_MAX_CATALOGUE_BYTES >> 20);
    }
    if (options->max_connections == 0) {
        options->max_connections =
            options->mqtt.host[0] != '\0' ? SHUNT_DEFAULT_MAX_MQTT_CLIENTS : SHUNT_DEFAULT_MAX_CLIENTS;
    }
    options->syncs_later = given->sync == 1;
    options->storage.drops_oldest = given->when_full == 1;
    options->storage.has_precision = given->precision >= 0;
    options->storage.precision =
        options->storage.has_precision ? (shunt_precision)given->precision : SHUNT_PRECISION_MS;
    options->statements = given->statements.items;
    options->statement_count = given->statements.count;
    options->on_ready = announce;
    warn_if_public(given->users_file);
    warn_if_public(given->password_file);
    warn_if_public(options->key_file);
    return shunt_report_check(options, err) != SHUNT_OK ? err->status : load_users(given, err);
}

/* One reading of the flags and the files that they name. */
typedef struct reading {
    values given;
    shunt_settings settings;
} reading;

typedef struct readings {
    const shunt_args *args;
    reading *first, *latest, *fresh; /* the last two are NULL until there is one */
} readings;

static void free_reading(reading *r)
{
    if (r != NULL) {
        shunt_users_free(r->given.gateway.users);
        shunt_arena_fini(&r->settings.arena);
        free(r);
    }
}

/* Free *out even if it fails. */
static shunt_status read_all(const shunt_args *args, reading **out, shunt_error *err)
{
    reading *r = *out = malloc(sizeof *r);
    if (r == NULL) {
        return shunt_fail_memory(err);
    }
    *r = (reading){{.precision = -1}, {.table = table, .values = &r->given}};
    return read_settings(args, &r->settings, err) != SHUNT_OK ? err->status : complete(&r->given, err);
}

static shunt_status reread(void *context, const shunt_gateway_options **fresh, shunt_error *err)
{
    readings *all = context;
    if (read_all(all->args, &all->fresh, err) != SHUNT_OK) {
        return err->status;
    }
    *fresh = &all->fresh->given.gateway;
    return SHUNT_OK;
}

static void on_reloaded(void *context, bool taken)
{
    readings *all = context;
    for (const shunt_flag *flag = table; taken && flag->name != NULL; flag++) {
        if (!shunt_is_one_of(shunt_str_of(flag->name), "--user|--password-file|--users|--tls-cert|--tls-key") &&
            !shunt_setting_is_same(flag, &all->first->given, &all->fresh->given)) {
            shunt_log(SHUNT_LOG_WARNING, "%s has changed, which takes a restart", flag->name + 2);
        }
    }
    free_reading(taken ? all->latest : all->fresh);
    all->latest = taken ? all->fresh : all->latest;
    all->fresh = NULL;
}

static shunt_status check_or_serve(readings *all, shunt_error *err)
{
    shunt_gateway_options *options = &all->first->given.gateway;
    if (!shunt_args_has(all->args, "--check")) {
        options->reread = reread;
        options->on_reloaded = on_reloaded;
        options->context = all;
        return shunt_gateway_run(options, err);
    }
    if (shunt_gateway_check(options, err) != SHUNT_OK) {
        return err->status;
    }
    puts("The settings are valid.");
    return SHUNT_OK;
}

static int run(const shunt_args *args)
{
    shunt_error err = {0};
    readings all = {.args = args};
    bool done = read_all(args, &all.first, &err) == SHUNT_OK && check_or_serve(&all, &err) == SHUNT_OK;
    free_reading(all.first);
    free_reading(all.latest);
    return done ? SHUNT_EXIT_DONE : shunt_cli_fail(&err);
}

const shunt_command shunt_pipe_command = {
    .name = "pipe",
    .summary = "Take inserts from IoTDB and MQTT clients, store them, and forward them through pipes",
    .details = "It prints 'ready rpc=HOST:PORT http=HOST:PORT' once it answers, and adds mqtt=HOST:PORT with --mqtt.\n"
               "It reads its settings again on SIGHUP, and ends on SIGTERM. For example:\n\n"
               "  shunt pipe --data data -e \"CREATE PIPE up WITH SINK ('node-urls'='10.0.0.1:6667')\"\n",
    .flags = {own_flags, table},
    .run = run,
};
