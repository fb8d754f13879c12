/* What corrie-mpi adds to the commands. In corrie, a job has none of it. */
#ifndef CORRIE_CLI_RANKS_H
#define CORRIE_CLI_RANKS_H

#include "job.h"

struct task;

typedef struct ranks {
    int rank, count;
    void (*declare_flags)(job *j);

    /* Ends the job of every rank with one status and message, wherever each has stopped. */
    corrie_status (*finish)(job *j, corrie_status status);

    /* The rest are for several ranks, which all call them. Each sets the job's message if it fails. */
    corrie_status (*check_command)(job *j, const command *c);
    corrie_status (*start_device)(job *j);

    /* This rank's rows, and the number of all. */
    corrie_status (*read_matrix)(job *j, const char *path, corrie_triplets **entries, corrie_file_format *format,
                                 int64_t *rows);
    corrie_status (*create_matrix)(job *j, const corrie_triplets *entries, const corrie_matrix_options *options,
                                   corrie_matrix **matrix);
    int64_t (*own_cols)(const corrie_matrix *matrix);

    /* The first replaces the array that rank 0 has by each rank's `rows` rows of it. The second replaces each rank's
     * array by all `rows` rows on rank 0, and by none elsewhere. Free *memory, whatever the outcome. */
    corrie_status (*scatter)(job *j, corrie_array *array, int64_t rows, void **memory);
    corrie_status (*gather)(job *j, corrie_array *array, int64_t rows, void **memory);

    /* Sets the task's kind if the file is one that the ranks read together. */
    corrie_status (*open_task)(job *j, struct task *t, const char *path);

    /* task_set_up() for this rank's share. */
    corrie_status (*set_up_task)(job *j, struct task *t);

    /* Brings rank 0 the results that are to be written. */
    corrie_status (*collect_results)(job *j, struct task *t);
} ranks;

static inline bool job_is_shared(const job *j) {
    return j->ranks && j->ranks->count > 1;
}

/* Whether this process reads the small inputs, and writes. */
static inline bool job_leads(const job *j) {
    return !j->ranks || j->ranks->rank == 0;
}

/* The whole tool. `together` may be NULL. Returns the exit status. */
int run_tool(int argc, char **argv, const ranks *together);

#endif
