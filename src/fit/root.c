#include "fit/root.h"

#include <math.h>

#include "fit/passes.h"
#include "problem/jacobian_rows.h"

static corrie_status sum_unexcused(const corrie_mover *mover, corrie_arena *scratch, double share, double *sums) {
    corrie_problem *problem = mover->system->problem;
    corrie_jacobian_rows jacobian;
    CORRIE_TRY(corrie_jacobian_rows_init(scratch, problem, &jacobian));
    void *sizes = corrie_backend_alloc(scratch, jacobian.rows.width, corrie_real_size(problem->precision));
    CORRIE_TRY(scratch->status);
    corrie_mover_size_unknowns(mover, sizes);
    mover->system->jacobian_evaluations++;
    CORRIE_TRY(corrie_jacobian_rows_evaluate(&jacobian, CORRIE_JACOBIAN_AT_VALUES));
    const corrie_pass pass = {CORRIE_UNEXCUSED_SQUARE, problem->precision, .excuse = {jacobian.rows, sizes, share}};
    corrie_pass_sum(jacobian.tally, CORRIE_SUM_MAGNITUDE, jacobian.rows.count, &pass);
    return corrie_tally_read(jacobian.tally, sums);
}

corrie_status corrie_unexcused_norm(const corrie_mover *mover, double share, double *norm) {
    corrie_arena scratch = {.context = mover->system->problem->context};
    double sums[CORRIE_SUM_COUNT] = {0};
    const corrie_status status = sum_unexcused(mover, &scratch, share, sums);
    corrie_arena_release(&scratch);
    *norm = sqrt(sums[CORRIE_SUM_MAGNITUDE]);
    return status;
}
