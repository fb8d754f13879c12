/* A priority queue with constant-time operations, whose scores are kept to one part in 32. Of equal scores, the last to
 * come is the first to leave. */
#ifndef CORRIE_ORDERING_BUCKET_QUEUE_H
#define CORRIE_ORDERING_BUCKET_QUEUE_H

#include "core/base.h"

#include <string.h>

enum {
    CORRIE_BUCKETS = 64 * 32
};

typedef struct corrie_bucket_link {
    int32_t previous, next;
} corrie_bucket_link;

/* Each bucket is a ring of links. The first CORRIE_BUCKETS links are the buckets' own, and the items' follow. */
typedef struct corrie_bucket_queue {
    corrie_bucket_link *links;
    uint32_t used_words;
    uint64_t used[CORRIE_BUCKETS / 64]; /* a ring that is not marked here is not initialised */
} corrie_bucket_queue;

/* 0 <= score < 2^63. The bucket is the exponent and the first five bits of the fraction of score + 1. */
static inline void corrie_bucket_queue_add(corrie_bucket_queue *queue, int32_t item, float score) {
    const float shifted = score + 1;
    uint32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    const int32_t bucket = (int32_t)(bits >> 18) - 127 * 32, link = item + CORRIE_BUCKETS;
    const int32_t next = (queue->used[bucket >> 6] >> (bucket & 63)) & 1 ? queue->links[bucket].next : bucket;
    queue->used[bucket >> 6] |= 1ULL << (bucket & 63);
    queue->used_words |= 1U << (bucket >> 6);
    queue->links[link] = (corrie_bucket_link){bucket, next};
    queue->links[next].previous = queue->links[bucket].next = link;
}

static inline void corrie_bucket_queue_remove(corrie_bucket_queue *queue, int32_t item) {
    const corrie_bucket_link link = queue->links[item + CORRIE_BUCKETS];
    queue->links[link.previous].next = link.next;
    queue->links[link.next].previous = link.previous;
}

/* Removes and returns an item of least score, or -1 if there is none. */
static inline int32_t corrie_bucket_queue_pop(corrie_bucket_queue *queue) {
    while (queue->used_words) {
        const int word = __builtin_ctz(queue->used_words);
        const int32_t bucket = word * 64 + __builtin_ctzll(queue->used[word]), link = queue->links[bucket].next;
        if (link != bucket) {
            corrie_bucket_queue_remove(queue, link - CORRIE_BUCKETS);
            return link - CORRIE_BUCKETS;
        }
        queue->used[word] &= queue->used[word] - 1;
        if (!queue->used[word])
            queue->used_words &= queue->used_words - 1;
    }
    return -1;
}

#endif
