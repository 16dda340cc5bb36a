/* Cuts SQL text into tokens, skipping blanks and comments. It allocates nothing, and a copy of it can look ahead.
 * After a fault it goes no further. Threads: a lexer has one owner. */
#ifndef SHUNT_ROUTING_SQL_LEXER_H
#define SHUNT_ROUTING_SQL_LEXER_H

#include "common/base/str.h"

typedef enum shunt_token_kind {
    SHUNT_TOKEN_END,
    SHUNT_TOKEN_FAULT,   /* see `fault`; the lexer goes no further */
    SHUNT_TOKEN_WORD,    /* a keyword or a name */
    SHUNT_TOKEN_QUOTED,  /* "a name" */
    SHUNT_TOKEN_STRING,  /* 'text', perhaps after a prefix such as X or U& */
    SHUNT_TOKEN_INTEGER, /* digits, perhaps followed by a point */
    SHUNT_TOKEN_REAL,
    SHUNT_TOKEN_SYMBOL
} shunt_token_kind;

typedef struct shunt_lexer {
    const char *end;
    shunt_token_kind kind;
    shunt_str token; /* as written */
    const char *fault;
} shunt_lexer;

/* Starts at the first token. */
void shunt_lexer_init(shunt_lexer *lexer, shunt_str text);

void shunt_lexer_next(shunt_lexer *lexer);

/* Whether the token is this symbol, or this word in any case. `spelling` is in upper case. */
static inline bool shunt_lexer_is(const shunt_lexer *lexer, const char *spelling)
{
    size_t len = strlen(spelling);
    if (lexer->token.len != len) {
        return false;
    }
    for (size_t i = 0; i < len; i++) {
        if (shunt_ascii_lower(lexer->token.ptr[i]) != shunt_ascii_lower(spelling[i])) {
            return false;
        }
    }
    return true;
}

/* Whether Pinot takes the word for a name only if it is quoted. */
bool shunt_sql_is_reserved(shunt_str word);

#endif
