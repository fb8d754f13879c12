/* Times the default ordering and the symbolic analysis, and compares the fill with METIS's. Prints a Markdown table. */
#include "common/csr.h"
#include "common/timing.h"
#include "corrie/corrie.h"
#include "direct/symbolic.h"
#include "sparse/matrix.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef BENCH_WITH_METIS
#include <metis.h>
#endif

static const char usage[] =
    "usage: ordering_bench [--metis] [--renumber] [--once] MATRIX...\n"
    "A MATRIX is a file that Corrie reads, or a .csr file from bench/problems.py. OMP_NUM_THREADS sets the threads.\n"
    "  --metis     also order it by METIS_NodeND, with the default options\n"
    "  --renumber  first renumber its rows and columns at random\n"
    "  --once      time one run, not the median of five after a warm-up\n";

enum {
    RUNS = 5
};

typedef struct settings {
    bool metis, renumber, once;
} settings;

/* The entries of a square matrix, in an arena. */
typedef struct entries {
    int64_t order, count;
    int32_t *rows, *cols;
} entries;

static corrie_status read_csr(const char *path, corrie_arena *arena, entries *e) {
    bench_csr csr;
    if (!bench_csr_read(path, &csr))
        return CORRIE_FAIL(arena->context, CORRIE_FILE_ERROR, "it cannot be read");
    *e =
        (entries){corrie_max(csr.rows, csr.cols), csr.nonzeros, corrie_host_alloc(arena, csr.nonzeros, sizeof(int32_t)),
                  corrie_backend_clone(arena, csr.columns, csr.nonzeros, sizeof(int32_t))};
    for (int32_t i = 0; arena->status == CORRIE_OK && i < csr.rows; i++)
        for (int32_t k = csr.offsets[i]; k < csr.offsets[i + 1]; k++)
            e->rows[k] = i;
    bench_csr_free(&csr);
    return arena->status;
}

static corrie_status read_file(const char *path, corrie_arena *arena, entries *e) {
    corrie_file *file = NULL;
    corrie_triplets *triplets = NULL;
    corrie_status status = corrie_file_open(arena->context, path, NULL, &file);
    if (status == CORRIE_OK)
        status = corrie_file_read_triplets(file, &triplets);
    if (status == CORRIE_OK) {
        const int64_t count = triplets->values.rows;
        *e = (entries){corrie_max(triplets->rows, triplets->cols), count,
                       corrie_backend_clone(arena, triplets->row_indices.data, count, sizeof(int32_t)),
                       corrie_backend_clone(arena, triplets->col_indices.data, count, sizeof(int32_t))};
        status = arena->status;
    }
    corrie_triplets_destroy(triplets);
    corrie_file_destroy(file);
    return status;
}

static corrie_status renumber(const entries *e, corrie_arena *arena) {
    int32_t *number = corrie_host_zeros(arena, e->order, sizeof *number);
    CORRIE_TRY(arena->status);
    unsigned short seed[3] = {1, 2, 3};
    for (int32_t k = 0; k < e->order; k++) {
        const int32_t other = (int32_t)(nrand48(seed) % (k + 1));
        number[k] = number[other];
        number[other] = k;
    }
    for (int64_t k = 0; k < e->count; k++) {
        e->rows[k] = number[e->rows[k]];
        e->cols[k] = number[e->cols[k]];
    }
    return CORRIE_OK;
}

