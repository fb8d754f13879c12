/* Groups the steps of an elimination into supernodes, and numbers the columns to suit.
 *
 * A step and its only child whose columns have the same rows form a "run". A run then joins its parent if that adds few
 * explicit zeros (Ashcraft and Grimes, ACM Trans. Math. Software 15, 1989): fewer, wider fronts suit any processor. */
#include "direct/supernodes.h"
#include "ordering/graph.h"

enum {
    NONE = -1,
    /* A child that joins its parent must wait for its siblings. This many columns take about as long as the level of
     * the tree that joining saves. */
    TOLERABLE_DELAY = 48
};

typedef struct run {
    int64_t zeros;
    int32_t first_step, parent;
    int32_t last_child, previous_sibling;
    int32_t own_width, width; /* without and with the runs that have joined it */
    int32_t below;
    int32_t finish;    /* the most columns on a path from a leaf to its end */
    int32_t supernode; /* until they are numbered: NONE if it has joined its parent */
    int32_t first_column;
} run;

typedef struct forest {
    const corrie_elimination *elimination;
    int team;
    run *runs; /* in postorder, and one more that ends the steps */
    int32_t count;
} forest;

static int32_t step_width(const corrie_elimination *elimination, int32_t step) {
    return elimination->graph.weights[elimination->order[step]];
}

/* Sets run_of[step] to whether the step starts a run. */
static void find_starts(const forest *f, int32_t *run_of) {
    const corrie_elimination *e = f->elimination;
    const int32_t n = e->graph.vertices;
#pragma omp parallel num_threads(f->team)
    {
#pragma omp for schedule(static)
        for (int32_t i = 0; i < n; i++)
            run_of[i] = i == 0 || e->parent[i - 1] != i || e->below[i - 1] != e->below[i] + step_width(e, i);
#pragma omp for schedule(static) nowait
        for (int32_t i = 0; i < n; i++)
            if (e->parent[i] > i + 1)
                __atomic_store_n(&run_of[e->parent[i]], 1, __ATOMIC_RELAXED);
    }
}

static corrie_status find_runs(forest *f, int32_t *run_of, corrie_arena *work) {
    const corrie_elimination *e = f->elimination;
    const int32_t n = e->graph.vertices;
    find_starts(f, run_of);
    for (int32_t i = 0; i < n; i++) {
        f->count += run_of[i];
        run_of[i] = f->count - 1;
    }
    f->runs = corrie_host_alloc(work, (int64_t)f->count + 1, sizeof *f->runs);
    CORRIE_TRY(work->status);
    f->runs[f->count].first_step = n;
#pragma omp parallel for num_threads(f->team) schedule(static)
    for (int32_t i = 0; i < n; i++) {
        if (i > 0 && run_of[i - 1] == run_of[i])
            continue;
        int32_t last = i, width = step_width(e, i);
        while (last + 1 < n && run_of[last + 1] == run_of[i])
            width += step_width(e, ++last);
        f->runs[run_of[i]] = (run){.first_step = i,
                                   .parent = e->parent[last] == NONE ? NONE : run_of[e->parent[last]],
                                   .last_child = NONE,
                                   .own_width = width,
                                   .width = width,
                                   .below = e->below[last]};
    }
    return CORRIE_OK;
}

/* `siblings_finish` is the latest finish among the parent's other children. */
static void try_joining(run *child, run *parent, int32_t siblings_finish, const corrie_amalgamation *rule) {
    const int64_t added = (int64_t)child->width * (parent->width + parent->below - child->below);
    const int64_t zeros = child->zeros + parent->zeros + added;
    const int64_t entries = corrie_trapezoid_entries(child->width + parent->width, parent->below);
    const int64_t saved = corrie_trapezoid_entries(child->below, 0); /* the update that need not be passed on */
    const int64_t delay = corrie_min(child->width, (int64_t)siblings_finish + child->width - child->finish);
    if ((double)(zeros - rule->zeros) > rule->fraction * (double)entries || added - rule->zeros > saved ||
        delay > TOLERABLE_DELAY)
        return;
    parent->zeros = zeros;
    parent->width += child->width;
    child->supernode = NONE;
}

/* Children are tried from the last, whose subtree is the largest. */
static void join_children(run *runs, int32_t r, const corrie_amalgamation *rule) {
    run *parent = &runs[r];
    int32_t latest = 0, second = 0;
    for (int32_t c = parent->last_child; c != NONE; c = runs[c].previous_sibling) {
        second = (int32_t)corrie_max(second, corrie_min(latest, runs[c].finish));
        latest = (int32_t)corrie_max(latest, runs[c].finish);
    }
    for (int32_t c = parent->last_child; c != NONE; c = runs[c].previous_sibling)
        try_joining(&runs[c], parent, runs[c].finish == latest ? second : latest, rule);
    parent->finish = latest + parent->own_width;
}

