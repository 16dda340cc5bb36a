/* Choosing a processor, walking an insert's points through it, and the path-prefix rewrite that all of them offer. */
#include <inttypes.h>
#include <stdlib.h>

#include "pipe/model/path.h"
#include "pipe/processors/processor_type.h"

enum { STATE_VERSION = 1, DEFAULT_MEMORY = 16 << 20, LEAST_MEMORY = 4096 };
enum { PIECE_ENTRIES = 4096, PIECE_BYTES = 1 << 20 };

static const shunt_processor_type do_nothing = {
    .name = "do-nothing-processor", .keys = {.honoured = SHUNT_PREFIX_KEYS}, .size = sizeof(shunt_processor)};

/* The first is the default. */
static const shunt_processor_type *const types[] = {&do_nothing, &shunt_tumbling_sampler, &shunt_change_sampler,
                                                    &shunt_door_sampler, &shunt_aggregator};

static const shunt_processor_type *find_type(shunt_str name, shunt_error *err)
{
    for (size_t i = 0; i < SHUNT_COUNT(types); i++) {
        if (name.ptr == NULL || shunt_str_is_nocase(name, types[i]->name)) {
            return types[i];
        }
    }
    shunt_buf known = {0};
    for (size_t i = 0; i < SHUNT_COUNT(types); i++) {
        shunt_buf_printf(&known, "%s%s", i > 0 ? ", " : "", types[i]->name);
    }
    shunt_error_set(err, SHUNT_ERR_UNSUPPORTED, "the processor '%.*s' is not supported; there are %s",
                    SHUNT_STR_ARG(name), shunt_buf_str(&known).ptr);
    shunt_buf_fini(&known);
    return NULL;
}

shunt_status shunt_processor_read_path(shunt_processor *processor, const shunt_attributes *attributes, const char *key,
                                       shunt_str *out, shunt_error *err)
{
    shunt_str path = shunt_attributes_get(attributes, key);
    *out = path;
    if (path.ptr == NULL) {
        return SHUNT_OK;
    }
    if (shunt_path_device(&path, &processor->settings, err) != SHUNT_CODE_OK) {
        shunt_error_wrap(err, "'%s'", key);
        return SHUNT_ERR_INVALID;
    }
    *out = shunt_arena_copy(&processor->settings, path);
    return out->ptr != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

shunt_status shunt_processor_read_seconds(const shunt_attributes *attributes, const char *key,
                                          const shunt_time_context *clock, int64_t *out, shunt_error *err)
{
    shunt_status status = shunt_attributes_int(attributes, key, 1, INT32_MAX, out, err);
    if (status == SHUNT_OK) {
        *out *= 1000000000 / shunt_precision_ns(clock->precision);
    }
    return status;
}

static shunt_status read_prefixes(shunt_processor *p, const shunt_attributes *attributes, shunt_error *err)
{
    shunt_str from = shunt_attributes_get(attributes, "path-prefix.from");
    shunt_status status = shunt_processor_read_path(p, attributes, "path-prefix.to", &p->prefix_to, err);
    if (status == SHUNT_OK && from.ptr != NULL && p->prefix_to.ptr == NULL) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'path-prefix.from' needs 'path-prefix.to'");
    }
    p->prefix_from = SHUNT_STR("root");
    if (status != SHUNT_OK || from.ptr == NULL || shunt_str_is(from, "root")) {
        return status;
    }
    return shunt_processor_read_path(p, attributes, "path-prefix.from", &p->prefix_from, err);
}

