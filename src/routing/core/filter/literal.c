#include "routing/core/filter/literal.h"

shunt_str shunt_literal_text(const shunt_expr *literal, shunt_number_text *room)
{
    if (shunt_expr_is_integer(literal)) {
        return shunt_number_print_integer(literal->integer, room);
    }
    if (shunt_expr_is_real(literal)) {
        return shunt_number_print_real(literal->real, literal->kind == SHUNT_EXPR_FLOAT, SHUNT_NOTATION_JAVA, room);
    }
    if (literal->kind == SHUNT_EXPR_BOOLEAN) {
        return shunt_str_of(literal->integer != 0 ? "true" : "false");
    }
    return literal->kind == SHUNT_EXPR_NULL ? SHUNT_STR("null") : literal->text;
}

bool shunt_literal_is_hex(shunt_str text)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = shunt_ascii_lower(text.ptr[i]);
        if ((c < '0' || c > '9') && (c < 'a' || c > 'f')) {
            return false;
        }
    }
    return text.len % 2 == 0;
}

bool shunt_literal_parse_timestamp(shunt_str text, const shunt_zone *zone, int64_t *ms)
{
    static const shunt_time_format timestamp = {.kind = SHUNT_TIME_TIMESTAMP, .unit = SHUNT_MILLISECONDS, .size = 1};
    return shunt_time_to_ms(&timestamp, zone, text, ms, NULL) == SHUNT_OK;
}

bool shunt_literal_convert(const shunt_expr *literal, shunt_data_type type, const shunt_zone *zone,
                           shunt_number_text *room, shunt_expr *out)
{
    bool integral = type == SHUNT_TYPE_INT || type == SHUNT_TYPE_LONG || type == SHUNT_TYPE_TIMESTAMP;
    if (integral && shunt_expr_is_integer(literal)) {
        *out = shunt_literal_long(literal->integer);
        return type != SHUNT_TYPE_INT || out->integer == (int32_t)out->integer;
    }
    shunt_str text = shunt_literal_text(literal, room);
    *out = shunt_literal_long(0);
    switch (type) {
    case SHUNT_TYPE_INT:
        return shunt_str_to_i64(text, &out->integer) && out->integer == (int32_t)out->integer;
    case SHUNT_TYPE_LONG:
        return shunt_str_to_i64(text, &out->integer);
    case SHUNT_TYPE_TIMESTAMP:
        return shunt_literal_parse_timestamp(text, zone, &out->integer);
    case SHUNT_TYPE_FLOAT:
    case SHUNT_TYPE_DOUBLE:
    case SHUNT_TYPE_BIG_DECIMAL:
        out->kind = type == SHUNT_TYPE_FLOAT ? SHUNT_EXPR_FLOAT : SHUNT_EXPR_DOUBLE;
        return shunt_number_parse_real(text, type == SHUNT_TYPE_FLOAT, &out->real);
    case SHUNT_TYPE_BOOLEAN:
        *out = shunt_literal_int(shunt_str_is_nocase(text, "true") || shunt_str_is(text, "1"));
        return true;
    default:
        *out = shunt_literal_string(text);
        return type != SHUNT_TYPE_BYTES || shunt_literal_is_hex(text);
    }
}

int shunt_literal_compare(const shunt_expr *a, const shunt_expr *b)
{
    if (a->kind == SHUNT_EXPR_STRING || a->kind == SHUNT_EXPR_BYTES) {
        return shunt_str_compare_java(a->text, b->text);
    }
    return shunt_expr_is_real(a) ? SHUNT_ORDER(a->real, b->real) : SHUNT_ORDER(a->integer, b->integer);
}

const char *shunt_data_type_name(shunt_data_type type)
{
    static const char *const names[] = {
        [SHUNT_TYPE_OTHER] = "OTHER",     [SHUNT_TYPE_INT] = "INT",
        [SHUNT_TYPE_LONG] = "LONG",       [SHUNT_TYPE_FLOAT] = "FLOAT",
        [SHUNT_TYPE_DOUBLE] = "DOUBLE",   [SHUNT_TYPE_BIG_DECIMAL] = "BIG_DECIMAL",
        [SHUNT_TYPE_BOOLEAN] = "BOOLEAN", [SHUNT_TYPE_TIMESTAMP] = "TIMESTAMP",
        [SHUNT_TYPE_STRING] = "STRING",   [SHUNT_TYPE_BYTES] = "BYTES",
    };
    return names[type];
}
