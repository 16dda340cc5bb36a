#include "pipe/core/source.h"

#include <strings.h>

#include "common/base/array.h"
#include "pipe/core/pattern.h"
#include "pipe/model/path.h"

static const shunt_keys keys = {
    .honoured = "path|pattern|pattern.format|pattern.inclusion|pattern.exclusion|path.exclusion|start-time|end-time|"
                "history.enable|history.start-time|history.end-time|realtime.enable|mode|mode.snapshot|capture.tree|"
                "capture.table|inclusion|inclusion.exclusion|" SHUNT_TABLE_KEYS "|" SHUNT_DIALECT_KEY,
    .inert = "realtime.mode|mode.streaming|mode.strict|history.loose-range|realtime.loose-range|"
             "forwarding-pipe-requests|mode.double-living|mods|mods.enable|user|username|password|"
             "skipif",
};

static bool add_rules(shunt_pattern *pattern, shunt_pattern_rule rule, shunt_str text, bool is_list, shunt_error *err)
{
    if (!is_list) {
        return text.ptr == NULL || shunt_pattern_add(pattern, rule, text.ptr, text.len, err) == SHUNT_OK;
    }
    for (shunt_str one; shunt_path_split(&text, ',', &one);) {
        one = shunt_str_trim(one);
        if (one.len > 0 && shunt_pattern_add(pattern, rule, one.ptr, one.len, err) != SHUNT_OK) {
            return false;
        }
    }
    return true;
}

static shunt_status read_pattern(shunt_pattern *pattern, const shunt_attributes *attributes, shunt_error *err)
{
    shunt_str path = shunt_attributes_get(attributes, "path"), single = shunt_attributes_get(attributes, "pattern");
    shunt_str list = shunt_attributes_get(attributes, "pattern.inclusion");
    shunt_str exclusion = shunt_attributes_get(attributes, "pattern.exclusion");
    shunt_str path_exclusion = shunt_attributes_get(attributes, "path.exclusion");
    shunt_str format = shunt_attributes_get(attributes, "pattern.format");
    if ((path.ptr != NULL) + (single.ptr != NULL) + (list.ptr != NULL) > 1) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "give only one of 'path', 'pattern' and 'pattern.inclusion'");
    }
    if (path_exclusion.ptr != NULL && (list.ptr != NULL || exclusion.ptr != NULL)) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "'path.exclusion' cannot stand beside 'pattern.inclusion' or 'pattern.exclusion'");
    }
    if (format.ptr != NULL && !shunt_is_one_of(format, "prefix|iotdb")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'pattern.format' must be prefix or iotdb, not '%s'", format.ptr);
    }
    bool lists = path.ptr == NULL && single.ptr == NULL, prefixes = !lists && !shunt_str_is_nocase(format, "iotdb");
    shunt_str inclusion = shunt_attributes_get(attributes, "path|pattern|pattern.inclusion");
    if (!add_rules(pattern, prefixes && single.ptr != NULL ? SHUNT_PATTERN_INCLUDE_PREFIX : SHUNT_PATTERN_INCLUDE,
                   inclusion.ptr != NULL ? inclusion : SHUNT_STR("root.**"), lists, err) ||
        !add_rules(pattern, prefixes ? SHUNT_PATTERN_EXCLUDE_PREFIX : SHUNT_PATTERN_EXCLUDE, exclusion, lists, err) ||
        !add_rules(pattern, SHUNT_PATTERN_EXCLUDE, path_exclusion, false, err)) {
        return SHUNT_ERR_INVALID;
    }
    if (shunt_pattern_is_void(pattern)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the patterns include nothing that they do not also exclude");
    }
    return SHUNT_OK;
}

static shunt_status read_tables(shunt_pipe_source *source, const shunt_attributes *attributes, shunt_error *err)
{
    shunt_name_expression *databases, *tables;
    if (shunt_name_expression_new(shunt_attributes_get(attributes, "database-name|database"), &databases, err) !=
        SHUNT_OK) {
        shunt_error_wrap(err, "'database-name'");
        return err->status;
    }
    if (shunt_name_expression_new(shunt_attributes_get(attributes, "table-name|table"), &tables, err) != SHUNT_OK) {
        shunt_name_expression_free(databases);
        shunt_error_wrap(err, "'table-name'");
        return err->status;
    }
    shunt_pattern_take_tables(source->pattern, databases, tables);
    source->takes_whole_databases = tables == NULL;
    return SHUNT_OK;
}

