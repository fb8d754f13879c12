#include "problem/sums.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dense/reduce.h"

enum {
    MOST_VARIABLES = 1 << 16
};

test_sums *test_sums_new(corrie_context *context, int n, int most) {
    assert_true(n <= MOST_VARIABLES);
    test_sums *sums = malloc(sizeof *sums);
    *sums = (test_sums){
        context, .n = n, .wrong_entry = -1, .hidden_entry = -1, .domain = INFINITY, .report.size = sizeof sums->report};
    sums->offsets = calloc((size_t)most + 1, sizeof *sums->offsets);
    sums->columns = calloc((size_t)most + 1, sizeof *sums->columns);
    sums->c = calloc((size_t)most + 1, sizeof *sums->c);
    sums->shift = calloc((size_t)most + 1, sizeof *sums->shift);
    sums->root = calloc((size_t)n + 1, sizeof *sums->root);
    for (int j = 0; j < n; j++)
        sums->root[j] = 1 + sin(j) / 2;
    corrie_callbacks_init(&sums->callbacks, sizeof sums->callbacks);
    corrie_fit_options_init(&sums->options, sizeof sums->options);
    return sums;
}

void test_sums_add(test_sums *sums, int column, double c) {
    sums->columns[sums->count] = column;
    sums->c[sums->count++] = c;
}

void test_sums_end_row(test_sums *sums, double shift) {
    sums->shift[sums->m] = shift;
    sums->offsets[++sums->m] = sums->count;
}

test_sums *test_sums_random(corrie_context *context, int n, uint64_t seed) {
    test_sums *sums = test_sums_new(context, n, 12 * n);
    sums->bend = 0.3;
    for (int i = 0; i < 2 * n; i++) {
        if (i % 7 == 3)
            test_sums_end_row(sums, 0);
        test_sums_add(sums, i % n, 2);
        for (int k = (int)(test_random(&seed) % 3); k > 0; k--)
            test_sums_add(sums, (i + (int)(test_random(&seed) % 9)) % n, test_uniform(&seed, -1, 1));
        test_sums_add(sums, i % n, 1);
        test_sums_end_row(sums, 0);
    }
    return sums;
}

static double g(const test_sums *sums, double x) {
    return x + sums->bend * sin(x);
}

static void find_residuals(test_sums *sums, const double *x, double *f) {
    for (int j = 0; j < sums->n; j++) {
        sums->lowest = fmin(sums->lowest, x[j]);
        sums->highest = fmax(sums->highest, x[j]);
    }
    for (int i = 0; i < sums->m; i++) {
        for (int e = sums->offsets[i]; e < sums->offsets[i + 1]; e++)
            f[i] += sums->c[e] * (g(sums, x[sums->columns[e]]) - g(sums, sums->root[sums->columns[e]]));
        f[i] += i == 0 && sums->n > 0 && x[0] > sums->domain ? NAN : sums->shift[i];
    }
}

static void find_jacobian(test_sums *sums, const double *x, double *values) {
    for (int i = 0, given = 0; i < sums->m; i++)
        for (int e = sums->offsets[i]; e < sums->offsets[i + 1]; e++)
            if (e != sums->hidden_entry)
                values[sums->is_dense ? i * sums->n + sums->columns[e] : given++] +=
                    sums->c[e] * (1 + sums->bend * cos(x[sums->columns[e]])) * (e == sums->wrong_entry ? 2 : 1);
}

/* Moves an array's bytes to or from a host buffer: for a device array, on the context's stream. */
static void transfer(corrie_context *context, const corrie_array *array, void *host, bool to_array) {
    const size_t bytes = (size_t)(array->rows * array->cols) * corrie_type_size(array->type);
    if (array->location == CORRIE_HOST)
        memcpy(to_array ? array->data : host, to_array ? host : array->data, bytes);
    else if (to_array)
        corrie_upload(context, array->data, host, bytes);
    else
        assert_ok(context, corrie_download(context, host, array->data, bytes));
}

