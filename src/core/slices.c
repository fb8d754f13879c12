#include "core/slices.h"

#include <math.h>

#include "core/array.h"

enum {
    MOST_BINS = 1 << 16
};

static void accumulate(int64_t *starts, int ranks) {
    for (int rank = 0; rank < ranks; rank++)
        starts[rank + 1] += starts[rank];
}

corrie_status corrie_slices_find(corrie_group *group, corrie_arena *arena, int64_t count, int64_t **starts) {
    *starts = corrie_host_zeros(arena, group->ranks + 1, sizeof **starts);
    CORRIE_TRY(arena->status);
    (*starts)[group->rank + 1] = count;
    CORRIE_TRY(corrie_group_add_on_host(group, *starts + 1, group->ranks, CORRIE_INT64));
    accumulate(*starts, group->ranks);
    return CORRIE_OK;
}

int corrie_slices_owner(const int64_t *starts, int ranks, int64_t element) {
    int rank = 0;
    for (int count = ranks; count > 1; count -= count / 2)
        rank += starts[rank + count / 2] <= element ? count / 2 : 0;
    return rank;
}

static void cut_bins(const int64_t *weights, int64_t bins, int shift, int64_t limit, int ranks, int64_t *starts) {
    double total = 0, passed = 0;
    for (int64_t bin = 0; bin < bins; bin++)
        total += (double)weights[bin];
    int64_t bin = 0;
    for (int rank = 0; rank < ranks; rank++) {
        for (; bin < bins && passed + (double)weights[bin] / 2 < total * rank / ranks; bin++)
            passed += (double)weights[bin];
        starts[rank] = corrie_min(bin << shift, limit);
    }
    starts[ranks] = limit;
}

corrie_status corrie_slices_balance(corrie_group *group, corrie_arena *arena, const int32_t *keys, int64_t count,
                                    int64_t limit, int key_weight, int64_t **starts) {
    int shift = 0;
    while (limit >> shift >= MOST_BINS)
        shift++;
    const int64_t width = INT64_C(1) << shift, bins = corrie_ceil_div(limit, width);
    *starts = corrie_host_alloc(arena, group->ranks + 1, sizeof **starts);
    int64_t *weights = corrie_host_zeros(arena, bins, sizeof *weights);
    CORRIE_TRY(arena->status);
    for (int64_t k = 0; k < count; k++)
        weights[keys[k] >> shift]++;
    CORRIE_TRY(corrie_group_add_on_host(group, weights, bins, CORRIE_INT64));
    for (int64_t bin = 0; bin < bins; bin++)
        weights[bin] += key_weight * corrie_min(width, limit - bin * width);
    cut_bins(weights, bins, shift, limit, group->ranks, *starts);
    corrie_free(arena, weights);
    return CORRIE_OK;
}

/* The part of `own` that lies in a range {first, count}. Gives its bytes. */
static int64_t overlap(corrie_slice own, const int64_t *range, size_t size, void **elements) {
    const int64_t first = corrie_max(own.first, range[0]), end = corrie_min(own.first + own.count, range[0] + range[1]);
    *elements = end > first ? (char *)own.elements + (size_t)(first - own.first) * size : NULL;
    return corrie_max(end - first, 0) * (int64_t)size;
}

static corrie_status move(corrie_group *group, corrie_arena *scratch, corrie_slice held, corrie_slice wanted,
                          size_t size) {
    int64_t(*ranges)[2][2] = corrie_host_zeros(scratch, group->ranks, sizeof *ranges);
    corrie_swap *swaps = corrie_host_alloc(scratch, group->ranks, sizeof *swaps);
    CORRIE_TRY(scratch->status);
    for (int k = 0; k < 2; k++) {
        ranges[group->rank][k][0] = k ? wanted.first : held.first;
        ranges[group->rank][k][1] = k ? wanted.count : held.count;
    }
    CORRIE_TRY(corrie_group_add_on_host(group, ranges, 4 * (int64_t)group->ranks, CORRIE_INT64));
    int count = 0;
    for (int peer = 0; peer < group->ranks; peer++) {
        void *sent, *received;
        const int64_t sent_bytes = overlap(held, ranges[peer][1], size, &sent);
        const int64_t received_bytes = overlap(wanted, ranges[peer][0], size, &received);
        if (sent_bytes + received_bytes > 0)
            swaps[count++] = (corrie_swap){peer, sent, sent_bytes, received, .received_bytes = received_bytes};
    }
    return corrie_group_swap(group, swaps, count);
}

corrie_status corrie_slices_move(corrie_group *group, corrie_slice held, corrie_slice wanted, size_t size) {
    corrie_arena scratch = {.context = group->context};
    const corrie_status status = move(group, &scratch, held, wanted, size);
    corrie_arena_release(&scratch);
    return status;
}

