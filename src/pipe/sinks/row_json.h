/* A row as JSON: {"device":"root.plant.d1","time":1700000000000,"values":{"rpm":1200}}
 *
 * A row of a table has "database" and "table" in place of the device, and "tags" and "attributes" before its values. */
#ifndef SHUNT_PIPE_SINKS_ROW_JSON_H
#define SHUNT_PIPE_SINKS_ROW_JSON_H

#include "pipe/model/rows.h"

/* Zero-initialised, it is ready. */
typedef struct shunt_row_printer {
    shunt_rows rows;
    bool keeps_untyped; /* prints untyped text as it came, instead of inferring its type */
    shunt_buf keys;     /* the current list's names, each as a length and `"name":` */
    shunt_buf names;    /* that list */
    bool is_of_table;   /* and that list's names are nodes */
    shunt_buf head;     /* what the entry's rows have before the time, and then what they have after it */
    size_t time_at;
    size_t values_at; /* where the values of the last row start in its output */
    shunt_buf scratch;
} shunt_row_printer;

/* Starts on an entry; step with shunt_rows_next(&printer->rows). False if memory ran out. */
bool shunt_row_printer_open(shunt_row_printer *printer, const shunt_entry *entry);

/* Appends the current row without its closing brace, so that members can be added. Nulls are left out; if that is all
 * of them, it appends nothing and returns false. */
bool shunt_row_print(shunt_row_printer *printer, shunt_buf *out);
/* Adds to an object the members "database" and "table" of a path of the table model, as far as it has them. */
void shunt_table_to_json(shunt_buf *out, shunt_str path);
/* Adds a member whose key and value are nodes. Of a selector's other values, the empty one is null and "?" is true. */
void shunt_tag_to_json(shunt_buf *out, shunt_str name, shunt_str value);
void shunt_row_printer_fini(shunt_row_printer *printer);

#endif
