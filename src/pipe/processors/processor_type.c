#include "pipe/processors/processor_type.h"

void shunt_processor_pass(shunt_processor *processor, shunt_entry entry)
{
    entry.device = shunt_rewrite_path(&processor->rewrite, entry.device, &processor->output.arena);
    processor->output_bytes += entry.device.len;
    processor->output_failed |= entry.device.ptr == NULL || !shunt_insert_add(&processor->output, &entry);
}

void shunt_processor_emit(shunt_processor *processor, shunt_entry row)
{
    row.values = shunt_arena_copy(&processor->output.arena, row.values);
    processor->output_bytes += row.values.len;
    processor->output_failed |= row.values.ptr == NULL;
    shunt_processor_pass(processor, row);
}

shunt_status shunt_processor_read_seconds(const shunt_attributes *attributes, const char *key,
                                          const shunt_time_context *clock, int64_t *out, shunt_error *err)
{
    if (shunt_attributes_int(attributes, key, 1, SHUNT_MAX_PROCESSOR_SECONDS, out, err) != SHUNT_OK) {
        return err->status;
    }
    *out *= 1000000000 / shunt_precision_ns(clock->precision);
    return SHUNT_OK;
}
