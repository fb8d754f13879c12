/* The choice between an iterative method and a direct one that suit the same kind of matrix. */
#ifndef CORRIE_SOLVE_CONTEST_H
#define CORRIE_SOLVE_CONTEST_H

#include "solve/method.h"

typedef struct corrie_rivals {
    corrie_solver_method iterative, direct;
    const char *iterative_name, *direct_name; /* as a sentence has them */
    double cheap_ordering, cheap_factor;      /* seconds that are spent on each without trying to iterate */
} corrie_rivals;

/* At least one of the rivals is in `allowed`. If the other is not, `deciding` names the option that ruled it out. Even
 * on failure *state is NULL or can be destroyed. */
corrie_status corrie_contest_create(const corrie_linear_system *system, const corrie_rivals *rivals,
                                    corrie_method_set allowed, const char *deciding, void **state);

/* Whether the last solve stalled only because heavy rows hid the rest, which says nothing of the matrix's kind. */
bool corrie_contest_missed_rows(const void *state);

/* For that state. It has neither `create` nor `predict`. */
extern const corrie_linear_method corrie_method_contest;

#endif
