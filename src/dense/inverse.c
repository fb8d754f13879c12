/* corrie_invert(): the schedule of both inverses, and the diagnosis of a failure. */
#include "corrie/inverse.h"

#include <math.h>
#include <stdlib.h>

#include "core/array.h"
#include "core/options.h"
#include "dense/blas.h"
#include "dense/inverse.h"

enum {
    LARGEST_ORDER = 1 << 19,
    PARTS = 4,         /* into which a run of columns is split, so that most of the work is in wide products */
    WIDEST_PART = 1024 /* wider ones are no faster */
};

/* A CPU's inversion smaller than this does not repay loading OpenBLAS, nor one smaller than this waking threads. */
#define BLAS_FLOPS 2e8
#define THREADED_FLOPS 4e6

static const corrie_inverse_options default_options = {.size = sizeof(corrie_inverse_options)};

static const corrie_option option_list[] = {
    {CORRIE_OPTION_OF(corrie_inverse_options, precision), .kind = CORRIE_OPTION_CHOICE,
     .choices = corrie_precision_names, .help = "of the arithmetic"},
    {CORRIE_OPTION_OF(corrie_inverse_options, triangle), .kind = CORRIE_OPTION_CHOICE, .choices = corrie_triangle_names,
     .help = "invert only this triangle of the matrix"},
    {CORRIE_OPTION_OF(corrie_inverse_options, unit_diagonal), .kind = CORRIE_OPTION_FLAG,
     .help = "take the triangle's diagonal as ones"},
    {CORRIE_OPTION_OF(corrie_inverse_options, index_base), .kind = CORRIE_OPTION_INTEGER, .maximum = 1,
     .help = "the number of the first row and column"},
};

static const corrie_option_table option_table = {"corrie_inverse_options",
                                                 sizeof default_options,
                                                 &default_options,
                                                 option_list,
                                                 .count = CORRIE_COUNT_OF(option_list),
                                                 .reserved_offset = offsetof(corrie_inverse_options, reserved)};

const corrie_option_table *corrie_inverse_option_table(void) {
    return &option_table;
}

void corrie_inverse_options_init(corrie_inverse_options *options, size_t size) {
    corrie_options_init(&option_table, options, size);
}

typedef struct inverter {
    corrie_context *context;
    corrie_arena arena;
    const corrie_inverse_steps *steps;
    corrie_inverse_options options;
    corrie_inverse_report report;
    corrie_inversion inversion;
    corrie_transfer in, out;
    size_t state_bytes; /* of all that starts as zeros, from the record on */
    bool is_narrowed;   /* whether a result in double precision goes to a float32 array */
} inverter;

/* ---- Views ---- */

static corrie_array transposed(corrie_array a) {
    return (corrie_array){a.data, a.type, a.location, a.cols, a.rows, a.col_stride, a.row_stride};
}

static char *address_of(const corrie_array *a, int64_t row, int64_t col) {
    return (char *)a->data + (row * a->row_stride + col * a->col_stride) * (int64_t)corrie_type_size(a->type);
}

/* The view in which the chosen triangle is the lower one. */
static corrie_array as_lower(const inverter *v, corrie_array a) {
    if (v->options.triangle != CORRIE_TRIANGLE_UPPER)
        return a;
    return (corrie_array){
        address_of(&a, a.rows - 1, a.cols - 1), a.type, a.location, a.rows, a.cols, -a.row_stride, -a.col_stride};
}

/* Whether the first view starts before the second ends. */
static bool starts_before_end(const corrie_array *a, const corrie_array *b) {
    const int64_t last = a->rows - 1;
    return (uintptr_t)address_of(a, a->row_stride < 0 ? last : 0, a->col_stride < 0 ? last : 0) <
           (uintptr_t)address_of(b, b->row_stride < 0 ? 0 : last, b->col_stride < 0 ? 0 : last) +
               corrie_type_size(b->type);
}

static bool is_usable(const inverter *v, const corrie_array *a) {
    return a->type == corrie_real_type(v->options.precision) &&
           (a->location == CORRIE_DEVICE) == corrie_on_gpu(v->context);
}

static bool is_by_columns(const corrie_array *a) {
    return llabs(a->row_stride) < llabs(a->col_stride);
}

