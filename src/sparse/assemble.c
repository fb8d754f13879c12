/* CSR that is already in order is used where it lies. Anything else is sorted by (row, column), stably, so that repeats
 * are summed in the order given, on either back end. The CPU spares the sort where it can: see distribute.c. */
#include "sparse/assemble.h"

#include "core/array.h"
#include "core/sort.h"
#include "sparse/distribute.h"

enum {
    BAD_OFFSET,
    BAD_ROW,
    BAD_COLUMN,
    OUT_OF_ORDER,
    FLAGGED, /* by any other pass */
    FLAG_COUNT
};

typedef struct assembler {
    corrie_context *context, *place;
    corrie_arena *scratch;
    int64_t index_base;
    corrie_pass_data data;
    int64_t *flags, seen[FLAG_COUNT];
} assembler;

static corrie_status begin(assembler *job, corrie_context *context, corrie_arena *scratch, int64_t index_base) {
    *job = (assembler){.context = context, .place = scratch->context, .scratch = scratch, .index_base = index_base};
    job->flags = corrie_backend_alloc(scratch, FLAG_COUNT, sizeof *job->flags);
    if (job->flags)
        corrie_fill_bytes(job->place, job->flags, 0x7f, sizeof job->seen);
    return scratch->status;
}

static void run(const assembler *job, corrie_pass pass, int64_t count, int flag) {
    CORRIE_STEPS(job->place, corrie_assembly)->run(job->place, pass, &job->data, count, &job->flags[flag]);
}

static corrie_status look(assembler *job) {
    return corrie_download(job->place, job->seen, job->flags, sizeof job->seen);
}

static corrie_status copy_given(const assembler *job, const corrie_array *to, const corrie_array *from) {
    const corrie_status status = corrie_array_copy(job->context, to, from);
    if (status != CORRIE_OK && job->place != job->context)
        corrie_set_message(job->place, "%s", job->context->message);
    return status;
}

/* A plain vector of `type` in the place of work: the caller's own if it is one and need not be changed. */
static corrie_status stage(const assembler *job, const corrie_array *array, corrie_type type, bool to_change,
                           void **vector) {
    *vector = array->data;
    if (array->rows > 0 && !to_change && corrie_array_is_direct(job->place, array, type))
        return CORRIE_OK;
    *vector = corrie_backend_alloc(job->scratch, array->rows, corrie_type_size(type));
    CORRIE_TRY(job->scratch->status);
    const corrie_array staged = corrie_backend_array(job->place, *vector, type, array->rows, 1);
    return copy_given(job, &staged, array);
}

/* For a message. */
static double element_of(const assembler *job, const corrie_array *array, int64_t i) {
    double value = NAN;
    corrie_array one = *array;
    one.data = (char *)array->data + i * array->row_stride * (int64_t)corrie_type_size(array->type);
    one.rows = 1;
    const corrie_array to = corrie_host_array(&value, CORRIE_FLOAT64, 1, 1);
    (void)copy_given(job, &to, &one);
    return value;
}

static corrie_status take_offsets(assembler *job, const corrie_array *array) {
    void *offsets = NULL;
    CORRIE_TRY(stage(job, array, CORRIE_INT64, job->index_base, &offsets));
    job->data.offsets = offsets;
    if (job->index_base)
        run(job, CORRIE_PASS_REBASE_OFFSETS, array->rows, FLAGGED);
    run(job, CORRIE_PASS_CHECK_OFFSETS, array->rows, BAD_OFFSET);
    return CORRIE_OK;
}

static corrie_status take_indices(assembler *job, const corrie_array *array, int64_t limit, int flag, int32_t **taken) {
    void *indices = NULL;
    CORRIE_TRY(stage(job, array, CORRIE_INT32, job->index_base, &indices));
    job->data.indices = *taken = indices;
    job->data.index_limit = limit;
    if (job->index_base)
        run(job, CORRIE_PASS_REBASE_INDICES, array->rows, FLAGGED);
    run(job, CORRIE_PASS_CHECK_INDICES, array->rows, flag);
    return CORRIE_OK;
}

