/* The stated limits that only gigabytes of input could reach. Each size here is the first past its limit, and is
 * merely claimed, or follows from a small input. tests/cli/test_limits.py has the other limits. */
#include "direct/plan.h"
#include "direct/qr.h"
#include "fit/row_pattern.h"
#include "fit/row_sparse_qr.h"
#include "io/pose_graph.h"
#include "support/support.h"
#include "triangular/triangular.h"

/* An array with no stride promises any number of rows from one element. */
static corrie_array zeros(int64_t rows, int64_t cols) {
    static const int32_t zero = 0;
    corrie_array array = corrie_host_array(&zero, CORRIE_INT32, rows, cols);
    array.row_stride = array.col_stride = 0;
    return array;
}

static void assert_little_was_taken(const corrie_context *context) {
    assert_in_range(context->memory_peak, 0, 100000000);
}

static void a_matrix_past_its_rows_or_entries(void **state) {
    corrie_context *context = *state;
    const corrie_array one = zeros(1, 1), offsets = zeros(2, 1), many = zeros(INT32_MAX, 1), half = zeros(1 << 30, 1);
    corrie_matrix *matrix;
    assert_fails(context, corrie_matrix_from_triplets(context, INT32_MAX + 1LL, 1, &one, &one, &one, NULL, &matrix),
                 CORRIE_TOO_LARGE, "2^31 - 1 rows and columns");
    assert_fails(context, corrie_matrix_from_triplets(context, 1, INT32_MAX + 1LL, &one, &one, &one, NULL, &matrix),
                 CORRIE_TOO_LARGE, "2^31 - 1 rows and columns");
    assert_fails(context, corrie_matrix_from_triplets(context, 1, 1, &many, &many, &many, NULL, &matrix),
                 CORRIE_TOO_LARGE, "2^31 - 2");
    assert_fails(context, corrie_matrix_from_csc(context, 1, 1, &offsets, &many, &many, NULL, &matrix),
                 CORRIE_TOO_LARGE, "2^31 - 2");
    corrie_matrix_options mirrored;
    corrie_matrix_options_init(&mirrored, sizeof mirrored);
    mirrored.mirror = CORRIE_TRIANGLE_LOWER;
    assert_fails(context, corrie_matrix_from_triplets(context, 1, 1, &half, &half, &half, &mirrored, &matrix),
                 CORRIE_TOO_LARGE, "2^31 - 2");
    assert_little_was_taken(context);
}

static void refuse_triangle(corrie_context *context, int64_t rows, int64_t entries, bool transposed) {
    const corrie_csr csr = {context, rows, rows, .count = entries};
    const corrie_triangular_form form = {CORRIE_TRIANGLE_LOWER, .transposed = transposed};
    const char *limit = corrie_on_gpu(context) ? "2^30 rows and 2^31 - 1 entries" : "2^31 - 1 entries";
    corrie_triangular *triangular;
    int64_t levels;
    assert_fails(context, corrie_triangular_create(&csr, &form, &triangular), CORRIE_TOO_LARGE, limit);
    assert_fails(context, corrie_triangular_solve_once(&csr, &form, NULL, NULL, NULL, &levels), CORRIE_TOO_LARGE,
                 limit);
}

static void a_triangle_past_its_rows_or_entries(void **state) {
    refuse_triangle(*state, 70000, INT32_MAX, true);
    if (corrie_on_gpu(*state)) {
        refuse_triangle(*state, 70000, INT32_MAX, false);
        refuse_triangle(*state, 1 << 30, 1 << 30, false);
    }
    assert_little_was_taken(*state);
}

/* One dense front of 8,192 tiles a side has 2^25 + 2^12 in its triangle. */
static void a_cholesky_factor_past_its_tiles(void **state) {
    const int32_t tile = 64, order = 8191 * tile + 1;
    const corrie_pattern dense = {1, (int64_t[]){0, 1}, (int32_t[]){0}, .sizes = &order};
    corrie_elimination elimination;
    corrie_symbolic symbolic;
    corrie_plan plan;
    assert_ok(*state, corrie_elimination_find(*state, &dense, CORRIE_ORDERING_NATURAL, NULL, &elimination));
    assert_ok(*state, corrie_symbolic_analyse(&elimination, &(corrie_amalgamation){0}, &symbolic));
    assert_fails(*state, corrie_plan_make(&symbolic, tile, CORRIE_DOUBLE, 0, &plan), CORRIE_TOO_LARGE,
                 "33554431 tiles");
    corrie_arena_release(&plan.arena);
    corrie_symbolic_release(&symbolic);
    corrie_elimination_release(&elimination);
}

