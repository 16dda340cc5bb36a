#include "routing/source/controller_api.h"

#include <jansson.h>
#include <stdlib.h>

#include "common/json/scanner.h"
#include "common/json/splitter.h"
#include "common/net/http_client.h"
#include "routing/source/cluster.h"
#include "routing/source/layout.h"
#include "routing/source/packer.h"

enum { HEAD_BYTES = 64 };

typedef struct controller {
    shunt_buf url;
    shunt_http_client *client;
} controller;

struct shunt_controller_api {
    shunt_cluster *cluster;
    controller all[SHUNT_MAX_CONTROLLERS];
    size_t count, present;
    bool is_greeted; /* the present one has named its cluster since it last failed */
    char *cluster_name;
    shunt_buf path, body;
};

bool shunt_is_controller_address(const char *text)
{
    shunt_str rest = shunt_str_of(text);
    return shunt_str_strip_prefix(&rest, "http://") || shunt_str_strip_prefix(&rest, "https://");
}

static bool is_stopped(const void *cluster)
{
    return shunt_cluster_is_stopped(cluster);
}

static shunt_status add_controller(shunt_controller_api *api, const char *scheme, shunt_str url, shunt_error *err)
{
    if (api->count == SHUNT_MAX_CONTROLLERS) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "more than %d controllers", SHUNT_MAX_CONTROLLERS);
    }
    controller *added = &api->all[api->count++];
    shunt_buf_printf(&added->url, "%s%.*s", memmem(url.ptr, url.len, "://", 3) != NULL ? "" : scheme, (int)url.len,
                     url.ptr);
    if (added->url.failed) {
        return shunt_fail_memory(err);
    }
    const shunt_cluster_options *given = shunt_cluster_get_options(api->cluster);
    shunt_http_client_options options = {added->url.data,      given->ca_file,
                                         given->authorization, SHUNT_CONTROLLER_TIMEOUT_MS / 1000,
                                         is_stopped,           api->cluster};
    return shunt_http_client_new(&options, &added->client, err);
}

shunt_status shunt_controller_api_new(const char *address, shunt_cluster *cluster, shunt_controller_api **out,
                                      shunt_error *err)
{
    shunt_controller_api *api = *out = calloc(1, sizeof *api);
    if (api == NULL) {
        return shunt_fail_memory(err);
    }
    api->cluster = cluster;
    const char *scheme = address[strlen("http")] == 's' ? "https://" : "http://";
    for (shunt_str rest = shunt_str_of(address), url; shunt_str_split(&rest, ',', &url);) {
        if (add_controller(api, scheme, shunt_str_trim(url), err) != SHUNT_OK) {
            shunt_controller_api_free(api);
            *out = NULL;
            return err->status;
        }
    }
    return SHUNT_OK;
}

void shunt_controller_api_free(shunt_controller_api *api)
{
    if (api == NULL) {
        return;
    }
    for (size_t i = 0; i < api->count; i++) {
        shunt_http_client_free(api->all[i].client);
        shunt_buf_fini(&api->all[i].url);
    }
    shunt_buf_fini(&api->path);
    shunt_buf_fini(&api->body);
    free(api->cluster_name);
    free(api);
}

/* Requests */

static const char *present_url(const shunt_controller_api *api)
{
    return api->all[api->present].url.data;
}

static shunt_status fail_answer(shunt_controller_api *api, const char *route, int code, shunt_error *err)
{
    if (code == 401 || code == 403) {
        bool has_login = shunt_cluster_get_options(api->cluster)->authorization != NULL;
        return shunt_fail(err, SHUNT_ERR_DENIED, "%.200s answers %d: %s", present_url(api), code,
                          has_login ? "it refuses the login in --auth-file"
                                    : "give a login in --auth-file, such as 'Basic ...'");
    }
    return shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%.200s: the answer to %s%.150s %s (status %d)", present_url(api),
                      route, shunt_buf_str(&api->path).ptr, code == 200 ? "is not a Pinot controller's" : "is an error",
                      code);
}

