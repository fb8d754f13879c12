/* A front's rows are those that its pivots lead, and those that its children pass on (Davis, ACM Trans. Math. Software
 * 38, 2011). A panel starts as soon as the rows that it touches have arrived, so a front overlaps its children, and the
 * rounds follow the pivots on the tree's longest path rather than all the columns of its fronts. */
#include "direct/qr_plan.h"

#include "ordering/graph.h"

enum {
    PANEL = CORRIE_QR_PANEL,
    CLASSES = CORRIE_QR_CLASSES
};

corrie_status corrie_qr_find_leads(corrie_arena *arena, const corrie_row_lists *rows, const corrie_row_lists *columns,
                                   const int32_t *position, corrie_qr_leads *leads) {
    int32_t *lead = leads->lead = corrie_host_alloc(arena, rows->rows, sizeof *lead);
    leads->number = corrie_host_alloc(arena, rows->rows, sizeof *leads->number);
    leads->count = corrie_host_alloc(arena, rows->cols, sizeof *leads->count);
    CORRIE_TRY(arena->status);
#pragma omp parallel num_threads(corrie_graph_team(arena->context, rows->offsets[rows->rows]))
    {
#pragma omp for schedule(static)
        for (int32_t i = 0; i < rows->rows; i++) {
            int64_t least = INT32_MAX;
            for (int64_t k = rows->offsets[i]; k < rows->offsets[i + 1]; k++)
                least = corrie_min(least, position[rows->indices[k]]);
            lead[i] = least == INT32_MAX ? -1 : (int32_t)least;
            leads->number[i] = 0;
        }
#pragma omp for schedule(static) nowait
        for (int32_t j = 0; j < rows->cols; j++) {
            int32_t count = 0;
            for (int64_t k = columns->offsets[j]; k < columns->offsets[j + 1]; k++)
                if (lead[columns->indices[k]] == position[j])
                    leads->number[columns->indices[k]] = count++;
            leads->count[position[j]] = count;
        }
    }
    return CORRIE_OK;
}

static int32_t panels_of(const corrie_qr_front *front) {
    return (int32_t)corrie_ceil_div(front->order, PANEL);
}

/* Those that begin above its last row. */
static int32_t reduced_panels(const corrie_qr_front *front) {
    return (int32_t)corrie_ceil_div(corrie_min(front->order, front->height), PANEL);
}

static int32_t passed_rows(const corrie_qr_front *front) {
    return (int32_t)corrie_min(front->height, front->order) - front->width;
}

/* False if a front has fewer rows than pivots. */
static bool find_heights(const corrie_symbolic *symbolic, const int32_t *lead_counts, int team, corrie_qr_plan *plan) {
#pragma omp parallel for num_threads(team) schedule(static)
    for (int32_t s = 0; s < symbolic->supernodes; s++) {
        const int32_t first = symbolic->first[s], width = symbolic->first[s + 1] - first;
        const int64_t *below = symbolic->row_offsets + s;
        corrie_qr_front front = {first, width, width + (int32_t)(below[1] - below[0]), .parent = symbolic->parent[s],
                                 .below = below[0]};
        for (int32_t j = first; j < first + width; j++)
            front.height += lead_counts[j] + plan->has_spares;
        plan->fronts[s] = front;
    }
    for (const corrie_qr_front *front = plan->fronts; front < plan->fronts + symbolic->supernodes; front++) {
        if (front->height < front->width)
            return false;
        if (front->parent >= 0)
            plan->fronts[front->parent].height += passed_rows(front);
    }
    return true;
}

/* Gives the rows of a front their places, or without `assign` only counts them. Each panel's `spare_row` is advanced
 * once for each row that begins in it. */
