# The CUDA back end on the CPU (see README.md). Defines the target corrie_cuda_runtime and the function
# corrie_add_cuda_sources(TARGET SOURCE...).
enable_language(CXX)
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR NOT CMAKE_SYSTEM MATCHES "^Linux"
   OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "CORRIE_CUDA=EMULATED needs GCC on x86-64 Linux")
endif()
message(STATUS "Corrie: CUDA is emulated on the CPU, for testing only")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(emulator_dir ${CMAKE_CURRENT_LIST_DIR})
set(emulator_output ${PROJECT_BINARY_DIR}/emulator)

# How kernels are compiled, ahead of time or at run time. As under nvcc, products and sums are fused.
set(emulator_kernel_flags -D__CUDACC__ -fno-strict-aliasing -fno-extern-tls-init -fno-math-errno -ffp-contract=fast
                          -Wno-unknown-pragmas)
file(STRINGS /proc/cpuinfo emulator_has_fma REGEX "^flags.* fma " LIMIT_COUNT 1)
if(emulator_has_fma)
  list(APPEND emulator_kernel_flags -mfma)
endif()
# With global variables instrumented, AddressSanitizer crashes in any report made after a library is unloaded.
set(emulator_command ${CMAKE_CXX_COMPILER} -std=c++17 ${emulator_kernel_flags} ${sanitizers} -D__CUDACC_RTC__ -Og -g1
                     -pipe -fPIC -fvisibility=hidden -fno-gnu-unique -fno-exceptions -nostdinc -nostdlib
                     --param=asan-globals=0)

# Names all that compiled kernels depend on, for the key of the disk cache.
file(GLOB emulator_interface CONFIGURE_DEPENDS ${emulator_dir}/include/emulator/*.h)
list(APPEND emulator_interface ${emulator_dir}/runtime/image.h ${emulator_dir}/libraries/nvrtc.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${emulator_interface})
set(emulator_hash "${emulator_command} ${CMAKE_CXX_COMPILER_VERSION}")
foreach(path ${emulator_interface})
  file(READ ${path} text)
  string(SHA256 emulator_hash "${emulator_hash}${text}")
endforeach()
string(SUBSTRING ${emulator_hash} 0 16 emulator_hash)

# The runtime is not instrumented: it switches stacks, and tells the sanitizers what they need to know.
file(GLOB emulator_sources CONFIGURE_DEPENDS ${emulator_dir}/runtime/*.cpp)
add_library(corrie_emulator SHARED ${emulator_sources})
target_include_directories(corrie_emulator SYSTEM INTERFACE ${emulator_dir}/include)
target_include_directories(corrie_emulator PRIVATE ${emulator_dir}/include)
target_compile_definitions(corrie_emulator PUBLIC CORRIE_TOOLKIT_MAJOR=13
                                                  "CORRIE_TOOLKIT_VERSION=\"emulator ${emulator_hash}\"")
target_compile_options(corrie_emulator PRIVATE -O2 -fno-sanitize=all -fcf-protection=none)
target_link_libraries(corrie_emulator PRIVATE pthread ${CMAKE_DL_LIBS})
target_link_options(corrie_emulator PRIVATE LINKER:-z,nodelete)
set_target_properties(corrie_emulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${emulator_output})

add_library(corrie_emulator_nvrtc SHARED ${emulator_dir}/libraries/nvrtc.cpp)
target_link_libraries(corrie_emulator_nvrtc PRIVATE corrie_emulator)
target_compile_options(corrie_emulator_nvrtc PRIVATE -O1 -fno-sanitize=all)
set_target_properties(corrie_emulator_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13
                                                       LIBRARY_OUTPUT_DIRECTORY ${emulator_output})
list(APPEND emulator_command -include ${emulator_dir}/include/emulator/nvrtc_prelude.h)
list(JOIN emulator_command "\",\"" emulator_command)
target_compile_definitions(corrie_emulator_nvrtc PRIVATE "EMULATOR_COMPILER_COMMAND=\"${emulator_command}\"")

# NVRTC's stand-in lies beside the runtime. An RPATH, unlike a RUNPATH, finds it ahead of a toolkit on
# LD_LIBRARY_PATH, and also when a sanitizer calls dlopen() on the program's behalf.
add_library(corrie_cuda_runtime INTERFACE)
target_link_libraries(corrie_cuda_runtime INTERFACE corrie_emulator stdc++)
target_link_options(corrie_cuda_runtime INTERFACE LINKER:--disable-new-dtags)
target_compile_definitions(corrie_cuda_runtime INTERFACE "CORRIE_TOOLKIT_LIBRARIES=\"${emulator_output}\"")
add_dependencies(corrie_cuda_runtime corrie_emulator_nvrtc)

function(corrie_add_cuda_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  set(flags ${emulator_kernel_flags} -fopenmp -include cuda_runtime.h)
  set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "${flags}")
endfunction()

if(CORRIE_BUILD_TESTS)
  enable_testing()
  find_library(CORRIE_cmocka_LIBRARY cmocka REQUIRED)
  file(GLOB emulator_tests CONFIGURE_DEPENDS ${emulator_dir}/selftest/*.cu)
  add_executable(corrie_emulator_tests)
  corrie_add_cuda_sources(corrie_emulator_tests ${emulator_tests})
  target_compile_options(corrie_emulator_tests PRIVATE -O1)
  target_link_libraries(corrie_emulator_tests PRIVATE corrie_cuda_runtime corrie_emulator_nvrtc ${CORRIE_cmocka_LIBRARY})
  set_target_properties(corrie_emulator_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${emulator_output})
  add_test(NAME emulator COMMAND corrie_emulator_tests)
endif()
