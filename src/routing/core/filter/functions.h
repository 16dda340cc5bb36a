/* The scalar functions that shunt evaluates when all their arguments are literals. Each gives what Pinot's gives. */
#ifndef SHUNT_ROUTING_CORE_FILTER_FUNCTIONS_H
#define SHUNT_ROUTING_CORE_FILTER_FUNCTIONS_H

#include "routing/core/filter/literal.h"
#include "routing/core/filter/rewriter.h"

enum { SHUNT_MAX_PARAMETERS = 5 };

typedef struct shunt_function_call {
    shunt_rewriter *rewriter;
    int variant;
    size_t count;
    shunt_expr args[SHUNT_MAX_PARAMETERS]; /* converted to the parameters' types; none is NULL */
    shunt_expr result;
    shunt_error err;
} shunt_function_call;

typedef struct shunt_function {
    const char *name;
    /* A letter for each: i is INT, l LONG, d DOUBLE, t a timestamp as LONG, s STRING, b BYTES and a anything. Those
     * after a | may be left out. */
    const char *parameters;
    /* SHUNT_ERR_INVALID where Pinot fails the query; SHUNT_ERR_UNSUPPORTED, with no message, to leave the call as it
     * is. */
    shunt_status (*evaluate)(shunt_function_call *call);
    int variant; /* for an `evaluate` that serves several functions */
} shunt_function;

/* Each ends with a NULL name. */
extern const shunt_function shunt_math_functions[], shunt_text_functions[], shunt_time_functions[];

/* NULL if shunt has no such function. */
const shunt_function *shunt_function_find(shunt_str name, size_t argument_count);

/* Converts an argument to the type that a letter of `parameters` names. */
SHUNT_MUST_CHECK shunt_status shunt_call_convert(shunt_function_call *call, const shunt_expr *value, char type,
                                                 shunt_expr *out);

/* SHUNT_ERR_UNSUPPORTED where shunt_rewriter_charge() says no. */
SHUNT_MUST_CHECK shunt_status shunt_call_charge(shunt_function_call *call, size_t bytes);

/* Makes the result a string of `len` bytes, which the caller then writes at *bytes. */
SHUNT_MUST_CHECK shunt_status shunt_call_reserve(shunt_function_call *call, size_t len, char **bytes);

/* Makes the result a copy of the text. */
SHUNT_MUST_CHECK shunt_status shunt_call_return_text(shunt_function_call *call, shunt_str text);

static inline SHUNT_MUST_CHECK shunt_status shunt_call_return(shunt_function_call *call, shunt_expr result)
{
    call->result = result;
    return SHUNT_OK;
}

#endif
