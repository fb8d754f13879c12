#include "dense/reduce.h"

/* The space is the context's own, and no object's, so it is left out of the memory in use. */
typedef struct kept_space {
    corrie_arena arena;
    corrie_sum_space *space;
    int64_t counted_bytes;
} kept_space;

static const char space_key;

static void release_space(void *state) {
    kept_space *kept = state;
    kept->arena.context->memory_in_use += kept->counted_bytes;
    corrie_arena_release(&kept->arena);
}

static corrie_status attach_space(corrie_context *context, corrie_sum_space **space) {
    const int64_t before = context->memory_in_use;
    corrie_arena arena = {.context = context};
    kept_space *kept = corrie_host_alloc(&arena, 1, sizeof *kept);
    *space = corrie_backend_zeros(&arena, 1, sizeof **space);
    const corrie_status status = arena.status;
    if (status != CORRIE_OK) {
        corrie_arena_release(&arena);
        return status;
    }
    *kept = (kept_space){.arena = arena, .space = *space, .counted_bytes = context->memory_in_use - before};
    context->memory_in_use = before;
    return corrie_attach(context, &space_key, kept, release_space);
}

corrie_status corrie_vectors_init(corrie_context *context, int64_t count, corrie_precision precision,
                                  corrie_vectors *vectors) {
    *vectors = (corrie_vectors){.context = context, .count = count, .single = precision == CORRIE_SINGLE};
    if (!corrie_on_gpu(context))
        return CORRIE_OK;
    const kept_space *kept = corrie_attached(context, &space_key);
    if (!kept)
        return attach_space(context, &vectors->space);
    vectors->space = kept->space;
    return CORRIE_OK;
}

void corrie_vector_dot(const corrie_vectors *vectors, const void *x, const void *y, double *dot, const int32_t *stop) {
    CORRIE_STEPS(vectors->context, corrie_vector)->dot(vectors, x, y, dot, stop);
}

void corrie_vector_norm(const corrie_vectors *vectors, const void *x, double *norm) {
    CORRIE_STEPS(vectors->context, corrie_vector)->squares(vectors, x, true, norm);
}

void corrie_vector_squares(const corrie_vectors *vectors, const void *x, double *sums) {
    CORRIE_STEPS(vectors->context, corrie_vector)->squares(vectors, x, false, sums);
}

void corrie_vector_combine(const corrie_vectors *vectors, double alpha, const void *x, double beta, void *y) {
    CORRIE_STEPS(vectors->context, corrie_vector)->combine(vectors, alpha, x, beta, y);
}
