/* aggregate-processor: one row for each series and window of a grid.
 *
 * A window holds what every operator needs, and its own bounds, so it outlives a change of the pipe's attributes. One
 * that is closed is never opened again: the second would overwrite the first at the target, with the aggregate of only
 * some points.
 *
 * A time far ahead of its series may be the end of a gap, or a wrong clock, and nothing tells which. So a series has
 * two lanes, each of which moves forward by itself, and such a time starts a lane instead of moving one. */
#include <assert.h>
#include <math.h>
#include <stddef.h>

#include "pipe/model/path.h"
#include "pipe/processors/processor_type.h"

typedef enum statistic { AVG, VAR, RMS, MIN, MAX, PEAK, SKEW, KURT, CF, PF, FF, CE, OPERATORS } statistic;

static const char *const operator_names[] = {"avg",  "var",  "rms", "min", "max", "peak",
                                             "skew", "kurt", "cf",  "pf",  "ff",  "ce"};

enum { FAR_STEPS = 10, QUIET_TICKS = 4, QUIET_MARGIN_MS = 2000 };

typedef struct aggregator {
    shunt_processor base;
    int64_t length, boundary;
    shunt_str database, table_database; /* of each model; or absent */
    shunt_measurements names;
    statistic operators[SHUNT_MAX_OPERATORS];
} aggregator;

typedef struct window {
    uint64_t seen, count; /* a window that has been emitted keeps its bounds, with a count of 0 */
    int64_t first, last;
    uint64_t type; /* DOUBLE if its points differ */
    int64_t least_integer, greatest_integer;
    double least, greatest;
    double sum, squares, roots;
    double mean, m2, m3, m4; /* sums of powers of the distance from the mean, which do not cancel as plain ones do */
    uint64_t emitted;        /* its count when it was last emitted while open */
    uint64_t quiet_ticks;    /* since its last point */
    uint64_t has_origin;
    int64_t origin; /* the start of its lane's first window */
    uint64_t step;  /* how far its series moved to open it */
} window;

/* The one that was used last comes first. */
typedef struct lanes {
    window latest, other;
} lanes;

static shunt_status read_operators(aggregator *a, shunt_str list, shunt_error *err)
{
    if (list.len == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "aggregate-processor needs 'operators', such as 'avg,min,max'");
    }
    for (shunt_str name; shunt_str_split(&list, ',', &name);) {
        statistic found = AVG;
        while (found < OPERATORS && !shunt_str_is_nocase(shunt_str_trim(name), operator_names[found])) {
            found++;
        }
        if (found == OPERATORS) {
            return shunt_fail(err, SHUNT_ERR_INVALID,
                              "there is no operator '%.*s'; there are avg, var, rms, min, max, peak, skew, kurt, cf, "
                              "pf, ff and ce",
                              SHUNT_STR_ARG(name));
        }
        if (a->names.count == SHUNT_MAX_OPERATORS) {
            return shunt_fail(err, SHUNT_ERR_INVALID, "'operators' may name at most %d", SHUNT_MAX_OPERATORS);
        }
        a->operators[a->names.count++] = found;
    }
    return SHUNT_OK;
}

static shunt_status read_names(aggregator *a, shunt_str list, shunt_error *err)
{
    shunt_buf *packed = &a->base.values;
    for (uint32_t i = 0; i < a->names.count; i++) {
        shunt_str name = {0};
        shunt_path_split(&list, ',', &name);
        name = name.len > 0 ? shunt_str_trim(name) : name;
        shunt_buf_sized(packed, name.len > 0 ? name : shunt_str_of(operator_names[a->operators[i]]));
    }
    if (list.len > 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "'output.measurements' has more names than there are operators");
    }
    a->names.packed = shunt_arena_copy(&a->base.settings, shunt_buf_str(packed));
    if (packed->failed || a->names.packed.ptr == NULL) {
        return shunt_fail_memory(err);
    }
    if (shunt_names_check(&a->names, &a->base.settings, err) != SHUNT_CODE_OK) {
        shunt_error_wrap(err, "'operators' and 'output.measurements'");
        return SHUNT_ERR_INVALID;
    }
    return SHUNT_OK;
}