static void a_qr_past_its_size(void **state) {
    corrie_context *context = *state;
    const corrie_array one = zeros(1, 1);
    corrie_solver_options options;
    corrie_solver_options_init(&options, sizeof options);
    options.method = CORRIE_SOLVE_QR;
    corrie_matrix *matrix;
    corrie_solver *solver;
    assert_ok(context, corrie_matrix_from_triplets(context, 1, INT32_MAX - 1, &one, &one, &one, NULL, &matrix));
    assert_fails(context, corrie_solver_create(matrix, &options, &solver), CORRIE_TOO_LARGE, "at most 2^31 - 2");
    corrie_matrix_destroy(matrix);

    const corrie_rows jacobians[] = {{1 << 30, 1 << 30, .width = (1 << 30) - 1}, {70000, INT32_MAX, .width = 70000}};
    for (int k = 0; k < CORRIE_COUNT_OF(jacobians); k++) {
        const corrie_row_columns columns = {.context = context, .jacobian = &jacobians[k]};
        corrie_row_sparse_qr *qr;
        assert_fails(context, corrie_row_sparse_qr_create(&columns, &qr), CORRIE_TOO_LARGE, "at most 2^31 - 2");
    }
    assert_ok(context, corrie_sparse_qr_check_size(context, 1 << 30, (1 << 30) - 2, INT32_MAX - 1));
    assert_little_was_taken(context);
}

/* `count` rows of `length` entries, no two in one column, and their transpose. */
static void make_disjoint_rows(corrie_arena *arena, int32_t count, int32_t length, corrie_row_lists *rows,
                               corrie_row_lists *columns) {
    const int32_t n = count * length;
    *rows = (corrie_row_lists){count, n, corrie_host_alloc(arena, count + 1, sizeof *rows->offsets),
                               corrie_host_alloc(arena, n, sizeof *rows->indices)};
    assert_ok(arena->context, arena->status);
    for (int64_t i = 0; i <= count; i++)
        rows->offsets[i] = i * length;
    for (int32_t j = 0; j < n; j++)
        rows->indices[j] = j;
    assert_ok(arena->context, corrie_row_lists_transpose(arena, rows, columns, NULL));
}

/* More memory would not help, so the limit is named however little there is. */
static void a_qr_past_the_entries_of_its_normal_equations(void **state) {
    corrie_context_options options = test_options_like(*state);
    options.memory_limit = 64 << 20;
    corrie_context *context;
    assert_int_equal(corrie_context_create(&options, &context), CORRIE_OK);
    for (int32_t length = 46341; length <= 46342; length++) {
        corrie_arena arena = {.context = context};
        corrie_row_lists rows, columns;
        make_disjoint_rows(&arena, 1, length, &rows, &columns);
        const corrie_sparse_qr_settings settings = {CORRIE_DOUBLE, .ordering = CORRIE_ORDERING_NATURAL};
        const bool is_past = length * (length - 1LL) / 2 > 1 << 30;
        corrie_sparse_qr *qr;
        assert_ok(context, corrie_sparse_qr_create(context, &rows, &columns, &settings, &qr));
        assert_fails(context, corrie_sparse_qr_check_room(qr, 0), is_past ? CORRIE_TOO_LARGE : CORRIE_OUT_OF_MEMORY,
                     is_past ? "QR's limit" : "needs at least");
        corrie_sparse_qr_destroy(qr);
        corrie_arena_release(&arena);
    }
    corrie_context_destroy(context);
}

static corrie_rows pattern_of(const corrie_row_lists *lists) {
    return (corrie_rows){lists->rows, lists->offsets[lists->rows], lists->cols, .offsets = lists->offsets,
                         .columns = lists->indices};
}

