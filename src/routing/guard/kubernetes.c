#include "routing/guard/kubernetes.h"

#include "common/base/text.h"
#include "routing/limits.h"
#include "routing/reservations/pod.h"

static shunt_status read_authorization(const char *token_file, shunt_buf *out, shunt_error *err)
{
    shunt_buf token = {0};
    shunt_status status = shunt_secret_read(token_file, &token, err);
    shunt_buf_printf(out, "Bearer %s", shunt_buf_str(&token).ptr);
    shunt_buf_fini(&token);
    return status == SHUNT_OK && out->failed ? shunt_fail_memory(err) : status;
}

static shunt_status prepare_client(shunt_kubernetes *api, shunt_error *err)
{
    shunt_buf now = {0};
    if (api->options.token_file != NULL && read_authorization(api->options.token_file, &now, err) != SHUNT_OK) {
        shunt_buf_fini(&now);
        return err->status;
    }
    if (api->client != NULL && shunt_str_equal(shunt_buf_str(&now), shunt_buf_str(&api->authorization))) {
        shunt_buf_fini(&now);
        return SHUNT_OK;
    }
    shunt_kubernetes_fini(api);
    api->authorization = now;
    shunt_http_client_options options = {api->options.url, api->options.ca_file, now.len > 0 ? now.data : NULL,
                                         .timeout_s = SHUNT_KUBERNETES_TIMEOUT_MS / 1000};
    return shunt_http_client_new(&options, &api->client, err);
}

static void write_path(shunt_object_path path, shunt_buf *out)
{
    const char *parts[] = {path.namespace, path.kind, path.name};
    shunt_buf_puts(out, "/api/v1/namespaces");
    for (size_t i = 0; i < SHUNT_COUNT(parts) && parts[i] != NULL; i++) {
        shunt_buf_putc(out, '/');
        shunt_http_encode(out, parts[i]);
    }
}

/* Only the API server's own 404 says that an object is not there: a proxy's says nothing. */
static shunt_status read_answer(int code, shunt_str text, json_t **out, shunt_error *err)
{
    json_t *object = json_loadb(text.ptr, text.len, JSON_ALLOW_NUL, NULL);
    if (code / 100 == 2 && json_is_object(json_object_get(object, "metadata"))) {
        *out = object;
        return SHUNT_OK;
    }
    shunt_status status = SHUNT_ERR_UNAVAILABLE;
    bool is_status = strcmp(shunt_object_text(object, "kind"), "Status") == 0;
    if (is_status && (code == 404 || code == 409)) {
        status = code == 404 ? SHUNT_ERR_NOT_FOUND : SHUNT_ERR_EXISTS;
    } else if (code == 401 || code == 403) {
        status = SHUNT_ERR_DENIED;
    }
    shunt_error_set(err, status, "the API server answered %d: %.300s", code,
                    is_status ? shunt_object_text(object, "message") : "that is no Kubernetes object");
    json_decref(object);
    return status;
}

shunt_status shunt_kubernetes_call(shunt_kubernetes *api, const char *method, shunt_object_path path, shunt_str body,
                                   json_t **out, shunt_error *err)
{
    *out = NULL;
    if (prepare_client(api, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_buf target = {0}, answer = {0};
    write_path(path, &target);
    const char *type = strcmp(method, "PATCH") == 0 ? "application/merge-patch+json" : "application/json";
    shunt_http_call call = {method, shunt_buf_str(&target).ptr, body.ptr != NULL ? type : NULL, body};
    int code = 0;
    shunt_status status =
        target.failed ? shunt_fail_memory(err) : shunt_http_client_send(api->client, &call, &code, &answer, err);
    if (status == SHUNT_OK) {
        status = read_answer(code, shunt_buf_str(&answer), out, err);
    }
    shunt_buf_fini(&target);
    shunt_buf_fini(&answer);
    return status;
}

void shunt_kubernetes_fini(shunt_kubernetes *api)
{
    shunt_http_client_free(api->client);
    api->client = NULL;
    shunt_buf_fini(&api->authorization);
}
