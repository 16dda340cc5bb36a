/* Turns a comparison of timeConvert(), dateTimeConvert() or dateTrunc() into a range on the function's argument.
 *
 * The range is the one that Pinot makes. Where Pinot's would lose rows, the predicate stays as it is and prunes
 * nothing, since a server may be sent either. A reading as stock takes that range too, and notes it. */
#include "common/base/calendar.h"
#include "routing/core/filter/literal.h"
#include "routing/core/filter/rewriter.h"
#include "routing/core/filter/time_math.h"

/* Pinot converts no bound outside 1971-01-01 to 2071-01-01. */
#define EARLIEST_MS INT64_C(31536000000)
#define LATEST_MS INT64_C(3187296000000)

/* A predicate's own bounds. */
typedef struct wanted {
    bool given[2], open[2];
    int64_t values[2];
} wanted;

static bool read_wanted(const shunt_expr *predicate, wanted *out)
{
    *out = (wanted){0};
    for (size_t end = 0; end < 2; end++) {
        const shunt_expr *literal = shunt_predicate_bound(predicate, end, &out->open[end]);
        out->given[end] = literal != NULL;
        if (literal != NULL && shunt_expr_is_integer(literal)) {
            out->values[end] = literal->integer;
        } else if (literal != NULL &&
                   (literal->kind != SHUNT_EXPR_STRING || !shunt_str_to_i64(literal->text, &out->values[end]))) {
            return false;
        }
    }
    return true;
}

static bool are_strings(const shunt_expr *call, size_t from)
{
    for (size_t i = from; i < call->count; i++) {
        if (call->args[i]->kind != SHUNT_EXPR_STRING) {
            return false;
        }
    }
    return true;
}

/* A conversion from `input` to `output`, which rounds down to a multiple of `step_ms`. */
typedef struct conversion {
    shunt_time_format input, output;
    int64_t step_ms;
} conversion;

/* The first millisecond that is converted to `value` or more. */
static bool first_ms(const conversion *convert, int64_t value, int64_t *ms)
{
    const shunt_time_format *output = &convert->output;
    if (__builtin_mul_overflow(value, output->size, &value)) {
        return false;
    }
    *ms = shunt_time_unit_to_ms(output->unit, value);
    if (*ms < 0 || *ms > LATEST_MS || shunt_time_unit_from_ms(output->unit, *ms) != value) {
        return false;
    }
    *ms = (*ms + convert->step_ms - 1) / convert->step_ms * convert->step_ms;
    return *ms >= EARLIEST_MS && *ms <= LATEST_MS;
}

/* The input's value at or before a millisecond, and whether it is exactly that one. */
static bool input_at(shunt_rewriter *rewriter, const shunt_time_format *input, int64_t ms, shunt_expr *value,
                     bool *exact)
{
    if (input->kind == SHUNT_TIME_EPOCH) {
        *value = shunt_literal_long(shunt_time_unit_from_ms(input->unit, ms) / input->size);
        *exact = shunt_time_unit_to_ms(input->unit, value->integer * input->size) == ms;
        return true;
    }
    shunt_buf printed = {0};
    shunt_time_to_text(input, rewriter->context->zone, ms, &printed);
    *value = shunt_literal_string(shunt_arena_copy(rewriter->context->arena, shunt_buf_str(&printed)));
    if (printed.failed || value->text.ptr == NULL) {
        shunt_rewriter_fail_memory(rewriter);
    }
    shunt_buf_fini(&printed);
    int64_t back = 0;
    bool readable = shunt_time_to_ms(input, rewriter->context->zone, value->text, &back, NULL) == SHUNT_OK;
    *exact = back == ms;
    return readable;
}

static bool invert_conversion(shunt_rewriter *rewriter, const shunt_expr *predicate, const conversion *convert,
                              shunt_bound bounds[2])
{
    wanted want;
    if (!read_wanted(predicate, &want)) {
        return false;
    }
    for (size_t end = 0; end < 2; end++) {
        /* The range runs from the lower end's millisecond to just before the upper end's. */
        int64_t value, ms;
        bool exact;
        if (!want.given[end]) {
            continue;
        }
        if (__builtin_add_overflow(want.values[end], want.open[end] == (end == 0) ? 1 : 0, &value) ||
            !first_ms(convert, value, &ms) || !input_at(rewriter, &convert->input, ms, &bounds[end].value, &exact)) {
            return false;
        }
        bounds[end].open = exact == (end == 1);
    }
    return true;
}

