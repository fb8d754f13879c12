/* corrie solve */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "interrupt.h"
#include "matrix.h"
#include "ranks.h"

/* For --device auto: a step of CG on a CPU of several cores. On a mesh, CG takes a few times sqrt(n) steps, and where
 * Cholesky is chosen instead, it is for being faster. */
static const double cpu_seconds_per_entry_and_step = 1e-9;
static const double steps_per_root_of_rows = 3;

static const double seconds_between_progress_lines = 1;

/* A dense input, which may be absent. */
typedef struct dense_input {
    bool is_given;
    corrie_table *table;
    corrie_file_format format;
    corrie_array values;
    void *memory; /* of values that are not the table's */
} dense_input;

typedef struct linear_system {
    corrie_triplets *entries; /* with ranks, of this one's rows; so are the vectors, once the matrix is made */
    int64_t rows, cols;
    dense_input b, guess, permutation;
    corrie_file_format format; /* of A */
    corrie_matrix *matrix;
    corrie_solver *solver;
    corrie_array x;
    bool is_ready; /* whether the factor or preconditioner could be made */
} linear_system;

typedef struct progress {
    bool is_shown, is_terminal, has_open_line;
    int64_t columns;
    double began, last_shown;
} progress;

static void declare_flags(job *j) {
    flags_add(&j->flags, "output", "PATH", "write x, as .mtx, .npy, .csv, .tsv or .txt, or else in the input's format");
    flags_add_table(&j->flags, corrie_solver_option_table(), &j->solver_options, (const char *[]){"use_guess", NULL});
    flags_add(&j->flags, "guess", "FILE", "start an iterative method from this x");
    flags_add(&j->flags, "permutation", "FILE", "the order of elimination: a column of numbers, from 1");
    flags_add_table(&j->flags, corrie_matrix_option_table(), &j->matrix_options,
                    (const char *[]){"mirror", "index_base", NULL});
    job_declare_device(j);
    flags_add_table(&j->flags, corrie_file_option_table(), &j->file_options,
                    (const char *[]){"skip_unknown_tags", NULL});
}

static void print_operands(FILE *out) {
    fputs("b has a column for each right-hand side. Without it, b = A * ones. A rectangular A means least squares.\n\n",
          out);
}

/* ---- Reading ---- */

static corrie_status read_matrix(job *j, linear_system *s) {
    const char *path = flags_text(&j->flags, NULL, 0);
    if (job_is_shared(j))
        return j->ranks->read_matrix(j, path, &s->entries, &s->format, &s->rows);
    corrie_file *file = NULL;
    TRY(job_open_file(j, path, &file));
    s->format = corrie_file_get_format(file);
    const corrie_status status = matrix_read(j, file, &s->entries);
    corrie_file_destroy(file);
    s->rows = s->entries ? s->entries->rows : 0;
    return status;
}

/* Reads columns of `rows` numbers. A single row of that length is taken as a column. */
static corrie_status read_dense(job *j, const char *path, int64_t rows, dense_input *input) {
    if (!path)
        return CORRIE_OK;
    TRY(job_read_table(j, path, &input->table, &input->format));
    corrie_array *v = &input->values;
    TRY(check_host(j, corrie_table_columns(input->table, 0, corrie_table_cols(input->table), v)));
    if (v->rows == 1 && v->cols == rows)
        *v = (corrie_array){v->data, v->type, v->location, rows, 1, v->col_stride, 1};
    if (v->rows != rows)
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "%s has %" PRId64 " rows, but the matrix needs %" PRId64, path,
                        v->rows, rows);
    return CORRIE_OK;
}

static int64_t count_right_hand_sides(const linear_system *s) {
    return s->b.table || s->b.memory ? s->b.values.cols : 1;
}

