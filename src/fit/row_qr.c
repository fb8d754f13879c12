#include "fit/row_qr.h"

#include <float.h>

#include "dense/qr.h"

static corrie_rows new_rows(corrie_arena *arena, int64_t count, int32_t width) {
    double *memory = corrie_backend_alloc(arena, count * (width + 1), sizeof *memory);
    return memory ? corrie_dense_rows(memory, count, width) : (corrie_rows){0};
}

corrie_status corrie_row_qr_init(corrie_arena *arena, const corrie_rows *jacobian, corrie_row_qr *qr) {
    const int32_t n = jacobian->width;
    *qr = (corrie_row_qr){.context = arena->context};
    qr->triangle = new_rows(arena, n, n);
    qr->stack = new_rows(arena, 2 * (int64_t)n, n);
    qr->damped = new_rows(arena, n, n);
    qr->inverse = new_rows(arena, n, n);
    qr->work = corrie_backend_alloc(arena, corrie_qr_work_length(qr->context, jacobian->count, n), sizeof *qr->work);
    return arena->status;
}

void corrie_row_qr_reduce(const corrie_row_qr *qr, const corrie_rows *jacobian) {
    corrie_qr(qr->context, jacobian, qr->work, &qr->triangle);
}

void corrie_row_qr_summarise(const corrie_row_qr *qr, const corrie_row_vectors *vectors) {
    corrie_scaling_pass_each(qr->context, vectors->n,
                             &(corrie_scaling_pass){CORRIE_SUMMARISE_TRIANGLE, *vectors, .triangle = {qr->triangle}});
}

void corrie_row_qr_solve(const corrie_row_qr *qr, const corrie_row_vectors *vectors) {
    corrie_scaling_pass_each(
        qr->context, qr->stack.entries + qr->stack.count,
        &(corrie_scaling_pass){CORRIE_STACK_DAMPING, *vectors, .triangle = {qr->triangle, qr->stack}});
    corrie_qr(qr->context, &qr->stack, NULL, &qr->damped);
    corrie_scaling_pass_each(qr->context, 1,
                             &(corrie_scaling_pass){CORRIE_SUBSTITUTE, *vectors, .triangle = {qr->damped}});
}

void corrie_row_qr_invert(const corrie_row_qr *qr, const corrie_row_vectors *vectors, double tolerance) {
    corrie_scaling_pass_each(
        qr->context, vectors->n,
        &(corrie_scaling_pass){CORRIE_INVERT_TRIANGLE, *vectors, .triangle = {qr->damped, qr->inverse, 1 / tolerance}});
}

/* In double precision it must cover the factorisation's own rounding too. */
double corrie_rank_tolerance(corrie_precision precision) {
    return precision == CORRIE_SINGLE ? 8 * FLT_EPSILON : 256 * DBL_EPSILON;
}
