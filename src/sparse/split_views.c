/* What is read from the entries of a split matrix. The work is done on the host. */
#include "core/array.h"
#include "core/slices.h"
#include "sparse/matrix_state.h"
#include "sparse/passes.h"
#include "sparse/split.h"

corrie_status corrie_split_copy_values(corrie_matrix *matrix, void *values) {
    const corrie_split *split = matrix->split;
    const size_t own_bytes = (size_t)split->own->facts.nonzeros * corrie_real_size(matrix->facts.precision);
    CORRIE_TRY(corrie_matrix_copy_values(split->own, values));
    return corrie_matrix_copy_values(split->border, (char *)values + own_bytes);
}

/* Without `rows->columns`, only counts the entries. In a row, the ghosts below the diagonal come before its own. */
static int64_t list_lower(const corrie_matrix *matrix, const corrie_csr_pattern *own, const corrie_csr_pattern *border,
                          const corrie_lower_rows *rows) {
    const corrie_split *split = matrix->split;
    const int64_t first = split->row_starts[matrix->facts.group->rank], own_count = split->own->facts.nonzeros;
    int64_t count = 0;
    for (int64_t row = 0, edge = 0; row < rows->count; rows->offsets[++row] = count) {
        const bool is_edge = edge < split->border->facts.rows && split->edge_rows[edge] == row;
        for (int64_t k = border->offsets[edge];
             is_edge && k < border->offsets[edge + 1] && split->ghost_columns[border->columns[k]] < first; k++, count++)
            if (rows->columns) {
                rows->columns[count] = (int32_t)split->ghost_columns[border->columns[k]];
                rows->places[count] = (int32_t)(own_count + k);
            }
        edge += is_edge;
        for (int64_t k = own->offsets[row]; k < own->offsets[row + 1] && own->columns[k] <= row; k++, count++)
            if (rows->columns) {
                rows->columns[count] = (int32_t)(first + own->columns[k]);
                rows->places[count] = (int32_t)k;
            }
    }
    return count;
}

static corrie_status find_lower_rows(corrie_matrix *matrix, corrie_arena *arena, corrie_arena *scratch,
                                     corrie_lower_rows *rows) {
    corrie_csr_pattern own, border;
    CORRIE_TRY(corrie_matrix_host_pattern(matrix->split->own, scratch, &own));
    CORRIE_TRY(corrie_matrix_host_pattern(matrix->split->border, scratch, &border));
    *rows = (corrie_lower_rows){matrix->split->row_starts, matrix->facts.rows,
                                .offsets = corrie_host_zeros(arena, matrix->facts.rows + 1, sizeof(int64_t))};
    CORRIE_TRY(arena->status);
    const int64_t count = list_lower(matrix, &own, &border, rows);
    rows->columns = corrie_host_alloc(arena, count, sizeof *rows->columns);
    rows->places = corrie_host_alloc(arena, count, sizeof *rows->places);
    CORRIE_TRY(arena->status);
    list_lower(matrix, &own, &border, rows);
    return CORRIE_OK;
}

corrie_status corrie_split_lower_rows(corrie_matrix *matrix, corrie_arena *arena, corrie_lower_rows *rows) {
    if (matrix->facts.nonzeros > INT32_MAX)
        return CORRIE_FAIL(arena->context, CORRIE_TOO_LARGE, "cholesky takes at most 2^31 - 1 entries from each rank");
    corrie_arena scratch = {.context = arena->context};
    const corrie_status status = find_lower_rows(matrix, arena, &scratch, rows);
    corrie_arena_release(&scratch);
    return status;
}

/* A copy in double on the host of reals in back-end memory. */
static corrie_status fetch_reals(const corrie_matrix *matrix, corrie_arena *scratch, const void *reals, int64_t count,
                                 double **copy) {
    corrie_context *context = matrix->facts.context;
    *copy = corrie_host_alloc(scratch, count, sizeof **copy);
    CORRIE_TRY(scratch->status);
    const corrie_array from = corrie_backend_array(context, reals, corrie_real_type(matrix->facts.precision), count, 1);
    const corrie_array to = corrie_host_array(*copy, CORRIE_FLOAT64, count, 1);
    return corrie_array_copy(context, &to, &from);
}

/* ---- Symmetry ---- */

