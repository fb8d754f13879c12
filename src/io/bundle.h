/* Bundles that the library owns. */
#ifndef CORRIE_IO_BUNDLE_H
#define CORRIE_IO_BUNDLE_H

#include "io/file.h"

/* The arrays are not cleared. */
corrie_status corrie_bundle_create(corrie_context *context, int64_t cameras, int64_t points, int64_t observations,
                                   corrie_bundle **bundle);

#endif