static shunt_status read_models(shunt_pipe_source *source, const shunt_attributes *attributes, shunt_error *err)
{
    shunt_str dialect = shunt_attributes_get(attributes, SHUNT_DIALECT_KEY);
    source->takes_tree = !shunt_str_is(dialect, "table");
    source->takes_tables = shunt_is_one_of(dialect, "table|both");
    if (shunt_attributes_bool(attributes, "capture.tree", &source->takes_tree, err) != SHUNT_OK ||
        shunt_attributes_bool(attributes, "capture.table", &source->takes_tables, err) != SHUNT_OK) {
        return SHUNT_ERR_INVALID;
    }
    if (!source->takes_tree && !source->takes_tables) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "it would take neither model: set 'capture.tree' or 'capture.table' to true");
    }
    if (!source->takes_tree && shunt_attributes_get(attributes, SHUNT_TREE_KEYS).ptr != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "paths and patterns are for the tree model; add 'capture.tree'='true'");
    }
    if (!source->takes_tables && shunt_attributes_get(attributes, SHUNT_TABLE_KEYS).ptr != NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "'database-name' and 'table-name' are for the table model; add 'capture.table'='true'");
    }
    if (source->takes_tree && read_pattern(source->pattern, attributes, err) != SHUNT_OK) {
        return err->status;
    }
    return source->takes_tables ? read_tables(source, attributes, err) : SHUNT_OK;
}

static shunt_status read_times(const shunt_attributes *attributes, const char *start, const char *end,
                               const shunt_time_context *clock, shunt_span *span, shunt_error *err)
{
    *span = SHUNT_ALL_TIME;
    for (int i = 0; i < 2; i++) {
        shunt_str text = shunt_attributes_get(attributes, i == 0 ? start : end);
        if (text.ptr != NULL && !shunt_time_parse(text, clock, i == 0 ? &span->first : &span->last)) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "'%s' must be a number, now, or a time such as 2024-02-29T12:00:00+01:00, not '%.*s'",
                              i == 0 ? start : end, SHUNT_STR_ARG(text));
        }
    }
    return span->first <= span->last ? SHUNT_OK : shunt_fail(err, SHUNT_ERR_INVALID, "'%s' is after '%s'", start, end);
}

/* Whether a list, such as "data, schema.database", names the operation or a group that it is in. */
static bool covers(shunt_str list, const char *operation)
{
    for (shunt_str group; list.len > 0 && shunt_str_split(&list, ',', &group);) {
        group = shunt_str_trim(group);
        if (shunt_str_is_nocase(group, "all") || (group.len > 0 && strncasecmp(operation, group.ptr, group.len) == 0 &&
                                                  (operation[group.len] == '.' || operation[group.len] == '\0'))) {
            return true;
        }
    }
    return false;
}

/* Without 'inclusion' a pipe takes rows, and the statements that create what they go into. */
const char *shunt_change_operation(shunt_change_kind kind)
{
    static const char *const operations[SHUNT_CHANGE_KINDS] = {
        [SHUNT_DELETE_DATA] = "data.delete",
        [SHUNT_DELETE_SERIES] = "schema.timeseries.ordinary.delete",
        [SHUNT_DELETE_DATABASE] = "schema.database.drop",
        [SHUNT_DEACTIVATE_TEMPLATE] = "schema.timeseries.template.deactivate",
        [SHUNT_SET_TTL] = "schema.ttl",
        [SHUNT_UNSET_TTL] = "schema.ttl",
        [SHUNT_ALTER_SERIES] = "schema.timeseries.ordinary.alter",
        [SHUNT_CREATE_TEMPLATE] = "schema.timeseries.template.create",
        [SHUNT_ALTER_TEMPLATE] = "schema.timeseries.template.alter",
        [SHUNT_DROP_TEMPLATE] = "schema.timeseries.template.drop",
        [SHUNT_SET_TEMPLATE] = "schema.timeseries.template.set",
        [SHUNT_UNSET_TEMPLATE] = "schema.timeseries.template.unset",
        [SHUNT_ACTIVATE_TEMPLATE] = "schema.timeseries.template.activate",
        [SHUNT_TABLE_DELETE_ROWS] = "data.delete",
        [SHUNT_TABLE_DELETE_DEVICES] = "data.delete",
        [SHUNT_TABLE_DROP_COLUMN] = "schema.table.alter",
        [SHUNT_TABLE_DROP] = "schema.table.drop",
        [SHUNT_TABLE_DROP_DATABASE] = "schema.database.drop",
        [SHUNT_TABLE_SET_TTL] = "schema.table.alter",
        [SHUNT_TABLE_SET_DATABASE_TTL] = "schema.database.alter",
        [SHUNT_TABLE_CREATE_DATABASE] = "schema.database.create",
        [SHUNT_TABLE_ALTER_DATABASE] = "schema.database.alter",
        [SHUNT_TABLE_CREATE] = "schema.table.create",
        [SHUNT_TABLE_ALTER] = "schema.table.alter",
        [SHUNT_TABLE_ADD_COLUMN] = "schema.table.alter",
        [SHUNT_TABLE_ALTER_COLUMN] = "schema.table.alter",
        [SHUNT_TABLE_COMMENT] = "schema.table.alter",
    };
    return operations[kind];
}