/* The caller's array if the steps can use it, and otherwise `staging`, laid out the same way round. */
static corrie_array stand_in(const inverter *v, const corrie_array *a, void *staging) {
    const corrie_type type = corrie_real_type(v->options.precision);
    const corrie_array packed = corrie_backend_array(v->context, staging, type, a->rows, a->cols);
    if (is_usable(v, a))
        return *a;
    return is_by_columns(a) ? transposed(packed) : packed;
}

/* Copies between an array and its stand-in, in the order of their memory. */
static corrie_status copy_staged(corrie_context *context, corrie_array to, corrie_array from) {
    if (to.data == from.data)
        return CORRIE_OK;
    if (is_by_columns(&to)) {
        to = transposed(to);
        from = transposed(from);
    }
    return corrie_array_copy(context, &to, &from);
}

/* ---- Setting up ---- */

static int32_t widest_part(const corrie_inversion *inversion) {
    int32_t width = inversion->panel;
    while ((int64_t)width * PARTS <= corrie_min(WIDEST_PART, inversion->order / 8))
        width *= PARTS;
    return width;
}

static corrie_status allocate(inverter *v, bool triangular) {
    corrie_inversion *inversion = &v->inversion;
    const int64_t order = inversion->order, real = (int64_t)corrie_real_size(inversion->precision);
    const int64_t rows = order + (triangular ? CORRIE_INVERSE_SHIFT : 0);
    const int64_t height = inversion->in_strips ? corrie_round_up(rows, CORRIE_INVERSE_SHIFT)
                           : rows % 256 == 0    ? rows + 32 /* or the columns would share cache sets */
                                                : rows;
    inversion->stride = inversion->in_strips ? CORRIE_INVERSE_SHIFT : height;
    const int64_t work_bytes = order * height * real;
    const int64_t pivot_row_bytes = triangular ? 0 : widest_part(inversion) * inversion->stride * real;
    const int64_t sum_bytes = 2 * corrie_ceil_div(order, CORRIE_INVERSE_BAND) * order * (int64_t)sizeof(double);
    const int64_t record_bytes = 256, index_bytes = triangular ? 0 : order * (int64_t)sizeof(int32_t);
    const int64_t state_bytes = record_bytes + 3 * index_bytes + inversion->signal_bytes;

    char *next = corrie_backend_alloc(&v->arena, work_bytes + pivot_row_bytes + sum_bytes + state_bytes, 1);
    CORRIE_TRY(v->arena.status);
    inversion->work = next;
    inversion->pivot_rows = next += work_bytes;
    inversion->column_sums = (double *)(next += pivot_row_bytes);
    inversion->record = (corrie_inverse_record *)(next += sum_bytes);
    inversion->pivots = (int32_t *)(next += record_bytes);
    inversion->places = (int32_t *)(next += index_bytes);
    inversion->taken = (int32_t *)(next += index_bytes);
    inversion->signals = next + index_bytes;
    v->state_bytes = (size_t)state_bytes;
    return CORRIE_OK;
}

/* The work matrix holds transposes, so its columns are the rows of A and X. Only L lies as it is. */
static void describe_transfers(inverter *v, corrie_array matrix, corrie_array inverse) {
    const corrie_inversion *inversion = &v->inversion;
    const bool triangular = v->options.triangle != CORRIE_TRIANGLE_NONE;
    corrie_array work = corrie_backend_array(v->context, inversion->work, matrix.type, inversion->n, inversion->n);
    work.row_stride = inversion->stride;
    v->out = (corrie_transfer){.to = as_lower(v, inverse), .from = work, .is_result = true, .lower = triangular};
    work.rows = work.cols = inversion->order;
    v->in = (corrie_transfer){
        .to = work, .from = as_lower(v, matrix), .lower = triangular, .unit_diagonal = v->options.unit_diagonal};
    if (triangular) {
        v->in.to = transposed(work);
        v->in.to.data = address_of(&work, 0, corrie_work_row(inversion, CORRIE_INVERSE_SHIFT));
    } else {
        v->out.from_rows = inversion->places;
        v->out.from_cols = inversion->pivots;
    }
}

/* ---- Inverting ---- */

/* Eliminates columns `begin` to `end` of W from each other, in parts of `width`. */
static void eliminate(const inverter *v, int32_t begin, int32_t end, int32_t width) {
    for (int32_t part = begin; part < end; part += width) {
        const corrie_column_update columns = {begin, part, (int32_t)corrie_min(part + width, end), end};
        if (width == v->inversion.panel)
            v->steps->eliminate_panel(v->context, &v->inversion, part);
        else
            eliminate(v, part, columns.part_end, width / PARTS);
        if (corrie_updated_count(columns) > 0)
            v->steps->update(v->context, &v->inversion, columns);
    }
}