/* The pattern as a solver passes it: both triangles, of which only the lower is trusted. */
static corrie_status load(const char *path, const settings *s, corrie_arena *arena, corrie_pattern *pattern) {
    const char *ending = strrchr(path, '.');
    entries e = {0};
    CORRIE_TRY(ending && strcmp(ending, ".csr") == 0 ? read_csr(path, arena, &e) : read_file(path, arena, &e));
    if (s->renumber)
        CORRIE_TRY(renumber(&e, arena));
    double one = 1;
    const corrie_array rows = corrie_host_array(e.rows, CORRIE_INT32, e.count, 1);
    const corrie_array cols = corrie_host_array(e.cols, CORRIE_INT32, e.count, 1);
    const corrie_array values = {&one, CORRIE_FLOAT64, CORRIE_HOST, e.count, 1, 0, 0};
    corrie_matrix *matrix;
    corrie_csr_pattern csr = {0};
    CORRIE_TRY(corrie_matrix_from_triplets(arena->context, e.order, e.order, &rows, &cols, &values, NULL, &matrix));
    const corrie_status status = corrie_matrix_host_pattern(matrix, arena, &csr);
    corrie_matrix_destroy(matrix);
    *pattern = (corrie_pattern){.nodes = (int32_t)e.order, .offsets = csr.offsets, .indices = csr.columns};
    return status;
}

typedef struct outcome {
    double nonzeros, flops, height, ms;
} outcome;

/* From the pattern to the supernodes' rows. `permutation` may be NULL, and otherwise receives the order. */
static corrie_status run_once(corrie_context *context, const corrie_pattern *pattern, const int32_t *given,
                              int32_t *permutation, outcome *result) {
    const corrie_ordering_method method = given ? CORRIE_ORDERING_GIVEN : CORRIE_ORDERING_AUTO;
    corrie_elimination elimination;
    corrie_symbolic symbolic = {0};
    const double start = bench_seconds();
    corrie_status status = corrie_elimination_find(context, pattern, method, given, &elimination);
    if (status == CORRIE_OK)
        status = corrie_symbolic_analyse(&elimination, NULL, &symbolic);
    *result = (outcome){(double)elimination.factor_nonzeros, elimination.factor_flops, (double)elimination.tree_height,
                        1e3 * (bench_seconds() - start)};
    if (status == CORRIE_OK && permutation)
        memcpy(permutation, symbolic.permutation, (size_t)symbolic.columns * sizeof *permutation);
    corrie_symbolic_release(&symbolic);
    corrie_elimination_release(&elimination);
    return status;
}

static corrie_status run_corrie(corrie_context *context, const corrie_pattern *pattern, const int32_t *given,
                                int32_t *permutation, bool once, outcome *result) {
    CORRIE_TRY(run_once(context, pattern, given, permutation, result));
    if (once)
        return CORRIE_OK;
    double times[RUNS];
    for (int k = 0; k < RUNS; k++) {
        CORRIE_TRY(run_once(context, pattern, given, NULL, result));
        times[k] = result->ms;
    }
    result->ms = bench_median(times, RUNS);
    return CORRIE_OK;
}

#ifdef BENCH_WITH_METIS
_Static_assert(sizeof(idx_t) == sizeof(int32_t), "METIS must have 32-bit indices");

/* METIS gets the graph of the lower triangle, and Corrie counts the fill of its order. */
static corrie_status run_metis(corrie_arena *arena, const corrie_pattern *pattern, outcome *result) {
    corrie_elimination natural;
    const corrie_status status =
        corrie_elimination_find(arena->context, pattern, CORRIE_ORDERING_NATURAL, NULL, &natural);
    corrie_arena_adopt(arena, &natural.arena);
    CORRIE_TRY(status);
    idx_t n = pattern->nodes, *offsets = corrie_host_alloc(arena, (int64_t)n + 1, sizeof *offsets);
    CORRIE_TRY(arena->status);
    for (idx_t v = 0; v <= n; v++)
        offsets[v] = (idx_t)natural.graph.offsets[v];
    const double start = bench_seconds();
    if (METIS_NodeND(&n, offsets, natural.graph.neighbours, NULL, NULL, natural.order, natural.parent) != METIS_OK)
        return CORRIE_FAIL(arena->context, CORRIE_INVALID_DATA, "METIS failed");
    const double seconds = bench_seconds() - start;
    CORRIE_TRY(run_once(arena->context, pattern, natural.order, NULL, result));
    result->ms = 1e3 * seconds;
    return CORRIE_OK;
}
#else
static corrie_status run_metis(corrie_arena *arena, const corrie_pattern *pattern, outcome *result) {
    (void)pattern;
    (void)result;
    return CORRIE_FAIL(arena->context, CORRIE_UNSUPPORTED, "this program was built without METIS");
}
#endif

