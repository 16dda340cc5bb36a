/* The three samplers. Each keeps a series' first point, so forgetting a series costs a point too many, never one too
 * few. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "pipe/processors/processor_type.h"

#define SAMPLER_KEYS "down-sampling.memory-limit-in-bytes|" SHUNT_REWRITE_KEYS
#define INERT_KEYS "down-sampling.split-file"

typedef struct sampler {
    shunt_processor base;
    int64_t min_interval, max_interval;
    double deviation;
} sampler;

static uint64_t distance(int64_t a, int64_t b)
{
    return a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a;
}

typedef struct last_sample {
    uint64_t seen;
    int64_t time;
} last_sample;

static shunt_status tumbling_init(shunt_processor *base, const shunt_attributes *attributes,
                                  const shunt_time_context *clock, shunt_error *err)
{
    sampler *s = (sampler *)base;
    s->min_interval = 60;
    return shunt_processor_read_seconds(attributes, "tumbling-time.interval-seconds", clock, &s->min_interval, err);
}

static bool tumbling_take(shunt_processor *base, shunt_series *series, const shunt_point *point)
{
    last_sample *last = (last_sample *)series->record;
    if (!point->row_kept && last->seen &&
        distance(point->time, last->time) < (uint64_t)((sampler *)base)->min_interval) {
        return false;
    }
    *last = (last_sample){true, point->time};
    return true;
}

/* A point as the other two compare it. Only finite numbers have a distance; the rest are equal or not. */
enum { UNSEEN, INTEGER, REAL, OTHER };

typedef struct reading {
    uint64_t kind;
    int64_t time;
    double number;
    uint64_t identity; /* an integer itself, or a hash of what is not a number */
} reading;

/* The number that the float is printed as, which is what IoTDB compares: 20.6 is then within 0.5 of 20.1. */
static double as_decimal(float number)
{
    double scale = 1;
    for (int places = 0; places <= DBL_DIG; places++) {
        double rounded = rint(number * scale) / scale;
        if ((float)rounded == number) {
            return rounded;
        }
        scale *= 10;
    }
    return number;
}

static reading reading_of(const shunt_point *point)
{
    shunt_value value = point->value;
    double number = NAN;
    if (value.type == SHUNT_TYPE_INT32 || value.type == SHUNT_TYPE_INT64 || value.type == SHUNT_TYPE_TIMESTAMP) {
        int64_t integer = shunt_value_integer(value);
        return (reading){INTEGER, point->time, (double)integer, (uint64_t)integer};
    }
    if (value.type == SHUNT_TYPE_FLOAT || value.type == SHUNT_TYPE_DOUBLE) {
        number = value.type == SHUNT_TYPE_FLOAT ? as_decimal(shunt_value_float(value)) : shunt_value_double(value);
    }
    if (isfinite(number)) {
        return (reading){REAL, point->time, number, 0};
    }
    return (reading){OTHER, point->time, 0, XXH3_64bits(value.bytes.ptr, value.bytes.len)};
}

static shunt_status read_bounds(sampler *s, const shunt_attributes *attributes, const char *prefix, shunt_error *err)
{
    char deviation[64], min[64], max[64];
    snprintf(deviation, sizeof deviation, "%s.compression-deviation", prefix);
    snprintf(min, sizeof min, "%s.min-time-interval", prefix);
    snprintf(max, sizeof max, "%s.max-time-interval", prefix);
    shunt_str text = shunt_attributes_get(attributes, deviation);
    if (shunt_attributes_real(attributes, deviation, &s->deviation, err) != SHUNT_OK || s->deviation < 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'%s' must be a number that is 0 or more, not '%.*s'", deviation,
                          SHUNT_STR_ARG(text));
    }
    s->max_interval = INT64_MAX;
    shunt_status status = shunt_attributes_int(attributes, min, 0, INT64_MAX, &s->min_interval, err);
    if (status != SHUNT_OK) {
        return status;
    }
    return shunt_attributes_int(attributes, max, s->min_interval, INT64_MAX, &s->max_interval, err);
}

typedef enum verdict { DROP, KEEP, DEPENDS_ON_THE_NUMBERS } verdict;