static void compute(const inverter *v, const corrie_transfer *in) {
    corrie_fill_bytes(v->context, v->inversion.record, 0, v->state_bytes);
    v->steps->transfer(v->context, &v->inversion, in);
    if (in->lower)
        v->steps->substitute(v->context, &v->inversion);
    else
        eliminate(v, 0, v->inversion.order, widest_part(&v->inversion));
}

/* ---- Failures ---- */

static double epsilon_of(const inverter *v) {
    return v->options.precision == CORRIE_SINGLE ? FLT_EPSILON : DBL_EPSILON;
}

static corrie_status fail_at_column(inverter *v, int64_t column, const char *before, const char *after) {
    v->report.condition = INFINITY;
    v->report.ill_conditioned = 1;
    v->report.failed_column = column + v->options.index_base;
    return CORRIE_FAIL(v->context, CORRIE_SINGULAR, "the matrix is singular%s column %lld (counted from %d)%s", before,
                       (long long)v->report.failed_column, (int)v->options.index_base, after);
}

/* The caller's number for a row or column of the transfers' views, and the other way about. */
static int32_t callers_index(const inverter *v, int32_t index) {
    return v->options.triangle == CORRIE_TRIANGLE_UPPER ? v->inversion.n - 1 - index : index;
}

/* Fetches n elements that start at the top of a column and go down it, or else along the diagonal. */
static corrie_status fetch_line(const inverter *v, int32_t col, bool diagonal, double *values) {
    const corrie_array *a = &v->in.from;
    const corrie_array line = {
        address_of(a, 0, col), a->type, a->location, a->rows, 1, a->row_stride + (diagonal ? a->col_stride : 0), 1};
    const corrie_array host = corrie_host_array(values, CORRIE_FLOAT64, a->rows, 1);
    return corrie_array_copy(v->context, &host, &line);
}

static corrie_status refuse_non_finite(const inverter *v, const corrie_inversion *fetched, double *values) {
    for (int32_t j = 0; j < fetched->n; j++) {
        const int32_t col = callers_index(v, j);
        if (isfinite(corrie_column_sum(fetched, false, col)))
            continue;
        CORRIE_TRY(fetch_line(v, col, false, values));
        for (int32_t i = 0; i < fetched->n; i++)
            if (corrie_transfer_reads(&v->in, callers_index(v, i), col) && !isfinite(values[callers_index(v, i)]))
                return CORRIE_FAIL(v->context, CORRIE_INVALID_DATA,
                                   "the matrix is not finite%s at row %d, column %d (counted from %d)",
                                   fetched->precision == CORRIE_SINGLE ? " in single precision" : "",
                                   i + (int)v->options.index_base, j + (int)v->options.index_base,
                                   (int)v->options.index_base);
    }
    return CORRIE_OK;
}

static corrie_status refuse_zero_diagonal(inverter *v, double *values) {
    CORRIE_TRY(fetch_line(v, 0, true, values));
    for (int32_t j = 0; j < v->inversion.n; j++)
        if (values[callers_index(v, j)] == 0)
            return fail_at_column(v, j, ":", " has a zero on the diagonal");
    return CORRIE_OK;
}

/* Eliminates A itself, in place of A'. A zero pivot then lies in the first column that depends on those before it.
 * *column becomes that one, or -1. */
static corrie_status eliminate_rows(const inverter *v, int32_t *column) {
    corrie_transfer in = v->in;
    in.from = transposed(in.from);
    compute(v, &in);
    corrie_inverse_record record;
    CORRIE_TRY(corrie_download(v->context, &record, v->inversion.record, sizeof record));
    *column = record.failure ? (int32_t)corrie_min(INT32_MAX - record.failure, v->inversion.n - 1) : -1;
    return CORRIE_OK;
}

static void measure_result(const inverter *v) {
    corrie_transfer out = v->out;
    out.to.data = NULL;
    v->steps->transfer(v->context, &v->inversion, &out);
}

static corrie_status fetch_sums(const inverter *v, const corrie_inversion *fetched, bool is_result) {
    const int64_t count = corrie_ceil_div(fetched->order, CORRIE_INVERSE_BAND) * fetched->order;
    return corrie_download(v->context, corrie_band_sums(fetched, is_result, 0),
                           corrie_band_sums(&v->inversion, is_result, 0), (size_t)count * sizeof(double));
}

