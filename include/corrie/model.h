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

#endif