/* Returns the number of supernodes. */
static int32_t amalgamate(const forest *f, const corrie_amalgamation *rule) {
    run *runs = f->runs;
    for (int32_t r = 0; r < f->count; r++) {
        join_children(runs, r, rule);
        if (runs[r].parent != NONE) {
            runs[r].previous_sibling = runs[runs[r].parent].last_child;
            runs[runs[r].parent].last_child = r;
        }
    }
    int32_t supernodes = 0;
    for (int32_t r = 0; r < f->count; r++)
        supernodes += runs[r].supernode != NONE;
    return supernodes;
}

/* Goes down from the roots, giving each supernode its columns from the last. Meanwhile the `width` of its top run
 * counts the columns that are left, and `last_child` of each run is that top run. */
static void number_supernodes(const forest *f, corrie_symbolic *symbolic) {
    run *runs = f->runs;
    int32_t s = symbolic->supernodes;
    symbolic->first[s] = symbolic->columns;
    for (int32_t r = f->count - 1; r >= 0; r--) {
        run *this = &runs[r];
        if (this->supernode == NONE) {
            this->last_child = runs[this->parent].last_child;
            this->supernode = runs[this->parent].supernode;
        } else {
            this->last_child = r;
            this->supernode = --s;
            symbolic->first[s] = symbolic->first[s + 1] - this->width;
            symbolic->parent[s] = this->parent == NONE ? NONE : runs[this->parent].supernode;
            symbolic->row_offsets[s + 1] = this->below;
        }
        runs[this->last_child].width -= this->own_width;
        this->first_column = symbolic->first[this->supernode] + runs[this->last_child].width;
    }
}

static void measure_supernodes(corrie_symbolic *symbolic) {
    symbolic->row_offsets[0] = 0;
    for (int32_t s = 0; s < symbolic->supernodes; s++) {
        const int64_t width = symbolic->first[s + 1] - symbolic->first[s], below = symbolic->row_offsets[s + 1];
        symbolic->row_offsets[s + 1] += symbolic->row_offsets[s];
        symbolic->padded_nonzeros += corrie_trapezoid_entries(width, below);
        symbolic->padded_flops += corrie_trapezoid_flops((double)width, (double)below);
        symbolic->largest_front = (int32_t)corrie_max(symbolic->largest_front, width + below);
    }
}

static void number_columns(const forest *f, const corrie_symbolic *symbolic, int32_t *column_of, int32_t *vertex_at) {
    const corrie_elimination *e = f->elimination;
#pragma omp parallel for num_threads(f->team) schedule(static)
    for (int32_t r = 0; r < f->count; r++) {
        int32_t column = f->runs[r].first_column;
        for (int32_t step = f->runs[r].first_step; step < f->runs[r + 1].first_step; step++) {
            const int32_t v = e->order[step];
            column_of[v] = column;
            vertex_at[column] = v;
            for (int32_t k = 0; k < e->graph.weights[v]; k++, column++) {
                const int32_t original = e->members ? e->members[e->member_offsets[v] + k] : v;
                symbolic->permutation[column] = original;
                symbolic->position[original] = column;
                symbolic->supernode_of[column] = f->runs[r].supernode;
            }
        }
    }
}

static corrie_status find(forest *f, const corrie_amalgamation *rule, corrie_symbolic *symbolic, int32_t *column_of,
                          int32_t *vertex_at, corrie_arena *work) {
    CORRIE_TRY(find_runs(f, column_of, work));
    symbolic->supernodes = amalgamate(f, rule);
    corrie_arena *arena = &symbolic->arena;
    const int64_t count = symbolic->supernodes;
    symbolic->first = corrie_host_alloc(arena, count + 1, sizeof *symbolic->first);
    symbolic->parent = corrie_host_alloc(arena, count, sizeof *symbolic->parent);
    symbolic->row_offsets = corrie_host_alloc(arena, count + 1, sizeof *symbolic->row_offsets);
    symbolic->permutation = corrie_host_alloc(arena, symbolic->columns, sizeof *symbolic->permutation);
    symbolic->position = corrie_host_alloc(arena, symbolic->columns, sizeof *symbolic->position);
    symbolic->supernode_of = corrie_host_alloc(arena, symbolic->columns, sizeof *symbolic->supernode_of);
    CORRIE_TRY(arena->status);
    number_supernodes(f, symbolic);
    measure_supernodes(symbolic);
    number_columns(f, symbolic, column_of, vertex_at);
    return CORRIE_OK;
}

corrie_status corrie_supernodes_find(const corrie_elimination *elimination, const corrie_amalgamation *amalgamation,
                                     corrie_symbolic *symbolic, int32_t *column_of, int32_t *vertex_at) {
    corrie_arena work = {.context = symbolic->arena.context};
    forest f = {.elimination = elimination, .team = corrie_graph_team(work.context, 4 * (int64_t)symbolic->columns)};
    const corrie_status status = find(&f, amalgamation, symbolic, column_of, vertex_at, &work);
    corrie_arena_release(&work);
    return status;
}
