/* What both back ends agree on: the size and order of tiles, and which pivots are taken. */
#include "dense/fronts.h"

#include <float.h>

enum {
    /* Tiles of an update are listed in bands of this many columns, so that those in progress share their operands. */
    BAND = 16
};

int32_t corrie_forest_tile(const corrie_context *context, double flops) {
    if (corrie_on_gpu(context))
        return CORRIE_GPU_TILE;
    /* Larger tiles make faster products, but fewer tasks and a longer critical path. */
    return flops < 1e9 ? 64 : flops < 1e11 ? 128 : CORRIE_LARGEST_TILE;
}

corrie_pivot_limits corrie_forest_pivot_limits(const corrie_forest *forest) {
    const bool single = forest->precision == CORRIE_SINGLE;
    const double least = single ? FLT_MIN : DBL_MIN, greatest = single ? FLT_MAX : DBL_MAX;
    const double replacement = forest->pivot_floor > 0 ? forest->pivot_replacement : 1;
    return (corrie_pivot_limits){fmin(fmax(forest->pivot_floor, least), greatest), greatest,
                                 sqrt(fmin(fmax(replacement, least), greatest))};
}

int32_t corrie_front_stages(const corrie_front *front, int32_t tile) {
    if (corrie_front_is_guest(front))
        return 0;
    const int32_t with_pivots = corrie_tile_count(front->width, tile);
    return with_pivots + (corrie_tile_count(front->order, tile) > with_pivots);
}

corrie_tile *corrie_list_stage(const corrie_front *fronts, int32_t index, int32_t stage, int32_t tile,
                               corrie_tile *list) {
    const int32_t count = corrie_tile_count(fronts[index].order, tile);
    const int32_t end = stage < corrie_tile_count(fronts[index].width, tile) ? stage + 1 : count;
    for (int32_t band = stage; band < end; band += BAND)
        for (int32_t row = band; row < count; row++)
            for (int32_t column = band; column < end && column < band + BAND && column <= row; column++)
                *list++ = (corrie_tile){index, (uint16_t)row, (uint16_t)column};
    return list;
}
