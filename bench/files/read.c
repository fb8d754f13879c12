/* Times reading a file, from its path to arrays in memory, and writing them again.
 *
 * usage: bench_files FILE THREADS [COPY]
 *
 * Prints one JSON object with the median seconds, and the count and sum of squares of the values read. */
#include <stdio.h>
#include <stdlib.h>

#include "common/timing.h"
#include "corrie/corrie.h"

enum {
    RUNS = 3
};

typedef struct result {
    corrie_bundle *bundle;
    corrie_triplets *matrix;
    int64_t bytes;
} result;

static void release(result *read) {
    corrie_bundle_destroy(read->bundle);
    corrie_triplets_destroy(read->matrix);
    *read = (result){0};
}

static corrie_status read_file(corrie_context *context, const char *path, result *read) {
    corrie_file *file;
    corrie_status status = corrie_file_open(context, path, NULL, &file);
    if (status == CORRIE_OK)
        status = corrie_file_get_format(file) == CORRIE_FORMAT_BAL ? corrie_file_read_bundle(file, &read->bundle)
                                                                   : corrie_file_read_triplets(file, &read->matrix);
    read->bytes = corrie_file_size(file);
    corrie_file_destroy(file);
    return status;
}

static double sum_of_squares(const corrie_array *array) {
    const double *values = array->data;
    double sum = 0;
    for (int64_t k = 0; k < array->rows * array->cols; k++)
        sum += values[k] * values[k];
    return sum;
}

static corrie_status measure(corrie_context *context, const char *path, const char *copy, result *read) {
    double seconds[RUNS];
    for (int run = 0; run < RUNS; run++) {
        release(read);
        const double start = bench_seconds();
        const corrie_status status = read_file(context, path, read);
        seconds[run] = bench_seconds() - start;
        if (status != CORRIE_OK)
            return status;
    }
    corrie_status status = CORRIE_OK;
    const double start = bench_seconds();
    if (copy)
        status = read->bundle ? corrie_write_bundle(context, copy, read->bundle)
                              : corrie_write_triplets(context, copy, read->matrix);
    const double writing = bench_seconds() - start;
    const corrie_array *values = read->bundle ? &read->bundle->observations[2] : &read->matrix->values;
    printf("{\"bytes\": %lld, \"read\": %g, \"write\": %g, \"count\": %lld, \"squares\": %.17g}\n",
           (long long)read->bytes, bench_median(seconds, RUNS), writing, (long long)values->rows,
           sum_of_squares(values));
    return status;
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        fputs("usage: bench_files FILE THREADS [COPY]\n", stderr);
        return 2;
    }
    corrie_context_options options;
    corrie_context_options_init(&options, sizeof options);
    options.backend = CORRIE_BACKEND_CPU;
    options.threads = strtol(argv[2], NULL, 10);
    corrie_context *context;
    result read = {0};
    corrie_status status = corrie_context_create(&options, &context);
    if (status == CORRIE_OK)
        status = measure(context, argv[1], argv[3], &read);
    if (status != CORRIE_OK)
        fprintf(stderr, "%s\n", corrie_context_message(context));
    release(&read);
    corrie_context_destroy(context);
    return status != CORRIE_OK;
}
