/* Making a problem from callbacks. */
#include "problem/callbacks.h"

#include <math.h>

#include "core/array.h"
#include "core/options.h"
#include "sparse/assemble.h"

static const char model_text[] = "variable x: real\nresidual f(v: x) { return v }";

static const char *const location_names[] = {"host", "device", NULL};
static const char *const difference_names[] = {"forward", "central", NULL};

static const corrie_callbacks defaults = {
    .size = sizeof(corrie_callbacks), .relative_step = CORRIE_AUTO, .typical_size = 1};

static const corrie_option option_list[] = {
    {CORRIE_OPTION_OF(corrie_callbacks, variable_count), .kind = CORRIE_OPTION_INTEGER, .maximum = INT32_MAX - 1,
     .help = "the length of x"},
    {CORRIE_OPTION_OF(corrie_callbacks, residual_count), .kind = CORRIE_OPTION_INTEGER,
     .maximum = CORRIE_MAX_RESIDUAL_ROWS, .help = "the length of f"},
    {CORRIE_OPTION_OF(corrie_callbacks, index_base), .kind = CORRIE_OPTION_INTEGER, .maximum = 1,
     .help = "the pattern's first index"},
    {CORRIE_OPTION_OF(corrie_callbacks, location), .kind = CORRIE_OPTION_CHOICE, .choices = location_names,
     .help = "where the callbacks' arrays lie"},
    {CORRIE_OPTION_OF(corrie_callbacks, differences), .kind = CORRIE_OPTION_CHOICE, .choices = difference_names,
     .help = "the finite differences that stand in for a missing Jacobian"},
    {CORRIE_OPTION_OF(corrie_callbacks, relative_step), .kind = CORRIE_OPTION_REAL, .may_be_auto = 1, .minimum = 1e-15,
     .maximum = 1, .help = "a difference's step, as a share of the variable's size"},
    {CORRIE_OPTION_OF(corrie_callbacks, typical_size), .kind = CORRIE_OPTION_REAL, .minimum = 1e-290,
     .maximum = INFINITY, .help = "the least size that a variable counts as having"},
};

static const corrie_option_table option_table = {"corrie_callbacks", sizeof defaults, &defaults, option_list,
                                                 .count = CORRIE_COUNT_OF(option_list)};

const corrie_option_table *corrie_callbacks_option_table(void) {
    return &option_table;
}

void corrie_callbacks_init(corrie_callbacks *callbacks, size_t size) {
    corrie_options_init(&option_table, callbacks, size);
}

void corrie_callbacks_destroy(corrie_callback_state *callbacks) {
    if (!callbacks)
        return;
    corrie_model_destroy(callbacks->model);
    corrie_arena_release(&callbacks->arena);
}

static corrie_status check_callbacks(corrie_context *context, const corrie_callbacks *given,
                                     corrie_precision precision) {
    if (!given->residuals)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "a problem of callbacks needs `residuals`");
    if (given->location == CORRIE_DEVICE && !corrie_on_gpu(context))
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "callbacks on device arrays need a CUDA context");
    if (precision == CORRIE_SINGLE && given->relative_step != CORRIE_AUTO && given->relative_step < 0x1p-22)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "relative_step is too small for single precision");
    if (precision == CORRIE_SINGLE && (given->typical_size < 1e-30 || given->typical_size > 1e30))
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "typical_size is out of the range of single precision");
    if (!given->row_offsets != !given->col_indices)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "a pattern needs both `row_offsets` and `col_indices`");
    if (given->col_indices) {
        CORRIE_TRY(corrie_array_check(context, given->row_offsets, given->residual_count + 1, 1, "row_offsets"));
        CORRIE_TRY(corrie_array_check(context, given->col_indices, -1, 1, "col_indices"));
    }
    const int64_t entries =
        given->col_indices ? given->col_indices->rows : given->residual_count * given->variable_count;
    if (entries >= INT32_MAX)
        return CORRIE_FAIL(context, CORRIE_TOO_LARGE, "the Jacobian would have %lld entries: the limit is 2^31 - 2%s",
                           (long long)entries, given->col_indices ? "" : ", so give its pattern");
    return CORRIE_OK;
}

static corrie_status keep_pattern(corrie_callback_state *state, const corrie_csr *csr) {
    corrie_arena *arena = &state->arena;
    corrie_rows *pattern = &state->pattern;
    pattern->entries = csr->count;
    pattern->offsets = corrie_backend_alloc(arena, csr->rows + 1, sizeof *pattern->offsets);
    pattern->columns = corrie_backend_alloc(arena, csr->count, sizeof *pattern->columns);
    CORRIE_TRY(arena->status);
    corrie_copy(arena->context, pattern->offsets, csr->offsets, (size_t)(csr->rows + 1) * sizeof *csr->offsets);
    corrie_copy(arena->context, pattern->columns, csr->columns, (size_t)csr->count * sizeof *csr->columns);
    return corrie_wait(arena->context);
}

