#include "pipe/gateway/configuration.h"

#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/server_tls.h"
#include "pipe/core/statement.h"
#include "pipe/delivery/worker.h"
#include "pipe/gateway/control.h"
#include "pipe/sinks/secrets.h"

/* ---- Checking ---- */

shunt_status shunt_gateway_guard_login(const shunt_gateway_options *listeners, const shunt_users *users,
                                       shunt_error *err)
{
    const shunt_endpoint *endpoints[] = {&listeners->listen, &listeners->http, &listeners->mqtt};
    static const char *const flags[] = {"--listen", "--http", "--mqtt"};
    for (size_t i = 0; i < SHUNT_COUNT(endpoints) && endpoints[i]->host[0] != '\0'; i++) {
        bool is_loopback;
        if (shunt_endpoint_is_loopback(endpoints[i], &is_loopback, err) != SHUNT_OK) {
            return err->status;
        }
        if (!is_loopback && shunt_users_are_default(users)) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "%s: %s is not a loopback address, and the password is still root; give --password-file "
                              "or --users with another",
                              flags[i], endpoints[i]->host);
        }
    }
    return SHUNT_OK;
}

/* A sink reads these whenever it connects, so a running gateway would only show a failing pipe. */
static shunt_status check_sink_files(const shunt_sink *sink, shunt_error *err)
{
    const char *certificate = shunt_attributes_get(sink->context.attributes, "ssl.certificate-path").ptr;
    shunt_buf password = {0};
    SSL_CTX *tls = NULL;
    bool readable =
        shunt_sink_read_password(sink, &password, err) == SHUNT_OK &&
        (certificate == NULL ||
         shunt_tls_server_new(certificate, shunt_attributes_get(sink->context.attributes, "ssl.key-path").ptr, &tls,
                              err) == SHUNT_OK);
    SSL_CTX_free(tls);
    shunt_buf_fini(&password);
    return readable ? SHUNT_OK : SHUNT_ERR_INVALID;
}

static shunt_status check_pipe(shunt_data_dir *dir, const shunt_statement *statement, int64_t now_ns, shunt_error *err)
{
    shunt_pipe_definition definition = {.name = statement->name, .given_ns = {now_ns, now_ns, now_ns}, .trusted = true};
    memcpy(definition.clauses, statement->clauses, sizeof definition.clauses);
    shunt_buf notes = {0};
    shunt_pipe *pipe = NULL;
    bool valid = shunt_pipe_new(dir, &definition, &notes, &pipe, err) == SHUNT_OK &&
                 shunt_pipe_vet(pipe, &notes, err) == SHUNT_OK && check_sink_files(pipe->sink, err) == SHUNT_OK;
    if (!valid) {
        shunt_error_wrap(err, "pipe %s", statement->name.ptr);
    }
    shunt_pipe_free(pipe);
    shunt_buf_fini(&notes);
    return valid ? SHUNT_OK : SHUNT_ERR_INVALID;
}

/* A CREATE PIPE alters the pipe to match, so the second of two would silently undo the first. */
static shunt_status check_is_first(const shunt_gateway_options *options, size_t index, shunt_error *err)
{
    shunt_time_context clock = {options->storage.precision, NULL, 0};
    shunt_statement own, other;
    shunt_error unread = {0};
    bool defines =
        shunt_statement_parse(&own, shunt_str_of(options->statements[index]), &clock, &unread) == SHUNT_CODE_OK &&
        own.verb == SHUNT_CREATE_PIPE && !own.conditional;
    shunt_status status = SHUNT_OK;
    while (defines && index-- > 0) {
        bool same =
            shunt_statement_parse(&other, shunt_str_of(options->statements[index]), &clock, &unread) == SHUNT_CODE_OK &&
            shunt_str_equal(own.name, other.name);
        if (same && other.verb == SHUNT_CREATE_PIPE) {
            status =
                shunt_fail(err, SHUNT_ERR_INVALID, "statement %zu creates the pipe %s too", index + 1, own.name.ptr);
        }
        defines = !same || (other.verb != SHUNT_CREATE_PIPE && other.verb != SHUNT_DROP_PIPE);
        shunt_statement_fini(&other);
    }
    shunt_statement_fini(&own);
    return status;
}

static shunt_status check_statement(shunt_data_dir *dir, const char *text, shunt_error *err)
{
    shunt_time_context clock = {dir->precision, dir->zone, shunt_clock_ns(CLOCK_REALTIME)};
    shunt_statement statement;
    shunt_status status = SHUNT_OK;
    if (shunt_statement_parse(&statement, shunt_str_of(text), &clock, err) != SHUNT_CODE_OK ||
        shunt_statement_choose_dialect(&statement, err) != SHUNT_OK) {
        status = SHUNT_ERR_INVALID;
    } else if (statement.verb >= SHUNT_SHOW_REJECTS) {
        status = shunt_fail(err, SHUNT_ERR_INVALID, "only statements that change a pipe can be run at start");
    } else if (statement.verb == SHUNT_CREATE_PIPE) {
        status = check_pipe(dir, &statement, clock.now_ns, err);
    }
    shunt_statement_fini(&statement);
    return status;
}