static void call(test_sums *sums, void (*find)(test_sums *, const double *, double *), const corrie_array *x,
                 const corrie_array *result, const void *stream) {
    assert_ptr_equal(stream, sums->context->stream);
    assert_true(x->location == sums->callbacks.location && result->location == x->location);
    assert_true(x->type == corrie_real_type(sums->precision) && x->rows == sums->n);
    const bool single = x->type == CORRIE_FLOAT32;
    const int64_t length = x->rows + result->rows * result->cols;
    double *wide = calloc((size_t)length + 1, sizeof *wide);
    char *raw = calloc((size_t)length + 1, corrie_type_size(x->type)),
         *raw_result = raw + (size_t)x->rows * corrie_type_size(x->type);
    transfer(sums->context, x, raw, false);
    transfer(sums->context, result, raw_result, false);
    for (int64_t k = 0; k < length; k++)
        wide[k] = corrie_real_at(raw, k, single);
    find(sums, wide, wide + x->rows);
    for (int64_t k = 0; k < length; k++)
        corrie_set_real(raw, k, wide[k], single);
    transfer(sums->context, result, raw_result, true);
    free(wide);
    free(raw);
}

static int residuals(void *data, const corrie_array *x, const corrie_array *result, void *stream) {
    test_sums *sums = data;
    call(sums, find_residuals, x, result, stream);
    return ++sums->calls == sums->last_call ? sums->last_result : CORRIE_CALLBACK_GO_ON;
}

static int jacobian(void *data, const corrie_array *x, const corrie_array *result, void *stream) {
    call(data, find_jacobian, x, result, stream);
    return CORRIE_CALLBACK_GO_ON;
}

corrie_status test_sums_open(test_sums *sums) {
    const int64_t base = sums->callbacks.index_base, hidden = sums->hidden_entry < 0 ? INT64_MAX : sums->hidden_entry;
    int64_t *offsets = malloc((size_t)(sums->m + 1 + sums->count) * sizeof *offsets), *columns = offsets + sums->m + 1;
    int64_t count = 0;
    for (int i = 0; i <= sums->m; i++)
        offsets[i] = base + sums->offsets[i] - (sums->offsets[i] > hidden);
    for (int e = 0; e < sums->count; e++)
        if (e != hidden)
            columns[count++] = base + sums->columns[e];
    const corrie_array pattern[] = {corrie_host_array(offsets, CORRIE_INT64, sums->m + 1, 1),
                                    corrie_host_array(columns, CORRIE_INT64, count, 1)};
    corrie_callbacks callbacks = sums->callbacks;
    callbacks.variable_count = sums->n;
    callbacks.residual_count = sums->m;
    callbacks.residuals = residuals;
    callbacks.jacobian = sums->by_differences ? NULL : jacobian;
    callbacks.data = sums;
    callbacks.row_offsets = sums->is_dense ? NULL : &pattern[0];
    callbacks.col_indices = sums->is_dense ? NULL : &pattern[1];
    corrie_problem_destroy(sums->problem);
    const corrie_status status =
        corrie_problem_create_from_callbacks(sums->context, &callbacks, sums->precision, &sums->problem);
    free(offsets);
    sums->calls = 0;
    sums->lowest = INFINITY;
    sums->highest = -INFINITY;
    return status;
}

void test_sums_free(test_sums *sums) {
    corrie_problem_destroy(sums->problem);
    free(sums->offsets);
    free(sums->columns);
    free(sums->c);
    free(sums->shift);
    free(sums->root);
    free(sums);
}

void test_sums_set_all(test_sums *sums, double x) {
    corrie_array all = corrie_host_array(&x, CORRIE_FLOAT64, sums->n, 1);
    all.row_stride = 0;
    assert_ok(sums->context, corrie_problem_set_variables(sums->problem, "x", &all));
}

corrie_status test_sums_fit(test_sums *sums) {
    return corrie_fit(sums->problem, &sums->options, &sums->report);
}

const double *test_sums_x(test_sums *sums) {
    static double x[MOST_VARIABLES];
    const corrie_array array = corrie_host_array(x, CORRIE_FLOAT64, sums->n, 1);
    assert_ok(sums->context, corrie_problem_get_variables(sums->problem, "x", &array));
    return x;
}

double test_sums_error(test_sums *sums) {
    const double *x = test_sums_x(sums);
    double error = 0;
    for (int j = 0; j < sums->n; j++)
        error = fmax(error, fabs(x[j] - sums->root[j]));
    return error;
}
