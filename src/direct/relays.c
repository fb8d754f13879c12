#include "direct/relays.h"

#include <string.h>

enum {
    FEWEST_MEMBERS = 4,
    MOST_MEMBERS = 16,
    FREE_ORDER = 64 /* a relay may always have this many rows */
};

/* One round of grouping. While `grown` is NULL, the relays are only counted. */
typedef struct grouping {
    const corrie_symbolic *old;
    corrie_symbolic *grown;
    int32_t supernodes;
    int64_t rows;
    int32_t *united, *spare; /* the group's rows so far, as indices in the parent's front */
    int32_t order;
} grouping;

static int32_t below(const corrie_symbolic *symbolic, int32_t s) {
    return (int32_t)(symbolic->row_offsets[s + 1] - symbolic->row_offsets[s]);
}

/* Adds a child's rows to the group's, unless there would then be more than `most`. */
static bool unite(grouping *self, int32_t child, int32_t most) {
    const int32_t *own = self->old->relative + self->old->row_offsets[child], *own_end = own + below(self->old, child);
    int32_t *merged = self->spare, count = 0;
    for (int32_t k = 0; k < self->order || own < own_end;) {
        const int32_t row = corrie_min(k < self->order ? self->united[k] : INT32_MAX, own < own_end ? *own : INT32_MAX);
        if (count == most)
            return false;
        merged[count++] = row;
        k += k < self->order && self->united[k] == row;
        own += own < own_end && *own == row;
    }
    self->spare = self->united;
    self->united = merged;
    self->order = count;
    return true;
}

static void write_relay(const grouping *self, int32_t parent, const int32_t *members, int32_t count) {
    corrie_symbolic *grown = self->grown;
    const int32_t relay = self->supernodes;
    grown->first[relay + 1] = grown->columns;
    grown->parent[relay] = parent;
    grown->row_offsets[relay + 1] = self->rows + self->order;
    memcpy(grown->relative + self->rows, self->united, (size_t)self->order * sizeof *self->united);
    for (int32_t k = 0; k < count; k++) {
        grown->parent[members[k]] = relay;
        int32_t place = 0;
        for (int64_t i = grown->row_offsets[members[k]]; i < grown->row_offsets[members[k] + 1]; i++) {
            while (self->united[place] < grown->relative[i])
                place++;
            grown->relative[i] = place;
            grown->rows[self->rows + place] = grown->rows[i];
        }
    }
}

/* Neighbouring children form a group if it has few more rows than its first member. */
static void group_children(grouping *self, int32_t parent) {
    const int32_t *children = self->old->children, end = self->old->child_offsets[parent + 1];
    for (int32_t first = self->old->child_offsets[parent], count; first < end; first += count) {
        const int32_t most = corrie_max(FREE_ORDER, below(self->old, children[first]) * 5LL / 4);
        self->order = 0;
        for (count = 0; count < MOST_MEMBERS && first + count < end && unite(self, children[first + count], most);)
            count++;
        if (count < FEWEST_MEMBERS)
            continue;
        if (self->grown)
            write_relay(self, parent, children + first, count);
        self->supernodes++;
        self->rows += self->order;
    }
}

/* A family is crowded if adding it up would be a noticeable part of the whole factorisation. */
static void group_crowded(grouping *self) {
    const corrie_symbolic *old = self->old;
    self->supernodes = old->supernodes;
    self->rows = old->row_offsets[old->supernodes];
    for (int32_t s = 0; s < old->supernodes; s++)
        if (old->child_offsets[s + 1] - old->child_offsets[s] > corrie_min(32 + old->supernodes / 256, 512))
            group_children(self, s);
}

static void *grow(corrie_arena *arena, const void *old, int64_t old_count, int64_t count, size_t size) {
    void *grown = corrie_host_alloc(arena, count, size);
    if (grown)
        memcpy(grown, old, (size_t)old_count * size);
    return grown;
}

/* Relays come first among their siblings, as they are ready early. */
static void list_children(corrie_symbolic *symbolic, int32_t first_relay) {
    const int32_t count = symbolic->supernodes;
    int32_t *next = symbolic->child_offsets + 1;
    for (int32_t s = 0; s < count; s++)
        if (symbolic->parent[s] >= 0)
            next[symbolic->parent[s] + 1]++;
    for (int32_t s = 0; s < count; s++)
        next[s + 1] += next[s];
    for (int32_t k = 0, s = first_relay; k < count; k++, s = s + 1 < count ? s + 1 : 0)
        if (symbolic->parent[s] >= 0)
            symbolic->children[next[symbolic->parent[s]]++] = s;
}

static corrie_status add_round(corrie_symbolic *symbolic, grouping *self, int32_t first_relay) {
    const corrie_symbolic old = *symbolic;
    const int64_t had = old.supernodes, count = self->supernodes, had_rows = old.row_offsets[had];
    corrie_arena *arena = &symbolic->arena;
    symbolic->first = grow(arena, old.first, had + 1, count + 1, sizeof *old.first);
    symbolic->parent = grow(arena, old.parent, had, count, sizeof *old.parent);
    symbolic->row_offsets = grow(arena, old.row_offsets, had + 1, count + 1, sizeof *old.row_offsets);
    symbolic->rows = grow(arena, old.rows, had_rows, self->rows, sizeof *old.rows);
    symbolic->relative = grow(arena, old.relative, had_rows, self->rows, sizeof *old.relative);
    symbolic->child_offsets = corrie_host_zeros(arena, count + 2, sizeof *old.child_offsets);
    symbolic->children = corrie_host_alloc(arena, count, sizeof *old.children);
    CORRIE_TRY(arena->status);
    group_crowded(&(grouping){.old = &old, .grown = symbolic, .united = self->united, .spare = self->spare});
    symbolic->supernodes = self->supernodes;
    list_children(symbolic, first_relay);
    return CORRIE_OK;
}

corrie_status corrie_add_relays(corrie_symbolic *symbolic) {
    const int32_t first_relay = symbolic->supernodes;
    grouping counted = {.old = symbolic,
                        .united = corrie_host_alloc(&symbolic->arena, symbolic->largest_front, sizeof(int32_t)),
                        .spare = corrie_host_alloc(&symbolic->arena, symbolic->largest_front, sizeof(int32_t))};
    CORRIE_TRY(symbolic->arena.status);
    for (group_crowded(&counted); counted.supernodes > symbolic->supernodes; group_crowded(&counted))
        CORRIE_TRY(add_round(symbolic, &counted, first_relay));
    return CORRIE_OK;
}
