/* A factor's cost can be predicted, but a number of iterations cannot. So a cheap factor is simply made, and otherwise
 * the iterative method gets as many iterations as the direct one's next step would cost: first the ordering, then the
 * factorisation. That takes at most a few times as long as the better method would have. Only predictions and counts
 * decide.
 *
 * A factor solves every row, but an iteration's test on |b - Ax| / |b| sees only the heaviest, such as those of a
 * boundary condition that is imposed by a penalty. So that the choice does not change the answer, a run of CG to its
 * default tolerance must also pass a looser test with the rows scaled alike. */
#include "solve/contest.h"

#include "core/rounding.h"
#include "core/text.h"

/* A hundred times the default tolerances. */
static const double SCALED_TOLERANCE = 1e-6, SINGLE_SCALED_TOLERANCE = 1e-2;

typedef struct entrant {
    const corrie_linear_method *method;
    corrie_linear_system system;
    void *state; /* NULL while it is out */
} entrant;

typedef struct contest {
    corrie_arena arena;
    const corrie_linear_system *system;
    const corrie_rivals *rivals;
    entrant iterative, direct; /* with both in, the second is ordered but not factored */
    bool may_iterate;
    bool missed_rows;     /* the last iteration failed only the scaled test */
    bool taking;          /* the next refresh is to factor */
    double trial_seconds; /* that the iteration may take; 0 if it has no rival */
    char reason[200];
} contest;

static entrant entrant_for(const corrie_linear_system *system, corrie_solver_method method) {
    entrant made = {.method = corrie_linear_method_of(method), .system = *system};
    made.system.options.method = method;
    return made;
}

static void drop(entrant *who) {
    who->method->destroy(who->state);
    who->state = NULL;
}

static corrie_status enter(entrant *who) {
    const corrie_status status = who->method->create(&who->system, &who->state);
    if (status != CORRIE_OK)
        drop(who);
    return status;
}

static const entrant *in_use(const contest *self) {
    return self->iterative.state ? &self->iterative : &self->direct;
}

static double ordering_seconds(const corrie_matrix_facts *facts) {
    return 1e-3 + 2e-7 * (double)facts->cols + 5e-9 * (double)facts->nonzeros;
}

/* Leaves the iteration without a rival. */
static void give_up_factor(contest *self) {
    const char *name = self->rivals->direct_name;
    corrie_method_cost cost;
    if (self->direct.state) {
        self->direct.method->predict(self->direct.state, &cost);
        corrie_format(self->reason, sizeof self->reason, "a %s factor would need about %.3g MB, which is not free",
                      name, (double)cost.bytes / 1e6);
    } else {
        corrie_format(self->reason, sizeof self->reason, "even the analysis for %s is too large", name);
    }
    drop(&self->direct);
    self->trial_seconds = 0;
}

static bool is_for_size(corrie_status status) {
    return status == CORRIE_OUT_OF_MEMORY || status == CORRIE_TOO_LARGE;
}

/* Orders the matrix, and with that prediction takes the factor, rules it out, or allows a longer trial. */
static corrie_status weigh_factor(contest *self, bool *taken) {
    const corrie_rivals *rivals = self->rivals;
    *taken = false;
    const corrie_status status = enter(&self->direct);
    if (status != CORRIE_OK && !is_for_size(status))
        return status;
    corrie_method_cost cost = {0};
    if (status == CORRIE_OK)
        self->direct.method->predict(self->direct.state, &cost);
    const double seconds = cost.refresh_seconds + cost.solve_seconds;
    if (status != CORRIE_OK || !corrie_memory_fits(self->system->context, cost.bytes)) {
        give_up_factor(self);
    } else if (self->missed_rows) {
        *taken = true;
    } else if (seconds > rivals->cheap_factor && seconds > 2 * self->trial_seconds) {
        self->trial_seconds = seconds;
        corrie_format(self->reason, sizeof self->reason, "it costs less than the %.2g s predicted for a %s factor",
                      seconds, rivals->direct_name);
    } else {
        *taken = true;
        const bool tried = self->trial_seconds > 0;
        corrie_format(self->reason, sizeof self->reason, "%s%sthe factor is predicted to take only %.2g s and %.3g MB",
                      tried ? rivals->iterative_name : "", tried ? " converged slowly, and " : "", seconds,
                      (double)cost.bytes / 1e6);
    }
    return CORRIE_OK;
}

/* Whether the matrix's storage leaves only iteration. */
static bool must_iterate(contest *self, const corrie_matrix_facts *facts) {
    if (!facts->has_entries)
        corrie_format(self->reason, sizeof self->reason, "the matrix is known only by its products");
    else if (facts->streamed || facts->half)
        corrie_format(self->reason, sizeof self->reason, "the matrix %s",
                      facts->streamed ? "does not fit in the GPU's memory" : "is in half storage, to save memory");
    return self->reason[0] != '\0';
}

