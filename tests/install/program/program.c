/* A user's program, which is both C99 and C++: it solves a 2 x 2 system. */
#include <corrie/corrie.h>
#include <stdio.h>

int main(void) {
    const int32_t offsets[] = {0, 2, 4}, columns[] = {0, 1, 0, 1};
    const double values[] = {4, 1, 1, 3}, b[] = {6, 7};
    double x[2] = {0, 0};
    const corrie_array arrays[] = {
        corrie_host_array(offsets, CORRIE_INT32, 3, 1),  corrie_host_array(columns, CORRIE_INT32, 4, 1),
        corrie_host_array(values, CORRIE_FLOAT64, 4, 1), corrie_host_array(b, CORRIE_FLOAT64, 2, 1),
        corrie_host_array(x, CORRIE_FLOAT64, 2, 1),
    };
    corrie_context *context = NULL;
    corrie_matrix *matrix = NULL;
    corrie_solver *solver = NULL;
    const int failed = corrie_context_create(NULL, &context) ||
                       corrie_matrix_from_csr(context, 2, 2, &arrays[0], &arrays[1], &arrays[2], NULL, &matrix) ||
                       corrie_solver_create(matrix, NULL, &solver) ||
                       corrie_solver_solve(solver, &arrays[3], &arrays[4], NULL);
    if (failed)
        puts(corrie_context_message(context));
    else
        printf("%s %g %g\n", corrie_version(), x[0], x[1]);
    corrie_solver_destroy(solver);
    corrie_matrix_destroy(matrix);
    corrie_context_destroy(context);
    return failed;
}
