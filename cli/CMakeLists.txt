# The tool sees the public header only. It links the static library, so that the one file can be copied anywhere.
file(GLOB tool_sources CONFIGURE_DEPENDS *.c)
add_executable(corrie_tool ${tool_sources})
set_target_properties(corrie_tool PROPERTIES OUTPUT_NAME corrie RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(corrie_tool PRIVATE corrie_static m)
foreach(model bal pose2 pose3)
  corrie_embed(corrie_tool ${model}_model ${PROJECT_SOURCE_DIR}/models/${model}.corrie)
endforeach()
