/* Literals as values: making, spelling, converting and comparing them. Nothing here allocates. */
#ifndef SHUNT_ROUTING_CORE_FILTER_LITERAL_H
#define SHUNT_ROUTING_CORE_FILTER_LITERAL_H

#include "routing/core/config/schema.h"
#include "routing/sql/expr.h"
#include "routing/sql/number.h"

static inline shunt_expr shunt_literal_boolean(bool value)
{
    return (shunt_expr){.kind = SHUNT_EXPR_BOOLEAN, .integer = value};
}

static inline shunt_expr shunt_literal_int(int32_t value)
{
    return (shunt_expr){.kind = SHUNT_EXPR_INT, .integer = value};
}

static inline shunt_expr shunt_literal_long(int64_t value)
{
    return (shunt_expr){.kind = SHUNT_EXPR_LONG, .integer = value};
}

static inline shunt_expr shunt_literal_double(double value)
{
    return (shunt_expr){.kind = SHUNT_EXPR_DOUBLE, .real = value};
}

static inline shunt_expr shunt_literal_string(shunt_str text)
{
    return (shunt_expr){.kind = SHUNT_EXPR_STRING, .text = text};
}

static inline bool shunt_literal_is(const shunt_expr *expr, bool truth)
{
    return expr->kind == SHUNT_EXPR_BOOLEAN && expr->integer == truth;
}

/* The text that Pinot makes of a literal. It lies in `room` if the literal is a number. */
shunt_str shunt_literal_text(const shunt_expr *literal, shunt_number_text *room);

/* Reads the literal's text as a value of a column's type, as strictly as Pinot does: 5.0 is no LONG. A timestamp gives
 * a LONG, a boolean an INT, and a BIG_DECIMAL the nearest DOUBLE. Text may lie in `room`. False if it is not one. */
bool shunt_literal_convert(const shunt_expr *literal, shunt_data_type type, const shunt_zone *zone,
                           shunt_number_text *room, shunt_expr *out);

/* Orders two literals of the same kind. */
int shunt_literal_compare(const shunt_expr *a, const shunt_expr *b);

/* Whether the text is a whole number of bytes in hex. */
bool shunt_literal_is_hex(shunt_str text);

/* Reads TIMESTAMP text, or a number of ms. */
bool shunt_literal_parse_timestamp(shunt_str text, const shunt_zone *zone, int64_t *ms);

const char *shunt_data_type_name(shunt_data_type type);

#endif
