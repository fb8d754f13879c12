/* A set of indices that gives them back in rising order, without sorting: a bitmap under two levels of summaries. */
#ifndef CORRIE_ORDERING_INDEX_SET_H
#define CORRIE_ORDERING_INDEX_SET_H

#include "core/base.h"

typedef struct corrie_index_set {
    uint64_t *bits, *middle, *top;
    int32_t top_words;
} corrie_index_set;

/* The words that a set of indices below `bound` needs: whole cache lines, so that threads' sets may adjoin. */
static inline int64_t corrie_index_set_words(int32_t bound) {
    return corrie_round_up((bound >> 6) + (bound >> 12) + (bound >> 18) + 3, 16);
}

/* `words` are all zero. */
static inline corrie_index_set corrie_index_set_in(uint64_t *words, int32_t bound) {
    uint64_t *middle = words + (bound >> 6) + 1;
    return (corrie_index_set){words, middle, middle + (bound >> 12) + 1, (bound >> 18) + 1};
}

static inline void corrie_index_set_add(const corrie_index_set *set, int32_t index) {
    set->bits[index >> 6] |= 1ULL << (index & 63);
    set->middle[index >> 12] |= 1ULL << ((index >> 6) & 63);
    set->top[index >> 18] |= 1ULL << ((index >> 12) & 63);
}

/* Empties the set into `out`, and returns how many it held. */
static inline int32_t corrie_index_set_drain(const corrie_index_set *set, int32_t *out) {
    int32_t count = 0;
    for (int32_t t = 0; t < set->top_words; t++) {
        for (uint64_t top = set->top[t]; top; top &= top - 1) {
            const int32_t m = t * 64 + __builtin_ctzll(top);
            for (uint64_t middle = set->middle[m]; middle; middle &= middle - 1) {
                const int32_t b = m * 64 + __builtin_ctzll(middle);
                for (uint64_t bits = set->bits[b]; bits; bits &= bits - 1)
                    out[count++] = b * 64 + __builtin_ctzll(bits);
                set->bits[b] = 0;
            }
            set->middle[m] = 0;
        }
        set->top[t] = 0;
    }
    return count;
}

#endif
