/* From the syntax tree to the graph: calls are inlined and ranges unrolled. */
#ifndef CORRIE_MODEL_EXPAND_H
#define CORRIE_MODEL_EXPAND_H

#include "model/value.h"

enum {
    CORRIE_MAX_EXPANSION_DEPTH = 400 /* of operations and calls within one another */
};

typedef struct corrie_resolved_type {
    corrie_shape shape;
    corrie_manifold manifold;
    const corrie_declaration *table; /* the variable that it names, or NULL */
} corrie_resolved_type;

corrie_status corrie_resolve_type(corrie_source *source, const corrie_declaration *declarations,
                                  corrie_type_syntax type, corrie_resolved_type *resolved);

/* The value that a residual returns, given one for each of its parameters and then for each constant. */
corrie_status corrie_expand(corrie_builder *builder, const corrie_declaration *declarations,
                            const corrie_declaration *residual, const corrie_value *arguments, corrie_value *result);

#endif
