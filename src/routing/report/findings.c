#include "routing/report/findings.h"

#include "common/json/writer.h"

static void write_finding(shunt_buf *out, const shunt_snapshot *snapshot, const shunt_finding *finding)
{
    shunt_json_raw(out, NULL, "{");
    shunt_json_text(out, "kind", shunt_finding_kind_name(finding->kind));
    shunt_json_text(out, "severity", shunt_severity_name(finding->severity));
    shunt_json_text(out, "subject", finding->subject);
    shunt_json_text(out, "text", finding->text);
    shunt_json_text(out, "action", finding->action);
    if (finding->since_ms > 0) {
        shunt_json_number(out, "since", finding->since_ms);
    }
    if (finding->instance != 0) {
        shunt_json_text(out, "instance", shunt_snapshot_server_name(snapshot, finding->instance));
    }
    if (finding->instances.count > 0) {
        shunt_json_raw(out, "instances", "[");
        for (size_t i = 0; i < finding->instances.count; i++) {
            shunt_json_text(out, NULL, shunt_snapshot_server_name(snapshot, finding->instances.ids[i]));
        }
        shunt_buf_putc(out, ']');
    }
    shunt_json_raw(out, "tables", "[");
    for (size_t i = 0; i < finding->tables.count; i++) {
        shunt_json_text(out, NULL, shunt_table_name(finding->tables.items[i]));
    }
    shunt_buf_puts(out, "]}");
}

void shunt_write_findings(shunt_buf *out, const shunt_snapshot *snapshot, const shunt_findings *findings)
{
    shunt_json_raw(out, "findings", "[");
    for (size_t i = 0; i < findings->count; i++) {
        write_finding(out, snapshot, findings->items[i]);
    }
    shunt_buf_putc(out, ']');
}
