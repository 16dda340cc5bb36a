#include "routing/guard/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/json/writer.h"
#include "routing/limits.h"
#include "routing/reservations/pod.h"

#define PREFIX "configmap:"
#define KEY "reservations"

/* A file. Its text is its version, since every grant has a time of its own. */

static shunt_status read_file(const char *path, shunt_buf *out, shunt_error *err)
{
    if (access(path, F_OK) != 0 && errno == ENOENT) {
        shunt_buf_clear(out);
        return SHUNT_OK;
    }
    return shunt_text_read(path, SHUNT_MAX_LEDGER_BYTES, out, err);
}

static shunt_status open_beside(const char *path, const char *ending, int flags, char name[PATH_MAX], int *fd,
                                shunt_error *err)
{
    if (snprintf(name, PATH_MAX, "%s%s", path, ending) >= PATH_MAX) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%.200s: the path is too long", path);
    }
    *fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0644);
    return *fd >= 0 ? SHUNT_OK : shunt_fail_errno(err, "%s", name);
}

static shunt_status replace_file(const char *path, shunt_str text, shunt_error *err)
{
    char name[PATH_MAX];
    int fd;
    if (open_beside(path, ".new", O_TRUNC, name, &fd, err) != SHUNT_OK) {
        return err->status;
    }
    errno = ENOSPC; /* for a short write */
    bool stored = write(fd, text.ptr, text.len) == (ssize_t)text.len && fsync(fd) == 0 && rename(name, path) == 0 &&
                  shunt_parent_sync(path);
    shunt_status status = stored ? SHUNT_OK : shunt_fail_errno(err, "%s", path);
    close(fd);
    return status;
}

static shunt_status swap_locked(shunt_ledger_store *store, shunt_str text, shunt_error *err)
{
    shunt_buf now = {0};
    shunt_status status = read_file(store->address, &now, err);
    bool is_same = shunt_str_equal(shunt_buf_str(&now), shunt_buf_str(&store->text));
    shunt_buf_fini(&now);
    if (status != SHUNT_OK) {
        return status;
    }
    return is_same ? replace_file(store->address, text, err)
                   : shunt_fail(err, SHUNT_ERR_EXISTS, "%s: another guard has changed it", store->address);
}

static shunt_status write_file(shunt_ledger_store *store, shunt_str text, shunt_error *err)
{
    char name[PATH_MAX];
    int fd;
    if (open_beside(store->address, ".lock", 0, name, &fd, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_status status;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
        status = swap_locked(store, text, err);
    } else if (errno == EWOULDBLOCK) {
        status = shunt_fail(err, SHUNT_ERR_EXISTS, "%s: another guard is changing it", store->address);
    } else {
        status = shunt_fail_errno(err, "%s", name);
    }
    close(fd);
    return status;
}

/* A ConfigMap */

static shunt_status read_config_map(shunt_ledger_store *store, shunt_error *err)
{
    json_t *object;
    shunt_error fault;
    shunt_object_path path = {store->namespace, "configmaps", store->name};
    shunt_status status = shunt_kubernetes_call(store->api, "GET", path, (shunt_str){0}, &object, &fault);
    if (status != SHUNT_OK && status != SHUNT_ERR_NOT_FOUND) {
        return shunt_fail(err, status, "%s: %s", store->address, fault.message);
    }
    shunt_buf_clear(&store->text);
    shunt_buf_clear(&store->version);
    shunt_buf_puts(&store->text, shunt_object_text(object, "data." KEY));
    shunt_buf_puts(&store->version, shunt_object_text(object, "metadata.resourceVersion"));
    json_decref(object);
    return store->text.failed || store->version.failed ? shunt_fail_memory(err) : SHUNT_OK;
}

/* A patch leaves alone whatever else the ConfigMap has, and one that names a version is refused for any other. */
static shunt_status write_config_map(shunt_ledger_store *store, shunt_str text, shunt_error *err)
{
    bool exists = store->version.len > 0;
    shunt_buf body = {0};
    shunt_buf_puts(&body, "{\"apiVersion\":\"v1\",\"kind\":\"ConfigMap\",\"metadata\":{");
    shunt_json_text(&body, "name", store->name);
    if (exists) {
        shunt_json_str(&body, "resourceVersion", shunt_buf_str(&store->version));
    }
    shunt_buf_puts(&body, "},\"data\":{");
    shunt_json_str(&body, KEY, text);
    shunt_buf_puts(&body, "}}");
    json_t *object = NULL;
    shunt_object_path path = {store->namespace, "configmaps", exists ? store->name : NULL};
    shunt_status status = body.failed ? shunt_fail_memory(err)
                                      : shunt_kubernetes_call(store->api, exists ? "PATCH" : "POST", path,
                                                              shunt_buf_str(&body), &object, err);
    json_decref(object);
    shunt_buf_fini(&body);
    if (status != SHUNT_OK) {
        shunt_error_wrap(err, "%s", store->address);
    }
    return status;
}

static bool take_name(shunt_str text, char out[SHUNT_OBJECT_NAME_BYTES])
{
    snprintf(out, SHUNT_OBJECT_NAME_BYTES, "%.*s", (int)SHUNT_MIN(text.len, SHUNT_OBJECT_NAME_BYTES),
             text.len > 0 ? text.ptr : "");
    return text.len > 0 && out[0] != '.' && strspn(out, "abcdefghijklmnopqrstuvwxyz0123456789-.") == text.len;
}

/* Either */

bool shunt_ledger_store_is_config_map(const char *address)
{
    return strncmp(address, PREFIX, strlen(PREFIX)) == 0;
}

shunt_status shunt_ledger_store_init(shunt_ledger_store *store, const char *address, shunt_kubernetes *api,
                                     shunt_error *err)
{
    *store = (shunt_ledger_store){.address = address};
    if (shunt_ledger_store_is_config_map(address)) {
        shunt_str rest = shunt_str_of(address + strlen(PREFIX)), namespace = {0};
        store->api = api;
        shunt_str_split(&rest, '/', &namespace);
        if (!take_name(namespace, store->namespace) || !take_name(rest, store->name)) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "%.200s: expected " PREFIX "NAMESPACE/NAME", address);
        }
        return SHUNT_OK;
    }
    if (address[0] == '\0') {
        return shunt_fail(err, SHUNT_ERR_INVALID, "expected a file, or " PREFIX "NAMESPACE/NAME");
    }
    char name[PATH_MAX];
    int fd;
    if (open_beside(address, ".lock", 0, name, &fd, err) != SHUNT_OK) {
        return err->status;
    }
    close(fd);
    return SHUNT_OK;
}

shunt_status shunt_ledger_store_read(shunt_ledger_store *store, shunt_error *err)
{
    return store->api != NULL ? read_config_map(store, err) : read_file(store->address, &store->text, err);
}

shunt_status shunt_ledger_store_write(shunt_ledger_store *store, shunt_str text, shunt_error *err)
{
    return store->api != NULL ? write_config_map(store, text, err) : write_file(store, text, err);
}

void shunt_ledger_store_fini(shunt_ledger_store *store)
{
    shunt_buf_fini(&store->text);
    shunt_buf_fini(&store->version);
}
