/* Compiling one residual's formulas into its two programs. */
#ifndef CORRIE_MODEL_RESIDUAL_H
#define CORRIE_MODEL_RESIDUAL_H

#include "model/expand.h"
#include "model/model.h"

/* Fills in the size and the programs of a residual whose arguments are known. The programs go into the model's memory.
 */
corrie_status corrie_compile_residual(corrie_builder *builder, const corrie_declaration *declarations,
                                      const corrie_declaration *declaration, corrie_model *model,
                                      corrie_model_residual *residual);

#endif
