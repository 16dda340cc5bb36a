#include "routing/offsets/controller.h"

#include <stdio.h>

#include "routing/limits.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* Keeps the connection if it is to that URL already. */
static shunt_status turn_to(shunt_controller *controller, const char *scheme, shunt_str address, shunt_error *err)
{
    shunt_str present = shunt_buf_str(&controller->url);
    if (controller->client != NULL && shunt_str_strip_prefix(&present, scheme) && shunt_str_equal(present, address)) {
        return SHUNT_OK;
    }
    shunt_controller_fini(controller);
    shunt_buf_printf(&controller->url, "%s%.*s", scheme, (int)address.len, address.ptr);
    if (controller->url.failed) {
        return shunt_fail_memory(err);
    }
    shunt_http_client_options options = {.url = shunt_buf_str(&controller->url).ptr,
                                         .ca_file = controller->options.ca_file,
                                         .authorization = controller->options.authorization,
                                         .timeout_s = SHUNT_OFFSETS_TIMEOUT_MS / 1000};
    return shunt_http_client_new(&options, &controller->client, err);
}

static size_t count_urls(const shunt_controller *controller)
{
    size_t count = 0;
    for (shunt_str rest = shunt_str_of(controller->options.url), url; shunt_str_split(&rest, ',', &url);) {
        count++;
    }
    return count;
}

/* A URL without a scheme has that of the first. */
static shunt_status turn_to_given(shunt_controller *controller, size_t index, shunt_error *err)
{
    shunt_str rest = shunt_str_of(controller->options.url), url = {0};
    bool is_secure = strncmp(rest.ptr, "https://", strlen("https://")) == 0;
    for (size_t i = 0; i <= index; i++) {
        shunt_str_split(&rest, ',', &url);
    }
    bool has_scheme = url.len > 0 && memmem(url.ptr, url.len, "://", 3) != NULL;
    return turn_to(controller, is_secure && !has_scheme ? "https://" : "", shunt_str_trim(url), err);
}

shunt_status shunt_controller_check(shunt_controller *controller, shunt_error *err)
{
    size_t count = count_urls(controller);
    if (count > SHUNT_MAX_CONTROLLERS) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "more than %d controllers", SHUNT_MAX_CONTROLLERS);
    }
    for (size_t i = 0; i < count; i++) {
        if (turn_to_given(controller, i, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

/* Pinot names its leader "host_port". The name comes from ZooKeeper, so nothing else of it may reach a URL. */
static shunt_status turn_to_leader(shunt_controller *controller, const char *leader, shunt_error *err)
{
    shunt_str host = shunt_str_of(leader != NULL ? leader : "");
    shunt_str_strip_prefix(&host, "Controller_");
    const char *gap = strrchr(host.ptr, '_');
    int64_t port;
    char url[320];
    if (gap == NULL || strspn(host.ptr, PLAIN) != host.len || !shunt_str_to_i64(shunt_str_of(gap + 1), &port) ||
        snprintf(url, sizeof url, "%.*s:%s", (int)(gap - host.ptr), host.ptr, gap + 1) >= (int)sizeof url) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "CONTROLLER/LEADER gives no host and port; give --controller");
    }
    return turn_to(controller, "http://", shunt_str_of(url), err);
}

static void spell_path(const char *table, shunt_buf *path)
{
    shunt_buf_puts(path, "/tables/");
    for (; *table != '\0'; table++) {
        shunt_buf_printf(path, strchr(PLAIN, *table) != NULL ? "%c" : "%%%02X", (unsigned char)*table);
    }
    shunt_buf_puts(path, "/consumingSegmentsInfo");
}

static shunt_status ask(shunt_controller *controller, const char *table, shunt_buf *answer, bool *answered,
                        shunt_error *err)
{
    shunt_buf path = {0};
    spell_path(table, &path);
    int code = 0;
    shunt_status status =
        path.failed ? shunt_fail_memory(err)
                    : shunt_http_client_get(controller->client, shunt_buf_str(&path).ptr, "", &code, answer, err);
    shunt_buf_fini(&path);
    *answered = status == SHUNT_OK;
    const char *url = controller->url.data;
    if (status != SHUNT_OK || code == 200) {
        return status;
    }
    if (code == 401 || code == 403) {
        return shunt_fail(err, code == 401 ? SHUNT_ERR_UNAVAILABLE : SHUNT_ERR_NOT_FOUND,
                          "%.200s answers %d; give --controller, and a login in --auth-file", url, code);
    }
    return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "%.200s answers %d for %.100s", url, code, table);
}

/* If all fail, one that answered says more than one that did not, and is asked first the next time. */
static shunt_status ask_in_turn(shunt_controller *controller, const char *table, shunt_buf *answer, shunt_error *err)
{
    size_t count = count_urls(controller), first = controller->turn;
    bool any_answered = false;
    for (size_t i = 0; i < count; i++) {
        size_t index = (first + i) % count;
        shunt_error fault = {0};
        bool answered = false;
        if (turn_to_given(controller, index, &fault) == SHUNT_OK &&
            ask(controller, table, answer, &answered, &fault) == SHUNT_OK) {
            controller->turn = index;
            return SHUNT_OK;
        }
        if (i == 0 || (answered && !any_answered)) {
            any_answered = answered;
            controller->turn = index;
            *err = fault;
        }
    }
    return err->status;
}

shunt_status shunt_controller_get_offsets(shunt_controller *controller, const char *leader, const char *table,
                                          shunt_buf *answer, shunt_error *err)
{
    if (controller->options.url != NULL) {
        return ask_in_turn(controller, table, answer, err);
    }
    if (turn_to_leader(controller, leader, err) != SHUNT_OK) {
        return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%s", err->message);
    }
    return ask(controller, table, answer, &(bool){0}, err);
}

void shunt_controller_fini(shunt_controller *controller)
{
    shunt_http_client_free(controller->client);
    controller->client = NULL;
    shunt_buf_fini(&controller->url);
}