corrie_status corrie_slices_announce(corrie_group *group, corrie_arena *arena, const int64_t *sent_starts,
                                     int64_t **received_starts) {
    *received_starts = corrie_host_zeros(arena, group->ranks + 1, sizeof **received_starts);
    int64_t *counts = corrie_host_alloc(arena, group->ranks, sizeof *counts);
    int64_t *one_each = corrie_host_alloc(arena, group->ranks + 1, sizeof *one_each);
    CORRIE_TRY(arena->status);
    one_each[0] = 0;
    for (int peer = 0; peer < group->ranks; peer++) {
        counts[peer] = sent_starts[peer + 1] - sent_starts[peer];
        one_each[peer + 1] = peer + 1;
    }
    CORRIE_TRY(corrie_slices_deal(group, one_each, counts, one_each, *received_starts + 1, sizeof *counts));
    accumulate(*received_starts, group->ranks);
    return CORRIE_OK;
}

corrie_status corrie_slices_deal(corrie_group *group, const int64_t *sent_starts, const void *sent,
                                 const int64_t *received_starts, void *received, size_t size) {
    corrie_arena scratch = {.context = group->context};
    corrie_swap *swaps = corrie_host_alloc(&scratch, group->ranks, sizeof *swaps);
    CORRIE_TRY(scratch.status);
    const int64_t bytes = (int64_t)size;
    int count = 0;
    for (int peer = 0; peer < group->ranks; peer++) {
        const int64_t *from = sent_starts + peer, *to = received_starts + peer;
        if (from[1] > from[0] || to[1] > to[0])
            swaps[count++] = (corrie_swap){peer, (const char *)sent + from[0] * bytes, (from[1] - from[0]) * bytes,
                                           (char *)received + to[0] * bytes, .received_bytes = (to[1] - to[0]) * bytes};
    }
    const corrie_status status = corrie_group_swap(group, swaps, count);
    corrie_arena_release(&scratch);
    return status;
}

/* An array's rows as a slice of doubles, which is the array itself if it can be. Gives the rows of all ranks. */
static corrie_status open_rows(corrie_group *group, corrie_arena *scratch, const corrie_array *array,
                               corrie_slice *slice, int64_t *total) {
    int64_t *starts = NULL;
    CORRIE_TRY(corrie_slices_find(group, scratch, array->rows, &starts));
    *total = starts[group->ranks];
    const bool is_plain = array->location == CORRIE_HOST && array->type == CORRIE_FLOAT64 && array->col_stride == 1 &&
                          array->row_stride == array->cols;
    *slice = (corrie_slice){starts[group->rank] * array->cols, array->rows * array->cols, array->data};
    if (!is_plain)
        slice->elements = corrie_host_alloc(scratch, slice->count, sizeof(double));
    return scratch->status;
}

static corrie_status move_rows(corrie_group *group, corrie_arena *scratch, const corrie_array *from,
                               const corrie_array *to) {
    double widths[2] = {-1, -0x1p62}; /* the greatest, and the least negated */
    const corrie_array *const arrays[] = {from, to};
    for (int k = 0; k < 2; k++)
        if (arrays[k]->rows > 0) {
            widths[0] = fmax(widths[0], (double)arrays[k]->cols);
            widths[1] = fmax(widths[1], -(double)arrays[k]->cols);
        }
    CORRIE_TRY(corrie_group_greatest(group, widths, 2));
    corrie_slice held, wanted;
    int64_t held_rows = 0, wanted_rows = 0;
    CORRIE_TRY(open_rows(group, scratch, from, &held, &held_rows));
    CORRIE_TRY(open_rows(group, scratch, to, &wanted, &wanted_rows));
    if (held_rows != wanted_rows || widths[0] > -widths[1])
        return CORRIE_FAIL(group->context, CORRIE_INVALID_ARGUMENT,
                           "rows must have one length, and be as many before as after: there are %lld and %lld",
                           (long long)held_rows, (long long)wanted_rows);
    const corrie_array sent = corrie_host_array(held.elements, CORRIE_FLOAT64, from->rows, from->cols);
    const corrie_array received = corrie_host_array(wanted.elements, CORRIE_FLOAT64, to->rows, to->cols);
    if (held.elements != from->data)
        CORRIE_TRY(corrie_array_copy(group->context, &sent, from));
    CORRIE_TRY(corrie_slices_move(group, held, wanted, sizeof(double)));
    return wanted.elements != to->data ? corrie_array_copy(group->context, to, &received) : CORRIE_OK;
}

static corrie_status check_and_move_rows(corrie_arena *scratch, const corrie_array *from, const corrie_array *to) {
    corrie_context *context = scratch->context;
    corrie_group *group = corrie_group_of(context);
    CORRIE_TRY(corrie_array_check(context, from, -1, -1, "from"));
    CORRIE_TRY(corrie_array_check_output(context, to, group ? -1 : from->rows,
                                         group || from->rows == 0 ? -1 : from->cols, "to"));
    if (group)
        return move_rows(group, scratch, from, to);
    return from->rows > 0 ? corrie_array_copy(context, to, from) : CORRIE_OK;
}

corrie_status corrie_move_rows(corrie_context *context, const corrie_array *from, const corrie_array *to) {
    CORRIE_TRY(corrie_context_check(context));
    const corrie_array none = corrie_host_array(NULL, CORRIE_FLOAT64, 0, 0);
    corrie_arena scratch = {.context = context};
    const int caller_device = corrie_enter(context);
    const corrie_status status = check_and_move_rows(&scratch, from ? from : &none, to ? to : &none);
    corrie_arena_release(&scratch);
    return corrie_group_conclude(corrie_group_of(context), corrie_leave(context, caller_device, status));
}