shunt_status shunt_processor_new(const shunt_attributes *attributes, const shunt_time_context *clock, shunt_buf *notes,
                                 shunt_processor **out, shunt_error *err)
{
    const shunt_processor_type *type = find_type(shunt_attributes_get(attributes, "processor"), err);
    if (type == NULL) {
        return SHUNT_ERR_UNSUPPORTED;
    }
    shunt_processor *p = calloc(1, type->size);
    if (p == NULL) {
        return shunt_fail_memory(err);
    }
    *p = (shunt_processor){.type = type,
                           .memory_limit = DEFAULT_MEMORY,
                           .idle_ms = -1,
                           .table = {.record_bytes = type->record_bytes},
                           .floor = INT64_MIN};
    shunt_status status = shunt_attributes_check(attributes, SHUNT_PROCESSOR, &type->keys, notes, err);
    if (status == SHUNT_OK) {
        status = shunt_attributes_int(attributes, "down-sampling.memory-limit-in-bytes|memory-limit-in-bytes",
                                      LEAST_MEMORY, INT32_MAX, &p->memory_limit, err);
    }
    status = status == SHUNT_OK ? read_prefixes(p, attributes, err) : status;
    status = status == SHUNT_OK && type->init != NULL ? type->init(p, attributes, clock, err) : status;
    if (status != SHUNT_OK) {
        shunt_processor_free(p);
        return status;
    }
    *out = p;
    return SHUNT_OK;
}

void shunt_processor_free(shunt_processor *processor)
{
    if (processor == NULL) {
        return;
    }
    shunt_arena_fini(&processor->settings);
    shunt_series_clear(&processor->table);
    shunt_insert_fini(&processor->output);
    shunt_rows_fini(&processor->rows);
    free(processor->columns);
    shunt_buf_fini(&processor->path);
    shunt_buf_fini(&processor->values);
    shunt_buf_fini(&processor->scratch);
    free(processor);
}

static bool is_renamed(const shunt_processor *p, shunt_str path)
{
    shunt_str from = p->prefix_from;
    return p->prefix_to.ptr != NULL && path.len >= from.len && memcmp(path.ptr, from.ptr, from.len) == 0 &&
           (path.len == from.len || path.ptr[from.len] == '.');
}

/* A copy of the path as it is to be sent; its `ptr` is NULL if memory ran out. */
static shunt_str final_path(const shunt_processor *p, shunt_str path, shunt_arena *arena)
{
    if (!is_renamed(p, path)) {
        return shunt_arena_copy(arena, path);
    }
    size_t rest = path.len - p->prefix_from.len;
    char *made = shunt_arena_alloc(arena, p->prefix_to.len + rest, 1);
    if (made != NULL) {
        memcpy(mempcpy(made, p->prefix_to.ptr, p->prefix_to.len), path.ptr + p->prefix_from.len, rest);
    }
    return (shunt_str){made, p->prefix_to.len + rest};
}

/* Borrows all but the device. */
static void pass(shunt_processor *p, shunt_entry entry)
{
    entry.device = final_path(p, entry.device, &p->output.arena);
    p->output_bytes += entry.device.len;
    p->output_failed |= entry.device.ptr == NULL || !shunt_insert_add(&p->output, &entry);
}

void shunt_processor_emit(shunt_processor *processor, shunt_entry row)
{
    row.values = shunt_arena_copy(&processor->output.arena, row.values);
    processor->output_bytes += row.values.len;
    processor->output_failed |= row.values.ptr == NULL;
    pass(processor, row);
}

static void forget_output(shunt_processor *p)
{
    shunt_insert_reset(&p->output);
    shunt_buf_clear(&p->path);
    shunt_buf_clear(&p->values);
    shunt_buf_clear(&p->scratch);
    p->output_bytes = 0;
    p->output_failed = false;
}

static shunt_status hand_over(shunt_processor *p, shunt_outlet outlet, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    if (p->output_failed || p->path.failed || p->values.failed || p->scratch.failed) {
        status = shunt_fail_memory(err);
    } else if (p->output.count > 0) {
        status = outlet.write(outlet.context, &p->output, err);
    }
    forget_output(p);
    return status;
}

static shunt_status hand_over_if_full(shunt_processor *p, shunt_outlet outlet, shunt_error *err)
{
    return p->output.count >= PIECE_ENTRIES || p->output_bytes >= PIECE_BYTES ? hand_over(p, outlet, err) : SHUNT_OK;
}