/* If rounding left eliminate_rows() a tiny pivot, the sizes of the rows of its inverse are those of a vector z with
 * A z = 0. The last column that has a share in A z depends on those before it. `shares` is work space. */
static corrie_status find_dependent_column(const inverter *v, const corrie_inversion *fetched, double *shares,
                                           int32_t *column) {
    measure_result(v);
    CORRIE_TRY(fetch_sums(v, fetched, true));
    double largest = 0;
    for (int32_t j = 0; j < fetched->n; j++) {
        shares[j] = corrie_column_sum(fetched, false, j) * corrie_column_sum(fetched, true, j);
        largest = fmax(largest, shares[j]);
    }
    *column = fetched->n - 1;
    while (*column > 0 && shares[*column] < sqrt(epsilon_of(v)) * largest)
        --*column;
    return CORRIE_OK;
}

/* A zero pivot in A' shows a dependent row, but it is a column that is wanted. */
static corrie_status refuse_zero_pivot(inverter *v, const corrie_inversion *fetched, double *values) {
    int32_t column;
    CORRIE_TRY(eliminate_rows(v, &column));
    if (column < 0)
        CORRIE_TRY(find_dependent_column(v, fetched, values, &column));
    return fail_at_column(v, column, ":", " has no pivot");
}

/* Of a column's sum in X. A result that is to be narrowed must fit its array. */
static bool is_in_range(const inverter *v, double sum) {
    return sum <= (v->is_narrowed ? FLT_MAX : DBL_MAX);
}

/* Every fault shows as a norm that is out of range, so the inversion itself has no tests to make. This finds the fault.
 * There is none if only the norm of A overflowed. */
static corrie_status diagnose(inverter *v, const corrie_inverse_record *record) {
    corrie_inversion fetched = v->inversion;
    const int64_t count = 2 * corrie_ceil_div(fetched.order, CORRIE_INVERSE_BAND) * fetched.order;
    fetched.column_sums = corrie_host_alloc(&v->arena, count, sizeof(double));
    double *values = corrie_host_alloc(&v->arena, fetched.n, sizeof(double));
    CORRIE_TRY(v->arena.status);
    CORRIE_TRY(fetch_sums(v, &fetched, false));
    CORRIE_TRY(fetch_sums(v, &fetched, true));
    CORRIE_TRY(refuse_non_finite(v, &fetched, values));
    if (v->in.lower && !v->in.unit_diagonal)
        CORRIE_TRY(refuse_zero_diagonal(v, values));
    if (record->failure)
        return refuse_zero_pivot(v, &fetched, values);
    for (int32_t j = 0; j < fetched.n; j++)
        if (!is_in_range(v, corrie_column_sum(&fetched, true, callers_index(v, j))))
            return fail_at_column(v, j, " to working precision:",
                                  v->is_narrowed ? " of its inverse overflows float32" : " of its inverse overflows");
    return CORRIE_OK;
}

static corrie_status judge(inverter *v) {
    corrie_inverse_record record;
    v->steps->find_norms(v->context, &v->inversion);
    CORRIE_TRY(corrie_download(v->context, &record, v->inversion.record, sizeof record));
    if (record.failure || !isfinite(record.norms[0]) || !is_in_range(v, record.norms[1]))
        CORRIE_TRY(diagnose(v, &record));
    v->report.condition = record.norms[0] * record.norms[1];
    v->report.ill_conditioned = !(v->report.condition * epsilon_of(v) < 1);
    return CORRIE_OK;
}

/* Equal columns of A cancel exactly in the elimination of A', but equal rows only in that of A. */
static corrie_status refuse_dependent_rows(inverter *v) {
    int32_t column;
    CORRIE_TRY(eliminate_rows(v, &column));
    return column < 0 ? CORRIE_OK : fail_at_column(v, column, ":", " has no pivot");
}

/* ---- The call ---- */

/* Where the result would cover the matrix, it is measured first, and written only if it is sound. */
static corrie_status invert_usable(inverter *v, corrie_array matrix, corrie_array inverse) {
    describe_transfers(v, matrix, inverse);
    compute(v, &v->in);
    const bool overlaps = starts_before_end(&matrix, &inverse) && starts_before_end(&inverse, &matrix);
    if (overlaps)
        measure_result(v);
    else
        v->steps->transfer(v->context, &v->inversion, &v->out);
    CORRIE_TRY(judge(v));
    const bool is_suspect = v->report.ill_conditioned && !v->in.lower;
    if (is_suspect)
        CORRIE_TRY(refuse_dependent_rows(v));
    if (!overlaps)
        return CORRIE_OK;
    if (is_suspect)
        compute(v, &v->in);
    v->steps->transfer(v->context, &v->inversion, &v->out);
    return corrie_wait(v->context);
}

