#include "routing/core/config/document.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>

#include "common/base/number.h"

void shunt_member_fail(shunt_member member, shunt_status status, const char *format, ...)
{
    shunt_document *document = member.document;
    if (document->status != SHUNT_OK) {
        return;
    }
    char message[sizeof document->err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    document->status = shunt_fail(document->err, status, "%s: %s", member.path, message);
}

static void fail_memory(shunt_document *document)
{
    if (document->status == SHUNT_OK) {
        document->status = shunt_fail_memory(document->err);
    }
}

void *shunt_document_alloc(shunt_document *document, size_t count, size_t item_size)
{
    void *items = shunt_arena_alloc(document->arena, count, item_size);
    if (items == NULL) {
        fail_memory(document);
    }
    return items;
}

shunt_str shunt_document_copy(shunt_document *document, shunt_str text)
{
    shunt_str copy = shunt_arena_copy(document->arena, text);
    if (copy.ptr == NULL) {
        fail_memory(document);
        return (shunt_str){0};
    }
    return copy;
}

static json_t *unless_null(json_t *value)
{
    return json_is_null(value) ? NULL : value;
}

shunt_member shunt_document_parse(shunt_document *document, const char *name, shunt_str json)
{
    shunt_member root = {.document = document, .key = name};
    snprintf(root.path, sizeof root.path, "%s", name);
    if (json.ptr == NULL || document->status != SHUNT_OK) {
        return root;
    }
    /* Read as an integer, a BIG_DECIMAL default beyond 64 bits would spoil its whole schema. */
    json_error_t error;
    json_t *value =
        json_loadb(json.ptr, json.len,
                   JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK, &error);
    if (value == NULL && json_error_code(&error) != json_error_out_of_memory) {
        shunt_member_fail(root, SHUNT_ERR_CORRUPT, "bad JSON at byte %d: %s", error.position, error.text);
        return root;
    }
    if (document->roots == NULL) {
        document->roots = json_array();
    }
    if (json_array_append_new(document->roots, value) != 0) {
        fail_memory(document);
        return root;
    }
    root.value = unless_null(value);
    return root;
}

shunt_member shunt_document_field(shunt_document *document, const shunt_znrecord *record, const char *name)
{
    return shunt_document_parse(document, name, shunt_fields_get(record->simple, name));
}

shunt_status shunt_document_close(shunt_document *document)
{
    json_decref(document->roots);
    document->roots = NULL;
    return document->status;
}

static bool readable(shunt_member member)
{
    return member.value != NULL && member.document->status == SHUNT_OK;
}

static bool holds(shunt_member member, json_type type)
{
    if (readable(member) && json_typeof(member.value) != type) {
        shunt_member_fail(member, SHUNT_ERR_INVALID, "expected %s", type == JSON_OBJECT ? "an object" : "an array");
    }
    return readable(member);
}

static shunt_member child(shunt_member object, const char *key, json_t *value)
{
    shunt_member member = {.document = object.document, .value = unless_null(value), .key = key};
    member.is_null = json_is_null(value);
    snprintf(member.path, sizeof member.path, "%s.%s", object.path, key);
    return member;
}

shunt_member shunt_member_get(shunt_member object, const char *key)
{
    return child(object, key, holds(object, JSON_OBJECT) ? json_object_get(object.value, key) : NULL);
}

size_t shunt_member_count(shunt_member object)
{
    return holds(object, JSON_OBJECT) ? json_object_size(object.value) : 0;
}

bool shunt_member_next(shunt_member object, void **at, shunt_member *out)
{
    if (!holds(object, JSON_OBJECT)) {
        return false;
    }
    *at = *at == NULL ? json_object_iter(object.value) : json_object_iter_next(object.value, *at);
    if (*at == NULL) {
        return false;
    }
    *out = child(object, json_object_iter_key(*at), json_object_iter_value(*at));
    return true;
}

size_t shunt_member_length(shunt_member array)
{
    return holds(array, JSON_ARRAY) ? json_array_size(array.value) : 0;
}

shunt_member shunt_member_at(shunt_member array, size_t index)
{
    shunt_member member = {.document = array.document, .key = array.key};
    member.value = holds(array, JSON_ARRAY) ? unless_null(json_array_get(array.value, index)) : NULL;
    snprintf(member.path, sizeof member.path, "%s[%zu]", array.path, index);
    return member;
}

/* The broker looks in its own environment first. shunt cannot see that, so a default is only a guess. */
static shunt_str resolve(shunt_member member, shunt_str text)
{
    shunt_str inside = text;
    if (!shunt_str_strip_suffix(&inside, "}")) {
        return text;
    }
    if (shunt_str_strip_prefix(&inside, "$${")) {
        return (shunt_str){text.ptr + 1, text.len - 1};
    }
    if (!shunt_str_strip_prefix(&inside, "${")) {
        return text;
    }
    const char *colon = memchr(inside.ptr, ':', inside.len);
    shunt_str name = {inside.ptr, colon != NULL ? (size_t)(colon - inside.ptr) : inside.len};
    const char *value = shunt_map_get(member.document->variables, name);
    if (value != NULL) {
        return shunt_str_of(value);
    }
    if (colon == NULL) {
        shunt_member_fail(member, SHUNT_ERR_INVALID,
                          "${%.*s} has no default, and shunt cannot see the broker's environment; set shunt.env.%.*s",
                          SHUNT_STR_ARG(name), SHUNT_STR_ARG(name));
        return (shunt_str){0};
    }
    member.document->guesses++;
    member.document->guessed = shunt_document_copy(member.document, name);
    return (shunt_str){colon + 1, inside.len - name.len - 1};
}

/* The text of any scalar. It points into the document or into `scratch`. */
static shunt_str borrow_text(shunt_member member, shunt_number_text *scratch)
{
    if (!readable(member)) {
        return (shunt_str){0};
    }
    if (json_is_string(member.value)) {
        shunt_str text = {json_string_value(member.value), json_string_length(member.value)};
        return member.document->variables != NULL ? resolve(member, text) : text;
    }
    if (json_is_boolean(member.value)) {
        return shunt_str_of(json_is_true(member.value) ? "true" : "false");
    }
    if (json_is_number(member.value)) {
        double number = json_number_value(member.value);
        return fabs(number) < 1e17 && number == floor(number)
                   ? shunt_number_print_integer((int64_t)number, scratch)
                   : shunt_number_print_real(number, false, SHUNT_NOTATION_C, scratch);
    }
    shunt_member_fail(member, SHUNT_ERR_INVALID, "expected a single value");
    return (shunt_str){0};
}

shunt_str shunt_member_text(shunt_member member)
{
    shunt_number_text scratch;
    shunt_str text = borrow_text(member, &scratch);
    return text.ptr != NULL ? shunt_document_copy(member.document, text) : text;
}

bool shunt_member_integer(shunt_member member, int64_t least, int64_t most, int64_t *out)
{
    shunt_number_text scratch;
    shunt_str text = borrow_text(member, &scratch);
    if (text.ptr == NULL) {
        return false;
    }
    int64_t value;
    if (json_is_number(member.value)) {
        double number = json_number_value(member.value);
        value = fabs(number) < 0x1p63 ? (int64_t)number : number < 0 ? INT64_MIN : INT64_MAX;
    } else if (!shunt_str_to_i64(shunt_str_trim(text), &value)) {
        shunt_member_fail(member, SHUNT_ERR_INVALID, "expected an integer, found \"%.*s\"", SHUNT_STR_ARG(text));
        return false;
    }
    if (value < least || value > most) {
        shunt_member_fail(member, SHUNT_ERR_INVALID, "expected %" PRId64 " to %" PRId64 ", found %.*s", least, most,
                          SHUNT_STR_ARG(text));
        return false;
    }
    *out = value;
    return true;
}

bool shunt_member_boolean(shunt_member member, bool *out)
{
    shunt_number_text scratch;
    shunt_str text = shunt_str_trim(borrow_text(member, &scratch));
    if (text.len == 0) {
        return false;
    }
    if (json_is_number(member.value)) {
        *out = json_number_value(member.value) != 0;
    } else if (shunt_str_is_nocase(text, "true") || shunt_str_is_nocase(text, "false")) {
        *out = shunt_str_is_nocase(text, "true");
    } else {
        shunt_member_fail(member, SHUNT_ERR_INVALID, "expected true or false, found \"%.*s\"", SHUNT_STR_ARG(text));
        return false;
    }
    return true;
}

shunt_fields shunt_member_fields(shunt_member object)
{
    shunt_field *items = shunt_document_alloc(object.document, shunt_member_count(object), sizeof *items);
    shunt_fields fields = {.items = items};
    shunt_member member;
    for (void *at = NULL; items != NULL && shunt_member_next(object, &at, &member);) {
        shunt_str value = shunt_member_text(member);
        if (value.ptr != NULL) {
            items[fields.count++] =
                (shunt_field){shunt_document_copy(object.document, shunt_str_of(member.key)), value};
        }
    }
    return object.document->status == SHUNT_OK ? fields : (shunt_fields){0};
}
