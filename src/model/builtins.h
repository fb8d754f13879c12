/* The built-in functions. */
#ifndef CORRIE_MODEL_BUILTINS_H
#define CORRIE_MODEL_BUILTINS_H

#include "model/value.h"

typedef struct corrie_builtin corrie_builtin;

typedef struct corrie_call {
    corrie_builder *builder;
    corrie_graph *graph;
    const corrie_builtin *function;
    int count;
    const corrie_value *arguments;
} corrie_call;

struct corrie_builtin {
    const char *name;
    int least, most; /* arguments */
    corrie_status (*build)(const corrie_call *call, corrie_value *result);
    corrie_scalar_rule rule;
};

/* Reports that argument `which`, from 0, is not what is `wanted`. */
static inline corrie_status corrie_wrong_argument(const corrie_call *call, int which, const char *wanted) {
    const corrie_type_name given = corrie_name_type(call->arguments[which].shape, call->arguments[which].group);
    return SYNTAX_ERROR(call->builder->source, call->builder->at, "argument %d of '%s' must be %s, not %s", which + 1,
                        call->function->name, wanted, given.text);
}

bool corrie_is_builtin(corrie_name name);

/* Calls the built-in function of that name, or says that there is none. */
corrie_status corrie_call_builtin(corrie_builder *builder, corrie_name name, int count, const corrie_value *arguments,
                                  corrie_value *result);

#endif
