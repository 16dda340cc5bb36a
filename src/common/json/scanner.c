#include "common/json/scanner.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "common/base/bytes.h"

/* With the inflater's own state, a window of this size stays in a core's second-level cache. */
enum { BUFFER_SIZE = (256 << 10) / SHUNT_HELIX_SHRINK, MOST_DEFLATE_RATIO = 1032, FIRST_SCRATCH_BYTES = 256 };

bool shunt_scanner_check(shunt_scanner *scanner, shunt_status status)
{
    if (scanner->status == SHUNT_OK) {
        scanner->status = status;
    }
    if (scanner->status != SHUNT_OK) {
        scanner->end = scanner->at;
    }
    return scanner->status == SHUNT_OK;
}

bool shunt_scanner_fail(shunt_scanner *scanner, shunt_status status, const char *format, ...)
{
    if (scanner->status == SHUNT_OK) {
        char cause[sizeof scanner->err->message];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(cause, sizeof cause, format, arguments);
        va_end(arguments);
        shunt_error_set(scanner->err, status, "at byte %" PRIu64 ": %s", shunt_scanner_offset(scanner), cause);
        shunt_scanner_check(scanner, status);
    }
    return false;
}

static uint64_t offset_of(const shunt_scanner *scanner, const char *at)
{
    return scanner->window_offset + (uint64_t)(at - scanner->window);
}

static void sum_up_to(shunt_scanner *scanner, const char *end)
{
    if (offset_of(scanner, end) > scanner->summed) {
        size_t len = (size_t)(offset_of(scanner, end) - scanner->summed);
        scanner->crc = shunt_crc_add(scanner->crc, end - len, len);
        scanner->summed += len;
    }
}

void shunt_scanner_vouch(shunt_scanner *scanner, const char *text, size_t len, shunt_crc_piece piece)
{
    if (scanner->inflater != NULL && offset_of(scanner, text) >= scanner->summed) {
        sum_up_to(scanner, text);
        scanner->crc = shunt_crc_join(scanner->crc, piece);
        scanner->summed += len;
    }
}

/* Slides what is still wanted to the front of the window, and inflates more behind it. False if there is no more. */
static bool refill(shunt_scanner *scanner)
{
    if (scanner->inflater == NULL || scanner->status != SHUNT_OK) {
        return false;
    }
    if (shunt_scanner_offset(scanner) > scanner->max_bytes) {
        return shunt_scanner_fail(scanner, SHUNT_ERR_TOO_BIG, "it inflates past the limit of %" PRIu64 " bytes",
                                  scanner->max_bytes);
    }
    if (scanner->mark != NULL && scanner->at - scanner->mark > SHUNT_SCANNER_REACH) {
        scanner->mark = NULL;
    }
    const char *from = scanner->mark != NULL ? scanner->mark : scanner->at;
    size_t kept = (size_t)(scanner->end - from);
    sum_up_to(scanner, from);
    scanner->window_offset = offset_of(scanner, from);
    scanner->at = scanner->buffer + (scanner->at - from);
    scanner->mark = scanner->mark != NULL ? scanner->buffer : NULL;
    memmove(scanner->buffer, from, kept);

    size_t got = 0;
    shunt_status status =
        shunt_inflater_read(scanner->inflater, scanner->buffer + kept, scanner->buffer_size - kept, &got, scanner->err);
    scanner->end = scanner->buffer + kept + got;
    return shunt_scanner_check(scanner, status) && got > 0;
}

bool shunt_scanner_look(shunt_scanner *scanner, size_t len)
{
    while ((size_t)(scanner->end - scanner->at) < len) {
        if (!refill(scanner)) {
            return false;
        }
    }
    return true;
}

static void start_inflating(shunt_scanner *scanner, const void *bytes, size_t len)
{
    scanner->end = scanner->at;
    scanner->buffer_size = SHUNT_MIN(SHUNT_MIN(len, BUFFER_SIZE) * MOST_DEFLATE_RATIO + 1, BUFFER_SIZE);
    scanner->buffer = malloc(scanner->buffer_size);
    if (scanner->buffer == NULL) {
        shunt_scanner_check(scanner, shunt_fail_memory(scanner->err));
        return;
    }
    scanner->window = scanner->at = scanner->end = scanner->buffer;
    shunt_scanner_check(scanner, shunt_inflater_new(bytes, len, &scanner->inflater, scanner->err));
}

