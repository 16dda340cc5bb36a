#include "routing/audit/sql_file.h"

#include "common/base/scan.h"
#include "routing/limits.h"
#include "routing/sql/lexer.h"

typedef struct shunt_sql_progress progress;

/* `words` has a space before and after each. */
static bool is_among(shunt_str word, const char *words)
{
    char padded[16] = " ";
    if (word.len + 3 > sizeof padded) {
        return false;
    }
    for (size_t i = 0; i < word.len; i++) {
        padded[i + 1] = shunt_ascii_lower(word.ptr[i]);
    }
    padded[word.len + 1] = ' ';
    return word.len > 0 && strstr(words, padded) != NULL;
}

static shunt_str first_word(shunt_str text)
{
    size_t len = 0;
    for (; len < text.len; len++) {
        unsigned char c = (unsigned char)shunt_ascii_lower(text.ptr[len]);
        if ((c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '_' && c != '$' && c < 0x80) {
            break;
        }
    }
    return (shunt_str){text.ptr, len};
}

static bool starts_query(shunt_str line, bool after_parentheses)
{
    shunt_lexer lexer;
    shunt_lexer_init(&lexer, line);
    while (after_parentheses && shunt_lexer_is(&lexer, "(")) {
        shunt_lexer_next(&lexer);
    }
    return lexer.kind == SHUNT_TOKEN_WORD && is_among(lexer.token, " select with set explain ");
}

bool shunt_sql_line_starts_query(shunt_str line)
{
    return starts_query(line, true);
}

static bool is_keyword(shunt_str word)
{
    return shunt_sql_is_reserved(word) ||
           is_among(word, " all and as asc between by desc else end escape filter for ilike is like nulls option or ");
}

static bool starts_another(const progress *at, shunt_str line)
{
    if (at->first_line == 0 || at->quote == '*' || (!at->has_query && at->quote == 0 && !at->in_set)) {
        return false;
    }
    if (starts_query(line, false)) {
        return at->quote != 0 || !(at->opens || (at->closes && at->awaits_select));
    }
    shunt_str word = first_word(line);
    if (word.len == 0 || at->quote != 0 || at->depth > 0 || !at->has_from || !at->may_end) {
        return false;
    }
    shunt_str next = first_word(shunt_str_trim((shunt_str){line.ptr + word.len, line.len - word.len}));
    return shunt_str_is_nocase(word, "not") ? next.len > 0 && !is_keyword(next) : !is_keyword(word);
}

static void take_token(progress *at, shunt_str token, bool is_word)
{
    bool is_first = !at->has_query && !at->in_set;
    at->in_set |= is_first && is_among(token, " set ");
    at->has_query |= !at->in_set;
    at->closes = shunt_str_is(token, ")");
    at->depth += (size_t)(shunt_str_is(token, "(") - (at->closes && at->depth > 0));
    at->opens = is_among(token, " ( union all distinct except intersect minus for ");
    at->may_end = is_word ? !is_keyword(token) || is_among(token, " asc desc null true false ")
                          : at->closes || token.ptr[0] == '\'' || token.ptr[0] == '"';
    if (is_word) {
        at->has_from |= at->depth == 0 && shunt_str_is_nocase(token, "from");
        at->awaits_select = shunt_str_is_nocase(token, "with") ||
                            (at->awaits_select && !(at->depth == 0 && shunt_str_is_nocase(token, "select")));
    }
}

/* Steps over the rest of a string, a quoted name or a comment. */
static void close_quote(progress *at, shunt_str *rest)
{
    const char *closing = at->quote == '*' ? "*/" : at->quote == '"' ? "\"" : "'";
    const char *end = memmem(rest->ptr, rest->len, closing, strlen(closing));
    shunt_scan_skip(rest, end != NULL ? (size_t)(end - rest->ptr) + strlen(closing) : rest->len);
    at->quote = end != NULL ? 0 : at->quote;
}

/* Reads up to the semicolon that ends the query, and past it. False if the line has none. */
static bool find_end(progress *at, shunt_str *rest, uint64_t number)
{
    while (rest->len > 0) {
        shunt_str word = first_word(*rest), token = {rest->ptr, SHUNT_MAX(word.len, 1)};
        if (at->quote != 0) {
            close_quote(at, rest);
        } else if (shunt_str_strip_prefix(rest, "--") || shunt_str_strip_prefix(rest, "//")) {
            shunt_scan_skip(rest, rest->len);
        } else if (shunt_str_strip_prefix(rest, "/*")) {
            at->quote = '*';
        } else if (shunt_scan_char(rest, ';')) {
            if (!at->in_set) {
                return true;
            }
            at->in_set = false;
        } else {
            shunt_scan_skip(rest, token.len);
            if ((unsigned char)token.ptr[0] > ' ') {
                at->first_line = at->first_line != 0 ? at->first_line : number;
                at->quote = token.ptr[0] == '\'' || token.ptr[0] == '"' ? token.ptr[0] : 0;
                take_token(at, token, word.len > 0);
            }
        }
    }
    return false;
}

shunt_str shunt_sql_first_query(shunt_str text)
{
    progress at = {0};
    for (shunt_str rest = text, line; shunt_str_split(&rest, '\n', &line);) {
        if (starts_another(&at, line)) {
            return (shunt_str){text.ptr, (size_t)(line.ptr - text.ptr)};
        }
        if (find_end(&at, &line, 1)) {
            return (shunt_str){text.ptr, (size_t)(line.ptr - text.ptr)};
        }
    }
    return text;
}

shunt_status shunt_sql_file_flush(shunt_sql_file *file, shunt_error *err)
{
    shunt_str sql = shunt_str_trim(shunt_buf_str(&file->text));
    shunt_status status = file->text.failed          ? shunt_fail_memory(err)
                          : file->at.first_line != 0 ? file->take(file->context, sql, file->at.first_line, err)
                                                     : SHUNT_OK;
    shunt_buf_clear(&file->text);
    file->at = (progress){0};
    return status;
}

shunt_status shunt_sql_file_add_line(shunt_sql_file *file, shunt_str line, uint64_t number, shunt_error *err)
{
    shunt_status status = starts_another(&file->at, line) ? shunt_sql_file_flush(file, err) : SHUNT_OK;
    while (status == SHUNT_OK) {
        const char *start = line.ptr;
        bool ends = find_end(&file->at, &line, number);
        if (file->text.len <= SHUNT_SQL_MAX_BYTES) {
            shunt_buf_append(&file->text, start, (size_t)(line.ptr - start) - ends);
            shunt_buf_putc(&file->text, '\n');
        }
        if (!ends) {
            bool only_comments = file->at.first_line == 0 && file->at.quote == 0;
            return only_comments ? shunt_sql_file_flush(file, err) : SHUNT_OK;
        }
        status = shunt_sql_file_flush(file, err);
    }
    return status;
}
