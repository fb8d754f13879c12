/* The list of linear methods. */
#include "solve/method.h"

const corrie_linear_method *corrie_linear_method_of(corrie_solver_method method) {
    static const corrie_linear_method *const methods[] = {[CORRIE_SOLVE_AUTO] = &corrie_method_auto,
                                                          [CORRIE_SOLVE_CG] = &corrie_method_cg,
                                                          [CORRIE_SOLVE_CHOLESKY] = &corrie_method_cholesky};
    return methods[method];
}
