/* Choosing a processor, walking an insert's points through it, and keeping its state within its memory limit. */
#include "pipe/processors/processor.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "pipe/processors/processor_type.h"

enum { STATE_VERSION = 2, DEFAULT_MEMORY = 16 << 20, LEAST_MEMORY = 4096 };
enum { PIECE_ENTRIES = 4096, PIECE_BYTES = 1 << 20, NEWCOMER_ODDS = 64 };

static const shunt_processor_type do_nothing = {
    .name = "do-nothing-processor", .keys = {.honoured = SHUNT_REWRITE_KEYS}, .size = sizeof(shunt_processor)};

static shunt_status rename_init(shunt_processor *p, const shunt_attributes *attributes, const shunt_time_context *clock,
                                shunt_error *err)
{
    (void)attributes;
    (void)clock;
    return p->rewrite.site.database.ptr != NULL
               ? SHUNT_OK
               : shunt_fail(err, SHUNT_ERR_INVALID, "%s needs 'new-db-name'", p->type->name);
}

/* IoTDB's name for what every processor here can do. */
static const shunt_processor_type rename_database = {.name = "rename-database-processor",
                                                     .keys = {.honoured = SHUNT_REWRITE_KEYS},
                                                     .size = sizeof(shunt_processor),
                                                     .init = rename_init};

/* The first is the default. */
static const shunt_processor_type *const types[] = {&do_nothing,         &shunt_tumbling_sampler, &shunt_change_sampler,
                                                    &shunt_door_sampler, &shunt_aggregator,       &rename_database};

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

static shunt_status configure(shunt_processor *p, const shunt_attributes *attributes, const shunt_time_context *clock,
                              shunt_buf *notes, shunt_error *err)
{
    int64_t given = 0;
    if (shunt_attributes_check(attributes, SHUNT_PROCESSOR, &p->type->keys, notes, err) != SHUNT_OK ||
        shunt_attributes_int(attributes, "down-sampling.memory-limit-in-bytes|memory-limit-in-bytes", LEAST_MEMORY,
                             SHUNT_MAX_PROCESSOR_BYTES, &given, err) != SHUNT_OK ||
        shunt_rewrite_read(&p->rewrite, attributes, &p->settings, err) != SHUNT_OK) {
        return SHUNT_ERR_INVALID;
    }
    p->memory_limit = given > 0 ? given : p->memory_limit;
    p->open_limit = given > 0 ? given : SHUNT_DEFAULT_OPEN_WINDOW_BYTES;
    return p->type->init != NULL ? p->type->init(p, attributes, clock, err) : SHUNT_OK;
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
                           .memory_limit = type->release != NULL ? 2 * DEFAULT_MEMORY : DEFAULT_MEMORY,
                           .idle_ms = -1,
                           .quiet_ms = -1,
                           .table = {.record_bytes = type->record_bytes},
                           .floor = INT64_MIN};
    shunt_status status = configure(p, attributes, clock, notes, err);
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
    shunt_entry row = {.device = entry->device,
                       .names = entry->names,
                       .labels = entry->labels,
                       .time = p->rows.time,
                       .rows = 1,
                       .aligned = entry->aligned};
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

/* Series report in turn, so a sampler that forgot the one unused for longest would always forget the next to report. It
 * forgets the latest instead, and only now and then the oldest, so that series which have ended make way. */
static shunt_series *least_useful(const shunt_processor *p)
{
    shunt_str path = p->table.newest->path;
    return XXH3_64bits_withSeed(path.ptr, path.len, (uint64_t)p->rows.time) % NEWCOMER_ODDS == 0 ? p->table.oldest
                                                                                                 : p->table.newest;
}

static shunt_status make_room(shunt_processor *p, shunt_outlet outlet, shunt_error *err)
{
    shunt_status status = SHUNT_OK;
    while (status == SHUNT_OK && is_over_limit(p)) {
        assert(p->table.oldest != NULL);
        if (p->type->release != NULL) {
            if (!p->type->retire(p, p->table.oldest)) {
                return p->table.bytes <= (size_t)p->open_limit
                           ? SHUNT_OK
                           : shunt_fail(
                                 err, SHUNT_ERR_TOO_BIG,
                                 "the open windows of %zu series need more than 'memory-limit-in-bytes' (%" PRId64
                                 "); raise it with ALTER PIPE ... MODIFY PROCESSOR",
                                 p->table.by_path.count, p->open_limit);
            }
            p->type->release(p, p->table.oldest);
        }
        p->evictions += p->type->release == NULL;
        shunt_series_remove(&p->table, p->type->release != NULL ? p->table.oldest : least_useful(p));
        status = hand_over_if_full(p, outlet, err);
    }
    return status;
}

