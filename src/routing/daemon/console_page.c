#include "routing/daemon/console_page.h"

#include "common/json/writer.h"
#include "routing/advice/health.h"

shunt_status shunt_console_page(shunt_call *call, const char *name, size_t total, size_t size, shunt_list_page *out,
                                shunt_error *err)
{
    int64_t from = 0;
    if (shunt_call_number(call, name, INT32_MAX, &from, err) != SHUNT_OK) {
        return err->status;
    }
    out->from = SHUNT_MIN((size_t)from, total > 0 ? (total - 1) / size * size : 0);
    out->to = SHUNT_MIN(out->from + size, total);
    shunt_buf *text = &call->answer.text;
    shunt_json_raw(text, name, "{");
    shunt_json_number(text, "from", (int64_t)out->from);
    shunt_json_number(text, "size", (int64_t)size);
    shunt_json_number(text, "total", (int64_t)total);
    shunt_buf_putc(text, '}');
    return SHUNT_OK;
}

bool shunt_console_matches(const char *name, const char *search)
{
    return search == NULL || strcasestr(name, search) != NULL;
}

void shunt_console_add_summary(shunt_buf *out, const char *key, const shunt_table_health *health)
{
    const shunt_table *table = health->table;
    shunt_table_state state = shunt_state_of(table);
    shunt_json_raw(out, key, "{");
    shunt_json_text(out, "name", shunt_table_name(table));
    shunt_json_text(out, "health", shunt_health_name(health->rank));
    shunt_json_bool(out, "whole", health->whole);
    shunt_json_bool(out, "hasGauges", state.routed && !state.disabled);
    shunt_json_number(out, "segments", state.segments);
    shunt_json_number(out, "newSegments", state.new_segments);
    shunt_json_number(out, "percent", state.percent_of_replicas);
    shunt_json_number(out, "withoutRedundancy", health->without_redundancy);
    shunt_json_number(out, "unavailable", health->unavailable);
    shunt_buf_putc(out, '}');
}
