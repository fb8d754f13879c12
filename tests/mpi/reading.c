/* Files that the ranks divide: they must give what one process reads, and the same message for a fault. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "io/file.h"
#include "ranks.h"

enum {
    ORDER = 1500,
    CAMERAS = 7,
    POINTS = 900,
    OBSERVATIONS = 2700
};

typedef enum oddity {
    NONE,
    WINDOWS,     /* a byte-order mark, carriage returns, comments, and no last line feed */
    INDIVISIBLE, /* both triangles of a symmetric matrix; an observation on several lines */
    BAD_WORD,
    CUT_OFF,
    TOO_LONG,
    ODDITIES
} oddity;

static void write_matrix(FILE *out, oddity how) {
    const char *end = how == WINDOWS ? "\r\n" : "\n";
    const int count = 2 * ORDER + (how == CUT_OFF) - (how == TOO_LONG ? ORDER / 2 : 0);
    fprintf(out, "%s%%%%MatrixMarket matrix coordinate real symmetric%s%d %d %d", how == WINDOWS ? "\xEF\xBB\xBF" : "",
            end, ORDER, ORDER, count);
    for (int k = 0; k < 2 * ORDER; k++) {
        const int row = k % ORDER * 7 % ORDER, col = k < ORDER || how == INDIVISIBLE ? row / 2 : row;
        const bool turns = how == INDIVISIBLE && k >= ORDER;
        fprintf(out, "%s%d %d %s%d.0625", end, (turns ? col : row) + 1, (turns ? row : col) + 1,
                how == BAD_WORD && k == 2500 ? "x" : "", row);
        if (how == WINDOWS && k % 100 == 0)
            fprintf(out, "%s%% a comment%s", end, end);
    }
    fputs(how == WINDOWS ? "" : end, out);
}

static void write_bundle(FILE *out, oddity how) {
    const char *end = how == WINDOWS ? "\r\n" : "\n";
    fprintf(out, "%s%d %d %d%s", how == WINDOWS ? "\xEF\xBB\xBF" : "", CAMERAS, POINTS, OBSERVATIONS, end);
    for (int k = 0; k < OBSERVATIONS; k++)
        fprintf(out, how == INDIVISIBLE ? "%d\n%d\n%d.5\n%d.25%s" : "%d %d %d.5 %d.25%s", k % CAMERAS,
                how == BAD_WORD && k == 2600 ? POINTS : k * 7 % POINTS, k, -k, end);
    for (int k = 0; k < 9 * CAMERAS + 3 * POINTS - (how == CUT_OFF) + (how == TOO_LONG ? 2000 : 0); k++)
        fprintf(out, "%d.125%s", k, end);
}

static const char *write_file(const ranks *r, void (*write)(FILE *out, oddity how), oddity how) {
    const char *path = scratch_file(r, "input.txt");
    files_are_written(r); /* and the last one has been read */
    if (r->rank == 0) {
        FILE *out = fopen(path, "w");
        assert_non_null(out);
        write(out, how);
        assert_int_equal(fclose(out), 0);
    }
    files_are_written(r);
    return path;
}

static void open_both(const ranks *r, const char *path, corrie_file **shared, corrie_file **whole) {
    assert_ok(r->context, corrie_mpi_file_open(r->context, path, NULL, shared));
    assert_ok(r->alone, corrie_file_open(r->alone, path, NULL, whole));
    assert_int_equal(corrie_file_get_format(*shared), corrie_file_get_format(*whole));
    assert_true((*shared)->end - (*shared)->begin < corrie_file_size(*whole) / r->count + (17 << 10));
}

/* Rows, each weighted by its columns. */
static void add_rows(const corrie_triplets *entries, double sign, double *sums) {
    for (int64_t k = 0; k < entries->values.rows; k++)
        sums[((const int32_t *)entries->row_indices.data)[k]] +=
            sign * ((const double *)entries->values.data)[k] * (1 + ((const int32_t *)entries->col_indices.data)[k]);
}

static void divides_matrix_files(const ranks *r) {
    for (oddity how = NONE; how < ODDITIES; how++) {
        corrie_file *shared, *file;
        corrie_triplets *own = NULL, *whole = NULL;
        corrie_mpi_range rows;
        open_both(r, write_file(r, write_matrix, how), &shared, &file);
        const corrie_status status = corrie_file_read_triplets(file, &whole);
        assert_int_equal(status == CORRIE_OK, how < BAD_WORD);
        assert_fails(r->context, corrie_mpi_read_triplets(shared, &own, &rows), status,
                     status == CORRIE_OK ? "" : corrie_context_message(r->alone));
        if (status == CORRIE_OK) {
            double *sums = test_memory(ORDER, sizeof *sums);
            assert_true(rows.total == ORDER && own->rows == rows.count && own->cols == ORDER);
            assert_true(fabs((double)rows.count * r->count / ORDER - 1) < 0.2);
            add_rows(whole, 1, sums);
            add_rows(own, -1, sums + rows.first);
            for (int64_t k = rows.first; k < rows.first + rows.count; k++)
                assert_near(sums[k], 0, 0);
        }
        corrie_triplets_destroy(own);
        corrie_triplets_destroy(whole);
        corrie_file_destroy(shared);
        corrie_file_destroy(file);
    }
}

