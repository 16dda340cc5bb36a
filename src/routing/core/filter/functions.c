#include "routing/core/filter/functions.h"

#include <math.h>

shunt_status shunt_call_charge(shunt_function_call *call, size_t bytes)
{
    return shunt_rewriter_charge(call->rewriter, bytes) ? SHUNT_OK : SHUNT_ERR_UNSUPPORTED;
}

shunt_status shunt_call_reserve(shunt_function_call *call, size_t len, char **bytes)
{
    if (shunt_call_charge(call, len) != SHUNT_OK) {
        return SHUNT_ERR_UNSUPPORTED;
    }
    *bytes = shunt_arena_alloc(call->rewriter->context->arena, len + 1, 1);
    call->result = shunt_literal_string((shunt_str){*bytes, len});
    return *bytes != NULL ? SHUNT_OK : SHUNT_ERR_NO_MEMORY;
}

shunt_status shunt_call_return_text(shunt_function_call *call, shunt_str text)
{
    char *bytes;
    shunt_status status = shunt_call_reserve(call, text.len, &bytes);
    if (status == SHUNT_OK && text.len > 0) {
        memcpy(bytes, text.ptr, text.len);
    }
    return status;
}

static shunt_status convert_to_text(shunt_function_call *call, const shunt_expr *value, shunt_expr *out)
{
    if (shunt_expr_is_real(value) && !shunt_number_prints_alike(value->real, value->kind == SHUNT_EXPR_FLOAT)) {
        return SHUNT_ERR_UNSUPPORTED;
    }
    shunt_number_text room;
    shunt_status status = shunt_call_return_text(call, shunt_literal_text(value, &room));
    *out = call->result;
    return status;
}

static shunt_status convert_to_bytes(shunt_function_call *call, const shunt_expr *value, shunt_expr *out)
{
    shunt_number_text room;
    shunt_str hex = shunt_str_trim(shunt_literal_text(value, &room));
    if (value->kind < SHUNT_EXPR_STRING || !shunt_literal_is_hex(hex)) {
        return shunt_fail(&call->err, SHUNT_ERR_INVALID, "'%.*s' is not bytes in hex", SHUNT_STR_ARG(hex));
    }
    char *bytes;
    shunt_status status = shunt_call_reserve(call, hex.len, &bytes);
    for (size_t i = 0; status == SHUNT_OK && i < hex.len; i++) {
        bytes[i] = shunt_ascii_lower(hex.ptr[i]);
    }
    *out = call->result;
    out->kind = SHUNT_EXPR_BYTES;
    return status;
}

static shunt_status parse_number(shunt_function_call *call, shunt_str text, char type, shunt_expr *out)
{
    shunt_expr string = shunt_literal_string(shunt_str_trim(text));
    shunt_data_type wanted = type == 'i'   ? SHUNT_TYPE_INT
                             : type == 'l' ? SHUNT_TYPE_LONG
                             : type == 'd' ? SHUNT_TYPE_DOUBLE
                                           : SHUNT_TYPE_TIMESTAMP;
    shunt_number_text room;
    if (!shunt_literal_convert(&string, wanted, call->rewriter->context->zone, &room, out)) {
        return shunt_fail(&call->err, SHUNT_ERR_INVALID, "cannot read '%.*s' as %s", SHUNT_STR_ARG(text),
                          shunt_data_type_name(wanted));
    }
    out->kind = type == 'i' ? SHUNT_EXPR_INT : out->kind;
    return SHUNT_OK;
}

shunt_status shunt_call_convert(shunt_function_call *call, const shunt_expr *value, char type, shunt_expr *out)
{
    bool real = shunt_expr_is_real(value);
    if (type == 'a' || (type == 's' && value->kind == SHUNT_EXPR_STRING)) {
        *out = *value;
    } else if (type == 's') {
        return convert_to_text(call, value, out);
    } else if (type == 'b') {
        return convert_to_bytes(call, value, out);
    } else if (value->kind == SHUNT_EXPR_STRING) {
        return parse_number(call, value->text, type, out);
    } else if (value->kind == SHUNT_EXPR_BYTES) {
        return shunt_fail(&call->err, SHUNT_ERR_INVALID, "expected a number, found bytes");
    } else if (type == 't' && value->kind != SHUNT_EXPR_LONG && value->kind != SHUNT_EXPR_DOUBLE) {
        return shunt_fail(&call->err, SHUNT_ERR_INVALID, "a timestamp is made only from a LONG, a DOUBLE or a string");
    } else if (type == 'd') {
        *out = shunt_literal_double(real ? value->real : (double)value->integer);
    } else if (type == 'i') {
        *out = shunt_literal_int(real ? shunt_number_to_int(value->real) : (int32_t)value->integer);
    } else {
        *out = shunt_literal_long(real ? shunt_number_to_long(value->real) : value->integer);
    }
    return SHUNT_OK;
}
