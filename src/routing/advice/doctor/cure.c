#include "routing/advice/doctor/cure.h"

#include <assert.h>

#include "routing/core/table_name.h"

static bool is_plain(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '.' ||
           c == '-';
}

static const char *keep(shunt_exam *exam, shunt_buf *text)
{
    const char *copy = shunt_arena_copy(&exam->advice->scratch, shunt_buf_str(text)).ptr;
    exam->advice->failed |= copy == NULL || text->failed;
    shunt_buf_fini(text);
    return copy != NULL ? copy : "";
}

/* A hyphen in front would make an option of it. */
const char *shunt_cure_word(shunt_exam *exam, shunt_str name)
{
    shunt_buf word = {0};
    for (size_t i = 0; i < name.len; i++) {
        bool stays = is_plain(name.ptr[i]) && (i > 0 || name.ptr[i] != '-');
        shunt_buf_printf(&word, stays ? "%c" : "%%%02X", (unsigned char)name.ptr[i]);
    }
    return keep(exam, &word);
}

const char *shunt_cure_jq_string(shunt_exam *exam, shunt_str name)
{
    shunt_buf text = {0};
    shunt_buf_putc(&text, '"');
    for (size_t at = 0; at < name.len;) {
        uint32_t c = shunt_utf8_next(name, &at);
        if (c > 0xffff) {
            shunt_buf_printf(&text, "\\u%04x\\u%04x", 0xd800 + ((c - 0x10000) >> 10), 0xdc00 + (c & 0x3ff));
        } else {
            shunt_buf_printf(&text, c < 0x80 && is_plain((char)c) ? "%c" : "\\u%04x", (int)c);
        }
    }
    shunt_buf_putc(&text, '"');
    return keep(exam, &text);
}

/* Addresses */

typedef struct address {
    const char *role;
    shunt_str host, port; /* the port is empty if the name has none */
} address;

/* Pinot names an instance Role_host_port, and the leader host_port. */
static address address_of(shunt_str name)
{
    address at = {shunt_str_strip_prefix(&name, "Controller_") ? "controller"
                  : shunt_str_strip_prefix(&name, "Broker_")   ? "broker"
                  : shunt_str_strip_prefix(&name, "Minion_")   ? "minion"
                                                               : "server",
                  name, SHUNT_STR("")};
    shunt_str_strip_prefix(&at.host, "Server_");
    const char *gap = at.host.len > 0 ? memrchr(at.host.ptr, '_', at.host.len) : NULL;
    if (gap != NULL) {
        shunt_str port = {gap + 1, at.host.len - (size_t)(gap + 1 - at.host.ptr)};
        if (shunt_str_to_i64(port, &(int64_t){0})) {
            at = (address){at.role, {at.host.ptr, (size_t)(gap - at.host.ptr)}, port};
        }
    }
    return at;
}

static const char *controller_url(shunt_exam *exam)
{
    if (exam->controller_url != NULL) {
        return exam->controller_url;
    }
    address at = address_of(shunt_str_of(exam->state->liveness.leader));
    shunt_id_list known = shunt_exam_instances(exam, "Controller_");
    for (size_t i = 0; at.port.len == 0 && i < known.count; i++) {
        at = address_of(shunt_names_get(exam->state->server_names, known.ids[i]));
    }
    shunt_buf url = {0};
    if (at.port.len > 0) {
        shunt_buf_printf(&url, "${PINOT_URL:-http://%s:%s}", shunt_cure_word(exam, at.host),
                         shunt_cure_word(exam, at.port));
    } else {
        shunt_buf_puts(&url, "${PINOT_URL:?}");
    }
    return exam->controller_url = keep(exam, &url);
}

/* Patterns */

typedef struct filling {
    const char *name, *value;
} filling;

/* Copies the text, with each {name} of the list filled in. The list ends with a NULL name. */
static void say_filled(shunt_advice *advice, shunt_str text, const filling *fillings)
{
    while (text.len > 0) {
        const filling *each = fillings;
        while (each->name != NULL && !shunt_str_strip_prefix(&text, each->name)) {
            each++;
        }
        if (each->name != NULL) {
            shunt_advice_say(advice, "%s", each->value);
        } else {
            shunt_advice_say(advice, "%c", *text.ptr);
            text = (shunt_str){text.ptr + 1, text.len - 1};
        }
    }
}

/* A call that others wait for must fail on an error. The last one shows the controller's message instead. */
static void say_curl(shunt_exam *exam, bool is_last, const char *flags, shunt_str path, const filling *table)
{
    shunt_advice_say(exam->advice, "curl -%ssS%s -H \"Authorization: $PINOT_AUTH\" \"%s", is_last ? "" : "f", flags,
                     controller_url(exam));
    say_filled(exam->advice, path, table);
    shunt_advice_say(exam->advice, "\"");
}

static void say_call(shunt_exam *exam, shunt_str call, bool is_last, const filling *table)
{
    static const char send[] = " -X PUT -H 'Content-Type: application/json' --data-binary @-";
    static const filling verbs[] = {
        {"GET ", ""}, {"POST ", " -X POST"}, {"PUT ", " -X PUT"}, {"SEND ", send}, {"DELETE ", " -X DELETE"}};
    if (shunt_str_is(call, "UPLOAD")) {
        say_curl(exam, is_last, " -F \"segment=@${SEGMENT:?}\"",
                 SHUNT_STR("/v2/segments?tableName={raw}&tableType={type}"), table);
        return;
    }
    if (shunt_str_strip_prefix(&call, "EDIT ")) {
        say_curl(exam, false, "", SHUNT_STR("/tables/{table}"), table);
        shunt_advice_say(exam->advice, " | jq '.[] | %.*s' | ", (int)call.len, call.ptr);
        say_curl(exam, is_last, send, SHUNT_STR("/tables/{table}"), table);
        return;
    }
    size_t verb = 0;
    while (verb + 1 < SHUNT_COUNT(verbs) && !shunt_str_strip_prefix(&call, verbs[verb].name)) {
        verb++;
    }
    shunt_str_strip_prefix(&call, verbs[verb].name);
    assert(call.len > 0 && call.ptr[0] == '/');
    say_curl(exam, is_last, verbs[verb].value, call, table);
}

