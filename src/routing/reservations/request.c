#include "routing/reservations/request.h"

#include <stdio.h>

#include "common/json/writer.h"
#include "routing/limits.h"

typedef shunt_status (*document_reader)(shunt_request *request, json_t *document, shunt_error *err);

static shunt_status parse(shunt_request *request, shunt_str body, document_reader read, shunt_error *err)
{
    json_error_t fault;
    json_t *document = json_loadb(body.len > 0 ? body.ptr : "", body.len, JSON_ALLOW_NUL, &fault);
    if (document == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the body is not JSON: line %d, column %d: %s", fault.line,
                          fault.column, fault.text);
    }
    shunt_status status = read(request, document, err);
    json_decref(document);
    return status;
}

/* Admissions */

static bool says(const json_t *object, const char *path, const char *text)
{
    return strcmp(shunt_object_text(object, path), text) == 0;
}

/* The namespace controller deletes all pods in one request, which has no name. Only where controllers have accounts of
 * their own does its user tell it from the others. */
static bool is_namespace_controller(const json_t *asked)
{
    return says(asked, "userInfo.username", "system:serviceaccount:kube-system:namespace-controller") ||
           (says(asked, "userInfo.username", "system:kube-controller-manager") && says(asked, "name", ""));
}

static shunt_status read_pod(shunt_request *request, const json_t *asked, shunt_error *err)
{
    const char *inner = request->is_eviction ? "object.metadata.name" : "oldObject.metadata.name";
    const char *namespace, *name;
    if (shunt_object_name(asked, "namespace", &request->arena, &namespace, err) != SHUNT_OK ||
        shunt_object_name(asked, says(asked, "name", "") ? inner : "name", &request->arena, &name, err) != SHUNT_OK) {
        return err->status;
    }
    if (name[0] == '\0') {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the request names no pod");
    }
    size_t size = sizeof "pod /" + strlen(namespace) + strlen(name);
    char *holder = shunt_arena_alloc(&request->arena, size, 1);
    if (holder == NULL) {
        return shunt_fail_memory(err);
    }
    snprintf(holder, size, "pod %s/%s", namespace, name);
    request->holder = holder;
    request->pod = shunt_pod_named(namespace, name);
    const json_t *object = json_object_get(asked, "oldObject");
    return !request->is_eviction && json_is_object(object) ? shunt_pod_read(&request->pod, object, &request->arena, err)
                                                           : SHUNT_OK;
}

static shunt_status read_admission(shunt_request *request, json_t *document, shunt_error *err)
{
    const json_t *asked = json_object_get(document, "request");
    if (says(asked, "uid", "")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "expected an AdmissionReview, with request.uid");
    }
    if (shunt_object_name(asked, "uid", &request->arena, &request->uid, err) != SHUNT_OK ||
        shunt_object_name(asked, "userInfo.username", &request->arena, &request->user, err) != SHUNT_OK) {
        return err->status;
    }
    bool is_of_pods = says(asked, "resource.resource", "pods") || says(asked, "resource.resource", "");
    request->is_eviction = says(asked, "operation", "CREATE") && says(asked, "subResource", "eviction");
    request->removes_pod =
        is_of_pods && (request->is_eviction || (says(asked, "operation", "DELETE") && says(asked, "subResource", "")));
    request->ends_namespace = !request->is_eviction && is_namespace_controller(asked);
    /* `kubectl drain --dry-run=server` says so only inside the Eviction. */
    request->dry_run = json_is_true(json_object_get(asked, "dryRun")) ||
                       json_array_size(shunt_object_at(asked, "object.deleteOptions.dryRun")) > 0;
    return request->removes_pod ? read_pod(request, asked, err) : SHUNT_OK;
}

shunt_status shunt_request_parse_admission(shunt_request *request, shunt_str body, shunt_error *err)
{
    request->kind = SHUNT_ASK_ADMISSION;
    request->holder = "";
    request->pod = shunt_pod_named("", "");
    return parse(request, body, read_admission, err);
}

/* Calls */

static shunt_status read_names(shunt_request *request, const json_t *document, const char *key,
                               const char *const **names, size_t *count, shunt_error *err)
{
    const json_t *list = json_object_get(document, key);
    if (list != NULL && !json_is_array(list)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s: expected a list of names", key);
    }
    if (json_array_size(list) > SHUNT_MAX_RESERVATIONS) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "%s: more than the limit of %d names", key, SHUNT_MAX_RESERVATIONS);
    }
    const char **copies = shunt_arena_alloc(&request->arena, json_array_size(list) + 1, sizeof *copies);
    if (copies == NULL) {
        return shunt_fail_memory(err);
    }
    for (*names = copies; *count < json_array_size(list); ++*count) {
        shunt_str name = shunt_str_of(json_string_value(json_array_get(list, *count)));
        if (name.len == 0 || name.len != json_string_length(json_array_get(list, *count))) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "%s: item %zu is not a name", key, *count + 1);
        }
        if ((copies[*count] = shunt_arena_copy(&request->arena, name).ptr) == NULL) {
            return shunt_fail_memory(err);
        }
    }
    return SHUNT_OK;
}