/* "root.summary" and "summary" both stand for the one in trees, and the other in tables. */
static shunt_status read_database(aggregator *a, const shunt_attributes *attributes, shunt_error *err)
{
    shunt_arena *settings = &a->base.settings;
    shunt_str given = shunt_attributes_get(attributes, "output.database"), parent, last;
    if (given.ptr == NULL) {
        return SHUNT_OK;
    }
    shunt_buf *node = &a->base.path;
    if (memchr(given.ptr, '.', given.len) == NULL && !shunt_str_is(given, "root")) {
        if (shunt_attributes_database(attributes, "output.database", settings, &a->table_database, err) != SHUNT_OK) {
            return err->status;
        }
        shunt_buf_printf(node, "root.`%s`", given.ptr);
        a->database = shunt_arena_copy(settings, shunt_buf_str(node));
        return shunt_path_device(&a->database, settings, err) == SHUNT_CODE_OK ? SHUNT_OK : err->status;
    }
    if (shunt_attributes_path(attributes, "output.database", settings, &a->database, err) != SHUNT_OK) {
        return err->status;
    }
    shunt_path_last(a->database, &parent, &last);
    shunt_node_read(&a->base.scratch, last, '\0');
    shunt_node_write_name(node, shunt_buf_str(&a->base.scratch));
    a->table_database = shunt_arena_copy(settings, shunt_buf_str(node));
    return a->table_database.ptr != NULL ? SHUNT_OK : shunt_fail_memory(err);
}

static shunt_status aggregator_init(shunt_processor *base, const shunt_attributes *attributes,
                                    const shunt_time_context *clock, shunt_error *err)
{
    aggregator *a = (aggregator *)base;
    shunt_str boundary = shunt_attributes_get(attributes, "sliding.boundary-time");
    if (boundary.ptr != NULL && !shunt_time_parse(boundary, clock, &a->boundary)) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "'sliding.boundary-time' must be a number or a time such as 2024-02-29T12:00:00Z, not '%.*s'",
                          SHUNT_STR_ARG(boundary));
    }
    int64_t delay = -1;
    a->length = 120;
    if (shunt_processor_read_seconds(attributes, "sliding.seconds", clock, &a->length, err) != SHUNT_OK ||
        shunt_attributes_int(attributes, "output.max-delay-seconds", -1, SHUNT_MAX_PROCESSOR_SECONDS, &delay, err) !=
            SHUNT_OK ||
        read_database(a, attributes, err) != SHUNT_OK ||
        read_operators(a, shunt_attributes_get(attributes, "operators"), err) != SHUNT_OK) {
        return SHUNT_ERR_INVALID;
    }
    /* 0 is a second: a pipe is always idle for no time at all. */
    base->idle_ms = delay < 0 ? -1 : SHUNT_MAX(delay, 1) * 1000;
    int64_t second = 1000000000 / shunt_precision_ns(clock->precision);
    bool never = delay < 0 && shunt_attributes_get(attributes, "output.max-delay-seconds").ptr != NULL;
    base->quiet_ms = never ? -1 : (a->length / second * 1000 + QUIET_MARGIN_MS) / QUIET_TICKS;
    return read_names(a, shunt_attributes_get(attributes, "output.measurements"), err);
}

static double peak_of(const window *w)
{
    return SHUNT_MAX(fabs(w->least), fabs(w->greatest));
}

static double compute(const window *w, statistic op)
{
    double n = (double)w->count, avg = w->sum / n, var = w->m2 / n, rms = sqrt(w->squares / n);
    switch (op) {
    case VAR:
        return var;
    case RMS:
        return rms;
    case MIN:
        return w->least;
    case MAX:
        return w->greatest;
    case PEAK:
        return peak_of(w);
    case SKEW:
        return w->m3 / n / (var * sqrt(var));
    case KURT:
        return w->m4 / n / (var * var);
    case CF:
        return peak_of(w) / rms;
    case PF:
        return peak_of(w) / avg;
    case FF:
        return rms / avg;
    case CE:
        return peak_of(w) / (w->roots / n * (w->roots / n));
    default:
        return avg;
    }
}

