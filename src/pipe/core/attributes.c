#include "pipe/core/attributes.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/nearest.h"

const char *shunt_clause_name(shunt_clause clause)
{
    static const char *const names[] = {"source", "processor", "sink"};
    return names[clause];
}

static shunt_str bare(shunt_str key)
{
    static const char *const prefixes[] = {"source.", "extractor.", "processor.", "sink.", "connector."};
    for (size_t i = 0; i < SHUNT_COUNT(prefixes); i++) {
        if (shunt_str_strip_prefix(&key, prefixes[i])) {
            return key;
        }
    }
    if (shunt_str_is(key, "extractor")) {
        return SHUNT_STR("source");
    }
    return shunt_str_is(key, "connector") ? SHUNT_STR("sink") : key;
}

bool shunt_is_one_of(shunt_str text, const char *choices)
{
    for (shunt_str rest = shunt_str_of(choices), choice; shunt_str_split(&rest, '|', &choice);) {
        if (choice.len > 0 && shunt_str_equal_nocase(text, choice)) {
            return true;
        }
    }
    return false;
}

static shunt_attribute *find(const shunt_attributes *attributes, shunt_str key)
{
    for (size_t i = 0; i < attributes->count; i++) {
        if (shunt_str_equal_nocase(bare(attributes->items[i].key), key)) {
            return &attributes->items[i];
        }
    }
    return NULL;
}

shunt_status shunt_attributes_set(shunt_attributes *attributes, shunt_arena *arena, shunt_str key, shunt_str value,
                                  shunt_error *err)
{
    shunt_attribute made = {shunt_arena_copy(arena, key), shunt_arena_copy(arena, value)};
    shunt_attribute *items =
        shunt_arena_extend(arena, attributes->items, attributes->count, &attributes->capacity, sizeof made);
    attributes->items = items != NULL ? items : attributes->items;
    if (made.key.ptr == NULL || made.value.ptr == NULL || items == NULL) {
        return shunt_fail_memory(err);
    }
    if (strlen(made.key.ptr) != key.len || strlen(made.value.ptr) != value.len) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the attribute '%s' holds a NUL", made.key.ptr);
    }
    shunt_attribute *old = find(attributes, bare(key));
    if (old != NULL) {
        memmove(old, old + 1, (size_t)(items + --attributes->count - old) * sizeof made);
    }
    if (attributes->count == SHUNT_MAX_ATTRIBUTES) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "a clause may have at most %d attributes", SHUNT_MAX_ATTRIBUTES);
    }
    size_t at = attributes->count++;
    for (; at > 0 && strcmp(items[at - 1].key.ptr, made.key.ptr) > 0; at--) {
        items[at] = items[at - 1];
    }
    items[at] = made;
    return SHUNT_OK;
}

shunt_str shunt_attributes_get(const shunt_attributes *attributes, const char *keys)
{
    for (shunt_str rest = shunt_str_of(keys), key; shunt_str_split(&rest, '|', &key);) {
        const shunt_attribute *found = find(attributes, key);
        if (found != NULL) {
            return found->value;
        }
    }
    return (shunt_str){0};
}

shunt_str shunt_attribute_below(const shunt_attribute *attribute, const char *prefix)
{
    shunt_str key = bare(attribute->key);
    return prefix != NULL && shunt_str_strip_prefix(&key, prefix) ? key : (shunt_str){0};
}

shunt_status shunt_attributes_bool(const shunt_attributes *attributes, const char *keys, bool *out, shunt_error *err)
{
    shunt_str value = shunt_attributes_get(attributes, keys);
    value = value.ptr != NULL ? shunt_str_trim(value) : value;
    if (value.ptr != NULL && !shunt_is_one_of(value, "true|false")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'%.*s' must be true or false, not '%.*s'", (int)strcspn(keys, "|"),
                          keys, SHUNT_STR_ARG(value));
    }
    *out = value.ptr != NULL ? shunt_str_is_nocase(value, "true") : *out;
    return SHUNT_OK;
}

/* As Java reads a double: 250000, 2.5E5, .5 or 1.5d. The text is followed by a NUL. */
static bool read_real(shunt_str text, double *out)
{
    text = shunt_str_trim(text);
    text.len -= text.len > 1 && strchr("dDfF", text.ptr[text.len - 1]) != NULL;
    char *end;
    *out = strtod(text.ptr, &end);
    return text.len > 0 && strspn(text.ptr, "0123456789+-.eE") == text.len && end == text.ptr + text.len &&
           isfinite(*out);
}

