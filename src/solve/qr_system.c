#include "solve/qr_system.h"

#include "core/array.h"
#include "direct/qr_passes.h"

corrie_status corrie_qr_system_create(const corrie_linear_system *given, corrie_qr_shape shape, const int32_t *order,
                                      corrie_qr_system *system) {
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(given->matrix);
    const corrie_solver_options *options = &given->options;
    const corrie_arena empty = {.context = given->context};
    *system = (corrie_qr_system){given, shape, .pattern_arena = empty, .memory = empty};
    system->bytes = 32 * facts->nonzeros + 40 * (facts->rows + facts->cols + 1);
    CORRIE_TRY(corrie_sparse_qr_check_size(given->context, facts->rows, facts->cols, facts->nonzeros));
    corrie_csr_pattern csr;
    CORRIE_TRY(corrie_matrix_host_pattern(given->matrix, &system->pattern_arena, &csr));
    system->host_rows = (corrie_row_lists){(int32_t)facts->rows, (int32_t)facts->cols, csr.offsets, csr.columns};
    const corrie_row_lists *rows = &system->host_rows, *columns = &system->host_columns;
    CORRIE_TRY(corrie_row_lists_transpose(&system->pattern_arena, rows, &system->host_columns, &system->host_origin));
    const corrie_ordering_method unless_given =
        options->ordering == CORRIE_ORDERING_GIVEN ? CORRIE_ORDERING_AUTO : options->ordering;
    const corrie_sparse_qr_settings settings = {facts->precision, order ? CORRIE_ORDERING_GIVEN : unless_given, order,
                                                options->damping != 0};
    const bool is_wide = shape == CORRIE_QR_WIDE;
    return corrie_sparse_qr_create(given->context, is_wide ? columns : rows, is_wide ? rows : columns, &settings,
                                   &system->factor);
}

void corrie_qr_system_release(corrie_qr_system *system) {
    corrie_sparse_qr_destroy(system->factor);
    corrie_arena_release(&system->pattern_arena);
    corrie_arena_release(&system->memory);
    *system = (corrie_qr_system){0};
}

static corrie_rows upload_rows(corrie_arena *memory, const corrie_row_lists *lists) {
    const int64_t entries = lists->offsets[lists->rows];
    return (corrie_rows){.count = lists->rows,
                         .entries = entries,
                         .width = lists->cols,
                         .offsets = corrie_backend_clone(memory, lists->offsets, lists->rows + 1LL, sizeof(int64_t)),
                         .columns = corrie_backend_clone(memory, lists->indices, entries, sizeof(int32_t)),
                         .values = corrie_backend_alloc(memory, entries, sizeof(double))};
}

static corrie_qr_scaling take_scaling(corrie_arena *memory, int64_t count) {
    double *both = corrie_backend_alloc(memory, 2 * count, sizeof *both);
    return (corrie_qr_scaling){both, both ? both + count : NULL};
}

static corrie_status upload(corrie_qr_system *system) {
    corrie_arena *memory = &system->memory;
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(system->given->matrix);
    CORRIE_TRY(corrie_sparse_qr_check_room(system->factor, system->bytes + 8 * corrie_qr_refinement_length(facts)));
    system->rows = upload_rows(memory, &system->host_rows);
    system->columns = upload_rows(memory, &system->host_columns);
    system->origin = corrie_backend_clone(memory, system->host_origin, facts->nonzeros, sizeof(int32_t));
    if (system->shape != CORRIE_QR_TALL)
        system->row_scale = take_scaling(memory, facts->rows);
    if (system->shape != CORRIE_QR_WIDE)
        system->column_scale = take_scaling(memory, facts->cols);
    system->lengths = corrie_backend_alloc(memory, corrie_qr_system_order(system), sizeof(double));
    if (system->given->options.damping != 0)
        system->damping = corrie_backend_alloc(memory, corrie_qr_system_order(system), sizeof(double));
    const corrie_status status = memory->status;
    corrie_arena_release(status == CORRIE_OK ? &system->pattern_arena : memory);
    return status;
}

/* Brings the greatest entry of each column, or with `by_rows` of each row, between 1 and 2. Damping counts as one. */
static void equilibrate(const corrie_qr_system *system, bool by_rows) {
    corrie_context *context = system->given->context;
    const corrie_rows *across = by_rows ? &system->columns : &system->rows;
    const corrie_qr_scaling *scale = by_rows ? &system->row_scale : &system->column_scale;
    const int32_t *order = by_rows ? system->origin : NULL;
    const double damping = system->given->options.damping;
    double *values = system->rows.values;
    corrie_fill_bytes(context, scale->factors, 0, (size_t)across->width * sizeof(double));
    corrie_qr_run(context, &(corrie_qr_pass){CORRIE_QR_GREATEST, across->entries, scale->factors, values,
                                             .index = across->columns, .order = order});
    corrie_qr_run(context, &(corrie_qr_pass){CORRIE_QR_POWER, across->width, scale->factors, .scalar = damping,
                                             .other = scale->inverses});
    corrie_qr_run(context, &(corrie_qr_pass){CORRIE_QR_SCALE, across->entries, values, .factor = scale->factors,
                                             .index = across->columns, .order = order});
}

