/* Files that a group of ranks read together. corrie/mpi.h says what each call gives. */
#ifndef CORRIE_IO_SHARES_H
#define CORRIE_IO_SHARES_H

#include "core/slices.h"
#include "io/file.h"

corrie_status corrie_share_open(corrie_context *context, const char *path, const corrie_file_options *options,
                                corrie_file **file);
corrie_status corrie_share_triplets(const corrie_file *file, corrie_triplets **triplets, corrie_range *rows);
corrie_status corrie_share_bundle(const corrie_file *file, corrie_bundle **bundle, corrie_array *point_rows,
                                  corrie_array *observation_rows);

#endif