static verdict first_tests(const sampler *s, const reading *anchor, const reading *now)
{
    uint64_t apart = distance(now->time, anchor->time);
    if (anchor->kind == UNSEEN) {
        return KEEP;
    }
    if (apart <= (uint64_t)s->min_interval) {
        return DROP;
    }
    if (apart >= (uint64_t)s->max_interval) {
        return KEEP;
    }
    if (anchor->kind == OTHER || now->kind == OTHER) {
        return anchor->kind == now->kind && anchor->identity == now->identity ? DROP : KEEP;
    }
    return DEPENDS_ON_THE_NUMBERS;
}

static double rise(const reading *from, const reading *to)
{
    if (from->kind != INTEGER || to->kind != INTEGER) {
        return to->number - from->number;
    }
    double size = (double)distance((int64_t)from->identity, (int64_t)to->identity);
    return (int64_t)to->identity < (int64_t)from->identity ? -size : size;
}

static shunt_status change_init(shunt_processor *base, const shunt_attributes *attributes,
                                const shunt_time_context *clock, shunt_error *err)
{
    (void)clock;
    return read_bounds((sampler *)base, attributes, "changing-value", err);
}

static bool change_take(shunt_processor *base, shunt_series *series, const shunt_point *point)
{
    const sampler *s = (sampler *)base;
    reading *last = (reading *)series->record, now = reading_of(point);
    verdict first = first_tests(s, last, &now);
    if (first == DROP || (first == DEPENDS_ON_THE_NUMBERS && fabs(rise(last, &now)) <= s->deviation)) {
        return false;
    }
    *last = now;
    return true;
}

typedef struct doors {
    reading anchor, previous;
    double upper, lower;
} doors;

static shunt_status door_init(shunt_processor *base, const shunt_attributes *attributes,
                              const shunt_time_context *clock, shunt_error *err)
{
    (void)clock;
    return read_bounds((sampler *)base, attributes, "sdt", err);
}

/* Step for step what IoTDB does, so that a pipe keeps the same points here as there. */
static bool door_take(shunt_processor *base, shunt_series *series, const shunt_point *point)
{
    const sampler *s = (sampler *)base;
    doors *d = (doors *)series->record;
    reading now = reading_of(point);
    verdict first = first_tests(s, &d->anchor, &now);
    if (first == KEEP) {
        bool has_previous = d->anchor.kind == INTEGER || d->anchor.kind == REAL;
        *d = (doors){now, has_previous ? d->previous : now, DBL_TRUE_MIN, DBL_MAX};
    }
    if (first != DEPENDS_ON_THE_NUMBERS) {
        return first == KEEP;
    }
    double run = (double)distance(now.time, d->anchor.time) * (now.time < d->anchor.time ? -1 : 1);
    double upper = (rise(&d->anchor, &now) - s->deviation) / run, lower = (rise(&d->anchor, &now) + s->deviation) / run;
    d->upper = SHUNT_MAX(d->upper, upper);
    d->lower = SHUNT_MIN(d->lower, lower);
    bool crossed = d->upper > d->lower;
    *d = crossed ? (doors){d->previous, now, upper, lower} : (doors){d->anchor, now, d->upper, d->lower};
    return crossed;
}

const shunt_processor_type shunt_tumbling_sampler = {
    .name = "tumbling-time-sampling-processor",
    .keys = {.honoured = "tumbling-time.interval-seconds|" SAMPLER_KEYS, .inert = INERT_KEYS},
    .size = sizeof(sampler),
    .record_bytes = sizeof(last_sample),
    .whole_rows = true,
    .init = tumbling_init,
    .take = tumbling_take,
};

const shunt_processor_type shunt_change_sampler = {
    .name = "changing-value-sampling-processor",
    .keys = {.honoured = "changing-value.compression-deviation|changing-value.min-time-interval|"
                         "changing-value.max-time-interval|" SAMPLER_KEYS,
             .inert = INERT_KEYS},
    .size = sizeof(sampler),
    .record_bytes = sizeof(reading),
    .init = change_init,
    .take = change_take,
};

const shunt_processor_type shunt_door_sampler = {
    .name = "sdt-sampling-processor",
    .keys = {.honoured = "sdt.compression-deviation|sdt.min-time-interval|sdt.max-time-interval|" SAMPLER_KEYS,
             .inert = INERT_KEYS},
    .size = sizeof(sampler),
    .record_bytes = sizeof(doors),
    .init = door_init,
    .take = door_take,
};
