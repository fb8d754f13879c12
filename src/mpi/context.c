/* A context for each rank. Until it exists there is no group, so the ranks agree through MPI itself. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bridge/bridge.h"
#include "corrie/mpi.h"
#include "mpi/transport.h"

/* A launcher that binds a rank to some of the cores has chosen for it. */
static int64_t share_of_cores(int machine_ranks) {
    cpu_set_t allowed;
    const int64_t cores = sysconf(_SC_NPROCESSORS_ONLN);
    const int64_t own = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : cores;
    return corrie_max(1, corrie_min(own, cores / machine_ranks));
}

static void place_on_machine(MPI_Comm communicator, corrie_context_options *options) {
    MPI_Comm machine;
    int place = 0, machine_ranks = 1;
    MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place);
    MPI_Comm_size(machine, &machine_ranks);
    MPI_Comm_free(&machine);
    if (options->threads == CORRIE_AUTO && machine_ranks > 1 && !getenv("OMP_NUM_THREADS"))
        options->threads = share_of_cores(machine_ranks);
    const int gpus = options->backend == CORRIE_BACKEND_CPU ? 0 : corrie_device_count(NULL);
    if (options->device_index >= 0 && options->device_index < gpus)
        options->device_index = (options->device_index + place) % gpus;
}

static corrie_status agree(MPI_Comm communicator, corrie_context *context, corrie_status status) {
    struct {
        int status, rank;
    } gravest = {(int)status, 0};
    int failures = status != CORRIE_OK, ranks = 0;
    MPI_Comm_rank(communicator, &gravest.rank);
    MPI_Comm_size(communicator, &ranks);
    MPI_Allreduce(MPI_IN_PLACE, &gravest, 1, MPI_2INT, MPI_MAXLOC, communicator);
    if (gravest.status == CORRIE_OK)
        return CORRIE_OK;
    char message[CORRIE_MESSAGE_SIZE] = "";
    snprintf(message, sizeof message, "%s", corrie_context_message(context));
    MPI_Bcast(message, sizeof message, MPI_CHAR, gravest.rank, communicator);
    MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, communicator);
    if (context && failures < ranks)
        corrie_private_bridge()->set_message(context, "%s (on rank %d)", message, gravest.rank);
    else if (context)
        corrie_private_bridge()->set_message(context, "%s", message);
    return (corrie_status)gravest.status;
}

/* Ranks take the same decisions from the same bits, so they must have one back end. */
static corrie_status settle_backend(MPI_Comm communicator, corrie_context_options *options, corrie_context **context) {
    corrie_context_info info = {.size = sizeof info};
    corrie_context_describe(*context, &info);
    int kinds = 1 << info.backend;
    MPI_Allreduce(MPI_IN_PLACE, &kinds, 1, MPI_INT, MPI_BOR, communicator);
    if (kinds == 1 << info.backend || info.backend == CORRIE_BACKEND_CPU)
        return CORRIE_OK;
    if (options->backend == CORRIE_BACKEND_CUDA) {
        corrie_private_bridge()->set_message(*context, "a GPU was asked for, but another rank runs on the CPU");
        return CORRIE_INVALID_ARGUMENT;
    }
    corrie_context_destroy(*context);
    options->backend = CORRIE_BACKEND_CPU;
    return corrie_context_create(options, context);
}

static corrie_status join(MPI_Comm own, corrie_context *context) {
    const corrie_bridge *bridge = corrie_private_bridge();
    corrie_transport transport;
    if (!corrie_mpi_transport_create(own, &transport)) {
        bridge->set_message(context, "out of host memory");
        return CORRIE_OUT_OF_MEMORY;
    }
    const corrie_status status = bridge->join(context, &transport);
    corrie_mpi_use_device_buffers(context, corrie_mpi_is_cuda_aware());
    return status;
}

static corrie_status refuse(corrie_context **context, const char *message) {
    corrie_context_options options;
    corrie_context_options_init(&options, sizeof options);
    options.backend = CORRIE_BACKEND_CPU;
    CORRIE_TRY(corrie_context_create(&options, context));
    corrie_private_bridge()->set_message(*context, "%s", message);
    return CORRIE_INVALID_ARGUMENT;
}

corrie_status corrie_mpi_context_create(MPI_Comm communicator, const corrie_context_options *options,
                                        corrie_context **context) {
    if (!context)
        return CORRIE_INVALID_ARGUMENT;
    int has_begun = 0, has_ended = 0, ranks = 0;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    if (strcmp(corrie_version(), CORRIE_BUILT_VERSION) != 0)
        return refuse(context, "libcorrie_mpi " CORRIE_BUILT_VERSION " needs the same version of libcorrie");
    if (!has_begun || has_ended || communicator == MPI_COMM_NULL)
        return refuse(context, "a context for ranks needs a communicator, between MPI_Init() and MPI_Finalize()");
    MPI_Comm_size(communicator, &ranks);
    if (ranks == 1)
        return corrie_context_create(options, context);

    /* Options of a size that is not known here are left for corrie_context_create() to judge. */
    corrie_context_options own;
    corrie_context_options_init(&own, sizeof own);
    const bool is_known = !options || (options->size >= sizeof own.size && options->size <= sizeof own);
    if (options && is_known)
        memcpy(&own, options, options->size);
    own.expected_cpu_seconds = CORRIE_AUTO;
    place_on_machine(communicator, &own);
    corrie_status status = corrie_context_create(is_known ? &own : options, context);
    CORRIE_TRY(agree(communicator, *context, status));
    status = settle_backend(communicator, &own, context);
    CORRIE_TRY(agree(communicator, *context, status));
    MPI_Comm duplicate;
    MPI_Comm_dup(communicator, &duplicate);
    status = join(duplicate, *context);
    return agree(communicator, *context, status);
}

static corrie_group *group_of(const corrie_context *context) {
    return context ? corrie_private_bridge()->group_of(context) : NULL;
}

void corrie_mpi_use_device_buffers(corrie_context *context, int use) {
    corrie_group *group = group_of(context);
    if (group)
        group->takes_device_buffers = use != 0;
}

corrie_status corrie_mpi_agree(corrie_context *context, corrie_status status, const char *message) {
    if (!context)
        return CORRIE_INVALID_ARGUMENT;
    if (status != CORRIE_OK && message)
        corrie_private_bridge()->set_message(context, "%s", message);
    return corrie_private_bridge()->agree(group_of(context), status);
}

void corrie_mpi_describe(const corrie_context *context, corrie_mpi_info *info) {
    if (!info)
        return;
    const corrie_group *group = group_of(context);
    corrie_mpi_info ours = {info->size, .ranks = 1};
    if (group)
        ours =
            (corrie_mpi_info){info->size,      group->rank,
                              group->ranks,    group->bytes_sent,
                              group->meetings, .device_buffers = corrie_on_gpu(context) && group->takes_device_buffers};
    memcpy(info, &ours, info->size < sizeof ours ? info->size : sizeof ours);
}