/* Without 'inclusion' a pipe takes rows, and the statements that create what they go into. */
static bool includes(const shunt_attributes *attributes, const char *operation)
{
    shunt_str inclusion = shunt_attributes_get(attributes, "inclusion");
    return (inclusion.ptr == NULL || covers(inclusion, operation)) &&
           !covers(shunt_attributes_get(attributes, "inclusion.exclusion"), operation);
}

/* IoTDB also has the groups "delete" and "schema.delete", which cut across the others. */
static bool covers_change(shunt_str list, shunt_change_kind kind)
{
    bool removes = kind <= SHUNT_DEACTIVATE_TEMPLATE || kind == SHUNT_DROP_TEMPLATE || kind == SHUNT_UNSET_TEMPLATE ||
                   shunt_change_deletes_of_table(kind);
    return covers(list, shunt_change_operation(kind)) ||
           (kind == SHUNT_DELETE_SERIES && covers(list, "schema.timeseries.ordinary.drop")) ||
           (removes && (covers(list, "delete") || (kind != SHUNT_DELETE_DATA && kind != SHUNT_TABLE_DELETE_ROWS &&
                                                   covers(list, "schema.delete"))));
}

/* What can erase data must be asked for. */
static unsigned read_changes(const shunt_pipe_source *source, const shunt_attributes *attributes)
{
    shunt_str inclusion = shunt_attributes_get(attributes, "inclusion");
    unsigned changes = 0;
    for (shunt_change_kind kind = 0; kind < SHUNT_CHANGE_KINDS; kind++) {
        bool included = inclusion.ptr != NULL ? covers_change(inclusion, kind) : !shunt_change_can_erase(kind);
        included = included && (shunt_change_is_of_table(kind) ? source->takes_tables : source->takes_tree);
        changes |= (unsigned)(included && !covers_change(shunt_attributes_get(attributes, "inclusion.exclusion"), kind))
                   << kind;
    }
    return changes;
}

static shunt_status vet_operations(const shunt_attributes *attributes, const char *key, shunt_error *err)
{
    static const char *const operations[] = {"data.insert",
                                             "data.delete",
                                             "schema.database.create",
                                             "schema.database.alter",
                                             "schema.database.drop",
                                             "schema.timeseries.ordinary.create",
                                             "schema.timeseries.ordinary.alter",
                                             "schema.timeseries.ordinary.drop",
                                             "schema.timeseries.ordinary.delete",
                                             "schema.timeseries.view.create",
                                             "schema.timeseries.view.alter",
                                             "schema.timeseries.view.drop",
                                             "schema.timeseries.template.create",
                                             "schema.timeseries.template.set",
                                             "schema.timeseries.template.unset",
                                             "schema.timeseries.template.alter",
                                             "schema.timeseries.template.drop",
                                             "schema.timeseries.template.activate",
                                             "schema.timeseries.template.deactivate",
                                             "schema.table.create",
                                             "schema.table.alter",
                                             "schema.table.drop",
                                             "schema.ttl",
                                             "auth.role.create",
                                             "auth.role.drop",
                                             "auth.role.grant",
                                             "auth.role.revoke",
                                             "auth.user.create",
                                             "auth.user.alter",
                                             "auth.user.drop",
                                             "auth.user.grant",
                                             "auth.user.revoke",
                                             "delete",
                                             "schema.delete",
                                             "auth.delete"};
    shunt_str list = shunt_attributes_get(attributes, key);
    for (shunt_str group; list.len > 0 && shunt_str_split(&list, ',', &group);) {
        bool is_known = shunt_str_trim(group).len == 0;
        for (size_t i = 0; i < SHUNT_COUNT(operations); i++) {
            is_known |= covers(group, operations[i]);
        }
        if (!is_known) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "'%s' cannot name '%.*s'; there are all, data, data.insert, schema, schema.database, "
                              "schema.timeseries and the like",
                              key, SHUNT_STR_ARG(group));
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_pipe_source_vet(const shunt_attributes *attributes, shunt_error *err)
{
    shunt_str user = shunt_attributes_get(attributes, "user|username");
    bool has_realtime = !shunt_str_is_nocase(shunt_attributes_get(attributes, "realtime.enable"), "false") &&
                        !shunt_is_one_of(shunt_attributes_get(attributes, "mode"), "snapshot|query") &&
                        !shunt_str_is_nocase(shunt_attributes_get(attributes, "mode.snapshot"), "true");
    if (!has_realtime && shunt_str_is_nocase(shunt_attributes_get(attributes, "history.enable"), "false")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "history and realtime are both off");
    }
    if (shunt_str_is_nocase(shunt_attributes_get(attributes, "forwarding-pipe-requests"), "false") ||
        shunt_str_is_nocase(shunt_attributes_get(attributes, "mode.double-living"), "true")) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED,
                          "'forwarding-pipe-requests'='false' and 'mode.double-living'='true' cannot be honoured: "
                          "shunt cannot tell which rows came from a pipe; keep them out with 'path.exclusion'");
    }
    if (user.ptr != NULL && !shunt_str_is(user, "root")) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED,
                          "the source's 'user' cannot be honoured: shunt has no privileges to read, so the pipe would "
                          "take more than that user may see; use 'path'");
    }
    return vet_operations(attributes, "inclusion", err) != SHUNT_OK
               ? err->status
               : vet_operations(attributes, "inclusion.exclusion", err);
}

