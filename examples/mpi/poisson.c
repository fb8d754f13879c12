/* Poisson's equation on a square, on any number of ranks: mpiexec -n 4 poisson [SIDE]
 *
 * Each rank assembles a band of the grid's lines, and no rank ever has the whole matrix. The source is the sum of two
 * eigenfunctions of the Laplacian, so the answer is known. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <corrie/mpi.h>

static const double pi = 3.14159265358979323846;

/* This rank's rows. Columns are numbered over the whole grid. */
typedef struct band {
    int64_t side, first, rows;
    int64_t *offsets;
    int32_t *columns;
    double *values, *b, *x;
} band;

/* With `weighted`, each mode is multiplied by its eigenvalue. */
static double modes(const band *own, int64_t row, int weighted) {
    const int64_t line = row / own->side, place = row % own->side;
    double sum = 0;
    for (int k = 1; k <= 3; k += 2) {
        const double angle = k * pi / (double)(own->side + 1);
        sum += sin(angle * (double)(line + 1)) * sin(angle * (double)(place + 1)) * (weighted ? 4 - 4 * cos(angle) : 1);
    }
    return sum;
}

static corrie_status assemble(band *own) {
    own->offsets = calloc((size_t)own->rows + 1, sizeof *own->offsets);
    own->columns = calloc(5 * (size_t)own->rows + 1, sizeof *own->columns);
    own->values = calloc(7 * (size_t)own->rows + 1, sizeof *own->values);
    if (!own->offsets || !own->columns || !own->values)
        return CORRIE_OUT_OF_MEMORY;
    own->b = own->values + 5 * own->rows;
    own->x = own->b + own->rows;
    const int64_t side = own->side;
    for (int64_t k = 0, count = 0; k < own->rows; own->offsets[++k] = count) {
        const int64_t row = own->first + k;
        const int64_t neighbours[] = {row - side, row % side > 0 ? row - 1 : -1, row,
                                      (row + 1) % side > 0 ? row + 1 : -1, row + side};
        for (int n = 0; n < 5; n++)
            if (neighbours[n] >= 0 && neighbours[n] < side * side) {
                own->columns[count] = (int32_t)neighbours[n];
                own->values[count++] = neighbours[n] == row ? 4 : -1;
            }
        own->b[k] = modes(own, row, 1);
    }
    return CORRIE_OK;
}

/* All ranks get the same status from each call, so they leave together. */
static corrie_status solve(corrie_context *context, const band *own, corrie_solver_method method,
                           corrie_solver_report *report) {
    const corrie_array offsets = corrie_host_array(own->offsets, CORRIE_INT64, own->rows + 1, 1);
    const corrie_array columns = corrie_host_array(own->columns, CORRIE_INT32, own->offsets[own->rows], 1);
    const corrie_array values = corrie_host_array(own->values, CORRIE_FLOAT64, columns.rows, 1);
    const corrie_array b = corrie_host_array(own->b, CORRIE_FLOAT64, own->rows, 1);
    const corrie_array x = corrie_host_array(own->x, CORRIE_FLOAT64, own->rows, 1);
    corrie_solver_options options;
    corrie_solver_options_init(&options, sizeof options);
    options.method = method;

    corrie_matrix *matrix = NULL;
    corrie_solver *solver = NULL;
    corrie_status status = corrie_mpi_matrix_from_csr(context, own->rows, own->side * own->side, &offsets, &columns,
                                                      &values, NULL, &matrix);
    if (status == CORRIE_OK)
        status = corrie_solver_create(matrix, &options, &solver);
    if (status == CORRIE_OK)
        status = corrie_solver_solve(solver, &b, &x, report);
    corrie_solver_destroy(solver);
    corrie_matrix_destroy(matrix);
    return status;
}

static corrie_status solve_both_ways(corrie_context *context, band *own, int rank, double *worst) {
    /* A failure of our own may be one rank's alone. */
    corrie_status status = corrie_mpi_agree(context, assemble(own), "out of memory for the grid");
    for (int direct = 0; direct < 2 && status == CORRIE_OK && own->x; direct++) {
        corrie_solver_report report = {.size = sizeof report};
        status = solve(context, own, direct ? CORRIE_SOLVE_CHOLESKY : CORRIE_SOLVE_CG, &report);
        double error = 0;
        for (int64_t k = 0; k < own->rows; k++)
            error = fmax(error, fabs(own->x[k] - modes(own, own->first + k, 0)));
        MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        *worst = fmax(*worst, error);
        if (rank == 0 && status == CORRIE_OK)
            printf("%s: relative residual %.1e, greatest error %.1e\n", direct ? "Cholesky" : "CG",
                   report.relative_residual, error);
    }
    return status;
}

int main(int argc, char **argv) {
    int rank = 0, ranks = 1, provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const long asked = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    const int64_t side = asked > 0 && asked < 40000 ? asked : 300, first_line = side * rank / ranks;
    band own = {side, first_line * side, .rows = (side * (rank + 1) / ranks - first_line) * side};

    corrie_context *context = NULL;
    double worst = 0;
    corrie_status status = corrie_mpi_context_create(MPI_COMM_WORLD, NULL, &context);
    if (status == CORRIE_OK)
        status = solve_both_ways(context, &own, rank, &worst);
    if (status != CORRIE_OK && rank == 0)
        fprintf(stderr, "%s\n", corrie_context_message(context));
    corrie_context_destroy(context);
    free(own.offsets);
    free(own.columns);
    free(own.values);
    MPI_Finalize();
    return status == CORRIE_OK && worst < 1e-6 ? 0 : 1;
}