static void choose_threads(inverter *v, bool triangular) {
    const double flops = pow(v->inversion.n, 3) * (triangular ? 1.0 / 3 : 2);
    v->inversion.threads = flops < THREADED_FLOPS ? 1 : (int32_t)corrie_min(v->context->threads, CORRIE_BLAS_THREADS);
    if (!corrie_on_gpu(v->context) && flops >= BLAS_FLOPS)
        v->inversion.blas = corrie_blas_borrow();
}

static corrie_status invert(inverter *v, const corrie_array *matrix, const corrie_array *inverse) {
    const bool triangular = v->options.triangle != CORRIE_TRIANGLE_NONE;
    v->inversion = (corrie_inversion){.precision = v->options.precision, .n = (int32_t)matrix->rows};
    v->is_narrowed = v->options.precision == CORRIE_DOUBLE && inverse->type == CORRIE_FLOAT32;
    CORRIE_TRY(v->steps->plan(v->context, &v->inversion, triangular));
    CORRIE_TRY(allocate(v, triangular));
    void *staging = NULL;
    if (!is_usable(v, matrix) || !is_usable(v, inverse))
        staging = corrie_backend_alloc(&v->arena, matrix->rows * matrix->cols, corrie_real_size(v->options.precision));
    CORRIE_TRY(v->arena.status);
    choose_threads(v, triangular);

    const corrie_array in = stand_in(v, matrix, staging), out = stand_in(v, inverse, staging);
    CORRIE_TRY(copy_staged(v->context, in, *matrix));
    CORRIE_TRY(invert_usable(v, in, out));
    CORRIE_TRY(copy_staged(v->context, *inverse, out));
    return is_usable(v, inverse) ? CORRIE_OK : corrie_wait(v->context);
}

static corrie_status check_arguments(const inverter *v, const corrie_array *matrix, const corrie_array *inverse) {
    corrie_context *context = v->context;
    if (v->options.unit_diagonal && v->options.triangle == CORRIE_TRIANGLE_NONE)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "`unit_diagonal` needs a `triangle`");
    CORRIE_TRY(corrie_array_check(context, matrix, -1, -1, "the matrix"));
    if (matrix->rows != matrix->cols)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT,
                           "the matrix has %lld rows and %lld columns, and only a square one has an inverse",
                           (long long)matrix->rows, (long long)matrix->cols);
    if (matrix->rows > LARGEST_ORDER)
        return CORRIE_FAIL(context, CORRIE_TOO_LARGE, "an inverse of order %lld is past the limit of %d",
                           (long long)matrix->rows, LARGEST_ORDER);
    CORRIE_TRY(corrie_array_check_output(context, inverse, matrix->rows, matrix->cols, "the inverse"));
    if (inverse->type != CORRIE_FLOAT64 && inverse->type != CORRIE_FLOAT32)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "the inverse must be of a floating-point type");
    return CORRIE_OK;
}

corrie_status corrie_invert(corrie_context *context, const corrie_array *matrix, const corrie_array *inverse,
                            const corrie_inverse_options *options, corrie_inverse_report *report) {
    CORRIE_TRY(corrie_context_check(context));
    inverter v = {.context = context,
                  .arena = {.context = context},
                  .steps = CORRIE_STEPS(context, corrie_inverse),
                  .report = {.size = sizeof v.report, .condition = 1, .failed_column = -1}};
    CORRIE_TRY(corrie_options_read(context, &option_table, options, &v.options));
    CORRIE_TRY(corrie_report_check(context, report));

    const int caller_device = corrie_enter(context);
    corrie_status status = check_arguments(&v, matrix, inverse);
    if (status == CORRIE_OK && matrix->rows > 0)
        status = invert(&v, matrix, inverse);
    if (status == CORRIE_OK || status == CORRIE_SINGULAR)
        corrie_report_write(report, &v.report, sizeof v.report);
    corrie_blas_return(v.inversion.blas);
    corrie_arena_release(&v.arena);
    return corrie_leave(context, caller_device, status);
}
