# Decides on the CUDA back end. Sets CORRIE_WITH_CUDA, and defines the target corrie_cuda_runtime and the function
# corrie_add_cuda_sources(TARGET SOURCE...).
set(CORRIE_WITH_CUDA OFF)
if(CORRIE_CUDA STREQUAL "EMULATED")
  set(CORRIE_WITH_CUDA ON)
  include(tests/emulator/Emulator.cmake)
  return()
endif()

add_library(corrie_cuda_runtime INTERFACE)
if(NOT CORRIE_CUDA)
  message(STATUS "Corrie: building for the CPU only, as asked")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  find_program(CORRIE_NVCC nvcc HINTS ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(CORRIE_NVCC)
    set(CMAKE_CUDA_COMPILER ${CORRIE_NVCC})
  elseif(CORRIE_CUDA STREQUAL "AUTO")
    message(STATUS "Corrie: nvcc was not found, so this build is for the CPU only")
    return()
  else()
    message(FATAL_ERROR "CORRIE_CUDA is ON, but nvcc was not found")
  endif()
endif()

# Code for sm_80 runs on every sm_8x, and the driver compiles the PTX of sm_90 for any later GPU that is not listed.
if(CORRIE_ALL_GPUS AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 120-real)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all>")
endif()

# One architecture compiles several times faster than all: this machine's GPU, or else Hopper.
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE found ERROR_QUIET)
  set(architecture 90)
  if(found MATCHES "^([0-9]+)\\.([0-9])")
    set(architecture ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architecture} CACHE STRING "GPU architectures to compile for")
endif()

set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
find_package(CUDAToolkit 12.8 REQUIRED)
set(CORRIE_WITH_CUDA ON)
target_link_libraries(corrie_cuda_runtime INTERFACE CUDA::cudart_static stdc++)
set_source_files_properties(src/core/nvrtc_library.c PROPERTIES COMPILE_DEFINITIONS
  "CORRIE_TOOLKIT_MAJOR=${CUDAToolkit_VERSION_MAJOR};CORRIE_TOOLKIT_LIBRARIES=\"${CUDAToolkit_LIBRARY_DIR}\"")
set_source_files_properties(src/core/jit_compile.c PROPERTIES COMPILE_DEFINITIONS
  "CORRIE_TOOLKIT_VERSION=\"${CUDAToolkit_VERSION}\"")
message(STATUS "Corrie: CUDA ${CUDAToolkit_VERSION}, architectures ${CMAKE_CUDA_ARCHITECTURES}")

function(corrie_add_cuda_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-fopenmp>")
endfunction()