static shunt_status check_statements(const shunt_gateway_options *options, shunt_data_dir *dir, shunt_error *err)
{
    for (size_t i = 0; i < options->statement_count; i++) {
        if (check_statement(dir, options->statements[i], err) != SHUNT_OK ||
            check_is_first(options, i, err) != SHUNT_OK) {
            shunt_error_wrap(err, "statement %zu", i + 1);
            return err->status = SHUNT_ERR_INVALID;
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_gateway_check(const shunt_gateway_options *options, shunt_error *err)
{
    shunt_data_dir dir = {.precision = options->storage.precision}; /* which is never opened */
    snprintf(dir.files, sizeof dir.files, "%s",
             options->storage.files != NULL ? options->storage.files : options->storage.data);
    shunt_arena arena = {0};
    SSL_CTX *tls = NULL;
    const char *zone_name;
    bool valid = shunt_zone_load_local(&arena, &dir.zone, &zone_name, err) == SHUNT_OK &&
                 shunt_gateway_guard_login(options, options->users, err) == SHUNT_OK &&
                 (options->certificate_file == NULL ||
                  shunt_tls_server_new(options->certificate_file, options->key_file, &tls, err) == SHUNT_OK) &&
                 check_statements(options, &dir, err) == SHUNT_OK;
    SSL_CTX_free(tls);
    shunt_arena_fini(&arena);
    return valid ? SHUNT_OK : err->status;
}

/* ---- Running ---- */

static shunt_status run_statement(shunt_gateway *gateway, size_t index, shunt_error *err)
{
    shunt_outcome outcome = {0};
    shunt_code code = shunt_gateway_execute(&gateway->service, shunt_str_of(gateway->latest->statements[index]),
                                            gateway->service.zone, &(shunt_dialect){0}, NULL, &outcome, err);
    shunt_outcome_fini(&outcome);
    if (code != SHUNT_CODE_OK) {
        shunt_error_wrap(err, "statement %zu", index + 1);
        return err->status;
    }
    return SHUNT_OK;
}

shunt_status shunt_gateway_run_statements(shunt_gateway *gateway, shunt_error *err)
{
    for (size_t i = 0; i < gateway->latest->statement_count; i++) {
        if (check_is_first(gateway->latest, i, err) != SHUNT_OK) {
            shunt_error_wrap(err, "statement %zu", i + 1);
            return err->status;
        }
        if (run_statement(gateway, i, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

/* ---- Reloading ---- */

static bool has_statement(const shunt_gateway_options *options, const char *text)
{
    for (size_t i = 0; i < options->statement_count; i++) {
        if (strcmp(options->statements[i], text) == 0) {
            return true;
        }
    }
    return false;
}

/* The listeners stay where they were, so it is with those that the new users must be safe. */
static shunt_status check_fresh(shunt_gateway *gateway, const shunt_gateway_options *fresh, SSL_CTX **tls,
                                shunt_error *err)
{
    if ((fresh->certificate_file != NULL) != (gateway->tls != NULL)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "switching TLS on or off takes a restart");
    }
    if (shunt_gateway_guard_login(gateway->options, fresh->users, err) != SHUNT_OK ||
        check_statements(fresh, &gateway->pipes->dir, err) != SHUNT_OK) {
        return err->status;
    }
    return fresh->certificate_file != NULL ? shunt_tls_server_new(fresh->certificate_file, fresh->key_file, tls, err)
                                           : SHUNT_OK;
}

/* A statement that has not changed is not run again, so a reload does not undo what was done by hand since. */
static void take_fresh(shunt_gateway *gateway, const shunt_gateway_options *fresh, SSL_CTX *tls)
{
    const shunt_gateway_options *before = gateway->latest;
    gateway->latest = fresh;
    gateway->service.users = fresh->users;
    if (!shunt_pool_follow_users(gateway->pool)) {
        shunt_log(SHUNT_LOG_ERROR, "out of memory; logins may hang until the settings are read again");
    }
    if (tls != NULL) {
        shunt_pool_set_tls(gateway->pool, tls);
        shunt_http_server_set_tls(gateway->http, tls);
        SSL_CTX_free(gateway->tls);
        gateway->tls = tls;
    }
    for (size_t i = 0; i < fresh->statement_count; i++) {
        shunt_error err = {0};
        if (!has_statement(before, fresh->statements[i]) && run_statement(gateway, i, &err) != SHUNT_OK) {
            shunt_log(SHUNT_LOG_ERROR, "%s", err.message);
        }
    }
    for (size_t i = 0; i < gateway->pipes->count; i++) { /* one that fails may have a new password to try */
        shunt_pipe *pipe = gateway->pipes->pipes[i];
        if (shunt_consumer_read(&pipe->consumer).failing) {
            shunt_worker_halt(pipe);
        }
        shunt_worker_launch(pipe);
    }
}

void shunt_gateway_reload(shunt_gateway *gateway)
{
    const shunt_gateway_options *options = gateway->options, *fresh = NULL;
    shunt_error err = {0};
    SSL_CTX *tls = NULL;
    bool valid = options->reread(options->context, &fresh, &err) == SHUNT_OK &&
                 check_fresh(gateway, fresh, &tls, &err) == SHUNT_OK;
    if (valid) {
        take_fresh(gateway, fresh, tls);
    }
    options->on_reloaded(options->context, valid);
    if (valid) {
        shunt_log(SHUNT_LOG_INFO, "the settings were read again");
    } else {
        shunt_log(SHUNT_LOG_ERROR, "the old settings are kept: %s", err.message);
    }
}