static bool read_time_convert(shunt_rewriter *rewriter, const shunt_expr *call, conversion *out)
{
    *out = (conversion){.input = {.size = 1}, .output = {.size = 1}, .step_ms = 1};
    if (call->count != 3 || !are_strings(call, 1)) {
        shunt_rewriter_fail(rewriter, call, "timeConvert takes a time and two units in quotes");
        return false;
    }
    return shunt_time_unit_parse_nocase(call->args[1]->text, &out->input.unit) &&
           shunt_time_unit_parse_nocase(call->args[2]->text, &out->output.unit);
}

static bool read_format(shunt_rewriter *rewriter, const shunt_expr *text, shunt_time_format *out)
{
    if (!shunt_rewriter_charge(rewriter, SHUNT_ZONE_CHARGE)) {
        return false;
    }
    shunt_status status =
        shunt_time_format_parse(text->text, rewriter->context->zones, rewriter->context->arena, out, NULL);
    if (status == SHUNT_ERR_NO_MEMORY) {
        shunt_rewriter_fail_memory(rewriter);
    }
    return status == SHUNT_OK;
}

static bool read_date_time_convert(shunt_rewriter *rewriter, const shunt_expr *call, conversion *out)
{
    shunt_time_unit unit;
    int32_t size;
    if (call->count == 5) {
        return false;
    }
    if (call->count != 4 || !are_strings(call, 1)) {
        shunt_rewriter_fail(rewriter, call,
                            "dateTimeConvert takes a time, and two formats and a granularity in quotes");
        return false;
    }
    if (!shunt_granularity_parse(call->args[3]->text, &unit, &size) ||
        !read_format(rewriter, call->args[2], &out->output) || out->output.kind == SHUNT_TIME_PATTERN) {
        return false;
    }
    out->step_ms = shunt_time_unit_to_ms(unit, size);
    return out->step_ms > 0 && read_format(rewriter, call->args[1], &out->input);
}

typedef struct truncation {
    shunt_period period;
    shunt_time_unit input, output;
    shunt_time_unit
        true_output; /* with no output unit the function gives the input's, but Pinot's rewrite assumes ms */
} truncation;

static bool read_date_trunc(shunt_rewriter *rewriter, const shunt_expr *call, truncation *out)
{
    *out = (truncation){.input = SHUNT_MILLISECONDS, .output = SHUNT_MILLISECONDS};
    if (call->count < 2 || call->count > 5 || call->args[0]->kind != SHUNT_EXPR_STRING || !are_strings(call, 2) ||
        (call->count > 3 && !shunt_str_is(call->args[3]->text, "UTC"))) {
        return false;
    }
    if (!shunt_period_parse(call->args[0]->text, &out->period) ||
        (call->count > 2 && !shunt_time_unit_parse(call->args[2]->text, &out->input)) ||
        (call->count > 4 && !shunt_time_unit_parse_nocase(call->args[4]->text, &out->output))) {
        shunt_rewriter_fail(rewriter, call, "expected a unit such as 'DAY' first, and ones such as 'SECONDS' after");
        return false;
    }
    out->true_output = call->count == 5 ? out->output : out->input;
    return rewriter->context->reading == SHUNT_READ_AS_STOCK ? rewriter->context->notes->inverts_date_trunc
                                                             : out->output == out->true_output;
}

/* Pinot takes a period to be as long as the time from 1970 to the start of the next one. */
static int64_t assumed_last_ms(shunt_period period, int64_t ms)
{
    static const int days[] = {
        [SHUNT_PERIOD_WEEK] = 4, [SHUNT_PERIOD_MONTH] = 31, [SHUNT_PERIOD_QUARTER] = 90, [SHUNT_PERIOD_YEAR] = 365};
    int64_t length = period < SHUNT_PERIOD_WEEK ? shunt_period_ms(period) : days[period] * SHUNT_DAY_MS;
    return shunt_period_floor(period, NULL, ms) + length - 1;
}

static bool meets(const truncation *trunc, const wanted *want, size_t end, int64_t ms)
{
    int64_t result = shunt_time_unit_from_ms(trunc->true_output, shunt_period_floor(trunc->period, NULL, ms));
    int order = SHUNT_ORDER(result, want->values[end]);
    return order == 0 ? !want->open[end] : (order > 0) == (end == 0);
}

