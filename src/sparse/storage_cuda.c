/* The GPU keeps a matrix as panels. Those that fit stay on the device; the rest lie in page-locked host memory, and
 * pass through a conveyor whenever they are needed. */
#include "core/sort.h"
#include "sparse/conveyor.h"
#include "sparse/panel.h"

#if CORRIE_WITH_CUDA

enum {
    LARGEST_PANEL = 1 << 30, /* bytes; it keeps positions within 32 bits */
    PANELS_IN_ROOM = 16,     /* two are the conveyor's, and the rest can be resident */
    SCRATCH_PANELS = 3,      /* that packing or unpacking one takes */
    SOLVER_VECTORS = 8
};

typedef struct gpu_storage {
    corrie_storage base;
    corrie_panel *panels;
    int64_t panel_count;
    corrie_row_parts parts;
    corrie_conveyor conveyor;
} gpu_storage;

/* How the device's memory is shared out. */
typedef struct memory_plan {
    int64_t panel_bytes, resident_bytes;
} memory_plan;

/* A bound on the size of rows, as CSR or as a panel. */
static int64_t bytes_of_rows(const corrie_csr *csr, int64_t rows, int64_t entries) {
    return entries * (csr->single ? 9 : 13) + rows * 8;
}

/* CSR on the device has been found to fit. Otherwise room is first left for a solver's vectors, and until they are
 * made that room serves as scratch. */
static memory_plan plan_memory(const corrie_storage *storage, const corrie_csr *csr) {
    if (corrie_on_gpu(csr->place))
        return (memory_plan){.panel_bytes = LARGEST_PANEL, .resident_bytes = INT64_MAX};
    const int64_t available = corrie_memory_available(storage->vectors.context);
    const int64_t vector_bytes = corrie_max(csr->rows, csr->cols) * (int64_t)corrie_storage_real_size(storage);
    const int64_t for_vectors = corrie_min(SOLVER_VECTORS * vector_bytes, available / 8 * 7);
    const int64_t panel_bytes = corrie_min((available - for_vectors) / PANELS_IN_ROOM, LARGEST_PANEL);
    const int64_t kept_free = corrie_max(for_vectors + panel_bytes, SCRATCH_PANELS * panel_bytes);
    return (memory_plan){.panel_bytes = panel_bytes,
                         .resident_bytes = available - kept_free - CORRIE_CONVEYOR_SLOTS * panel_bytes};
}

/* The row after a panel that begins at `first`: whole slices if one fits, and at least one row. */
static int64_t panel_end(const corrie_csr *csr, const int64_t *offsets, int64_t first, int64_t panel_bytes) {
    int64_t fits = first + 1, too_many = csr->rows + 1;
    while (too_many - fits > 1) {
        const int64_t middle = fits + (too_many - fits) / 2;
        if (bytes_of_rows(csr, middle - first, offsets[middle] - offsets[first]) <= panel_bytes)
            fits = middle;
        else
            too_many = middle;
    }
    const int64_t whole_slices = fits - fits % CORRIE_SLICE_ROWS;
    return fits < csr->rows && whole_slices > first ? whole_slices : fits;
}

static corrie_panel panel_of(const corrie_csr *csr, int64_t first_row, int64_t end_row, int64_t first, int64_t end) {
    return (corrie_panel){.first_row = first_row,
                          .first_entry = first,
                          .rows = (int32_t)(end_row - first_row),
                          .count = (int32_t)(end - first),
                          .slice_count = (int32_t)corrie_ceil_div(end_row - first_row, CORRIE_SLICE_ROWS),
                          .single = csr->single};
}

static corrie_status split_into_panels(gpu_storage *storage, const corrie_csr *csr, int64_t panel_bytes,
                                       corrie_arena *scratch) {
    corrie_arena *arena = &storage->base.arena;
    if (bytes_of_rows(csr, csr->rows, csr->count) <= panel_bytes) {
        storage->panels = corrie_host_alloc(arena, 1, sizeof *storage->panels);
        CORRIE_TRY(arena->status);
        storage->panels[0] = panel_of(csr, 0, csr->rows, 0, csr->count);
        storage->panel_count = csr->rows > 0;
        return CORRIE_OK;
    }
    int64_t *offsets = csr->offsets, count = 0;
    if (corrie_on_gpu(csr->place)) {
        offsets = corrie_host_alloc(scratch, csr->rows + 1, sizeof *offsets);
        CORRIE_TRY(scratch->status);
        CORRIE_TRY(corrie_download(csr->place, offsets, csr->offsets, (size_t)(csr->rows + 1) * sizeof *offsets));
    }
    for (int64_t row = 0; row < csr->rows; row = panel_end(csr, offsets, row, panel_bytes))
        count++;
    storage->panels = corrie_host_alloc(arena, count, sizeof *storage->panels);
    CORRIE_TRY(arena->status);
    for (int64_t row = 0; row < csr->rows;) {
        const int64_t end = panel_end(csr, offsets, row, panel_bytes);
        storage->panels[storage->panel_count++] = panel_of(csr, row, end, offsets[row], offsets[end]);
        row = end;
    }
    return CORRIE_OK;
}