/* Prints a row, and adds the logarithms of its ratios to `sums`. */
static corrie_status measure(const char *path, const settings *s, corrie_arena *arena, double sums[3]) {
    corrie_pattern pattern;
    outcome ours, analysis, metis = {0};
    CORRIE_TRY(load(path, s, arena, &pattern));
    int32_t *order = corrie_host_alloc(arena, pattern.nodes, sizeof *order);
    CORRIE_TRY(arena->status);
    CORRIE_TRY(run_corrie(arena->context, &pattern, NULL, order, s->once, &ours));
    CORRIE_TRY(run_corrie(arena->context, &pattern, order, NULL, s->once, &analysis));
    if (s->metis)
        CORRIE_TRY(run_metis(arena, &pattern, &metis));
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    printf("| %.*s | %d | %.0f | %.2f | %.2f |", (int)strcspn(name, "."), name, pattern.nodes, ours.nonzeros, ours.ms,
           analysis.ms);
    const double ratios[3] = {ours.nonzeros / metis.nonzeros, ours.flops / metis.flops, ours.height / metis.height};
    for (int k = 0; s->metis && k < 3; k++) {
        printf(" %.2f |", ratios[k]);
        sums[k] += log(ratios[k]);
    }
    if (s->metis)
        printf(" %.1f |", metis.ms);
    printf("\n");
    return CORRIE_OK;
}

static corrie_status print_table(corrie_context *context, const settings *s, char **paths, int count) {
    double sums[3] = {0};
    printf("| Matrix | Rows | Non-zeros in L | Ordering and analysis, ms | Analysis of a given order, ms "
           "|%s\n|---|---|---|---|---|%s\n",
           s->metis ? " Non-zeros / METIS | Flops / METIS | Height / METIS | METIS, ms |" : "",
           s->metis ? "---|---|---|---|" : "");
    for (int k = 0; k < count; k++) {
        corrie_arena arena = {.context = context};
        const corrie_status status = measure(paths[k], s, &arena, sums);
        corrie_arena_release(&arena);
        if (status != CORRIE_OK)
            return CORRIE_FAIL(context, status, "%s: %s", paths[k], corrie_context_message(context));
    }
    if (s->metis)
        printf("| geometric mean | | | | | %.2f | %.2f | %.2f | |\n", exp(sums[0] / count), exp(sums[1] / count),
               exp(sums[2] / count));
    return CORRIE_OK;
}

int main(int argc, char **argv) {
    settings s = {0};
    int first = 1;
    for (; first < argc; first++) {
        if (strcmp(argv[first], "--metis") == 0)
            s.metis = true;
        else if (strcmp(argv[first], "--renumber") == 0)
            s.renumber = true;
        else if (strcmp(argv[first], "--once") == 0)
            s.once = true;
        else
            break;
    }
    if (first == argc || argv[first][0] == '-') {
        fputs(usage, stderr);
        return 2;
    }
    corrie_context_options options;
    corrie_context_options_init(&options, sizeof options);
    options.backend = CORRIE_BACKEND_CPU;
    corrie_context *context;
    corrie_status status = corrie_context_create(&options, &context);
    if (status == CORRIE_OK)
        status = print_table(context, &s, argv + first, argc - first);
    if (status != CORRIE_OK)
        fprintf(stderr, "%s\n", context ? corrie_context_message(context) : "out of memory");
    corrie_context_destroy(context);
    return status != CORRIE_OK;
}
