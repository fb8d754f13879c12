/* The first rank gathers the pattern, orders it, and sends each rank its parts of the tree (parts.h). A part is
 * factored like any forest. After each phase, the updates of its roots go to their parents' ranks; a forward solve
 * sends its vectors the same way, and a backward solve sends solutions down. */
#include "direct/spread.h"

#include <stdlib.h>

#include "core/route.h"
#include "core/slices.h"
#include "direct/cholesky_cost.h"

/* What this rank does in one phase. Without fronts it still gives values to the others' routes. */
typedef struct phase {
    corrie_arena part_arena; /* until it is prepared */
    corrie_part part;
    corrie_cholesky *cholesky; /* or NULL */
    corrie_forest forest;
    char *work;
    int32_t *unknowns; /* as the part's */
    corrie_route entry_route, unknown_route;
    void *values, *vector;
} phase;

typedef struct edge {
    corrie_link link;
    const phase *at;
    corrie_front front;
} edge;

struct corrie_spread_factor {
    corrie_arena arena;
    corrie_group *group;
    corrie_cholesky_settings settings;
    corrie_lower_rows rows; /* its arrays are borrowed until the factor is prepared */
    int64_t *entry_starts;
    int phase_count, edge_count;
    phase *phases;
    edge *edges; /* by the child's phase, and then in an order that both ends share */
    corrie_swap *swaps;
};

/* ---- Analysis ---- */

/* What only the first rank has. */
typedef struct analysis {
    corrie_arena arena;
    corrie_pattern pattern;
    corrie_symbolic symbolic;
    corrie_carver carver;
    struct {
        corrie_cholesky_cost cost;
        int64_t phases;
    } news;
} analysis;

static corrie_status gather_pattern(corrie_spread_factor *factor, analysis *whole) {
    corrie_group *group = factor->group;
    const corrie_lower_rows *rows = &factor->rows;
    const int64_t count = rows->offsets[rows->count];
    CORRIE_TRY(corrie_slices_find(group, &factor->arena, count, &factor->entry_starts));
    const int64_t all_rows = group->rank == 0 ? rows->starts[group->ranks] : 0;
    const int64_t all_entries = group->rank == 0 ? factor->entry_starts[group->ranks] : 0;
    int64_t *offsets = corrie_host_zeros(&whole->arena, all_rows + 1, sizeof *offsets);
    int32_t *indices = corrie_host_alloc(&whole->arena, all_entries, sizeof *indices);
    CORRIE_TRY(whole->arena.status);
    CORRIE_TRY(corrie_slices_move(group, (corrie_slice){rows->starts[group->rank], rows->count, rows->offsets + 1},
                                  (corrie_slice){0, all_rows, offsets + 1}, sizeof *offsets));
    for (int rank = 0; all_rows > 0 && rank < group->ranks; rank++)
        for (int64_t row = rows->starts[rank]; row < rows->starts[rank + 1]; row++)
            offsets[row + 1] += factor->entry_starts[rank];
    whole->pattern = (corrie_pattern){.nodes = (int32_t)all_rows, .offsets = offsets, .indices = indices};
    return corrie_slices_move(group, (corrie_slice){factor->entry_starts[group->rank], count, rows->columns},
                              (corrie_slice){0, all_entries, indices}, sizeof *indices);
}

static corrie_status analyse(const corrie_spread_factor *factor, analysis *whole) {
    corrie_context *context = factor->group->context;
    const corrie_cholesky_settings *settings = &factor->settings;
    const corrie_amalgamation amalgamation = corrie_cholesky_amalgamation(context);
    corrie_elimination elimination;
    corrie_status status =
        corrie_elimination_find(context, &whole->pattern, settings->ordering, settings->given, &elimination);
    if (status == CORRIE_OK) {
        whole->news.cost = corrie_cholesky_forecast(context, &elimination, factor->entry_starts[factor->group->ranks],
                                                    settings->single_factor ? CORRIE_SINGLE : settings->precision);
        status = corrie_symbolic_analyse(&elimination, &amalgamation, &whole->symbolic);
    }
    corrie_elimination_release(&elimination);
    CORRIE_TRY(status);
    CORRIE_TRY(
        corrie_carver_init(&whole->arena, &whole->pattern, &whole->symbolic, factor->group->ranks, &whole->carver));
    whole->news.phases = whole->carver.mapping.phases;
    return CORRIE_OK;
}

