/* The Levenberg-Marquardt damping, steered by the gain ratio as in Nielsen, "Damping parameter in Marquardt's method"
 * (1999). It is relative to J's squared column norms, so the variables' units do not matter. */
#ifndef CORRIE_FIT_DAMPING_H
#define CORRIE_FIT_DAMPING_H

#include "fit/trial.h"

typedef struct corrie_damping {
    double value;
    double least;  /* rises when a factorisation fails, as it would again */
    double growth; /* the factor for the next rejection */
} corrie_damping;

corrie_damping corrie_damping_start(double rounding);

/* Returns whether the trial is to be accepted. */
bool corrie_damping_update(corrie_damping *damping, const corrie_trial *trial);

/* Whether it has grown so large that no step can change anything. */
bool corrie_damping_is_exhausted(const corrie_damping *damping);

#endif
