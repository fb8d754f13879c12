/* Each rank parses the lines that it holds, and then sends every entry or observation to the rank that is to own it. */
#include "io/shares.h"

#include <string.h>

#include "io/bundle.h"
#include "io/triplets.h"

enum {
    ROW_WEIGHT = 8, /* in CG, a row's share of the vectors costs as much as this many entries */
    POINT_WEIGHT = 1
};

/* Sends items to the owners of their keys. They arrive in the order of the senders, and so in that of the file. */
typedef struct dealer {
    corrie_group *group;
    corrie_arena *scratch;
    int64_t count;
    int32_t *owners;
    int64_t *next, *sent_starts, *received_starts;
    corrie_range keys; /* this rank's */
} dealer;

static corrie_status plan_deal(dealer *self, const corrie_array *keys, int64_t limit, int key_weight) {
    corrie_group *group = self->group;
    int64_t *starts = NULL;
    self->count = keys->rows;
    CORRIE_TRY(corrie_slices_balance(group, self->scratch, keys->data, self->count, limit, key_weight, &starts));
    self->keys = corrie_range_of(group, starts);
    self->owners = corrie_host_alloc(self->scratch, self->count, sizeof *self->owners);
    self->next = corrie_host_alloc(self->scratch, group->ranks, sizeof *self->next);
    self->sent_starts = corrie_host_zeros(self->scratch, group->ranks + 1, sizeof *self->sent_starts);
    CORRIE_TRY(self->scratch->status);
    for (int64_t k = 0; k < self->count; k++) {
        self->owners[k] = corrie_slices_owner(starts, group->ranks, ((const int32_t *)keys->data)[k]);
        self->sent_starts[self->owners[k] + 1]++;
    }
    for (int rank = 0; rank < group->ranks; rank++)
        self->sent_starts[rank + 1] += self->sent_starts[rank];
    return corrie_slices_announce(group, self->scratch, self->sent_starts, &self->received_starts);
}

static int64_t received_count(const dealer *self) {
    return self->received_starts[self->group->ranks];
}

CORRIE_ALWAYS_INLINE void sort_by_owner(const dealer *self, const char *from, char *to, size_t size) {
    for (int64_t k = 0; k < self->count; k++)
        memcpy(to + (size_t)self->next[self->owners[k]]++ * size, from + (size_t)k * size, size);
}

/* The rows of `to` have 4, 8 or 16 bytes. */
static corrie_status deal(const dealer *self, const void *from, const corrie_array *to) {
    const size_t size = (size_t)to->cols * corrie_type_size(to->type);
    char *sorted = corrie_host_alloc(self->scratch, self->count, size);
    CORRIE_TRY(self->scratch->status);
    memcpy(self->next, self->sent_starts, (size_t)self->group->ranks * sizeof *self->next);
    if (size == 4)
        sort_by_owner(self, from, sorted, 4);
    else if (size == 8)
        sort_by_owner(self, from, sorted, 8);
    else
        sort_by_owner(self, from, sorted, 16);
    CORRIE_TRY(corrie_slices_deal(self->group, self->sent_starts, sorted, self->received_starts, to->data, size));
    corrie_free(self->scratch, sorted);
    return CORRIE_OK;
}

static corrie_status deal_keys(const dealer *self, const void *from, const corrie_array *to) {
    CORRIE_TRY(deal(self, from, to));
    for (int64_t k = 0; k < to->rows; k++)
        ((int32_t *)to->data)[k] -= (int32_t)self->keys.first;
    return CORRIE_OK;
}

/* The whole file, as an ordinary one, for the first rank. If that has only its share, it reads the file again. */
static corrie_status view_whole(const corrie_file *file, corrie_file *view, corrie_file **opened) {
    if (file->own_lines)
        CORRIE_TRY(corrie_file_open(file->context, file->name, &file->options, opened));
    *view = file->own_lines ? **opened : *file;
    view->group = NULL;
    return CORRIE_OK;
}

/* ---- Matrices ---- */