static corrie_status send_part(corrie_group *group, const analysis *whole, int phase_number, int rank) {
    corrie_arena arena = {.context = group->context};
    corrie_part part;
    corrie_status status = corrie_carve(&whole->carver, phase_number * group->ranks + rank, &arena, &part);
    if (status == CORRIE_OK)
        status = corrie_group_swap(group, &(corrie_swap){rank, &part.sizes, .sent_bytes = sizeof part.sizes}, 1);
    if (status == CORRIE_OK)
        status = corrie_group_swap(group, &(corrie_swap){rank, part.block, .sent_bytes = part.bytes}, 1);
    corrie_arena_release(&arena);
    return status;
}

static corrie_status receive_part(corrie_group *group, phase *own) {
    corrie_part *part = &own->part;
    CORRIE_TRY(
        corrie_group_swap(group, &(corrie_swap){.received = &part->sizes, .received_bytes = sizeof part->sizes}, 1));
    CORRIE_TRY(corrie_part_allocate(&own->part_arena, part));
    return corrie_group_swap(group, &(corrie_swap){.received = part->block, .received_bytes = part->bytes}, 1);
}

static corrie_status share_parts(corrie_spread_factor *factor, analysis *whole) {
    corrie_group *group = factor->group;
    CORRIE_TRY(gather_pattern(factor, whole));
    if (group->rank == 0)
        CORRIE_TRY(analyse(factor, whole));
    CORRIE_TRY(corrie_group_add_on_host(group, &whole->news, sizeof whole->news, CORRIE_UINT8));
    factor->phases = corrie_host_zeros(&factor->arena, whole->news.phases, sizeof *factor->phases);
    CORRIE_TRY(factor->arena.status);
    factor->phase_count = (int)whole->news.phases;
    for (int number = 0; number < factor->phase_count; number++) {
        phase *own = &factor->phases[number];
        own->part_arena.context = group->context;
        for (int rank = 1; group->rank == 0 && rank < group->ranks; rank++)
            CORRIE_TRY(send_part(group, whole, number, rank));
        CORRIE_TRY(group->rank == 0 ? corrie_carve(&whole->carver, number * group->ranks, &own->part_arena, &own->part)
                                    : receive_part(group, own));
    }
    return CORRIE_OK;
}

corrie_status corrie_spread_create(corrie_group *group, const corrie_lower_rows *rows,
                                   const corrie_cholesky_settings *settings, corrie_spread_factor **factor,
                                   corrie_cholesky_cost *cost) {
    corrie_arena arena = {.context = group->context};
    *factor = corrie_host_alloc(&arena, 1, sizeof **factor);
    CORRIE_TRY(arena.status);
    **factor = (corrie_spread_factor){arena, group, *settings, .rows = *rows};
    analysis whole = {.arena.context = group->context};
    const corrie_status status = share_parts(*factor, &whole);
    *cost = whole.news.cost;
    corrie_symbolic_release(&whole.symbolic);
    corrie_arena_release(&whole.arena);
    return status;
}

static void release_part(phase *own) {
    corrie_symbolic_release(&own->part.symbolic);
    corrie_arena_release(&own->part_arena);
}

void corrie_spread_destroy(corrie_spread_factor *factor) {
    if (!factor)
        return;
    for (phase *own = factor->phases; own < factor->phases + factor->phase_count; own++) {
        corrie_cholesky_destroy(own->cholesky);
        release_part(own);
    }
    corrie_arena_release(&factor->arena);
}

/* ---- Preparing ---- */

static corrie_status prepare_routes(corrie_spread_factor *factor, phase *own) {
    corrie_arena *arena = &factor->arena;
    const corrie_part *part = &own->part;
    const corrie_precision precision = factor->settings.precision;
    CORRIE_TRY(corrie_route_create(arena, factor->group, precision, factor->entry_starts, factor->rows.places,
                                   part->entry_numbers, part->sizes.entries, &own->entry_route));
    CORRIE_TRY(corrie_route_create(arena, factor->group, precision, factor->rows.starts, NULL, part->unknowns,
                                   part->sizes.pivots, &own->unknown_route));
    own->values = corrie_backend_alloc(arena, part->sizes.entries, corrie_real_size(precision));
    own->vector = corrie_backend_alloc(arena, part->sizes.pivots, corrie_real_size(precision));
    own->unknowns = corrie_host_alloc(arena, part->sizes.pivots, sizeof *own->unknowns);
    CORRIE_TRY(arena->status);
    for (int64_t k = 0; k < part->sizes.pivots; k++)
        own->unknowns[k] = (int32_t)part->unknowns[k];
    return CORRIE_OK;
}