/* An entry of the border, on its way to the rank that has its mirror image. */
typedef struct border_entry {
    int32_t row, column;
    double value, row_diagonal;
} border_entry;

typedef struct symmetry_check {
    corrie_matrix *matrix;
    corrie_arena *scratch;
    corrie_csr border; /* on the host, with the whole matrix's columns, and in double */
    double *diagonal;
    int32_t *edge_of; /* each row's, or -1 */
    int64_t *sent_starts, *received_starts;
} symmetry_check;

static corrie_status fetch_border(symmetry_check *check) {
    corrie_matrix *matrix = check->matrix;
    const corrie_split *split = matrix->split;
    const int64_t rows = matrix->facts.rows, count = split->border->facts.nonzeros;
    corrie_csr_pattern pattern;
    double *values = NULL;
    void *reals =
        corrie_backend_alloc(check->scratch, corrie_max(rows, count), corrie_real_size(matrix->facts.precision));
    check->edge_of = corrie_host_alloc(check->scratch, rows, sizeof *check->edge_of);
    check->sent_starts = corrie_host_zeros(check->scratch, matrix->facts.group->ranks + 1, sizeof(int64_t));
    CORRIE_TRY(corrie_matrix_host_pattern(split->border, check->scratch, &pattern));
    CORRIE_TRY(corrie_matrix_copy_values(split->border, reals));
    CORRIE_TRY(fetch_reals(matrix, check->scratch, reals, count, &values));
    CORRIE_TRY(corrie_matrix_diagonal_blocks(split->own, 1, reals));
    CORRIE_TRY(fetch_reals(matrix, check->scratch, reals, rows, &check->diagonal));
    corrie_free(check->scratch, reals);
    check->border = (corrie_csr){
        .rows = split->border->facts.rows, .offsets = pattern.offsets, .columns = pattern.columns, .values = values};
    const int ranks = matrix->facts.group->ranks;
    for (int64_t k = 0; k < count; k++) {
        pattern.columns[k] = (int32_t)split->ghost_columns[pattern.columns[k]];
        check->sent_starts[corrie_slices_owner(split->row_starts, ranks, pattern.columns[k]) + 1]++;
    }
    for (int rank = 0; rank < ranks; rank++)
        check->sent_starts[rank + 1] += check->sent_starts[rank];
    for (int64_t row = 0, edge = 0; row < rows; row++)
        check->edge_of[row] = edge < check->border.rows && split->edge_rows[edge] == row ? (int32_t)edge++ : -1;
    return CORRIE_OK;
}

static void list_entries_for(const symmetry_check *check, int peer, border_entry *list) {
    const corrie_split *split = check->matrix->split;
    const corrie_csr *border = &check->border;
    const int64_t first = split->row_starts[check->matrix->facts.group->rank];
    for (int64_t edge = 0; edge < border->rows; edge++)
        for (int64_t k = border->offsets[edge]; k < border->offsets[edge + 1]; k++)
            if (border->columns[k] >= split->row_starts[peer] && border->columns[k] < split->row_starts[peer + 1])
                *list++ = (border_entry){(int32_t)(first + split->edge_rows[edge]), border->columns[k],
                                         ((const double *)border->values)[k], check->diagonal[split->edge_rows[edge]]};
}

static corrie_status compare_images(const symmetry_check *check, const border_entry *list, int64_t count) {
    const corrie_matrix_facts *facts = &check->matrix->facts;
    const int64_t first = check->matrix->split->row_starts[facts->group->rank];
    for (const border_entry *entry = list; entry < list + count; entry++) {
        const int64_t row = entry->column - first;
        const double image =
            check->edge_of[row] < 0 ? 0 : corrie_csr_at(&check->border, check->edge_of[row], entry->row);
        if (corrie_differs_from_image(entry->value, image, entry->row_diagonal, check->diagonal[row],
                                      facts->precision == CORRIE_SINGLE)) {
            const long long i = entry->row + facts->index_base, j = entry->column + facts->index_base;
            return CORRIE_FAIL(facts->context, CORRIE_INVALID_DATA,
                               "the matrix is not symmetric: entry (%lld, %lld) differs from entry (%lld, %lld)", i, j,
                               j, i);
        }
    }
    return CORRIE_OK;
}