/* Whether the body is the controller's own error with this status, and says that. */
static bool is_own_error(const shunt_controller_api *api, int code, const char *says)
{
    json_t *body = json_loadb(api->body.data, api->body.len, 0, NULL);
    const char *message = json_string_value(json_object_get(body, "error"));
    bool is_own =
        json_integer_value(json_object_get(body, "code")) == code && message != NULL && strstr(message, says) != NULL;
    json_decref(body);
    return is_own;
}

static bool can_be_large(const char *path)
{
    return shunt_path_below(path, SHUNT_IDEAL_STATES).ptr != NULL ||
           shunt_path_below(path, SHUNT_EXTERNAL_VIEWS).ptr != NULL ||
           shunt_path_below(path, SHUNT_SEGMENTS).ptr != NULL;
}

/* *code is 404 only for a znode that is absent, and 500 only for the controller's own failure. */
static shunt_status ask(shunt_controller_api *api, const char *route, const char *path, shunt_http_sink sink, int *code,
                        shunt_error *err)
{
    shunt_buf_clear(&api->path);
    shunt_buf_printf(&api->path, "/%s/%s", api->cluster_name, path);
    if (api->path.failed) {
        return shunt_fail_memory(err);
    }
    sink.timeout_s = (can_be_large(path) ? SHUNT_CONTROLLER_LONG_TIMEOUT_MS : SHUNT_CONTROLLER_TIMEOUT_MS) / 1000;
    shunt_status status =
        shunt_http_client_stream(api->all[api->present].client, route, api->path.data, &sink, code, &api->body, err);
    if (status == SHUNT_ERR_CORRUPT || status == SHUNT_ERR_TOO_BIG) { /* from the sink */
        return fail_answer(api, route, 200, err);
    }
    if (status != SHUNT_OK || *code == 200 || *code == 204 || (*code == 404 && is_own_error(api, 404, "ZKPath")) ||
        (*code == 500 && is_own_error(api, 500, ""))) {
        return status;
    }
    return fail_answer(api, route, *code, err);
}

static shunt_status greet(shunt_controller_api *api, shunt_error *err)
{
    static const char route[] = "/cluster/info";
    int code = 0;
    shunt_buf_clear(&api->path);
    if (shunt_http_client_get(api->all[api->present].client, route, "", &code, &api->body, err) != SHUNT_OK) {
        return err->status;
    }
    json_t *info = json_loadb(api->body.data, api->body.len, 0, NULL);
    const char *name = code == 200 ? json_string_value(json_object_get(info, "clusterName")) : NULL;
    shunt_status status = SHUNT_OK;
    if (name == NULL) {
        status = fail_answer(api, route, code, err);
        shunt_error_set(err, status, "%s%s", err->message,
                        code == 404 ? "; is that a controller's port, not a broker's?" : "");
    } else if (api->cluster_name == NULL && (api->cluster_name = strdup(name)) == NULL) {
        status = shunt_fail_memory(err);
    } else if (strcmp(name, api->cluster_name) != 0) {
        status = shunt_fail(err, SHUNT_ERR_UNAVAILABLE, "%.200s controls the cluster %.100s, not %.100s",
                            present_url(api), name, api->cluster_name);
    }
    json_decref(info);
    return status;
}

shunt_status shunt_controller_api_run(shunt_controller_api *api, shunt_status (*work)(void *context, shunt_error *err),
                                      void *context, shunt_error *err)
{
    for (size_t left = api->count;; api->present = (api->present + 1) % api->count) {
        api->is_greeted = (api->is_greeted || greet(api, err) == SHUNT_OK) && work(context, err) == SHUNT_OK;
        if (api->is_greeted) {
            return SHUNT_OK;
        }
        if (--left == 0 || (err->status != SHUNT_ERR_UNAVAILABLE && err->status != SHUNT_ERR_DENIED) ||
            is_stopped(api->cluster)) {
            return err->status;
        }
    }
}

/* Stats */

