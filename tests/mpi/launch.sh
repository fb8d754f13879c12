#!/bin/bash
# Starts a program on several ranks of this machine, however few its cores, and whoever the user. Ranks yield when idle,
# and talk through shared memory and the loopback interface alone. The settings are Open MPI's; others ignore them.
#
# usage: launch.sh RANKS PROGRAM [ARGUMENT...]
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=${OMPI_MCA_hwloc_base_binding_policy:-none}
export OMPI_MCA_mpi_yield_when_idle=${OMPI_MCA_mpi_yield_when_idle:-1}
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo PMIX_MCA_ptl_tcp_if_include=lo
export OMPI_MCA_orte_execute_quiet=1 OMPI_MCA_odls_base_sigkill_timeout=0
export HWLOC_COMPONENTS=-gl,-opencl,-cuda,-nvml # which would look for displays and devices
export ASAN_OPTIONS=detect_leaks=0${ASAN_OPTIONS:+:$ASAN_OPTIONS} # MPI leaks; the tests count the library's memory
exec "${MPIEXEC:-mpiexec}" -n "$@"