static void assert_is_share(const ranks *r, const corrie_bundle *own, const corrie_array *points,
                            const corrie_array *rows, const corrie_bundle *whole) {
    const int32_t *point_rows = points->data;
    int64_t counts[] = {rows->rows, points->rows};
    MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_INT64_T, MPI_SUM, r->communicator);
    assert_true(counts[0] == OBSERVATIONS && counts[1] == POINTS && own->points.rows == points->rows);
    assert_true(fabs((double)rows->rows * r->count / OBSERVATIONS - 1) < 0.05);
    assert_memory_equal(own->cameras.data, whole->cameras.data, sizeof(double[CAMERAS][9]));
    for (int64_t k = 0; k < points->rows; k++)
        assert_memory_equal((const double *)own->points.data + 3 * k,
                            (const double *)whole->points.data + 3L * point_rows[k], sizeof(double[3]));
    for (int64_t k = 0; k < rows->rows; k++) {
        const int32_t row = ((const int32_t *)rows->data)[k];
        assert_int_equal(((const int32_t *)own->observations[0].data)[k], row % CAMERAS);
        assert_int_equal(point_rows[((const int32_t *)own->observations[1].data)[k]], row * 7 % POINTS);
        assert_near(((const double *)own->observations[2].data)[2 * k], row + 0.5, 0);
    }
}

static void divides_bal_files(const ranks *r) {
    for (oddity how = NONE; how < ODDITIES; how++) {
        corrie_file *shared, *file;
        corrie_bundle *own = NULL, *whole = NULL;
        corrie_array points, rows;
        open_both(r, write_file(r, write_bundle, how), &shared, &file);
        const corrie_status status = corrie_file_read_bundle(file, &whole);
        assert_int_equal(status == CORRIE_OK, how < BAD_WORD);
        assert_fails(r->context, corrie_mpi_read_bundle(shared, &own, &points, &rows), status,
                     status == CORRIE_OK ? "" : corrie_context_message(r->alone));
        if (status == CORRIE_OK)
            assert_is_share(r, own, &points, &rows, whole);
        corrie_bundle_destroy(own);
        corrie_bundle_destroy(whole);
        corrie_file_destroy(shared);
        corrie_file_destroy(file);
    }
}

static void refuses_the_wrong_file(const ranks *r) {
    corrie_file *file = NULL;
    corrie_bundle *bundle = NULL;
    corrie_triplets *triplets = NULL;
    assert_fails(r->context, corrie_mpi_file_open(r->context, scratch_file(r, "absent"), NULL, &file),
                 CORRIE_FILE_ERROR, "absent: cannot read");
    const char *path = write_file(r, write_matrix, NONE);
    assert_fails(r->context, corrie_mpi_file_open(r->context, is_last(r) ? "/no/such/file" : path, NULL, &file),
                 CORRIE_FILE_ERROR, "/no/such/file: cannot read");
    assert_ok(r->context, corrie_mpi_file_open(r->context, path, NULL, &file));
    assert_int_not_equal(corrie_mpi_read_bundle(file, &bundle, NULL, NULL), CORRIE_OK);
    assert_fails(r->context, corrie_file_read_triplets(file, &triplets), CORRIE_INVALID_ARGUMENT, "opened it together");
    corrie_file_destroy(file);
}

static corrie_status open_and_read(const ranks *r, const void *path) {
    corrie_file *file = NULL;
    corrie_bundle *bundle = NULL;
    corrie_triplets *triplets = NULL;
    corrie_status status = corrie_mpi_file_open(r->context, path, NULL, &file);
    if (status == CORRIE_OK)
        status = corrie_file_get_format(file) == CORRIE_FORMAT_BAL ? corrie_mpi_read_bundle(file, &bundle, NULL, NULL)
                                                                   : corrie_mpi_read_triplets(file, &triplets, NULL);
    corrie_bundle_destroy(bundle);
    corrie_triplets_destroy(triplets);
    corrie_file_destroy(file);
    return status;
}

static void reading_survives_each_failed_allocation(const ranks *r) {
    for (oddity how = NONE; how <= INDIVISIBLE && !r->on_gpu; how += INDIVISIBLE) {
        fail_each_allocation_on_a_rank(r, open_and_read, write_file(r, write_matrix, how));
        fail_each_allocation_on_a_rank(r, open_and_read, write_file(r, write_bundle, how));
    }
}

const ranks_test reading_tests[] = {
    RANKS_TEST(divides_matrix_files, 1, 99),
    RANKS_TEST(divides_bal_files, 1, 99),
    RANKS_TEST(refuses_the_wrong_file, 2, 99),
    RANKS_TEST(reading_survives_each_failed_allocation, 3, 3),
    {0},
};