static corrie_status prepare_forest(corrie_spread_factor *factor, phase *own) {
    corrie_context *context = factor->group->context;
    void *work = NULL;
    CORRIE_TRY(corrie_cholesky_of_part(context, &own->part, &factor->settings, &own->cholesky));
    own->forest = *corrie_cholesky_forest(own->cholesky, &work);
    own->work = work;
    for (const corrie_link *link = own->part.links; link < own->part.links + own->part.sizes.links; link++) {
        edge *made = &factor->edges[factor->edge_count++];
        *made = (edge){*link, .at = own};
        CORRIE_TRY(corrie_download(context, &made->front, own->forest.fronts + link->front, sizeof made->front));
    }
    return CORRIE_OK;
}

/* An edge within one rank has both ends here, the child's first. */
static int in_order_of_sending(const void *a, const void *b) {
    const corrie_link *one = &((const edge *)a)->link, *other = &((const edge *)b)->link;
    if (one->child_phase != other->child_phase)
        return one->child_phase - other->child_phase;
    return one->child != other->child ? one->child - other->child : one->is_guest - other->is_guest;
}

corrie_status corrie_spread_prepare(corrie_spread_factor *factor) {
    phase *const end = factor->phases + factor->phase_count;
    int64_t links = 0;
    for (phase *own = factor->phases; own < end; own++) {
        CORRIE_TRY(prepare_routes(factor, own));
        links += own->part.sizes.links;
    }
    factor->edges = corrie_host_alloc(&factor->arena, links, sizeof *factor->edges);
    factor->swaps = corrie_host_alloc(&factor->arena, links, sizeof *factor->swaps);
    CORRIE_TRY(factor->arena.status);
    for (phase *own = factor->phases; own < end; own++) {
        if (own->part.sizes.fronts > 0)
            CORRIE_TRY(prepare_forest(factor, own));
        release_part(own);
    }
    qsort(factor->edges, (size_t)factor->edge_count, sizeof *factor->edges, in_order_of_sending);
    return CORRIE_OK;
}

/* ---- Along the edges ---- */

typedef enum cargo {
    UPDATES,
    FORWARD_VECTORS,
    SOLUTIONS /* the only one that goes down; it travels where the forward vector did */
} cargo;

static char *work_at(const phase *own, int64_t element) {
    return own->work + CORRIE_SOLVE_WORK_HEAD + element * (int64_t)corrie_real_size(own->forest.vector_precision);
}

static char *hold_of(const edge *end, cargo kind, int64_t *bytes) {
    const corrie_forest *forest = &end->at->forest;
    if (kind == UPDATES) {
        const int64_t size = (int64_t)corrie_real_size(forest->precision);
        *bytes = corrie_update_size(&end->front) * size;
        return (char *)forest->store + end->front.update * size;
    }
    *bytes = (end->front.order - end->front.width) * (int64_t)corrie_real_size(forest->vector_precision);
    return work_at(end->at, 2 * (int64_t)forest->columns + end->front.rows);
}

/* Copies the solutions of each guest's rows to its hold, or those in each root's hold to their rows. */
static void shuffle_solutions(const corrie_spread_factor *factor, int child_phase, bool of_guests) {
    for (const edge *end = factor->edges; end < factor->edges + factor->edge_count; end++) {
        if (end->link.child_phase != child_phase || end->link.is_guest != of_guests)
            continue;
        const corrie_forest *forest = &end->at->forest;
        int64_t bytes;
        char *hold = hold_of(end, SOLUTIONS, &bytes), *solutions = work_at(end->at, forest->columns);
        corrie_shuffle_run(factor->group->context,
                           (corrie_shuffle){of_guests ? CORRIE_GATHER : CORRIE_SCATTER, forest->vector_precision,
                                            end->front.order - end->front.width, forest->rows + end->front.rows,
                                            of_guests ? solutions : hold, of_guests ? hold : solutions});
    }
}

/* Carries cargo along the edges whose children are of one phase. */
static corrie_status carry(const corrie_spread_factor *factor, int child_phase, cargo kind) {
    corrie_group *group = factor->group;
    int count = 0;
    for (const edge *end = factor->edges; end < factor->edges + factor->edge_count; end++) {
        if (end->link.child_phase != child_phase)
            continue;
        int64_t bytes;
        char *hold = hold_of(end, kind, &bytes);
        const bool sends = end->link.is_guest == (kind == SOLUTIONS);
        if (end->link.peer != group->rank)
            factor->swaps[count++] = sends ? (corrie_swap){end->link.peer, hold, .sent_bytes = bytes}
                                           : (corrie_swap){end->link.peer, .received = hold, .received_bytes = bytes};
        else if (sends)
            corrie_copy(group->context, hold_of(end + (end->link.is_guest ? -1 : 1), kind, &bytes), hold,
                        (size_t)bytes);
    }
    return count > 0 ? corrie_swap_backend(group, factor->swaps, count) : CORRIE_OK;
}

