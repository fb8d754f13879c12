/* Entries that come in order, which the CPU transposes and mirrors without sorting, against a dense copy. */
#include "core/array.h"
#include "sparse/matrix.h"
#include "sparse/systems.h"

typedef struct sample {
    test_entries entries;
    int64_t *offsets; /* of the rows or columns along which the entries run */
    double *dense;
    bool by_columns;
} sample;

/* Every seventh line is empty. */
static sample draw(corrie_context *context, int64_t rows, int64_t cols, bool by_columns) {
    uint64_t seed = (uint64_t)rows;
    const int64_t lines = by_columns ? cols : rows, length = by_columns ? rows : cols;
    sample s = {.entries = test_entries_empty(context, rows, cols), .by_columns = by_columns};
    s.offsets = corrie_host_zeros(&s.entries.arena, lines + 1, sizeof *s.offsets);
    s.dense = corrie_host_zeros(&s.entries.arena, rows * cols, sizeof *s.dense);
    for (int64_t line = 0; line < lines; s.offsets[++line] = s.entries.count) {
        for (int64_t k = 0; k < length && line % 7 != 3; k++) {
            const int64_t i = by_columns ? k : line, j = by_columns ? line : k;
            if (test_random(&seed) % 3 > 0)
                test_entries_add(&s.entries, i, j, s.dense[i * cols + j] = (double)s.entries.count + 1);
        }
    }
    return s;
}

static double expected_at(const sample *s, corrie_triangle mirror, int64_t i, int64_t j) {
    const bool is_image = (mirror == CORRIE_TRIANGLE_LOWER && j > i) || (mirror == CORRIE_TRIANGLE_UPPER && j < i);
    return s->dense[is_image ? j * s->entries.cols + i : i * s->entries.cols + j];
}

/* Destroys the matrix. */
static void check_entries(const sample *s, corrie_triangle mirror, corrie_matrix *matrix) {
    corrie_arena arena = {.context = s->entries.arena.context};
    corrie_csr_pattern pattern;
    double *values = corrie_host_alloc(&arena, test_matrix_info(matrix).nonzeros, sizeof *values);
    assert_ok(arena.context, corrie_matrix_host_pattern(matrix, &arena, &pattern));
    assert_ok(arena.context, corrie_matrix_copy_values(matrix, values));
    int64_t next = 0;
    for (int64_t i = 0; i < s->entries.rows; i++) {
        for (int64_t j = 0; j < s->entries.cols; j++) {
            if (expected_at(s, mirror, i, j) == 0)
                continue;
            assert_true(pattern.columns[next] == j && values[next] == expected_at(s, mirror, i, j));
            next++;
        }
        assert_int_equal(pattern.offsets[i + 1], next);
    }
    corrie_arena_release(&arena);
    corrie_matrix_destroy(matrix);
}

static void check_layouts(const sample *s, const corrie_matrix_options *options) {
    const test_entries *a = &s->entries;
    corrie_context *context = a->arena.context;
    const corrie_array offsets =
        corrie_host_array(s->offsets, CORRIE_INT64, (s->by_columns ? a->cols : a->rows) + 1, 1);
    const corrie_array indices = corrie_host_array(s->by_columns ? a->row : a->col, CORRIE_INT32, a->count, 1);
    const corrie_array values = corrie_host_array(a->value, CORRIE_FLOAT64, a->count, 1);
    corrie_matrix *matrix = NULL;
    assert_ok(context, (s->by_columns ? corrie_matrix_from_csc : corrie_matrix_from_csr)(
                           context, a->rows, a->cols, &offsets, &indices, &values, options, &matrix));
    check_entries(s, options->mirror, matrix);
    assert_ok(context, test_entries_to_matrix(context, a, options, &matrix));
    check_entries(s, options->mirror, matrix);
}

static corrie_context *with_threads(const corrie_context *like, int threads) {
    corrie_context_options options = test_options_like(like);
    options.threads = threads;
    corrie_context *context = NULL;
    assert_int_equal(corrie_context_create(&options, &context), CORRIE_OK);
    return context;
}

static void every_layout_and_triangle_gives_the_same_rows(void **state) {
    static const int64_t shapes[][2] = {{1, 1}, {1, 40}, {40, 1}, {33, 33}, {230, 230}, {400, 150}};
    corrie_context *context = with_threads(*state, 5);
    for (int k = 0; k < 2 * CORRIE_COUNT_OF(shapes); k++) {
        sample s = draw(context, shapes[k / 2][0], shapes[k / 2][1], k % 2);
        corrie_matrix_options options = test_matrix_options();
        check_layouts(&s, &options);
        for (int form = 0; form < 4 && s.entries.rows == s.entries.cols; form++) {
            options.mirror = form % 2 ? CORRIE_TRIANGLE_LOWER : CORRIE_TRIANGLE_UPPER;
            options.half_storage = form / 2;
            check_layouts(&s, &options);
        }
        test_entries_free(&s.entries);
    }
    corrie_context_destroy(context);
}

/* Each thread's share is in order, and only the last entry of the first and the first of the second are not. */
static void a_repeat_between_two_threads_is_summed(void **state) {
    corrie_context *context = with_threads(*state, 2);
    sample s = draw(context, 230, 230, false);
    test_entries *a = &s.entries;
    const int64_t second = a->count / 2;
    s.dense[a->row[second] * a->cols + a->col[second]] = 0;
    a->row[second] = a->row[second - 1];
    a->col[second] = a->col[second - 1];
    s.dense[a->row[second] * a->cols + a->col[second]] += a->value[second];
    corrie_matrix *matrix = NULL;
    assert_ok(context, test_entries_to_matrix(context, a, NULL, &matrix));
    check_entries(&s, CORRIE_TRIANGLE_NONE, matrix);
    test_entries_free(a);
    corrie_context_destroy(context);
}

static corrie_status transpose(corrie_context *context) {
    const corrie_array offsets = corrie_host_array((int32_t[]){0, 2, 3}, CORRIE_INT32, 3, 1);
    const corrie_array rows = corrie_host_array((int32_t[]){0, 1, 1}, CORRIE_INT32, 3, 1);
    corrie_matrix *matrix = NULL;
    const corrie_status status = corrie_matrix_from_csc(context, 2, 2, &offsets, &rows, &rows, NULL, &matrix);
    corrie_matrix_destroy(matrix);
    return status;
}

static void each_allocation_may_fail(void **state) {
    test_fail_each_allocation(*state, transpose);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_layout_and_triangle_gives_the_same_rows),
    cmocka_unit_test(a_repeat_between_two_threads_is_summed),
    cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_distribute = {TEST_SUITE(tests), .host_only = true};
