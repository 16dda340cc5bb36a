#include "routing/reservations/ledger.h"

#include <assert.h>
#include <jansson.h>
#include <stdlib.h>

#include "common/json/writer.h"
#include "routing/limits.h"

enum { FORMAT_VERSION = 1, SESSION_DIGITS = 16 };

#define LATEST_MS (INT64_C(1) << 53)

/* Its texts are borrowed until this copies them. */
static bool copy_texts(shunt_ledger *ledger, shunt_reservation *r)
{
    const char **texts[] = {&r->instance, &r->holder, &r->pod_namespace, &r->pod_name, &r->pod_uid};
    for (size_t i = 0; i < SHUNT_COUNT(texts); i++) {
        *texts[i] = shunt_arena_copy(&ledger->arena, shunt_str_of(*texts[i] != NULL ? *texts[i] : "")).ptr;
        if (*texts[i] == NULL) {
            return false;
        }
    }
    return true;
}

static shunt_status append(shunt_ledger *ledger, shunt_reservation r, shunt_error *err)
{
    shunt_reservation *items =
        shunt_arena_extend(&ledger->arena, ledger->items, ledger->count, &ledger->capacity, sizeof r);
    if (items == NULL) {
        return shunt_fail_memory(err);
    }
    ledger->items = items;
    if (!copy_texts(ledger, &r)) {
        return shunt_fail_memory(err);
    }
    items[ledger->count++] = r;
    return SHUNT_OK;
}

/* The stored form */

static bool is_time(json_int_t ms)
{
    return ms >= 0 && ms <= LATEST_MS;
}

static shunt_status parse_reservation(shunt_ledger *ledger, json_t *object, shunt_error *err)
{
    shunt_reservation r = {0};
    const char *session;
    json_int_t since_ms, granted_ms;
    int has_left;
    json_error_t fault;
    if (json_unpack_ex(object, &fault, 0, "{s:s,s:s,s:s,s:s,s:s,s:s,s:I,s:I,s:b}", "instance", &r.instance, "holder",
                       &r.holder, "namespace", &r.pod_namespace, "pod", &r.pod_name, "podUid", &r.pod_uid, "session",
                       &session, "sinceMs", &since_ms, "grantedMs", &granted_ms, "hasLeft", &has_left) != 0) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "%s", fault.text);
    }
    if (strlen(session) != SESSION_DIGITS || strspn(session, "0123456789abcdef") != SESSION_DIGITS) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "session: expected %d hexadecimal digits", SESSION_DIGITS);
    }
    if (!is_time(since_ms) || !is_time(granted_ms)) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "a time is out of range");
    }
    if (shunt_ledger_find(ledger, r.instance, r.holder) != NULL) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "it repeats an earlier one");
    }
    r.session = strtoull(session, NULL, 16);
    r.since_ms = since_ms;
    r.granted_ms = granted_ms;
    r.has_left = has_left;
    return append(ledger, r, err);
}