/* One end of Pinot's range. Sets *lossy if it leaves out rows that match or, under a NOT, takes in rows that do not. */
static bool invert_trunc_end(const truncation *trunc, const wanted *want, size_t end, bool between, bool negated,
                             shunt_bound *out, bool *lossy)
{
    int64_t ms = shunt_time_unit_to_ms(trunc->output, want->values[end]);
    if (!shunt_time_is_tame(ms)) {
        return false;
    }
    bool aligned = between ? shunt_time_unit_from_ms(trunc->output, ms) == want->values[end]
                           : shunt_period_floor(trunc->period, NULL, ms) == ms;
    bool at_start = aligned && want->open[end] == (end == 1);
    int64_t bound = at_start ? ms : assumed_last_ms(trunc->period, ms);
    out->open = at_start == (end == 1);
    out->value = shunt_literal_long(shunt_time_unit_from_ms(trunc->input, bound));
    if (trunc->input < SHUNT_MILLISECONDS && !at_start) {
        out->value.integer = shunt_time_unit_from_ms(trunc->input, bound + 1) - (bound >= 0);
    }
    int inward = end == 0 ? 1 : -1;
    int64_t inside, outside;
    if (__builtin_add_overflow(out->value.integer, out->open ? inward : 0, &inside) ||
        __builtin_sub_overflow(inside, inward, &outside)) {
        return false;
    }
    /* The function never falls, so the value next to the bound decides. */
    *lossy |= meets(trunc, want, end, shunt_time_unit_to_ms(trunc->input, negated ? inside : outside)) != negated;
    return true;
}

static bool invert_trunc(shunt_rewriter *rewriter, const shunt_expr *predicate, bool negated, shunt_bound bounds[2],
                         bool *lossy)
{
    truncation trunc;
    wanted want;
    if (!read_date_trunc(rewriter, predicate->args[0], &trunc) || !shunt_predicate_has_literals(predicate)) {
        return false;
    }
    if (!read_wanted(predicate, &want)) {
        shunt_rewriter_fail(rewriter, predicate, "Pinot compares dateTrunc only with whole numbers");
        return false;
    }
    int64_t ms = shunt_time_unit_to_ms(trunc.output, want.values[0]);
    if (predicate->kind == SHUNT_EXPR_EQUALS && shunt_time_is_tame(ms) &&
        shunt_period_floor(trunc.period, NULL, ms) != ms) {
        bounds[0].value = shunt_literal_long(INT64_MAX);
        bounds[1].value = shunt_literal_long(INT64_MIN);
        *lossy = !negated && trunc.output != trunc.true_output;
        return true;
    }
    for (size_t end = 0; end < 2; end++) {
        if (!want.given[end]) {
            bounds[end].value =
                shunt_literal_long(shunt_time_unit_from_ms(trunc.input, end == 0 ? INT64_MIN : INT64_MAX));
        } else if (!invert_trunc_end(&trunc, &want, end, predicate->kind == SHUNT_EXPR_BETWEEN, negated, &bounds[end],
                                     lossy)) {
            return false;
        }
    }
    return true;
}

static shunt_expr *range_for_trunc(shunt_rewriter *rewriter, const shunt_expr *predicate, bool negated)
{
    shunt_bound bounds[2] = {0};
    bool lossy = false;
    if (!invert_trunc(rewriter, predicate, negated, bounds, &lossy) ||
        (lossy && rewriter->context->reading != SHUNT_READ_AS_STOCK)) {
        return NULL;
    }
    if (lossy) {
        rewriter->context->notes->met |= 1U << SHUNT_QUIRK_DATE_TRUNC;
    }
    return shunt_rewriter_range(rewriter, predicate->args[0]->args[1], bounds);
}

/* NULL if the predicate is to stay. */
static shunt_expr *invert(shunt_rewriter *rewriter, const shunt_expr *predicate, bool negated)
{
    const shunt_expr *call = predicate->args[0];
    shunt_bound bounds[2] = {0};
    conversion convert;
    if (shunt_expr_is_call(call, "datetrunc")) {
        return range_for_trunc(rewriter, predicate, negated);
    }
    if (shunt_expr_is_call(call, "timeconvert") && read_time_convert(rewriter, call, &convert)) {
        if (convert.input.unit == convert.output.unit) {
            shunt_expr *args[] = {call->args[0], predicate->args[1], predicate->args[predicate->count - 1]};
            return shunt_rewriter_node(rewriter, predicate->kind, args, SHUNT_MIN(predicate->count, 3));
        }
    } else if (!shunt_expr_is_call(call, "datetimeconvert") || !read_date_time_convert(rewriter, call, &convert)) {
        return NULL;
    }
    bool inverted = invert_conversion(rewriter, predicate, &convert, bounds);
    return inverted ? shunt_rewriter_range(rewriter, call->args[0], bounds) : NULL;
}

shunt_expr *shunt_invert_time_function(shunt_rewriter *rewriter, shunt_expr *predicate, bool negated)
{
    bool comparable =
        predicate->kind == SHUNT_EXPR_EQUALS || (shunt_expr_is_range(predicate) && predicate->kind != SHUNT_EXPR_RANGE);
    shunt_expr *inverted =
        comparable && predicate->args[0]->kind == SHUNT_EXPR_CALL ? invert(rewriter, predicate, negated) : NULL;
    return inverted != NULL ? inverted : predicate;
}