static corrie_status read_inputs(job *j, linear_system *s) {
    const double began = clock_seconds();
    const char *guess = flags_text(&j->flags, "guess", 0), *permutation = flags_text(&j->flags, "permutation", 0);
    TRY(job_refuse_shared_pipe(j, permutation));
    TRY(read_matrix(j, s));
    s->cols = s->entries->cols;
    s->b.is_given = flags_text(&j->flags, NULL, 1) != NULL;
    s->guess.is_given = guess != NULL;
    if (job_leads(j)) {
        TRY(read_dense(j, flags_text(&j->flags, NULL, 1), s->rows, &s->b));
        TRY(read_dense(j, guess, s->cols, &s->guess));
    }
    TRY(read_dense(j, permutation, s->cols, &s->permutation));
    if (s->guess.table && s->guess.values.cols != count_right_hand_sides(s))
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "%s has %" PRId64 " columns, but b has %" PRId64, guess,
                        s->guess.values.cols, count_right_hand_sides(s));
    j->seconds.read = clock_seconds() - began;
    return job_check_text_flags(j);
}

/* ---- Setting up ---- */

static double expected_cpu_seconds(const job *j, const linear_system *s) {
    double steps = steps_per_root_of_rows * sqrt((double)s->entries->rows);
    if (j->solver_options.method == CORRIE_SOLVE_CG && j->solver_options.max_iterations != CORRIE_AUTO)
        steps = fmin(steps, (double)j->solver_options.max_iterations);
    return cpu_seconds_per_entry_and_step * (double)s->entries->values.rows * steps * (double)count_right_hand_sides(s);
}

static corrie_status allocate(job *j, int64_t rows, int64_t cols, corrie_array *array) {
    *array = corrie_host_array(NULL, CORRIE_FLOAT64, rows, cols);
    array->data = calloc((size_t)(rows * cols) + 1, sizeof(double));
    return array->data ? CORRIE_OK : job_fail(j, CORRIE_OUT_OF_MEMORY, "out of memory for the solution");
}

static corrie_status scatter(job *j, dense_input *input, int64_t rows) {
    if (!input->is_given || !job_is_shared(j))
        return CORRIE_OK;
    TRY(j->ranks->scatter(j, &input->values, rows, &input->memory));
    corrie_table_destroy(input->table);
    input->table = NULL;
    return CORRIE_OK;
}

static corrie_status make_x(job *j, linear_system *s) {
    const int64_t rows = job_is_shared(j) ? j->ranks->own_cols(s->matrix) : s->cols;
    TRY(scatter(j, &s->b, s->entries->rows));
    TRY(scatter(j, &s->guess, rows));
    TRY(allocate(j, rows, count_right_hand_sides(s), &s->x));
    const corrie_array *guess = &s->guess.values;
    double *x = s->x.data;
    for (int64_t i = 0; i < guess->rows; i++)
        for (int64_t k = 0; k < guess->cols; k++)
            x[i * guess->cols + k] = ((const double *)guess->data)[i * guess->row_stride + k * guess->col_stride];
    return CORRIE_OK;
}

/* With a unit diagonal, the matrix holds only the rest. */
static corrie_status make_b_from_ones(job *j, linear_system *s) {
    const double one = 1;
    corrie_array ones = corrie_host_array(&one, CORRIE_FLOAT64, s->x.rows, 1);
    ones.row_stride = 0;
    corrie_array *b = &s->b.values;
    TRY(allocate(j, s->entries->rows, 1, b));
    s->b.memory = b->data;
    for (int64_t i = 0; i < b->rows; i++)
        ((double *)b->data)[i] = 1;
    const double diagonal = j->solver_options.unit_diagonal;
    if (j->solver_options.transposed && s->entries->rows == s->entries->cols)
        return check_device(j, corrie_matrix_multiply_transposed(s->matrix, 1, &ones, diagonal, b));
    return check_device(j, corrie_matrix_multiply(s->matrix, 1, &ones, diagonal, b));
}

static void report_matrix(job *j, const linear_system *s) {
    report *r = &j->report;
    corrie_matrix_info info = {.size = sizeof info};
    corrie_matrix_describe(s->matrix, &info);
    matrix_report_sizes(j, s->matrix);
    report_integer(r, "right_hand_sides", s->x.cols);
    report_string(r, "precision", choice_name(corrie_matrix_option_table(), "precision", (int)info.precision));
    report_string(r, "storage", info.storage);
    report_integer(r, "resident_bytes", info.resident_bytes);
    report_integer(r, "streamed_bytes", info.streamed_bytes);
}

