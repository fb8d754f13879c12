# A user's project. test_c_program.py copies it out of the checkout.
cmake_minimum_required(VERSION 3.16)
project(User LANGUAGES C)
find_package(Corrie 0.1 REQUIRED)
add_executable(program program.c)
target_link_libraries(program PRIVATE Corrie::corrie)
