#include "routing/commands/guard_client.h"

#include <signal.h>

#include "common/base/text.h"

enum { TIMEOUT_S = 30 };

const shunt_flag shunt_guard_access_flags[] = {
    {"--guard-token-file", "FILE", .help = "holds the guard's token"},
    {"--guard-ca-file", "FILE", .help = "the PEM certificates to trust for the guard"},
    {0},
};

static shunt_status read_token(shunt_guard_client *client, const char *file, shunt_error *err)
{
    shunt_buf token = {0};
    shunt_status status = shunt_secret_read(file, &token, err);
    shunt_buf_printf(&client->authorization, "Bearer %s", shunt_buf_str(&token).ptr);
    shunt_buf_fini(&token);
    return status == SHUNT_OK && client->authorization.failed ? shunt_fail_memory(err) : status;
}

shunt_status shunt_guard_client_init(shunt_guard_client *client, const char *url, const shunt_args *args,
                                     shunt_error *err)
{
    const char *token_file = shunt_args_text(args, "--guard-token-file", NULL);
    client->url = url;
    signal(SIGPIPE, SIG_IGN);
    if (token_file != NULL && read_token(client, token_file, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_http_client_options options = {url, shunt_args_text(args, "--guard-ca-file", NULL),
                                         client->authorization.data, .timeout_s = TIMEOUT_S};
    return shunt_http_client_new(&options, &client->http, err);
}

/* An answer with the status 200 must have the list `member`. One with 429 is no error either. */
static shunt_status exchange(shunt_guard_client *client, const shunt_http_call *call, const char *member, int *code,
                             shunt_error *err)
{
    json_decref(client->answer);
    client->answer = NULL;
    if (shunt_http_client_send(client->http, call, code, &client->text, err) != SHUNT_OK) {
        return err->status;
    }
    client->answer = json_loadb(shunt_buf_str(&client->text).ptr, client->text.len, 0, NULL);
    const char *said = shunt_object_text(client->answer, "error");
    if ((*code == 200 && json_is_array(json_object_get(client->answer, member))) ||
        (*code == 429 && said[0] != '\0' && call->body.ptr != NULL)) {
        return SHUNT_OK;
    }
    if (*code == 401) {
        return shunt_fail(err, SHUNT_ERR_DENIED, "%.200s: %s", client->url,
                          client->authorization.len > 0 ? "the token is refused" : "it wants --guard-token-file");
    }
    if (said[0] == '\0') {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%.200s: its answer, with status %d, is not a guard's",
                          client->url, *code);
    }
    return shunt_fail(err, *code / 100 == 4 ? SHUNT_ERR_INVALID : SHUNT_ERR_UNAVAILABLE, "%.200s: %s", client->url,
                      said);
}

shunt_status shunt_guard_client_list(shunt_guard_client *client, shunt_error *err)
{
    int code;
    if (exchange(client, &(shunt_http_call){"GET", .path = "/api/v1/reservations"}, "reservations", &code, err) !=
        SHUNT_OK) {
        return err->status;
    }
    if (!json_is_string(json_object_get(client->answer, "state"))) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%.200s: This daemon was started without --guard", client->url);
    }
    return SHUNT_OK;
}

shunt_status shunt_guard_client_call(shunt_guard_client *client, shunt_request_kind kind,
                                     const shunt_drain_options *terms, const char *holder, const char **refusal,
                                     shunt_error *err)
{
    shunt_buf body = {0};
    shunt_request_write_call(terms, holder, &body);
    shunt_http_call call = {"POST", kind == SHUNT_ASK_RESERVE ? "/api/v1/reservations" : "/api/v1/reservations/release",
                            "application/json", shunt_buf_str(&body)};
    int code = 0;
    shunt_status status = body.failed ? shunt_fail_memory(err) : exchange(client, &call, "instances", &code, err);
    shunt_buf_fini(&body);
    *refusal = status == SHUNT_OK && code == 429 ? shunt_object_text(client->answer, "error") : NULL;
    return status;
}

void shunt_guard_client_fini(shunt_guard_client *client)
{
    shunt_http_client_free(client->http);
    json_decref(client->answer);
    shunt_buf_fini(&client->authorization);
    shunt_buf_fini(&client->text);
}
