/* Random numbers for the generators. Each item (a camera, a point, an edge) has a stream of its own, so that items can
 * be made in any order and on any thread. The mixing function is SplitMix64's. */
#ifndef CORRIE_IO_RANDOM_H
#define CORRIE_IO_RANDOM_H

#include <math.h>
#include <stdint.h>

typedef struct corrie_stream {
    uint64_t state;
} corrie_stream;

static inline uint64_t corrie_draw_bits(corrie_stream *stream) {
    uint64_t bits = stream->state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

/* The stream of one item of a kind below 16. */
static inline corrie_stream corrie_stream_of(uint64_t seed, int kind, int64_t item) {
    corrie_stream stream = {seed};
    stream.state = corrie_draw_bits(&stream) ^ ((uint64_t)item << 4 | (uint64_t)kind);
    stream.state = corrie_draw_bits(&stream);
    return stream;
}

/* Uniform between low and high. With 0 and 1, it is neither. */
static inline double corrie_draw_uniform(corrie_stream *stream, double low, double high) {
    return low + (high - low) * (((double)(int64_t)(corrie_draw_bits(stream) >> 12) + 0.5) * 0x1p-52);
}

static inline int64_t corrie_draw_below(corrie_stream *stream, int64_t limit) {
    return (int64_t)((unsigned __int128)corrie_draw_bits(stream) * (uint64_t)limit >> 64);
}

/* Box and Muller's transform. */
static inline double corrie_draw_normal(corrie_stream *stream, double deviation) {
    const double radius = sqrt(-2 * log(corrie_draw_uniform(stream, 0, 1)));
    return deviation * radius * cos(corrie_draw_uniform(stream, 0, M_PI));
}

/* Student's t with four degrees of freedom, by Bailey's polar method. */
static inline double corrie_draw_student(corrie_stream *stream) {
    for (;;) {
        const double u = corrie_draw_uniform(stream, -1, 1);
        const double v = corrie_draw_uniform(stream, -1, 1);
        const double square = u * u + v * v;
        if (square < 1)
            return u * sqrt(4 * (1 / sqrt(square) - 1) / square);
    }
}

#endif
