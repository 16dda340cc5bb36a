/* The few queries that the catalogue answers: SHOW TIMESERIES, SHOW DEVICES, SHOW DATABASES and SELECT LAST;
 * and in the table dialect SHOW DATABASES, SHOW TABLES, DESCRIBE and SHOW DEVICES. */
#ifndef SHUNT_PIPE_CORE_QUERY_H
#define SHUNT_PIPE_CORE_QUERY_H

#include "pipe/core/parser.h"
#include "pipe/core/pattern.h"
#include "pipe/core/table_names.h"
#include "pipe/model/change.h"

typedef enum shunt_query_kind {
    SHUNT_QUERY_SERIES,
    SHUNT_QUERY_DEVICES,
    SHUNT_QUERY_DATABASES,
    SHUNT_QUERY_LAST,
    /* The table dialect's. All but the first have one path. */
    SHUNT_QUERY_TABLE_DATABASES,
    SHUNT_QUERY_TABLES,
    SHUNT_QUERY_COLUMNS,
    SHUNT_QUERY_TABLE_DEVICES
} shunt_query_kind;

typedef struct shunt_catalogue_query {
    shunt_query_kind kind;
    shunt_paths paths;
    const shunt_pattern *within; /* the series that the asker may see; NULL for all */
    shunt_str contains;          /* what a path must hold; may be empty */
    shunt_span times;            /* of last values */
    bool with_database, descending;
    uint64_t limit, offset;
    /* For a person: `contains` ignores case, and what is not known is left out or null, not a reason to refuse. */
    bool is_search;
} shunt_catalogue_query;

/* From the start of a statement. False, with the parser where it was, if it is of another kind. A clause that cannot be
 * answered stops the parser with SHUNT_CODE_UNSUPPORTED. */
bool shunt_parse_query(shunt_parser *parser, shunt_catalogue_query *query);
bool shunt_parse_table_query(shunt_parser *parser, const shunt_dialect *dialect, shunt_catalogue_query *query);

#endif
