/* Evaluation on the CPU: the interpreter runs on batches of rows. Jacobian blocks lie one after another. */
#include <math.h>
#include <omp.h>

#include "core/atomic.h"
#include "problem/evaluator.h"

/* A run of rows, and a thread's registers. */
typedef struct batch_job {
    const corrie_table_layout *table;
    const corrie_model_residual *residual;
    const corrie_program *program;
    const corrie_evaluation *arguments;
    bool with_jacobian;
    void *registers;
} batch_job;

#define REAL double
#define TYPED(name) name##_double
#include "problem/evaluator_cpu.inc"
#undef REAL
#undef TYPED

#define REAL float
#define TYPED(name) name##_float
#include "problem/evaluator_cpu.inc"

static corrie_status prepare(corrie_evaluator *evaluator) {
    const corrie_problem *problem = evaluator->problem;
    int64_t most = 0;
    for (int t = 0; t < problem->model->residual_count; t++) {
        const corrie_model_residual *residual = &problem->model->residuals[t];
        most = corrie_max(most, corrie_max(residual->value.register_count, residual->jacobian.register_count));
    }
    evaluator->register_bytes = (size_t)most * CORRIE_BATCH * corrie_real_size(problem->precision);
    evaluator->registers = corrie_host_alloc(&evaluator->arena, problem->context->threads, evaluator->register_bytes);
    return evaluator->arena.status;
}

static void *new_jacobian(corrie_arena *arena, corrie_precision precision, int64_t rows, int block_size) {
    const size_t real_size = corrie_real_size(precision);
    char *blocks = corrie_backend_alloc(arena, rows * block_size + CORRIE_JACOBIAN_SLACK, real_size);
    if (blocks)
        corrie_fill_bytes(arena->context, blocks + (size_t)(rows * block_size) * real_size, 0,
                          CORRIE_JACOBIAN_SLACK * real_size);
    return blocks;
}

static void evaluate(corrie_evaluator *evaluator, int table, bool with_jacobian, const corrie_evaluation *arguments,
                     int pieces) {
    const corrie_problem *problem = evaluator->problem;
    const corrie_table_layout *layout = &evaluator->layout.tables[table];
    const corrie_model_residual *residual = &problem->model->residuals[layout->number];
    const corrie_program *program = with_jacobian ? &residual->jacobian : &residual->value;
#pragma omp parallel num_threads(corrie_min(problem->context->threads, pieces))
    {
        void *registers = (char *)evaluator->registers + (size_t)omp_get_thread_num() * evaluator->register_bytes;
        const batch_job job = {layout, residual, program, arguments, with_jacobian, registers};
        corrie_program_prepare(program, problem->precision, registers);
#pragma omp for schedule(static)
        for (int piece = 0; piece < pieces; piece++) {
            const int64_t begin = (int64_t)layout->rows * piece / pieces;
            const int64_t end = (int64_t)layout->rows * (piece + 1) / pieces;
            arguments->costs[piece] =
                (problem->precision == CORRIE_DOUBLE ? evaluate_rows_double
                                                     : evaluate_rows_float)(&job, problem->precision, begin, end);
        }
    }
}

const corrie_evaluator_steps corrie_evaluator_cpu = {8 * CORRIE_BATCH, prepare, new_jacobian, evaluate};
