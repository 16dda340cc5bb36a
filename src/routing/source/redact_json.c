#include "routing/source/redact_json.h"

#include <jansson.h>
#include <stdlib.h>

#include "routing/sql/lexer.h"

#define REDACTED "<redacted>"
#define SQL_MAP "!"

bool shunt_shape_keeps(shunt_shape shape, shunt_str name, shunt_shape *inner)
{
    for (size_t at = 0; at < shape.len; at++) {
        shunt_str listed = {shape.ptr + at, strcspn(shape.ptr + at, "{}!,")};
        size_t start = at += listed.len;
        for (int depth = 0; at < shape.len && (depth > 0 || shape.ptr[at] != ','); at++) {
            depth += (shape.ptr[at] == '{') - (shape.ptr[at] == '}');
        }
        if (shunt_str_equal(listed, name) || shunt_str_is(listed, "*")) {
            *inner = at == start               ? (shunt_shape){0}
                     : shape.ptr[start] == '!' ? SHUNT_STR(SQL_MAP)
                                               : (shunt_shape){shape.ptr + start + 1, at - start - 2};
            return true;
        }
    }
    return false;
}

/* Overrides */

/* A unit or format of time, such as 'day' or '1:HOURS:EPOCH', which is what overrides mostly hold. */
static bool is_time_word(shunt_str text)
{
    static const char *const words[] = {"1",      "epoch", "utc", "nanosecond", "microsecond", "millisecond", "second",
                                        "minute", "hour",  "day", "week",       "month",       "quarter",     "year"};
    for (shunt_str part; shunt_str_split(&text, ':', &part);) {
        part.len -= part.len > 1 && shunt_ascii_lower(part.ptr[part.len - 1]) == 's';
        size_t i = 0;
        while (i < SHUNT_COUNT(words) && !shunt_str_is_nocase(part, words[i])) {
            i++;
        }
        if (i == SHUNT_COUNT(words)) {
            return false;
        }
    }
    return true;
}

/* Writes the SQL without its comments. False if it holds any other literal, or is not SQL. */
static bool respell(shunt_str sql, shunt_buf *out)
{
    shunt_lexer lexer;
    shunt_buf_clear(out);
    for (shunt_lexer_init(&lexer, sql); lexer.kind != SHUNT_TOKEN_END; shunt_lexer_next(&lexer)) {
        shunt_str token = lexer.token;
        bool is_name = lexer.kind == SHUNT_TOKEN_WORD || lexer.kind == SHUNT_TOKEN_QUOTED;
        bool is_unit = lexer.kind == SHUNT_TOKEN_STRING && token.ptr[0] == '\'' &&
                       is_time_word((shunt_str){token.ptr + 1, token.len - 2});
        if (!is_name && !is_unit && lexer.kind != SHUNT_TOKEN_SYMBOL) {
            return false;
        }
        shunt_buf_puts(out, out->len > 0 ? " " : "");
        shunt_buf_append(out, token.ptr, token.len);
    }
    return true;
}

/* An override that must match a literal is left out, so the query is pruned as it is written. One that brings a literal
 * in becomes an unknown function, which prunes nothing. */
static json_t *cut_overrides(json_t *map)
{
    json_t *cut = json_object();
    shunt_buf from = {0}, to = {0};
    const char *key;
    json_t *value;
    json_object_foreach(map, key, value)
    {
        if (cut == NULL || !json_is_string(value) || !respell(shunt_str_of(key), &from)) {
            continue;
        }
        bool is_kept = respell((shunt_str){json_string_value(value), json_string_length(value)}, &to);
        shunt_str sql = is_kept ? shunt_buf_str(&to) : SHUNT_STR("redacted()");
        if (from.failed || to.failed ||
            json_object_set_new_nocheck(cut, shunt_buf_str(&from).ptr, json_stringn_nocheck(sql.ptr, sql.len)) != 0) {
            json_decref(cut);
            cut = NULL;
        }
    }
    shunt_buf_fini(&from);
    shunt_buf_fini(&to);
    return cut;
}

/* Documents */

/* A new reference; NULL if memory ran out. The depth is bounded by jansson's parser. */
static json_t *cut_value(json_t *value, shunt_shape shape)
{
    if (!json_is_object(value) && !json_is_array(value)) {
        return shape.ptr == NULL || json_is_null(value) ? json_incref(value) : json_string(REDACTED);
    }
    if (json_is_object(value) && shunt_str_is(shape, SQL_MAP)) {
        return cut_overrides(value);
    }
    json_t *cut = json_is_array(value) ? json_array() : json_object();
    bool ok = cut != NULL;
    const char *key;
    size_t index;
    json_t *member;
    json_array_foreach(value, index, member)
    {
        ok = ok && json_array_append_new(cut, cut_value(member, shape)) == 0;
    }
    json_object_foreach(value, key, member)
    {
        shunt_shape inner;
        ok = ok && (!shunt_shape_keeps(shape, shunt_str_of(key), &inner) ||
                    json_object_set_new(cut, key, cut_value(member, inner)) == 0);
    }
    if (!ok) {
        json_decref(cut);
        return NULL;
    }
    return cut;
}

void shunt_redact_document(shunt_buf *out, shunt_str text, shunt_shape shape)
{
    enum { AS_ROUTING_READS = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK };
    json_error_t error;
    json_t *document = json_loadb(text.ptr, text.len, AS_ROUTING_READS, &error);
    if (document == NULL && json_error_code(&error) == json_error_numeric_overflow) {
        document = json_loadb(text.ptr, text.len, AS_ROUTING_READS | JSON_DECODE_INT_AS_REAL, &error);
    }
    json_t *cut = document != NULL ? cut_value(document, shape) : NULL;
    char *written = cut != NULL ? json_dumps(cut, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
    out->failed |= document != NULL ? written == NULL : json_error_code(&error) == json_error_out_of_memory;
    shunt_buf_json_string(out, shunt_str_of(written != NULL ? written : REDACTED));
    free(written);
    json_decref(cut);
    json_decref(document);
}
