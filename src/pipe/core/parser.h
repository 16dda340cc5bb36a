/* The tokens of a statement. After the first fault the parser stands at the end, so callers need not check each step.
 */
#ifndef SHUNT_PIPE_CORE_PARSER_H
#define SHUNT_PIPE_CORE_PARSER_H

#include "pipe/core/attributes.h"
#include "pipe/model/code.h"
#include "pipe/model/times.h"

typedef enum shunt_lexeme {
    SHUNT_LEXEME_END,
    SHUNT_LEXEME_WORD, /* a keyword, path, number or date, with any backquoted parts */
    SHUNT_LEXEME_STRING,
    SHUNT_LEXEME_SYMBOL
} shunt_lexeme;

typedef struct shunt_parser {
    shunt_str text;
    shunt_lexeme kind;
    shunt_str token;
    const char *taken_end; /* of the token before */
    shunt_code code;
    shunt_error *err;
    shunt_arena *arena; /* for what the statement keeps */
    const shunt_time_context *clock;
} shunt_parser;

/* A parser that stands at the first token of the text. `clock` may be NULL if no time will be read. */
shunt_parser shunt_parser_over(shunt_str text, shunt_arena *arena, const shunt_time_context *clock, shunt_error *err);

/* For what is not made of tokens: the text from the current token on, and going on with what is left of it. */
shunt_str shunt_parser_rest(const shunt_parser *parser);
void shunt_parser_resume(shunt_parser *parser, shunt_str rest);

/* Returns the current token, and moves on. */
shunt_str shunt_parser_take(shunt_parser *parser);

/* Takes a keyword or symbol, if it is one of the choices, which have '|' between them. */
bool shunt_parser_accept(shunt_parser *parser, const char *choices);
void shunt_parser_expect(shunt_parser *parser, const char *choices);

shunt_str shunt_parser_word(shunt_parser *parser, const char *what);

/* Takes a string, and appends what it holds. */
void shunt_parser_string(shunt_parser *parser, const char *what, shunt_buf *out);

/* Takes a path, which may hold wildcards if it is a pattern, and gives its canonical form. */
shunt_str shunt_parser_path(shunt_parser *parser);
shunt_str shunt_parser_pattern(shunt_parser *parser);

/* Stops for lack of memory unless there was enough. */
void shunt_parser_check_memory(shunt_parser *parser, bool enough);

/* Stops with a syntax error at the current token. */
void shunt_parser_expected(shunt_parser *parser, const char *what);

/* Stops with this refusal, unless it has stopped already. */
void shunt_parser_refuse(shunt_parser *parser, shunt_code code, const char *format, ...) SHUNT_PRINTF(3, 4);
/* Stops unless the code is SHUNT_CODE_OK. */
void shunt_parser_check(shunt_parser *parser, shunt_code code);

static inline bool shunt_parser_ok(const shunt_parser *parser)
{
    return parser->code == SHUNT_CODE_OK;
}

#endif