static bool read_stat(shunt_scanner *scanner, shunt_znode_stat *out)
{
    *out = (shunt_znode_stat){0};
    bool is_null = shunt_scanner_peek(scanner) == 'n'; /* it went while the folder was being listed */
    for (bool more = shunt_scanner_first(scanner, '{'); more; more = shunt_scanner_next(scanner, '{')) {
        shunt_str text;
        shunt_scanner_key(scanner, &text);
        int64_t *member = shunt_str_is(text, "mzxid")         ? &out->modified
                          : shunt_str_is(text, "ctime")       ? &out->created_ms
                          : shunt_str_is(text, "dataLength")  ? &out->bytes
                          : shunt_str_is(text, "numChildren") ? &out->children
                                                              : NULL;
        if (member != NULL && shunt_scanner_text(scanner, &text)) {
            shunt_str_to_i64(text, member);
        } else {
            shunt_scanner_skip(scanner);
        }
    }
    return shunt_scanner_finish(scanner) == SHUNT_OK && (is_null || out->modified > 0);
}

shunt_status shunt_controller_api_stat(shunt_controller_api *api, const char *path, shunt_znode_stat *out,
                                       shunt_error *err)
{
    static const char route[] = "/zk/stat?path=";
    int code = 0;
    *out = (shunt_znode_stat){0};
    shunt_status status = ask(api, route, path, (shunt_http_sink){0}, &code, err);
    if (status != SHUNT_OK || code == 404) {
        return status;
    }
    shunt_scanner scanner;
    shunt_scanner_init(&scanner, api->body.data, api->body.len, api->body.len, NULL);
    return read_stat(&scanner, out) ? SHUNT_OK : fail_answer(api, route, code, err);
}

/* Folders */

typedef struct listing {
    const shunt_child_visitor *visitor;
    shunt_buf name;
} listing;

static shunt_status fail_shape(shunt_error *err)
{
    return shunt_fail(err, SHUNT_ERR_CORRUPT, "not a controller's answer");
}

static shunt_str keep_name(listing *l, shunt_str name)
{
    l->name.len = 0;
    shunt_buf_append(&l->name, name.ptr, name.len);
    return shunt_buf_str(&l->name);
}

static shunt_status take_stat(void *context, shunt_str item, shunt_error *err)
{
    listing *l = context;
    shunt_scanner scanner;
    shunt_str name;
    shunt_znode_stat stat;
    shunt_scanner_init(&scanner, item.ptr, item.len, item.len, NULL);
    shunt_scanner_key(&scanner, &name);
    name = keep_name(l, name);
    if (!read_stat(&scanner, &stat) || l->name.failed) {
        return l->name.failed ? shunt_fail_memory(err) : fail_shape(err);
    }
    return stat.modified > 0 ? l->visitor->take_stat(l->visitor->context, name, &stat, err) : SHUNT_OK;
}

/* A controller starts each record with its id. Leaves the scanner before the value. */
static bool starts_as_record(shunt_scanner *scanner, shunt_str text)
{
    shunt_str key;
    shunt_scanner_init(scanner, text.ptr, text.len, text.len, NULL);
    return shunt_scanner_document(scanner) && shunt_scanner_key(scanner, &key) && shunt_str_is(key, "id");
}

static shunt_status take_record(void *context, shunt_str item, shunt_error *err)
{
    listing *l = context;
    shunt_scanner scanner;
    shunt_str id = {0};
    bool is_record = starts_as_record(&scanner, item) && shunt_scanner_text(&scanner, &id);
    id = keep_name(l, id);
    shunt_scanner_fini(&scanner);
    if (!is_record || l->name.failed) {
        return l->name.failed ? shunt_fail_memory(err) : fail_shape(err);
    }
    return l->visitor->take_record(l->visitor->context, id, item, err);
}

static shunt_status feed_splitter(void *splitter, shunt_str piece, shunt_error *err)
{
    return shunt_splitter_feed(splitter, piece, err);
}