static corrie_status take_pattern(corrie_callback_state *state) {
    corrie_context *context = state->arena.context;
    const corrie_callbacks *given = &state->given;
    const corrie_entries entries = {.rows = given->residual_count,
                                    .cols = given->variable_count,
                                    .offsets = given->row_offsets,
                                    .col_indices = given->col_indices,
                                    .values = given->col_indices, /* only their number is read */
                                    .options.index_base = given->index_base};
    corrie_arena scratch = {.context = context};
    corrie_assembly assembly = {.arena.context = context};
    corrie_csr csr;
    corrie_status status = corrie_assemble_pattern(context, &entries, 0, &scratch, &assembly, &csr);
    if (status == CORRIE_OK)
        status = keep_pattern(state, &csr);
    state->given_count = given->col_indices->rows;
    state->sources = (corrie_entry_sources){assembly.sources, assembly.runs};
    corrie_arena_adopt(&state->arena, &assembly.arena);
    corrie_arena_release(&scratch);
    return status;
}

static corrie_status fill_state(corrie_callback_state *state, corrie_precision precision) {
    corrie_arena *arena = &state->arena;
    const int64_t n = state->given.variable_count, m = state->given.residual_count;
    const size_t size = corrie_real_size(precision);
    state->given_count = m * n;
    state->pattern = (corrie_rows){m, m * n, (int32_t)n, .single = precision == CORRIE_SINGLE};
    if (state->given.col_indices)
        CORRIE_TRY(take_pattern(state));
    state->given.row_offsets = state->given.col_indices = NULL;
    state->point = corrie_backend_alloc(arena, n, size);
    state->residuals = corrie_backend_alloc(arena, m, size);
    state->factors = corrie_backend_alloc(arena, m, sizeof *state->factors);
    state->costs = corrie_backend_alloc(arena, m, sizeof *state->costs);
    state->flag = corrie_backend_alloc(arena, 1, sizeof *state->flag);
    state->first_bad = corrie_backend_alloc(arena, 1, sizeof *state->first_bad);
    if (corrie_on_gpu(arena->context) && state->given.location == CORRIE_HOST) {
        state->host_x = corrie_host_alloc(arena, n, size);
        state->host_result =
            corrie_host_alloc(arena, corrie_max(m, state->given.jacobian ? state->given_count : 0), size);
    }
    return arena->status;
}

static corrie_status make_problem(corrie_callback_state *state, corrie_precision precision, corrie_problem **problem) {
    corrie_context *context = state->arena.context;
    CORRIE_TRY(corrie_model_create(context, model_text, NULL, &state->model));
    CORRIE_TRY(corrie_problem_create(context, state->model, precision, problem));
    const double zero = 0;
    corrie_array zeros = corrie_host_array(&zero, CORRIE_FLOAT64, state->given.variable_count, 1);
    zeros.row_stride = 0;
    CORRIE_TRY(corrie_problem_set_variables(*problem, "x", &zeros));
    CORRIE_TRY(fill_state(state, precision));
    (*problem)->residuals[0].rows = (int32_t)state->given.residual_count;
    (*problem)->callbacks = state;
    return CORRIE_OK;
}

static corrie_status create(corrie_context *context, const corrie_callbacks *given, corrie_precision precision,
                            corrie_problem **problem) {
    CORRIE_TRY(check_callbacks(context, given, precision));
    corrie_arena arena = {.context = context};
    corrie_callback_state *state = corrie_host_alloc(&arena, 1, sizeof *state);
    CORRIE_TRY(arena.status);
    *state = (corrie_callback_state){.arena = arena, .given = *given};
    const corrie_status status = make_problem(state, precision, problem);
    if (status != CORRIE_OK) {
        corrie_problem_destroy(*problem);
        corrie_callbacks_destroy(state);
        *problem = NULL;
    }
    return status;
}

corrie_status corrie_problem_create_from_callbacks(corrie_context *context, const corrie_callbacks *callbacks,
                                                   corrie_precision precision, corrie_problem **problem) {
    if (problem)
        *problem = NULL;
    CORRIE_TRY(corrie_context_check(context));
    if (!callbacks || !problem)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "a problem needs callbacks, and a place to be returned");
    corrie_callbacks given;
    CORRIE_TRY(corrie_options_read(context, &option_table, callbacks, &given));
    const int caller_device = corrie_enter(context);
    return corrie_leave(context, caller_device, create(context, &given, precision, problem));
}
