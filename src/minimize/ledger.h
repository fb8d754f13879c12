/* The totals that the host needs from the back end. Each pass leaves partial results, and books a place on the host for
 * their totals. One more kernel then adds up all that is booked, in a fixed order, and one download brings it. */
#ifndef CORRIE_MINIMIZE_LEDGER_H
#define CORRIE_MINIMIZE_LEDGER_H

#include "core/memory.h"

CORRIE_BEGIN_C

enum {
    CORRIE_LEDGER_ENTRIES = 4 /* between two reads */
};

/* Piece p of total k is partials[k * pieces + p]. The first `maxima` totals are the largest pieces, and the rest sums.
 */
typedef struct corrie_ledger_entry {
    double *totals; /* on the host */
    int width, maxima, pieces;
    bool single;
    const void *partials;
} corrie_ledger_entry;

typedef struct corrie_ledger {
    corrie_context *context;
    double *partials, *totals, *downloaded;
    int64_t used;
    int count, width;
    corrie_ledger_entry entries[CORRIE_LEDGER_ENTRIES];
} corrie_ledger;

/* With room for so many partial results, and so many totals, between two reads. */
corrie_status corrie_ledger_init(corrie_arena *arena, int64_t partials, int64_t totals, corrie_ledger *ledger);

/* Books partial results that lie elsewhere. */
void corrie_ledger_book(corrie_ledger *ledger, corrie_ledger_entry entry);

/* Books them, and returns back-end room for them. */
double *corrie_ledger_take(corrie_ledger *ledger, double *totals, int width, int maxima, int pieces);

/* Forgets what is booked. */
void corrie_ledger_clear(corrie_ledger *ledger);

/* Waits, writes the totals, and starts afresh. */
corrie_status corrie_ledger_read(corrie_ledger *ledger);

typedef struct corrie_ledger_steps {
    void (*add_up)(const corrie_ledger *ledger); /* into `totals`, entry after entry */
} corrie_ledger_steps;

extern const corrie_ledger_steps corrie_ledger_cpu, corrie_ledger_cuda;

CORRIE_END_C

#endif