static corrie_status refuse_offset(const assembler *job, const corrie_array *offsets) {
    const int64_t at = job->seen[BAD_OFFSET], base = job->index_base;
    return CORRIE_FAIL(job->place, CORRIE_INVALID_DATA,
                       "%s offset %lld is %.17g: offsets must run from %lld to %lld and never fall",
                       job->data.by_columns ? "column" : "row", (long long)(at + base), element_of(job, offsets, at),
                       (long long)base, (long long)(job->data.given_count + base));
}

static corrie_status refuse_index(const assembler *job, const corrie_array *indices, int flag, int64_t limit) {
    const char *what = flag == BAD_ROW ? "row" : "column";
    const int64_t at = job->seen[flag];
    return CORRIE_FAIL(job->place, CORRIE_INVALID_DATA,
                       "entry %lld has the %s index %.17g, but there are %lld %ss, counted from %lld",
                       (long long)(at + job->index_base), what, element_of(job, indices, at), (long long)limit, what,
                       (long long)job->index_base);
}

static bool may_be_in_order(const corrie_entries *entries) {
    const corrie_matrix_options *options = &entries->options;
    return !entries->row_indices &&
           options->mirror == (options->half_storage ? CORRIE_TRIANGLE_UPPER : CORRIE_TRIANGLE_NONE);
}

static corrie_status check_pattern(assembler *job, const corrie_entries *entries) {
    corrie_pass_data *data = &job->data;
    if (entries->offsets)
        CORRIE_TRY(take_offsets(job, entries->offsets));
    if (entries->row_indices)
        CORRIE_TRY(take_indices(job, entries->row_indices, entries->rows, BAD_ROW, &data->row_indices));
    if (entries->col_indices)
        CORRIE_TRY(take_indices(job, entries->col_indices, entries->cols, BAD_COLUMN, &data->col_indices));
    if (may_be_in_order(entries)) {
        data->starts_row = corrie_backend_zeros(job->scratch, data->given_count, 1);
        CORRIE_TRY(job->scratch->status);
        run(job, CORRIE_PASS_MARK_ROWS, entries->rows, OUT_OF_ORDER);
        run(job, CORRIE_PASS_CHECK_ORDER, data->given_count, OUT_OF_ORDER);
        corrie_free(job->scratch, data->starts_row);
    }
    CORRIE_TRY(look(job));
    if (entries->offsets && job->seen[BAD_OFFSET] != CORRIE_NO_FLAG)
        return refuse_offset(job, entries->offsets);
    if (entries->row_indices && job->seen[BAD_ROW] != CORRIE_NO_FLAG)
        return refuse_index(job, entries->row_indices, BAD_ROW, entries->rows);
    if (entries->col_indices && job->seen[BAD_COLUMN] != CORRIE_NO_FLAG)
        return refuse_index(job, entries->col_indices, BAD_COLUMN, entries->cols);
    return CORRIE_OK;
}

static int64_t key_count_of(const corrie_entries *entries) {
    const bool with_images = entries->options.mirror != CORRIE_TRIANGLE_NONE && !entries->options.half_storage;
    return entries->values->rows * (with_images ? 2 : 1);
}

int64_t corrie_assembly_bytes(const corrie_entries *entries, bool in_order) {
    const int64_t lines = 16 * (entries->rows + (entries->col_indices ? 0 : entries->cols));
    return lines + 12 * entries->values->rows + (in_order ? 0 : 44 * key_count_of(entries));
}

static corrie_status sort_keys(assembler *job) {
    corrie_pass_data *data = &job->data;
    int64_t *sorted = corrie_backend_alloc(job->scratch, data->key_count, sizeof *sorted);
    data->sources = corrie_backend_alloc(job->scratch, data->key_count, sizeof *data->sources);
    data->keys = corrie_backend_alloc(job->scratch, data->key_count, sizeof *data->keys);
    CORRIE_TRY(job->scratch->status);
    run(job, CORRIE_PASS_MAKE_KEYS, data->key_count, FLAGGED);
    CORRIE_TRY(corrie_sort_pairs(job->place,
                                 &(corrie_sort){.count = data->key_count,
                                                .key_type = CORRIE_INT64,
                                                .key_bits = data->column_bits + corrie_bits_below(data->csr.rows + 1),
                                                .keys = data->keys,
                                                .sorted_keys = sorted,
                                                .sorted_values = data->sources}));
    corrie_free(job->scratch, data->keys);
    data->keys = sorted;
    return CORRIE_OK;
}

