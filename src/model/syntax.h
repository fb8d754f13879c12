/* A model's syntax tree. Lists are linked through `next`. */
#ifndef CORRIE_MODEL_SYNTAX_H
#define CORRIE_MODEL_SYNTAX_H

#include "model/lexer.h"

enum {
    CORRIE_MAX_NESTING = 100, /* of brackets, signs and powers in one expression */
    CORRIE_MAX_DECLARATIONS = 1000,
    CORRIE_MAX_PARAMETERS = 1100, /* of one residual or function */
    CORRIE_MAX_COMPONENTS = 4096  /* of one value */
};

typedef enum corrie_expression_kind {
    EXPRESSION_NUMBER,
    EXPRESSION_NAME,
    EXPRESSION_NEGATE, /* parts: the operand */
    EXPRESSION_NOT,
    EXPRESSION_CHAIN,  /* parts: operands, combined from the left, each after the first by its `joiner` */
    EXPRESSION_CALL,   /* of `name`; parts: the arguments */
    EXPRESSION_LIST,   /* parts: the elements, or one EXPRESSION_FOR */
    EXPRESSION_FOR,    /* over `name`; parts: the element, the range's start, its end */
    EXPRESSION_INDEX,  /* parts: the value, then the subscripts */
    EXPRESSION_SLICE,  /* a subscript; parts: its start, its end */
    EXPRESSION_OMITTED /* an open end of a slice */
} corrie_expression_kind;

typedef struct corrie_expression {
    corrie_expression_kind kind;
    int joiner; /* a token's kind */
    const char *at, *joiner_at;
    double number;
    corrie_name name;
    struct corrie_expression *parts, *next;
} corrie_expression;

/* A scalar (rank 0) is 1 x 1, and a vector (rank 1) is n x 1. A matrix is stored row after row. */
typedef struct corrie_shape {
    int rank, rows, columns;
} corrie_shape;

static inline int corrie_shape_size(corrie_shape shape) {
    return shape.rows * shape.columns;
}

typedef struct corrie_type_syntax {
    corrie_name name; /* of length 0 if no type is given */
    corrie_shape shape;
} corrie_type_syntax;

typedef struct corrie_parameter {
    corrie_name name;
    corrie_type_syntax type;
    struct corrie_parameter *next;
} corrie_parameter;

typedef struct corrie_assignment {
    corrie_name name;
    corrie_expression *value;
    struct corrie_assignment *next;
} corrie_assignment;

typedef enum corrie_declaration_kind {
    DECLARATION_VARIABLE,
    DECLARATION_CONSTANT,
    DECLARATION_RESIDUAL,
    DECLARATION_FUNCTION
} corrie_declaration_kind;

typedef struct corrie_declaration {
    corrie_declaration_kind kind;
    bool is_cost; /* a cost table is a kind of residual table */
    corrie_name name;
    corrie_type_syntax type; /* a variable's or a constant's; the rest belongs to the other kinds */
    int parameter_count;
    corrie_parameter *parameters;
    corrie_assignment *assignments;
    corrie_expression *result;
    struct corrie_declaration *next;
} corrie_declaration;

/* The tree lies in the source's memory. */
corrie_status corrie_parse(corrie_source *source, corrie_declaration **declarations);

/* 'LEFT ~ RIGHT', over any number of lines. right->joiner_at is the place of the '~'. */
corrie_status corrie_parse_formula(corrie_source *source, corrie_expression **left, corrie_expression **right);

/* One expression, over any number of lines. */
corrie_status corrie_parse_cost(corrie_source *source, corrie_expression **cost);

/* NULL if there is none. */
const corrie_declaration *corrie_find_declaration(const corrie_declaration *declarations, corrie_declaration_kind kind,
                                                  corrie_name name);

#endif
