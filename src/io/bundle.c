/* The format of "Bundle Adjustment in the Large": three counts; camera, point and pixel for each observation; nine
 * numbers for each camera; three for each point. Any white space separates them. */
#include "io/bundle.h"

#include "core/group.h"
#include "core/text.h"
#include "io/output.h"
#include "io/scan.h"

typedef struct owned_bundle {
    corrie_bundle bundle;
    corrie_arena arena;
} owned_bundle;

corrie_status corrie_bundle_create(corrie_context *context, int64_t cameras, int64_t points, int64_t observations,
                                   corrie_bundle **bundle) {
    corrie_arena arena = {.context = context};
    owned_bundle *owned = corrie_host_alloc(&arena, 1, sizeof *owned);
    double *values = corrie_host_alloc(&arena, 9 * cameras + 3 * points, sizeof(double));
    int32_t *indices = corrie_host_alloc(&arena, 2 * observations, sizeof(int32_t));
    double *pixels = corrie_host_alloc(&arena, 2 * observations, sizeof(double));
    if (arena.status != CORRIE_OK) {
        corrie_arena_release(&arena);
        return CORRIE_OUT_OF_MEMORY;
    }
    owned->bundle = (corrie_bundle){
        .size = sizeof(corrie_bundle),
        .cameras = corrie_host_array(values, CORRIE_FLOAT64, cameras, 9),
        .points = corrie_host_array(values + 9 * cameras, CORRIE_FLOAT64, points, 3),
        .observations = {corrie_host_array(indices, CORRIE_INT32, observations, 1),
                         corrie_host_array(indices + observations, CORRIE_INT32, observations, 1),
                         corrie_host_array(pixels, CORRIE_FLOAT64, observations, 2)},
    };
    owned->arena = arena;
    *bundle = &owned->bundle;
    return CORRIE_OK;
}

corrie_arena *corrie_bundle_arena(corrie_bundle *bundle) {
    return &((owned_bundle *)bundle)->arena;
}

void corrie_bundle_destroy(corrie_bundle *bundle) {
    if (bundle)
        corrie_arena_release(corrie_bundle_arena(bundle));
}

/* The items are the words after the counts. With no arrays, they are only checked. */
typedef struct reader {
    int64_t cameras, points, observations, words;
    int64_t skipped; /* words that earlier ranks have; the next two follow from it */
    int64_t first_row, first_value;
    int32_t *camera, *point;
    double *pixels, *values; /* the points' values follow the cameras' */
} reader;

static int64_t count_words(const void *unused, const char *begin, const char *end) {
    (void)unused;
    return corrie_count_words(begin, end);
}

/* Takes the word in column `col` of an observation. */
CORRIE_ALWAYS_INLINE bool take_observed(const reader *in, const char **at, int64_t row, int col, corrie_fault *fault) {
    *at = corrie_skip_space(*at);
    if (col >= 2) {
        double value;
        if (!corrie_take_real(at, "a pixel coordinate", &value, fault))
            return false;
        if (in->values)
            in->pixels[2 * row + col - 2] = value;
    } else {
        int64_t index;
        if (!corrie_take_integer(at, 0, (col ? in->points : in->cameras) - 1, col ? "a point index" : "a camera index",
                                 &index, fault))
            return false;
        if (in->values)
            (col ? in->point : in->camera)[row] = (int32_t)index;
    }
    ++*at;
    return true;
}

static void parse_chunk(const void *data, corrie_chunk *chunk) {
    const reader in = *(const reader *)data;
    const int64_t end = corrie_min(in.skipped + chunk->first + chunk->count, in.words), observed = 4 * in.observations;
    corrie_fault *const fault = &chunk->fault;
    const char *at = chunk->begin;
    int64_t word = in.skipped + chunk->first;
    for (const int64_t stop = corrie_min(end, observed); word < stop;) {
        const int64_t row = (word >> 2) - in.first_row;
        if ((word & 3) == 0 && word + 4 <= stop) {
            if (!take_observed(&in, &at, row, 0, fault) || !take_observed(&in, &at, row, 1, fault) ||
                !take_observed(&in, &at, row, 2, fault) || !take_observed(&in, &at, row, 3, fault))
                return;
            word += 4;
        } else if (!take_observed(&in, &at, row, (int)(word++ & 3), fault)) {
            return;
        }
    }
    for (; word < end; word++, at++) {
        double value;
        at = corrie_skip_space(at);
        if (!corrie_take_real(&at, "a camera's or point's value", &value, fault))
            return;
        if (in.values)
            in.values[word - observed - in.first_value] = value;
    }
}

/* Refuses a file that holds the wrong number of words, at the first place where that shows. */
static corrie_status refuse_length(const corrie_file *file, const reader *in, const corrie_chunks *chunks) {
    const corrie_fault *fault = corrie_parse_chunks(file, chunks, parse_chunk, in);
    corrie_status status = CORRIE_SYNTAX_ERROR;
    if (!fault)
        CORRIE_TRY(corrie_leave_to_holder(file, chunks, in->words));
    if (fault) {
        status = corrie_report_fault(file, fault);
    } else if (chunks->total < in->words) {
        corrie_file_message(file, file->end, "the file is cut off");
    } else {
        const corrie_chunk *chunk = corrie_chunk_of(chunks, in->words - in->skipped);
        const char *at = corrie_skip_space(chunk->begin);
        for (int64_t word = in->skipped + chunk->first; word < in->words; word++)
            at = corrie_skip_space(corrie_word_end(at));
        corrie_file_message(file, at, "expected the end of the file, found %s",
                            corrie_excerpt_of(at, corrie_word_end(at)).text);
    }
    return CORRIE_FAIL(file->context, status,
                       "%s (%lld cameras, %lld points and %lld observations take %lld numbers, and it holds %lld)",
                       file->context->message, (long long)in->cameras, (long long)in->points,
                       (long long)in->observations, (long long)in->words, (long long)chunks->total);
}

