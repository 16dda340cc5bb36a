#include "routing/audit/log_record.h"

#include <stdlib.h>

#include "common/base/calendar.h"
#include "common/base/scan.h"

enum { LEAST_MODEL = 4, MOST_MODEL = 12, MOST_BEFORE_TIME = 512 };

/* What follows the first occurrence; absent if there is none. */
static shunt_str after(shunt_str text, const char *wanted)
{
    size_t len = strlen(wanted);
    const char *found = text.len >= len ? memmem(text.ptr, text.len, wanted, len) : NULL;
    return found != NULL ? (shunt_str){found + len, text.len - (size_t)(found - text.ptr) - len} : (shunt_str){0};
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Whether the text starts as the pattern does, in which any digit stands for any other. */
static bool starts_like(shunt_str text, shunt_str pattern)
{
    for (size_t i = 0; i < pattern.len; i++) {
        if (i == text.len || (is_digit(pattern.ptr[i]) ? !is_digit(text.ptr[i]) : pattern.ptr[i] != text.ptr[i])) {
            return false;
        }
    }
    return true;
}

/* Times */

static bool scan_offset(shunt_str *rest, int64_t *offset_ms)
{
    int hours, minutes = 0, sign = shunt_scan_sign(rest);
    *offset_ms = 0;
    if (sign == 0 || !shunt_scan_digits(rest, 2, 2, &hours)) {
        return sign == 0 && shunt_scan_char(rest, 'Z');
    }
    shunt_scan_char(rest, ':');
    shunt_scan_digits(rest, 2, 2, &minutes);
    *offset_ms = sign * (hours * INT64_C(60) + minutes) * 60000;
    return true;
}

static bool scan_either(shunt_str *rest, char a, char b)
{
    return shunt_scan_char(rest, a) || shunt_scan_char(rest, b);
}

static bool scan_time(shunt_str rest, const shunt_zone *zone, int64_t *ms)
{
    shunt_civil at = {0};
    int year, billionths = 0;
    if (!shunt_scan_digits(&rest, 4, 4, &year) || !scan_either(&rest, '/', '-') ||
        !shunt_scan_digits(&rest, 2, 2, &at.month) || !scan_either(&rest, '/', '-') ||
        !shunt_scan_digits(&rest, 2, 2, &at.day) || !scan_either(&rest, ' ', 'T') ||
        !shunt_scan_digits(&rest, 2, 2, &at.hour) || !shunt_scan_char(&rest, ':') ||
        !shunt_scan_digits(&rest, 2, 2, &at.minute) || !shunt_scan_char(&rest, ':') ||
        !shunt_scan_digits(&rest, 2, 2, &at.second)) {
        return false;
    }
    if (scan_either(&rest, '.', ',')) {
        shunt_scan_fraction(&rest, 9, &billionths);
    }
    at.year = year;
    at.millisecond = billionths / 1000000;
    int64_t offset_ms;
    if (!shunt_civil_to_ms(&at, ms)) {
        return false;
    }
    *ms = scan_offset(&rest, &offset_ms) ? *ms - offset_ms : shunt_zone_from_local(zone, *ms).earlier;
    return true;
}

static bool read_number(shunt_str text, size_t most_digits, int64_t *out)
{
    text = text.ptr != NULL ? shunt_str_trim(text) : text;
    text.len = shunt_scan_count_digits(text);
    return text.len > 0 && text.len <= most_digits && shunt_str_to_i64(text, out);
}

int64_t shunt_log_time(shunt_str text, const shunt_zone *zone)
{
    int64_t value;
    if (text.len > 0 && text.ptr[0] == '{') {
        static const char *const members[] = {"\"@timestamp\":", "\"timestamp\":", "\"time\":", "\"timeMillis\":"};
        if (read_number(after(text, "\"epochSecond\":"), 12, &value)) {
            return value * 1000;
        }
        shunt_str member = {0};
        for (size_t i = 0; member.ptr == NULL && i < SHUNT_COUNT(members); i++) {
            member = after(text, members[i]);
        }
        text = member.ptr != NULL ? shunt_str_trim(member) : SHUNT_STR("");
    }
    if (shunt_scan_count_digits(text) == 13 && read_number(text, 13, &value)) {
        return value;
    }
    for (size_t at = 0; at < SHUNT_MIN(text.len, MOST_BEFORE_TIME); at++) {
        if (is_digit(text.ptr[at]) && scan_time((shunt_str){text.ptr + at, text.len - at}, zone, &value)) {
            return value;
        }
    }
    return SHUNT_NO_TIME;
}

/* Wrappers */

static bool scan_hex(shunt_str *rest, uint32_t *out)
{
    char digits[5] = {0}, *end;
    memcpy(digits, rest->ptr, SHUNT_MIN(rest->len, 4));
    *out = (uint32_t)strtoul(digits, &end, 16) & 0xffff;
    shunt_scan_skip(rest, (size_t)(end - digits));
    return end == digits + 4;
}

/* Appends the rest of a JSON string. A line may have been cut anywhere, so nothing is an error. */
static void unescape(shunt_str rest, shunt_buf *out)
{
    static const char letters[] = "btnfr", controls[] = "\b\t\n\f\r";
    while (rest.len > 0 && rest.ptr[0] != '"') {
        bool escaped = rest.len > 1 && shunt_scan_char(&rest, '\\');
        char c = rest.ptr[0], bytes[4];
        shunt_scan_skip(&rest, 1);
        uint32_t unit, low;
        if (!escaped || c != 'u' || !scan_hex(&rest, &unit)) {
            const char *letter = escaped ? memchr(letters, c, sizeof letters - 1) : NULL;
            shunt_buf_putc(out, letter != NULL ? controls[letter - letters] : c);
            continue;
        }
        if (unit >> 10 == 0x36 && shunt_str_strip_prefix(&rest, "\\u") && scan_hex(&rest, &low)) {
            unit = 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff);
        }
        shunt_buf_append(out, bytes, shunt_utf8_encode(unit, bytes));
    }
}

