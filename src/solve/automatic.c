/* The automatic method: it finds the kind of matrix, and runs the method or the contest (contest.h) for that kind.
 *
 * Only a solve can tell whether a symmetric matrix is definite. So it is taken to be, until CG or Cholesky finds
 * otherwise, and from then on it is solved as any square matrix. */
#include "core/rounding.h"
#include "core/text.h"
#include "solve/contest.h"
#include "triangular/triangular.h"

enum {
    REASON_SIZE = 300
};

typedef enum matrix_kind {
    TRIANGULAR,
    DEFINITE,
    SQUARE,
    LEAST_SQUARES
} matrix_kind;

/* QR is given long, as it also finds the rank, and longest where restarted GMRES may never converge. */
static const corrie_rivals rivals_for[] = {
    [DEFINITE] = {CORRIE_SOLVE_CG, CORRIE_SOLVE_CHOLESKY, "CG", "Cholesky", .cheap_ordering = 0.05,
                  .cheap_factor = 0.05},
    [SQUARE] = {CORRIE_SOLVE_GMRES, CORRIE_SOLVE_QR, "GMRES", "QR", .cheap_ordering = 0.5, .cheap_factor = 60},
    [LEAST_SQUARES] = {CORRIE_SOLVE_LSMR, CORRIE_SOLVE_QR, "LSMR", "QR", .cheap_ordering = 0.5, .cheap_factor = 5},
};

typedef struct automatic {
    corrie_arena arena;
    const corrie_linear_system *system;
    corrie_linear_system triangular_system;
    corrie_method_set allowed;
    const char *deciding; /* the option that narrowed that set */
    bool has_permutation;
    matrix_kind kind;
    void *state;             /* of the kind's method; NULL if making that failed */
    const char *finding;     /* what was seen of the matrix, or NULL */
    int64_t finding_version; /* of the values in which it was seen */
    char *reason;            /* REASON_SIZE bytes, which describing writes */
} automatic;

static bool allows(const automatic *self, corrie_solver_method method) {
    return corrie_method_is_in(method, self->allowed);
}

static bool allows_kind(const automatic *self, matrix_kind kind) {
    return allows(self, rivals_for[kind].iterative) || allows(self, rivals_for[kind].direct);
}

static int64_t version_of(const automatic *self) {
    return corrie_matrix_facts_of(self->system->matrix)->version;
}

static double noise_limit(const automatic *self) {
    return corrie_noise_limit(corrie_matrix_facts_of(self->system->matrix)->precision == CORRIE_SINGLE);
}

static const corrie_linear_method *method_of(const automatic *self) {
    return self->kind == TRIANGULAR ? &corrie_method_triangular : &corrie_method_contest;
}

static void stop(automatic *self) {
    method_of(self)->destroy(self->state);
    self->state = NULL;
}

static corrie_status start(automatic *self) {
    const corrie_status status =
        self->kind == TRIANGULAR
            ? corrie_method_triangular.create(&self->triangular_system, &self->state)
            : corrie_contest_create(self->system, &rivals_for[self->kind], self->allowed, self->deciding, &self->state);
    if (status != CORRIE_OK)
        stop(self);
    return status;
}

static corrie_status look_for_triangle(automatic *self, bool *found) {
    corrie_matrix *matrix = self->system->matrix;
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(matrix);
    corrie_solver_options *options = &self->triangular_system.options;
    options->method = CORRIE_SOLVE_TRIANGULAR;
    *found = self->allowed == 1U << CORRIE_SOLVE_TRIANGULAR;
    if (*found || !allows(self, CORRIE_SOLVE_TRIANGULAR) || facts->streamed || facts->half ||
        corrie_matrix_is_mirrored(matrix))
        return CORRIE_OK;
    CORRIE_TRY(corrie_matrix_find_triangle(matrix, &options->triangle));
    *found = options->triangle != CORRIE_TRIANGLE_NONE;
    if (!*found)
        return CORRIE_OK;
    if (options->tolerance == CORRIE_AUTO)
        options->tolerance = noise_limit(self);
    self->finding = options->triangle == CORRIE_TRIANGLE_LOWER ? "the matrix is lower triangular"
                                                               : "the matrix is upper triangular";
    return CORRIE_OK;
}

static corrie_status find_kind(automatic *self) {
    corrie_matrix *matrix = self->system->matrix;
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(matrix);
    bool is_triangular;
    CORRIE_TRY(look_for_triangle(self, &is_triangular));
    if (is_triangular) {
        self->kind = TRIANGULAR;
    } else if (!allows_kind(self, DEFINITE)) {
        self->kind = allows(self, CORRIE_SOLVE_GMRES) ? SQUARE : LEAST_SQUARES;
        self->finding = facts->rows != facts->cols ? "the matrix is not square" : NULL;
    } else if (facts->has_entries && allows_kind(self, SQUARE)) {
        const corrie_status status = corrie_matrix_check_symmetric(matrix);
        if (status != CORRIE_OK && status != CORRIE_INVALID_DATA)
            return status;
        self->kind = status == CORRIE_OK ? DEFINITE : SQUARE;
        self->finding = status == CORRIE_OK ? NULL : "the matrix is not symmetric";
    } else {
        self->kind = DEFINITE;
    }
    return CORRIE_OK;
}

