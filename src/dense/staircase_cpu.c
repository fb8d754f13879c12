/* The steps of staircase.h on the CPU. A thread works on a copy of a block, in which every entry is explicit. */
#include "dense/staircase.h"

#include <string.h>

#include "core/atomic.h"

enum {
    PANEL = CORRIE_QR_PANEL,
    STRIP = CORRIE_QR_STRIP,
    BLOCK_ROWS = CORRIE_QR_BLOCK_ROWS,
    ROW_GROUP = 4,            /* rows of a product that are held in registers together */
    BLOCKS_PER_THREAD = 8,    /* with this many, the strips of one block are not shared out */
    PARALLEL_STORE = 1 << 17, /* a smaller factor is left to one thread */
    PARALLEL_BLOCKS = 8       /* and so are fewer blocks or fronts than this, in a solve */
};

typedef struct typed_steps {
    void (*factor_block)(const corrie_qr_forest *forest, int32_t block);
    void (*update_strips)(const corrie_qr_forest *forest, int32_t block, int32_t begin, int32_t end);
    void (*reflect_block)(const corrie_qr_forest *forest, const corrie_qr_view *view, bool transposed, double *y);
    void (*substitute_back)(const corrie_qr_forest *forest, const corrie_qr_front *front, const double *y, double *x);
    void (*substitute_forward)(const corrie_qr_forest *forest, const corrie_qr_front *front, double *x, double *passed);
} typed_steps;

#define REAL double
#define TYPED(name) name##_double
#include "dense/staircase_cpu.inc"
#undef REAL
#undef TYPED

#define REAL float
#define TYPED(name) name##_single
#include "dense/staircase_cpu.inc"

static const typed_steps *steps_of(const corrie_qr_forest *forest) {
    return forest->single ? &steps_single : &steps_double;
}

static int team_for(const corrie_context *context, const corrie_qr_forest *forest) {
    return forest->store_length < PARALLEL_STORE ? 1 : context->threads;
}

static int32_t strips_of(const corrie_qr_forest *forest, int32_t block) {
    return corrie_qr_strips(forest->fronts + forest->blocks[block].front, forest->blocks[block].panel);
}

/* Does a round's tasks from `begin` up to `end`. */
static void update_share(const corrie_qr_forest *forest, const corrie_qr_round *round, int32_t begin, int32_t end) {
    for (int32_t block = round->blocks[0]; block < round->blocks[CORRIE_QR_CLASSES]; block++) {
        const int32_t first = forest->first_task[block];
        steps_of(forest)->update_strips(forest, block, (int32_t)corrie_max(begin - first, 0),
                                        (int32_t)corrie_min(end - first, strips_of(forest, block)));
    }
}

static void factor_round(const corrie_qr_forest *forest, const corrie_qr_round *round, int team) {
    const int32_t begin = round->blocks[0], end = round->blocks[CORRIE_QR_CLASSES];
    const int64_t tasks = round->tasks[CORRIE_QR_CLASSES];
    const bool is_whole = team == 1 || end - begin >= BLOCKS_PER_THREAD * team || tasks <= 4;
#pragma omp parallel num_threads(team) if (end - begin > 1 || !is_whole)
    {
#pragma omp for schedule(dynamic, (end - begin) / (64 * team) + 1)
        for (int32_t block = end - 1; block >= begin; block--) {
            steps_of(forest)->factor_block(forest, block);
            if (is_whole)
                steps_of(forest)->update_strips(forest, block, 0, strips_of(forest, block));
        }
        const int shares = is_whole ? 0 : 3 * team;
#pragma omp for schedule(dynamic) nowait
        for (int share = shares - 1; share >= 0; share--)
            update_share(forest, round, (int32_t)(tasks * share / shares), (int32_t)(tasks * (share + 1) / shares));
    }
}

static void factor(corrie_context *context, const corrie_qr_forest *forest) {
    for (int32_t k = 0; k < forest->round_count; k++)
        factor_round(forest, forest->rounds + k, team_for(context, forest));
}

static void reflect_and_pass(const corrie_qr_forest *forest, int32_t block, bool transposed, double *y) {
    const corrie_qr_view view = corrie_qr_view_of(forest, block);
    double *own = y + view.front.vector;
    if (transposed)
        steps_of(forest)->reflect_block(forest, &view, true, own);
    for (int32_t row = view.corner + view.pivots; row < view.corner + view.passed_end; row++) {
        double *above = y + forest->fronts[view.front.parent].vector + corrie_qr_parent_row(forest, &view.front, row);
        *(transposed ? above : own + row) = transposed ? own[row] : *above;
    }
    if (!transposed)
        steps_of(forest)->reflect_block(forest, &view, false, own);
}

static void reflect(corrie_context *context, const corrie_qr_forest *forest, bool transposed, double *y) {
    for (int32_t k = 0; k < forest->round_count; k++) {
        const corrie_qr_round *round = forest->rounds + (transposed ? k : forest->round_count - 1 - k);
        const int32_t begin = round->blocks[0], end = round->blocks[CORRIE_QR_CLASSES];
#pragma omp parallel for num_threads(team_for(context, forest)) schedule(guided) if (end - begin >= PARALLEL_BLOCKS)
        for (int32_t block = begin; block < end; block++)
            reflect_and_pass(forest, block, transposed, y);
    }
}

static bool is_parallel(const corrie_qr_level *level) {
    return level->end - level->begin >= (level->greatest_order > BLOCK_ROWS ? 2 : PARALLEL_BLOCKS);
}

static void substitute_back(corrie_context *context, const corrie_qr_forest *forest, const double *y, double *x) {
    for (int32_t k = forest->level_count - 1; k >= 0; k--) {
        const corrie_qr_level *level = forest->levels + k;
#pragma omp parallel for num_threads(team_for(context, forest)) schedule(guided) if (is_parallel(level))
        for (int32_t at = level->begin; at < level->end; at++)
            steps_of(forest)->substitute_back(forest, forest->fronts + forest->by_level[at], y, x);
    }
}

static void substitute_front(const corrie_qr_forest *forest, int32_t s, double *x, double *passed, double *y) {
    const corrie_qr_front *front = forest->fronts + s;
    memset(passed + front->below, 0, (size_t)(front->order - front->width) * sizeof *passed);
    for (int32_t k = forest->child_offsets[s]; k < forest->child_offsets[s + 1]; k++) {
        const corrie_qr_front *child = forest->fronts + forest->children[k];
        for (int64_t at = child->below; at < child->below + child->order - child->width; at++)
            *corrie_qr_pending(front, forest->relative[at], x, passed) += passed[at];
    }
    steps_of(forest)->substitute_forward(forest, front, x, passed);
    memcpy(y + front->vector, x + front->first, (size_t)front->width * sizeof *y);
}

static void substitute_forward(corrie_context *context, const corrie_qr_forest *forest, double *x, double *passed,
                               double *y) {
    for (int32_t k = 0; k < forest->level_count; k++) {
        const corrie_qr_level *level = forest->levels + k;
#pragma omp parallel for num_threads(team_for(context, forest)) schedule(guided) if (is_parallel(level))
        for (int32_t at = level->begin; at < level->end; at++)
            substitute_front(forest, forest->by_level[at], x, passed, y);
    }
}

const corrie_staircase_steps corrie_staircase_cpu = {factor, reflect, substitute_back, substitute_forward};
