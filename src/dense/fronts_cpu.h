/* What the CPU's factorisation and solves share. */
#ifndef CORRIE_DENSE_FRONTS_CPU_H
#define CORRIE_DENSE_FRONTS_CPU_H

#include <sched.h>

#include "dense/fronts.h"

/* One turn of a wait. After a short spin it yields, in case the thread that is waited for has no core. */
static inline void corrie_pause(int *turns) {
    if (*turns >= 200) {
        sched_yield();
        return;
    }
    ++*turns;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

/* As many of the context's threads as have `grain` of the work each. */
static inline int corrie_threads_for(const corrie_context *context, double work, double grain) {
    return (int)fmax(1, fmin(context->threads, work / grain));
}

/* The team in which `workers` threads work. OpenMP ends the threads that a smaller team leaves out, and starting them
 * again takes longer than a small solve, so the others come too, and do nothing. */
static inline int corrie_team_of(const corrie_context *context, int workers) {
    return workers > 1 ? context->threads : 1;
}

void corrie_forest_solve_cpu(corrie_context *context, const corrie_forest *forest, int count, const void *b, void *x,
                             void *work);

#endif
