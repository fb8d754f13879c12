/* The automatic choice between Cholesky and CG.
 *
 * Cholesky's cost can be predicted, but the number of CG's iterations cannot. So a cheap factor is simply made, and
 * otherwise CG gets as many iterations as Cholesky's next step would cost: first the ordering, then the factorisation.
 * That takes at most a few times as long as the better method would have. Only predictions and counts decide. */
#include "core/text.h"
#include "solve/method.h"

/* Seconds of ordering and of factorisation that are spent without trying CG. */
#define CHEAP_ORDERING 0.05
#define CHEAP_FACTOR 0.05

typedef struct automatic {
    corrie_arena arena;
    const corrie_linear_system *system;
    corrie_linear_system cg_system; /* with the limit of a trial */
    void *cg, *cholesky;            /* the methods' states; with both, the second is ordered but not factored */
    bool taking;                    /* the next refresh is to factor it */
    double trial_seconds;           /* that CG may take; 0 if it has no rival */
    char reason[200];
} automatic;

static const corrie_linear_method *method_in_use(const automatic *self, void **state) {
    *state = self->cg ? self->cg : self->cholesky;
    return self->cg ? &corrie_method_cg : &corrie_method_cholesky;
}

static double ordering_seconds(const corrie_matrix_facts *facts) {
    return 1e-3 + 2e-7 * (double)facts->rows + 5e-9 * (double)facts->nonzeros;
}

static void drop_cg(automatic *self) {
    corrie_method_cg.destroy(self->cg);
    self->cg = NULL;
}

/* Leaves CG without a rival. */
static void drop_cholesky(automatic *self) {
    corrie_method_cost cost;
    corrie_method_cholesky.predict(self->cholesky, &cost);
    corrie_method_cholesky.destroy(self->cholesky);
    self->cholesky = NULL;
    self->trial_seconds = 0;
    corrie_format(self->reason, sizeof self->reason, "a Cholesky factor would need about %.3g MB, which is not free",
                  (double)cost.bytes / 1e6);
}

/* Orders the matrix, and with that prediction takes Cholesky, rules it out, or gives CG a longer trial. */
static corrie_status weigh_cholesky(automatic *self, bool *taken) {
    *taken = false;
    const corrie_status status = corrie_method_cholesky.create(self->system, &self->cholesky);
    if (status != CORRIE_OK) {
        corrie_method_cholesky.destroy(self->cholesky);
        self->cholesky = NULL;
        return status;
    }
    corrie_method_cost cost;
    corrie_method_cholesky.predict(self->cholesky, &cost);
    const double seconds = cost.refresh_seconds + cost.solve_seconds;
    if (!corrie_memory_fits(self->system->context, cost.bytes)) {
        drop_cholesky(self);
    } else if (seconds > CHEAP_FACTOR && seconds > 2 * self->trial_seconds) {
        self->trial_seconds = seconds;
        corrie_format(self->reason, sizeof self->reason,
                      "it costs less than the %.2g s predicted for a Cholesky factor", seconds);
    } else {
        *taken = true;
        corrie_format(self->reason, sizeof self->reason, "%sthe factor is predicted to take only %.2g s and %.3g MB",
                      self->trial_seconds > 0 ? "CG converged slowly, and " : "", seconds, (double)cost.bytes / 1e6);
    }
    return CORRIE_OK;
}

/* Whether an option or the kind of matrix leaves only CG. */
static bool must_iterate(automatic *self, const corrie_matrix_facts *facts, const char *option) {
    if (option)
        corrie_format(self->reason, sizeof self->reason, "`%s` is for cg", option);
    else if (!facts->has_entries)
        corrie_format(self->reason, sizeof self->reason, "the matrix is known only by its products");
    else if (facts->streamed || facts->half)
        corrie_format(self->reason, sizeof self->reason, "the matrix %s",
                      facts->streamed ? "does not fit in the GPU's memory" : "is in half storage, to save memory");
    return self->reason[0] != '\0';
}

