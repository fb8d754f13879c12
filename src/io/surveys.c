/* Least-squares matrices of full column rank. The unknowns are the cells of a square grid, and a row is a measurement
 * with a weight of its own. Rows come in groups, each of which can be made alone. */
#include "io/generate.h"
#include "io/random.h"
#include "io/triplets.h"

enum stream_kind {
    WEIGHT,
    PLACE
};

enum {
    LONGEST_RAY = 24,
    MOST_RAYS = 4 /* from one cell */
};

/* Without a matrix it only counts. */
typedef struct cursor {
    const corrie_triplets *matrix;
    int64_t row, entry;
} cursor;

typedef struct survey {
    int64_t side, groups;
    uint64_t seed;
    void (*write_group)(const struct survey *field, int64_t group, cursor *at);
    int entries_per_cell; /* on a large grid, rounded down */
} survey;

/* The cells rise, and `signs` may be NULL for ones. */
static void write_row(const survey *field, cursor *at, int count, const int64_t *cells, const double *signs) {
    if (at->matrix) {
        corrie_stream stream = corrie_stream_of(field->seed, WEIGHT, at->row);
        const double weight = exp(corrie_draw_uniform(&stream, -1, 1));
        ((int64_t *)at->matrix->row_offsets.data)[at->row] = at->entry;
        for (int k = 0; k < count; k++) {
            ((int32_t *)at->matrix->row_indices.data)[at->entry + k] = (int32_t)at->row;
            ((int32_t *)at->matrix->col_indices.data)[at->entry + k] = (int32_t)cells[k];
            ((double *)at->matrix->values.data)[at->entry + k] = signs ? signs[k] * weight : weight;
        }
    }
    at->row++;
    at->entry += count;
}

static corrie_status write_groups(corrie_context *context, const survey *field, cursor *starts,
                                  corrie_triplets **triplets) {
#pragma omp parallel for schedule(dynamic, 16) num_threads(context->threads) if (field->side > 200)
    for (int64_t group = 0; group < field->groups; group++)
        field->write_group(field, group, &starts[group + 1]);
    for (int64_t group = 0; group < field->groups; group++) {
        starts[group + 1].row += starts[group].row;
        starts[group + 1].entry += starts[group].entry;
    }
    const cursor end = starts[field->groups];
    corrie_triplets *matrix;
    CORRIE_TRY(corrie_triplets_create_sorted(context, end.row, field->side * field->side, end.entry, &matrix));
#pragma omp parallel for schedule(dynamic, 16) num_threads(context->threads) if (field->side > 200)
    for (int64_t group = 0; group < field->groups; group++)
        field->write_group(field, group, &(cursor){matrix, starts[group].row, starts[group].entry});
    *triplets = matrix;
    return CORRIE_OK;
}

/* Counting a huge survey's entries is slow, so memory is first tried for somewhat fewer. */
static corrie_status check_room(corrie_context *context, const survey *field) {
    const int64_t cells = field->side * field->side;
    corrie_triplets *least;
    CORRIE_TRY(corrie_triplets_create_sorted(context, cells, cells, field->entries_per_cell * cells, &least));
    corrie_triplets_destroy(least);
    return CORRIE_OK;
}

static corrie_status make_survey(corrie_context *context, const survey *field, corrie_triplets **triplets) {
    CORRIE_TRY(check_room(context, field));
    corrie_arena scratch = {.context = context};
    cursor *starts = corrie_host_zeros(&scratch, field->groups + 1, sizeof *starts);
    const corrie_status status = starts ? write_groups(context, field, starts, triplets) : scratch.status;
    corrie_arena_release(&scratch);
    return status;
}

/* A group is a line of slopes along the grid, a line of slopes across it, or, last, the heights. */
static void write_slopes(const survey *field, int64_t group, cursor *at) {
    static const double difference[] = {1, -1};
    const int64_t side = field->side, cells = side * side;
    if (group + 1 < field->groups) {
        const bool across = group >= side;
        const int64_t first = group % side * side;
        for (int64_t cell = first; cell < first + side - !across; cell++)
            write_row(field, at, 2, (int64_t[]){cell, cell + (across ? side : 1)}, difference);
        return;
    }
    corrie_stream stream = corrie_stream_of(field->seed, PLACE, 0);
    for (int64_t cell = 0, wanted = cells / 100 + 1; wanted > 0; cell++)
        if (corrie_draw_below(&stream, cells - cell) < wanted) {
            write_row(field, at, 1, &cell, NULL);
            wanted--;
        }
}

corrie_status corrie_make_slopes(corrie_context *context, int64_t side, uint64_t seed, corrie_triplets **triplets) {
    return make_survey(context, &(survey){side, 2 * side, seed, write_slopes, 4}, triplets);
}

/* A ray takes one cell at each step along its main axis, until it ends or leaves the grid. Most are short. */
static void write_ray(const survey *field, int64_t x, int64_t y, corrie_stream *stream, cursor *at) {
    const double angle = corrie_draw_uniform(stream, 0, M_PI), reach = fmax(sin(angle), fabs(cos(angle)));
    const int length = (int)fmin(2 * pow(corrie_draw_uniform(stream, 0, 1), -0.7), LONGEST_RAY);
    int64_t cells[LONGEST_RAY];
    int count = 0;
    for (; count < length; count++) {
        const int64_t i = x + lround(count * sin(angle) / reach), j = y + lround(count * cos(angle) / reach);
        if (i >= field->side || j < 0 || j >= field->side)
            break;
        int place = count;
        for (; place > 0 && cells[place - 1] > i * field->side + j; place--)
            cells[place] = cells[place - 1];
        cells[place] = i * field->side + j;
    }
    write_row(field, at, count, cells, NULL);
}

/* A group is a line of cells. Each has a weak reading of its own, which gives full rank, and starts some rays. */
static void write_rays(const survey *field, int64_t group, cursor *at) {
    static const double weak = 0.02;
    for (int64_t y = 0; y < field->side; y++) {
        const int64_t cell = group * field->side + y;
        corrie_stream stream = corrie_stream_of(field->seed, PLACE, cell);
        write_row(field, at, 1, &cell, &weak);
        for (int64_t rays = corrie_draw_below(&stream, MOST_RAYS + 1); rays > 0; rays--)
            write_ray(field, group, y, &stream, at);
    }
}

corrie_status corrie_make_rays(corrie_context *context, int64_t side, uint64_t seed, corrie_triplets **triplets) {
    return make_survey(context, &(survey){side, side, seed, write_rays, 10}, triplets);
}
