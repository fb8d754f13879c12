/* core/transport.h over a communicator. */
#ifndef CORRIE_MPI_TRANSPORT_H
#define CORRIE_MPI_TRANSPORT_H

#include <mpi.h>

#include "core/transport.h"

/* Takes over the communicator, and frees it if there is no memory, when it returns false. */
bool corrie_mpi_transport_create(MPI_Comm communicator, corrie_transport *transport);

bool corrie_mpi_is_cuda_aware(void);

#endif
