/* The fronts of a factorisation, and the order of their tasks. */
#include "direct/plan.h"

enum {
    PARALLEL_FRONTS = 2000
};

/* Panels' columns start on 16 bytes for the GPU's copies, and those of large ones on cache lines. An odd multiple
 * spreads a row of a small one over the banks of shared memory. */
static int32_t choose_stride(const corrie_front *front, corrie_precision precision) {
    const int32_t unit = (front->order < 512 ? 2 : 16) * (precision == CORRIE_SINGLE ? 2 : 1);
    return ((front->order + unit - 1) & -unit) | (corrie_front_is_small(front) ? unit : 0);
}

static int64_t update_tiles(const corrie_front *front, int32_t tile) {
    if (corrie_front_is_guest(front))
        return 0;
    return corrie_triangle_tiles(corrie_tile_count(front->order, tile) - front->width / tile);
}

static corrie_status describe_fronts(const corrie_symbolic *symbolic, corrie_plan *plan) {
    plan->fronts = corrie_host_alloc(&plan->arena, plan->front_count, sizeof *plan->fronts);
    CORRIE_TRY(plan->arena.status);
    for (int32_t s = 0; s < plan->front_count; s++) {
        const int32_t width = symbolic->first[s + 1] - symbolic->first[s];
        const int32_t order = width + (int32_t)(symbolic->row_offsets[s + 1] - symbolic->row_offsets[s]);
        const int32_t tiles = corrie_tile_count(order, plan->tile);
        corrie_front *front = plan->fronts + s;
        *front = (corrie_front){.rows = symbolic->row_offsets[s],
                                .cuts = plan->cut_count,
                                .first = symbolic->first[s],
                                .width = width,
                                .order = order,
                                .first_child = symbolic->child_offsets[s],
                                .children = symbolic->child_offsets[s + 1] - symbolic->child_offsets[s],
                                .counter = (int32_t)plan->counter_count};
        front->stride = choose_stride(front, plan->precision);
        plan->counter_count += 1 + (tiles > 1 ? tiles : 0);
        if (symbolic->parent[s] < 0 && order > width) /* its update leaves the forest, and nothing waits for it */
            front->parent_counter = (int32_t)plan->counter_count++;
        plan->cut_count += (int64_t)front->children * (tiles - 1);
        plan->stage_count += corrie_front_stages(front, plan->tile);
        plan->tile_count += corrie_front_is_guest(front) ? 0 : corrie_triangle_tiles(tiles);
        if (tiles > UINT16_MAX || plan->tile_count > INT32_MAX / 64)
            return CORRIE_FAIL(plan->arena.context, CORRIE_TOO_LARGE,
                               "the factor needs more than the limit of %d tiles of side %d", INT32_MAX / 64,
                               plan->tile);
    }
    return CORRIE_OK;
}

/* Fills the tables of corrie_child_cut() for one front. */
static void cut_children(const corrie_symbolic *symbolic, const corrie_plan *plan, const corrie_front *front) {
    int32_t *cut = plan->cuts + front->cuts;
    for (int32_t k = 0; k < front->children; k++) {
        const corrie_front *child = plan->fronts + symbolic->children[front->first_child + k];
        const int32_t *relative = symbolic->relative + child->rows, below = child->order - child->width;
        for (int32_t edge = plan->tile, before = 0; edge < front->order; edge += plan->tile) {
            while (before < below && relative[before] < edge)
                before++;
            *cut++ = before;
        }
    }
}

static corrie_status link_children(const corrie_symbolic *symbolic, corrie_plan *plan) {
    plan->children = corrie_host_alloc(&plan->arena, plan->front_count, sizeof *plan->children);
    plan->cuts = corrie_host_alloc(&plan->arena, plan->cut_count, sizeof *plan->cuts);
    CORRIE_TRY(plan->arena.status);
#pragma omp parallel for num_threads(plan->arena.context->threads)                                                     \
    schedule(dynamic, 256) if (plan->front_count > PARALLEL_FRONTS)
    for (int32_t s = 0; s < plan->front_count; s++) {
        corrie_front *front = plan->fronts + s;
        for (int32_t k = front->first_child; k < front->first_child + front->children; k++) {
            corrie_front *child = plan->fronts + symbolic->children[k];
            plan->children[k] = (corrie_child){child->update, child->rows, child->order - child->width};
            child->parent_counter = front->counter;
            front->awaited += (int32_t)update_tiles(child, plan->tile);
        }
        cut_children(symbolic, plan, front);
    }
    return CORRIE_OK;
}

/* The number of stages from the start of front s to the end of its root. remaining[] keeps those already found. */
static int32_t stages_remaining(const corrie_symbolic *symbolic, const corrie_plan *plan, int32_t *remaining,
                                int32_t s) {
    if (s >= 0 && remaining[s] == 0)
        remaining[s] = corrie_front_stages(plan->fronts + s, plan->tile) +
                       stages_remaining(symbolic, plan, remaining, symbolic->parent[s]);
    return s < 0 ? 0 : remaining[s];
}

