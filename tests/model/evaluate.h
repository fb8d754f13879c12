/* Making and running small models in tests. */
#ifndef CORRIE_TESTS_MODEL_EVALUATE_H
#define CORRIE_TESTS_MODEL_EVALUATE_H

#include "model/model.h"
#include "support/support.h"

/* The texts of models/pose2.corrie and models/pose3.corrie. */
extern const char test_pose2_model[], test_pose3_model[];

/* A model whose one residual has this body, over `v: real[unknowns]` and then the data `d: real[3]`. */
corrie_model *formula_model(corrie_context *context, int unknowns, const char *body);

/* Run a program on `rows` rows of inputs, which like the outputs are stored row after row. The first uses the
 * interpreter, and the second the context's back end. */
void interpret(corrie_context *context, const corrie_program *program, corrie_precision precision, int rows,
               const double *inputs, double *outputs);
void evaluate(corrie_context *context, const corrie_program *program, corrie_precision precision, int rows,
              const double *inputs, double *outputs);

void skip_without_nvrtc(corrie_context *context);

/* CUDA source whose kernel `evaluate` runs a program as above. */
const char *kernel_source(corrie_arena *arena, const corrie_program *program, corrie_precision precision);

/* Appends a random scalar formula of v[0:unknowns] and d, which is smooth and moderate where they lie in [-1, 1]. */
void append_random_formula(corrie_text *text, uint64_t *seed, int unknowns, int depth);

/* Whether a value is within `tolerance` of a finite one, relative above 1 and absolute below; or equals any other. */
bool agrees(double actual, double expected, double tolerance);

#endif
