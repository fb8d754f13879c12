/* Non-linear conjugate gradients: p = -g + beta p, with Polak and Ribiere's beta = g'y / |last g|^2 (Nocedal and
 * Wright, "Numerical Optimization", section 5.2). It restarts from -g when beta is negative, when p would hardly
 * descend, and after 2n steps. The direction that is stored is p times the first step to try. */
#include "minimize/descent.h"

typedef struct conjugate_memory {
    double scale;              /* of the direction over p */
    double last_gg, last_fall; /* the latter to first order */
    int64_t steps;             /* since the last restart */
} conjugate_memory;

static corrie_status start(corrie_descent *descent, int *totals) {
    *totals = 0;
    descent->memory = corrie_host_zeros(&descent->arena, 1, sizeof(conjugate_memory));
    return descent->arena.status;
}

static corrie_status aim(corrie_descent *descent, bool afresh) {
    conjugate_memory *memory = descent->memory;
    const corrie_arrival *arrival = &descent->arrival;
    corrie_combination terms = corrie_steepest(descent);
    double beta = afresh ? 0 : arrival->yg / memory->last_gg;
    double slope = afresh ? 0 : beta * arrival->slope / memory->scale - arrival->gg;
    if (!(beta > 0 && slope < -0.01 * arrival->gg) || memory->steps >= 2 * descent->space->count) {
        beta = 0;
        slope = -arrival->gg;
        memory->steps = 0;
    }
    if (!afresh) {
        terms.gradient_share = memory->last_fall / slope;
        terms.keep = -terms.gradient_share * beta / memory->scale;
    }
    memory->scale = -terms.gradient_share;
    memory->last_gg = arrival->gg;
    return corrie_descent_aim(descent, &terms);
}

static corrie_status learn(corrie_descent *descent, double step) {
    conjugate_memory *memory = descent->memory;
    memory->last_fall = -step * descent->aim.slope;
    memory->steps++;
    return CORRIE_OK;
}

const corrie_minimize_method_steps corrie_polak_ribiere = {0.1, start, aim, NULL, learn, NULL};