static int64_t integer_extreme(const window *w, statistic op, int64_t type_max)
{
    if (op != PEAK) {
        return op == MIN ? w->least_integer : w->greatest_integer;
    }
    return w->least_integer < -type_max ? type_max : SHUNT_MAX(-w->least_integer, w->greatest_integer);
}

static void write_result(shunt_buf *out, const window *w, statistic op)
{
    uint64_t type = op == MIN || op == MAX || op == PEAK ? w->type : SHUNT_TYPE_DOUBLE;
    if (type == SHUNT_TYPE_INT32) {
        shunt_buf_u8(out, SHUNT_TYPE_INT32);
        shunt_buf_be32(out, (uint32_t)integer_extreme(w, op, INT32_MAX));
    } else if (type == SHUNT_TYPE_INT64 || type == SHUNT_TYPE_TIMESTAMP) {
        shunt_buf_u8(out, (uint8_t)type);
        shunt_buf_be64(out, (uint64_t)integer_extreme(w, op, INT64_MAX));
    } else if (type == SHUNT_TYPE_FLOAT) {
        shunt_buf_u8(out, SHUNT_TYPE_FLOAT);
        shunt_buf_float(out, (float)compute(w, op));
    } else {
        shunt_buf_u8(out, SHUNT_TYPE_DOUBLE);
        shunt_buf_double(out, compute(w, op));
    }
}

/* The gateway keeps no catalogue, so a database is what IoTDB makes by default: the node after "root". */
static shunt_str output_device(aggregator *a, shunt_str series)
{
    if (a->database.ptr == NULL) {
        return series;
    }
    shunt_buf *path = &a->base.path;
    shunt_str node;
    shunt_path_split(&series, '.', &node);
    shunt_path_split(&series, '.', &node);
    path->len = 0;
    shunt_buf_append(path, a->database.ptr, a->database.len);
    shunt_buf_putc(path, '.');
    shunt_buf_append(path, series.ptr, series.len);
    return shunt_buf_str(path);
}

/* A table keeps its devices, and has a column such as rpm_avg for each field and operator. */
static void name_table_row(aggregator *a, shunt_str series, shunt_entry *row)
{
    shunt_str device, field;
    shunt_path_last(series, &device, &field);
    shunt_buf packed = {0}, text = {0}, *node = &a->base.path;
    for (shunt_reader in = shunt_reader_over(a->names.packed); in.left > 0;) {
        text.len = node->len = 0;
        shunt_node_read(&text, field, '\0');
        shunt_buf_putc(&text, '_');
        shunt_node_read(&text, shunt_reader_sized(&in), '\0');
        shunt_node_write_name(node, shunt_buf_str(&text));
        shunt_buf_sized(&packed, shunt_buf_str(node));
    }
    row->names.packed = shunt_arena_copy(&a->base.output.arena, shunt_buf_str(&packed));
    a->base.output_bytes += packed.len;
    a->base.output_failed |= packed.failed || text.failed || row->names.packed.ptr == NULL;
    shunt_buf_fini(&packed);
    shunt_buf_fini(&text);
    node->len = 0;
    shunt_site_rewrite(node, &(shunt_site){.database = a->table_database}, device);
    row->device = shunt_buf_str(node);
}

static void emit(aggregator *a, const shunt_series *series, window *w)
{
    shunt_processor *base = &a->base;
    if (w->count == 0 || w->count == w->emitted) {
        return;
    }
    base->values.len = 0;
    for (uint32_t i = 0; i < a->names.count; i++) {
        write_result(&base->values, w, a->operators[i]);
    }
    shunt_entry row = {.names = a->names,
                       .values = shunt_buf_str(&base->values),
                       .time = w->first,
                       .rows = 1,
                       .points = a->names.count};
    if (shunt_is_table_path(series->path)) {
        name_table_row(a, series->path, &row);
    } else {
        row.device = output_device(a, series->path);
    }
    shunt_processor_emit(base, row);
    w->emitted = w->count;
}

