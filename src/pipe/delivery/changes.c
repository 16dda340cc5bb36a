#include "pipe/delivery/changes.h"

#include "common/json/writer.h"
#include "pipe/core/statement.h"
#include "pipe/model/path.h"
#include "pipe/sinks/row_json.h"

enum {
    DELETIONS = 1 << SHUNT_DELETE_DATA | 1 << SHUNT_DELETE_SERIES | 1 << SHUNT_DELETE_DATABASE |
                1 << SHUNT_TABLE_DELETE_ROWS | 1 << SHUNT_TABLE_DELETE_DEVICES | 1 << SHUNT_TABLE_DROP_COLUMN |
                1 << SHUNT_TABLE_DROP | 1 << SHUNT_TABLE_DROP_DATABASE
};

unsigned shunt_changes_taken(const shunt_recipe *recipe, const shunt_sink *sink, bool is_history)
{
    const shunt_pipe_source *source = &recipe->source;
    if (recipe->has_own_series || !(is_history ? source->has_history : source->has_realtime)) {
        return 0;
    }
    return sink->type->is_iotdb ? source->changes : source->changes & DELETIONS;
}

bool shunt_changes_cut(const shunt_recipe *recipe, const shunt_sink *sink, bool is_history, const shunt_change *change,
                       shunt_arena *arena, shunt_cut *out)
{
    if ((shunt_changes_taken(recipe, sink, is_history) >> change->kind & 1) == 0) {
        *out = (shunt_cut){.is_empty = true};
        return true;
    }
    shunt_scope scope = {recipe->source.pattern,
                         change->kind == SHUNT_DELETE_DATA || change->kind == SHUNT_TABLE_DELETE_ROWS
                             ? recipe->source.change_times[is_history]
                             : SHUNT_ALL_TIME,
                         recipe->rewrite.from,
                         recipe->rewrite.to,
                         recipe->rewrite.site,
                         recipe->source.takes_whole_databases};
    return shunt_change_cut(change, &scope, arena, out);
}

static void end_json(shunt_buf *out, shunt_span times)
{
    if (times.first > INT64_MIN) {
        shunt_json_number(out, "from", times.first);
    }
    if (times.last < INT64_MAX) {
        shunt_json_number(out, "to", times.last);
    }
    shunt_buf_putc(out, '}');
}

/* Tags that it does not name may have any value, so it is never about just one device. */
static shunt_str print_table_json(shunt_buf *out, const shunt_change *change, size_t index)
{
    static const char *const kinds[] = {"rows", "devices", "column", "table", "database"};
    shunt_str path = change->paths.items[index];
    shunt_buf_putc(out, '{');
    shunt_json_text(out, "delete", kinds[change->kind - SHUNT_TABLE_DELETE_ROWS]);
    shunt_table_to_json(out, path);
    if (change->kind == SHUNT_TABLE_DROP_COLUMN) {
        shunt_tag_to_json(out, SHUNT_STR("column"), change->name);
    } else if (change->kind <= SHUNT_TABLE_DELETE_DEVICES) {
        shunt_json_raw(out, "where", "{");
        for (shunt_str tags = shunt_table_parts_of(path).tags, name, value; shunt_tags_next(&tags, &name, &value);) {
            shunt_tag_to_json(out, name, value);
        }
        shunt_buf_putc(out, '}');
    }
    end_json(out, shunt_change_times_at(change, index));
    return SHUNT_STR("root.**");
}

static shunt_str print_json(shunt_buf *out, const shunt_change *change, shunt_str path)
{
    static const char *const kinds[] = {
        [SHUNT_DELETE_DATA] = "data", [SHUNT_DELETE_SERIES] = "timeseries", [SHUNT_DELETE_DATABASE] = "database"};
    shunt_buf_putc(out, '{');
    shunt_json_text(out, "delete", kinds[change->kind]);
    shunt_json_str(out, "path", path);
    end_json(out, change->times);
    shunt_str device, name;
    shunt_path_last(path, &device, &name);
    return change->kind == SHUNT_DELETE_DATABASE || shunt_str_is(name, "**") ? SHUNT_STR("root.**") : device;
}

shunt_str shunt_changes_print(shunt_buf *out, const shunt_sink *sink, const shunt_change *change, size_t *next)
{
    if (!sink->type->is_iotdb) {
        size_t index = (*next)++;
        return shunt_change_is_of_table(change->kind) ? print_table_json(out, change, index)
                                                      : print_json(out, change, change->paths.items[index]);
    }
    shunt_str path = change->paths.count > 0 ? change->paths.items[*next] : change->name;
    shunt_change_to_sql(out, change, next);
    return shunt_table_of(path);
}

static void erase_of_table(shunt_rejects *rejects, shunt_str statement)
{
    shunt_statement parsed;
    const shunt_change *change = &parsed.record.change;
    bool deletes = shunt_statement_parse_in(&parsed, statement, &(shunt_dialect){.is_table = true},
                                            &(shunt_time_context){0}, &(shunt_error){0}) == SHUNT_CODE_OK &&
                   parsed.record.kind == SHUNT_RECORD_CHANGE;
    for (size_t i = 0; deletes && i < change->paths.count; i++) {
        shunt_str selector = change->paths.items[i];
        if (change->kind == SHUNT_TABLE_DROP_COLUMN) {
            selector =
                shunt_path_join(&parsed.arena, shunt_path_join(&parsed.arena, selector, SHUNT_STR(".")), change->name);
        }
        shunt_span times = shunt_change_times_at(change, i);
        times.first = change->kind <= SHUNT_TABLE_DELETE_DEVICES ? SHUNT_MAX(times.first, INT64_MIN + 1) : INT64_MIN;
        if (selector.ptr != NULL) {
            shunt_rejects_stage_erasure(rejects, selector, times);
        }
    }
    shunt_statement_fini(&parsed);
}

void shunt_changes_erase_rejects(shunt_rejects *rejects, shunt_str path, shunt_str statement)
{
    if (shunt_is_table_path(path)) {
        erase_of_table(rejects, statement);
        return;
    }
    shunt_statement parsed;
    shunt_buf patterns = {0};
    const shunt_change *change = &parsed.record.change;
    bool deletes =
        shunt_statement_parse(&parsed, statement, &(shunt_time_context){0}, &(shunt_error){0}) == SHUNT_CODE_OK &&
        parsed.record.kind == SHUNT_RECORD_CHANGE && change->kind <= SHUNT_DEACTIVATE_TEMPLATE;
    for (size_t i = 0; deletes && i < change->paths.count; i++) {
        shunt_buf_puts(&patterns, i > 0 ? "," : "");
        shunt_buf_append(&patterns, change->paths.items[i].ptr, change->paths.items[i].len);
        shunt_buf_puts(&patterns, change->kind == SHUNT_DELETE_DATABASE       ? ".**"
                                  : change->kind == SHUNT_DEACTIVATE_TEMPLATE ? ".*"
                                                                              : "");
    }
    if (patterns.len > 0 && !patterns.failed) {
        /* With all time it would take refused statements too, which deleting data does not undo. */
        shunt_span times = {change->kind == SHUNT_DELETE_DATA ? SHUNT_MAX(change->times.first, INT64_MIN + 1)
                                                              : INT64_MIN,
                            change->times.last};
        shunt_rejects_stage_erasure(rejects, shunt_buf_str(&patterns), times);
    }
    shunt_buf_fini(&patterns);
    shunt_statement_fini(&parsed);
}
