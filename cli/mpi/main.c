/* corrie-mpi: the command line on several ranks. docs/mpi.md is the manual. */
#include <malloc.h>
#include <string.h>

#include "shared.h"

/* Until there is a context, the ranks agree through MPI itself. */
static enum {
    BEFORE_CONTEXT,
    WITH_CONTEXT,
    WITHOUT_CONTEXT
} stage;

static void declare_flags(job *j) {
    flags_add(&j->flags, "device-buffers", "auto|yes|no",
              "whether MPI is handed GPU memory; auto asks it whether it is CUDA-aware [auto]");
}

corrie_status refuse_flags(job *j, const char *const *names) {
    for (; *names; names++)
        if (flags_given(&j->flags, *names))
            return job_fail(j, CORRIE_UNSUPPORTED, "--%s is not for several ranks", *names);
    return CORRIE_OK;
}

static corrie_status check_command(job *j, const command *c) {
    const char *buffers = flags_text(&j->flags, "device-buffers", 0);
    if (buffers && !is_listed((const char *[]){"auto", "yes", "no", NULL}, buffers))
        return job_fail(j, CORRIE_INVALID_ARGUMENT, "--device-buffers must be auto, yes or no, not \"%s\"", buffers);
    if (c == &solve_command)
        return refuse_flags(j, (const char *[]){"triangle", "transposed", "unit-diagonal", NULL});
    if (c == &fit_command || c == &devices_command)
        return CORRIE_OK;
    return job_fail(j, CORRIE_UNSUPPORTED, "several ranks can solve and fit: for %s, use corrie", c->name);
}

static corrie_status agree_without_context(job *j, corrie_status status) {
    struct {
        int status, rank;
    } gravest = {(int)status, j->ranks->rank};
    MPI_Allreduce(MPI_IN_PLACE, &gravest, 1, MPI_2INT, MPI_MAXLOC, MPI_COMM_WORLD);
    MPI_Bcast(j->message, sizeof j->message, MPI_CHAR, gravest.rank, MPI_COMM_WORLD);
    if (gravest.rank > 0)
        job_add_to_message(j, " (on rank %d)", gravest.rank);
    stage = WITHOUT_CONTEXT;
    return (corrie_status)gravest.status;
}

static corrie_status start_device(job *j) {
    TRY(agree_without_context(j, CORRIE_OK));
    TRY(check_device(j, corrie_mpi_context_create(MPI_COMM_WORLD, &j->context_options, &j->device)));
    stage = WITH_CONTEXT;
    const char *buffers = flags_text(&j->flags, "device-buffers", 0);
    if (buffers && strcmp(buffers, "auto") != 0)
        corrie_mpi_use_device_buffers(j->device, strcmp(buffers, "yes") == 0);
    return CORRIE_OK;
}

static void report_traffic(job *j) {
    corrie_mpi_info info = {.size = sizeof info};
    corrie_mpi_describe(j->device, &info);
    MPI_Allreduce(MPI_IN_PLACE, &info.bytes_sent, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    report_integer(&j->report, "bytes_sent", info.bytes_sent);
    report_integer(&j->report, "meetings", info.meetings);
    report_boolean(&j->report, "device_buffers", info.device_buffers);
}

static corrie_status finish(job *j, corrie_status status) {
    if (j->device && j->report.depth == 0)
        report_integer(&j->report, "ranks", j->ranks->count);
    if (stage == BEFORE_CONTEXT)
        return agree_without_context(j, status);
    if (stage == WITHOUT_CONTEXT)
        return status;
    const corrie_status agreed = corrie_mpi_agree(j->device, status, j->message);
    report_traffic(j);
    return agreed == status ? status : job_fail(j, agreed, "%s", corrie_context_message(j->device));
}

/* Only the streams change, so that a crash is still heard of. */
static void fall_silent(void) {
    FILE *nowhere = fopen("/dev/null", "w");
    if (nowhere)
        stdout = stderr = nowhere;
}

int main(int argc, char **argv) {
    ranks together = {.declare_flags = declare_flags,
                      .finish = finish,
                      .check_command = check_command,
                      .start_device = start_device,
                      .read_matrix = shared_read_matrix,
                      .create_matrix = shared_create_matrix,
                      .own_cols = shared_own_cols,
                      .scatter = shared_scatter,
                      .gather = shared_gather,
                      .open_task = shared_open_task,
                      .set_up_task = shared_set_up_task,
                      .collect_results = shared_collect_results};
    mallopt(M_MMAP_THRESHOLD, 1 << 20); /* or the heap would keep the buffers of reading and set-up to the end */
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &together.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &together.count);
    if (together.rank > 0)
        fall_silent();
    const int exit_status = run_tool(argc, argv, &together);
    MPI_Barrier(MPI_COMM_WORLD); /* the launcher ends all ranks once one has failed, so rank 0 must have spoken */
    MPI_Finalize();
    return exit_status;
}
