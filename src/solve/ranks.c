#include "solve/ranks.h"

#include "core/group.h"

static const corrie_method_set ON_RANKS = 1U << CORRIE_SOLVE_CG | 1U << CORRIE_SOLVE_BICGSTAB |
                                          1U << CORRIE_SOLVE_GMRES | 1U << CORRIE_SOLVE_LSQR | 1U << CORRIE_SOLVE_LSMR |
                                          1U << CORRIE_SOLVE_CHOLESKY;

/* The wish travels with the next sum, so that it costs no message of its own. */
static int tell_progress(void *data, const corrie_solver_iteration *iteration, void *stream) {
    const corrie_solver_ranks *ranks = data;
    if (ranks->progress && !ranks->group->wants_to_cancel)
        ranks->group->wants_to_cancel = ranks->progress(ranks->progress_data, iteration, stream) != 0;
    return ranks->group->is_cancelled;
}

/* Ranks are for large problems, so they iterate unless an option asks for a factor. */
static corrie_status choose_method(corrie_linear_system *system, corrie_method_set allowed, const char **reason) {
    static const corrie_solver_method preferred[] = {CORRIE_SOLVE_CG, CORRIE_SOLVE_BICGSTAB, CORRIE_SOLVE_GMRES,
                                                     CORRIE_SOLVE_LSMR, CORRIE_SOLVE_CHOLESKY};
    corrie_group *group = corrie_matrix_facts_of(system->matrix)->group;
    *reason = "on several ranks, it is the first method that the options and the shape allow";
    if (corrie_method_is_in(CORRIE_SOLVE_CG, allowed)) {
        const corrie_status symmetry = corrie_group_conclude(group, corrie_matrix_check_symmetric(system->matrix));
        if (symmetry != CORRIE_OK && symmetry != CORRIE_INVALID_DATA)
            return symmetry;
        allowed &= symmetry == CORRIE_OK ? allowed : ~(1U << CORRIE_SOLVE_CG);
        *reason = symmetry == CORRIE_OK ? "on several ranks, it is the method for a symmetric matrix"
                                        : "on several ranks, it is the method for an unsymmetric matrix";
    }
    const corrie_solver_method *method = preferred;
    while (method + 1 < preferred + CORRIE_COUNT_OF(preferred) && !corrie_method_is_in(*method, allowed))
        method++;
    system->options.method = *method;
    return CORRIE_OK;
}

corrie_status corrie_solver_ranks_begin(corrie_linear_system *system, corrie_method_set allowed,
                                        corrie_solver_ranks *ranks) {
    corrie_solver_options *options = &system->options;
    *ranks = (corrie_solver_ranks){corrie_matrix_facts_of(system->matrix)->group, NULL, options->progress,
                                   options->progress_data};
    options->progress = tell_progress;
    options->progress_data = ranks;
    if (options->triangle != CORRIE_TRIANGLE_NONE)
        return CORRIE_FAIL(system->context, CORRIE_UNSUPPORTED, "`triangle` is not for several ranks");
    if (!(allowed & ON_RANKS))
        return CORRIE_FAIL(system->context, CORRIE_UNSUPPORTED,
                           "on several ranks the methods are cg, bicgstab, gmres, lsqr, lsmr and cholesky");
    CORRIE_TRY(corrie_group_check_same(ranks->group, allowed << 1 | (options->precondition != NULL), "their options"));
    CORRIE_TRY(corrie_group_check_options(ranks->group, corrie_solver_option_table(), options));
    return options->method == CORRIE_SOLVE_AUTO ? choose_method(system, allowed, &ranks->reason) : CORRIE_OK;
}
