# Dense inverses against cuSOLVER and cuBLAS. bench_inverse prints the GPU's tables of docs/performance/inverse.md.
if(NOT TARGET CUDA::cusolver OR NOT TARGET CUDA::cublas)
  message(STATUS "Corrie: bench/inverse needs cuSOLVER and cuBLAS, and is left out")
  return()
endif()
add_executable(bench_inverse gpu.c)
target_link_libraries(bench_inverse PRIVATE corrie bench_common CUDA::cudart_static CUDA::cusolver CUDA::cublas)
