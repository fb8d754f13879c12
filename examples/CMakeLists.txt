# Each NAME.c is a whole program on the public header and the shared library. It checks its own answer, so it is a test.
file(GLOB example_sources CONFIGURE_DEPENDS *.c)
set(bratu_test_arguments 60) # its full grid is for a GPU, or for many cores
set(burgers_test_arguments 100)
set(minimize_torsion_test_arguments 20)
foreach(path ${example_sources})
  get_filename_component(name ${path} NAME_WE)
  add_executable(example_${name} ${path})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE corrie m)
  if(CORRIE_CUDA STREQUAL "EMULATED") # under a sanitizer, only the program's own RPATH leads to the emulator's NVRTC
    target_link_libraries(example_${name} PRIVATE corrie_cuda_runtime)
  endif()
  add_test(NAME example_${name} COMMAND example_${name} ${${name}_test_arguments})
  set_tests_properties(example_${name} PROPERTIES ENVIRONMENT CORRIE_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
endforeach()

if(CORRIE_WITH_MPI)
  add_executable(example_mpi_poisson mpi/poisson.c)
  set_target_properties(example_mpi_poisson PROPERTIES OUTPUT_NAME poisson)
  target_link_libraries(example_mpi_poisson PRIVATE corrie_mpi m)
  corrie_add_mpi_test(example_mpi_poisson 3 example_mpi_poisson 20)
endif()