corrie_status corrie_contest_create(const corrie_linear_system *system, const corrie_rivals *rivals,
                                    corrie_method_set allowed, const char *deciding, void **state) {
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(system->matrix);
    corrie_arena arena = {.context = system->context};
    contest *self = *state = corrie_host_alloc(&arena, 1, sizeof *self);
    if (!self)
        return arena.status;
    *self = (contest){.arena = arena,
                      .system = system,
                      .rivals = rivals,
                      .iterative = entrant_for(system, rivals->iterative),
                      .direct = entrant_for(system, rivals->direct),
                      .may_iterate = corrie_method_is_in(rivals->iterative, allowed)};
    if (!self->may_iterate || !corrie_method_is_in(rivals->direct, allowed)) {
        entrant *only = self->may_iterate ? &self->iterative : &self->direct;
        corrie_format(self->reason, sizeof self->reason, "`%s` is for %s", deciding,
                      corrie_method_names[only->system.options.method]);
        return enter(only);
    }
    CORRIE_TRY(enter(&self->iterative));
    if (must_iterate(self, facts))
        return CORRIE_OK;
    if (ordering_seconds(facts) <= rivals->cheap_ordering)
        return weigh_factor(self, &self->taking);
    self->trial_seconds = ordering_seconds(facts);
    corrie_format(self->reason, sizeof self->reason, "it costs less than the %.2g s predicted for %s's ordering",
                  self->trial_seconds, rivals->direct_name);
    return CORRIE_OK;
}

static void destroy(void *state) {
    contest *self = state;
    if (!self)
        return;
    drop(&self->iterative);
    drop(&self->direct);
    corrie_arena_release(&self->arena);
}

/* The plan may need more memory than was predicted, and then the iteration stays. */
static corrie_status take_factor(contest *self) {
    const corrie_status status = self->direct.method->refresh(self->direct.state);
    if (is_for_size(status)) {
        give_up_factor(self);
        return CORRIE_OK;
    }
    drop(&self->iterative);
    return status;
}

/* A zero pivot of a preconditioner says nothing of the matrix, so the factor has to. */
static corrie_status refresh_iterative(contest *self) {
    const corrie_status status = self->iterative.method->refresh(self->iterative.state);
    if (status != CORRIE_SINGULAR || self->trial_seconds == 0)
        return status;
    if (!self->direct.state)
        CORRIE_TRY(enter(&self->direct));
    corrie_format(self->reason, sizeof self->reason, "%s has no preconditioner for this matrix",
                  self->rivals->iterative_name);
    CORRIE_TRY(take_factor(self));
    return self->iterative.state ? self->iterative.method->refresh(self->iterative.state) : CORRIE_OK;
}

static corrie_status refresh(void *state) {
    contest *self = state;
    if (self->taking) {
        self->taking = false;
        const corrie_status status = take_factor(self);
        if (!self->iterative.state)
            return status;
    }
    return self->iterative.state ? refresh_iterative(self) : self->direct.method->refresh(self->direct.state);
}

static bool is_single(const contest *self) {
    return corrie_matrix_facts_of(self->system->matrix)->precision == CORRIE_SINGLE;
}

/* *excess is the factor by which the scaled test is missed, or else at most 1. */
static corrie_status solve_and_test(contest *self, int64_t count, const void *b, void *x, corrie_solver_report *report,
                                    double *excess) {
    const entrant *who = &self->iterative;
    CORRIE_TRY(who->method->solve(who->state, count, b, x, report));
    CORRIE_TRY(who->method->scaled_residual(who->state, count, b, x, excess));
    *excess /= is_single(self) ? SINGLE_SCALED_TOLERANCE : SCALED_TOLERANCE;
    return CORRIE_OK;
}

/* From x, with the iterations that are left. */
static corrie_status go_on_to(contest *self, double tolerance, int64_t count, const void *b, void *x,
                              corrie_solver_report *report, double *excess) {
    corrie_solver_options *options = &self->iterative.system.options;
    const corrie_solver_options before = *options;
    const int64_t spent = report->iterations;
    options->tolerance = tolerance;
    options->use_guess = 1;
    if (options->max_iterations != CORRIE_AUTO)
        options->max_iterations -= spent;
    corrie_forget_residuals(report);
    const corrie_status status = solve_and_test(self, count, b, x, report, excess);
    report->iterations += spent;
    *options = before;
    return status;
}

