/* Arithmetic and casts. Functions whose last bit differs between C libraries and Java, such as exp(), are left out. */
#include <math.h>

#include "routing/core/filter/functions.h"

/* +, - and * keep integers as 64-bit integers, which wrap. */
static shunt_status arithmetic(shunt_function_call *call)
{
    int sign = call->variant;
    if (shunt_expr_is_integer(&call->args[0]) && shunt_expr_is_integer(&call->args[1])) {
        uint64_t a = (uint64_t)call->args[0].integer, b = (uint64_t)call->args[1].integer;
        return shunt_call_return(call, shunt_literal_long((int64_t)(sign == '+'   ? a + b
                                                                    : sign == '-' ? a - b
                                                                                  : a * b)));
    }
    shunt_expr reals[2];
    for (size_t i = 0; i < 2; i++) {
        shunt_status status = shunt_call_convert(call, &call->args[i], 'd', &reals[i]);
        if (status != SHUNT_OK) {
            return status;
        }
    }
    double a = reals[0].real, b = reals[1].real;
    return shunt_call_return(call, shunt_literal_double(sign == '+' ? a + b : sign == '-' ? a - b : a * b));
}

static shunt_status divide(shunt_function_call *call)
{
    double a = call->args[0].real, b = call->args[1].real;
    return shunt_call_return(call, shunt_literal_double(call->count == 3 && b == 0 ? call->args[2].real : a / b));
}

static shunt_status divide_down(shunt_function_call *call)
{
    double quotient = floor(call->args[0].real / call->args[1].real);
    return shunt_call_return(call, shunt_literal_long(shunt_number_to_long(quotient)));
}

enum { MOD, POSITIVE_MOD, LEAST, GREATEST, NEGATE, ABS, CEIL, FLOOR, TRUNCATE, SQRT, SIGN };

static double real_result(int function, double a, double b)
{
    switch (function) {
    case MOD:
        return fmod(a, b);
    case POSITIVE_MOD:
        return fmod(a, b) >= 0 ? fmod(a, b) : fmod(a, b) + fabs(b);
    case LEAST:
        return isnan(b) || b < a ? b : a;
    case GREATEST:
        return isnan(b) || b > a ? b : a;
    case NEGATE:
        return -a;
    case ABS:
        return fabs(a);
    case CEIL:
        return ceil(a);
    case FLOOR:
        return floor(a);
    case TRUNCATE:
        return trunc(a);
    case SQRT:
        return sqrt(a);
    default:
        return a > 0 ? 1 : a < 0 ? -1 : a;
    }
}

static shunt_status real_function(shunt_function_call *call)
{
    return shunt_call_return(call,
                             shunt_literal_double(real_result(call->variant, call->args[0].real, call->args[1].real)));
}

/* Only an integer to a natural power is sure to come out the same everywhere. */
static shunt_status power(shunt_function_call *call)
{
    double base = call->args[0].real, exponent = call->args[1].real, result = pow(base, exponent);
    bool exact = base == trunc(base) && exponent == trunc(exponent) && exponent >= 0 && fabs(result) < 0x1p53;
    return exact ? shunt_call_return(call, shunt_literal_double(result)) : SHUNT_ERR_UNSUPPORTED;
}

/* A string that is no integer may still be cast to one: through a timestamp, or a double. */
static shunt_status cast_to_integer(shunt_function_call *call, char type)
{
    const shunt_expr *value = &call->args[0];
    shunt_expr number = *value;
    if (value->kind == SHUNT_EXPR_STRING &&
        shunt_call_convert(call, value, type == 'l' ? 't' : 'i', &number) != SHUNT_OK &&
        shunt_call_convert(call, value, 'd', &number) != SHUNT_OK) {
        return shunt_fail(&call->err, SHUNT_ERR_INVALID, "'%.*s' is not a number", SHUNT_STR_ARG(value->text));
    }
    return shunt_call_convert(call, &number, type, &call->result);
}

static shunt_status cast_to_float(shunt_function_call *call)
{
    const shunt_expr *value = &call->args[0];
    shunt_expr *result = &call->result;
    shunt_status status = shunt_call_convert(call, value, 'd', result);
    if (value->kind == SHUNT_EXPR_STRING) {
        shunt_number_parse_real(value->text, true, &result->real);
    } else {
        result->real = shunt_expr_is_integer(value) ? (float)value->integer : (float)result->real;
    }
    result->kind = SHUNT_EXPR_FLOAT;
    return status;
}

static shunt_status cast_to_boolean(shunt_function_call *call)
{
    const shunt_expr *value = &call->args[0];
    if (value->kind == SHUNT_EXPR_STRING) {
        shunt_str text = shunt_str_trim(value->text);
        return shunt_call_return(call,
                                 shunt_literal_boolean(shunt_str_is_nocase(text, "true") || shunt_str_is(text, "1")));
    }
    shunt_expr number = {0};
    shunt_status status = shunt_call_convert(call, value, 'd', &number);
    call->result = shunt_literal_boolean(number.real != 0);
    return status;
}

static shunt_status cast(shunt_function_call *call)
{
    static const struct {
        const char *name;
        char type;
    } types[] = {
        {"INT", 'i'},    {"INTEGER", 'i'}, {"LONG", 'l'},  {"BIGINT", 'l'},    {"FLOAT", 'f'},     {"DOUBLE", 'd'},
        {"STRING", 's'}, {"VARCHAR", 's'}, {"BYTES", 'b'}, {"VARBINARY", 'b'}, {"TIMESTAMP", 't'}, {"BOOLEAN", '?'},
    };
    for (size_t i = 0; i < SHUNT_COUNT(types); i++) {
        if (shunt_str_is_nocase(call->args[1].text, types[i].name)) {
            char type = types[i].type;
            return type == 'i' || type == 'l' ? cast_to_integer(call, type)
                   : type == 'f'              ? cast_to_float(call)
                   : type == '?'              ? cast_to_boolean(call)
                                              : shunt_call_convert(call, &call->args[0], type, &call->result);
        }
    }
    return SHUNT_ERR_UNSUPPORTED;
}

const shunt_function shunt_math_functions[] = {
    {"plus", "aa", arithmetic, '+'},
    {"add", "aa", arithmetic, '+'},
    {"minus", "aa", arithmetic, '-'},
    {"sub", "aa", arithmetic, '-'},
    {"times", "aa", arithmetic, '*'},
    {"mult", "aa", arithmetic, '*'},
    {"divide", "dd|d", divide, 0},
    {"div", "dd|d", divide, 0},
    {"intdiv", "dd", divide_down, 0},
    {"mod", "dd", real_function, MOD},
    {"positivemodulo", "dd", real_function, POSITIVE_MOD},
    {"least", "dd", real_function, LEAST},
    {"min", "dd", real_function, LEAST},
    {"greatest", "dd", real_function, GREATEST},
    {"max", "dd", real_function, GREATEST},
    {"negate", "d", real_function, NEGATE},
    {"abs", "d", real_function, ABS},
    {"ceil", "d", real_function, CEIL},
    {"ceiling", "d", real_function, CEIL},
    {"floor", "d", real_function, FLOOR},
    {"truncate", "d", real_function, TRUNCATE},
    {"sqrt", "d", real_function, SQRT},
    {"sign", "d", real_function, SIGN},
    {"pow", "dd", power, 0},
    {"power", "dd", power, 0},
    {"cast", "as", cast, 0},
    {0},
};
