/* The arguments of one residual table's evaluation. The host includes this file, and it heads the kernels' source. */
#ifndef CORRIE_PROBLEM_EVALUATION_JIT_CUH
#define CORRIE_PROBLEM_EVALUATION_JIT_CUH

typedef struct corrie_evaluated_slot {
    const void *values;
    const unsigned char *fixed; /* may be NULL */
    const int *index;
    const int *position; /* may be NULL */
    void *jacobian;      /* NULL if the slot is not active */
} corrie_evaluated_slot;

typedef struct corrie_evaluation {
    int rows;
    const int *given_row; /* may be NULL */
    const void *data;
    void *residuals;
    double *costs;                 /* one for each piece of the work */
    unsigned long long *first_bad; /* NULL, or lowered to twice a bad given row, plus 1 if only a derivative is bad */
    corrie_evaluated_slot slots[16];
} corrie_evaluation;

#endif