void shunt_scanner_init(shunt_scanner *scanner, const void *bytes, size_t len, uint64_t max_bytes, shunt_error *err)
{
    const char *text = len > 0 ? bytes : "";
    *scanner = (shunt_scanner){.at = text, .end = text + len, .window = text, .max_bytes = max_bytes, .err = err};
    if (shunt_is_gzip(bytes, len)) {
        start_inflating(scanner, bytes, len);
    }
    if (shunt_scanner_look(scanner, 3) && memcmp(scanner->at, "\xef\xbb\xbf", 3) == 0) {
        scanner->at += 3;
    }
}

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline void skip_space_in_window(shunt_scanner *scanner)
{
    const char *at = scanner->at;
    while (at < scanner->end && *at <= ' ' && is_space(*at)) {
        at++;
    }
    scanner->at = at;
}

int shunt_scanner_peek(shunt_scanner *scanner)
{
    do {
        skip_space_in_window(scanner);
    } while (scanner->at == scanner->end && refill(scanner));
    return scanner->at < scanner->end ? (unsigned char)*scanner->at : -1;
}

static bool unexpected(shunt_scanner *scanner, const char *expected)
{
    int found = shunt_scanner_look(scanner, 1) ? (unsigned char)*scanner->at : -1;
    if (found < 0) {
        return shunt_scanner_fail(scanner, SHUNT_ERR_TRUNCATED, "expected %s, but the text ends", expected);
    }
    if (found < ' ' || found > '~') {
        return shunt_scanner_fail(scanner, SHUNT_ERR_CORRUPT, "expected %s, found the byte 0x%02x", expected, found);
    }
    return shunt_scanner_fail(scanner, SHUNT_ERR_CORRUPT, "expected %s, found '%c'", expected, found);
}

static inline bool take(shunt_scanner *scanner, char byte)
{
    skip_space_in_window(scanner);
    if ((scanner->at < scanner->end ? *scanner->at : shunt_scanner_peek(scanner)) != byte) {
        return false;
    }
    scanner->at++;
    return true;
}

void shunt_scanner_fini(shunt_scanner *scanner)
{
    free(scanner->inflater);
    free(scanner->buffer);
    shunt_buf_fini(&scanner->scratch);
}

shunt_status shunt_scanner_finish(shunt_scanner *scanner)
{
    scanner->mark = NULL;
    if (shunt_scanner_peek(scanner) >= 0) {
        unexpected(scanner, "nothing after the record");
    }
    if (scanner->inflater != NULL && scanner->status == SHUNT_OK) {
        sum_up_to(scanner, scanner->end);
        scanner->status = shunt_inflater_verify(scanner->inflater, scanner->crc, scanner->err);
    }
    shunt_scanner_fini(scanner);
    return scanner->status;
}

/* The first byte that is a quote, a backslash, a control character or not ASCII. */
static inline const char *find_special(const char *at, const char *end)
{
#if defined(__SSE2__)
    for (; end - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)at);
        int found =
            _mm_movemask_epi8(_mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')) | _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) |
                              _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        if (found != 0) {
            return at + __builtin_ctz((unsigned)found);
        }
    }
#else
    const uint64_t ones = 0x0101010101010101U;
    for (uint64_t word; end - at >= 8; at += 8) {
        memcpy(&word, at, 8);
        /* In ASCII, a subtraction sets a byte's top bit only if it or a byte below is less than what was taken. */
        if ((word | (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones)) & ones * 0x80) {
            break;
        }
    }
#endif
    while (at < end && *at != '"' && *at != '\\' && (signed char)*at >= ' ') {
        at++;
    }
    return at;
}

