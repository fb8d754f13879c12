/* Cutting a model's text into tokens. */
#ifndef CORRIE_MODEL_LEXER_H
#define CORRIE_MODEL_LEXER_H

#include "model/source.h"

/* A token of one ASCII character has that character as its kind. A line's end is '\n', and `**` is '^'. */
enum {
    TOKEN_END = 0, /* of the text, or of what could be read of it */
    TOKEN_NUMBER = 256,
    TOKEN_NAME,
    TOKEN_LESS_EQUAL,
    TOKEN_GREATER_EQUAL,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_AND, /* the lexer gives these two as names; the parser knows them by their place */
    TOKEN_OR
};

typedef struct corrie_token {
    int kind;
    const char *at, *end;
    double number;
    corrie_name name;
} corrie_token;

/* The first token at or after `from`. Once the source has failed, every token is TOKEN_END. */
corrie_token corrie_read_token(corrie_source *source, const char *from);

#endif
