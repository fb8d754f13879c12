/* From the syntax tree to the graph: calls are inlined and ranges unrolled. */
#ifndef CORRIE_MODEL_EXPAND_H
#define CORRIE_MODEL_EXPAND_H

#include "model/value.h"

enum {
    CORRIE_MAX_EXPANSION_DEPTH = 400 /* of operations and calls within one another */
};

/* The shape of a type's values. *table is the declaration of the variable that it names, or else NULL. */
corrie_status corrie_resolve_type(corrie_source *source, const corrie_declaration *declarations,
                                  corrie_type_syntax type, corrie_shape *shape, const corrie_declaration **table);

/* The value that a residual returns, given one for each of its parameters. */
corrie_status corrie_expand(corrie_builder *builder, const corrie_declaration *declarations,
                            const corrie_declaration *residual, const corrie_value *arguments, corrie_value *result);

#endif