static corrie_status create(const corrie_linear_system *system, void **state) {
    const corrie_matrix_facts *facts = corrie_matrix_facts_of(system->matrix);
    corrie_arena arena = {.context = system->context};
    automatic *self = *state = corrie_host_alloc(&arena, 1, sizeof *self);
    if (!self)
        return arena.status;
    *self = (automatic){.arena = arena, .system = system, .cg_system = *system};
    corrie_method_set allowed;
    const char *option;
    CORRIE_TRY(corrie_allowed_methods(system, &allowed, &option));
    if (!corrie_method_is_in(CORRIE_SOLVE_CG, allowed)) {
        if (!corrie_method_is_in(CORRIE_SOLVE_CHOLESKY, allowed))
            return CORRIE_FAIL(system->context, CORRIE_UNSUPPORTED, "name a method");
        corrie_format(self->reason, sizeof self->reason, "`%s` is for cholesky", option);
        return corrie_method_cholesky.create(system, &self->cholesky);
    }
    CORRIE_TRY(corrie_method_cg.create(&self->cg_system, &self->cg));
    if (must_iterate(self, facts, option))
        return CORRIE_OK;
    if (ordering_seconds(facts) <= CHEAP_ORDERING)
        return weigh_cholesky(self, &self->taking);
    self->trial_seconds = ordering_seconds(facts);
    corrie_format(self->reason, sizeof self->reason, "it costs less than the %.2g s predicted for Cholesky's ordering",
                  self->trial_seconds);
    return CORRIE_OK;
}

static void destroy(void *state) {
    automatic *self = state;
    if (!self)
        return;
    corrie_method_cg.destroy(self->cg);
    corrie_method_cholesky.destroy(self->cholesky);
    corrie_arena_release(&self->arena);
}

static void predict(const void *state, corrie_method_cost *cost) {
    void *inner;
    const corrie_linear_method *method = method_in_use(state, &inner);
    method->predict(inner, cost);
}

/* The plan may need more memory than was predicted, and then CG stays. */
static corrie_status take_cholesky(automatic *self) {
    const corrie_status status = corrie_method_cholesky.refresh(self->cholesky);
    if (status == CORRIE_OUT_OF_MEMORY) {
        drop_cholesky(self);
        return CORRIE_OK;
    }
    drop_cg(self);
    return status;
}

static corrie_status refresh(void *state) {
    automatic *self = state;
    if (self->taking) {
        self->taking = false;
        const corrie_status status = take_cholesky(self);
        if (!self->cg)
            return status;
    }
    void *inner;
    const corrie_linear_method *method = method_in_use(self, &inner);
    return method->refresh(inner);
}

/* Runs CG, and says whether it failed only for want of more than its trial. */
static corrie_status try_cg(automatic *self, int64_t count, const void *b, void *x, corrie_solver_report *report,
                            bool *lost) {
    corrie_method_cost cost;
    corrie_method_cg.predict(self->cg, &cost);
    const int64_t asked = self->system->options.max_iterations;
    const int64_t trial = (int64_t)(self->trial_seconds / cost.solve_seconds / (double)count);
    const bool on_trial = self->trial_seconds > 0 && (asked == CORRIE_AUTO || trial < asked);
    self->cg_system.options.max_iterations = on_trial ? trial : asked;
    const corrie_status status = corrie_method_cg.solve(self->cg, count, b, x, report);
    *lost = status == CORRIE_STALLED ? self->trial_seconds > 0 : on_trial && status == CORRIE_ITERATION_LIMIT;
    return status;
}

static corrie_status solve(void *state, int64_t count, const void *b, void *x, corrie_solver_report *report) {
    automatic *self = state;
    while (self->cg) {
        bool lost, taken = self->cholesky != NULL;
        const corrie_status status = try_cg(self, count, b, x, report, &lost);
        if (!lost)
            return status;
        if (taken)
            corrie_format(self->reason, sizeof self->reason,
                          "CG did not converge within the %.2g s predicted for the factor", self->trial_seconds);
        else
            CORRIE_TRY(weigh_cholesky(self, &taken));
        if (taken)
            CORRIE_TRY(take_cholesky(self));
        corrie_forget_residuals(report); /* only now: if the factor fails, x is still CG's */
    }
    return corrie_method_cholesky.solve(self->cholesky, count, b, x, report);
}

static void describe(const void *state, corrie_solver_report *report) {
    const automatic *self = state;
    void *inner;
    const corrie_linear_method *method = method_in_use(self, &inner);
    method->describe(inner, report);
    if (!self->system->options.single_factor || report->single_factor)
        report->method_reason = self->reason;
}

static struct corrie_cholesky *factor_of(void *state) {
    const automatic *self = state;
    return self->cg ? NULL : corrie_method_cholesky.cholesky(self->cholesky);
}

const corrie_linear_method corrie_method_auto = {.create = create,
                                                 .predict = predict,
                                                 .refresh = refresh,
                                                 .solve = solve,
                                                 .describe = describe,
                                                 .destroy = destroy,
                                                 .cholesky = factor_of};