/* A member that is not known is an error, as a misspelt one would turn a no into a yes. */
static shunt_status read_call(shunt_request *request, json_t *document, shunt_error *err)
{
    shunt_drain_options *terms = &request->terms;
    json_t *list;
    const char *holder = NULL;
    json_int_t min_replicas = 0;
    int single = 0, fresh = 0, dry_run = 0;
    json_error_t fault;
    if (json_unpack_ex(document, &fault, JSON_STRICT, "{s:o,s?s,s?o,s?o,s?I,s?b,s?b,s?b}", "servers", &list, "holder",
                       &holder, "tables", &list, "excludeTables", &list, "minReplicas", &min_replicas,
                       "ignoreSingleReplica", &single, "ignoreNew", &fresh, "dryRun", &dry_run) != 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the body: %s", fault.text);
    }
    if (min_replicas < 0 || min_replicas > INT32_MAX) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "minReplicas: %lld is out of range", min_replicas);
    }
    if (holder != NULL ? holder[0] == '\0' || strpbrk(holder, "\r\n") != NULL : request->kind == SHUNT_ASK_RESERVE) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "holder: say who asks, in one line");
    }
    terms->min_replicas = (uint32_t)min_replicas;
    terms->ignore_single_replica = single;
    terms->ignore_new = fresh;
    request->dry_run = dry_run;
    if ((holder != NULL && shunt_object_name(document, "holder", &request->arena, &request->holder, err) != SHUNT_OK) ||
        read_names(request, document, "servers", &terms->servers, &terms->server_count, err) != SHUNT_OK ||
        read_names(request, document, "tables", &terms->tables, &terms->table_count, err) != SHUNT_OK ||
        read_names(request, document, "excludeTables", &terms->excluded_tables, &terms->excluded_table_count, err) !=
            SHUNT_OK) {
        return err->status;
    }
    return terms->server_count > 0 ? SHUNT_OK : shunt_fail(err, SHUNT_ERR_INVALID, "servers: name at least one");
}

shunt_status shunt_request_parse_call(shunt_request *request, shunt_request_kind kind, shunt_str body, shunt_error *err)
{
    request->kind = kind;
    request->pod = shunt_pod_named("", "");
    return parse(request, body, read_call, err);
}

static void write_names(shunt_buf *out, const char *key, const char *const *names, size_t count)
{
    shunt_json_raw(out, key, "[");
    for (size_t i = 0; i < count; i++) {
        shunt_json_text(out, NULL, names[i]);
    }
    shunt_buf_putc(out, ']');
}

void shunt_request_write_call(const shunt_drain_options *terms, const char *holder, shunt_buf *out)
{
    shunt_buf_putc(out, '{');
    write_names(out, "servers", terms->servers, terms->server_count);
    if (holder != NULL) {
        shunt_json_text(out, "holder", holder);
    }
    write_names(out, "tables", terms->tables, terms->table_count);
    write_names(out, "excludeTables", terms->excluded_tables, terms->excluded_table_count);
    shunt_json_number(out, "minReplicas", terms->min_replicas);
    shunt_json_bool(out, "ignoreSingleReplica", terms->ignore_single_replica);
    shunt_json_bool(out, "ignoreNew", terms->ignore_new);
    shunt_buf_putc(out, '}');
}

/* Answers */

void shunt_request_settle(shunt_request *request, shunt_outcome outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request->reason, sizeof request->reason, format, arguments);
    va_end(arguments);
    request->outcome = outcome;
}

void shunt_request_write_answer(const shunt_request *request, shunt_buf *out)
{
    if (request->kind != SHUNT_ASK_ADMISSION) {
        shunt_buf_putc(out, '{');
        write_names(out, "instances", request->instances, request->instance_count);
        shunt_buf_putc(out, '}');
        return;
    }
    shunt_buf_puts(out, "{\"apiVersion\":\"admission.k8s.io/v1\",\"kind\":\"AdmissionReview\",\"response\":{");
    shunt_json_text(out, "uid", request->uid);
    shunt_json_bool(out, "allowed", request->outcome < SHUNT_REFUSED);
    if (request->outcome >= SHUNT_REFUSED) {
        shunt_json_raw(out, "status", "{\"code\":429,\"reason\":\"TooManyRequests\"");
        shunt_json_text(out, "message", request->reason);
        shunt_buf_putc(out, '}');
    } else if (request->outcome == SHUNT_OVERRIDDEN || request->outcome == SHUNT_UNMATCHED) {
        shunt_json_raw(out, "warnings", "[");
        shunt_json_text(out, NULL, request->reason);
        shunt_buf_putc(out, ']');
    }
    shunt_buf_puts(out, "}}");
}

void shunt_request_fini(shunt_request *request)
{
    shunt_arena_fini(&request->arena);
}