static bool read_integer(shunt_str text, int64_t *out)
{
    double real;
    if (shunt_str_to_i64(shunt_str_trim(text), out)) {
        return true;
    }
    bool is_whole = read_real(text, &real) && fabs(real) <= 0x1p53 && real == trunc(real);
    *out = is_whole ? (int64_t)real : 0;
    return is_whole;
}

shunt_status shunt_attributes_real(const shunt_attributes *attributes, const char *keys, double *out, shunt_error *err)
{
    shunt_str value = shunt_attributes_get(attributes, keys);
    if (value.ptr != NULL && !read_real(value, out)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'%.*s' must be a number, not '%.*s'", (int)strcspn(keys, "|"), keys,
                          SHUNT_STR_ARG(value));
    }
    return SHUNT_OK;
}

shunt_status shunt_attributes_int(const shunt_attributes *attributes, const char *keys, int64_t min, int64_t max,
                                  int64_t *out, shunt_error *err)
{
    shunt_str value = shunt_attributes_get(attributes, keys);
    if (value.ptr != NULL && (!read_integer(value, out) || *out < min || *out > max)) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "'%.*s' must be a whole number from %" PRId64 " to %" PRId64 ", not '%.*s'",
                          (int)strcspn(keys, "|"), keys, min, max, SHUNT_STR_ARG(value));
    }
    return SHUNT_OK;
}

bool shunt_attributes_equal(const shunt_attributes *a, const shunt_attributes *b)
{
    for (size_t i = 0; i < a->count; i++) {
        const shunt_attribute *other = find(b, bare(a->items[i].key));
        if (other == NULL || !shunt_str_equal(other->value, a->items[i].value)) {
            return false;
        }
    }
    return a->count == b->count;
}

bool shunt_attribute_is_secret(const shunt_attribute *attribute)
{
    static const char *const signs[] = {"password", "pwd", "secret", "passphrase", "key.pem", "sasl.oauthbearer."};
    for (size_t i = 0; i < SHUNT_COUNT(signs); i++) {
        if (strcasestr(attribute->key.ptr, signs[i]) != NULL) {
            return true;
        }
    }
    return false;
}

void shunt_attributes_show(const shunt_attributes *attributes, shunt_buf *out)
{
    shunt_buf_putc(out, '{');
    for (size_t i = 0, shown = 0; i < attributes->count; i++) {
        const char *key = attributes->items[i].key.ptr;
        if (shunt_attribute_below(&attributes->items[i], "__system.").ptr != NULL) {
            continue;
        }
        bool secret = shunt_attribute_is_secret(&attributes->items[i]);
        shunt_buf_printf(out, "%s%s=%s", shown++ > 0 ? ", " : "", key,
                         secret ? "******" : attributes->items[i].value.ptr);
    }
    shunt_buf_putc(out, '}');
}

static shunt_status refuse_key(shunt_str key, shunt_clause clause, const shunt_keys *keys, shunt_error *err)
{
    shunt_nearest nearest = {.wanted = bare(key)};
    for (shunt_str rest = shunt_str_of(keys->honoured), known; shunt_str_split(&rest, '|', &known);) {
        shunt_nearest_offer(&nearest, known);
    }
    bool close = nearest.best.len > 0;
    return shunt_fail(err, SHUNT_ERR_INVALID, "this %s has no attribute '%.*s'%s%.*s%s", shunt_clause_name(clause),
                      SHUNT_STR_ARG(key), close ? "; did you mean '" : "", SHUNT_STR_ARG(nearest.best),
                      close ? "'?" : "");
}

shunt_status shunt_attributes_check(const shunt_attributes *attributes, shunt_clause clause, const shunt_keys *keys,
                                    shunt_buf *notes, shunt_error *err)
{
    for (size_t i = 0; i < attributes->count; i++) {
        shunt_str key = attributes->items[i].key;
        if (shunt_is_one_of(bare(key), keys->inert)) {
            shunt_buf_printf(notes, "%s'%s' has no effect in shunt.", notes->len > 0 ? " " : "", key.ptr);
        } else if (!shunt_is_one_of(bare(key), keys->honoured) &&
                   shunt_attribute_below(&attributes->items[i], keys->prefix).ptr == NULL &&
                   !shunt_str_is_nocase(bare(key), shunt_clause_name(clause))) {
            return refuse_key(key, clause, keys, err);
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_attributes_add_all(shunt_attributes *attributes, shunt_arena *arena, const shunt_attributes *added,
                                      shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    for (size_t i = 0; i < added->count && status == SHUNT_OK; i++) {
        status = shunt_attributes_set(attributes, arena, added->items[i].key, added->items[i].value, err);
    }
    return status;
}
