#include "pipe/listeners/rest_reader.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/scan.h"

/* Finds the text of each wanted member, having checked that all of the body is JSON. */
static shunt_code find_members(shunt_str body, const char *const *names, size_t count, size_t required,
                               shunt_str *texts, shunt_error *err)
{
    if (body.len == 0 || body.ptr[0] == '\x1f') {
        return shunt_refuse(err, SHUNT_CODE_BAD_PARAMETER, "the body must be JSON, and not compressed");
    }
    shunt_scanner s;
    shunt_scanner_init(&s, body.ptr, body.len, body.len, err);
    shunt_str key;
    for (bool more = shunt_scanner_document(&s); more && shunt_scanner_key(&s, &key);
         more = shunt_scanner_next(&s, '{')) {
        size_t i = 0;
        while (i < count && !shunt_str_is(key, names[i])) {
            i++;
        }
        bool is_null = shunt_scanner_peek(&s) == 'n';
        const char *start = s.at;
        if (shunt_scanner_skip(&s) && i < count && !is_null) {
            texts[i] = (shunt_str){start, (size_t)(s.at - start)};
        }
    }
    if (shunt_scanner_finish(&s) != SHUNT_OK) {
        shunt_error_wrap(err, "the body is not a JSON object");
        return SHUNT_CODE_BAD_PARAMETER;
    }
    for (size_t i = 0; i < required; i++) {
        if (texts[i].ptr == NULL) {
            return shunt_refuse(err, SHUNT_CODE_INTERNAL, "%s should not be null", names[i]);
        }
    }
    return SHUNT_CODE_OK;
}

void shunt_rest_reader_init(shunt_rest_reader *r, shunt_str body, const char *const *names, size_t count,
                            size_t required, shunt_error *err)
{
    assert(required <= count && count <= SHUNT_REST_MEMBERS);
    *r = (shunt_rest_reader){.names = names, .count = count, .err = err};
    r->code = find_members(body, names, count, required, r->texts, err);
    for (size_t i = 0; i < count; i++) {
        shunt_str text = r->texts[i].ptr != NULL ? r->texts[i] : SHUNT_STR("null");
        shunt_scanner_init(&r->members[i], text.ptr, text.len, text.len, &r->unused);
    }
}

shunt_code shunt_rest_reader_finish(shunt_rest_reader *r)
{
    for (size_t i = 0; i < r->count; i++) {
        shunt_scanner_fini(&r->members[i]);
    }
    r->code = r->number.failed ? shunt_refuse_memory(r->err) : r->code;
    shunt_buf_fini(&r->number);
    return r->code;
}

bool shunt_rest_check(shunt_rest_reader *r, shunt_code code)
{
    r->code = r->code == SHUNT_CODE_OK ? code : r->code;
    return r->code == SHUNT_CODE_OK;
}

bool shunt_rest_expect(shunt_rest_reader *r, bool holds, int member, const char *what)
{
    if (!holds && r->code == SHUNT_CODE_OK) {
        r->code = shunt_refuse(r->err, SHUNT_CODE_INTERNAL, "%s: expected %s", r->names[member], what);
    }
    return r->code == SHUNT_CODE_OK;
}

bool shunt_rest_has_item(shunt_rest_reader *r, int member, bool first)
{
    shunt_scanner *s = &r->members[member];
    if (!shunt_rest_expect(r, !first || shunt_scanner_peek(s) == '[', member, "a list")) {
        return false;
    }
    return first ? shunt_scanner_first(s, '[') : shunt_scanner_next(s, '[');
}

bool shunt_rest_read_cell(shunt_rest_reader *r, int member, shunt_rest_cell *out)
{
    shunt_scanner *s = &r->members[member];
    out->is_string = shunt_scanner_peek(s) == '"';
    return shunt_rest_expect(r, shunt_scanner_text(s, &out->text), member, "a string, a number, true, false or null");
}

bool shunt_rest_read_string(shunt_rest_reader *r, int member, shunt_str *out)
{
    shunt_rest_cell found = {0};
    bool read = shunt_rest_read_cell(r, member, &found) && shunt_rest_expect(r, found.is_string, member, "a string");
    *out = found.text;
    return read;
}

static bool to_real(shunt_rest_reader *r, shunt_str text, shunt_type type, double *out)
{
    r->number.len = 0;
    shunt_buf_put(&r->number, text.ptr, text.len);
    const char *digits = shunt_buf_str(&r->number).ptr;
    bool is_word = shunt_str_is(text, "NaN") || shunt_str_is(text, "Infinity") || shunt_str_is(text, "-Infinity");
    char *end;
    *out = type == SHUNT_TYPE_FLOAT ? strtof(digits, &end) : strtod(digits, &end);
    return is_word || (text.len > 0 && end == digits + text.len && isfinite(*out) && strpbrk(digits, "xX") == NULL);
}

static bool to_integer(shunt_rest_reader *r, shunt_rest_cell value, bool truncates, int64_t *out)
{
    double real;
    if (value.is_string || shunt_str_to_i64(value.text, out)) {
        return !value.is_string;
    }
    if (!truncates || !to_real(r, value.text, SHUNT_TYPE_DOUBLE, &real) || fabs(real) >= 0x1p63) {
        return false;
    }
    *out = (int64_t)real;
    return true;
}

/* As IoTDB's JSON library does, it takes a number in quotes, and cuts a fraction off. */
bool shunt_rest_read_time(shunt_rest_reader *r, int member, int64_t *time)
{
    shunt_rest_cell found = {0};
    if (!shunt_rest_read_cell(r, member, &found)) {
        return false;
    }
    shunt_str text = shunt_str_trim(found.text), whole = text, fraction = text;
    if (!found.is_string && shunt_str_split(&fraction, '.', &whole) &&
        shunt_scan_count_digits(fraction) != fraction.len) {
        whole = text;
    }
    return shunt_rest_expect(r, shunt_str_to_i64(whole, time) || (text.len > 0 && to_integer(r, found, true, time)),
                             member, "numbers");
}

bool shunt_rest_put_value(shunt_rest_reader *r, shunt_buf *out, shunt_type type, shunt_rest_cell value, bool in_tablet)
{
    int64_t integer = 0;
    double real = 0;
    bool fits = value.text.ptr == NULL;
    value.text = fits ? SHUNT_STR("") : value.text;
    if (shunt_type_width(type) == 0) {
        shunt_buf_sized(out, value.text);
        return true;
    }
    if (type == SHUNT_TYPE_BOOLEAN) {
        bool truth = shunt_str_is(value.text, "true") || (in_tablet && shunt_str_is(value.text, "1"));
        shunt_buf_u8(out, truth);
        return fits || (!value.is_string &&
                        (truth || shunt_str_is(value.text, "false") || (in_tablet && shunt_str_is(value.text, "0"))));
    }
    if (type == SHUNT_TYPE_FLOAT || type == SHUNT_TYPE_DOUBLE) {
        fits = fits || ((in_tablet || !value.is_string) && to_real(r, value.text, type, &real));
        type == SHUNT_TYPE_FLOAT ? shunt_buf_float(out, (float)real) : shunt_buf_double(out, real);
        return fits;
    }
    fits = fits || to_integer(r, value, !in_tablet, &integer);
    if (shunt_type_width(type) == 8) {
        shunt_buf_be64(out, (uint64_t)integer);
        return fits;
    }
    shunt_buf_be32(out, (uint32_t)integer);
    return fits && integer >= INT32_MIN && integer <= INT32_MAX;
}