CORRIE_ALWAYS_INLINE void visit_rows(const corrie_symbolic *symbolic, const int32_t *lead_counts, int32_t s,
                                     bool assign, const corrie_qr_plan *plan) {
    const corrie_qr_front *front = plan->fronts + s;
    corrie_qr_panel *panels = plan->panels + front->first_panel;
    for (int32_t j = 0; j < front->width; j++) {
        if (assign)
            plan->first_row[front->first + j] = panels[j / PANEL].spare_row;
        panels[j / PANEL].spare_row += lead_counts[front->first + j];
    }
    for (int32_t k = symbolic->child_offsets[s]; k < symbolic->child_offsets[s + 1]; k++) {
        const corrie_qr_front *child = plan->fronts + symbolic->children[k];
        for (int64_t at = child->below, end = at + child->order - child->width; at < end; at++) {
            const int32_t row =
                at - child->below < passed_rows(child) ? panels[symbolic->relative[at] / PANEL].spare_row++ : -1;
            if (assign)
                plan->destination[at] = row;
        }
    }
}

/* A panel reaches at least down to the diagonal, so that row i of R begins in column i. */
static void arrange_rows(const corrie_symbolic *symbolic, const int32_t *lead_counts, int32_t s,
                         const corrie_qr_plan *plan) {
    const corrie_qr_front *front = plan->fronts + s;
    corrie_qr_panel *panels = plan->panels + front->first_panel;
    visit_rows(symbolic, lead_counts, s, false, plan);
    for (int32_t p = 0, begun = 0; p < panels_of(front); p++) {
        const int32_t count = panels[p].spare_row + (plan->has_spares ? corrie_qr_share(front->width, p) : 0);
        const int32_t diagonal = p * PANEL + corrie_qr_share(front->order, p);
        panels[p].spare_row = begun;
        begun += count;
        panels[p].height = (int32_t)corrie_max(begun, corrie_min(diagonal, front->height));
    }
    visit_rows(symbolic, lead_counts, s, true, plan);
}

/* The rows of a panel that are still to be reduced, which one round cuts into `count` blocks of `each`. */
typedef struct stage {
    corrie_qr_block all;
    int32_t spares, count, each;
} stage;

static void cut_stage(stage *next) {
    const int32_t rows = next->all.rows;
    next->all.is_last = rows + next->spares <= CORRIE_QR_BLOCK_ROWS;
    next->count = next->all.is_last ? 1 : (int32_t)corrie_ceil_div(rows, CORRIE_QR_BLOCK_ROWS);
    next->each = (int32_t)corrie_round_up(corrie_ceil_div(rows, next->count), PANEL);
}

/* Spare rows wait for the last block, and so are still untouched when their pivots are judged. */
static stage first_stage(const corrie_qr_plan *plan, int32_t s, int32_t p) {
    const corrie_qr_front *front = plan->fronts + s;
    const int32_t spares = plan->has_spares ? corrie_qr_share(front->width, p) : 0;
    const int32_t rows = plan->panels[front->first_panel + p].height - p * PANEL - spares;
    stage first = {{.front = s, .panel = p, .first_row = p * PANEL, .stride = PANEL, .rows = rows}, .spares = spares};
    cut_stage(&first);
    return first;
}

/* Moves on to the triangles that a stage leaves. False if it was the last. */
static bool advance(stage *at) {
    if (at->all.is_last)
        return false;
    at->all.rows = (at->count - 1) * PANEL + (int32_t)corrie_min(PANEL, at->all.rows - (at->count - 1) * at->each);
    at->all.stride = at->count > 1 ? at->all.stride * (at->each / PANEL) : PANEL;
    at->all.merges = true;
    cut_stage(at);
    return true;
}

static corrie_qr_block block_of(const corrie_qr_plan *plan, const stage *at, int32_t k) {
    corrie_qr_block block = at->all;
    block.first_row += k * (at->each / PANEL) * block.stride;
    block.spare = block.rows = (int32_t)corrie_min(at->each, block.rows - k * at->each);
    if (block.is_last && at->spares > 0) {
        block.rows += at->spares;
        if (!block.merges) /* rows that only fill the panel down to its diagonal follow the spare ones */
            block.spare = plan->panels[plan->fronts[block.front].first_panel + block.panel].spare_row - block.first_row;
    }
    return block;
}