static corrie_status copy_values(const corrie_qr_system *system) {
    corrie_matrix *matrix = system->given->matrix;
    corrie_context *context = system->given->context;
    if (corrie_matrix_facts_of(matrix)->precision == CORRIE_DOUBLE)
        return corrie_matrix_copy_values(matrix, system->rows.values);
    const int64_t count = system->rows.entries;
    const corrie_array from = corrie_backend_array(context, system->columns.values, CORRIE_FLOAT32, count, 1);
    const corrie_array to = corrie_backend_array(context, system->rows.values, CORRIE_FLOAT64, count, 1);
    CORRIE_TRY(corrie_matrix_copy_values(matrix, from.data));
    return corrie_array_copy(context, &to, &from);
}

/* Without pivoting, what rounding leaves of a dependent column grows with the condition of the columns before it, and
 * can be larger than what is new in an independent one. So no one tolerance serves. It starts near rounding, and rises
 * while the columns that it keeps are dependent to within rounding. A square system is solved if no pivot forbids it.
 */
static corrie_status find_rank(corrie_qr_system *system, corrie_sparse_qr_values values) {
    static const double usual[2][3] = {{1e-13, 1e-9, 1e-6}, {1e-6, 1e-4, 3e-3}}, dependent[2] = {1e-12, 2e-6};
    const bool single = corrie_matrix_facts_of(system->given->matrix)->precision == CORRIE_SINGLE;
    const double asked = system->given->options.rank_tolerance;
    corrie_sparse_qr_outcome outcome;
    values.tolerance = asked == CORRIE_AUTO ? usual[single][0] : asked;
    CORRIE_TRY(corrie_sparse_qr_factor(system->factor, &values, &outcome));
    const bool adapts = asked == CORRIE_AUTO && (system->shape != CORRIE_QR_SQUARE || outcome.dead > 0);
    for (int k = 1; adapts && k < CORRIE_COUNT_OF(usual[0]); k++) {
        if (usual[single][k] < outcome.least_pivot)
            continue;
        double least = 0;
        CORRIE_TRY(corrie_sparse_qr_least_singular_value(system->factor, &least));
        if (least > dependent[single])
            break;
        values.tolerance = usual[single][k];
        CORRIE_TRY(corrie_sparse_qr_factor(system->factor, &values, &outcome));
    }
    system->rank_tolerance = values.tolerance;
    system->rank = corrie_max(corrie_qr_system_order(system) - (int64_t)outcome.dead, 0);
    return CORRIE_OK;
}

corrie_status corrie_qr_system_refresh(corrie_qr_system *system) {
    corrie_context *context = system->given->context;
    const bool is_wide = system->shape == CORRIE_QR_WIDE;
    const corrie_rows *factored = is_wide ? &system->columns : &system->rows;
    const corrie_rows *its_columns = is_wide ? &system->rows : &system->columns;
    system->rank = 0;
    if (!system->memory.newest)
        CORRIE_TRY(upload(system));
    CORRIE_TRY(copy_values(system));
    if (system->row_scale.factors)
        equilibrate(system, true);
    if (system->column_scale.factors)
        equilibrate(system, false);
    corrie_qr_gather(context, system->rows.entries, NULL, system->rows.values, system->origin, system->columns.values);
    corrie_sum_rows(context,
                    &(corrie_row_sums){CORRIE_ROW_NORMS, its_columns->count, system->lengths, .rows = *its_columns});
    if (system->damping) {
        corrie_vectors vectors;
        CORRIE_TRY(corrie_vectors_init(context, its_columns->count, CORRIE_DOUBLE, &vectors));
        const corrie_qr_scaling *scale = is_wide ? &system->row_scale : &system->column_scale;
        corrie_vector_combine(&vectors, system->given->options.damping, scale->factors, 0, system->damping);
    }
    return find_rank(system, (corrie_sparse_qr_values){*factored, system->damping, .lengths = system->lengths});
}

void corrie_qr_system_multiply(const corrie_qr_system *system, bool transposed, const double *x, double *y) {
    const corrie_rows *rows = transposed ? &system->columns : &system->rows;
    const double *by_row = system->row_scale.inverses, *by_column = system->column_scale.inverses;
    corrie_sum_rows(system->given->context, &(corrie_row_sums){CORRIE_ROW_PRODUCTS, rows->count, y, *rows,
                                                               .products = {.x = x,
                                                                            .inner = transposed ? by_row : by_column,
                                                                            .outer = transposed ? by_column : by_row}});
}
