/* corrie-mpi's side of ranks.h. */
#ifndef CORRIE_CLI_MPI_SHARED_H
#define CORRIE_CLI_MPI_SHARED_H

#include "../ranks.h"
#include "../task.h"
#include "corrie/mpi.h"

corrie_status shared_read_matrix(job *j, const char *path, corrie_triplets **entries, corrie_file_format *format,
                                 int64_t *rows);
corrie_status shared_create_matrix(job *j, const corrie_triplets *entries, const corrie_matrix_options *options,
                                   corrie_matrix **matrix);
int64_t shared_own_cols(const corrie_matrix *matrix);
corrie_status shared_scatter(job *j, corrie_array *array, int64_t rows, void **memory);
corrie_status shared_gather(job *j, corrie_array *array, int64_t rows, void **memory);

corrie_status shared_open_task(job *j, task *t, const char *path);
corrie_status shared_set_up_task(job *j, task *t);
corrie_status shared_collect_results(job *j, task *t);

/* Refuses the first of these flags that was given. The list ends with NULL. */
corrie_status refuse_flags(job *j, const char *const *names);

#endif