static void aggregator_release(shunt_processor *base, shunt_series *series)
{
    lanes *both = (lanes *)series->record;
    emit((aggregator *)base, series, &both->other);
    emit((aggregator *)base, series, &both->latest);
    both->other.count = both->latest.count = 0;
}

static bool tick_window(aggregator *a, const shunt_series *series, window *w)
{
    if (w->count > w->emitted && ++w->quiet_ticks > QUIET_TICKS) {
        emit(a, series, w);
    }
    return w->count > w->emitted;
}

static bool aggregator_tick(shunt_processor *base, shunt_series *series)
{
    lanes *both = (lanes *)series->record;
    bool other_waits = tick_window((aggregator *)base, series, &both->other);
    return tick_window((aggregator *)base, series, &both->latest) || other_waits;
}

static void aggregator_doubt(shunt_series *series)
{
    lanes *both = (lanes *)series->record;
    both->latest.emitted = both->other.emitted = 0;
}

/* A series may go once another is a whole window ahead. Since it could come back, the floor rises over its last. */
static bool aggregator_retire(shunt_processor *base, const shunt_series *series)
{
    const window *w = (const window *)series->record;
    uint64_t length = (uint64_t)((aggregator *)base)->length;
    for (const shunt_series *other = base->table.newest; w->seen && other != series; other = other->older) {
        const window *ahead = (const window *)other->record;
        if (ahead->seen && ahead->first > w->last && (uint64_t)ahead->first - (uint64_t)w->last > length) {
            base->floor = SHUNT_MAX(base->floor, w->last + 1);
            return true;
        }
    }
    return !w->seen;
}

static void open_window(const aggregator *a, window *w, int64_t time, shunt_type type)
{
    int64_t first = time - (int64_t)(((uint64_t)time - (uint64_t)a->boundary) % (uint64_t)a->length);
    int64_t earliest = w->seen ? w->last + 1 : a->base.floor; /* later than `first` only if the grid was changed */
    *w = (window){.seen = true,
                  .first = SHUNT_MAX(first, earliest),
                  .has_origin = !w->seen || w->has_origin,
                  .origin = w->seen ? w->origin : SHUNT_MAX(first, earliest),
                  .last = first > INT64_MAX - a->length ? INT64_MAX : first + a->length - 1,
                  .type = type,
                  .least_integer = INT64_MAX,
                  .greatest_integer = INT64_MIN,
                  .least = INFINITY,
                  .greatest = -INFINITY};
}

static void add_number(window *w, double x)
{
    double n = (double)++w->count, delta = x - w->mean, step = delta / n, gain = delta * step * (n - 1);
    w->m4 += gain * step * step * (n * n - 3 * n + 3) + 6 * step * step * w->m2 - 4 * step * w->m3;
    w->m3 += gain * step * (n - 2) - 3 * step * w->m2;
    w->m2 += gain;
    w->mean += step;
    w->sum += x;
    w->squares += x * x;
    w->roots += x < 0 ? NAN : sqrt(x);
    w->least = x < w->least || isnan(x) ? x : w->least;
    w->greatest = x > w->greatest || isnan(x) ? x : w->greatest;
}

static int64_t origin_of(const window *w)
{
    return w->has_origin ? w->origin : INT64_MIN;
}

static bool is_first_window(const window *w)
{
    return origin_of(w) == w->first;
}

static bool is_lone_point(const window *w)
{
    return is_first_window(w) && w->count <= 1;
}

static bool is_far(const aggregator *a, const window *w, int64_t earlier, int64_t later)
{
    return later > earlier &&
           ((uint64_t)later - (uint64_t)earlier) / FAR_STEPS > SHUNT_MAX((uint64_t)a->length, w->step);
}

static void swap_lanes(lanes *both)
{
    window latest = both->latest;
    both->latest = both->other;
    both->other = latest;
}

