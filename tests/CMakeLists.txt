# One program, corrie_tests, holds every C suite: COMPONENT/test_NAME.c defines `const test_suite suite_NAME`.
find_library(CORRIE_cmocka_LIBRARY cmocka REQUIRED)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.c)
list(FILTER test_sources EXCLUDE REGEX "/tests/emulator/")

set(suite_list "")
foreach(path ${test_sources})
  if(path MATCHES "/test_([a-z0-9_]+)\\.c$")
    string(APPEND suite_list "SUITE(${CMAKE_MATCH_1})\n")
    add_test(NAME ${CMAKE_MATCH_1} COMMAND corrie_tests ${CMAKE_MATCH_1} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endforeach()
file(CONFIGURE OUTPUT suites.inc CONTENT "${suite_list}")

add_executable(corrie_tests ${test_sources})
target_include_directories(corrie_tests PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(corrie_tests PRIVATE corrie_static corrie_internal corrie_dependencies ${CORRIE_cmocka_LIBRARY})
corrie_embed(corrie_tests test_bal_model ${PROJECT_SOURCE_DIR}/models/bal.corrie)