/* The matrix takes --triangle, in place of the solver, so that b = A * ones is of the matrix that is solved. */
static corrie_status set_up(job *j, linear_system *s) {
    TRY(job_choose_device(j, expected_cpu_seconds(j, s)));
    const double began = clock_seconds();
    corrie_solver_options *options = &j->solver_options;
    const bool mirrors = options->method == CORRIE_SOLVE_CG || options->method == CORRIE_SOLVE_CHOLESKY;
    if (!mirrors)
        matrix_keep(s->entries, options->triangle, !options->unit_diagonal);
    TRY(matrix_create(j, s->entries, mirrors ? options->triangle : CORRIE_TRIANGLE_NONE, &s->matrix));
    if (options->method != CORRIE_SOLVE_TRIANGULAR)
        options->triangle = CORRIE_TRIANGLE_NONE;
    options->use_guess = s->guess.is_given;
    options->permutation = s->permutation.table ? &s->permutation.values : NULL;
    TRY(make_x(j, s));
    if (!s->b.is_given)
        TRY(make_b_from_ones(j, s));
    corrie_triplets_destroy(s->entries);
    s->entries = NULL;
    report_matrix(j, s);
    j->seconds.setup = clock_seconds() - began;
    return CORRIE_OK;
}

/* ---- Solving ---- */

/* A terminal gets one line, rewritten; a log gets a line each time. */
static int on_progress(void *data, const corrie_solver_iteration *at, void *stream) {
    (void)stream;
    progress *p = data;
    const double now = clock_seconds();
    if (p->is_shown && now - p->last_shown >= seconds_between_progress_lines) {
        p->last_shown = now;
        p->has_open_line = p->is_terminal;
        if (p->is_terminal)
            fputs("\r\033[K", stderr);
        if (p->columns > 1)
            fprintf(stderr, "right-hand side %" PRId64 " of %" PRId64 ", ", at->rhs + 1, p->columns);
        fprintf(stderr, "iteration %" PRId64 ": relative residual %.2e after %.0f s%s", at->iteration,
                at->relative_residual, now - p->began, p->is_terminal ? "" : "\n");
    }
    return interrupt_is_pending();
}

static bool is_least_squares(corrie_solver_method method) {
    return method == CORRIE_SOLVE_LSQR || method == CORRIE_SOLVE_LSMR || method == CORRIE_SOLVE_QR;
}

static void report_method(report *r, const corrie_solver_report *result) {
    const corrie_option_table *table = corrie_solver_option_table();
    report_string(r, "method", choice_name(table, "method", (int)result->method));
    report_string(r, "method_reason", result->method_reason);
    if (result->method == CORRIE_SOLVE_CHOLESKY || result->method == CORRIE_SOLVE_QR) {
        report_string(r, "ordering", choice_name(table, "ordering", (int)result->ordering));
        report_integer(r, "factor_nonzeros", result->factor_nonzeros);
    } else if (result->method == CORRIE_SOLVE_TRIANGULAR) {
        report_integer(r, "levels", result->levels);
    } else {
        report_string(r, "preconditioner", choice_name(table, "preconditioner", (int)result->preconditioner));
    }
    if (result->failed_column >= 0) {
        report_integer(r, "failed_column", result->failed_column);
    } else if (result->method == CORRIE_SOLVE_CHOLESKY) {
        report_boolean(r, "single_factor", result->single_factor);
        report_integer(r, "replaced_pivots", result->replaced_pivots);
        report_real(r, "log_determinant", result->log_determinant);
    } else if (result->method == CORRIE_SOLVE_QR) {
        report_integer(r, "rank", result->rank);
    } else if (result->preconditioner == CORRIE_PRECONDITIONER_IC0) {
        report_real(r, "preconditioner_shift", result->preconditioner_shift);
    }
}

