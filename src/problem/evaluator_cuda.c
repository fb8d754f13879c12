/* Evaluation on the GPU: each residual table's formulas are printed into a kernel and compiled at run time. */
#include "core/jit.h"
#include "problem/evaluator.h"

extern const char corrie_blocks_source[], corrie_evaluation_source[], corrie_evaluate_kernel_source[];

enum {
    LARGEST_UNROLLED_BLOCK = 160
};

void corrie_begin_block_source(corrie_text *source, corrie_precision precision, int largest_block) {
    corrie_text_append(source, "typedef %s real;\n#define UNROLLED %s\n%s",
                       precision == CORRIE_DOUBLE ? "double" : "float",
                       largest_block <= LARGEST_UNROLLED_BLOCK ? "_Pragma(\"unroll\")" : "", corrie_blocks_source);
}

const char *corrie_evaluation_kernel_source(corrie_arena *arena, const corrie_model *model, int table,
                                            corrie_precision precision, bool with_jacobian) {
    const corrie_model_residual *residual = &model->residuals[table];
    const corrie_program *program = with_jacobian ? &residual->jacobian : &residual->value;
    corrie_text source = {.arena = arena};
    corrie_begin_block_source(&source, precision,
                              0); /* the formula is straight-line code, so its outputs must be too */
    corrie_program_print_cuda(program, precision, "formula", &source);
    corrie_text_append(&source,
                       "#define WITH_JACOBIAN %d\n#define DATA %d\nconstexpr int M = %d, INPUTS = %d, OUTPUTS = %d;\n"
                       "#define FOR_EACH_SLOT(X)",
                       with_jacobian, residual->data_size, residual->size, program->input_count, program->output_count);
    for (int s = 0, input = 0; s < residual->slot_count; s++) {
        const int size = model->variables[residual->slot_variable[s]].size;
        corrie_text_append(&source, " X(%d, %d, %d, %d)", s, size, input, residual->size * (1 + input));
        input += size;
    }
    corrie_text_append(&source, "\n%s%s", corrie_evaluation_source, corrie_evaluate_kernel_source);
    return source.data;
}

static corrie_status load_kernels(corrie_arena *scratch, corrie_evaluator *evaluator) {
    const corrie_problem *problem = evaluator->problem;
    const int count = 2 * evaluator->layout.table_count;
    const char *sources[2 * CORRIE_MAX_TABLES];
    corrie_module *modules[2 * CORRIE_MAX_TABLES];
    for (int k = 0; k < count; k++)
        sources[k] = corrie_evaluation_kernel_source(scratch, problem->model, evaluator->layout.tables[k / 2].number,
                                                     problem->precision, k % 2);
    CORRIE_TRY(scratch->status);
    if (count > 0)
        CORRIE_TRY(corrie_jit_load(problem->context, count, sources, modules));
    for (int k = 0; k < count; k++)
        CORRIE_TRY(corrie_jit_kernel(problem->context, modules[k], "evaluate", &evaluator->kernels[k / 2][k % 2]));
    return CORRIE_OK;
}

static corrie_status prepare(corrie_evaluator *evaluator) {
    corrie_arena scratch = {.context = evaluator->problem->context};
    const corrie_status status = load_kernels(&scratch, evaluator);
    corrie_arena_release(&scratch);
    return status;
}

static void *new_jacobian(corrie_arena *arena, corrie_precision precision, int64_t rows, int block_size) {
    const int64_t block_bytes = corrie_round_up(block_size * (int64_t)corrie_real_size(precision), CORRIE_PIECE_BYTES);
    return corrie_backend_alloc(arena, corrie_round_up(rows, CORRIE_TILE_POSITIONS), (size_t)block_bytes);
}

static void evaluate(corrie_evaluator *evaluator, int table, bool with_jacobian, const corrie_evaluation *arguments,
                     int pieces) {
    corrie_jit_launch(evaluator->problem->context, evaluator->kernels[table][with_jacobian], pieces, 1,
                      CORRIE_BLOCK_KERNEL_THREADS, arguments);
}

const corrie_evaluator_steps corrie_evaluator_cuda = {CORRIE_BLOCK_KERNEL_THREADS, prepare, new_jacobian, evaluate};