/* Part of one of the CSR's arrays, on the device. */
static const void *part_on_device(const corrie_csr *csr, corrie_arena *scratch, const void *array, int64_t first,
                                  int64_t count, size_t size) {
    const char *part = (const char *)array + (size_t)first * size;
    return corrie_on_gpu(csr->place) ? part : corrie_backend_clone(scratch, part, count, size);
}

static corrie_status measure_panel(const corrie_storage *base, corrie_panel *panel, const corrie_csr *csr,
                                   corrie_arena *scratch, corrie_panel_plan *plan) {
    const int64_t slices = panel->slice_count;
    plan->offsets =
        part_on_device(csr, scratch, csr->offsets, panel->first_row, panel->rows + INT64_C(1), sizeof(int64_t));
    plan->columns = part_on_device(csr, scratch, csr->columns, panel->first_entry, panel->count, sizeof(int32_t));
    plan->slices = corrie_backend_alloc(scratch, slices, sizeof *plan->slices);
    plan->slice_rows = corrie_backend_alloc(scratch, slices * CORRIE_SLICE_ROWS, sizeof *plan->slice_rows);
    plan->sizes = corrie_backend_zeros(scratch, slices + 1, sizeof *plan->sizes);
    CORRIE_TRY(scratch->status);
    corrie_panel_measure(base, panel, plan);
    CORRIE_TRY(corrie_exclusive_scan(scratch->context, CORRIE_INT64, plan->sizes, slices + 1));
    int64_t total = 0;
    CORRIE_TRY(corrie_download(scratch->context, &total, plan->sizes + slices, sizeof total));
    panel->segment_count = (int32_t)(total >> 32);
    panel->word_count = (int32_t)(total & INT32_MAX);
    return CORRIE_OK;
}

/* Once a panel has not fitted, the rest are streamed too. */
static corrie_status build_panel(corrie_storage *base, corrie_panel *panel, const corrie_csr *csr, memory_plan *memory,
                                 corrie_arena *scratch) {
    corrie_panel_plan plan;
    CORRIE_TRY(measure_panel(base, panel, csr, scratch, &plan));
    const corrie_panel_layout layout = corrie_panel_layout_of(panel);
    const int64_t before = scratch->context->memory_in_use;
    panel->resident = layout.end <= memory->resident_bytes;
    panel->memory = (panel->resident ? corrie_backend_alloc : corrie_pinned_alloc)(&base->arena, layout.end, 1);
    CORRIE_TRY(base->arena.status);
    memory->resident_bytes = panel->resident ? memory->resident_bytes - (scratch->context->memory_in_use - before) : 0;

    char *packed = panel->resident ? panel->memory : corrie_backend_alloc(scratch, layout.end, 1);
    const void *values =
        part_on_device(csr, scratch, csr->values, panel->first_entry, panel->count, corrie_storage_real_size(base));
    CORRIE_TRY(scratch->status);
    const corrie_panel_view view = corrie_panel_view_of(panel, packed);
    const size_t value_bytes = (size_t)panel->count * corrie_storage_real_size(base);
    corrie_fill_bytes(scratch->context, packed + value_bytes, 0, (size_t)layout.end - value_bytes); /* gaps are read */
    corrie_panel_pack(base, panel, &plan, &view);
    corrie_panel_set_values(base, &view, values);
    if (!panel->resident) {
        corrie_queue_download(scratch->context, panel->memory, packed, layout.end);
        base->streamed_bytes += layout.offsets;
    }
    return CORRIE_OK;
}

