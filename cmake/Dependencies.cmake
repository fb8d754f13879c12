# The target corrie_dependencies: everything that the library links.
add_library(corrie_dependencies INTERFACE)

# Adds a system library, or fails and says which package holds it. Every one that is missing is reported.
function(corrie_require library header debian fedora conda)
  find_library(CORRIE_${library}_LIBRARY ${library})
  find_path(CORRIE_${library}_INCLUDE ${header})
  if(NOT CORRIE_${library}_LIBRARY OR NOT CORRIE_${library}_INCLUDE)
    message(SEND_ERROR "lib${library} or ${header} was not found. Install it with one of:\n"
                       "  apt-get install ${debian}\n  dnf install ${fedora}\n  conda install ${conda}\n")
    return()
  endif()
  target_include_directories(corrie_dependencies SYSTEM INTERFACE ${CORRIE_${library}_INCLUDE})
  target_link_libraries(corrie_dependencies INTERFACE ${CORRIE_${library}_LIBRARY})
endfunction()

corrie_require(z zlib.h zlib1g-dev zlib-devel zlib)
corrie_require(bz2 bzlib.h libbz2-dev bzip2-devel bzip2)

find_package(OpenMP COMPONENTS C)
if(NOT OpenMP_C_FOUND)
  message(FATAL_ERROR "OpenMP was not found. GCC includes it. For Clang, install libomp-dev (apt-get) or libomp-devel (dnf).")
endif()
find_package(Threads REQUIRED)
target_link_libraries(corrie_dependencies INTERFACE corrie_cuda_runtime OpenMP::OpenMP_C Threads::Threads
                                                    ${CMAKE_DL_LIBS} m)