static shunt_status take_insert(shunt_processor *p, const shunt_insert *insert, shunt_outlet outlet, shunt_error *err)
{
    const shunt_entry *looked_up = NULL;
    for (size_t i = 0; i < insert->count; i++) {
        const shunt_entry *entry = &insert->entries[i];
        bool same_series = looked_up != NULL && shunt_names_same(entry->names, looked_up->names) &&
                           shunt_str_equal(entry->device, looked_up->device);
        shunt_status status = take_entry(p, entry, same_series, outlet, err);
        if (status != SHUNT_OK) {
            return status;
        }
        looked_up = is_over_limit(p) ? NULL : entry;
        p->drained = p->quieted = false;
        status = make_room(p, outlet, err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    return hand_over(p, outlet, err);
}

static shunt_status pass_insert(shunt_processor *p, const shunt_insert *insert, shunt_outlet outlet, shunt_error *err)
{
    for (size_t i = 0; i < insert->count; i++) {
        shunt_processor_pass(p, insert->entries[i]);
        shunt_status status = hand_over_if_full(p, outlet, err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    return hand_over(p, outlet, err);
}

shunt_status shunt_processor_run(shunt_processor *processor, const shunt_insert *insert, shunt_outlet outlet,
                                 uint64_t *skipped, shunt_error *err)
{
    const shunt_rewrite *rewrite = &processor->rewrite;
    if (processor->type->take == NULL && rewrite->to.ptr == NULL && rewrite->site.database.ptr == NULL &&
        rewrite->site.tag.ptr == NULL) {
        return insert->count > 0 ? outlet.write(outlet.context, insert, err) : SHUNT_OK;
    }
    processor->skipped = 0;
    shunt_status status = (processor->type->take != NULL ? take_insert : pass_insert)(processor, insert, outlet, err);
    if (status == SHUNT_OK) {
        *skipped += processor->skipped;
    }
    return status;
}

shunt_status shunt_processor_adapt(shunt_processor *processor, shunt_creation *creation, shunt_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < creation->count && !processor->type->own_series; i++) {
        shunt_schema_item item = creation->items[i];
        if (shunt_rewrite_changes(&processor->rewrite, item.path)) {
            /* Where the databases lie below the new prefix is the target's affair. */
            if (creation->kind == SHUNT_SCHEMA_DATABASE) {
                continue;
            }
            item.path = shunt_rewrite_path(&processor->rewrite, item.path, &creation->arena);
            if (item.path.ptr == NULL) {
                return shunt_fail_memory(err);
            }
        }
        creation->items[kept++] = item;
    }
    creation->count = kept;
    return SHUNT_OK;
}

bool shunt_processor_has_own_series(const shunt_processor *processor)
{
    return processor->type->own_series;
}

shunt_status shunt_processor_drain(shunt_processor *processor, shunt_outlet outlet, shunt_error *err)
{
    if (processor->type->release == NULL) {
        return SHUNT_OK;
    }
    for (shunt_series *series = processor->table.oldest; series != NULL; series = series->newer) {
        processor->type->release(processor, series);
        shunt_status status = hand_over_if_full(processor, outlet, err);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    processor->drained = true;
    return hand_over(processor, outlet, err);
}

int64_t shunt_processor_idle_ms(const shunt_processor *processor)
{
    return processor->drained || processor->table.oldest == NULL ? -1 : processor->idle_ms;
}

shunt_status shunt_processor_release_quiet(shunt_processor *processor, shunt_outlet outlet, shunt_error *err)
{
    processor->quieted = true;
    for (shunt_series *series = processor->table.oldest; series != NULL && processor->type->tick != NULL;
         series = series->newer) {
        processor->quieted &= !processor->type->tick(processor, series);
        if (hand_over_if_full(processor, outlet, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return hand_over(processor, outlet, err);
}

int64_t shunt_processor_quiet_ms(const shunt_processor *processor)
{
    return processor->quieted || processor->table.oldest == NULL ? -1 : processor->quiet_ms;
}

void shunt_processor_doubt(shunt_processor *processor)
{
    processor->quieted = false;
    for (shunt_series *series = processor->table.oldest; series != NULL && processor->type->doubt != NULL;
         series = series->newer) {
        processor->type->doubt(series);
    }
}

uint64_t shunt_processor_take_evictions(shunt_processor *processor)
{
    uint64_t evictions = processor->evictions;
    processor->evictions = 0;
    return evictions;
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
    processor->drained = processor->quieted = false;
    if (saved.len == 0) {
        return SHUNT_OK;
    }
    shunt_reader in = shunt_reader_over(saved);
    int version = shunt_reader_u8(&in);
    if (version == 0 || version > STATE_VERSION) {
        return shunt_fail(err, SHUNT_ERR_UNSUPPORTED,
                          "the processor's saved state has version %d; this shunt reads up to %d", version,
                          STATE_VERSION);
    }
    if (!shunt_str_is(shunt_reader_sized(&in), processor->type->name) && !in.failed) {
        return SHUNT_OK;
    }
    processor->floor = (int64_t)shunt_reader_be64(&in);
    const shunt_processor_type *type = processor->type;
    shunt_status status = shunt_series_load(
        &processor->table, version == 1 && type->first_record_bytes > 0 ? type->first_record_bytes : type->record_bytes,
        &in, err);
    if (status != SHUNT_OK) {
        shunt_series_clear(&processor->table);
        processor->floor = INT64_MIN;
    }
    return status;
}