static corrie_status read_whole_matrix(const corrie_file *file, corrie_triplets **held) {
    int64_t shape[4] = {0};
    if (file->group->rank == 0) {
        corrie_file view, *opened = NULL;
        CORRIE_TRY(view_whole(file, &view, &opened));
        const corrie_status status = corrie_file_read_triplets(&view, held);
        corrie_file_destroy(opened);
        CORRIE_TRY(status);
        memcpy(shape, (int64_t[]){(*held)->rows, (*held)->cols, (*held)->symmetry, (*held)->is_dense}, sizeof shape);
    }
    CORRIE_TRY(corrie_group_add_on_host(file->group, shape, CORRIE_COUNT_OF(shape), CORRIE_INT64));
    if (!*held)
        CORRIE_TRY(corrie_triplets_create(file->context, shape[0], shape[1], 0, (corrie_file_symmetry)shape[2], held));
    (*held)->is_dense = (int32_t)shape[3];
    return CORRIE_OK;
}

static corrie_status share_triplets(const corrie_file *file, dealer *self, corrie_triplets **held,
                                    corrie_triplets **own) {
    const bool is_divided = file->own_lines && file->format == CORRIE_FORMAT_MATRIX_MARKET;
    const corrie_status status = is_divided ? corrie_read_matrix_market(file, self->scratch, held) : CORRIE_INDIVISIBLE;
    if (status == CORRIE_INDIVISIBLE) {
        corrie_triplets_destroy(*held);
        *held = NULL;
    }
    CORRIE_TRY(status == CORRIE_INDIVISIBLE ? read_whole_matrix(file, held) : status);
    corrie_triplets *from = *held;
    CORRIE_TRY(plan_deal(self, &from->row_indices, from->rows, ROW_WEIGHT));
    CORRIE_TRY(corrie_triplets_create(file->context, self->keys.count, from->cols, received_count(self),
                                      CORRIE_FILE_GENERAL, own));
    (*own)->is_dense = from->is_dense;
    CORRIE_TRY(deal_keys(self, from->row_indices.data, &(*own)->row_indices));
    corrie_free(corrie_triplets_arena(from), from->row_indices.data);
    CORRIE_TRY(deal(self, from->col_indices.data, &(*own)->col_indices));
    corrie_free(corrie_triplets_arena(from), from->col_indices.data);
    return deal(self, from->values.data, &(*own)->values);
}

corrie_status corrie_share_triplets(const corrie_file *file, corrie_triplets **triplets, corrie_range *rows) {
    if (!file || !file->group || !triplets) {
        CORRIE_TRY(corrie_group_conclude(file ? file->group : NULL, corrie_file_read_triplets(file, triplets)));
        *rows = (corrie_range){0, (*triplets)->rows, (*triplets)->rows};
        return CORRIE_OK;
    }
    corrie_arena scratch = {.context = file->context};
    corrie_triplets *held = NULL;
    dealer self = {file->group, .scratch = &scratch};
    *triplets = NULL;
    const corrie_status status = corrie_group_conclude(file->group, share_triplets(file, &self, &held, triplets));
    corrie_triplets_destroy(held);
    corrie_arena_release(&scratch);
    *rows = self.keys;
    if (status != CORRIE_OK) {
        corrie_triplets_destroy(*triplets);
        *triplets = NULL;
    }
    return status;
}

/* ---- Bundles ---- */

static corrie_status read_whole_bundle(const corrie_file *file, corrie_bundle_piece *piece) {
    int64_t sizes[2] = {0};
    *piece = (corrie_bundle_piece){0};
    if (file->group->rank == 0) {
        corrie_file view, *opened = NULL;
        CORRIE_TRY(view_whole(file, &view, &opened));
        const corrie_status status = corrie_file_read_bundle(&view, &piece->held);
        corrie_file_destroy(opened);
        CORRIE_TRY(status);
        sizes[0] = piece->held->cameras.rows;
        sizes[1] = piece->held->points.rows;
        piece->value_count = 9 * sizes[0] + 3 * sizes[1];
    }
    CORRIE_TRY(corrie_group_add_on_host(file->group, sizes, CORRIE_COUNT_OF(sizes), CORRIE_INT64));
    piece->cameras = sizes[0];
    piece->points = sizes[1];
    return piece->held ? CORRIE_OK : corrie_bundle_create(file->context, 0, 0, 0, &piece->held);
}