static corrie_status merge_repeats(assembler *job, corrie_assembly *assembly) {
    corrie_pass_data *data = &job->data;
    data->ranks = corrie_backend_alloc(job->scratch, data->key_count + 1, sizeof *data->ranks);
    CORRIE_TRY(job->scratch->status);
    run(job, CORRIE_PASS_FIND_DISTINCT, data->key_count + 1, FLAGGED);
    CORRIE_TRY(corrie_exclusive_scan(job->place, CORRIE_INT32, data->ranks, data->key_count + 1));
    int32_t distinct = 0;
    CORRIE_TRY(corrie_download(job->place, &distinct, data->ranks + data->key_count, sizeof distinct));
    CORRIE_TRY(look(job));
    const int64_t used = job->seen[FLAGGED];

    assembly->sources = corrie_backend_alloc(&assembly->arena, used, sizeof *assembly->sources);
    if (distinct < used)
        assembly->runs = data->runs = corrie_backend_alloc(&assembly->arena, (int64_t)distinct + 1, sizeof *data->runs);
    CORRIE_TRY(assembly->arena.status);
    assembly->source_count = used;
    assembly->run_count = (int64_t)distinct + 1;
    data->csr.count = distinct;
    data->csr.offsets = corrie_backend_alloc(job->scratch, data->csr.rows + 1, sizeof *data->csr.offsets);
    data->csr.columns = corrie_backend_alloc(job->scratch, distinct, sizeof *data->csr.columns);
    CORRIE_TRY(job->scratch->status);
    run(job, CORRIE_PASS_COMPRESS, used + 1, FLAGGED);
    run(job, CORRIE_PASS_FIND_OFFSETS, data->csr.rows + 1, FLAGGED);
    corrie_copy(job->place, assembly->sources, data->sources, (size_t)used * sizeof *data->sources);
    corrie_free(job->scratch, data->ranks);
    corrie_free(job->scratch, data->sources);
    corrie_free(job->scratch, data->keys);
    return CORRIE_OK;
}

corrie_status corrie_assemble_pattern(corrie_context *context, const corrie_entries *entries, int64_t sorting_bytes,
                                      corrie_arena *scratch, corrie_assembly *assembly, corrie_csr *csr) {
    const corrie_matrix_options *options = &entries->options;
    assembler job;
    CORRIE_TRY(begin(&job, context, scratch, options->index_base));
    assembly->given_count = entries->values->rows;
    assembly->index_base = options->index_base;
    *csr = (corrie_csr){.place = job.place,
                        .rows = entries->rows,
                        .cols = entries->cols,
                        .count = assembly->given_count,
                        .single = options->precision == CORRIE_SINGLE};
    job.data = (corrie_pass_data){.given_count = assembly->given_count,
                                  .by_columns = !entries->col_indices,
                                  .half = options->half_storage,
                                  .mirror = options->mirror,
                                  .key_count = key_count_of(entries),
                                  .column_bits = corrie_bits_below(entries->cols),
                                  .csr = *csr};
    const bool can_sort = job.data.key_count < INT32_MAX;
    if (can_sort || may_be_in_order(entries))
        CORRIE_TRY(check_pattern(&job, entries));
    if (may_be_in_order(entries) && job.seen[OUT_OF_ORDER] == CORRIE_NO_FLAG) {
        csr->offsets = job.data.offsets;
        csr->columns = job.data.col_indices;
        return CORRIE_OK;
    }
    if (!can_sort)
        return CORRIE_FAIL(job.place, CORRIE_TOO_LARGE,
                           "%lld entries are too many to sort: past 2^31 - 2, give CSR with rising columns and no "
                           "repeats, and either the whole matrix or, for half storage, its upper triangle alone",
                           (long long)job.data.key_count);
    if (sorting_bytes > 0 && !corrie_memory_fits(job.place, sorting_bytes))
        return CORRIE_OK;
    if (!corrie_on_gpu(job.place))
        CORRIE_TRY(corrie_distribute_entries(&job.data, scratch, assembly, csr));
    if (csr->offsets)
        return CORRIE_OK;
    CORRIE_TRY(sort_keys(&job));
    CORRIE_TRY(merge_repeats(&job, assembly));
    *csr = job.data.csr;
    return CORRIE_OK;
}

