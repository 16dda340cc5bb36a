/* Rows of the table model, as entries like those of the tree model.
 *
 * A device of the table model is a table and its tags. It has a path, whose first node is "table" where a tree has
 * "root":
 *
 *     table.plant.pumps.id=d1.line=`a.b`
 *
 * Tags are sorted by name, and those that are null are left out, so a device has one path however its columns were
 * ordered. An entry's names are its fields. So all that follows a device or a series, from a batch's order to a
 * sampler's state, works on tables unchanged. What is left over, the attributes and the order of the columns, is in the
 * entry's labels.
 *
 * A name or a tag's value is a node: it stands in backquotes unless it is a plain word. Names are in lower case.
 * Threads: any. */
#ifndef SHUNT_PIPE_MODEL_TABLE_H
#define SHUNT_PIPE_MODEL_TABLE_H

#include "common/base/arena.h"
#include "pipe/model/code.h"
#include "pipe/model/value.h"

#define SHUNT_TABLE_ROOT "table."

/* The numbers are IoTDB's, and are stored. */
typedef enum shunt_category {
    SHUNT_CATEGORY_TAG,
    SHUNT_CATEGORY_FIELD,
    SHUNT_CATEGORY_ATTRIBUTE,
    SHUNT_CATEGORY_TIME,
    SHUNT_CATEGORIES
} shunt_category;

/* "TAG" and so on. */
const char *shunt_category_name(shunt_category category);
bool shunt_category_parse(shunt_str name, shunt_category *category);

/* ---- Nodes ---- */

/* These append the node for a tag's value, and for a name, which is folded to lower case. */
void shunt_node_write(shunt_buf *out, shunt_str text);
void shunt_node_write_name(shunt_buf *out, shunt_str name);
/* Appends the text that a node stands for. With a `quote` other than 0, that is put round it, and doubled within. */
void shunt_node_read(shunt_buf *out, shunt_str node, char quote);

/* These check a name as a client wrote it, and append its node. `what` is "table" or "column". */
SHUNT_MUST_CHECK shunt_code shunt_database_write(shunt_buf *out, shunt_str name, shunt_error *err);
SHUNT_MUST_CHECK shunt_code shunt_table_name_write(shunt_buf *out, const char *what, shunt_str name, shunt_error *err);

/* ---- Paths ---- */

/* Whether it is the path of a database, a table, a device or a series of the table model. */
static inline bool shunt_is_table_path(shunt_str path)
{
    return path.len >= sizeof SHUNT_TABLE_ROOT && memcmp(path.ptr, SHUNT_TABLE_ROOT, sizeof SHUNT_TABLE_ROOT - 1) == 0;
}

/* Each is absent if the path ends before it. */
typedef struct shunt_table_parts {
    shunt_str database, table;
    shunt_str tags; /* all further nodes */
} shunt_table_parts;

shunt_table_parts shunt_table_parts_of(shunt_str path);
/* The path of a device's table. A path of the tree model is returned whole. */
shunt_str shunt_table_of(shunt_str device);

/* Whether the path is `top`, or lies below it. */
static inline bool shunt_path_within(shunt_str path, shunt_str top)
{
    return path.len >= top.len && memcmp(path.ptr, top.ptr, top.len) == 0 &&
           (path.len == top.len || path.ptr[top.len] == '.');
}

/* Takes the next tag off *tags. `value` is absent for a node without "=". False once they are used up. */
bool shunt_tags_next(shunt_str *tags, shunt_str *name, shunt_str *value);
/* The node of a tag's value; absent if it is null. */
shunt_str shunt_tags_find(shunt_str tags, shunt_str name);
/* The order of tags in a path. */
int shunt_tags_compare(shunt_str name, shunt_str other);
/* Appends the table of a path as a statement names it, or else its database: "plant"."pumps" */
void shunt_table_to_sql(shunt_buf *out, shunt_str path);

/* A selector is the path of a database or a table, followed by what a device must have, in any order: name=value,
 * name= for a tag that is null, or name=? for one that is not. A node without "=" picks one field, which is then given
 * in *field. */
bool shunt_selector_takes(shunt_str selector, shunt_str device, shunt_str *field);

/* Whether a tag's value, which is absent for null, is what a node of a selector wants. */
static inline bool shunt_tag_fits(shunt_str value, shunt_str wanted)
{
    return value.ptr == NULL ? wanted.len == 0 : shunt_str_is(wanted, "?") || shunt_str_equal(value, wanted);
}

/* How one site's rows are kept apart from another's at a target. All are nodes, and absent where nothing changes. */
typedef struct shunt_site {
    shunt_str database;
    shunt_str tag, value;
} shunt_site;

/* Appends a path or a selector as it is at the target. Where it has a tag of that name already, this gets "exported_"
 * before its name, so that no two devices become one. */
void shunt_site_rewrite(shunt_buf *out, const shunt_site *site, shunt_str path);

/* ---- Definitions ---- */

typedef struct shunt_table_column {
    shunt_str name; /* a node */
    shunt_type type;
    shunt_category category;
} shunt_table_column;

/* Zero-initialised, it is empty. Its memory is an arena's. */
typedef struct shunt_table_definition {
    shunt_table_column *columns;
    size_t count, capacity;
    bool is_declared; /* by CREATE TABLE; otherwise these are only the columns that rows have had */
} shunt_table_definition;

/* Copies the name too. False if memory ran out. */
bool shunt_table_definition_add(shunt_table_definition *table, shunt_arena *arena, shunt_table_column column);
/* NULL if there is no such column. */
const shunt_table_column *shunt_table_definition_find(const shunt_table_definition *table, shunt_str name);

/* ---- Labels ---- */

/* A column that is not a field. */
typedef struct shunt_table_label {
    shunt_category category;
    uint32_t fields_before;
    shunt_str name;  /* a node */
    shunt_str value; /* an attribute's text, or absent for null; a tag's value is in the path */
} shunt_table_label;

void shunt_label_write(shunt_buf *out, const shunt_table_label *label);
/* Takes the next one off an entry's labels. False at their end. */
bool shunt_label_next(shunt_reader *labels, shunt_table_label *label);

#endif
