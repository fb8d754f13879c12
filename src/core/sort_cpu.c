/* A least-significant-digit radix sort and a prefix sum, each over one run of the input per thread. */
#include <string.h>

#include "core/sort.h"

enum {
    MAX_DIGIT_BITS = 11, /* the counters and their write positions stay in the first-level cache */
    ITEMS_PER_RUN = 1 << 14
};

typedef struct radix_pass {
    corrie_sort sort; /* from this pass's input to its output */
    int shift, digits, runs, team;
    int32_t *next; /* runs x digits: counts, then places */
} radix_pass;

static int run_count(const corrie_context *context, int64_t count) {
    return (int)corrie_min(context->threads, corrie_ceil_div(count, ITEMS_PER_RUN));
}

/* One or all: OpenMP ends the threads that a smaller team leaves out, and would have to start them again. */
static int team_for(const corrie_context *context, int runs) {
    return runs > 1 ? context->threads : 1;
}

static inline uint64_t integer_at(const void *integers, bool wide, int64_t k) {
    return wide ? ((const uint64_t *)integers)[k] : ((const uint32_t *)integers)[k];
}

static inline void set_integer(void *integers, bool wide, int64_t k, uint64_t value) {
    if (wide)
        ((uint64_t *)integers)[k] = value;
    else
        ((uint32_t *)integers)[k] = (uint32_t)value;
}

static void count_digits(radix_pass pass, int run) {
    const corrie_sort sort = pass.sort;
    int32_t *counts = pass.next + (int64_t)run * pass.digits;
    memset(counts, 0, (size_t)pass.digits * sizeof *counts);
    for (int64_t k = sort.count * run / pass.runs, end = sort.count * (run + 1) / pass.runs; k < end; k++)
        counts[(integer_at(sort.keys, sort.key_type == CORRIE_INT64, k) >> pass.shift) & (pass.digits - 1)]++;
}

static void move_pairs(radix_pass pass, int run) {
    const corrie_sort sort = pass.sort;
    const bool wide = sort.key_type == CORRIE_INT64;
    int32_t *next = pass.next + (int64_t)run * pass.digits;
    for (int64_t k = sort.count * run / pass.runs, end = sort.count * (run + 1) / pass.runs; k < end; k++) {
        const uint64_t key = integer_at(sort.keys, wide, k);
        const int32_t place = next[(key >> pass.shift) & (pass.digits - 1)]++;
        set_integer(sort.sorted_keys, wide, place, key);
        sort.sorted_values[place] = sort.values ? sort.values[k] : (int32_t)k;
    }
}

static void sort_by_digit(const radix_pass *pass) {
#pragma omp parallel for num_threads(pass->team)
    for (int run = 0; run < pass->runs; run++)
        count_digits(*pass, run);
    int32_t place = 0;
    for (int digit = 0; digit < pass->digits; digit++)
        for (int run = 0; run < pass->runs; run++) {
            int32_t *counter = &pass->next[(int64_t)run * pass->digits + digit];
            place += *counter;
            *counter = place - *counter;
        }
#pragma omp parallel for num_threads(pass->team)
    for (int run = 0; run < pass->runs; run++)
        move_pairs(*pass, run);
}

static corrie_status sort_pairs(corrie_arena *scratch, const corrie_sort *sort) {
    const int passes = (int)corrie_ceil_div(corrie_max(sort->key_bits, 1), MAX_DIGIT_BITS);
    const int digit_bits = (int)corrie_ceil_div(sort->key_bits, passes);
    radix_pass pass = {.sort = *sort, .digits = 1 << digit_bits, .runs = run_count(scratch->context, sort->count)};
    pass.team = team_for(scratch->context, pass.runs);
    pass.next = corrie_host_alloc(scratch, (int64_t)pass.runs * pass.digits, sizeof *pass.next);
    const int64_t spare_count = passes > 1 ? sort->count : 0;
    void *spare_keys = corrie_backend_alloc(scratch, spare_count, corrie_type_size(sort->key_type));
    int32_t *spare_values = corrie_backend_alloc(scratch, spare_count, sizeof *spare_values);
    CORRIE_TRY(scratch->status);

    for (int left = passes; left > 0; left--) { /* the outputs alternate, and end with the caller's */
        pass.sort.sorted_keys = left % 2 ? sort->sorted_keys : spare_keys;
        pass.sort.sorted_values = left % 2 ? sort->sorted_values : spare_values;
        sort_by_digit(&pass);
        pass.sort.keys = pass.sort.sorted_keys;
        pass.sort.values = pass.sort.sorted_values;
        pass.shift += digit_bits;
    }
    return CORRIE_OK;
}

static corrie_status exclusive_scan(corrie_arena *scratch, corrie_type type, void *values, int64_t count) {
    const bool wide = type == CORRIE_INT64;
    const int runs = run_count(scratch->context, count);
    uint64_t *before = corrie_host_zeros(scratch, runs, sizeof *before);
    CORRIE_TRY(scratch->status);
#pragma omp parallel for num_threads(team_for(scratch->context, runs))
    for (int run = 1; run < runs; run++) {
        uint64_t sum = 0;
        for (int64_t k = count * (run - 1) / runs, end = count * run / runs; k < end; k++)
            sum += integer_at(values, wide, k);
        before[run] = sum;
    }
    for (int run = 1; run < runs; run++)
        before[run] += before[run - 1];
#pragma omp parallel for num_threads(team_for(scratch->context, runs))
    for (int run = 0; run < runs; run++) {
        uint64_t sum = before[run];
        for (int64_t k = count * run / runs, end = count * (run + 1) / runs; k < end; k++) {
            const uint64_t value = integer_at(values, wide, k);
            set_integer(values, wide, k, sum);
            sum += value;
        }
    }
    return CORRIE_OK;
}

const corrie_sort_steps corrie_sort_cpu = {sort_pairs, exclusive_scan};
