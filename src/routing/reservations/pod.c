#include "routing/reservations/pod.h"

#include "routing/limits.h"

const json_t *shunt_object_at(const json_t *object, const char *path)
{
    shunt_str rest = shunt_str_of(path);
    for (shunt_str key; shunt_str_split(&rest, '.', &key);) {
        object = json_object_getn(object, key.ptr, key.len);
    }
    return object;
}

static const char *text_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

const char *shunt_object_text(const json_t *object, const char *path)
{
    return text_of(shunt_object_at(object, path));
}

shunt_status shunt_object_name(const json_t *object, const char *path, shunt_arena *arena, const char **out,
                               shunt_error *err)
{
    shunt_str text = shunt_str_of(shunt_object_text(object, path));
    if (text.len > SHUNT_MAX_GUARD_NAME) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "%s: longer than the limit of %d bytes", path, SHUNT_MAX_GUARD_NAME);
    }
    *out = shunt_arena_copy(arena, text).ptr;
    return *out != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

shunt_pod shunt_pod_named(const char *namespace, const char *name)
{
    return (shunt_pod){namespace, name, .uid = "", .address = "", .instances = "", .override = ""};
}

static bool is_ready(const json_t *object)
{
    const json_t *conditions = shunt_object_at(object, "status.conditions");
    for (size_t i = 0; i < json_array_size(conditions); i++) {
        if (strcmp(shunt_object_text(json_array_get(conditions, i), "type"), "Ready") == 0) {
            return strcmp(shunt_object_text(json_array_get(conditions, i), "status"), "True") == 0;
        }
    }
    return false;
}

static const char *copy_annotation(const json_t *object, const char *key, shunt_arena *arena)
{
    const json_t *value = json_object_get(shunt_object_at(object, "metadata.annotations"), key);
    return shunt_arena_copy(arena, shunt_str_trim(shunt_str_of(text_of(value)))).ptr;
}

shunt_status shunt_pod_read(shunt_pod *pod, const json_t *object, shunt_arena *arena, shunt_error *err)
{
    shunt_pod read = shunt_pod_named(pod->namespace, pod->name);
    if (shunt_object_name(object, "metadata.uid", arena, &read.uid, err) != SHUNT_OK ||
        (!json_is_true(shunt_object_at(object, "spec.hostNetwork")) &&
         shunt_object_name(object, "status.podIP", arena, &read.address, err) != SHUNT_OK)) {
        return err->status;
    }
    read.instances = copy_annotation(object, SHUNT_INSTANCE_ANNOTATION, arena);
    read.override = copy_annotation(object, SHUNT_OVERRIDE_ANNOTATION, arena);
    if (read.instances == NULL || read.override == NULL) {
        return shunt_fail_memory(err);
    }
    read.override = shunt_str_is_nocase(shunt_str_of(read.override), "false") ? "" : read.override;
    const char *phase = shunt_object_text(object, "status.phase");
    const json_t *app = json_object_get(shunt_object_at(object, "metadata.labels"), "app.kubernetes.io/name");
    read.is_known = true;
    read.is_terminating = json_is_string(shunt_object_at(object, "metadata.deletionTimestamp"));
    read.has_finished = strcmp(phase, "Succeeded") == 0 || strcmp(phase, "Failed") == 0;
    read.is_ready = is_ready(object);
    read.is_shunt = strcmp(text_of(app), "shunt") == 0;
    const char *component = shunt_object_text(object, "metadata.labels.component");
    read.is_labelled = strstr(shunt_object_text(object, "metadata.labels.app"), "pinot") != NULL &&
                       (strcmp(component, "server") == 0 || strcmp(component, "broker") == 0);
    *pod = read;
    return SHUNT_OK;
}

/* Of Role_host_port; empty for a name of any other form. */
static shunt_str host_of(shunt_str instance)
{
    shunt_str role;
    const char *gap =
        shunt_str_split(&instance, '_', &role) && instance.len > 0 ? memrchr(instance.ptr, '_', instance.len) : NULL;
    return gap != NULL ? (shunt_str){instance.ptr, (size_t)(gap - instance.ptr)} : SHUNT_STR("");
}

bool shunt_instance_has_address(shunt_str instance)
{
    shunt_str host = host_of(instance);
    bool is_numeric = host.len > 0;
    for (size_t i = 0; i < host.len; i++) {
        is_numeric &= host.ptr[i] == '.' || (host.ptr[i] >= '0' && host.ptr[i] <= '9');
    }
    return is_numeric || memchr(host.ptr, ':', host.len) != NULL;
}

/* A host of the form POD.SERVICE.NAMESPACE.svc... also says which namespace the pod is in. */
static bool is_named_by(const shunt_pod *pod, shunt_str host)
{
    shunt_str labels[4] = {0};
    size_t count = 0;
    while (count < SHUNT_COUNT(labels) && shunt_str_split(&host, '.', &labels[count])) {
        count++;
    }
    return shunt_str_is_nocase(labels[0], pod->name) &&
           (!shunt_str_is_nocase(labels[3], "svc") || shunt_str_is_nocase(labels[2], pod->namespace));
}

bool shunt_pod_runs(const shunt_pod *pod, shunt_str instance)
{
    shunt_str rest = shunt_str_of(pod->instances);
    for (shunt_str name; shunt_str_split(&rest, ',', &name);) {
        if (shunt_str_equal(shunt_str_trim(name), instance)) {
            return true;
        }
    }
    shunt_str host = host_of(instance);
    if (shunt_instance_has_address(instance)) {
        return shunt_str_is(host, pod->address);
    }
    return host.len > 0 && is_named_by(pod, host);
}
