/* Prints a row for each problem: the medians of five runs, or as many as fill a second. b is the product of a seeded
 * solution, and every answer is checked against it. A small problem is solved first, to load the solver's code. */
#include "qr/measure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/timing.h"
#include "corrie/corrie.h"

enum {
    RUNS = 5
};

static const double enough_seconds = 1;

void qr_require(bool holds, const char *message) {
    if (holds)
        return;
    (void)fprintf(stderr, "%s\n", message);
    exit(1);
}

static void *take(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    qr_require(memory, "out of memory");
    return memory;
}

static bench_csr generate(corrie_context *context, const char *name) {
    corrie_triplets *made = NULL;
    qr_require(corrie_generate_triplets(context, name, 1, &made) == CORRIE_OK, corrie_context_message(context));
    const int64_t count = made->values.rows;
    const bench_csr a = {made->rows,
                         made->cols,
                         count,
                         take(made->rows + 1, sizeof(int32_t)),
                         take(count, sizeof(int32_t)),
                         take(count, sizeof(double))};
    for (int64_t i = 0; i <= a.rows; i++)
        a.offsets[i] = (int32_t)((const int64_t *)made->row_offsets.data)[i];
    memcpy(a.columns, made->col_indices.data, (size_t)count * sizeof *a.columns);
    memcpy(a.values, made->values.data, (size_t)count * sizeof *a.values);
    corrie_triplets_destroy(made);
    return a;
}

static void measure(corrie_context *context, const char *name, bool prints) {
    bench_csr a = generate(context, name);
    double *solution = take(a.cols, sizeof *solution), *x = take(a.cols, sizeof *x), *b = take(a.rows, sizeof *b);
    unsigned short seed[3] = {1, 2, 3};
    for (int64_t j = 0; j < a.cols; j++)
        solution[j] = 2 * erand48(seed) - 1;
    for (int64_t i = 0; i < a.rows; i++)
        for (int32_t k = a.offsets[i]; k < a.offsets[i + 1]; k++)
            b[i] += a.values[k] * solution[a.columns[k]];

    qr_figures figures = {0};
    double times[3][RUNS], error = 0, first_run = 0, spent = 0;
    int runs = 0;
    for (; runs < (prints ? RUNS : 1) && spent < enough_seconds; runs++) {
        memset(x, 0, (size_t)a.cols * sizeof *x);
        qr_solve(&a, b, x, &figures);
        for (int64_t j = 0; j < a.cols; j++)
            error = fabs(x[j] - solution[j]) <= error ? error : fabs(x[j] - solution[j]);
        qr_require(error < 1e-6, "the solution is wrong");
        first_run = runs == 0 ? figures.first_solution : first_run;
        spent += figures.first_solution;
        times[0][runs] = figures.first_solution;
        times[1][runs] = figures.refactor;
        times[2][runs] = figures.solve;
    }
    if (prints)
        printf("| %s | %.1f | %.1f | %.2f | %.2f | %.2f | %.0f | %.1e | %d |\n", name,
               1e3 * bench_median(times[0], runs), 1e3 * first_run, 1e3 * bench_median(times[1], runs),
               1e3 * bench_median(times[2], runs), figures.factor_nonzeros / 1e6, figures.bytes / 1e6, error, runs);
    (void)fflush(stdout);
    free(solution);
    free(x);
    free(b);
    bench_csr_free(&a);
}

int main(int count, char **words) {
    if (count < 3 || !qr_start(words[1])) {
        (void)fprintf(stderr, "usage: %s %s FAMILY-SIZE...\n", words[0], qr_settings);
        return 2;
    }
    corrie_context_options options;
    corrie_context_options_init(&options, sizeof options);
    options.backend = CORRIE_BACKEND_CPU;
    corrie_context *context = NULL;
    qr_require(corrie_context_create(&options, &context) == CORRIE_OK, "there is no context");
    measure(context, "grid2d-30", false);
    printf("\n%s %s\n\n| Matrix | First solution, ms | First run | Refactor | Solve | R, millions | MB | Error | "
           "Runs |\n|---|---:|---:|---:|---:|---:|---:|---:|---:|\n",
           words[0], words[1]);
    for (int k = 2; k < count; k++)
        measure(context, words[k], true);
    corrie_context_destroy(context);
    return 0;
}
