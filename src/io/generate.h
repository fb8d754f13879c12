/* The makers of each family. Sizes have been checked. */
#ifndef CORRIE_IO_GENERATE_H
#define CORRIE_IO_GENERATE_H

#include "core/context.h"
#include "corrie/generate.h"

corrie_status corrie_make_plaza(corrie_context *context, int64_t cameras, uint64_t seed, corrie_bundle **bundle);
corrie_status corrie_make_street(corrie_context *context, int64_t cameras, uint64_t seed, corrie_bundle **bundle);

corrie_status corrie_make_sphere(corrie_context *context, int64_t side, uint64_t seed, corrie_pose_graph **graph);

corrie_status corrie_make_grid2d(corrie_context *context, int64_t side, uint64_t seed, corrie_triplets **triplets);
corrie_status corrie_make_grid3d(corrie_context *context, int64_t side, uint64_t seed, corrie_triplets **triplets);
corrie_status corrie_make_solid(corrie_context *context, int64_t side, uint64_t seed, corrie_triplets **triplets);

corrie_status corrie_make_slopes(corrie_context *context, int64_t side, uint64_t seed, corrie_triplets **triplets);
corrie_status corrie_make_rays(corrie_context *context, int64_t side, uint64_t seed, corrie_triplets **triplets);

#endif