static corrie_status prepare_products(gpu_storage *storage) {
    corrie_arena *arena = &storage->base.arena;
    int64_t most_segments = 0, slot_bytes = 0;
    for (int64_t k = 0; k < storage->panel_count; k++) {
        most_segments = corrie_max(most_segments, storage->panels[k].segment_count);
        if (!storage->panels[k].resident)
            slot_bytes = corrie_max(slot_bytes, corrie_panel_layout_of(&storage->panels[k]).end);
    }
    storage->base.format = most_segments > 0 ? "slices and long rows" : "slices";
    /* Any of its warps may finish a long row, so the order of the sum y'y would vary. */
    storage->base.updates = most_segments == 0 && !storage->base.half;
    if (most_segments > 0) {
        storage->parts.sums = corrie_backend_zeros(arena, most_segments, sizeof *storage->parts.sums);
        storage->parts.arrived = corrie_backend_zeros(arena, most_segments, sizeof *storage->parts.arrived);
        CORRIE_TRY(arena->status);
    }
    if (slot_bytes == 0)
        return CORRIE_OK;
    CORRIE_TRY(corrie_wait(arena->context));
    return corrie_conveyor_open(&storage->conveyor, arena, slot_bytes);
}

static corrie_status create(corrie_storage *base, const corrie_csr *csr) {
    gpu_storage *storage = (gpu_storage *)base;
    memory_plan memory = plan_memory(base, csr);
    corrie_arena scratch = {.context = base->vectors.context};
    corrie_status status = split_into_panels(storage, csr, memory.panel_bytes, &scratch);
    corrie_arena_release(&scratch);
    for (int64_t k = 0; k < storage->panel_count && status == CORRIE_OK; k++) {
        scratch = (corrie_arena){.context = base->vectors.context};
        status = build_panel(base, &storage->panels[k], csr, &memory, &scratch);
        corrie_arena_release(&scratch);
    }
    return status == CORRIE_OK ? prepare_products(storage) : status;
}

static void close_storage(corrie_storage *base) {
    gpu_storage *storage = (gpu_storage *)base;
    if (base->streamed_bytes > 0)
        (void)corrie_wait(base->vectors.context); /* copies may still be using the host's panels */
    corrie_conveyor_close(&storage->conveyor);
}

/* The panel on the device, until release(). A product does not need the whole of it. */
static corrie_panel_view fetch(gpu_storage *storage, const corrie_panel *panel, bool whole) {
    if (panel->resident)
        return corrie_panel_view_of(panel, panel->memory);
    const corrie_panel_layout layout = corrie_panel_layout_of(panel);
    return corrie_panel_view_of(
        panel, corrie_conveyor_fetch(&storage->conveyor, panel->memory, whole ? layout.end : layout.offsets));
}

static void release(gpu_storage *storage, const corrie_panel *panel) {
    if (!panel->resident)
        corrie_conveyor_release(&storage->conveyor);
}

/* Device memory for any one array of any one panel, on its way to or from CSR on the host; NULL if none is needed. */
static void *staging_for(const gpu_storage *storage, const corrie_csr *csr, corrie_arena *scratch) {
    if (corrie_on_gpu(csr->place))
        return NULL;
    int64_t bytes = 0;
    for (int64_t k = 0; k < storage->panel_count; k++) {
        bytes = corrie_max(bytes, storage->panels[k].count * (int64_t)corrie_storage_real_size(&storage->base));
        bytes = corrie_max(bytes, (storage->panels[k].rows + INT64_C(1)) * (int64_t)sizeof(int64_t));
    }
    return corrie_backend_alloc(scratch, bytes, 1);
}

static corrie_status set_values(corrie_storage *base, const corrie_csr *csr) {
    gpu_storage *storage = (gpu_storage *)base;
    corrie_context *context = base->vectors.context;
    const size_t size = corrie_storage_real_size(base);
    corrie_arena scratch = {.context = context};
    void *staging = staging_for(storage, csr, &scratch);
    CORRIE_TRY(scratch.status);
    for (int64_t k = 0; k < storage->panel_count; k++) {
        const corrie_panel *panel = &storage->panels[k];
        const char *values = (const char *)csr->values + (size_t)panel->first_entry * size;
        if (staging)
            corrie_upload(context, staging, values, (size_t)panel->count * size);
        const corrie_panel_view view = fetch(storage, panel, true);
        corrie_panel_set_values(base, &view, staging ? staging : values);
        if (!panel->resident)
            corrie_queue_download(context, panel->memory, view.values, panel->count * (int64_t)size);
        release(storage, panel);
    }
    corrie_arena_release(&scratch);
    return base->streamed_bytes > 0 ? corrie_wait(context) : CORRIE_OK;
}

