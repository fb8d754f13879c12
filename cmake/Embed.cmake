# corrie_embed(TARGET SYMBOL FILE) gives TARGET the text of FILE as `const char SYMBOL[]`.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${INPUT} bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  file(WRITE ${OUTPUT} "const char ${SYMBOL}[] = {${bytes}0};\n")
  return()
endif()

function(corrie_embed target symbol path)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${target}/${symbol}.c)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DINPUT=${path} -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${path} ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  target_sources(${target} PRIVATE ${output})
endfunction()
