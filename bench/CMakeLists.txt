# Each folder with a CMakeLists.txt is one benchmark. Its programs link bench_common, and are left in build/bench/FOLDER.
add_library(bench_common STATIC common/csr.c common/timing.c)
target_include_directories(bench_common PUBLIC .)
target_link_libraries(bench_common PUBLIC m)

file(GLOB benchmarks CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(path ${benchmarks})
  get_filename_component(folder ${path} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
