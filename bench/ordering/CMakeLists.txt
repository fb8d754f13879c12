# The phases are timed apart, so the program uses the library's inner interfaces.
add_executable(ordering_bench ordering.c)
target_link_libraries(ordering_bench PRIVATE bench_common corrie_static corrie_internal corrie_dependencies)

find_library(CORRIE_metis_LIBRARY metis)
find_path(CORRIE_metis_INCLUDE metis.h)
if(CORRIE_metis_LIBRARY AND CORRIE_metis_INCLUDE)
  target_compile_definitions(ordering_bench PRIVATE BENCH_WITH_METIS)
  target_include_directories(ordering_bench SYSTEM PRIVATE ${CORRIE_metis_INCLUDE})
  target_link_libraries(ordering_bench PRIVATE ${CORRIE_metis_LIBRARY})
else()
  message(STATUS "Corrie: the ordering benchmark is built without METIS")
endif()
