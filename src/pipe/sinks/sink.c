#include "pipe/sinks/sink.h"

#include <math.h>
#include <stdlib.h>

enum { DEFAULT_DELAY_MS = 20, DEFAULT_BATCH_BYTES = 1 << 20 };

static const shunt_sink_type do_nothing_sink = {.names = "do-nothing-sink|do-nothing-connector",
                                                .keys = {.honoured = SHUNT_BATCH_KEYS},
                                                .size = sizeof(shunt_sink)};

/* The first is the default. */
static const shunt_sink_type *const types[] = {&shunt_iotdb_sink, &shunt_kafka_sink, &shunt_file_sink,
                                               &do_nothing_sink};

static const shunt_sink_type *find_type(shunt_str name, shunt_error *err)
{
    for (size_t i = 0; i < SHUNT_COUNT(types); i++) {
        if (name.ptr == NULL || shunt_is_one_of(name, types[i]->names)) {
            return types[i];
        }
    }
    shunt_buf known = {0};
    for (size_t i = 0; i < SHUNT_COUNT(types); i++) {
        shunt_buf_printf(&known, "%s%.*s", i > 0 ? ", " : "", (int)strcspn(types[i]->names, "|"), types[i]->names);
    }
    shunt_error_set(err, SHUNT_ERR_UNSUPPORTED, "the sink '%.*s' is not supported; there are %s", SHUNT_STR_ARG(name),
                    shunt_buf_str(&known).ptr);
    shunt_buf_fini(&known);
    return NULL;
}

static shunt_status read_batching(shunt_sink *sink, shunt_error *err)
{
    const shunt_attributes *attributes = sink->context.attributes;
    bool enabled = true;
    int64_t seconds = -1, ms = -1;
    sink->batch_bytes = DEFAULT_BATCH_BYTES;
    if (shunt_attributes_bool(attributes, "batch.enable", &enabled, err) != SHUNT_OK ||
        shunt_attributes_int(attributes, "batch.size-bytes", 1, SHUNT_MAX_BATCH_BYTES, &sink->batch_bytes, err) !=
            SHUNT_OK ||
        shunt_attributes_int(attributes, "batch.max-delay-seconds", 0, SHUNT_MAX_BATCH_DELAY_S, &seconds, err) !=
            SHUNT_OK ||
        shunt_attributes_int(attributes, "batch.max-delay-ms", 0, SHUNT_MAX_BATCH_DELAY_S * 1000, &ms, err) !=
            SHUNT_OK) {
        return SHUNT_ERR_INVALID;
    }
    if (ms < 0) {
        ms = seconds >= 0 ? seconds * 1000 : DEFAULT_DELAY_MS;
    }
    sink->batch_delay_ms = enabled ? ms : 0;
    return SHUNT_OK;
}

static shunt_status read_rate_limit(shunt_sink *sink, shunt_error *err)
{
    double real = 0;
    shunt_status status = shunt_attributes_real(sink->context.attributes, "rate-limit-bytes-per-second", &real, err);
    int64_t rate = real > 0 && real < 0x1p62 ? (int64_t)ceil(real) : 0;
    sink->pacer = (shunt_pacer){.bytes_per_second = rate, .cancel_fd = sink->context.cancel_fd};
    if (rate > 0) {
        sink->batch_bytes = SHUNT_MIN(sink->batch_bytes, rate); /* so that the cursor moves about each second */
    }
    return status;
}

shunt_status shunt_sink_new(const shunt_sink_context *context, shunt_buf *notes, shunt_sink **out, shunt_error *err)
{
    const shunt_sink_type *type = find_type(shunt_attributes_get(context->attributes, "sink"), err);
    if (type == NULL) {
        return SHUNT_ERR_UNSUPPORTED;
    }
    shunt_sink *sink = calloc(1, type->size);
    if (sink == NULL) {
        return shunt_fail_memory(err);
    }
    *sink = (shunt_sink){.type = type, .context = *context};
    if (shunt_attributes_check(context->attributes, SHUNT_SINK, &type->keys, notes, err) != SHUNT_OK ||
        read_batching(sink, err) != SHUNT_OK || read_rate_limit(sink, err) != SHUNT_OK ||
        (type->init != NULL && type->init(sink, err) != SHUNT_OK)) {
        free(sink);
        return err->status;
    }
    *out = sink;
    return SHUNT_OK;
}

void shunt_sink_free(shunt_sink *sink)
{
    if (sink != NULL) {
        shunt_sink_close(sink);
        free(sink);
    }
}

shunt_status shunt_sink_open(shunt_sink *sink, shunt_error *err)
{
    sink->target = (shunt_target){.run = SHUNT_RUN_DURABLE};
    return sink->type->open != NULL ? sink->type->open(sink, err) : SHUNT_OK;
}

void shunt_sink_close(shunt_sink *sink)
{
    if (sink->type->close != NULL) {
        sink->type->close(sink);
    }
    shunt_insert_fini(&sink->left_out);
}
