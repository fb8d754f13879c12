/* usage: PROGRAM SETTING MATRIX.csr...
 *
 * Prints a line of JSON for each matrix. Start with a small one: it also warms the solver up. */
#include "cholesky/measure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/timing.h"

enum {
    MOST_RUNS = 21
};

/* A phase is run again, for a median, until it has had this long. */
#define ENOUGH_SECONDS 0.3

static const char *const phase_names[] = {"ordering",      "symbolic", "factor",        "refactor",
                                          "checked_solve", "solve",    "first_solution"};

void bench_require(bool holds, const char *what) {
    if (holds)
        return;
    (void)fprintf(stderr, "failed: %s\n", what);
    exit(1);
}

static double row_product(const bench_csr *a, int64_t i, const double *x) {
    double sum = 0;
    for (int32_t k = a->offsets[i]; k < a->offsets[i + 1]; k++)
        sum += a->values[k] * x[a->columns[k]];
    return sum;
}

/* |b - Ax| / (|A| |x| + |b|), in the infinity norm. */
static double backward_error(const bench_csr *a, const double *b, const double *x) {
    double residual = 0, a_norm = 0, x_norm = 0, b_norm = 0;
    for (int64_t i = 0; i < a->rows; i++) {
        double sum = 0;
        for (int32_t k = a->offsets[i]; k < a->offsets[i + 1]; k++)
            sum += fabs(a->values[k]);
        bench_require(isfinite(x[i]), "the solution is finite");
        a_norm = fmax(a_norm, sum);
        residual = fmax(residual, fabs(b[i] - row_product(a, i, x)));
        x_norm = fmax(x_norm, fabs(x[i]));
        b_norm = fmax(b_norm, fabs(b[i]));
    }
    return residual / (a_norm * x_norm + b_norm);
}

static void time_first_solution(double *seconds) {
    double runs[BENCH_PHASES][MOST_RUNS];
    int count = 0;
    for (const double start = bench_seconds(); count < 2 || (count < 5 && bench_seconds() - start < ENOUGH_SECONDS);
         count++) {
        bench_this_solver.solve_afresh(seconds);
        for (int phase = 0; phase < BENCH_PHASES; phase++)
            runs[phase][count] = seconds[phase];
    }
    for (int phase = 0; phase < BENCH_PHASES; phase++) /* of two runs, the first was the warm-up */
        seconds[phase] = count == 2 ? runs[phase][1] : bench_median(runs[phase], count);
}

static double time_repeats(void (*run)(void)) {
    double runs[MOST_RUNS];
    int count = 0;
    for (const double first = bench_seconds(); count < MOST_RUNS && bench_seconds() - first < ENOUGH_SECONDS; count++) {
        const double start = bench_seconds();
        run();
        runs[count] = bench_seconds() - start;
    }
    return bench_median(runs, count);
}

static void measure(const char *path, bool warm_up) {
    const bench_solver *solver = &bench_this_solver;
    bench_csr a;
    bench_require(bench_csr_read(path, &a), path);
    double *x = calloc((size_t)a.rows, sizeof *x), *b = calloc((size_t)a.rows, sizeof *b);
    bench_require(x && b, "allocating vectors");
    srand48(1);
    for (int64_t i = 0; i < a.rows; i++)
        x[i] = 2 * drand48() - 1;
    for (int64_t i = 0; i < a.rows; i++)
        b[i] = row_product(&a, i, x);

    double seconds[BENCH_PHASES] = {0}, nonzeros = 0, bytes = 0, error = 0;
    solver->load(&a, b);
    if (warm_up)
        solver->solve_afresh(seconds);
    time_first_solution(seconds);
    printf("{\"path\": \"%s\"", path);
    for (int phase = 0; phase < BENCH_PHASES; phase++) {
        if (solver->repeat[phase] && solver->before_repeats)
            solver->before_repeats(phase);
        if (solver->repeat[phase])
            seconds[phase] = time_repeats(solver->repeat[phase]);
        if (seconds[phase] > 0)
            printf(", \"%s\": %.4g", phase_names[phase], seconds[phase]);
        if (phase > BENCH_REFACTOR) {
            solver->fetch(x, &nonzeros, &bytes);
            error = fmax(error, backward_error(&a, b, x));
        }
    }
    printf(", \"factor_nonzeros\": %.0f, \"peak_bytes\": %.0f, \"backward_error\": %.2g}\n", nonzeros, bytes, error);
    (void)fflush(stdout);
    bench_require(error <= 1e-12, "the backward error is small");
    solver->unload();
    free(x);
    free(b);
    bench_csr_free(&a);
}

int main(int count, char **arguments) {
    bench_require(count > 2, "usage: PROGRAM SETTING MATRIX.csr...");
    bench_this_solver.start(arguments[1]);
    for (int k = 2; k < count; k++)
        measure(arguments[k], k == 2);
    return 0;
}
