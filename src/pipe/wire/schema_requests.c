#include "pipe/wire/schema_requests.h"

#include "pipe/model/path.h"
#include "pipe/model/value.h"

/* The members of a series. A request has a field for each, holding one value or a list with one for each series. */
typedef enum member { NONE, PATH, TYPE, ENCODING, COMPRESSOR, PROPERTIES, TAGS, ATTRIBUTES, ALIAS, MEMBERS } member;

static const member members[][10] = {
    [SHUNT_CREATE_TIMESERIES] = {[2] = PATH, TYPE, ENCODING, COMPRESSOR, PROPERTIES, TAGS, ATTRIBUTES, ALIAS},
    [SHUNT_CREATE_MULTI_TIMESERIES] = {[2] = PATH, TYPE, ENCODING, COMPRESSOR, PROPERTIES, TAGS, ATTRIBUTES, ALIAS},
    [SHUNT_CREATE_ALIGNED_TIMESERIES] = {[3] = PATH, TYPE, ENCODING, COMPRESSOR, ALIAS, TAGS, ATTRIBUTES},
};

static const shunt_thrift_type wire_types[MEMBERS] = {
    [PATH] = SHUNT_THRIFT_STRING,    [TYPE] = SHUNT_THRIFT_I32,       [ENCODING] = SHUNT_THRIFT_I32,
    [COMPRESSOR] = SHUNT_THRIFT_I32, [PROPERTIES] = SHUNT_THRIFT_MAP, [TAGS] = SHUNT_THRIFT_MAP,
    [ATTRIBUTES] = SHUNT_THRIFT_MAP, [ALIAS] = SHUNT_THRIFT_STRING};

static const char *const encodings[] = {"PLAIN",   "DICTIONARY", "RLE",    "DIFF", "TS_2DIFF", "BITMAP",  "GORILLA_V1",
                                        "REGULAR", "GORILLA",    "ZIGZAG", "FREQ", "CHIMP",    "SPRINTZ", "RLBE"};
static const char *const compressors[] = {"UNCOMPRESSED", "SNAPPY", "GZIP", [7] = "LZ4", "ZSTD", "LZMA2"};

/* A reader for each member, so that the lists can be walked side by side. */
typedef struct columns {
    shunt_thrift at[MEMBERS];
    uint32_t count[MEMBERS];
    shunt_str device; /* of aligned series */
} columns;

static void append_literal(shunt_buf *out, shunt_str text)
{
    shunt_buf_putc(out, '\'');
    for (size_t i = 0; i < text.len; i++) {
        shunt_buf_append(out, text.ptr[i] == '\'' ? "''" : text.ptr + i, text.ptr[i] == '\'' ? 2 : 1);
    }
    shunt_buf_putc(out, '\'');
}

static void append_map(shunt_buf *out, columns *from, member which, const char *open, const char *between,
                       const char *close)
{
    uint32_t count = from->count[which] > 0 ? shunt_thrift_string_map(&from->at[which]) : 0;
    for (uint32_t i = 0; i < count; i++) {
        shunt_buf_puts(out, i == 0 ? open : between);
        append_literal(out, shunt_thrift_string(&from->at[which]));
        shunt_buf_putc(out, '=');
        append_literal(out, shunt_thrift_string(&from->at[which]));
    }
    shunt_buf_puts(out, count > 0 ? close : "");
}

shunt_code shunt_series_kind_to_sql(shunt_buf *out, int32_t type, uint32_t encoding, uint32_t compressor,
                                    shunt_error *err)
{
    if (shunt_type_name(type) == NULL || encoding >= SHUNT_COUNT(encodings) || compressor >= SHUNT_COUNT(compressors) ||
        compressors[compressor] == NULL) {
        return shunt_refuse(err, SHUNT_CODE_UNSUPPORTED, "the data type %d, encoding %u or compressor %u is unknown",
                            type, encoding, compressor);
    }
    shunt_buf_printf(out, "%s encoding=%s compressor=%s", shunt_type_name(type), encodings[encoding],
                     compressors[compressor]);
    return SHUNT_CODE_OK;
}