static shunt_series *series_of(shunt_processor *p, size_t column)
{
    if (p->columns[column] == NULL) {
        shunt_str device = p->rows.entry->device, name = p->rows.cells[column].name;
        p->path.len = 0;
        shunt_buf_put(&p->path, device.ptr, device.len);
        shunt_buf_u8(&p->path, '.');
        shunt_buf_put(&p->path, name.ptr, name.len);
        p->columns[column] = p->path.failed ? NULL : shunt_series_use(&p->table, shunt_buf_str(&p->path));
    }
    return p->columns[column];
}

static void emit_current_row(shunt_processor *p)
{
    const shunt_entry *entry = p->rows.entry;
    shunt_entry row = {
        .device = entry->device, .names = entry->names, .time = p->rows.time, .rows = 1, .aligned = entry->aligned};
    p->values.len = 0;
    for (size_t i = 0; i < p->rows.count; i++) {
        shunt_value value = p->rows.cells[i].value;
        row.points += value.type != SHUNT_TYPE_NULL;
        row.form = value.type >= SHUNT_TYPE_NULL ? SHUNT_FORM_LOOSE_ROW : row.form;
        shunt_value_write(&p->values, value);
    }
    row.values = shunt_buf_str(&p->values);
    shunt_processor_emit(p, row);
}

/* False if memory ran out. */
static bool take_row(shunt_processor *p)
{
    shunt_point point = {.time = p->rows.time};
    for (size_t i = 0; i < p->rows.count; i++) {
        shunt_value *cell = &p->rows.cells[i].value;
        point.value = cell->type == SHUNT_TYPE_UNTYPED ? shunt_value_infer(cell->bytes, &p->scratch) : *cell;
        bool kept = false;
        if (point.value.type != SHUNT_TYPE_NULL) {
            shunt_series *series = series_of(p, i);
            if (series == NULL) {
                return false;
            }
            kept = p->type->take(p, series, &point);
        }
        point.row_kept |= kept;
        cell->type = kept || p->type->whole_rows ? cell->type : SHUNT_TYPE_NULL;
    }
    if (point.row_kept) {
        emit_current_row(p);
    }
    return true;
}

/* The series in `columns` stay, since none is forgotten in the middle of an entry. */
static shunt_status take_entry(shunt_processor *p, const shunt_entry *entry, bool same_series, shunt_outlet outlet,
                               shunt_error *err)
{
    if (!shunt_rows_open(&p->rows, entry) || !SHUNT_RESERVE(p->columns, p->column_capacity, p->rows.count + 1)) {
        return shunt_fail_memory(err);
    }
    if (!same_series) {
        memset(p->columns, 0, p->rows.count * sizeof *p->columns);
    }
    shunt_status status = SHUNT_OK;
    while (status == SHUNT_OK && shunt_rows_next(&p->rows)) {
        status = take_row(p) ? hand_over_if_full(p, outlet, err) : shunt_fail_memory(err);
    }
    return status;
}

static bool is_over_limit(const shunt_processor *p)
{
    return p->table.bytes > (size_t)p->memory_limit;
}

static shunt_status make_room(shunt_processor *p, shunt_outlet outlet, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    while (status == SHUNT_OK && is_over_limit(p)) {
        if (p->type->release != NULL) {
            if (!p->type->retire(p, p->table.oldest)) {
                return shunt_fail(err, SHUNT_ERR_TOO_BIG,
                                  "the open windows of %zu series need more than 'memory-limit-in-bytes' (%" PRId64
                                  "); raise it with ALTER PIPE ... MODIFY PROCESSOR",
                                  p->table.by_path.count, p->memory_limit);
            }
            p->type->release(p, p->table.oldest);
        }
        shunt_series_remove(&p->table, p->table.oldest);
        status = hand_over_if_full(p, outlet, err);
    }
    return status;
}

static shunt_status take_insert(shunt_processor *p, const shunt_insert *insert, shunt_outlet outlet, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    const shunt_entry *looked_up = NULL;
    for (size_t i = 0; i < insert->count && status == SHUNT_OK; i++) {
        const shunt_entry *entry = &insert->entries[i];
        bool same_series = looked_up != NULL && shunt_names_same(entry->names, looked_up->names) &&
                           shunt_str_equal(entry->device, looked_up->device);
        status = take_entry(p, entry, same_series, outlet, err);
        looked_up = is_over_limit(p) ? NULL : entry;
        status = status == SHUNT_OK ? make_room(p, outlet, err) : status;
        p->drained = false;
    }
    return status;
}