static corrie_status allocate_piece(const corrie_file *file, reader *in, int64_t words, corrie_bundle_piece *piece) {
    const int64_t observed = 4 * in->observations, end = in->skipped + words;
    bool cuts_observation = in->skipped < observed && in->skipped % 4 != 0;
    CORRIE_TRY(corrie_group_any(file->group, &cuts_observation));
    if (cuts_observation)
        return CORRIE_INDIVISIBLE;
    in->first_row = corrie_min(in->skipped, observed) / 4;
    in->first_value = corrie_max(in->skipped - observed, 0);
    *piece = (corrie_bundle_piece){in->cameras, in->points, in->first_row, in->first_value,
                                   .value_count = corrie_max(end - observed, 0) - in->first_value};
    const int64_t cameras = file->own_lines ? 0 : in->cameras;
    CORRIE_TRY(corrie_bundle_create(file->context, cameras, corrie_ceil_div(piece->value_count - 9 * cameras, 3),
                                    corrie_min(end, observed) / 4 - in->first_row, &piece->held));
    in->camera = piece->held->observations[0].data;
    in->point = piece->held->observations[1].data;
    in->pixels = piece->held->observations[2].data;
    in->values = piece->held->cameras.data;
    return CORRIE_OK;
}

corrie_status corrie_read_bundle_piece(const corrie_file *file, corrie_arena *scratch, corrie_bundle_piece *piece) {
    reader in = {0};
    const char *at = corrie_skip_space(file->begin);
    CORRIE_TRY(corrie_read_count(file, &at, "a BAL file's number of cameras", INT32_MAX, &in.cameras));
    CORRIE_TRY(corrie_read_count(file, &at, "a BAL file's number of points", INT32_MAX, &in.points));
    CORRIE_TRY(corrie_read_count(file, &at, "a BAL file's number of observations", INT32_MAX, &in.observations));
    in.words = 4 * in.observations + 9 * in.cameras + 3 * in.points;
    corrie_chunks chunks;
    CORRIE_TRY(corrie_cut_chunks(file, scratch, at, NULL, count_words, NULL, &chunks));
    in.skipped = chunks.skipped;
    if (chunks.total != in.words)
        return refuse_length(file, &in, &chunks);
    CORRIE_TRY(allocate_piece(file, &in, chunks.items, piece));
    const corrie_fault *fault = corrie_parse_chunks(file, &chunks, parse_chunk, &in);
    return fault ? corrie_report_fault(file, fault) : CORRIE_OK;
}

corrie_status corrie_file_read_bundle(const corrie_file *file, corrie_bundle **bundle) {
    CORRIE_TRY(corrie_check_read(file, bundle));
    *bundle = NULL;
    if (file->format != CORRIE_FORMAT_BAL && file->format != CORRIE_FORMAT_DELIMITED)
        return corrie_refuse_format(file, "a BAL file");
    corrie_arena scratch = {.context = file->context};
    corrie_bundle_piece piece = {0};
    const corrie_status status = corrie_read_bundle_piece(file, &scratch, &piece);
    corrie_arena_release(&scratch);
    if (status == CORRIE_OK)
        *bundle = piece.held;
    else
        corrie_bundle_destroy(piece.held);
    return status;
}

static char *print_observations(const void *data, int64_t first, int64_t end, char *to) {
    const corrie_array *columns = data;
    for (int64_t row = first; row < end; row++) {
        to = corrie_put_index(to, &columns[0], row, 0);
        to = corrie_put_index(to, &columns[1], row, 0);
        to = corrie_put_real(to, &columns[2], row, 0, ' ');
        to = corrie_put_real(to, &columns[2], row, 1, '\n');
    }
    return to;
}

corrie_status corrie_write_bundle(corrie_context *context, const char *path, const corrie_bundle *bundle) {
    CORRIE_TRY(corrie_context_check(context));
    if (!bundle || bundle->size < sizeof *bundle)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "the bundle is NULL, or its `size` is not set");
    const corrie_array *const seen = bundle->observations;
    CORRIE_TRY(corrie_check_ending(context, path, CORRIE_FORMAT_BAL));
    CORRIE_TRY(corrie_check_reals(context, &bundle->cameras, -1, 9, "the cameras"));
    CORRIE_TRY(corrie_check_reals(context, &bundle->points, -1, 3, "the points"));
    CORRIE_TRY(corrie_check_reals(context, &seen[2], -1, 2, "the pixels"));
    CORRIE_TRY(corrie_check_indices(context, &seen[0], seen[2].rows, bundle->cameras.rows, "the camera indices"));
    CORRIE_TRY(corrie_check_indices(context, &seen[1], seen[2].rows, bundle->points.rows, "the point indices"));

    char header[3 * CORRIE_INTEGER_TEXT];
    corrie_format(header, sizeof header, "%lld %lld %lld\n", (long long)bundle->cameras.rows,
                  (long long)bundle->points.rows, (long long)seen[2].rows);
    const corrie_section sections[] = {
        corrie_bytes_section(header, strlen(header)),
        {seen[2].rows, 2L * (CORRIE_INTEGER_TEXT + CORRIE_REAL_TEXT), print_observations, seen},
        corrie_lines_section(&bundle->cameras),
        corrie_lines_section(&bundle->points),
    };
    return corrie_write_sections(context, path, sections, CORRIE_COUNT_OF(sections));
}
