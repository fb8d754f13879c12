/* The list of linear methods. */
#include "solve/method.h"

const corrie_linear_method *corrie_linear_method_of(corrie_solver_method method) {
    return method == CORRIE_SOLVE_CHOLESKY ? NULL : &corrie_method_cg;
}