/* Takes off what kubectl, Docker Compose and a Kubernetes node put before every line, even those within a message. */
static void strip_wrappers(shunt_log_record *record)
{
    shunt_str *line = &record->line, rest = *line, word;
    if (shunt_str_strip_prefix(&rest, "[pod/") && shunt_str_split(&rest, ' ', &word) && rest.ptr != NULL) {
        *line = rest;
    }
    rest = *line;
    shunt_str_split(&rest, ' ', &word);
    while (shunt_scan_char(&rest, ' ')) {
    }
    bool is_container = word.len > 2 && is_digit(word.ptr[word.len - 1]) &&
                        (word.ptr[word.len - 2] == '-' || word.ptr[word.len - 2] == '_');
    if (is_container && rest.len > 0 && shunt_str_strip_prefix(&rest, "| ")) {
        *line = rest;
    }
    rest = *line;
    if (!starts_like(rest, SHUNT_STR("0000-00-00T00:00:00")) || !shunt_str_split(&rest, ' ', &word) ||
        rest.ptr == NULL) {
        return;
    }
    if (shunt_str_strip_prefix(&rest, "stdout ") || shunt_str_strip_prefix(&rest, "stderr ")) {
        record->is_partial = shunt_scan_char(&rest, 'P');
        shunt_scan_char(&rest, 'F');
        shunt_scan_char(&rest, ' ');
        *line = rest;
    } else if (starts_like(word, SHUNT_STR("0000-00-00T00:00:00.000000000"))) {
        *line = rest;
    }
}

/* Messages */

/* Finds `opening`, a number and `closing`. Returns what follows, and sets the record's prefix and id. */
static shunt_str find_message(shunt_str line, const char *opening, const char *closing, shunt_log_record *out)
{
    for (shunt_str rest = after(line, opening); rest.ptr != NULL; rest = after(rest, opening)) {
        shunt_str id = rest, message = rest;
        shunt_scan_char(&message, '-');
        size_t digits = shunt_scan_count_digits(message);
        shunt_scan_skip(&message, digits);
        id.len -= message.len;
        if (digits > 0 && digits <= 20 && shunt_str_strip_prefix(&message, closing)) {
            out->prefix = (shunt_str){line.ptr, (size_t)(rest.ptr - line.ptr) - strlen(opening)};
            out->id = id;
            return message;
        }
    }
    return (shunt_str){0};
}