/* A counting sort. Parents are met first, so the only recursion is through relays. */
static corrie_status sort_stages(const corrie_symbolic *symbolic, corrie_plan *plan) {
    corrie_arena *arena = &plan->arena;
    plan->stages = corrie_host_alloc(arena, plan->stage_count, sizeof *plan->stages);
    int32_t *remaining = corrie_host_zeros(arena, plan->front_count, sizeof *remaining), turns = 0;
    CORRIE_TRY(arena->status);
    for (int32_t s = plan->front_count - 1; s >= 0; s--)
        if (plan->fronts[s].width > 0)
            turns = corrie_max(turns, stages_remaining(symbolic, plan, remaining, s));
    for (int32_t s = plan->front_count - 1; s >= 0 && plan->fronts[s].width == 0; s--)
        if (!corrie_front_is_guest(plan->fronts + s)) /* a relay may have only guests below it */
            turns = corrie_max(turns, stages_remaining(symbolic, plan, remaining, s));
    int32_t *next = corrie_host_zeros(arena, turns + 1, sizeof *next);
    CORRIE_TRY(arena->status);
    for (int32_t s = 0; s < plan->front_count; s++)
        for (int32_t k = corrie_front_stages(plan->fronts + s, plan->tile) - 1; k >= 0; k--)
            next[turns - remaining[s] + k + 1]++;
    for (int32_t turn = 0; turn < turns; turn++)
        next[turn + 1] += next[turn];
    for (int32_t s = 0; s < plan->front_count; s++)
        for (int32_t k = corrie_front_stages(plan->fronts + s, plan->tile) - 1; k >= 0; k--)
            plan->stages[next[turns - remaining[s] + k]++] = (corrie_stage){s, k, turns - remaining[s] + k};
    corrie_free(arena, next);
    corrie_free(arena, remaining);
    return CORRIE_OK;
}

static void list_tiles(const corrie_plan *plan) {
    corrie_tile *end = plan->tiles;
    for (int64_t k = 0; k < plan->stage_count; k++)
        end = corrie_list_stage(plan->fronts, plan->stages[k].front, plan->stages[k].stage, plan->tile, end);
}

typedef struct sweep_list {
    corrie_sweep *sweeps;
    int32_t count;
    int32_t bundle, bundled, bundle_bytes, bundle_turn; /* the last bundle, and its fronts' number, room and turn */
} sweep_list;

static void add_sweep(sweep_list *list, int32_t tile, int32_t front) {
    list->sweeps[list->count++] = (corrie_sweep){.tile = tile, .fronts = {front, -1, -1, -1, -1, -1, -1, -1}};
}

static void add_small_front(sweep_list *list, corrie_stage stage, int32_t bytes) {
    if (list->bundled == CORRIE_BUNDLE || list->bundle_turn != stage.turn ||
        list->bundle_bytes + bytes > CORRIE_BUNDLE_BYTES) {
        *list = (sweep_list){
            .sweeps = list->sweeps, .count = list->count, .bundle = list->count, .bundle_turn = stage.turn};
        add_sweep(list, -1, stage.front);
    }
    list->sweeps[list->bundle].fronts[list->bundled] = stage.front;
    list->sweeps[list->bundle].rooms[list->bundled] = (uint16_t)list->bundle_bytes;
    list->bundled++;
    list->bundle_bytes += bytes;
}

/* The forward solve follows the stages, and the backward solve follows them in reverse. */
static void add_sweeps(const corrie_plan *plan, bool forward, sweep_list *list) {
    for (int64_t k = 0; k < plan->stage_count; k++) {
        const corrie_stage stage = plan->stages[forward ? k : plan->stage_count - 1 - k];
        const corrie_front *front = plan->fronts + stage.front;
        if (corrie_front_is_small(front)) {
            if (stage.stage == 0)
                add_small_front(list, stage, corrie_small_bytes(front, plan->precision));
        } else if (stage.stage < corrie_tile_count(front->width, plan->tile)) {
            add_sweep(list, stage.stage, stage.front);
        } else if (forward) {
            for (int32_t row = stage.stage; row < corrie_tile_count(front->order, plan->tile); row++)
                add_sweep(list, row, stage.front);
        }
    }
}

static void list_sweeps(corrie_plan *plan) {
    sweep_list list = {.sweeps = plan->sweeps, .bundle_turn = -1};
    add_sweeps(plan, true, &list);
    plan->forward_sweeps = list.count;
    list.bundle_turn = -1;
    add_sweeps(plan, false, &list);
    plan->sweep_count = list.count;
}

/* The three are independent. A solve has at most one task each way for each of the fronts' counters. */
static corrie_status list_tasks_and_plan_memory(const corrie_symbolic *symbolic, corrie_plan *plan) {
    plan->tiles = corrie_host_alloc(&plan->arena, plan->tile_count, sizeof *plan->tiles);
    plan->sweeps = corrie_host_alloc(&plan->arena, 2 * plan->counter_count, sizeof *plan->sweeps);
    CORRIE_TRY(plan->arena.status);
    corrie_status status = CORRIE_OK;
#pragma omp parallel sections num_threads(plan->arena.context->threads) if (plan->front_count > PARALLEL_FRONTS)
    {
#pragma omp section
        status = corrie_plan_memory(symbolic, plan);
#pragma omp section
        list_sweeps(plan);
#pragma omp section
        list_tiles(plan);
    }
    return status;
}

corrie_status corrie_plan_make(const corrie_symbolic *symbolic, int32_t tile, corrie_precision precision,
                               int64_t least_wave, corrie_plan *plan) {
    *plan = (corrie_plan){.arena = {.context = symbolic->arena.context},
                          .tile = tile,
                          .precision = precision,
                          .least_wave = least_wave,
                          .front_count = symbolic->supernodes};
    CORRIE_TRY(describe_fronts(symbolic, plan));
    CORRIE_TRY(sort_stages(symbolic, plan));
    CORRIE_TRY(list_tasks_and_plan_memory(symbolic, plan));
    return link_children(symbolic, plan);
}