static shunt_status parse_document(shunt_ledger *ledger, const json_t *document, shunt_error *err)
{
    json_int_t version = json_integer_value(json_object_get(document, "version"));
    const json_t *list = json_object_get(document, "reservations");
    if (version > FORMAT_VERSION) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "a later release of shunt wrote it, in version %lld", version);
    }
    if (version != FORMAT_VERSION || !json_is_array(list)) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "expected an object with \"version\" and \"reservations\"");
    }
    if (json_array_size(list) > SHUNT_MAX_RESERVATIONS) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "more than the limit of %d reservations", SHUNT_MAX_RESERVATIONS);
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (parse_reservation(ledger, json_array_get(list, i), err) != SHUNT_OK) {
            shunt_error_wrap(err, "reservation %zu", i + 1);
            return err->status;
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_ledger_parse(shunt_ledger *ledger, shunt_str text, shunt_error *err)
{
    assert(ledger->count == 0);
    if (text.len == 0 || (text.ptr[0] != '\0' && shunt_str_trim(text).len == 0)) {
        return SHUNT_OK;
    }
    json_error_t fault;
    json_t *document = json_loadb(text.ptr, text.len, JSON_REJECT_DUPLICATES, &fault);
    if (document == NULL) {
        return shunt_fail(err, SHUNT_ERR_CORRUPT, "line %d, column %d: %s", fault.line, fault.column, fault.text);
    }
    shunt_status status = parse_document(ledger, document, err);
    json_decref(document);
    return status;
}

shunt_status shunt_ledger_write(const shunt_ledger *ledger, shunt_buf *out, shunt_error *err)
{
    shunt_buf_clear(out);
    shunt_buf_printf(out, "{\"version\":%d,\"reservations\":[", FORMAT_VERSION);
    for (size_t i = 0; i < ledger->count; i++) {
        const shunt_reservation *r = &ledger->items[i];
        shunt_json_raw(out, NULL, "{");
        shunt_json_text(out, "instance", r->instance);
        shunt_json_text(out, "holder", r->holder);
        shunt_json_text(out, "namespace", r->pod_namespace);
        shunt_json_text(out, "pod", r->pod_name);
        shunt_json_text(out, "podUid", r->pod_uid);
        shunt_json_key(out, "session");
        shunt_buf_printf(out, "\"%016" PRIx64 "\"", r->session);
        shunt_json_number(out, "sinceMs", r->since_ms);
        shunt_json_number(out, "grantedMs", r->granted_ms);
        shunt_json_bool(out, "hasLeft", r->has_left);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_puts(out, "]}\n");
    if (out->len > SHUNT_MAX_LEDGER_BYTES) {
        return shunt_fail(err, SHUNT_ERR_TOO_BIG, "they would take more than the limit of %d bytes",
                          SHUNT_MAX_LEDGER_BYTES);
    }
    return out->failed ? shunt_fail_memory(err) : SHUNT_OK;
}

/* Changes */

const shunt_reservation *shunt_ledger_find(const shunt_ledger *ledger, const char *instance, const char *holder)
{
    for (size_t i = 0; i < ledger->count; i++) {
        const shunt_reservation *r = &ledger->items[i];
        if (strcmp(r->instance, instance) == 0 && (holder == NULL || strcmp(r->holder, holder) == 0)) {
            return r;
        }
    }
    return NULL;
}

void shunt_ledger_inherit(shunt_ledger *ledger, const shunt_ledger *earlier, int64_t steady_ms)
{
    for (size_t i = 0; i < ledger->count; i++) {
        shunt_reservation *r = &ledger->items[i];
        const shunt_reservation *before = shunt_ledger_find(earlier, r->instance, r->holder);
        r->watch = before != NULL && before->granted_ms == r->granted_ms
                       ? before->watch
                       : (shunt_reservation_watch){.first_seen_ms = steady_ms};
    }
}

shunt_status shunt_ledger_grant(shunt_ledger *ledger, const shunt_reservation *grant, shunt_error *err)
{
    const shunt_reservation *held = shunt_ledger_find(ledger, grant->instance, grant->holder);
    ledger->changed = true;
    if (held == NULL) {
        assert(ledger->count < SHUNT_MAX_RESERVATIONS);
        shunt_buf_printf(&ledger->news, "reserved %s for %s\n", grant->instance, grant->holder);
        return append(ledger, *grant, err);
    }
    shunt_reservation renewed = *grant;
    renewed.since_ms = held->since_ms;
    renewed.granted_ms = SHUNT_MAX(grant->granted_ms, (held->granted_ms + 1) % LATEST_MS);
    if (!copy_texts(ledger, &renewed)) {
        return shunt_fail_memory(err);
    }
    ledger->items[held - ledger->items] = renewed;
    return SHUNT_OK;
}

void shunt_ledger_end(shunt_ledger *ledger, size_t index, const char *why)
{
    assert(index < ledger->count);
    shunt_reservation *r = &ledger->items[index];
    shunt_buf_printf(&ledger->news, "%s is no longer reserved for %s: %s\n", r->instance, r->holder, why);
    memmove(r, r + 1, (--ledger->count - index) * sizeof *r);
    ledger->changed = true;
}

void shunt_ledger_fini(shunt_ledger *ledger)
{
    shunt_arena_fini(&ledger->arena);
    shunt_buf_fini(&ledger->news);
    *ledger = (shunt_ledger){0};
}