static corrie_status read_index(const assembler *job, const int32_t *map, int64_t i, int64_t *index) {
    int32_t mapped = 0;
    if (map)
        CORRIE_TRY(corrie_download(job->place, &mapped, map + i, sizeof mapped));
    *index = map ? mapped : i;
    return CORRIE_OK;
}

/* Names the first of the flagged entry's sources that is not finite; if there is none, their sum has overflowed. */
static corrie_status refuse_value(const assembler *job, const corrie_array *values) {
    int64_t first = 0, end = 0, source = 0;
    CORRIE_TRY(read_index(job, job->data.runs, job->seen[FLAGGED], &first));
    CORRIE_TRY(read_index(job, job->data.runs, job->seen[FLAGGED] + 1, &end));
    for (int64_t k = first; k < end; k++) {
        CORRIE_TRY(read_index(job, job->data.sources, k, &source));
        const double value = element_of(job, values, source);
        if (!isfinite(value))
            return CORRIE_FAIL(job->place, CORRIE_INVALID_DATA, "entry %lld has the value %g, which is not finite",
                               (long long)(source + job->index_base), value);
    }
    return CORRIE_FAIL(job->place, CORRIE_INVALID_DATA, "entry %lld%s is too large for %s precision",
                       (long long)(source + job->index_base), end - first > 1 ? ", summed with its repeats," : "",
                       job->data.csr.single ? "single" : "double");
}

static corrie_status park_list(corrie_arena *arena, int32_t **list, int64_t count) {
    if (!*list)
        return CORRIE_OK;
    int32_t *on_host = corrie_host_alloc(arena, count, sizeof *on_host);
    CORRIE_TRY(arena->status);
    CORRIE_TRY(corrie_download(arena->context, on_host, *list, (size_t)count * sizeof *on_host));
    corrie_free(arena, *list);
    *list = on_host;
    return CORRIE_OK;
}

corrie_status corrie_assembly_park(corrie_assembly *assembly) {
    assembly->parked = corrie_on_gpu(assembly->arena.context);
    if (!assembly->parked)
        return CORRIE_OK;
    CORRIE_TRY(park_list(&assembly->arena, &assembly->sources, assembly->source_count));
    return park_list(&assembly->arena, &assembly->runs, assembly->run_count);
}

static int32_t *fetch_list(const corrie_assembly *assembly, corrie_arena *scratch, int32_t *list, int64_t count) {
    return list && assembly->parked ? corrie_backend_clone(scratch, list, count, sizeof *list) : list;
}

corrie_status corrie_assemble_values(corrie_context *context, const corrie_array *values,
                                     const corrie_assembly *assembly, corrie_arena *scratch, corrie_csr *csr) {
    assembler job;
    CORRIE_TRY(begin(&job, context, scratch, assembly->index_base));
    const bool given_single = values->type == CORRIE_FLOAT32;
    CORRIE_TRY(stage(&job, values, given_single ? CORRIE_FLOAT32 : CORRIE_FLOAT64, false, &csr->values));
    job.data = (corrie_pass_data){.given_values = csr->values,
                                  .given_single = given_single,
                                  .sources = fetch_list(assembly, scratch, assembly->sources, assembly->source_count),
                                  .runs = fetch_list(assembly, scratch, assembly->runs, assembly->run_count)};
    const bool as_given = !assembly->sources && given_single == csr->single;
    if (!as_given)
        csr->values = corrie_backend_alloc(scratch, csr->count, csr->single ? sizeof(float) : sizeof(double));
    CORRIE_TRY(scratch->status);
    job.data.csr = *csr;
    run(&job, as_given ? CORRIE_PASS_CHECK_VALUES : CORRIE_PASS_GATHER_VALUES, csr->count, FLAGGED);
    CORRIE_TRY(look(&job));
    return job.seen[FLAGGED] == CORRIE_NO_FLAG ? CORRIE_OK : refuse_value(&job, values);
}