static shunt_status read_periods(shunt_pipe_source *source, const shunt_attributes *attributes,
                                 const shunt_time_context *clock, shunt_error *err)
{
    shunt_str mode = shunt_attributes_get(attributes, "mode");
    if (mode.ptr != NULL && !shunt_is_one_of(mode, "live|subscribe|snapshot|query")) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'mode' must be live or snapshot, not '%s'", mode.ptr);
    }
    source->snapshot = shunt_is_one_of(mode, "snapshot|query");
    bool history = true, realtime = true;
    if (shunt_attributes_bool(attributes, "mode.snapshot", &source->snapshot, err) != SHUNT_OK ||
        shunt_attributes_bool(attributes, "history.enable", &history, err) != SHUNT_OK ||
        shunt_attributes_bool(attributes, "realtime.enable", &realtime, err) != SHUNT_OK ||
        read_times(attributes, "history.start-time", "history.end-time", clock, &source->history, err) != SHUNT_OK ||
        read_times(attributes, "start-time", "end-time", clock, &source->realtime, err) != SHUNT_OK) {
        return SHUNT_ERR_INVALID;
    }
    source->has_history = history;
    source->has_realtime = realtime && !source->snapshot;
    source->takes_databases = source->takes_tree && includes(attributes, "schema.database.create");
    source->takes_series = source->takes_tree && includes(attributes, "schema.timeseries.ordinary.create");
    bool takes_rows = includes(attributes, "data.insert");
    shunt_span both = {SHUNT_MAX(source->history.first, source->realtime.first),
                       SHUNT_MIN(source->history.last, source->realtime.last)};
    source->changes = read_changes(source, attributes);
    source->change_times[0] = source->realtime;
    source->change_times[1] = both;
    source->history = takes_rows && source->has_history ? both : SHUNT_NO_TIME;
    source->realtime = takes_rows && source->has_realtime ? source->realtime : SHUNT_NO_TIME;
    return SHUNT_OK;
}

shunt_status shunt_pipe_source_init(shunt_pipe_source *source, const shunt_attributes *attributes,
                                    const shunt_time_context *clock, shunt_buf *notes, shunt_error *err)
{
    *source = (shunt_pipe_source){0};
    shunt_str plugin = shunt_attributes_get(attributes, "source");
    if (plugin.ptr != NULL && !shunt_is_one_of(plugin, "iotdb-source|iotdb-extractor")) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "the source '%s' is not supported; there is only iotdb-source",
                          plugin.ptr);
    }
    if (shunt_attributes_check(attributes, SHUNT_SOURCE, &keys, notes, err) != SHUNT_OK ||
        shunt_pattern_new(&source->pattern, err) != SHUNT_OK || read_models(source, attributes, err) != SHUNT_OK) {
        return SHUNT_ERR_INVALID;
    }
    return read_periods(source, attributes, clock, err);
}

void shunt_pipe_source_fini(shunt_pipe_source *source)
{
    shunt_pattern_free(source->pattern);
    source->pattern = NULL;
}
