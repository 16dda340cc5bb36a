/* The columns are sorted by name, first ignoring case, so that one search serves both kinds of look-up. A time spec
 * that cannot be used does not fail the schema: it matters only if it is that of a table's time column. */
#include "routing/core/config/schema.h"

#include <stdlib.h>

#include "common/base/buf.h"
#include "routing/core/config/document.h"

struct shunt_schema {
    shunt_schema_column *columns;
    size_t count;
};

static const char *const type_names[] = {
    [SHUNT_TYPE_INT] = "INT",
    [SHUNT_TYPE_LONG] = "LONG",
    [SHUNT_TYPE_FLOAT] = "FLOAT",
    [SHUNT_TYPE_DOUBLE] = "DOUBLE",
    [SHUNT_TYPE_BIG_DECIMAL] = "BIG_DECIMAL",
    [SHUNT_TYPE_BOOLEAN] = "BOOLEAN",
    [SHUNT_TYPE_TIMESTAMP] = "TIMESTAMP",
    [SHUNT_TYPE_STRING] = "STRING",
    [SHUNT_TYPE_BYTES] = "BYTES",
};

static shunt_schema_column *add_column(shunt_schema *schema, shunt_member spec)
{
    shunt_schema_column *column = &schema->columns[schema->count++];
    column->name = shunt_member_text(shunt_member_get(spec, "name"));
    if (column->name.ptr == NULL) {
        shunt_member_fail(spec, SHUNT_ERR_INVALID, "the column has no name");
    }
    shunt_str type = shunt_member_text(shunt_member_get(spec, "dataType"));
    for (size_t i = SHUNT_TYPE_OTHER + 1; i < SHUNT_COUNT(type_names); i++) {
        if (shunt_str_is(type, type_names[i])) {
            column->type = (shunt_data_type)i;
        }
    }
    column->single_value = true;
    shunt_member_boolean(shunt_member_get(spec, "singleValueField"), &column->single_value);
    return column;
}

static void set_time_format(shunt_schema_column *column, shunt_member spec, shunt_str text)
{
    shunt_time_format *format = shunt_document_alloc(spec.document, 1, sizeof *format);
    if (format == NULL) {
        return;
    }
    shunt_error fault;
    shunt_status status = shunt_time_format_parse(column->type == SHUNT_TYPE_TIMESTAMP ? SHUNT_STR("TIMESTAMP") : text,
                                                  spec.document->zones, spec.document->arena, format, &fault);
    if (status == SHUNT_OK) {
        column->time = format;
    } else if (status == SHUNT_ERR_NO_MEMORY) {
        shunt_member_fail(spec, status, "%s", fault.message);
    } else {
        column->time_fault = shunt_document_copy(spec.document, shunt_str_of(fault.message)).ptr;
    }
}

static const char *text_or(shunt_member object, const char *key, const char *otherwise)
{
    const char *text = shunt_member_text(shunt_member_get(object, key)).ptr;
    return text != NULL ? text : otherwise;
}

static void add_legacy_time_column(shunt_schema *schema, shunt_member field)
{
    shunt_member spec = shunt_member_get(field, "outgoingGranularitySpec");
    if (spec.value == NULL) {
        spec = shunt_member_get(field, "incomingGranularitySpec");
    }
    shunt_buf format = {0};
    shunt_buf_printf(&format, "%s:%s:%s", text_or(spec, "timeUnitSize", "1"), text_or(spec, "timeType", "?"),
                     text_or(spec, "timeFormat", "EPOCH"));
    if (format.failed) {
        shunt_member_fail(spec, SHUNT_ERR_NO_MEMORY, "out of memory");
    }
    set_time_format(add_column(schema, spec), spec, shunt_buf_str(&format));
    shunt_buf_fini(&format);
}

static void read_columns(shunt_schema *schema, shunt_member root)
{
    shunt_member dated = shunt_member_get(root, "dateTimeFieldSpecs"), legacy = shunt_member_get(root, "timeFieldSpec");
    shunt_member lists[] = {dated, shunt_member_get(root, "dimensionFieldSpecs"),
                            shunt_member_get(root, "metricFieldSpecs"), shunt_member_get(root, "complexFieldSpecs")};
    size_t room = 1;
    for (size_t i = 0; i < SHUNT_COUNT(lists); i++) {
        room += shunt_member_length(lists[i]);
    }
    schema->columns = shunt_document_alloc(root.document, room, sizeof *schema->columns);
    if (schema->columns == NULL) {
        return;
    }
    for (size_t i = 0; i < SHUNT_COUNT(lists); i++) {
        for (size_t k = 0; k < shunt_member_length(lists[i]); k++) {
            shunt_member spec = shunt_member_at(lists[i], k);
            shunt_schema_column *column = add_column(schema, spec);
            if (lists[i].value == dated.value) {
                set_time_format(column, spec, shunt_member_text(shunt_member_get(spec, "format")));
            }
        }
    }
    if (legacy.value != NULL) {
        add_legacy_time_column(schema, legacy);
    }
}

static int compare_names(shunt_str a, shunt_str b)
{
    int order = shunt_str_compare_nocase(a, b);
    return order != 0 ? order : shunt_str_compare_java(a, b);
}

static int compare_columns(const void *a, const void *b)
{
    return compare_names(((const shunt_schema_column *)a)->name, ((const shunt_schema_column *)b)->name);
}

shunt_status shunt_schema_parse(const shunt_znrecord *record, const shunt_zone_source *zones, shunt_arena *arena,
                                const shunt_schema **out, shunt_error *err)
{
    shunt_schema *schema = shunt_arena_alloc(arena, 1, sizeof *schema);
    if (schema == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_document document = {.arena = arena, .err = err, .zones = zones};
    shunt_member root = shunt_document_field(&document, record, "schemaJSON");
    if (root.value == NULL) {
        shunt_member_fail(root, SHUNT_ERR_INVALID, "the simple field is missing");
    }
    read_columns(schema, root);
    shunt_status status = shunt_document_close(&document);
    if (status == SHUNT_OK && schema->columns != NULL) {
        qsort(schema->columns, schema->count, sizeof *schema->columns, compare_columns);
        *out = schema;
    }
    return status;
}

const shunt_schema_column *shunt_schema_find(const shunt_schema *schema, shunt_str name, bool any_case)
{
    const shunt_schema_column *other_case = NULL;
    for (size_t low = 0, high = schema->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const shunt_schema_column *column = &schema->columns[middle];
        int order = shunt_str_compare_nocase(name, column->name);
        if (order == 0) {
            other_case = column;
            order = shunt_str_compare_java(name, column->name);
        }
        if (order == 0) {
            return column;
        }
        if (order < 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return any_case ? other_case : NULL;
}

size_t shunt_schema_column_count(const shunt_schema *schema)
{
    return schema->count;
}

const shunt_schema_column *shunt_schema_column_at(const shunt_schema *schema, size_t index)
{
    return &schema->columns[index];
}
