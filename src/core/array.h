/* Between callers' array views and the library's own memory. `what` names the array in messages. */
#ifndef CORRIE_CORE_ARRAY_H
#define CORRIE_CORE_ARRAY_H

#include "core/memory.h"

CORRIE_BEGIN_C

/* Checks that a view is well formed, can be reached from the context, and has this shape; -1 allows any size. */
corrie_status corrie_array_check(corrie_context *context, const corrie_array *array, int64_t rows, int64_t cols,
                                 const char *what);

/* As corrie_array_check(), and that no two elements share an address. */
corrie_status corrie_array_check_output(corrie_context *context, const corrie_array *array, int64_t rows, int64_t cols,
                                        const char *what);

/* A view of back-end memory, stored row after row. */
corrie_array corrie_backend_array(const corrie_context *context, const void *data, corrie_type type, int64_t rows,
                                  int64_t cols);

/* Whether the view is back-end memory of this type, stored row after row with no gaps: usable without a copy. */
bool corrie_array_is_direct(const corrie_context *context, const corrie_array *array, corrie_type type);

/* Copies between checked views of one shape and of any types, strides and locations. A value that an integer type
 * cannot hold becomes that type's least value; to CORRIE_UINT8, a mask, it gives value != 0. Waits only if `to` is on
 * the host and `from` is not. */
corrie_status corrie_array_copy(corrie_context *context, const corrie_array *to, const corrie_array *from);

/* Refuses NaN and infinity in a view of back-end memory, naming the first one's row and column. Waits. */
corrie_status corrie_array_check_finite(corrie_context *context, const corrie_array *array, const char *what);

CORRIE_END_C

#endif