/* Ranks compare in pairs, one pair after another, which takes little memory. */
static corrie_status check_border(symmetry_check *check) {
    corrie_group *group = check->matrix->facts.group;
    CORRIE_TRY(fetch_border(check));
    CORRIE_TRY(corrie_slices_announce(group, check->scratch, check->sent_starts, &check->received_starts));
    for (int round = 0; round < group->ranks; round++) {
        const int peer = (round + group->ranks - group->rank) % group->ranks;
        const int64_t sent = check->sent_starts[peer + 1] - check->sent_starts[peer];
        const int64_t received = check->received_starts[peer + 1] - check->received_starts[peer];
        if (sent + received == 0)
            continue;
        const int64_t size = sizeof(border_entry);
        border_entry *list = corrie_host_alloc(check->scratch, sent + received, sizeof *list);
        CORRIE_TRY(check->scratch->status);
        list_entries_for(check, peer, list);
        CORRIE_TRY(corrie_group_swap(
            group, &(corrie_swap){peer, list, sent * size, list + sent, .received_bytes = received * size}, 1));
        CORRIE_TRY(compare_images(check, list + sent, received));
        corrie_free(check->scratch, list);
    }
    return CORRIE_OK;
}

corrie_status corrie_split_check_symmetric(corrie_matrix *matrix) {
    if (matrix->symmetric_version == matrix->facts.version)
        return CORRIE_OK;
    CORRIE_TRY(corrie_matrix_check_symmetric(matrix->split->own));
    corrie_arena scratch = {.context = matrix->facts.context};
    const corrie_status status = check_border(&(symmetry_check){.matrix = matrix, .scratch = &scratch});
    corrie_arena_release(&scratch);
    CORRIE_TRY(status);
    CORRIE_TRY(corrie_group_meet(matrix->facts.group));
    matrix->symmetric_version = matrix->facts.version;
    return CORRIE_OK;
}

/* ---- Norms ---- */

static corrie_status join_norms(corrie_matrix *matrix, double damping, corrie_arena *scratch, void *norms,
                                double *spread) {
    corrie_context *context = matrix->facts.context;
    const corrie_route *halo = &matrix->split->halo;
    const int64_t cols = matrix->facts.cols, count = halo->given_starts[halo->group->ranks];
    double *whole = NULL, *parts = NULL, ends[] = {0, -INFINITY}; /* the greatest, and the least negated */
    int32_t *places = corrie_host_alloc(scratch, count, sizeof *places);
    CORRIE_TRY(fetch_reals(matrix, scratch, norms, cols, &whole));
    CORRIE_TRY(fetch_reals(matrix, scratch, halo->given, count, &parts));
    CORRIE_TRY(corrie_download(context, places, halo->places, (size_t)count * sizeof *places));
    for (int64_t k = 0; k < count; k++)
        whole[places[k]] = hypot(whole[places[k]], parts[k]);
    const double of_empty = matrix->facts.precision == CORRIE_SINGLE ? (float)damping : damping;
    for (int64_t col = 0; col < cols; col++) {
        ends[0] = fmax(ends[0], whole[col]);
        ends[1] = whole[col] > of_empty ? fmax(ends[1], -whole[col]) : ends[1];
    }
    CORRIE_TRY(corrie_group_greatest(halo->group, ends, CORRIE_COUNT_OF(ends)));
    *spread = ends[0] > 0 ? ends[0] / -ends[1] : 1;
    const corrie_array from = corrie_host_array(whole, CORRIE_FLOAT64, cols, 1);
    const corrie_array to = corrie_backend_array(context, norms, corrie_real_type(matrix->facts.precision), cols, 1);
    return corrie_array_copy(context, &to, &from);
}

corrie_status corrie_split_column_norms(corrie_matrix *matrix, double damping, void *norms, double *spread) {
    corrie_split *split = matrix->split;
    CORRIE_TRY(corrie_matrix_column_norms(split->own, damping, norms, spread));
    CORRIE_TRY(corrie_matrix_column_norms(split->border, 0, split->ghosts, spread));
    CORRIE_TRY(corrie_route_start_back(&split->halo, split->ghosts));
    CORRIE_TRY(corrie_route_finish_back(&split->halo, NULL));
    corrie_arena scratch = {.context = matrix->facts.context};
    const corrie_status status = join_norms(matrix, damping, &scratch, norms, spread);
    corrie_arena_release(&scratch);
    return status;
}
