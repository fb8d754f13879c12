/* Making a model from text, whichever way that is turned into declarations. */
#ifndef CORRIE_MODEL_BUILD_H
#define CORRIE_MODEL_BUILD_H

#include "corrie/model.h"
#include "model/syntax.h"

typedef corrie_status corrie_model_reader(corrie_source *source, const void *user, corrie_declaration **declarations);

/* Leaves *model as it is on failure. */
corrie_status corrie_model_build(corrie_context *context, const char *text, const char *origin,
                                 corrie_model_reader *reader, const void *user, corrie_model **model);

#endif
