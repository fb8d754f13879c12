/* What a group of processes needs of a message-passing library. libcorrie_mpi fills the table; libcorrie links no MPI.
 * Failures of the network are that library's to handle. */
#ifndef CORRIE_CORE_TRANSPORT_H
#define CORRIE_CORE_TRANSPORT_H

#include "core/base.h"

CORRIE_BEGIN_C

enum {
    CORRIE_MEETING_SUMS = 14,
    CORRIE_MEETING_MAXIMA = 10
};

/* Every meeting has this one shape, so a rank that has failed can join whichever the others have come to. */
typedef struct corrie_meeting {
    double sums[CORRIE_MEETING_SUMS];
    double maxima[CORRIE_MEETING_MAXIMA];
} corrie_meeting;

/* One message each way between two ranks; either may be empty. Swaps of one pair match in the order started. */
typedef struct corrie_swap {
    int peer;
    const void *sent;
    int64_t sent_bytes;
    void *received;
    int64_t received_bytes;
    void *requests[2]; /* the transport's */
} corrie_swap;

typedef struct corrie_transport {
    int rank, ranks;
    void *state;

    /* Combines all ranks' records, with the same bits on each. With `answers_swaps` it meanwhile answers every swap
     * with an empty message. */
    void (*meet)(void *state, corrie_meeting *meeting, bool answers_swaps);

    /* Adds up all ranks' arrays in place. */
    void (*add)(void *state, void *values, int count, corrie_type type);

    void (*start_swap)(void *state, corrie_swap *swap);

    /* Waits, and returns whether all the expected bytes came. */
    bool (*finish_swap)(void *state, corrie_swap *swap);

    void (*destroy)(void *state);
} corrie_transport;

CORRIE_END_C

#endif
