/* The CPU's short way from entries to CSR. */
#ifndef CORRIE_SPARSE_DISTRIBUTE_H
#define CORRIE_SPARSE_DISTRIBUTE_H

#include "sparse/assemble.h"
#include "sparse/passes.h"

/* If the checked entries of `given` come in strictly rising order, by rows or by columns, it fills assembly->sources
 * and the pattern of `csr`, in `scratch`. Otherwise it may leave both as they were, and the entries need sorting. */
corrie_status corrie_distribute_entries(const corrie_pass_data *given, corrie_arena *scratch, corrie_assembly *assembly,
                                        corrie_csr *csr);

#endif
