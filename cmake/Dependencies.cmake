# The target corrie_dependencies: everything that the library links.
add_library(corrie_dependencies INTERFACE)

# Adds a system library, or stops and says which package holds it.
function(corrie_require library header package)
  find_library(CORRIE_${library}_LIBRARY ${library})
  find_path(CORRIE_${library}_INCLUDE ${header} PATH_SUFFIXES suitesparse openblas)
  if(NOT CORRIE_${library}_LIBRARY OR NOT CORRIE_${library}_INCLUDE)
    message(FATAL_ERROR "lib${library} or ${header} was not found. On Debian and Ubuntu, install ${package}.")
  endif()
  target_include_directories(corrie_dependencies SYSTEM INTERFACE ${CORRIE_${library}_INCLUDE})
  target_link_libraries(corrie_dependencies INTERFACE ${CORRIE_${library}_LIBRARY})
endfunction()

corrie_require(z zlib.h zlib1g-dev)
corrie_require(bz2 bzlib.h libbz2-dev)

find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
target_link_libraries(corrie_dependencies INTERFACE corrie_cuda_runtime OpenMP::OpenMP_C Threads::Threads
                                                    ${CMAKE_DL_LIBS} m)
