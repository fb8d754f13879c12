#include "fit/pairs.h"

#include <math.h>

#include "core/sort.h"

enum {
    PAIRS_PER_LANE = 8
};

static bool have_terms(const corrie_kept_slot *a, const corrie_kept_slot *b) {
    return a->unknowns >= b->unknowns && (a->table == b->table || (a->whitened && b->whitened));
}

/* A bound on the pairs of both triangles. With two tables it is Cauchy and Schwarz's. */
static double most_pairs(const corrie_kept_slot *a, const corrie_kept_slot *b) {
    if (!a->whitened)
        return a->table->rows;
    return sqrt((double)a->table->leading_sizes.sum_of_squares * (double)b->table->leading_sizes.sum_of_squares);
}

corrie_pair_forecast corrie_pairs_forecast(const corrie_schur *schur) {
    corrie_pair_forecast forecast = {0};
    for (const corrie_kept_slot *a = schur->slots; a < schur->slots + schur->slot_count; a++)
        for (const corrie_kept_slot *b = schur->slots; b < schur->slots + schur->slot_count; b++) {
            if (!have_terms(a, b))
                continue;
            const double most = most_pairs(a, b);
            const double pairs = a->unknowns != b->unknowns ? most : (most + (a == b ? a->table->rows : 0)) / 2;
            forecast.pairs += pairs;
            forecast.multiplications +=
                pairs * a->table->size * b->unknowns->size * (a->unknowns->size + b->table->size);
            forecast.is_too_large = forecast.is_too_large || most > CORRIE_MAX_RESIDUAL_ROWS;
        }
    return forecast;
}

static corrie_pair_job describe(const corrie_kept_slot *a, const corrie_kept_slot *b) {
    corrie_pair_job job = {
        .rows = a->table->rows,
        .variable_a = a->layout->index,
        .variable_b = b->layout->index,
        .is_one_table = a->unknowns == b->unknowns,
        .variables_b = b->unknowns->rows,
        .has_wide_keys = (int64_t)a->unknowns->rows * b->unknowns->rows > INT32_MAX,
    };
    if (a->whitened) {
        job.eliminated_a = a->table->slots[a->table->leading_slot].index;
        job.start_b = b->table->slots[b->table->leading_slot].segments.start;
    }
    return job;
}

static void run(corrie_context *context, corrie_pair_job *job, corrie_pair_pass pass, int64_t count) {
    job->pass = pass;
    CORRIE_STEPS(context, corrie_pair)->each(context, count, job);
}

/* Turns counts[0 .. count) into running sums, and gives their total, which is also left in counts[count]. */
static corrie_status scan(corrie_context *context, int32_t *counts, int64_t count, int32_t *total) {
    CORRIE_TRY(corrie_exclusive_scan(context, CORRIE_INT32, counts, count + 1));
    return corrie_download(context, total, counts + count, sizeof *total);
}

static corrie_status sort_pairs(corrie_arena *scratch, corrie_pair_job *job, int64_t key_limit) {
    const corrie_type key_type = job->has_wide_keys ? CORRIE_INT64 : CORRIE_INT32;
    job->keys = corrie_backend_alloc(scratch, job->pair_count, corrie_type_size(key_type));
    job->unsorted_pairs = corrie_backend_alloc(scratch, job->pair_count, 2 * sizeof(int32_t));
    job->order = corrie_backend_alloc(scratch, job->pair_count, sizeof(int32_t));
    void *sorted_keys = corrie_backend_alloc(scratch, job->pair_count, corrie_type_size(key_type));
    CORRIE_TRY(scratch->status);
    run(scratch->context, job, CORRIE_WRITE_PAIRS, job->rows);
    const corrie_sort sort = {job->pair_count, key_type,  corrie_bits_below(key_limit), job->keys, NULL,
                              sorted_keys,     job->order};
    CORRIE_TRY(corrie_sort_pairs(scratch->context, &sort));
    corrie_free(scratch, job->keys);
    job->keys = sorted_keys;
    return CORRIE_OK;
}

static corrie_status find_blocks(corrie_arena *arena, corrie_arena *scratch, corrie_pair_job *job,
                                 corrie_pair_list *list) {
    corrie_context *context = arena->context;
    const int64_t items = (int64_t)job->pair_count + 1;
    job->block_of = corrie_backend_alloc(scratch, items, sizeof(int32_t));
    job->pairs = list->pairs = corrie_backend_alloc(arena, job->pair_count, 2 * sizeof(int32_t));
    CORRIE_TRY(scratch->status);
    CORRIE_TRY(arena->status);
    run(context, job, CORRIE_MARK_BLOCKS, items);
    int32_t blocks = 0;
    CORRIE_TRY(scan(context, job->block_of, job->pair_count, &blocks));

    job->block_start = corrie_backend_alloc(arena, (int64_t)blocks + 1, sizeof(int32_t));
    job->variable_pairs = list->variable_pairs = corrie_backend_alloc(arena, blocks, 2 * sizeof(int32_t));
    CORRIE_TRY(arena->status);
    run(context, job, CORRIE_PLACE_BLOCKS, items);
    list->segments = (corrie_segments){.count = blocks, .item_count = job->pair_count, .start = job->block_start};
    return corrie_segments_cut(arena, PAIRS_PER_LANE, &list->segments);
}

/* Adds the list of two slots, unless it is empty. */
static corrie_status add_list(corrie_schur *schur, corrie_arena *scratch, const corrie_kept_slot *a,
                              const corrie_kept_slot *b, corrie_pairs *pairs) {
    corrie_pair_job job = describe(a, b);
    job.first_pair = corrie_backend_alloc(scratch, (int64_t)job.rows + 1, sizeof(int32_t));
    CORRIE_TRY(scratch->status);
    run(schur->context, &job, CORRIE_COUNT_PAIRS, (int64_t)job.rows + 1);
    CORRIE_TRY(scan(schur->context, job.first_pair, job.rows, &job.pair_count));
    if (job.pair_count == 0)
        return CORRIE_OK;

    corrie_pair_list *list = &pairs->lists[pairs->list_count++];
    *list = (corrie_pair_list){.a = a, .b = b};
    CORRIE_TRY(sort_pairs(scratch, &job, a->unknowns->rows * job.variables_b));
    CORRIE_TRY(find_blocks(&pairs->arena, scratch, &job, list));
    const corrie_pair_product product = corrie_schur_pair_product(schur, a, b);
    return schur->steps->prepare_pairs(schur, &product, &list->kernel);
}

corrie_status corrie_pairs_list(corrie_schur *schur, corrie_pairs *pairs) {
    *pairs = (corrie_pairs){.arena.context = schur->context};
    if (corrie_pairs_forecast(schur).is_too_large)
        return CORRIE_FAIL(schur->context, CORRIE_TOO_LARGE,
                           "forming the reduced system could take more than 2^30 products of blocks: use pcg");
    pairs->lists =
        corrie_host_alloc(&pairs->arena, (int64_t)schur->slot_count * schur->slot_count, sizeof *pairs->lists);
    corrie_status status = pairs->arena.status;
    for (int k = 0; k < schur->slot_count * schur->slot_count && status == CORRIE_OK; k++) {
        const corrie_kept_slot *a = &schur->slots[k / schur->slot_count], *b = &schur->slots[k % schur->slot_count];
        corrie_arena scratch = {.context = schur->context};
        if (have_terms(a, b))
            status = add_list(schur, &scratch, a, b, pairs);
        corrie_arena_release(&scratch);
    }
    if (status != CORRIE_OK) {
        corrie_arena_release(&pairs->arena);
        *pairs = (corrie_pairs){0};
    }
    return status;
}
