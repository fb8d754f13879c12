#include "core/array.h"

#include <math.h>
#include <stdlib.h>

#include "core/backend.h"

corrie_array corrie_host_array(const void *data, corrie_type type, int64_t rows, int64_t cols) {
    return (corrie_array){(void *)data, type, CORRIE_HOST, rows, cols, cols, 1};
}

corrie_array corrie_device_array(const void *data, corrie_type type, int64_t rows, int64_t cols) {
    return (corrie_array){(void *)data, type, CORRIE_DEVICE, rows, cols, cols, 1};
}

corrie_array corrie_backend_array(const corrie_context *context, const void *data, corrie_type type, int64_t rows,
                                  int64_t cols) {
    return (corrie_on_gpu(context) ? corrie_device_array : corrie_host_array)(data, type, rows, cols);
}

static corrie_status check_memory(corrie_context *context, const corrie_array *array, const char *what) {
    const double rows = (double)array->rows, cols = (double)array->cols;
    const double span = (rows - 1) * fabs((double)array->row_stride) + (cols - 1) * fabs((double)array->col_stride);
    if (rows * cols > 0x1p48 || span > 0x1p48)
        return CORRIE_FAIL(context, CORRIE_TOO_LARGE, "%s spans more than 2^48 elements", what);
    if (!array->data)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s has no data", what);
    if ((uintptr_t)array->data % corrie_type_size(array->type) != 0)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s is not aligned for its type", what);
    if (!context->steps->is_at(context, array->data, array->location))
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT,
                           array->location == CORRIE_HOST
                               ? "%s is marked as host memory, but is on a GPU (the context is on %s)"
                               : "%s is marked as device memory, but is not on the context's device, %s",
                           what, context->device_name);
    return CORRIE_OK;
}

corrie_status corrie_array_check(corrie_context *context, const corrie_array *array, int64_t rows, int64_t cols,
                                 const char *what) {
    if (!array)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s is NULL", what);
    if ((unsigned)array->type > CORRIE_UINT8 || (unsigned)array->location > CORRIE_DEVICE)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s has an unknown type or location", what);
    if (array->rows < 0 || array->cols < 0)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s has a negative size", what);
    if (rows >= 0 && array->rows != rows)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s has %lld rows, not %lld", what, (long long)array->rows,
                           (long long)rows);
    if (cols >= 0 && array->cols != cols)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s has %lld columns, not %lld", what,
                           (long long)array->cols, (long long)cols);
    return array->rows == 0 || array->cols == 0 ? CORRIE_OK : check_memory(context, array, what);
}

corrie_status corrie_array_check_output(corrie_context *context, const corrie_array *array, int64_t rows, int64_t cols,
                                        const char *what) {
    CORRIE_TRY(corrie_array_check(context, array, rows, cols, what));
    if (array->rows == 0 || array->cols == 0)
        return CORRIE_OK;
    /* Elements are distinct if one stride steps over the whole of the other direction. */
    const int64_t down = array->rows > 1 ? llabs(array->row_stride) : INT64_MAX;
    const int64_t across = array->cols > 1 ? llabs(array->col_stride) : INT64_MAX;
    const bool distinct =
        down < across ? down > 0 && down * (array->rows - 1) < across : across > 0 && across * (array->cols - 1) < down;
    if (!distinct)
        return CORRIE_FAIL(context, CORRIE_INVALID_ARGUMENT, "%s is written to, but its strides make elements overlap",
                           what);
    return CORRIE_OK;
}

static bool is_packed(const corrie_array *array) {
    return (array->cols <= 1 || array->col_stride == 1) && (array->rows <= 1 || array->row_stride == array->cols);
}

static size_t packed_bytes(const corrie_array *array) {
    return (size_t)(array->rows * array->cols) * corrie_type_size(array->type);
}

bool corrie_array_is_direct(const corrie_context *context, const corrie_array *array, corrie_type type) {
    return array->type == type && is_packed(array) && (array->location == CORRIE_DEVICE) == corrie_on_gpu(context);
}

static void copy_in_place(corrie_context *context, const corrie_array *to, const corrie_array *from) {
    const corrie_backend_steps *steps = to->location == CORRIE_HOST ? &corrie_backend_cpu : context->steps;
    if (to->type != from->type || to->type == CORRIE_UINT8 || !is_packed(to) || !is_packed(from))
        steps->convert(context, to, from);
    else if (to->data != from->data)
        steps->copy(context, to->data, from->data, packed_bytes(to));
}

/* The array itself if it is packed and of this type, or else new memory for such a copy beside it. */
static corrie_array packed_stand_in(corrie_arena *scratch, const corrie_array *array, corrie_type type) {
    if (array->type == type && is_packed(array))
        return *array;
    void *(*allocate)(corrie_arena *, int64_t, size_t) =
        array->location == CORRIE_HOST ? corrie_host_alloc : corrie_backend_alloc;
    corrie_array packed = corrie_host_array(NULL, type, array->rows, array->cols);
    packed.data = allocate(scratch, array->rows * array->cols, corrie_type_size(type));
    packed.location = array->location;
    return packed;
}

/* Only packed bytes cross the bus. They have the host's type where that spares the host a pass over them. */
static corrie_status copy_across(corrie_arena *scratch, const corrie_array *to, const corrie_array *from) {
    corrie_context *context = scratch->context;
    const corrie_type type = from->location == CORRIE_HOST && is_packed(from) ? from->type : to->type;
    const corrie_array sent = packed_stand_in(scratch, from, type), received = packed_stand_in(scratch, to, type);
    CORRIE_TRY(scratch->status);
    if (sent.data != from->data)
        copy_in_place(context, &sent, from);
    if (to->location == CORRIE_HOST)
        CORRIE_TRY(corrie_download(context, received.data, sent.data, packed_bytes(&sent)));
    else
        corrie_upload(context, received.data, sent.data, packed_bytes(&sent));
    copy_in_place(context, to, &received);
    return CORRIE_OK;
}

corrie_status corrie_array_copy(corrie_context *context, const corrie_array *to, const corrie_array *from) {
    if (to->rows == 0 || to->cols == 0)
        return CORRIE_OK;
    if (to->location == from->location) {
        copy_in_place(context, to, from);
        return CORRIE_OK;
    }
    corrie_arena scratch = {.context = context};
    const corrie_status status = copy_across(&scratch, to, from);
    corrie_arena_release(&scratch);
    return status;
}

corrie_status corrie_array_check_finite(corrie_context *context, const corrie_array *array, const char *what) {
    if (array->rows == 0 || array->cols == 0)
        return CORRIE_OK;
    corrie_arena scratch = {.context = context};
    uint64_t *found = corrie_backend_alloc(&scratch, 1, sizeof *found);
    CORRIE_TRY(scratch.status);
    corrie_fill_bytes(context, found, 0xff, sizeof *found);
    context->steps->find_non_finite(context, array, found);
    uint64_t first = UINT64_MAX;
    const corrie_status status = corrie_download(context, &first, found, sizeof first);
    corrie_arena_release(&scratch);
    if (status != CORRIE_OK || first == UINT64_MAX)
        return status;
    return CORRIE_FAIL(context, CORRIE_INVALID_DATA, "%s is not finite%s at row %lld, column %lld (counted from 0)",
                       what, array->type == CORRIE_FLOAT32 ? " in single precision" : "",
                       (long long)first / array->cols, (long long)first % array->cols);
}
