#include "routing/offsets/controller.h"

#include <stdio.h>

#include "routing/limits.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

static shunt_status open_client(shunt_controller *controller, const char *url, shunt_error *err)
{
    shunt_http_client_options options = {.url = url,
                                         .ca_file = controller->options.ca_file,
                                         .authorization = controller->options.authorization,
                                         .timeout_s = SHUNT_OFFSETS_TIMEOUT_MS / 1000};
    return shunt_http_client_new(&options, &controller->client, err);
}

shunt_status shunt_controller_check(shunt_controller *controller, shunt_error *err)
{
    return controller->options.url != NULL ? open_client(controller, controller->options.url, err) : SHUNT_OK;
}

/* Pinot names its leader "host_port". The name comes from ZooKeeper, so nothing else of it may reach a URL. */
static shunt_status turn_to_leader(shunt_controller *controller, const char *leader, shunt_error *err)
{
    shunt_str host = shunt_str_of(leader != NULL ? leader : "");
    shunt_str_strip_prefix(&host, "Controller_");
    const char *gap = strrchr(host.ptr, '_');
    int64_t port;
    char url[sizeof controller->leader_url];
    if (gap == NULL || strspn(host.ptr, PLAIN) != host.len || !shunt_str_to_i64(shunt_str_of(gap + 1), &port) ||
        snprintf(url, sizeof url, "http://%.*s:%s", (int)(gap - host.ptr), host.ptr, gap + 1) >= (int)sizeof url) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "CONTROLLER/LEADER gives no host and port; give --controller");
    }
    if (controller->client != NULL && strcmp(url, controller->leader_url) == 0) {
        return SHUNT_OK;
    }
    shunt_controller_fini(controller);
    memcpy(controller->leader_url, url, sizeof url);
    return open_client(controller, controller->leader_url, err);
}

static void spell_path(const char *table, shunt_buf *path)
{
    shunt_buf_puts(path, "/tables/");
    for (; *table != '\0'; table++) {
        shunt_buf_printf(path, strchr(PLAIN, *table) != NULL ? "%c" : "%%%02X", (unsigned char)*table);
    }
    shunt_buf_puts(path, "/consumingSegmentsInfo");
}

shunt_status shunt_controller_get_offsets(shunt_controller *controller, const char *leader, const char *table,
                                          shunt_buf *answer, shunt_error *err)
{
    if (controller->options.url == NULL && turn_to_leader(controller, leader, err) != SHUNT_OK) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s", err->message);
    }
    shunt_buf path = {0};
    spell_path(table, &path);
    int code = 0;
    shunt_status status =
        path.failed ? shunt_fail_memory(err)
                    : shunt_http_client_get(controller->client, shunt_buf_str(&path).ptr, "", &code, answer, err);
    shunt_buf_fini(&path);
    const char *url = controller->options.url != NULL ? controller->options.url : controller->leader_url;
    if (status != SHUNT_OK || code == 200) {
        return status;
    }
    if (code == 401 || code == 403) {
        return shunt_fail(err, code == 401 ? SHUNT_ERR_UNAVAILABLE : SHUNT_ERR_NOT_FOUND,
                          "%.200s answers %d; give --controller, and a login in --auth-file", url, code);
    }
    return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "%.200s answers %d for %.100s", url, code, table);
}

void shunt_controller_fini(shunt_controller *controller)
{
    shunt_http_client_free(controller->client);
    controller->client = NULL;
}