static void say_pattern(shunt_exam *exam, const char *pattern, const filling *table)
{
    for (shunt_str rest = shunt_str_of(pattern), plain, call; shunt_str_split(&rest, '<', &plain);) {
        say_filled(exam->advice, plain, table);
        if (shunt_str_split(&rest, '>', &call)) {
            say_call(exam, call, rest.len == 0, table);
        }
    }
}

static bool names_a_table(const char *pattern)
{
    return strstr(pattern, "{table}") != NULL || strstr(pattern, "{raw}") != NULL || strstr(pattern, "<EDIT") != NULL ||
           strstr(pattern, "<UPLOAD") != NULL;
}

void shunt_cure_tables(shunt_exam *exam, shunt_finding *finding, shunt_table_list tables, const char *pattern)
{
    filling table[] = {{"{table}", "$t"}, {"{raw}", "${t%_*}"}, {"{type}", "${t##*_}"}, {0}};
    bool loops = tables.count > 1 && names_a_table(pattern);
    if (tables.count == 1) {
        const char *suffix = shunt_side_suffix(tables.items[0]->side);
        shunt_str name = shunt_str_of(tables.items[0]->name);
        table[0].value = shunt_cure_word(exam, name);
        table[1].value = shunt_cure_word(exam, (shunt_str){name.ptr, name.len - strlen(suffix)});
        table[2].value = suffix + 1;
    }
    for (size_t i = 0; loops && i < tables.count; i++) {
        shunt_advice_say(exam->advice, "%s %s%s", i == 0 ? "for t in" : "",
                         shunt_cure_word(exam, shunt_str_of(tables.items[i]->name)),
                         i + 1 == tables.count ? "; do " : "");
    }
    say_pattern(exam, pattern, table);
    finding->action = shunt_advice_text(exam->advice, "%s", loops ? "; done" : "");
}

void shunt_cure(shunt_exam *exam, shunt_finding *finding, const char *format, ...)
{
    shunt_buf pattern = {0};
    va_list arguments;
    va_start(arguments, format);
    shunt_buf_vprintf(&pattern, format, arguments);
    va_end(arguments);
    shunt_cure_tables(exam, finding, finding->tables, pattern.failed ? "" : shunt_buf_str(&pattern).ptr);
    exam->advice->failed |= pattern.failed;
    shunt_buf_fini(&pattern);
}

/* Instances */

static const char *instance_word(shunt_exam *exam, uint32_t instance)
{
    return shunt_cure_word(exam, shunt_names_get(exam->state->server_names, instance));
}

/* Pinot's chart gives a process the host pod.service.namespace.svc.cluster.local. */
static bool say_pod_restart(shunt_exam *exam, shunt_str host)
{
    enum { POD, SERVICE, NAMESPACE, SVC, LABELS };
    shunt_str labels[LABELS];
    for (size_t i = 0; i < LABELS; i++) {
        if (!shunt_str_split(&host, '.', &labels[i]) || labels[i].len == 0) {
            return false;
        }
    }
    if (!shunt_str_is(labels[SVC], "svc")) {
        return false;
    }
    shunt_advice_say(exam->advice, "kubectl -n %s delete pod %s", shunt_cure_word(exam, labels[NAMESPACE]),
                     shunt_cure_word(exam, labels[POD]));
    return true;
}

void shunt_cure_by_restart(shunt_exam *exam, shunt_finding *finding, uint32_t instance)
{
    shunt_str name = shunt_names_get(exam->state->server_names, instance);
    address at = address_of(name);
    const filling parts[] = {{"{role}", at.role},
                             {"{host}", shunt_cure_word(exam, at.host)},
                             {"{port}", shunt_cure_word(exam, at.port)},
                             {"{instance}", instance_word(exam, instance)},
                             {0}};
    const char *given = exam->options.site.restart_command;
    bool asks_first = shunt_instance_is_server(name) && shunt_is_alive(exam->state, instance);
    if (asks_first) {
        shunt_advice_say(exam->advice, "shunt drain \"%s\" %s && ", controller_url(exam),
                         instance_word(exam, instance));
    }
    if (given != NULL) { /* it may be several commands */
        shunt_advice_say(exam->advice, "%s", asks_first ? "(" : "");
        say_filled(exam->advice, shunt_str_of(given), parts);
        shunt_advice_say(exam->advice, "%s", asks_first ? ")" : "");
    } else if (!say_pod_restart(exam, at.host)) {
        say_filled(exam->advice, SHUNT_STR("ssh {host} sudo systemctl restart pinot-{role}"), parts);
    }
    finding->action = shunt_advice_said(exam->advice);
}

void shunt_cure_by_waiting(shunt_exam *exam, shunt_finding *finding, uint32_t server)
{
    finding->action = shunt_advice_text(exam->advice, "shunt drain \"%s\" %s --wait-back", controller_url(exam),
                                        instance_word(exam, server));
}

void shunt_cure_by_enabling(shunt_exam *exam, shunt_finding *finding, uint32_t instance)
{
    shunt_cure(exam, finding, "<PUT /instances/%s/state?state=ENABLE>", instance_word(exam, instance));
}
