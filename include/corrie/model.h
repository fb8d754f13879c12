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

/* The model of a curve fit, from 'LEFT ~ RIGHT': two expressions over the names of parameters (at most 64) and columns.
 * Its variable table, "parameters", is to have one row, which holds them in the order given. Its residual table,
 * "data", gives RIGHT - LEFT. The arguments of that are a row number in "parameters", and then those columns that the
 * formula uses, under their names and in the order given. Every parameter must be used, and every name that is used
 * must have one meaning. */
CORRIE_API corrie_status corrie_model_from_formula(corrie_context *context, const char *formula,
                                                   const char *const *parameter_names, int parameter_count,
                                                   const char *const *column_names, int column_count,
                                                   corrie_model **model);

/* The same from one expression, a cost: "data" is then a cost table. */
CORRIE_API corrie_status corrie_model_from_cost(corrie_context *context, const char *formula,
                                                const char *const *parameter_names, int parameter_count,
                                                const char *const *column_names, int column_count,
                                                corrie_model **model);

/* What the components of a variable, an argument or a constant stand for. */
typedef enum corrie_manifold {
    CORRIE_MANIFOLD_REAL = 0,  /* plain numbers */
    CORRIE_MANIFOLD_ANGLE = 1, /* radians */
    CORRIE_MANIFOLD_UNIT = 2,  /* a vector of length 1 */
    CORRIE_MANIFOLD_SO3 = 3,   /* qx qy qz qw */
    CORRIE_MANIFOLD_SE2 = 4,   /* x y angle */
    CORRIE_MANIFOLD_SE3 = 5    /* x y z qx qy qz qw */
} corrie_manifold;

/* "real", "angle", "unit", "so3", "se2" and "se3", or NULL for any other value. */
CORRIE_API const char *corrie_manifold_name(corrie_manifold manifold);

typedef enum corrie_table_kind {
    CORRIE_VARIABLE_TABLE = 0,
    CORRIE_RESIDUAL_TABLE = 1,
    CORRIE_COST_TABLE = 2 /* set and read as a residual table of one component, whose values are summed as they are */
} corrie_table_kind;

typedef struct corrie_table_info {
    uint64_t size;
    const char *name; /* names live as long as the model */
    corrie_table_kind kind;
    int32_t components;       /* of one variable, or of one residual's value */
    int32_t arguments;        /* of a residual; 0 for a variable */
    int32_t columns;          /* of the table: a variable's components, or those of a residual's arguments together */
    corrie_manifold manifold; /* of a variable; real for a residual */
    int32_t tangent_size;     /* the components of a variable's step; 0 for a residual */
} corrie_table_info;

typedef struct corrie_argument_info {
    uint64_t size;
    const char *name;
    int32_t table;            /* the variable table in which it is a row number, or -1 if it is data */
    int32_t columns;          /* 1 for a row number; otherwise the data's components */
    corrie_manifold manifold; /* of the data, or of the variable */
    int32_t components;       /* likewise */
} corrie_argument_info;

typedef struct corrie_constant_info {
    uint64_t size;
    const char *name;
    corrie_manifold manifold;
    int32_t components;
} corrie_constant_info;

/* Tables are numbered from 0: the variable tables in the order of the text, then the residual and cost tables. */
CORRIE_API int corrie_model_table_count(const corrie_model *model);

/* The number of the table with that name, or -1. */
CORRIE_API int corrie_model_find_table(const corrie_model *model, const char *name);

/* Constants are numbered from 0, in the order of the text. */
CORRIE_API int corrie_model_constant_count(const corrie_model *model);

/* The number of the constant with that name, or -1. */
CORRIE_API int corrie_model_find_constant(const corrie_model *model, const char *name);

/* Set info->size first. A number out of range fails with CORRIE_INVALID_ARGUMENT, and no message. */
CORRIE_API corrie_status corrie_model_describe_table(const corrie_model *model, int table, corrie_table_info *info);
CORRIE_API corrie_status corrie_model_describe_argument(const corrie_model *model, int table, int argument,
                                                        corrie_argument_info *info);
CORRIE_API corrie_status corrie_model_describe_constant(const corrie_model *model, int constant,
                                                        corrie_constant_info *info);

#endif