shunt_status shunt_processor_run(shunt_processor *processor, const shunt_insert *insert, shunt_outlet outlet,
                                 uint64_t *skipped, shunt_error *err)
{
    if (processor->type->take == NULL && processor->prefix_to.ptr == NULL) {
        return insert->count > 0 ? outlet.write(outlet.context, insert, err) : SHUNT_OK;
    }
    shunt_status status = SHUNT_OK;
    processor->skipped = 0;
    if (processor->type->take != NULL) {
        status = take_insert(processor, insert, outlet, err);
    } else {
        for (size_t i = 0; i < insert->count && status == SHUNT_OK; i++) {
            pass(processor, insert->entries[i]);
            status = hand_over_if_full(processor, outlet, err);
        }
    }
    status = status == SHUNT_OK ? hand_over(processor, outlet, err) : status;
    *skipped += status == SHUNT_OK ? processor->skipped : 0;
    return status;
}

shunt_status shunt_processor_adapt(shunt_processor *processor, shunt_creation *creation, shunt_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < creation->count && !processor->type->own_series; i++) {
        shunt_schema_item item = creation->items[i];
        if (is_renamed(processor, item.path)) {
            /* Where the databases lie below the new prefix is the target's affair. */
            if (creation->kind == SHUNT_SCHEMA_DATABASE) {
                continue;
            }
            item.path = final_path(processor, item.path, &creation->arena);
            if (item.path.ptr == NULL) {
                return shunt_fail_memory(err);
            }
        }
        creation->items[kept++] = item;
    }
    creation->count = kept;
    return SHUNT_OK;
}

shunt_status shunt_processor_drain(shunt_processor *processor, shunt_outlet outlet, shunt_error *err)
{
    if (processor->type->release == NULL) {
        return SHUNT_OK;
    }
    shunt_status status = SHUNT_OK;
    for (shunt_series *series = processor->table.oldest; series != NULL && status == SHUNT_OK; series = series->newer) {
        processor->type->release(processor, series);
        status = hand_over_if_full(processor, outlet, err);
    }
    processor->drained = true;
    return status == SHUNT_OK ? hand_over(processor, outlet, err) : status;
}

int64_t shunt_processor_idle_ms(const shunt_processor *processor)
{
    return processor->drained || processor->table.oldest == NULL ? -1 : processor->idle_ms;
}

size_t shunt_processor_state_bytes(const shunt_processor *processor)
{
    return processor->type->take != NULL ? SHUNT_MAX(processor->table.bytes, 1) : 0;
}

void shunt_processor_save(const shunt_processor *processor, shunt_buf *out)
{
    if (processor->type->take != NULL) {
        shunt_buf_u8(out, STATE_VERSION);
        shunt_buf_sized(out, shunt_str_of(processor->type->name));
        shunt_buf_be64(out, (uint64_t)processor->floor);
        shunt_series_save(&processor->table, out);
    }
}

shunt_status shunt_processor_load(shunt_processor *processor, shunt_str saved, shunt_error *err)
{
    forget_output(processor);
    shunt_series_clear(&processor->table);
    processor->floor = INT64_MIN;
    processor->drained = false;
    if (saved.len == 0) {
        return SHUNT_OK;
    }
    shunt_reader in = shunt_reader_over(saved);
    int version = shunt_reader_u8(&in);
    if (version != STATE_VERSION) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED, "the processor's saved state has version %d; this shunt reads %d",
                          version, STATE_VERSION);
    }
    if (!shunt_str_is(shunt_reader_sized(&in), processor->type->name) && !in.failed) {
        return SHUNT_OK;
    }
    processor->floor = (int64_t)shunt_reader_be64(&in);
    shunt_status status = shunt_series_load(&processor->table, &in, err);
    if (status != SHUNT_OK) {
        shunt_series_clear(&processor->table);
        processor->floor = INT64_MIN;
    }
    return status;
}
