/* Bundles that the library owns. */
#ifndef CORRIE_IO_BUNDLE_H
#define CORRIE_IO_BUNDLE_H

#include "io/file.h"

/* The arrays are not cleared. */
corrie_status corrie_bundle_create(corrie_context *context, int64_t cameras, int64_t points, int64_t observations,
                                   corrie_bundle **bundle);

corrie_arena *corrie_bundle_arena(corrie_bundle *bundle);

/* What a rank's lines of a BAL file hold: some observations, and some of the cameras' and points' values. Those start
 * at held->cameras.data. Of a file that is not divided, `held` is the whole bundle. */
typedef struct corrie_bundle_piece {
    int64_t cameras, points; /* of the whole file */
    int64_t first_observation, first_value, value_count;
    corrie_bundle *held;
} corrie_bundle_piece;

/* piece->held may be left set on failure. */
corrie_status corrie_read_bundle_piece(const corrie_file *file, corrie_arena *scratch, corrie_bundle_piece *piece);

#endif
