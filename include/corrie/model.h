/* A model: formulas, parsed and differentiated. docs/models.md describes the language. */
#ifndef CORRIE_MODEL_H
#define CORRIE_MODEL_H

#include "corrie/context.h"

typedef struct corrie_model corrie_model;

/* `origin` names the text in error messages (a file name, say) and may be NULL. A model never changes, so problems of
 * any context and thread may share it. It must outlive them. */
CORRIE_API corrie_status corrie_model_create(corrie_context *context, const char *text, const char *origin,
                                             corrie_model **model);
CORRIE_API void corrie_model_destroy(corrie_model *model);

typedef enum corrie_table_kind {
    CORRIE_VARIABLE_TABLE = 0,
    CORRIE_RESIDUAL_TABLE = 1
} corrie_table_kind;

typedef struct corrie_table_info {
    uint64_t size;
    const char *name; /* names live as long as the model */
    corrie_table_kind kind;
    int32_t components; /* of one variable, or of one residual's value */
    int32_t arguments;  /* of a residual; 0 for a variable */
    int32_t columns;    /* of the table: a variable's components, or those of a residual's arguments together */
} corrie_table_info;

typedef struct corrie_argument_info {
    uint64_t size;
    const char *name;
    int32_t table;   /* the variable table in which it is a row number, or -1 if it is data */
    int32_t columns; /* 1 for a row number; otherwise the data's components */
} corrie_argument_info;

/* Tables are numbered from 0: the variable tables in the order of the text, then the residual tables. */
CORRIE_API int corrie_model_table_count(const corrie_model *model);

/* The number of the table with that name, or -1. */
CORRIE_API int corrie_model_find_table(const corrie_model *model, const char *name);

/* Set info->size first. A number out of range fails with CORRIE_INVALID_ARGUMENT, and no message. */
CORRIE_API corrie_status corrie_model_describe_table(const corrie_model *model, int table, corrie_table_info *info);
CORRIE_API corrie_status corrie_model_describe_argument(const corrie_model *model, int table, int argument,
                                                        corrie_argument_info *info);

#endif
