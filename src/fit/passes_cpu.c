#include "fit/pass_items.h"

static void each(corrie_context *context, int64_t count, const corrie_pass *pass) {
    if (pass->stop && *pass->stop)
        return;
#pragma omp parallel for num_threads(context->threads) schedule(static) if (count > 2048)
    for (int64_t k = 0; k < count; k++)
        corrie_pass_item(pass->kind, pass, k);
}

static void sum(corrie_context *context, int64_t count, const corrie_pass *pass, int pieces, double *partials) {
#pragma omp parallel for num_threads(context->threads) schedule(static) if (pieces > 2)
    for (int64_t piece = 0; piece < pieces; piece++) {
        corrie_two_sums total = {0, 0};
        for (int64_t k = count * piece / pieces, end = count * (piece + 1) / pieces; k < end; k++) {
            const corrie_two_sums item = corrie_pass_item(pass->kind, pass, k);
            total.first += item.first;
            total.second += item.second;
        }
        partials[2 * piece] = total.first;
        partials[2 * piece + 1] = total.second;
    }
}

static void run(corrie_context *context, int64_t count, const corrie_pass *pass, int pieces, double *partials) {
    if (partials)
        sum(context, count, pass, pieces, partials);
    else
        each(context, count, pass);
}

static void invert_block(const corrie_block_inversion *job, int64_t number) {
    const int size = job->table.size;
    double *block = job->blocks + number * size * size, column[CORRIE_MAX_VARIABLE_SIZE];
    for (int i = 0; i < size; i++) {
        block[i * size + i] += damping_of(job, number, i);
        for (int j = 0; j < i; j++)
            block[j * size + i] = block[i * size + j];
    }
    for (int k = 0; k < size; k++) {
        const double damping = damping_of(job, number, k);
        for (int i = 0; i < size; i++)
            column[i] = block[k * size + i];
        for (int i = 0; i < size; i++)
            for (int j = 0; j < size; j++)
                block[i * size + j] = swept(block[i * size + j], i, j, k, column, damping);
    }
    for (int e = 0; e < size * size; e++)
        block[e] = -block[e];
}

static void invert(corrie_context *context, const corrie_block_inversion *job) {
#pragma omp parallel for num_threads(context->threads) schedule(static) if (job->table.rows > 64)
    for (int32_t number = 0; number < job->table.rows; number++)
        invert_block(job, number);
}

const corrie_pass_steps corrie_pass_cpu = {run, invert};
