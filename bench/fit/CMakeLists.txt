add_library(bench_bundle STATIC bundle.c)
target_link_libraries(bench_bundle PUBLIC bench_common corrie_static OpenMP::OpenMP_C)

add_executable(fit_corrie fit_corrie.c graph.c input.c)
target_link_libraries(fit_corrie PRIVATE bench_bundle)
foreach(model bal pose2 pose3)
  corrie_embed(fit_corrie ${model}_model ${PROJECT_SOURCE_DIR}/models/${model}.corrie)
endforeach()

option(CORRIE_BENCH_CERES "Build the Ceres side of the fitting benchmark, if Ceres is installed" ON)
if(CORRIE_BENCH_CERES)
  enable_language(CXX)
  find_package(Ceres 2.1 QUIET)
endif()
if(Ceres_FOUND)
  add_executable(fit_ceres fit_ceres.cc)
  target_link_libraries(fit_ceres PRIVATE bench_bundle Ceres::ceres)
  # The derivatives are compiled here, so they get this processor's instructions, as Corrie's do at run time. Eigen's
  # alignment stays that of the installed library.
  target_compile_options(fit_ceres PRIVATE -march=native)
  target_compile_definitions(fit_ceres PRIVATE EIGEN_MAX_ALIGN_BYTES=16)
else()
  message(STATUS "Corrie: the fitting benchmark is built without Ceres")
endif()