shunt_status shunt_controller_api_list(shunt_controller_api *api, const char *folder,
                                       const shunt_child_visitor *visitor, bool *exists, shunt_error *err)
{
    bool stats = visitor->take_stat != NULL;
    const char *route = stats ? "/zk/lsl?path=" : "/zk/getChildren?path=";
    listing l = {.visitor = visitor};
    shunt_splitter splitter = {.bracket = stats ? '{' : '[',
                               .max_item_bytes = SHUNT_MAX_ZNRECORD_BYTES,
                               .take = stats ? take_stat : take_record,
                               .context = &l};
    int code = 0;
    shunt_status status =
        ask(api, route, folder, (shunt_http_sink){.take = feed_splitter, .context = &splitter}, &code, err);
    bool is_whole = shunt_splitter_finish(&splitter);
    shunt_buf_fini(&l.name);
    *exists = code != 404;
    return status != SHUNT_OK || code == 404 || is_whole || (code == 204 && !stats)
               ? status
               : fail_answer(api, route, code, err);
}

/* One znode */

shunt_status shunt_controller_api_get(shunt_controller_api *api, const char *path, shunt_buf *out, shunt_error *err)
{
    int code = 0;
    shunt_status status = ask(api, "/zk/get?path=", path, (shunt_http_sink){0}, &code, err);
    if (status == SHUNT_OK && code == 200 && api->body.len > 0) {
        shunt_buf_append(out, api->body.data, api->body.len);
    }
    return status;
}

typedef struct download {
    shunt_packer packer;
    char head[HEAD_BYTES];
    size_t head_len;
    uint64_t text_bytes;
} download;

static shunt_status take_piece(void *context, shunt_str piece, shunt_error *err)
{
    download *d = context;
    size_t more = SHUNT_MIN(piece.len, sizeof d->head - d->head_len);
    memcpy(d->head + d->head_len, piece.ptr, more);
    d->head_len += more;
    d->text_bytes += piece.len;
    shunt_packer_add(&d->packer, piece);
    if (d->packer.bytes.len > SHUNT_MAX_ZNODE_BYTES) {
        return fail_shape(err);
    }
    return d->packer.bytes.failed ? shunt_fail_memory(err) : SHUNT_OK;
}

static shunt_status put_download(shunt_controller_api *api, const char *path, const shunt_znode_stat *stat, download *d,
                                 int code, shunt_error *err)
{
    shunt_scanner scanner;
    bool is_record = starts_as_record(&scanner, (shunt_str){d->head, d->head_len});
    shunt_scanner_fini(&scanner);
    if (!is_record && code != 204) {
        return fail_answer(api, "/zk/get?path=", code, err);
    }
    if (d->packer.bytes.failed) {
        return shunt_fail_memory(err);
    }
    if (shunt_cluster_put_created(api->cluster, path, shunt_buf_str(&d->packer.bytes), stat->created_ms, err) !=
        SHUNT_OK) {
        return err->status;
    }
    /* The controller indents a record as Helix does, so one that is stored in far fewer bytes is gzipped. */
    bool is_gzipped = stat->bytes > 0 && (uint64_t)stat->bytes < d->text_bytes / 2;
    return shunt_cluster_note_stored_size(api->cluster, path, is_gzipped ? (uint64_t)stat->bytes : 0, err);
}

shunt_status shunt_controller_api_put(shunt_controller_api *api, const char *path, const shunt_znode_stat *stat,
                                      shunt_read_outcome *out, shunt_error *err)
{
    download d = {0};
    int code = 0;
    shunt_status status =
        ask(api, "/zk/get?path=", path, (shunt_http_sink){.take = take_piece, .context = &d}, &code, err);
    shunt_packer_finish(&d.packer);
    bool is_unreadable = code == 500 && shunt_path_may_be_unreadable(path);
    *out = code == 404 ? SHUNT_ZNODE_ABSENT : is_unreadable ? SHUNT_ZNODE_UNREADABLE : SHUNT_ZNODE_PUT;
    if (status == SHUNT_OK && *out == SHUNT_ZNODE_PUT) {
        status = put_download(api, path, stat, &d, code, err);
    }
    shunt_buf_fini(&d.packer.bytes);
    return status;
}
