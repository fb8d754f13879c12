/* Each rank parses the lines that it holds, and then sends every entry or observation to the rank that is to own it. */
#include "io/shares.h"

#include <string.h>

#include "io/bundle.h"
#include "io/triplets.h"

enum {
    ROW_WEIGHT = 8, /* in CG, a row's share of the vectors costs as much as this many entries */
    POINT_WEIGHT = 1,
    PLACES = 1 << 16 /* that points are sorted into */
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

/* Rank r is to have the keys from starts[r] up to starts[r + 1]. */
static corrie_status plan_deal(dealer *self, const corrie_array *keys, const int64_t *starts) {
    corrie_group *group = self->group;
    self->count = keys->rows;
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

static corrie_status plan_even_deal(dealer *self, const corrie_array *keys, int64_t limit, int key_weight,
                                    int64_t **starts) {
    CORRIE_TRY(corrie_slices_balance(self->group, self->scratch, keys->data, keys->rows, limit, key_weight, starts));
    return plan_deal(self, keys, *starts);
}

static int64_t received_count(const dealer *self) {
    return self->received_starts[self->group->ranks];
}

CORRIE_ALWAYS_INLINE void sort_by_owner(const dealer *self, const char *from, char *to, size_t size) {
    for (int64_t k = 0; k < self->count; k++)
        memcpy(to + (size_t)self->next[self->owners[k]]++ * size, from + (size_t)k * size, size);
}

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
        sort_by_owner(self, from, sorted, size);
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
    int64_t *starts = NULL;
    CORRIE_TRY(plan_even_deal(self, &from->row_indices, from->rows, ROW_WEIGHT, &starts));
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
    if (!file || !triplets)
        return corrie_group_conclude(file ? file->group : NULL, corrie_file_read_triplets(file, triplets));
    if (!file->group) {
        CORRIE_TRY(corrie_file_read_triplets(file, triplets));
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

/* All cameras, some points with their observations, and the rows that those have in the file. */
typedef struct bundle_share {
    corrie_bundle *bundle;
    corrie_array point_rows, observation_rows;
} bundle_share;

static corrie_status create_share(corrie_context *context, int64_t cameras, int64_t points, int64_t observations,
                                  bundle_share *share) {
    CORRIE_TRY(corrie_bundle_create(context, cameras, points, observations, &share->bundle));
    CORRIE_TRY(number_rows(corrie_bundle_arena(share->bundle), 0, points, &share->point_rows));
    return number_rows(corrie_bundle_arena(share->bundle), 0, observations, &share->observation_rows);
}

/* The observations keep the file's numbers of their points. */
static corrie_status deal_observations(const dealer *self, const corrie_bundle *from, const corrie_array *rows,
                                       const bundle_share *to) {
    for (int k = 0; k < 3; k++)
        CORRIE_TRY(deal(self, from->observations[k].data, &to->bundle->observations[k]));
    return deal(self, rows->data, &to->observation_rows);
}

/* Gives each rank a range of the points. */
static corrie_status unite_points(dealer *self, const corrie_bundle_piece *piece, bundle_share *united) {
    int64_t *starts = NULL;
    corrie_array rows;
    CORRIE_TRY(plan_even_deal(self, &piece->held->observations[1], piece->points, POINT_WEIGHT, &starts));
    CORRIE_TRY(create_share(self->group->context, piece->cameras, self->keys.count, received_count(self), united));
    CORRIE_TRY(number_rows(self->scratch, piece->first_observation, self->count, &rows));
    CORRIE_TRY(deal_observations(self, piece->held, &rows, united));
    for (int64_t k = 0; k < self->keys.count; k++)
        ((int32_t *)united->point_rows.data)[k] += (int32_t)self->keys.first;
    const corrie_bundle *own = united->bundle;
    const corrie_slice values = {piece->first_value, piece->value_count, piece->held->cameras.data};
    const corrie_slice points = {9 * piece->cameras + 3 * self->keys.first, 3 * self->keys.count, own->points.data};
    CORRIE_TRY(corrie_slices_move(self->group, values, points, sizeof(double)));
    return corrie_slices_move(self->group, values, (corrie_slice){0, 9 * piece->cameras, own->cameras.data},
                              sizeof(double));
}

/* A point's place is given by the first camera that sees it, and then by its number. Returns the number of places. */
static int64_t place_points(const corrie_bundle *united, corrie_range points, int32_t *of_points,
                            int32_t *of_observations) {
    const int32_t *camera = united->observations[0].data, *point = united->observations[1].data;
    const int64_t cameras = corrie_max(united->cameras.rows, 1), each = corrie_max(PLACES / cameras, 1);
    for (int64_t k = 0; k < points.count; k++)
        of_points[k] = (int32_t)cameras - 1;
    for (int64_t k = 0; k < united->observations[0].rows; k++)
        of_points[point[k] - points.first] = (int32_t)corrie_min(of_points[point[k] - points.first], camera[k]);
    for (int64_t k = 0; k < points.count; k++)
        of_points[k] = (int32_t)(of_points[k] * each + (points.first + k) * each / points.total);
    for (int64_t k = 0; k < united->observations[0].rows; k++)
        of_observations[k] = of_points[point[k] - points.first];
    return cameras * each;
}

/* The share's points rise, and a point's observations are as a rule together. */
static void renumber_points(const bundle_share *share) {
    const int32_t *rows = share->point_rows.data;
    int32_t *point = share->bundle->observations[1].data, found = 0;
    for (int64_t k = 0; k < share->observation_rows.rows; point[k++] = found) {
        if (rows[found] == point[k])
            continue;
        found = 0;
        for (int32_t count = (int32_t)share->point_rows.rows; count > 1; count -= count / 2)
            found += rows[found + count / 2] <= point[k] ? count / 2 : 0;
    }
}

/* Brings together the points that the same cameras see, so that a rank has terms of few blocks of the reduced system.
 */
static corrie_status group_by_camera(dealer *seen, corrie_range points, const bundle_share *united,
                                     bundle_share *share) {
    const corrie_bundle *from = united->bundle;
    dealer placed = *seen;
    corrie_array of_points, of_observations;
    int64_t *starts = NULL;
    CORRIE_TRY(number_rows(seen->scratch, 0, points.count, &of_points));
    CORRIE_TRY(number_rows(seen->scratch, 0, from->observations[0].rows, &of_observations));
    const int64_t places = place_points(from, points, of_points.data, of_observations.data);
    CORRIE_TRY(plan_even_deal(seen, &of_observations, places, 0, &starts));
    CORRIE_TRY(plan_deal(&placed, &of_points, starts));
    CORRIE_TRY(
        create_share(seen->group->context, from->cameras.rows, received_count(&placed), received_count(seen), share));
    memcpy(share->bundle->cameras.data, from->cameras.data, (size_t)from->cameras.rows * sizeof(double[9]));
    CORRIE_TRY(deal(&placed, from->points.data, &share->bundle->points));
    CORRIE_TRY(deal(&placed, united->point_rows.data, &share->point_rows));
    CORRIE_TRY(deal_observations(seen, from, &united->observation_rows, share));
    renumber_points(share);
    return CORRIE_OK;
}

static corrie_status share_bundle(const corrie_file *file, corrie_arena *scratch, bundle_share *share) {
    corrie_bundle_piece piece = {0};
    bundle_share united = {0};
    dealer self = {file->group, .scratch = scratch};
    const bool is_divided = file->own_lines && file->format == CORRIE_FORMAT_BAL;
    corrie_status status = is_divided ? corrie_read_bundle_piece(file, scratch, &piece) : CORRIE_INDIVISIBLE;
    if (status == CORRIE_INDIVISIBLE)
        status = read_whole_bundle(file, &piece);
    if (status == CORRIE_OK)
        status = unite_points(&self, &piece, &united);
    corrie_bundle_destroy(piece.held);
    corrie_arena_release(scratch);
    if (status == CORRIE_OK)
        status = group_by_camera(&self, self.keys, &united, share);
    corrie_bundle_destroy(united.bundle);
    return status;
}

static corrie_status read_alone(const corrie_file *file, bundle_share *share) {
    CORRIE_TRY(corrie_file_read_bundle(file, &share->bundle));
    corrie_arena *arena = corrie_bundle_arena(share->bundle);
    CORRIE_TRY(number_rows(arena, 0, share->bundle->points.rows, &share->point_rows));
    return number_rows(arena, 0, share->bundle->observations[0].rows, &share->observation_rows);
}

corrie_status corrie_share_bundle(const corrie_file *file, corrie_bundle **bundle, corrie_array *point_rows,
                                  corrie_array *observation_rows) {
    if (!file || !bundle)
        return corrie_group_conclude(file ? file->group : NULL, corrie_file_read_bundle(file, bundle));
    corrie_arena scratch = {.context = file->context};
    bundle_share share = {0};
    corrie_status status = file->group ? share_bundle(file, &scratch, &share) : read_alone(file, &share);
    status = corrie_group_conclude(file->group, status);
    corrie_arena_release(&scratch);
    if (status != CORRIE_OK) {
        corrie_bundle_destroy(share.bundle);
        share = (bundle_share){0};
    }
    *bundle = share.bundle;
    if (point_rows)
        *point_rows = share.point_rows;
    if (observation_rows)
        *observation_rows = share.observation_rows;
    return status;
}
