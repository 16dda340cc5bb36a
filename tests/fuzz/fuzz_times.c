/* Time formats. The input is a Pinot format, a time and a zone, on a line each; after a first byte of 0, a TZif file.
 * Words from: routing/config/time_format.c routing/config/date_pattern.c base/zone.c iotdb/times.c */
#include "fuzz/fuzz.h"
#include "pipe/model/times.h"
#include "routing/core/config/time_format.h"

static const int64_t instants[] = {INT64_MIN, -62135596800001, -1, 0, 1711846800000, 253402300800000, INT64_MAX};

static bool try_zone_file(shunt_str bytes, shunt_arena *arena)
{
    const shunt_zone *zone;
    if (shunt_zone_parse(bytes, arena, &zone, NULL) != SHUNT_OK) {
        return false;
    }
    for (size_t i = 0; i < SHUNT_COUNT(instants); i++) {
        shunt_zone_from_local(zone, shunt_zone_to_local(zone, instants[i]));
    }
    return true;
}

/* Whatever a format writes is fed back to it. */
static void write_and_read(const shunt_time_format *format, const shunt_zone *zone, int64_t ms)
{
    shunt_buf text = {0};
    shunt_time_to_text(format, zone, ms, &text);
    int64_t again;
    bool read = shunt_time_to_ms(format, zone, shunt_buf_str(&text), &again, NULL) == SHUNT_OK;
    if (format->kind == SHUNT_TIME_EPOCH && format->unit >= SHUNT_MILLISECONDS && ms >= 0) {
        FUZZ_CHECK(read && again <= ms);
    }
    shunt_buf_fini(&text);
}

static bool try_format(shunt_str input, shunt_arena *arena)
{
    shunt_str spec = fuzz_part(&input, '\n');
    shunt_str text = fuzz_part(&input, '\n');
    shunt_error err;
    const shunt_zone *zone;
    if (shunt_zone_load(fuzz_part(&input, '\n'), arena, &zone, &err) != SHUNT_OK) {
        zone = NULL;
    }
    int64_t time;
    for (shunt_precision precision = SHUNT_PRECISION_MS; precision <= SHUNT_PRECISION_NS; precision++) {
        shunt_time_parse(text, &(shunt_time_context){precision, zone, 1}, &time);
    }
    shunt_time_format format;
    if (shunt_time_format_parse(spec, &shunt_system_zones, arena, &format, &err) != SHUNT_OK) {
        return false;
    }
    write_and_read(&format, zone, instants[text.len % SHUNT_COUNT(instants)]);
    if (shunt_time_to_ms(&format, zone, text, &time, &err) != SHUNT_OK) {
        return false;
    }
    write_and_read(&format, zone, time);
    return true;
}

bool fuzz_one(shunt_str input)
{
    shunt_arena arena = {0};
    bool accepted = input.len > 0 && input.ptr[0] == '\0'
                        ? try_zone_file((shunt_str){input.ptr + 1, input.len - 1}, &arena)
                        : try_format(input, &arena);
    shunt_arena_fini(&arena);
    return accepted;
}
