/* BFGS on a dense estimate H of the inverse Hessian, kept in double (Nocedal and Wright, "Numerical Optimization",
 * section 6.1). With r = 1 / s'y and v = H y, a step makes it H + (r + r^2 y'v) s s' - r (s v' + v s'). */
#include "core/array.h"
#include "dense/rows.h"
#include "minimize/descent.h"

enum {
    MOST_UNKNOWNS = 20000
};

typedef struct dense_memory {
    double *matrix, *product;
    bool is_set;
    double length; /* of the steepest step, until then */
} dense_memory;

static corrie_status start(corrie_descent *descent, int *totals) {
    corrie_arena *arena = &descent->arena;
    const int64_t n = descent->space->count;
    if (n > MOST_UNKNOWNS)
        return CORRIE_FAIL(descent->context, CORRIE_TOO_LARGE, "bfgs takes at most %d unknowns, not %lld: use lbfgsb",
                           MOST_UNKNOWNS, (long long)n);
    *totals = 0;
    dense_memory *memory = descent->memory = corrie_host_zeros(arena, 1, sizeof *memory);
    CORRIE_TRY(arena->status);
    memory->matrix = corrie_backend_alloc(arena, n * n, sizeof(double));
    memory->product = corrie_backend_zeros(arena, n, sizeof(double));
    descent->s = corrie_backend_alloc(arena, n, corrie_real_size(descent->landscape.problem->precision));
    descent->y = corrie_backend_alloc(arena, n, corrie_real_size(descent->landscape.problem->precision));
    return arena->status;
}

static void multiply(const corrie_descent *descent, const void *vector) {
    const dense_memory *memory = descent->memory;
    const int64_t n = descent->space->count;
    const corrie_rows rows = {n, n * n, (int32_t)n, .values = memory->matrix};
    corrie_sum_rows(descent->context, &(corrie_row_sums){CORRIE_ROW_PRODUCTS, n, memory->product, rows,
                                                         .products = {vector, descent->space->single}});
}

static corrie_minimize_pass pass_of(const corrie_descent *descent, corrie_minimize_pass_kind kind) {
    const dense_memory *memory = descent->memory;
    return (corrie_minimize_pass){kind, *descent->space, .s = descent->s, .y = descent->y,
                                  .inverse = {.matrix = memory->matrix, .product = memory->product}};
}

static void set_to_identity_times(corrie_descent *descent, double diagonal) {
    dense_memory *memory = descent->memory;
    const int64_t n = descent->space->count;
    corrie_minimize_pass pass = pass_of(descent, CORRIE_RESET_INVERSE);
    pass.inverse.diagonal = diagonal;
    corrie_minimize_each(&descent->ledger, n * n, &pass, NULL);
    memory->is_set = true;
}

static corrie_status aim(corrie_descent *descent, bool afresh) {
    dense_memory *memory = descent->memory;
    memory->is_set = memory->is_set && !afresh;
    memory->length = afresh ? 1 : memory->length;
    corrie_combination terms = corrie_steepest(descent);
    terms.gradient_share *= memory->length;
    if (memory->is_set) {
        multiply(descent, descent->at.gradient);
        terms = (corrie_combination){.dense_share = -1, .dense = memory->product};
    }
    return corrie_descent_aim(descent, &terms);
}

static corrie_status learn(corrie_descent *descent, double step) {
    dense_memory *memory = descent->memory;
    const corrie_arrival *arrival = &descent->arrival;
    const int64_t n = descent->space->count;
    memory->length *= memory->is_set ? 1 : step;
    if (!corrie_descent_has_curved(descent, step))
        return CORRIE_OK;
    if (!memory->is_set)
        set_to_identity_times(descent, arrival->ss / arrival->sy);
    multiply(descent, descent->y);
    double curvature = 0;
    corrie_minimize_pass pass = pass_of(descent, CORRIE_INVERSE_CURVATURE);
    corrie_minimize_each(&descent->ledger, n, &pass, &curvature);
    CORRIE_TRY(corrie_ledger_read(&descent->ledger));
    pass.kind = CORRIE_UPDATE_INVERSE;
    pass.inverse.cross = 1 / arrival->sy;
    pass.inverse.outer = (1 + curvature / arrival->sy) / arrival->sy;
    corrie_minimize_each(&descent->ledger, n * n, &pass, NULL);
    return CORRIE_OK;
}

static corrie_status finish(corrie_descent *descent, corrie_minimize_report *report) {
    (void)report;
    const dense_memory *memory = descent->memory;
    const int64_t n = descent->space->count;
    if (!descent->options.inverse_hessian || n == 0)
        return CORRIE_OK;
    if (!memory->is_set)
        set_to_identity_times(descent, 1);
    const corrie_array matrix = corrie_backend_array(descent->context, memory->matrix, CORRIE_FLOAT64, n, n);
    return corrie_array_copy(descent->context, descent->options.inverse_hessian, &matrix);
}

const corrie_minimize_method_steps corrie_bfgs = {0.9, start, aim, NULL, learn, finish};
