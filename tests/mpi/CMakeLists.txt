# corrie_mpi_tests runs on four ranks, and each of its tests on one, two, three and four of them.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(corrie_mpi_tests ${sources} ../support/support.c $<TARGET_OBJECTS:corrie_mpi_objects>)
target_include_directories(corrie_mpi_tests PRIVATE ..)
target_link_libraries(corrie_mpi_tests PRIVATE corrie_static corrie_internal corrie_dependencies MPI::MPI_C
                                               ${CORRIE_cmocka_LIBRARY})
corrie_embed(corrie_mpi_tests test_bal_model ${PROJECT_SOURCE_DIR}/models/bal.corrie)
corrie_add_mpi_test(mpi 4 corrie_mpi_tests)