static corrie_status fetch(corrie_route *route, const void *own, void *taken) {
    CORRIE_TRY(corrie_route_start(route, own, taken));
    return corrie_route_finish(route, taken);
}

/* ---- Factoring and solving ---- */

corrie_status corrie_spread_factorise(corrie_spread_factor *factor, const void *values) {
    for (phase *own = factor->phases; own < factor->phases + factor->phase_count; own++)
        CORRIE_TRY(fetch(&own->entry_route, values, own->values));
    for (int number = 0; number < factor->phase_count; number++) {
        const phase *own = &factor->phases[number];
        if (own->cholesky)
            CORRIE_TRY(corrie_cholesky_factor(own->cholesky, own->values, NULL));
        CORRIE_TRY(carry(factor, number, UPDATES));
    }
    return CORRIE_OK;
}

static void sweep(corrie_context *context, const phase *own, bool forward) {
    if (!own->cholesky)
        return;
    corrie_forest half = own->forest;
    half.has_known_values = true;
    if (forward) {
        half.sweep_count = half.forward_sweeps;
    } else {
        half.sweeps += half.forward_sweeps;
        half.sweep_count -= half.forward_sweeps;
        half.forward_sweeps = 0;
    }
    CORRIE_STEPS(context, corrie_forest)->solve(context, &half, 1, own->vector, own->vector, own->work);
}

static corrie_status solve_column(corrie_spread_factor *factor, const void *b, void *x, size_t bytes) {
    corrie_context *context = factor->group->context;
    phase *const end = factor->phases + factor->phase_count;
    for (phase *own = factor->phases; own < end; own++) {
        CORRIE_TRY(fetch(&own->unknown_route, b, own->vector));
        if (own->cholesky)
            corrie_fill_bytes(context, own->work, 0xff, (size_t)corrie_solve_work_bytes(&own->forest, 1));
    }
    for (int number = 0; number < factor->phase_count; number++) {
        sweep(context, &factor->phases[number], true);
        CORRIE_TRY(carry(factor, number, FORWARD_VECTORS));
    }
    for (int number = factor->phase_count - 1; number >= 0; number--) {
        shuffle_solutions(factor, number, true);
        CORRIE_TRY(carry(factor, number, SOLUTIONS));
        shuffle_solutions(factor, number, false);
        sweep(context, &factor->phases[number], false);
    }
    corrie_fill_bytes(context, x, 0, bytes);
    for (phase *own = factor->phases; own < end; own++) {
        CORRIE_TRY(corrie_route_start_back(&own->unknown_route, own->vector));
        CORRIE_TRY(corrie_route_finish_back(&own->unknown_route, x));
    }
    return CORRIE_OK;
}

corrie_status corrie_spread_solve(corrie_spread_factor *factor, int64_t count, const void *b, void *x) {
    const size_t bytes = (size_t)factor->rows.count * corrie_real_size(factor->settings.precision);
    for (size_t k = 0; k < (size_t)count; k++)
        CORRIE_TRY(solve_column(factor, (const char *)b + k * bytes, (char *)x + k * bytes, bytes));
    return CORRIE_OK;
}

/* A failure in the earliest phase is not the result of another. */
corrie_status corrie_spread_read_outcome(corrie_spread_factor *factor, corrie_cholesky_outcome *outcome) {
    double sums[2] = {0};
    int64_t failure = -1;
    for (int64_t number = factor->phase_count - 1; number >= 0; number--) {
        const phase *own = &factor->phases[number];
        if (!own->cholesky)
            continue;
        CORRIE_TRY(corrie_cholesky_read_outcome(own->cholesky, outcome));
        sums[0] += (double)outcome->replaced_pivots;
        sums[1] += outcome->log_determinant;
        if (outcome->failed_column >= 0)
            failure = number << 32 | own->unknowns[outcome->failed_column];
    }
    CORRIE_TRY(corrie_group_sum(factor->group, sums, CORRIE_COUNT_OF(sums)));
    CORRIE_TRY(corrie_group_first(factor->group, &failure));
    *outcome = (corrie_cholesky_outcome){failure < 0 ? -1 : failure & INT32_MAX, (int64_t)sums[0], sums[1]};
    return CORRIE_OK;
}
