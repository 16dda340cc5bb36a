/* What statements say of a series beside its name: its type, alias, encoding, compressor, tags and attributes.
 * Threads: any. */
#ifndef SHUNT_PIPE_CORE_DETAILS_H
#define SHUNT_PIPE_CORE_DETAILS_H

#include "pipe/core/parser.h"
#include "pipe/model/value.h"

/* The numbers are stored. */
typedef enum shunt_detail_kind {
    SHUNT_ALIAS,
    SHUNT_ENCODING,
    SHUNT_COMPRESSOR,
    SHUNT_TAG,
    SHUNT_ATTRIBUTE
} shunt_detail_kind;

typedef struct shunt_detail {
    shunt_detail_kind kind;
    shunt_str key, value; /* only tags and attributes have a key */
} shunt_detail;

typedef struct shunt_details {
    shunt_type type;
    shunt_buf packed; /* for each detail its kind as a byte, then its key and its value, each after its length */
    bool refused;     /* IoTDB would refuse an alteration that was read, as it does not fit what was there */
} shunt_details;

/* Takes the next detail off packed ones. False at their end. */
bool shunt_details_next(shunt_reader *packed, shunt_detail *detail);

/* The value of the first detail of a kind, or absent. */
shunt_str shunt_details_get(shunt_str packed, shunt_detail_kind kind);

/* Read what follows the name in CREATE TIMESERIES, and in ALTER TIMESERIES, into the details. */
void shunt_parse_details(shunt_parser *parser, shunt_details *details);
void shunt_parse_alteration(shunt_parser *parser, shunt_details *details);

#endif