static shunt_code append_clauses(shunt_buf *out, columns *from, shunt_error *err)
{
    shunt_str alias = from->count[ALIAS] > 0 ? shunt_thrift_string(&from->at[ALIAS]) : (shunt_str){0};
    if (alias.len > 0) {
        shunt_code code = shunt_path_measurement(&alias, err);
        if (code != SHUNT_CODE_OK) {
            return code;
        }
        shunt_buf_putc(out, '(');
        shunt_path_to_sql(out, alias);
        shunt_buf_puts(out, ") ");
    }
    int32_t type = shunt_thrift_i32(&from->at[TYPE]);
    uint32_t encoding = (uint32_t)shunt_thrift_i32(&from->at[ENCODING]);
    uint32_t compressor = (uint32_t)shunt_thrift_i32(&from->at[COMPRESSOR]);
    shunt_code code = shunt_series_kind_to_sql(out, type, encoding, compressor, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    append_map(out, from, PROPERTIES, " ", " ", "");
    append_map(out, from, TAGS, " TAGS(", ", ", ")");
    append_map(out, from, ATTRIBUTES, " ATTRIBUTES(", ", ", ")");
    return SHUNT_CODE_OK;
}

static shunt_code add_series(shunt_creation *creation, columns *from, shunt_error *err)
{
    shunt_schema_item item = {.path = from->device, .name = shunt_thrift_string(&from->at[PATH])};
    shunt_code code = creation->kind == SHUNT_SCHEMA_ALIGNED
                          ? shunt_path_measurement(&item.name, err)
                          : shunt_path_series(item.name, &creation->arena, &item.path, &item.name, err);
    if (code != SHUNT_CODE_OK) {
        return code;
    }
    shunt_buf clauses = {0};
    code = append_clauses(&clauses, from, err);
    item.clauses = shunt_arena_copy(&creation->arena, shunt_buf_str(&clauses));
    if (clauses.failed || item.clauses.ptr == NULL || !shunt_creation_add(creation, item)) {
        code = shunt_refuse_memory(err);
    }
    shunt_buf_fini(&clauses);
    return code;
}

static void find_columns(columns *found, shunt_schema_call call, shunt_thrift *thrift)
{
    bool lists = call != SHUNT_CREATE_TIMESERIES;
    for (shunt_thrift_field field = {0}; shunt_thrift_next(thrift, &field); shunt_thrift_skip(thrift, &field)) {
        member which = field.id >= 0 && field.id < (int)SHUNT_COUNT(members[0]) ? members[call][field.id] : NONE;
        shunt_thrift value = *thrift;
        if (which != NONE && field.type == (lists ? SHUNT_THRIFT_LIST : wire_types[which])) {
            found->count[which] = lists ? shunt_thrift_list(&value, wire_types[which]) : 1;
            found->at[which] = value;
        } else if (shunt_thrift_is(&field, 2, SHUNT_THRIFT_STRING)) {
            found->device = shunt_thrift_string(&value);
        }
    }
}

static shunt_code read_series(shunt_creation *creation, shunt_schema_call call, shunt_thrift *thrift, shunt_error *err)
{
    columns found = {0};
    if (!shunt_thrift_find(thrift, 1, SHUNT_THRIFT_STRUCT)) {
        shunt_reader_fail(&thrift->in);
    }
    find_columns(&found, call, thrift);
    shunt_code code = shunt_thrift_check(thrift, err);
    for (member which = TYPE; which < MEMBERS && code == SHUNT_CODE_OK; which++) {
        if (found.count[which] != found.count[PATH] && (found.count[which] > 0 || which <= COMPRESSOR)) {
            code = shunt_refuse(err, SHUNT_CODE_FAILED, "the lists of the request differ in length: %u and %u",
                                found.count[PATH], found.count[which]);
        }
    }
    if (code == SHUNT_CODE_OK && creation->kind == SHUNT_SCHEMA_ALIGNED) {
        code = shunt_path_device(&found.device, &creation->arena, err);
    }
    for (uint32_t i = 0; i < found.count[PATH] && code == SHUNT_CODE_OK; i++) {
        code = add_series(creation, &found, err);
    }
    for (member which = PATH; which < MEMBERS && code == SHUNT_CODE_OK; which++) {
        code = shunt_thrift_check(&found.at[which], err);
    }
    return code;
}

shunt_code shunt_creation_read(shunt_creation *creation, shunt_schema_call call, shunt_thrift *thrift, shunt_error *err)
{
    if (call != SHUNT_SET_STORAGE_GROUP) {
        creation->kind = call == SHUNT_CREATE_ALIGNED_TIMESERIES ? SHUNT_SCHEMA_ALIGNED : SHUNT_SCHEMA_SERIES;
        return read_series(creation, call, thrift, err);
    }
    creation->kind = SHUNT_SCHEMA_DATABASE;
    shunt_schema_item item = {0};
    if (shunt_thrift_find(thrift, 2, SHUNT_THRIFT_STRING)) {
        item.path = shunt_thrift_string(thrift);
    }
    shunt_code code =
        thrift->in.failed ? shunt_thrift_check(thrift, err) : shunt_path_device(&item.path, &creation->arena, err);
    return code != SHUNT_CODE_OK || shunt_creation_add(creation, item) ? code : shunt_refuse_memory(err);
}