/* Where the heavy rows' rounding leaves room, a lower tolerance is far cheaper than a factor. */
static corrie_status iterate_for_all_rows(contest *self, int64_t count, const void *b, void *x,
                                          corrie_solver_report *report) {
    double excess = 0;
    CORRIE_TRY(solve_and_test(self, count, b, x, report, &excess));
    const double lower = 0.01 * report->relative_residual / excess;
    if (excess > 1 && lower > 16 * corrie_epsilon(is_single(self)))
        CORRIE_TRY(go_on_to(self, lower, count, b, x, report, &excess));
    self->missed_rows = excess > 1;
    if (!self->missed_rows)
        return CORRIE_OK;
    return CORRIE_FAIL(self->system->context, CORRIE_STALLED,
                       "the residual is small only beside a few heavy rows, and the others are not solved: scale the "
                       "rows, or give a `tolerance`");
}

static corrie_status iterate(contest *self, int64_t count, const void *b, void *x, corrie_solver_report *report) {
    const entrant *who = &self->iterative;
    corrie_solver_report unasked = {0};
    self->missed_rows = false;
    if (self->system->options.tolerance != CORRIE_AUTO || !who->method->scaled_residual)
        return who->method->solve(who->state, count, b, x, report);
    return iterate_for_all_rows(self, count, b, x, report ? report : &unasked);
}

/* Iterates, and says whether that failed where the factor may yet succeed. */
static corrie_status run_trial(contest *self, int64_t count, const void *b, void *x, corrie_solver_report *report,
                               bool *lost) {
    entrant *who = &self->iterative;
    corrie_method_cost cost;
    who->method->predict(who->state, &cost);
    const int64_t asked = self->system->options.max_iterations;
    const int64_t trial = (int64_t)(self->trial_seconds / cost.solve_seconds / (double)count);
    const bool on_trial = self->trial_seconds > 0 && (asked == CORRIE_AUTO || trial < asked);
    who->system.options.max_iterations = on_trial ? trial : asked;
    const corrie_status status = iterate(self, count, b, x, report);
    const bool is_stuck = status == CORRIE_STALLED || status == CORRIE_SINGULAR;
    *lost = is_stuck ? self->trial_seconds > 0 : on_trial && status == CORRIE_ITERATION_LIMIT;
    return status;
}

/* The factor may leave no room for many right-hand sides, which the iteration takes one at a time. */
static corrie_status solve_by_factor(contest *self, int64_t count, const void *b, void *x,
                                     corrie_solver_report *report) {
    const corrie_status status = self->direct.method->solve(self->direct.state, count, b, x, report);
    if (status != CORRIE_OUT_OF_MEMORY || !self->may_iterate)
        return status;
    CORRIE_TRY(enter(&self->iterative));
    drop(&self->direct);
    self->trial_seconds = 0;
    corrie_format(self->reason, sizeof self->reason, "a %s factor left no memory to solve with",
                  self->rivals->direct_name);
    CORRIE_TRY(refresh_iterative(self));
    corrie_forget_residuals(report);
    bool lost;
    return run_trial(self, count, b, x, report, &lost);
}

static corrie_status solve(void *state, int64_t count, const void *b, void *x, corrie_solver_report *report) {
    contest *self = state;
    while (self->iterative.state) {
        bool lost, taken = self->direct.state != NULL;
        const corrie_status status = run_trial(self, count, b, x, report, &lost);
        if (!lost)
            return status;
        if (taken)
            corrie_format(self->reason, sizeof self->reason,
                          "%s did not converge within the %.2g s predicted for the factor",
                          self->rivals->iterative_name, self->trial_seconds);
        else
            CORRIE_TRY(weigh_factor(self, &taken));
        if (taken && self->missed_rows)
            corrie_format(self->reason, sizeof self->reason, "%s solved only the heaviest rows",
                          self->rivals->iterative_name);
        if (taken)
            CORRIE_TRY(take_factor(self));
        corrie_forget_residuals(report); /* only now: if the factor fails, x is still the iterate */
    }
    return solve_by_factor(self, count, b, x, report);
}

bool corrie_contest_missed_rows(const void *state) {
    const contest *self = state;
    return self->iterative.state && self->missed_rows;
}

static void describe(const void *state, corrie_solver_report *report) {
    const contest *self = state;
    const entrant *who = in_use(self);
    who->method->describe(who->state, report);
    if (!self->system->options.single_factor || report->single_factor)
        report->method_reason = self->reason;
}

static struct corrie_cholesky *factor_of(void *state) {
    const entrant *who = in_use(state);
    return who->method->cholesky ? who->method->cholesky(who->state) : NULL;
}

const corrie_linear_method corrie_method_contest = {
    .refresh = refresh, .solve = solve, .describe = describe, .destroy = destroy, .cholesky = factor_of};
