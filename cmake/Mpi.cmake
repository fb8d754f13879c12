# Decides on MPI. Sets CORRIE_WITH_MPI, and if so defines libcorrie_mpi and the function corrie_add_mpi_test().
set(CORRIE_WITH_MPI OFF)
if(NOT CORRIE_MPI OR SKBUILD)
  message(STATUS "Corrie: building without MPI, as asked")
  return()
endif()
find_package(MPI 3 QUIET COMPONENTS C)
if(NOT MPI_C_FOUND AND CORRIE_MPI STREQUAL "AUTO")
  message(STATUS "Corrie: MPI was not found, so this build has no libcorrie_mpi and no corrie-mpi")
  return()
elseif(NOT MPI_C_FOUND)
  message(FATAL_ERROR "CORRIE_MPI is ON, but MPI was not found. Install it with one of:\n"
                      "  apt-get install libopenmpi-dev openmpi-bin\n  dnf install openmpi-devel\n  conda install openmpi\n")
endif()
set(CORRIE_WITH_MPI ON)
message(STATUS "Corrie: MPI ${MPI_C_VERSION}, for libcorrie_mpi and corrie-mpi")

file(GLOB mpi_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/mpi/*.c)
add_library(corrie_mpi_objects OBJECT ${mpi_sources})
target_compile_definitions(corrie_mpi_objects PRIVATE CORRIE_BUILT_VERSION="${PROJECT_VERSION}")
target_link_libraries(corrie_mpi_objects PRIVATE corrie_internal PUBLIC MPI::MPI_C)

add_library(corrie_mpi SHARED $<TARGET_OBJECTS:corrie_mpi_objects>)
add_library(Corrie::mpi ALIAS corrie_mpi)
set_target_properties(corrie_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} EXPORT_NAME mpi
                                            INSTALL_RPATH "$ORIGIN")
target_link_options(corrie_mpi PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_libraries(corrie_mpi PUBLIC corrie MPI::MPI_C)

# corrie_add_mpi_test(NAME RANKS TARGET [ARGUMENT...])
function(corrie_add_mpi_test name ranks target)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${PROJECT_SOURCE_DIR}/tests/mpi/launch.sh ${ranks} $<TARGET_FILE:${target}> ${ARGN})
  set_tests_properties(${name} PROPERTIES PROCESSORS ${ranks} ENVIRONMENT
                       "CORRIE_CACHE_DIR=${PROJECT_BINARY_DIR}/cache;MPIEXEC=${MPIEXEC_EXECUTABLE}")
endfunction()