/* The value of the \uXXXX that is next, or -1. Takes nothing. */
static int32_t unit_ahead(shunt_scanner *scanner)
{
    if (!shunt_scanner_look(scanner, 6) || scanner->at[0] != '\\' || scanner->at[1] != 'u') {
        return -1;
    }
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        char digit = shunt_ascii_lower(scanner->at[i]);
        if (!is_digit(digit) && (digit < 'a' || digit > 'f')) {
            return -1;
        }
        unit = unit * 16 + (is_digit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return unit;
}

static bool read_escape(shunt_scanner *scanner)
{
    static const char names[] = "\"\\/bfnrt";
    const char *name = shunt_scanner_look(scanner, 2) ? memchr(names, scanner->at[1], sizeof names - 1) : NULL;
    if (name != NULL) {
        shunt_buf_putc(&scanner->scratch, "\"\\/\b\f\n\r\t"[name - names]);
        scanner->at += 2;
        return true;
    }
    int32_t character = unit_ahead(scanner);
    if (character < 0) {
        return shunt_scanner_fail(scanner, SHUNT_ERR_CORRUPT, "a backslash starts no valid escape");
    }
    scanner->at += 6;
    if (character >= 0xd800 && character <= 0xdfff) {
        int32_t low = character < 0xdc00 ? unit_ahead(scanner) : -1;
        bool paired = low >= 0xdc00 && low <= 0xdfff;
        scanner->at += paired ? 6 : 0;
        character = paired ? 0x10000 + ((character - 0xd800) << 10) + (low - 0xdc00) : 0xfffd;
    }
    char bytes[4];
    shunt_buf_append(&scanner->scratch, bytes, shunt_utf8_encode((uint32_t)character, bytes));
    return scanner->status == SHUNT_OK;
}

static bool read_wide_character(shunt_scanner *scanner)
{
    if (!shunt_scanner_look(scanner, 4) && scanner->status != SHUNT_OK) {
        return false;
    }
    size_t len = 0;
    shunt_utf8_next((shunt_str){scanner->at, (size_t)(scanner->end - scanner->at)}, &len);
    if (len == 1) {
        return unexpected(scanner, "UTF-8 text");
    }
    shunt_buf_append(&scanner->scratch, scanner->at, len);
    scanner->at += len;
    return true;
}

static bool use_scratch(shunt_scanner *scanner, shunt_str *text)
{
    *text = shunt_buf_str(&scanner->scratch);
    return shunt_scanner_check(scanner, scanner->scratch.failed ? shunt_fail_memory(scanner->err) : SHUNT_OK);
}

static bool decode_string(shunt_scanner *scanner, shunt_str *text)
{
    shunt_buf_clear(&scanner->scratch);
    shunt_buf_reserve(&scanner->scratch, FIRST_SCRATCH_BYTES);
    for (bool going = true; going;) {
        const char *special = find_special(scanner->at, scanner->end);
        if ((size_t)(special - scanner->at) + scanner->scratch.len > SHUNT_MAX_JSON_STRING) {
            return shunt_scanner_fail(scanner, SHUNT_ERR_TOO_BIG, "a string exceeds the limit of %d bytes",
                                      SHUNT_MAX_JSON_STRING);
        }
        bool is_quote = scanner->end - special >= 2 && special[0] == '\\' && special[1] == '"';
        shunt_buf_put(&scanner->scratch, scanner->at, (size_t)(special - scanner->at));
        scanner->at = special;
        if (is_quote) { /* by far the most common escape, as records hold JSON in their strings */
            shunt_buf_put(&scanner->scratch, "\"", 1);
            scanner->at += 2;
        } else if (special == scanner->end) {
            going = refill(scanner) || unexpected(scanner, "a closing quote");
        } else if (*special == '"') {
            scanner->at++;
            return use_scratch(scanner, text);
        } else {
            going = *special == '\\' ? read_escape(scanner) : read_wide_character(scanner);
        }
    }
    return false;
}

/* After the opening quote. */
static bool read_string(shunt_scanner *scanner, shunt_str *text)
{
    const char *special = find_special(scanner->at, scanner->end);
    if (special == scanner->end || *special != '"') {
        return decode_string(scanner, text);
    }
    *text = (shunt_str){scanner->at, (size_t)(special - scanner->at)};
    scanner->at = special + 1;
    return true;
}

bool shunt_scanner_key(shunt_scanner *scanner, shunt_str *key)
{
    *key = (shunt_str){0};
    if (!take(scanner, '"')) {
        return unexpected(scanner, "a name in double quotes");
    }
    if (!read_string(scanner, key)) {
        return false;
    }
    skip_space_in_window(scanner);
    if (scanner->at == scanner->end && key->ptr != scanner->scratch.data) { /* the window is about to move */
        shunt_buf_clear(&scanner->scratch);
        shunt_buf_append(&scanner->scratch, key->ptr, key->len);
        use_scratch(scanner, key);
    }
    return take(scanner, ':') || unexpected(scanner, "':'");
}

static bool strip_digits(shunt_str *text)
{
    size_t count = 0;
    while (count < text->len && is_digit(text->ptr[count])) {
        count++;
    }
    *text = (shunt_str){text->ptr + count, text->len - count};
    return count > 0;
}

static bool is_number(shunt_str text)
{
    shunt_str_strip_prefix(&text, "-");
    bool valid = shunt_str_strip_prefix(&text, "0") || strip_digits(&text);
    if (shunt_str_strip_prefix(&text, ".")) {
        valid = valid && strip_digits(&text);
    }
    if (shunt_str_strip_prefix(&text, "e") || shunt_str_strip_prefix(&text, "E")) {
        if (!shunt_str_strip_prefix(&text, "+")) {
            shunt_str_strip_prefix(&text, "-");
        }
        valid = valid && strip_digits(&text);
    }
    return valid && text.len == 0;
}

static bool is_word_byte(char byte)
{
    return is_digit(byte) || (byte >= 'a' && byte <= 'z') || byte == 'E' || byte == '-' || byte == '+' || byte == '.';
}

/* A number, true, false or null. */
static bool read_word(shunt_scanner *scanner, shunt_str *text, const char *expected)
{
    size_t len = 0;
    while (len <= SHUNT_MAX_JSON_NUMBER && shunt_scanner_look(scanner, len + 1) && is_word_byte(scanner->at[len])) {
        len++;
    }
    if (scanner->status != SHUNT_OK) {
        return false;
    }
    *text = (shunt_str){scanner->at, len};
    if (shunt_str_is(*text, "null")) {
        *text = (shunt_str){0};
    } else if (len > SHUNT_MAX_JSON_NUMBER ||
               !(is_number(*text) || shunt_str_is(*text, "true") || shunt_str_is(*text, "false"))) {
        return unexpected(scanner, expected);
    }
    scanner->at += len;
    return true;
}

bool shunt_scanner_text(shunt_scanner *scanner, shunt_str *text)
{
    return take(scanner, '"') ? read_string(scanner, text) : read_word(scanner, text, "a string");
}

static char closing(char bracket)
{
    return bracket == '{' ? '}' : ']';
}

bool shunt_scanner_first(shunt_scanner *scanner, char bracket)
{
    if (take(scanner, bracket)) {
        return !take(scanner, closing(bracket)) && scanner->status == SHUNT_OK;
    }
    if (shunt_scanner_look(scanner, 4) && memcmp(scanner->at, "null", 4) == 0) {
        scanner->at += 4;
        return false;
    }
    return unexpected(scanner, bracket == '{' ? "an object" : "an array");
}

bool shunt_scanner_document(shunt_scanner *scanner)
{
    return shunt_scanner_peek(scanner) == '{' ? shunt_scanner_first(scanner, '{') : unexpected(scanner, "an object");
}

bool shunt_scanner_next(shunt_scanner *scanner, char bracket)
{
    if (take(scanner, ',')) {
        return true;
    }
    if (!take(scanner, closing(bracket))) {
        unexpected(scanner, bracket == '{' ? "',' or '}'" : "',' or ']'");
    }
    return false;
}

bool shunt_scanner_skip(shunt_scanner *scanner)
{
    char open[SHUNT_MAX_JSON_DEPTH];
    size_t depth = 0;
    shunt_str ignored;
    do {
        if (depth > 0 && open[depth - 1] == '{') {
            shunt_scanner_key(scanner, &ignored);
        }
        int next = shunt_scanner_peek(scanner);
        if (next == '{' || next == '[') {
            if (depth == SHUNT_MAX_JSON_DEPTH) {
                return shunt_scanner_fail(scanner, SHUNT_ERR_TOO_BIG, "nested deeper than the limit of %d",
                                          SHUNT_MAX_JSON_DEPTH);
            }
            if (shunt_scanner_first(scanner, (char)next)) {
                open[depth++] = (char)next;
                continue;
            }
        } else if (take(scanner, '"')) {
            read_string(scanner, &ignored);
        } else {
            read_word(scanner, &ignored, "a value");
        }
        while (depth > 0 && !shunt_scanner_next(scanner, open[depth - 1])) {
            depth--;
        }
    } while (depth > 0);
    return scanner->status == SHUNT_OK;
}