static int triangle_length(const corrie_qr_front *front, const corrie_qr_block *block) {
    return corrie_qr_packed(0, (int)corrie_min(block->rows, corrie_qr_share(front->order, block->panel)));
}

/* The first of the parent's panels that touches the rows which panel p passes on must wait for `round`. */
static void delay_parent(const corrie_symbolic *symbolic, const corrie_qr_front *front, int32_t p, int32_t round,
                         const corrie_qr_plan *plan) {
    const int32_t row = (int32_t)corrie_max(p * PANEL - front->width, 0);
    if (row >= passed_rows(front) || front->width >= (p + 1) * PANEL)
        return;
    const int32_t first = plan->fronts[front->parent].first_panel;
    int32_t panel = first + symbolic->relative[front->below + row] / PANEL;
    while (panel > first && plan->panels[panel - 1].height > plan->destination[front->below + row])
        panel--;
    plan->start[panel] = (int32_t)corrie_max(plan->start[panel], round);
}

/* Places a front's panels in the store and in the rounds. Returns the number of its blocks. */
static int64_t place_front(const corrie_symbolic *symbolic, int32_t s, corrie_qr_plan *plan) {
    const corrie_qr_front *front = plan->fronts + s;
    corrie_qr_panel *panels = plan->panels + front->first_panel;
    for (int32_t p = 0; p < panels_of(front); p++) {
        panels[p].offset = plan->store_length;
        plan->store_length += corrie_round_up((int64_t)panels[p].height * corrie_qr_pitch(front, p), 16);
    }
    int64_t blocks = 0;
    for (int32_t p = 0, round = 0; p < reduced_panels(front); p++) {
        int32_t *start = plan->start + front->first_panel + p;
        round = *start = (int32_t)corrie_max(*start, round);
        stage at = first_stage(plan, s, p);
        do {
            const corrie_qr_block first = block_of(plan, &at, 0), last = block_of(plan, &at, at.count - 1);
            plan->triangles_length += (at.count - 1LL) * triangle_length(front, &first) + triangle_length(front, &last);
            plan->flops += 4.0 * PANEL * (at.all.rows + at.spares) * (front->order - p * PANEL);
            blocks += at.count;
            round++;
        } while (advance(&at));
        plan->round_count = (int32_t)corrie_max(plan->round_count, round);
        delay_parent(symbolic, front, p, round, plan);
    }
    return blocks;
}

static corrie_status check_count(const corrie_qr_plan *plan, int64_t count) {
    if (count <= INT32_MAX)
        return CORRIE_OK;
    return CORRIE_FAIL(plan->arena.context, CORRIE_TOO_LARGE, "the QR factor would have %lld blocks; the limit is %d",
                       (long long)count, INT32_MAX);
}

corrie_status corrie_qr_plan_shape(const corrie_symbolic *symbolic, const int32_t *lead_counts, bool with_spares,
                                   corrie_qr_plan *plan) {
    const int32_t count = symbolic->supernodes;
    const int team = corrie_graph_team(symbolic->arena.context, symbolic->columns + symbolic->row_offsets[count]);
    *plan = (corrie_qr_plan){.arena = {.context = symbolic->arena.context}, .has_spares = with_spares};
    plan->fronts = corrie_host_alloc(&plan->arena, count, sizeof *plan->fronts);
    CORRIE_TRY(plan->arena.status);
    while (!find_heights(symbolic, lead_counts, team, plan))
        plan->has_spares = true;
    int64_t panels = 0, blocks = 0;
    for (corrie_qr_front *front = plan->fronts; front < plan->fronts + count; front++) {
        front->first_panel = (int32_t)panels;
        front->vector = plan->vector_length;
        panels += panels_of(front);
        plan->vector_length += front->height;
    }
    CORRIE_TRY(check_count(plan, panels));
    plan->panel_count = (int32_t)panels;
    plan->panels = corrie_host_zeros(&plan->arena, panels, sizeof *plan->panels);
    plan->start = corrie_host_zeros(&plan->arena, panels, sizeof *plan->start);
    plan->destination = corrie_host_alloc(&plan->arena, symbolic->row_offsets[count], sizeof *plan->destination);
    plan->first_row = corrie_host_alloc(&plan->arena, symbolic->columns, sizeof *plan->first_row);
    CORRIE_TRY(plan->arena.status);
#pragma omp parallel for num_threads(team) schedule(dynamic, count / (16 * team) + 1)
    for (int32_t s = 0; s < count; s++)
        arrange_rows(symbolic, lead_counts, s, plan);
    for (int32_t s = 0; s < count; s++)
        blocks += place_front(symbolic, s, plan);
    plan->block_count = (int32_t)blocks;
    return check_count(plan, blocks);
}

