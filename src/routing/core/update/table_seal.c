/* Making the shunt_table that a snapshot shows. It copies the roots of the table's structures, not their contents. */
#include "routing/core/update/table.h"

#include "routing/core/table_name.h"

enum { HOUR_MS = 3600 * 1000, DAY_MS = 24 * HOUR_MS };

/* The sealed table's strings are gathered first, each with its NUL, and then copied behind it. */
typedef struct texts {
    shunt_buf bytes;
    size_t stale_path, stale_cause, boundary_value, boundary_fault; /* offsets plus one, or 0 */
} texts;

SHUNT_PRINTF(2, 3) static size_t add_text(texts *all, const char *format, ...)
{
    size_t at = all->bytes.len + 1;
    va_list arguments;
    va_start(arguments, format);
    shunt_buf_vprintf(&all->bytes, format, arguments);
    va_end(arguments);
    shunt_buf_putc(&all->bytes, '\0');
    return at;
}

static shunt_str raw_name(const shunt_table_draft *table)
{
    return (shunt_str){table->name, strlen(table->name) - strlen(shunt_side_suffix(table->side))};
}

static void describe_fault(const shunt_table_draft *table, const shunt_fault *schema_fault, texts *all)
{
    const shunt_fault *fault = shunt_faults_first(&table->faults);
    fault = fault != NULL ? fault : schema_fault;
    if (fault != NULL) {
        all->stale_path = add_text(all, "%s", fault->path);
        all->stale_cause = add_text(all, "%s", fault->cause);
    } else if (shunt_table_awaits_instance_partitions(table)) {
        shunt_str raw = raw_name(table);
        all->stale_path = add_text(all, "PROPERTYSTORE/INSTANCE_PARTITIONS/%.*s_%s", (int)raw.len, raw.ptr,
                                   table->side == SHUNT_OFFLINE ? "OFFLINE" : "CONSUMING");
        all->stale_cause = add_text(all, "it does not exist, and the multiStageReplicaGroup selector needs it");
    }
}

static const shunt_time_format *find_time_format(const shunt_table *sealed, texts *all)
{
    shunt_str name = sealed->config->time_column;
    if (name.ptr == NULL || sealed->schema == NULL) {
        all->boundary_fault = add_text(all, name.ptr == NULL ? "its config names no time column" : "it has no schema");
        return NULL;
    }
    const shunt_schema_column *column = shunt_schema_find(sealed->schema, name, false);
    if (column == NULL || column->time == NULL) {
        const char *cause = column != NULL && column->time_fault != NULL ? column->time_fault : "none is in the schema";
        all->boundary_fault = add_text(all, "no time spec for '%.*s': %s", SHUNT_STR_ARG(name), cause);
        return NULL;
    }
    return column->time;
}

/* The newest push may be only partly there, so the boundary stays one push interval behind the greatest end time. */
static void find_boundary(const shunt_draft *draft, const shunt_table_draft *table, shunt_table *sealed, texts *all)
{
    const shunt_time_format *format = find_time_format(sealed, all);
    if (format == NULL) {
        return;
    }
    shunt_boundary *boundary = &sealed->boundary;
    boundary->max_end_ms = table->derived.max_end_ms;
    boundary->interval_ms = sealed->config->hourly_push && format->unit != SHUNT_DAYS ? HOUR_MS : DAY_MS;
    boundary->is_fixed = table->switches.boundary_ms > 0;
    int64_t ms = boundary->is_fixed ? table->switches.boundary_ms : boundary->max_end_ms - boundary->interval_ms;
    if (ms <= 0) {
        return;
    }
    size_t at = all->bytes.len;
    shunt_time_to_text(format, draft->settings.zone, ms, &all->bytes);
    shunt_str text = shunt_buf_str(&all->bytes);
    if (shunt_time_to_ms(format, draft->settings.zone, (shunt_str){text.ptr + at, text.len - at}, &boundary->value_ms,
                         NULL) != SHUNT_OK) {
        boundary->value_ms = ms;
    }
    shunt_buf_putc(&all->bytes, '\0');
    all->boundary_value = at + 1;
}