static corrie_status number_rows(corrie_arena *arena, int64_t first, int64_t count, corrie_array *rows) {
    *rows = corrie_host_array(corrie_host_alloc(arena, count, sizeof(int32_t)), CORRIE_INT32, count, 1);
    CORRIE_TRY(arena->status);
    for (int64_t k = 0; k < count; k++)
        ((int32_t *)rows->data)[k] = (int32_t)(first + k);
    return CORRIE_OK;
}

static corrie_status share_bundle(const corrie_file *file, dealer *self, corrie_bundle_piece *piece,
                                  corrie_bundle **bundle, corrie_array *rows) {
    const bool is_divided = file->own_lines && file->format == CORRIE_FORMAT_BAL;
    const corrie_status status = is_divided ? corrie_read_bundle_piece(file, self->scratch, piece) : CORRIE_INDIVISIBLE;
    CORRIE_TRY(status == CORRIE_INDIVISIBLE ? read_whole_bundle(file, piece) : status);
    const corrie_array *seen = piece->held->observations;
    CORRIE_TRY(plan_deal(self, &seen[1], piece->points, POINT_WEIGHT));
    CORRIE_TRY(corrie_bundle_create(file->context, piece->cameras, self->keys.count, received_count(self), bundle));
    const corrie_bundle *own = *bundle;
    corrie_array held_rows;
    CORRIE_TRY(number_rows(self->scratch, piece->first_observation, self->count, &held_rows));
    CORRIE_TRY(number_rows(corrie_bundle_arena(*bundle), 0, received_count(self), rows));
    CORRIE_TRY(deal(self, held_rows.data, rows));
    CORRIE_TRY(deal(self, seen[0].data, &own->observations[0]));
    CORRIE_TRY(deal_keys(self, seen[1].data, &own->observations[1]));
    CORRIE_TRY(deal(self, seen[2].data, &own->observations[2]));
    const corrie_slice values = {piece->first_value, piece->value_count, piece->held->cameras.data};
    const corrie_slice points = {9 * piece->cameras + 3 * self->keys.first, 3 * self->keys.count, own->points.data};
    CORRIE_TRY(corrie_slices_move(self->group, values, points, sizeof(double)));
    return corrie_slices_move(self->group, values, (corrie_slice){0, 9 * piece->cameras, own->cameras.data},
                              sizeof(double));
}

static corrie_status read_alone(const corrie_file *file, corrie_bundle **bundle, corrie_range *points,
                                corrie_array *rows) {
    CORRIE_TRY(corrie_file_read_bundle(file, bundle));
    *points = (corrie_range){0, (*bundle)->points.rows, (*bundle)->points.rows};
    return number_rows(corrie_bundle_arena(*bundle), 0, (*bundle)->observations[0].rows, rows);
}

corrie_status corrie_share_bundle(const corrie_file *file, corrie_bundle **bundle, corrie_range *points,
                                  corrie_array *observation_rows) {
    if (!file || !bundle)
        return corrie_group_conclude(file ? file->group : NULL, corrie_file_read_bundle(file, bundle));
    corrie_arena scratch = {.context = file->context};
    corrie_bundle_piece piece = {0};
    dealer self = {file->group, .scratch = &scratch};
    *bundle = NULL;
    corrie_status status = file->group ? share_bundle(file, &self, &piece, bundle, observation_rows)
                                       : read_alone(file, bundle, &self.keys, observation_rows);
    status = corrie_group_conclude(file->group, status);
    corrie_bundle_destroy(piece.held);
    corrie_arena_release(&scratch);
    *points = self.keys;
    if (status != CORRIE_OK) {
        corrie_bundle_destroy(*bundle);
        *bundle = NULL;
    }
    return status;
}
