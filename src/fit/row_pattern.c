#include "fit/row_pattern.h"

#include <omp.h>
#include <stdlib.h>

enum {
    ROWS_PER_TASK = 512,
    MOST_THREADS = 16 /* each has a mark for every column */
};

int64_t corrie_longest_row(const corrie_rows *rows) {
    int64_t longest = 0;
    for (int64_t row = 0; row < rows->count; row++)
        longest = corrie_max(longest, corrie_rows_length(rows, row));
    return longest;
}

static int compare_indices(const void *a, const void *b) {
    const int32_t x = *(const int32_t *)a, y = *(const int32_t *)b;
    return (x > y) - (x < y);
}

/* Counts the columns up to i that share a row with column i, and lists them unless `list` is NULL. No mark may equal
 * `stamp` on entry. */
static int64_t find_neighbours(const corrie_rows *rows, const corrie_rows *columns, int32_t i, int32_t stamp,
                               int32_t *marks, int32_t *list) {
    const int64_t first = corrie_rows_start(columns, i), sharing = corrie_rows_length(columns, i);
    int64_t count = 0;
    for (int64_t k = 0; k < sharing && count < i; k++) {
        const int64_t row = corrie_rows_column(columns, first, k);
        const int64_t start = corrie_rows_start(rows, row), length = corrie_rows_length(rows, row);
        for (int64_t e = 0; e < length; e++) {
            const int32_t j = corrie_rows_column(rows, start, e);
            if (j >= i || marks[j] == stamp)
                continue;
            marks[j] = stamp;
            if (list)
                list[count] = j;
            count++;
        }
    }
    if (list) {
        qsort(list, (size_t)count, sizeof *list, compare_indices);
        list[count] = i;
    }
    return count + 1;
}

static corrie_status refuse(corrie_context *context) {
    return CORRIE_FAIL(context, CORRIE_TOO_LARGE,
                       "a triangle of the normal equations would have more entries than the limit of 2^31 - 1");
}

/* Puts each column's count in offsets[i + 1], and returns their sum. It gives up once that is past the limit. */
static int64_t count_entries(const corrie_rows *rows, const corrie_rows *columns, int threads, int32_t *marks,
                             int64_t *offsets) {
    const int64_t n = rows->width;
    int64_t total = 0;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
    for (int64_t first = 0; first < n; first += ROWS_PER_TASK) {
        if (__atomic_load_n(&total, __ATOMIC_RELAXED) > INT32_MAX)
            continue;
        int64_t sum = 0;
        for (int32_t i = (int32_t)first; i < corrie_min(first + ROWS_PER_TASK, n); i++)
            sum += offsets[i + 1] = find_neighbours(rows, columns, i, i + 1, marks + omp_get_thread_num() * n, NULL);
        __atomic_add_fetch(&total, sum, __ATOMIC_RELAXED);
    }
    return total;
}

corrie_status corrie_normal_pattern(corrie_arena *arena, const corrie_rows *rows, const corrie_rows *columns,
                                    corrie_pattern *pattern, int32_t **entry_rows) {
    const int32_t n = rows->width;
    const int64_t longest = corrie_longest_row(rows);
    if (longest * (longest + 1) / 2 > INT32_MAX)
        return refuse(arena->context);
    const int threads = (int)corrie_min(corrie_min(arena->context->threads, MOST_THREADS), 1 + n / ROWS_PER_TASK);
    int64_t *offsets = corrie_host_zeros(arena, (int64_t)n + 1, sizeof *offsets);
    int32_t *marks = corrie_host_zeros(arena, (int64_t)threads * n, sizeof *marks);
    CORRIE_TRY(arena->status);
    if (count_entries(rows, columns, threads, marks, offsets) > INT32_MAX)
        return refuse(arena->context);
    for (int32_t i = 0; i < n; i++)
        offsets[i + 1] += offsets[i];

    int32_t *indices = corrie_host_alloc(arena, offsets[n], sizeof *indices);
    int32_t *owners = *entry_rows = corrie_host_alloc(arena, offsets[n], sizeof *owners);
    CORRIE_TRY(arena->status);
#pragma omp parallel for num_threads(threads) schedule(dynamic, ROWS_PER_TASK)
    for (int32_t i = 0; i < n; i++) {
        find_neighbours(rows, columns, i, -i - 1, marks + (int64_t)omp_get_thread_num() * n, indices + offsets[i]);
        for (int64_t k = offsets[i]; k < offsets[i + 1]; k++)
            owners[k] = i;
    }
    corrie_free(arena, marks);
    *pattern = (corrie_pattern){.nodes = n, .offsets = offsets, .indices = indices};
    return CORRIE_OK;
}
