/* A program: straight-line scalar code from numbered inputs to numbered outputs, and the two ways to run one. */
#ifndef CORRIE_MODEL_PROGRAM_H
#define CORRIE_MODEL_PROGRAM_H

#include "core/text.h"

CORRIE_BEGIN_C

enum {
    CORRIE_BATCH = 64 /* rows that the interpreter evaluates at once */
};

typedef struct corrie_program {
    int input_count, output_count;
    int register_count;
    const int32_t *output_registers; /* input k is in register k */
    int instruction_count;
    const struct corrie_instruction *instructions;
    int constant_count; /* their registers follow the inputs' */
    const double *constants;
    int operation_count; /* a measure of the work, in which a multiply-add counts twice */
} corrie_program;

/* The interpreter. `registers` holds register_count x CORRIE_BATCH reals, aligned to 64 bytes, a register after
 * another. Prepare them once; then, for each batch, fill every lane of the inputs, run, and read the outputs. A run
 * leaves the inputs as they are. Never write to an output: it may share a register with a constant or another output.
 */
void corrie_program_prepare(const corrie_program *program, corrie_precision precision, void *registers);
void corrie_program_run(const corrie_program *program, corrie_precision precision, void *registers);

/* Appends `static __device__ __forceinline__ void NAME(const REAL *in, REAL *out)`, REAL being double or float. */
void corrie_program_print_cuda(const corrie_program *program, corrie_precision precision, const char *name,
                               corrie_text *source);

CORRIE_END_C

#endif
