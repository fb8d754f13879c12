#include "direct/parts.h"

#include <string.h>

enum {
    OUTSIDE = -1,
    REACHED = -2
};

static void *next_array(corrie_part *part, int64_t count, size_t size) {
    void *array = part->block ? (char *)part->block + part->bytes : NULL;
    part->bytes += corrie_round_up(count * (int64_t)size, sizeof(int64_t));
    return array;
}

static void lay_out(corrie_part *part) {
    const corrie_part_sizes *sizes = &part->sizes;
    corrie_symbolic *symbolic = &part->symbolic;
    part->bytes = 0;
    symbolic->first = next_array(part, sizes->fronts + 1, sizeof *symbolic->first);
    symbolic->parent = next_array(part, sizes->fronts, sizeof *symbolic->parent);
    symbolic->child_offsets = next_array(part, sizes->fronts + 2, sizeof *symbolic->child_offsets);
    symbolic->children = next_array(part, sizes->fronts, sizeof *symbolic->children);
    symbolic->row_offsets = next_array(part, sizes->fronts + 1, sizeof *symbolic->row_offsets);
    symbolic->rows = next_array(part, sizes->rows, sizeof *symbolic->rows);
    symbolic->relative = next_array(part, sizes->rows, sizeof *symbolic->relative);
    symbolic->permutation = next_array(part, sizes->columns, sizeof *symbolic->permutation);
    part->unknowns = next_array(part, sizes->pivots, sizeof *part->unknowns);
    part->block_numbers = next_array(part, sizes->blocks, sizeof *part->block_numbers);
    part->entries = next_array(part, sizes->entries, sizeof *part->entries);
    part->links = next_array(part, sizes->links, sizeof *part->links);
}

corrie_status corrie_part_allocate(corrie_arena *arena, corrie_part *part) {
    part->block = NULL;
    part->symbolic = (corrie_symbolic){.arena = {.context = arena->context},
                                       .columns = (int32_t)part->sizes.pivots,
                                       .supernodes = (int32_t)part->sizes.fronts,
                                       .largest_front = (int32_t)part->sizes.columns};
    lay_out(part);
    part->block = corrie_host_zeros(arena, part->bytes, 1);
    lay_out(part);
    return arena->status;
}

static int32_t start_of(const corrie_carver *carver, int32_t node) {
    return carver->node_starts ? carver->node_starts[node] : node;
}

/* A node's columns are in one supernode. */
static int32_t part_of_block(const corrie_carver *carver, int32_t row, int64_t block) {
    const int32_t *position = carver->symbolic->position;
    const int64_t column =
        corrie_min(position[start_of(carver, row)], position[start_of(carver, carver->pattern->indices[block])]);
    return carver->mapping.part_of[carver->symbolic->supernode_of[column]];
}

/* A counting sort. */
static void sort_blocks(const corrie_carver *carver, int parts) {
    const corrie_pattern *pattern = carver->pattern;
    int64_t *next = carver->block_starts + 1;
    for (int32_t row = 0; row < pattern->nodes; row++)
        for (int64_t k = pattern->offsets[row]; k < pattern->offsets[row + 1]; k++)
            next[part_of_block(carver, row, k) + 1]++;
    for (int part = 0; part < parts; part++)
        next[part + 1] += next[part];
    for (int32_t row = 0; row < pattern->nodes; row++)
        for (int64_t k = pattern->offsets[row]; k < pattern->offsets[row + 1]; k++)
            carver->block_numbers[next[part_of_block(carver, row, k)]++] = k;
}

corrie_status corrie_carver_init(corrie_arena *arena, const corrie_pattern *pattern, const corrie_symbolic *symbolic,
                                 int ranks, corrie_carver *carver) {
    *carver = (corrie_carver){.pattern = pattern, .symbolic = symbolic};
    CORRIE_TRY(corrie_mapping_find(arena, symbolic, ranks, &carver->mapping));
    const int parts = carver->mapping.phases * ranks;
    carver->block_starts = corrie_host_zeros(arena, parts + 2, sizeof(int64_t));
    carver->block_numbers = corrie_host_alloc(arena, pattern->offsets[pattern->nodes], sizeof(int64_t));
    carver->local_front = corrie_host_alloc(arena, symbolic->supernodes, sizeof(int32_t));
    carver->local_column = corrie_host_alloc(arena, symbolic->columns, sizeof(int32_t));
    if (pattern->sizes)
        carver->node_starts = corrie_host_zeros(arena, (int64_t)pattern->nodes + 1, sizeof(int32_t));
    CORRIE_TRY(arena->status);
    for (int32_t node = 0; pattern->sizes && node < pattern->nodes; node++)
        carver->node_starts[node + 1] = carver->node_starts[node] + pattern->sizes[node];
    sort_blocks(carver, parts);
    return CORRIE_OK;
}

/* ---- One part ---- */

typedef struct cut {
    const corrie_carver *carver;
    const corrie_symbolic *whole;
    const int32_t *part_of;
    int32_t number;
    corrie_part *part;
} cut;

static bool is_own(const cut *self, int32_t s) {
    return s >= 0 && self->part_of[s] == self->number;
}

/* Whether the edge from s to its parent has one end in the part. */
static bool is_link(const cut *self, int32_t s) {
    return self->whole->parent[s] >= 0 && is_own(self, s) != is_own(self, self->whole->parent[s]);
}