static void refuse_normal_equations(corrie_context *context, int32_t count, int32_t length) {
    corrie_arena arena = {.context = context};
    corrie_row_lists by_rows, by_columns;
    make_disjoint_rows(&arena, count, length, &by_rows, &by_columns);
    const corrie_rows rows = pattern_of(&by_rows), columns = pattern_of(&by_columns);
    corrie_pattern pattern;
    int32_t *entry_rows;
    assert_fails(context, corrie_normal_pattern(&arena, &rows, &columns, &pattern, &entry_rows), CORRIE_TOO_LARGE,
                 "2^31 - 1");
    corrie_arena_release(&arena);
}

/* In the second case no row is too long alone, and to count all the entries would take minutes. */
static void normal_equations_past_their_entries(void **state) {
    refuse_normal_equations(*state, 1, 65536);
    if (!test_is_quick() && !corrie_on_gpu(*state))
        refuse_normal_equations(*state, 50, 65535);
}

static void a_problem_past_its_unknowns_or_rows(void **state) {
    static const char text[] = "variable x: real; variable y: real[64]; residual r(a: x) { return a }";
    corrie_context *context = *state;
    corrie_model *model;
    corrie_problem *problem;
    assert_ok(context, corrie_model_create(context, text, NULL, &model));
    assert_ok(context, corrie_problem_create(context, model, CORRIE_DOUBLE, &problem));
    corrie_array many = zeros(INT32_MAX + 1LL, 1);
    assert_fails(context, corrie_problem_set_variables(problem, "x", &many), CORRIE_TOO_LARGE, "2^31 - 1");
    many = zeros((1 << 30) + 1, 1);
    assert_fails(context, corrie_problem_set_residuals(problem, "r", &many, 1, 0), CORRIE_TOO_LARGE, "2^30");

    many = zeros(20001, 1);
    assert_ok(context, corrie_problem_set_variables(problem, "x", &many));
    assert_ok(context, corrie_problem_set_residuals(problem, "r", &many, 1, 0));
    corrie_minimize_options options;
    corrie_minimize_options_init(&options, sizeof options);
    options.method = CORRIE_MINIMIZE_BFGS;
    assert_fails(context, corrie_minimize(problem, &options, NULL), CORRIE_TOO_LARGE, "20000");

    /* What the problem holds already counts too. */
    many = zeros((INT32_MAX - 20001) / 64 + 1, 64);
    assert_fails(context, corrie_problem_set_variables(problem, "y", &many), CORRIE_TOO_LARGE, "2^31 - 1");
    many = zeros((1 << 30) - 20000, 1);
    assert_fails(context, corrie_problem_add_residuals(problem, "r", &many, 1, 0, NULL), CORRIE_TOO_LARGE, "2^30");
    corrie_problem_destroy(problem);
    corrie_model_destroy(model);
    assert_little_was_taken(context);
}

static void a_pose_graph_past_its_vertices_or_edges(void **state) {
    for (int kind = 0; kind < CORRIE_RECORD_FIX; kind++) {
        int64_t rows[CORRIE_RECORD_FIX] = {0};
        rows[kind] = 1 << 29;
        corrie_pose_graph *graph;
        assert_fails(*state, corrie_pose_graph_create(*state, "in", 2, rows, &graph), CORRIE_TOO_LARGE,
                     kind < CORRIE_RECORD_EDGE ? "in: 536870912 vertices" : "in: 536870912 edges");
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_matrix_past_its_rows_or_entries),
    cmocka_unit_test(a_triangle_past_its_rows_or_entries),
    cmocka_unit_test(a_cholesky_factor_past_its_tiles),
    cmocka_unit_test(a_qr_past_its_size),
    cmocka_unit_test(a_qr_past_the_entries_of_its_normal_equations),
    cmocka_unit_test(normal_equations_past_their_entries),
    cmocka_unit_test(a_problem_past_its_unknowns_or_rows),
    cmocka_unit_test(a_pose_graph_past_its_vertices_or_edges),
};

const test_suite suite_limits = {TEST_SUITE(tests)};