corrie_status corrie_csr_check_symmetric(const corrie_csr *csr, int64_t index_base, corrie_arena *scratch) {
    assembler job;
    CORRIE_TRY(begin(&job, csr->place, scratch, index_base));
    job.data.csr = *csr;
    run(&job, CORRIE_PASS_CHECK_SYMMETRY, csr->count, FLAGGED);
    CORRIE_TRY(look(&job));
    const int64_t entry = job.seen[FLAGGED];
    if (entry == CORRIE_NO_FLAG)
        return CORRIE_OK;

    int64_t column = 0, *offsets = corrie_host_alloc(scratch, csr->rows + 1, sizeof *offsets);
    CORRIE_TRY(scratch->status);
    CORRIE_TRY(corrie_download(job.place, offsets, csr->offsets, (size_t)(csr->rows + 1) * sizeof *offsets));
    CORRIE_TRY(read_index(&job, csr->columns, entry, &column));
    const long long i = corrie_row_of_entry(offsets, csr->rows, entry) + index_base, j = column + index_base;
    return CORRIE_FAIL(job.place, CORRIE_INVALID_DATA,
                       "the matrix is not symmetric: entry (%lld, %lld) differs from entry (%lld, %lld). If one "
                       "triangle stands for both, name it with the option `triangle`",
                       i, j, j, i);
}

corrie_status corrie_csr_count_diagonal(const corrie_csr *csr, corrie_arena *scratch, int64_t *count) {
    assembler job;
    CORRIE_TRY(begin(&job, csr->place, scratch, 0));
    job.data.csr = *csr;
    job.data.ranks = corrie_backend_zeros(scratch, csr->rows + 1, sizeof *job.data.ranks);
    CORRIE_TRY(scratch->status);
    run(&job, CORRIE_PASS_FIND_DIAGONAL, csr->rows, FLAGGED);
    CORRIE_TRY(corrie_exclusive_scan(job.place, CORRIE_INT32, job.data.ranks, csr->rows + 1));
    return read_index(&job, job.data.ranks, csr->rows, count);
}

corrie_status corrie_csr_row_norms(const corrie_csr *csr, double damping, corrie_arena *scratch, void *norms,
                                   double *spread) {
    assembler job;
    CORRIE_TRY(begin(&job, csr->place, scratch, 0));
    const int64_t whole_chunks = csr->count / CORRIE_PASS_CHUNK,
                  bounds = 2 * corrie_ceil_div(csr->rows, CORRIE_PASS_CHUNK);
    job.data = (corrie_pass_data){.csr = *csr, .damping = damping, .norms = norms};
    job.data.of_chunks = corrie_backend_alloc(scratch, corrie_max(whole_chunks, bounds), sizeof(double));
    double *seen = corrie_host_alloc(scratch, bounds, sizeof *seen), least = INFINITY, greatest = 0;
    CORRIE_TRY(scratch->status);
    run(&job, CORRIE_PASS_CHUNK_NORMS, whole_chunks, FLAGGED);
    run(&job, CORRIE_PASS_ROW_NORMS, csr->rows, FLAGGED);
    run(&job, CORRIE_PASS_BOUND_NORMS, bounds / 2, FLAGGED);
    CORRIE_TRY(corrie_download(job.place, seen, job.data.of_chunks, (size_t)bounds * sizeof *seen));
    for (int64_t k = 0; k < bounds; k += 2) {
        least = fmin(least, seen[k]);
        greatest = fmax(greatest, seen[k + 1]);
    }
    *spread = greatest > 0 ? greatest / least : 1;
    return CORRIE_OK;
}