static void count_front(const cut *self, int32_t s, int64_t width) {
    corrie_part_sizes *sizes = &self->part->sizes;
    const int64_t below = self->whole->row_offsets[s + 1] - self->whole->row_offsets[s];
    self->carver->local_front[s] = (int32_t)sizes->fronts++;
    sizes->rows += below;
    sizes->links += is_link(self, s);
    sizes->factor_entries += (double)corrie_trapezoid_entries(width, below);
    sizes->factor_flops += corrie_trapezoid_flops((double)width, (double)below);
}

/* A path up the tree that leaves a part never returns to it, so a front's rows still rise in the new numbering. */
static void number_fronts_and_columns(const cut *self) {
    const corrie_symbolic *whole = self->whole;
    corrie_part_sizes *sizes = &self->part->sizes;
    int32_t *local = self->carver->local_column;
    for (int32_t column = 0; column < whole->columns; column++)
        local[column] = is_own(self, whole->supernode_of[column]) ? (int32_t)sizes->pivots++ : OUTSIDE;
    for (int32_t s = 0; s < whole->supernodes; s++) {
        if (!is_own(self, s))
            continue;
        count_front(self, s, whole->first[s + 1] - whole->first[s]);
        for (int64_t k = whole->row_offsets[s]; is_link(self, s) && k < whole->row_offsets[s + 1]; k++)
            local[whole->rows[k]] = REACHED;
    }
    for (int32_t s = 0; s < whole->supernodes; s++)
        if (!is_own(self, s) && is_link(self, s))
            count_front(self, s, 0);
    sizes->columns = sizes->pivots;
    for (int32_t column = 0; column < whole->columns; column++)
        if (local[column] == REACHED)
            local[column] = (int32_t)sizes->columns++;
}

static void copy_front(const cut *self, int32_t s, corrie_link **link) {
    const corrie_symbolic *whole = self->whole;
    corrie_symbolic *own = &self->part->symbolic;
    const int32_t front = self->carver->local_front[s], parent = whole->parent[s], ranks = self->carver->mapping.ranks;
    const bool is_guest = !is_own(self, s);
    own->first[front + 1] = own->first[front] + (is_guest ? 0 : whole->first[s + 1] - whole->first[s]);
    own->parent[front] = is_own(self, parent) ? self->carver->local_front[parent] : -1;
    int64_t at = own->row_offsets[front];
    for (int64_t k = whole->row_offsets[s]; k < whole->row_offsets[s + 1]; k++, at++) {
        own->rows[at] = self->carver->local_column[whole->rows[k]];
        own->relative[at] = whole->relative[k];
    }
    own->row_offsets[front + 1] = at;
    if (is_link(self, s))
        *(*link)++ =
            (corrie_link){s, self->part_of[s] / ranks, self->part_of[is_guest ? s : parent] % ranks, front, is_guest};
}

static void copy_tree(const cut *self) {
    corrie_symbolic *own = &self->part->symbolic;
    corrie_link *link = self->part->links;
    for (int32_t s = 0; s < self->whole->supernodes; s++)
        if (is_own(self, s))
            copy_front(self, s, &link);
    for (int32_t s = 0; s < self->whole->supernodes; s++)
        if (!is_own(self, s) && is_link(self, s))
            copy_front(self, s, &link);
    corrie_list_by_key(own->parent, own->supernodes, own->supernodes, own->child_offsets, own->children);
}

static void list_unknowns(const cut *self) {
    corrie_part *part = self->part;
    for (int32_t unknown = 0, count = 0; unknown < self->whole->columns; unknown++) {
        const int32_t column = self->carver->local_column[self->whole->position[unknown]];
        if (column >= 0 && column < part->sizes.pivots) {
            part->symbolic.permutation[column] = count;
            part->unknowns[count++] = unknown;
        }
    }
}

/* Returns the number of the part's entries, and lists them unless `entries` is NULL. */
static int64_t locate_entries(const cut *self, corrie_front_entry *entries) {
    const corrie_carver *carver = self->carver;
    const corrie_symbolic *whole = self->whole;
    const corrie_front_map map = {whole->position, whole->supernode_of, whole->first, whole->rows, whole->row_offsets};
    int64_t count = 0;
    int32_t row = 0;
    for (int64_t k = carver->block_starts[self->number]; k < carver->block_starts[self->number + 1]; k++) {
        while (carver->pattern->offsets[row + 1] <= carver->block_numbers[k])
            row++;
        const int32_t column = carver->pattern->indices[carver->block_numbers[k]];
        for (int32_t i = start_of(carver, row); i < start_of(carver, row + 1); i++)
            for (int32_t j = start_of(carver, column); j < start_of(carver, column + 1); j++, count++)
                if (entries) {
                    entries[count] = corrie_front_locate(&map, i, j);
                    entries[count].supernode = j > i ? -1 : carver->local_front[entries[count].supernode];
                }
    }
    return count;
}

corrie_status corrie_carve(const corrie_carver *carver, int32_t number, corrie_arena *arena, corrie_part *part) {
    const cut self = {carver, carver->symbolic, carver->mapping.part_of, number, part};
    *part = (corrie_part){.sizes.blocks = carver->block_starts[number + 1] - carver->block_starts[number]};
    part->sizes.entries = locate_entries(&self, NULL);
    number_fronts_and_columns(&self);
    CORRIE_TRY(corrie_part_allocate(arena, part));
    if (part->sizes.fronts > 0) {
        copy_tree(&self);
        list_unknowns(&self);
        locate_entries(&self, part->entries);
        memcpy(part->block_numbers, carver->block_numbers + carver->block_starts[number],
               (size_t)part->sizes.blocks * sizeof *part->block_numbers);
    }
    return CORRIE_OK;
}
