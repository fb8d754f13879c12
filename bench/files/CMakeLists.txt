add_executable(bench_files read.c)
target_link_libraries(bench_files PRIVATE corrie_static bench_common)
