/* Steady heat in a rod that loses heat along its length: -u'' + c u = 1, with u = 0 at both ends. Conjugate gradients
 * solve it for one c, and then for another on the same pattern, starting from the first answer. */
#include <math.h>
#include <stdio.h>

#include <corrie/corrie.h>

enum {
    POINTS = 199,
    ENTRIES = 2 * POINTS - 1
};

static int32_t offsets[POINTS + 1], columns[ENTRIES];
static double values[ENTRIES], source[POINTS], heat[POINTS];

/* The upper triangle, as CSR. */
static void assemble(double loss) {
    const double stiffness = (POINTS + 1.0) * (POINTS + 1.0);
    int32_t count = 0;
    for (int32_t row = 0; row < POINTS; row++) {
        for (int32_t column = row; column <= row + 1 && column < POINTS; column++) {
            columns[count] = column;
            values[count++] = column == row ? 2 * stiffness + loss : -stiffness;
        }
        offsets[row + 1] = count;
        source[row] = 1;
    }
}

static corrie_status solve_twice(corrie_context *context, corrie_matrix **matrix, corrie_solver **solver,
                                 double *error) {
    const corrie_array offset_view = corrie_host_array(offsets, CORRIE_INT32, POINTS + 1, 1);
    const corrie_array column_view = corrie_host_array(columns, CORRIE_INT32, ENTRIES, 1);
    const corrie_array value_view = corrie_host_array(values, CORRIE_FLOAT64, ENTRIES, 1);
    const corrie_array b = corrie_host_array(source, CORRIE_FLOAT64, POINTS, 1);
    const corrie_array x = corrie_host_array(heat, CORRIE_FLOAT64, POINTS, 1);

    corrie_matrix_options storage;
    corrie_matrix_options_init(&storage, sizeof storage);
    storage.mirror = CORRIE_TRIANGLE_UPPER;
    corrie_solver_options options;
    corrie_solver_options_init(&options, sizeof options);
    options.method = CORRIE_SOLVE_CG;
    options.use_guess = 1;

    const double losses[] = {100, 110};
    assemble(losses[0]);
    corrie_status status =
        corrie_matrix_from_csr(context, POINTS, POINTS, &offset_view, &column_view, &value_view, &storage, matrix);
    if (status == CORRIE_OK)
        status = corrie_solver_create(*matrix, &options, solver);
    for (int k = 0; k < 2 && status == CORRIE_OK; k++) {
        corrie_solver_report report = {.size = sizeof report};
        assemble(losses[k]);
        status = corrie_matrix_set_values(*matrix, &value_view);
        if (status == CORRIE_OK)
            status = corrie_solver_solve(*solver, &b, &x, &report);
        const double exact = (1 - 1 / cosh(sqrt(losses[k]) / 2)) / losses[k];
        *error = fmax(*error, fabs(heat[POINTS / 2] / exact - 1));
        printf("c = %g: %lld iterations; the middle is at %.7f, and in theory at %.7f\n", losses[k],
               (long long)report.iterations, heat[POINTS / 2], exact);
    }
    return status;
}

int main(void) {
    corrie_context *context = NULL;
    corrie_matrix *matrix = NULL;
    corrie_solver *solver = NULL;
    double error = 0;
    corrie_status status = corrie_context_create(NULL, &context);
    if (status == CORRIE_OK)
        status = solve_twice(context, &matrix, &solver, &error);
    if (status != CORRIE_OK)
        (void)fprintf(stderr, "%s\n", corrie_context_message(context));
    corrie_solver_destroy(solver);
    corrie_matrix_destroy(matrix);
    corrie_context_destroy(context);
    return status == CORRIE_OK && error < 1e-4 ? 0 : 1;
}