static corrie_status create(const corrie_linear_system *system, void **state) {
    corrie_arena arena = {.context = system->context};
    automatic *self = *state = corrie_host_alloc(&arena, 1, sizeof *self);
    if (!self)
        return arena.status;
    *self = (automatic){.arena = arena,
                        .system = system,
                        .triangular_system = *system,
                        .has_permutation = system->options.permutation != NULL};
    self->reason = corrie_host_alloc(&self->arena, REASON_SIZE, 1);
    CORRIE_TRY(self->arena.status);
    CORRIE_TRY(corrie_allowed_methods(system, &self->allowed, &self->deciding));
    CORRIE_TRY(find_kind(self));
    self->finding_version = version_of(self);
    return start(self);
}

static void destroy(void *state) {
    automatic *self = state;
    if (!self)
        return;
    stop(self);
    corrie_arena_release(&self->arena);
}

/* A given permutation is Cholesky's, and is not kept for another method. */
static bool may_give_way(const automatic *self) {
    return self->kind == DEFINITE && allows_kind(self, SQUARE) && !self->has_permutation;
}

/* Whether that outcome shows the matrix not to be of its kind. A limit of the caller's explains a failure by itself, as
 * does a tolerance if the residual is small. Callbacks are the only matrices whose symmetry was not checked. */
static const char *doubt_from(const automatic *self, corrie_status status, double relative_residual) {
    const corrie_solver_options *options = &self->system->options;
    if (!may_give_way(self))
        return NULL;
    if (status == CORRIE_INVALID_DATA)
        return "the matrix is not symmetric";
    if (status == CORRIE_NOT_POSITIVE_DEFINITE)
        return "the matrix is not positive definite";
    if (status == CORRIE_STALLED && corrie_contest_missed_rows(self->state))
        return NULL;
    if (status == CORRIE_STALLED && (options->tolerance == CORRIE_AUTO || relative_residual > noise_limit(self)))
        return "the methods for a definite matrix stalled";
    const bool unchecked = !corrie_matrix_facts_of(self->system->matrix)->has_entries;
    if (unchecked &&
        (status == CORRIE_STALLED || (status == CORRIE_ITERATION_LIMIT && options->max_iterations == CORRIE_AUTO)))
        return "CG did not converge";
    return NULL;
}

static corrie_status give_way(automatic *self, const char *finding) {
    stop(self);
    self->kind = SQUARE;
    self->finding = finding;
    self->finding_version = version_of(self);
    CORRIE_TRY(start(self));
    return method_of(self)->refresh(self->state);
}

static corrie_status refresh(void *state) {
    automatic *self = state;
    if (!self->state)
        CORRIE_TRY(start(self));
    const corrie_status status = method_of(self)->refresh(self->state);
    const char *doubt = doubt_from(self, status, 0);
    return doubt ? give_way(self, doubt) : status;
}

/* `guess` is a copy of x, or NULL. */
static corrie_status solve_from(automatic *self, int64_t count, const void *b, void *x, const void *guess,
                                size_t guess_bytes, corrie_solver_report *report) {
    const corrie_status status = method_of(self)->solve(self->state, count, b, x, report);
    const char *doubt = doubt_from(self, status, report ? report->relative_residual : 0);
    if (!doubt)
        return status;
    CORRIE_TRY(give_way(self, doubt));
    if (guess)
        corrie_copy(self->system->context, x, guess, guess_bytes);
    corrie_forget_residuals(report);
    return method_of(self)->solve(self->state, count, b, x, report);
}

static corrie_status solve(void *state, int64_t count, const void *b, void *x, corrie_solver_report *report) {
    automatic *self = state;
    corrie_solver_report unasked = {0};
    if (!report && self->system->options.tolerance != CORRIE_AUTO)
        report = &unasked; /* for doubt_from() */
    if (!self->system->options.use_guess || !may_give_way(self))
        return solve_from(self, count, b, x, NULL, 0, report);
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(self->system->matrix);
    const size_t size = corrie_real_size(facts->precision), bytes = (size_t)(count * facts->cols) * size;
    corrie_arena scratch = {.context = facts->context};
    void *guess = corrie_backend_alloc(&scratch, count * facts->cols, size);
    CORRIE_TRY(scratch.status);
    corrie_copy(facts->context, guess, x, bytes);
    const corrie_status status = solve_from(self, count, b, x, guess, bytes, report);
    corrie_arena_release(&scratch);
    return status;
}

static void describe(const void *state, corrie_solver_report *report) {
    const automatic *self = state;
    if (!self->state) {
        report->method_reason = self->finding;
        return;
    }
    method_of(self)->describe(self->state, report);
    const bool is_stale = self->kind == SQUARE && self->finding_version != version_of(self);
    if (self->kind == TRIANGULAR && !self->finding)
        corrie_format(self->reason, REASON_SIZE, "`%s` is for triangular", self->deciding);
    else if (self->kind == TRIANGULAR)
        corrie_format(self->reason, REASON_SIZE, "%s", self->finding);
    else if (self->finding)
        corrie_format(self->reason, REASON_SIZE, "%s%s, and %s", is_stale ? "with earlier values " : "", self->finding,
                      report->method_reason);
    else
        return;
    report->method_reason = self->reason;
}

static struct corrie_cholesky *factor_of(void *state) {
    const automatic *self = state;
    return self->kind == DEFINITE && self->state ? corrie_method_contest.cholesky(self->state) : NULL;
}

const corrie_linear_method corrie_method_auto = {.create = create,
                                                 .refresh = refresh,
                                                 .solve = solve,
                                                 .describe = describe,
                                                 .destroy = destroy,
                                                 .cholesky = factor_of};