static void report_residuals(report *r, const corrie_solver_report *result) {
    report_real(r, "residual_norm", result->residual_norm);
    report_real(r, "relative_residual", result->relative_residual);
    if (!is_least_squares(result->method))
        return;
    report_real(r, "normal_residual_norm", result->normal_residual_norm);
    report_real(r, "solution_norm", result->solution_norm);
    if (result->method != CORRIE_SOLVE_QR) {
        report_real(r, "matrix_norm", result->matrix_norm);
        report_real(r, "condition", result->condition);
    }
}

static corrie_status solve(job *j, linear_system *s, progress *p) {
    j->solver_options.progress = on_progress;
    j->solver_options.progress_data = p;
    corrie_status status = check_device(j, corrie_solver_create(s->matrix, &j->solver_options, &s->solver));
    const double created = clock_seconds();
    j->seconds.setup += created - p->began;
    if (!s->solver)
        return status;

    corrie_solver_report result = {.size = sizeof result};
    corrie_solver_describe(s->solver, &result);
    s->is_ready = status == CORRIE_OK;
    if (s->is_ready) {
        interrupt_hold();
        status = check_device(j, corrie_solver_solve(s->solver, &s->b.values, &s->x, &result));
        j->seconds.solve = clock_seconds() - created;
    }
    if (p->has_open_line)
        fputc('\n', stderr);
    if (status >= CORRIE_INVALID_ARGUMENT)
        return status;
    report_method(&j->report, &result);
    report_integer(&j->report, "iterations", result.iterations);
    if (s->is_ready)
        report_residuals(&j->report, &result);
    return status;
}

static corrie_status write_solution(job *j, const linear_system *s) {
    const char *path = flags_text(&j->flags, "output", 0);
    if (!path)
        return CORRIE_OK;
    const double began = clock_seconds();
    const corrie_file_format format = s->b.is_given ? s->b.format : s->format;
    corrie_array x = s->x;
    void *gathered = NULL;
    corrie_status status = job_is_shared(j) ? j->ranks->gather(j, &x, s->cols, &gathered) : CORRIE_OK;
    if (status == CORRIE_OK && job_leads(j))
        status = job_wrote(j, began, corrie_write_table(j->host, path, format, &x, NULL, NULL));
    free(gathered);
    return status;
}

/* Of the inputs, x may replace only its guess. */
static corrie_status check_output(job *j) {
    const char *path = flags_text(&j->flags, "output", 0);
    TRY(job_check_output(j, table_formats));
    TRY(job_protect_input(j, flags_text(&j->flags, NULL, 0), path));
    TRY(job_protect_input(j, flags_text(&j->flags, NULL, 1), path));
    return job_protect_input(j, flags_text(&j->flags, "permutation", 0), path);
}

static corrie_status read_solve_and_write(job *j, linear_system *s, progress *p) {
    TRY(job_start(j));
    TRY(check_output(j));
    TRY(read_inputs(j, s));
    TRY(set_up(j, s));
    p->columns = s->x.cols;
    p->began = p->last_shown = clock_seconds();
    const corrie_status status = solve(j, s, p);
    if (status >= CORRIE_INVALID_ARGUMENT)
        return status;
    const corrie_status written = s->is_ready && has_answer(status) ? write_solution(j, s) : CORRIE_OK;
    job_report_usage(j);
    return written == CORRIE_OK ? status : written;
}

static corrie_status run(job *j) {
    linear_system s = {0};
    progress p = {.is_shown = !flags_given(&j->flags, "quiet"), .is_terminal = isatty(STDERR_FILENO)};
    const corrie_status status = read_solve_and_write(j, &s, &p);
    corrie_solver_destroy(s.solver);
    corrie_matrix_destroy(s.matrix);
    free(s.x.data);
    free(s.b.memory);
    free(s.guess.memory);
    corrie_table_destroy(s.b.table);
    corrie_table_destroy(s.guess.table);
    corrie_table_destroy(s.permutation.table);
    corrie_triplets_destroy(s.entries);
    return status;
}

const command solve_command = {
    .name = "solve",
    .operands = "A [b]",
    .summary = "Solve A x = b, or minimise |b - Ax|",
    .success = "converged",
    .least_operands = 1,
    .most_operands = 2,
    .declare_flags = declare_flags,
    .print_more_help = print_operands,
    .run = run,
};
