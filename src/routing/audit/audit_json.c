#include "routing/audit/audit_json.h"

#include "common/json/writer.h"

static void write_count(shunt_buf *out, const char *key, uint64_t count)
{
    shunt_json_key(out, key);
    shunt_buf_printf(out, "%" PRIu64, count);
}

/* "segments", "rows" and so on, each with the suffix. */
static void write_cost(shunt_buf *out, shunt_cost cost, const char *suffix)
{
    static const char *const names[] = {"segments", "rows", "bytes", "servers"};
    const uint64_t values[] = {cost.load.segments, cost.load.rows, cost.load.bytes, cost.servers};
    for (size_t i = 0; i < SHUNT_COUNT(names); i++) {
        shunt_json_key(out, NULL);
        shunt_buf_printf(out, "\"%s%s\":%" PRIu64, names[i], suffix, values[i]);
    }
}

static void write_loss(shunt_buf *out, const shunt_shape *shape)
{
    shunt_json_raw(out, "loss", shape->loss != NULL ? "{" : "null");
    if (shape->loss != NULL) {
        shunt_json_text(out, "kind", shape->loss->kind);
        shunt_json_text(out, "text", shape->loss->text);
        shunt_json_text(out, "instead", shape->loss->instead);
        write_count(out, "queries", shape->losing);
        write_count(out, "leftOutSegments", shape->left_out.segments);
        write_count(out, "leftOutRows", shape->left_out.rows);
        write_count(out, "cutSegments", shape->cut.segments);
        write_count(out, "cutRows", shape->cut.rows);
        shunt_buf_putc(out, '}');
    }
}

static void write_shape(shunt_buf *out, const shunt_shape *shape)
{
    shunt_json_raw(out, NULL, "{");
    shunt_json_text(out, "shape", shape->text);
    shunt_json_text(out, "sql", shape->sql);
    shunt_json_text(out, "file", shape->file);
    write_count(out, "line", shape->line);
    shunt_json_raw(out, "tables", "[");
    for (size_t i = 0; i < shape->table_count; i++) {
        shunt_json_text(out, NULL, shape->tables[i]->name);
    }
    shunt_buf_putc(out, ']');
    shunt_json_bool(out, "multiStage", shape->multi_stage);
    write_count(out, "count", shape->count);
    write_cost(out, shape->cost, "");
    shunt_json_bool(out, "losesRows", shape->loss != NULL);
    write_loss(out, shape);
    shunt_buf_putc(out, '}');
}

static void write_suggestion(shunt_buf *out, const shunt_suggestion *s)
{
    shunt_json_raw(out, NULL, "{");
    shunt_json_text(out, "kind", s->kind);
    shunt_json_text(out, "table", s->table);
    shunt_json_text(out, "text", s->text);
    shunt_json_raw(out, "config", s->config != NULL ? s->config : "null");
    shunt_json_text(out, "shape", s->shape != NULL ? s->shape->text : NULL);
    shunt_json_text(out, "instead", s->instead);
    write_count(out, "queries", s->queries);
    write_cost(out, s->before, "Before");
    write_cost(out, s->after, "After");
    write_count(out, "wouldLoseRows", s->would_lose_rows);
    write_count(out, "wouldFail", s->would_fail);
    shunt_buf_putc(out, '}');
}

static void write_unread(shunt_buf *out, const shunt_audit_findings *f)
{
    write_count(out, "unread", f->unread);
    shunt_json_raw(out, "unreadByKind", "{");
    for (shunt_unread_kind kind = 0; kind < SHUNT_UNREAD_KINDS; kind++) {
        write_count(out, shunt_unread_kind_name(kind), f->unread_by_kind[kind]);
    }
    shunt_buf_putc(out, '}');
    if (f->entries == NULL) {
        return;
    }
    shunt_json_raw(out, "unreadEntries", "[");
    for (const shunt_unread_entry *entry = f->entries; entry < f->entries + f->entry_count; entry++) {
        shunt_json_raw(out, NULL, "{");
        shunt_json_text(out, "kind", shunt_unread_kind_name(entry->kind));
        shunt_json_text(out, "file", entry->file);
        write_count(out, "line", entry->line);
        shunt_json_text(out, "cause", entry->cause);
        shunt_json_text(out, "sql", entry->sql);
        shunt_buf_putc(out, '}');
    }
    shunt_buf_putc(out, ']');
}

static void write_time(shunt_buf *out, const char *key, bool known, int64_t ms)
{
    if (known) {
        shunt_json_number(out, key, ms);
    } else {
        shunt_json_raw(out, key, "null");
    }
}

void shunt_write_audit(shunt_buf *out, const shunt_audit_findings *f)
{
    write_count(out, "queries", f->queries);
    write_count(out, "queriesLosingRows", f->losing);
    write_unread(out, f);
    write_count(out, "droppedByBroker", f->dropped);
    write_count(out, "undated", f->undated);
    write_time(out, "firstMs", f->undated < f->queries, f->first_ms);
    write_time(out, "lastMs", f->undated < f->queries, f->last_ms);
    write_cost(out, f->cost, "");
    shunt_json_raw(out, "notes", "[");
    for (size_t i = 0; i < f->note_count; i++) {
        shunt_json_text(out, NULL, f->notes[i]);
    }
    shunt_buf_putc(out, ']');
    shunt_json_raw(out, "shapes", "[");
    for (size_t i = 0; i < f->shape_count; i++) {
        write_shape(out, f->shapes[i]);
    }
    shunt_buf_putc(out, ']');
    shunt_json_raw(out, "suggestions", "[");
    for (size_t i = 0; i < f->suggestion_count; i++) {
        write_suggestion(out, &f->suggestions[i]);
    }
    shunt_buf_putc(out, ']');
}
