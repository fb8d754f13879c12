/* A matrix file as a corrie_matrix. */
#ifndef CORRIE_CLI_MATRIX_H
#define CORRIE_CLI_MATRIX_H

#include "job.h"

/* Reads the entries, numbered from 1 as the files number them, so that the library's messages do too. */
corrie_status matrix_read(job *j, const corrie_file *file, corrie_triplets **entries);
void matrix_number_from_one(const corrie_triplets *entries);

/* Drops the entries outside `triangle`, if one is named, and those on the diagonal unless `with_diagonal`. */
void matrix_keep(corrie_triplets *entries, corrie_triangle triangle, bool with_diagonal);

/* Makes the matrix on the job's device. A `triangle` stands for the symmetric matrix that it is half of. */
corrie_status matrix_create(job *j, const corrie_triplets *entries, corrie_triangle triangle, corrie_matrix **matrix);

void matrix_report_sizes(job *j, const corrie_matrix *matrix);

#endif