static void describe_routing(const shunt_table_draft *table, shunt_table *sealed)
{
    const shunt_derived *derived = &table->derived;
    sealed->disabled = table->switches.disabled;
    sealed->paused = table->switches.paused;
    sealed->open = derived->open;
    sealed->names = table->segments.names.names;
    sealed->segments = table->segments.rows;
    sealed->instance_partitions = shunt_shared_config_value(table->instance_partitions);
    sealed->sizes = table->sizes;
    sealed->replacements = shunt_shared_config_value(table->replacements);
    sealed->ideal_state_bytes = table->ideal_state_bytes;
    sealed->by_time = derived->by_time;
    sealed->by_name = derived->by_name;
    sealed->has_partition_metadata = derived->has_coverages;
    sealed->coverages = derived->coverages.coverages;
    sealed->partition_version = derived->coverages.partition_version;
    sealed->replicated_version = derived->coverages.replicated_version;
}

static const char *text_at(const char *copied, size_t offset)
{
    return offset != 0 ? copied + offset - 1 : NULL;
}

static void forget_routes(void *sealed)
{
    shunt_memo_fini(&((shunt_table *)sealed)->routes);
}

/* One block: the table, its views, its partition indexes, their schemes, and the strings. */
static const shunt_table *pack(shunt_store *store, const shunt_derived *derived, shunt_table head, const texts *all)
{
    size_t scheme_count = 0;
    for (size_t i = 0; i < derived->index_count; i++) {
        scheme_count += derived->indexes[i].scheme_count;
    }
    shunt_table *sealed = shunt_store_alloc_owner(store,
                                                  sizeof head + derived->view_count * sizeof(shunt_view) +
                                                      derived->index_count * sizeof(shunt_partition_index) +
                                                      scheme_count * sizeof(shunt_partition_scheme) + all->bytes.len,
                                                  forget_routes);
    if (sealed == NULL) {
        return NULL;
    }
    shunt_view *views = (shunt_view *)(sealed + 1);
    shunt_partition_index *indexes = (shunt_partition_index *)(views + derived->view_count);
    shunt_partition_scheme *schemes = (shunt_partition_scheme *)(indexes + derived->index_count);
    for (size_t i = 0; i < derived->view_count; i++) {
        views[i] = derived->views[i].placements.view;
    }
    for (size_t i = 0; i < derived->index_count; i++) {
        indexes[i] = derived->indexes[i];
        indexes[i].schemes = schemes;
        for (size_t j = 0; j < indexes[i].scheme_count; j++) {
            *schemes++ = derived->indexes[i].schemes[j];
        }
    }
    const char *copied = all->bytes.len > 0 ? memcpy(schemes, all->bytes.data, all->bytes.len) : NULL;
    head.finalizer = forget_routes;
    head.routes.room = derived->view_count > 0 ? (size_t)views[0].segments * SHUNT_SHARED_BYTES_PER_SEGMENT : 0;
    head.views = views;
    head.partition_indexes = indexes;
    head.stale_path = text_at(copied, all->stale_path);
    head.stale_cause = text_at(copied, all->stale_cause);
    head.boundary.value = text_at(copied, all->boundary_value);
    head.boundary.fault = text_at(copied, all->boundary_fault);
    *sealed = head;
    return sealed;
}

const shunt_table *shunt_table_seal(shunt_draft *draft, shunt_table_draft *table, const shunt_schema *schema,
                                    const shunt_fault *schema_fault)
{
    shunt_table head = {
        .name = table->name,
        .side = table->side,
        .raw_name_hash = shunt_str_hash_java(raw_name(table)),
        .version = table->version,
        .configured = table->staged_config != NULL || table->faults.of_kind[SHUNT_ZNODE_TABLE_CONFIG] != NULL,
        .config = shunt_shared_config_value(table->config),
        .schema = schema,
    };
    texts all = {0};
    describe_fault(table, schema_fault, &all);
    if (head.config != NULL) {
        describe_routing(table, &head);
    }
    if (head.config != NULL && table->has_boundary) {
        find_boundary(draft, table, &head, &all);
    }
    const shunt_table *sealed = all.bytes.failed ? NULL : pack(&draft->store, &table->derived, head, &all);
    shunt_buf_fini(&all.bytes);
    return sealed;
}
