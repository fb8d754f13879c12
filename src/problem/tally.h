/* The few sums that the host needs from the back end. Each launch leaves partial sums in a range of one buffer; one
 * download then brings them all, and the host adds them in a fixed order. */
#ifndef CORRIE_PROBLEM_TALLY_H
#define CORRIE_PROBLEM_TALLY_H

#include "core/group.h"

CORRIE_BEGIN_C

enum {
    CORRIE_TALLY_PIECES = 1024 /* the most pieces that one launch may cut its work into */
};

/* With r the residuals, J their Jacobian, d a step, x the variables and D the squared column norms of J. */
typedef enum corrie_sum {
    CORRIE_SUM_COST,            /* r'r / 2 at the values */
    CORRIE_SUM_TRIAL_COST,      /* and at the trial values */
    CORRIE_SUM_SLOPE,           /* r'J d */
    CORRIE_SUM_CURVATURE,       /* |J d|^2 */
    CORRIE_SUM_MAGNITUDE,       /* x'D x */
    CORRIE_SUM_STEP_SQUARE,     /* d'D d */
    CORRIE_SUM_GRADIENT_SQUARE, /* g'inverse(D) g, with g = J'r */
    CORRIE_SUM_COUNT
} corrie_sum;

typedef struct corrie_tally {
    corrie_context *context;
    double *partials, *downloaded;
    uint8_t *sum_of; /* each partial's corrie_sum */
    int used;
    corrie_group *group; /* while it is set, the totals are those of all ranks */
} corrie_tally;

/* `launches` is the most that are queued between two reads, each with up to two sums. */
corrie_status corrie_tally_create(corrie_arena *arena, int launches, corrie_tally *tally);

/* How many pieces to cut `items` into, if a piece should have at least `items_per_piece`. */
int corrie_tally_pieces(int64_t items, int64_t items_per_piece);

/* Back-end room for pieces x width partial sums, by piece; a piece's k-th goes to the sum `first` + k. NULL for
 * CORRIE_SUM_COUNT. */
double *corrie_tally_take(corrie_tally *tally, corrie_sum first, int width, int pieces);

/* Drops the sums since `used` was `mark`, unless this rank is the one that counts what all ranks hold. */
static inline void corrie_tally_count_once(corrie_tally *tally, int mark) {
    if (!corrie_group_leads(tally->group))
        tally->used = mark;
}

/* Waits, gives the totals since the last read, and starts afresh. */
corrie_status corrie_tally_read(corrie_tally *tally, double sums[CORRIE_SUM_COUNT]);

CORRIE_END_C

#endif