static corrie_status unpack_panel(const corrie_storage *base, const corrie_panel *panel, const corrie_panel_view *view,
                                  const corrie_csr *csr, void *staging) {
    corrie_context *context = base->vectors.context;
    const size_t size = corrie_storage_real_size(base);
    int64_t *offsets = csr->offsets ? csr->offsets + panel->first_row : NULL;
    int32_t *columns = csr->columns ? csr->columns + panel->first_entry : NULL;
    void *values = csr->values ? (char *)csr->values + (size_t)panel->first_entry * size : NULL;
    if (!staging) {
        corrie_panel_unpack(base, view, panel->first_entry, offsets, columns, values);
        return CORRIE_OK;
    }
    if (offsets) {
        corrie_panel_unpack(base, view, panel->first_entry, staging, NULL, NULL);
        CORRIE_TRY(corrie_download(context, offsets, staging, ((size_t)panel->rows + 1) * sizeof *offsets));
    }
    if (columns) {
        corrie_panel_unpack(base, view, panel->first_entry, NULL, staging, NULL);
        CORRIE_TRY(corrie_download(context, columns, staging, (size_t)panel->count * sizeof *columns));
    }
    if (values) {
        corrie_panel_unpack(base, view, panel->first_entry, NULL, NULL, staging);
        CORRIE_TRY(corrie_download(context, values, staging, (size_t)panel->count * size));
    }
    return CORRIE_OK;
}

static corrie_status unpack(corrie_storage *base, const corrie_csr *csr) {
    gpu_storage *storage = (gpu_storage *)base;
    corrie_arena scratch = {.context = base->vectors.context};
    void *staging = staging_for(storage, csr, &scratch);
    corrie_status status = scratch.status;
    if (storage->panel_count == 0 && csr->offsets)
        corrie_fill_bytes(csr->place, csr->offsets, 0, sizeof *csr->offsets);
    for (int64_t k = 0; k < storage->panel_count && status == CORRIE_OK; k++) {
        const corrie_panel_view view = fetch(storage, &storage->panels[k], true);
        status = unpack_panel(base, &storage->panels[k], &view, csr, staging);
        release(storage, &storage->panels[k]);
    }
    corrie_arena_release(&scratch);
    return status;
}

/* The resident panels come first, so the conveyor fills while they are multiplied. */
static void multiply(corrie_storage *base, const corrie_product *product) {
    gpu_storage *storage = (gpu_storage *)base;
    corrie_context *context = base->vectors.context;
    if (storage->panel_count == 0 && product->dot)
        corrie_fill_bytes(context, product->dot, 0, sizeof *product->dot);
    if (base->half && product->beta == 0)
        corrie_fill_bytes(context, product->y, 0, (size_t)base->vectors.count * corrie_storage_real_size(base));
    else if (base->half)
        corrie_vector_combine(&base->vectors, product->beta, product->y, 0, product->y);
    for (int64_t k = 0; k < storage->panel_count; k++) {
        const corrie_panel_view view = fetch(storage, &storage->panels[k], false);
        corrie_panel_multiply(base, &view, &storage->parts, product);
        release(storage, &storage->panels[k]);
    }
}

static void diagonal_blocks(corrie_storage *base, int block_size, void *blocks) {
    gpu_storage *storage = (gpu_storage *)base;
    const corrie_block_target target = {blocks, base->vectors.count, block_size, base->vectors.single, base->half};
    for (int64_t k = 0; k < storage->panel_count; k++) {
        const corrie_panel_view view = fetch(storage, &storage->panels[k], true);
        corrie_panel_get_blocks(base, &view, &target);
        release(storage, &storage->panels[k]);
    }
}

static corrie_status norm(corrie_storage *base, double *result) {
    gpu_storage *storage = (gpu_storage *)base;
    corrie_arena scratch = {.context = base->vectors.context};
    double *part = corrie_backend_alloc(&scratch, 1, sizeof *part);
    corrie_status status = scratch.status;
    *result = 0;
    for (int64_t k = 0; k < storage->panel_count && status == CORRIE_OK; k++) {
        corrie_vectors values = base->vectors;
        values.count = storage->panels[k].count;
        corrie_vector_norm(&values, fetch(storage, &storage->panels[k], false).values, part);
        release(storage, &storage->panels[k]);
        double seen = 0;
        status = corrie_download(values.context, &seen, part, sizeof seen);
        *result = hypot(*result, seen);
    }
    corrie_arena_release(&scratch);
    return status;
}

const corrie_storage_steps corrie_storage_cuda = {.size = sizeof(gpu_storage),
                                                  .create = create,
                                                  .close = close_storage,
                                                  .set_values = set_values,
                                                  .unpack = unpack,
                                                  .multiply = multiply,
                                                  .diagonal_blocks = diagonal_blocks,
                                                  .norm = norm};

#endif