/* `fields` starts with the table's name. The last is the query. */
static void read_completed(shunt_str fields, shunt_log_record *out)
{
    out->kind = SHUNT_RECORD_COMPLETED;
    out->sql = after(fields, ",query=");
    fields.len -= out->sql.len;
    out->multi_stage = shunt_scan_char(&fields, '[') || after(fields, ",queryEngine=multiStage").ptr != NULL;
    shunt_str table, database;
    shunt_str_split(&fields, ',', &table);
    if (!out->multi_stage && shunt_str_split(&table, '.', &database) && table.ptr != NULL) {
        out->database = database;
    }
}

static void read_dropped(shunt_log_record *out)
{
    static const char message[] = " logs were dropped.";
    shunt_str rest = after(out->line, message);
    if (rest.ptr == NULL) {
        return;
    }
    shunt_str number = {rest.ptr - strlen(message), 0};
    for (; number.ptr > out->line.ptr && is_digit(number.ptr[-1]); number.ptr--) {
        number.len++;
    }
    int64_t count;
    if (read_number(number, 12, &count)) {
        out->kind = SHUNT_RECORD_DROPPED;
        out->dropped = (uint64_t)count;
    }
}

static void read_message(shunt_log_record *out)
{
    shunt_str fields = find_message(out->line, "requestId=", ",table=", out);
    shunt_str sql = find_message(fields.ptr != NULL ? out->prefix : out->line, "SQL query for request ", ": ", out);
    if (sql.ptr != NULL) {
        out->kind = SHUNT_RECORD_RECEIVED;
        out->sql = (shunt_str){sql.ptr, (size_t)(out->line.ptr + out->line.len - sql.ptr)};
    } else if (fields.ptr != NULL) {
        read_completed(fields, out);
    } else {
        read_dropped(out);
    }
}

void shunt_log_record_read(shunt_str line, shunt_buf *scratch, shunt_log_record *out)
{
    *out = (shunt_log_record){.line = line};
    shunt_buf_clear(scratch);
    if (shunt_str_strip_prefix(&line, "{\"log\":\"")) { /* Docker's files */
        unescape(line, scratch);
        out->line = shunt_buf_str(scratch);
        out->is_partial = !shunt_str_strip_suffix(&out->line, "\n");
        shunt_str_strip_suffix(&out->line, "\r");
    }
    strip_wrappers(out);
    read_message(out);
    out->is_whole = starts_like(out->line, SHUNT_STR("{\"")) && scratch->len == 0;
    if (out->is_whole && out->sql.ptr != NULL) {
        unescape(out->sql, scratch);
        out->sql = shunt_buf_str(scratch);
        out->prefix = out->line;
    }
}

bool shunt_log_line_starts_record(shunt_str line, shunt_str model)
{
    static const char *const openings[] = {"0000/00/00 0",
                                           "0000-00-00 00:00:00.000 ",
                                           "0000-00-00 00:00:00,000",
                                           "0000-00-00T0",
                                           "00:00:00.000 ",
                                           "TRACE ",
                                           "DEBUG ",
                                           "INFO ",
                                           "WARN ",
                                           "ERROR ",
                                           "FATAL ",
                                           "WARNING: ",
                                           "Exception in thread ",
                                           "{\""};
    model.len = SHUNT_MIN(model.len, MOST_MODEL);
    if (model.len >= LEAST_MODEL && model.ptr[0] != ' ' && starts_like(line, model)) {
        return true;
    }
    if (shunt_scan_char(&line, '[')) { /* a line of SQL hardly starts so */
        return true;
    }
    for (size_t i = 0; i < SHUNT_COUNT(openings); i++) {
        if (starts_like(line, shunt_str_of(openings[i]))) {
            return true;
        }
    }
    return false;
}