/* The latest lane is kept, with its window open, and the other gives way. */
static void start_lane(aggregator *a, shunt_series *series)
{
    lanes *both = (lanes *)series->record;
    emit(a, series, &both->other);
    emit(a, series, &both->latest);
    both->other = both->latest;
    both->latest = (window){0};
}

/* Makes the lane that is to take the time the latest. False if the time is late. */
static bool choose_lane(aggregator *a, shunt_series *series, int64_t time)
{
    lanes *both = (lanes *)series->record;
    window *w = &both->latest, *other = &both->other;
    bool switches = other->seen && origin_of(other) <= time && (origin_of(w) > time || origin_of(other) > origin_of(w));
    const window *lane = switches ? other : w;
    if (!lane->seen) {
        return time >= a->base.floor;
    }
    if (time < origin_of(lane)) { /* the series' very first time may be the wrong one */
        bool was_wrong = !other->seen && is_first_window(w) && time >= a->base.floor && is_far(a, w, time, w->first);
        if (was_wrong) {
            start_lane(a, series);
        }
        return was_wrong;
    }
    if (time <= lane->last && (lane->count == 0 || time < lane->first)) {
        return false;
    }
    if (switches) {
        swap_lanes(both);
    }
    /* A lane that may be the true one is not given up for a time that may be wrong. */
    bool may_give_way =
        !other->seen || (origin_of(other) > time ? is_lone_point(other) : !switches && !is_lone_point(w));
    if (is_far(a, w, w->last, time) && may_give_way) {
        start_lane(a, series);
    }
    return true;
}

static bool aggregator_take(shunt_processor *base, shunt_series *series, const shunt_point *point)
{
    aggregator *a = (aggregator *)base;
    lanes *both = (lanes *)series->record;
    window *w = &both->latest;
    shunt_type type = point->value.type;
    int64_t time = point->time;
    bool integer = type == SHUNT_TYPE_INT32 || type == SHUNT_TYPE_INT64 || type == SHUNT_TYPE_TIMESTAMP;
    bool inside = w->count > 0 && time >= w->first && time <= w->last;
    if ((!integer && type != SHUNT_TYPE_FLOAT && type != SHUNT_TYPE_DOUBLE) ||
        (!inside && (time < a->boundary || !choose_lane(a, series, time)))) {
        base->skipped++;
        return false;
    }
    if (!w->seen || time > w->last) {
        const window *before = w->seen ? w : &both->other;
        uint64_t step = before->seen && time > before->first ? (uint64_t)time - (uint64_t)before->first : 0;
        emit(a, series, w);
        open_window(a, w, time, type);
        w->step = step;
        w->last = both->other.seen && origin_of(&both->other) > time ? SHUNT_MIN(w->last, origin_of(&both->other) - 1)
                                                                     : w->last;
    }
    w->quiet_ticks = 0;
    assert(w->first <= time && time <= w->last);
    w->type = w->type == type ? type : SHUNT_TYPE_DOUBLE;
    if (integer) {
        int64_t x = shunt_value_integer(point->value);
        w->least_integer = SHUNT_MIN(w->least_integer, x);
        w->greatest_integer = SHUNT_MAX(w->greatest_integer, x);
        add_number(w, (double)x);
    } else {
        add_number(w, type == SHUNT_TYPE_FLOAT ? shunt_value_float(point->value) : shunt_value_double(point->value));
    }
    return false;
}

const shunt_processor_type shunt_aggregator = {
    .name = "aggregate-processor",
    .keys = {.honoured = "operators|sliding.seconds|sliding.boundary-time|output.database|output.measurements|"
                         "output.max-delay-seconds|memory-limit-in-bytes|" SHUNT_REWRITE_KEYS,
             .inert = "output.min-report-interval-seconds"},
    .size = sizeof(aggregator),
    .record_bytes = sizeof(lanes),
    .first_record_bytes = offsetof(window, emitted),
    .own_series = true,
    .init = aggregator_init,
    .take = aggregator_take,
    .release = aggregator_release,
    .tick = aggregator_tick,
    .doubt = aggregator_doubt,
    .retire = aggregator_retire,
};