static int class_of(const corrie_qr_block *block) {
    int k = 0;
    while (block->rows > PANEL << k)
        k++;
    return k;
}

/* Advances blocks[k + 1] of a round once for each of its blocks of class k, and with `store` puts the block there. */
static void visit_blocks(int32_t fronts, bool store, corrie_qr_plan *plan) {
    int64_t triangle = 0;
    for (int32_t s = 0; s < fronts; s++) {
        const corrie_qr_front *front = plan->fronts + s;
        for (int32_t p = 0; p < reduced_panels(front); p++) {
            corrie_qr_round *round = plan->rounds + plan->start[front->first_panel + p];
            stage at = first_stage(plan, s, p);
            do {
                for (int32_t k = 0; k < at.count; k++) {
                    corrie_qr_block block = block_of(plan, &at, k);
                    block.triangle = triangle;
                    triangle += triangle_length(front, &block);
                    const int32_t slot = round->blocks[class_of(&block) + 1]++;
                    if (store) {
                        plan->blocks[slot] = block;
                        plan->first_task[slot] = corrie_qr_strips(front, p);
                    }
                }
                round++;
            } while (advance(&at));
        }
    }
}

/* `first_task` holds each block's count of them. */
static void number_tasks(corrie_qr_round *round, int32_t *first_task) {
    for (int32_t k = 0, total = 0; k < CLASSES; k++) {
        for (int32_t block = round->blocks[k]; block < round->blocks[k + 1]; block++) {
            const int32_t strips = first_task[block];
            first_task[block] = total;
            total += strips;
        }
        round->tasks[k + 1] = total;
    }
}

corrie_status corrie_qr_plan_schedule(const corrie_symbolic *symbolic, corrie_qr_plan *plan) {
    plan->blocks = corrie_host_alloc(&plan->arena, plan->block_count, sizeof *plan->blocks);
    plan->first_task = corrie_host_alloc(&plan->arena, plan->block_count, sizeof *plan->first_task);
    plan->rounds = corrie_host_zeros(&plan->arena, plan->round_count, sizeof *plan->rounds);
    plan->levels = corrie_host_alloc(&plan->arena, symbolic->levels, sizeof *plan->levels);
    CORRIE_TRY(plan->arena.status);
    visit_blocks(symbolic->supernodes, false, plan);
    for (int32_t r = 0, total = 0; r < plan->round_count; r++) {
        int32_t *blocks = plan->rounds[r].blocks;
        blocks[0] = total;
        for (int k = 1; k <= CLASSES; k++) {
            const int32_t count = blocks[k];
            blocks[k] = total;
            total += count;
        }
    }
    visit_blocks(symbolic->supernodes, true, plan);
    for (int32_t r = 0; r < plan->round_count; r++)
        number_tasks(plan->rounds + r, plan->first_task);

    for (int32_t k = 0; k < symbolic->levels; k++)
        plan->levels[k] = (corrie_qr_level){symbolic->level_offsets[k], symbolic->level_offsets[k + 1], 0};
    for (int32_t s = 0; s < symbolic->supernodes; s++) {
        int32_t *greatest = &plan->levels[symbolic->level[s]].greatest_order;
        *greatest = (int32_t)corrie_max(*greatest, plan->fronts[s].order);
    }
    return CORRIE_OK;
}
