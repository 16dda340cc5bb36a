#include "routing/commands/findings.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/settings/quantity.h"
#include "common/terminal/terminal.h"
#include "routing/source/controller_api.h"

enum { SHOWN_FINDINGS = 10, TEXT_COLUMNS = 114 };

const shunt_flag shunt_site_flags[] = {
    {"--restart-command", "COMMAND",
     .help = "how cures restart a process; may hold {role}, {host}, {port} and {instance}"},
    {"--stuck-after", "DURATION", .help = "a rebalance or replacement that stands still this long is stuck (1h)"},
    {"--znode-limit", "SIZE", .help = "the cluster's jute.maxbuffer (1MiB)"},
    {0},
};

shunt_status shunt_cli_site(const shunt_args *args, shunt_site *out, shunt_error *err)
{
    *out = (shunt_site){.restart_command = shunt_args_text(args, "--restart-command", NULL)};
    if (out->restart_command != NULL &&
        (shunt_str_trim(shunt_str_of(out->restart_command)).len == 0 || strchr(out->restart_command, '\n') != NULL)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "--restart-command: expected a command on one line");
    }
    const char *limit = shunt_args_text(args, "--znode-limit", NULL);
    if (limit != NULL && shunt_size_parse(shunt_str_of(limit), 1, &out->znode_limit, err) != SHUNT_OK) {
        shunt_error_wrap(err, "--znode-limit");
        return SHUNT_ERR_INVALID;
    }
    return shunt_args_duration_ms(args, "--stuck-after", 1, &out->stuck_ms, err);
}

static void print_wrapped(const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        const char *blank = left > TEXT_COLUMNS ? memrchr(text, ' ', TEXT_COLUMNS + 1) : NULL;
        size_t len = blank != NULL ? (size_t)(blank - text) : left <= TEXT_COLUMNS ? left : strcspn(text, " ");
        shunt_term_print(stdout, SHUNT_PLAIN, "    %.*s\n", (int)len, text);
        len += len < left;
        text += len;
        left -= len;
    }
}

/* The cure stays on one line, with nothing else on it, so that it can be copied. */
static void print_finding(const shunt_finding *finding)
{
    static const shunt_style styles[SHUNT_SEVERITIES] = {SHUNT_BAD, SHUNT_WARN, SHUNT_PLAIN};
    shunt_term_print(stdout, styles[finding->severity], "\n%s", shunt_severity_name(finding->severity));
    shunt_term_print(stdout, SHUNT_BOLD, "  %s: %s", shunt_finding_kind_name(finding->kind), finding->subject);
    if (finding->since_ms > 0) {
        shunt_civil at = shunt_civil_from_ms(finding->since_ms);
        printf(", since %04" PRId32 "-%02d-%02d %02d:%02d:%02d UTC", at.year, at.month, at.day, at.hour, at.minute,
               at.second);
    }
    putchar('\n');
    print_wrapped(finding->text);
    shunt_term_print(stdout, SHUNT_DIM, "      %s\n", finding->action);
}

static void add_quoted(shunt_buf *line, const char *before, shunt_str text, const char *after)
{
    shunt_buf_printf(line, " %s'", before);
    for (size_t i = 0; i < text.len; i++) {
        shunt_buf_printf(line, text.ptr[i] == '\'' ? "'\\''" : "%c", text.ptr[i]);
    }
    shunt_buf_printf(line, "'%s", after);
}

static bool mentions(const shunt_findings *findings, const char *text)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (strstr(findings->items[i]->action, text) != NULL) {
            return true;
        }
    }
    return false;
}

static void print_variables(const shunt_args *args, const shunt_findings *findings)
{
    const char *given =
        shunt_args_text(args, "--controller", shunt_is_controller_address(args->operands[0]) ? args->operands[0] : "");
    shunt_str url = {given, strcspn(given, ",")};
    shunt_str_strip_suffix(&url, "/");
    const char *auth_file = shunt_args_text(args, "--auth-file", NULL);
    const char *ca_file = shunt_args_text(args, "--ca-file", NULL);
    shunt_buf line = {0};
    shunt_buf_printf(&line, ":-%.*s}", (int)url.len, url.ptr);
    bool is_default = mentions(findings, shunt_buf_str(&line).ptr);
    shunt_buf_clear(&line);
    if (url.len > 0 && !is_default) {
        add_quoted(&line, "PINOT_URL=", url, "");
    }
    if (auth_file != NULL) {
        add_quoted(&line, "PINOT_AUTH=\"$(sed 's/^[Aa]uthorization: *//' < ", shunt_str_of(auth_file),
                   " | tr -d '\\r')\"");
    }
    if (ca_file != NULL) {
        add_quoted(&line, "CURL_CA_BUNDLE=", shunt_str_of(ca_file), "");
    }
    if (line.len > 0 && mentions(findings, "PINOT_URL")) {
        puts("\nPaste this before a cure, so that it reaches the controller as shunt did:");
        shunt_term_print(stdout, SHUNT_DIM, "      export%s\n", shunt_buf_str(&line).ptr);
    }
    shunt_buf_fini(&line);
}

void shunt_print_findings(const shunt_args *args, const shunt_findings *findings)
{
    size_t shown = shunt_args_has(args, "--all") ? findings->count : SHUNT_MIN(findings->count, SHOWN_FINDINGS);
    for (size_t i = 0; i < shown; i++) {
        print_finding(findings->items[i]);
    }
    if (shown < findings->count) {
        shunt_term_print(stdout, SHUNT_DIM, "\nand %s more; --all lists them\n",
                         shunt_term_count(findings->count - shown).text);
    }
    print_variables(args, findings);
}
